"""One pattern for a network of one core, whose values are linear in θ: this is always decided.

With a_i = s_i X_i, either some w has every ⟨a_i, w⟩ > 0, or a convex combination of the a_i is zero (Gordan).
The non-negative least squares problem, min ‖Σ y_i a_i‖² + (1 − Σ y_i)² over y ≥ 0, gives whichever exists:
the sum Σ y_i a_i at its solution is zero or is such a w. It is solved in doubles first, which as a rule
is enough. Otherwise Lawson and Hanson's method goes on from there in exact arithmetic, where it must end.
"""

import contextlib
import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from flint import fmpz_mat

from shatter.certificates.partial_tree import one_path, pattern_tree
from shatter.checker.certificate import Certificate
from shatter.checker.rules.box import Box
from shatter.checker.rules.identity import Identity
from shatter.checker.rules.leaf import Leaf
from shatter.model import limits
from shatter.model.arithmetic import clear_denominators, coprime, magnitude_bits
from shatter.model.doubles import error_bound, rounded
from shatter.model.network import Network
from shatter.model.points import Points, rounded_numbers
from shatter.model.polling import poll
from shatter.model.vector import Vector
from shatter.numerics import lapack
from shatter.numerics.conversion import unit_rows
from shatter.numerics.lapack import Doubles
from shatter.numerics.linear import column_basis, primitive
from shatter.runtime.apart import apart_if_long
from shatter.search.boxes.preconditioning import precondition

_ROWS_PER_COLUMN = 4  # With fewer, a tall table takes more rounds; with more, each round is longer.
_FEW_ROWS = 200
_UNDERFLOW = 2.0**-900  # far above what rounding tiny coordinates can add to a value, for weights up to 1

Combination = dict[int, Fraction]
"""y_i > 0, by the row i."""


def is_linear(network: Network, points: Points) -> bool:
    """Whether θ is the tensor itself, and each point lists its entries."""
    whole = points.kind == "dense" or (points.kind == "factors" and len(points.shape) == 1)
    return whole and network.is_plain and network.cores == (network.output,)


def _rows(points: Points, signs: np.ndarray) -> np.ndarray:
    """The a_i in integers. Thresholds add a coordinate τ, and a last row that asks for τ > 0."""
    form = points.integral
    rows = form.blocks[0]
    if points.has_thresholds:
        rows = np.column_stack([rows * form.weights[:, None], -form.thresholds])
    rows = np.where(signs[:, None] > 0, rows, -rows)
    return np.vstack([rows, [0] * (rows.shape[1] - 1) + [1]]) if points.has_thresholds else rows


def _values(rows: np.ndarray, w: np.ndarray) -> np.ndarray:
    poll()
    limits.require_products(rows.size, magnitude_bits(w))
    return rows.dot(w)


def _support_in_doubles(unit: Doubles) -> list[int]:
    from scipy.optimize import nnls

    with contextlib.suppress(RuntimeError):  # It did not converge, and the exact method starts afresh.
        y, _ = nnls(np.vstack([unit.T, np.ones(len(unit))]), np.append(np.zeros(unit.shape[1]), 1.0))
        return np.flatnonzero(y > 1e-14).tolist()
    return []


def _rounded_separators(unit: Doubles, support: list[int]) -> Iterator[np.ndarray]:
    """Ever longer roundings of the w that is equally far from the supporting rows, while they separate."""
    w = lapack.least_squares(unit[support], np.ones(len(support))) if support else np.ones(unit.shape[1])
    for bits in range(2, 54, 4) if w.any() else ():
        whole = np.rint(np.ldexp(w / np.abs(w).max(), bits))
        if (unit @ whole > 0).all():
            yield whole.astype(np.int64).astype(object)


def _solve(rows: np.ndarray, scale: int) -> list[Fraction]:
    matrix = fmpz_mat(np.column_stack([rows, np.full(len(rows), scale, object)]).tolist())
    y = (matrix * matrix.transpose()).solve(fmpz_mat([[scale * scale]] * len(rows)))
    return [Fraction(int(value.p), int(value.q)) for value in y.entries()]


def _least_squares(rows: np.ndarray, support: list[int], scale: int) -> Combination:
    """The y on affinely independent rows that minimises ‖Σ y_i a_i‖² + `scale`² (1 − Σ y_i)²."""
    work = len(support) ** 3 * scale.bit_length() // 8
    return dict(zip(support, apart_if_long(work, _solve, rows[support], scale))) if support else {}


def _exactly(rows: np.ndarray, support: list[int]) -> np.ndarray | Combination:
    """A separator, or a combination that is zero. `support` is a guess at the rows that decide."""
    # With rows of about one length, the most violated one is a good choice.
    lengths = np.array([magnitude_bits(row) for row in rows], object)
    shifts, scale = lengths.max() - lengths, 1 << lengths.max()
    rows = rows << shifts[:, None]
    if support:
        support = [support[n] for n in column_basis([*rows[support].T.tolist(), [1] * len(support)])]
    while min((y := _least_squares(rows, support, scale)).values(), default=1) <= 0:
        support = [i for i in support if y[i] > 0]
    while True:
        w = np.array(clear_denominators(y.values())[0], object).dot(rows[list(y)]) if y else 0 * rows[0]
        if y and not w.any():
            return {i: value * (1 << shifts[i]) for i, value in y.items()}
        if (values := _values(rows, w)).min() > 0:
            return w
        y[int(values.argmin())] = Fraction(0)
        # Go towards the best y on these rows, and drop each row whose coefficient reaches zero on the way.
        while min((best := _least_squares(rows, list(y), scale)).values()) <= 0:
            step = min(y[i] / (y[i] - best[i]) for i in y if best[i] <= 0)
            y = {i: moved for i in y if (moved := y[i] + step * (best[i] - y[i])) > 0}
        y = best


def _shortened(rows: np.ndarray, w: np.ndarray) -> np.ndarray:
    """A separator with about as few bits as rounding this one allows."""
    length, bits = magnitude_bits(w), 4
    while bits < length:
        short = (w + (1 << (length - bits - 1))) >> (length - bits)
        if _values(rows, short).min() > 0:
            return short
        bits *= 2
    return w


def _decide(rows: np.ndarray) -> np.ndarray | Combination:
    """As `_exactly`, which it avoids if doubles find a separator, with a better basis for both."""
    k, width = rows.shape
    linear = Network(((0,),), (0,), (width,))
    given = Points("dense", (width,), rows, (0,) * k)
    change = precondition(linear, given)
    better = change.points.rows
    unit = unit_rows(better)
    # SciPy holds the global lock, as FLINT does.
    support = apart_if_long(k * width * min(k, width), _support_in_doubles, unit)
    found = next((w for w in _rounded_separators(unit, support) if _values(better, w).min() > 0), None)
    answer = _exactly(better, support) if found is None else found
    if isinstance(answer, dict):
        # The new basis is applied to each row divided by its common factor.
        return {i: y * given.integral.scales[i] if change.bases else y for i, y in answer.items()}
    box = change.restored(Box(Vector.of(answer), Vector.of(answer[:0])), 0)
    return _shortened(rows, box.theta.dense(width))


def _answer(points: Points, signs: np.ndarray) -> np.ndarray | Combination:
    """As `_decide`, with a combination of the points as they are given."""
    answer = _decide(_rows(points, signs))
    scales = [*points.integral.scales, Fraction(1)]
    return {i: y * scales[i] for i, y in answer.items()} if isinstance(answer, dict) else answer


def _doubtful(doubles: Doubles, w: np.ndarray) -> np.ndarray:
    """The rows on which doubles do not show w to be positive, the worst first."""
    with np.errstate(all="ignore"):
        weights = rounded(w)
        sizes = np.abs(doubles) @ np.abs(weights)
        values = doubles @ weights
        are_sure = (values > error_bound(len(w) + 2, sizes)) & (values > _UNDERFLOW * np.abs(weights).max())
        rows = np.flatnonzero(~are_sure)
        return rows[np.argsort(values[rows] / sizes[rows])]


def _decide_on_few(points: Points, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray | Combination]:
    """Some of the rows, and an answer on them that holds for all. Few rows decide a tall table, so only those
    that an earlier separator may have missed are made exact."""
    k, width = points.numbers.shape
    step = _ROWS_PER_COLUMN * width + _FEW_ROWS
    chosen = np.arange(0, k, max(1, k // step // 2))
    if len(chosen) == k:
        return chosen, _answer(points, signs)
    doubles = rounded_numbers(points)
    if points.has_thresholds:
        doubles = np.column_stack([doubles, -rounded(np.array(points.thresholds, object))])
    doubles = doubles * signs[:, None]
    while not isinstance(answer := _answer(points[chosen], signs[chosen]), dict):
        if len(answer) < doubles.shape[1]:  # Only other rows have thresholds, so any τ > 0 will do.
            answer = np.append(answer, 1)
        doubtful = _doubtful(doubles, answer)
        missed = doubtful[~np.isin(doubtful, chosen)]
        if not len(missed):
            break
        chosen = np.union1d(chosen, missed[: max(step, len(chosen) // 2)])
    return chosen, answer


def linear_certificate(network: Network, points: Points, signs: np.ndarray) -> Certificate:
    """A certificate, still to be checked, that realises or refutes the signs. `is_linear` must hold."""
    chosen, answer = _decide_on_few(points, signs)
    leaf: Leaf
    if isinstance(answer, dict):
        # The row for τ > 0 stands for the identity's constant term.
        terms = {tuple(chosen[i : i + 1].tolist()): y for i, y in sorted(answer.items())}
        leaf = Identity(tuple(zip(coprime(terms.values())[0], terms)))
        path = tuple((i, int(signs[i])) for i in leaf.points)
        return Certificate(network, points, (), one_path(path, leaf), "refuted")
    whole, n = list(primitive(answer.tolist())), network.parameters
    leaf = Box(Vector.of(np.array(whole[:n], object)), Vector.of(answer[:0]), math.prod(whole[n:]))
    return Certificate(network, points, (), pattern_tree(signs, leaf), "undecided")
