"""Job files: what they expand to, and what is refused before any work starts."""

import json

import pytest

import shatter
from shatter.batches.plan import read_plan
from shatter.cli.main import main
from tests.support.batch_faults import job_file, small

TT = '[[job]]\ncommand = "verify"\nnetwork = "tt"\nd = 2\nr = 2\np = 3\n'
COUNT = TT.replace("verify", "count")


def arguments(folder, text, *keys):
    return [tuple(job.arguments.get(key) for key in keys) for job in read_plan(job_file(folder, text))]


def test_lists_and_ranges_make_a_grid(tmp_path):
    text = """
    [defaults]
    command = "count"
    seed = 7
    method = "search"
    [[job]]
    network = ["rank-one", "cp"]
    d = 2
    r = [1, 3]
    p = { from = 2, to = 5, step = 3 }
    """
    assert arguments(tmp_path, text, "network", "r", "p", "seed", "method") == [
        *[("rank-one", None, p, 7, None) for p in (2, 5)],
        *[("cp", r, p, 7, None) for r in (1, 3) for p in (2, 5)],
    ]


def test_rank_one_takes_no_default_rank(tmp_path):
    text = TT.replace("tt", "rank-one").replace("r = 2", "") + "[defaults]\nr = [2, 3]"
    assert arguments(tmp_path, text, "r", "witness") == [(None, "star"), (None, "tangent")]


def test_a_shape_or_a_rank_per_bond_is_one_value(tmp_path):
    text = '[[job]]\ncommand = "bounds"\nnetwork = "tt"\nshape = [2, 3, 4]\nr = [[2, 3], 2]'
    assert arguments(tmp_path, text, "shape", "r") == [([2, 3, 4], [2, 3]), ([2, 3, 4], 2)]
    text = '[[job]]\ncommand = "count"\nnetwork = "ia,ja->ij"\nsizes = { i = 2, j = 3, a = 1 }'
    assert [job.network.parameters for job in read_plan(job_file(tmp_path, text))] == [5]


def test_verify_without_points_has_a_job_for_each_construction(tmp_path):
    assert arguments(tmp_path, TT, "witness") == [("middle-core",), ("blocks",), ("tangent",)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TT + "timout = 5", r"number 2: unknown key 'timout'; did you mean 'timeout'\?"),
        (TT.replace("job", "jobs"), "did you mean 'job'"),
        (TT + "[defaults]\nsed = 1", "did you mean 'seed'"),
        (TT.replace("verify", "verfy"), "did you mean 'verify'"),
        (TT.replace('"verify"', '["verify"]'), "unknown command"),
        (TT.replace('command = "verify"', ""), "needs a command"),
        (TT.replace("verify", "grow"), "needs the key 'inputs'"),
        (TT.replace('"tt"', '"tx"'), "unknown network"),
        (TT.replace("p = 3", ""), "needs p"),
        (TT.replace("d = 2", "d = true"), "d must be an integer"),
        (TT.replace("d = 2", "d = []"), "empty list"),
        (TT.replace("d = 2", "d = { from = 3, to = 2 }"), "a range of d"),
        (TT.replace("d = 2", "d = { from = 0, to = 2 }"), "d must be"),
        (TT + "seed = { from = 0, to = 10_000_000_000 }", "past the limit"),
        (TT + "timeout = nan", "timeout must be"),
        (TT + "timeout = 2020-01-01", "timeout must be"),
        (TT + 'witness = "tangnt"', "witness must be one of"),
        (TT + 'expect = "shatered"', "did you mean 'shattered'"),
        (TT + "expect = { kk = 3 }", "did you mean 'k'"),
        (TT + "expect = { k = { least = 3 } }", "choose from min, max"),
        (TT + "expect = 3", "expect must be a table"),
        (TT + "name = 3", "name must be text"),
        (TT + 'indices = "absent.csv"', "cannot read .*absent.csv"),
        (TT + 'indices = "."', "not a file"),
        (TT + 'indices = "jobs.toml"\nwitness = "blocks"', "not both"),
        (TT + 'thresholds = "jobs.toml"', "needs points"),
        (COUNT + 'method = "search"', "count takes no method"),
        (TT + "d = 3\n", "line"),
    ],
)
def test_a_mistake_is_refused_before_any_work(tmp_path, text, cause):
    with pytest.raises(shatter.InputError, match=cause):
        shatter.batch(job_file(tmp_path, small(), text))
    assert [path.name for path in tmp_path.iterdir()] == ["jobs.toml"]


@pytest.mark.parametrize(
    ("line", "encoding", "advice"),
    [
        (r'factors = "sets\{d}.csv"', "utf-8", "write paths with /"),
        (r'factors = "C:\Users\{d}.csv"', "utf-8", "write paths with /"),
        ('name = "é"', "cp1252", "as UTF-8$"),
        ("", "utf-16", "as UTF-8$"),
    ],
)
def test_a_file_from_windows_is_refused_with_its_cure(tmp_path, line, encoding, advice):
    (tmp_path / "jobs.toml").write_text(TT + line, encoding)
    with pytest.raises(shatter.InputError, match=advice):
        read_plan(tmp_path / "jobs.toml")


def test_a_dry_run_lists_every_job_and_writes_nothing(tmp_path, capsys):
    path = job_file(tmp_path, small(range(50)))
    assert main(["batch", str(path), "--dry-run"]) == 0
    assert capsys.readouterr().out.count("middle-core") == 50
    assert main(["batch", str(path), "--dry-run", "--json"]) == 0
    assert [row["seed"] for row in json.loads(capsys.readouterr().out)["results"]] == list(range(50))
    assert list(tmp_path.iterdir()) == [path]
