"""Raw data, labels and chosen columns, on the command line, in Python and in a job file."""

import json

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine

import shatter
from shatter.cli.main import main
from shatter.inputs.labels import read_labels
from shatter.learn import NetworkClassifier

TABLE = "id,age,weight,height,kind\n7,30,61.5,1,cat\n8,41,80,1,dog\n9,35,70.25,1,cat\n"


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    """Writes a file in an empty working folder that has TABLE as pets.csv."""

    def write(text, name="file.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return name

    monkeypatch.chdir(tmp_path)
    write(TABLE, "pets.csv")
    return write


@pytest.mark.parametrize(("features", "size"), [("trig", 2), ("linear", 3)])
def test_the_points_are_the_classifiers(features, size):
    rows, classes = load_wine(return_X_y=True)
    rows[:, 3] = 5.0
    model = NetworkClassifier("tt", 2, feature_map=features, local_size=size, epochs=1).fit(
        rows, classes == 0
    )
    vectors = (
        shatter.points(model.network_, data=rows, features=features).rows.astype(float).reshape(-1, size)
    )
    assert np.allclose(vectors / vectors.sum(axis=1, keepdims=True), model.factors(rows).reshape(-1, size))


def test_a_range_is_the_same_for_every_column():
    network, pixels = shatter.network("matrix", d=2, r=1), np.array([[0, 8], [4, 16]], np.uint8)
    angles = np.pi * pixels / 32
    vectors = shatter.points(network, data=pixels, data_range=(0, 16)).rows.astype(float)
    assert (vectors == np.dstack([np.cos(angles), np.sin(angles)]).reshape(2, 4)).all()
    with pytest.raises(shatter.InputError, match="row 2, column 2: 16 is outside the range 0 to 15"):
        shatter.points(network, data=pixels, data_range=(0, 15))


@pytest.mark.parametrize(
    ("columns", "first"),
    [
        ("age", (30,)),
        ("4,2", (1, 30)),
        ("2-4", (30, 61.5, 1)),
        ("weight-", (61.5, 1)),
        ("age:weight,-2", (30, 61.5, 1)),
        ("^id,^3", (30, 1)),
        (["height", "age"], (1, 30)),
        ("all", (7, 30, 61.5, 1)),
    ],
)
def test_columns(columns, first):
    assert shatter.coordinates("pets.csv", columns=columns, label_column="kind")[0] == first


@pytest.mark.parametrize(
    ("text", "keywords", "message"),
    [
        (TABLE, {"label_column": "kind"}, "'id' may only identify the rows.*columns="),
        ("PatientID,x\n5,1\n6,1\n", {}, "'PatientID' may only identify"),
        (TABLE, {"columns": "wieght"}, "did you mean 'weight'"),
        (TABLE, {"columns": "0-3"}, "no column 0: they go from 1 to 5"),
        (TABLE, {"columns": "4-2"}, "backwards"),
        (TABLE, {"columns": [1, 2]}, "counted from 1"),
        (TABLE, {"columns": "3-"}, "row 2, column 5: 'cat' is not a finite number.*label_column="),
        ("x,y\n1,\n3,\n", {"columns": "x,y"}, "row 2, column 2: the cell is empty"),
        ("1,5\n3,4\n", {"columns": "age"}, "no header"),
        ("a,a\n1,5\n", {"columns": "a"}, "2 columns named 'a'"),
        ("0,1,2,y\n5,6,7,a\n", {"label_column": "-1"}, "may be pandas' header"),
        (
            "Four points\n4 2\n1 0\n0 1\n1 1\n1 2\n",
            {},
            "row 2: it may be a header that gives the table's size",
        ),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(file, text, keywords, message):
    with pytest.raises(shatter.InputError, match=message):
        shatter.coordinates(file(text), **keywords)


@pytest.mark.parametrize(
    ("text", "keywords", "rows"),
    [
        ("Four points\n4 2\n1 0\n0 1\n1 1\n1 2\n", {"header": True}, [(1, 0), (0, 1), (1, 1), (1, 2)]),
        ("label,1x1,1x2\n5,0,255\n", {"label_column": "label"}, [(0, 255)]),
        ("0,1,2,y\n5,6,7,a\n", {"label_column": "y", "columns": "0-1"}, [(5, 6)]),
        (",x,y\n0,5,6\n1,7,8\n", {"columns": "3"}, [(6,), (8,)]),
        ('name,x,note\n"Doe, J",5,late\nRoe,7,\n', {"columns": "x"}, [(5,), (7,)]),
        ("X,Y,kind\n(m),(s),\n5,6,a\n", {"columns": "y", "label_column": "kind", "skip_rows": 2}, [(6,)]),
        ("site_id,x\n1,5\n1,7\n", {}, [(1, 5), (1, 7)]),
    ],
)
def test_tables_as_people_have_them(file, text, keywords, rows):
    assert shatter.coordinates(file(text), **keywords) == rows


@pytest.mark.parametrize(
    "text",
    [
        "1\n0\n0\n1\n",
        "1.0\n-1\n-1e0\n+1\n",
        "y\n7\n3\n3\n7\n",
        "Results\n\nclass\nyes\nno\nno\nyes\n",
        "True\nFalse\nFalse\nTrue\n",
        "big dog\nbig cat\nbig cat\nbig dog\n",
        "C#\nC\nC\nC#\n",
        ",target\n0,b\n1,a\n2,a\n3,b\n",
        "1,0,0,1\n",
        "1 0 0 1\n",
        "+--+\n",
        "+\n-\n-\n+\n",
        '["b", "a", "a", "b"]',
    ],
)
def test_files_of_labels(file, text):
    assert read_labels(file(text), 4, None, None, None)[0].tolist() == [1, -1, -1, 1]


@pytest.mark.parametrize(
    ("text", "positive", "message"),
    [
        ("1\n1\n1\n1\n", None, r"1 distinct label \(1\), not two.*positive="),
        ("1\n2\n3\n1\n", None, r"3 distinct labels \(1, 2, 3\), not two"),
        ("1\n2\n3\n1\n", "4", "no label in file.csv is '4'"),
        ("1\n0\n0\n", None, "3 labels for 4 points"),
        ("1\n0\n0\n1\n1\n", None, "5 labels for 4 points"),
        ("a\nb\nb\na\na\n", None, "5 labels for 4 points"),
        ("y\n0\n0\n1\n", "1", "3 labels for 4 points"),
        ("0\n1\n0\n0\n1\n", None, "row 1: .* may be pandas' header.*header=True"),
        ("1\nNA\n0\n1\n", "1", "row 2, column 1: the label is missing"),
        ("NA\n1\n0\n1\n", "1", "row 1, column 1: the label is missing"),
        ("1\n(1)\n(1)\n1\n", None, "not a plain number"),
        ("1,0\n0,1\n1,0\n0,1\n", None, "2 columns"),
    ],
)
def test_bad_labels(file, text, positive, message):
    with pytest.raises(shatter.InputError, match=message):
        read_labels(file(text), 4, None, positive, None)


def test_labels_in_python():
    np.save("words.npy", np.array(["b", "a", "b"]))
    for source in ("words.npy", [True, False, True], np.array([0.5, 0.25, 0.5]), np.array([[2], [1], [2]])):
        assert shatter.labels(source).tolist() == [1, -1, 1]
    assert shatter.labels("pets.csv", column="kind", positive="cat").tolist() == [1, -1, 1]
    assert (
        shatter.labels(range(4), positive="0,3").tolist()
        == shatter.labels(range(4), positive=[0, 3]).tolist()
    )


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        ("verify tt --r 2 --data", {"verdict": "shattered"}),
        (
            "realise cp --r 2 --features linear --positive cat --data",
            {"verdict": "realised", "pattern": "+-+"},
        ),
        ("realise halfspaces --points", {"verdict": "realised", "pattern": "-+-"}),
        ("count rank-one --d 3 --p 1 --points", {"lower": "8"}),
        ("count halfspaces --data", {"lower": "8"}),
        ("position --points", {"general": True}),
    ],
)
def test_every_command_takes_the_table(command, answer, capsys):
    assert main([*command.split(), "pets.csv", "--columns", "^id", "--label-column", "kind", "--json"]) == 0
    assert answer.items() <= json.loads(capsys.readouterr().out).items()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("verify tt --r 2 --data file.csv", "'label' may hold labels"),
        (
            "verify tt --r 2 --p 5 --data file.csv --label-column label",
            "2 columns, but the network has 5 modes",
        ),
        ("verify tt --r 2 --data file.csv --label-column label --features cos", "one of trig, linear"),
        ("verify rank-one --d 3 --p 1 --points file.csv --features trig", "apply to data only"),
        ("verify tt --d 2 --r 2 --p 3 --columns 1", "--columns needs points"),
        ("realise tt --r 2 --data file.csv --label-column label --pattern=+-", "in one way"),
        ("realise halfspaces --points file.csv --pattern=+- --positive 1", "--positive needs --labels"),
    ],
)
def test_options_that_do_not_fit(file, command, message, capsys):
    file("label,x,y\n1,5,6\n0,7,9\n")
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err


def test_a_repeated_row_is_realised_with_one_label_and_refuted_with_two():
    rows, classes = (each[[*range(60), 5]] for each in load_digits(return_X_y=True))
    train, signs = shatter.network("tt", d=2, r=4, p=64), shatter.labels(classes % 2)
    points = shatter.points(train, data=rows)
    assert shatter.realise(train, signs, points, budget=1).verdict == "realised"
    signs[-1] *= -1
    assert shatter.realise(train, signs, points, budget=1).culprits == (5, 60)


def test_show_takes_labels(file, capsys):
    network = shatter.network("matrix", d=2, r=2)
    shatter.verify(network, shatter.points(network, data="pets.csv", columns="2-3"), out="proof.json")
    assert main(["show", "proof.json", "--labels", "pets.csv", "--label-column", "kind", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["pattern"] == "-+-"


def test_a_job_file_has_the_same_options(file):
    jobs = """
        [defaults]
        data = "pets.csv"
        columns = "age,weight"
        label_column = "kind"
        network = "matrix"
        r = 2
        [[job]]
        command = "verify"
        features = ["trig", "linear"]
        range = [0, 100]
        expect = "shattered"
        [[job]]
        command = "realise"
        positive = ["cat", "dog"]
        expect = "realised"
        [[job]]
        command = "realise"
        network = "halfspaces"
        columns = "height"
        affine = true
        expect = "refuted"
        [[job]]
        command = "count"
        sample = 10
        expect = { realised = 10 }
    """
    result = shatter.batch(file(jobs, "jobs.toml"), jobs=1)
    assert [row["expect"] for row in result.rows()] == ["met"] * 6
    assert "10 of 10 labellings realised" in str(result)


@pytest.mark.parametrize("option", ["--labels", "--label-column y --labels", "--pattern=+-+ --thresholds"])
@pytest.mark.parametrize(
    ("names", "status"), [("7 2 5", 0), ("0 1 2", 0), ("1 2 3", 0), ("2 5 7", 2), ("7 2 9", 2)]
)
def test_row_labels_that_pair_the_rows_otherwise_are_refused(option, names, status, cli, file):
    points = file(",a,b,c\n7,1,0,0\n2,0,1,0\n5,0,0,1\n", "points.csv")
    other = file(",y\n" + "".join(f"{name},{y}\n" for name, y in zip(names.split(), (4, 3, 4))))
    done = cli(f"realise rank-one --d 3 --p 1 --points {points} {option} {other}")
    assert (done.status, "row label is" in done.err) == (status, bool(status))


def test_rs_row_names_are_known_beside_a_column_of_quoted_text(file):
    table = file('"x" "y" "kind"\n"1" 1.5 2 "wild cat"\n"2" 3 4 "dog"\n')
    assert shatter.coordinates(table, label_column="kind") == [(1.5, 2), (3, 4)]


def test_labels_that_differ_only_in_white_space_are_one():
    pets = ["wild cat", "dog", "wild\xa0cat", "wild  cat "]
    assert shatter.labels(pets, positive="wild cat").tolist() == [1, -1, 1, 1]


def test_a_wrong_number_of_labels_is_named_before_any_doubt_about_the_header(file):
    with pytest.raises(shatter.InputError, match="has 4 labels for 9 points"):
        read_labels(file("kind\ncat\ndog\ncat\ndog\n"), 9, None, None, None)


@pytest.mark.parametrize("command", ["verify", "realise --pattern=+++-"])
def test_a_refutation_by_a_repeated_point_says_so(command, cli, file):
    for rows, repeated in (("1,5\n2,6\n3,9\n2,6\n", True), ("1,1\n2,2\n1,2\n2,1\n", False)):
        done = cli(f"{command} matrix --r 1 --data", file(rows))
        assert (done.status, "the same input" in done.out) == (1, repeated)


@pytest.mark.parametrize(
    "top",
    ["# a,b,kind", "# made today\n\n#a,b,kind", "% fat,b,kind", "a,Item #,kind", "# kind last\na,b,kind"],
)
def test_a_header_may_look_like_a_comment(top, file):
    table = file(f"{top}\n5,2,1\n3,4,0 # checked\n")
    assert shatter.coordinates(table, label_column="kind") == [(5, 2), (3, 4)]


def test_a_number_sign_in_a_label_starts_no_comment(file):
    table = file('x,kind\n1,type #1\n2,"type #2"\n3,type #1 # checked\n')
    assert shatter.labels(table, column="kind").tolist() == [-1, 1, -1]


@pytest.mark.parametrize("command", ["position", "count halfspaces", "verify matrix --r 2 --budget 1"])
@pytest.mark.parametrize(("top", "first"), [("", 0), ("sample,x\n", 1)])
def test_a_column_that_only_counts_the_rows_is_pointed_out(command, top, first, cli, file):
    for step in (1, 2):
        table = file(top + "".join(f"{first + step * n},7\n" for n in range(20)))
        assert ("only counts the rows" in cli(f"{command} --data {table}").out) == (step == 1)


@pytest.mark.parametrize("question", ["verify born", "realise tt --nonnegative --pattern=+-"])
def test_a_refutation_by_a_square_says_what_to_ask_instead(question, cli, file):
    done = cli(f"{question} --r 2 --data", file("1,5\n2,6\n"))
    assert done.status == 1 and "positive thresholds" in done.out


def test_a_matrix_on_the_wrong_number_of_columns_says_so(cli, file):
    assert "3 columns, but the network has 2 modes" in cli("verify matrix --r 2 --data", file("1,5,2\n")).err


@pytest.mark.parametrize(
    "command", ["rank matrix --signs", "position --points", "verify matrix --r 1 --data"]
)
def test_a_row_of_totals_is_refused(command, cli, file):
    done = cli(command, file(",a,b\nann,1,-1\nbob,-1,1\ncy,1,1\nTotal,1,1\n"))
    assert done.status == 2 and "row 5: 'Total' may sum up" in done.err
