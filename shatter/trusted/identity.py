"""The identity rule: a sum that is zero for every θ, but would be positive if the signs were realised."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from shatter.trusted import limits, work
from shatter.trusted.certificate import Identity, Term
from shatter.trusted.errors import InvalidCertificate
from shatter.trusted.exact import Evaluator
from shatter.trusted.merging import merge_cores
from shatter.trusted.network import Network
from shatter.trusted.points import Points, Rational, bounded, clear_denominators
from shatter.trusted.sparse import magnitude_bits


class Expansion:
    """Arithmetic on integer polynomials in `count` variables, which stops at the limit of expansion.

    `degree` and `bits` are the largest exponent and coefficient to expect. They affect only the cost.
    """

    def __init__(self, count: int, degree: int, bits: int) -> None:
        from flint import fmpz_mpoly_ctx

        # FLINT stores every variable's exponent in every term.
        exponents = count * max(8, degree.bit_length() + 1)
        self._size, self._term_size = 0, 1 + (exponents + bits) // 512
        self.spend(count)
        self.ring = fmpz_mpoly_ctx.get(("x", count))
        self.variables = np.empty(count, object)
        for position, variable in enumerate(self.ring.gens()):
            self.variables[position] = variable

    def spend(self, terms: int) -> None:
        size = max(terms, 1) * self._term_size
        self._size += size
        limits.require_within(self._size, limits.EXPANSION, "work to expand an identity")
        work.spend(2000 + 150 * size)

    def product(self, coefficient: int, factors: Iterable[Any]) -> Any:
        result = self.ring.constant(coefficient)
        for factor in factors:
            self.spend(len(result) * len(factor))
            result = result * factor
        return result

    def total(self, polynomials: Iterable[Any]) -> Any:
        """Added in pairs, since every addition copies both of its sides."""
        level = [self.ring.constant(0), *polynomials]
        while len(level) > 1:
            self.spend(sum(map(len, level)) // 4)
            level = [a + b for a, b in zip_longest(level[::2], level[1::2], fillvalue=0)]
        return level[0]

    def square(self, terms: Sequence[Term]) -> Any:
        root = self.total(self.product(c, (self.variables[j] for j in factors)) for c, factors in terms)
        return self.product(1, [root, root])


def _expanded_identity_holds(
    network: Network, points: Points, terms: Sequence[Term], identity: Identity
) -> bool:
    """With F_i = G_i / D for integer polynomials G_i, expand D^degree times the sum."""
    thresholds = points.thresholds
    if identity.groups is None:
        weights: Sequence[Rational] = [1 / scale for scale in points.integral.scales]
    else:
        limits.require_within(
            len(points) * len(identity.groups), limits.COORDINATES, "shares of merged cores"
        )
        network, points, weights = merge_cores(network, points, identity.groups)
    limits.require_within(network.parameters, limits.VARIABLES, "variables in an identity")
    for square in identity.squares:
        _require_terms(square, network.parameters)
    integers, denominator = clear_denominators([*weights, *thresholds])
    evaluator, roots = Evaluator(network, points), [term for square in identity.squares for term in square]
    degree, written = max(len(factors) for _, factors in terms), evaluator.polynomial_terms()
    bits = evaluator.point_bits + max(n.bit_length() for n in (*integers, denominator)) + written.bit_length()
    expansion = Expansion(
        network.parameters,
        max([degree, *(2 * len(factors) for _, factors in roots)]),
        degree * bits + 2 * max(c.bit_length() for c, _ in (*terms, *roots)),
    )
    expansion.spend(2 * written + len(points))
    values = [
        expansion.ring.constant(-threshold) + weight * value
        for value, weight, threshold in zip(
            evaluator.polynomials(expansion.variables), integers, integers[len(points) :]
        )
    ]
    padding = [expansion.ring.constant(denominator)] * (degree if denominator > 1 else 0)
    products = (expansion.product(c, [*padding[len(own) :], *(values[n] for n in own)]) for c, own in terms)
    squares = expansion.product(1, [*padding, expansion.total(map(expansion.square, identity.squares))])
    return bool((expansion.total(products) + squares).is_zero())


def gram_matrix(points: Points) -> np.ndarray:
    """⟨X_i, X_j⟩ for the integral form of factors or dense points, without the full tensors."""
    from flint import fmpz_mat

    form, k = points.integral, len(points)
    bits = 2 * sum(magnitude_bits(block) + 1 for block in (form.weights, *form.blocks))
    limits.require_within(k * k * len(form.blocks), limits.STEP_PRODUCTS, "inner products of points")
    limits.require_within(k * points.rows.size * bits, 64 * limits.PRODUCT_BITS, "work for inner products")
    limits.require_within(k * k * len(form.blocks) * bits, limits.PRODUCT_BITS, "bits of inner products")
    work.spend_matrix_product(k, points.rows.shape[1], k, bits)
    work.spend_products(10 * k * k * len(form.blocks), bits)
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
        constant = bounded(constant + coefficient * (-points.thresholds[factors[0]] if factors else 1))
    if points.kind == "indices":
        sums: Counter[bytes] = Counter()
        for row, weight in zip(points.rows, weights):
            sums[row.tobytes()] += weight
        return constant == 0 and not any(sums.values())
    scaled, _ = clear_denominators(weight / scale for weight, scale in zip(weights, points.integral.scales))
    vector = np.array(scaled, object)
    limits.require_within(len(points) ** 2 * magnitude_bits(vector), limits.PRODUCT_BITS, "bits in a norm")
    gram = gram_matrix(points)
    work.spend_products(gram.size, magnitude_bits(gram) + 2 * magnitude_bits(vector))
    return constant == 0 and vector @ gram @ vector == 0


def _require_terms(terms: Sequence[Term], length: int) -> None:
    for coefficient, factors in terms:
        limits.require_within(len(factors), limits.DEGREE, "the degree of an identity")
        work.spend(3000 + 500 * len(factors))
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
    negative = {point for point in used if signs[point] < 0}
    terms = [
        (
            -c if sum(point in negative for point in factors) % 2 else c,
            tuple(map(number.__getitem__, factors)),
        )
        for c, factors in identity.terms
    ]
    points = points.take(used)
    if identity.groups is None and not identity.squares and all(len(factors) < 2 for _, factors in terms):
        holds = _linear_identity_holds(points, terms)
    else:
        holds = _expanded_identity_holds(network, points, terms, identity)
    if not holds:
        raise InvalidCertificate("the identity's sum is not zero")
