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


def powers(count):
    """Product inputs on the moment curve, of which d are linearly independent in each mode."""
    return lambda d, r, p: [[[t**i for i in range(d)]] * p for t in range(count(d))]


@pytest.mark.parametrize("wrap", [list, tuple, np.array, iter])
def test_a_construction_of_product_inputs(wrap):
    def construction(d, r, p):
        return wrap(powers(lambda d: d)(d, r, p))

    proofs = assert_construction("rank-one", construction, d=[2, 3], p=[1, 2], inputs="factors")
    assert {case: (proof.k, proof.points.kind) for case, proof in proofs.items()} == {
        (d, 1, p): (d, "factors") for d in (2, 3) for p in (1, 2)
    }


def test_too_many_product_inputs_fail_and_are_not_read_as_indices():
    message = str(failure(assert_construction, "rank-one", powers(lambda d: 4), d=2, p=2, inputs="factors"))
    assert "d=2, r=1, p=2" in message and "refuted" in message
    with pytest.raises(shatter.InputError, match="no inputs="):
        assert_construction("rank-one", powers(lambda d: 2), d=2, p=2)


def test_a_construction_of_dense_points_with_cores():
    def with_cores(d, r, p):
        return np.array([np.outer(row, np.ones(d)) for row in np.eye(d)]), [np.zeros(d), np.eye(d)[0]]

    (proof,) = assert_construction("rank-one", with_cores, d=2, p=2, inputs="dense").values()
    assert (proof.k, proof.points.kind, proof.method) == (2, "dense", "construction")


def test_thresholds_go_with_the_points():
    def corner(d, r, p):
        return [(0, 0), (0, 1), (1, 0), (1, 1)]

    assert "refuted" in str(failure(assert_construction, "rank-one", corner, d=2, p=2, thresholds=0))
    (proof,) = assert_construction(
        "rank-one", lambda *sizes: corner(*sizes)[:3], d=2, p=2, thresholds=lambda d, r, p: [1, d, 3]
    ).values()
    assert proof.points.thresholds == (1, 2, 3)


def test_a_construction_may_return_points():
    def exact(d, r, p):
        network = shatter.network("cp", d=d, r=r, p=p)
        return shatter.points(network, factors=powers(lambda d: d)(d, r, p), thresholds=1)

    assert assert_construction("cp", exact, d=3, r=2, p=3)[3, 2, 3].points.has_thresholds
    for keywords, reason in (({"inputs": "dense"}, "returned factors"), ({"thresholds": 2}, "of their own")):
        with pytest.raises(shatter.InputError, match=reason):
            assert_construction("cp", exact, d=3, r=2, p=3, **keywords)
