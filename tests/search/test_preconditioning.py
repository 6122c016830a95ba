"""Offsets and units in a mode are a change of basis, so they change no verdict."""

from fractions import Fraction

import numpy as np
import pytest

import shatter
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.box import Box
from shatter.model.vector import Vector
from shatter.search.boxes.preconditioning import precondition

UNITS = np.diag(np.array([1, 10**9, Fraction(1, 10**7)], object))
OFFSETS = np.array([[1, 1_700_000_000, 10**40], [0, 1, 0], [0, 0, 1]], object)
FAMILIES = [("tt", 18), ("tr", 16), ("cp", 12), ("tucker", 12), ("ht", 12)]


def distorted(network, k, kind, matrix, thresholds=None):
    """Random points, with each mode's basis changed by the matrix."""
    rng, p = np.random.default_rng(k), len(network.shape)
    if kind == "factors":
        rows = (
            np.dstack([np.full((k, p), 500), rng.integers(-999, 999, (k, p, 2))]).astype(object).dot(matrix)
        )
    else:
        rows = rng.integers(-999, 999, (k, *network.shape)).astype(object)
        for _ in range(p):
            rows = np.moveaxis(rows, 1, -1).dot(matrix)
    return shatter.points(network, **{kind: rows.reshape(k, -1)}, thresholds=thresholds)


@pytest.mark.parametrize("kind", ["factors", "dense"])
@pytest.mark.parametrize(("family", "k"), FAMILIES)
def test_the_proof_is_for_the_users_own_points(family, k, kind):
    network = shatter.network(family, d=3, r=2, p=4 if k > 12 else 3)
    points = distorted(network, k, kind, OFFSETS.dot(UNITS))
    checked = shatter.check(shatter.verify(network, points, method="search", jobs=1).best.certificate)
    assert checked.verdict == "shattered"
    assert (checked.points.rows == points.rows).all()


@pytest.mark.parametrize("thresholds", [None, range(-15, 15)])
@pytest.mark.parametrize("matrix", [UNITS, OFFSETS], ids=["units", "offsets"])
def test_a_pattern_past_the_dimension(matrix, thresholds):
    network = shatter.network("tt", d=3, r=2, p=4)
    points = distorted(network, 30, "factors", matrix, thresholds)
    assert shatter.realise(network, "+--" * 10, points, jobs=1).verdict == "realised"


@pytest.mark.parametrize(
    "times", [[1_700_000_000 + 3600 * n for n in range(6)], [0, *range(10**9, 10**9 + 5)]]
)
def test_time_stamps_even_with_one_missing(times):
    network = shatter.network("matrix", d=2, r=1)
    points = shatter.points(network, factors=[[t, 1, t, 1] for t in times])
    assert shatter.realise(network, "--++--", points, jobs=1).verdict == "realised"


def test_a_count_is_the_same_in_any_basis():
    network = shatter.network("matrix", d=3, r=1)
    plain, moved = (distorted(network, 7, "factors", each) for each in (np.eye(3, dtype=int), OFFSETS))
    assert shatter.count(network, plain, jobs=1).lower == shatter.count(network, moved, jobs=1).lower


@pytest.mark.parametrize("equation", ["ia,aj->ij", "ia,aij->ij"])
def test_restored_cores_give_the_same_signs(equation):
    """In the second network two cores share a mode. The repeated coordinate leaves each mode a rank of 2."""
    network = shatter.network(equation, sizes={"i": 3, "j": 3, "a": 2})
    points = distorted(network, 40, "factors", OFFSETS[:, [0, 1, 1]].dot(UNITS))
    change = precondition(network, points)
    theta = Vector.of(np.random.default_rng(0).integers(-99, 99, network.parameters))
    restored = change.restored(Box(theta, Vector.of(np.zeros(0, int))), 0).theta
    assert len(change.bases) == 2
    assert (
        Evaluator(network, points).signs(restored) == Evaluator(network, change.points).signs(theta)
    ).all()


def test_well_spread_points_are_left_alone():
    network = shatter.network("tt", d=3, r=2, p=4)
    points = distorted(network, 30, "factors", np.eye(3, dtype=int))
    assert precondition(network, points).points is points
