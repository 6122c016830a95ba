"""`shatter.testing` must fail when it should, and say where and why."""

import itertools
import json
import re
from pathlib import Path

import numpy as np
import pytest

import shatter
from shatter.testing import Undecided, assert_construction, assert_refuted, assert_shattered, assert_valid

MATRIX = shatter.network("matrix", d=2, r=1)
SQUARE = shatter.points(MATRIX, indices=[(0, 0), (0, 1), (1, 0), (1, 1)])
CORNER = SQUARE.take(range(3))
TRAIN = shatter.network("tt", d=3, r=2, p=4)
HARD = shatter.points(TRAIN, factors=Path(__file__).parent / "cases" / "tt-3-2-4-k30.factors.csv")


def failure(assertion, *arguments, **keywords):
    with pytest.raises(AssertionError) as caught:
        assertion(*arguments, **keywords)
    return caught.value


def test_true_claims_pass_and_return_their_proofs():
    assert assert_shattered(MATRIX, CORNER, k=3).verdict == "shattered"
    assert assert_refuted(MATRIX, SQUARE).pattern.count("-") % 2 == 1
    assert assert_refuted(MATRIX, SQUARE, pattern="+++-").culprits == (0, 1, 2, 3)


def test_false_claims_fail_with_the_reason():
    error = failure(assert_shattered, MATRIX, SQUARE)
    assert type(error) is AssertionError and "(0, 0), (0, 1), (1, 0), (1, 1)" in str(error)
    assert_refuted(MATRIX, SQUARE, pattern=re.search(r"strict signs ([-+]{4})", str(error))[1])
    assert "the verdict is shattered" in str(failure(assert_refuted, MATRIX, CORNER))
    assert "+--+ is realised" in str(failure(assert_refuted, MATRIX, SQUARE, pattern="+--+"))
    assert "expected 4 points, but the set has 3" in str(failure(assert_shattered, MATRIX, CORNER, k=4))


@pytest.mark.parametrize("assertion", [assert_shattered, assert_refuted])
def test_undecided_fails_with_a_message_of_its_own(assertion):
    error = failure(assertion, TRAIN, HARD, budget=1)
    assert type(error) is Undecided and "no counterexample" in str(error) and "open pattern" in str(error)


def test_a_certificate_must_be_valid_and_prove_what_is_asked(tmp_path):
    path = tmp_path / "proof.json"
    shatter.verify(MATRIX, SQUARE, out=path)
    assert assert_valid(path).verdict == "refuted"
    assert_valid(path, verdict="refuted", network=MATRIX, k=4)
    assert "the verdict is refuted" in str(failure(assert_valid, path, verdict="shattered"))
    assert "not tt" in str(failure(assert_valid, path, network=TRAIN))
    assert "expected 5 points" in str(failure(assert_valid, path, k=5))

    path.write_text(json.dumps(json.loads(path.read_text()) | {"verdict": "shattered"}))
    assert "is invalid" in str(failure(assert_valid, path))

    shatter.verify(TRAIN, HARD, budget=1, out=path, force=True)
    assert type(failure(assert_valid, path)) is Undecided
    assert_valid(path, verdict="undecided")


def test_a_construction_fails_at_its_smallest_network_whatever_the_order_of_the_grid():
    def everything(d, r, p):
        return itertools.product(range(d), repeat=p)

    message = str(failure(assert_construction, "rank-one", everything, d=[3, 2, 1], p=[3, 2, 1]))
    assert message.startswith("rank-one fails first at d=2, r=1, p=2") and "strict signs" in message


@pytest.mark.parametrize(
    ("built", "reason"),
    [
        ([(0, 0), (0, 2)], "out of range"),
        ([], "no rows"),
        (None, "exactly one"),
        (([(0, 0)], [np.ones(3), np.ones(2)]), "needs shape"),
    ],
)
def test_a_malformed_construction_is_bad_input_and_no_failed_conjecture(built, reason):
    with pytest.raises(shatter.InputError) as caught:
        assert_construction("rank-one", lambda d, r, p: built, d=2, p=2)
    message = str(caught.value)
    assert "d=2, r=1, p=2" in message and reason in message and "fails" not in message


def test_a_repeated_entry_is_a_failed_conjecture():
    message = str(failure(assert_construction, "rank-one", lambda d, r, p: [(0, 0), (0, 0)], d=2, p=2))
    assert "d=2, r=1, p=2" in message and "refuted" in message


def test_an_error_in_the_construction_is_raised_with_its_parameters():
    with pytest.raises(ZeroDivisionError) as caught:
        assert_construction("cp", lambda d, r, p: [(0, 1 // (r - 1))], d=2, r=[2, 1], p=2)
    assert caught.value.__notes__ == ["cp fails first at d=2, r=1, p=2"]


def test_cores_are_used_and_a_pair_of_indices_is_not_mistaken_for_them():
    def with_cores(d, r, p):
        return [(i, 0) for i in range(d)], [np.zeros(d), np.eye(d)[0]]

    assert assert_construction("rank-one", with_cores, d=3, p=2)[3, 1, 2].method == "construction"
    assert assert_construction("rank-one", with_cores, d=3, p=2, method="search")[3, 1, 2].method == "search"
    assert assert_construction("rank-one", lambda d, r, p: ((0, 0), (1, 1)), d=2, p=2)[2, 1, 2].k == 2


def test_an_empty_grid_proves_nothing():
    error = failure(
        assert_construction, "cp", lambda d, r, p: [(0, 0)], d=2, r=3, p=2, where=lambda d, r, p: r <= d
    )
    assert "nothing was proved" in str(error)
