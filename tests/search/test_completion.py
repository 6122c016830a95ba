"""Labels on entries are fitted by one descent, whatever the network."""

from fractions import Fraction

import numpy as np
import pytest

import shatter
from shatter.checker.entries import EntryPlan, exact_values
from shatter.checker.evaluator import Evaluator
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.numerics.dense_doubles import values_at
from shatter.runtime.stopping import Stop
from shatter.search.completion import Completion
from shatter.search.decide import METHODS, decide
from shatter.search.methods import by_completion
from shatter.search.question import Question, Run

NETWORKS = {
    "matrix": shatter.network("matrix", shape=(40, 50), r=2),
    "cp": shatter.network("cp", shape=(14, 12, 10), r=2),
    "tucker": shatter.network("tucker", d=12, r=2, p=3),
    "tt": shatter.network("tt", d=6, r=2, p=4),
    "tr": shatter.network("tr", d=6, r=2, p=4),
    "ht": shatter.network("ht", d=6, r=2, p=4),
    "peps": shatter.network("peps", d=6, r=2, grid=(2, 2)),
    "tied": shatter.network("tt", d=6, r=2, p=4, tie=[1, 2]),
    "symmetric": shatter.network("symmetric-cp", d=12, r=2, p=3),
    "non-negative": shatter.network("matrix", d=40, r=2, nonnegative=True),
    "fixed": shatter.network("matrix", shape=(2, 900), r=2, fix={0: [[1, "1/3"], [-2, 5]]}),
    "a loose bond and a shared mode": shatter.network(
        "ia,ijab,jk->ijk", sizes={"i": 12, "j": 12, "k": 12, "a": 2, "b": 3}
    ),
}


def entries_of(network, count, rng, threshold=0):
    rows = np.unravel_index(rng.integers(network.entries, size=count), network.shape)
    return Points("indices", network.shape, np.column_stack(rows), (threshold,) * count)


def planted(network, count, seed=0):
    """Entries, and their signs under random cores. A network of one sign is cut at its median."""
    rng = np.random.default_rng(seed)
    points = entries_of(network, count, rng)
    values = Evaluator(network, points).values(
        Vector.of(rng.integers(1, 99, network.parameters) * rng.choice([-2, 2], network.parameters) + 1)
    )
    level = int(np.median(values)) if values.min() >= 0 else 0
    points = Points("indices", network.shape, points.rows, (level and level + Fraction(1, 2),) * count)
    return points, np.where(values > level, 1, -1).astype(np.int8)


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("bits", [3, 70])
@pytest.mark.parametrize("whole", [False, True])
def test_values_from_slices_are_those_of_the_sparse_evaluator(name, bits, whole, monkeypatch):
    monkeypatch.setattr("shatter.checker.entries._FILLED", 8 * whole)
    network, rng = NETWORKS[name], np.random.default_rng(1)
    evaluator = Evaluator(network, entries_of(network, 1000, rng, Fraction(2, 3) * whole))
    theta = Vector.of(rng.integers(-7, 8, network.parameters).astype(object) * (2 ** (bits - 3) + 1))
    assert EntryPlan(network, evaluator.points).whole == whole
    assert exact_values(evaluator, theta).tolist() == evaluator.values(theta).tolist()


def test_a_network_with_too_many_axes_for_slices_is_still_evaluated():
    network = Network((tuple(range(70)),), tuple(range(70)), (40,) + (1,) * 69)
    rows = np.zeros((1000, 70), np.int64)
    evaluator = Evaluator(network, Points("indices", network.shape, rows, (0,) * 1000))
    assert set(exact_values(evaluator, Vector.of(np.full(40, 3)))) == {3}


@pytest.mark.parametrize("bits", range(26, 34))
def test_no_sum_overflows_a_machine_integer(bits):
    network = shatter.network("matrix", d=100, r=7)
    evaluator = Evaluator(network, entries_of(network, 1000, np.random.default_rng(0)))
    assert set(exact_values(evaluator, Vector.of(np.full(1400, 2**bits)))) == {7 * 4**bits}


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("count", [100, 400])
def test_the_gradient_is_that_of_the_values(name, count):
    network, rng = NETWORKS[name], np.random.default_rng(2)
    completion = Completion(network, entries_of(network, count, rng), np.ones(count))
    theta, move = rng.normal(size=(2, network.parameters))
    slopes = rng.normal(size=count) * (rng.random(count) < 0.5)
    change = completion._values(theta + 1e-6 * move) - completion._values(theta - 1e-6 * move)
    assert completion._gradient(theta, slopes) @ move == pytest.approx(slopes @ change / 2e-6, rel=1e-5)


@pytest.mark.parametrize("name", list(NETWORKS)[:-1])  # The last is a parity problem, which defeats descent.
def test_planted_signs_are_completed(name):
    network = NETWORKS[name]
    points, signs = planted(network, 500)
    methods = [method for method in METHODS if method.name.endswith("completion")]
    found = decide(Question.of("realise", network, points, signs), Run(0, 1, None, Stop()), methods)
    assert found.verdict_on(signs) == "realised"


@pytest.mark.parametrize("sign", [1, -1])
def test_one_sign_on_every_entry_needs_no_descent(sign, monkeypatch):
    monkeypatch.setattr(Completion, "_start", None)
    network = shatter.network("cp", shape=(50, 40, 10), r=3)
    points = entries_of(network, 8000, np.random.default_rng(0))
    assert shatter.realise(network, [sign] * 8000, points).verdict == "realised"


def test_rank_finds_a_planted_cp_rank():
    points, signs = planted(shatter.network("cp", shape=(30, 20, 10), r=2), 1200)
    found = shatter.rank("cp", points, labels=signs)
    assert (found.lower, found.upper) == (2, 2)


def test_a_sample_of_labellings_is_fitted_by_completion(monkeypatch):
    monkeypatch.setattr("shatter.search.tree.solver.Solver", None)
    network = shatter.network("cp", shape=(30, 20, 10), r=6)
    rows = np.unique(entries_of(network, 200, np.random.default_rng(0)).rows, axis=0)
    points = shatter.points(network, indices=rows)
    question = Question.of(
        "sample", network, points, np.random.default_rng(1).choice(np.int8([-1, 1]), len(rows))
    )
    assert decide(question, Run(0, 1, None, Stop())).verdict_on(question.signs) == "realised"


@pytest.mark.parametrize("name", ["matrix", "tt", "tied", "a loose bond and a shared mode"])
@pytest.mark.parametrize("level", [0, 3])
def test_descent_fits_planted_labels_on_dense_points_of_any_length(name, level):
    network, rng = NETWORKS[name], np.random.default_rng(2)
    rows = rng.integers(-9, 10, (300, network.entries)) * 10 ** rng.integers(4, size=(300, 1))
    points = Points("dense", network.shape, rows.astype(float), (level,) * 300)
    theta = Vector(np.arange(network.parameters), rng.normal(size=network.parameters))
    signs = np.where(values_at(network, points, theta) > level, 1, -1).astype(np.int8)
    found = by_completion(Question.of("realise", network, points, signs), Run(0, 1, None, Stop()), descents=8)
    assert found.tally.lower == 1


def test_descent_fits_many_product_inputs_with_thresholds():
    network, rng = NETWORKS["cp"], np.random.default_rng(3)
    points = Points("factors", network.shape, rng.normal(size=(1500, sum(network.shape))), (1,) * 1500)
    theta = Vector(np.arange(network.parameters), rng.normal(size=network.parameters))
    signs = np.where(values_at(network, points, theta) > 1, 1, -1).astype(np.int8)
    methods = [method for method in METHODS if method.name.endswith("completion")]
    assert decide(
        Question.of("realise", network, points, signs), Run(0, 1, None, Stop()), methods
    ).tally.lower
