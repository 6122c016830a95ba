"""Doubles that are handed out as cores give their pattern under a user's own contraction, or are refused."""

from fractions import Fraction

import numpy as np
import pytest
import tensorly
from sklearn.datasets import load_digits, load_wine

import shatter

LINE = shatter.network("rank-one", d=2, p=1)
MATRIX = shatter.network("matrix", d=3, r=2)


def proved(network, **points):
    result = shatter.verify(network, shatter.points(network, **points), jobs=1).best
    assert result.verdict == "shattered"
    return result


def patterns(k, count=2):
    return [np.ones(k, int), *np.random.default_rng(0).choice([-1, 1], (count, k))]


def sweeps(cores, inputs):
    """A train's values on inputs of shape (point, mode, d), contracted from the left and from the right."""
    matrices = [np.einsum("adb,kd->kab", core, inputs[:, mode]) for mode, core in enumerate(cores)]
    left, right = matrices[0], matrices[-1]
    for first, last in zip(matrices[1:], matrices[-2::-1]):
        left, right = left @ first, last @ right
    return left.ravel(), right.ravel()


def digits(k):
    angles = load_digits().data[:k] * np.pi / 32
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def spread(cores):
    sizes = [np.abs(core).max() for core in cores]
    return max(sizes) / min(sizes)


@pytest.mark.parametrize(
    ("k", "r", "units", "thresholds"),
    [
        pytest.param(50, 4, 1.0, None, marks=pytest.mark.slow),
        (6, 2, 1.0, None),
        (3, 2, 255.0, [3e6, -1e6, 0]),
        (3, 2, np.repeat([2.0**40, 2.0**-40], 32)[:, None], None),
    ],
)
def test_a_long_train_on_digits_gives_its_pattern_from_either_end(k, r, units, thresholds):
    inputs = digits(k) * units
    result = proved(
        shatter.network("tt", d=2, r=r, p=64), factors=inputs.reshape(k, -1), thresholds=thresholds
    )
    for pattern in patterns(k):
        cores = result.cores(pattern)
        assert np.ndim(units) or spread(cores) <= 4
        for values in sweeps(cores, inputs):
            assert (np.sign(values - (thresholds or 0)) == pattern).all()


def nearly_equal_points(digits):
    rows = np.random.default_rng(1).integers(-99, 99, (5, 9)).astype(object)
    rows[1] = rows[0] + rows[1] * Fraction(1, 10**digits)
    return rows


def test_points_that_nearly_coincide_get_sturdier_cores_than_the_corner():
    rows = nearly_equal_points(10)
    result = proved(MATRIX, dense=rows.tolist())
    for pattern in ([1, -1, 1, 1, -1], [-1, 1, 1, -1, -1], [1, 1, -1, 1, -1]):
        left, right = result.cores(pattern)
        assert (np.sign(rows.astype(float) @ (left @ right.T).ravel()) == pattern).all()


def test_points_that_are_the_same_doubles_are_refused_and_keep_their_exact_cores():
    rows = nearly_equal_points(30)
    result = proved(MATRIX, dense=rows.tolist())
    exact = result.exact_cores("+-+++")
    for route in (lambda: result.cores("+-+++"), lambda: exact.floats, lambda: list(exact)):
        with pytest.raises(shatter.InputError, match="exact_cores"):
            route()
    left, right = exact.fractions
    assert np.sign(rows @ (left @ right.T).ravel()).tolist() == [1, -1, 1, 1, 1]


def test_a_threshold_past_the_range_of_doubles_is_refused():
    result = proved(LINE, indices=[(0,), (1,)], thresholds=[10**400, 1])
    with pytest.raises(shatter.InputError, match="exact_cores"):
        result.cores("++")


def test_a_realisations_cores_are_a_sequence_of_doubles_and_keep_their_exact_values():
    found = shatter.realise(shatter.network("tt", d=2, r=2, p=3), "+--+-++-")
    cores, entries = found.cores, tuple(found.evidence.points.rows.T)
    assert len(cores) == 3 and cores[-1].dtype == float and len(cores[1:]) == 2
    for ours, theirs in zip(cores, found.evidence.cores(found.pattern), strict=True):
        assert np.array_equal(ours, theirs)
    assert np.sign(tensorly.tt_to_tensor(cores)[entries]).tolist() == [1, -1, -1, 1, -1, 1, 1, -1]
    assert np.array_equal(cores.fractions[0] * cores.denominator, cores.integers[0])


def test_the_values_of_a_large_set_lie_on_both_sides_of_1():
    train = shatter.network("tt", d=2, r=8, p=13)
    result = proved(train, data=load_wine().data)
    pattern = patterns(result.k)[1]
    values, _ = sweeps(result.cores(pattern), result.points.numbers.reshape(result.k, 13, 2))
    assert (np.sign(values) == pattern).all()
    assert 1 / 8 < np.abs(values).min() * np.abs(values).max() < 8


def test_entries_of_a_matrix_with_one_wide_mode_get_their_pattern():
    result = shatter.verify(shatter.network("matrix", shape=(50, 6), r=2), witness="tangent").best
    pattern = patterns(result.k)[1]
    left, right = result.cores(pattern)
    assert (np.sign((left @ right.T)[tuple(result.points.rows.T)]) == pattern).all()
