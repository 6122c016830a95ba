"""Lower bounds on dim, and on vc-indices where the same argument gives both."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

from shatter.capacity.proving.bisection import bracket
from shatter.capacity.proving.cuts import Cutter, Groups, PartShapes, is_layered
from shatter.capacity.proving.embedding import from_subnetwork, inner_trees
from shatter.capacity.proving.formats import Format, formats_in
from shatter.capacity.proving.upper import dim_ceiling
from shatter.capacity.proving.widening import widened
from shatter.checker.lemmas.foundations import CrossInterpolation, DiagonalCores, EmptySet, JacobianRank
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
_MINIATURE_SECONDS = 1.0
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


@lru_cache(maxsize=4096)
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


def _miniature(large: Format, rank: int) -> Format:
    """A small CP tensor or ring. It has far more entries than parameters, so its slices are fully free."""
    least = min(large.shape)
    freedom = rank ** (2 if large.name == "tr" else 1)
    d = min(least, rank + 1)
    p = min(4, len(large.shape))
    while d ** (p - 3) < freedom and p < len(large.shape):
        p += 1
    while d ** (p - 1) < p * freedom and d < least and p * (d + 1) * freedom <= MINIATURE_PARAMETERS:
        d += 1
    return Format(large.name, (d,) * p, rank)


def miniatures(network: Network, fits: Callable[[Network], bool]) -> Iterator[tuple[Format, Format]]:
    """For each CP tensor or ring that the network contains: a small one of the largest rank that `fits`, and
    that one."""
    for large in formats_in(network) if network.parameters > MINIATURE_PARAMETERS else ():
        if large.name in ("cp", "tr") and min(large.shape) > 1:

            def rank_fits(rank: int, large: Format = large) -> bool:
                return fits(_miniature(large, rank).family.network)

            rank = large.rank if rank_fits(large.rank) else bracket(rank_fits, 1, large.rank)[0]
            if rank > 1:
                yield _miniature(large, rank), large


class _Plan(NamedTuple):
    """A bound on dim that takes a rank or more. It is `hoped` to be this large, and `prove` gives it."""

    hoped: int
    prove: Callable[[], Step | None]


def _by_inner_rank(inner: Network, lift: Callable[[Step], Step | None]) -> _Plan:
    """The rank of a network that ours contains. `lift` carries a bound on that one to ours."""
    hoped = lift(Step(inner, DIM, expected_dim(inner), EmptySet()))
    return _Plan(hoped.value if hoped else 0, lambda: lift(by_rank(inner)))


def _from_miniatures(network: Network) -> Iterator[_Plan]:
    for small, large in miniatures(network, lambda inner: rank_seconds(inner) < _MINIATURE_SECONDS):
        yield _by_inner_rank(small.family.network, partial(lifted, small=small, large=large, network=network))


def _corner(network: Network, seconds: float) -> Iterator[_Plan]:
    """The rank of the largest corner of a grid that is quick, and then slices."""
    if not (whole := identify(network)) or not whole.grid:
        return
    rows, columns = whole.grid

    def corner(height: int, width: int) -> tuple[Network, list[int]]:
        cells = [y * columns + x for y, x in itertools.product(range(height), range(width))]
        return replace(whole, shape=tuple(whole.shape[c] for c in cells), grid=(height, width)).network, cells

    def next_larger(height: int, width: int) -> tuple[int, int] | None:
        for sides in sorted([(height + 1, width), (height, width + 1)], key=max):
            if sides[0] <= rows and sides[1] <= columns and rank_seconds(corner(*sides)[0]) <= seconds:
                return sides
        return None

    if sides := next_larger(1, 1):
        while larger := next_larger(*sides):
            sides = larger
        inner, cells = corner(*sides)
        yield _by_inner_rank(inner, lambda step: widened(step, network, cells, cells))


def _narrower(network: Network, seconds: float) -> Iterator[_Plan]:
    """The rank at the largest sizes where it is quick, and then slices.

    So dim does not fall where the network's own rank becomes too slow. One plan puts large modes first, and
    another large bonds.
    """
    largest_mode = max(network.shape)
    largest_bond = max((network.sizes[bond] for bond in bond_ends(network)), default=1)

    def within(modes: int, bonds: int) -> Network:
        limits = (modes if index in network.modes else bonds for index in range(len(network.sizes)))
        return replace(network, sizes=tuple(map(min, network.sizes, limits)))

    def is_quick(modes: int, bonds: int) -> bool:
        return rank_seconds(within(modes, bonds)) <= seconds

    def most_modes(bonds: int) -> int:
        return bracket(lambda modes: is_quick(modes, bonds), 2, largest_mode + 1)[0]

    def most_bonds(modes: int) -> int:
        return bracket(lambda bonds: is_quick(modes, bonds), 2, largest_bond + 1)[0]

    if is_quick(2, 2):
        modes = most_modes(2)
        bonds = most_bonds(2)
        lift = partial(
            widened, network=network, hosts=range(len(network.cores)), modes=range(len(network.shape))
        )
        for inner in dict.fromkeys([within(most_modes(bonds), bonds), within(modes, most_bonds(modes))]):
            yield _by_inner_rank(inner, lift)


def has_hidden_gauge(network: Network) -> bool:
    """Whether dim may well be less than expected, as with layers, or hyperedges other than CP's."""
    has_hyperedge = any(len(cores) > 2 for cores in bond_ends(network).values())
    return is_layered(network) or (has_hyperedge and network.spine is None)


@lru_cache(maxsize=4096)
def estimated_dim(part: Network, narrows: bool = False) -> int:
    """What `proved_dim` will give, as a rule, without the work of a long rank."""
    if found := tree_dimension(part):
        return found
    seconds = rank_seconds(part)
    if seconds > PART_SECONDS:
        plans = _narrower(part, PART_SECONDS) if narrows else ()
        return max([proved_dim(part).value, *(plan.hoped for plan in plans)])
    return (
        proved_dim(part).value
        if seconds <= _INSTANT_SECONDS and has_hidden_gauge(part)
        else expected_dim(part)
    )


def _patches(network: Network, seconds: float) -> Iterator[_Plan]:
    """The outer products of parts whose ranks are quick, for the first few cuts that have such parts."""
    cutter = Cutter(network)
    shapes = PartShapes(network)

    def prove(groups: Groups) -> Step:
        dims = (proved_dim(part.network) for part in cut(network, groups))
        return OuterProduct(groups).apply(network, DIM, *dims)

    def are_quick(groups: Groups) -> bool:
        parts = shapes.of(groups)
        return len(parts) > 1 and all(tree_dimension(x) or rank_seconds(x) <= seconds for x in parts)

    counts = (count for count in (2, 3, 4, 6, 8, 12, 16, 24, 32, 64) if 3 * count <= len(network.cores))
    tilings = itertools.starmap(cutter.tiles, cutter.tilings())
    for groups in itertools.islice(
        filter(
            are_quick,
            itertools.chain(tilings, (way(count, 0) for count in counts for way in cutter.ways[::-1])),
        ),
        3,
    ):
        yield _Plan(1 + sum(estimated_dim(part) - 1 for part in shapes.of(groups)), partial(prove, groups))


def _plans(network: Network, seconds: float) -> Iterator[_Plan]:
    """Bounds with no rank that takes longer than this."""
    if rank_seconds(network) <= seconds:
        yield _Plan(expected_dim(network), partial(by_rank, network))
    else:
        yield from _narrower(network, seconds)
        yield from _corner(network, seconds)
        yield from _patches(network, min(seconds, PART_SECONDS))


def _at_once(network: Network) -> Step:
    """The best bound on dim that takes no long rank."""
    if tree_dimension(network):
        return on_trees(network, DIM)
    if rank_seconds(network) <= _INSTANT_SECONDS:
        return by_rank(network)
    known = EmptySet().apply(network, DIM)
    for step in by_formulas(network, DIM):
        if not _may_gain(known := best([known, step])):
            break
    return _improved(known, _from_miniatures(network))


def _may_gain(known: Step) -> bool:
    """Whether a longer rank may raise this bound on dim."""
    is_exact = tree_dimension(known.network) or isinstance(known.lemma, JacobianRank)
    return not is_exact and known.value < expected_dim(known.network)


def _improved(known: Step, plans: Iterator[_Plan]) -> Step:
    """The known bound, or that of the most hopeful plan if it is better. No plan is made without need."""
    plan = max(plans, key=lambda plan: plan.hoped, default=None) if _may_gain(known) else None
    return best([known, plan.prove()]) if plan and plan.hoped > known.value else known


def dim_steps(network: Network, seconds: float) -> Iterator[Step]:
    """Ever better bounds on dim, the quickest first."""
    yield (known := _at_once(network))
    yield (known := _improved(known, _narrower(network, _INSTANT_SECONDS)))
    yield _improved(known, _plans(network, seconds))


@lru_cache(maxsize=1024)
def proved_dim(part: Network, narrows: bool = False) -> Step:
    """The best bound on the dim of a part. If its rank is slow and it `narrows`, a smaller one is taken."""
    known = _at_once(part)
    if tree_dimension(part):
        return known
    if rank_seconds(part) <= PART_SECONDS:
        return by_rank(part) if _may_gain(known) else known
    return _improved(known, _narrower(part, PART_SECONDS)) if narrows else known
