"""The exact evaluator against a plain einsum in Python numbers, on random networks of every kind."""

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
from shatter.model.points import KINDS, Points
from shatter.model.vector import Vector
from tests.support.oracles import FAMILIES
from tests.support.plain_evaluation import (
    plain_jacobian,
    plain_signs,
    plain_values,
    random_network,
    random_points,
)

EDGES = [2**63 - 1, -(2**63), 2**63, 2**32, -(2**31), 2**53 + 1, 127, -128, 10**30]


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


@pytest.mark.parametrize(("k", "r"), [(128, 3), (129, 3), (3, 128), (3, 129), (2, 2**15 + 1)])
def test_short_integers_hold_every_place(k, r, monkeypatch):
    """W_i = Σ_j θ_ij θ_ij θ_j, on either side of the largest number of each type."""
    monkeypatch.setattr("shatter.checker.sparse._LONG", 0)
    network = Network(((0, 1), (0, 1), (1,)), (0,), (k, r), (0, 0, 1))
    theta = np.random.default_rng(0).integers(1, 100, network.parameters)
    matrix, weights = theta[:-r].reshape(k, r), theta[-r:]
    points = Points("indices", (k,), np.arange(k)[:, None], (0,) * k)
    values, jacobian = Evaluator(network, points).linearise(Vector.of(theta))
    assert values.tolist() == (matrix**2 @ weights).tolist()
    sums = Vector.summing(jacobian.columns, jacobian.values * (1 + jacobian.rows))
    scales = np.arange(1, k + 1)
    assert sums.values.tolist() == [*(2 * scales[:, None] * matrix * weights).flat, *(scales @ matrix**2)]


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
