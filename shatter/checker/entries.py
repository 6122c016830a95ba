"""The values at many entries of W, from the slice of each core that an entry picks.

`evaluator.py` lists every product, which suits sparse cores. On dense cores and a million entries, this takes
a small part of its time and memory.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from shatter.checker.dense import Multiply, Tensor, contract
from shatter.checker.evaluator import Evaluator, contraction_of
from shatter.model import limits, memory
from shatter.model.arithmetic import chunks, magnitude_bits
from shatter.model.contraction import POINT
from shatter.model.errors import LimitError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector, flatten

_CHUNK_ENTRIES = 2**17  # in all the tensors of the points that are contracted together, to stay in the cache
_FILLED = 8  # entries of W for each point, up to which forming all of them is the quicker
_MOST_MODES = 20  # of a tensor that is formed
_MOST_ENTRIES = 2 * 10**7  # that are held at a time
_MANY = 1000  # points. For fewer, the sparse evaluator is quick enough.
_WORD_BITS = 62
_OBJECT_BITS = 1024  # that a Python integer is counted as taking besides its own


def arranged(tensor: Tensor, axes: Sequence[int]) -> np.ndarray:
    """Its entries, with the axes in this order."""
    return tensor.entries.transpose([tensor.axes.index(index) for index in axes])


def slices_of(network: Network, core: int, modes: list[int]) -> np.ndarray:
    """The positions of the core's entries, with a row for each value of these of its modes."""
    legs = [index for index in network.cores[core] if network.sizes[index] > 1]
    places = Tensor(network.layout.places(core).reshape([network.sizes[index] for index in legs]), legs)
    order = sorted(legs, key=lambda index: index not in modes)
    return arranged(places, order).reshape(math.prod(network.sizes[index] for index in modes), -1)


class EntryPlan:
    """The steps from the cores to W at these points, which are indices.

    Row n of `places[c]` has the positions, in the extended θ, of slice n of core c: its entries with one
    value of each of its modes. Point i picks the slice `picks[c][i]`. If the points fill much of W, it is
    quicker to form the `whole` of it, and point i is then at `flat[i]`. A core from which nothing is picked
    is one slice.

    Tensors are numbered from the cores, and then a vector of ones for each bond that lies on one core only.
    Step (a, b, kept) makes the next tensor, which keeps those indices.
    """

    def __init__(self, network: Network, points: Points) -> None:
        held = sum(map(math.prod, network.core_shapes))
        limits.require_within(held, _MOST_ENTRIES, "entries of dense cores")
        carriers = sum(not network.modes.isdisjoint(core) for core in network.cores)
        limits.require_within(len(points) * carriers, 2 * limits.COORDINATES, "slices that the points pick")
        self.network = network
        self.count = len(points)
        self.whole = network.entries <= _FILLED * len(points) and len(network.shape) <= _MOST_MODES
        contraction = contraction_of(network, "dense" if self.whole else "indices")
        picked = frozenset() if self.whole else network.modes
        self._loose = contraction.ones[:-1]
        self._sizes = dict(enumerate(network.sizes))
        chosen = dict(zip(network.output, points.numbers.T))
        self.flat = flatten(chosen, network.output if self.whole else (), self._sizes, self.count)

        self.places = []
        self.picks = []
        self._axes = []
        for core, legs in enumerate(network.cores):
            modes = [index for index in legs if index in picked]
            self.places.append(slices_of(network, core, modes))
            self.picks.append(flatten(chosen, modes, self._sizes, self.count) if modes else None)
            self._axes.append([index for index in legs if index in contraction.indices[core] - picked])

        # The points' own tensors only pick entries, so their steps are left out.
        cores = len(network.cores)
        number: list[int | None] = [*range(cores), *[None] * len(contraction.blocks)]
        number += [*range(cores, cores + len(self._loose)), None]
        self.steps: list[tuple[int, int, frozenset[int]]] = []
        for first, second in contraction.steps:
            a = number[first]
            b = number[second]
            if a is None or b is None:
                number.append(b if a is None else a)
                continue
            kept = contraction.indices[len(number)] - picked - {POINT}
            number.append(cores + len(self._loose) + len(self.steps))
            self.steps.append((a, b, kept))

        axes = [*self._axes, *(kept for _, _, kept in self.steps)]
        limits.require_within(1 + max(map(len, axes)), limits.DENSE_AXES, "axes of one dense tensor")
        self.entries = sum(math.prod(self._sizes[index] for index in own) for own in axes)
        limits.require_within(self.entries, _MOST_ENTRIES, "entries of a dense contraction")

    def parts(self, count: int) -> Iterator[slice]:
        """`range(count)`, in as many points at a time as should be contracted together."""
        return chunks(count, self.count if self.whole else 1 + _CHUNK_ENTRIES // self.entries)

    def tables(self, extended: np.ndarray) -> list[np.ndarray]:
        """For each core, its slices."""
        return [extended[places] for places in self.places]

    def run(self, tables: list[np.ndarray], rows: slice | np.ndarray, multiply: Multiply) -> list[Tensor]:
        """All the tensors, for these points. The last has their values, or else the whole of W."""
        tensors = []
        for table, picks, axes in zip(tables, self.picks, self._axes):
            shape = [self._sizes[index] for index in axes]
            if picks is None:
                tensors.append(Tensor(table.reshape(shape), axes))
            else:
                tensors.append(Tensor(table.take(picks[rows], axis=0).reshape(-1, *shape), [POINT, *axes]))
        tensors += [Tensor(np.ones(self._sizes[index], tables[0].dtype), [index]) for index in self._loose]
        for a, b, kept in self.steps:
            tensors.append(contract(tensors[a], tensors[b], kept | {POINT}, multiply))
        return tensors

    def values(self, extended: np.ndarray, multiply: Multiply = np.matmul) -> np.ndarray:
        """W at every point, in the type of the extended θ."""
        tables = self.tables(extended)
        results = [self.run(tables, part, multiply)[-1] for part in self.parts(self.count)]
        if self.whole:
            return arranged(results[0], self.network.output).take(self.flat)
        return np.concatenate([result.entries for result in results])


def exact_values(evaluator: Evaluator, theta: Vector) -> np.ndarray:
    """The same as `evaluator.values(theta)`. On many entries of dense cores, machine integers are used if no
    sum can overflow: a value has one term for each choice of the bonds, and a term one factor from each
    core."""
    network = evaluator.network
    points = evaluator.points
    if points.kind != "indices" or len(points) < _MANY or 2 * len(theta.at) < network.parameters:
        return evaluator.values(theta)
    layout = network.layout
    terms = math.prod(size for index, size in enumerate(network.sizes) if index not in network.modes)
    bits = layout.degree * magnitude_bits(theta.values) + layout.constant_bits + terms.bit_length()
    try:
        plan = EntryPlan(network, points)
        limits.require_values(plan.entries + len(points), bits + _OBJECT_BITS * (bits > _WORD_BITS))
        memory.require(_CHUNK_ENTRIES * bits // 8, "long numbers")
    except LimitError:
        return evaluator.values(theta)
    extended = layout.extended(theta.dense(network.parameters))
    values = plan.values(extended.astype(np.int64) if bits <= _WORD_BITS else extended).astype(object)
    return values * points.integral.weights if points.has_thresholds else values
