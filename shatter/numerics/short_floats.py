"""Contracting cores with points as a user would in single or half precision, in each of the usual orders."""

import contextlib
from collections import deque
from collections.abc import Iterator

import numpy as np

from shatter.checker.dense import Tensor
from shatter.model.arithmetic import chunks
from shatter.model.contraction import POINT
from shatter.model.errors import LimitError
from shatter.model.network import Network
from shatter.model.points import Points, rounded_numbers
from shatter.numerics.environments import (
    Environments,
    Inputs,
    Merges,
    aligned,
    contracted,
    merges_of,
    points_at_once,
    tensor_of,
)
from shatter.numerics.lapack import Doubles

_FORMED = 2**16  # entries of a tensor W that is also formed in full


def _one_by_one(cores: range) -> Merges:
    """The order in which a running product meets each of these cores in turn."""
    return list(zip([cores[0], *range(len(cores), 2 * len(cores))], cores[1:]))


def _on_points(
    network: Network, points: Points, cores: list[Doubles], merges: Merges
) -> Iterator[Environments]:
    """For one part of the points after another, which are cast to the cores' type."""
    numbers = rounded_numbers(points)
    for part in chunks(len(points), points_at_once(network, points)):
        rows = numbers[part]
        spans = [] if points.kind == "indices" else points.spans
        blocks = [rows[:, span].astype(cores[0].dtype) for span in spans]
        inputs = Inputs(network, points.kind, rows, blocks, cores[0].dtype)
        yield Environments([inputs.leaf(*each) for each in enumerate(cores)], merges, inputs.outside)


def _values(network: Network, points: Points, cores: list[Doubles], merges: Merges) -> Doubles:
    found = []
    for part in _on_points(network, points, cores, merges):
        (whole,) = deque(part.partial_products(rescaled=False), 1)
        found.append(contracted([*whole.factors, part.outside], {POINT}).entries)
    return np.concatenate(found)


def _formed(network: Network, cores: list[Doubles]) -> Doubles:
    """W in full."""
    leaves = [[tensor_of(entries, legs)] for entries, legs in zip(cores, network.cores)]
    modes = Tensor(np.broadcast_to(0.0, network.shape), list(network.output))
    (whole,) = deque(Environments(leaves, merges_of(network, "dense"), modes).partial_products(False), 1)
    return aligned(contracted(whole.factors, network.modes), network.output, network.shape)


def values_in_usual_orders(network: Network, points: Points, cores: list[Doubles]) -> Iterator[Doubles]:
    """⟨W, X_i⟩ in the cores' own type: in the cheapest order, from the first core, from the last, and by way
    of W. Any but the cheapest is left out if it is too large for anyone to use."""
    yield _values(network, points, cores, merges_of(network, points.kind))
    every = range(len(cores))
    for order in (every, every[::-1]):
        with contextlib.suppress(LimitError):
            yield _values(network, points, cores, _one_by_one(order))
    if network.entries <= _FORMED:
        modes = tuple(range(len(network.shape)))
        with contextlib.suppress(LimitError):
            yield _values(Network((modes,), modes, network.shape), points, [_formed(network, cores)], [])


def levelled(network: Network, points: Points, theta: Doubles) -> Doubles:
    """The same W, with powers of two moved between the cores of a plain network so that a running product
    changes in size at an even rate. On a long chain it could otherwise leave a short type's range."""
    cores = network.layout.cores(theta)
    part = next(_on_points(network, points, cores, _one_by_one(range(len(cores)))))
    sizes = np.array([product.exponent for product in part.partial_products()])
    even = sizes[-1] * np.arange(1, len(cores) + 1) // len(cores)
    return np.ldexp(theta, np.repeat(np.diff(even - sizes, prepend=0), network.layout.sizes))
