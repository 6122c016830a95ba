"""Bounds for a network that contains CP, whose terms are rank-one tensors with parameters of their own.

An input sees one term if a few modes select it, or if scale makes it dominant.
"""

import math
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from shatter.capacity.proving.atoms import Atom, stored_atoms
from shatter.capacity.proving.dims import lifted
from shatter.capacity.proving.embedding import contained
from shatter.capacity.proving.formats import Format
from shatter.capacity.proving.packing import pack, placements
from shatter.capacity.proving.parts import Parts
from shatter.checker.lemmas.dominant_terms import (
    DominantTerms,
    gain,
    pairs_in_band,
)
from shatter.checker.lemmas.foundations import CrossInterpolation
from shatter.checker.lemmas.parts import Placement
from shatter.checker.lemmas.step import Step
from shatter.checker.lemmas.sums import Terms
from shatter.model import limits
from shatter.model.network import Network
from shatter.networks.families import Family

Modes = list[tuple[int, int]]
"""Pairs (size, the network's mode). One mode of the network may be shared between a selector and a term."""

_MOST_MODES = 32  # With more, giving up a few as selectors costs less than r rows of each.
_RANKS_TRIED = 3  # A smaller rank leaves more rows, which can complete another group.
_EFFORT = 1000


def _choices(cp: Format) -> Iterator[tuple[int, Modes, Modes]]:
    """(rank, selectors, the rest), taking selectors from the small end or from the large."""
    modes = [(size, mode) for size, mode in zip(cp.shape, cp.modes) if size > 1]
    for ordered in (modes[::-1], modes, sorted(modes, key=lambda each: (each[0] < cp.rank, each[0]))):
        entries = 1  # of the selectors so far
        for count, (size, mode) in enumerate(ordered):
            if entries * size >= cp.rank or count == len(ordered) - 1:
                needed = min(size, -(-cp.rank // entries))
                rest = ordered[count + 1 :]
                if size // needed > 1:
                    rest.append((size // needed, mode))
                yield min(cp.rank, entries * needed), [*ordered[:count], (needed, mode)], rest
                yield entries, ordered[:count], ordered[count:]
                break
            entries *= size


@lru_cache(maxsize=64)
def _rank_one(shape: tuple[int, ...], quantity: str, explicit: bool, brief: bool) -> Step:
    network = Family("rank-one", shape, ()).network
    if quantity == "vc-indices":
        return CrossInterpolation().apply(network, quantity)
    step = Parts(network, explicit, brief).best(quantity)
    assert step, "an outer product has a packing"
    return step


def by_terms(
    network: Network, cp: Format, quantity: str, explicit: bool, brief: bool
) -> Iterator[Step | None]:
    """Bounds on vc-indices or vc-factors of a network that contains `cp`. The flags are those of `Parts`."""
    seen = set()
    for rank, selectors, rest in _choices(cp):
        rest.sort(key=lambda each: -each[0])
        if rank == 1 or not rest or len(selectors + rest) > limits.CORES:
            continue
        shape, modes = zip(*selectors, *rest)
        term_shape = shape[len(selectors) :]
        if (rank, term_shape) not in seen and math.prod(shape[: len(selectors)]) >= rank:
            seen.add((rank, term_shape))
            term = _rank_one(term_shape, quantity, explicit, brief)
            lemma = Terms(len(shape), tuple(range(len(selectors))))
            step = lemma.apply(Family("cp", shape, (rank,)).network, quantity, term)
            yield contained(step, network, cp.hosts(network, list(modes)), modes)


class _Band(NamedTuple):
    """Copies of an atom on all the modes, the points that they `gain`, and the rows that are `left`."""

    atom: Atom
    groups: int
    extra: int
    modes: tuple[int, ...]
    gain: int
    left: tuple[int, ...]


def _bands(rank: int, room: tuple[int, ...], atoms: list[Atom]) -> Iterator[_Band]:
    """As many groups of each atom as fit, its largest modes in the roomiest, with and without extra ones."""
    modes = tuple(sorted(range(len(room)), key=lambda mode: -room[mode]))
    for atom in atoms:
        widths = {mode: size - 1 for mode, size in zip(modes, atom.shape)}
        if not (groups := min(room[mode] // widths[mode] for mode in modes)):
            continue
        for extra in sorted({0, min(rank - 1, room[modes[0]] // widths[modes[0]] - groups)}):
            left = [rows - groups * widths[mode] for mode, rows in enumerate(room)]
            left[modes[0]] -= extra * widths[modes[0]]
            points = pairs_in_band(rank, groups, extra) * gain(atom.shape, atom.points)
            yield _Band(atom, groups, extra, modes, points, tuple(left))


def _dominant(shape: tuple[int, ...], rank: int, brief: bool) -> Step:
    """Up to two bands, and in every term a packing of the other rows with atoms that leave out a mode."""
    atoms = [atom for atom in stored_atoms() if not (brief and atom.costly)]
    full = [atom for atom in atoms if len(atom.shape) == len(shape)]
    partial = [atom for atom in atoms if len(atom.shape) < len(shape)]
    room = tuple(size - rank for size in shape)

    @cache
    def packing_gain(left: tuple[int, ...]) -> int:
        return rank * (pack(left, partial)[0] - 1 - sum(left)) if len(shape) > 2 else 0

    def worth(bands: list[_Band]) -> int:
        return sum(band.gain for band in bands) + packing_gain(bands[-1].left if bands else room)

    options = [[], *([band] for band in _bands(rank, room, full))]
    cheap = [atom for atom in full if not atom.costly]
    for (first,) in sorted(options[1:], key=worth)[-4:]:
        options += [[first, second] for second in _bands(rank, first.left, cheap)]
    bands = max(options, key=worth)
    placed, cited = placements(pack(bands[-1].left if bands else room, partial, _EFFORT // len(room))[1])
    extra = [0] * len(placed)
    for band in bands:
        placed += (Placement(len(cited), band.groups, band.modes),)
        extra.append(band.extra)
        cited.append(band.atom.prove())
    return DominantTerms(placed, tuple(extra)).apply(
        Family("cp", shape, (rank,)).network, "vc-factors", *cited
    )


def by_dominant_terms(network: Network, cp: Format, brief: bool) -> Step | None:
    """A bound on vc-factors of a network that contains `cp`, from its modes that have a row for each term."""
    options = []
    for rank in range(cp.rank, max(1, cp.rank - _RANKS_TRIED), -1):
        shape = tuple(size for size in cp.shape if size >= rank)
        if 2 <= len(shape) <= _MOST_MODES and shape[1] > rank:
            options.append((_dominant(shape, rank, brief), Format("cp", shape, rank)))
    if not options:
        return None
    step, small = max(options, key=lambda option: option[0].value)
    return lifted(step, small, cp, network)
