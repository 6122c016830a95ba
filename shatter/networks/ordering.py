"""A cheap order in which to contract a network with its points. It affects the cost and never a value."""

from collections import Counter
from functools import reduce
from typing import Any

from opt_einsum.paths import greedy

from shatter.model import limits
from shatter.model.contraction import POINT, Contraction
from shatter.model.network import Network
from shatter.model.polling import poll


def _result_size(size: int, _a: int, _b: int, _result: Any, a: frozenset[int], b: frozenset[int]) -> int:
    poll()
    limits.require_within(size.bit_length(), 1024, "bits in the size of an intermediate tensor")
    return size


def _pairs(tensors: Any, kept: Any, sizes: Any) -> list[tuple[int, ...]]:
    """Places in a list of tensors, smallest result first. Each pair leaves it, and its result goes last."""
    sharing = Counter(index for indices in set(tensors) for index in indices)
    pairs = sum(count * (count - 1) // 2 for count in sharing.values())
    limits.require_within(pairs, limits.PLAN_PAIRS, "pairs of cores that share an index")
    cost: Any = _result_size
    return list(greedy(tensors, kept, sizes, cost_fn=cost)) if len(tensors) > 1 else []


def contraction_order(network: Network, kind: str) -> list[tuple[int, int]]:
    """Steps for a `Contraction`. Only `dense` points involve the full tensor."""
    trial = Contraction(network, kind)
    count = len(network.cores)
    # A core waits with the vectors that belong to it until the order reaches it.
    waiting = [[c] for c in range(count)]
    home = {index: c for c, core in enumerate(network.cores) for index in core}
    vectors = [] if kind == "dense" else list(enumerate(network.output, count))
    vectors += enumerate(trial.ones[:-1], count + len(trial.blocks))
    for tensor, index in vectors:
        waiting[home[index]].append(tensor)
    private = {index for _, index in vectors if network.degrees[index] == 1}
    # Dense points come last: W is then built once for all of them, and the large steps are matrix products.
    kept = frozenset(network.output if kind == "dense" else ())
    for pair in _pairs(
        [core - private for core in trial.indices[:count]], kept, dict(enumerate(network.sizes))
    ):
        first, second = sorted((waiting[place] for place in pair), key=len)
        del waiting[max(pair)], waiting[min(pair)]
        a = reduce(trial.contract, first)
        if (
            kind == "indices"
            and POINT in (own := trial.indices[a])
            and own - {POINT} <= trial.indices[second[0]]
        ):
            # Selecting the slice before meeting the core keeps a sparse chain at one entry per point.
            waiting.append([reduce(trial.contract, reversed(second), a)])
        else:
            waiting.append([trial.contract(a, reduce(trial.contract, second))])
    reduce(trial.contract, waiting[-1] + [count] * (kind == "dense"))
    return trial.steps
