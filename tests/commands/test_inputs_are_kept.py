"""No output replaces an input, with or without force, whatever name or link leads to it."""

import os
from pathlib import Path

import numpy as np
import pytest

import shatter
from shatter.capacity.plot import plot_bounds

SQUARE = shatter.network("matrix", d=2, r=1)
ROWS = "1,1\n0,1\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def entries(path):
    return shatter.points(SQUARE, indices=path)


def same_name(path):
    return path


def symbolic_link(path):
    os.symlink(path, "link.svg")
    return "link.svg"


def hard_link(path):
    os.link(path, "link.svg")
    return "link.svg"


def linked_folder(path):
    os.symlink(".", "here")
    return f"here/{path}"


CALLS = {
    "halfspaces": lambda given, out: shatter.count_halfspaces(given, out=out, force=True),
    "plot of halfspaces": lambda given, out: shatter.count_halfspaces(given, plot=out, force=True),
    "separate": lambda given, out: shatter.realise_halfspaces(given, "+-", out=out, force=True),
    "verify": lambda given, out: shatter.verify(SQUARE, entries(given), out=out, force=True),
    "save": lambda given, out: shatter.verify(SQUARE, entries(given)).best.save(out, force=True),
    "realise": lambda given, out: shatter.realise(SQUARE, "+-", entries(given), out=out, force=True),
    "count": lambda given, out: shatter.count(SQUARE, entries(given), out=out, force=True),
    "sample": lambda given, out: shatter.count_sample(SQUARE, entries(given), sample=1, plot=out, force=True),
    "cores": lambda given, out: shatter.verify(SQUARE, entries([(0, 1)]), cores=given, out=out, force=True),
    "bounds": lambda given, out: shatter.bounds(
        shatter.network("matrix", d=2, r=2, fix={0: given}), out=out, force=True
    ),
    "plot of bounds": lambda given, out: plot_bounds(
        out, "matrix", d=2, r=2, values=[2], fix={0: given}, force=True
    ),
}


@pytest.mark.parametrize("name_of", [same_name, symbolic_link, hard_link, linked_folder])
@pytest.mark.parametrize("call", CALLS)
def test_python_keeps_an_input(call, name_of):
    Path("mine.svg").write_text(ROWS)
    out = name_of("mine.svg")
    with pytest.raises(shatter.InputError, match=r"the same file as the input mine\.svg"):
        CALLS[call]("mine.svg", out)
    assert Path("mine.svg").read_text() == Path(out).read_text() == ROWS


@pytest.mark.parametrize("force", ["", "--force"])
@pytest.mark.parametrize(
    ("line", "path", "text"),
    [
        ("verify matrix --d 2 --r 1 --indices dd/points.json --out dd/", "dd/points.json", ROWS),
        ("rank matrix --signs b.upper.json --out b.json", "b.upper.json", "+,-\n-,-\n"),
        ("rank matrix --signs dd/lower.json --out dd", "dd/lower.json", "+,-\n-,-\n"),
        ("verify matrix --d 2 --r 2 --fix 0=dd/tangent.json --out dd", "dd/tangent.json", ROWS),
    ],
)
def test_a_derived_name_is_not_an_input_s(cli, line, path, text, force):
    os.mkdir("dd")
    Path(path).write_text(text)
    done = cli(f"{line} {force}")
    assert (done.status, Path(path).read_text()) == (2, text) and "same file" in done.err


def test_an_array_file_is_kept():
    np.save("mine.npy", [[1, 1], [0, 1]])
    with pytest.raises(shatter.InputError, match="the same file"):
        shatter.count_halfspaces("mine.npy", out="mine.npy", force=True)


@pytest.mark.parametrize("is_job_file", [False, True])
def test_a_batch_s_table_is_not_one_of_its_inputs(is_job_file):
    source = "points.csv" if is_job_file else "results.csv"
    jobs = "results.csv" if is_job_file else "jobs.toml"
    Path(source).write_text(ROWS)
    Path(jobs).write_text(f'[[job]]\ncommand = "count"\nnetwork = "halfspaces"\npoints = "{source}"')
    before = Path("results.csv").read_text()
    with pytest.raises(shatter.InputError, match="the same file"):
        shatter.batch(jobs, out=".", force=True, jobs=1)
    assert Path("results.csv").read_text() == before


def test_a_plot_is_not_the_file_to_resume_from():
    shatter.count_halfspaces([[1, 1], [0, 1]], out="state.svg")
    with pytest.raises(shatter.InputError, match="the same file"):
        shatter.count_halfspaces([[1, 1], [0, 1]], resume="state.svg", plot="state.svg", force=True)


def test_one_command_s_input_may_be_another_s_output(cli):
    Path("mine.csv").write_text(ROWS)
    assert cli("verify matrix --d 2 --r 1 --indices mine.csv").status == 0
    assert cli("verify matrix --d 2 --r 1 --out mine.csv --force").status == 0
