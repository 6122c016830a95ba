"""`count --sample`, against counts that are known."""

import json
import math
import os
import signal
from fractions import Fraction

import numpy as np
import pytest

import shatter
from shatter.cli.main import main
from shatter.commands.count_sample import Draw
from shatter.counting.formulas import cover
from shatter.search.tree.solver import Solver

MATRIX = shatter.network("matrix", shape=(4, 3), r=2)


def tail(n, least, share):
    share = Fraction(share)
    return sum(math.comb(n, j) * share**j * (1 - share) ** (n - j) for j in range(least, n + 1))


@pytest.mark.parametrize(("n", "realised"), [(1, 1), (20, 20), (20, 1), (200, 181)])
def test_the_bound_is_where_the_exact_tail_reaches_the_risk(n, realised):
    bound = Draw(9, n, n, realised).lower_bound(0.95)
    assert tail(n, realised, bound) <= Fraction(1, 20) < tail(n, realised, bound * (1 + 1e-7))
    assert tail(n, realised, Draw(9, 1000, n, realised).lower_bound(0.95)) <= Fraction(1, 20_000)


def test_the_share_is_near_the_certified_count():
    found = shatter.count_sample(MATRIX, sample=300, jobs=1)
    assert found.sampled == 300
    assert found.share_lower < 3712 / 4096 < found.share + 0.04


def test_a_linear_model_follows_covers_curve():
    line = shatter.network("rank-one", d=5, p=1)
    points = shatter.points(line, dense=np.random.default_rng(0).integers(-99, 99, (10, 5)))
    assert shatter.count_sample(line, points, sample=200, jobs=1).share == pytest.approx(
        cover(10, 5) / 2**10, abs=0.1
    )


def test_a_repeated_point_halves_the_share(monkeypatch):
    rows = np.random.default_rng(0).integers(-99, 99, (4, 7))[[0, 1, 2, 3, 1]]
    points = shatter.points(MATRIX, factors=rows)
    by_proof = shatter.count_sample(MATRIX, points, sample=60, jobs=1)
    monkeypatch.setattr("shatter.commands.count_sample.shatters_distinct_points", lambda *_: False)
    assert 20 < by_proof.realised == shatter.count_sample(MATRIX, points, sample=60, jobs=1).realised < 40


def test_only_what_the_checker_accepts_is_counted(monkeypatch):
    monkeypatch.setattr(Solver, "accepts", lambda *_: False)
    found = shatter.count_sample(MATRIX, sample=5, jobs=1)
    assert (found.sampled, found.realised, found.share_lower) == (5, 0, 0)


def test_a_seed_fixes_the_result_and_the_plot_has_every_size(tmp_path, capsys):
    command = ["count", "matrix", "--d", "3", "--r", "1", "--sample", "30", "--json", "--seed", "4"]
    assert main([*command, "--jobs", "1", "--plot", str(tmp_path / "share.svg")]) == 0
    plotted = json.loads(capsys.readouterr().out)
    assert main(command) == 0
    assert json.loads(capsys.readouterr().out)["realised"] == plotted["realised"] < plotted["sampled"] == 30
    assert [each["k"] for each in plotted["curve"]] == list(range(1, 10))
    assert "linear model, 5 parameters (Cover, 1965)" in (tmp_path / "share.svg").read_text()


def test_ctrl_c_keeps_the_labellings_that_were_tried():
    def progress(share):
        if share == 3 / 10**6:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(shatter.Interrupted) as stop:
        shatter.count_sample(MATRIX, sample=10**6, jobs=1, progress=progress)
    assert 3 <= stop.value.result.sampled < 10**6
    assert "Stopped short" in str(stop.value.result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--sample 0", "at least 1"),
        ("--sample 9 --confidence 95", "between 0 and 1"),
        ("--sample 9 --resume x", "no --resume"),
        ("--confidence 0.9", "is for count --sample"),
    ],
)
def test_bad_options(options, message, capsys):
    assert main(["count", "matrix", "--d", "3", "--r", "1", *options.split()]) == 2
    assert message in capsys.readouterr().err
