"""Upper bounds: the best way to fix the gauge, and the fewest points that each count excludes."""

import math
from functools import lru_cache

from shatter.capacity.proving.bisection import last_holding
from shatter.checker.lemmas import counts
from shatter.checker.lemmas.constrained import NoNegativeEntry, Untying, has_no_negative_entry
from shatter.checker.lemmas.counts import Edges
from shatter.checker.lemmas.step import DIM, Step
from shatter.model.network import Network
from shatter.networks.gauge import is_rank_one, reduced, shed
from shatter.networks.graph import Components, holders
from shatter.networks.variants import root_of


def _heaviest_tree(network: Network) -> list[dict[int, int]]:
    """For each core, its neighbours in a spanning tree that sheds the most, and what each edge sheds."""
    pairs = {(cores[0], other) for cores in holders(network).values() for other in cores[1:]}
    pairs |= {(0, other) for other in range(1, len(network.cores))}
    weights = {(a, b): min(shed(network, a, b), shed(network, b, a)) for a, b in sorted(pairs)}
    joined = Components()
    near: list[dict[int, int]] = [{} for _ in network.cores]
    for (a, b), weight in sorted(weights.items(), key=lambda item: -item[1]):
        if joined.root(a) != joined.root(b):
            joined.merge([a, b])
            near[a][b] = near[b][a] = weight
    return near


def _outwards(near: list[dict[int, int]], root: int) -> list[tuple[int, int]]:
    edges = [(child, root) for child in near[root]]
    for core, parent in edges:
        edges += [(child, core) for child in near[core] if child != parent]
    return edges


@lru_cache(maxsize=256)
def gauge_edges(network: Network) -> Edges:
    """The root is the core that leaves the free entries most unevenly spread, which gives the least count."""
    network = reduced(root_of(network).network)
    if not network.is_plain:
        return ()
    near = _heaviest_tree(network)
    sizes = network.layout.sizes

    def loss(core: int, weight: int) -> float:
        return math.lgamma(sizes[core] + 1) - math.lgamma(sizes[core] - weight + 1)

    gains = {0: 0.0}
    for child, parent in _outwards(near, 0):
        gains[child] = gains[parent] + loss(child, near[child][parent]) - loss(parent, near[child][parent])
    return tuple(reversed(_outwards(near, max(gains, key=gains.__getitem__))))


@lru_cache(maxsize=1024)
def dim_ceiling(network: Network) -> Step:
    """The best upper bound on dim: the parameters less the gauge, or the number of the tensor's entries."""
    lemmas = counts.Gauge(gauge_edges(network)), counts.Entries()
    found = [lemma.apply(network, DIM) for lemma in lemmas]
    if not network.is_plain:
        found.append(Untying().apply(network, DIM, dim_ceiling(network.untied)))
    return min(found, key=lambda step: step.value)


def _variables(network: Network) -> tuple[Edges, list[int], list[int]]:
    """The edges that fix the gauge, the free entries of each block, and the degree of W in them."""
    edges = gauge_edges(network)
    return edges, counts.free_entries(network, edges), counts.degrees(network)


def warren_bound(network: Network) -> Step:
    """The upper bound on the pseudo-dimension that Warren's count of sign patterns gives."""
    edges, free, degrees = _variables(network)
    start = max(3, sum(free))
    points = 1 + last_holding(lambda n: not counts.warren_excludes(n, free, degrees), start, start)
    return counts.Warren(edges, points).apply(network, "pseudo-dense")


def upper_bounds(network: Network) -> list[Step]:
    """On dim and on the capacities. Of equal bounds, the simpler is first."""
    edges, free, degrees = _variables(network)
    points = 1 + last_holding(
        lambda n: counts.nearest_points_bits(n, free, degrees) > n, sum(free), sum(free)
    )
    lemmas = counts.Entries(), counts.NearestPoints(edges, points)
    found = [dim_ceiling(network), *(lemma.apply(network, "pseudo-dense") for lemma in lemmas)]
    if is_rank_one(network):
        found.append(counts.Parity().apply(network, "vc-indices"))
    if not network.is_plain:
        # Each bound is stated for entries too, since there it holds for a Born machine as well.
        for step in upper_bounds(network.untied):
            quantities = [each for each in (step.quantity, "pseudo-indices") if step.gives(each, "upper")]
            found += [Untying().apply(network, quantity, step) for quantity in quantities]
        if has_no_negative_entry(network):
            found.append(NoNegativeEntry().apply(network, "vc-indices"))
    return found
