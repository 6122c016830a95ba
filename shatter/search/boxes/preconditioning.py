"""A change of basis in each mode that takes the user's offsets and units out of the search.

If a mode's vectors x become T x, and its core θ' becomes Tᵀ θ', every value stays as it was. T is a matrix of
integers and is applied exactly. So the solver works on well-spread points, and what it finds is turned,
with no rounding, into a box for the user's own points. The checker never sees T.
"""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np

from shatter.checker.rules.box import Box
from shatter.model.arithmetic import matrix_product
from shatter.model.errors import LimitError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.numerics import lapack
from shatter.numerics.conversion import unit_rows
from shatter.numerics.lapack import Doubles
from shatter.numerics.linear import column_basis

_WORTH = 5.0  # bits of `_quality`. For less, the longer numbers would cost more than the solver gains.
_WIDEST = 128  # coordinates. A larger mode has its units evened out, but its coordinates are not mixed.
_RESOLVED = 2.0**-30  # the weakest direction, beside the strongest, that one round in doubles stretches
_MOST_ROUNDS, _MOST_STEPS = 150, 30
_NEIGHBOURS = 48  # vectors among which distances are measured


def _quality(unit: Doubles) -> float:
    """In bits: how strong the weakest direction is, plus how far a row's line is from its nearest neighbour.

    The second part sees an offset that one outlier hides from the first.
    """
    strengths = lapack.svd(unit)[1]
    few = unit[:: -(-len(unit) // _NEIGHBOURS)]
    sides = np.where(few @ few.T < 0, -1.0, 1.0)[:, :, None]
    gaps = np.linalg.norm(few[:, None] - sides * few, axis=2) + 2 * np.eye(len(few))
    return math.log2(strengths[-1] / strengths[0] + _RESOLVED) + np.log2(gaps.min(axis=1) + 1e-16).mean()


def _column_shifts(rows: np.ndarray) -> np.ndarray:
    """The bits by which to shift each column, so that typical entries of a row are equally long."""
    bits = np.frompyfunc(int.bit_length, 1, 1)(rows).astype(float)
    used = bits > 0
    levels = np.zeros(rows.shape[1])
    # Least squares for bits ≈ the row's level + the column's. Rows have scales of their own.
    for _ in range(8):
        own = ((bits - levels) * used).sum(axis=1) / np.maximum(used.sum(axis=1), 1)
        levels = ((bits - own[:, None]) * used).sum(axis=0) / np.maximum(used.sum(axis=0), 1)
    return np.rint(levels.max() - levels).astype(int).astype(object)


def _whitening(unit: Doubles) -> tuple[Doubles, bool]:
    """M for which the rows of `unit` @ M are well spread, and whether doubles resolved every direction.

    Whitening and normalising in turn (Tyler's iteration) need not converge, so it ends when it gains little.
    """
    matrix = np.eye(unit.shape[1])
    quality = -math.inf
    for _ in range(_MOST_STEPS):
        _, strengths, directions = lapack.svd(unit)
        step = directions.T / np.maximum(strengths / strengths[0], _RESOLVED) @ directions
        unit = unit_rows(unit @ step)
        better = _quality(unit)
        if better < quality + 0.25:
            break
        matrix = matrix @ step
        quality = better
        if np.abs(matrix).max() * unit.shape[1] > 1 / _RESOLVED:
            return matrix, False
    return matrix, True


def _basis(rows: np.ndarray, mixing: bool) -> np.ndarray | None:
    """Tᵀ for distinct non-zero integer vectors, or None if they are well spread as they are.

    Unless `mixing`, it is a diagonal, and is given as a vector.
    """
    if not mixing or rows.shape[1] > _WIDEST:
        shifts = _column_shifts(rows)
        return 1 << shifts if np.ptp(shifts[(rows != 0).any(axis=0)]) > 2 * _WORTH else None
    # A coordinate that depends on the others says nothing new, and its direction cannot be stretched.
    kept = column_basis(rows.tolist())
    unit = unit_rows(rows)
    before = _quality(unit @ lapack.svd(unit)[2][: len(kept)].T)
    basis: np.ndarray = np.eye(rows.shape[1], dtype=object)[:, kept] * (1 << _column_shifts(rows[:, kept]))
    unit = unit_rows(matrix_product(rows, basis))
    for _ in range(_MOST_ROUNDS):
        matrix, resolved = _whitening(unit)
        # No singular value of the matrix is under 1, so this rounding hardly changes it.
        whole: Any = np.frompyfunc(int, 1, 1)(np.rint(matrix * 16 * len(kept)))
        basis = matrix_product(basis, whole)
        unit = unit_rows(matrix_product(rows, basis))
        if resolved:
            break
    if _quality(unit) < before + _WORTH:
        return None
    return np.hstack([basis, np.zeros((len(basis), len(basis) - len(kept)), int)])


def _along(tensor: np.ndarray, axis: int, matrix: np.ndarray) -> np.ndarray:
    """Each fibre along the axis, as a row, times the matrix. A vector stands for a diagonal matrix."""
    moved = np.moveaxis(tensor, axis, -1)
    if matrix.ndim == 1:
        return np.moveaxis(moved * matrix, -1, axis)
    return np.moveaxis(matrix_product(moved.reshape(-1, len(matrix)), matrix).reshape(moved.shape), -1, axis)


@dataclass(frozen=True, eq=False)
class Preconditioner:
    """`points` are the user's in the new bases, and `bases` has Tᵀ for each of the layout's `mode_axes` that
    has changed. In a plain network those are the modes.

    The checker bounds a box's remainder through absolute values, which a change of basis does not keep.
    For the user's points that bound is larger by about `excess` bits at most.
    """

    network: Network
    points: Points
    bases: dict[int, np.ndarray] = field(default_factory=dict)
    excess: int = 0

    def _restored(self, vector: Vector, count: int) -> Vector:
        """For `count` vectors of parameters, one after another."""
        layout = self.network.layout
        rows = vector.dense(count * layout.size).reshape(count, layout.size)
        for number, basis in self.bases.items():
            _, core, axis = layout.mode_axes[number]
            if (part := rows[:, layout.spans[core]]).any():
                cores = part.reshape(count, *layout.shapes[core])
                part[...] = _along(cores, 1 + axis, basis.T).reshape(count, -1)
        return Vector.of(rows)

    def restored(self, box: Box, free: int) -> Box:
        """The box that gives the user's points the values that this one gives `points`."""
        if not self.bases:
            return box
        return replace(box, theta=self._restored(box.theta, 1), moves=self._restored(box.moves, free))


def _fibres(axes: list[tuple[np.ndarray, int]]) -> np.ndarray:
    """The distinct non-zero vectors along these axes of tensors. A repeat in the data says nothing new."""
    rows = np.vstack([np.moveaxis(x, axis, -1).reshape(-1, x.shape[axis]) for x, axis in axes]).tolist()
    return np.array(list(filter(any, dict.fromkeys(map(tuple, rows)))), object)


def precondition(network: Network, points: Points) -> Preconditioner:
    """New bases for the modes that need them. With none, the points are the user's own."""
    if points.kind == "indices":
        return Preconditioner(network, points)
    form = points.integral
    k = len(points)
    dense = points.kind == "dense"
    blocks = [form.blocks[0].reshape(k, *points.shape)] if dense else list(form.blocks)
    bases = {}
    excess = np.zeros(k)
    for number, (modes, _, _) in enumerate(network.layout.mode_axes):
        # The modes of tied cores change together.
        uses = Counter(modes)
        places = [(0, 1 + mode) if dense else (mode, 1) for mode in uses]
        # A mode that several cores share can only be rescaled, which one of them makes up for.
        mixing = all(network.degrees[network.output[mode]] == 1 for mode in uses)
        fibres = _fibres([(blocks[block], axis) for block, axis in places])
        if not len(fibres) or len(set(uses.values())) > 1 or (basis := _basis(fibres, mixing)) is None:
            continue
        bases[number] = basis
        if (power := uses[modes[0]]) > 1:
            bases[number] = np.array([1 << (unit.bit_length() - 1) // power for unit in basis], object)
            basis = bases[number] ** power
        for block, axis in places:
            old = blocks[block]
            blocks[block] = _along(blocks[block], axis, basis)
            bound = _along(abs(old), axis, abs(basis)).reshape(k, -1).sum(axis=1)
            size = abs(blocks[block]).reshape(k, -1).sum(axis=1)
            excess += [math.log2(a + 1) - math.log2(b + 1) for a, b in zip(bound, size)]
    if not bases:
        return Preconditioner(network, points)
    rows = np.hstack([block.reshape(k, -1) for block in blocks])
    try:
        changed = Points(points.kind, points.shape, rows, tuple(map(Fraction, form.thresholds, form.weights)))
    except LimitError:  # The user's numbers were nearly as long as numbers may be.
        return Preconditioner(network, points)
    return Preconditioner(network, changed, bases, math.ceil(excess.max()))
