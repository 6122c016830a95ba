"""The identity rule: a sum that is zero for every θ, but would be positive if the signs were realised."""

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from shatter.trusted import limits
from shatter.trusted.certificate import Identity, Term
from shatter.trusted.errors import InvalidCertificate
from shatter.trusted.exact import Evaluator, magnitude_bits
from shatter.trusted.merging import merge_cores
from shatter.trusted.network import Network
from shatter.trusted.points import Points, Rational, clear_denominators
from shatter.trusted.sparse import Vector


class Expansion:
    """The F_i as polynomials in θ, and arithmetic on them that stops at the limit of expansion."""

    def __init__(self, network: Network, points: Points, groups: Sequence[int] | None) -> None:
        from flint import fmpq, fmpq_mpoly_ctx

        thresholds, weights = points.thresholds, [1 / scale for scale in points.integral.scales]
        if groups is not None:
            limits.require_within(len(points) * len(groups), limits.COORDINATES, "shares of merged cores")
            network, points, merged_weights = merge_cores(network, points, groups)
            weights = [Fraction(weight) for weight in merged_weights]
        count = network.parameters
        limits.require_within(count, limits.VARIABLES, "variables in an identity")
        self._work, self._term_size = 0, 1 + count // 64
        # With ones for every non-zero number, the value of a point counts the terms of its polynomial.
        rows = points.rows if points.kind == "indices" else (points.rows != 0).astype(int).astype(object)
        counter = Evaluator(network, Points(points.kind, points.shape, rows, (0,) * len(points)))
        terms = counter.values(Vector.of(np.ones(count, np.int64))).sum()
        evaluator = Evaluator(network, points)
        parts = [part for value in (*weights, *thresholds) for part in (value.numerator, value.denominator)]
        self._bits = evaluator.point_bits + 2 * magnitude_bits(np.array(parts, object))
        self._spend(terms + counter.circuit(np.arange(count)).products, 1)
        self._ring = fmpq_mpoly_ctx.get(("x", count))
        self.variables = np.empty(count, object)
        for position, variable in enumerate(self._ring.gens()):
            self.variables[position] = variable
        self.values = [
            self._ring.constant(0)
            + value * fmpq(w.numerator, w.denominator)
            - fmpq(t.numerator, t.denominator)
            for value, w, t in zip(evaluator.polynomials(self.variables), weights, thresholds)
        ]

    def _spend(self, terms: int, degree: int, bits: int = 0) -> None:
        self._work += max(terms, 1) * (self._term_size + (degree * (self._bits + 1) + bits) // 512)
        limits.require_within(self._work, limits.EXPANSION, "work to expand an identity")

    def monomial(self, coefficient: int, factors: Iterable[Any]) -> Any:
        result = self._ring.constant(coefficient)
        for degree, factor in enumerate(factors, 1):
            self._spend(len(result) * len(factor), degree, coefficient.bit_length())
            result = result * factor
        return result

    def total(self, polynomials: Iterable[Any]) -> Any:
        result = self._ring.constant(0)
        for polynomial in polynomials:
            self._spend((len(result) + len(polynomial)) // 16, 0)
            result = result + polynomial
        return result

    def square(self, terms: Sequence[Term]) -> Any:
        root = self.total(self.monomial(c, (self.variables[j] for j in factors)) for c, factors in terms)
        self._spend(len(root) ** 2, 0, max((2 * c.bit_length() for c, _ in terms), default=0))
        return root * root


def gram_matrix(points: Points) -> np.ndarray:
    """⟨X_i, X_j⟩ for the integral form of factors or dense points, without the full tensors."""
    from flint import fmpz_mat

    form, k = points.integral, len(points)
    bits = 2 * sum(magnitude_bits(block) + 1 for block in (form.weights, *form.blocks))
    limits.require_within(k * k * len(form.blocks), limits.STEP_PRODUCTS, "inner products of points")
    limits.require_within(k * points.rows.size * bits, 64 * limits.PRODUCT_BITS, "work for inner products")
    limits.require_within(k * k * len(form.blocks) * bits, limits.PRODUCT_BITS, "bits of inner products")
    gram = np.outer(form.weights, form.weights)
    for block in form.blocks:
        matrix = fmpz_mat(block.tolist())
        gram *= np.array(list(map(int, (matrix * matrix.transpose()).entries())), object).reshape(k, k)
    return gram


def _linear_identity_holds(points: Points, terms: Sequence[Term]) -> bool:
    """Degree 1 needs no expansion: Σ λ_i X_i = 0 exactly when its squared norm is, and constants cancel."""
    constant: Rational = 0
    weights = [0] * len(points)
    for coefficient, factors in terms:
        for point in factors:
            weights[point] += coefficient
        constant += -coefficient * points.thresholds[factors[0]] if factors else coefficient
        limits.require_within(constant.denominator.bit_length(), limits.VALUE_BITS, "bits in a denominator")
    if points.kind == "indices":
        sums: Counter[bytes] = Counter()
        for row, weight in zip(points.rows, weights):
            sums[row.tobytes()] += weight
        return constant == 0 and not any(sums.values())
    scaled, _ = clear_denominators(weight / scale for weight, scale in zip(weights, points.integral.scales))
    vector = np.array(scaled, object)
    limits.require_within(len(points) ** 2 * magnitude_bits(vector), limits.PRODUCT_BITS, "bits in a norm")
    return constant == 0 and vector @ gram_matrix(points) @ vector == 0


def _require_terms(terms: Sequence[Term], length: int) -> None:
    for coefficient, factors in terms:
        limits.require_within(len(factors), limits.DEGREE, "the degree of an identity")
        if type(coefficient) is not int or not all(type(n) is int and 0 <= n < length for n in factors):
            raise InvalidCertificate(f"a term needs an integer coefficient and factors in 0…{length - 1}")


def check_identity(network: Network, points: Points, signs: np.ndarray, identity: Identity) -> None:
    """Raise unless the identity shows that no θ gives the non-zero `signs`."""
    _require_terms(identity.terms, len(points))
    coefficients, used = [coefficient for coefficient, _ in identity.terms], identity.points
    if not used or min(coefficients) < 0 or max(coefficients) == 0:
        raise InvalidCertificate("an identity needs a point, and coefficients ≥ 0 that are not all zero")
    if not signs[used].all():
        raise InvalidCertificate("an identity may use fixed points only")
    number = {point: n for n, point in enumerate(used)}
    terms = [
        (
            -c if sum(signs[point] < 0 for point in factors) % 2 else c,
            tuple(number[point] for point in factors),
        )
        for c, factors in identity.terms
    ]
    points = points.take(used)
    if identity.groups is None and not identity.squares and all(len(factors) < 2 for _, factors in terms):
        holds = _linear_identity_holds(points, terms)
    else:
        expansion = Expansion(network, points, identity.groups)
        for square in identity.squares:
            _require_terms(square, len(expansion.variables))
        products = (expansion.monomial(c, (expansion.values[n] for n in factors)) for c, factors in terms)
        holds = (
            expansion.total(products) + expansion.total(map(expansion.square, identity.squares))
        ).is_zero()
    if not holds:
        raise InvalidCertificate("the identity's sum is not zero")
