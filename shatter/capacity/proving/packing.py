"""Packing atoms into parts. A part has some `room`, of which an atom's mode of size d uses d − 1.

That is an integer programme. We take as many copies of one atom as fit, from the roomiest parts, and go on
with what is left. A short search starts from each promising atom, and also tries a copy or two fewer.
"""

import bisect
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from shatter.capacity.proving.atoms import Atom
from shatter.capacity.proving.bisection import bracket
from shatter.checker.lemmas.parts import Placement
from shatter.checker.lemmas.step import Step
from shatter.model.polling import poll

Column = tuple[int, tuple[int, ...]]
"""So many copies, and the part that each of the atom's modes goes to."""
_FEWER = 3  # how many counts of copies are tried, from the most down


class Batch(NamedTuple):
    """Copies of one atom, the room that they leave, and a function that says where they go."""

    atom: Atom
    copies: int
    left: list[int]
    columns: Callable[[], Iterable[Column]]


def _roomiest(room: Sequence[int]) -> list[int]:
    return sorted(range(len(room)), key=room.__getitem__, reverse=True)


def _wrapped(uses: dict[int, int], copies: int) -> Iterator[Column]:
    """Write each part as often as it is used, in rows as long as the copies. A column is one copy's parts."""
    parts = sorted(uses, key=lambda part: -uses[part])
    ends = list(itertools.accumulate(uses[part] for part in parts))
    for start, stop in itertools.pairwise(sorted({0, copies, *(end % copies for end in ends)})):
        places = range(start, ends[-1], copies)
        yield stop - start, tuple(parts[bisect.bisect_right(ends, place)] for place in places)


def _levelled(atom: Atom, copies: int, room: Sequence[int], order: list[int]) -> Batch:
    """Fit in copies of an atom with equal modes, so that the room that is left is as even as it can be."""
    width = atom.shape[0] - 1
    needed = copies * len(atom.shape)
    left = list(room)

    def above(level: int) -> list[int]:
        return [min(copies, max(0, room[part] - level) // width) for part in order]

    low, high = bracket(lambda level: sum(above(level)) >= needed, 0, room[order[0]], 2**30)
    uses = dict(zip(order, above(high)))
    needed -= sum(uses.values())
    for part, most in zip(order, above(low)):
        more = min(needed, most - uses[part])
        uses[part] += more
        needed -= more
        left[part] -= uses[part] * width
    return Batch(atom, copies, left, partial(_wrapped, uses, copies))


def _equal_modes(atom: Atom, room: Sequence[int]) -> Iterator[Batch]:
    # No part takes two modes of one copy, so the parts after the first j must take q − j modes of each.
    order = _roomiest(room)
    q = len(atom.shape)
    units = [room[part] // (atom.shape[0] - 1) for part in order]
    rests = itertools.accumulate(units[: q - 1], int.__sub__, initial=sum(units))
    most = min(rest // (q - j) for j, rest in enumerate(rests))
    return (_levelled(atom, copies, room, order) for copies in range(most, 0, -1))


def _unequal_modes(atom: Atom, room: Sequence[int]) -> Iterator[Batch]:
    """A few copies at a time, each time with the largest modes in the roomiest parts."""
    batches: list[Batch] = []
    columns: list[Column] = []
    left = list(room)
    copies = 0
    while True:
        parts = tuple(_roomiest(left)[: len(atom.shape)])
        if not (most := min(left[part] // (size - 1) for part, size in zip(parts, atom.shape))):
            return reversed(batches)
        count = max(1, most // 4)
        copies += count
        left = left.copy()
        for part, size in zip(parts, atom.shape):
            left[part] -= count * (size - 1)
        columns.append((count, parts))
        batches.append(Batch(atom, copies, left, partial(itertools.islice, columns, len(columns))))


def pack(room: Sequence[int], atoms: Sequence[Atom], effort: int = 0) -> tuple[int, list[Batch]]:
    """The points of a good packing, and its batches. `effort` is the stages to try beyond the greedy ones."""
    atoms = sorted(atoms, key=lambda atom: -atom.worth)
    seen: dict[tuple[int, ...], int] = {}  # the most points with which each room was reached
    best: tuple[int, list[Batch]] = 0, []
    # A costly atom is worth its check for the bulk of the room, but not for what is left over.
    cheap = [atom for atom in atoms if not atom.costly]
    stages = 0

    def extend(room: Sequence[int], points: int, batches: list[Batch]) -> None:
        nonlocal best, stages
        poll()
        ordered = tuple(sorted(filter(None, room), reverse=True))
        if not ordered and points > best[0]:
            best = points, batches
        if seen.get(ordered, 0) >= points:
            return
        seen[ordered] = points
        total = sum(ordered)
        tried = False
        for atom in cheap if batches else atoms:
            if not batches:
                stages = effort // 4
            if atom.worth * total <= best[0] - points or (tried and stages <= 0):
                return
            if len(atom.shape) <= len(ordered) and all(d - 1 <= x for d, x in zip(atom.shape, ordered)):
                fit = _equal_modes if len(set(atom.shape)) == 1 else _unequal_modes
                for batch in itertools.islice(fit(atom, room), _FEWER if stages > 0 else 1):
                    stages -= 1
                    tried = True
                    extend(batch.left, points + batch.copies * (atom.points - 1), [*batches, batch])

    extend(room, 1, [])
    return best


def placements(batches: Sequence[Batch]) -> tuple[tuple[Placement, ...], list[Step]]:
    """The batches as a lemma takes them, and the steps of their atoms."""
    atoms = list(dict.fromkeys(batch.atom for batch in batches))
    copies: Counter[tuple[int, tuple[int, ...]]] = Counter()
    for batch in batches:
        for count, parts in batch.columns():
            copies[atoms.index(batch.atom), parts] += count
    found = (Placement(atom, count, parts) for (atom, parts), count in copies.items())
    return tuple(found), [atom.prove() for atom in atoms]
