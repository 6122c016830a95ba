"""Telling a construction's points from a user's own, which a certificate does not record."""

import contextlib
from collections.abc import Iterator

import numpy as np

from shatter.checker.certificate import Certificate
from shatter.checker.rules.box import Box
from shatter.constructions.catalogue import construct, witnesses_of
from shatter.constructions.tangent import tangent_at
from shatter.model.errors import InputError
from shatter.runtime.stopping import Stop


def _rebuilt(found: Certificate, seed: int, budget: int | None, stop: Stop) -> Iterator[Certificate | None]:
    """The constructions that `found` could be, cheapest first."""
    network, root = found.network, found.tree[0]
    for name in witnesses_of(network):
        # Whatever its seed was, `tangent` is determined by the centre of its box.
        if name == "tangent" and isinstance(root, Box) and network.is_plain:
            with contextlib.suppress(InputError, OverflowError, IndexError, MemoryError):
                yield tangent_at(network, root.theta.dense(network.parameters).astype(np.int64))
        with contextlib.suppress(InputError):
            yield construct(network, name, seed, budget, stop)


def is_constructed(found: Certificate, seed: int, budget: int | None, stop: Stop) -> bool:
    """Whether the points of `found`, which need not be valid, are those of a construction for its network.

    `seed` and `budget` rebuild a `tangent` whose proof was found by a search.
    """
    if found.points.kind != "indices" or found.points.has_thresholds:
        return False
    rows = found.points.rows
    return any(
        each and np.array_equal(each.points.rows, rows) for each in _rebuilt(found, seed, budget, stop)
    )
