import itertools
import json

import numpy as np
import pytest
from flint import fmpz_mat

from shatter.cli.main import main
from shatter.counting import broken_trains
from shatter.counting.broken_trains import moment_curve, rotation
from shatter.counting.position import position
from shatter.counting.walk.modular import nth_prime
from shatter.model.errors import LimitError
from tests.conftest import CASES


def independent(rows):
    return not rows or fmpz_mat(list(rows)).rank() == len(rows)


def assert_circuit(points, rows):
    chosen = [points[row] for row in rows]
    assert len(set(rows)) == len(rows) <= len(points[0]) and not independent(chosen)
    assert all(map(independent, itertools.combinations(chosen, len(rows) - 1)))


@pytest.mark.parametrize("d", range(1, 8))
def test_the_verdict_equals_that_of_all_minors(d):
    generator, verdicts = np.random.default_rng(d), set()
    for n, spread, affine in itertools.product(range(1, 12), (1, 3, 12), (False, True)):
        points = generator.integers(-spread, spread + 1, (n, d)).tolist()
        result = position(points, affine=affine)
        points = [[*point, 1] for point in points] if affine else points
        assert result.general == all(map(independent, itertools.combinations(points, min(n, d + affine))))
        if not result.general:
            assert_circuit(points, result.dependent)
        verdicts.add(result.general)
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("n", "d", "size"), [(30, 6, 6), (20, 9, 9), (40, 36, 36), (32, 30, 30), (31, 30, 17), (600, 20, 3)]
)
def test_one_planted_dependence_is_found(n, d, size):
    generator = np.random.default_rng(n)
    points = generator.integers(-(10**15), 10**15, (n, d))
    rows = [*sorted(generator.choice(n - 1, size - 1, replace=False).tolist()), n - 1]
    points[-1] = points[rows[:-1]].sum(axis=0)
    assert list(position(points).dependent) == rows


def test_a_false_suspect_in_the_dual_is_dismissed():
    assert position([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, nth_prime(0)]]).general
    assert position([[1, 0, 0], [0, 1, 0], [3, 2, nth_prime(0)], [1, 1, nth_prime(0)]]).general


def test_a_test_that_is_out_of_reach_is_refused_or_undecided():
    points = np.random.default_rng(0).normal(size=(200, 30))
    with pytest.raises(LimitError, match="years"):
        position(points)
    assert position(points, timeout=0.05).general is None


@pytest.mark.parametrize(("d", "r", "p"), [(3, 4, 6), (2, 1, 3), (4, 3, 2), (2, 9, 3), (1, 2, 4)])
def test_the_moment_curve_is_contracted_and_its_minors_tested(d, r, p):
    train = moment_curve(d, r, p)
    assert train.points == tuple(tuple(t**a for a in range(r)) for t in range(d ** (p - 1)))
    assert train.general and train.minors and train.standing == "computed exactly"


def test_trains_too_large_to_contract_stand_by_theorem():
    sampled, untouched = moment_curve(2, 3, 80), moment_curve(50, 500, 100)
    assert 0 < sampled.contracted < sampled.k and untouched.contracted == 0
    assert sampled.standing == untouched.standing == "by theorem" and not sampled.minors


def test_wrong_cores_do_not_pass(monkeypatch):
    monkeypatch.setattr(broken_trains.math, "comb", lambda a, b: 1)
    with pytest.raises(AssertionError, match="left the curve"):
        moment_curve(2, 3, 3)


@pytest.mark.parametrize(("d", "p"), [(1, 3), (2, 2), (2, 5), (3, 4), (6, 3)])
def test_rotations_are_contracted_exactly(d, p):
    train = rotation(d, p)
    assert train.general and train.contracted == d ** (p - 1)


@pytest.mark.parametrize(
    ("arguments", "status", "dependent"),
    [
        (["--points", str(CASES / "decimal.points.csv")], 1, [0, 1, 2]),
        (["moment-curve", "--d", "3", "--r", "3", "--p", "3"], 0, None),
        (["rotation", "--d", "2", "--p", "4"], 0, None),
        (["rotation", "--d", "2", "--p", "4", "--as-printed"], 1, [0, 4]),
    ],
)
def test_the_command(capsys, arguments, status, dependent):
    assert main(["position", *arguments, "--json"]) == status
    result = json.loads(capsys.readouterr().out)
    assert result["general"] == (status == 0) and result.get("dependent") == dependent
    assert main(["position", *arguments]) == status
    assert ("not in general position" in capsys.readouterr().out) == (status == 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "either"),
        ("rotation --points a.csv", "either"),
        ("--points a.csv --d 2", "are for moment-curve"),
        ("moment-curve --d 2 --p 3", "needs --r"),
        ("moment-curve --d 2 --r 0 --p 3", "at least 1"),
        ("rotation --d 2 --p 1", "at least 2"),
        ("rotation --d 2 --p 3 --r 3", "rank 2"),
        ("rotation --d 2 --p 3 --affine", "for --points"),
    ],
)
def test_bad_commands_name_the_cause(capsys, arguments, cause):
    assert main(["position", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err
