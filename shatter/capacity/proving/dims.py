"""Lower bounds on dim, and on vc-indices where the same argument gives both."""

import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

from shatter.capacity.proving.cuts import Cutter
from shatter.capacity.proving.embedding import from_subnetwork, inner_trees
from shatter.capacity.proving.formats import Format, formats_in
from shatter.capacity.proving.upper import dim_ceiling
from shatter.capacity.proving.widening import widened
from shatter.checker.lemmas.foundations import CrossInterpolation, DiagonalCores, JacobianRank
from shatter.checker.lemmas.parts import OuterProduct
from shatter.checker.lemmas.step import DIM, Step
from shatter.checker.modular_rank import generic_rank_seconds
from shatter.model.errors import LimitError
from shatter.model.network import Network
from shatter.networks.cutting import cut
from shatter.networks.families import Family
from shatter.networks.gauge import reduced, tree_dimension
from shatter.networks.graph import bond_ends
from shatter.networks.identifying import identify

# The longest rank that is taken, in the cost model and not on a clock.
WHOLE_SECONDS = 8.0
PART_SECONDS = 1.5
_INSTANT_SECONDS = 0.05  # a rank this quick is taken before any formula is tried
MINIATURE_PARAMETERS = 400  # at most, so that its rank and its annealing are quick
_POINT = Family("rank-one", (1,), ()).network


def best(steps: Iterable[Step | None]) -> Step:
    """The first of the largest."""
    return max(filter(None, steps), key=lambda step: step.value)


def expected_dim(network: Network) -> int:
    """dim as a rule: every bond on two cores sheds its gauge, also one that closes a loop."""
    plain = reduced(network)
    ceiling = dim_ceiling(network).value
    ends = bond_ends(plain).items()
    if any(len(cores) > 2 for _, cores in ends):
        return ceiling
    gauge = len(plain.cores) - 1 + sum(plain.sizes[bond] ** 2 - 1 for bond, _ in ends)
    return max(1, min(ceiling, plain.parameters - gauge))


@cache
def rank_seconds(network: Network, rows: int | None = None) -> float:
    """The modelled time of `by_rank`, or infinity if it is past the limits."""
    try:
        return generic_rank_seconds(network, _rows(network, rows))
    except LimitError:
        return math.inf


def by_rank(network: Network, rows: int | None = None) -> Step:
    """A lower bound on dim: the Jacobian's rank, on as many rows as dim can be, or on at most `rows`."""
    return JacobianRank(_rows(network, rows)).apply(network, DIM)


def _rows(network: Network, most: int | None) -> int:
    ceiling = dim_ceiling(network).value
    return min(ceiling, most or ceiling)


def lifted(step: Step, small: Format, large: Format, network: Network, slices: bool = True) -> Step | None:
    """A bound on `small` as one on the network, which contains `large`."""
    modes = large.place(small)
    return widened(step, network, large.hosts(network, modes), modes, slices) if modes else None


def on_trees(network: Network, quantity: str) -> Step:
    """Cross interpolation, on the network itself or on the largest tree found in it."""
    trees = [network] if tree_dimension(network) else inner_trees(network)
    return from_subnetwork(best(CrossInterpolation().apply(tree, quantity) for tree in trees), network)


def by_formulas(network: Network, quantity: str) -> Iterator[Step | None]:
    """The bounds on vc-indices or dim that need no numbers, for a network that is not a tree."""
    yield on_trees(network, quantity)
    yield widened(CrossInterpolation().apply(_POINT, quantity), network, network.layout.carriers[:1], [0])
    for large in formats_in(network):
        if large.name != "cp":
            continue
        ranks = sorted({min(size, large.rank) for size in large.shape[2:]} - {1})
        for rank in {*ranks[:2], *ranks[-2:]}:
            small = Format("cp", tuple(size for size in large.shape if size >= rank), rank)
            yield lifted(DiagonalCores().apply(small.family.network, quantity), small, large, network)


def miniatures(network: Network) -> Iterator[tuple[Format, Format]]:
    """A small CP tensor or ring for each that the network contains, with that one. It has far more entries
    than parameters, so that its slices are fully free."""
    if network.parameters <= MINIATURE_PARAMETERS:
        return
    for large in formats_in(network):
        if large.name not in ("cp", "tr") or (least := min(large.shape)) == 1:
            continue
        freedom = large.rank ** (2 if large.name == "tr" else 1)
        d = min(least, large.rank + 1)
        p = min(4, len(large.shape))
        while d ** (p - 3) < freedom and p < len(large.shape):
            p += 1
        while d ** (p - 1) < p * freedom and d < least and p * (d + 1) * freedom <= MINIATURE_PARAMETERS:
            d += 1
        yield Format(large.name, (d,) * p, large.rank), large


def _from_miniatures(network: Network) -> Iterator[Step | None]:
    for small, large in miniatures(network):
        if rank_seconds(small.family.network) < 1:
            yield lifted(by_rank(small.family.network), small, large, network)


def _from_corner(network: Network, seconds: float) -> Step | None:
    """The rank of the largest corner of a grid that is quick, and then slices."""
    if not (whole := identify(network)) or not whole.grid:
        return None
    rows, columns = whole.grid

    def corner(height: int, width: int) -> tuple[Network, list[int]]:
        cells = [y * columns + x for y, x in itertools.product(range(height), range(width))]
        return replace(whole, shape=tuple(whole.shape[c] for c in cells), grid=(height, width)).network, cells

    def next_larger(height: int, width: int) -> tuple[int, int] | None:
        for sides in sorted([(height + 1, width), (height, width + 1)], key=max):
            if sides[0] <= rows and sides[1] <= columns and rank_seconds(corner(*sides)[0]) <= seconds:
                return sides
        return None

    if not (sides := next_larger(1, 1)):
        return None
    while larger := next_larger(*sides):
        sides = larger
    inner, cells = corner(*sides)
    return widened(by_rank(inner), network, cells, cells)


class Dims:
    """The best bound on dim of a network and of its parts, each found once."""

    def __init__(self) -> None:
        self._steps: dict[Network, Step] = {}

    def estimate(self, part: Network) -> int:
        """What `prove` will give, as a rule, without the work of a rank."""
        if found := tree_dimension(part):
            return found
        # Hyperedges other than CP's have more gauge than is expected, so a quick rank is worth its time.
        unknown = part.spine is None and any(len(cores) > 2 for cores in bond_ends(part).values())
        if rank_seconds(part) > PART_SECONDS or (unknown and rank_seconds(part) <= _INSTANT_SECONDS):
            return self.prove(part).value
        return expected_dim(part)

    def prove(self, network: Network, seconds: float = PART_SECONDS) -> Step:
        if network not in self._steps:
            self._steps[network] = best(self.candidates(network, seconds))
        return self._steps[network]

    def _patches(self, network: Network) -> Step | None:
        """The best outer product of parts whose ranks are quick."""
        cutter = Cutter(network)
        options = []
        counts = (count for count in (2, 3, 4, 6, 8, 12, 16, 24, 32, 64) if 3 * count <= len(network.cores))
        tilings = itertools.starmap(cutter.tiles, cutter.tilings())
        for groups in itertools.chain(tilings, map(cutter.branches, counts)):
            parts = [part.network for part in cut(network, groups)]
            quick = (tree_dimension(part) or rank_seconds(part) <= PART_SECONDS for part in parts)
            if len(parts) > 1 and all(quick):
                options.append((sum(map(self.estimate, parts)), groups, parts))
                if len(options) == 3:
                    break
        if not options:
            return None
        _, groups, parts = max(options, key=lambda option: option[0])
        return OuterProduct(groups).apply(network, DIM, *map(self.prove, parts))

    def candidates(self, network: Network, seconds: float) -> Iterator[Step | None]:
        """The quickest first, until one has what is expected."""
        if tree_dimension(network):
            yield on_trees(network, DIM)
            return
        if rank_seconds(network) > _INSTANT_SECONDS:
            for step in itertools.chain(by_formulas(network, DIM), _from_miniatures(network)):
                yield step
                if step and step.value >= expected_dim(network):
                    return
        if rank_seconds(network) <= seconds:
            with contextlib.suppress(LimitError):
                yield by_rank(network)
                return
        if seconds > PART_SECONDS:
            yield _from_corner(network, seconds)
            yield self._patches(network)
