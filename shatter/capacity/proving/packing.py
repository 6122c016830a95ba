"""Packing atoms into parts. A part has some `room`, of which an atom's mode of size d uses d − 1.

That is an integer programme. We take as many copies of one atom as fit, from the roomiest parts, and go on
with what is left. A short search tries the best few atoms at each stage, and one copy fewer.
"""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shatter.capacity.proving.atoms import Atom
from shatter.checker.lemmas.parts import Placement
from shatter.checker.lemmas.step import Step
from shatter.model import meter


class Batch(NamedTuple):
    """Copies of one atom, and how many of them have a mode in each part."""

    atom: Atom
    copies: int
    uses: dict[int, int]


def _most_copies(atom: Atom, ordered: Sequence[int]) -> int:
    """`ordered` is the room of each part, largest first."""
    q = len(atom.shape)
    if len(ordered) < q:
        return 0
    if len(set(atom.shape)) > 1:
        return min(room // (size - 1) for room, size in zip(ordered, atom.shape))
    # No part takes two modes of one copy, so the parts after the first j must take q − j modes of each.
    units = [room // (atom.shape[0] - 1) for room in ordered]
    rests = itertools.accumulate(units[: q - 1], int.__sub__, initial=sum(units))
    return min(rest // (q - j) for j, rest in enumerate(rests))


def _take(atom: Atom, copies: int, room: Sequence[int]) -> tuple[Batch, list[int]]:
    """Fit the copies in so that the room that is left is as even as it can be."""
    order, left = sorted(range(len(room)), key=lambda part: -room[part]), list(room)
    if len(set(atom.shape)) > 1:
        for part, size in zip(order, atom.shape):
            left[part] -= copies * (size - 1)
        return Batch(atom, copies, dict.fromkeys(order[: len(atom.shape)], copies)), left
    width, needed = atom.shape[0] - 1, copies * len(atom.shape)

    def above(level: int) -> list[int]:
        return [min(copies, max(0, room[part] - level) // width) for part in order]

    low, high = 0, room[order[0]]
    while high - low > 1 + high // 2**30:
        low, high = (middle, high) if sum(above(middle := (low + high) // 2)) >= needed else (low, middle)
    uses = dict(zip(order, above(high)))
    needed -= sum(uses.values())
    for part, most in zip(order, above(low)):
        more = min(needed, most - uses[part])
        uses[part], needed = uses[part] + more, needed - more
        left[part] -= uses[part] * width
    return Batch(atom, copies, uses), left


def pack(room: Sequence[int], atoms: Sequence[Atom], effort: int = 0) -> tuple[int, list[Batch]]:
    """The points of a good packing, and its batches. `effort` is the stages to try beyond the greedy ones."""
    atoms, seen = sorted(atoms, key=lambda atom: -atom.worth), dict[tuple[int, ...], int]()
    best: tuple[int, list[Batch]] = 0, []

    def extend(room: Sequence[int], points: int, batches: list[Batch]) -> None:
        nonlocal best, effort
        meter.spend(2000 * len(room))
        ordered = tuple(sorted(filter(None, room), reverse=True))
        if not ordered and points > best[0]:
            best = points, batches
        if seen.get(ordered, 0) >= points:
            return
        seen[ordered], total = points, sum(ordered)
        for atom in atoms:
            if best[0] and (effort <= 0 or atom.worth * total <= best[0] - points):
                return
            most = _most_copies(atom, ordered)
            for copies in range(most, max(0, most - (3 if effort > 0 else 1)), -1):
                effort -= 1
                batch, left = _take(atom, copies, room)
                extend(left, points + copies * (atom.points - 1), [*batches, batch])

    extend(room, 1, [])
    return best


def _columns(batch: Batch) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Write each part as often as it is used, in rows as long as the copies. A column is one copy's parts."""
    parts = sorted(batch.uses, key=lambda part: -batch.uses[part])
    ends = list(itertools.accumulate(batch.uses[part] for part in parts))
    for start, stop in itertools.pairwise(sorted({0, batch.copies, *(end % batch.copies for end in ends)})):
        places = range(start, ends[-1], batch.copies)
        yield stop - start, tuple(parts[bisect.bisect_right(ends, place)] for place in places)


def placements(batches: Sequence[Batch]) -> tuple[tuple[Placement, ...], list[Step]]:
    """The batches as a lemma takes them, and the steps of their atoms."""
    atoms = list(dict.fromkeys(batch.atom for batch in batches))
    found = (Placement(atoms.index(batch.atom), *column) for batch in batches for column in _columns(batch))
    return tuple(found), [atom.prove() for atom in atoms]
