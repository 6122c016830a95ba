"""Random networks and points, and their values by a plain einsum in Python numbers."""

import itertools
import math
from fractions import Fraction

import numpy as np

from shatter.model.network import Network
from shatter.model.points import Points, row_width


def random_network(rng):
    """Hyperedges, modes on several cores, loose indices, sizes of 1 and scalar cores all turn up."""
    sizes = [rng.choice([1, 2, 2, 3]) for _ in range(rng.randint(1, 5))]
    cores = [[] for _ in range(rng.randint(1, 4))]
    for index in rng.sample(range(len(sizes)), len(sizes)):
        for core in rng.sample(cores, min(len(cores), rng.choice([1, 1, 2, 2, 3]))):
            core.append(index)
    output = rng.sample(range(len(sizes)), rng.randint(1, min(3, len(sizes))))
    return Network(tuple(map(tuple, cores)), tuple(output), tuple(sizes))


def random_points(rng, network, kind, k, thresholds):
    def number():
        return rng.choice([0, rng.randint(-4, 4), rng.randint(-4, 4), Fraction(rng.randint(-9, 9), 6)])

    if kind == "indices":
        rows = np.array([[rng.randrange(d) for d in network.shape] for _ in range(k)], np.int64)
    else:
        rows = np.array([[number() for _ in range(row_width(kind, network.shape))] for _ in range(k)], object)
    return Points(kind, network.shape, rows, tuple(number() if thresholds else 0 for _ in range(k)))


def plain_values(network, points, theta):
    """⟨W(θ), X_i⟩, summed over every value of every index."""
    numbers, tensor = iter(theta), {}
    cores = [{at: next(numbers) for at in np.ndindex(shape)} for shape in network.core_shapes]
    for at in np.ndindex(network.sizes):
        entry = tuple(at[n] for n in network.output)
        term = math.prod(core[tuple(at[n] for n in own)] for core, own in zip(cores, network.cores))
        tensor[entry] = tensor.get(entry, 0) + term
    starts = list(itertools.accumulate(network.shape, initial=0))

    def value(row):
        if points.kind == "indices":
            return tensor[tuple(row)]
        if points.kind == "dense":
            return sum(tensor[at] * x for at, x in zip(np.ndindex(network.shape), row))
        return sum(w * math.prod(row[start + a] for start, a in zip(starts, at)) for at, w in tensor.items())

    return np.array([value(row) for row in points.rows.tolist()], object)


def plain_jacobian(network, points, theta):
    """A value is linear in each single parameter, so a difference is a derivative."""
    base = plain_values(network, points, theta)
    moved = ([x + (n == j) for n, x in enumerate(theta)] for j in range(len(theta)))
    return np.array([plain_values(network, points, each) - base for each in moved], object).T


def plain_signs(network, points, theta):
    return [(v > t) - (v < t) for v, t in zip(plain_values(network, points, theta), points.thresholds)]
