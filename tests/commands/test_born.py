"""On a product input X, `born` is ⟨ψ, X⟩² in every command."""

import json

import numpy as np
import pytest
from sklearn.datasets import load_iris

import shatter
from shatter import testing
from shatter.learn import NetworkClassifier
from shatter.referee.program import claims_of
from tests.conftest import CASES

SIZES = {"d": 2, "r": 2, "p": 4}
BORN, WORDS = shatter.network("born", **SIZES), "born --d 2 --r 2 --p 4"
ROWS = np.random.default_rng(0).normal(size=(4, 8))
LEVELS, SIGNS = np.array([1, 2, 0.5, 3]), np.array([1, -1, -1, 1])


def amplitudes(train, rows):
    """⟨ψ, X⟩ for each row."""
    state = np.ones((len(rows), 1))
    for core, vectors in zip(train, np.hsplit(rows, len(train)), strict=True):
        state = np.einsum("ka,aib,ki->kb", state, core, vectors)
    return state[:, 0]


def gives_signs(train):
    return (np.sign(amplitudes(train, ROWS) ** 2 - LEVELS) == SIGNS).all()


def inputs(thresholds=LEVELS):
    return shatter.points(BORN, factors=ROWS, thresholds=thresholds)


@pytest.mark.parametrize(
    "options", [{}, {"tie": [1, 2]}, {"fix": {1: np.arange(8.0).reshape(2, 2, 2) - 3}}, {"nonnegative": True}]
)
def test_cores_give_their_signs_as_the_square_of_a_train(options):
    network, power = shatter.network(BORN, **options), 1 + ("nonnegative" in options)
    verified = shatter.verify(network, inputs(), jobs=1).best.cores(SIGNS)
    for cores in (verified, shatter.realise(network, SIGNS, inputs(), jobs=1).cores):
        assert gives_signs([core**power for core in cores[:4]])
    assert shatter.verify(network, inputs(None), jobs=1).verdict == "refuted"


def test_no_command_finds_a_negative_value():
    points = inputs(None)
    assert shatter.count(BORN, points, jobs=1).upper == 1
    assert shatter.count_sample(BORN, points.take(range(2)), sample=40, jobs=1).realised < 20
    assert shatter.rank("born", points, jobs=1).verdict == "refuted"
    testing.assert_refuted(BORN, points, pattern="++-+", jobs=1)
    with pytest.raises(shatter.InputError, match="never negative"):
        shatter.grow(BORN, "factors")


def test_a_long_born_machine_has_one_pattern_whatever_the_signs_of_its_inputs():
    network = shatter.network("born", d=2, r=2, p=40, nonnegative=True)
    rows = np.hstack([np.ones((3, 2)), np.random.default_rng(0).normal(size=(3, 78))])
    assert shatter.verify(network, shatter.points(network, factors=rows), budget=100).verdict == "refuted"
    assert shatter.count(network).lower == shatter.count(network).upper == 1


def test_rank_hands_out_a_train():
    assert gives_signs(shatter.rank("born", inputs(), labels=SIGNS, jobs=1).cores[:4])


def test_dense_inputs_are_refused():
    with pytest.raises(shatter.InputError, match="no dense inputs"):
        shatter.verify(BORN, shatter.points(BORN, dense=np.eye(16)[:2]))
    with pytest.raises(shatter.InputError, match="no dense inputs"):
        NetworkClassifier("born", 2, feature_map="dense", shape=(2, 4)).fit(ROWS, SIGNS)


def test_a_certificate_is_resumed_and_its_points_are_read_back(cli, tmp_path):
    proof, rows, levels = (tmp_path / name for name in ("proof.json", "rows.csv", "levels.csv"))
    result = shatter.verify(BORN, inputs(), out=proof, jobs=1).best
    testing.assert_valid(proof, network=BORN, verdict="shattered")
    assert shatter.verify(BORN, result.points, resume=proof, out=proof).verdict == "shattered"
    assert shatter.count(BORN, resume=proof).lower == 16
    rows.write_text(cli("show --points", proof).out)
    levels.write_text(cli("show --thresholds", proof).out)
    assert cli(f"verify {WORDS} --factors", rows, "--thresholds", levels, "--out", proof).status == 0
    assert "other points" in cli(f"verify {WORDS} --factors", rows, "--out", proof).err


def test_two_trains_on_different_vectors_are_no_born_machine(tmp_path):
    pair = shatter.network("born-pair", **SIZES)
    points = shatter.points(pair, factors=np.hstack([ROWS, ROWS[::-1] + 1]))
    result = shatter.verify(pair, points, out=(proof := tmp_path / "proof.json"), jobs=1).best
    assert result.verdict == "shattered" and "Born" not in str(result)
    with pytest.raises(shatter.InputError, match="another network"):
        shatter.verify(BORN, resume=proof)
    with pytest.raises(shatter.InputError, match="built for the shape"):
        shatter.verify(BORN, points)
    with pytest.raises(AssertionError, match="is about born-pair"):
        testing.assert_valid(proof, network=BORN)


def test_cores_go_back_into_a_quimb_network():
    qtn = pytest.importorskip("quimb.tensor")
    mps = qtn.MPS_rand_state(4, 2, seed=0)
    given = qtn.TensorNetwork([mps, mps])
    network = shatter.network(given, output=mps.site_inds, tie="shared")
    found = shatter.verify(network, inputs(), jobs=1).best.cores(SIGNS, like=given)
    psi = qtn.TensorNetwork(found.tensors[:4]).contract(output_inds=mps.site_inds).data
    values = np.einsum("abcd,ka,kb,kc,kd->k", psi, *np.hsplit(ROWS, 4)) ** 2
    assert (np.sign(values - LEVELS) == SIGNS).all()


def test_a_batch_squares_too(cli, tmp_path):
    np.save(tmp_path / "rows.npy", ROWS)
    job = 'command = "verify"\nnetwork = "born"\nd = 2\nr = 2\np = 4\nfactors = "rows.npy"\n'
    (tmp_path / "jobs.toml").write_text(f"[[job]]\n{job}")
    outcome = cli("batch --json --jobs 1", tmp_path / "jobs.toml", "--out", tmp_path / "results")
    assert '"refuted"' in outcome.out and '"shattered"' not in outcome.out


def test_bounds_hold_for_the_square():
    """Three strips around the origin cut the plane into all 8 patterns, though W has only 2 entries."""
    network = shatter.network("born", d=2, r=1, p=1)
    strips = shatter.points(network, factors=[[1, 0], [0, 1], [1, 1]], thresholds=[1] * 3)
    testing.assert_shattered(network, strips, jobs=1)
    assert (found := shatter.bounds(network)).pseudo["factors"].upper >= 3
    assert found.pseudo["indices"].upper == 2
    found = shatter.bounds(shatter.network(BORN, tie=[1, 2]), classes=3)
    assert {each.lower for each in found.vc.values()} == {0}
    assert {each.lower for each in found.natarajan.values()} == {2}  # the last core, cut off by the tied ones
    assert "nearest points" in found.natarajan["factors"].upper_reason and "never negative" in str(found)


@pytest.mark.parametrize("name", ["born-upper.json", "born-lower.json"])
def test_bounds_that_are_false_of_the_square_say_which_function_they_are_about(cli, name):
    found = shatter.check(CASES / name)
    assert found.as_json()["network"].startswith("entrywise square of tt (d=2")
    for text in (found.as_json()["function"], cli("check", CASES / name).out, found.explain()):
        assert "<W, X>" in text and "born (" not in text
    assert "NOTHING IS CLAIMED" in dict(claims_of((CASES / name).read_bytes()))["  Born machine"]


def test_a_certificate_that_weights_the_squared_entries_is_not_called_born(cli, tmp_path):
    """The input (1, -1) takes both signs, which no square does."""
    content = {
        "format": "shatter-certificate",
        "version": 2,
        "verdict": "shattered",
        "network": json.loads((CASES / "born-upper.json").read_text())["networks"][0],
        "points": {"kind": "factors", "rows": [[1, -1]]},
        "pinned": [],
        "tree": [{"rule": "box", "denominator": 2, "theta": {"values": [4, 4]}, "moves": {"values": [1, 0]}}],
    }
    (path := tmp_path / "proof.json").write_text(json.dumps(content))
    assert "entrywise square of tt" in cli("check", path).out
    assert shatter.check(path).as_json()["network"].startswith("entrywise square of tt")
    assert "NOTHING IS CLAIMED" in dict(claims_of(path.read_bytes()))["  Born machine"]


@pytest.mark.parametrize("options", [{}, {"tie": [1, 2]}, {"nonnegative": True}])
def test_both_checkers_take_the_file_of_bounds_as_one_about_the_square(options, tmp_path):
    shatter.bounds(shatter.network(BORN, **options), classes=3, out=(out := tmp_path / "bounds.json"))
    found = shatter.check(out).as_json()
    assert found["network"].startswith("born (") and found["function"].startswith("<psi, X>^2")
    assert "the claims hold" in dict(claims_of(out.read_bytes()))["  Born machine"]


def test_the_classifier_scores_a_class_by_its_square():
    X, y = load_iris(return_X_y=True)
    model = NetworkClassifier("born", 3).fit(X, y)
    trains = [[core[..., n] if core.ndim == 4 else core for core in model.cores_[:4]] for n in range(3)]
    scores = np.transpose([amplitudes(train, model.factors(X)[:, :8]) ** 2 for train in trains])
    assert model.decision_function(X) == pytest.approx(scores)
    assert model.score(X, y) > 0.9
    assert "different vectors" in str(shatter.bounds(model.network_, budget=1))
