"""One matrix of signs, in the forms that people save it in."""

import numpy as np
import pytest
from scipy.io import mmwrite, savemat
from scipy.sparse import coo_array

from shatter import InputError
from shatter.inputs.labels import read_signs

MATRIX = [[0, -1, 1, 1], [-1, 1, 0, -1], [1, 1, -1, 0]]
WITH_NAN = np.where(MATRIX, MATRIX, np.nan)
TEXTS = [
    ",-,+,+\n-,+,,-\n+,+,-,\n",
    "\t-1\t1\t1\r\n-1\t1\t\t-1\r\n1\t1\t-1\t\r\n",
    ";−1;+1;1\n-1.0;1e0;;-1\n1;1;-1;\n",
    "? - + +\n- +  . -\n+ + - *\n",
    "# a comment\nTable 1\n\n?-++\n-+0-\n++-.\n",
    "Signs, as found\n 0 -1  1  1\n-1  1  0 -1\n 1  1 -1  0\n",
    "NA,0,1,1\n0,1,NA,0\n1,1,0,NA\n",
    "?011\n01?0\n110?\n",
    ",FALSE,TRUE,TRUE\nFALSE,TRUE,,FALSE\nTRUE,TRUE,FALSE,\n",
    '"V1" "V2" "V3" "V4"\n"1" NA -1 1 1\n"2" -1 1 NA -1\n"3" 1 1 -1 NA\n',
    "ann,,-,+,+\nbob,-,+,,-\ncy,+,+,-,\n",
    "[[null, -1, 1, 1], [-1, 1, null, -1], [1, 1, -1, null]]",
    ",0,1,2,3\n0,,-1,1.0,1.0\n1,-1.0,1,,-1.0\n2,1.0,1,-1.0,\n",
    "0,1,2,3\n,-1,1.0,1.0\n-1.0,1,,-1.0\n1.0,1,-1.0,\n",
    "     0  1    2    3\n0  NaN -1  1.0  1.0\n1 -1.0  1  NaN -1.0\n2  1.0  1 -1.0  NaN",
    "\ta\tb\tc\td\n7\t\t-1\t1\t1\n1\t-1\t1\t\t-1\n4\t1\t1\t-1\t\n",
]


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_text(text, tmp_path):
    (path := tmp_path / "signs.txt").write_text(text, encoding="utf-8")
    matrix, line = read_signs(path)
    assert matrix.tolist() == MATRIX and "3 × 4 signs" in line and "3 of them free" in line


def test_arrays_and_their_files(tmp_path):
    np.save(tmp_path / "a.npy", WITH_NAN)
    savemat(tmp_path / "a.mat", {"S": MATRIX})
    mmwrite(tmp_path / "a.mtx", coo_array(MATRIX))
    masked = np.ma.masked_array(np.where(MATRIX, MATRIX, 1), np.equal(MATRIX, 0))
    for source in (
        MATRIX,
        WITH_NAN,
        masked,
        coo_array(MATRIX),
        ["?-++", "- + ? -", "++-0"],
        *tmp_path.iterdir(),
    ):
        assert read_signs(source)[0].tolist() == MATRIX


def test_the_line_says_what_zero_means():
    assert read_signs([[1, 0]])[1].endswith("0 means -.")
    assert read_signs([[1, 0, -1]])[1].endswith("0 means free.")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("+ - +\n+ -\n", "row 2, column 3: 2 cells, but row 1 has 3"),
        ("1,-1\n1,2.5\n", "row 2, column 2: '2.5' is not a sign"),
        ("+,x,y\n+,-,-\n", "row 1, column 2: 'x' is not a sign"),
        ("2,3\n1,-1\n", "row 1, column 1: '2' is not a sign"),
        ("1,-1\n-,1\n", "row 2, column 1: among numbers, a dash"),
        ("0,1\n1,-1\n", "header=True or header=False"),
        ("?,?\n", "no sign"),
        ("a,b\n", "no rows of signs"),
        ("", "no rows of signs"),
    ],
)
def test_what_is_in_doubt_is_refused(text, cause, tmp_path):
    (path := tmp_path / "signs.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_signs(path)


def test_header_settles_a_first_row_of_0_and_1(tmp_path):
    (path := tmp_path / "signs.csv").write_text("0,1\n1,0\n")
    assert read_signs(path, True)[0].tolist() == [[1, -1]]
    assert read_signs(path, False)[0].tolist() == [[-1, 1], [1, -1]]


def test_a_number_sign_in_a_name_starts_no_comment(tmp_path):
    (path := tmp_path / "signs.csv").write_text("# by hand\n,Item #,b\nC#,1,-1\ntype #2,-1,1 # checked\n")
    assert read_signs(path)[0].tolist() == [[1, -1], [-1, 1]]


@pytest.mark.parametrize("text", ["+,-,\n,+,\n", "a;b;\n1;-1;\n;1;\n", "title\n,a,b,\nx,+,-,\ny,,+,\n"])
def test_a_separator_at_the_end_of_every_row_opens_no_column(text, tmp_path):
    (path := tmp_path / "signs.csv").write_text(text)
    assert read_signs(path)[0].tolist() == [[1, -1], [0, 1]]
