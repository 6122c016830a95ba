"""A tensor network: which indices lie on which cores."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from shatter.model import limits
from shatter.model.arithmetic import Rational, require_rational
from shatter.model.errors import InputError
from shatter.model.layout import Layout


@dataclass(frozen=True)
class Network:
    """Arrays called cores, joined by indices that are numbered from 0.

    `cores[c]` lists the indices of core c in the order of its axes, `output` lists the modes of the tensor
    W, and index n runs over `range(sizes[n])`. Every other index is a bond, and is summed.

    Core c reads its entries from block `blocks[c]`, so cores with one number are tied. Blocks are numbered
    from 0 in order of first use. `constants` has a pair (block, its entries in C order) for each block that
    is fixed, in increasing order, and the others are *free*. In a *plain* network each core has a free block
    to itself, and both fields are empty. `letters` are those that the user's equation gave the indices. They
    are only for printing: no file holds them, and networks that differ only in them are equal.

    >>> Network(cores=((0, 2), (1, 2)), output=(0, 1), sizes=(4, 3, 2)).core_shapes
    ((4, 2), (3, 2))
    """

    cores: tuple[tuple[int, ...], ...]
    output: tuple[int, ...]
    sizes: tuple[int, ...]
    blocks: tuple[int, ...] = ()
    constants: tuple[tuple[int, tuple[Rational, ...]], ...] = ()
    letters: str = field(default="", compare=False, repr=False, kw_only=True)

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
        if not self.is_plain:
            self._require_blocks()
            # One network has one form, so that equal networks compare equal.
            distinct = self.block_numbers == tuple(range(len(self.cores)))
            object.__setattr__(self, "blocks", () if distinct and not self.constants else self.block_numbers)

    def _require_blocks(self) -> None:
        blocks = self.block_numbers
        fixed = [block for block, _ in self.constants]
        whole = all(type(block) is int for block in (*blocks, *fixed))
        count = len(set(blocks))
        if not whole or len(blocks) != len(self.cores) or list(dict.fromkeys(blocks)) != list(range(count)):
            raise InputError("blocks must give each core a number, counting from 0 in order of first use")
        shapes = [tuple(self.sizes[i] for i in core) for core in self.cores]
        first = dict[int, int]()
        for core, block in enumerate(blocks):
            if shapes[other := first.setdefault(block, core)] != shapes[core]:
                raise InputError(
                    f"tied cores need one shape, but core {other} has {shapes[other]} "
                    f"and core {core} has {shapes[core]}"
                )
        if fixed != sorted(first.keys() & set(fixed)):
            raise InputError("constants must name blocks that exist, in increasing order")
        if len(fixed) == count:
            raise InputError("a network needs a core that is not fixed")
        limits.require_within(sum(len(x) for _, x in self.constants), limits.CONSTANTS, "fixed entries")
        for block, values in self.constants:
            if len(values) != math.prod(shape := shapes[first[block]]):
                raise InputError(
                    f"core {first[block]} has shape {shape}, but is fixed to {len(values)} numbers"
                )
            require_rational(values)

    @property
    def is_plain(self) -> bool:
        """Whether the cores are free and independent, as every theorem about a network's graph assumes."""
        return not self.blocks and not self.constants

    @property
    def block_numbers(self) -> tuple[int, ...]:
        """The block of each core, even in a plain network."""
        return self.blocks or tuple(range(len(self.cores)))

    @cached_property
    def untied(self) -> "Network":
        """A plain network that gives all of this one's tensors. Cores with the same indices become one."""
        return self if self.is_plain else Network(tuple(dict.fromkeys(self.cores)), self.output, self.sizes)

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
    def mode_of(self) -> dict[int, int]:
        """The place in `output` of each index there."""
        return {index: mode for mode, index in enumerate(self.output)}

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.cores, self.output, self.sizes, self.block_numbers, dict(self.constants))

    @property
    def core_shapes(self) -> tuple[tuple[int, ...], ...]:
        return self.layout.shapes

    @property
    def parameters(self) -> int:
        return self.layout.size

    @property
    def entries(self) -> int:
        return math.prod(self.shape)
