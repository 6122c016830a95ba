"""Carrying a bound to a network that contains another: finding routes, and the trees that a network holds."""

from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from shatter.checker.lemmas.containment import Containment
from shatter.checker.lemmas.step import Step
from shatter.model.network import Network
from shatter.networks.gauge import fused
from shatter.networks.graph import bond_ends, covering_path, holders, spanning_forest, widest_first


def _route(
    network: Network,
    ends: dict[int, list[int]],
    room: list[int],
    size: int,
    start: list[int],
    wanted: set[int],
) -> set[int] | None:
    """Bonds with room for `size` that join the wanted cores to those at the start, by shortest ways."""
    came_by: dict[int, tuple[int, int] | None] = dict.fromkeys(start)
    queue = deque(start)
    missing = wanted - set(start)
    tried: set[int] = set()
    while queue and missing:
        core = queue.popleft()
        for bond in network.cores[core]:
            if bond in ends and bond not in tried and room[bond] >= size:
                tried.add(bond)
                new = [other for other in ends[bond] if other not in came_by]
                came_by.update(dict.fromkeys(new, (bond, core)))
                queue.extend(new)
                missing.difference_update(new)
    if missing:
        return None
    route = set()
    for core in wanted:
        while way := came_by[core]:
            came_by[core] = None  # so that no way is walked twice
            bond, core = way
            route.add(bond)
    return route


@lru_cache(maxsize=64)
def _containment(
    inner: Network, network: Network, hosts: tuple[int, ...], modes: tuple[int, ...]
) -> Containment | None:
    room = list(fused(network).sizes)
    ends = bond_ends(network)
    places = holders(network)
    outer = {index: network.output[mode] for index, mode in zip(inner.output, modes)}
    routes: list[tuple[int, ...]] = [()] * len(inner.sizes)
    for index, cores in holders(inner).items():
        if (size := inner.sizes[index]) == 1:
            continue
        start = places[outer[index]] if index in outer else [hosts[cores[0]]]
        route = _route(network, ends, room, size, start, {hosts[core] for core in cores})
        if route is None:
            return None
        routes[index] = tuple(sorted(route))
        for bond in route:
            room[bond] //= size
        if index in outer:
            room[outer[index]] //= size
    return Containment(hosts, modes, tuple(routes)) if all(room) else None


def contained(step: Step, network: Network, hosts: Sequence[int], modes: Sequence[int]) -> Step | None:
    """The same bound on `network`, if routes are found for this placing of the step's cores and modes."""
    if step.network == network:
        return step
    lemma = _containment(step.network, network, tuple(hosts), tuple(modes))
    return lemma.apply(network, step.quantity, step) if lemma else None


def from_subnetwork(step: Step, network: Network) -> Step:
    """The same bound on `network`, from its fused form or one of its `inner_trees`. Those keep the numbers of
    its cores and indices, so each bond is its own route, and none has to be searched for."""
    inner = step.network
    if inner == network:
        return step
    routes = tuple(() if i in inner.modes or size == 1 else (i,) for i, size in enumerate(inner.sizes))
    lemma = Containment(tuple(range(len(inner.cores))), tuple(range(len(inner.output))), routes)
    return lemma.apply(network, step.quantity, step)


def _stars_first(network: Network) -> list[int]:
    """First the bonds of cores whose neighbours are all unused, as such a core keeps all its entries."""
    ends = bond_ends(network)
    used: set[int] = set()
    first = []
    for core in sorted(network.cores, key=len, reverse=True):
        bonds = [index for index in core if len(ends.get(index, ())) == 2]
        star = {c for bond in bonds for c in ends[bond]}
        if not star & used:
            used |= star
            first += bonds
    return first


def _tree_inside(network: Network, bonds: list[int]) -> Network:
    """Each mode stays on its first core. Bonds outside the forest get size 1 and stay on one core."""
    forest = spanning_forest(network, [*bonds, *widest_first(network)])
    kept = forest | {mode: [core] for mode, core in zip(network.output, network.layout.carriers)}
    places = {bond: cores[:1] for bond, cores in bond_ends(network).items()} | kept
    cores = tuple(tuple(i for i in core if c in places[i]) for c, core in enumerate(network.cores))
    sizes = tuple(size if index in kept else 1 for index, size in enumerate(network.sizes))
    return Network(cores, network.output, sizes)


@lru_cache(maxsize=256)
def inner_trees(network: Network) -> list[Network]:
    """Large tree networks that this one contains, with the same cores and modes: along a path through all
    the cores if one is found, on the widest bonds, and on stars."""
    network = fused(network)
    neighbours = pairwise(covering_path(network) or ())
    shared = (set(network.cores[a]) & set(network.cores[b]) for a, b in neighbours)
    path = [max(common - network.modes, key=network.sizes.__getitem__) for common in shared]
    return list(dict.fromkeys(_tree_inside(network, first) for first in (path, [], _stars_first(network))))
