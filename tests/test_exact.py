"""The exact evaluator against a plain einsum in Python numbers, on random networks of every kind."""

import itertools
import math
import random
from fractions import Fraction

import numpy as np
import pytest

import shatter
from shatter.checker.evaluator import Evaluator
from shatter.checker.merging import merge_cores
from shatter.checker.parity import dependences
from shatter.checker.sparse import Support, join
from shatter.model.network import Network
from shatter.model.points import KINDS, Points, row_width
from shatter.model.vector import Vector
from tests.oracles import FAMILIES

EDGES = [2**63 - 1, -(2**63), 2**63, 2**32, -(2**31), 2**53 + 1, 127, -128, 10**30]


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


def compare(rng, network, kind):
    points = random_points(rng, network, kind, rng.randint(1, 4), rng.random() < 0.5)
    evaluator, scales = Evaluator(network, points), np.array(points.integral.scales, object)
    assert min(scales) > 0
    for density, absolute in ((1, False), (0.6, True), (rng.random() / 2, False)):
        pool = rng.choice([range(-3, 4), EDGES[:2], EDGES])
        theta = [rng.choice(pool) * (rng.random() < density) for _ in range(network.parameters)]
        stored = Vector.of(np.array(theta, object if pool is EDGES else np.int64))
        seen = Points(kind, points.shape, np.abs(points.rows), points.thresholds) if absolute else points
        values, jacobian = evaluator.linearise(stored, absolute)
        assert {type(x) for x in (*values, *jacobian.values)} == {int}
        assert list(values) == list(evaluator.values(stored, absolute))
        assert list(values) == list(scales * plain_values(network, seen, theta))
        matrix = np.zeros((len(points), len(theta)), object)
        matrix[jacobian.rows, jacobian.columns] = jacobian.values
        assert len(set(zip(jacobian.rows, jacobian.columns))) == len(jacobian.values)
        assert (matrix == scales[:, None] * plain_jacobian(network, seen, theta)).all()
        q = rng.choice([1, 3, 2**64])
        expected = plain_signs(network, points, [Fraction(x, q) for x in theta])
        assert evaluator.signs(stored, q).tolist() == expected


@pytest.mark.parametrize("kind", KINDS)
def test_values_jacobians_and_signs_on_random_networks(kind):
    for seed in range(120):
        compare(rng := random.Random(seed), random_network(rng), kind)


@pytest.mark.parametrize("family", FAMILIES)
def test_values_jacobians_and_signs_on_every_family(family):
    shape = {"matrix": (2, 3), "peps": (2, 1, 1, 2)}.get(family, (2, 1, 2))
    network = shatter.network(family, shape=shape, r=None if family == "rank-one" else 2)
    for kind in KINDS:
        compare(random.Random(0), network, kind)


def test_places_past_64_bits_are_told_apart():
    """The entries (0, 0, 0) and (64, 0, 0) of this tensor are 2^64 apart."""
    sizes = dict.fromkeys(range(3), 2**29)
    tensor = Support(2, {0: np.array([0, 64]), 1: np.array([0, 0]), 2: np.array([0, 0])})
    result, wiring = join(tensor, tensor, sizes, sizes)
    assert result.coordinates[0].tolist() == [0, 64]
    assert wiring.apply(np.array([2, 3]), np.array([5, 7])).tolist() == [10, 21]


@pytest.mark.parametrize("kind", ["indices", "factors"])
def test_merging_all_cores_keeps_equal_values_together(kind):
    for seed in range(60):
        network = random_network(rng := random.Random(seed))
        points = random_points(rng, network, kind, 8, False)
        _, shares, weights = merge_cores(network, points, [0] * len(network.cores))
        values = plain_values(network, points, [rng.randint(-99, 99) for _ in range(network.parameters)])
        entries = {(int(share), Fraction(v) / w) for (share,), v, w in zip(shares.rows, values, weights)}
        assert len(entries) == shares.shape[0]


def test_dependences_over_gf2_are_found_exactly():
    for seed in range(100):
        rng, span = random.Random(seed), {frozenset()}
        vectors = [set(rng.sample("abcdef", rng.randint(0, 4))) for _ in range(8)]
        for number, used in enumerate(dependences(vectors)):
            found = {n for n in range(number + 1) if used >> n & 1} or None
            assert (found is not None) == (vectors[number] in span)
            if found is not None:
                assert max(found) == number
                assert all(sum(place in vectors[n] for n in found) % 2 == 0 for place in "abcdef")
            span |= {other ^ vectors[number] for other in span}
