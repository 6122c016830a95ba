"""The box rule: θ + Bσ gives the free points the signs σ, for every σ in {−1, 1}^m, and keeps the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from shatter.checker import fields
from shatter.checker.circuit import Circuit
from shatter.checker.entries import exact_values
from shatter.checker.evaluator import Evaluator, Jacobian
from shatter.checker.rules.box_in_doubles import Claim, beyond_doubt
from shatter.checker.rules.leaf import Realising, free_points
from shatter.checker.sparse import Support
from shatter.model.arithmetic import chunks, magnitude_bits, multiply, require_copies
from shatter.model.errors import InvalidCertificate
from shatter.model.polling import advance, stage
from shatter.model.vector import Vector

_ROW, _PARAMETER, _COLUMN = range(3)
_PIECE = 4 * 10**6  # coordinates of the entries that are evaluated together. Each takes up to 200 bytes.


def _pieces(evaluator: Evaluator) -> Iterator[tuple[slice, Evaluator]]:
    """The points, some at a time. A point's inequality involves no other point."""
    points = evaluator.points
    if points.kind != "indices" or points.numbers.size <= _PIECE:
        yield slice(None), evaluator
        return
    count = -(-points.numbers.size // _PIECE)
    for number, rows in enumerate(chunks(len(points), -(-len(points) // count))):
        advance(number / count)
        yield rows, Evaluator(evaluator.network, points[rows])


def _first_order(jacobian: Jacobian, moves: Vector, k: int, n: int, m: int) -> tuple[np.ndarray, ...]:
    """A = J B as (rows, columns, values), for J of shape (k, n) and B of shape (n, m)."""
    left = Support(len(jacobian.values), {_ROW: jacobian.rows, _PARAMETER: jacobian.columns})
    right = Support(len(moves.at), {_COLUMN: moves.at // n, _PARAMETER: moves.at % n})
    circuit = Circuit([left, right], {_ROW: k, _PARAMETER: n, _COLUMN: m}, gain=0)
    result = circuit.contract(0, 1, (_ROW, _COLUMN))
    places = circuit.supports[result].coordinates
    bits = magnitude_bits(jacobian.values) + magnitude_bits(moves.values)
    tensors = circuit.run([jacobian.values, moves.values.astype(object)], bits, {result})
    require_copies(tensors[result], 2)
    return places[_ROW], places[_COLUMN], tensors[result]


@dataclass(frozen=True, eq=False)
class Box(Realising):
    """θ and B, both times `denominator`. B[j, c] stands at position c × parameters + j of `moves`."""

    theta: Vector
    moves: Vector
    denominator: int = 1

    keys = {"denominator": fields.integer, "theta": fields.vector, "moves": fields.vector}
    needs_plain = False

    def _remainder(self, evaluator: Evaluator) -> np.ndarray:
        """R = F̄(|θ| + ρ) − F̄(|θ|) − J̄(|θ|) ρ with ρ = |B| 1, which bounds the terms past first order."""
        n = evaluator.network.parameters
        size = Vector(self.theta.at, np.abs(self.theta.values.astype(object)))
        rho = Vector.summing(self.moves.at % n, np.abs(self.moves.values.astype(object)))
        outer = Vector.summing(np.append(size.at, rho.at), np.append(size.values, rho.values))
        with stage(0, 0.7):
            values, jacobian = evaluator.linearise(size, absolute=True, moving=rho.at)
        place = np.searchsorted(rho.at, jacobian.columns)
        moved = np.append(rho.at, -1)[place] == jacobian.columns
        linear = Vector.summing(
            jacobian.rows[moved], multiply(jacobian.values[moved], rho.values[place[moved]])
        )
        with stage(0.7, 1):
            return evaluator.values(outer, absolute=True) - values - linear.dense(len(values))

    def claim(self, evaluator: Evaluator, signs: np.ndarray) -> Claim:
        """What the box claims under these signs. Raises unless it is well formed."""
        n = evaluator.network.parameters
        fields.require_theta(self.theta, self.denominator, n)
        fields.require_vector(self.moves, n * free_points(signs), "moves")
        return Claim(signs, self.theta, self.moves, self.denominator)

    def check(self, evaluator: Evaluator, signs: np.ndarray) -> None:
        check_boxes(evaluator, [(signs, self)])

    def _linear_terms(self, evaluator: Evaluator, own_columns: np.ndarray, m: int) -> list[np.ndarray]:
        """For each point: F_i, A[i, c(i)], and Σ_c |A[i, c]|. A fixed point's own column is given as −1."""
        n = evaluator.network.parameters
        k = len(own_columns)
        thresholds = evaluator.thresholds(self.denominator)
        with stage(0, 0.6):
            values, jacobian = evaluator.linearise(self.theta, moving=self.moves.at % n)
        with stage(0.6, 1):
            rows, columns, first_order = _first_order(jacobian, self.moves, k, n, m)
        is_own = columns == own_columns[rows]
        diagonal = Vector.summing(rows[is_own], first_order[is_own]).dense(k)
        return [values - thresholds, diagonal, Vector.summing(rows, np.abs(first_order)).dense(k)]

    def _margins(self, evaluator: Evaluator, signs: np.ndarray) -> np.ndarray:
        """For each point, the left side of its inequality less the right."""
        is_free = signs == 0
        if not (m := free_points(signs)):
            thresholds = evaluator.thresholds(self.denominator)
            return (exact_values(evaluator, self.theta) - thresholds) * signs.astype(object)
        own_columns = np.where(is_free, np.cumsum(is_free) - 1, -1)
        with stage(0, 0.8):
            terms = [self._linear_terms(piece, own_columns[rows], m) for rows, piece in _pieces(evaluator)]
        values, diagonal, spread = map(np.concatenate, zip(*terms))
        others = spread - np.abs(diagonal)
        margins = np.where(is_free, diagonal - others - np.abs(values), values * signs.astype(object))
        if not values[is_free].any():
            return margins
        # The box is not tight, so it is claimed at full size and the higher orders count.
        with stage(0.8, 1):
            remainder = np.concatenate([self._remainder(piece) for _, piece in _pieces(evaluator)])
        return margins - np.where(is_free, 0, spread) - remainder

    def check_in_integers(self, evaluator: Evaluator, signs: np.ndarray) -> None:
        """The rule itself, for a box that is well formed."""
        holds = self._margins(evaluator, signs) > 0
        if not holds.all():
            raise InvalidCertificate(f"the box does not control the sign of point {np.argmin(holds)}")


def check_boxes(evaluator: Evaluator, boxes: Sequence[tuple[np.ndarray, Box]]) -> None:
    """Raise unless each box passes under its signs: beyond doubt in doubles, or else in integers."""
    claims = [box.claim(evaluator, signs) for signs, box in boxes]
    for (signs, box), has_passed in zip(boxes, beyond_doubt(evaluator, claims), strict=True):
        if not has_passed:
            box.check_in_integers(evaluator, signs)
