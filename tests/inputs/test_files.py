"""Files as people save them give the same points as clean ones, or a message that names the cause."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shatter
from shatter.inputs.cores import read_cores
from shatter.inputs.pointsets import rows_text
from tests.conftest import CASES

LINEAR = shatter.network("rank-one", d=3, p=1)
MATRIX = shatter.network("matrix", d=3, r=2)
ROWS = [[Fraction(1, 10), -2, 3], [4, Fraction(1, 2), 600]]


@pytest.fixture
def read(tmp_path):
    def points(text, kind="dense", network=LINEAR, **options):
        (tmp_path / "file.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return shatter.points(network, **{kind: tmp_path / "file.csv"}, **options)

    return points


@pytest.mark.parametrize(
    "text",
    [
        "0.1,-2,3\n4,0.5,600\n",
        "1/10, -2, +3\n4., .5, 6e2",
        "\ufeff0.1,-2,3\r\n4,0.5,600\r\n",
        "0.1,-2,3\r4,0.5,600\r",
        "x,y,z\n0.1,-2,3\n4,0.5,600\n",
        "Points of run 7, saved in 2026,,\n,,\nx1,x2,x3\n0.1,-2,3\n,,\n4,0.5,600\n,,\n",
        "# 1 2 3\n% 4\n\n0.1 -2 3  # first\n\n   4   0.5  600\n",
        "My points\nx\ty\tz\n0.1\t-2\t3\t\n4\t0.5\t600\t\n",
        "Run 7 results\n0.1\t-2\t3\n4\t0.5\t600\n",
        "Points of run 7\n0.1 -2 3\n4 0.5 600\n",
        "sep=;\n0.1;-2;3\n4;0.5;600\n",
        '"x","y","z"\n"0.1","-2","3"\n"4","0.5","600"\n',
        "0.1,−2,3,\n4,0.5,600,\n",
        ",x,y,z\n,0.1,-2,3\n,4,0.5,600\n",
        "0.1 -2 3;\n4 0.5 600;\n",
        "   1.0000000e-01  -2.0000000e+00   3.0000000e+00\n   4.0000000e+00   5.0e-01   6.0e+02\n",
        ",a,b,c\n51,0.1,-2,3\n7,4,0.5,600\n",
        ",0,1,2\n0,0.1,-2,3\n1,4,0.5,600\n",
        ",Unnamed: 0,a,b,c\n0,5,0.1,-2,3\n1,9,4,0.5,600\n",
        ",,a,b,c\nu,2020-01-01,0.1,-2,3\nu,2020-01-02,4,0.5,600\n",
        '"","a","b","c"\n"Mazda RX4",0.1,-2,3\n"Fiat 128",4,0.5,600\n',
        '"a" "b" "c"\n"51" 0.1 -2 3\n"7" 4 0.5 600\n',
        "a\tb\tc\nMazda RX4\t0.1\t-2\t3\nFiat\t4\t0.5\t600\n",
        "My points\n0.1 -2 3\n4 0.5 600\n",
        ",a,b,c,notes\n51,0.1,-2,3,\n7,4,0.5,600,\n",
        "[Run 7]\nr,theta,phi\n0.1,-2,3\n4,0.5,600\n",
        "x(1),sqrt(area),e3\n0.1,-2,3\n4,0.5,600\n",
        "Données\n0.1,-2,3\n4,0.5,600\n".encode("cp1252"),
    ],
)
def test_layouts_of_the_same_points(read, text):
    assert read(text).rows.tolist() == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1;2;3\n4;5;6\n", "row 1, column 1: '0,1' has a decimal comma"),
        ("1\t2,5\t3\n4\t5\t6\n", "row 1, column 2: '2,5' has a decimal comma"),
        ("1,5 2,5 3,5\n", "row 1, column 1: .* decimal comma"),
        (",a,b,c\nA,,,\nB,4,5,6\n", "row 2, column 2: the cell is empty"),
        (",a,b,c\nA,1,,\nB,4,5,6\n", "row 2, column 3: the cell is empty"),
        ("   a\n51 1\n7 4\n", "row 1: .*one name short"),
        ("a b c\n51 1 2 3\n7 4 5 6\n", "row 1: .*one name short.*header=True"),
        ("a,b,c\n0.5,1,2,3\n0.5,4,5,6\n", "row 1: .*one name short.*header=True"),
        ("     a b c\n-0.5 1 2 3\n-0.5 4 5 6\n", "row 1: .*one name short.*header=True"),
        ("a b c\nMazda RX 4x 1 2 3\nFiat 4 5 6\n", "4 cells, but row 2 has 6"),
        ("# name: A\n# type: sparse matrix\n1 1 5\n2 2 7\n", "Octave"),
        ("0,1,2,4\n1,4,5,6\n", "row 1, column 1: .*pandas' index"),
        ("0,1,2\n4,5,6\n", "row 1: .*header=True or header=False"),
        ("1,2,3\n\n4,,6\n", "row 3, column 2: the cell is empty"),
        ("1\t2\t3\n4\t\t6\n", "row 2, column 2: the cell is empty"),
        ("1,2,3\n4,5\n", "row 2, column 3: 2 cells, but row 1 has 3"),
        ("nan,nan,nan\n1,2,3\n", "row 1, column 1: 'nan' is not a finite number"),
        ("1,2,3\n#N/A,5,6\n", "row 2, column 1"),
        ("1,2,3\n4,5,#DIV/0!\n", "row 2, column 3"),
        ("1.0D+00 2.0D+00 3.0D+00\n4 5 6\n", "row 1, column 1"),
        ("l,2,3\n4,5,6\n", "row 1, column 1: 'l' is not"),
        ("1,2,3\ntotal,,\n", "row 2: 'total' may sum up"),
        ("1,2,1/0\n", "divides by zero"),
        ("1,2,1e999999999\n", "past the limit"),
        ("1,2\n3,4\n5,6\n", "are the points in columns"),
        ("x,y,z\n", "no rows of numbers"),
        ("1,2,3\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_ambiguous_files_name_the_cause(read, text, message):
    with pytest.raises(shatter.InputError, match=message):
        read(text)


def test_a_first_row_that_counts_is_a_header_only_if_asked(read):
    assert read("0,1,2\n4,5,6\n", header=True).rows.tolist() == [[4, 5, 6]]
    assert read("0,1,2\n4,5,6\n", header=False).rows.tolist() == [[0, 1, 2], [4, 5, 6]]
    assert len(read("a,b,c\n0,1,2\n4,5,6\n")) == 2
    assert len(read("a,b,c\n3,1,2\n4,5,6\n", header=True)) == 2


def test_cases_that_were_misread():
    def count(name, **options):
        return shatter.count_halfspaces(CASES / name, **options).lower

    assert count("sparse.mtx") == 20
    assert count("r-row-names.txt") == 8
    assert (count("size-line.txt", header=True), count("size-line.txt", header=False)) == (8, 10)
    for name, message in {
        "size-line.txt": "row 1: .*size.*header=True or header=False",
        "first-row-sqrt.csv": "row 1, column 1: .*sqrt",
        "empty-cell.csv": "row 2, column 1: the cell is empty",
    }.items():
        with pytest.raises(shatter.InputError, match=message):
            shatter.coordinates(CASES / name)


@pytest.mark.parametrize("top", ["2", "2 3", "3 2", "Points\n2 3", "x y z\n2 3"])
def test_a_size_line_is_skipped_only_if_asked(read, top):
    text = top + "\n0.1 -2 3\n4 0.5 600\n"
    assert read(text, header=True).rows.tolist() == ROWS
    with pytest.raises(shatter.InputError, match=r"size.*header=True"):
        read(text)


def test_a_header_one_name_short_is_settled_by_the_user(read):
    assert read("a b c\n51 0.1 -2 3\n7 4 0.5 600\n", header=True).rows.tolist() == ROWS
    assert read("My points\n1 2 3\n4 5 6\n", header=False).rows.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert read("   0  1  2\n0  0.1 -2 3\n1  4 0.5 600\n", header=True).rows.tolist() == ROWS


@pytest.mark.parametrize(
    "cell",
    [
        "sqrt(2)",
        "Sqrt[2]",
        "√2",
        "(1+sqrt(5))/2",
        "pi",
        "π/2",
        "-phi",
        "2*t",
        "cos(pi/5)",
        "½",
        "=A1",
        "<LOD",
    ],
)
def test_a_first_row_of_expressions_is_not_a_title(read, cell):
    with pytest.raises(shatter.InputError, match="row 1, column 1"):
        read(f"{cell},{cell},{cell}\n4,5,6\n")


def test_the_note_names_the_columns(read):
    notes = []
    read(",a,b,c\n51,1,2,3\n", note=notes.append)
    assert notes[0].endswith(", in 3 columns (a, b, c), without the row labels, skipping row 1 (header).")


def test_printed_years_are_not_taken_for_a_header(read):
    rows = [[2019, 2020, 2021], [1, 0, 5]]
    assert read(rows_text(shatter.points(LINEAR, dense=rows).rows)).rows.tolist() == rows


def test_printed_points_are_not_taken_for_a_size_line(read):
    rows = [[2, 2], [1, 0], [1, 1]]
    assert read(rows_text(shatter.points(MATRIX, indices=rows).rows), "indices", MATRIX).rows.tolist() == rows


def test_indices(read):
    assert read("2.0,0\n1.000000000000000000e+00,1\n", "indices", MATRIX).rows.tolist() == [[2, 0], [1, 1]]
    assert read("3,1\n2,2\n", "indices", MATRIX, one_based=True).rows.tolist() == [[2, 0], [1, 1]]
    for text, message in {
        "1,1\n2,3\n": "row 2, column 2: .*one_based=True",
        "1,-1\n": "row 1, column 2: index -1 is out of range 0…2",
        "1,0.5\n": "whole number",
        "1,1e400\n": "out of range",
        "1,1e-400\n": "whole number",
    }.items():
        with pytest.raises(shatter.InputError, match=message):
            read(text, "indices", MATRIX)


@pytest.mark.parametrize(
    "text", ["0\n1/2\n", "t\n0\n0.5\n", "0, 0.5\n", "# thresholds\n0\n\n5e-1", ",0\n0,0\n1,.5", "[0, 0.5]"]
)
def test_thresholds(read, tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    assert read("1,2,3\n4,5,6", thresholds=tmp_path / "t.csv").thresholds == (0, Fraction(1, 2))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n", "1 threshold for 2"),
        ("0\n1\n2\n", "header=True"),
        ("1,5\n2,5\n", "decimal comma"),
        ('t\n1\n""\n2\n', "row 3, column 1: the cell is empty"),
        ('t\n""\n1\n2\n', "row 2, column 1: the cell is empty"),
    ],
)
def test_bad_thresholds(read, tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(shatter.InputError, match=message):
        read("1,2,3\n4,5,6", thresholds=tmp_path / "t.csv")


def test_npy_files_are_binary_and_never_unpickled(tmp_path):
    path, notes = tmp_path / "points.npy", []
    np.save(path, np.full((1, 3, 3), 0.1))
    assert (
        shatter.points(MATRIX, dense=path, note=notes.append).rows[0, 0] == Fraction(0.1) != Fraction(1, 10)
    )
    assert notes == [f"Read 1 point from {path}, in 9 columns; each double means its exact binary value."]
    np.save(path, np.ones((1, 3, 2)))
    with pytest.raises(shatter.InputError, match=r"shape \(3, 2\)"):
        shatter.points(MATRIX, factors=path)
    for array in (np.array([[1, 2, None]], object), np.ones((1, 3), complex), np.full((1, 3), np.nan)):
        np.save(path, array)
        with pytest.raises(shatter.InputError):
            shatter.points(LINEAR, dense=path)


@given(st.lists(st.lists(st.fractions() | st.integers(0, 2), min_size=3, max_size=3), min_size=1, max_size=4))
def test_printed_points_read_back(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "printed.csv"
    path.write_text(rows_text(shatter.points(LINEAR, dense=rows).rows))
    assert shatter.points(LINEAR, dense=path).rows.tolist() == rows


def test_cores_in_every_form(tmp_path):
    cores = [np.arange(6).reshape(3, 2) / 4, np.arange(6).reshape(3, 2) - 2]
    exact = read_cores(MATRIX, cores)
    (tmp_path / "cores.csv").write_text(str(exact))
    (tmp_path / "cores.json").write_text(str(exact.as_json()).replace("'", '"'))
    np.savez(tmp_path / "cores.npz", *cores)
    for name in ("cores.csv", "cores.json", "cores.npz"):
        assert np.array_equal(read_cores(MATRIX, tmp_path / name).floats, cores)
    with pytest.raises(shatter.InputError, match=r"core 1 needs shape \(3, 2\), got \(2, 3\)"):
        read_cores(MATRIX, [cores[0].T, cores[1]])
