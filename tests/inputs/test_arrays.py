"""Arrays and patterns lose no mask, imaginary part or digit on their way in."""

import numpy as np
import pytest
from scipy import sparse

import shatter
from shatter import learn
from shatter.inputs.cores import read_cores
from shatter.inputs.patterns import parse_pattern

LINEAR = shatter.network("rank-one", d=2, p=1)
X = np.array([[1, 2], [-3, -5]])
MASKED = np.ma.masked_equal(X, 2)
DOORS = {
    "points": lambda values: shatter.points(LINEAR, dense=values),
    "thresholds": lambda values: shatter.points(LINEAR, dense=X, thresholds=values[0]),
    "cores": lambda values: read_cores(shatter.network("rank-one", d=2, p=2), values),
    "halfspaces": lambda values: shatter.count_halfspaces(values),
    "fit": lambda values: learn.FlatRidge().fit(values, [0, 1]),
    "predict": lambda values: learn.FlatRidge().fit(X, [0, 1]).predict(values),
    "rank one": lambda values: learn.fit_rank_one(values),
    "feature map": lambda values: learn.NetworkClassifier(
        feature_map=lambda rows: [[row] for row in values][: len(rows)], epochs=1
    ).fit(X, [0, 1]),
}


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize(
    ("values", "message"),
    [(MASKED, "masked"), (list(MASKED), "masked"), (X * 1j, "real"), (X.astype("M8[ns]"), "dates")],
)
def test_what_is_not_a_real_number_is_refused(door, values, message):
    with pytest.raises(shatter.InputError, match=message):
        DOORS[door](values)


def test_masked_labels_are_refused():
    labels = np.ma.masked_equal([0, 1], 1)
    for method in (learn.FlatRidge().fit, learn.FlatRidge().fit(X, [0, 1]).score):
        with pytest.raises(shatter.InputError, match="masked"):
            method(X, labels)


@pytest.mark.parametrize("form", [np.ma.array, sparse.csr_array, sparse.coo_matrix, sparse.dok_array])
def test_other_forms_of_an_array(form):
    assert shatter.points(LINEAR, dense=form(X)).rows.tolist() == X.tolist()


def test_the_keys_of_a_dict_are_not_numbers():
    with pytest.raises(shatter.InputError, match="dict"):
        shatter.points(LINEAR, dense=[{0: 5, 1: 7}])


def test_transposed_factors_in_lists_are_refused():
    with pytest.raises(shatter.InputError, match=r"shape \(3, 2\)"):
        shatter.points(shatter.network("matrix", d=3, r=1), factors=np.ones((1, 3, 2)).tolist())


def test_the_note_says_that_a_large_double_is_a_double():
    notes = []
    shatter.points(LINEAR, dense=[[1e23, 1.0]], note=notes.append)
    assert "binary value" in notes[0]


@pytest.mark.parametrize(
    "pattern",
    ["+-", "+, −", "1,-1", "1 -1", "+1,-1", "[1. -1.]", [1.0, -1.0], ["1", "-1"], np.array([[1], [-1]])],
)
def test_spellings_of_a_pattern(pattern):
    assert parse_pattern(pattern, 2).tolist() == [1, -1]


@pytest.mark.parametrize(
    "pattern",
    ["1,0", "11", "- 1", "+,x,-", [True, True], [1 + 0j, -1], {1, -1}, 1, np.ma.masked_equal([1, -1], 1)],
)
def test_patterns_in_doubt_are_refused(pattern):
    with pytest.raises(shatter.InputError):
        parse_pattern(pattern, 2)
