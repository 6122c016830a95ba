"""The identity rule: a sum that is zero for every θ, but would be positive if the signs were realised."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from shatter.checker import fields
from shatter.checker.evaluator import Evaluator
from shatter.checker.merging import merge_cores
from shatter.checker.polynomials import Polynomials
from shatter.checker.rules.leaf import Refuting
from shatter.model import limits
from shatter.model.arithmetic import Rational, bounded, clear_denominators, matrix_product, multiply
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network
from shatter.model.points import Points

Term = tuple[int, tuple[int, ...]]
"""A coefficient, and the factors of a monomial with repetition."""


def _terms(value: Any, what: str) -> tuple[Term, ...]:
    pairs = [fields.listed(term, "a term", 2) for term in fields.listed(value, what)]
    return tuple((fields.integer(c, "a coefficient"), fields.integers(own, "factors")) for c, own in pairs)


def _squares(value: Any, what: str) -> tuple[tuple[Term, ...], ...]:
    return tuple(_terms(square, "a square") for square in fields.listed(value, what))


def _require_terms(terms: Sequence[Term], length: int) -> None:
    for coefficient, factors in terms:
        limits.require_within(len(factors), limits.DEGREE, "the degree of a polynomial")
        if type(coefficient) is not int or not all(type(n) is int and 0 <= n < length for n in factors):
            raise InvalidCertificate(f"a term needs an integer coefficient and factors in 0…{length - 1}")


def gram_matrix(points: Points) -> np.ndarray:
    """⟨X_i, X_j⟩ for the integral form of factors or dense points, without the full tensors."""
    products = len(points) ** 2 * len(points.spans)
    limits.require_within(products, limits.STEP_PRODUCTS, "inner products of points")
    blocks = points.integral.blocks
    weights = points.integral.weights
    return reduce(multiply, (matrix_product(x, x.T) for x in blocks), multiply(weights[:, None], weights))


def _vanishes_linearly(points: Points, terms: Sequence[Term]) -> bool:
    """Degree 1 needs no expansion: Σ λ_i X_i = 0 exactly when its squared norm is, and constants cancel."""
    constant: Rational = 0
    weights = [0] * len(points)
    for coefficient, factors in terms:
        for point in factors:
            weights[point] += coefficient
        constant = bounded(constant + coefficient * math.prod(-points.thresholds[i] for i in factors))
    if points.kind == "indices":
        sums: Counter[bytes] = Counter()
        for row, weight in zip(points.rows, weights):
            sums[row.tobytes()] += weight
        return constant == 0 and not any(sums.values())
    scaled = np.array(clear_denominators(w / s for w, s in zip(weights, points.integral.scales))[0], object)
    return constant == 0 and multiply(multiply(gram_matrix(points), scaled).sum(axis=1), scaled).sum() == 0


@dataclass(frozen=True)
class Identity(Refuting):
    """Σ c Π s_i F_i over `terms`, plus the square of each polynomial in `squares`, is zero.

    A term's factors are points, and a square's factors are positions in θ. With `groups`, the group of each
    core, the identity holds for the network in which each group is merged into one core.
    """

    terms: tuple[Term, ...]
    squares: tuple[tuple[Term, ...], ...] = ()
    groups: tuple[int, ...] | None = None

    keys = {"terms": _terms, "squares": _squares, "groups": fields.integers}
    optional = ("groups",)
    needs_plain = False

    @property
    def points(self) -> list[int]:
        return sorted({point for _, factors in self.terms for point in factors})

    def _vanishes(self, network: Network, points: Points, terms: Sequence[Term]) -> bool:
        """With F_i = G_i / D for integer polynomials G_i, expand D^degree times the sum."""
        thresholds = points.thresholds
        roots = [term for square in self.squares for term in square]
        if self.groups is None:
            below = network.layout.constant_denominator
            limits.require_values(len(points), below.bit_length())
            weights: Sequence[Rational] = [1 / bounded(scale * below) for scale in points.integral.scales]
        else:
            network, points, weights = merge_cores(network, points, self.groups)
        _require_terms(roots, network.parameters)
        whole, denominator = clear_denominators([*weights, *thresholds])
        degree = max(len(factors) for _, factors in terms)
        bits = degree * max(map(int.bit_length, [*whole, denominator]))
        bits += 2 * max(c.bit_length() for c, _ in (*terms, *roots))
        exponent = max([degree, *(2 * len(factors) for _, factors in roots)])
        ring = Polynomials(Evaluator(network, points), degree, exponent, bits)
        values = [weight * value - t for value, weight, t in zip(ring.values, whole, whole[len(points) :])]
        padding = [ring.product(denominator, [])] * (degree if denominator > 1 else 0)
        total = ring.sum(
            ring.product(c, [*padding[len(own) :], *(values[n] for n in own)]) for c, own in terms
        )
        sums = (
            ring.sum(ring.product(c, ring.variables[list(own)]) for c, own in each) for each in self.squares
        )
        squares = ring.sum(ring.product(1, [root, root]) for root in sums)
        return bool((total + ring.product(1, [*padding, squares])).is_zero())

    def check(self, evaluator: Evaluator, signs: np.ndarray) -> None:
        _require_terms(self.terms, len(signs))
        coefficients = [coefficient for coefficient, _ in self.terms]
        used = self.points
        if not used or min(coefficients) < 0 or max(coefficients) == 0:
            raise InvalidCertificate("an identity needs a point, and coefficients ≥ 0 that are not all zero")
        if not signs[used].all():
            raise InvalidCertificate("an identity may use fixed points only")
        # A count repeats its identities, and whether one holds depends only on its terms with their signs.
        sign = dict(zip(used, signs[used].tolist()))
        number = {point: n for n, point in enumerate(used)}
        terms = tuple(
            (c * math.prod(sign[i] for i in own), tuple(number[i] for i in own)) for c, own in self.terms
        )
        if (self, terms) in evaluator.memo:
            return
        points = evaluator.points.take(used)
        linear = self.groups is None and not self.squares and all(len(factors) < 2 for _, factors in terms)
        holds = linear and _vanishes_linearly(points, terms)
        # Only a plain network's tensors are sure to span the whole space.
        if not holds and not (linear and evaluator.network.is_plain):
            holds = self._vanishes(evaluator.network, points, terms)
        if not holds:
            raise InvalidCertificate("the identity's sum is not zero")
        evaluator.memo[self, terms] = True
