"""One question for many networks: files named by their sizes, a row for each network, and the plot."""

import csv
import math

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import shatter
from shatter.batches.paper import batch_table
from shatter.batches.plan import read_plan
from shatter.runtime.figures import PlotFile
from tests.batches.test_latex import cells

SWEEP = """
[[job]]
command = "verify"
network = ["rank-one", "tt"]
d = 2
r = 2
p = [3, 4]
factors = "set-{d}-{p}.csv"
"""
BOUNDS = '[[job]]\ncommand = "bounds"\nnetwork = ["cp", "tt"]\nd = 2\nr = 2\np = [4, 8]\n'


def job_file(folder, text):
    for p in (3, 4):
        points = np.random.default_rng(p).integers(-9, 9, (3 * p - 3, 2 * p))
        np.savetxt(folder / f"set-2-{p}.csv", points, fmt="%d", delimiter=",")
    (folder / "jobs.toml").write_text(text)
    return folder / "jobs.toml"


def test_a_name_with_sizes_is_the_job_that_names_its_file(tmp_path):
    swept = list(read_plan(job_file(tmp_path, SWEEP)))
    assert [job.arguments["factors"] for job in swept] == ["set-2-3.csv", "set-2-4.csv"] * 2
    plain = read_plan(job_file(tmp_path, SWEEP.replace("[3, 4]", "4").replace("{d}-{p}", "2-4")))
    assert [job.id for job in plain] == [job.id for job in swept[1::2]]


def test_every_key_that_names_a_file_takes_sizes(tmp_path):
    for name, text in {"cp 2x3.csv": "0,0\n1,1\n", "t01.csv": "1\n2\n", "core-1.csv": "1\n1\n"}.items():
        (tmp_path / name).write_text(text)
    text = (
        '[[job]]\ncommand = "verify"\nnetwork = "cp"\nshape = [2, 3]\nr = 1\nexpect = "shattered"\n'
        'indices = "{network} {shape}.csv"\nthresholds = "t{r:02}.csv"\nfix = { 0 = "core-{r}.csv" }\n'
    )
    assert shatter.batch(job_file(tmp_path, text), jobs=1).ok


def test_a_file_whose_name_has_braces_is_read_as_it_is(tmp_path):
    (tmp_path / "set-{d}-{p}.csv").write_text("1,2,3,4,5,6\n")
    assert {job.arguments["factors"] for job in read_plan(job_file(tmp_path, SWEEP))} == {"set-{d}-{p}.csv"}


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [("[3, 4]", "[3, 5, 4]", r"cannot read .*set-2-5\.csv"), ("{p}", "{q}", r"no \{q\}; it has .*\{p\}")],
)
def test_a_missing_file_or_unknown_name_is_refused_before_any_job(tmp_path, old, new, reason):
    with pytest.raises(shatter.InputError, match=reason):
        shatter.batch(job_file(tmp_path, SWEEP.replace(old, new)))
    assert not (tmp_path / "jobs.results").exists()


@pytest.fixture
def charts(monkeypatch):
    """Those of each figure that is drawn."""
    seen, draw = [], PlotFile.plot

    def watched(file, *each, **options):
        seen.extend(each)
        return draw(file, *each, **options)

    monkeypatch.setattr(PlotFile, "plot", watched)
    return seen


def test_one_question_has_a_row_and_a_mark_for_each_network(tmp_path, charts):
    done = shatter.batch(job_file(tmp_path, SWEEP), jobs=1, plot=tmp_path / "a.png")
    rows, (_, *table) = list(done.rows()), cells(done.latex())
    assert [row[:2] for row in table] == [[row["network"], str(row["parameters"])] for row in rows]
    verdicts = {"shattered": "shattered", "refuted": "not shattered"}
    assert [line[2:] for line in table] == [[str(row["k"]), verdicts[row["verdict"]]] for row in rows]
    assert r"\caption{Shattering, product inputs. Results" in done.latex()
    (chart,) = charts
    assert chart.title == "Shattering, product inputs"
    marks = [(curve.label, *place) for curve in chart.curves for place in zip(curve.x, curve.y)]
    labels = [
        row["network"].split()[0] + (", not shattered" if row["verdict"] == "refuted" else "") for row in rows
    ]
    assert sorted(marks) == sorted((label, row["parameters"], row["k"]) for label, row in zip(labels, rows))


def test_a_name_replaces_the_title_and_the_caption(tmp_path, charts):
    done = shatter.batch(job_file(tmp_path, SWEEP + 'name = "Are they?"'), jobs=1, plot=tmp_path / "a.png")
    assert charts[0].title == "Are they?" and r"\caption{Are they? Results" in done.latex()


def test_two_templates_are_two_questions_and_neither_is_shown(tmp_path, charts):
    jobs = job_file(tmp_path, SWEEP + SWEEP.replace("set-{d}", "other"))
    for p in (3, 4):
        (tmp_path / f"other-{p}.csv").write_text(",".join("1" * 2 * p))
    table = shatter.batch(jobs, jobs=1, plot=tmp_path / "a.png").latex()
    assert "in set-2-4.csv" in table and "in other-4.csv" in table and r"\{" not in table
    first, second = (chart.title for chart in charts)
    assert "set-2-3.csv" in first and "other-3.csv" in second


def test_families_that_meet_are_all_seen_and_have_their_sizes(tmp_path, monkeypatch):
    figures = []
    monkeypatch.setattr(PlotFile, "draw", lambda file, figure: figures.append(figure))
    jobs = job_file(tmp_path, SWEEP.replace('"rank-one"', '"cp", "tr"').replace("r = 2", "r = 1"))
    shatter.batch(jobs, jobs=1, plot=tmp_path / "a.png")
    (axes,) = figures[0].axes
    lines = [line for line in axes.lines if len(line.get_xydata())]
    assert len({line.get_marker() for line in lines}) == 3
    assert len({tuple(place) for line in lines for place in line.get_xydata()}) == 2
    drawn = [place for line in lines for place in line.get_transform().transform(line.get_xydata())]
    assert len(drawn) == 6 and pdist(drawn).min() > lines[0].get_markersize() * axes.figure.dpi / 72
    assert [(text.xy, text.get_text()) for text in axes.texts] == [((6, 6), "(3)"), ((8, 9), "(4)")]
    assert axes.get_legend().get_title().get_text().endswith("(p)")


def test_differing_answers_of_one_network_keep_their_verdicts(tmp_path):
    first, second = read_plan(job_file(tmp_path, SWEEP.replace("[3, 4]", "3")))
    answers = [(first, 10, "undecided"), (first, 10, "shattered"), (first, 11, "undecided")]
    records = [
        (job, {"status": "done", "shatter": "0.3.0", "result": {"k": k, "verdict": verdict}})
        for job, k, verdict in answers
    ]
    assert [row[2:] for row in cells(batch_table([(second, None), *records]))] == [
        ["Points", "Verdict"],
        ["", "no result (pending)"],
        ["10; 10; 11", "undecided; shattered; undecided"],
    ]


def test_bounds_are_intervals_in_the_table_and_the_plot(tmp_path, charts):
    done = shatter.batch(job_file(tmp_path, BOUNDS), jobs=1, plot=tmp_path / "a.svg")
    found = shatter.bounds(shatter.network("tt", d=2, r=2, p=8))
    entries = found.vc["indices"]
    header, *table = cells(done.latex())
    assert [row[0] for row in table] == [f"{name} (d=2, r=2, p={p})" for p in (4, 8) for name in ("cp", "tt")]
    assert header[2] == charts[0].title == "VC-dimension on tensor entries"
    assert table[3][:3] == ["tt (d=2, r=2, p=8)", "56", f"{entries.lower} to {entries.upper}"]
    _, trains = charts[0].curves
    assert (trains.label, trains.x[1], trains.y[1], trains.upper[1]) == (
        "tt",
        56,
        entries.lower,
        entries.upper,
    )


def test_a_bond_is_drawn_at_its_parameters_and_a_count_in_bits(tmp_path, charts):
    text = SWEEP.replace("verify", "rank").replace('"rank-one", ', "").replace("r = 2\n", "")
    text += '[[job]]\ncommand = "count"\nnetwork = "matrix"\nd = 3\nr = 1\n'
    done = shatter.batch(job_file(tmp_path, text), jobs=1, plot=tmp_path / "a.pdf")
    bond = list(done.rows())[1]["upper"]
    (bonds,), (counts,) = (chart.curves for chart in charts)
    assert (shatter.network("tt", d=2, r=bond, p=4).parameters, bond) in zip(bonds.x, bonds.upper)
    assert math.isclose(counts.y[0], 5) and counts.x == (6,)


def test_the_plot_replaces_only_a_plot(tmp_path, cli):
    jobs, picture = job_file(tmp_path, BOUNDS), tmp_path / "a.png"
    picture.write_text("mine")
    assert cli("batch --jobs 1", jobs, "--plot", picture).status == 2
    assert picture.read_text() == "mine" and not list(tmp_path.glob("*/records/*"))
    for more in (["--force"], []):
        assert cli("batch --jobs 1", jobs, "--plot", picture, *more).status == 0
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_half_spaces_have_whitney_numbers_and_no_plot(tmp_path):
    (tmp_path / "lines.csv").write_text("1,0\n0,1\n1,1\n")
    text = '[[job]]\ncommand = "count"\nnetwork = "halfspaces"\npoints = "lines.csv"\npolynomial = true\n'
    jobs = job_file(tmp_path, text)
    with pytest.raises(shatter.InputError, match="no job has a network"):
        shatter.batch(jobs, plot=tmp_path / "a.png")
    assert [row["whitney"] for row in shatter.batch(jobs, jobs=1).rows()] == ["1 3 2"]
    with open(tmp_path / "jobs.results" / "results.csv") as table:
        assert [row["whitney"] for row in csv.DictReader(table)] == ["'1 3 2"]
