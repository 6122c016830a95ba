"""Every argument of every public function answers a value of the wrong type with `InputError`."""

import inspect
from pathlib import Path

import numpy as np
import pytest

import shatter
from shatter import learn, testing

SQUARE = shatter.network("matrix", d=2, r=1)
TWO = shatter.points(SQUARE, indices=[(0, 0), (1, 1)])
FOUR = shatter.points(SQUARE, indices=[(0, 0), (0, 1), (1, 0), (1, 1)])
ROWS = [[1, 0], [0, 1], [1, 1]]
SMALL = {"shape": (2, 2), "samples": 8, "runs": 2, "jobs": 1}
GOOD = {
    shatter.network: {"name": "tt", "d": 2, "r": 2, "p": 3},
    shatter.points: {"network": SQUARE, "indices": [(0, 0)]},
    shatter.labels: {"source": [0, 1, 0]},
    shatter.coordinates: {"source": ROWS},
    shatter.verify: {"network": SQUARE, "points": TWO},
    shatter.realise: {"network": SQUARE, "pattern": "+++"},
    shatter.realise_halfspaces: {"points": ROWS, "pattern": "+++"},
    shatter.count_sample: {"network": SQUARE, "sample": 2},
    shatter.count: {"network": SQUARE},
    shatter.rank: {"family": "matrix", "points": TWO},
    shatter.check: {"source": "proof.json"},
    shatter.count_halfspaces: {"points": ROWS},
    shatter.dichotomies: {"points": ROWS},
    shatter.position: {"points": ROWS},
    shatter.bounds: {"network": SQUARE, "samples": 100},
    shatter.grow: {"network": SQUARE, "inputs": "indices"},
    shatter.batch: {"path": "jobs.toml", "dry_run": True},
    testing.assert_shattered: {"network": SQUARE, "points": TWO},
    testing.assert_refuted: {"network": SQUARE, "points": FOUR},
    testing.assert_valid: {"path": "proof.json"},
    testing.assert_construction: {"family": "tt", "construction": lambda *_: [(0, 0)], "d": 2, "p": 2},
    learn.fit_rank_one: {"tensor": np.ones((2, 2))},
    learn.predicted_error: {"method": "tensor ridge", "shape": (2, 2), "samples": 8, "norm": 1},
    learn.rank_one_data: {"shape": (2, 2), "samples": 8, "norm": 1},
    learn.ridge_experiment: SMALL,
    learn.clustering_experiment: SMALL,
    learn.generalisation_experiment: SMALL | {"ranks": 1, "target_rank": 1, "test_samples": 8, "epochs": 1},
}
WRONG = [object(), 1j, b"text", {"a": "b"}, [[1], "a"], np.full((2, 2), "a")]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shatter.verify(SQUARE, out="proof.json")
    Path("jobs.toml").write_text('[[job]]\ncommand = "bounds"\nnetwork = "matrix"\nd = 2\nr = 1\n')


def test_no_public_function_is_left_out():
    public = [getattr(module, name) for module in (shatter, testing, learn) for name in module.__all__]
    assert set(filter(inspect.isfunction, public)) <= set(GOOD)


def outcome(function, arguments):
    try:
        function(**arguments)
    except Exception as error:
        return error
    return None


@pytest.mark.parametrize("function", GOOD, ids=lambda function: function.__name__)
def test_wrong_types(function):
    faults = []
    assert outcome(function, GOOD[function]) is None
    for name, parameter in inspect.signature(function).parameters.items():
        for value in [*WRONG, *[None] * (parameter.default is parameter.empty)] * (name != "options"):
            if name == "source" and function is shatter.labels and value is WRONG[4]:
                continue  # two labels, a number and a word
            if not isinstance(error := outcome(function, GOOD[function] | {name: value}), shatter.InputError):
                faults.append(f"{name}={value!r}: {error!r}")
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("method", ["cores", "exact_cores", "save"])
def test_wrong_types_for_a_result(method):
    for value in [*WRONG, None, 1]:
        with pytest.raises(shatter.InputError):
            getattr(shatter.check("proof.json"), method)(value)


def test_an_integer_is_not_taken_for_an_open_file():
    with open("proof.json") as file, pytest.raises(shatter.InputError, match="must be a path"):
        shatter.check(file.fileno())


@pytest.mark.parametrize("kind", ["indices", "factors", "dense"])
@pytest.mark.parametrize(
    "call", [shatter.verify, shatter.count, lambda network, points: shatter.realise(network, "+", points)]
)
def test_points_built_for_another_shape_are_refused(call, kind):
    wide, tall = (shatter.network("matrix", shape=shape, r=1) for shape in ((2, 3), (3, 2)))
    row = {"indices": [1, 1], "factors": [1, 2, 3, 4, 5], "dense": [1, 2, 3, 4, 5, 6]}[kind]
    with pytest.raises(
        shatter.InputError, match=r"built for the shape \(2, 3\), but this network has \(3, 2\)"
    ):
        call(tall, shatter.points(wide, **{kind: [row]}))
