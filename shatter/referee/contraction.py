"""The values <W(theta), X_i> and their derivatives, by contracting the network with the points.

A tensor is a dict from places to its non-zero entries, and a place has one value for each of the tensor's
indices. Points and constants enter as their numerators; see `Problem.scale`.
"""

import heapq
import operator
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, product
from typing import Any, NamedTuple

from shatter.referee.arithmetic import Batch, spread
from shatter.referee.fields import afford
from shatter.referee.problem import Problem, unravel

Tensor = dict[tuple[int, ...], Any]
Theta = dict[int, Any]  # the entries of theta by position; those left out are zero
BATCH = 128  # points that are evaluated together


class Plan(NamedTuple):
    """`indices` has those of each tensor: the cores, a point's vectors, then the result of each step.

    A step multiplies two tensors that have not been used, and sums the indices that no unused one has.
    """

    indices: list[list[int]]
    steps: list[tuple[int, int]]


def plan_of(problem: Problem) -> Plan:
    """Take the cheapest step each time. Any order would give the same values."""
    if problem.plan:
        return problem.plan
    network = problem.network
    vectors = [network.output] if problem.kind == "dense" else [[n] for n in network.output]
    indices = [*network.cores, *vectors]
    steps = []
    unused = set(range(len(indices)))
    holders: list[set[int]] = [set() for _ in network.sizes]
    for t, own in enumerate(indices):
        for n in own:
            holders[n].add(t)
    offers: list[tuple[int, int, int]] = []

    def offer(a: int, b: int) -> None:
        heapq.heappush(offers, (network.size({*indices[a], *indices[b]}), a, b))

    for a, b in (pair for tensors in holders for pair in pairwise(sorted(tensors))):
        offer(a, b)
    while len(unused) > 1:
        afford(0)
        a, b = heapq.heappop(offers)[1:] if offers else sorted(unused)[:2]
        if a in unused and b in unused:
            new = len(indices)
            both = list(dict.fromkeys(indices[a] + indices[b]))
            for tensors in (unused, *(holders[n] for n in both)):
                tensors -= {a, b}
            steps.append((a, b))
            indices.append([n for n in both if holders[n]])
            unused.add(new)
            for n in indices[new]:
                for other in {min(holders[n]), max(holders[n])}:
                    offer(other, new)
                holders[n].add(new)
    problem.plan = Plan(indices, steps)
    return problem.plan


def picker(wanted: Sequence[int], indices: list[int]) -> Callable[[tuple], tuple]:
    """The function that takes a place over `indices` to its values at the `wanted` ones."""
    axes = [indices.index(n) for n in wanted]
    if len(axes) > 1:
        return operator.itemgetter(*axes)
    return operator.itemgetter(slice(axes[0], axes[0] + 1) if axes else slice(0))


def contract(a: Tensor, on_a: list[int], b: Tensor, on_b: list[int], kept: list[int]) -> Tensor:
    """Multiply the entries that agree on their shared indices, and sum over all indices but the `kept`."""
    if not (a and b):
        return {}
    shared = [n for n in on_a if n in on_b]
    key_a = picker(shared, on_a)
    key_b = picker(shared, on_b)
    key = picker(kept, on_a + on_b)
    matching: dict[tuple, list] = {}
    for at, y in b.items():
        matching.setdefault(key_b(at), []).append((at, y))
    afford(len(a) * len(b) / len(matching) * 1e-6)
    result: Tensor = {}
    for at, x in a.items():
        for other, y in matching.get(key_a(at), ()):
            where = key(at + other)
            result[where] = result[where] + x * y if where in result else x * y
    return result


def point_tensors(problem: Problem, points: Sequence[int]) -> Iterator[Tensor]:
    """The tensors that make up X_i, for all these points at once."""
    for mode, column in enumerate(zip(*(problem.rows[i] for i in points))):
        if problem.kind == "indices":
            values = set(column)
            yield {(a,): Batch(int(x == a) for x in column) if len(values) > 1 else 1 for a in values}
        else:
            shape = problem.network.shape if problem.kind == "dense" else [problem.network.shape[mode]]
            entries = enumerate(zip(*(vector.numerators for vector in column)))
            yield {
                unravel(position, shape): Batch(xs) if len(xs) > 1 else xs[0]
                for position, xs in entries
                if any(xs)
            }


class Values(NamedTuple):
    """Point `points[n]` has `values[n]`, and the derivatives `slopes[n]` at `positions`, with zero
    elsewhere."""

    points: Sequence[int]
    values: Sequence[Any]
    positions: list[int]
    slopes: list[Sequence[Any]]


def evaluate(
    problem: Problem,
    theta: Theta,
    points: Sequence[int],
    slopes: bool = False,
    given: Callable[[Any], Any] = lambda x: x,
    tidy: Callable[[Any], Any] = lambda x: x,
) -> Iterator[Values]:
    """<W(theta), X_i> for these points, a batch at a time, and its derivatives if `slopes` are wanted.

    `given` is applied to each number of the points and constants, and `tidy` to each intermediate result.
    """
    network = problem.network
    (indices, steps) = plan_of(problem)

    def cleaned(tensor: Tensor, change: Callable[[Any], Any]) -> Tensor:
        return {at: y for at, x in tensor.items() if (y := change(x))}

    blocks: dict[int, Tensor] = {block: {} for block in network.free}
    for position, x in theta.items():
        if x:
            block, at = network.entry(position)
            blocks[block][at] = x
    for block, vector in network.constants.items():
        shape = network.block_shape[block]
        blocks[block] = {unravel(j, shape): given(x) for j, x in enumerate(vector.numerators) if x}

    for first in range(0, len(points), BATCH):
        batch = points[first : first + BATCH]
        tensors = [blocks[block] for block in network.blocks]
        tensors += [cleaned(tensor, given) for tensor in point_tensors(problem, batch)]
        inputs = len(tensors)
        for a, b in steps:
            result = contract(tensors[a], indices[a], tensors[b], indices[b], indices[len(tensors)])
            tensors.append(cleaned(result, tidy))

        # The chain rule, from the last step back: `outer[t]` is the derivative of the value by tensor t.
        outer: dict[int, Tensor] = {len(tensors) - 1: {(): given(1)}}
        for t in reversed(range(inputs, len(tensors)) if slopes else ()):
            a, b = steps[t - inputs]
            for own, other in ((a, b), (b, a)):
                if own >= inputs or (own < len(network.cores) and network.blocks[own] in network.start):
                    # Along an index that lies on this tensor alone, the derivative is constant.
                    alone = [n for n in indices[own] if n not in indices[t] + indices[other]]
                    partner = tensors[other]
                    if alone:
                        afford(network.size(alone) * len(partner) // 10**6)
                        rest = list(product(*(range(network.sizes[n]) for n in alone)))
                        partner = {at + more: x for at, x in partner.items() for more in rest}
                    result = contract(outer[t], indices[t], partner, indices[other] + alone, indices[own])
                    outer[own] = cleaned(result, tidy)
            del outer[t]
        gradient: Theta = {}
        for c, block in enumerate(network.blocks):
            for at, x in outer.get(c, {}).items():
                j = network.position(block, at)
                gradient[j] = gradient[j] + x if j in gradient else x

        columns = [spread(x, len(batch)) for x in gradient.values()]
        rows: list[Any] = list(zip(*columns)) or [()] * len(batch)
        yield Values(batch, spread(tensors[-1].get((), given(0)), len(batch)), list(gradient), rows)


def values_at(problem: Problem, theta: Theta, points: Sequence[int], **options: Any) -> list[Any]:
    return [x for batch in evaluate(problem, theta, points, **options) for x in batch.values]


def jacobian_modulo(
    problem: Problem, theta: Theta, points: Sequence[int], columns: Sequence[int], p: int
) -> Iterator[list[int]]:
    """The rows of these points, at these positions of theta."""

    def residue(x: Any) -> Any:
        return x % p

    residues = {j: x % p for j, x in theta.items()}
    for batch in evaluate(problem, residues, points, slopes=True, given=residue, tidy=residue):
        where = {j: n for n, j in enumerate(batch.positions)}
        for row in batch.slopes:
            yield [row[where[j]] if j in where else 0 for j in columns]
