"""Cores for a pattern of an explicit set, with every sign confirmed by the exact evaluator."""

import contextlib
import math
from dataclasses import replace

import numpy as np

from shatter.capacity.explicit_sets.explicit_set import ExplicitSet, Factor, corner, modes_of
from shatter.checker.evaluator import Evaluator
from shatter.model.arithmetic import chunks
from shatter.model.errors import LimitError
from shatter.model.network import Network
from shatter.model.points import Points, row_width
from shatter.model.vector import Vector
from shatter.networks.cutting import Part, cut
from shatter.networks.graph import Components, holders

_BITS = (24, 48, 96, 192, 384, 768)
_CHUNK = 10**7  # points times parameters, in one evaluation


def _theta(network: Network, cores: list[np.ndarray]) -> Vector:
    """A positive factor on a core changes no sign, so common ones are left out."""
    return Vector.of(network.layout.theta(core // (math.gcd(*core.flat) or 1) for core in cores))


def _live_indices(network: Network, cores: list[np.ndarray]) -> set[int]:
    """The modes, and each bond on which some core is not zero past the first value."""
    live = set(network.output)
    for core, indices in zip(cores, network.cores):
        live.update(index for index, places in zip(indices, np.nonzero(np.atleast_1d(core))) if places.any())
    return live


def _parts_of_factors(points: ExplicitSet, cores: list[np.ndarray]) -> list[Part] | None:
    """One part for each factor, if these cores make W the outer product of such parts."""
    network = points.network
    live = _live_indices(network, cores)
    if not network.is_plain or any(network.degrees[bond] == 1 for bond in live - network.modes):
        return None
    joined = Components()
    for index, ends in holders(network).items():
        if index in live:
            joined.merge(ends)
    owner: dict[int, int] = {}
    for number, factor in enumerate(points.factors):
        for mode in factor.modes:
            if owner.setdefault(joined.root(network.layout.carriers[mode]), number) != number:
                return None
    narrow = replace(network, sizes=tuple(size if i in live else 1 for i, size in enumerate(network.sizes)))
    return cut(narrow, [owner.get(joined.root(core), 0) for core in range(len(cores))])


def _signs_in_part(network: Network, cores: list[np.ndarray], part: Part, factor: Factor) -> np.ndarray:
    """The sign of each point's tensor in one part, which is evaluated on the factor's entries alone."""
    own = part.network
    kept = set(part.indices)
    theta = _theta(own, [np.asarray(cores[c][corner(network, c, kept)], object) for c in part.cores])
    columns = [factor.modes.index(mode) for mode in modes_of(network, part)]
    entries = factor.entries[:, columns].astype(np.int64)
    batches = (entries[rows] for rows in chunks(len(entries), 1 + _CHUNK // own.parameters))
    values = [Evaluator(own, Points("indices", own.shape, x, (0,) * len(x))).values(theta) for x in batches]
    return np.sign((np.concatenate(values)[factor.which] * factor.weights).sum(axis=1)).astype(np.int8)


def exact_signs(points: ExplicitSet, cores: list[np.ndarray]) -> np.ndarray:
    """The sign that these cores of integers give each point."""
    network = points.network
    if parts := _parts_of_factors(points, cores):
        signs = [_signs_in_part(network, cores, part, factor) for part, factor in zip(parts, points.factors)]
        return np.prod(signs, axis=0)
    theta = _theta(network, cores)
    batches = chunks(len(points), 1 + _CHUNK // (network.parameters + row_width(points.kind, network.shape)))
    return np.concatenate([Evaluator(network, points.points(points.kind, x)).signs(theta) for x in batches])


def confirmed_cores(points: ExplicitSet, pattern: np.ndarray) -> tuple[Vector, int]:
    """θ and its denominator. The proposal is rounded ever more finely until it gives the pattern."""
    for bits in _BITS:
        with contextlib.suppress(ZeroDivisionError):
            cores = points.propose(pattern, bits)
            if (exact_signs(points, cores) == pattern).all():
                return Vector.of(points.network.layout.theta(cores)), 1 << bits
    raise LimitError(f"cores for this pattern need more than {_BITS[-1]} bits for each number")
