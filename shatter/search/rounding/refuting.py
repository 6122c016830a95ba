"""Whether a refutation of the doubles that a feature map made also holds for the raw numbers themselves.

No refutation survives every small move, since two equal rows could be moved apart. So here equal numbers
stay equal, and the points are those that exact scaling and an exact feature map would give.
"""

import itertools
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, arb_mat, fmpq

from shatter.checker.rules.identity import Identity
from shatter.checker.rules.leaf import Refuting
from shatter.checker.rules.square import Square
from shatter.checker.rules.subdivision import Subdivision
from shatter.inputs.raw_data import DataPoints
from shatter.model.network import Network
from shatter.model.polling import poll
from shatter.model.precision import working_precision
from shatter.numerics.near_dependence import singular_values
from shatter.search.refute.dependence import Refutation, first_copies
from shatter.search.rounding.screens import tolerance_for, unit_blocks, vector_errors

_BITS = 1000  # of the arithmetic
_ZERO_BITS = 400  # An eigenvalue of the exact points' Gram matrix that is under 2^−400 counts as 0.
_NEGLIGIBLE = 2.0**-100  # a coefficient of a dependence, beside the largest


def _merges_values(points: DataPoints, positions: list[list[Fraction]]) -> bool:
    """Whether two raw numbers of a column that differ have become one feature vector."""
    return any(
        span.stop - span.start > 1 and len(np.unique(points.numbers[:, span], axis=0)) < len(set(own))
        for span, own in zip(points.spans, positions)
    )


def _has_near_ties(points: DataPoints, positions: list[list[Fraction]]) -> bool:
    return any(
        higher - lower <= 2 * error
        for own, error in zip(positions, points.mode_errors)
        for lower, higher in itertools.pairwise(sorted(set(own)))
    )


def _exact_gram(points: DataPoints, positions: list[list[Fraction]]) -> np.ndarray:
    """The inner products of the exact points, in balls, up to a scale on each coordinate of a mode. Such a
    scale changes no dependence."""
    gram = np.ones((len(points), len(points)), object)
    if points.labelled:
        differences = points.numbers[:, points.spans[-1]].astype(int)
        gram = (differences @ differences.T).astype(object)
        positions = positions[:-1]
    for size, own in zip(points.shape, positions):
        poll()
        exact = [fmpq(x.numerator, x.denominator) for x in own]
        if points.features == "trig":
            pairs = arb_mat([[arb.cos_pi_fmpq(x / 2), arb.sin_pi_fmpq(x / 2)] for x in exact])
        else:
            pairs = arb_mat([[arb(1 - x), arb(x)] for x in exact])
        products = np.array((pairs * pairs.transpose()).tolist(), object)
        for _ in range(size - 1):
            gram = gram * products
    return gram


def _dependent_part(points: DataPoints, positions: list[list[Fraction]], vectors: Any) -> np.ndarray:
    """The columns of `vectors`, projected on the dependences of the exact points, in doubles.

    For their Gram matrix G and a tiny μ, that projection is μ (G + μ)⁻¹.
    """
    with working_precision(_BITS):
        shifted = _exact_gram(points, positions) * 2**_ZERO_BITS + np.eye(len(points), dtype=int).astype(
            object
        )
        found = arb_mat(shifted.tolist()).solve(arb_mat(vectors.tolist()), algorithm="approx")
        return np.array(found.tolist(), object).astype(float)


def _dependence_survives(
    points: DataPoints, positions: list[list[Fraction]], weights: list[int], any_signs: bool
) -> bool:
    """Whether the exact points have a dependence near Σ `weights`_i X_i = 0 that forbids the same signs, or
    with `any_signs` any dependence at all."""
    largest = max(map(abs, weights))
    given = np.array([weight / largest for weight in weights])
    exact = _dependent_part(points, positions, given[:, None])[:, 0]
    if np.abs(exact).max() < _NEGLIGIBLE**0.5:
        return False
    exact[np.abs(exact) < _NEGLIGIBLE] = 0
    terms = [Fraction(c) * threshold for c, threshold in zip(exact.tolist(), points.thresholds)]
    keeps_side = not any(terms) or sum(terms) > sum(map(abs, terms)) / 2**50
    return any_signs or (keeps_side and bool((exact * np.sign(given) >= 0).all()))


def _dependences_are_exact(points: DataPoints, positions: list[list[Fraction]]) -> bool:
    """Whether all that is dependent to within rounding is dependent with no rounding too."""
    strengths = singular_values(unit_blocks(points))
    tiny = np.count_nonzero(strengths <= tolerance_for(len(points), vector_errors(points)))
    return not tiny or tiny == round(np.trace(_dependent_part(points, positions, np.eye(len(points)))))


def leaf_survives(
    network: Network, points: DataPoints, signs: np.ndarray, leaf: Refuting, shattering: bool
) -> bool:
    """Whether the leaf's signs are impossible for the raw numbers too. For the question of `shattering`, it
    is enough that some pattern is."""
    if isinstance(leaf, Square):
        return True
    culprits = points.take(leaf.points)
    positions = culprits.exact_positions()
    if _merges_values(culprits, positions):
        return False
    if shattering and len(points) > network.entries:
        return True
    if isinstance(leaf, Subdivision):
        # It uses every digit of the points, so they must pass both screens.
        return not _has_near_ties(culprits, positions) and _dependences_are_exact(culprits, positions)
    if not isinstance(leaf, Identity) or leaf.groups is not None:
        return True  # It uses only which vectors are equal.
    if all(len(set(own)) == 1 for own in positions):
        return True  # They are one row.
    is_linear = network.is_plain and not leaf.squares and all(len(own) < 2 for _, own in leaf.terms)
    if _has_near_ties(culprits, positions) and not (is_linear and shattering):
        return False
    if not is_linear:
        return _dependences_are_exact(culprits, positions)
    weights = dict.fromkeys(leaf.points, 0)
    for coefficient, factors in leaf.terms:
        for point in factors:
            weights[point] += coefficient * int(signs[point])
    return _dependence_survives(culprits, positions, list(weights.values()), shattering)


def true_repeat(points: DataPoints, pattern: np.ndarray | None) -> Refutation | None:
    """A refutation by two rows whose raw numbers are equal: of `pattern`, or with none of some pattern."""
    first = first_copies(points)
    repeated = np.flatnonzero(np.bincount(first)[first] > 1).tolist()
    if not repeated:
        return None
    earlier: dict[tuple, int] = {}
    for row, raw in zip(repeated, zip(*points.take(repeated).exact_positions())):
        other = earlier.setdefault((first[row], *raw), row)
        if other != row and (pattern is None or pattern[other] != pattern[row]):
            sign = 1 if pattern is None else int(pattern[other])
            return ((other, sign), (row, -sign)), Identity(((1, (other,)), (1, (row,))))
    return None
