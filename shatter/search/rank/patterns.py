"""Patterns of non-zeros in θ at which W = 0 although many parameters can move it.

In a *split*, each bond of a spanning tree divides its values among the cores on it, so each has a *share*.
A core's non-zero entries lie in its own shares on all its bonds but one, the *outgoing* bond, where they lie
in the others'. In each term of W some core of a tree is in its own shares on all its bonds, so the term is
zero. Those entries are the core's *corner*, and W is linear in the corners. On a train the cores are
[[A, 0], [0, B]].

In *pairs*, a bond that joins all the cores has its terms twice, with opposite signs.

Tied cores need one pattern between them, and a constant core takes no part in any.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from shatter.model.network import Network
from shatter.networks.gauge import useful_sizes
from shatter.networks.graph import holders, spanning_forest, tied_indices, widest_first

Ranges = dict[int, Sequence[int]]
"""A block of a core: the values that it has of each index."""

Shares = dict[int, dict[int, int]]
"""For each core, the size of its share of each of its bonds."""

_PERIODS = (2, 3, 4)  # of an uneven split. Longer ones have too few large corners.
_GROWTHS = (2, 3, 4, 8)  # from the least share of an uneven split to the largest
_IDLE = 0.2  # of the most points that vary at any core. Where fewer do, a mode counts as constant.
_SHALLOW = 32  # levels of a tree, in which it matters where the period starts


class Block(NamedTuple):
    """Non-zero entries of a core. In a split they have an `outgoing` bond."""

    core: int
    ranges: Ranges
    outgoing: int | None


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
        self.network = network
        bonds = [i for i in widest_first(network) if network.sizes[i] > 1 and i in inside]
        ends = spanning_forest(network, bonds, len(network.cores))
        self.order = [root]
        self.above: dict[int, int] = {}
        self.below: dict[int, dict[int, list[int]]] = {}
        for core in self.order:
            own = (i for i in network.cores[core] if core in ends.get(i, ()) and i != self.above.get(core))
            self.below[core] = {bond: [other for other in ends[bond] if other != core] for bond in own}
            for bond, children in self.below[core].items():
                self.above |= dict.fromkeys(children, bond)
                self.order += children
        self.whole = [_whole(network, core) for core in range(len(network.cores))]

    def _children(self, core: int) -> list[int]:
        return [child for children in self.below[core].values() for child in children]

    def _width(self, core: int, shares: dict[int, int], outgoing: int | None) -> int:
        """The most values of the outgoing bond that the core can fill independently."""
        return math.prod(
            shares.get(i, len(values)) for i, values in self.whole[core].items() if i != outgoing
        )

    def _shares(self, wanted: Callable[[int, list[int]], int], served: Collection[int]) -> Shares:
        """A parent gets `wanted(bond, children)` values, and its children that are `served` divide the rest.
        No core gets more values than the others on the bond can fill."""
        shares: Shares = {core: {} for core in self.order}
        upward: dict[int, int] = {}
        for core in reversed(self.order):
            for bond, children in self.below[core].items():
                shares[core][bond] = min(wanted(bond, children), math.prod(upward[c] for c in children))
            upward[core] = self._width(core, shares[core], self.above.get(core))
        for core in self.order:
            for bond, children in self.below[core].items():
                left = self.network.sizes[bond] - shares[core][bond]
                waiting = sum(child in served for child in children)
                width = self._width(core, shares[core], bond) * math.prod(upward[child] for child in children)
                for child in children:
                    share = -(-left // waiting) if child in served else 0
                    shares[child][bond] = min(share, width // max(1, upward[child]))
                    left -= shares[child][bond]
                    waiting -= child in served
        return shares

    def split(self, least: float, evenly: bool) -> Pattern:
        """Only subtrees that have a core with `least` entries get a share of the bond above: `evenly` with
        the parent, or all its values but one."""
        served: set[int] = set()
        for core in reversed(self.order):
            if self.network.layout.sizes[core] >= least or not served.isdisjoint(self._children(core)):
                served.add(core)

        def wanted(bond: int, children: list[int]) -> int:
            others = sum(child in served for child in children)
            return -(-self.network.sizes[bond] // (others + 1)) if evenly or not others else 1

        return self._pattern(self._shares(wanted, served))

    def _uneven_shares(self, height: dict[int, int], lowest: int, period: int, small: int) -> Shares:
        """The cores on every `period`-th level from the `lowest` get all but `small` values of their bonds.
        Shares grow on the way to those cores, and the levels below have none."""

        def wanted(bond: int, children: list[int]) -> int:
            size = self.network.sizes[bond]
            level = height[children[0]] - lowest
            if level < 0:
                return size
            return max(size - small, (size + 1) // 2) if level % period else min(small, size // 2)

        return self._shares(wanted, {core for core in self.order if height[core] >= lowest})

    def _reach(self, shares: Shares) -> int:
        """The entries of the corners, less those that the gauge of each bond trades."""
        corners = sum(self._width(core, own, None) for core, own in shares.items())
        bonds = (
            (core, bond, children[0]) for core in self.order for bond, children in self.below[core].items()
        )
        return corners - sum(shares[core][bond] * shares[child][bond] for core, bond, child in bonds)

    def uneven_splits(self, idle: Collection[int]) -> Iterator[Pattern]:
        """For each period, the best split that favours the cores on every so many levels.

        A corner is the product of its shares, so a few large corners outweigh many of half the size. Shares
        cannot grow at the `idle` cores, where the points hardly vary, so those count as no level.
        """
        height: dict[int, int] = {}
        for core in reversed(self.order):
            height[core] = (core not in idle) + max(map(height.__getitem__, self._children(core)), default=0)
        widest = max((self.network.sizes[bond] for bond in self.above.values()), default=0)
        smalls = {max(1, (widest + up) // (1 + growth)) for growth in _GROWTHS for up in (0, growth)}
        for period in _PERIODS:
            lowest = range(1, 7) if height[self.order[0]] <= _SHALLOW else [period]
            choices = (
                self._uneven_shares(height, n, period, small) for n in lowest for small in sorted(smalls)
            )
            yield self._pattern(max(choices, key=self._reach))

    def uniform_split(self) -> Pattern:
        """The cores on a bond have equal shares, even near an end. So a chain's sites are alike."""
        shares: Shares = {core: {} for core in self.order}
        for core in self.order:
            for bond, children in self.below[core].items():
                for n, each in enumerate((core, *children)):
                    shares[each][bond] = len(range(n, self.network.sizes[bond], 1 + len(children)))
        return self._pattern(shares)

    def _pattern(self, shares: Shares) -> Pattern:
        corners = []
        blocks = []
        used: dict[int, int] = {}
        for core in self.order:
            ranges = dict(self.whole[core])
            # The bond above comes last, so that the redundant entries are the first few.
            for bond, count in shares[core].items():
                start = used.get(bond, 0)
                used[bond] = start + count
                del ranges[bond]
                ranges[bond] = range(start, start + count)
            # The gauge on an ordinary bond trades some of this corner for some of the parent's.
            own = ranges[above] if (above := self.above.get(core, -1)) >= 0 else range(0)
            is_ordinary = self.network.degrees[above] == 2
            corners.append(Corner(core, ranges, own[0] * len(own) if own and is_ordinary else 0))
        for core, ranges, _ in corners:
            for bond in shares[core]:
                others = [value for value in range(used[bond]) if value not in ranges[bond]]
                blocks.append(Block(core, ranges | {bond: others}, bond))
        blocks += [Block(core, ranges, None) for core, ranges in enumerate(self.whole) if core not in shares]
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
    alike = tied_indices(network)
    layout = network.layout
    given = (*network.output, *(index for core in layout.constant_cores for index in network.cores[core]))
    kept = set(map(alike.root, given))
    sizes = tuple(size if alike.root(i) in kept else min(size, width) for i, size in enumerate(network.sizes))
    return replace(network, sizes=tuple(useful_sizes(replace(network, sizes=sizes))))


def _in_theta(network: Network, pattern: Pattern) -> Pattern | None:
    """The pattern on the first core that reads each free block. None if tied cores disagree on it."""
    if network.is_plain:
        return pattern
    layout = network.layout
    parts = [set[tuple[tuple[int, ...], ...]]() for _ in network.cores]
    for core, ranges, _ in pattern.blocks:
        parts[core].add(tuple(tuple(ranges[index]) for index in network.cores[core]))
    if any(parts[core] != parts[cores[0]] for _, cores in layout.free for core in cores):
        return None
    firsts = {block.cores[0] for block in layout.free}
    blocks = [x for x in pattern.blocks if x.core in firsts]
    corners = [x for x in pattern.corners if x.core in firsts]
    return Pattern(blocks, corners, pattern.paired)


def _splits(network: Network, root: int, members: Collection[int]) -> Iterator[Pattern]:
    tree = _Tree(network, root, members)
    entries = [network.layout.sizes[core] for core in members]
    yield tree.split(math.inf, True)
    for least in [*sorted(set(entries), reverse=True)[:2], 0]:
        yield tree.split(least, True)
        if max(map(len, network.cores)) > 2 and any(
            len(below) > 1 for c, below in tree.below.items() if c != root
        ):
            yield tree.split(least, False)


def _root(network: Network, varying: list[int]) -> int:
    """The largest core, where the points vary most, nearest the middle."""
    layout = network.layout
    return max(
        layout.untied_cores or layout.free_cores,
        key=lambda core: (layout.sizes[core], varying[core], -abs(2 * core - len(network.cores))),
    )


def uneven_patterns(network: Network, width: int, varying: list[int]) -> Iterator[Pattern]:
    """As `patterns`. These reach further on a tree, but are slower to find and worse conditioned."""
    useful = narrowed(network, width)
    if network.is_plain and network.spine is None:
        least = _IDLE * max(varying)
        idle = {core for core, count in enumerate(varying) if count < least}
        yield from _Tree(useful, _root(useful, varying), set(useful.layout.untied_cores)).uneven_splits(idle)


def patterns(network: Network, width: int, varying: list[int]) -> Iterator[Pattern]:
    """Patterns that use at most `width` values of any bond. `varying[c]` points differ at core c."""
    useful = narrowed(network, width)
    layout = useful.layout
    untied = set(layout.untied_cores)
    root = _root(useful, varying)
    found: list[Pattern] = []
    if untied:
        found += _splits(useful, root, untied)
    if 0 < len(untied) < layout.degree:
        found.append(_Tree(useful, min(untied), set(layout.free_cores)).uniform_split())
    if (bond := network.spine) is not None and useful.sizes[bond] > 1:
        found += [_pairs(useful, bond, root)] if layout.odd_core is not None and not network.constants else []
    return filter(None, (_in_theta(useful, pattern) for pattern in found))
