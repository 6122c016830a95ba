"""The rank-one fit, against the SVD, tensorly and its own optimality conditions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shatter.learn.rank_one import fit_rank_one
from shatter.learn.synthetic import rank_one_data
from shatter.model.errors import InputError


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(1, 7), min_size=1, max_size=5), st.integers(0, 100))
def test_each_factor_is_the_contraction_with_the_others(shape, seed):
    tensor = np.random.default_rng(seed).standard_normal(shape)
    fit = fit_rank_one(tensor, restarts=seed % 7, tolerance=0, sweeps=5000)
    for mode, factor in enumerate(fit.factors):
        others = [item for m, other in enumerate(fit.factors) if m != mode for item in (other, [m])]
        contracted = np.einsum(tensor, range(len(shape)), *others, [mode])
        assert contracted == pytest.approx(fit.value * factor, abs=1e-5)
    assert np.linalg.norm(fit.tensor()) == pytest.approx(fit.value)


@pytest.mark.parametrize("shape", [(5, 400), (400, 5), (30, 30)])
def test_a_matrix_gets_its_leading_singular_value(shape):
    matrix = np.random.default_rng(0).standard_normal(shape)
    assert fit_rank_one(matrix).value == pytest.approx(np.linalg.norm(matrix, 2), rel=1e-12)


def test_the_fit_is_tensorlys():
    from tensorly import cp_to_tensor
    from tensorly.decomposition import parafac

    tensor = rank_one_data((6, 7, 20), 40, 3)[0]
    assert fit_rank_one(tensor).tensor() == pytest.approx(
        cp_to_tensor(parafac(tensor, 1, tol=1e-12)), abs=1e-3
    )


def test_restarts_rescue_starts_that_end_under_the_edge():
    tensors = [rank_one_data((10, 12, 8), 60, 2, seed=seed)[0] for seed in range(40)]
    failed = [tensor for tensor in tensors if not fit_rank_one(tensor).detected]
    rescued = [fit_rank_one(tensor, restarts=8) for tensor in failed]
    assert len(failed) >= 5
    assert all(fit.starts > 1 for fit in rescued)
    assert sum(fit.detected for fit in rescued) >= 0.6 * len(failed)


@pytest.mark.parametrize("scale", [1e-250, 1e-3, 1e250])
def test_detection_does_not_depend_on_the_units(scale):
    for norm in (0, 4):
        tensor = rank_one_data((6, 7, 8), 40, norm)[0]
        fit = fit_rank_one(scale * tensor, restarts=2)
        assert fit.value / scale == pytest.approx(fit_rank_one(tensor, restarts=2).value)
        assert fit.detected == (norm > 0)


def test_degenerate_tensors():
    assert fit_rank_one(np.zeros((3, 4, 5)), restarts=8).value == 0
    assert fit_rank_one(np.ones((4, 4, 4), dtype=int)).tensor() == pytest.approx(np.ones((4, 4, 4)))
    assert fit_rank_one(np.eye(40)).value == pytest.approx(1)
    # Its HOSVD factors contract to zero.
    crossed = np.zeros((2, 2, 2))
    crossed[0, 0, 1] = crossed[0, 1, 0] = crossed[1, 0, 0] = 1
    assert fit_rank_one(crossed).value >= 1


@pytest.mark.parametrize("tensor", [[], 3.0, [[1, np.nan]], [[np.inf, 1]], [[1j, 1]], [["a"]]])
def test_bad_tensors_are_refused(tensor):
    with pytest.raises(InputError):
        fit_rank_one(tensor)


@pytest.mark.parametrize("kind", ["noise", "tied", "zero"])
def test_a_large_matrix_is_fitted_at_its_largest_singular_value(kind):
    noise = np.random.default_rng(0).normal(size=(520, 600))
    matrix = {"noise": noise, "tied": np.eye(520, 600), "zero": 0 * noise}[kind]
    assert fit_rank_one(matrix).value == pytest.approx(np.linalg.norm(matrix, 2), rel=1e-12)
