"""Cores for one pattern, read off a certificate."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import singledispatch
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from shatter.certificates.rank_cores import rank_cores
from shatter.checker.bitsets import pattern_bits, reached_patterns
from shatter.checker.certificate import Certificate
from shatter.checker.conclusion import place_of
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.ball import Ball
from shatter.checker.rules.box import Box
from shatter.checker.rules.leaf import Leaf, Realising, Refuting
from shatter.checker.rules.multiplying import Multiplying
from shatter.checker.rules.open import Open
from shatter.checker.rules.orders import Orders
from shatter.checker.rules.product import Product
from shatter.checker.rules.rank import Rank
from shatter.inputs.core_values import Cores
from shatter.model.errors import InputError, InvalidCertificate
from shatter.model.network import Network
from shatter.model.vector import Vector
from shatter.numerics.dense_doubles import gives_signs


class Factoring(NamedTuple):
    """The pattern is `sign` times the product of row `rows[n]` of each list n."""

    rows: list[int]
    sign: int


def factoring(leaf: Multiplying, evaluator: Evaluator, pattern: np.ndarray) -> Factoring | None:
    """How the leaf gives the pattern, or None if it does not.

    Goes back through the lists, each time taking a row whose removal leaves a pattern that the earlier lists
    reach. Their sets are made at the first call, and kept with the evaluator.
    """
    if (key := (leaf, "stages")) not in evaluator.memo:
        lists = leaf.sign_lists(evaluator)
        bits = list(map(pattern_bits, lists))
        earlier = islice(reached_patterns(0, bits, len(pattern)), len(lists))
        evaluator.memo[key] = list(zip(lists, bits, earlier))
    left = int(pattern_bits(pattern))
    sign = int(pattern[0])
    rows = []
    for signs, own, reached in reversed(evaluator.memo[key]):
        fits = reached.holds(own ^ left)
        if not fits[row := int(fits.argmax())]:
            return None
        left = left ^ int(own[row])
        sign = sign * int(signs[row, 0])
        rows.append(row)
    return Factoring(rows[::-1], sign)


def linear_factors(places: Sequence[Fraction]) -> np.ndarray:
    """Row n has integers (a, b) such that a + b t is negative at the n least places, and else positive."""
    roots = [(below + above) / 2 for below, above in pairwise(sorted(places))]
    return np.array([(1, 0), *((-root.numerator, root.denominator) for root in roots)], object)


@singledispatch
def proposals(leaf: Leaf, evaluator: Evaluator, fixed: np.ndarray, pattern: np.ndarray) -> Iterator[Cores]:
    """Cores to try for a pattern that agrees with the leaf's `fixed` signs. A rule registers its own."""
    raise InputError("this proof hands out no cores; use realise for one pattern")


@proposals.register
def _corners(leaf: Box, evaluator: Evaluator, fixed: np.ndarray, pattern: np.ndarray) -> Iterator[Cores]:
    """θ + εBσ. A tight box holds for all small ε, so ε shrinks."""
    column, position = np.divmod(leaf.moves.at, evaluator.network.parameters)
    at = np.append(leaf.theta.at, position)
    move = leaf.moves.values.astype(object) * pattern[fixed == 0][column]
    for bits in (0, 1, 2, 3, 4, 6, *(8 << n for n in range(12))):
        theta = Vector.summing(at, np.append(leaf.theta.values.astype(object) << bits, move))
        yield Cores(evaluator.network, theta, leaf.denominator << bits)


def _signed(network: Network, theta: np.ndarray, sign: int) -> Cores:
    """Cores for `sign` times W(θ). Zeros stay listed, so that the evaluator keeps one program for all."""
    theta[network.layout.linear] *= sign
    return Cores(network, Vector(np.arange(len(theta)), theta))


@proposals.register
def _factors(leaf: Product, evaluator: Evaluator, fixed: np.ndarray, pattern: np.ndarray) -> Iterator[Cores]:
    """One realiser for each part."""
    if (found := factoring(leaf, evaluator, pattern)) is None:
        return
    layout = evaluator.network.layout
    chosen = [iter(own[n]) for own, n in zip(leaf.realisers, found.rows)]
    counts = zip(leaf.groups, layout.sizes)
    theta = np.array([next(chosen[part]) for part, count in counts for _ in range(count)], object)
    yield _signed(evaluator.network, theta, found.sign)


@proposals.register
def _polynomials(
    leaf: Orders, evaluator: Evaluator, fixed: np.ndarray, pattern: np.ndarray
) -> Iterator[Cores]:
    """Each mode's core is the product of the linear factors that make its cuts. A core with no mode is 1."""
    if (found := factoring(leaf, evaluator, pattern)) is None:
        return
    if (key := (leaf, "factors")) not in evaluator.memo:
        evaluator.memo[key] = [linear_factors(curve.places) for curve in leaf.curves(evaluator)]
    layout = evaluator.network.layout
    cuts = iter(found.rows[1:])
    theta = np.zeros(layout.size, object)
    theta[list(layout.bounds[:-1])] = 1
    for core, degree, factors in zip(layout.carriers, leaf.degrees, evaluator.memo[key]):
        polynomial = theta[layout.spans[core]][: degree + 1]
        for cut in islice(cuts, degree):
            polynomial[:] = np.convolve(polynomial[:-1], factors[cut])
    yield _signed(evaluator.network, theta, found.sign)


proposals.register(Rank | Ball, rank_cores)


class Realiser:
    """Answers questions about single patterns from a certificate that has been checked."""

    def __init__(self, certificate: Certificate) -> None:
        self.certificate = certificate
        self.evaluator = Evaluator(certificate.network, certificate.points)

    def leaf(self, pattern: np.ndarray) -> Leaf:
        """The leaf that covers the pattern, once flips have brought it to the pinned signs."""
        return place_of(self.certificate, pattern).leaf

    def cores(self, pattern: np.ndarray) -> Cores | None:
        """Exact cores with these signs, confirmed by evaluation; None if the certificate has none."""
        leaf, fixed, seen, flips = place_of(self.certificate, pattern)
        for found in (
            () if isinstance(leaf, Open | Refuting) else proposals(leaf, self.evaluator, fixed, seen)
        ):
            theta = Vector(found.theta.at, found.theta.values.astype(object))
            for flip in flips:
                theta.values[found.network.layout.negated(flip, theta.at)] *= -1
            if gives_signs(self.evaluator, theta, found.denominator, pattern):
                return Cores(found.network, theta, found.denominator)
        if isinstance(leaf, Realising):
            raise InvalidCertificate("the certificate does not give this pattern")
        return None
