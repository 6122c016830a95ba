"""One `decide` stands behind every command, so whatever one settles, the others do."""

import os
import signal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shatter
from shatter.inputs.pointsets import all_entries
from shatter.runtime.stopping import Stop, current_stop
from shatter.search.decide import METHODS, decide
from shatter.search.question import SHORT_SECONDS, Question, Run
from shatter.search.tree.driver import Search


def planted(shape, rank, seed):
    rng = np.random.default_rng(seed)
    return np.sign(rng.normal(size=(shape[0], rank)) @ rng.normal(size=(rank, shape[1]))).astype(int)


def interrupting(calls):
    """A `progress` that presses Ctrl-C at its call with this number."""
    seen = []

    def progress(share):
        seen.append(share)
        if len(seen) == calls:
            os.kill(os.getpid(), signal.SIGINT)

    return progress


def make_overdue(_share):
    current_stop().interrupted = True
    current_stop().deadline = 0


def test_each_method_has_a_name_of_its_own_and_can_settle_something():
    assert len({method.name for method in METHODS}) == len(METHODS)
    assert all(method.goals and (method.proves or method.refutes) for method in METHODS)


@settings(max_examples=25)
@given(
    st.sampled_from([("matrix", (4, 5)), ("matrix", (12, 11)), ("tt", (2, 2, 3)), ("cp", (2, 2, 2))]),
    st.sampled_from(["indices", "factors"]),
    st.integers(0, 2**32),
)
def test_realise_agrees_with_both_ends_of_rank(case, kind, seed):
    family, shape = case
    rng = np.random.default_rng(seed)
    network = shatter.network(family, shape=shape, r=1)
    if kind == "factors":
        points = shatter.points(network, factors=rng.integers(-9, 10, (7, sum(shape))) + 0.5)
    else:
        points = all_entries(network).take(rng.integers(network.entries, size=network.entries).tolist())
    if kind == "indices" and len(shape) == 2:
        labels = planted(shape, 2, seed)[tuple(points.rows.T)]
    else:
        labels = rng.choice([-1, 1], len(points))
    found = shatter.rank(family, points, labels=labels, jobs=1)

    def at(bond):
        return shatter.realise(shatter.network(family, shape=shape, r=bond), labels, points, jobs=1).verdict

    if found.verdict == "refuted":
        assert at(1) == at(3) == "refuted"
    else:
        assert at(found.upper) == at(found.upper + 1) == "realised"
        assert found.lower == 1 or at(found.lower - 1) == "refuted"


@pytest.mark.parametrize("family", ["matrix", "cp", "tt", "tr"])
def test_realise_fits_a_large_sign_matrix_in_any_family_of_two_cores(family):
    signs = planted((90, 100), 4, 0)
    network = shatter.network(family, shape=signs.shape, r=2 if family == "tr" else 4)
    points = all_entries(network)
    found = shatter.realise(network, signs.ravel(), points)
    assert found.verdict == "realised" and shatter.check(found.evidence.certificate).tally.lower == 1
    narrow = shatter.network(family, shape=signs.shape, r=1)
    assert shatter.realise(narrow, signs.ravel(), points).verdict == "refuted"


def test_a_sample_fits_sign_matrices_too_large_for_the_tree_search():
    network = shatter.network("matrix", d=400, r=12)
    cells = np.random.default_rng(0).choice(400 * 400, 8000, replace=False)
    points = shatter.points(network, indices=np.column_stack(np.divmod(cells, 400)))
    assert shatter.count_sample(network, points, sample=2, jobs=1).realised == 2


@pytest.mark.parametrize(
    ("network", "patterns"),
    [
        (shatter.network("i,j,k->ijk", sizes=dict.fromkeys("ijk", 3), tie=[0, 1, 2]), 8),
        (shatter.network("i,j->ij", sizes=dict.fromkeys("ij", 6), tie=[0, 1]), 32),
        (shatter.network("ia,ja,k->ijk", sizes={"i": 3, "j": 3, "k": 4, "a": 2}), 512 * 8),
    ],
)
def test_ties_and_parts_keep_a_count_exact_far_past_dim(network, patterns):
    counted = shatter.count(network, jobs=1)
    assert counted.lower == counted.upper == patterns


def test_a_search_that_has_stalled_does_not_advise_more_time(monkeypatch):
    monkeypatch.setattr("shatter.search.tree.subtree.solve", lambda *_: None)
    with pytest.raises(shatter.Interrupted) as stop:
        shatter.count(shatter.network("matrix", d=4, r=2), budget=10**9, jobs=1, progress=interrupting(40))
    assert "more time" not in stop.value.result.as_json()["advice"]


def test_a_set_past_the_upper_bound_gets_no_long_search(monkeypatch):
    network = shatter.network("tt", d=2, r=2, p=12)
    most = shatter.bounds(network).vc["factors"].upper
    points = shatter.points(network, factors=np.random.default_rng(0).normal(size=(most + 1, 24)))
    monkeypatch.setattr(Search, "run_to_end", lambda _: pytest.fail("the tree search ran"))
    result = shatter.verify(network, points).best
    assert result.verdict == "undecided" and f"no more than {most} " in result.as_json()["advice"]


def test_rank_keeps_its_bound_by_counting_when_it_is_stopped():
    network = shatter.network("tt", d=2, r=1, p=12)
    points = shatter.points(network, factors=np.random.default_rng(0).normal(size=(600, 24)))
    with pytest.raises(shatter.Interrupted) as stop:
        shatter.rank("tt", points, progress=make_overdue)
    assert stop.value.result.by_counting == 3


def test_rank_writes_each_end_as_it_is_proved(tmp_path):
    bonds = []

    def progress(_):
        bonds.append(shatter.check(tmp_path / "upper.json").network.sizes[-1])

    found = shatter.rank("matrix", signs=planted((9, 9), 2, 0), out=tmp_path, progress=progress)
    assert (bonds[0], bonds[-1], found.upper) == (9, 2, 2)


@pytest.mark.parametrize("goal", ["shatter", "count"])
def test_a_small_budget_ends_the_tree_search_within_its_first_node(goal):
    network = shatter.network("tt", d=4, r=5, p=8)
    points = shatter.points(network, factors=np.random.default_rng(0).normal(size=(500, 32)))
    question = Question.of(goal, network, points)
    found = decide(question, Run(0, 1, 10, Stop()))
    assert found.obstacle.cause == "budget"
    assert 0 < question.seconds < 2 * SHORT_SECONDS
