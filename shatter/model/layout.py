"""The map from the parameter vector θ to a network's cores, and all that follows from it.

Nothing else knows where a core lies in θ, what degree W has, or which changes of sign are symmetries.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from shatter.model import limits
from shatter.model.arithmetic import Rational, clear_denominators, magnitude_bits, total_bits
from shatter.model.points import Points
from shatter.model.vector import flatten, unflatten

Flip = tuple[int, int]
"""(n, value): negate the slice where `Layout.mode_axes[n]` has that value. `WHOLE` negates all of W."""
WHOLE: Flip = (-1, 0)

Arithmetic = Callable[[np.ndarray, int], np.ndarray]
"""Turns a constant block, given as integers and their denominator, into the numbers that a caller uses."""


class FreeBlock(NamedTuple):
    """`θ[span]`, which each of these `cores` reads."""

    span: slice
    cores: tuple[int, ...]


class ModeAxis(NamedTuple):
    """An axis of a free block that is a mode in every core that reads it. `modes` has one for each such core,
    and `core` is the first of them."""

    modes: tuple[int, ...]
    core: int
    axis: int


class Layout:
    """Each core reads a *block*. θ is the free blocks one after another, each flattened in C order. So each
    entry of W is a homogeneous polynomial, whose `degree` is the number of cores that read a free block.

    The *extended* θ goes on with the constant blocks. Core c is its part `spans[c]`, and has `sizes[c]`
    entries. `free` lists the free blocks; compiled code reads their ends, `bounds`, and how many cores read
    each, `uses`. The `untied_cores` have a free block to themselves. `carriers[m]` is the first core that
    mode m lies on.
    """

    def __init__(
        self,
        cores: Sequence[tuple[int, ...]],
        output: Sequence[int],
        sizes: Sequence[int],
        blocks: Sequence[int],
        constants: Mapping[int, Sequence[Rational]],
    ) -> None:
        self._cores = cores
        self._output = output
        self._extents = dict(enumerate(sizes))
        self._blocks = blocks
        self._constants = constants
        self.shapes = tuple(tuple(sizes[index] for index in core) for core in cores)
        self.sizes = tuple(map(math.prod, self.shapes))
        readers = defaultdict(list)
        for core, block in enumerate(blocks):
            readers[block].append(core)
        free = [block for block in readers if block not in constants]
        ends = (0, *itertools.accumulate(self.sizes[readers[block][0]] for block in (*free, *constants)))
        spans = dict(zip((*free, *constants), itertools.starmap(slice, itertools.pairwise(ends))))
        self.spans = tuple(spans[block] for block in blocks)
        self.free = tuple(FreeBlock(spans[block], tuple(readers[block])) for block in free)
        self.bounds = ends[: len(free) + 1]
        self.uses = tuple(len(block.cores) for block in self.free)
        self.size = self.bounds[-1]
        self.degree = sum(self.uses)
        self._end = ends[-1]
        self.free_cores = tuple(core for core, block in enumerate(blocks) if block not in constants)
        self.untied_cores = tuple(block.cores[0] for block in self.free if len(block.cores) == 1)
        self.constant_cores = tuple(core for core, block in enumerate(blocks) if block in constants)
        first = {index: c for c, core in reversed(list(enumerate(cores))) for index in core}
        self.carriers = tuple(first[index] for index in output)

    @cached_property
    def linear(self) -> slice | None:
        """A free block that one core reads, if there is one. Multiplying it by c multiplies W by c."""
        return self.spans[self.untied_cores[0]] if self.untied_cores else None

    @cached_property
    def odd_core(self) -> int | None:
        """A core whose block is free and has an odd number of uses, if there is one: it can negate W."""
        return next((block.cores[0] for block in self.free if len(block.cores) % 2), None)

    @cached_property
    def _integral(self) -> dict[int, tuple[np.ndarray, int]]:
        cleared = {}
        held = 0
        for block, values in self._constants.items():
            whole, denominator = clear_denominators(values)
            held += total_bits(whole)
            limits.require_within(held, limits.CONSTANT_BITS, "bits in the constant blocks")
            cleared[block] = np.array(whole, object), denominator
        return cleared

    @property
    def bits_held(self) -> int:
        """The bits of all the constant blocks, as integers."""
        return sum(total_bits(whole) for whole, _ in self._integral.values())

    def constant(self, core: int) -> tuple[np.ndarray, int]:
        """A constant core's entries as integers in C order, and their least denominator."""
        return self._integral[self._blocks[core]]

    @cached_property
    def constant_denominator(self) -> int:
        """Taking each constant core's integers for its entries multiplies W by this."""
        denominators = [self.constant(core)[1] for core in self.constant_cores]
        limits.require_values(1, sum((each - 1).bit_length() for each in denominators))
        return math.prod(denominators)

    @cached_property
    def constant_bits(self) -> int:
        """The most bits in a product of one of those integers from each constant core."""
        bits = {block: magnitude_bits(whole) for block, (whole, _) in self._integral.items()}
        return sum(bits[self._blocks[core]] for core in self.constant_cores)

    def extended(self, values: np.ndarray, arithmetic: Arithmetic = lambda whole, _: whole) -> np.ndarray:
        """Some values of θ, followed by every entry of the constant blocks: by default their integers."""
        if not self._constants:
            return values
        return np.concatenate([values, *itertools.starmap(arithmetic, self._integral.values())])

    def extended_positions(self, at: np.ndarray) -> np.ndarray:
        """Where `extended` values stand, if those of θ stand `at` these positions."""
        return np.append(at, np.arange(self.size, self._end)) if self._constants else at

    def core(self, theta: np.ndarray, core: int) -> np.ndarray:
        """A free core as a view of θ. A constant one is a new array of θ's type."""
        if (values := self._constants.get(self._blocks[core])) is not None:
            return np.array(values, object if theta.dtype == object else float).reshape(self.shapes[core])
        return theta[self.spans[core]].reshape(self.shapes[core])

    def cores(self, theta: np.ndarray) -> list[np.ndarray]:
        return [self.core(theta, core) for core in range(len(self.shapes))]

    def theta(self, cores: Iterable[Any]) -> np.ndarray:
        """The inverse of `cores`. Each free block is taken from the first core that reads it."""
        cores = list(cores)
        return np.concatenate([np.ravel(cores[block.cores[0]]) for block in self.free])

    def places(self, core: int) -> np.ndarray:
        """The positions of all the core's entries."""
        return np.arange(self.spans[core].start, self.spans[core].stop)

    def norms(self, theta: np.ndarray) -> np.ndarray:
        """The Euclidean norm of each free block."""
        return np.sqrt(np.add.reduceat(theta**2, self.bounds[:-1]))

    def positions(self, core: int, coordinates: Mapping[int, Any], count: int) -> np.ndarray:
        """The positions of `count` entries of the core, given each index's values. A missing index is 0."""
        return self.spans[core].start + flatten(coordinates, self._cores[core], self._extents, count)

    def entries(self, core: int, at: np.ndarray) -> tuple[slice, dict[int, np.ndarray]]:
        """Which of the increasing positions `at` the core reads, and each index's values there."""
        span = self.spans[core]
        part = slice(*np.searchsorted(at, (span.start, span.stop)).tolist())
        return part, unflatten(at[part] - span.start, self._cores[core], self._extents)

    def readers(self, at: np.ndarray) -> tuple[int, ...]:
        """The cores that read any of these positions in θ."""
        blocks = np.flatnonzero(np.bincount(np.searchsorted(self.bounds[1:], at, "right"))).tolist()
        return tuple(core for block in blocks for core in self.free[block].cores)

    @cached_property
    def mode_axes(self) -> tuple[ModeAxis, ...]:
        """One for each tuple of modes that has any. In a plain network, number m is that of mode m."""
        mode_of = {index: m for m, index in enumerate(self._output)}
        found = dict[Any, ModeAxis]()
        for _, cores in self.free:
            for axis, indices in enumerate(zip(*(self._cores[core] for core in cores))):
                if mode_of.keys() >= set(indices):
                    modes = tuple(mode_of[index] for index in indices)
                    found.setdefault(modes, ModeAxis(modes, cores[0], axis))
        return tuple(sorted(found.values()))

    def flips(self, points: Points, row: int) -> set[Flip]:
        """The flips that negate F at this point. Each flip negates or keeps F at every other point.

        A flip negates F if it meets an odd number of cores. A threshold is not negated with W, so points that
        have one allow no flips.
        """
        if points.has_thresholds:
            return set()
        whole = set() if self.odd_core is None else {WHOLE}
        if points.kind != "indices":
            return whole
        values = points.rows[row].tolist()
        if len(self.free) == len(self._cores):
            return set(enumerate(values))
        met = Counter((n, values[mode]) for n, axis in enumerate(self.mode_axes) for mode in axis.modes)
        return whole | {flip for flip, count in met.items() if count % 2}

    def negated(self, flip: Flip, at: np.ndarray) -> np.ndarray:
        """The places in `at`, which are increasing positions in θ, whose values the flip negates."""
        number, value = flip
        core = self.odd_core if flip == WHOLE else self.mode_axes[number].core
        assert core is not None
        part, coordinates = self.entries(core, at)
        places = np.arange(part.start, part.stop)
        if flip == WHOLE:
            return places
        return places[coordinates[self._cores[core][self.mode_axes[number].axis]] == value]
