"""Values and derivatives by dense contraction of many points at once, in any arithmetic.

`evaluator.py` works in long integers and skips each zero. This is for short numbers, such as residues, where
whole matrices multiply at the speed of BLAS.
"""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from shatter.checker.evaluator import contraction_of
from shatter.model import limits, memory
from shatter.model.contraction import POINT, Contraction
from shatter.model.layout import Arithmetic
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.polling import poll
from shatter.model.vector import Vector, unflatten

T = TypeVar("T")

Multiply = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""An arithmetic: the product of two stacks of matrices."""

_Entries = tuple[slice, dict[int, np.ndarray]]

_CHUNK_ENTRIES = 2**25  # in all the tensors of the points that are contracted together
_STEP_ENTRIES = 2**19  # in the largest of those tensors, which should stay in the cache
_COLUMN = -2  # the index that runs over some columns of the Jacobian


class Tensor(NamedTuple):
    """An array, and the index that runs along each of its axes."""

    entries: np.ndarray
    axes: list[int]


class _Step(NamedTuple):
    """Tensors `a` and `b` make `result`. No later step uses those that are `spent`."""

    a: int
    b: int
    result: int
    is_wanted: bool
    spent: set[int]


def contract(a: Tensor, b: Tensor, keep: Collection[int], multiply: Multiply) -> Tensor:
    """Multiply two tensors, and sum the indices that they share and that are not in `keep`."""
    sizes = dict(zip(a.axes + b.axes, a.entries.shape + b.entries.shape))
    stacked = [i for i in a.axes if i in b.axes and i in keep]
    summed = [i for i in a.axes if i in b.axes and i not in keep]
    above = [i for i in a.axes if i not in b.axes]
    beside = [i for i in b.axes if i not in a.axes]

    def matrices(tensor: Tensor, *groups: list[int]) -> np.ndarray:
        entries = tensor.entries.transpose([tensor.axes.index(i) for group in groups for i in group])
        return entries.reshape([math.prod([sizes[i] for i in group]) for group in groups])

    axes = stacked + above + beside
    shape = [sizes[i] for i in axes]
    # Both tensors may be copied, and an arithmetic may make the result twice over.
    entries = a.entries.size + b.entries.size + 2 * math.prod(shape)
    memory.require(entries * a.entries.itemsize, "a contraction")
    result = multiply(matrices(a, stacked, above, summed), matrices(b, stacked, summed, beside))
    return Tensor(result.reshape(shape), axes)


def _selected(tensor: Tensor, coordinates: dict[int, np.ndarray]) -> Tensor:
    """The entries at these coordinates of the tensor's indices, along one new axis."""
    named = [index for index in tensor.axes if index in coordinates]
    if not named:
        return tensor
    others = [index for index in tensor.axes if index not in coordinates]
    entries = tensor.entries.transpose([tensor.axes.index(index) for index in others + named])
    where: tuple[Any, ...] = (..., *(coordinates[index] for index in named))
    return Tensor(entries[where], [*others, _COLUMN])


def blocks_of(points: Points, numbers: np.ndarray, dtype: type = float) -> list[np.ndarray]:
    """The blocks of some points, from their rows of `numbers`. Indices give unit vectors of `dtype`."""
    if points.kind == "indices":
        memory.require(9 * (len(numbers) + 1) * sum(points.shape), "the points")
        return [(x[:, None] == np.arange(size)).astype(dtype) for x, size in zip(numbers.T, points.shape)]
    return [numbers[:, span] for span in points.spans]


class DensePlan:
    """The steps to ⟨W, X_i⟩, and on to some `columns` of its Jacobian, for any θ that is zero outside `at`.

    Both are increasing positions in θ. Each bond is cut off after the last value that either of them uses,
    since the terms beyond are zero. Tensors are numbered as in the `Contraction` for points of this `kind`,
    and the derivatives come after them. Step (a, b) makes the next tensor.
    """

    def __init__(self, network: Network, kind: str, at: np.ndarray, columns: np.ndarray) -> None:
        self.network = network
        self.columns = columns
        self._at = at
        self._sizes = {POINT: 1} | self._cut_sizes() | dict(zip(network.output, network.shape))
        self.contraction = self._contraction(kind)
        self.indices = list(self.contraction.indices)
        self.steps = list(self.contraction.steps)
        self._given = len(self.indices) - len(self.steps)
        self.value = len(self.indices) - 1
        self._derivatives = self._differentiate(network.layout.readers(columns))
        limits.require_within(max(map(len, self.indices)), limits.DENSE_AXES, "axes of one dense tensor")
        self.entries = sum(map(self._count, self.indices))
        limits.require_within(self.entries, limits.DENSE_ENTRIES, "entries of a dense contraction")
        self.chunk = self._chunk()
        self.chunk_bytes = 8 * max(self.entries, min(_CHUNK_ENTRIES, self.chunk * self.entries))

    def _contraction(self, kind: str) -> Contraction:
        return contraction_of(self.network, kind)

    def _chunk(self) -> int:
        """How many points to contract together."""
        counts = [self._count(indices) for indices in self.indices if POINT in indices]
        return max(1, min(_CHUNK_ENTRIES // sum(counts), max(8, _STEP_ENTRIES // max(counts))))

    def _read_by(self, cores: Iterable[int], at: np.ndarray) -> dict[int, _Entries]:
        """`Layout.entries` for each of these cores. Tied cores share the arrays, which can be large."""
        network = self.network
        by_block = {}
        found = {}
        for core in cores:
            legs = network.cores[core]
            block = network.blocks[core] if network.blocks else core
            if block not in by_block:
                part, coordinates = network.layout.entries(core, at)
                by_block[block] = part, [coordinates[index] for index in legs]
            part, axes = by_block[block]
            found[core] = part, dict(zip(legs, axes))
        return found

    @cached_property
    def _entries(self) -> dict[int, _Entries]:
        return self._read_by(range(len(self.network.cores)), self.network.layout.extended_positions(self._at))

    @cached_property
    def _places(self) -> dict[int, _Entries]:
        if self.columns is self._at:
            return self._entries
        return self._read_by(self.network.layout.readers(self.columns), self.columns)

    def _cut_sizes(self) -> dict[int, int]:
        """With all of θ nothing is cut, and no entry is listed until the plan is run. So it is cheap to ask
        what a plan would cost, however large."""
        if len(self._at) == self.network.parameters:
            return dict(enumerate(self.network.sizes))
        sizes = dict.fromkeys(range(len(self.network.sizes)), 1)
        for _, coordinates in (*self._entries.values(), *self._places.values()):
            for index, values in coordinates.items():
                sizes[index] = max(sizes[index], int(values.max(initial=0)) + 1)
        return sizes

    def _differentiate(self, cores: Collection[int]) -> dict[int, int]:
        """Add the steps to the derivative by each of these cores. Returns the core of each such tensor."""
        needed = set(cores)
        forward = list(enumerate(self.steps, self._given))
        for result, (a, b) in forward:
            if a in needed or b in needed:
                needed.add(result)
        # The derivative by a tensor is the derivative by its step's result, times the step's other tensor.
        by = {self.value: self._given - 1}
        for result, (a, b) in reversed(forward):
            for tensor, other in ((a, b), (b, a)):
                if tensor in needed:
                    by[tensor] = len(self.indices)
                    self.steps.append((by[result], other))
                    self.indices.append(self.indices[tensor] | {POINT})
        return {by[core]: core for core in cores}

    def _count(self, indices: Collection[int]) -> int:
        return math.prod(self._sizes[index] for index in indices)

    def products(self) -> int:
        """The multiplications for one point."""
        return sum(self._count(self.indices[a] | self.indices[b]) for a, b in self.steps)

    def work(self, k: int) -> int:
        """About how many nanoseconds one chunk of k points takes in doubles."""
        points = min(k, self.chunk)
        work = 3 * points * len(self.columns) + len(self.steps) * (30_000 + 50 * points)
        for result, (a, b) in zip(self.indices[self._given :], self.steps):
            tensors = self.indices[a] | self.indices[b], self.indices[a], self.indices[b], result
            products, first, second, made = (self._count(x) * (points if POINT in x else 1) for x in tensors)
            work += products // 8 + first + second + 3 * made
        return work

    def positions(self) -> np.ndarray:
        """The increasing positions in θ of all the entries that are not cut off."""
        found = []
        for core in self.network.layout.free_cores:
            legs = self.network.cores[core]
            entries = unflatten(np.arange(count := self._count(legs)), legs, self._sizes)
            found.append(self.network.layout.positions(core, entries, count))
        return np.unique(np.concatenate(found))

    def cores(self, values: np.ndarray, arithmetic: Arithmetic) -> list[Tensor]:
        """The cores, from θ's values at the positions `at`, and the constants in the same arithmetic."""
        found = []
        values = self.network.layout.extended(values, arithmetic)
        for (part, coordinates), legs, kept in zip(self._entries.values(), self.network.cores, self.indices):
            axes = [index for index in legs if index in kept]
            memory.require(self._count(axes) * values.itemsize, "a dense core")
            core = np.zeros([1, *(self._sizes[index] for index in axes)], values.dtype)
            core[(np.zeros(len(values[part]), int), *(coordinates[index] for index in axes))] = values[part]
            found.append(Tensor(core.reshape(core.shape[1:]), axes))
        return found

    def inputs(self, blocks: Sequence[np.ndarray]) -> list[Tensor]:
        """The given tensors that follow the cores, from one matrix for each block, with a row per point."""
        sizes = self._sizes | {POINT: len(blocks[0])}
        return [
            Tensor(block.reshape([sizes[index] for index in (POINT, *modes)]), [POINT, *modes])
            for modes, block in zip(self.contraction.blocks, blocks, strict=True)
        ] + [Tensor(np.ones(sizes[index], blocks[0].dtype), [index]) for index in self.contraction.ones]

    def _schedule(self, results: Collection[int]) -> list[_Step]:
        """The steps that lead to these tensors."""
        found = []
        used: set[int] = set()
        for result, (a, b) in reversed(list(enumerate(self.steps, self._given))):
            if result in results or result in used:
                found.append(_Step(a, b, result, result in results, {a, b, result} - used))
                used |= {a, b}
        return found[::-1]

    @cached_property
    def _whole_schedule(self) -> list[_Step]:
        return self._schedule({self.value, *self._derivatives})

    def run(self, given: Sequence[T], step: Callable[[T, T, Collection[int]], T]) -> Iterator[tuple[int, T]]:
        """The value and the derivatives by the cores, with their numbers. `step` is like `contract`."""
        tensors = dict(enumerate(given))
        for a, b, result, is_wanted, spent in self._whole_schedule:
            poll()
            tensors[result] = step(tensors[a], tensors[b], self.indices[result])
            if is_wanted:
                yield result, tensors[result]
            for tensor in spent:
                del tensors[tensor]

    def linearise(
        self, cores: list[Tensor], blocks: Sequence[np.ndarray], multiply: Multiply, rows: np.ndarray
    ) -> np.ndarray:
        """Return the points' values, and add their rows of the Jacobian to `rows`."""
        results = self.run(cores + self.inputs(blocks), lambda a, b, keep: contract(a, b, keep, multiply))
        values = next(results)[1].entries
        every = {POINT: np.arange(len(rows))[:, None]}
        # A column is the sum over all the cores that read its parameter.
        for number, (entries, axes) in results:
            part, coordinates = self._places[self._derivatives[number]]
            rows[:, part] += entries[tuple((coordinates | every)[index] for index in axes)]
        return values


class BlockPlan(DensePlan):
    """A plan for a Jacobian that is mostly zero, on a plain network. There each column has one core."""

    def _contraction(self, kind: str) -> Contraction:
        """A ring that is cut to size 1 at one bond is a train, and has the cheap order of a train."""
        sizes = tuple(size if self._sizes[i] > 1 else 1 for i, size in enumerate(self.network.sizes))
        return contraction_of(replace(self.network, sizes=sizes), kind)

    def _chunk(self) -> int:
        """The tensors on the way to the value are held, but each derivative is dropped once it is used."""
        counts = [self._count(indices) if POINT in indices else 0 for indices in self.indices]
        return max(1, 2 * _CHUNK_ENTRIES // (sum(counts[: self.value + 1]) + 8 * max(counts)))

    def _entries_of(
        self, a: Tensor, b: Tensor, result: int, coordinates: dict[int, np.ndarray], multiply: Multiply
    ) -> np.ndarray:
        """Some entries of the derivative that two tensors make, with a row for each point. Where no index is
        summed, only those entries are multiplied."""
        if self.indices[result].issuperset(a.axes + b.axes):
            found = contract(_selected(a, coordinates), _selected(b, coordinates), (POINT, _COLUMN), multiply)
        else:
            found = _selected(contract(a, b, self.indices[result], multiply), coordinates)
        entries = np.moveaxis(found.entries, found.axes.index(POINT), 0)
        return entries.reshape(len(entries), -1)

    def slopes(
        self, cores: list[Tensor], blocks: Sequence[np.ndarray], multiply: Multiply, wanted: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The points' rows of the Jacobian at the columns where `wanted` is true, a core at a time: some
        places among the plan's columns, and the entries there. Any that are left out are zero.

        A tensor that is found to be zero for all these points is dropped, and so is each product with it.
        """
        places = {number: self._places[core] for number, core in self._derivatives.items()}
        schedule = self._schedule({number for number, (part, _) in places.items() if wanted[part].any()})
        tensors = dict(enumerate(cores + self.inputs(blocks)))
        for first, second, result, is_derivative, spent in schedule:
            poll()
            a = tensors.get(first)
            b = tensors.get(second)
            for tensor in spent:
                tensors.pop(tensor, None)
            if a is None or b is None:
                continue
            if is_derivative:
                part, coordinates = places[result]
                own = np.flatnonzero(wanted[part])
                chosen = {index: values[own] for index, values in coordinates.items()}
                entries = self._entries_of(a, b, result, chosen, multiply)
                yield part.start + own, np.broadcast_to(entries, (len(entries), len(own)))
                continue
            if POINT in b.axes and b.entries.size < a.entries.size:
                a, b = b, a  # NumPy is quicker with the longer axis last.
            made = contract(a, b, self.indices[result], multiply)
            if made.entries.any():
                tensors[result] = made


def plan_kind(points: Points) -> str:
    """The kind with the fastest plan. In the order for indices, a chain's running vector meets a mode's
    vector before it meets the core, which makes each step one matrix product for all the points."""
    return "dense" if points.kind == "dense" else "indices"


def plan_for(network: Network, points: Points, theta: Vector, columns: np.ndarray) -> DensePlan:
    """The fastest plan for these points."""
    return DensePlan(network, plan_kind(points), theta.at, columns)
