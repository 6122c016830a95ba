"""The ball rule: the rank rule at a zero that is not written down, but enclosed in a small box around θ.

Arb computes with *balls*, which are a midpoint and a radius that provably contain the true number. So the
numbers stay as short as `precision`, however many cores multiply.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from shatter.checker import fields
from shatter.checker.dense import DensePlan, blocks_of
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.leaf import Realising, free_points
from shatter.model import limits
from shatter.model.arithmetic import Rational, chunks, magnitude_bits, matrix_product
from shatter.model.errors import InvalidCertificate
from shatter.model.polling import poll
from shatter.model.vector import Vector

_BITS = 56  # of the integers that stand for a row of the Jacobian, and for its inverse
_PRODUCTS = 10**6  # between two polls


def _balls(values: Any, denominator: int = 1) -> np.ndarray:
    from flint import arb

    def ball(value: Rational) -> Any:
        return arb(value.numerator) / (value.denominator * denominator)

    return np.array(list(map(ball, np.array(values, object))), object)


def _product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of two stacks of matrices of balls. Arb's own product is faster, if it pays for the conversions."""
    from flint import arb_mat

    (stack, rows, inner), columns = a.shape, b.shape[2]
    if rows * inner * columns < 200 + inner * (rows + columns) + 2 * rows * columns:
        return a @ b
    products = ((arb_mat(x.tolist()) * arb_mat(y.tolist())).entries() for x, y in zip(a, b))
    entries = np.fromiter(itertools.chain.from_iterable(products), object, stack * rows * columns)
    return entries.reshape(stack, rows, columns)


def _contracts(matrix: np.ndarray, errors: np.ndarray) -> bool:
    """Whether some B has |I − B M| 1 + |B| e < 1, for integers M and e. Doubles only propose that B."""
    poll()
    try:
        inverse = np.linalg.inv(matrix.astype(float))
    except np.linalg.LinAlgError:
        return False
    if not (largest := np.abs(inverse).max()) < 1:
        return False
    shift = _BITS - int(np.frexp(largest)[1])
    scaled = np.rint(np.ldexp(inverse, shift)).astype(np.int64)
    near_identity = matrix_product(scaled, matrix)
    near_identity[np.diag_indices(len(matrix))] -= 1 << shift
    spread = np.abs(near_identity).sum(axis=1) + matrix_product(np.abs(scaled), errors[:, None])[:, 0]
    return bool((spread < 1 << shift).all())


@dataclass(frozen=True, eq=False)
class Ball(Realising):
    """θ and the box's `radii`, both times `denominator`. One parameter has a radius for each free point."""

    theta: Vector
    radii: Vector
    denominator: int
    precision: int

    nouns = ("ball", "balls")
    keys = {
        "denominator": fields.integer,
        "precision": fields.integer,
        "theta": fields.vector,
        "radii": fields.vector,
    }
    since = 2
    needs_plain = False

    @property
    def columns(self) -> np.ndarray:
        """The positions in θ that move."""
        return self.radii.at

    def _plan(self, evaluator: Evaluator, whole: bool) -> tuple[DensePlan, np.ndarray]:
        """For values at θ, or for values and slopes on the `whole` box; and the positions in use."""
        at = np.union1d(self.theta.at, self.radii.at)
        return DensePlan(
            evaluator.network, evaluator.points.kind, at, self.radii.at[: None if whole else 0]
        ), at

    def enclosures(self, evaluator: Evaluator, whole: bool) -> Iterator[tuple[int, Any, np.ndarray]]:
        """Each point, with balls for ⟨W, X_i⟩ and its slopes. Arb must be set to the precision."""
        from flint import arb

        points, (plan, at) = evaluator.points, self._plan(evaluator, whole)
        numbers = points.numbers
        exact = points.kind != "indices" and not points.in_doubles
        given = len(at) + (len(points.distinct[0]) if exact else 0)
        bits = self.precision + magnitude_bits(self.theta.values) + self.denominator.bit_length()
        limits.require_values(given, bits)
        if exact:
            numbers = _balls(points.distinct[0])[points.distinct[1]]
        theta = np.full(len(at), arb(0), object)
        theta[np.searchsorted(at, self.theta.at)] = _balls(self.theta.values, self.denominator)
        if whole:
            theta[np.searchsorted(at, self.radii.at)] += _balls(self.radii.values, self.denominator) * arb(
                0, 1
            )
        cores = plan.cores(theta, _balls)
        for part in chunks(len(points), min(plan.chunk, 1 + _PRODUCTS // plan.products())):
            # Arb takes a double at its exact value.
            own = np.frompyfunc(arb, 1, 1)(numbers[part]) if points.in_doubles else numbers[part]
            blocks = [block.astype(object) for block in blocks_of(points, own, int)]
            rows = np.full((len(blocks[0]), len(plan.columns)), arb(0), object)
            values = plan.linearise(cores, blocks, _product, rows) + arb(0)
            yield from zip(range(len(points))[part], values, rows)

    def aims_at_zero(self, evaluator: Evaluator) -> bool:
        """With no fixed point, whether to enclose a zero of the values ⟨W, X_i⟩, and not one of F.

        Either will do. The point with the largest threshold shows which of them is near θ.
        """
        from flint import ctx

        points = evaluator.points
        if not points.has_thresholds:
            return True
        row = int(np.argmax(np.abs(np.array(points.thresholds, object))))
        with ctx.workprec(self.precision):
            _, value, _ = next(self.enclosures(Evaluator(evaluator.network, points.take([row])), False))
            return not value / _balls([points.thresholds[row]])[0] > 0.5

    def _require_form(self, evaluator: Evaluator, signs: np.ndarray) -> None:
        if type(self.denominator) is not int or self.denominator < 1:
            raise InvalidCertificate("a ball's denominator must be an integer of at least 1")
        if type(self.precision) is not int or self.precision < 64:
            raise InvalidCertificate("a ball's precision must be an integer of at least 64")
        limits.require_within(self.precision, limits.PRECISION, "bits of precision")
        fields.require_vector(self.theta, evaluator.network.parameters, "theta")
        fields.require_vector(self.radii, evaluator.network.parameters, "radii")
        if len(self.radii.at) != free_points(signs) or (self.radii.values <= 0).any():
            raise InvalidCertificate("a ball needs one positive radius for each free point")
        limits.require_within(len(self.radii.at), limits.BALL_POINTS, "free points of a ball")

    def check(self, evaluator: Evaluator, signs: np.ndarray) -> None:
        from flint import ctx

        self._require_form(evaluator, signs)
        if (key := (self, signs.tobytes())) in evaluator.memo:
            return
        rows, errors = [], []
        with ctx.workprec(self.precision):
            # With no fixed point, values that vanish fill a cone around 0, which passes any thresholds.
            cone = not signs.any() and self.aims_at_zero(evaluator)
            thresholds = _balls([0] * len(signs) if cone else evaluator.points.thresholds)
            radii = _balls(self.radii.values, self.denominator)
            centres = [value for _, value, _ in self.enclosures(evaluator, False)] if len(radii) else []
            for i, value, slopes in self.enclosures(evaluator, True):
                if signs[i]:
                    if not (value - thresholds[i]) * int(signs[i]) > 0:
                        raise InvalidCertificate(f"the ball does not control the sign of point {i}")
                    continue
                # Any positive scale may be given to a row, and any integers may stand for it.
                moves = slopes * radii
                scale = (2**_BITS / np.abs(moves).sum().upper()).mid()
                moves *= scale
                rows.append(np.nan_to_num(moves.astype(float)).clip(-(2**_BITS), 2**_BITS).astype(np.int64))
                error = np.abs(moves - rows[-1].astype(object)).sum() + abs(
                    (centres[i] - thresholds[i]) * scale
                )
                if not (scale > 0 and error < 2**_BITS):
                    raise InvalidCertificate(f"the ball does not enclose a zero of point {i}")
                errors.append(int(error.upper().ceil().unique_fmpz()))
        if rows and not _contracts(np.array(rows), np.array(errors)):
            raise InvalidCertificate("the ball is not shown to enclose a zero with independent slopes")
        evaluator.memo[key] = True
