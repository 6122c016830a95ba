"""MatrixMarket, MATLAB files and bracketed lists give exactly the numbers that they hold."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import io, sparse

from shatter import InputError, coordinates
from shatter.inputs.samples import read_sample

BIG = 2**70 + 1
MARKET = "%%MatrixMarket matrix "


def read(folder, text):
    (folder / "points.txt").write_text(text)
    return coordinates(folder / "points.txt")


@pytest.mark.parametrize("layout", [np.array, sparse.coo_array])
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
def test_matrix_market_as_scipy_writes_it(tmp_path, layout, symmetry):
    a = np.random.default_rng(0).integers(-3, 4, (5, 5)) / 4
    matrix = {"general": a[:, :3], "symmetric": a + a.T, "skew-symmetric": a - a.T}[symmetry]
    io.mmwrite(tmp_path / "a.mtx", layout(matrix), symmetry=symmetry)
    assert np.array_equal(coordinates(tmp_path / "a.mtx"), matrix)


@pytest.mark.parametrize(
    "text",
    [
        MARKET + f"coordinate real general\n% note\n2 2 3\n1 1 0.1\n\n2 1 {BIG}\n2 2 -1/3",
        MARKET + f"array real general\n2 2\n1e-1\n{BIG}\n0\n-1/3\n",
        f'[[0.1, 0],\n [{BIG}, "-1/3"]]',
        f"# TOPCOM\n[[1/10,0],[{BIG},-1/3]]\n[[1,0]]\n",
        f"[(.1, 0), ({BIG}, -1/3),]",
        f"{{{{0.1, 0}}, {{{BIG}, -1/3}}}}",
    ],
)
def test_text_means_what_is_written(tmp_path, text):
    assert read(tmp_path, text) == [(Fraction(1, 10), 0), (BIG, Fraction(-1, 3))]


def test_a_pattern_matrix_has_ones(tmp_path):
    assert read(tmp_path, MARKET + "coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n") == [(1, 1), (1, 0)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MARKET + "coordinate complex general\n1 1 1\n1 1 2 3\n", "must be real"),
        (MARKET + "coordinate real general\n1 1 1\n1 1 2 3\n", "is not an entry"),
        (MARKET + "coordinate real general\n1 1 1\n1 1 2,5\n", "decimal comma"),
        (MARKET + "coordinate real general\n2 2 1\n3 1 2\n", "out of bounds"),
        (MARKET + "coordinate real symmetric\n2 2 2\n1 2 5\n2 1 5\n", "twice"),
        (MARKET + "array real symmetric\n2 2\n1\n2\n", "2 entries, and its sizes call for 3"),
        (MARKET + "coordinate real general\n999999 999999 1\n1 1 1\n", "past the limit"),
        ("[[1, 2], [3]]", "row 2, column 2"),
        ("[[1, 2], [3, null]]", "row 2, column 2: 'null'"),
        ("[[1, sqrt(2)]]", r"row 1, column 2: 'sqrt\(2\)'"),
        ("[[1, 2],\n[3 4]]", "line 2"),
        ("[1, 2]\n[3, 4]", "after its first list"),
        ('[{"1": 5, "2": 7}]', "JSON objects"),
        pytest.param("[" * 10**5, "nested too deeply", id="deep"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_matlab_files(tmp_path):
    path, matrix = tmp_path / "a.mat", np.array([[0.1, 0], [2, 3], [0, 5]])
    for stored in (matrix, sparse.csc_array(matrix)):
        io.savemat(path, {"X": stored})
        assert np.array_equal(coordinates(path), matrix)
        assert "double" in read_sample("dense", path).table.describe("point")
    io.savemat(path, {"X": np.array([[2**62 + 1]])})
    assert coordinates(path) == [(2**62 + 1,)]
    for variables in ({"X": matrix, "y": matrix}, {"X": 1j * matrix}, {"X": "12"}):
        io.savemat(path, variables)
        with pytest.raises(InputError, match=r"2 variables|real|class char"):
            coordinates(path)
    path.write_text("1 2\n3 4\n")  # save -ascii
    assert coordinates(path) == [(1, 2), (3, 4)]
