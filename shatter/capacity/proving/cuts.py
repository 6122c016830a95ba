"""Ways to divide a network's cores into parts of about equal size."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from shatter.model.network import Network
from shatter.model.polling import poll
from shatter.networks.cutting import LEFT_OUT, part_on
from shatter.networks.gauge import tree_dimension
from shatter.networks.graph import covering_path, holders, spanning_forest, widest_first
from shatter.networks.identifying import identify

Groups = tuple[int, ...]
Side = Callable[[Iterable[int]], int]
Way = Callable[[int, int], Groups]
"""A way to cut a network into about so many parts, and so many further ones that are as small as can be."""


def is_layered(network: Network) -> bool:
    """Whether it has cores with no mode, and loops but no hyperedge, as MERA has."""
    has_inner_cores = len(set(network.layout.carriers)) < len(network.cores)
    return has_inner_cores and max(network.degrees.values()) <= 2 and not tree_dimension(network)


def _rooted(network: Network) -> dict[int, int]:
    """{core: parent} for a tree through all the cores, each after its children, and −1 at the root."""
    if path := covering_path(network):
        return dict(zip(path, [*path[1:], -1]))
    near: list[list[int]] = [[] for _ in network.cores]
    for first, *others in spanning_forest(network, widest_first(network), len(network.cores)).values():
        for core in others:
            near[first].append(core)
            near[core].append(first)
    # A core with no mode, such as the top of a binary tree, makes the best root.
    parents: dict[int, int] = {}
    roots = sorted(range(len(near)), key=lambda c: (network.modes.isdisjoint(network.cores[c]), c))
    stack = [(core, -1) for core in roots]
    while stack:
        core, parent = stack.pop()
        if core not in parents:
            parents[core] = parent
            stack += [(other, core) for other in near[core]]
    return dict(reversed(parents.items()))


class PartShapes:
    """The parts that `cut` would give, but for the order of their modes.

    A search tries hundreds of cuts, whose parts are mostly alike. Each wiring is built only once.
    """

    def __init__(self, network: Network) -> None:
        self.network = network
        # A leg is one index on one core.
        self._leg_cores = np.repeat(np.arange(len(network.cores)), list(map(len, network.cores)))
        self._leg_indices = np.fromiter(itertools.chain(*network.cores), int)
        self._sizes = np.array(network.sizes)
        self._is_mode = np.isin(np.arange(len(network.sizes)), network.output)
        self._built: dict[bytes, Network] = {}

    def of(self, groups: Groups) -> list[Network]:
        poll()
        owners = np.array(groups)[self._leg_cores]
        legs = np.argsort(owners, kind="stable")[np.count_nonzero(owners == LEFT_OUT) :]
        owners = owners[legs]
        cores = self._leg_cores[legs]
        indices = self._leg_indices[legs]
        _, firsts, numbers, counts = np.unique(indices, True, True, True)
        first = firsts[numbers]  # for each leg, the first one with its index
        is_cut = np.bincount(numbers, owners != owners[first]) > 0
        is_mode = self._is_mode[indices]
        is_bond = ~is_mode & ~is_cut[numbers] & (counts[numbers] > 1) & (self._sizes[indices] > 1)
        starts_core = np.diff(cores, prepend=-1) != 0
        kept = np.array([np.arange(len(legs)) - first, self._sizes[indices]]) * (is_mode | is_bond)
        wiring = np.column_stack([starts_core, is_mode, *kept])
        found = []
        for start, stop in itertools.pairwise([*np.flatnonzero(np.diff(owners, prepend=-1)), len(legs)]):
            own = slice(start, stop)
            if (key := wiring[own].tobytes()) not in self._built:
                members = cores[own][starts_core[own]].tolist()
                modes = sorted(set(indices[own][is_mode[own]].tolist()))
                bonds = set(indices[own][is_bond[own]].tolist())
                self._built[key] = part_on(self.network, members, modes, bonds).network
            found.append(self._built[key])
        return found


class Cutter:
    """Divides one network. `singles` asks for that many further parts of one mode each."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.parents = _rooted(network)
        self.weights = [0.0] * len(network.cores)
        for core, size in zip(network.layout.carriers, network.shape):
            self.weights[core] += math.log2(size)
        self.ways: list[Way] = [self.branches]
        if len(set(self.parents.values())) < len(self.parents) - 1:
            # Where two branches meet the weight doubles, so one a little short is best cut off before.
            self.ways.append(partial(self.branches, fraction=0.7))
        if is_layered(network):
            self.ways += [partial(self.runs, side=side) for side in (min, max)]
        family = identify(network)
        self.grid = family.grid if family and min(family.grid, default=1) > 1 else None
        self._carriers = list(dict.fromkeys(network.layout.carriers))
        self._ends = holders(network)
        self._shared = [self._ends[mode] for mode in network.output if len(self._ends[mode]) > 1]

    def _numbered(self, labels: list[object]) -> Groups:
        """Parts with no mode are left out, and so are cores that would share a mode with another part."""
        for first, *others in self._shared:
            for core in others:
                if labels[core] != labels[first]:
                    labels[core] = None
        used = dict.fromkeys(labels[c] for c in self.network.layout.carriers if labels[c] is not None)
        number = {label: n for n, label in enumerate(used)}
        return tuple(number.get(label, LEFT_OUT) for label in labels)

    def branches(self, count: int, singles: int = 0, fraction: float = 1.0) -> Groups:
        """From the leaves up, cut a branch off as soon as it has this fraction of its share of the modes that
        are left. The last part takes all the rest."""
        weights = list(self.weights)
        left = sum(weights)
        tops = set()
        for core, parent in self.parents.items():
            single = singles > 0 and weights[core] > 0
            share = left * fraction / count if count > 1 else left
            if single or parent < 0 or weights[core] >= share - 1e-9 > 0:
                tops.add(core)
                left -= weights[core]
                if single:
                    singles -= 1
                elif count > 1:
                    count -= 1
            else:
                weights[parent] += weights[core]
        labels: list[object] = [None] * len(weights)
        for core, parent in reversed(self.parents.items()):
            labels[core] = core if core in tops else labels[parent]
        return self._numbered(labels)

    def runs(self, count: int, singles: int = 0, side: Side = min) -> Groups:
        """Runs of neighbouring modes, each with the cores above it. That keeps loops that `branches` cuts."""
        shared = max(1, len(self._carriers) - singles)
        labels = [n * count // shared for n in range(shared)]
        return self._above([*labels, *range(count, count + singles)], side)

    def shifted(self, groups: Groups) -> Iterator[Groups]:
        """The cuts into runs in which one run takes a core or two with modes from the next, around a ring."""
        labels = [groups[core] for core in self._carriers]
        for end, side, shift in itertools.product(range(len(labels)), (min, max), (0, 1, -1, 2, -2)):
            if labels[end - 1] != labels[end]:
                moved = list(labels)
                for place in range(min(end, end + shift), max(end, end + shift)):
                    moved[place % len(labels)] = labels[end - 1 if shift > 0 else end]
                yield self._above(moved, side)

    def _above(self, of_carriers: list[int], side: Side) -> Groups:
        """From the parts of the cores with modes, layer by layer. `side` picks for a core above two parts."""
        network = self.network
        labels = dict(zip(self._carriers, of_carriers))
        layer = self._carriers
        while layer:
            below = defaultdict(list)
            for core in layer:
                for other in (each for index in network.cores[core] for each in self._ends[index]):
                    if other not in labels:
                        below[other].append(labels[core])
            labels |= {core: side(found) for core, found in below.items()}
            layer = list(below)
        return self._numbered([labels.get(core) for core in range(len(network.cores))])

    def tiles(self, down: int, across: int, singles: int = 0) -> Groups:
        """Rectangles of a grid. The singles are its last cores."""
        assert self.grid
        rows, columns = self.grid
        cells = itertools.product(range(rows), range(columns))
        labels: list[object] = [(y * down // rows, x * across // columns) for y, x in cells]
        return self._numbered(labels[: len(labels) - singles] + list(range(singles)))

    def tilings(self) -> Iterator[tuple[int, int]]:
        """How many tiles down and across, for nearly square tiles. None unless it is a grid."""
        rows, columns = self.grid or (0, 0)
        for down, across in itertools.product(range(1, rows // 2 + 1), range(1, columns // 2 + 1)):
            if abs(down - across * rows / columns) <= max(1, rows / columns):
                yield down, across
