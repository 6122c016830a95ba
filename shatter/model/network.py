"""A tensor network: which indices lie on which cores."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from shatter.model import limits
from shatter.model.errors import InputError
from shatter.model.layout import Layout


@dataclass(frozen=True)
class Network:
    """Arrays called cores, joined by indices that are numbered from 0.

    `cores[c]` lists the indices of core c in the order of its axes, `output` lists the modes of the tensor
    W, and index n runs over `range(sizes[n])`. Every other index is a bond, and is summed.

    >>> Network(cores=((0, 2), (1, 2)), output=(0, 1), sizes=(4, 3, 2)).core_shapes
    ((4, 2), (3, 2))
    """

    cores: tuple[tuple[int, ...], ...]
    output: tuple[int, ...]
    sizes: tuple[int, ...]

    def __post_init__(self) -> None:
        if not self.cores or not self.output:
            raise InputError(f"a network needs at least one {'output index' if self.cores else 'core'}")
        limits.require_within(len(self.cores), limits.CORES, "cores")
        limits.require_within(max(sum(map(len, self.cores)), len(self.sizes)), limits.LEGS, "indices")
        for size in self.sizes:
            if type(size) is not int or size < 1:
                raise InputError(f"every size must be an integer of at least 1, got {size!r}")
            limits.require_within(size, limits.SIZE, "the size of an index")
        for indices in (*self.cores, self.output):
            if not all(type(index) is int and 0 <= index < len(self.sizes) for index in indices):
                raise InputError(f"indices must be integers from 0 to {len(self.sizes) - 1}")
            if len(set(indices)) < len(indices):
                raise InputError("an index appears twice on one core, or twice in the output")
        if len(self.degrees) < len(self.sizes):
            raise InputError("every index must lie on a core")

    @cached_property
    def degrees(self) -> Counter[int]:
        """The number of cores that each index lies on."""
        return Counter(itertools.chain.from_iterable(self.cores))

    @cached_property
    def spine(self) -> int | None:
        """The widest bond that lies on every core, as that of a CP tensor does, if there is one."""
        bonds = (i for i, cores in self.degrees.items() if cores == len(self.cores) and i not in self.modes)
        return max(bonds, key=self.sizes.__getitem__, default=None)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.sizes[index] for index in self.output)

    @cached_property
    def modes(self) -> frozenset[int]:
        return frozenset(self.output)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.cores, self.output, self.sizes)

    @property
    def core_shapes(self) -> tuple[tuple[int, ...], ...]:
        return self.layout.shapes

    @property
    def parameters(self) -> int:
        return self.layout.size

    @property
    def entries(self) -> int:
        return math.prod(self.shape)
