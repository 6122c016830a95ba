"""The subdivision rule is held against real cores, and tried on patterns that have no short identity."""

from fractions import Fraction

import numpy as np
import pytest

import shatter
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.subdivision import Subdivision
from shatter.model import limits
from shatter.model.errors import LimitError
from shatter.model.vector import Vector
from shatter.search.refute.subdivisions import subdivision_leaf
from tests.support.certificates import accepted, subdivided
from tests.support.grids import passes
from tests.support.judging import judged
from tests.support.mutations import as_content, check_mutants
from tests.support.oracles import random_instance

NETWORKS = [
    shatter.network("rank-one", shape=(2, 3)),
    shatter.network("tucker", shape=(2, 2, 2), r=1),
    shatter.network("ij,k->ijk", sizes={"i": 2, "j": 2, "k": 2}),
]


def random_points(network, kind, has_thresholds, rng):
    k = 14
    if kind == "indices":
        rows = rng.integers(0, network.shape, (k, len(network.shape)))
    else:
        whole = rng.integers(-9, 10, (k, sum(network.shape) if kind == "factors" else network.entries))
        rows = whole * np.array([Fraction(1, n) for n in rng.integers(1, 7, k).tolist()])[:, None]
    thresholds = [Fraction(t, 3) for t in rng.integers(-9, 10, k).tolist()] if has_thresholds else None
    return shatter.points(network, thresholds=thresholds, **{kind: rows})


@pytest.mark.parametrize("network", NETWORKS, ids=range(len(NETWORKS)))
@pytest.mark.parametrize("kind", ["indices", "factors", "dense"])
@pytest.mark.parametrize("has_thresholds", [False, True])
def test_no_subdivision_refutes_signs_that_cores_give(network, kind, has_thresholds):
    rng = np.random.default_rng(1)
    points = random_points(network, kind, has_thresholds, rng)
    evaluator = Evaluator(network, points)
    thetas = rng.integers(-9, 10, (30, network.parameters))
    real = [evaluator.signs(Vector.of(theta), denominator=1 + n % 9) for n, theta in enumerate(thetas)]
    real = [signs for signs in real if signs.all()]
    assert not any(subdivision_leaf(network, points, signs, 0.1)[0] for signs in real[:4])
    for noise in rng.choice([-1, 1], (6, len(points))):
        if leaf := subdivision_leaf(network, points, noise, 0.3)[0]:
            break
    assert judged(network, points, dict(enumerate(noise.tolist())), leaf) == (0, 2 ** len(points) - 1)
    assert not any(passes(evaluator, signs, leaf) for signs in real)


@pytest.mark.parametrize(("family", "seed"), [("cp", 1051), ("cp", 1057), ("tt", 1050), ("ht", 1016)])
def test_rank_one_networks_on_dense_points_or_with_thresholds_are_decided(family, seed):
    result = shatter.verify(*random_instance(family, seed), jobs=1).best
    assert result.verdict == "refuted" and result.kinds["subdivision"] == 1
    if seed == 1057:
        check_mutants(as_content(result.certificate), 4)


def test_a_subdivision_made_in_python_holds_integers():
    network = shatter.network("rank-one", shape=(1,))
    evaluator = Evaluator(network, shatter.points(network, dense=[[1], [1]]))
    assert passes(evaluator, np.array([1, -1]), Subdivision((0, 1), ((),), ((1, 1),)))
    assert not passes(evaluator, np.array([1, -1]), Subdivision((0, 1), ((),), ((1.0, 1.0),)))


@pytest.mark.parametrize("limit", ["CELL_VALUES", "HELD_BITS"])
def test_a_subdivision_past_a_limit_is_not_checked(limit, monkeypatch):
    assert accepted(subdivided(verdict="refuted"))
    monkeypatch.setattr(limits, limit, {"CELL_VALUES": 3, "HELD_BITS": 1000}[limit])
    with pytest.raises(LimitError):
        accepted(subdivided(verdict="refuted"))
