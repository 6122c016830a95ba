"""Finding the largest box that Gauss-Newton can, under given signs.

A *state* is θ and a scale τ (see `FloatProblem`). `roles` has −1 or 1 at each fixed point and 0 at each free
one, or `CENTRED` at a point that must be brought to zero and `IGNORED` at one that plays no part.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shatter.checker.rules.box import Box
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.numerics import lapack
from shatter.numerics.tape import forward
from shatter.search.boxes.float_problem import round_problem
from shatter.search.boxes.newton import (
    CENTRED,
    CLOSE,
    GOING,
    IGNORED,
    PATIENT,
    SETTLED,
    Tuning,
    evaluate,
    settle,
)
from shatter.search.boxes.shaping import scaled_box, shape_box
from shatter.search.boxes.starts import Starts
from shatter.search.effort import Effort, Prices

_CALL_SECONDS = 0.05
_LONGEST_RUN = 600


@dataclass(frozen=True, eq=False)
class Fit:
    """A settled state. The box around it is free where `signs` is 0, and Bᵀ is `size` × `moves`.

    A negative `size` says that the box is too small for doubles.
    """

    state: np.ndarray
    signs: np.ndarray
    moves: np.ndarray
    size: float

    @property
    def free(self) -> int:
        return len(self.moves)


class Fitter:
    """The floating-point solver for one network and one set of points."""

    def __init__(self, network: Network, points: Points) -> None:
        self.network, self.points = network, points
        self.problem, self.exponent = round_problem(network, points)
        self.prices = Prices.of(network, points)
        self.starts = Starts(network, self.problem)
        counts = np.diff(network.layout.bounds)
        self._entry_sizes = np.append(np.repeat(self.problem.norms / np.sqrt(counts), counts), 0.0)

    def distances(self, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's signed distance from zero, and the unit rows of the Jacobian."""
        distance, slope = np.zeros(len(self.points)), np.zeros(len(self.points))
        evaluate(self.problem, state, distance, slope)
        return distance, (self.problem.g[: self.network.parameters, : len(slope)] / slope).T

    @cached_property
    def _typical(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Distances, the Jacobian, and the network on absolute values over the slopes, at a random state."""
        distance, jacobian = self.distances(self.starts.draw(np.random.default_rng(0)))
        slopes = np.linalg.norm(self.problem.g[: self.network.parameters], axis=0)
        w = np.abs(self.problem.w)
        forward(self.problem.steps, w)
        return distance, jacobian, w[-1] / np.where(slopes > 0, slopes, np.inf)

    @cached_property
    def rank(self) -> int:
        """The generic rank of the Jacobian on these points, which no box can pass."""
        return lapack.rank(self._typical[1], 1e-9)

    @cached_property
    def steep(self) -> bool:
        """Whether the checker's bound on the remainder is so coarse that boxes may be too small for doubles.

        It takes absolute values, so it grows exponentially along a chain of cores.
        """
        return not self._typical[2].max() < 1e3

    @cached_property
    def _margin(self) -> float:
        """How far from zero the solver first asks fixed points to be. With much less, W could collapse."""
        return float(np.clip(1.5 * np.quantile(np.abs(self._typical[0]), 0.6), 1e-3, 0.5))

    def start(self, effort: Effort) -> np.ndarray:
        return self.starts.draw(effort.rng)

    def nudged(self, state: np.ndarray, effort: Effort, amount: float = 0.1) -> np.ndarray:
        """The state plus noise of `amount` times a typical entry, to leave a degenerate spot."""
        return state + amount * self.starts.noise(effort.rng) * self._entry_sizes

    def settle(
        self, state: np.ndarray, roles: np.ndarray, m: int, effort: Effort, tuning: Tuning = PATIENT
    ) -> np.ndarray | None:
        """Move `state` until m free points are zero and the rest are clear. Returns the signs, or None."""
        signs = roles.copy()
        memory = np.array([self._margin * tuning.first_margin, math.inf, 0.0])
        outcome = GOING
        taken = 0
        burst = min(_LONGEST_RUN, self.prices.steps(_CALL_SECONDS))
        while outcome == GOING and taken < _LONGEST_RUN and not effort.stop.due():
            outcome, steps = settle(self.problem, state, roles, m, signs, memory, burst, tuning)
            taken += steps
            effort.spent += steps
        effort.spent += self.prices.steps(2e-5)
        return signs if outcome == SETTLED or (outcome == CLOSE and CENTRED in roles) else None

    def fit(
        self, state: np.ndarray, roles: np.ndarray, m: int, effort: Effort, tuning: Tuning = PATIENT
    ) -> Fit | None:
        """One attempt at a box with m free points. Moves `state`. An ignored point keeps its sign there."""
        if (signs := self.settle(state, roles, m, effort, tuning)) is None:
            return None
        if (ignored := signs == IGNORED).any():
            signs[ignored] = np.where(self.distances(state)[0][ignored] < 0, -1, 1)
        moves = np.zeros((m, self.network.parameters))
        size = shape_box(self.problem, state, signs, moves)
        return Fit(state.copy(), signs, moves, size) if size > 0 or (size < 0 and self.steep) else None

    def descend(
        self, state: np.ndarray, roles: np.ndarray, most: int, effort: Effort, tuning: Tuning = PATIENT
    ) -> Fit | None:
        """Aim at `most` free points, then at fewer and fewer, until a box is found."""
        state = state.copy()
        m = most
        while True:
            found = self.fit(state, roles, m, effort, tuning if m else PATIENT)
            if found or not m or effort.stop.due():
                return found
            state = self.nudged(state, effort)
            m = max(0, m - 1 - (most - m) // 2)

    def realise(self, signs: np.ndarray, tries: int, effort: Effort) -> np.ndarray | None:
        """A state with those signs that are not 0, from up to `tries` random starts."""
        roles = np.where(signs, signs, IGNORED).astype(np.int8)
        for _ in range(tries):
            if self.settle(state := self.start(effort), roles, 0, effort) is not None:
                return state
            if effort.stop.due():
                break
        return None

    def _is_worth_more(self, missing: int, steps: int) -> bool:
        """Whether these steps without a gain cost less than the leaves that more free points would save."""
        return steps <= self.prices.steps(self.prices.leaf) * min(missing, 3)

    def enlarge(
        self, best: Fit, roles: np.ndarray, most: int, effort: Effort, tuning: Tuning = PATIENT
    ) -> Fit:
        """Free more points, up to `most`, while that pays. The solver chooses them."""
        since = effort.spent
        warm = True
        while best.free < most and not effort.stop.due():
            if not self._is_worth_more(most - best.free, effort.spent - since):
                break
            state = self.nudged(best.state, effort, 0.3 * effort.rng.random()) if warm else self.start(effort)
            found = self.fit(state, roles, best.free + 1, effort, tuning)
            warm = bool(found) or effort.rng.random() < 0.3
            if found:
                best = found
                since = effort.spent
        return best

    def enlarge_in_turn(self, best: Fit, roles: np.ndarray, most: int, effort: Effort, tuning: Tuning) -> Fit:
        """As `enlarge`, but each point gets its turn, twice.

        This is for indices. There the point nearest zero is often one that the others' zeros and signs keep
        from it, and the solver would choose it again and again.
        """
        since = effort.spent
        for point in 2 * effort.rng.permutation(np.flatnonzero(roles == 0)).tolist():
            if best.free >= most or effort.stop.due():
                break
            if best.signs[point] and self._is_worth_more(most - best.free, effort.spent - since):
                aim = roles.copy()
                aim[best.signs == 0] = aim[point] = CENTRED
                state = self.nudged(best.state, effort, 0.3)
                if found := self.fit(state, aim, best.free + 1, effort, tuning):
                    best = found
                    since = effort.spent
        return best

    def absorb_scale(self, state: np.ndarray, *arrays: np.ndarray) -> int:
        """Scale each array of parameters by about 1, so that the state stands for W(θ) × 2^e, and return e.

        One linear block takes the factor. If there is none, all do, and e is a multiple of the degree.
        """
        if not self.problem.thresholds.any():
            return self.exponent
        fraction, exponent = math.frexp(state[-1])
        layout = self.network.layout
        spare = 0 if layout.linear else (self.exponent - exponent) % layout.degree
        root = fraction if layout.linear else 2 ** ((math.log2(fraction) - spare) / layout.degree)
        for array in arrays:
            array[..., layout.linear or slice(None)] /= root
        return self.exponent - exponent - spare

    def box(self, fit: Fit) -> Box:
        """The fit in integers, for the checker to judge."""
        theta = fit.state[:-1].copy()
        moves = fit.moves * fit.size
        shift = self.absorb_scale(fit.state, theta, moves)
        bits = math.ceil(math.log2(4 * (fit.free + 2) / fit.size))
        theta, moves = (np.rint(np.ldexp(array, bits)).astype(np.int64) for array in (theta, moves))
        exponent = bits * self.network.layout.degree - shift
        return scaled_box(self.network, theta, moves, exponent, self.points.has_thresholds)
