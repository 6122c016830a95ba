"""A referee must be able to match what the checker prints with the model and the claim of a paper."""

import ast
import re

import pytest

import shatter
from shatter.referee import program
from shatter.referee.problem import Network, Problem, vector_of


@pytest.fixture
def printed(cli, capsys, tmp_path, monkeypatch):
    """What the referee's checker says of the file that a command writes."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "square.csv").write_text("0,0\n0,1\n1,0\n1,1\n")
    (tmp_path / "dense.csv").write_text("1,2,0,1\n0,1,3,1\n2,0,1,1\n1,1,1,5\n")
    (tmp_path / "labels.csv").write_text("a\nb\nc\na\n")

    def run(line):
        cli(f"{line} --out proof.json")
        assert program.main(["proof.json"]) == 0
        return " ".join(capsys.readouterr().out.split())

    return run


def test_the_equation_and_shapes_build_the_same_network(printed):
    text = printed("bounds tr --shape 4,3,5,3 --r 3")
    equation, shapes = re.search(r"einsum\('(.*?)'.* shapes of cores (.*) shape of W", text).groups()
    rebuilt = shatter.network(equation, shapes=ast.literal_eval(shapes))
    assert rebuilt == shatter.network("tr", shape=(4, 3, 5, 3), r=3)
    assert "5 steps, whose conditions are all checked here" in text
    assert "lemmas that it applies, which are proved in shatter's docs/reference/lemmas.md" in text


def test_tied_and_fixed_cores_are_named():
    network = Network([[0], [1], [2]], [0, 1, 2], [2, 2, 2], [0, 1, 0], {1: vector_of([1, 2])})
    lines = dict(program.network_lines(network))
    assert lines["  equal"].startswith("cores 0, 2 ") and lines["  fixed"].startswith("core 1 ")


@pytest.mark.parametrize("indices, label", [(52, "  equation"), (53, "  legend")])
def test_a_legend_stands_in_once_the_letters_run_out(indices, label):
    network = Network([[n] for n in range(indices)], list(range(indices)), [2] * indices)
    assert label in dict(program.network_lines(network))


@pytest.mark.parametrize("points", ["--indices square.csv", "--points dense.csv"])
def test_a_fit_with_classes_is_said_to_be_that(printed, points):
    text = printed(f"realise matrix --d 2 --r 1 {points} --labels labels.csv --classes 3")
    assert "there are cores with which these 4 inputs each get their label among 3 classes" in text


@pytest.mark.parametrize("command", ["verify", "realise"])
def test_shattered_differences_are_said_to_fit_every_labelling(printed, command):
    labels = "--labels labels.csv" if command == "realise" else ""
    text = printed(f"{command} matrix --d 2 --r 2 --indices square.csv --classes 3 {labels}")
    assert "fits all 3^4 labellings of 4 inputs with 3 classes" in text


@pytest.mark.parametrize(
    "second, signs, thresholds, inputs",
    [
        (([1, 2], [1, 0, -1]), "++", (), 1),
        (([1, 2], [-1, 0, 1]), "+-", (), 1),
        (([1, 2], [1, 0, -1]), "+-", (), 0),
        (([1, 2], [1, 0, -1]), "+*", (), 0),
        (([1, 2], [1, 0, -1]), "++", (0, 1), 0),
        (([1, 3], [1, 0, -1]), "++", (), 0),
        (([1, 2], [1, -1, 0]), "++", (), 0),
        (([1, 2], [0, 1, -1]), "++", (), 0),
        (([1, 2], [2, 0, -1]), "++", (), 0),
    ],
)
@pytest.mark.parametrize("kind", ["factors", "dense"])
def test_only_a_whole_run_of_differences_is_a_label(kind, second, signs, thresholds, inputs):
    rows = [([1, 2], [1, -1, 0]), second]
    if kind == "dense":
        rows = [[[a * b for a in x for b in classes]] for x, classes in rows]
    vectors = [list(map(vector_of, row)) for row in rows]
    problem = Problem(Network([[0, 1]], [0, 1], [2, 3]), kind, vectors, thresholds)
    assert program.labelled_inputs(problem, signs) == inputs
