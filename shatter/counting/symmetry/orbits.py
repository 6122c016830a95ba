"""Counting with symmetry: the flats, rank by rank, with one for each orbit, for as long as that pays.

By Weisner's theorem, averaged over the |X| vectors of a flat X,

    |μ(X)| = Σ over the flats Y that X covers of |μ(Y)| · (|X| − |Y|) / |X|.

So weight flows upwards, linearly and alike for all flats of an orbit, and one flat can carry the weight of
all of them. Two covers are merged only if symmetries take both to the same set. A missed merge costs only
time.
"""

import math
import operator
import random
import time
from collections.abc import Iterator
from dataclasses import astuple, replace
from fractions import Fraction

import numpy as np

from shatter.counting.symmetry.group import Group, chain_of, cover_images
from shatter.counting.walk.census import Census, Covers, Layer, Slicing
from shatter.counting.walk.schedule import Arguments, Schedule
from shatter.counting.walk.tree import WalkEstimate, walk_tree
from shatter.counting.walk.walker import DEEPEST, Walker

MOST_FLATS = 10**6
"""In one layer. Each takes some hundred bytes while the layer is built."""

_COVERS_IN_A_PIECE = 2**13
_SAMPLED_FLATS = 32
_GAIN_OF_A_LAYER = 4  # about how much quicker a long count gets with one more

Slice = tuple[int, int]
"""A slice's number, and how many there are."""

_WHOLE = 0, 1


def _covers(
    walker: Walker, group: Group, part: Slice, first: int, bases: np.ndarray, weights: tuple[int, ...]
) -> Covers:
    """The covers of some flats of a layer, of which the earliest is number `first`."""
    homes = walker.homes(bases)
    covers = np.empty((homes.size, 3), np.int64)
    images = np.zeros((homes.size, -(-homes.shape[1] // 8)), np.uint8)
    made = cover_images(chain_of(group), *part, homes, covers, images)
    found: Covers = {}
    keys = images[:made].view(f"V{images.shape[1]}").ravel().tolist()
    for key, flat, vector, added in zip(keys, *covers[:made].T.tolist()):
        if key in found:
            found[key][2] += weights[flat] * added
        else:
            found[key] = [first + flat, vector, weights[flat] * added]
    return found


def _pieces(layer: Layer, group: Group, part: Slice, start: int, n: int) -> Iterator[tuple[int, Arguments]]:
    step = max(1, _COVERS_IN_A_PIECE * min(part[1], 8) // n)
    for first in range(start, len(layer.weights), step):
        last = min(first + step, len(layer.weights))
        yield last, (group, part, first, layer.bases[first:last], layer.weights[first:last])


def _layer_of(covers: Covers, below: Layer) -> Layer:
    """Flats stay in the order in which they were found, so that neighbours share most of a basis."""
    sizes = [int.from_bytes(key).bit_count() for key in covers]
    common = math.lcm(*set(sizes))
    weights = [cover[2] * (common // size) for cover, size in zip(covers.values(), sizes)]
    divisor = math.gcd(common * below.denominator, *weights)
    whitney = Fraction(sum(weights), common * below.denominator)
    flats, vectors = (np.fromiter((cover[k] for cover in covers.values()), np.int64) for k in range(2))
    bases = np.column_stack([below.bases[flats], vectors.astype(np.uint16)])
    reduced = tuple(weight // divisor for weight in weights)
    return Layer(bases, reduced, common * below.denominator // divisor, (*below.whitney, whitney))


def _gather(walker: Walker, group: Group, part: Slice, census: Census, schedule: Schedule) -> None:
    """Add to the census's covers until they are all there, or too many, or the stop falls due."""
    covers, pieces = census.covers, _pieces(census.layer, group, part, census.covered, census.n)
    for last, found in schedule.run(walker, _covers, pieces):
        with census.lock:
            census.covered = last
            for key, cover in found.items():
                if (known := covers.setdefault(key, cover)) is not cover:
                    known[2] += cover[2]
        if len(covers) > MOST_FLATS:
            return
        schedule.checkpoint()


def _rise(walker: Walker, group: Group, census: Census, schedule: Schedule) -> bool:
    """Replace the census's layer by the next, unless that is too large or the stop falls due."""
    _gather(walker, group, _WHOLE, census, schedule)
    if complete := census.covered == len(census.layer.weights):
        census.start_from(_layer_of(census.covers, census.layer))
    return complete


def _seconds_to_rise(walker: Walker, group: Group, census: Census) -> float:
    """An estimate, from a sample of the flats that are left, or 0 if they are few."""
    left = range(census.covered, len(census.layer.weights))
    if not (size := min(_SAMPLED_FLATS, len(left) // 16)):
        return 0.0
    sample, started = random.Random(0).sample(left, size), time.thread_time()
    _covers(walker, group, _WHOLE, 0, census.layer.bases[sorted(sample)], (1,) * size)
    return (time.thread_time() - started) * len(left) / size


def _slices_for(census: Census) -> int:
    """Into how many slices the next layer should go. A flat's covers are each met from several others."""
    flats, rank = len(census.layer.weights), census.layer.rank + 1
    likely = flats * (census.n - rank) // (5 * rank)
    return 1 if likely < 2 * MOST_FLATS else likely // MOST_FLATS


def _quickest(estimates: list[WalkEstimate], stake: float | Fraction) -> WalkEstimate:
    """The least estimate that has had its share of `stake`, the seconds that a wrong choice might cost."""
    while (best := min(estimates, key=lambda each: each.seconds)).refine(stake / 30):
        pass
    return best


def choose_layer(walker: Walker, group: Group, census: Census, schedule: Schedule) -> None:
    """Raise the census's layer, and leave it at the one below which the tree is quickest to walk.

    The choice rests on timings. It changes how long the count takes, and never the result.
    """
    estimates = [WalkEstimate(walker, Layer())]
    estimates[0].refine(0)
    estimates[0].refine(estimates[0].seconds / (1000 * group.order))
    schedule.require_feasible(estimates[0].seconds / group.order)
    slices = 1
    while slices == 1 and not schedule.stop.due():
        left = census.rank - census.layer.rank
        if census.layer.rank and left <= DEEPEST:
            estimates.append(WalkEstimate(walker, census.layer))
            estimates[-1].refine(0)
        if left == 3:  # the last three ranks are quicker to walk than to merge
            break
        rising = _seconds_to_rise(walker, group, census)
        least = _quickest(estimates, rising).seconds
        # While the layers get no better, they may take only a small share of the time.
        if rising > (least / 2 if estimates[-1].seconds < 3 * least else least / 30):
            break
        slices = _slices_for(census)
        if slices == 1 and not _rise(walker, group, census, schedule):
            slices = 2 * len(census.layer.weights) // max(1, census.covered) + 1
    if schedule.stop.due():
        return
    best = _quickest(estimates, estimates[-1].seconds)
    census.start_from(best.layer)
    *earlier, last = estimates
    if slices > 1 and earlier and 2 * last.seconds < min(each.seconds for each in earlier):
        schedule.require_feasible(best.seconds / _GAIN_OF_A_LAYER)
        census.slicing = Slicing(astuple(group), slices, (Fraction(),) * (census.rank + 1))


def walk_in_slices(walker: Walker, census: Census, schedule: Schedule) -> None:
    """Go on with the census's slicing until it is finished or the stop falls due."""
    quiet = replace(schedule, progress=None, patient=True, checkpoint=lambda: None)
    while (slicing := census.slicing) and not census.finished:
        if schedule.progress:
            schedule.progress(slicing.done / slicing.count)
        above = Census(census.n, census.rank, layer=census.layer, covered=slicing.covered)
        _gather(walker, Group(*slicing.group), (slicing.done, slicing.count), above, quiet)
        ended, covered = divmod(above.covered, len(census.layer.weights))
        found = slicing.found
        if above.covers:
            above.start_from(_layer_of(above.covers, census.layer))
            walk_tree(walker.residues, above, quiet)
            found = tuple(map(operator.add, found, above.found()))
        # A worker's clock may reach the stop before this one does.
        if schedule.stop.due() or (above.layer is not census.layer and not above.finished):
            return
        with census.lock:
            census.slicing = replace(slicing, found=found, done=slicing.done + ended, covered=covered)
            census.pending = () if census.slicing.done == slicing.count else None
        schedule.checkpoint()
    if schedule.progress:
        schedule.progress(1.0)
