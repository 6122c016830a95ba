"""Budgets, timeouts, Ctrl-C, checkpoints and workers."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import shatter
from shatter.certificates.encoding import encode_certificate
from tests.conftest import CASES, fresh_process

NETWORK = shatter.network("tt", d=3, r=2, p=4)
K30 = CASES / "tt-3-2-4-k30.factors.csv"


def factors(k):
    return np.random.default_rng(k).integers(-99, 100, (k, 12))


def test_an_undecided_run_reports_what_it_has_and_resumes(cli, tmp_path):
    path, points = tmp_path / "proof.json", shatter.points(NETWORK, factors=K30)
    done = cli("verify tt --d 3 --r 2 --p 4 --json --budget 10000 --factors", K30, "--out", path)
    (row,) = done.json["results"]
    assert (done.status, row["verdict"]) == (3, "undecided")
    assert 0 < row["share"] == shatter.check(path).share < 1
    assert cli(f"show --json --pattern={row['open_pattern']}", path).json["verdict"] == "undecided"
    assert len(row["shattered_rows"]) >= 24
    assert shatter.verify(NETWORK, points.take(row["shattered_rows"])).verdict == "shattered"
    before = {line.rstrip(",") for line in path.read_text().splitlines() if '"box"' in line}
    assert cli("verify tt --d 3 --r 2 --p 4 --resume", path, "--out", path).status == 0
    assert before < {line.rstrip(",") for line in path.read_text().splitlines()}
    assert shatter.check(path).verdict == "shattered"
    with pytest.raises(shatter.InputError, match="other points"):
        shatter.verify(NETWORK, points.take(range(29)), resume=path)
    with pytest.raises(shatter.InputError, match="another network"):
        shatter.verify(shatter.network("tr", d=3, r=2, p=4), resume=path)


@pytest.mark.parametrize("method", ["search", "enumerate"])
def test_a_timeout_is_undecided(method):
    shares = []
    points = shatter.points(NETWORK, factors=factors(38))
    result = shatter.verify(NETWORK, points, method=method, timeout=0.7, jobs=1, progress=shares.append).best
    assert (result.verdict, len(result.pattern)) == ("undecided", 38)
    assert shares == sorted(shares)


def test_the_certificate_does_not_depend_on_the_workers(monkeypatch):
    points = shatter.points(NETWORK, factors=K30)
    alone = shatter.verify(NETWORK, points, jobs=1).best.certificate
    monkeypatch.setattr("shatter.runtime.workers.SECONDS_BEFORE_PROCESSES", -1.0)
    monkeypatch.setattr("shatter.search.tree.driver._WORTH_SPREADING", -1.0)
    assert encode_certificate(shatter.verify(NETWORK, points, jobs=2).best.certificate) == encode_certificate(
        alone
    )
    assert encode_certificate(shatter.verify(NETWORK, points, seed=1).best.certificate) != encode_certificate(
        alone
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_signal_leaves_a_report_and_a_valid_checkpoint(number, tmp_path):
    np.save(tmp_path / "points.npy", factors(44))
    line = "verify tt --d 3 --r 2 --p 4 --factors points.npy --out proof.json --json"
    command = [sys.executable, "-m", "shatter", *line.split()]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while not (tmp_path / "proof.json").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(number)
        out, err = process.communicate()
    (row,) = json.loads(out)["results"]
    assert (process.returncode, row["verdict"]) == (130, "undecided")
    assert shatter.check(tmp_path / "proof.json").share == row["share"] > 0
    assert b"Traceback" not in err


def test_a_first_run_and_a_warm_one_write_the_same_certificate(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    for name in ("first", "warm"):
        assert (
            fresh_process("verify tt --d 3 --r 2 --p 4 --factors", K30, "--out", tmp_path / name).status == 0
        )
    assert (tmp_path / "first").read_bytes() == (tmp_path / "warm").read_bytes()


@pytest.mark.parametrize("command", ["verify", "count"])
def test_a_shorter_run_does_not_destroy_a_longer_one(cli, tmp_path, command):
    path, line = tmp_path / "proof.json", f"{command} tt --d 3 --r 2 --p 4 --budget"
    for longer in (20_000, 10**6):
        cli(line, longer, "--factors", K30, "--out", path)
        before = path.read_bytes()
        assert "was left as it was" in cli(line, 3000, "--factors", K30, "--out", path).out
        assert path.read_bytes() == before
    assert shatter.check(path).verdict == "shattered"


def test_an_input_is_never_overwritten(cli, tmp_path):
    (path := tmp_path / "points.csv").write_text("1,1\n")
    assert (
        cli("verify matrix --d 2 --r 1 --indices", path, "--out", tmp_path / "." / "points.csv").status == 2
    )
    assert path.read_text() == "1,1\n"


def test_an_undecided_realise_does_not_destroy_a_proof(tmp_path):
    path, points = tmp_path / "proof.json", shatter.points(NETWORK, factors=K30)
    shatter.verify(NETWORK, points, out=path)
    assert shatter.realise(NETWORK, "+-" * 15, points, out=path, timeout=1e-9).verdict == "undecided"
    assert shatter.check(path).verdict == "shattered"
