"""`realise halfspaces`: both answers are confirmed here by plain arithmetic on the user's own numbers."""

import itertools
import json
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine

import shatter
from shatter.cli.main import main
from shatter.search import separation
from tests.conftest import CASES


def decided(rows, signs, affine=True, thresholds=None):
    """The verdict, once its evidence has been confirmed."""
    found = shatter.realise_halfspaces(rows, signs, affine=affine, thresholds=thresholds)
    exact = np.array([[Fraction(x) for x in row] for row in np.asarray(rows, object).tolist()])
    signs, shift = np.array(signs).astype(object), np.array(thresholds or [0] * len(rows), object)
    if found.verdict == "realised":
        assert (signs * (exact.dot(found.weights) + found.offset - shift) > 0).all()
    else:
        used, weights = list(found.combination), np.array(list(found.combination.values()))
        signed = weights * signs[used]
        assert weights.min() > 0
        assert weights.sum() == 1
        assert not signed.dot(exact[used]).any()
        assert not (affine and signed.sum())
        assert signed.dot(shift[used]) >= 0
    return found.verdict


@pytest.mark.parametrize(
    ("load", "positive", "verdict"),
    [
        *((load_wine, n, "realised") for n in range(3)),
        (load_breast_cancer, None, "realised"),
        (load_iris, 0, "realised"),
        (load_iris, 1, "refuted"),
        (load_digits, [0, 2, 4, 6, 8], "refuted"),
    ],
)
def test_real_data_in_raw_units(load, positive, verdict):
    rows, classes = load(return_X_y=True)
    assert decided(rows, shatter.labels(classes, positive=positive)) == verdict


@pytest.mark.parametrize("name", ["offset", "stamps", "scales.points"])
def test_a_network_of_one_core_is_a_half_space(name):
    rows = shatter.coordinates(CASES / f"{name}.csv")
    line = shatter.network("rank-one", d=len(rows[0]), p=1)
    pattern = "--++" if len(rows) == 4 else shatter.labels(CASES / "scales.labels.csv")
    assert shatter.realise(line, pattern, shatter.points(line, dense=rows)).verdict == "realised"


SMALL = st.lists(st.lists(st.integers(-2, 2), min_size=2, max_size=2), min_size=1, max_size=4)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(SMALL, st.booleans())
def test_as_many_patterns_are_realised_as_are_counted(rows, affine):
    verdicts = [decided(rows, signs, affine) for signs in itertools.product((-1, 1), repeat=len(rows))]
    assert verdicts.count("realised") == shatter.count_halfspaces(rows, affine=affine).lower


@pytest.mark.parametrize("seed", range(12))
def test_the_exact_method_decides_with_no_help_from_doubles(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    rows, signs = rng.integers(-3, 4, (9, 4)).tolist(), rng.choice([-1, 1], 9)
    thresholds = rng.integers(-2, 3, 9).tolist() if seed % 2 else None
    verdict = decided(rows, signs, False, thresholds)
    monkeypatch.setattr(separation, "_rounded_separators", lambda *_: ())
    monkeypatch.setattr(separation, "_support_in_doubles", lambda _: rng.permutation(9)[: seed // 2].tolist())
    assert decided(rows, signs, False, thresholds) == verdict


@pytest.mark.parametrize(("side", "verdict"), [(1, "realised"), (0, "refuted"), (-1, "refuted")])
def test_a_gap_that_doubles_cannot_see(side, verdict):
    rows = [[0, 0], [3, 1], [5, -4], [1, Fraction(1, 3) + Fraction(side, 10**80)], [0, 7], [-2, 5]]
    assert decided(rows, [-1, -1, -1, 1, 1, 1]) == verdict


def test_a_proof_that_is_too_long_to_store_still_gives_its_verdict(tmp_path):
    rows = np.array(
        [[7**1500 + 1, 3, 1, 1], [2, 11**1300, 1, 1], [5, 1, 13**1200, 1], [1, 1, 1, 17**1100], [-1] * 4],
        object,
    )
    rows[-1] -= [3**1000, 5**900, 6**800, 19**500]
    found = shatter.realise_halfspaces(rows, "+++++")
    assert max(map(len, found.as_json()["combination"])) > 8600
    assert str(found).startswith("refuted")
    with pytest.warns(match="4,000 digits"):
        shatter.realise_halfspaces(rows, "+++++", out=tmp_path / "proof.json")


def test_the_command_writes_certificates_that_check_accepts(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("x,y,both,one\n0,0,no,no\n0,1,no,yes\n1,0,no,yes\n1,1,yes,no\n")
    text = "realise halfspaces --points t.csv --columns x,y --affine --json --label-column"
    command = text.split()
    assert main([*command, "both", "--out", "and.json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert sum(map(int, answer["weights"])) > -int(answer["offset"]) > max(map(int, answer["weights"]))
    assert main([*command, "one", "--out", "xor.json"]) == 1
    answer = json.loads(capsys.readouterr().out)
    assert (answer["culprits"], answer["combination"]) == ([0, 1, 2, 3], ["1/4"] * 4)
    assert main(["check", "and.json", "xor.json"]) == 0
    printed = capsys.readouterr().out
    assert "the signs ---+." in printed
    assert "the strict signs -++-" in printed
