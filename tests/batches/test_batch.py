"""Batches on local processes: results, reruns, and jobs that go wrong."""

import csv
import errno
import json
import os

import pytest

import shatter
from shatter.batches import perform, running
from shatter.batches.folder import LOWER, OUT, UPPER, Folder
from shatter.batches.job import digest
from shatter.batches.plan import read_plan
from shatter.batches.rows import columns_of, encode_table
from shatter.cli.main import main
from shatter.runtime.backends import Backend
from shatter.runtime.stopping import Stop
from shatter.testing import assert_valid
from tests.conftest import ROOT
from tests.support.batch_faults import CASES, HARD, faulty, files_in, job_file, order_for, small, statuses

SQUARE = '[[job]]\ncommand = "verify"\nnetwork = "matrix"\nd = 2\nr = 1\nindices = "points.csv"\n'
EVERY_KIND = """
[[job]]
name = "=1+1\\n@x"
command = "verify"
network = "tt"
d = 3
r = 2
p = 3
expect = "shattered"
[[job]]
name = "007"
command = "count"
network = "matrix"
shape = [2, 3]
r = 1
expect = 16
[[job]]
command = "count"
network = "halfspaces"
points = "points.csv"
affine = true
expect = { lower = { min = 15 } }
[[job]]
command = "bounds"
network = "rank-one"
d = 2
p = 3
expect = { dim = 4, vc_indices_lower = 4 }
[[job]]
command = "grow"
network = "matrix"
d = 3
r = 2
inputs = "indices"
spread = true
expect = { k = 9, dim = 8 }
"""


def table_of(folder):
    with open(folder / "results.csv", newline="") as stream:
        return list(csv.DictReader(stream))


def write_square(folder):
    (folder / "points.csv").write_text("0,0\n0,1\n1,0\n1,1\n")


def test_every_kind_of_job_from_another_working_directory(tmp_path, monkeypatch, capsys):
    (home := tmp_path / "study").mkdir()
    write_square(home)
    job_file(home, EVERY_KIND, SQUARE, SQUARE + 'method = "enumerate"\nexpect = "refuted"')
    monkeypatch.chdir(tmp_path)
    assert main(["batch", "study/jobs.toml", "--jobs", "1"]) == 1
    assert "9 jobs: 7 done, 1 skipped, 1 missed (finished, but not as expected)." in capsys.readouterr().out

    middle, blocks, tangent, count, halfspaces, bounds, grown, square, enumerated = table_of(
        home / "jobs.results"
    )
    assert (middle["k"], blocks["status"], blocks["expect"], tangent["k"]) == ("12", "skipped", "", "16")
    assert (middle["name"], count["name"]) == ("'=1+1\\n@x", "'007")
    assert (count["lower"], count["upper"], count["expect"]) == ("16", "16", "met")
    assert (halfspaces["lower"], halfspaces["expect"]) == ("14", "missed")
    assert halfspaces["note"] == "expected lower >= 15"
    assert bounds["expect"] == grown["expect"] == enumerated["expect"] == "met"
    for row, verdict in (
        (tangent, "shattered"),
        (grown, "shattered"),
        (square, "refuted"),
        (count, "refuted"),
    ):
        assert_valid(home / "jobs.results" / row["certificate"], verdict=verdict, k=int(row["k"]))

    record = json.loads((home / "jobs.results" / "records" / f"{square['id']}.json").read_text())
    assert (record["format"], record["version"], record["shatter"]) == (
        "shatter-result",
        1,
        shatter.__version__,
    )
    assert record["arguments"]["seed"] == 0 and record["seconds"] > 0 and record["finished"]
    assert record["files"] == {"indices": digest((home / "points.csv").read_bytes())}


def test_a_rerun_does_only_what_is_missing_changed_or_damaged(tmp_path):
    write_square(tmp_path)
    path, shares = job_file(tmp_path, small(range(7)), small(0, name="the same job"), SQUARE), []
    first = shatter.batch(path, jobs=1, progress=shares.append)
    assert (first.jobs, first.ran, first.ok) == (9, 8, True) and shares == sorted(shares) and shares[-1] == 1

    # Neither a file's date nor a job's name, timeout or expectation changes its result.
    os.utime(tmp_path / "points.csv", (1, 1))
    job_file(tmp_path, small(range(7), "new", "timeout = 9\nexpect = { k = 9 }"), SQUARE)
    again = shatter.batch(path)
    assert (again.ran, again.missed, again.ok) == (0, 7, False)

    stamp = (tmp_path / "points.csv").stat().st_mtime_ns
    (tmp_path / "points.csv").write_text("0,0\n0,1\n1,0\n# 1\n")
    os.utime(tmp_path / "points.csv", ns=(stamp, stamp))
    proofs = [first.folder / row["certificate"] for row in again.rows()]
    records = [first.folder / "records" / proof.name for proof in proofs]
    whole = files_in(first.folder / "certificates")
    proofs[0].unlink()
    proofs[1].write_bytes(proofs[1].read_bytes().replace(b"1", b"2", 1))
    records[2].write_bytes(records[2].read_bytes()[:40])
    records[3].write_text(records[3].read_text().replace('"k": 8', '"k": 9'))
    records[4].write_bytes(records[5].read_bytes())
    assert statuses(shatter.batch(path, dry_run=True)) == [*["pending"] * 5, "done", "done", "pending"]

    mended = shatter.batch(path, jobs=1)
    assert mended.ran == 6 and files_in(first.folder / "certificates").items() > whole.items()
    assert [(row["k"], row["verdict"]) for row in mended.rows()] == [
        *[(8, "shattered")] * 7,
        (3, "shattered"),
    ]


def test_a_job_that_raises_dies_or_hangs_fails_alone_and_is_retried(tmp_path, monkeypatch):
    (tmp_path / "points.csv").write_text("0,0\n0,7\n")
    faults = [small(100, "raise"), small(101, "die"), small(102, "hang", "timeout = 0.1\ngrace = 0.4")]
    path = job_file(tmp_path, small(range(5)), *faults, small(103, f"die:{tmp_path / 'once'}"), SQUARE)
    with monkeypatch.context() as patch:
        patch.setattr(running, "perform", faulty)
        result = shatter.batch(path, jobs=2)
    assert statuses(result) == [*["done"] * 5, "error", "crashed", "timeout", "done", "error"]
    notes = [row.get("note") for row in result.rows()]
    assert notes[5] == "ZeroDivisionError: =on purpose" and "SIGKILL" in notes[6]
    assert notes[9].startswith("points.csv, row 2, column 2") and (tmp_path / "once").exists()

    again = shatter.batch(job_file(tmp_path, path.read_text().replace("timeout = 0.1", "")), jobs=1)
    assert again.ran == 4 and statuses(again) == [*["done"] * 9, "error"] and not again.ok


@pytest.mark.parametrize("more", ["spread = true", ""])
def test_a_hard_job_spreads_and_gives_the_certificate_of_one_process(tmp_path, monkeypatch, more):
    network, calls, call = shatter.network("tt", d=3, r=2, p=4), [], Backend.call
    points = shatter.points(network, factors=CASES / "tt-3-2-4-k30.factors.csv")
    shatter.verify(network, points, jobs=1, out=tmp_path / "alone.json")

    def counted(*arguments):
        calls.append(arguments)
        return call(*arguments)

    monkeypatch.setattr(Backend, "call", counted)
    monkeypatch.setattr(running, "_SECONDS_BEFORE_SPREADING", 0.0)
    monkeypatch.setattr("shatter.search.tree.driver._WORTH_SPREADING", -1.0)
    monkeypatch.setattr("shatter.runtime.workers.SECONDS_BEFORE_THREADS", -1.0)
    result = shatter.batch(job_file(tmp_path, HARD + more), jobs=2)
    subtrees = [each for _, each, *_ in calls if b"grow_subtree" in each]
    assert result.ran == 1 and len(subtrees) > 2 and not files_in(result.folder / "checkpoints")
    assert list(files_in(result.folder / "certificates").values()) == [(tmp_path / "alone.json").read_bytes()]


@pytest.mark.parametrize(
    ("more", "spent", "others", "spreads"),
    [
        ("", 900, 1, True),
        ("", 900, 2, False),
        ("spread = true", 900, 2, True),
        ("spread = false", 900, 0, False),
        ("timeout = 600", 9, 0, True),
        ("timeout = 600", 90, 0, False),
    ],
)
def test_which_searches_get_all_of_four_workers(tmp_path, more, spent, others, spreads):
    (backend := Backend()).start(4)
    run = running.Run(tmp_path, None, None, backend, 1 + others, Stop(), None)
    assert run._should_spread(order_for(job_file(tmp_path, HARD + more), spent=spent)) == spreads


def performed(order):
    return perform.perform(order).outcome


def test_a_job_that_times_out_goes_on_from_its_open_leaves(tmp_path):
    begun = performed(order_for(job_file(tmp_path, HARD + "budget = 2000"))).certificate
    order = order_for(job_file(tmp_path, HARD + "timeout = 1e-9"), saved={OUT: begun})
    stopped, folder = performed(order), Folder(tmp_path / "results")
    assert (stopped.status, stopped.result["verdict"]) == ("timeout", "undecided")
    with folder.claimed():
        folder.checkpoint(order.job).write_bytes(begun)
        folder.save(order.job, stopped)
    assert not folder.is_finished(order.job)

    checkpoint = folder.checkpoint(order.job).read_bytes()
    for content, resumed in ((checkpoint, True), (checkpoint[:-9], False)):
        outcome = performed(order_for(job_file(tmp_path, HARD), saved={OUT: content}))
        assert (outcome.status, outcome.result["verdict"], outcome.resumed) == ("done", "shattered", resumed)


def test_the_checkpoint_of_another_set_is_not_resumed(tmp_path):
    other = performed(order_for(job_file(tmp_path, small().replace("middle-core", "blocks"))))
    outcome = performed(order_for(job_file(tmp_path, small()), saved={OUT: other.certificate}))
    assert (other.result["k"], outcome.result["k"], outcome.resumed) == (7, 8, False)


def test_a_worker_refuses_a_changed_file_or_another_release(tmp_path):
    write_square(tmp_path)
    order = order_for(job_file(tmp_path, SQUARE))
    changed = perform.Order(order.job, {"indices": b"0,0\n"}, version=order.version)
    assert performed(changed).message == "points.csv changed during the run"
    assert "the driver has 0.0.0" in performed(order_for(tmp_path / "jobs.toml", version="0.0.0")).message


def test_a_full_disk_is_a_clear_error_and_leaves_earlier_results_whole(tmp_path, monkeypatch, capsys):
    folder = shatter.batch(job_file(tmp_path, small(range(3))), jobs=1).folder
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    path = job_file(tmp_path, small(range(9)))

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert main(["batch", str(path), "--jobs", "2"]) == 2
    error = capsys.readouterr().err
    assert error.count("\n") == 1 and "cannot write" in error and os.strerror(errno.ENOSPC) in error
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
    assert shatter.batch(path, jobs=1).ran == 6


def test_an_unwritable_folder_is_refused_before_any_work(tmp_path, monkeypatch):
    path = job_file(tmp_path, small())
    with pytest.raises(shatter.InputError, match="cannot make the folder"):
        shatter.batch(path, out=path / "results")
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(shatter.InputError, match="not writable"):
        shatter.batch(path)


@pytest.mark.parametrize("text", ["my,data\n1,2\n", "{header},mine\n", "name,command\n"])
def test_a_strangers_table_is_refused_before_any_work_unless_forced(tmp_path, capsys, text):
    (table := tmp_path / "results.csv").write_text(text := text.format(header=",".join(columns_of([]))))
    line = ["batch", str(job_file(tmp_path)), "--out", str(tmp_path), "--jobs", "1"]
    job_file(tmp_path, small())
    assert main(line) == 2 and "--force" in capsys.readouterr().err
    assert table.read_text() == text and len(list(tmp_path.iterdir())) == 2
    assert main([*line, "--force"]) == main(line) == 0 and table_of(tmp_path)[0]["status"] == "done"


def test_no_cell_is_longer_than_a_spreadsheet_holds():
    row = {"name": "n" * 200_000, "lower": "9" * 32_767, "upper": "9" * 32_768}
    (read,) = csv.DictReader(encode_table(columns_of(["count"]), [row]).decode().splitlines())
    assert (
        read["lower"] == row["lower"] and read["name"] == read["upper"] == "too long for a cell; see --json"
    )


def test_a_count_that_is_too_large_for_a_tree_needs_no_checkpoint(tmp_path):
    text = '[[job]]\ncommand = "count"\nnetwork = "tt"\nd = 3\nr = 2\np = 9'
    assert performed(order_for(job_file(tmp_path, text))).status == "done"


def test_a_second_driver_is_refused(tmp_path):
    with (
        Folder(tmp_path / "jobs.results").claimed(),
        pytest.raises(shatter.InputError, match="another batch"),
    ):
        shatter.batch(job_file(tmp_path, small()))


def test_a_record_in_another_format_is_not_overwritten(tmp_path, monkeypatch):
    order = order_for(job_file(tmp_path, small()))
    with (folder := Folder(tmp_path / "jobs.results")).claimed(), monkeypatch.context() as patch:
        patch.setattr("shatter.batches.folder.VERSION", 2)
        folder.save(order.job, performed(order))
    with pytest.raises(shatter.InputError, match="another release"):
        shatter.batch(tmp_path / "jobs.toml")


@pytest.mark.parametrize("path", sorted(ROOT.glob("runs/*.toml")), ids=lambda path: path.stem)
def test_each_stored_table_is_that_of_its_job_file(path):
    plan = read_plan(path)
    if path.stem == "threshold-10":  # which has not been run
        assert [job.kind for job in plan] == ["halfspaces"]
        return
    rows = table_of(plan.results)
    assert [row["id"] for row in rows] == [job.id for job in plan]
    assert all(row["status"] in ("done", "skipped") and row["expect"] != "missed" for row in rows)


@pytest.mark.parametrize("shared_disk", [True, False])
@pytest.mark.parametrize("upper_file", ["checkpoints/{}.upper.json", "checkpoints/{}.json"])
def test_a_rank_job_that_timed_out_goes_on_from_both_ends(tmp_path, monkeypatch, shared_disk, upper_file):
    if not shared_disk:
        monkeypatch.setattr("pathlib.Path.touch", lambda _: None)  # workers then find no ticket
    (tmp_path / "signs.txt").write_text("+---\n-+--\n--+-\n---+\n")
    shatter.rank("matrix", signs=tmp_path / "signs.txt", seed=7, out=tmp_path / "ends")
    lower, upper = ((tmp_path / "ends" / f"{end}.json").read_bytes() for end in ("lower", "upper"))
    text = '[[job]]\ncommand = "rank"\nnetwork = "matrix"\nsigns = "signs.txt"\n'
    (fresh,) = shatter.batch(job_file(tmp_path, text), out=tmp_path / "fresh", jobs=1).rows()
    assert (tmp_path / "fresh" / fresh["certificate"]).read_bytes() != upper

    folder, name = tmp_path / "jobs.results", fresh["id"]
    with Folder(folder).claimed():
        (folder / f"certificates/{name}.lower.json").write_bytes(lower)
        (folder / upper_file.format(name)).write_bytes(upper)
    assert statuses(shatter.batch(job_file(tmp_path, text + "timeout = 1e-9"), jobs=1)) == ["timeout"]
    assert set(files_in(folder / "checkpoints").values()) == {lower, upper}

    assert statuses(shatter.batch(job_file(tmp_path, text), jobs=1)) == ["done"]
    assert files_in(folder / "certificates") == {f"{name}.lower.json": lower, f"{name}.json": upper}
    record = (folder / f"records/{name}.json").read_text()
    assert json.loads(record)["resumed"] and "out." not in record and not files_in(folder / "checkpoints")


def test_a_damaged_end_of_a_rank_job_does_not_cost_the_other(tmp_path):
    (tmp_path / "signs.txt").write_text("+---\n-+--\n--+-\n---+\n")
    shatter.rank("matrix", signs=tmp_path / "signs.txt", seed=7, out=tmp_path / "ends")
    saved = {LOWER: b"{", UPPER: (tmp_path / "ends" / "upper.json").read_bytes()}
    text = '[[job]]\ncommand = "rank"\nnetwork = "matrix"\nsigns = "signs.txt"\n'
    outcome = performed(order_for(job_file(tmp_path, text), saved=saved))
    assert (outcome.result["lower"], outcome.certificate) == (3, saved[UPPER])


def test_force_does_not_put_the_table_in_place_of_an_input(tmp_path):
    (tmp_path / "results.csv").write_text(points := "0,0\n0,1\n")
    with pytest.raises(shatter.InputError, match="input"):
        shatter.batch(
            job_file(tmp_path, SQUARE.replace("points.csv", "results.csv")), out=tmp_path, force=True
        )
    assert (tmp_path / "results.csv").read_text() == points
