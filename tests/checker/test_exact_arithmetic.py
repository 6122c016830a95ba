"""No setting of the process, and no other thread, changes what the checker computes."""

import contextlib
import json
import threading
from fractions import Fraction

import numpy as np
import pytest
from flint import ctx
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

import shatter
from shatter.certificates.vector_tables import tabulate
from shatter.checker import modular_rank, residues
from shatter.checker.enclosure import certain_signs
from shatter.model.blas import one_thread
from shatter.model.doubles import exact_value, significands_and_exponents
from shatter.model.points import Points
from shatter.model.precision import working_precision
from shatter.model.vector import Vector
from shatter.networks.born import side_by_side, squared_inputs
from tests.conftest import STORED
from tests.support.certificates import (
    LINE,
    accepted,
    accepted_by_referee,
    ball,
    box,
    packed,
    rank,
    ranked,
)
from tests.support.processor import flushed

CASES = STORED.parent / "cases"
TINY = 2.0**-1040


def in_doubles(network, vectors, leaf, signs="", codes=None):
    rows = [packed(row, "u1") for row in codes or [[n] for n in range(len(vectors))]]
    content = ranked(network, "factors", rows, leaf, signs)
    content["points"]["vectors"] = [packed(vectors, "<f8")]
    return content


SQUARE = {"cores": [[0], [1]], "output": [0, 1], "sizes": [1, 1], "blocks": [0, 0]}
WEIGHTED_SQUARE = {"cores": [[0], [0]], "output": [0], "sizes": [1], "blocks": [0, 0]}
PAIRED = {"rule": "square", "point": 0, "pairs": [[0, 1]]}
PLANE = LINE | {"sizes": [2]}
FALSE = {
    "rank": json.loads((CASES / "subnormal.json").read_text()),
    "box": in_doubles(PLANE, [[2.0**-1000, -TINY]], box([1, 2**50]), "+"),
    "ball": in_doubles(PLANE, [[2.0**-1000, -TINY]], ball([1, 2**50], {}), "+"),
    "negative weight": in_doubles(WEIGHTED_SQUARE, [[-TINY]], PAIRED, "-") | {"verdict": "refuted"},
    "unlike vectors": in_doubles(SQUARE, [[TINY], [-TINY]], PAIRED, "-", [[0, 1]]) | {"verdict": "refuted"},
}


@pytest.mark.parametrize("mode", [contextlib.nullcontext, flushed])
@pytest.mark.parametrize("name", FALSE)
def test_a_subnormal_is_never_taken_for_zero(name, mode):
    with mode():
        assert accepted(FALSE[name]) is None
        assert accepted_by_referee(FALSE[name]) is None


@pytest.mark.parametrize("leaf", [rank([0], [0]), box([0], [1]), ball([0], {0: 1})])
def test_a_subnormal_point_is_shattered(leaf):
    content = in_doubles(LINE, [[TINY]], leaf) | {"verdict": "shattered"}
    with flushed():
        assert accepted(content) == accepted_by_referee(content) == ("shattered", 2, 2)


def test_subnormals_are_stored_as_they_are():
    points = Points("factors", (2,), np.array([[TINY, -0.0], [0.0, 0.0]]), (0, 0))
    expected = packed([TINY, 0, 0, 0], "<f8")
    with flushed():
        assert tabulate(points)["vectors"] == [expected]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.floats(allow_nan=False, allow_infinity=False) | st.floats(-1e-307, 1e-307))
def test_the_bits_of_a_double_give_its_value(double):
    expected = Fraction(double)
    prime = residues.PRIME
    doubles = np.array([[double]])
    with flushed():
        significands, exponents = significands_and_exponents(doubles)
        residue = residues.point_residues(Points("factors", (1,), doubles, (0,)), prime).item()
        assert exact_value(double) == significands.item() * Fraction(2) ** exponents.item() == expected
    assert (int(residue) * expected.denominator - expected.numerator) % prime == 0


@pytest.mark.parametrize("order", [1, -1])
def test_a_value_that_overflows_has_no_certain_sign(order):
    row = np.array([1e307] * 64 + [-1.5e307] * 64)[::order]
    network = shatter.network("rank-one", shape=(len(row),))
    points = Points("factors", network.shape, np.array([row, row / 1e300]), (0, 0))
    signs = certain_signs(network, points, Vector.of(np.full(len(row), 3.0)))
    assert signs.tolist() == [0, -1]


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_each_product_of_a_rank_has_one_thread_of_blas(monkeypatch):
    seen = []

    def watching(function):
        return lambda *arguments, **more: (seen.append(blas_threads()), function(*arguments, **more))[1]

    monkeypatch.setattr(modular_rank, "_subtract", watching(modular_rank._subtract))
    monkeypatch.setattr(modular_rank, "product", watching(modular_rank.product))
    with threadpool_limits(4):
        assert shatter.check(STORED / "rank.json").verdict == "shattered"
        assert blas_threads() == {4}
    assert seen and all(threads == {1} for threads in seen)


def test_blas_is_held_until_the_last_holder_leaves():
    first, second = one_thread(), one_thread()
    with threadpool_limits(4):
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == {4}


def test_threads_take_turns_with_the_precision():
    before = ctx.prec
    seen = []

    def other():
        with working_precision(64):
            seen.append(ctx.prec)
            threading.Event().wait(0.1)

    thread = threading.Thread(target=other)
    with working_precision(1000):
        thread.start()
        thread.join(0.05)
        seen.append(ctx.prec)
    thread.join()
    assert seen == [1000, 64] and ctx.prec == before


@pytest.mark.parametrize(
    "given",
    [
        [[-TINY, 1.5]],
        np.array([[-TINY, 1.5]]),
        np.array([[-(2.0**-140), 1.5]], np.float32),
        [[np.float32(-(2.0**-140)), 1.5]],
    ],
    ids=["list", "doubles", "singles", "scalars"],
)
def test_a_users_subnormals_are_read_exactly(given):
    expected = [Fraction(float(number)) for number in given[0]]
    with flushed():
        rows = shatter.points(shatter.network("rank-one", shape=(2,)), factors=given).rows
    assert rows.tolist() == [expected]


def test_trains_that_differ_by_a_subnormal_input_are_no_born_machine():
    network = side_by_side(shatter.network("born", d=2, r=1, p=1))
    same, different = (
        Points("factors", network.shape, np.array([[1, TINY, 1, x]]), (1,)) for x in (TINY, -TINY)
    )
    with flushed():
        assert squared_inputs(network, same) is not None
        assert squared_inputs(network, different) is None


@pytest.mark.parametrize("mode", [contextlib.nullcontext, flushed])
@pytest.mark.parametrize("kind", ["factors", "dense"])
def test_doubles_become_the_same_integers_as_their_exact_values(mode, kind):
    rng = np.random.default_rng(0)
    values = [0.0, -0.0, 0.0, 5e-324, -3e-310, 1.7e308, -6.0, 9.0, 0.75, 2.0**60, 0.1, -1 / 3]
    doubles = Points(kind, (2, 2), rng.choice(values, (400, 4)), (0, Fraction(2, 7)) * 200)
    exact = Points(kind, (2, 2), doubles.rows, doubles.thresholds).integral
    with mode():
        found = doubles.integral
    for ours, theirs in zip([*found.blocks, *found[1:]], [*exact.blocks, *exact[1:]], strict=True):
        assert np.array_equal(ours, theirs)
    assert {type(number) for block in found.blocks for number in block.flat} == {int}
