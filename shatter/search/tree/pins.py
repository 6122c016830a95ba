"""The root of the tree: which points to pin, and whether one leaf will do for all of them."""

import functools
import operator
from typing import cast

import numpy as np

from shatter.checker.certificate import Path, signs_of
from shatter.checker.parity import dependences, independent_rows
from shatter.checker.rules.box import Box
from shatter.search.boxes.fitting import Fit
from shatter.search.boxes.newton import IGNORED
from shatter.search.boxes.on_indices import anchored_start, annealed_certificate, settled_apart
from shatter.search.effort import Effort
from shatter.search.tree.solver import Solution, Solver

_LONGEST_PINNING, _LONGEST_ANNEALING = 1.5, 20.0  # modelled seconds
_FEW_LOOSE, _WORTH_ANCHORS = 32, 24  # points
_ANCHORED_TRIES = 6


def _next_pins(solver: Solver, best: tuple[Path, Fit] | None, effort: Effort) -> tuple[Path, np.ndarray]:
    """Pins and a start. Points that the solver could not bring to zero are pinned in place of others."""
    order = effort.rng.permutation(len(solver.points)).tolist()
    if best is None or effort.rng.random() < 0.3:
        rows = independent_rows(solver.network, solver.points, order)
        return tuple((row, 1) for row in rows), solver.fitter.start(effort)
    pinned, fit = dict(best[0]), best[1]
    order.sort(key=lambda row: (fit.signs[row] == 0, row in pinned))
    rows = independent_rows(solver.network, solver.points, order)
    return tuple((row, int(fit.signs[row]) or 1) for row in rows), solver.fitter.nudged(fit.state, effort)


def _loose(solver: Solver) -> list[int]:
    """The points that a flip can negate while it leaves all the others, if they are worth setting aside.

    They are always pinned, and to any sign. So the solver can ignore them, which in a sparse set is most.
    """
    network, points = solver.network, solver.points
    flips = (network.layout.flips(points, row) for row in range(len(points)))
    bound = functools.reduce(operator.or_, dependences(flips))
    found = [row for row in range(len(points)) if not bound >> row & 1]
    return found if len(found) > _FEW_LOOSE else []


def _roles(pins: Path, k: int, loose: list[int]) -> np.ndarray:
    roles = signs_of(pins, k)
    roles[loose] = IGNORED
    return roles


def _signed(pins: Path, fit: Fit) -> Path:
    """The same points, pinned to the signs that they have in the fit."""
    return tuple((row, int(fit.signs[row])) for row, _ in pins)


def _whole_box(
    solver: Solver, pins: Path, start: np.ndarray, loose: list[int], most: int, effort: Effort
) -> tuple[Path, Fit] | None:
    """For many indices, a few tries at a box with `most` free points: from `start`, then with anchors."""
    fitter, k = solver.fitter, len(solver.points)
    if solver.points.kind != "indices" or most < _WORTH_ANCHORS or solver.network.entries < 2 * k:
        return None
    roles = _roles(pins, k, loose)
    fit = fitter.fit(settled_apart(fitter, start, roles, most, effort), roles, most, effort)
    for _ in range(_ANCHORED_TRIES):
        if fit or effort.stop.due():
            break
        pins = _next_pins(solver, None, effort)[0]
        if (state := anchored_start(fitter, _roles(pins, k, loose), most, effort)) is not None:
            fit = fitter.fit(state, _roles(pins, k, [row for row, _ in pins]), most, effort)
    return (_signed(pins, fit), fit) if fit else None


def _leaves_seconds(solver: Solver, splits: int) -> float:
    """The least that a tree costs whose first leaf lies below this many splits."""
    return 2 * solver.prices.leaf * 2 ** min(splits, 30)


def choose_root(solver: Solver, allowance: int, effort: Effort) -> tuple[Path, Solution | None]:
    """The pins, and the first leaf if one was found. Spends about `allowance` steps at most."""
    points, prices, k = solver.points, solver.prices, len(solver.points)
    pinned, start = _next_pins(solver, None, effort)
    if solver.near_dependence or not pinned:
        return pinned, None
    most = solver.most_free(signs_of(pinned, k))
    loose = _loose(solver)
    pins = pinned
    best = _whole_box(solver, pins, start, loose, most, effort)
    seconds = _LONGEST_PINNING
    while not effort.stop.due() and effort.spent < min(allowance, prices.steps(seconds)):
        if best and best[1].free == most:
            break
        fit = solver.best_fit(_roles(pins, k, loose), start, effort)
        if fit and (best is None or fit.free >= best[1].free):
            best = _signed(pins, fit), fit
            seconds = min(_LONGEST_PINNING, _leaves_seconds(solver, most - fit.free))
        pins, start = _next_pins(solver, best, effort)
    splits = k - len(pinned) - (best[1].free if best else 0)
    if splits and points.kind == "indices" and k <= solver.fitter.rank:
        seconds = min(
            _LONGEST_ANNEALING, _leaves_seconds(solver, splits), (allowance - effort.spent) * prices.step
        )
        if seconds > 0.1:
            found = annealed_certificate(solver.fitter, seconds, effort)
            if found and solver.accepts(signs_of(found.pinned, k), box := cast(Box, found.tree[0]), effort):
                return found.pinned, Solution((), box)
    if best is None:
        return pinned, None
    pinned, fit = best
    return pinned, solver.solution(signs_of(pinned, k), fit, effort)
