"""Patterns of non-zeros in θ at which W = 0 although many parameters can move it.

In a *split*, each bond of a spanning tree shares out its values among the cores on it. A core *hears* on its
own share, and *speaks* on those of the others. Its non-zero entries speak on one bond and hear on the rest.
Some core of a tree always hears on all its bonds, so every term of W is zero. The entries that only hear are
the core's *corner*, and W is linear in the corners. On a train the cores are [[A, 0], [0, B]].

In *pairs*, a bond that joins all the cores has its terms twice, with opposite signs.

Tied cores need one pattern between them, and a constant core takes no part in any.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from shatter.model.network import Network
from shatter.networks.gauge import useful_sizes
from shatter.networks.graph import Components, holders, spanning_forest, widest_first

Ranges = dict[int, Sequence[int]]
"""A block of a core: the values that it has of each index."""


class Block(NamedTuple):
    """Non-zero entries of a core, which speak on the index `voice` if it is not None."""

    core: int
    ranges: Ranges
    voice: int | None


class Corner(NamedTuple):
    """Entries that move W. In the C order of `ranges`, the first `redundant` add nothing to the others."""

    core: int
    ranges: Ranges
    redundant: int

    @property
    def size(self) -> int:
        return math.prod(map(len, self.ranges.values())) - self.redundant


@dataclass(frozen=True)
class Pattern:
    """The first corner is the root's. With a `paired` bond, the blocks list its even values only."""

    blocks: list[Block]
    corners: list[Corner]
    paired: int | None = None


def _whole(network: Network, core: int) -> Ranges:
    """All the core's entries, with the modes first."""
    return {
        i: range(network.sizes[i]) for i in sorted(network.cores[core], key=lambda i: i not in network.modes)
    }


class _Tree:
    """A spanning tree of the `members` that are joined to `root`. `order` has each core after its parent."""

    def __init__(self, network: Network, root: int, members: Collection[int]) -> None:
        inside = {index for index, cores in holders(network).items() if all(c in members for c in cores)}
        self.network, bonds = (
            network,
            [i for i in widest_first(network) if network.sizes[i] > 1 and i in inside],
        )
        ends = spanning_forest(network, bonds, len(network.cores))
        self.order, self.above = [root], dict[int, int]()
        self.below: dict[int, dict[int, list[int]]] = {}
        for core in self.order:
            own = (i for i in network.cores[core] if core in ends.get(i, ()) and i != self.above.get(core))
            self.below[core] = {bond: [other for other in ends[bond] if other != core] for bond in own}
            for bond, children in self.below[core].items():
                self.above |= dict.fromkeys(children, bond)
                self.order += children
        self.whole = [_whole(network, core) for core in range(len(network.cores))]

    def _width(self, core: int, heard: dict[int, int], voice: int | None) -> int:
        """How many independent things the core can say on one bond."""
        return math.prod(heard.get(i, len(values)) for i, values in self.whole[core].items() if i != voice)

    def _shares(self, least: float, evenly: bool) -> dict[int, dict[int, int]]:
        """How many values each core hears on each of its bonds.

        Only subtrees that have a core with `least` entries hear from above: `evenly` with the parent, or on
        all values but one. No core hears on more values than the others can fill.
        """
        sizes, heard = self.network.sizes, {core: dict[int, int]() for core in self.order}
        large = {core: self.network.layout.sizes[core] >= least for core in self.order}
        upward: dict[int, int] = {}
        for core in reversed(self.order):
            for bond, children in self.below[core].items():
                listeners = sum(large[child] for child in children)
                large[core] |= listeners > 0
                share = -(-sizes[bond] // (listeners + 1)) if evenly or not listeners else 1
                heard[core][bond] = min(share, math.prod(upward[child] for child in children))
            upward[core] = self._width(core, heard[core], self.above.get(core))
        for core in self.order:
            for bond, children in self.below[core].items():
                left, listeners = sizes[bond] - heard[core][bond], sum(large[child] for child in children)
                width = self._width(core, heard[core], bond) * math.prod(upward[child] for child in children)
                for child in children:
                    share = -(-left // listeners) if large[child] else 0
                    heard[child][bond] = min(share, width // max(1, upward[child]))
                    left, listeners = left - heard[child][bond], listeners - large[child]
        return heard

    def split(self, least: float, evenly: bool) -> Pattern:
        return self._pattern(self._shares(least, evenly))

    def uniform_split(self) -> Pattern:
        """The cores on a bond hear on equal shares, even near an end. So a chain's sites are alike."""
        heard = {core: dict[int, int]() for core in self.order}
        for core in self.order:
            for bond, children in self.below[core].items():
                for n, each in enumerate((core, *children)):
                    heard[each][bond] = len(range(n, self.network.sizes[bond], 1 + len(children)))
        return self._pattern(heard)

    def _pattern(self, heard: dict[int, dict[int, int]]) -> Pattern:
        corners, blocks, used = [], [], dict[int, int]()
        for core in self.order:
            ranges = dict(self.whole[core])
            # The bond above comes last, so that the redundant entries are the first few.
            for bond, count in heard[core].items():
                start, used[bond] = used.get(bond, 0), used.get(bond, 0) + count
                del ranges[bond]
                ranges[bond] = range(start, start + count)
            # The gauge on an ordinary bond trades some of this corner for some of the parent's.
            own = ranges[above] if (above := self.above.get(core, -1)) >= 0 else range(0)
            is_ordinary = self.network.degrees[above] == 2
            corners.append(Corner(core, ranges, own[0] * len(own) if own and is_ordinary else 0))
        for core, ranges, _ in corners:
            for bond in heard[core]:
                spoken = [value for value in range(used[bond]) if value not in ranges[bond]]
                blocks.append(Block(core, ranges | {bond: spoken}, bond))
        blocks += [Block(core, ranges, None) for core, ranges in enumerate(self.whole) if core not in heard]
        return Pattern([x for x in blocks if all(x.ranges.values())], [x for x in corners if x.size > 0])


def _pairs(network: Network, bond: int, root: int) -> Pattern:
    evens = range(0, network.sizes[bond] - 1, 2)
    order = [root, *(core for core in range(len(network.cores)) if core != root)]
    ranges = [{i: x for i, x in _whole(network, core).items() if i != bond} | {bond: evens} for core in order]
    # Each term's scale can be changed at the root alone.
    corners = [Corner(core, own, len(evens) * (core != root)) for core, own in zip(order, ranges)]
    return Pattern([Block(core, own, None) for core, own in zip(order, ranges)], corners, bond)


def narrowed(network: Network, width: int) -> Network:
    """The network inside this one with no bond wider than `width`, or than its cores can use.

    A bond keeps its size if it lies on a constant core, or if ties give it the size of such a bond or a mode.
    """
    alike, layout = Components(), network.layout
    for _, cores in layout.free:
        for indices in zip(*(network.cores[core] for core in cores)):
            alike.merge(indices)
    given = (*network.output, *(index for core in layout.constant_cores for index in network.cores[core]))
    kept = set(map(alike.root, given))
    sizes = tuple(size if alike.root(i) in kept else min(size, width) for i, size in enumerate(network.sizes))
    return replace(network, sizes=tuple(useful_sizes(replace(network, sizes=sizes))))


def _in_theta(network: Network, pattern: Pattern) -> Pattern | None:
    """The pattern on the first core that reads each free block. None if tied cores disagree on it."""
    if network.is_plain:
        return pattern
    layout, parts = network.layout, [set[tuple[tuple[int, ...], ...]]() for _ in network.cores]
    for core, ranges, _ in pattern.blocks:
        parts[core].add(tuple(tuple(ranges[index]) for index in network.cores[core]))
    if any(parts[core] != parts[cores[0]] for _, cores in layout.free for core in cores):
        return None
    firsts = {block.cores[0] for block in layout.free}
    blocks, corners = (
        [x for x in pattern.blocks if x.core in firsts],
        [x for x in pattern.corners if x.core in firsts],
    )
    return Pattern(blocks, corners, pattern.paired)


def _splits(network: Network, root: int, members: Collection[int]) -> Iterator[Pattern]:
    tree, entries = _Tree(network, root, members), [network.layout.sizes[core] for core in members]
    yield tree.split(math.inf, True)
    for least in [*sorted(set(entries), reverse=True)[:2], 0]:
        yield tree.split(least, True)
        if max(map(len, network.cores)) > 2 and any(
            len(below) > 1 for c, below in tree.below.items() if c != root
        ):
            yield tree.split(least, False)


def patterns(network: Network, width: int, varying: list[int]) -> Iterator[Pattern]:
    """Patterns that use at most `width` values of any bond. `varying[c]` points differ at core c."""
    useful, count = narrowed(network, width), len(network.cores)
    layout, found = useful.layout, list[Pattern]()
    untied = {cores[0] for _, cores in layout.free if len(cores) == 1}
    root = max(
        sorted(untied or layout.free_cores),
        key=lambda core: (layout.sizes[core], varying[core], -abs(2 * core - count)),
    )
    if untied:
        found += _splits(useful, root, untied)
    if 0 < len(untied) < layout.degree:
        found.append(_Tree(useful, min(untied), set(layout.free_cores)).uniform_split())
    if (bond := network.spine) is not None and useful.sizes[bond] > 1:
        found += [_pairs(useful, bond, root)] if layout.odd_core is not None and not network.constants else []
    return filter(None, (_in_theta(useful, pattern) for pattern in found))
