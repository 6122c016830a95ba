"""A network in doubles whose cores change one at a time: its values, its norm, and their derivatives.

A core's *environment* is the contraction of all the rest. Partial contractions are kept, so a sweep over the
cores costs about as much as two evaluations. Each is held apart from its exponent, so none overflows.
"""

import itertools
import math
from collections import Counter, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from shatter.checker.dense import Tensor, contract
from shatter.checker.enclosure import multiply
from shatter.checker.entries import arranged
from shatter.checker.evaluator import contraction_of
from shatter.model import limits
from shatter.model.contraction import POINT
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.polling import poll
from shatter.numerics.conversion import exponent_of
from shatter.numerics.dense_doubles import sliced
from shatter.numerics.lapack import Doubles

Merges = list[tuple[int, int]]
"""An order in which the cores meet. They are the first nodes of a tree, and each pair makes one more."""

_MOST_ENTRIES = 2**26  # of one partial contraction


def tensor_of(entries: np.ndarray, axes: Sequence[int]) -> Tensor:
    """Without the axes of size 1, other than that of the points."""
    kept = [n for n, index in enumerate(axes) if entries.shape[n] > 1 or index == POINT]
    return Tensor(entries.reshape([entries.shape[n] for n in kept]), [axes[n] for n in kept])


def aligned(tensor: Tensor, axes: Sequence[int], shape: Sequence[int]) -> Doubles:
    """The entries with these axes, and repeated along any that the tensor lacks."""
    entries = arranged(tensor, [index for index in axes if index in tensor.axes])
    sizes = [size if index in tensor.axes else 1 for index, size in zip(axes, shape)]
    return np.broadcast_to(entries.reshape(sizes), shape)


def contracted(tensors: Sequence[Tensor], keep: Collection[int]) -> Tensor:
    """The product of a few tensors, summed over the indices not in `keep`. Small results go first."""
    poll()
    left = list(tensors)
    sizes = {index: size for entries, axes in left for index, size in zip(axes, entries.shape)}

    def needed(pair: tuple[int, int]) -> set[int]:
        return set(keep).union(*(tensor.axes for n, tensor in enumerate(left) if n not in pair))

    def result_size(pair: tuple[int, int]) -> int:
        a, b = (set(left[n].axes) for n in pair)
        return math.prod(sizes[index] for index in (a ^ b) | (a & b & needed(pair)))

    while len(left) > 1:
        pair = min(itertools.combinations(range(len(left)), 2), key=result_size)
        limits.require_within(result_size(pair), _MOST_ENTRIES, "entries of a partial contraction")
        kept = needed(pair)
        left.append(contract(left.pop(pair[1]), left.pop(pair[0]), kept, multiply))
    entries, axes = left[0]
    summed = tuple(n for n, index in enumerate(axes) if index not in keep)
    return Tensor(np.asarray(entries.sum(summed)), [i for i in axes if i in keep]) if summed else left[0]


class Product(NamedTuple):
    """Stands for the product of the `factors`, times 2^`exponent`."""

    factors: list[Tensor]
    exponent: int = 0

    def times(self, other: "Product", keep: Collection[int]) -> "Product":
        """The contraction with another, as one factor whose largest entry is near 1."""
        entries, axes = contracted([*self.factors, *other.factors], keep)
        shift = exponent_of(entries)
        scaled = Tensor(np.asarray(np.ldexp(entries, -shift)), axes)
        return Product([scaled], self.exponent + other.exponent + shift)


def merges_of(network: Network, kind: str) -> Merges:
    """A cheap order for points of this kind."""
    contraction = contraction_of(network, "dense" if kind == "dense" else "indices")
    count = len(network.cores)
    nodes = dict(enumerate(range(count)))
    merges = []
    for result, step in enumerate(contraction.steps, len(contraction.indices) - len(contraction.steps)):
        met = [nodes[tensor] for tensor in step if tensor in nodes]
        if len(met) == 2:
            merges.append((met[0], met[1]))
            nodes[result] = count + len(merges) - 1
        elif met:
            nodes[result] = met[0]
    return merges


def slice_sizes(network: Network) -> list[int]:
    """For each core, how many entries it has at one value of its modes."""
    return [math.prod(network.sizes[i] for i in legs if i not in network.modes) for legs in network.cores]


def points_at_once(network: Network, points: Points) -> int:
    """How many points can be contracted together in a few hundred megabytes."""
    slices = slice_sizes(network)
    each = sum(slices) if points.kind == "indices" else 4 * max(slices) + points.numbers.shape[1]
    return max(1, _MOST_ENTRIES // 2 // each)


class Inputs:
    """Points of some `kind` as tensors: indices from their `rows`, and others from their `blocks`.

    Each core has the `vectors` of the modes that it carries, or the values `chosen` for them. A dense point
    lies `outside` all the cores.
    """

    def __init__(
        self, network: Network, kind: str, rows: np.ndarray, blocks: list[Doubles], dtype: DTypeLike = float
    ) -> None:
        self._network = network
        self.vectors: list[list[Tensor]] = [[] for _ in network.cores]
        self.chosen = dict(zip(network.output, rows.T)) if kind == "indices" else {}
        self.outside = Tensor(np.ones(len(rows), dtype), [POINT])
        if kind == "dense":
            self.outside = tensor_of(blocks[0].reshape(-1, *network.shape), [POINT, *network.output])
        elif kind == "factors":
            for core, mode, block in zip(network.layout.carriers, network.output, blocks):
                self.vectors[core].append(tensor_of(block, [POINT, mode]))

    def leaf(self, core: int, entries: Doubles) -> list[Tensor]:
        """A core with these entries, and its share of the points."""
        legs = self._network.cores[core]
        if self.chosen:
            return [tensor_of(*sliced(Tensor(entries, list(legs)), self.chosen))]
        return [tensor_of(entries, legs), *self.vectors[core]]


class Environments:
    """The contraction of some `leaves`, one for each core, in the order of `merges`, and last with the
    tensor `outside`. The index of the points is never summed."""

    def __init__(self, leaves: list[list[Tensor]], merges: Merges, outside: Tensor) -> None:
        self._children = dict(enumerate(merges, len(leaves)))
        self._parent = {child: node for node, pair in self._children.items() for child in pair}
        self._root = len(leaves) + len(merges) - 1
        self.outside = outside
        self._below = {core: Product(leaf) for core, leaf in enumerate(leaves)}
        self._above = {self._root: Product([self.outside])}
        # A node keeps the indices that also occur outside it.
        counts = [Counter({index for tensor in leaf for index in tensor.axes}) for leaf in leaves]
        everywhere = Counter([*outside.axes, *itertools.chain(*counts)])
        self._kept: list[set[int]] = []
        for node in range(self._root + 1):
            if node in self._children:
                a, b = self._children[node]
                counts.append(counts[a] + counts[b])
            counts[node] = Counter({i: n for i, n in counts[node].items() if n < everywhere[i]})
            self._kept.append({*counts[node], POINT})

    def partial_products(self, rescaled: bool = True) -> Iterator[Product]:
        """The first leaf, and then the result of each merge. None is kept, which saves memory."""
        nodes = dict(self._below)
        yield nodes[0]
        for node, (a, b) in self._children.items():
            first, second = nodes.pop(a), nodes.pop(b)
            if rescaled:
                nodes[node] = first.times(second, self._kept[node])
            else:
                nodes[node] = Product([contracted([*first.factors, *second.factors], self._kept[node])])
            yield nodes[node]

    def _inside(self, top: int) -> Product:
        waiting = [top]
        while top not in self._below:
            a, b = self._children[node := waiting[-1]]
            if missing := [child for child in (a, b) if child not in self._below]:
                waiting += missing
            else:
                self._below[waiting.pop()] = self._below[a].times(self._below[b], self._kept[node])
        return self._below[top]

    def around(self, core: int) -> Product:
        """The environment of a leaf."""
        path = [core]
        while path[-1] not in self._above:
            path.append(self._parent[path[-1]])
        for parent, node in itertools.pairwise(reversed(path)):
            sibling = sum(self._children[parent]) - node
            self._above[node] = self._above[parent].times(self._inside(sibling), self._kept[node])
        return self._above[core]

    def total(self, near: int | None = None) -> tuple[Doubles, int]:
        """The whole contraction, and its exponent. `near` is a leaf that has just changed, if one has."""
        if near is None:
            inside = deque(self.partial_products(), 1)[0]
            (tensor,), exponent = inside.times(Product([self.outside]), {POINT})
        else:
            (tensor,), exponent = self.around(near).times(self._below[near], {POINT})
        return tensor.entries, exponent

    def replace(self, leaves: Mapping[int, list[Tensor]]) -> None:
        """Change some leaves, and forget whatever depends on them."""
        above = {self._root: Product([self.outside])}
        for node, leaf in leaves.items():
            self._below[node] = Product(leaf)
            while node != self._root:
                if len(leaves) == 1 and node in self._above:
                    above[node] = self._above[node]
                node = self._parent[node]
                if self._below.pop(node, None) is None and len(leaves) > 1:
                    break
        self._above = above
