"""Cores for a pattern of a named set, with every sign confirmed by the exact evaluator."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from shatter.capacity.explicit_sets.named_set import NamedSet, corner, modes_of
from shatter.checker.evaluator import Evaluator
from shatter.model.errors import LimitError
from shatter.model.network import Network
from shatter.model.points import Points, row_width
from shatter.model.vector import Vector
from shatter.networks.cutting import cut
from shatter.networks.graph import Components, holders

_BITS = (24, 48, 96, 192, 384, 768)
_CHUNK = 10**7  # points times parameters, in one evaluation


def _theta(network: Network, cores: list[np.ndarray]) -> Vector:
    """A positive factor on a core changes no sign, so common ones are left out."""
    return Vector.of(network.layout.theta(core // (math.gcd(*core.flat) or 1) for core in cores))


def _chunks(count: int, size: int) -> Iterator[slice]:
    step = max(1, _CHUNK // size)
    return (slice(start, start + step) for start in range(0, count, step))


def _signs_by_parts(named: NamedSet, cores: list[np.ndarray]) -> np.ndarray | None:
    """If the cores make W an outer product with one part for each factor, each part is evaluated on its
    factor's entries alone. Otherwise None."""
    network, joined = named.network, Components()
    # A bond joins its cores only if one of them is not zero past its first value.
    live = set(network.output)
    for core, indices in zip(cores, network.cores):
        live.update(index for index, places in zip(indices, np.nonzero(np.atleast_1d(core))) if places.any())
    for index, ends in holders(network).items():
        joined.merge(ends if index in live else [])
    roots = [
        {joined.root(network.layout.carriers[mode]) for mode in factor.modes} for factor in named.factors
    ]
    owner = {root: number for number, own in enumerate(roots) for root in own}
    if len(owner) < sum(map(len, roots)) or any(network.degrees[i] == 1 for i in live - set(network.output)):
        return None
    narrow = replace(network, sizes=tuple(size if i in live else 1 for i, size in enumerate(network.sizes)))
    signs = np.ones(len(named), np.int8)
    for part, factor in zip(
        cut(narrow, [owner.get(joined.root(c), 0) for c in range(len(cores))]), named.factors
    ):
        own, kept = part.network, set(part.indices)
        theta = _theta(own, [np.asarray(cores[c][corner(network, c, kept)], object) for c in part.cores])
        entries = factor.entries[:, list(map(factor.modes.index, modes_of(network, part)))].astype(np.int64)
        batches = (entries[rows] for rows in _chunks(len(entries), own.parameters))
        values = [
            Evaluator(own, Points("indices", own.shape, x, (0,) * len(x))).values(theta) for x in batches
        ]
        signs *= np.sign((np.concatenate(values)[factor.which] * factor.weights).sum(axis=1)).astype(np.int8)
    return signs


def exact_signs(named: NamedSet, cores: list[np.ndarray]) -> np.ndarray:
    """The sign that these cores of integers give each point."""
    if (signs := _signs_by_parts(named, cores)) is not None:
        return signs
    network, theta = named.network, _theta(named.network, cores)
    chunks = _chunks(len(named), network.parameters + row_width(named.kind, network.shape))
    return np.concatenate(
        [Evaluator(network, named.points(named.kind, rows)).signs(theta) for rows in chunks]
    )


def confirmed_cores(named: NamedSet, pattern: np.ndarray) -> tuple[Vector, int]:
    """θ and its denominator. The proposal is rounded ever more finely until it gives the pattern."""
    for bits in _BITS:
        with contextlib.suppress(ZeroDivisionError):
            cores = named.propose(pattern, bits)
            if (exact_signs(named, cores) == pattern).all():
                return Vector.of(named.network.layout.theta(cores)), 1 << bits
    raise LimitError(f"cores for this pattern need more than {_BITS[-1]} bits for each number")
