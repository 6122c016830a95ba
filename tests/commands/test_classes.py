"""Many classes: every labelling is proved or left undecided, and given labels are decided."""

import itertools

import numpy as np
import pytest

import shatter
from shatter.inputs.classes import Classes, labels_behind

TRAIN = shatter.network("tt", d=2, r=2, p=3)
ROWS = np.random.default_rng(0).integers(-5, 6, (3, 6))
DENSE = np.random.default_rng(1).integers(-5, 6, (3, 8))
ENTRIES = [(0, 0, 0), (1, 1, 0), (0, 1, 1)]
INPUTS = {
    "factors": ({"factors": ROWS}, np.einsum("ni,nj,nk->nijk", *np.hsplit(ROWS, 3))),
    "dense": ({"dense": DENSE}, DENSE.reshape(3, 2, 2, 2)),
    "indices": ({"indices": ENTRIES}, np.eye(8)[[0, 6, 3]].reshape(3, 2, 2, 2)),
}


def predicted(cores, tensors):
    scores = np.einsum("aib,bjcy,ckd,nijk->ny", *cores, tensors)
    assert ((scores == scores.max(axis=1, keepdims=True)).sum(axis=1) == 1).all()
    return tuple(scores.argmax(axis=1))


@pytest.mark.parametrize("kind", INPUTS)
def test_a_proof_gives_cores_for_every_labelling(kind):
    given, tensors = INPUTS[kind]
    found = shatter.verify(TRAIN, shatter.points(TRAIN, **given), classes=3)
    assert found and "3^3 labellings" in str(found) and found.best.as_json()["k"] == 3
    for labels in itertools.product(range(3), repeat=3):
        assert predicted(found.best.cores(labels), tensors) == labels


@pytest.mark.parametrize("kind", INPUTS)
def test_given_labels_are_fitted(kind):
    given, tensors = INPUTS[kind]
    found = shatter.realise(TRAIN, ["elm", "oak", "ash"], shatter.points(TRAIN, **given), classes=4)
    assert found.labels == (1, 2, 0) == predicted(found.cores, tensors)


LINE = shatter.network("i->i", sizes={"i": 2})
FAN = [(1, 0), (1, 1), (0, 1)]


def test_refuting_the_sufficient_points_refutes_nothing(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fan = shatter.points(LINE, factors=FAN)
    assert shatter.verify(Classes(3).on(LINE), Classes(3).differences(fan)).verdict == "refuted"
    np.savetxt("fan.csv", FAN, "%d", ",")
    line = "verify einsum i->i --sizes i=2 --factors fan.csv --classes 3 --out proof.json"
    found = cli(f"{line} --json")
    assert found.status == 3 and found.json["results"][0]["stopped_by"] == "classes"
    assert "refuted" not in str(found.json) + cli(line).out
    assert shatter.check("proof.json").verdict == "undecided"


def test_rank_has_no_lower_end_for_every_labelling(tmp_path):
    points = shatter.points(TRAIN, indices=list(itertools.product(range(2), repeat=3)))
    assert shatter.rank("tt", points).lower == 2
    found = shatter.rank("tt", points, classes=3, out=tmp_path)
    assert (found.lower, found.below, found.by_counting, found.upper) == (1, None, None, 2)
    assert found.exit_status == 3 and [path.name for path in tmp_path.glob("*.json")] == ["upper.json"]
    twice = shatter.rank("tt", points[[0, 0]], classes=3)
    assert (twice.verdict, twice.lower, twice.upper) == ("undecided", 1, None)


@pytest.mark.parametrize("kind", ["factors", "data"])
def test_one_input_with_two_labels_is_refuted_and_named(kind):
    rows = ROWS[[0, 1, 2, 1]][:, : 6 if kind == "factors" else 3]
    points = shatter.points(TRAIN, **{kind: rows})
    found = shatter.realise(TRAIN, [0, 1, 0, 2], points, classes=3)
    assert (found.verdict, found.culprits) == ("refuted", (1, 3))
    assert shatter.rank(TRAIN, points, labels=[0, 1, 0, 2], classes=3).culprits == (1, 3)


def test_rounding_is_not_taken_for_capacity():
    rows = [(0.3, 0.3, 0.3), (0.1 + 0.2, 0.3, 0.3), (0.2, 0.2, 0.2), (0.8, 0.8, 0.8)]
    points = shatter.points(TRAIN, data=rows)
    assert shatter.verify(TRAIN, points, classes=3).verdict == "undecided"
    assert shatter.realise(TRAIN, [0, 1, 2, 2], points, classes=3).verdict == "undecided"


def test_real_labels_are_trained_with_a_score_for_each_class():
    from sklearn.datasets import load_wine

    rows, labels = load_wine(return_X_y=True)
    network = shatter.network("tt", d=2, r=3, p=13)
    points = shatter.points(network, data=rows)
    found = shatter.realise(network, labels, points, classes=3)
    assert found and found.as_json()["k"] == 178
    behind = labels_behind(found.evidence.network, found.evidence.points, np.ones(356))
    assert behind.tolist() == labels.tolist()


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda points: shatter.realise(TRAIN, "a,b,c", points, classes=2), "3 distinct labels"),
        (lambda points: shatter.realise(TRAIN, [0, 1], points, classes=3), "2 labels for 3 points"),
        (lambda points: shatter.verify(TRAIN, classes=3), "needs points"),
        (lambda points: shatter.verify(TRAIN, points, label_core=1), "needs the number of classes"),
        (lambda points: shatter.verify(TRAIN, points, classes=3, method="enumerate"), "goes with no"),
        (
            lambda _: shatter.verify(TRAIN, shatter.points(TRAIN, factors=ROWS, thresholds=1), classes=3),
            "thresholds",
        ),
    ],
)
def test_refusals(ask, cause):
    with pytest.raises(shatter.InputError, match=cause):
        ask(shatter.points(TRAIN, factors=ROWS))
