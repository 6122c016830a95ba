"""What is printed by default needs none of the project's own words. Those are for --json and --explain."""

import re
import shutil

import pytest

import shatter
from shatter.commands.table import COMMANDS
from shatter.referee import program
from tests.conftest import CASES

PRIVATE = re.compile(
    r"""(?<![\w-])(
    box(es)? | leaf | (?<!it\ )leaves(?!\ (one|out)) | pin(s|ned)? | spans?(?!\ of) | identit(y|ies)
    | balls? | atoms? | flips? | witness(es)?(?!=) | thesis | poster | dim | gauge | ceiling | containment
    | counters | dominant | subdivisions? | orientations? | orders | nearest\ points | \d\ ranks? | by\ rank
    | (vc|pseudo|natarajan)-(indices|factors|dense)
    )(?![\w-])""",
    re.VERBOSE | re.IGNORECASE,
)
FILES = {
    "square.csv": "0,0\n0,1\n1,0\n1,1\n",
    "xor.csv": "-1\n1\n1\n-1\n",
    "three.csv": "a\nb\nc\na\n",
    "signs.csv": "+,-,-,-\n-,+,-,-\n-,-,+,-\n-,-,-,+\n",
    "units.csv": "".join(
        f"{x},{1.8 * x + 32},{3.6 * x + 32},{5.4 * x + 32}\n" for x in (n**0.5 % 1 for n in range(50, 62))
    ),
    "cores.csv": "1,1\n1,-1\n",
    "jobs.toml": "".join(
        f'[[job]]\ncommand = "{command}"\nnetwork = "matrix"\nd = 3\nr = 2\n'
        for command in ("verify", "bounds", "count")
    ),
}
SQUARE = "matrix --d 2 --r 1 --indices square.csv"
TRAIN = "tt --d 3 --r 2 --p 4 --factors cases/tt-3-2-4-k30.factors.csv"
IRIS = "--data cases/iris.csv --label-column species"

# The commands of one row share their files. The status of each shows that it has the intended outcome.
SESSIONS = {
    "constructions": [
        (0, "verify tt --d 3 --r 3 --p 6 --out proof.json"),
        (0, "check proof.json"),
        (0, "show proof.json --cores"),
        (0, "verify cp --d 3 --r 2 --p 3 --method search"),
        (0, "verify tr --d 3 --r 2 --p 2"),
        (2, "verify tt --d 3 --r 3 --p 6 --witness nothing"),
        (2, f"verify {SQUARE} --witness fibres"),
    ],
    "refuted": [
        (1, f"verify {SQUARE} --out proof.json"),
        (0, "check proof.json"),
        (2, "show proof.json --cores"),
        (1, f"realise {SQUARE} --pattern=+++-"),
    ],
    "searched": [
        (3, f"verify {TRAIN} --budget 50 --out proof.json"),
        (0, "check proof.json"),
        (3, f"verify {TRAIN} --timeout 0.001"),
        (0, "verify rank-one --d 2 --p 4 --factors cases/rank-one-2-4-k12.factors.csv"),
        (0, "verify matrix --d 2 --r 2 --indices square.csv --method enumerate"),
    ],
    "one labelling": [
        (0, f"realise {SQUARE} --pattern=+--+ --margin --dtype float16 --out proof.json"),
        (0, "check proof.json"),
        (0, f"realise {SQUARE} --pattern=+--+ --cores cores.csv"),
        (0, f"realise tt --r 2 {IRIS} --positive setosa"),
    ],
    "classes": [
        (0, "verify matrix --d 2 --r 2 --indices square.csv --classes 2"),
        (3, f"verify {SQUARE} --classes 3"),
        (0, "realise matrix --d 2 --r 2 --indices square.csv --labels three.csv --classes 3"),
    ],
    "counts": [
        (0, "count matrix --shape 4,3 --r 2 --out proof.json"),
        (0, "check proof.json"),
        (3, "count tt --d 3 --r 2 --p 8"),
        (2, "count tt --d 3 --r 2 --p 8 --out large.json"),
        (0, f"count {SQUARE} --sample 10 --margin"),
    ],
    "half-spaces": [
        (0, "count halfspaces --points square.csv --affine --polynomial"),
        (1, "realise halfspaces --points square.csv --labels xor.csv --affine"),
        (0, "realise halfspaces --points square.csv --pattern=---+ --affine"),
        (1, "position --points square.csv"),
        (0, "position moment-curve --d 2 --r 3 --p 3"),
    ],
    "smallest bonds": [
        (0, "rank matrix --signs signs.csv --out proof.json"),
        (0, "check proof.lower.json proof.upper.json"),
        (0, "rank tt --d 2 --p 2 --indices square.csv"),
    ],
    "bounds": [
        (0, "bounds tt --d 3 --r 3 --p 6 --samples 100000"),
        (0, "bounds tt --d 2 --r 2 --p 4 --classes 3 --out proof.json"),
        (0, "check proof.json"),
        (0, "bounds rank-one --d 2 --p 4 --inputs factors --out set.json"),
        (0, "show set.json"),
        (2, "show set.json --cores"),
        (0, "bounds matrix --d 3 --r 2 --exact"),
        (0, "bounds cp --d 4 --r 3 --p 3 --latex"),
        (0, "bounds umps --d 2 --r 2 --p 4"),
        (0, "bounds mera --d 2 --r 3 --p 8"),
    ],
    "rounding": [
        (3, "verify tt --r 4 --data units.csv"),
        (3, "rank tt --data units.csv --budget 100"),
        (3, "count tt --r 4 --data units.csv --sample 3"),
    ],
    "the rest": [
        (0, "grow matrix --d 3 --r 2 --inputs indices"),
        (0, "batch jobs.toml --jobs 1"),
        (0, "experiment ridge --shape 3,3,3 --samples 10 --runs 2 --jobs 1"),
    ],
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    shutil.copytree(CASES, tmp_path / "cases")
    monkeypatch.chdir(tmp_path)


def private_words(text):
    return [found[0] for found in PRIVATE.finditer(text)]


def test_the_pattern_finds_private_words_but_not_options():
    text = "408 boxes, 5 pinned, proved by 1 rank. The thesis has vc-dense 3; see --witness or witness="
    assert private_words(text) == ["boxes", "pinned", "1 rank", "thesis", "vc-dense"]


@pytest.mark.parametrize("name", SESSIONS)
def test_commands_and_the_referees_checker_print_no_private_word(cli, capsys, tmp_path, name):
    for status, line in SESSIONS[name]:
        done = cli(line)
        assert done.status == status, (line, done)
        assert not private_words(done.out + done.err), (line, done)
    for path in tmp_path.glob("*.json"):
        assert program.main([path.name]) == 0
        printed = capsys.readouterr().out
        assert not private_words(printed), printed


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_has_no_private_word(cli, command):
    assert not private_words(cli(f"{command} --help").out)


def test_results_in_python_have_no_private_word_and_no_flag():
    train = shatter.network("tt", d=3, r=3, p=6)
    verified = shatter.verify(train)
    matrix = shatter.network("matrix", d=30, r=1)
    entries = shatter.points(matrix, indices=[(i, j) for i in range(30) for j in range(30)])
    results = [
        verified,
        verified.best,
        shatter.bounds(train),
        shatter.realise(matrix, "-" + "+" * 899, entries),
        shatter.rank("matrix", signs=["+-", "++"]),
    ]
    for text in (*map(str, results), *map(repr, results)):
        assert not private_words(text) and not re.search(r" --[a-z]", text), text


def test_the_kinds_of_evidence_are_in_the_json(cli):
    tangent = cli("verify tt --d 3 --r 3 --p 6 --json").json["results"][-1]
    assert (tangent["rules"], tangent["pinned"]) == ({"box": 1}, 3)


def test_a_refutation_names_its_grounds_even_if_they_also_realise_patterns(cli):
    line = "verify rank-one --d 2 --p 4 --data units.csv"
    (refuted,) = cli(line, "--json").json["results"]
    assert (refuted["verdict"], refuted["rules"]) == ("refuted", {"orders": 1})
    assert "search: the changes of sign that each mode allows" in cli(line).out


def test_both_checkers_state_a_sign_rank_as_that(cli, capsys):
    cli("rank matrix --signs signs.csv --out proof.json")
    for end, bound in (("lower", "at least 3"), ("upper", "at most 3")):
        ours = cli(f"check proof.{end}.json").out
        assert program.main([f"proof.{end}.json"]) == 0
        theirs = " ".join(capsys.readouterr().out.split())
        assert f"sign rank {bound}" in ours and f"sign rank {bound}" in theirs
        assert "undecided" not in ours + theirs


@pytest.mark.parametrize(
    "question",
    [
        "matrix --d 2 --r 1 --nonnegative --indices square.csv --pattern=+--+",
        "matrix --d 2 --r 2 --tie 0,1 --indices square.csv --pattern=++-+",
        "matrix --d 2 --r 1 --indices square.csv --threshold 1 --pattern=+++-",
        "rank-one --d 2 --p 1 --points cores.csv --pattern=+-",
    ],
)
def test_no_sign_rank_is_stated_of_anything_but_a_free_matrix(cli, capsys, question):
    assert cli(f"realise {question} --out proof.json").status in (0, 1)
    ours = cli("check proof.json").out
    assert program.main(["proof.json"]) == 0
    theirs = capsys.readouterr().out
    assert "sign rank" not in ours + theirs and "these signs" in theirs
