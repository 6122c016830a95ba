"""The screens for rounding, and the proof that a leaf survives it, against slow references."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pytest

import shatter
from shatter.checker.certificate import signs_of
from shatter.checker.enclosure import enclose
from shatter.model.vector import Vector
from shatter.numerics.conversion import unit_rows
from shatter.numerics.dense_doubles import linearise
from shatter.numerics.near_dependence import nearly_dependent, singular_values
from shatter.search.rounding.realising import _box_holds, leaf_survives


def random_blocks(k, count, seed=0):
    return list(map(unit_rows, np.random.default_rng(seed).random((count, k, 2))))


def test_singular_values_are_those_of_the_points_written_out():
    blocks = random_blocks(20, 7)
    full = [reduce(np.kron, vectors) for vectors in zip(*blocks)]
    assert np.allclose(singular_values(blocks), np.linalg.svd(full, compute_uv=False), rtol=0, atol=1e-14)


def is_dependent(blocks, tolerance):
    return nearly_dependent(
        np.hstack(blocks).__getitem__, len(blocks[0]), [x.shape[1] for x in blocks], tolerance
    )


@pytest.mark.parametrize(("k", "count"), [(30, 10), (2100, 120)])
def test_a_planted_dependence_is_found_and_its_size_resolved(k, count):
    blocks = random_blocks(k, count)
    assert not is_dependent(blocks, 1e-12)
    for block in blocks[1:]:
        block[-1] = block[3]
    blocks[0][-1] = unit_rows(blocks[0][3:4] + np.array([1e-9, -1e-9]))
    assert is_dependent(blocks, 1e-8) and not is_dependent(blocks, 1e-12)


@pytest.mark.parametrize("family", ["tt", "umps"])
def test_an_enclosure_holds_all_moves_within_its_radii(family):
    rng = np.random.default_rng(0)
    network = shatter.network(family, d=2, r=2, p=4)
    numbers, theta = rng.normal(size=(5, 8)), rng.normal(size=network.parameters)
    at = np.arange(len(theta))
    found = enclose(network, shatter.points(network, factors=numbers), Vector(at, theta), at, 1e-3, 1e-3)
    for _ in range(30):
        moved = shatter.points(network, factors=numbers + rng.choice([-1e-3, 1e-3], numbers.shape))
        values, slopes = linearise(network, moved, Vector(at, theta + rng.choice([-1e-3, 1e-3], len(at))), at)
        assert (np.abs(values - found.values) <= found.radii).all()
        assert (np.abs(slopes - found.slopes) <= found.slope_radii).all()


@pytest.mark.parametrize(("k", "r", "rule"), [(6, 4, "Rank"), (15, 2, "Box"), (60, 4, "Ball")])
def test_a_leaf_survives_small_errors_but_none_that_could_merge_two_rows(k, r, rule):
    network = shatter.network("tt", d=2, r=r, p=5 if k < 20 else 8)
    points = shatter.points(network, data=np.random.default_rng(0).random((k, len(network.shape))))
    path, leaf = next(shatter.verify(network, points, jobs=1).best.certificate.walk())
    assert type(leaf).__name__ == rule and leaf_survives(network, points, signs_of(path, k), leaf)
    coarse = replace(points, errors=np.full(len(network.shape), 0.2))
    assert not leaf_survives(network, coarse, signs_of(path, k), leaf)


def test_cores_that_survive_keep_their_signs_when_the_data_move():
    rng = np.random.default_rng(0)
    network = shatter.network("tt", d=2, r=2, p=3)
    data = rng.uniform(0.1, 0.9, (6, 3))
    points = shatter.points(network, data=data, data_range=(0, 1))
    cores = shatter.realise(network, "+-+--+", points).cores
    signs = np.array([1, -1, 1, -1, -1, 1], np.int8)
    theta = network.layout.theta(cores)
    at = np.arange(len(theta))
    held = []
    for error in 10.0 ** -np.arange(1, 9):
        coarse = replace(points, errors=np.full(3, error))
        held.append(_box_holds(network, coarse, theta, signs, at[:0], np.zeros(6)))
        for _ in range(20 if held[-1] else 0):
            moved = shatter.points(
                network, data=data + rng.choice([-error, error], (6, 3)), data_range=(0, 1)
            )
            assert (np.sign(linearise(network, moved, Vector(at, theta), at[:0])[0]) == signs).all()
    assert held[-1] and not held[0]
