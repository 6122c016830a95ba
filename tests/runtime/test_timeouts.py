"""A stop ends work of any length, and leaves a true answer. No test here measures time.

Each replaces one step by work that never ends and makes the stop overdue: the run returns only if it leaves
that work behind.
"""

import json
import multiprocessing
import operator
import threading

import numpy as np
import pytest

import shatter
from shatter.cli.main import main
from shatter.model import polling
from shatter.runtime import stopping as stops
from shatter.runtime.apart import apart_if_long
from tests.conftest import CASES

TRAIN = shatter.network("tt", d=3, r=2, p=4)
FACTORS = CASES / "tt-3-2-4-k20.factors.csv"
ROWS = np.random.default_rng(0).integers(-9, 10, (12, 4))


@pytest.fixture
def stick(monkeypatch):
    """`stick(name)` makes that function run for ever, with the clock far past any deadline."""
    late, stuck, now = threading.Event(), [], stops.time.time

    def endless(*_, **__):
        stuck.append(threading.current_thread())
        late.set()
        for _ in range(3000):
            polling.poll()
            threading.Event().wait(0.01)
        raise AssertionError("the run waited for work that was overdue")

    monkeypatch.setattr(stops.time, "time", lambda: now() + 10**6 * late.is_set())
    yield lambda name: monkeypatch.setattr(f"shatter.{name}", endless)
    assert stuck
    for thread in stuck:
        thread.join(10)
        assert not thread.is_alive()


@pytest.mark.parametrize(
    "step",
    [
        "search.refute.dependence.linear_refutation",
        "search.boxes.fitting.round_problem",
        "search.tree.solver.check_leaf",
    ],
)
def test_a_search_that_is_stuck_is_undecided_and_saved(stick, step, tmp_path):
    stick(step)
    points = shatter.points(TRAIN, factors=np.random.default_rng(len(step)).integers(-9, 10, (18, 12)))
    assert shatter.verify(TRAIN, points, timeout=1000, out=tmp_path / "a.json").verdict == "undecided"
    assert shatter.check(tmp_path / "a.json").verdict == "undecided"


def test_a_task_that_is_stuck_keeps_the_leaves_before_it(stick):
    stick("search.tree.subtree.IdentityCache")
    points = shatter.points(TRAIN, factors=CASES / "tt-3-2-4-k30.factors.csv")
    result = shatter.verify(TRAIN, points, timeout=1000, jobs=1).best
    assert (
        result.verdict == "undecided"
        and 0 < result.tally.lower == shatter.check(result.certificate).tally.lower
    )


@pytest.mark.parametrize(
    "step", ["constructions.catalogue.tight_certificate", "commands.verify.check_certificate"]
)
def test_a_construction_that_is_not_checked_proves_nothing(stick, step):
    stick(step)
    found = shatter.verify(TRAIN, witness="middle-core", timeout=1000)
    assert found.verdict == found.best.verdict == "undecided" and "undecided" in str(found)


@pytest.mark.parametrize("own", [False, True])
def test_realise_is_undecided(stick, own):
    stick("search.tree.solver.check_leaf" if own else "constructions.tangent.tight_certificate")
    points = shatter.points(TRAIN, factors=FACTORS) if own else None
    assert shatter.realise(TRAIN, "+-" * 10, points, timeout=1000).verdict == "undecided"


def test_a_file_that_could_not_be_checked_in_time_is_neither_believed_nor_lost(stick, tmp_path):
    points, path = shatter.points(TRAIN, factors=FACTORS), tmp_path / "a.json"
    shatter.verify(TRAIN, points, out=path)
    before = path.read_bytes()
    stick("commands.output.check_certificate")
    assert shatter.verify(TRAIN, points, resume=path, out=path, timeout=1000).verdict == "undecided"
    assert path.read_bytes() == before


def test_a_count_by_theorem_keeps_true_bounds(stick):
    matrix = shatter.network("matrix", d=80, r=2)
    whole = shatter.count(matrix)
    stick("commands.count.warren")
    part = shatter.count(matrix, timeout=1000)
    assert part.lower <= whole.lower < whole.upper <= part.upper < 2**6400


@pytest.mark.parametrize("step", ["summands", "minor_bound"])
def test_half_spaces_keep_an_interval(stick, step):
    exact = shatter.count_halfspaces(ROWS).count
    stick(f"counting.regions.{step}")
    part = shatter.count_halfspaces(ROWS, timeout=1000)
    assert part.lower < exact <= part.upper


def test_position_is_undecided(stick):
    stick("counting.position.circuit")
    assert shatter.position(ROWS, timeout=1000).general is None


def test_bounds_keep_their_formulas(stick):
    ring = shatter.network("tr", d=2, r=2, p=4)
    whole = shatter.bounds(ring)
    stick("capacity.proving.lower.formats_in")
    assert 0 < shatter.bounds(ring, timeout=1000).dim <= whole.dim


def test_the_clock_of_a_command_covers_reading(stick, capsys):
    stick("commands.reading.read_sample")
    command = "verify tt --d 3 --r 2 --p 4 --timeout 1000 --json --factors"
    assert main([*command.split(), str(FACTORS)]) == 3
    assert json.loads(capsys.readouterr().out)["verdict"] == "undecided"


def test_a_call_apart_gives_its_result_or_its_error():
    assert apart_if_long(10**12, operator.floordiv, 7, 2) == 3
    with pytest.raises(ZeroDivisionError):
        apart_if_long(10**12, operator.floordiv, 7, 0)


def test_a_call_that_holds_the_global_lock_for_hours_is_left():
    with pytest.raises(shatter.Overdue), stops.stopping(1e-9):
        apart_if_long(10**12, sum, range(10**13))


def test_points_with_no_proof_are_not_worth_a_late_write(stick, tmp_path, monkeypatch):
    monkeypatch.setattr("shatter.search.tree.driver.Search._plant", lambda _: None)
    stick("commands.output.stored_bytes")
    found = shatter.count(
        TRAIN, shatter.points(TRAIN, factors=FACTORS), out=tmp_path / "a.json", timeout=1000
    )
    assert "no time was left" in found.note and not list(tmp_path.iterdir())


def test_a_call_apart_works_inside_a_daemon_process():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(apart_if_long, (10**12, operator.add, 1, 2)) == 3
