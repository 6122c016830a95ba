"""One table of questions gives the same answers through the command line, Python and a job file."""

import inspect
import json
import shlex
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import shatter
from shatter import labels, learn, network, points
from shatter.batches.answers import answer_to
from shatter.batches.keys import COMMAND_OF, SET_BY_THE_BATCH
from shatter.batches.plan import read_plan
from shatter.commands.table import COMMANDS
from shatter.constructions.catalogue import WITNESSES
from shatter.inputs.features import FEATURE_MAPS
from shatter.model.points import KINDS
from shatter.runtime.options import OPTIONS

FILES = {
    "square.csv": "1,1\n1,2\n2,1\n2,2\n",
    "factors.csv": "1,0,1,0,1,2\n0,1,1,1,3,1\n1,1,0,1,1,1\n",
    "levels.csv": "1\n-1\n2\n",
    "plants.csv": "height,width,age,kind\n1,20,3,oak\n4,90,1,elm\n2,55,8,ash\n9,10,2,oak\n",
    "xor.csv": "x,y\n0,0\n0,1\n1,0\n1,1\n",
    "xor-labels.csv": "no\nyes\nyes\nno\n",
    "pandas.csv": "0,1\n1,0\n0,1\n1,1\n",
    "pandas-levels.csv": "0\n1\n1\n5\n",
    "signs.csv": "+,-,-\n-,+,-\n-,-,+\n",
    "ratings.csv": "user,film,stars\nann,Up,5\nbo,Up,1\nann,Jaws,2\nbo,Jaws,1\ncy,Up,4\n",
    "core.csv": "1,2\n",
    "model.csv": "1,3\n1,-2\n",
}
MATRIX = network("matrix", d=2, r=1)
MATRIX_3_BY_2 = network("matrix", shape=(3, 2), r=1)
TIED = network("cp", d=2, r=2, p=3, tie=[[0, 1]])
TRAIN = network("tt", d=2, r=2, p=3)
EINSUM = network("ia,ja->ij", shapes=[(3, 1), (2, 1)])


def plants(asked, **keywords):
    return points(asked, data="plants.csv", label_column="kind", **keywords)


class Question(NamedTuple):
    """`answer` is worked out by hand, so that the three cannot agree on nonsense."""

    line: str
    job: str
    python: object
    answer: dict


QUESTIONS = {
    "a construction": Question(
        "verify tt --d 2 --r 2 --p 3 --witness middle-core",
        'network = "tt"; d = 2; r = 2; p = 3; witness = "middle-core"',
        lambda: shatter.verify(TRAIN, witness="middle-core"),
        {"verdict": "shattered", "k": 8},
    ),
    "indices from one": Question(
        "verify matrix --d 2 --r 1 --indices square.csv --one-based",
        'network = "matrix"; d = 2; r = 1; indices = "square.csv"; one_based = true',
        lambda: shatter.verify(MATRIX, points(MATRIX, indices="square.csv", one_based=True)),
        {"verdict": "refuted", "k": 4},
    ),
    "tied cores and thresholds": Question(
        "verify cp --d 2 --r 2 --p 3 --tie 0,1 --factors factors.csv --thresholds levels.csv --seed 3",
        'network = "cp"; d = 2; r = 2; p = 3; tie = [[0, 1]]; factors = "factors.csv"; '
        'thresholds = "levels.csv"; seed = 3',
        lambda: shatter.verify(TIED, points(TIED, factors="factors.csv", thresholds="levels.csv"), seed=3),
        {"verdict": "shattered", "k": 3},
    ),
    "data with no sizes": Question(
        "verify tt --r 2 --data plants.csv --label-column kind --range 0,100 --features linear",
        'network = "tt"; r = 2; data = "plants.csv"; label_column = "kind"; range = [0, 100]; '
        'features = "linear"',
        lambda: shatter.verify(TRAIN, plants(TRAIN, data_range=(0, 100), features="linear")),
        {"verdict": "shattered", "k": 4},
    ),
    "an equation with shapes": Question(
        "count einsum ia,ja->ij --shapes 3x1,2x1",
        'network = "ia,ja->ij"; shapes = [[3, 1], [2, 1]]',
        lambda: shatter.count(EINSUM),
        {"lower": "16", "upper": "16"},
    ),
    "a fixed core": Question(
        "count matrix --d 2 --r 1 --fix 0=core.csv",
        'network = "matrix"; d = 2; r = 1; fix = { 0 = "core.csv" }',
        lambda: shatter.count(network("matrix", d=2, r=1, fix={0: "core.csv"})),
        {"lower": "4", "upper": "4"},
    ),
    "a sample": Question(
        "count tt --r 2 --data plants.csv --columns 1-3 --sample 5 --confidence 0.9",
        'network = "tt"; r = 2; data = "plants.csv"; columns = "1-3"; sample = 5; confidence = 0.9',
        lambda: shatter.count_sample(TRAIN, plants(TRAIN), sample=5, confidence=0.9),
        {"realised": 5, "confidence": 0.9},
    ),
    "a count of half-spaces": Question(
        "count halfspaces --points xor.csv --affine --polynomial --seed 1",
        'network = "halfspaces"; points = "xor.csv"; affine = true; polynomial = true; seed = 1',
        lambda: shatter.count_halfspaces("xor.csv", affine=True, polynomial=True),
        {"lower": "14", "upper": "14"},
    ),
    "a count of half-spaces under headers": Question(
        "count halfspaces --points pandas.csv --thresholds pandas-levels.csv --header",
        'network = "halfspaces"; points = "pandas.csv"; thresholds = "pandas-levels.csv"; header = true',
        lambda: shatter.count_halfspaces("pandas.csv", thresholds="pandas-levels.csv", header=True),
        {"lower": "7", "upper": "7"},
    ),
    "a pattern": Question(
        "realise matrix --d 2 --r 1 --indices square.csv --one-based --pattern=+++-",
        'network = "matrix"; d = 2; r = 1; indices = "square.csv"; one_based = true; pattern = "+++-"',
        lambda: shatter.realise(MATRIX, "+++-", points(MATRIX, indices="square.csv", one_based=True)),
        {"verdict": "refuted"},
    ),
    "a margin from a model's own cores": Question(
        "realise matrix --d 2 --r 1 --indices square.csv --one-based --pattern=+--+ --cores model.csv "
        "--margin --dtype float32",
        'network = "matrix"; d = 2; r = 1; indices = "square.csv"; one_based = true; pattern = "+--+"; '
        'cores = "model.csv"; margin = true; dtype = "float32"',
        lambda: shatter.realise(
            MATRIX,
            "+--+",
            points(MATRIX, indices="square.csv", one_based=True),
            cores=[[1, 3], [1, -2]],
            margin=True,
            dtype=np.float32,
        ),
        {"wrong_rows": [2, 3], "margin": pytest.approx(0.5, abs=0.01), "holds_in_dtype": True},
    ),
    "the margins of a sample": Question(
        "count matrix --d 2 --r 2 --sample 1 --margin",
        'network = "matrix"; d = 2; r = 2; sample = 1; margin = true',
        lambda: shatter.count_sample(network("matrix", d=2, r=2), sample=1, margin=True),
        {"margins": pytest.approx([0.5], abs=0.01), "margin_ceilings": pytest.approx([0.5])},
    ),
    "labels in a column": Question(
        "realise cp --r 2 --tie 0,1 --data plants.csv --label-column 4 --positive oak,ash",
        'network = "cp"; r = 2; tie = [0, 1]; data = "plants.csv"; label_column = 4; positive = "oak,ash"',
        lambda: shatter.realise(
            TIED, labels("plants.csv", column="4", positive=["oak", "ash"]), plants(TIED)
        ),
        {"verdict": "realised", "pattern": "+-++"},
    ),
    "ratings by ids": Question(
        "rank matrix --indices ratings.csv --ids --label-column stars --positive 4,5",
        'network = "matrix"; indices = "ratings.csv"; ids = true; label_column = "stars"; positive = "4,5"',
        lambda: shatter.rank(
            MATRIX_3_BY_2,
            points(indices="ratings.csv", ids=True, label_column="stars"),
            labels=labels("ratings.csv", column="stars", positive=">3"),
        ),
        {"lower": 2, "upper": 2, "k": 5},
    ),
    "one threshold, and a range for each column": Question(
        "verify tt --r 2 --data plants.csv --columns 1-3 --range 0,10,0,100,0,8 --threshold 1/2",
        'network = "tt"; r = 2; data = "plants.csv"; columns = "1-3"; range = [0, 10, 0, 100, 0, 8]; '
        "threshold = 0.5",
        lambda: shatter.verify(TRAIN, plants(TRAIN, data_range=[(0, 10), (0, 100), (0, 8)], thresholds=0.5)),
        {"verdict": "shattered", "k": 4},
    ),
    "every labelling with three classes": Question(
        "verify tt --r 2 --data plants.csv --columns 1-3 --classes 3 --label-core 1",
        'network = "tt"; r = 2; data = "plants.csv"; columns = "1-3"; classes = 3; label_core = 1',
        lambda: shatter.verify(TRAIN, plants(TRAIN), classes=3, label_core=1),
        {"verdict": "shattered", "k": 4, "classes": 3},
    ),
    "labels of three classes": Question(
        "realise tt --r 2 --data plants.csv --label-column kind --classes 3",
        'network = "tt"; r = 2; data = "plants.csv"; label_column = "kind"; classes = 3',
        lambda: shatter.realise(TRAIN, ["oak", "elm", "ash", "oak"], plants(TRAIN), classes=3),
        {"verdict": "realised", "labels": [2, 1, 0, 2], "k": 4},
    ),
    "the smallest bond for three classes": Question(
        "rank tt --data plants.csv --label-column kind --classes 3",
        'network = "tt"; data = "plants.csv"; label_column = "kind"; classes = 3',
        lambda: shatter.rank(
            TRAIN, plants(TRAIN), labels=labels("plants.csv", column="kind", classes=3), classes=3
        ),
        {"lower": 1, "upper": 1, "k": 4},
    ),
    "half-spaces with labels": Question(
        "realise halfspaces --points xor.csv --labels xor-labels.csv --affine",
        'network = "halfspaces"; points = "xor.csv"; labels = "xor-labels.csv"; affine = true',
        lambda: shatter.realise_halfspaces("xor.csv", labels("xor-labels.csv"), affine=True),
        {"verdict": "refuted", "pattern": "-++-"},
    ),
    "half-spaces under headers": Question(
        "realise halfspaces --points pandas.csv --thresholds pandas-levels.csv --header --pattern=--+",
        'network = "halfspaces"; points = "pandas.csv"; thresholds = "pandas-levels.csv"; header = true; '
        'pattern = "--+"',
        lambda: shatter.realise_halfspaces("pandas.csv", "--+", thresholds="pandas-levels.csv", header=True),
        {"verdict": "refuted"},
    ),
    "a matrix of signs": Question(
        "rank matrix --signs signs.csv",
        'network = "matrix"; signs = "signs.csv"',
        lambda: shatter.rank("matrix", signs="signs.csv"),
        {"lower": 2, "upper": 2},
    ),
    "the bond for labels": Question(
        "rank tt --data xor.csv --features linear --labels xor-labels.csv",
        'network = "tt"; data = "xor.csv"; features = "linear"; labels = "xor-labels.csv"',
        lambda: shatter.rank(
            "tt",
            points(network("tt", d=2, r=1, p=2), data="xor.csv", features="linear"),
            labels=labels("xor-labels.csv"),
        ),
        {"lower": 1, "upper": 1},
    ),
    "bounds with a named set": Question(
        "bounds matrix --shape 3,4 --r 2 --inputs indices --samples 1000 --delta 0.1",
        'network = "matrix"; shape = [3, 4]; r = 2; inputs = "indices"; samples = 1000; delta = 0.1',
        lambda: shatter.bounds(
            network("matrix", shape=(3, 4), r=2), inputs="indices", samples=1000, delta=0.1
        ),
        {"dim": 10},
    ),
    "a larger set": Question(
        "grow matrix --d 2 --r 1 --inputs indices --budget 1000",
        'network = "matrix"; d = 2; r = 1; inputs = "indices"; budget = 1000',
        lambda: shatter.grow(MATRIX, "indices", budget=1000),
        {"k": 3},
    ),
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)


def job_table(line, keys):
    return "\n".join(["[[job]]", f'command = "{line.split()[0]}"', *keys.split("; "), ""])


def only_job(line, keys):
    Path("jobs.toml").write_text(job_table(line, keys))
    (job,) = read_plan("jobs.toml")
    return job


@pytest.fixture(scope="module")
def batch_results(tmp_path_factory):
    """What one real batch stored for each question."""
    folder = tmp_path_factory.mktemp("batch")
    for name, text in FILES.items():
        (folder / name).write_text(text)
    (folder / "jobs.toml").write_text("".join(job_table(each.line, each.job) for each in QUESTIONS.values()))
    rows = shatter.batch(folder / "jobs.toml", jobs=1).rows()
    records = (folder / "jobs.results" / "records" / f"{row['id']}.json" for row in rows)
    return dict(zip(QUESTIONS, (json.loads(path.read_text()) for path in records), strict=True))


def comparable(document):
    """One set's result, without its time and the file that it went to."""
    (document,) = json.loads(json.dumps(document.get("results", [document])))
    return {key: value for key, value in document.items() if key not in ("seconds", "out", "kept", "files")}


@pytest.mark.parametrize("name", QUESTIONS)
def test_the_same_answer_through_each_interface(name, cli, batch_results):
    question = QUESTIONS[name]
    in_python = comparable(question.python().as_json())
    assert in_python | question.answer == in_python
    assert comparable(cli(f"{question.line} --json").json) == in_python
    assert batch_results[name]["status"] == "done", batch_results[name]
    assert comparable(batch_results[name]["result"]) == in_python


def test_every_kind_of_job_is_asked():
    assert {only_job(each.line, each.job).kind for each in QUESTIONS.values()} == set(COMMAND_OF)


@pytest.mark.parametrize("command", sorted(set(COMMAND_OF.values())))
def test_a_job_file_knows_every_option_of_the_command_line(command, cli):
    """A value of no kind at all is refused for its kind, and not for its key."""
    flags = {word.strip("[]") for word in shlex.split(cli(f"{command} --help").out.partition("\n\n")[0])}
    keys = {flag[2:].replace("-", "_") for flag in flags if flag.startswith("--")} - {"no_header"}
    assert len(keys) > 10
    for key in keys - set(SET_BY_THE_BATCH):
        name = "halfspaces" if key in ("affine", "polynomial") else "tt"
        others = "; sample = 1" if command == "count" and key in ("confidence", "margin") else ""
        if command == "grow" and key != "inputs":
            others = '; inputs = "dense"'
        with pytest.raises(shatter.InputError, match=f": {key} must be"):
            only_job(command, f'network = "{name}"; {key} = 2020-01-01{others}')


def test_a_message_names_an_option_as_it_was_given(cli):
    with pytest.raises(shatter.InputError, match=r"^label_core must be"):
        shatter.bounds(MATRIX, classes=3, label_core=-1)
    assert "error: --label-core must be" in cli("bounds matrix --d 2 --r 1 --classes 3 --label-core -1").err
    with pytest.raises(shatter.InputError, match=": label_core must be"):
        only_job("bounds", 'network = "matrix"; d = 2; r = 1; classes = 3; label_core = -1')


@pytest.mark.parametrize(
    ("line", "keys", "on_the_line", "in_the_file"),
    [
        (
            "count matrix --d 2 --r 1 --affine",
            'network = "matrix"; d = 2; r = 1; affine = true',
            "count takes no --affine; it is for count halfspaces",
            "count takes no affine; it is for count halfspaces",
        ),
        (
            "rank matrix --signs signs.csv --d 3",
            'network = "matrix"; signs = "signs.csv"; d = 3',
            "takes no --d",
            "takes no d",
        ),
        (
            "realise halfspaces --pattern=+",
            'network = "halfspaces"; pattern = "+"',
            "needs points: --points or --data",
            "needs points: points or data",
        ),
        (
            "verify tt --d 2 --r 2 --p 3 --label-column kind",
            'network = "tt"; d = 2; r = 2; p = 3; label_column = "kind"',
            "--label-column needs points",
            "label_column needs points",
        ),
    ],
)
def test_the_same_refusal_on_the_command_line_and_in_a_job_file(cli, line, keys, on_the_line, in_the_file):
    done = cli(line)
    assert done.status == 2 and on_the_line in done.err
    with pytest.raises(shatter.InputError, match=in_the_file):
        only_job(line, keys)


@pytest.mark.parametrize("key", SET_BY_THE_BATCH)
def test_a_job_is_told_what_the_batch_sets(key):
    with pytest.raises(shatter.InputError, match=f"a job takes no {key}: the batch itself"):
        only_job("count", f'network = "matrix"; d = 2; r = 1; {key} = 1')


@pytest.mark.parametrize(
    ("name", "known"), [("witness", WITNESSES), ("features", FEATURE_MAPS), ("inputs", KINDS)]
)
def test_the_table_offers_the_choices_that_the_library_has(name, known):
    """The table cannot import them, since they load NumPy."""
    assert OPTIONS[name].kind.words == "one of " + ", ".join(known)


@pytest.mark.parametrize("name", COMMANDS["experiment"].subcommands)
def test_the_help_of_an_experiment_has_its_defaults(name):
    parameters = inspect.signature(getattr(learn, f"{name}_experiment")).parameters
    for keyword, option in COMMANDS["experiment"].subcommands[name].own.items():
        default = ",".join(f"{value:g}" for value in np.ravel(parameters[keyword].default))
        assert option.help.endswith(f"(default {default})")


def test_advice_names_an_option_as_it_would_be_given(cli):
    with pytest.raises(shatter.InputError, match="one_based=True"):
        points(MATRIX, indices="square.csv")
    assert "--one-based" in cli("verify matrix --d 2 --r 1 --indices square.csv").err
    job = only_job("verify", 'network = "matrix"; d = 2; r = 1; indices = "square.csv"')
    with pytest.raises(shatter.InputError, match="one_based = true"):
        answer_to(job, Path("out.json"), {"indices": Path("square.csv")})
