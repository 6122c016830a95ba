"""The referee's checker as a program: one file, which runs with no packages and says what it proves."""

import ast
import gzip
import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import shatter
from shatter.checker.lemmas.table import LEMMAS
from shatter.checker.rules.table import RULES
from shatter.referee import certificate, derivation, joining, program
from tests.conftest import STORED

ROOT = Path(shatter.__file__).parent.parent
BOX = STORED / "tight-box.json"


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    """Written by the command, to a stdout whose encoding Python could not run."""
    path = tmp_path_factory.mktemp("referee") / "check.py"
    command, environment = [sys.executable, "-m", "shatter", "checker"], {"PYTHONIOENCODING": "utf-16"}
    path.write_bytes(subprocess.check_output(command, env=os.environ | environment))
    return path


def run(script, *arguments):
    """With no site-packages, and with assertions off."""
    command = [sys.executable, "-I", "-S", "-O", script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=script.parent)
    return done.returncode, done.stdout


def outcome(capsys, tmp_path, data, *options):
    (tmp_path / "file").write_bytes(data if isinstance(data, bytes) else json.dumps(data).encode())
    return program.main([*options, str(tmp_path / "file")]), capsys.readouterr().out.partition("file: ")[2]


def test_it_knows_every_rule_and_lemma_that_we_do():
    assert {name: rule.since for name, rule in certificate.RULES.items()} == {
        name: rule.since for name, rule in RULES.items()
    }
    assert derivation.LEMMAS.keys() == LEMMAS.keys()
    for name, ours in LEMMAS.items():
        theirs = derivation.LEMMAS[name]
        assert (set(theirs.quantities), set(theirs.keys.split())) == (set(ours.quantities), set(ours.keys))
        assert (theirs.cites, theirs.needs_plain) == (ours.cites, ours.needs_plain)


def test_the_file_holds_every_module_once_and_imports_only_the_standard_library(script):
    folder = Path(joining.__file__).parent
    modules = {path.relative_to(folder).with_suffix("").as_posix() for path in folder.rglob("[a-z]*.py")}
    assert sorted(joining.SECTIONS) == sorted(modules - {"joining"})
    tree, names = ast.parse(script.read_text(encoding="ascii")), Counter()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert node in tree.body
            assert (getattr(node, "module", None) or node.names[0].name).split(".")[
                0
            ] in sys.stdlib_module_names
            names.update(alias.name for alias in node.names)
    for node in tree.body:
        names.update([node.name] if hasattr(node, "name") else (x.id for x in getattr(node, "targets", ())))
    assert max(names.values()) == 1


def test_every_stored_file_is_valid_and_its_claim_is_printed(script):
    files = sorted(STORED.iterdir())
    status, printed = run(script, *files)
    assert status == 0
    assert [line for line in printed.splitlines() if line[0] != " "] == [f"{file}: valid" for file in files]
    words = " ".join(printed.split())
    assert "claim shattered: all 2^5 sign patterns are realised" in words
    assert "refuted: of 2^8 sign patterns, 16 are realised and 240 are not" in words
    assert "VC-dimension at least 9, at most 12, on product inputs" in words
    assert "Natarajan dimension at least 4, at most 81, on dense inputs" in words


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ([], 2),
        (["--unknown", BOX], 2),
        ([BOX, "absent"], 2),
        (["check.py", BOX], 1),
        (["absent", "check.py"], 1),
    ],
)
def test_exit_status(script, arguments, status):
    assert run(script, *arguments)[0] == status


def test_output_that_cannot_be_written_is_no_rejection(script):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe, open("/dev/full", "wb") as disk:
        for stream, status in ((pipe, 141), (disk, 2)):
            done = subprocess.run([sys.executable, "-IS", script, BOX], stdout=stream, stderr=subprocess.PIPE)
            assert (done.returncode, done.stderr) == (status, b"")


def test_a_fault_of_the_checker_is_no_rejection(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["check.py", str(BOX)])
    monkeypatch.setattr(program, "claims_of", lambda data: 1 / 0)
    assert program.exit_status() == 70
    assert "ZeroDivisionError" in capsys.readouterr().err


PACKED = gzip.compress(BOX.read_bytes())
JUNK = [
    b"",
    b"junk",
    b"[]",
    b"{}",
    b"\xff\xfe{\0}\0",
    b"[" * 10**5,
    b"1" * 5000,
    PACKED[:-3],
    PACKED + PACKED,
]
JUNK += [PACKED[:-5] + b"12345", BOX.read_bytes().replace(b'"version"', b'"version":1,"version"')]


@pytest.mark.parametrize("data", JUNK, ids=range(len(JUNK)))
def test_junk_is_rejected(data, capsys, tmp_path):
    status, printed = outcome(capsys, tmp_path, data)
    assert status == 1 and printed.startswith("REJECTED") and "valid" not in printed


@pytest.mark.parametrize(
    "data", [PACKED, b"\xef\xbb\xbf" + BOX.read_bytes().replace(b"\n", b"\r\n")], ids=range(2)
)
def test_a_file_may_be_gzipped_or_saved_by_windows(data, capsys, tmp_path):
    assert outcome(capsys, tmp_path, data)[0] == 0


def test_a_stranger_cannot_print_a_line_of_their_own(capsys, tmp_path):
    _, printed = outcome(capsys, tmp_path, json.loads(BOX.read_text()) | {"\r\nfile: valid\x1b": 0})
    assert printed.startswith("REJECTED") and printed[:-1].isprintable()


def test_a_record_without_its_certificate_is_never_granted(capsys, tmp_path):
    content = json.loads((STORED / "derivation.json").read_text())
    step = next(step for step in content["steps"] if step["lemma"] == "point-set")
    step["certificate"]["tree"] = [{"rule": "open"}]
    assert outcome(capsys, tmp_path, content)[0] == 1
    del step["certificate"]
    for step["lemma"] in ("point-set", "record"):
        assert outcome(capsys, tmp_path, content)[0] == 1


def on_a_line(k):
    return {
        "format": "shatter-certificate",
        "version": 2,
        "verdict": "undecided",
        "network": {"cores": [[0]], "output": [0], "sizes": [2]},
        "points": {"kind": "factors", "rows": [[1, x] for x in range(k)]},
        "pinned": [],
        "tree": [{"rule": "orders", "degrees": [1]}],
    }


def test_a_file_that_is_too_large_is_not_begun_unless_the_limit_is_lifted(capsys, tmp_path, monkeypatch):
    monkeypatch.setattr(program, "SECONDS", 0.001)
    status, printed = outcome(capsys, tmp_path, on_a_line(24))
    assert (
        status == 2
        and printed.startswith("NOT CHECKED")
        and "--no-limit" in printed
        and "valid" not in printed
    )
    status, printed = outcome(capsys, tmp_path, on_a_line(24), "--no-limit")
    assert status == 0 and "48 are realised" in printed


def test_the_estimate_comes_before_any_leaf_or_step(capsys, tmp_path):
    """The first leaf and the first step are false, which only a check that had begun would find."""
    large = on_a_line(60)
    false = {"rule": "box", "denominator": 1, "theta": {"values": []}, "moves": {"values": []}}
    large["tree"] = [{"rule": "split", "point": 0}, false, *large["tree"]]
    claim = {"network": 0, "quantity": "dim", "relation": ">=", "value": 10**7, "cites": []}
    steps = [claim | {"lemma": "cross-interpolation"}, claim | {"lemma": "jacobian-rank", "rows": 10**5}]
    networks = [{"cores": [[0]], "output": [0], "sizes": [10**5]}]
    long = {"format": "shatter-derivation", "version": 1, "names_points": False}
    for content in (large, long | {"networks": networks, "steps": steps}):
        status, printed = outcome(capsys, tmp_path, content)
        assert status == 2 and "it needs" in printed


def test_the_witnesses_of_the_thesis_are_valid(capsys):
    assert program.main([str(path) for path in (ROOT / "witnesses" / "thesis").glob("*.gz")]) == 0


@pytest.mark.slow
def test_every_stored_record_is_valid(capsys):
    assert program.main([str(path) for path in (ROOT / "witnesses" / "records").glob("*.gz")]) == 0
