"""Boxes that doubles cannot resolve: for nearly dependent points, and along long chains of cores.

Doubles get close to the centre. Newton's method, with exact values and linear algebra at high precision, does
the rest. Only a few cores move, so only those need long numbers; and if one is enough, the problem is linear.
"""

from collections.abc import Iterator

import numpy as np

from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.box import Box
from shatter.model.errors import LimitError
from shatter.model.vector import Vector
from shatter.networks.graph import connected_order
from shatter.numerics import lapack
from shatter.numerics.linear import dense_jacobian, precise_least_change
from shatter.search.boxes.fitting import Fitter
from shatter.search.boxes.shaping import scaled_box
from shatter.search.effort import Effort

_COARSE, _FINE = 24, 50  # bits of the cores that stay, and at first of those that move


def few_cores(fitter: Fitter, state: np.ndarray, signs: np.ndarray, effort: Effort) -> list[int]:
    """A short run of neighbouring cores that can move the centred points as well as all the cores can, with
    any that are tied to them."""
    layout = fitter.network.layout
    spans = layout.spans
    tied = {block.cores[0]: block.cores for block in layout.free}
    # With no linear block to make up the scale, all the blocks need numbers of one length.
    order = [core for core in connected_order(fitter.network) if core in tied] if layout.linear else []
    jacobian = fitter.distances(state.copy())[1][signs == 0]
    rank = lapack.rank(jacobian, 1e-6)
    width = 1
    while width < len(order):
        first = effort.rng.integers(len(order) - width + 1)
        part = np.hstack([jacobian[:, spans[c]] for c in order[first : first + width]])
        if lapack.rank(part, 1e-6) >= rank:
            return sorted(core for c in order[first : first + width] for core in tied[c])
        width += (width + 1) // 2
    return list(layout.free_cores)


class _Newton:
    """θ in integers, in the units of the floating-point search. The moving cores are over 2^`bits`."""

    def __init__(self, fitter: Fitter, evaluator: Evaluator, state: np.ndarray, cores: list[int]) -> None:
        network = fitter.network
        theta = state[:-1].copy()
        shift = fitter.absorb_scale(state, theta)
        self.evaluator, self.cores, self.bits = evaluator, cores, _FINE
        self.moving = np.unique(np.r_[tuple(network.layout.spans[c] for c in cores)])
        theta[self.moving] *= 2 ** (_FINE - _COARSE)
        self.theta = np.rint(np.ldexp(theta, _COARSE)).astype(np.int64).astype(object)
        self._exponent = _COARSE * (network.layout.degree - len(cores)) - shift

    def refine(self, bits: int) -> None:
        self.theta[self.moving] <<= bits - self.bits
        self.bits = bits

    def box(self, shift: np.ndarray | int = 0, moves: np.ndarray | None = None) -> Box:
        """`shift` and the rows of `moves` are changes of the moving cores."""
        theta = self.theta.copy()
        rows = np.zeros((0 if moves is None else len(moves), len(self.theta)), object)
        theta[self.moving] += shift
        rows[:, self.moving] = 0 if moves is None else moves
        exponent = self._exponent + self.bits * len(self.cores)
        evaluator = self.evaluator
        return scaled_box(evaluator.network, theta, rows, exponent, evaluator.points.has_thresholds)

    def linearise(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Distances from zero and Jacobian rows with largest entry 1, both over 2^bits; and the slopes."""
        box = self.box(moves=np.ones((1, len(self.moving)), object))
        values, jacobian = self.evaluator.linearise(box.theta, moving=self.moving)
        rows = dense_jacobian(jacobian, len(values), self.moving) * box.moves.values
        slopes = np.maximum(np.abs(rows).max(axis=1), 1)
        values = values - self.evaluator.thresholds(box.denominator)
        # Long division is slow, and only the leading bits matter.
        spare = np.array([max(0, slope.bit_length() - 2 * self.bits) for slope in slopes], object)
        rows = rows >> spare[:, None]
        short = slopes >> spare
        return (values >> spare) // short, (rows << self.bits) // short[:, None], slopes

    def steepness(self) -> int:
        """The bits by which the checker's bound on the remainder overstates it."""
        if len(self.cores) == 1:
            return 0
        theta = self.box().theta
        bounds = self.evaluator.values(Vector(theta.at, np.abs(theta.values)), absolute=True)
        return max(
            0, *(a.bit_length() - b.bit_length() - self.bits for a, b in zip(bounds, self.linearise()[2]))
        )


def _centre(newton: _Newton, signs: np.ndarray, price: int, effort: Effort) -> np.ndarray | None:
    """Bring the points of sign 0 to zero, holding the others loosely. Returns their rows of the Jacobian."""
    zero = signs == 0
    one = 1 << newton.bits
    for _ in range(40):
        effort.spent += price
        distance, rows, _ = newton.linearise()
        if effort.stop.due() or (distance[~zero] * signs[~zero].astype(object) <= 0).any():
            break
        errors = np.where(zero, -distance, 0)[:, None]
        if np.abs(errors).max() < 2**20:
            return rows[zero]
        slack = np.where(zero, 0, distance * distance // 10)
        step = precise_least_change(rows, slack, errors, newton.bits)[:, 0]
        newton.theta[newton.moving] += step * one // max(one, 4 * np.abs(step).max())
    return None


def precise_boxes(
    fitter: Fitter,
    evaluator: Evaluator,
    state: np.ndarray,
    signs: np.ndarray,
    held: np.ndarray,
    cores: list[int],
    lost: int,
    effort: Effort,
    excess: int = 0,
) -> Iterator[Box]:
    """Ever smaller boxes around the zeros of `signs`, in which those with a sign in `held` are held to it.

    `lost` is twice the number of bits that it takes to tell the points apart. The boxes allow for a
    remainder that is `excess` bits larger than on these points.
    """
    try:
        newton = _Newton(fitter, evaluator, state, cores)
        steepness = newton.steepness() + excess
        newton.refine(steepness + 2 * lost + 160)
        rows = _centre(newton, signs, fitter.prices.steps(2 * fitter.prices.leaf), effort)
        if rows is None:
            return
        unit = np.eye(len(rows), dtype=object) << newton.bits
        inverse = precise_least_change(rows, np.zeros(len(rows), object), unit, newton.bits).T
        widest = max(0, int(np.abs(inverse).sum(axis=0).max()).bit_length() - newton.bits)
        sides = held[signs == 0].astype(object)
        for extra in (16, 40):
            moves = inverse >> (steepness + 2 * widest + extra)
            yield newton.box(sides @ moves, moves[sides == 0])
    except (LimitError, ZeroDivisionError) as error:
        effort.past_limits |= isinstance(error, LimitError)
