"""No row of a table is dropped, invented or paired with another's label."""

import csv
import random
import re

import pandas as pd
import pytest
from scipy import sparse

import shatter
from shatter.inputs.labels import read_signs
from tests.conftest import CASES

SEPARATE = "realise halfspaces --affine --points"
COUNT = "count halfspaces --points"
TENSOR = "rank cp --shape 2,2,2 --one-based --label-column 4 --indices"


@pytest.fixture
def file(tmp_path):
    def write(text, name="file.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def in_cases(monkeypatch):
    monkeypatch.chdir(CASES / "tables")


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        (f"{SEPARATE} hash-row.csv --columns x --label-column y", {"verdict": "refuted", "pattern": "---++"}),
        (
            f"{SEPARATE} header-as-point.csv --label-column=-1 --positive b --header",
            {"verdict": "realised", "pattern": "--+++"},
        ),
        (f"{SEPARATE} semicolon-in-text.csv --columns x --label-column y", {"verdict": "realised"}),
        (f"{SEPARATE} comma-in-text.tsv --columns x --label-column y", {"verdict": "realised"}),
        (f"{SEPARATE} comma-in-text.tsv --columns x --labels r-labels.txt", {"pattern": "+-+"}),
        (
            f"{SEPARATE} classes.arff --label-column=-1 --positive 3",
            {"verdict": "realised", "pattern": "--+"},
        ),
        (f"{SEPARATE} classes.arff --label-column class --positive 3", {"pattern": "--+"}),
        (f"{SEPARATE} booleans.csv --label-column y", {"verdict": "realised", "pattern": "--++"}),
        (f"{COUNT} sizes.off --affine", {"lower": "16"}),
        (f"{COUNT} topcom-triangulation.dat", {"lower": "14"}),
        (f"{COUNT} tuples.txt", {"lower": "14"}),
        ("rank matrix --signs observed-zeros.mtx", {"lower": 1, "upper": 1}),
        ("rank matrix --signs pivot.csv", {"lower": 2, "upper": 2}),
        (f"{TENSOR} extended.tns", {"lower": 1, "upper": 1}),
        (f"{TENSOR} values.tns --positive >0", {"lower": 1, "upper": 1}),
    ],
)
def test_cases_that_are_answered(command, answer, cli, in_cases):
    assert answer.items() <= cli(command, "--json").json.items()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"{SEPARATE} first-row-dropped.csv --columns dose --label-column y", "row 2, column 2: '<LOD'"),
        (
            f"{SEPARATE} header-as-point.csv --label-column=-1 --positive b",
            "'class'.*--header or --no-header",
        ),
        (
            f"{SEPARATE} missing-label.csv --label-column y --positive 1",
            "row 5, column 2: the label is missing",
        ),
        (f"{SEPARATE} id-points.csv --labels id-labels.csv --columns ^id", "row 3: its id is '1'"),
        (f"{COUNT} normals-shuffled.csv --thresholds offsets-sorted.csv", "row 2: its row label is '0'"),
        (f"{SEPARATE} normals-shuffled.csv --thresholds offsets-sorted.csv --pattern=+++", "its row label"),
        (f"{COUNT} sage-pairs.txt", r"\[normal, constant\].*--thresholds"),
    ],
)
def test_cases_that_are_refused(command, cause, cli, in_cases):
    done = cli(command)
    assert done.status == 2 and re.search(cause, done.err)


@pytest.mark.parametrize("one_based", [False, True])
def test_the_indices_of_a_sparse_matrix_are_its_listed_cells(one_based, in_cases):
    network, listed = shatter.network("matrix", shape=(3, 2), r=1), [[0, 0], [1, 1], [2, 0], [2, 1]]
    for source in ("mask.mtx", sparse.csr_array([[1, 0], [0, 5], [2, 1]])):
        assert shatter.points(network, indices=source, one_based=one_based).rows.tolist() == listed


def test_a_dense_matrix_market_file_has_one_point_in_each_row(file):
    path = file("%%MatrixMarket matrix array integer general\n3 2\n0\n1\n2\n1\n1\n0\n")
    found = shatter.points(shatter.network("matrix", d=3, r=1), indices=path)
    assert found.rows.tolist() == [[0, 1], [1, 1], [2, 0]]


def test_unlisted_signs_are_negative_only_in_an_incidence_matrix(file):
    banner = "%%MatrixMarket matrix coordinate "
    assert read_signs(file(banner + "pattern general\n2 2 2\n1 1\n2 2\n"))[0].tolist() == [[1, -1], [-1, 1]]
    listed = file(banner + "real general\n2 2 2\n1 1 1\n2 2 0\n")
    assert (
        read_signs(listed)[0].tolist() == read_signs(listed, positive=">0")[0].tolist() == [[1, 0], [0, -1]]
    )


AWKWARD = [
    *(
        "",
        " ",
        "ok",
        "#7",
        "# note",
        "#",
        "% up",
        "%",
        "a # b",
        "5 # b",
        "C#",
        "#N/A",
        "NA",
        "<LOD",
        "x",
        "y",
    ),
    *(
        "Doe, J",
        "a;b",
        "a\tb",
        "1,5",
        "1;2;3",
        "1 2 3",
        "7",
        "-",
        '"',
        'say "no"',
        "two\nlines",
        "1,2\n3,4",
        "é",
    ),
    *("\n# 1,2", "Total", "[1, 2]", "(m)", "sep=;", "=A1", "2020-01-01", "yes", "'", "a;", "\\"),
]


def _random_table(rng, path):
    """Write a table, and return the keywords that choose its points, with those points and their signs."""
    kinds = rng.sample(["u", "v", "y", *(f"note{n}" for n in range(rng.randint(0, 3)))], k=3)
    kinds += [kind for kind in "uy" if kind not in kinds]
    rng.shuffle(kinds)
    classes = rng.choice([("no", "yes"), ("0", "1"), ("cat", "dog"), ("n", "y"), ("-1", "1")])
    signs = [-1, 1, *rng.choices([-1, 1], k=rng.randint(0, 5))]
    rng.shuffle(signs)
    pool = rng.sample(AWKWARD, rng.choice([1, 2, 10]))
    rows = [
        {kind: rng.choice(pool) for kind in kinds}
        | {"u": rng.randint(-9, 9), "v": rng.randint(-99, 99) / 4, "y": classes[sign > 0]}
        for sign in signs
    ]
    has_header, used = rng.random() < 0.6, [kind for kind in kinds if kind in "uv"]
    with open(path, "w", newline="", encoding="utf-8") as stream:
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
        writer = csv.writer(stream, delimiter=rng.choice(",,;\t"), quoting=quoting)
        writer.writerows([kinds] * has_header + [[row[kind] for kind in kinds] for row in rows])
    by_name = has_header and rng.random() < 0.7
    *columns, label = (kind if by_name else str(kinds.index(kind) + 1) for kind in (*used, "y"))
    return columns, label, [tuple(row[kind] for kind in used) for row in rows], signs


@pytest.mark.parametrize("count", [600, pytest.param(30_000, marks=pytest.mark.slow)])
def test_random_tables_give_exactly_their_rows_or_a_refusal(count, tmp_path):
    rng, path, refused = random.Random(count), tmp_path / "random.csv", 0
    for _ in range(count):
        columns, label, rows, signs = _random_table(rng, path)
        try:
            found = shatter.coordinates(path, columns=columns, label_column=label)
            assert found == rows, path.read_text()
            assert shatter.labels(path, column=label).tolist() == signs, path.read_text()
        except shatter.InputError:
            refused += 1
    assert refused < count // 8


@pytest.mark.parametrize("tag", ["#7", "%5", "#", "#N/A", '"# 7"', '"a\n# b\n\nc"', "a # b", '5" nail'])
@pytest.mark.parametrize("top", ["", "tag,x\n"])
def test_a_row_is_kept_whatever_its_tag(tag, top, file):
    assert shatter.coordinates(file(f"{top}{tag},5\nB,2\n{tag},3\nD,4\n"), columns="2") == [
        (5,),
        (2,),
        (3,),
        (4,),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tag,x,y\nA,1,no\n# 7,5,no\n", "row 3, column 1: .*a comment or a row"),
        ("tag,x,y\n1,1,no\n#2,5,no\n3,2,yes\n", "row 3, column 1: .*a comment or a row"),
        ("p1,<LOD,yes\np2,1,no\np3,2,yes\n", "row 1, column 2: '<LOD'"),
        ("p1,n.d.,yes\np2,1,no\np3,2,yes\n", "row 1, column 2: 'n.d.'.*header=True"),
        ("p1,,\np2,1,no\np3,2,yes\n", "row 1, column 2: the cell is empty"),
        ("p1,1\np2,1,no\np3,2,yes\n", "but row 1 has 2"),
        ("a,b,c\n,m,\np2,1,no\n", "row 2, column 2: 'm'.*skip_rows=2"),
        ("400,410,kind\n10,20,a\n30,10,b\n", "row 1, column 3: 'kind'.*header=True"),
        ("country,2019,2020\nPeru,1,2\nChad,3,4\n", "row 1: .*header=True"),
        ('a,x,y\n",1,no\n",2,yes\nb,3,yes\n', "row 2: is a quote left open"),
        ('a,x,y\n"b,1,no\nc,2,yes\n', "row 2: is a quote left open"),
        ("a,x,y\nb,1,no\nc,2,yes\nTotal,3,\n", "row 4: 'Total' may sum up"),
    ],
)
def test_a_row_in_doubt_is_refused(text, cause, file):
    with pytest.raises(shatter.InputError, match=cause):
        shatter.coordinates(file(text), columns="2", label_column="3")


def test_the_report_names_each_line_that_it_skipped(file):
    notes, path = [], file("# one\n# two\nRun 7,\nx,y\n1,2\n# 3,4\n,\n5,6\n")
    shatter.points(shatter.network("rank-one", d=2, p=1), dense=path, note=notes.append)
    assert notes[0].endswith("skipping rows 1-2 (comment), 3 (title), 4 (header), 6 (comment), 7 (empty).")


@pytest.mark.parametrize(
    ("text", "skip_rows"),
    [
        ("x,y\nm,s\n1,2\n", 2),
        ("x,y\nm,s\n1,2\n", 1),
        ("x,y\n1,1\n1,2\n", 2),
        (",x,y\nunit,m,s\n7,1,2\n", 2),
        ('Lengths,\n"see,below\nx,y\n1,2\n', 2),
    ],
)
def test_skipped_rows_may_still_name_the_columns(text, skip_rows, file):
    assert shatter.coordinates(file(text), skip_rows=skip_rows) == [(1, 2)]
    assert shatter.coordinates(file(text), skip_rows=skip_rows, columns="y") == [(2,)]


def test_skip_rows_and_a_comparison_reach_every_interface(file, cli):
    table = file("x,z\nm,s\n1,-2.5\n2,4\n")
    assert shatter.count_halfspaces(table, skip_rows=2).count == 4
    assert len(list(shatter.dichotomies(table, skip_rows=2))) == 4
    assert shatter.position(table, skip_rows=2).general
    assert shatter.realise_halfspaces(table, "+-", skip_rows=2).verdict == "realised"
    assert shatter.labels(table, column="z", positive=">0", skip_rows=2).tolist() == [-1, 1]
    assert shatter.rank("matrix", signs=table, positive=">0", skip_rows=2).upper == 2
    assert len(shatter.points(shatter.network("matrix", d=2, r=1), data=table, skip_rows=2)) == 2
    assert (
        cli(f"{SEPARATE} {table} --skip-rows 2 --label-column z --positive >0 --json").json["pattern"] == "-+"
    )
    assert cli(f"rank matrix --signs {table} --skip-rows 2 --positive >0 --json").json["upper"] == 2
    assert cli(f"position --points {table} --skip-rows 2").status == 0
    jobs = """
        [defaults]
        skip_rows = 2
        positive = ">0"
        [[job]]
        command = "realise"
        network = "halfspaces"
        points = "file.csv"
        label_column = "z"
        expect = "refuted"
        [[job]]
        command = "rank"
        network = "matrix"
        signs = "file.csv"
        positive = ">0"
        expect = { upper = 2 }
    """
    assert [row["expect"] for row in shatter.batch(file(jobs, "jobs.toml"), jobs=1).rows()] == ["met"] * 2
    with pytest.raises(shatter.InputError, match="skip_rows= is for text"):
        shatter.coordinates([[1, 2]], skip_rows=1)


@pytest.mark.parametrize("cell", ["", ".", "?", "NA", "na", "None", "null", "NaN", "#N/A", "#DIV/0!"])
def test_what_is_missing_is_missing_everywhere(cell, file):
    table = file(f"a,b\n1,{cell}\n-1,1\n1,-1\n")
    assert read_signs(table)[0].tolist() == [[1, 0], [-1, 1], [1, -1]]
    with pytest.raises(shatter.InputError, match="row 2, column 2: the label is missing"):
        shatter.labels(table, column="b", positive=1)
    with pytest.raises(shatter.InputError, match="row 2, column 2"):
        shatter.coordinates(table)


@pytest.mark.parametrize(("yes", "no"), [("True", "False"), ("TRUE", "false"), ("y", "n"), ("Yes", "no")])
@pytest.mark.parametrize("top", ["", "a,b\n"])
def test_truth_values_are_1_and_0_everywhere(yes, no, top, file):
    table = file(f"{top}{yes},{no}\n{no},{yes}\n")
    assert shatter.coordinates(table) == [(1, 0), (0, 1)]
    assert read_signs(table)[0].tolist() == [[1, -1], [-1, 1]]
    assert (
        shatter.labels(table, column="1").tolist() == shatter.labels(table, column="2", positive=0).tolist()
    )


def test_y_and_n_are_letters_among_other_classes():
    assert shatter.labels(["y", "Y", "1", "a"], positive="y").tolist() == [1, -1, -1, -1]


@pytest.mark.parametrize("text", ["y\nn\ny\n", "y\ny\nn\ny\n"])
def test_the_number_of_points_settles_a_first_line_y(text, file):
    assert shatter.labels(file(text), points=[[1], [2], [3]]).tolist() == [1, -1, 1]
    with pytest.raises(shatter.InputError, match="header=True or header=False"):
        shatter.labels(file(text))


@pytest.mark.parametrize(
    ("positive", "signs"),
    [
        (">0", [1, -1, -1]),
        (">= 0", [1, -1, 1]),
        ("<0.1", [-1, 1, 1]),
        ("≤-2", [-1, 1, -1]),
        ("!=0", [1, 1, -1]),
    ],
)
def test_comparisons(positive, signs):
    assert shatter.labels([0.1, -2, 0], positive=positive).tolist() == signs
    assert read_signs([[0.1, -2, 0, None]], positive=positive)[0].tolist() == [[*signs, 0]]


def test_a_label_goes_before_a_comparison():
    assert shatter.labels([">50", "<=50", "60"], positive=">50").tolist() == [1, -1, -1]
    with pytest.raises(shatter.InputError, match=r"compares numbers.*'<LOD'"):
        shatter.labels(["1", "<LOD"], positive=">0")


@pytest.mark.parametrize("option", ["--label-column y --labels", "--pattern=+++ --thresholds"])
@pytest.mark.parametrize(("ours", "theirs"), [("id", "ID"), ("name", "name"), ("", "id"), ("sample_id", "")])
@pytest.mark.parametrize("keys", ["a b c", "10 20 30"])
def test_keys_in_another_order_are_refused(option, ours, theirs, keys, file, cli):
    a, b, c = keys.split()
    points = file(f"{ours},x\n{a},1\n{b},2\n{c},4\n")
    for order, refused in (((a, b, c), False), ((a, c, b), True)):
        other = file(
            f"{theirs},y\n" + "".join(f"{key},{y}\n" for key, y in zip(order, (0, 0, 1))), "other.csv"
        )
        done = cli(f"{SEPARATE} {points} --columns x {option} {other}")
        assert (done.status == 2, "put the rows in one order" in done.err) == (refused, refused)


def test_data_frames_are_paired_as_files_are():
    frame = pd.DataFrame({"x": [1, 2, 3], "t": [0, 0, 1]})
    shuffled, network = frame.iloc[[2, 0, 1]], shatter.network("rank-one", d=2, p=1)
    assert shatter.points(network, dense=shuffled, thresholds=shuffled.t).thresholds == (1, 0, 0)
    for call in (
        lambda: shatter.points(network, dense=shuffled, thresholds=frame.t),
        lambda: shatter.count_halfspaces(shuffled, thresholds=frame.t),
        lambda: shatter.dichotomies(shuffled, thresholds=frame.t),
        lambda: shatter.realise_halfspaces(shuffled, "+++", thresholds=frame.t),
        lambda: shatter.labels(frame.t, points=shuffled),
    ):
        with pytest.raises(shatter.InputError, match="its row label is '0'"):
            call()


def test_a_second_header_is_pointed_out(file):
    with pytest.raises(shatter.InputError, match="if row 2 is the header, add skip_rows=1"):
        shatter.coordinates(file("Lengths,Masses,\nx,z,y\n1,2,3\n"), columns="y")


def test_a_spreadsheets_empty_row_below_the_title_of_one_column(file):
    path = file('Results\n""\nkind\ncat\ndog\ndog\n')
    assert shatter.labels(path, points=[[1], [2], [3]]).tolist() == [-1, 1, 1]


def test_ids_beside_an_empty_column_are_not_the_labels(file):
    with pytest.raises(shatter.InputError, match="the label is missing"):
        shatter.labels(file("id,y\n0,\n1,\n"))


def test_the_faces_of_an_off_file_are_no_points(file):
    assert shatter.coordinates(file("OFF\n3 1 0 # sizes\n1 0 0\n0 1 0\n0 0 1\n3 0 1 2\n"))[1:] == [
        (0, 1, 0),
        (0, 0, 1),
    ]
    with pytest.raises(shatter.InputError, match="OFF header"):
        shatter.coordinates(file("OFF\n4 0 0\n1 0 0\n0 1 0\n0 0 1\n"))


@pytest.mark.parametrize("top", ["Results\n", "lengths in m\n", "results\n\n", "Run 7\n"])
@pytest.mark.parametrize("header", [None, True])
def test_pandas_header_below_the_title_of_one_column_is_no_point(top, header, file):
    path, zero = file(f"{top}0\n1.5\n2.5\n"), top.count("\n") + 1
    with pytest.raises(shatter.InputError, match=f"row {zero}: .*pandas' header; add skip_rows={zero}"):
        shatter.coordinates(path, header=header)
    assert shatter.coordinates(path, skip_rows=zero) == [(1.5,), (2.5,)]
    assert shatter.coordinates(path, header=False) == [(0,), (1.5,), (2.5,)]
    assert shatter.coordinates(file("x\n0\n1.5\n"), header=header) == [(0,), (1.5,)]


def test_a_title_is_no_header_above_pandas_own(file):
    assert shatter.coordinates(file("Table 1, as found\n,0,1\na,5,6\nb,7,8\n"), header=True) == [
        (5, 6),
        (7, 8),
    ]


def test_one_name_above_two_columns_is_no_title(file):
    assert shatter.coordinates(file("V1\n1\t20\n2\t78\n")) == [(20,), (78,)]  # R's row names
    with pytest.raises(shatter.InputError, match=r"row 1: .*commas are decimal"):
        shatter.coordinates(file("dose\n1,25\n3,5\n"))


def test_a_first_row_of_ids_that_are_not_seen_again_is_asked_about(file):
    path = file("user,film\nann,Up\nbo,Jaws\n")
    with pytest.raises(shatter.InputError, match="'user' is not like the cells below it"):
        shatter.points(indices=path, ids=True)
    assert [len(shatter.points(indices=path, ids=True, header=each)) for each in (True, False)] == [2, 3]


def test_ids_that_are_not_utf_8_stay_distinct(tmp_path):
    (path := tmp_path / "ids.csv").write_bytes("Müller,1\nMöller,1\nMüller,2\n".encode("cp1252"))
    assert shatter.points(indices=path, ids=True).shape == (2, 2)


def test_an_accent_is_one_id_however_it_is_encoded(file):
    assert shatter.points(indices=file("Zo\u00eb,1\nZoe\u0308,2\n"), ids=True, header=False).shape == (1, 2)


def test_a_first_row_whose_ids_come_again_far_below_is_no_header(file):
    path = file("ann,Up\n" + "".join(f"user{n},film{n % 9}\n" for n in range(300)) + "ann,film0\n")
    with pytest.raises(shatter.InputError, match="header=True or header=False"):
        shatter.points(indices=path, ids=True)
    assert len(shatter.points(indices=path, ids=True, header=False)) == 302
