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
    queue, missing, tried = deque(start), wanted - set(start), set[int]()
    while queue and missing:
        core = queue.popleft()
        for bond in network.cores[core]:
            if bond in ends and bond not in tried and room[bond] >= size:
                tried.add(bond)
                new = [other for other in ends[bond] if other not in came_by]
                came_by.update(dict.fromkeys(new, (bond, core)))
                queue.extend(new)
                missing.difference_update(new)
    route = set()
    for core in () if missing else wanted:
        while way := came_by[core]:
            came_by[core], (bond, core) = None, way
            route.add(bond)
    return None if missing else route


@lru_cache(maxsize=64)
def _containment(
    inner: Network, network: Network, hosts: tuple[int, ...], modes: tuple[int, ...]
) -> Containment | None:
    room, ends, places = list(fused(network).sizes), bond_ends(network), holders(network)
    outer = {index: network.output[mode] for index, mode in zip(inner.output, modes)}
    routes: list[tuple[int, ...]] = [()] * len(inner.sizes)
    for index, cores in holders(inner).items():
        if (size := inner.sizes[index]) > 1:
            start = places[outer[index]] if index in outer else [hosts[cores[0]]]
            if (route := _route(network, ends, room, size, start, {hosts[core] for core in cores})) is None:
                return None
            routes[index] = tuple(sorted(route))
            for carrier in route | ({outer[index]} if index in outer else set()):
                room[carrier] //= size
    return Containment(hosts, modes, tuple(routes)) if all(room) else None


def contained(
    step: Step, network: Network, hosts: Sequence[int] | None = None, modes: Sequence[int] | None = None
) -> Step | None:
    """The same bound on `network`, if routes are found for this placing of the step's cores and modes. By
    default each keeps its number."""
    if step.network == network:
        return step
    hosts, modes = hosts or range(len(step.network.cores)), modes or range(len(step.network.output))
    lemma = _containment(step.network, network, tuple(hosts), tuple(modes))
    return lemma.apply(network, step.quantity, step) if lemma else None


def _stars_first(network: Network) -> list[int]:
    """First the bonds of cores whose neighbours are all unused, as such a core keeps all its entries."""
    ends, used, first = bond_ends(network), set[int](), list[int]()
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
    return Network(
        cores, network.output, tuple(size if i in kept else 1 for i, size in enumerate(network.sizes))
    )


@lru_cache(maxsize=256)
def inner_trees(network: Network) -> list[Network]:
    """Large tree networks that this one contains, with the same cores and modes: along a path through all
    the cores if one is found, on the widest bonds, and on stars."""
    network = fused(network)
    shared = (
        set(network.cores[a]) & set(network.cores[b]) for a, b in pairwise(covering_path(network) or ())
    )
    modes = set(network.output)
    path = [max(common - modes, key=network.sizes.__getitem__) for common in shared]
    return list(dict.fromkeys(_tree_inside(network, first) for first in (path, [], _stars_first(network))))
