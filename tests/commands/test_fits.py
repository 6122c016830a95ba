"""What a user gets for one fit: arrays, one word for it, its classes, and advice that is worth taking."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import shatter
from shatter.checker.certificate import Certificate, OnePattern
from shatter.checker.rules.box import Box
from shatter.inputs.classes import Classes, labels_behind
from shatter.inputs.features import FEATURE_MAPS, map_in_words
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.runtime.stopping import Stop
from shatter.search.decide import METHODS, decide
from shatter.search.question import Question, Run
from tests.conftest import CASES
from tests.support.processor import flushed

IRIS = "--data iris.csv --label-column species"
SETOSA = f"realise tt --r 3 {IRIS} --positive setosa"
SQUARE = "matrix --d 2 --r 1 --indices square.csv"
FILES = {
    "square.csv": "0,0\n0,1\n1,0\n1,1\n",
    "three.csv": "a\nb\nc\na\n",
    "signs.csv": "+,+,+,+\n+,-,+,-\n+,+,-,-\n",
    "core.csv": "0.1,0.3\n",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    shutil.copy(CASES / "iris.csv", tmp_path)
    monkeypatch.chdir(tmp_path)


def arrays_in(path):
    with np.load(path, allow_pickle=False) as archive:
        return list(archive.values())


def matrix_signs(path):
    left, right = arrays_in(path)
    return np.sign(left @ right.T).tolist()


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
def test_saved_cores_have_the_type_and_give_the_labels(cli, dtype):
    done = cli(f"{SETOSA} --dtype {dtype} --save-cores cores.npz")
    assert done.status == 0 and "tested, not proved" in done.out
    assert "# shapes: (1, 2, 3), 2 of (3, 2, 3), (3, 2, 1)" in done.out
    cores = arrays_in("cores.npz")
    assert {core.dtype.name for core in cores} == {dtype}
    train = shatter.network("tt", d=2, r=3, p=4)
    rows = shatter.points(train, data="iris.csv", label_column="species").numbers.astype(dtype)
    values = np.einsum("aib,bjc,ckd,dle,ni,nj,nk,nl->n", *cores, *np.hsplit(rows, 4), optimize=True)
    assert (np.sign(values) == np.repeat([1, -1], [50, 100])).all()
    again = cli(f"{SETOSA} --cores cores.npz --json").json
    assert again["wrong_rows"] == [] and again["certified_as_given"]


def test_a_rounded_fixed_core_is_read_back(cli):
    line = f"realise {SQUARE} --fix 0=core.csv --pattern=+-+-"
    assert "fixed cores unrounded" in cli(f"{line} --dtype float32 --save-cores cores.npz").out
    assert cli(f"{line} --cores cores.npz --json").json["wrong_rows"] == []


def test_rank_show_python_and_jobs_save_cores_too(cli):
    signs = [[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1]]
    assert cli("rank matrix --signs signs.csv --out r.json --save-cores rank.npz --dtype float32").status == 0
    assert cli("show r.upper.json --save-cores shown.npz --dtype float32").status == 0
    shatter.rank("matrix", signs=signs, save_cores="python.npz", dtype=np.float32)
    Path("jobs.toml").write_text(
        '[[job]]\ncommand = "rank"\nnetwork = "matrix"\nsigns = "signs.csv"\ndtype = "float32"\n'
    )
    assert cli("batch jobs.toml --jobs 1").status == 0
    (of_job,) = Path("jobs.results/certificates").glob("*.npz")
    for path in ("rank.npz", "shown.npz", "python.npz", of_job):
        assert matrix_signs(path) == signs and arrays_in(path)[0].dtype == np.float32


def test_show_saves_the_cores_of_any_pattern_of_a_shattered_set(cli):
    cli("verify matrix --d 2 --r 2 --indices square.csv --out all.json")
    assert "needs --pattern or --labels" in cli("show all.json --save-cores cores.npz").err
    assert cli("show all.json --pattern=+++- --save-cores cores.npz").status == 0
    assert matrix_signs("cores.npz") == [[1, 1], [1, -1]]


def test_the_cores_of_a_named_set_and_of_a_half_space_are_saved(cli):
    cli("bounds rank-one --d 2 --p 3 --inputs factors --out set.json")
    rows = np.array(cli("show set.json --points --json").json["rows"], float)
    signs = (-1) ** np.arange(len(rows))
    pattern = "".join("+-"[n % 2] for n in range(len(rows)))
    assert cli(f"show set.json --pattern={pattern} --save-cores set.npz").status == 0
    values = [part @ core.ravel() for part, core in zip(np.hsplit(rows, 3), arrays_in("set.npz"))]
    assert (np.sign(np.prod(values, axis=0)) == signs).all()
    assert (
        cli("realise halfspaces --points square.csv --pattern=---+ --affine --save-cores w.npz").status == 0
    )
    (weights,) = arrays_in("w.npz")
    assert np.sign([[0, 0, 1], [0, 1, 1], [1, 0, 1], [1, 1, 1]] @ weights.ravel()).tolist() == [-1, -1, -1, 1]


def test_only_our_cores_for_the_same_question_are_replaced(cli):
    line = f"realise {SQUARE} --save-cores cores.npz --pattern="
    np.savez("cores.npz", np.ones(3))
    assert cli(f"{line}+--+").status == 2 and len(arrays_in("cores.npz")) == 1
    assert cli(f"{line}+--+ --force").status == 0
    assert cli(f"{line}+--+ --dtype float32").status == 0
    assert "will not replace" in cli(f"{line}++--").err
    assert "same file as the input" in cli(f"{line}+--+ --cores cores.npz --force").err
    refuted = cli(f"{line}+++- --force")
    assert refuted.status == 1 and "cores.npz was not written" in refuted.out
    assert matrix_signs("cores.npz") == [[1, -1], [-1, 1]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"realise {SQUARE} --pattern=+--+ --out x.npz", "--save-cores"),
        (f"verify {SQUARE} --out x.NPY --force", "a name for arrays"),
        (f"count {SQUARE} --out x.npz.gz", "a name for arrays"),
        ("bounds matrix --d 2 --r 1 --out x.npz", "a name for arrays"),
        ("rank matrix --signs signs.csv --out x.npz", "a name for arrays"),
        (f"realise {SQUARE} --pattern=+--+ --save-cores x.npy", "must end in .npz"),
        ("rank matrix --signs signs.csv --dtype float32", "--dtype needs --save-cores"),
        ("rank matrix --d 2 --indices square.csv --save-cores x.npz", "needs labels or signs"),
        ("show x.json --points --save-cores x.npz", "not both"),
    ],
)
def test_a_name_that_would_mislead_is_refused(cli, line, cause):
    done = cli(line)
    assert done.status == 2 and cause in done.err and not list(Path().glob("x.*"))


@pytest.mark.parametrize(("second", "is_padded"), [(0, True), (1, False)])
def test_padding_is_mentioned_only_where_there_is_some(second, is_padded):
    matrix = shatter.network("matrix", d=2, r=2)
    square = shatter.points(matrix, indices="square.csv")
    found = shatter.realise(matrix, "+--+", square, cores=[[[2, 0], [-2, second]], [[2, 0], [-2, 0]]])
    assert ("only bond 1, and are padded with zeros to bond 2" in str(found)) == is_padded


def test_a_fit_is_realised_wherever_it_is_printed(cli):
    made = cli(f"realise {SQUARE} --pattern=+--+ --out fit.json").out
    checked = cli("check fit.json --expect realised")
    for text in (made, checked.out, cli("show fit.json").out):
        assert "realised" in text and "complete proof of the fit" in text
        assert "undecided" not in text and "2^4" not in text
    assert checked.status == cli("check fit.json --expect undecided").status == 0
    assert "but realised where shattered" in cli("check fit.json --expect shattered").out
    assert "realised" in repr(shatter.check("fit.json"))
    assert json.loads(Path("fit.json").read_text())["verdict"] == "undecided"
    refuted = cli(f"realise {SQUARE} --pattern=+++- --out no.json").out
    assert "complete proof" not in refuted and cli("check no.json --expect realised").status == 1


def test_check_states_a_fit_of_classes_as_that(cli):
    made = cli(
        "rank matrix --d 2 --indices square.csv --labels three.csv --classes 3 --label-core 0 --out b.json"
    )
    checked = cli("check b.upper.json").out
    assert "3 classes on core 0" in made.out and "3 classes on core 0" in checked
    assert "these 4 inputs each get their label among 3 classes" in checked
    assert "matrix (d=2" in checked and "einsum" not in checked and "++" not in checked
    (entry,) = cli("check b.upper.json --json").json["results"]
    assert (entry["labels"], entry["label_core"]) == ([0, 1, 2, 0], 0)


def test_check_states_every_labelling_and_a_refuted_one(cli):
    made = cli("verify matrix --d 2 --r 2 --indices square.csv --classes 3 --out all.json").out
    assert "3 classes on core 1" in made
    assert "all 3^4 labellings of 4 inputs" in cli("check all.json").out
    network, points, _ = differences("factors")
    assert shatter.verify(network, points, out="own.json")
    assert "all 3^3 labellings of 3 inputs" in cli("check own.json").out
    Path("twice.csv").write_text("0,0\n0,1\n0,0\n1,1\n")
    made = cli(
        "realise matrix --d 2 --r 2 --indices twice.csv --labels three.csv --classes 3 --out no.json"
    ).out
    for text in (made, cli("check no.json").out):
        assert "no cores with which these 4 inputs" in text and "on inputs 0, 2 " in text
        assert "3 classes on core 1" in text


def differences(kind):
    labels = np.array([2, 0, 1])
    numbers = np.array([[0, 2, 3, 4], [1, 0, -1, 5], [7, 1, 2, 2]], float)
    points = Classes(3).differences(Points(kind, (2, 2), numbers, (0, 0, 0)), labels)
    return Classes(3).on(shatter.network("matrix", d=2, r=2)), points, labels


@pytest.mark.parametrize("kind", ["factors", "dense"])
def test_no_near_miss_is_taken_for_classes(kind):
    network, points, labels = differences(kind)
    plus = np.ones(6, np.int8)
    assert labels_behind(network, points, plus).tolist() == labels.tolist()
    assert labels_behind(network, points.take([1, 0, 2, 3, 5, 4]), plus).tolist() == labels.tolist()
    for place in np.ndindex(points.numbers.shape):
        for change in (1, -1, -2, 2**-40):
            numbers = points.numbers.copy()
            numbers[place] += change
            assert labels_behind(network, replace(points, numbers=numbers), plus) is None, (place, change)
    for rows in ([0, 0, 2, 3, 4, 5], [0, 2, 1, 3, 4, 5], [0, 1, 2, 3, 4]):
        assert labels_behind(network, points.take(rows), plus[: len(rows)]) is None
    assert labels_behind(network, replace(points, thresholds=(0, 0, 0, 0, 0, -1)), plus) is None
    assert labels_behind(network, points, np.array([1, 1, 1, -1, 1, 1])) is None


def test_vectors_with_only_the_right_sum_are_not_stated_as_classes():
    network, points, _ = differences("factors")
    numbers = points.numbers.copy()
    numbers[:2, -3:] = [[-2, 1, 1], [1, -2, 1]]
    assert shatter.realise(network, "+" * 6, replace(points, numbers=numbers), out="near.json")
    checked = str(shatter.check("near.json"))
    assert "classes" not in checked and "these 6 product inputs" in checked


def test_a_rank_one_network_is_not_restated_as_a_classifier():
    product = shatter.network("rank-one", d=2, p=2)
    shatter.verify(product, shatter.points(product, factors=[[1, 2, 1, -1]]), out="one.json")
    checked = str(shatter.check("one.json"))
    assert "rank-one (d=2, p=2)" in checked and "classes" not in checked


@pytest.mark.parametrize("kind", ["factors", "dense"])
def test_a_subnormal_does_not_give_one_input_two_labels(kind):
    """The scores (2, 2, 1) make these points positive. With 0 for `tiny`, classes 0 and 1 would both win."""
    tiny = 5e-324
    vectors = np.array([[1, -1, tiny], [1, 0, -1], [-1, 1, tiny], [0, 1, -1]])
    numbers = vectors if kind == "dense" else np.hstack([np.ones((4, 1)), vectors])
    scores = Box(Vector(np.arange(3), np.array([2, 2, 1])), Vector(np.arange(0), np.arange(0)))
    proof = Certificate(
        Classes(3).on(shatter.network("i->i", sizes={"i": 1})),
        Points(kind, (1, 3), numbers, (0,) * 4),
        (),
        (OnePattern(np.ones(4, np.int8)), scores),
        "undecided",
    )
    shatter.check(proof).save("tiny.json")
    with flushed():
        for source in (proof, "tiny.json"):
            checked = str(shatter.check(source))
            assert "the signs ++++" in checked and "label" not in checked


def test_no_more_effort_is_advised_once_training_has_stalled():
    rng = np.random.default_rng(0)
    train = shatter.network("tt", d=2, r=1, p=6)
    data = rng.random((120, 6))
    points = shatter.points(train, data=data)
    labels = np.where(np.sin(4 * data[:, 0] + 3 * data[:, 1]) > 0, 1, -1)
    training = [method for method in METHODS if "training" in method.name]

    def advice(budget):
        question = Question.of("realise", train, points, labels.astype(np.int8))
        return decide(question, Run(0, 1, budget, Stop()), training).obstacle.as_json()["advice"]

    assert "stopped gaining" in advice(None) and "Raise budget=" in advice(1)


def test_rank_says_what_is_known_of_a_gap():
    exact = shatter.rank("matrix", signs="signs.csv")
    gap = replace(exact, lower=1, below=None, upper=2)
    assert "At rank 1 the search found no fit, and no proof that there is none." in str(gap)
    assert "A larger budget= may narrow the gap" in str(gap)
    stalled = str(replace(gap, stalled=True, stopped=True, last_sought="a fit at bond 1"))
    assert 'report "at most 2"' in stalled and "may narrow" not in stalled
    assert "stopped while it sought a fit at bond 1" in stalled


def test_the_entries_of_a_matrix_are_named_by_its_rows_and_columns(cli):
    assert "on entries (0, 0), (0, 1), (1, 0), (1, 1) " in cli(f"realise {SQUARE} --pattern=+++-").out
    signs = np.array([[1, a, b, c] for a in (1, -1) for b in (1, -1) for c in (1, -1)])
    for word, matrix in (("columns", signs), ("rows", signs.T)):
        found = shatter.rank("matrix", signs=matrix, out=word)
        checked = str(shatter.check(f"{word}/lower.json"))
        rows, columns = (", ".join(map(str, range(size))) for size in matrix.shape)
        for text in (str(found), checked):
            assert f"4 {word} show all 8 sign patterns up to sign, which rank 3 cannot" in text
            assert f"rows {rows} and columns {columns} " in text


@pytest.mark.parametrize("name", FEATURE_MAPS)
def test_the_reading_note_gives_the_map_and_twenty_names(cli, name):
    names = [f"column{n}" for n in range(20)]
    rows = np.random.default_rng(0).random((3, 20))
    np.savetxt("wide.csv", rows, delimiter=",", header=",".join(names), comments="")
    printed = cli(f"verify tt --r 2 --data wide.csv --features {name}").out
    assert ", ".join(names) in printed and f"mapped by {name}: x -> (" in printed
    assert "a^(d-1-n) b^n" in map_in_words(name, (2, 3))


def test_the_main_job_explains_its_seconds_and_what_bounds_adds(cli, monkeypatch):
    clock = iter([1.0, 7.2])
    monkeypatch.setattr("shatter.commands.verify._NOTABLE_COMPILING", 2.0)
    monkeypatch.setattr("shatter.commands.verify._compiling_seconds", lambda: next(clock))
    printed = cli("verify tt --d 3 --r 3 --p 6").out
    assert "About 6 s went on compiling" in printed
    assert "`shatter bounds` improves that to 127, and proves at most 480." in printed


def test_an_entry_with_both_signs_has_no_sign_rank(tmp_path):
    matrix = shatter.network("matrix", shape=(2, 2), r=1)
    twice = shatter.points(matrix, indices=[(0, 0), (0, 0)])
    assert shatter.realise(matrix, "+-", twice, out=tmp_path / "twice.json").verdict == "refuted"
    assert "sign rank" not in str(shatter.check(tmp_path / "twice.json"))
