"""The ball rule: the rank rule at a zero that is not written down, but enclosed in a small box around θ.

Arb computes with *balls*, which are a midpoint and a radius that provably contain the true number. So the
numbers stay as short as `precision`, however many cores multiply. Balls only bound the sums in the rule's
inequalities. Where they leave those in doubt, short polynomials are written out.

Balls of doubles, from `enclosure.py`, are far quicker than Arb's. They are tried first, on the same
inequalities.
"""

import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shatter.checker import fields
from shatter.checker.dense import DensePlan, blocks_of
from shatter.checker.enclosure import certain_signs, enclose
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.leaf import Realising, free_points
from shatter.model import limits, memory
from shatter.model.arithmetic import Rational, chunks, magnitude_bits, matrix_product, product_cost
from shatter.model.doubles import exact_value, is_subnormal, rounded
from shatter.model.errors import InvalidCertificate, NotConfirmed
from shatter.model.polling import advance, poll, stage
from shatter.model.precision import working_precision
from shatter.model.vector import Vector

_BITS = 56  # of the integers that stand for a row of the Jacobian, and for its inverse
_PRODUCT_BITS = 2**28  # multiplications times the precision, between two polls
_BALL_BITS = 1024  # that one ball takes in memory, besides its midpoint
_WORTH_DOUBLES = 160  # bits of precision. A leaf that asks for more as a rule loses all 53 of a double's.
_SHORT = 2**31  # multiplications times bits, to write out the polynomials or to invert their linear part

Enclosures = Iterator[tuple[int, Any, np.ndarray]]
"""Points, each with a ball for ⟨W, X_i⟩ and one for each slope."""


def _balls(values: Any, denominator: int = 1) -> np.ndarray:
    from flint import arb, ctx

    memory.require(len(values) * (ctx.prec + _BALL_BITS) // 8, "interval arithmetic")

    def ball(value: Rational) -> Any:
        return arb(value.numerator) / (value.denominator * denominator)

    return np.array(list(map(ball, np.array(values, object))), object)


def _balls_of_doubles(doubles: np.ndarray) -> np.ndarray:
    """Arb takes a double at its exact value, unless it is subnormal."""
    from flint import arb

    memory.require(doubles.size * _BALL_BITS // 8, "interval arithmetic")
    balls = np.frompyfunc(arb, 1, 1)(doubles)
    subnormal = is_subnormal(doubles)
    balls[subnormal] = _balls(list(map(exact_value, doubles[subnormal].tolist())))
    return balls


def _product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of two stacks of matrices of balls. A long one is made in halves, since no call can be stopped."""
    from flint import arb_mat, ctx

    poll()
    stack, rows, inner = a.shape
    columns = b.shape[2]
    if stack * rows * inner * columns * ctx.prec > _PRODUCT_BITS:
        if stack > 1:
            return np.concatenate(list(map(_product, np.array_split(a, 2), np.array_split(b, 2))))
        if rows > columns:
            return np.concatenate([_product(half, b) for half in np.array_split(a, 2, axis=1)], axis=1)
        if columns > 1:
            return np.concatenate([_product(a, half) for half in np.array_split(b, 2, axis=2)], axis=2)
    balls = stack * (inner * (rows + columns) + 2 * rows * columns)
    memory.require(balls * (ctx.prec + _BALL_BITS) // 8, "interval arithmetic")
    # Arb's own product is faster, if it pays for the conversions.
    if rows * inner * columns < 200 + inner * (rows + columns) + 2 * rows * columns:
        return a @ b
    products = ((arb_mat(x.tolist()) * arb_mat(y.tolist())).entries() for x, y in zip(a, b))
    entries = np.fromiter(itertools.chain.from_iterable(products), object, stack * rows * columns)
    return entries.reshape(stack, rows, columns)


def _contracts(matrix: np.ndarray, errors: np.ndarray) -> bool:
    """Whether some B has |I − B M| 1 + |B| e < 1, for integers M and e. Doubles only propose that B."""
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


def _holds_exactly(polynomials: Sequence[Any], signs: np.ndarray) -> bool:
    """The rule's inequalities, for the F_i written out in the variables u. Each may be scaled by itself."""
    from flint import fmpq_mat

    matrix = []
    errors = []
    for polynomial, sign in zip(polynomials, signs.tolist()):
        constant = moving = higher = 0
        linear = [0] * free_points(signs)
        for exponents, coefficient in polynomial.terms():
            degree = sum(exponents)
            if degree == 0:
                constant = coefficient
                continue
            moving += abs(coefficient)
            if degree == 1:
                linear[exponents.index(1)] = coefficient
            else:
                higher += degree * abs(coefficient)
        if not sign:
            matrix.append(linear)
            errors.append(abs(constant) + higher)
        elif sign * constant <= moving:
            return False
    if not matrix:
        return True
    try:
        inverse = fmpq_mat(matrix).inv()
    except ZeroDivisionError:
        return False
    return all(sum(abs(x) * error for x, error in zip(row, errors)) < 1 for row in inverse.tolist())


@dataclass(frozen=True, eq=False)
class Ball(Realising):
    """θ and the box's `radii`, both times `denominator`. One parameter has a radius for each free point."""

    theta: Vector
    radii: Vector
    denominator: int
    precision: int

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

    def _plan(self, evaluator: Evaluator, whole: bool) -> DensePlan:
        """Raises `LimitError` if its balls would take too much memory."""
        points = evaluator.points
        at = np.union1d(self.theta.at, self.radii.at)
        plan = DensePlan(evaluator.network, points.kind, at, self.columns if whole else at[:0])
        rational = points.kind != "indices" and not points.in_doubles
        held = len(at) + plan.entries + (len(points.distinct[0]) if rational else 0)
        limits.require_held(held * (self.precision + _BALL_BITS))
        return plan

    def enclosures(self, evaluator: Evaluator, whole: bool) -> Enclosures:
        """Each point with a ball for ⟨W, X_i⟩: at θ, or on the `whole` box and then with its slopes.

        Arb must be set to the precision.
        """
        from flint import arb

        points = evaluator.points
        at = np.union1d(self.theta.at, self.radii.at)
        plan = self._plan(evaluator, whole)
        rational = points.kind != "indices" and not points.in_doubles
        numbers = _balls(points.distinct[0])[points.distinct[1]] if rational else points.numbers
        theta = np.full(len(at), arb(0), object)
        theta[np.searchsorted(at, self.theta.at)] = _balls(self.theta.values, self.denominator)
        if whole:
            radii = _balls(self.radii.values, self.denominator)
            theta[np.searchsorted(at, self.radii.at)] += radii * arb(0, 1)
        cores = plan.cores(theta, _balls)
        together = min(plan.chunk, 1 + _PRODUCT_BITS // (plan.products() * max(self.precision, 256)))
        for part in chunks(len(points), together):
            advance(part.start / len(points))
            own = _balls_of_doubles(numbers[part]) if points.in_doubles else numbers[part]
            blocks = [block.astype(object) for block in blocks_of(points, own, int)]
            rows = np.full((len(blocks[0]), len(plan.columns)), arb(0), object)
            values = plan.linearise(cores, blocks, _product, rows) + arb(0)
            yield from zip(range(len(points))[part], values, rows)

    def _enclosures_in_doubles(self, evaluator: Evaluator, signs: np.ndarray) -> Enclosures:
        """As `enclosures` on the whole box, but without the fixed points whose signs doubles confirm.
        Arb takes the other fixed points, and the free ones get balls of doubles."""
        from flint import arb

        network = evaluator.network
        points = evaluator.points
        self._plan(evaluator, True)
        at = np.union1d(self.theta.at, self.radii.at)
        theta = Vector(at, np.zeros(len(at)))
        theta.values[np.searchsorted(at, self.theta.at)] = rounded(self.theta.values, self.denominator)
        radii = np.zeros(len(at))
        radii[np.searchsorted(at, self.radii.at)] = rounded(self.radii.values, self.denominator)

        if len(fixed := np.flatnonzero(signs)):
            own = points.take(fixed) if len(self.columns) else points
            doubtful = fixed[certain_signs(network, own, theta, theta_radii=radii) != signs[fixed]]
            if len(doubtful):
                for n, value, slopes in self.enclosures(Evaluator(network, points.take(doubtful)), True):
                    yield int(doubtful[n]), value, slopes
        if len(free := np.flatnonzero(signs == 0)):
            found = enclose(network, points.take(free), theta, self.columns, radii)
            ball = np.frompyfunc(arb, 2, 1)
            for n, i in enumerate(free.tolist()):
                poll()
                yield i, ball(found.values[n], found.radii[n]), ball(found.slopes[n], found.slope_radii[n])

    def _by_balls(self, evaluator: Evaluator, signs: np.ndarray, aims: list[bool]) -> bool | None:
        """The first of the `aims` for which balls confirm the leaf, if any. Raises if they refute all.

        An aim is True to take all thresholds as zero, and False to take them as they are.
        """
        if not len(self.columns):
            return self._confirmed_aim(
                evaluator, signs, aims, [], self._enclosures_in_doubles(evaluator, signs)
            )
        with stage(0, 0.2):
            centres = [value for _, value, _ in self.enclosures(evaluator, False)]
        with stage(0.2, 1):
            if self.precision <= _WORTH_DOUBLES:
                enclosures = self._enclosures_in_doubles(evaluator, signs)
                if (at_zero := self._confirmed_aim(evaluator, signs, aims, centres, enclosures)) is not None:
                    return at_zero
            return self._confirmed_aim(evaluator, signs, aims, centres, self.enclosures(evaluator, True))

    def _confirmed_aim(
        self, evaluator: Evaluator, signs: np.ndarray, aims: list[bool], centres: list[Any], whole: Enclosures
    ) -> bool | None:
        """As `_by_balls`, from the values at θ and the enclosures on the whole box."""
        thresholds = _balls(evaluator.points.thresholds)
        radii = _balls(self.radii.values, self.denominator)
        rows = []
        errors: dict[bool, list[int]] = {at_zero: [] for at_zero in aims}
        with stage(0, 0.9):
            for i, value, slopes in whole:
                if signs[i]:
                    margin = (value - thresholds[i]) * int(signs[i])
                    if margin <= 0:
                        raise InvalidCertificate(f"the ball gives point {i} the wrong sign")
                    if not margin > 0:
                        return None
                    continue
                targets = {at_zero: 0 if at_zero else thresholds[i] for at_zero in aims}
                if all(abs(value - target) > 0 for target in targets.values()):
                    raise InvalidCertificate(f"the ball does not enclose a zero of point {i}")
                # Any positive scale may be given to a row, and any integers may stand for it.
                moves = slopes * radii
                scale = (2**_BITS / np.abs(moves).sum().upper()).mid()
                moves *= scale
                rows.append(np.nan_to_num(moves.astype(float)).clip(-(2**_BITS), 2**_BITS).astype(np.int64))
                spread = np.abs(moves - rows[-1].astype(object)).sum()
                for at_zero in list(errors):
                    error = spread + abs((centres[i] - targets[at_zero]) * scale)
                    if scale > 0 and error < 2**_BITS:
                        errors[at_zero].append(int(error.upper().ceil().unique_fmpz()))
                    else:
                        del errors[at_zero]
                if not errors:
                    return None
        with stage(0.9, 1):
            for at_zero, own in errors.items():
                if not rows or _contracts(np.array(rows), np.array(own)):
                    return at_zero
        return None

    def _expanded(self, evaluator: Evaluator) -> list[Any] | None:
        """The evaluator's values at q θ + q ρ u, as polynomials in u; None unless they are short."""
        from flint import fmpz_mpoly_ctx

        layout = evaluator.network.layout
        at = np.union1d(self.theta.at, self.radii.at)
        m = len(self.columns)
        terms = math.comb(m + layout.degree, m)
        bits = 64 + layout.degree * (1 + max(map(magnitude_bits, (self.theta.values, self.radii.values))))
        if (len(at) + evaluator.points.numbers.size) * terms**2 * bits > _SHORT:
            return None
        _, inputs, input_bits = evaluator.inputs
        bits += input_bits + layout.constant_bits
        program = evaluator.program(at)
        if (program.circuit.products * terms**2 + m**4) * product_cost(bits) > _SHORT:
            return None
        ring = fmpz_mpoly_ctx.get(("u", m))
        theta = np.zeros(len(at), object)
        theta[np.searchsorted(at, self.theta.at)] = self.theta.values.astype(object)
        for place, radius, u in zip(
            np.searchsorted(at, self.columns), self.radii.values.tolist(), ring.gens()
        ):
            theta[place] += radius * u
        values = evaluator.run(program, layout.extended(theta), bits, inputs)[0]
        return [ring.constant(0) + value for value in values]

    def _aim(self, evaluator: Evaluator, signs: np.ndarray) -> bool:
        """True if the leaf holds with zero thresholds, and else False if with its own. Else this raises."""
        # With no fixed point, values that vanish fill a cone around 0, which passes any thresholds.
        aims = [] if signs.any() else [True]
        if signs.any() or evaluator.points.has_thresholds:
            aims.append(False)
        with working_precision(self.precision):
            at_zero = self._by_balls(evaluator, signs, aims)
        if at_zero is not None:
            return at_zero
        if (values := self._expanded(evaluator)) is None:
            raise NotConfirmed(
                "a ball is not confirmed: it is false, or its margin or precision is too small"
            )
        thresholds = evaluator.thresholds(self.denominator)
        for at_zero in aims:
            if _holds_exactly(values if at_zero else list(map(operator.sub, values, thresholds)), signs):
                return at_zero
        raise InvalidCertificate("the ball's inequalities do not hold")

    def aims_at_zero(self, evaluator: Evaluator) -> bool:
        """For a valid leaf with no fixed point: whether it encloses a zero of ⟨W, X_i⟩, and not of F."""
        points = evaluator.points
        if not points.has_thresholds:
            return True
        # As a rule, the point with the largest threshold can reach only one of the two in the box.
        point = points.take([int(np.argmax(np.abs(np.array(points.thresholds, object))))])
        with working_precision(self.precision):
            _, value, _ = next(self.enclosures(Evaluator(evaluator.network, point), True))
            if abs(value) > 0:
                return False
            if abs(value - _balls(point.thresholds)[0]) > 0:
                return True
        return self._aim(evaluator, np.zeros(len(points), np.int8))

    def _require_form(self, evaluator: Evaluator, signs: np.ndarray) -> None:
        if type(self.precision) is not int or self.precision < 64:
            raise InvalidCertificate("a ball's precision must be an integer of at least 64")
        limits.require_within(self.precision, limits.PRECISION, "bits of precision")
        fields.require_theta(self.theta, self.denominator, evaluator.network.parameters)
        fields.require_vector(self.radii, evaluator.network.parameters, "radii")
        if len(self.radii.at) != free_points(signs) or (self.radii.values <= 0).any():
            raise InvalidCertificate("a ball needs one positive radius for each free point")
        limits.require_within(len(self.radii.at), limits.BALL_POINTS, "points in interval arithmetic")

    def check(self, evaluator: Evaluator, signs: np.ndarray) -> None:
        self._require_form(evaluator, signs)
        # A search checks its proposal, and the tree that takes the leaf checks it again.
        case = self, signs.tobytes()
        if evaluator.memo.get(Ball) != case:
            self._aim(evaluator, signs)
            evaluator.memo[Ball] = case
