"""Networks with hundreds of cores, on which exact numbers and contractions grow large."""

import numpy as np
import pytest

import shatter
from shatter.constructions import thesis
from tests.conftest import CASES


def test_two_points_on_a_chain_of_1200_cores_are_shattered(tmp_path):
    chain = shatter.network("tt", d=2, r=2, p=1200)
    points = shatter.points(chain, factors=CASES / "chain-1200.factors.npy")
    assert shatter.verify(chain, points, budget=1, out=tmp_path / "a.json").verdict == "shattered"
    assert shatter.check(tmp_path / "a.json").verdict == "shattered"


@pytest.mark.parametrize(("family", "k"), [("tt", 8), ("tr", 8), ("cp", 4)])
@pytest.mark.parametrize("kind", ["doubles", "zeros", "thresholds"])
def test_one_core_shatters_as_many_points_as_it_has_entries(family, k, kind):
    network, rng = shatter.network(family, d=2, r=2, p=70), np.random.default_rng(0)
    rows = rng.standard_normal((k, 140))
    if kind == "zeros":
        rows[0, :40:2] = rows[1, 1:40:2] = 0
    thresholds = 1e30 * rng.standard_normal(k) if kind == "thresholds" else None
    points = shatter.points(network, factors=rows, thresholds=thresholds)
    result = shatter.verify(network, points, budget=1).best
    assert shatter.check(result.certificate).verdict == "shattered" and result.leaves == 1
    assert shatter.realise(network, "+-" * (k // 2), points, budget=1).verdict == "realised"


@pytest.mark.parametrize("family", ["tt", "tr"])
@pytest.mark.parametrize(("shape", "r"), [((2,) * 15, 5), ((3, 2, 2, 1, 3, 1, 1, 2, 4), 4), ((2,) * 5, 1)])
def test_digits_next_to_the_middle_core_prove_as_many_points(family, shape, r, monkeypatch):
    monkeypatch.setattr(thesis, "_MOST_CARRIED", 0)
    result = shatter.verify(shatter.network(family, shape=shape, r=r), witness="middle-core").best
    assert (result.verdict, result.k) == ("shattered", r * r * shape[len(shape) // 2])


def test_the_middle_core_of_a_large_ring_is_proved():
    result = shatter.verify(shatter.network("tr", d=2, r=60, p=400), witness="middle-core").best
    assert (result.verdict, result.k) == ("shattered", 7200)


@pytest.mark.parametrize(
    ("shape", "r"), [((2,) * 12, 5), ((3, 1, 2, 1, 3, 2, 2, 4), 7), ((2,) * 3, 1), ((2,) * 40, 1000)]
)
def test_fibres_with_repeated_digits_prove_as_many_points(shape, r, monkeypatch):
    monkeypatch.setattr(thesis, "_MOST_CARRIED", 0)
    result = shatter.verify(shatter.network("cp", shape=shape, r=r), witness="fibres").best
    assert (result.verdict, result.k) == ("shattered", r * shape[0])
