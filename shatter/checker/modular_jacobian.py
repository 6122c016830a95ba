"""The Jacobian modulo a prime, by dense contraction of many points at once."""

import math
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np

from shatter.checker.evaluator import contraction_of
from shatter.checker.residues import Residues, product, reduce, run_tasks
from shatter.model import limits
from shatter.model.contraction import POINT
from shatter.model.network import Network

Inputs = Callable[[slice], list[Residues]]
"""For some consecutive points, one matrix for each block of a `Contraction`, with a row for each point."""

MATRIX_ENTRIES = 3 * 10**8
TENSOR_ENTRIES = 10**8  # in all the tensors of one contraction
_CHUNK_ENTRIES = 2**23  # in all the tensors for the points that are contracted together
_AXES = 32  # NumPy's limit


class Tensor(NamedTuple):
    entries: Residues
    axes: list[int]


def contract(a: Tensor, b: Tensor, keep: Collection[int], prime: int) -> Tensor:
    """Multiply two tensors, and sum the indices that they share and that are not in `keep`."""
    sizes = dict(zip(a.axes + b.axes, a.entries.shape + b.entries.shape))
    stacked = [i for i in a.axes if i in b.axes and i in keep]
    summed = [i for i in a.axes if i in b.axes and i not in keep]
    above, beside = [i for i in a.axes if i not in b.axes], [i for i in b.axes if i not in a.axes]

    def matrices(tensor: Tensor, *groups: list[int]) -> Residues:
        entries = tensor.entries.transpose([tensor.axes.index(i) for group in groups for i in group])
        return entries.reshape([math.prod(sizes[i] for i in group) for group in groups])

    result = product(matrices(a, stacked, above, summed), matrices(b, stacked, summed, beside), prime)
    axes = stacked + above + beside
    return Tensor(result.reshape([sizes[i] for i in axes]), axes)


class ModularJacobian:
    """Some columns of the Jacobian of one network on one kind of points.

    `columns` are increasing positions in θ. The tensors are numbered as in `Contraction`, and the derivatives
    come after them. Step (a, b) makes the next tensor, and `derivatives[c]` is the one for core c.
    """

    def __init__(self, network: Network, kind: str, columns: np.ndarray) -> None:
        self.network, self.columns, self.contraction = network, columns, contraction_of(network, kind)
        self.indices, self.steps = list(self.contraction.indices), list(self.contraction.steps)
        self.given = len(self.indices) - len(self.steps)
        cores = network.layout.readers(columns)
        needed = set(cores)
        for result, (a, b) in enumerate(self.steps, self.given):
            needed.update([result] * (a in needed or b in needed))
        # The derivative by a tensor is the derivative by its step's result, times the step's other tensor.
        by = {len(self.indices) - 1: self.given - 1}
        for result, (a, b) in reversed(list(enumerate(self.steps, self.given))):
            for tensor, other in ((a, b), (b, a)):
                if tensor in needed:
                    by[tensor] = len(self.indices)
                    self.steps.append((by[result], other))
                    self.indices.append(self.indices[tensor] | {POINT})
        self.derivatives = {core: by[core] for core in cores}
        limits.require_within(max(map(len, self.indices)), _AXES, "axes of one dense tensor")
        self._sizes: Mapping[int, int] = dict(enumerate(network.sizes)) | {POINT: 1}
        limits.require_within(
            sum(map(self._entries, self.indices)), TENSOR_ENTRIES, "entries of a dense contraction"
        )
        self.chunk = max(1, _CHUNK_ENTRIES // sum(self._entries(x) for x in self.indices if POINT in x))

    def _entries(self, indices: Collection[int]) -> int:
        return math.prod(self._sizes[index] for index in indices)

    def _chunk_work(self, points: int) -> int:
        work = 10 * points * len(self.columns)
        for result, (a, b) in zip(self.indices[self.given :], self.steps):
            first, second = self.indices[a], self.indices[b]
            each = self._entries(first | second) // 8 + 3 * self._entries(result) + 50
            read = sum(self._entries(x) * (points if POINT in x else 1) for x in (first, second))
            work += 30_000 + each * (points if POINT in first | second else 1) + read
        return work

    def work(self, k: int) -> int:
        """What `matrix` announces to the meter for k points. Raises `LimitError` if it would refuse them."""
        limits.require_within(k * len(self.columns), MATRIX_ENTRIES, "entries of a Jacobian")
        return -(-k // self.chunk) * self._chunk_work(min(k, self.chunk))

    def matrix(self, theta: Residues, inputs: Inputs, k: int, prime: int) -> Residues:
        """Entry (i, n) is ∂⟨W, X_i⟩ / ∂θ_j at `theta`, where j is `columns[n]`."""
        self.work(k)
        network, layout, contraction = self.network, self.network.layout, self.contraction
        cores = []
        for core, legs, kept in zip(layout.cores(theta), network.cores, self.indices):
            axes = [index for index in legs if index in kept]
            cores.append(Tensor(core.reshape([network.sizes[index] for index in axes]), axes))
        places = {core: layout.entries(core, self.columns) for core in self.derivatives}
        matrix = np.zeros((k, len(self.columns)))

        def fill(start: int) -> None:
            rows = matrix[start : start + self.chunk]
            sizes, tensors = {**self._sizes, POINT: len(rows)}, list(cores)
            for modes, block in zip(contraction.blocks, inputs(slice(start, start + len(rows))), strict=True):
                tensors.append(Tensor(block.reshape([sizes[i] for i in (POINT, *modes)]), [POINT, *modes]))
            tensors += [Tensor(np.ones(sizes[index]), [index]) for index in contraction.ones]
            for (a, b), keep in zip(self.steps, self.indices[self.given :]):
                tensors.append(contract(tensors[a], tensors[b], keep, prime))
            # A column is the sum over all the cores that read its parameter.
            for core, (part, coordinates) in places.items():
                entries, axes = tensors[self.derivatives[core]]
                coordinates = coordinates | {POINT: np.arange(len(rows))[:, None]}
                rows[:, part] += entries[tuple(coordinates[index] for index in axes)]
            reduce(rows, prime)

        run_tasks(fill, range(0, k, self.chunk), self._chunk_work(min(k, self.chunk)))
        return matrix
