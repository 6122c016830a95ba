"""The `tangent` construction: as many entries as the network has dimensions, shattered by one box."""

import contextlib
import itertools
from collections.abc import Iterable

import numpy as np

from shatter.checker.certificate import Certificate
from shatter.checker.rules.box import Box
from shatter.constructions.box_from_cores import tight_certificate
from shatter.constructions.movable_entries import reachable_entries
from shatter.constructions.seeds import seeds
from shatter.inputs.core_values import Cores
from shatter.model.errors import LimitError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.numerics.dimension import dimension
from shatter.runtime.stopping import Stop

_ANNEAL_SECONDS = 10.0  # in the cost model, not on a clock
_FEWEST_MOVES = 100  # below which annealing is not worth starting


def tangent_at(network: Network, theta: np.ndarray) -> Certificate | None:
    """The most entries that one tight box at these cores shatters."""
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
    from shatter.constructions.anneal import annealing, move_seconds

    network = best.network
    box = best.tree[0]
    assert isinstance(box, Box)
    price = move_seconds(network, 2 * network.parameters)
    left = budget or int(_ANNEAL_SECONDS / price)
    patience = budget or min(left // 3, 1000 * network.parameters)
    if not budget and left < _FEWEST_MOVES:
        return best
    record = _size(best)
    waited = 0
    for made, score, theta in annealing(network, None, box.theta.dense(network.parameters), target, rng):
        left -= made
        waited = 0 if score > record else waited + made
        record = max(record, score)
        if left <= 0 or waited > patience or score >= target or stop.due():
            found = tangent_at(network, theta) if score > _size(best) else None
            return found if found and _size(found) > _size(best) else best
    return best


def tangent(
    network: Network, known: Iterable[np.ndarray], seed: int, budget: int | None, stop: Stop
) -> Certificate:
    """The largest set that one box shatters at any θ from `seeds` or `known`, not yet checked. If it has
    fewer points than the network's dimension, θ is annealed for up to `budget` moves."""
    rng = np.random.default_rng(seed)
    target = dimension(network) or min(network.parameters, network.entries)
    best = None
    for theta in itertools.chain(seeds(network, rng), known):
        try:
            best = max(best, tangent_at(network, theta), key=_size)
        except LimitError:
            # A set that is merely smaller than the designed one would pass for the network's dimension.
            if best is None:
                raise
        if best and (_size(best) >= target or stop.due()):
            return best
    assert best is not None, "the first seed has a whole path"
    with contextlib.suppress(LimitError):
        return _annealed(best, target, rng, budget, stop)
    return best
