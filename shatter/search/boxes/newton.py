"""Damped Gauss-Newton towards the centre of a box: free points to zero, the others clear of it.

Point i is measured by F_i / ‖∇F_i‖, its distance from zero to first order, which no rescaling changes. Of
the free points, the m that are nearest are driven to zero and the rest keep the sign that they have. So the
solver itself chooses which points the tree should split on.
"""

import math
from typing import NamedTuple

import numpy as np

from shatter.numerics.cholesky import factorise, least_change, row_products
from shatter.numerics.tape import forward, load_theta, reverse
from shatter.runtime.kernels import relaxed_kernel
from shatter.search.boxes.float_problem import FloatProblem

IGNORED, CENTRED = 2, 3
"""Roles of a point beside −1, 1 (fixed) and 0 (free): left out, and free but certain to be driven to zero."""

GOING, SETTLED, CLOSE, STALLED = range(4)

_SMALLEST_MARGIN = 1e-6


class Tuning(NamedTuple):
    """How one solve goes. Its *cost* is the sum of the squared errors, and its *margin* is the distance from
    zero to which it pushes a point that has a sign. None of the numbers is delicate."""

    first_margin: float  # as a multiple of a typical distance
    clear: float  # A point at this share of the margin is no longer pushed, but only held.
    damping: float  # as a share of the cost
    slack: float  # how loosely a clear point is held
    growth: float  # the share by which a step moves a clear point outwards
    decay: float  # the share by which a step shrinks θ
    progress: float  # A step makes progress if it brings the best cost down to this share.
    patience: int  # steps without progress, after which the margin is cut or the solve ends
    cut: float  # by this factor
    conflict: float  # the most cost for each pushed point, in squared margins, that a cut could remove


PATIENT = Tuning(1.0, 0.5, 0.1, 0.1, 0.2, 0.04, 0.8, 10, 5.0, 2.0)
"""For a solve on which a verdict may depend."""

HASTY = Tuning(2.0, 0.9, 0.015, 0.4, 0.3, 0.2, 0.67, 2, 10.0, 1.0)
"""For a solve whose failure only makes a box smaller. Most of those fail, so it gives up early. Tuned for the
fewest steps to a box on trains, CP and Tucker."""


@relaxed_kernel
def evaluate(problem: FloatProblem, state: np.ndarray, distance: np.ndarray, slope: np.ndarray) -> None:
    """Rescale the state to the blocks' norms, then linearise: `problem.g[:parameters]` becomes Jᵀ."""
    w, g, k = problem.w, problem.g, len(distance)
    for block in range(len(problem.norms)):
        entries, square = state[problem.bounds[block] : problem.bounds[block + 1]], 1e-300
        for value in entries:
            square += value * value
        factor = problem.norms[block] / math.sqrt(square)
        for j in range(len(entries)):
            entries[j] *= factor
        for _ in range(problem.uses[block]):
            state[-1] = min(max(state[-1] * factor, 1e-150), 1e150)
    load_theta(w, state[:-1])
    forward(problem.steps, w)
    g[-1] = 1.0
    reverse(problem.steps, w, g)
    slope[:] = 1e-300
    for j in range(len(state) - 1):
        row = g[j]
        for i in range(k):
            slope[i] += row[i] * row[i]
    for i in range(k):
        slope[i] = math.sqrt(slope[i])
        distance[i] = (w[-1, i] - state[-1] * problem.thresholds[i]) / slope[i]


@relaxed_kernel
def gather(problem: FloatProblem, slope: np.ndarray, rows: np.ndarray, n: int, a: np.ndarray) -> None:
    """Copy the unit gradients of `rows[:n]` into the rows of `a`."""
    for r in range(n):
        i, scale = rows[r], 1 / slope[rows[r]]
        for j in range(problem.bounds[-1]):
            a[r, j] = problem.g[j, i] * scale


@relaxed_kernel
def new_matrices(problem: FloatProblem) -> tuple[np.ndarray, np.ndarray]:
    """Room for unit gradients and for their products."""
    k = len(problem.thresholds) + 4
    return np.zeros((k, (problem.bounds[-1] + 7) // 8 * 8)), np.zeros((k, k))


@relaxed_kernel
def _aim(roles: np.ndarray, distance: np.ndarray, m: int, signs: np.ndarray) -> None:
    """Give the sign 0 to the m free points that are nearest zero, and to each other point its own."""
    spare = -m
    for i in range(len(roles)):
        signs[i] = 0 if roles[i] == CENTRED else roles[i]
        spare += signs[i] == 0
    for _ in range(spare):
        far, largest = -1, -1.0
        for i in range(len(roles)):
            if roles[i] == 0 and signs[i] == 0 and not abs(distance[i]) <= largest:
                far, largest = i, abs(distance[i])
        if far >= 0:
            signs[far] = 1 if distance[far] > 0 else -1


@relaxed_kernel
def _step(
    problem: FloatProblem,
    state: np.ndarray,
    slope: np.ndarray,
    rows: np.ndarray,
    error: np.ndarray,
    slack: np.ndarray,
    cost: float,
    a: np.ndarray,
    gram: np.ndarray,
    tuning: Tuning,
) -> None:
    """Move each of `rows` by its error, the less strictly the larger its slack.

    The step also shrinks θ along whatever leaves those rows alone, which keeps the gauge balanced.
    """
    n = len(rows)
    decay = tuning.decay * min(1.0, 3 * math.sqrt(cost))
    gather(problem, slope, rows, n, a)
    row_products(a, n, gram)
    for r in range(n):
        # By Euler's theorem, J θ is the degree times the value.
        error[r] += decay * problem.degree * problem.w[-1, rows[r]] / slope[rows[r]]
        gram[r, r] += slack[r]
    factorise(gram, n, min(tuning.damping * cost, 1.0) + 1e-13, 1e-15)
    change = np.zeros(a.shape[1])
    least_change(a, n, gram, error, change)
    for j in range(len(state) - 1):
        state[j] += change[j] - decay * state[j]


@relaxed_kernel
def settle(
    problem: FloatProblem,
    state: np.ndarray,
    roles: np.ndarray,
    m: int,
    signs: np.ndarray,
    memory: np.ndarray,
    most: int,
    tuning: Tuning,
) -> tuple[int, int]:
    """Take up to `most` steps. Returns the outcome and the steps taken; `signs` is 0 at the centred points.

    `memory` is (margin, best cost, steps since the best), so that a call can go on where the last stopped.
    The outcome is `CLOSE` if the centred points are near zero but doubles can bring them no nearer.
    """
    k = len(roles)
    a, gram = new_matrices(problem)
    distance, slope, error, slack = np.zeros(k), np.zeros(k), np.zeros(k), np.zeros(k)
    rows = np.zeros(k, np.int64)
    for step in range(1, most + 1):
        evaluate(problem, state, distance, slope)
        _aim(roles, distance, m, signs)
        margin, n, cost, pushed, clearance = memory[0], 0, 0.0, 0, math.inf
        for i in range(k):
            if signs[i] == 0 or (signs[i] != IGNORED and signs[i] * distance[i] < tuning.clear * margin):
                rows[n], error[n], slack[n] = i, signs[i] * margin - distance[i], 0.0
                cost += error[n] * error[n]
                if signs[i] != 0:
                    pushed, clearance = pushed + 1, min(clearance, signs[i] * distance[i])
                n += 1
        if not math.isfinite(cost):
            return STALLED, step
        if cost < 1e-26 or (n == pushed and clearance > 0.02 * margin):
            return SETTLED, step
        memory[2] += 1
        if cost < tuning.progress * memory[1]:
            memory[1], memory[2] = cost, 0
        elif memory[2] > tuning.patience:
            if not pushed:
                return (SETTLED if cost < 1e-20 else CLOSE if cost < 1e-7 else STALLED), step
            # Only a conflict as small as the margin can be the margin's fault.
            if margin < _SMALLEST_MARGIN or memory[1] > tuning.conflict * pushed * margin * margin:
                return STALLED, step
            memory[0], memory[1], memory[2] = margin / tuning.cut, math.inf, 0
        # The cheapest way to zero a point is to shrink all of W. So the clear points are held, loosely.
        for i in range(k):
            if abs(signs[i]) == 1 and signs[i] * distance[i] >= tuning.clear * margin:
                rows[n], slack[n] = i, tuning.slack * distance[i] ** 2
                error[n] = tuning.growth * distance[i] * min(1.0, 3 * math.sqrt(cost))
                n += 1
        _step(problem, state, slope, rows[:n], error, slack, cost, a, gram, tuning)
    return GOING, most
