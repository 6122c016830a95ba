"""Walking the tree below a layer of flats: an estimate first, and then one short piece after another."""

import operator
import random
import time
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from shatter.counting.walk.census import Census, Layer
from shatter.counting.walk.schedule import SECOND, Arguments, Schedule
from shatter.counting.walk.walker import (
    WORKSPACE_BYTES,
    Branches,
    ModularVectors,
    Walker,
    tree_work,
    workspace_bytes,
)

_WORTH_PROBING = 3600 * SECOND
_PROBING_SECONDS = 0.5

_PIECE = SECOND // 20
_PROBE = SECOND // 200
_FEWEST_PROBES = 3


def _is_piece(span: Branches, work: int) -> bool:
    return span.work <= work or (span.is_one_child and (span.rank == 3 or span.start == 0))


def _arguments(layer: Layer, span: Branches) -> Arguments:
    return layer.bases[span.first : span.last], layer.weights[span.first : span.last], span


class WalkEstimate:
    """The CPU seconds that the tree below a layer takes, by Knuth's method: time a random piece of it, and
    divide by the chance of that piece. It is unbiased, but too low as a rule until there are many samples."""

    def __init__(self, walker: Walker, layer: Layer) -> None:
        self.layer = layer
        self.spent = 0.0
        self._walker = walker
        self._whole = walker.whole(layer.bases)
        self._random = random.Random(0)
        self._total = Fraction()
        self._samples = 0
        nothing = replace(self._whole, last=1, stop=0)
        walker.count(*_arguments(layer, nothing))  # so as not to time the kernel's loading

    @property
    def seconds(self) -> Fraction:
        """With no samples, this is as if the vectors were in general position."""
        return self._total / self._samples if self._samples else Fraction(self._whole.work, SECOND)

    def refine(self, seconds: float | Fraction) -> bool:
        """Sample until this long has gone into it, or half a second. Returns whether there was any need."""
        before, started = self.spent, time.thread_time()
        while self.spent < _PROBING_SECONDS and (self.spent < seconds or self._samples < _FEWEST_PROBES):
            self._probe(started - before + _PROBING_SECONDS)
            self.spent = before + time.thread_time() - started
        return self.spent > before

    def _probe(self, deadline: float) -> None:
        weight, span = Fraction(1), self._whole
        while not _is_piece(span, _PROBE):
            if time.thread_time() > deadline:
                return
            parts = self._walker.split(self.layer.bases, span)
            if len(parts) > 1:
                odds = [each.last - each.first if span.last - span.first > 1 else each.work for each in parts]
                chosen = int(self._random.randrange(sum(odds)) >= odds[0])
                weight, parts = weight * sum(odds) / odds[chosen], [parts[chosen]]
            (span,) = parts
        started = time.thread_time()
        self._walker.count(*_arguments(self.layer, span))
        self._total += weight * Fraction(time.thread_time() - started)
        self._samples += 1


def _planner(residues: ModularVectors, layer: Layer, schedule: Schedule) -> Walker:
    """A walker, unless the walk is too long."""
    n, rank, primes = len(residues.vectors), residues.rank, len(residues.primes)
    if workspace_bytes(n, rank) > WORKSPACE_BYTES:
        schedule.require_feasible(Fraction(tree_work(n, rank), SECOND))
    walker = Walker(residues)
    if not schedule.patient and walker.whole(layer.bases).work * primes >= _WORTH_PROBING:
        estimate = WalkEstimate(walker, layer)
        while estimate.refine(estimate.seconds / 1000 if estimate.spent else 0):
            pass
        schedule.require_feasible(estimate.seconds)
    return walker


def _cut(
    walker: Walker, layer: Layer, pending: list[Branches]
) -> Iterator[tuple[tuple[Branches, ...], Arguments]]:
    """Each piece, labelled with the spans that come after it."""
    # A confirmed merge costs more with every prime.
    work = _PIECE // (1 + len(walker.residues.primes) // 8)
    while pending:
        span = pending.pop()
        if _is_piece(span, work):
            yield tuple(pending), _arguments(layer, span)
        else:
            pending.extend(reversed(walker.split(layer.bases, span)))


def walk_tree(residues: ModularVectors, census: Census, schedule: Schedule) -> None:
    """Walk what is left of the tree below the census's layer, until it is finished or the stop falls due."""
    layer = census.layer
    walker = _planner(residues, layer, schedule)
    whole, share = walker.whole(layer.bases), 0.0
    if census.pending is None:
        with census.lock:
            census.pending, census.sums = (whole,), (0,) * (residues.rank + 1)
    for pending, sums in schedule.run(walker, Walker.count, _cut(walker, layer, list(census.pending))):
        with census.lock:
            census.pending, census.sums = pending, tuple(map(operator.add, census.sums, sums))
        if schedule.progress and (pending or share):
            share = max(share, 1 - sum(span.work for span in pending) / whole.work)
            schedule.progress(share)
        schedule.checkpoint()
