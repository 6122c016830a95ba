"""The subdivision rule: cut the space of cores into cells, and refute the signs on each by a weighted sum.

A *cell* has a list of *generators* for each core, and holds the cores that are combinations of theirs with no
negative coefficient. A *corner* is one generator for each core. W is linear in each core, so on a cell it is
such a combination of its values at the corners. Hence a weighted sum of the s_i ⟨W, X_i⟩ that is positive at
no corner is positive nowhere in the cell.
"""

import math
from dataclasses import dataclass

import numpy as np

from shatter.checker import fields
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.leaf import Refuting
from shatter.model import limits
from shatter.model.arithmetic import clear_denominators, magnitude_bits
from shatter.model.errors import InvalidCertificate
from shatter.model.polling import advance, poll
from shatter.model.vector import Vector

_NUMBER_BITS = 320  # that any integer takes in memory


def whole_space(evaluator: Evaluator, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first cell, as s_i ⟨W, X_i⟩ at each corner; and the s_i t_i. All are times one positive number.

    The cell has an axis for the generators of each core, and then one for the points. The generators are
    e_0, …, e_(n−1), −e_(n−1), …, −e_0. Negating two cores leaves W as it is, so only core 0 needs its −e_0.
    """
    layout = evaluator.network.layout
    limits.require_within(len(layout.sizes) + 1, limits.DENSE_AXES, "axes of a subdivision's cell")
    corners = 2 * layout.sizes[0] * math.prod(2 * size - 1 for size in layout.sizes[1:])
    limits.require_within(corners * len(signs), limits.CELL_VALUES, "values at a cell's corners")
    integral = evaluator.points.integral
    scales, _ = clear_denominators(1 / scale for scale in integral.scales)
    factors = np.array(scales, object) * signs.tolist()
    limits.require_values(
        corners * len(signs), sum(map(magnitude_bits, (factors, integral.weights, *integral.blocks)))
    )
    cell = np.empty((*layout.sizes, len(signs)), object)
    for corner in np.ndindex(layout.sizes):
        poll()
        theta = Vector(np.add(layout.bounds[:-1], corner), np.ones(len(corner), np.int64))
        cell[corner] = evaluator.values(theta) * factors
    for core, size in enumerate(layout.sizes):
        negated = range(size - 1, 0 if core else -1, -1)
        cell = np.concatenate([cell, -cell.take(negated, core)], core) if negated else cell
    return cell, evaluator.thresholds(1) * factors


def halves(cell: np.ndarray, cut: tuple[int, ...]) -> list[np.ndarray]:
    """The cells in which a g + b h takes the place of generator g, and of h. They cover the cell."""
    if len(cut) != 5:
        raise InvalidCertificate("a cut needs a core, two of its generators, and a multiple of each")
    core, g, h, a, b = cut
    if not (0 <= core < cell.ndim - 1 and 0 <= min(g, h) < max(g, h) < cell.shape[core] and min(a, b) >= 1):
        raise InvalidCertificate("a cut needs two different generators of a core, and positive multiples")
    between = a * cell.take([g], core) + b * cell.take([h], core)
    found = [cell.copy(), cell.copy()]
    for half, generator in zip(found, (g, h)):
        np.moveaxis(half, core, 0)[generator] = np.moveaxis(between, core, 0)[0]
    return found


def is_refuted(cell: np.ndarray, levels: np.ndarray, weights: tuple[int, ...]) -> bool:
    """Whether Σ weights_i s_i F_i, which a realiser would make positive, is at most 0 on the cell."""
    if len(weights) != len(levels) or min(weights) < 0 or not any(weights):
        return False
    own = np.array(weights, object)
    return bool(levels @ own >= 0 and (cell @ own <= 0).all())


@dataclass(frozen=True, eq=False)
class Subdivision(Refuting):
    """`cuts` is a tree of cells in preorder. A cell that is not cut is an empty entry, and takes the next of
    the `weights`, which has a number for each of the fixed points `rows`."""

    rows: tuple[int, ...]
    cuts: tuple[tuple[int, ...], ...]
    weights: tuple[tuple[int, ...], ...]

    keys = {"rows": fields.integers, "cuts": fields.integer_lists, "weights": fields.integer_lists}
    since = 3

    @property
    def points(self) -> list[int]:
        return list(self.rows)

    def check(self, evaluator: Evaluator, signs: np.ndarray) -> None:
        rows = list(self.rows)
        if not all(type(number) is int for each in (rows, *self.cuts, *self.weights) for number in each):
            raise InvalidCertificate("a subdivision must hold integers only")
        if not rows or rows != sorted(set(rows)) or not all(0 <= i < len(signs) and signs[i] for i in rows):
            raise InvalidCertificate("a subdivision needs fixed points, in increasing order")
        if self.cuts.count(()) != len(self.weights):
            raise InvalidCertificate("a subdivision needs weights for each cell that is not cut")
        cell, levels = whole_space(Evaluator(evaluator.network, evaluator.points.take(rows)), signs[rows])
        waiting = [cell]
        weights = iter(self.weights)
        bits = 0
        for number, cut in enumerate(self.cuts):
            advance(number / len(self.cuts))
            if not waiting:
                raise InvalidCertificate(f"a subdivision is complete before its cut {number}")
            cell = waiting.pop()
            if cut:
                bits = max(bits, magnitude_bits(cell))
                limits.require_values(1, bits + _NUMBER_BITS)
                limits.require_held((len(waiting) + 2) * cell.size * (bits + _NUMBER_BITS))
                waiting += reversed(halves(cell, cut))
            elif not is_refuted(cell, levels, next(weights)):
                raise InvalidCertificate(f"the weights of a subdivision's cell {number} do not refute it")
        if waiting:
            raise InvalidCertificate("a subdivision ends before every cell is refuted")
