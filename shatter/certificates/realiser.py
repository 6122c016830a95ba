"""Cores for one pattern, read off a certificate."""

from collections.abc import Iterator
from functools import singledispatch
from itertools import islice

import numpy as np

from shatter.certificates.factoring import factoring, linear_factors
from shatter.certificates.rank_cores import rank_cores
from shatter.checker.certificate import Certificate, signs_of
from shatter.checker.evaluator import Evaluator
from shatter.checker.parity import dependences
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
from shatter.model.layout import Flip
from shatter.model.network import Network
from shatter.model.vector import Vector
from shatter.numerics.dense_doubles import gives_signs


@singledispatch
def proposals(leaf: Leaf, evaluator: Evaluator, fixed: np.ndarray, pattern: np.ndarray) -> Iterator[Cores]:
    """Cores to try for a pattern that agrees with the leaf's `fixed` signs. A rule registers its own."""
    raise InputError(f"a certificate's {leaf.nouns[0]} hands out no cores; use realise for one pattern")


@proposals.register
def _corners(leaf: Box, evaluator: Evaluator, fixed: np.ndarray, pattern: np.ndarray) -> Iterator[Cores]:
    """θ + εBσ. A tight box holds for all small ε, so ε shrinks."""
    column, position = np.divmod(leaf.moves.at, evaluator.network.parameters)
    at, move = (
        np.append(leaf.theta.at, position),
        leaf.moves.values.astype(object) * pattern[fixed == 0][column],
    )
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
    layout, chosen = evaluator.network.layout, [iter(own[n]) for own, n in zip(leaf.realisers, found.rows)]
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
    layout, cuts = evaluator.network.layout, iter(found.rows[1:])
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
        self.certificate, self.evaluator = certificate, Evaluator(certificate.network, certificate.points)

    def _flips_to_pins(self, pattern: np.ndarray) -> set[Flip]:
        """Flips that bring the pattern to the pinned signs: a linear system over GF(2)."""
        found, negated = self.certificate, dict[Flip, set[int]]()
        for point, _ in found.pinned:
            for flip in found.network.layout.flips(found.points, point):
                negated.setdefault(flip, set()).add(point)
        *_, used = dependences([*negated.values(), {i for i, sign in found.pinned if pattern[i] != sign}])
        return {flip for number, flip in enumerate(negated) if used >> number & 1}

    def _locate(self, pattern: np.ndarray) -> tuple[Leaf, np.ndarray, np.ndarray, set[Flip]]:
        """The leaf that covers the pattern, its fixed signs, the flipped pattern, and the flips."""
        layout, points, flips = (
            self.certificate.network.layout,
            self.certificate.points,
            self._flips_to_pins(pattern),
        )
        odd = [len(layout.flips(points, row) & flips) % 2 for row in range(len(points))] if flips else 0
        seen = np.where(odd, -pattern, pattern)
        path, leaf = next(
            x for x in self.certificate.walk() if all(seen[i] == sign for i, sign in reversed(x[0]))
        )
        return leaf, signs_of(path, len(points)), seen, flips

    def leaf(self, pattern: np.ndarray) -> Leaf:
        """The leaf that covers the pattern, once flips have brought it to the pinned signs."""
        return self._locate(pattern)[0]

    def cores(self, pattern: np.ndarray) -> Cores | None:
        """Exact cores with these signs, confirmed by evaluation; None if the certificate has none."""
        leaf, fixed, seen, flips = self._locate(pattern)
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

    def open_pattern(self) -> np.ndarray:
        """A pattern that an undecided certificate does not cover. A sign of 0 may be either."""
        k = len(self.certificate.points)
        for path, leaf in self.certificate.walk():
            signs, free = signs_of(path, k), k - len(path)
            if isinstance(leaf, Open):
                return signs
            if isinstance(leaf, Multiplying):
                order, words = leaf.reached(self.evaluator, signs)
                word = int(np.argmax(~words != 0))
                missing = 64 * word + (int(words[word]) + 1 & ~int(words[word])).bit_length() - 1
                if missing < 1 << min(free, k - 1):
                    signs[order[:free]] = [-1 if missing >> bit & 1 else 1 for bit in range(free)]
                    return signs
        raise InvalidCertificate("the certificate leaves no pattern open")
