"""`realise_halfspaces` decides a tall table on a few of its rows, and the answer holds for all of them."""

from fractions import Fraction

import numpy as np
import pytest

import shatter

ROWS = 2000


def _table(units=1.0):
    rows = np.random.default_rng(0).normal(size=(ROWS, 3))
    return rows * units, np.where(rows @ [1.0, -2.0, 0.5] > 0.3, 1, -1)


@pytest.mark.parametrize("units", [1.0, 1e-310, np.array([1e200, 1.0, 1e-200])])
def test_the_weights_separate_every_row(units):
    rows, signs = _table(units)
    found = shatter.realise_halfspaces(rows, signs, affine=True)
    values = np.array(shatter.coordinates(rows), object) @ found.weights + found.offset
    assert (values * signs > 0).all()


def test_one_row_that_is_not_among_the_first_chosen_refutes():
    rows, signs = _table()
    inner = np.flatnonzero(signs > 0)[:2]
    rows[1001], signs[1001] = rows[inner].mean(axis=0) + 1e-3, -1
    found = shatter.realise_halfspaces(rows, signs, affine=True)
    exact = np.array(shatter.coordinates(rows), object)
    assert found.verdict == "refuted" and 1001 in found.combination
    assert not sum(c * int(signs[row]) * exact[row] for row, c in found.combination.items()).any()


def test_rows_that_doubles_cannot_tell_apart():
    rows = [[1 + Fraction(n, 10**30)] for n in range(ROWS)]
    signs = [-1] * 1002 + [1] * (ROWS - 1002)
    assert shatter.realise_halfspaces(rows, signs, affine=True).verdict == "realised"


@pytest.mark.parametrize(("sign", "verdict"), [(1, "realised"), (-1, "refuted")])
def test_a_threshold_on_one_row_alone(sign, verdict):
    signs, thresholds = np.ones(ROWS, int), np.zeros(ROWS, int)
    signs[1], thresholds[1] = sign, 5 * sign
    assert shatter.realise_halfspaces(np.ones((ROWS, 1)), signs, thresholds=thresholds).verdict == verdict
