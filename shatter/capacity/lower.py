"""Lower bounds on the capacities and dim: formulas and records, then computation if they fall short."""

import contextlib
from dataclasses import replace

from shatter.capacity.blocks import record_bounds
from shatter.capacity.bound import CERTIFIED, COMPUTED, DIM, Bound, best_lower
from shatter.capacity.formats import Format, formats_in
from shatter.capacity.products import product_bound
from shatter.capacity.slices import contained, grid_entries, lifted
from shatter.capacity.stored_records import records
from shatter.capacity.thesis_table import theorem_bounds
from shatter.model.errors import LimitError
from shatter.model.network import Network
from shatter.model.points import KINDS
from shatter.numerics.dimension import dimension
from shatter.runtime.stopping import Overdue, Stop
from shatter.structure.families import identify
from shatter.structure.gauge import free_parameters, inner_tree_dimension, tree_dimension
from shatter.structure.graph import bond_ends

# Seconds of annealing, in the cost model and not on a clock. Small networks must answer at once.
_SMALL_PARAMETERS, _SHORT_SECONDS, _LONG_SECONDS = 128, 0.5, 2.0
_QUICK_PARAMETERS, _LONG = 400, 12
# Designed cores for hyperedges need no annealing, so they are worth trying on larger networks.
_MOST_PARAMETERS, _MOST_WITH_HYPEREDGES = 1200, 6000


def _with_dim(bound: Bound) -> list[Bound]:
    """For a set of entries on which the Jacobian has full rank."""
    return [bound, replace(bound, capacity=DIM)]


def _cp_bounds(cp: Format) -> list[Bound]:
    found = lifted(Bound("vc-indices", 1, "one entry"), replace(cp, shape=(1,) * len(cp.shape)), cp)
    shape = sorted(cp.shape, reverse=True)
    if len(shape) >= 3:
        for rank in {min(size, cp.rank) for size in shape[2:]}:
            small = Format("cp", tuple(size for size in shape if size >= rank), rank)
            size = rank * (sum(small.shape) - len(small.shape) + 1)
            found += lifted(Bound("vc-indices", size, f"diagonal cores of CP rank {rank}"), small, cp)
    return [each for bound in found for each in _with_dim(bound)]


def known_bounds(network: Network) -> list[Bound]:
    """Those that need no computation beyond arithmetic on the sizes."""
    formats = formats_in(network)
    where = "" if tree_dimension(network) else " on a spanning tree"
    found = _with_dim(Bound("vc-indices", inner_tree_dimension(network), f"cross interpolation{where}"))
    found += theorem_bounds(network)
    if (family := identify(network)) and family.name == "peps":
        found += _with_dim(Bound("vc-indices", grid_entries(family), "one entry; slice lemma"))
    for each in formats:
        for record in records():
            own = record.format == each and each.family.network == network
            found += [bound if own else contained(bound) for bound in record_bounds(record, each)]
        found += _cp_bounds(each) if each.name == "cp" else []
    return found + [
        bound for each in formats for kind in KINDS for bound in product_bound(each, f"vc-{kind}")
    ]


def _rank(network: Network, reason: str, stop: Stop) -> list[Bound]:
    rank = stop.unless_overdue(dimension, network)
    return [] if rank is None else [Bound(DIM, rank, reason, COMPUTED)]


def _tangent(network: Network, reason: str, budget: int | None, stop: Stop) -> list[Bound]:
    from shatter.checker.certificate import check_certificate
    from shatter.constructions.anneal import move_seconds
    from shatter.constructions.catalogue import construct

    with contextlib.suppress(LimitError, Overdue):
        seconds = _SHORT_SECONDS if network.parameters <= _SMALL_PARAMETERS else _LONG_SECONDS
        moves = budget or 1 + int(seconds / move_seconds(network, 2 * network.parameters))
        tally = stop.wait_for(lambda: check_certificate(construct(network, "tangent", 0, moves, stop)))
        return _with_dim(Bound("vc-indices", tally.k, reason, CERTIFIED))
    return []


def _miniature(large: Format) -> Format | None:
    """A small CP tensor or ring with far more entries than parameters, so that its slices are fully free."""
    if large.name not in ("cp", "tr") or (least := min(large.shape)) == 1:
        return None
    freedom = large.rank ** (2 if large.name == "tr" else 1)
    d, p = min(least, large.rank + 1), min(4, len(large.shape))
    while d ** (p - 3) < freedom and p < len(large.shape):
        p += 1
    while d ** (p - 1) < p * freedom and d < least and p * (d + 1) * freedom <= _QUICK_PARAMETERS:
        d += 1
    return Format(large.name, (d,) * p, large.rank) if p * d * freedom <= _QUICK_PARAMETERS else None


def _through_miniature(large: Format, budget: int | None, stop: Stop) -> list[Bound]:
    if (small := _miniature(large)) is None:
        return []
    inner = small.family.network
    proved = _rank(inner, f"rank of the Jacobian of {small}", stop)
    if _worth_constructing(inner, known_bounds(inner) + proved):
        proved += _tangent(inner, f"tangent of {small}", budget, stop)
    return [each for bound in proved for each in lifted(bound, small, large)]


def _worth_constructing(network: Network, found: list[Bound]) -> bool:
    reached = best_lower("vc-indices", found).value
    if network.parameters <= _MOST_PARAMETERS:
        return reached < best_lower(DIM, found).value
    hyperedges = any(len(cores) > 2 for cores in bond_ends(network).values())
    return hyperedges and network.parameters <= _MOST_WITH_HYPEREDGES and reached < dim_ceiling(network)


def dim_ceiling(network: Network) -> int:
    """dim is at most this."""
    return min(free_parameters(network), network.entries)


def lower_bounds(network: Network, budget: int | None, stop: Stop) -> list[Bound]:
    """Every lower bound that is known or quickly proved. `budget` is the annealing moves for `tangent`."""
    found = known_bounds(network)
    if best_lower(DIM, found).value == dim_ceiling(network) or stop.due():
        return found
    covered = False
    for large in formats_in(network) if network.parameters > _QUICK_PARAMETERS else ():
        inner = large.family.network
        if dim_ceiling(inner) > best_lower("vc-indices", found).value:
            through = _through_miniature(large, budget, stop)
            found += through if inner == network else map(contained, through)
            covered |= bool(through) and large.name == "tr" and inner == network
    # On a long ring the rest is slow, and its miniature has given as much.
    if stop.due() or (
        covered and not budget and len(set(network.shape)) == 1 and len(network.cores) >= _LONG
    ):
        return found
    found += _rank(network, "rank of the Jacobian", stop)
    if (budget or _worth_constructing(network, found)) and not stop.due():
        found += _tangent(network, "tangent", budget, stop)
    return found
