"""The order in which a network and its points are contracted, two tensors at a time.

The order comes from opt_einsum and affects only the cost. Which indices each step keeps is decided here.
"""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from opt_einsum.paths import ssa_greedy_optimize

from shatter.trusted import limits, work
from shatter.trusted.network import Network

POINT = -1
"""The index that runs over the points. It is never summed."""

Indices = frozenset[int]


@dataclass(frozen=True)
class Plan:
    """Tensors are numbered: the cores, the points' blocks, all-ones vectors, then one result per step.

    An all-ones vector closes each summed index that lies on one core only. Summed indices of size 1 are
    left out. The last tensor has the index `POINT` alone.
    """

    indices: tuple[Indices, ...]
    ones: tuple[int, ...]
    steps: tuple[tuple[int, int], ...]


def _pair_order(inputs: list[Indices], kept: Indices, sizes: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Pairs to contract, smallest result first; each result takes the next number."""
    sharing = Counter(index for indices in set(inputs) for index in indices)
    pairs = sum(count * (count - 1) // 2 for count in sharing.values())
    limits.require_within(pairs, limits.PLAN_PAIRS, "pairs of cores that share an index")
    if len(inputs) == 1:
        return []

    def result_size(size: int, _a: int, _b: int, _result: Indices, a: Indices, b: Indices) -> int:
        work.spend(10_000 + 200 * (len(a) + len(b)))
        limits.require_within(size.bit_length(), 1024, "bits in the size of an intermediate tensor")
        return size

    return list(ssa_greedy_optimize(inputs, kept, dict(enumerate(sizes)), cost_fn=result_size))


@lru_cache(maxsize=32)
def contraction_plan(network: Network, kind: str) -> Plan:
    """Plan ⟨W(θ), X_i⟩ for points of the given kind. Only `dense` points involve the full tensor."""
    limits.require_within(network.parameters, limits.PARAMETERS, "parameters")
    modes, count = set(network.output), len(network.cores)
    indices = [frozenset(i for i in core if i in modes or network.sizes[i] > 1) for core in network.cores]
    ones = [i for core in indices for i in sorted(core) if network.degrees[i] == 1 and i not in modes]
    blocks = [network.output] if kind == "dense" else [(mode,) for mode in network.output]
    indices += [frozenset((POINT, *block)) for block in blocks] + [frozenset((i,)) for i in ones]
    uses = Counter(index for tensor in indices for index in tensor)
    steps = []

    def contract(a: int, b: int) -> int:
        limits.require_within(max(len(indices[a]), len(indices[b])), limits.AXES, "axes of one tensor")
        work.spend(10_000 + 500 * (len(indices[a]) + len(indices[b])))
        uses.subtract([*indices[a], *indices[b]])
        indices.append(frozenset(i for i in indices[a] | indices[b] if i == POINT or uses[i] > 0))
        uses.update(indices[-1])
        steps.append((a, b))
        return len(indices) - 1

    # A core waits with the vectors that belong to it until the order reaches it.
    items = [[c] for c in range(count)]
    home = {index: c for c, core in enumerate(network.cores) for index in core}
    vectors = [] if kind == "dense" else list(enumerate(network.output, count))
    vectors += enumerate(ones, count + len(blocks))
    for tensor, index in vectors:
        items[home[index]].append(tensor)
    private = {index for _, index in vectors if network.degrees[index] == 1} | {POINT}

    def merge(tensors: list[int]) -> int:
        result, *rest = tensors
        for tensor in rest:
            result = contract(result, tensor)
        return result

    # Dense points come last: W is then built once for all of them, and the large steps are matrix products.
    kept = frozenset(modes if kind == "dense" else ())
    for pair in _pair_order([indices[item[0]] - private for item in items], kept, network.sizes):
        first, second = sorted((items[i] for i in pair), key=len)
        a = merge(first)
        if kind == "indices" and POINT in indices[a] and indices[a] - {POINT} <= indices[second[0]]:
            # Selecting the slice before meeting the core keeps a sparse chain at one entry per point.
            items.append([merge([a, *reversed(second)])])
        else:
            items.append([contract(a, merge(second))])
    merge(items[-1] + [count] * (kind == "dense"))
    if indices[-1] != {POINT} or sorted(n for step in steps for n in step) != list(range(len(indices) - 1)):
        raise RuntimeError("the order of contraction does not use every tensor exactly once")
    return Plan(tuple(indices), tuple(ones), tuple(steps))
