"""Whatever goes wrong, the exit status never reads as a verdict; and what need not go wrong does not."""

import os
import subprocess
import sys

import numpy as np
import pytest

import shatter
from tests.conftest import CASES

VERIFY = "verify tt --d 2 --r 2 --p 3"


def shell(line, redirection="", cwd=None, **environment):
    command = ["sh", "-c", f'"$0" -m shatter {line} {redirection}', sys.executable]
    done = subprocess.run(command, capture_output=True, cwd=cwd, env=os.environ | environment)
    return done.returncode, done.stdout.decode("cp1252"), done.stderr.decode("cp1252")


def test_an_unexpected_error_has_its_own_status(cli, monkeypatch):
    monkeypatch.setattr("shatter.commands.bounds.run", lambda request: 1 / 0)
    done = cli("bounds matrix --d 2 --r 1")
    assert done.status == 70
    assert "Traceback" in done.err and "unexpected ZeroDivisionError" in done.err.splitlines()[-1]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize(
    ("redirection", "unbuffered"), [(">/dev/full", ""), (">/dev/full", "1"), (">&-", "")]
)
@pytest.mark.parametrize("line", ["--help", "--version"])
def test_a_full_or_closed_stdout_is_one_line(line, redirection, unbuffered):
    status, _, err = shell(line, redirection, PYTHONUNBUFFERED=unbuffered)
    assert status == 2
    assert err.startswith("shatter: error: cannot write to stdout") and err.count("\n") == 1


def test_a_closed_stdout_loses_no_proof(tmp_path):
    assert shell(f"{VERIFY} --out proof.json", ">&-", tmp_path)[0] == 2
    assert shatter.check(tmp_path / "proof.json").verdict == "shattered"


def test_a_closed_stderr_changes_neither_the_status_nor_stdout():
    assert shell("verify", "2>&-")[:2] == (2, "")
    assert shell(VERIFY, "2>&-")[0] == 0


@pytest.mark.parametrize(("encoding", "shown"), [("ascii", r"pi-caf\xe9"), ("cp1252", "pi-café")])
def test_text_that_the_encoding_lacks_is_spelt_out(encoding, shown, tmp_path):
    shatter.verify(shatter.network("matrix", d=2, r=1), out=tmp_path / "π-café.json")
    status, out, _ = shell("check π-café.json", cwd=tmp_path, PYTHONIOENCODING=encoding)
    assert status == 0 and shown in out


def test_bounds_where_the_entries_have_thousands_of_digits(cli):
    done = cli("bounds tt --d 1000000 --r 2 --p 720 --json")
    assert (done.status, done.json["dim"]) == (0, 2 * 2_000_000 + 718 * 4_000_000 - 719 * 4)


@pytest.mark.slow
def test_a_count_on_which_numpys_svd_does_not_converge(cli):
    done = cli(
        "count rank-one --d 2 --p 3 --jobs 1 --json --budget 8000000 --points", CASES / "svd.points.csv"
    )
    assert done.status == 3 and 0 < int(done.json["lower"]) < int(done.json["upper"])


@pytest.fixture
def failing_lapack(monkeypatch):
    def fail(*_, **__):
        raise np.linalg.LinAlgError("did not converge")

    for name in ("svd", "matrix_rank", "eigh", "eigvalsh", "lstsq"):
        monkeypatch.setattr(np.linalg, name, fail)


def test_the_search_refutes_when_the_fast_drivers_fail(failing_lapack):
    matrix = shatter.network("matrix", d=2, r=1)
    points = shatter.points(matrix, dense=[[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    assert shatter.verify(matrix, points, jobs=1).verdict == "refuted"


def test_the_slow_drivers_give_the_same_answers(failing_lapack):
    from shatter.numerics import lapack

    matrix = np.array([[2.0, 1, 0], [1, 2, 0], [0, 0, 0]])
    left, values, right = lapack.svd(matrix)
    assert np.allclose(left * values @ right, matrix) and lapack.rank(matrix, 1e-9) == 2
    assert np.allclose(lapack.eigh(matrix)[0], [0, 1, 3])
    assert np.allclose(lapack.least_squares(matrix, np.array([3.0, 3, 1])), [1, 1, 0])
