"""A check can be stopped, and says how far it is."""

import json

import numpy as np
import pytest

import shatter
from shatter.checker import modular_rank, reading
from shatter.checker.reading import decode_certificate
from shatter.checker.rules import ball
from shatter.model import arithmetic, polling
from shatter.model.precision import working_precision
from shatter.runtime import stopping
from tests.conftest import STORED
from tests.support.certificates import LINE, rank, ranked

PROOF = STORED / "ball.json"


@pytest.fixture
def late_in_the_leaf(monkeypatch):
    """The clock passes any deadline once the ball's arithmetic has begun."""
    product = ball._product
    now = stopping.time.time

    def slow(a, b):
        monkeypatch.setattr(stopping.time, "time", lambda: now() + 10**6)
        return product(a, b)

    monkeypatch.setattr(ball, "_product", slow)


def test_a_timeout_inside_a_leaf_raises(late_in_the_leaf):
    with pytest.raises(shatter.Overdue, match="nothing was checked"):
        shatter.check(PROOF, timeout=1000)


@pytest.mark.parametrize("command", ["check", "check --expect shattered", "show", "show --points"])
def test_a_command_that_runs_out_of_time_is_undecided(cli, late_in_the_leaf, command):
    done = cli(f"{command} --timeout 1000", PROOF)
    assert done.status == 3 and "nothing was checked" in done.out + done.err
    assert "valid" not in (done.out + done.err).replace(str(PROOF), "")


def test_a_timeout_ends_the_parsing_of_a_long_file(monkeypatch):
    monkeypatch.setattr(reading, "_LONG_TEXT", 0)
    assert shatter.check(PROOF, timeout=1000).verdict == "shattered"
    monkeypatch.setattr(
        reading, "require_readable", lambda _: monkeypatch.setattr(stopping.Stop, "due", lambda _: True)
    )
    monkeypatch.setattr(reading, "_object", lambda _: pytest.fail("the parser went on"))
    with pytest.raises(shatter.Overdue, match="nothing was checked"):
        shatter.check(PROOF, timeout=1000)


def test_files_that_were_checked_in_time_keep_their_answers(cli, late_in_the_leaf):
    done = cli("check --json --timeout 1000", STORED / "rank.json", PROOF, STORED / "rank.json")
    assert done.status == 3
    assert [entry["valid"] for entry in json.loads(done.out)["results"]] == [True, None, None]


def test_a_timeout_that_is_not_reached_changes_nothing(cli):
    assert shatter.check(PROOF, timeout=1000).verdict == "shattered"
    assert cli("show --points --timeout 1000", PROOF) == cli("show --points", PROOF)
    with pytest.raises(shatter.InputError, match="timeout"):
        shatter.check(PROOF, timeout=-1)


def assert_progress_moves(source):
    shares = []
    shatter.check(source, progress=shares.append)
    assert shares == sorted(shares) and shares[0] >= 0 and shares[-1] < 1
    assert len(shares) >= 4 and np.diff([0, *shares, 1]).max() < 0.75, shares


def test_progress_moves_within_one_rank(monkeypatch):
    monkeypatch.setattr(modular_rank, "_BLOCK", 8)
    content = ranked(LINE | {"sizes": [64]}, "indices", [[n] for n in range(64)], rank([], [*range(64)]))
    assert_progress_moves(decode_certificate(json.dumps(content | {"verdict": "shattered"}).encode()))


def test_progress_moves_within_one_box_or_ball(monkeypatch):
    monkeypatch.setattr(ball, "_PRODUCT_BITS", 1000)
    network = shatter.network("tt", d=3, r=3, p=6)
    assert_progress_moves(shatter.verify(network, witness="blocks").best.certificate)
    assert_progress_moves(PROOF)


def test_progress_moves_within_one_step_of_a_derivation(monkeypatch, tmp_path):
    monkeypatch.setattr(modular_rank, "_BLOCK", 8)
    step = {"lemma": "jacobian-rank", "rows": 67, "quantity": "dim", "relation": ">=", "value": 67}
    content = {"format": "shatter-derivation", "version": 1, "names_points": False}
    content |= {"networks": [LINE | {"sizes": [67]}], "steps": [step | {"network": 0, "cites": []}]}
    (path := tmp_path / "bounds.json").write_text(json.dumps(content))
    assert_progress_moves(path)


def test_a_product_of_long_integers_is_made_in_short_calls(monkeypatch):
    monkeypatch.setattr(arithmetic, "_CALL_COST", 10**5)
    matrix = np.arange(400, dtype=object).reshape(20, 20) * 3**500
    polls = []
    with polling.watched_by(lambda: polls.append(None)):
        assert (arithmetic.matrix_product(matrix, matrix) == matrix @ matrix).all()
    assert len(polls) >= 100


@pytest.mark.parametrize("shape", [(3, 4, 5, 6), (1, 9, 2, 1), (1, 1, 7, 1)])
def test_a_product_of_balls_is_made_in_short_calls(monkeypatch, shape):
    monkeypatch.setattr(ball, "_PRODUCT_BITS", 64)
    stack, rows, inner, columns = shape
    rng = np.random.default_rng(0)
    a = rng.integers(9, size=(stack, rows, inner))
    b = rng.integers(9, size=(stack, inner, columns))
    polls = []
    with working_precision(64), polling.watched_by(lambda: polls.append(None)):
        found = ball._product(ball._balls_of_doubles(a * 1.0), ball._balls_of_doubles(b * 1.0))
    assert found.astype(float).tolist() == (a @ b).tolist()
    assert len(polls) >= stack * rows * columns
