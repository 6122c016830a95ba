"""Annealed sparse cores for given indices, where gradients vanish and Gauss-Newton stalls."""

import numpy as np

from shatter.certificates.realiser import Realiser
from shatter.checker.certificate import Certificate
from shatter.constructions.anneal import annealing, move_seconds
from shatter.constructions.box_from_cores import tight_certificate
from shatter.inputs.core_values import Cores
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.search.boxes.fitting import Fitter
from shatter.search.effort import Effort


def annealed_certificate(
    fitter: Fitter, points: Points, seconds: float, effort: Effort
) -> Certificate | None:
    """One tight box for all of `points`, if annealing finds it within this much modelled time.

    Sets that have such a box come close to it early, so a run that is still far off is given up.
    """
    network = fitter.network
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


def annealed_start(fitter: Fitter, signs: np.ndarray, seconds: float, effort: Effort) -> np.ndarray | None:
    """A state with the fixed signs: a corner of an annealed box that shatters the fixed points."""
    rows = np.flatnonzero(signs)
    if not 0 < len(rows) <= fitter.rank:
        return None
    found = annealed_certificate(fitter, fitter.points.take(rows), seconds, effort)
    if found is None or (cores := Realiser(found).cores(signs[rows])) is None:
        return None
    return np.append(fitter.network.layout.theta(cores.fractions).astype(float), 1.0)
