"""The `tangent` construction: as many entries as the network has dimensions, shattered by one box."""

import contextlib
import itertools
from collections.abc import Iterable

import numpy as np

from shatter.constructions.dimension import dimension
from shatter.constructions.seeds import seeds
from shatter.inputs.cores import Cores
from shatter.runtime.stopping import Stop
from shatter.search.reachable import reachable_entries
from shatter.search.tight import tight_certificate
from shatter.trusted.certificate import Box, Certificate
from shatter.trusted.errors import LimitError
from shatter.trusted.network import Network
from shatter.trusted.points import Points
from shatter.trusted.sparse import Vector

_ANNEAL_SECONDS = 15.0  # in the cost model, not on a clock
_FEWEST_MOVES = 300


def _at(network: Network, theta: np.ndarray) -> Certificate | None:
    entries = reachable_entries(network, theta)
    if not len(entries):
        return None
    candidates = Points("indices", network.shape, entries, (0,) * len(entries))
    return tight_certificate(Cores(network, Vector.of(theta.astype(np.int64))), candidates)


def _size(certificate: Certificate | None) -> int:
    return len(certificate.points) if certificate else 0


def _annealed(
    best: Certificate, target: int, rng: np.random.Generator, budget: int | None, stop: Stop
) -> Certificate:
    from shatter.search.anneal import annealing, move_seconds

    network, box = best.network, best.tree[0]
    assert isinstance(box, Box)
    moves = budget or int(_ANNEAL_SECONDS / move_seconds(network, 2 * network.parameters))
    if not budget and moves < _FEWEST_MOVES:
        return best
    # Small networks settle in far fewer moves than their share of time would allow.
    moves = budget or min(moves, 2000 * network.parameters)
    for made, score, theta in annealing(network, None, box.theta.dense(network.parameters), target, rng):
        moves -= made
        if moves <= 0 or score >= target or stop.due():
            found = _at(network, theta) if score > _size(best) else None
            return found if found and _size(found) > _size(best) else best
    return best


def tangent(
    network: Network, known: Iterable[np.ndarray], seed: int, budget: int | None, stop: Stop
) -> Certificate:
    """The best of the designed cores and of those in `known`, annealed if it is short of dim."""
    rng = np.random.default_rng(seed)
    target = dimension(network) or min(network.parameters, network.entries)
    best, refusal = None, LimitError("no sparse cores reach any entry")
    for theta in itertools.chain(seeds(network, rng), known):
        try:
            best = max(best, _at(network, theta), key=_size)
        except LimitError as error:
            refusal = error
        if best and (_size(best) >= target or stop.due()):
            return best
    if best is None:
        raise refusal
    with contextlib.suppress(LimitError):
        return _annealed(best, target, rng, budget, stop)
    return best
