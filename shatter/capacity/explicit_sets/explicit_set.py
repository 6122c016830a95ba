"""A set of points that is held part by part, so that it may be far too large to write out."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import flatten
from shatter.networks.cutting import Part

Proposal = Callable[[np.ndarray, int], list[np.ndarray]]
"""From a pattern and a number of bits to cores, as integers over 2^bits. With enough bits, they give it."""


class Factor(NamedTuple):
    """The points' tensors on some `modes`. That of point i is the sum, over n, of `weights[i, n]` times the
    unit tensor at the entry `entries[which[i, n]]`."""

    modes: tuple[int, ...]
    entries: np.ndarray
    which: np.ndarray
    weights: np.ndarray

    @staticmethod
    def of_entries(modes: Sequence[int], entries: np.ndarray, which: np.ndarray | None = None) -> "Factor":
        """One entry for each point; by default, each in turn."""
        which = np.arange(len(entries)) if which is None else which
        return Factor(tuple(modes), entries, which[:, None], np.ones((len(which), 1), np.int64))

    def take(self, rows: slice) -> "Factor":
        """The tensors of some of the points."""
        return self._replace(which=self.which[rows], weights=self.weights[rows])

    def vectors(self, shape: Sequence[int]) -> dict[int, np.ndarray]:
        """Each mode's vectors, where a point's entries differ in one mode at most."""
        digits = self.entries[self.which]
        varying = (digits != digits[:, :1]).any(axis=1).argmax(axis=1)
        found = {}
        for place, mode in enumerate(self.modes):
            own = varying == place
            found[mode] = np.zeros((len(digits), shape[mode]), self.weights.dtype)
            found[mode][~own, digits[~own, 0, place]] = 1
            np.add.at(found[mode], (np.flatnonzero(own)[:, None], digits[own, :, place]), self.weights[own])
        return found

    def times(self, other: "Factor") -> "Factor":
        """The outer product of each point's two tensors."""
        k = len(self.which)
        pairs = (self.which[:, :, None] * len(other.entries) + other.which[:, None, :]).reshape(k, -1)
        used, which = np.unique(pairs, return_inverse=True)
        ours, theirs = np.divmod(used, len(other.entries))
        entries = np.hstack([self.entries[ours], other.entries[theirs]])
        weights = self.weights.astype(object)[:, :, None] * other.weights[:, None, :]
        return Factor(self.modes + other.modes, entries, which.reshape(k, -1), weights.reshape(k, -1))


@dataclass(frozen=True, eq=False)
class ExplicitSet:
    """Each point is the outer product of its tensors in the `factors`, which have each mode once. `kind` is
    the narrowest kind of input that they all are."""

    network: Network
    kind: str
    factors: list[Factor]
    propose: Proposal

    def __len__(self) -> int:
        return len(self.factors[0].which)

    def rows(self, kind: str, rows: slice = slice(None)) -> np.ndarray:
        """Some of the points as a table of this kind, which must be no narrower than their own."""
        shape = self.network.shape
        factors = [factor.take(rows) for factor in self.factors]
        if kind == "dense":
            whole = reduce(Factor.times, factors)
            digits = dict(zip(whole.modes, whole.entries.T))
            places = flatten(digits, range(len(shape)), dict(enumerate(shape)), len(whole.entries))
            table = np.zeros((len(whole.which), math.prod(shape)), whole.weights.dtype)
            np.add.at(table, (np.arange(len(table))[:, None], places[whole.which]), whole.weights)
            return table
        columns: dict[int, np.ndarray] = {}
        for factor in factors:
            if kind == "factors":
                columns |= factor.vectors(shape)
            else:
                columns |= dict(zip(factor.modes, factor.entries[factor.which[:, 0]].T.astype(np.int64)))
        return np.column_stack([columns[mode] for mode in range(len(shape))])

    def points(self, kind: str, rows: slice = slice(None)) -> Points:
        table = self.rows(kind, rows)
        if kind != "indices":
            table = table.astype(object)
        return Points(kind, self.network.shape, table, (0,) * len(table))


def modes_of(network: Network, part: Part) -> tuple[int, ...]:
    """The network's mode for each of the part's."""
    return tuple(network.mode_of[part.indices[index]] for index in part.network.output)


def corner(network: Network, core: int, kept: set[int]) -> tuple[slice | int, ...]:
    """Where a part's core lies in the network's: at the first value of each index that was not kept."""
    return tuple(slice(None) if index in kept else 0 for index in network.cores[core])


def assembled(
    network: Network, parts: Sequence[Part], values: Sequence[list[np.ndarray]], one: int
) -> list[np.ndarray]:
    """Cores whose tensor is the outer product of the parts'. A core that is in no part is constant."""
    cores = [np.zeros(shape, object) for shape in network.core_shapes]
    own = {core: value for part, each in zip(parts, values) for core, value in zip(part.cores, each)}
    kept = {index for part in parts for index in part.indices}
    for number, core in enumerate(cores):
        core[corner(network, number, kept)] = own.get(number, one)
    return cores
