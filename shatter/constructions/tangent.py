"""The `tangent` construction: as many entries as the network has dimensions, shattered by one box.

No theorem covers tied and constant cores. For those, small integers are annealed in θ, on a sample of the
entries, so that one tight box there has many points.
"""

import contextlib
import itertools
import math
from collections.abc import Iterable

import numpy as np

from shatter.checker.certificate import Certificate
from shatter.checker.dense import blocks_of
from shatter.checker.parity import independent_rows
from shatter.checker.rules.box import Box
from shatter.constructions.box_from_cores import tight_certificate
from shatter.constructions.movable_entries import reachable_entries
from shatter.constructions.seeds import seeds
from shatter.inputs.core_values import Cores
from shatter.model import limits
from shatter.model.errors import ConditionFails, LimitError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.numerics import lapack
from shatter.numerics.dimension import dimension
from shatter.numerics.tape import forward, load_theta, reverse, tape_for
from shatter.runtime.stopping import Stop

# Seconds of annealing, in the cost model and not on a clock.
_ANNEAL_SECONDS = 10.0
_TIED_SECONDS = 2.0
_FEWEST_MOVES = 100  # below which annealing is not worth starting
_RESTARTS = 8  # with tied cores, each of two moves or more
_MOST_NUMBERS = 5 * 10**7  # in the workspace


def _sample(network: Network, count: int, rng: np.random.Generator) -> Points:
    """All the entries if they are few. Otherwise each has a few values, or many, that are not 0."""
    if network.entries <= count:
        rows = np.array(list(np.ndindex(network.shape)))
    else:
        drawn = rng.integers(network.shape, size=(count, len(network.shape)))
        rows = np.unique(
            drawn * (rng.random(drawn.shape) < len(network.shape) ** -rng.random((count, 1))), axis=0
        )
    return Points("indices", network.shape, rows.astype(np.int64), (0,) * len(rows))


class _Score:
    """About how many of the entries one tight box shatters, in doubles. It takes modelled `seconds`."""

    def __init__(self, network: Network, points: Points) -> None:
        self.network = network
        self.points = points
        self.tape = tape_for(network)
        k = len(points)
        limits.require_within(self.tape.slots * k, _MOST_NUMBERS, "numbers in the search's workspace")
        self.w = self.tape.workspace(k)
        self.g = self.tape.workspace(k)
        inputs = np.hstack(blocks_of(points, points.rows))
        self.w[self.tape.parameters :][: self.tape.inputs] = inputs.T
        self.seconds = 4e-4 + k * (1.5e-9 * len(self.tape.steps) + 1e-9 * network.parameters**2)
        self.seconds += 2e-5 * len(network.shape)

    def __call__(self, theta: np.ndarray) -> int:
        load_theta(self.w, theta.astype(float))
        forward(self.tape.steps, self.w)
        reverse(self.tape.steps, self.w, self.g)
        zero = self.w[-1] == 0
        rows = self.g[: len(theta), zero].T
        sizes = np.abs(rows).max(axis=1, initial=0)
        usable = np.isfinite(sizes) & (sizes > 0)
        rows = rows[usable] / sizes[usable, None]
        rank = lapack.rank(rows[:, rows.any(axis=0)], 1e-9) if len(rows) else 0
        others = np.flatnonzero(~zero)
        return rank + len(
            independent_rows(self.network, self.points, others[:: 1 + len(others) // 16].tolist())
        )


def tied_tangent(network: Network, seed: int, budget: int | None, stop: Stop) -> Certificate:
    """The largest set of entries that is found in `budget` moves, with its box, which is not yet checked."""
    rng = np.random.default_rng(seed)
    n = network.parameters
    target = dimension(network) or min(n, network.entries)
    score = _Score(network, _sample(network, min(max(256, 4 * target), 2000), rng))
    moves = budget or max(2 * _RESTARTS, int(_TIED_SECONDS / score.seconds))
    best = theta = np.ones(n, np.int64)
    record = current = score(theta)
    for move in range(moves):
        if record >= target or stop.due():
            break
        trial = theta.copy()
        if fresh := move % -(-moves // _RESTARTS) < 2:
            trial = rng.choice([-1, 1, 2], n) * (rng.random(n) < rng.uniform(0.2, 1))
            # A block that is zero makes every entry zero, and all its own parameters then count.
            if move % 2 and (linear := network.layout.linear):
                trial[linear] = 0
        else:
            places = rng.integers(n, size=rng.geometric(0.6))
            trial[places] = rng.choice([-1, 0, 0, 0, 1, 1, 2], len(places))
        if (found := score(trial)) >= current + 0.3 * math.log(1 - rng.random()) or fresh:
            theta = trial
            current = found
        if current > record:
            best = theta
            record = current
    if not (certificate := tight_certificate(Cores(network, Vector.of(best)), score.points)):
        raise ConditionFails(
            "tangent found no entry that takes both signs at a zero threshold; give points with thresholds"
        )
    return certificate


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
