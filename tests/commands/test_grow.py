"""`grow`: its searches, its file, and how it stops."""

import itertools
import math
import os
import signal
from dataclasses import replace

import numpy as np
import pytest

import shatter
from shatter.certificates.partial_tree import claimed_tally
from shatter.commands import grow as growing
from shatter.numerics.dimension import dimension
from shatter.runtime.stopping import Stop
from shatter.search.effort import Effort
from shatter.search.growth.balanced_orders import balanced_orders, symmetries
from shatter.search.growth.orderings import count_holes, orders_certificate

TRAIN = shatter.network("tt", d=3, r=2, p=3)


@pytest.fixture
def no_records(monkeypatch):
    monkeypatch.setattr(growing, "records", tuple)


def effort_of(seed):
    return Effort(np.random.default_rng(seed), Stop())


@pytest.mark.parametrize(
    ("k", "degrees"),
    [(3, [1, 1]), (6, [1, 1]), (7, [2, 1]), (9, [1, 1, 1]), (12, [3, 2]), (17, [2, 1, 2]), (22, [1, 2, 1])],
)
def test_holes_are_the_patterns_that_no_choice_of_prefixes_gives(k, degrees):
    effort, degrees = effort_of(k), np.array(degrees)
    orders, reached = np.array([effort.rng.permutation(k) for _ in degrees]), {0, 2**k - 1}
    for order in np.repeat(orders, degrees, axis=0).tolist():
        prefixes = list(itertools.accumulate((1 << point for point in order), initial=0))
        reached = {pattern ^ prefix for pattern in reached for prefix in prefixes}
    assert count_holes(orders, degrees, math.inf, effort) == (2**k - len(reached)) // 2
    proof = orders_certificate(shatter.network("rank-one", shape=degrees + 2), degrees, orders)
    assert shatter.check(replace(proof, verdict=claimed_tally(proof).verdict)).tally.lower == len(reached)


def test_the_bias_is_that_of_the_listed_patterns():
    k, degrees = 8, np.array([3, 2])
    patterns = np.array(list(itertools.product((-1, 1), repeat=k)))
    sets = [list(each) for size in (2, 4) for each in itertools.combinations(range(k), size)]
    for symmetry in symmetries(k, degrees):
        (orders, bias), means = balanced_orders(k, degrees, symmetry, effort_of(0)), 1
        for order, degree in zip(orders, degrees):
            own = patterns[np.count_nonzero(np.diff(patterns[:, order]), axis=1) <= degree]
            means *= np.array([own[:, each].prod(axis=1).mean() for each in sets])
        assert bias == pytest.approx(np.sum(means**2))


@pytest.mark.parametrize(("k", "modes"), [(2, 2), (9, 3), (12, 4), (14, 6)])
def test_every_symmetry_gives_orders_that_its_turn_rotates(k, modes):
    degrees = np.ones(modes, int)
    for symmetry in symmetries(k, degrees):
        for order in balanced_orders(k, degrees, symmetry, effort_of(k))[0]:
            turned = (order + k // symmetry.turns) % k
            assert sorted(order) == list(range(k))
            assert any((np.roll(order, n) == turned).all() for n in range(k))


@pytest.mark.parametrize(
    ("shape", "least"),
    [
        ((2, 2), 4),
        ((2,) * 3, 8),
        ((2,) * 4, 12),
        ((2,) * 6, 20),
        ((5, 5), 19),
        ((3,) * 3, 16),
        ((3, 1, 4), 11),
    ],
)
def test_the_search_for_orders_finds_large_sets_afresh(no_records, shape, least):
    assert shatter.grow(shatter.network("rank-one", shape=shape), "factors", budget=40_000).k >= least


def test_the_search_for_orders_takes_a_rank_one_network_under_any_name(no_records):
    assert shatter.grow(shatter.network("tt", d=4, r=1, p=2), "factors", budget=20_000).k == 14


@pytest.mark.parametrize(
    ("name", "d", "p", "inputs"),
    [
        ("matrix", 3, 2, "indices"),
        ("matrix", 4, 2, "dense"),
        ("cp", 3, 3, "factors"),
        ("tucker", 3, 3, "dense"),
        ("tt", 2, 5, "factors"),
        ("tr", 2, 5, "factors"),
    ],
)
def test_each_family_gets_past_dim_afresh(no_records, tmp_path, name, d, p, inputs):
    network, out = shatter.network(name, d=d, r=2, p=p), tmp_path / "best.json.gz"
    found = shatter.grow(network, inputs, out=out, budget=30_000, jobs=1)
    saved = shatter.check(out)
    assert (saved.k, saved.verdict, saved.points.kind) == (found.k, "shattered", inputs)
    assert found.k > dimension(network) == found.dim


def test_it_starts_from_the_record_and_ends_at_the_upper_bound():
    network = shatter.network("matrix", d=4, r=2)
    found = shatter.grow(network, "factors")
    assert (found.k, found.known, found.ended) == (16, 16, "no larger set exists")


def test_one_seed_and_budget_give_one_file(no_records, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        shatter.grow(TRAIN, "factors", out=tmp_path / name, seed=seed, budget=10_000)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() != (tmp_path / "c").read_bytes()


@pytest.mark.parametrize("resume", [True, False])
def test_a_better_file_is_left_alone(no_records, tmp_path, resume):
    out = tmp_path / "best.json"
    k, before = shatter.grow(TRAIN, "factors", out=out, budget=20_000).k, out.read_bytes()
    found = shatter.grow(TRAIN, "dense", out=out, resume=resume, budget=1)
    assert out.read_bytes() == before
    assert found.kept == k and (found.k == k) == resume


def test_a_better_file_that_appears_during_the_run_is_left_alone(no_records, tmp_path):
    out, better = tmp_path / "best.json", shatter.grow(TRAIN, "factors", budget=10_000).result
    found = shatter.grow(TRAIN, "factors", out=out, budget=1, progress=lambda _: better.save(out, force=True))
    assert found.dim <= found.k < shatter.check(out).k == better.k


def test_a_larger_set_of_a_wider_kind_does_not_replace_a_narrower_proof(no_records, cli, tmp_path):
    line = f"grow tt --d 3 --r 2 --p 3 --jobs 1 --budget 10000 --json --out {tmp_path / 'best.json'}"
    entries = cli(f"{line} --inputs indices").json["k"]
    done = cli(f"{line} --inputs factors")
    kept, spare = (shatter.check(path) for path in (tmp_path / "best.json", *tmp_path.glob("best-*.json")))
    assert (kept.points.kind, kept.k) == ("indices", entries)
    assert (done.status, spare.points.kind, spare.k) == (2, "factors", done.json["k"]) and spare.k > entries
    assert cli(f"{line} --inputs factors --force").status == 0
    assert shatter.check(tmp_path / "best.json").k > entries


def test_the_default_file_takes_a_longer_run_s_set_whatever_its_kind(no_records, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line = "grow tt --d 3 --r 2 --p 3 --inputs factors --jobs 1 --json --budget"
    short, longer = cli(line, 1), cli(line, 10_000)
    assert (short.json["kind"], longer.json["kind"], longer.status) == ("indices", "factors", 0)
    assert [shatter.check(path).k for path in tmp_path.iterdir()] == [longer.json["k"]]


def test_a_file_that_holds_something_else_is_refused(tmp_path):
    notes, other, wider = (tmp_path / name for name in ("notes", "other", "wider"))
    notes.write_text("my notes")
    shatter.verify(shatter.network("tt", d=2, r=2, p=3), out=other)
    shatter.verify(TRAIN, shatter.points(TRAIN, dense=[[1] * 27]), out=wider)
    for out in (notes, other, wider):
        before = out.read_bytes()
        with pytest.raises(shatter.InputError, match="will not replace"):
            shatter.grow(TRAIN, "factors", out=out)
        assert out.read_bytes() == before


def test_ctrl_c_delivers_and_keeps_the_best_so_far(no_records, tmp_path):
    calls = itertools.count()

    def interrupt(_):
        if next(calls) == 6:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(shatter.Interrupted) as stop:
        shatter.grow(TRAIN, "factors", out=tmp_path / "best.json", progress=interrupt)
    found = stop.value.result
    assert found.ended == "interrupted" and shatter.check(tmp_path / "best.json").k == found.k >= found.dim


def test_a_timeout_that_falls_at_once_still_leaves_a_proof(tmp_path):
    found = shatter.grow(TRAIN, "dense", out=tmp_path / "best.json", timeout=1e-9)
    assert found.ended == "timeout" and shatter.check(tmp_path / "best.json").k == found.k


def test_the_command_names_its_own_file(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = cli("grow rank-one --d 2 --p 3 --inputs factors --json")
    assert (done.status, done.json["k"], done.json["verdict"]) == (0, 8, "shattered")
    assert shatter.check("rank-one-d2-p3.factors.json.gz").k == 8


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "--inputs all",
        "--inputs dense --budget 0",
        "--inputs dense --timeout 0",
        "--inputs dense --out no/such/file",
    ],
)
def test_bad_input(cli, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli(f"grow tt --d 2 --r 2 --p 3 {arguments}").status == 2
    assert not os.listdir()
