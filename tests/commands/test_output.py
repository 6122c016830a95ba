"""No output file is replaced by less than it held, and no result is lost with its file."""

import errno
import gzip
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import shatter
from shatter.checker.rules.box import Box
from tests.conftest import CASES, ROOT

TRAIN, MATRIX = "tt --d 3 --r 3 --p 6", "matrix --shape 4,3 --r 2"
HARD = f"tt --d 3 --r 2 --p 4 --factors {CASES / 'tt-3-2-4-k30.factors.csv'} --jobs 1"
SQUARE = shatter.network("matrix", d=2, r=1)
WRITERS = [
    "verify matrix --d 2 --r 1",
    "verify matrix --d 2 --r 1 --indices two.csv",
    "realise matrix --d 2 --r 1 --pattern=+-+",
    "realise matrix --d 2 --r 1 --indices two.csv --pattern=+-",
    "count matrix --d 2 --r 1",
    "grow matrix --d 2 --r 1 --inputs indices",
]
PLOTTERS = [
    "count matrix --d 2 --r 1",
    "count halfspaces --points two.csv",
    "bounds matrix --d 2 --r 1 --values 2",
    "experiment ridge --shape 2,2,2 --samples 8 --runs 2 --jobs 1",
]
PAST_RANK = "1,1\n0,0\n0,1\n"  # too many entries for a rank, which would settle every pattern at once


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("two.csv").write_text("1,1\n0,0\n")
    Path("other.csv").write_text("1,0\n0,0\n")


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def refused(cli):
    """Run a command that must be refused in one line, with no result and no change to any file."""

    def run(line, cause):
        before, done = files(), cli(line)
        assert (done.status, done.err.count("\n"), files()) == (2, 1, before), done
        assert cause in done.err
        assert all("Read " in line for line in done.out.splitlines())

    return run


@pytest.fixture
def left_alone(cli):
    def run(line):
        before, done = files(), cli(line)
        assert files() == before
        assert "left as it was" in done.out and not done.err

    return run


def spare_named_in(message):
    return re.search(r"It is in (\S+)", message)[1]


@pytest.mark.parametrize("line", WRITERS)
def test_only_force_replaces_something_else(cli, refused, line):
    Path("notes.tex").write_text("my notes")
    cli("verify cp --d 2 --r 2 --p 3 --out cp.json")
    Path("link.json").symlink_to("cp.json")
    cli(f"{line} --out frozen.json")
    Path("frozen.json").chmod(0o444)
    Path("cut.json").write_bytes(Path("frozen.json").read_bytes()[:-20])
    causes = {"notes.tex": "not a certificate", "cut.json": "not a certificate", "frozen.json": "read-only"}
    for name, cause in (causes | {"link.json": "it is for cp"}).items():
        refused(f"{line} --out {name}", cause)
        assert cli(f"{line} --out {name} --force").status == 0
        assert shatter.check(name).network == SQUARE
    assert Path("link.json").is_symlink()


@pytest.mark.parametrize("line", WRITERS)
def test_a_rerun_works_and_leaves_no_litter(cli, line):
    Path("proof.json").touch(0o600)
    for seed in (0, 0, 1):
        done = cli(f"{line} --out proof.json --seed {seed}")
        assert (done.status, done.err) == (0, "") and "left" not in done.out
    assert sorted(os.listdir()) == ["other.csv", "proof.json", "two.csv"]
    assert Path("proof.json").stat().st_mode & 0o777 == 0o600
    assert shatter.check("proof.json").network == SQUARE


def test_arguments_are_checked_before_anything_is_written(cli, refused):
    shutil.copy(next(ROOT.glob("witnesses/*/*-2-3-6-k54*")), "record.json.gz")
    refused("realise tt --d 2 --r 3 --p 6 --pattern=+- --out record.json.gz", "will not replace")
    refused(f"realise {TRAIN} --pattern=+- --out new.json", "2 signs for 81 points")
    refused("verify tt --d 2 --r 3 --p 3 --witness blocks --out proofs/", "needs")
    refused(f"verify {TRAIN} --timeout 0 --out proofs/", "timeout")
    assert not Path("proofs").exists()


def test_an_undecided_run_keeps_off_another_network_s_proof(cli, refused):
    cli(f"verify {TRAIN} --out proof.json")
    refused(f"verify {HARD} --budget 1 --out proof.json", "it is for tt (d=3, r=3, p=6)")


def test_a_construction_gives_way_only_to_one_as_large(cli, left_alone):
    cli(f"verify {TRAIN} --witness blocks --out d.json")
    assert cli(f"verify {TRAIN} --out d.json").status == 0
    left_alone(f"verify {TRAIN} --out d.json --timeout 0.001")
    left_alone(f"verify {TRAIN} --out d.json --witness middle-core")
    left_alone(f"realise {TRAIN} --out d.json --witness middle-core --pattern={'+' * 27}")
    assert shatter.check("d.json").k == 81
    cli(f"verify {TRAIN} --out d.json --witness blocks --force")
    assert shatter.check("d.json").k == 52


@pytest.mark.parametrize("out", ["proof.json", "proofs/"])
def test_a_construction_is_known_whatever_proved_it(cli, out):
    for more in ("--method search", "--method search", "--seed 3", "--seed 4"):
        assert cli(f"verify tt --d 2 --r 2 --p 4 --out {out} {more}").status == 0


def test_users_own_points_are_a_question_of_their_own(cli, refused):
    cli("verify matrix --d 2 --r 1 --indices two.csv --out proofs/")
    refused("verify matrix --d 2 --r 1 --indices other.csv --out proofs/", "other points")
    refused("verify matrix --d 2 --r 1 --out proofs/points.json", "other points")
    Path("thresholds.csv").write_text("1\n2\n")
    refused("verify matrix --d 2 --r 1 --indices two.csv --thresholds thresholds.csv --out proofs/", "other")


def test_an_input_inside_the_folder_is_kept(refused):
    os.mkdir("proofs")
    for name in ("points.json", "tangent.json"):
        shutil.copy("two.csv", f"proofs/{name}")
    refused("verify matrix --d 2 --r 1 --indices proofs/points.json --out proofs", "proofs/points.json")
    refused(f"verify {TRAIN} --out proofs", "proofs/tangent.json")


def test_one_pattern_replaces_neither_a_full_proof_nor_another_pattern(cli, refused, left_alone):
    Path("three.csv").write_text(PAST_RANK)
    points = "matrix --d 2 --r 1 --indices three.csv --out proof.json"
    cli(f"realise {points} --pattern=+++")
    refused(f"realise {points} --pattern=+-+", "other patterns")
    assert cli(f"verify {points}").status == 0
    left_alone(f"realise {points} --pattern=+-+")
    assert shatter.check("proof.json").verdict == "shattered"


def test_a_count_is_kept_for_both_its_bounds(cli, left_alone):
    Path("all.csv").write_text("i,j\n" + "".join(f"{i},{j}\n" for i in range(4) for j in range(3)))
    pattern = cli(f"verify {MATRIX} --indices all.csv --json").json["results"][0]["pattern"]
    assert cli(f"realise {MATRIX} --indices all.csv --pattern={pattern} --out count.json").status == 1
    refutation = Path("count.json").read_bytes()
    partial = shatter.count(shatter.network("matrix", shape=(4, 3), r=2), budget=1).evidence
    assert partial.tally.lower > 0 and partial.tally.upper > shatter.check("count.json").tally.upper
    done = cli(f"count {MATRIX} --budget 1 --out count.json")
    assert Path("count.json").read_bytes() == refutation
    assert shatter.check(spare_named_in(done.err)).tally == partial.tally
    assert cli(f"count {MATRIX} --resume count.json --out count.json").status == 0
    left_alone(f"verify {MATRIX} --indices all.csv --out count.json")
    assert shatter.check("count.json").tally.lower == 3712


def test_a_false_claim_does_not_keep_a_proof_out(cli, refused):
    cli(f"verify {HARD} --out proof.json")
    document = json.loads(Path("proof.json").read_text())
    next(node for node in document["tree"] if node["rule"] == "box")["moves"] = {"values": []}
    Path("proof.json").write_text(json.dumps(document))
    refused(f"verify {HARD} --budget 1 --out proof.json", "fails its check")


def test_of_two_runs_at_once_the_finished_one_stays():
    network = shatter.network("tt", d=3, r=2, p=4)
    points = shatter.points(network, factors=CASES / "tt-3-2-4-k30.factors.csv")
    finished = shatter.verify(network, points, jobs=1).best

    def finish_meanwhile(_):
        finished.save("proof.json")
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(shatter.Interrupted) as slower:
        shatter.verify(network, points, out="proof.json", jobs=1, progress=finish_meanwhile)
    assert slower.value.result.verdict == "undecided"
    assert shatter.check("proof.json").verdict == "shattered"


def test_save_is_guarded_too():
    Path("three.csv").write_text(PAST_RANK)
    two, other = (
        shatter.verify(SQUARE, shatter.points(SQUARE, indices=f)) for f in ("three.csv", "other.csv")
    )
    two.best.save("proof.json")
    two.best.save("proof.json")
    before = files()
    one = shatter.realise(SQUARE, "+++", two.best.points).evidence
    for result, name in ((other.best, "proof.json"), (one, "proof.json"), (one, "two.csv")):
        with pytest.raises(shatter.InputError, match="will not replace"):
            result.save(name)
    assert files() == before
    other.best.save("proof.json", force=True)
    assert shatter.check("proof.json").points.rows.tolist() == [[1, 0], [0, 0]]


@pytest.mark.parametrize("mishap", ["folder vanishes", "notes appear"])
def test_a_result_that_loses_its_place_goes_to_a_spare_file(mishap):
    os.mkdir("proofs")

    def happen(_):
        if mishap == "notes appear":
            Path("proofs/count.json.gz").write_text("my notes")
        else:
            shutil.rmtree("proofs", ignore_errors=True)

    with pytest.warns(UserWarning, match="could not go to proofs/count.json.gz"):
        found = shatter.count(
            shatter.network("matrix", shape=(4, 3), r=2), out="proofs/count.json.gz", jobs=1, progress=happen
        )
    assert shatter.check(spare_named_in(found.note)).tally.lower == found.lower == 3712
    assert mishap != "notes appear" or Path("proofs/count.json.gz").read_text() == "my notes"


@pytest.mark.parametrize("line", WRITERS)
def test_a_full_disk_loses_no_result(cli, monkeypatch, line):
    def replace(draft, target, real=os.replace):
        if Path(target).parent.name == "full":
            raise OSError(errno.ENOSPC, "No space left on device")
        real(draft, target)

    os.mkdir("full")
    monkeypatch.setattr(os, "replace", replace)
    done = cli(f"{line} --out full/proof.json --json")
    assert done.status == 2 and done.json and "No space left" in done.err
    assert shatter.check(spare_named_in(done.err)).network == SQUARE
    assert not os.listdir("full") and len(files()) == 3


@pytest.mark.parametrize("redirected", [False, True])
def test_stdout_gets_one_certificate_and_then_the_report(redirected):
    command = [sys.executable, "-m", "shatter", "verify", *TRAIN.split(), "--out", "/dev/stdout", "--json"]
    with open("printed", "wb") as file:
        done = subprocess.run(command, stdout=file if redirected else subprocess.PIPE, check=True)
    text = (done.stdout or Path("printed").read_bytes()).decode()
    certificate, end = json.JSONDecoder().raw_decode(text)
    assert (len(certificate["points"]["rows"]), json.loads(text[end:])["verdict"]) == (81, "shattered")


@pytest.mark.parametrize("line", PLOTTERS)
def test_a_plot_keeps_off_a_certificate(cli, refused, line):
    cli(f"verify {TRAIN} --out proof.svg")
    refused(f"{line} --plot proof.svg", "not a plot")
    assert cli(f"{line} --plot proof.svg --force").status == 0
    assert b"<svg" in Path("proof.svg").read_bytes()


@pytest.mark.parametrize("name", ["plot.png", "plot.pdf", "plot.svg"])
def test_a_plot_replaces_only_our_own_unedited_plot(cli, refused, name):
    from matplotlib.figure import Figure
    from matplotlib.image import imread

    line = f"count matrix --d 2 --r 1 --plot {name}"
    assert [cli(line).status, cli(line).status] == [0, 0]
    assert name != "plot.png" or imread(name).shape == (630, 960, 4)
    ours = Path(name).read_bytes()
    Path(name).write_bytes(ours[:200] + b"edited" + ours[200:])
    refused(line, "not a plot")
    Figure().savefig(name)
    refused(line, "not a plot")


def test_out_and_plot_must_differ(refused):
    Path("link.png").symlink_to("both.png")
    for plot in ("both.png", "./both.png --force", "link.png"):
        refused(f"count matrix --d 2 --r 1 --out both.png --plot {plot}", "the same file")


@pytest.mark.parametrize("name", ["proof.json", "proof.json.gz"])
@pytest.mark.parametrize("line", ["verify tr --d 2 --r 4 --p 50 --witness middle-core", f"count {MATRIX}"])
def test_a_file_holds_its_proof_and_no_padding(cli, line, name):
    assert cli(f"{line} --jobs 1 --out {name}").status == 0
    assert cli(f"check {name}").status == 0
    with (gzip.open if name.endswith(".gz") else open)(name, "rb") as file:
        text = file.read()
    assert json.loads(text)["format"] == "shatter-certificate"
    assert not text.endswith(b" ") and b" " * 100 not in Path(name).read_bytes()


def test_check_accepts_a_very_compressible_proof():
    train = shatter.network("tt", d=2, r=6, p=40)
    points = shatter.points(train, factors=[[10**1000, 1] * 40])
    cores = [np.ones(shape, int) for shape in train.core_shapes]
    shatter.verify(train, points, cores=cores, out="proof.json.gz")
    assert shatter.check("proof.json.gz").verdict == "shattered"


def test_a_construction_is_checked_once_on_its_way_to_a_file(tmp_path, monkeypatch):
    checked, claim = [], Box.claim
    monkeypatch.setattr(Box, "claim", lambda *arguments: checked.append(1) or claim(*arguments))
    shatter.verify(shatter.network("tt", d=3, r=3, p=6), witness="blocks", out=tmp_path / "a.json.gz")
    assert len(checked) == 1
    assert shatter.check(tmp_path / "a.json.gz").verdict == "shattered"


@pytest.mark.parametrize(
    "command",
    [
        "verify matrix --d 2 --r 1 --indices {} --out",
        "verify matrix --r 1 --data {} --out",
        "verify matrix --d 2 --r 2 --fix 0={} --out",
        "realise matrix --d 2 --r 1 --indices two.csv --labels {} --label-column 1 --out",
        "count halfspaces --points {} --plot",
    ],
)
def test_force_does_not_replace_an_input(command, cli, tmp_path):
    (data := tmp_path / "data.svg").write_text("1,1\n0,0\n")
    (link := tmp_path / "link.svg").symlink_to(data)
    done = cli(command.format(data), link, "--force")
    assert (done.status, "the same file" in done.err, data.read_text()) == (2, True, "1,1\n0,0\n")
