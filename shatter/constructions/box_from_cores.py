"""One tight box from sparse cores: the pins and B are derived, for our constructions and users' alike."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from shatter.checker.certificate import Certificate
from shatter.checker.evaluator import Evaluator, Jacobian
from shatter.checker.parity import independent_rows
from shatter.checker.rules.box import Box
from shatter.inputs.core_values import Cores
from shatter.model.points import Points
from shatter.model.vector import Vector

_FILL = 3 * 10**6  # entries that the elimination may combine, beyond a few passes over the Jacobian

Sparse = dict[int, int]


@dataclass
class _Direction:
    """A change of θ, and what it does to the rows to first order."""

    move: Sparse
    effect: Sparse

    def cancel(self, row: int, pivot: "_Direction") -> None:
        """Combine with `pivot` so that `row` no longer moves. The factor on this direction is positive."""
        common = math.gcd(self.effect[row], pivot.effect[row])
        own = pivot.effect[row] // common
        other = self.effect[row] // common
        for mine, theirs in ((self.move, pivot.move), (self.effect, pivot.effect)):
            if own != 1:
                mine.update({key: own * value for key, value in mine.items()})
            for key, value in theirs.items():
                mine[key] = mine.get(key, 0) - other * value
                if not mine[key]:
                    del mine[key]
        self.divide(math.gcd(*self.move.values()))

    def divide(self, divisor: int) -> None:
        for mine in (self.move, self.effect) if divisor != 1 else ():
            mine.update({key: value // divisor for key, value in mine.items()})


def _right_inverse(jacobian: Jacobian, wanted: np.ndarray) -> dict[int, Sparse]:
    """A row basis among the wanted rows, each with a change of θ that raises it and moves no other.

    This is Gauss-Jordan elimination on columns, sparsest first. It stops early if the columns fill in.
    """
    used = wanted[jacobian.rows] & (jacobian.values != 0)
    directions: dict[int, _Direction] = {}
    touching: dict[int, set[int]] = defaultdict(set)
    for row, column, value in zip(
        *(a[used].tolist() for a in (jacobian.rows, jacobian.columns, jacobian.values))
    ):
        directions.setdefault(column, _Direction({column: 1}, {})).effect[row] = value
        touching[row].add(column)
    pivots: dict[int, int] = {}
    allowance = _FILL + 20 * int(used.sum())
    for row in sorted(touching, key=lambda row: (len(touching[row]), row)):
        columns = sorted(column for column in touching[row] if row in directions[column].effect)
        choices = [column for column in columns if column not in pivots]
        if not choices:
            continue
        best = min(choices, key=lambda column: len(directions[column].effect) + len(directions[column].move))
        pivot = directions[best]
        allowance -= len(columns) * (len(pivot.effect) + len(pivot.move))
        if allowance < 0:
            break
        pivots[best] = row
        pivot.divide(1 if pivot.effect[row] > 0 else -1)
        for column in columns:
            if column != best:
                directions[column].cancel(row, pivot)
        for other in pivot.effect.keys() - {row}:
            touching[other].update(columns)
    return {row: directions[column].move for column, row in pivots.items()}


def tight_certificate(cores: Cores, points: Points) -> Certificate | None:
    """The largest subset of the points that one tight box at these cores shatters, or None if it is empty.

    Its free points are a row basis of J(θ) where F(θ) = 0; points with independent flips where F(θ) ≠ 0
    are pinned. The certificate has not been checked yet.
    """
    network = cores.network
    evaluator = Evaluator(network, points)
    values, jacobian = evaluator.linearise(cores.theta)
    values = values - evaluator.thresholds(cores.denominator)
    moves = _right_inverse(jacobian, values == 0)
    pinned = independent_rows(network, points, np.flatnonzero(values).tolist())
    number = {row: n for n, row in enumerate(sorted([*pinned, *moves]))}
    if not number:
        return None
    entries = [
        (column * network.parameters + position, value)
        for column, row in enumerate(sorted(moves))
        for position, value in sorted(moves[row].items())
    ]
    at, amounts = np.array(entries, object).reshape(-1, 2).T
    box = Box(cores.theta, Vector(at.astype(np.int64), amounts), cores.denominator)
    pins = tuple((number[row], 1 if values[row] > 0 else -1) for row in pinned)
    subset = points if len(number) == len(points) else points.take(number)
    return Certificate(network, subset, pins, (box,), "shattered")
