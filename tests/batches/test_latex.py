"""A batch as one LaTeX table."""

import shutil
import subprocess

import pytest

import shatter
from shatter.runtime.latex import latex_table
from shatter.runtime.wording import rounded_span
from tests.conftest import ROOT

JOBS = r"""
[[job]]
name = '[a]_50% \input{x} & $y$ ---'
command = "bounds"
network = "rank-one"
d = 2
p = 3
samples = 1000
[[job]]
command = "bounds"
network = "rank-one"
d = 2
p = 3
classes = 3
[[job]]
command = "verify"
network = ["tt", "tr"]
d = 2
r = 2
p = 4
witness = "middle-core"
seed = [0, 1]
[[job]]
command = "verify"
network = ["ai,aj->ij", "ia,ja->ij"]
sizes = { i = 3, j = 3, a = 1 }
indices = "a_1#.csv"
[[job]]
command = "count"
network = "halfspaces"
points = "a_1#.csv"
affine = [true, false]
"""


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    (folder / "a_1#.csv").write_text("1,1\n1,2\n2,1\n2,2\n")
    (folder / "jobs.toml").write_text(JOBS)
    assert shatter.batch(folder / "jobs.toml", jobs=1).ok
    return folder / "jobs.toml"


def cells(table):
    rows = (line.removesuffix(r" \tabularnewline") for line in table.splitlines() if "&" in line)
    return [row.replace(r"\raggedright ", "").split(" & ") for row in rows]


def test_equal_rows_are_merged_and_different_ones_are_not(jobs, cli):
    done = cli("batch --latex", jobs)
    assert (done.status, done.out) == (0, shatter.batch(jobs).latex() + "\n")
    rows = [row[:4] for row in cells(done.out)]
    bounds = shatter.bounds(shatter.network("rank-one", d=2, p=3))
    assert (bounds.vc["factors"].lower, bounds.pseudo["dense"].upper) == (8, 8)
    assert (
        rows.count(["", "", "VC-dimension and pseudo-dimension on product inputs or dense inputs", "8"]) == 1
    )
    # Two seeds are one row, and so are two networks with the same answers and number of parameters.
    assert [row[:2] for row in rows if row[3] == "8 points shattered"] == [
        ["tt (d=2, r=2, p=4)", "24"],
        ["tr (d=2, r=2, p=4)", "32"],
    ]
    (refuted,) = (row for row in rows if row[3] == "4 points, not shattered")
    assert refuted[0].startswith("einsum 'ai,") and refuted[0].endswith("which is matrix (d=3, r=1)")
    assert [(row[2].endswith("affine"), row[3]) for row in rows[-2:]] == [(True, "14"), (False, "6")]


def test_an_equation_is_printed_in_its_own_letters_but_stored_by_its_family(jobs):
    done = shatter.batch(jobs)
    assert "einsum 'ia,ja->ij'" in str(done)
    assert not any("ia,ja" in str(row) for row in done.rows())
    assert "matrix (d=3, r=1)" in [row["network"] for row in done.rows()]


def test_jobs_with_no_answer_say_so(jobs, cli, tmp_path):
    done = cli("batch --latex --dry-run", jobs, "--out", tmp_path)
    assert {row[3] for row in cells(done.out)[1:]} == {"no result (pending)"}
    assert cli("batch --latex --json", jobs).status == 2


def test_results_of_the_first_release():
    stored = ROOT / "tests" / "stored_batch" / "jobs.toml"
    table = shatter.batch(stored, dry_run=True).latex()
    assert "shatter 0.1.0" in table and "no result" not in table


def test_a_long_count_is_rounded_outward():
    assert rounded_span("1" * 5000, "1" * 5000) == "1.111e4999 to 1.112e4999"


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs TeX")
def test_users_text_is_typeset_as_text(jobs, tmp_path):
    long = latex_table(
        ["a", "b"], [[("[3pt]", n) for n in range(99)] + [("*x", 0)]], (0, 0), "long", may_break=True
    )
    document = r"\documentclass{article}\usepackage{longtable}\begin{document}"
    (tmp_path / "a.tex").write_text(f"{document}{shatter.batch(jobs).latex()}\n{long}\n\\end{{document}}")
    subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, check=True, capture_output=True)
    text = subprocess.check_output(["pdftotext", "a.pdf", "-"], cwd=tmp_path, text=True)
    assert (
        all(part in text for part in ("50%", "input{x}", "$y$", "#.csv", "*x")) and text.count("[3pt]") == 99
    )


def test_answers_are_in_words_that_a_paper_would_use(tmp_path):
    (tmp_path / "line.csv").write_text("x\n1\n2\n3\n")
    (tmp_path / "jobs.toml").write_text(
        '[[job]]\ncommand = "realise"\nnetwork = "halfspaces"\npoints = "line.csv"\naffine = true\n'
        'pattern = ["+-+", "++-"]\n'
        '[[job]]\ncommand = "bounds"\nnetwork = "rank-one"\nd = 2\np = 3\nsamples = 10\n'
    )
    answers = [row[3] for row in cells(shatter.batch(tmp_path / "jobs.toml", jobs=1).latex())]
    assert answers[1:3] == ["not separable", "separable"] and answers[-1].endswith("(vacuous)")


def test_a_long_number_may_break_and_a_short_one_may_not():
    table = latex_table(["a"], [[["1,234,567 to 1,234,567,890"]]], [0.1], "wide")
    assert r"1,234,567 to 1,\allowbreak{}234,\allowbreak{}567,\allowbreak{}890" in table
