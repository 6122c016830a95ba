"""Bounds for a network that contains CP: a few modes select a term, and each term is rank-one on the rest."""

import math
from collections.abc import Iterator
from functools import lru_cache

from shatter.capacity.proving.dims import Dims, best
from shatter.capacity.proving.embedding import contained
from shatter.capacity.proving.formats import Format
from shatter.capacity.proving.parts import Parts
from shatter.checker.lemmas.foundations import CrossInterpolation
from shatter.checker.lemmas.step import Step
from shatter.checker.lemmas.sums import Terms
from shatter.model import limits
from shatter.model.network import Network
from shatter.networks.families import Family

Modes = list[tuple[int, int]]
"""Pairs (size, the network's mode). One mode of the network may be shared between a selector and a term."""


def _choices(cp: Format) -> Iterator[tuple[int, Modes, Modes]]:
    """(rank, selectors, the rest), taking selectors from the small end or from the large."""
    modes = [(size, mode) for size, mode in zip(cp.shape, cp.modes) if size > 1]
    for ordered in (modes[::-1], modes, sorted(modes, key=lambda each: (each[0] < cp.rank, each[0]))):
        entries = 1  # of the selectors so far
        for count, (size, mode) in enumerate(ordered):
            if entries * size >= cp.rank or count == len(ordered) - 1:
                needed = min(size, -(-cp.rank // entries))
                rest = ordered[count + 1 :]
                if size // needed > 1:
                    rest.append((size // needed, mode))
                yield min(cp.rank, entries * needed), [*ordered[:count], (needed, mode)], rest
                yield entries, ordered[:count], ordered[count:]
                break
            entries *= size


@lru_cache(maxsize=64)
def _rank_one(shape: tuple[int, ...], quantity: str, explicit: bool, brief: bool) -> Step:
    network = Family("rank-one", shape, ()).network
    if quantity == "vc-indices":
        return CrossInterpolation().apply(network, quantity)
    return best(Parts(network, Dims(), explicit, brief).steps(quantity))


def by_terms(
    network: Network, cp: Format, quantity: str, explicit: bool, brief: bool
) -> Iterator[Step | None]:
    """Bounds on vc-indices or vc-factors of a network that contains `cp`. The flags are those of `Parts`."""
    seen = set()
    for rank, selectors, rest in _choices(cp):
        rest.sort(key=lambda each: -each[0])
        if rank == 1 or not rest or len(selectors + rest) > limits.CORES:
            continue
        shape, modes = zip(*selectors, *rest)
        term_shape = shape[len(selectors) :]
        if (rank, term_shape) not in seen and math.prod(shape[: len(selectors)]) >= rank:
            seen.add((rank, term_shape))
            term = _rank_one(term_shape, quantity, explicit, brief)
            lemma = Terms(len(shape), tuple(range(len(selectors))))
            step = lemma.apply(Family("cp", shape, (rank,)).network, quantity, term)
            yield contained(step, network, cp.hosts(network, list(modes)), modes)
