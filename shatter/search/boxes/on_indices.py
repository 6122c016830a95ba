"""Starts for a box on indices, where gradients vanish and Gauss-Newton from a random start often stalls."""

from dataclasses import replace

import numpy as np

from shatter.checker.certificate import Certificate
from shatter.inputs.core_values import Cores
from shatter.model.errors import LimitError
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.search.boxes.fitting import Fitter
from shatter.search.boxes.newton import IGNORED
from shatter.search.effort import Effort


def settled_apart(
    fitter: Fitter, start: np.ndarray, roles: np.ndarray, most: int, effort: Effort
) -> np.ndarray:
    """The start, after a solve on only the entries that play a part and the slices of the cores that they
    pick. In a sparse set that is a far smaller problem."""
    network = fitter.network
    rows = np.flatnonzero(roles != IGNORED)
    if not network.is_plain or len(rows) == len(roles):
        return start.copy()
    values, places = zip(*(np.unique(column, return_inverse=True) for column in fitter.points.rows[rows].T))
    kept = dict(enumerate(map(np.arange, network.sizes))) | dict(zip(network.output, values))
    small = replace(network, sizes=tuple(map(len, kept.values())))
    cores = zip(network.cores, network.layout.cores(np.arange(network.parameters)))
    at = np.concatenate([core[np.ix_(*(kept[index] for index in legs))].ravel() for legs, core in cores])
    state = start[np.append(at, -1)]
    points = Points("indices", small.shape, np.column_stack(places), (0,) * len(rows))
    Fitter(small, points).settle(state, roles[rows], most, effort)
    moved = start.copy()
    moved[at] = state[:-1]
    return moved


def anchored_start(fitter: Fitter, roles: np.ndarray, most: int, effort: Effort) -> np.ndarray | None:
    """A state with `most` of the free points at zero. The fixed points are clear of it, on either side.

    The cheapest way to zero many entries is to zero all those that share some index values. Their gradients
    are then dependent, and there is no box. *Anchors* are random other entries that are held clear of zero.
    """
    points, k = fitter.points, len(roles)
    drawn = effort.rng.integers(points.shape, size=(4 * most, len(points.shape)))
    own = set(map(np.ndarray.tobytes, points.rows))
    others = {row.tobytes(): row for row in drawn if row.tobytes() not in own}
    rows = np.vstack([points.rows, *list(others.values())[: 3 * most // 2]])
    try:
        wider = Fitter(fitter.network, Points("indices", points.shape, rows, (0,) * len(rows)))
    except LimitError:
        return None
    distance = wider.distances(state := wider.start(effort))[0]
    held = np.where(distance < 0, -1, 1).astype(np.int8)
    held[:k] = np.where(np.abs(roles) == 1, held[:k], roles)
    held[k:][np.abs(distance[k:]) < np.median(np.abs(distance))] = IGNORED
    return None if wider.settle(state, held, most, effort) is None else state


def annealed_certificate(fitter: Fitter, seconds: float, effort: Effort) -> Certificate | None:
    """One tight box for all the points, if annealing finds it within this much modelled time.

    Sets that have such a box come close to it early, so a run that is still far off is given up.
    """
    from shatter.constructions.anneal import annealing, move_seconds
    from shatter.constructions.box_from_cores import tight_certificate

    network = fitter.network
    points = fitter.points
    k = len(points)
    if not network.is_plain:
        return None
    price = move_seconds(network, k)
    start = np.zeros(network.parameters, np.int8)
    seconds = min(seconds, 10_000 * network.parameters * price)
    done = 0
    for moves, score, theta in annealing(network, points.rows, start, k, effort.rng):
        effort.spent += fitter.prices.steps(moves * price)
        done += moves
        if score == k:
            found = tight_certificate(Cores(network, Vector.of(theta.astype(np.int64))), points)
            return found if found and len(found.points) == k else None
        hopeless = done > 60 * network.parameters and score < 0.85 * k
        if done * price >= seconds or hopeless or effort.stop.due():
            break
    return None
