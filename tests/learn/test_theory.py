"""The predicted errors and Theorem 10, against reference values and independent closed forms."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shatter.capacity.generalisation import generalisation_bound
from shatter.learn.theory import METHODS, noise_edge, normal_tail, predicted_error
from shatter.model.errors import InputError

POSTER = (15, 30, 20)
REFERENCE = [
    (POSTER, 200, 3, ["11.034", "0.1613", "20.711", "0.1646"]),
    (POSTER, 500, 3, ["4.163", "0.1449", "6.332", "0.1461"]),
    ((30, 40), 400, 1.8, ["9.731", "3.994", "13.651", "4.134"]),
    ((10, 12, 8), 300, 2, ["6.802", "2.414", "9.121", "2.452"]),
    (POSTER, 200, 1.8, ["32.043", "4.385", "50.000", "4.710"]),
]
problems = given(
    st.lists(st.integers(2, 60), min_size=1, max_size=5), st.integers(2, 10**5), st.floats(0.01, 8)
)
seeded = settings(derandomize=True, deadline=None, max_examples=60)


@pytest.mark.parametrize(("shape", "samples", "norm", "errors"), REFERENCE)
def test_errors_match_the_reference_to_every_digit(shape, samples, norm, errors):
    for method, expected in zip(METHODS, errors):
        digits = len(expected.partition(".")[2])
        assert f"{100 * predicted_error(method, shape, samples, norm).error:.{digits}f}" == expected


def test_thresholds_and_edge_match_the_reference():
    predictions = [predicted_error(method, POSTER, 200, 3) for method in METHODS]
    found = [(round(p.threshold, 3), round(p.start_threshold, 3)) for p in predictions]
    assert found == [(0, 0), (0.648, 0.689), (2.590, 2.590), (1.214, 2.590)]
    assert round(noise_edge((*POSTER, 200)), 2) == 24.96
    assert round(predicted_error("tensor clustering", POSTER, 500, 3).fitted_value, 2) == 71.22


def test_three_equal_modes_jump_to_the_known_cosine():
    threshold = predicted_error("tensor ridge", (50, 50, 50), 150, 1).threshold
    assert threshold == pytest.approx(2 / math.sqrt(3))
    below, above = (predicted_error("tensor ridge", (50,) * 3, 150, threshold + e) for e in (-1e-12, 1e-12))
    assert below.error == 0.5
    assert above.error == pytest.approx(normal_tail(threshold * 0.5**1.5), abs=1e-5)


@seeded
@problems
def test_flat_methods_match_their_closed_forms(shape, n, m):
    entries, p, t2 = math.prod(shape), sum(shape), m * m * n
    ridge = predicted_error("flat ridge", shape, n, m)
    assert ridge.score_mean == pytest.approx(m * m * math.sqrt(n / p))
    assert ridge.score_deviation == pytest.approx(math.sqrt((t2 + entries) / p))
    a = math.sqrt(max(0, (t2**2 - n * entries) / (t2**2 + n * t2)))
    clustering = predicted_error("linear clustering", shape, n, m)
    assert clustering.score_mean == pytest.approx(a, abs=1e-7)
    assert clustering.error == pytest.approx(normal_tail(a / math.sqrt(1 - a * a)), abs=1e-7)


@seeded
@problems
def test_tensor_ridge_solves_the_posters_fixed_point(shape, n, m):
    prediction = predicted_error("tensor ridge", shape, n, m)
    assert normal_tail(m) <= prediction.error <= 0.5
    if m > 1.05 * prediction.threshold and len(shape) > 1:
        c, z, g = np.array(shape) / sum(shape), prediction.score_deviation, 0.0
        for _ in range(5000):
            parts = (g + z - np.sqrt((g + z) ** 2 + 4 * c)) / 2
            g = parts.sum()
        cosines = np.sqrt(1 - parts**2 / c).prod()
        assert z + g == pytest.approx(m * math.sqrt(n / sum(shape)) * cosines, rel=1e-5)


def test_the_posters_printed_forms_fail():
    n, entries, p = 200, math.prod(POSTER), sum(POSTER)
    threshold = predicted_error("tensor clustering", POSTER, n, 3).threshold * math.sqrt(n / (p + n))
    assert 3 * math.sqrt(n / (entries + n)) < threshold < 3 * math.sqrt(n / (p + n))
    by_samples = [
        round(100 * predicted_error("linear clustering", POSTER, n, 3).error, 1) for n in (200, 500)
    ]
    assert by_samples == [20.7, 6.3]
    assert entries**0.25 / math.sqrt(p) > 1
    assert round(100 * predicted_error("tensor ridge", POSTER, n, 1).error, 2) == 20.53


@pytest.mark.parametrize("method", METHODS)
def test_extreme_signals_and_trivial_modes(method):
    assert predicted_error(method, (4, 5), 30, 0).error == 0.5
    assert predicted_error(method, (4, 5), 30, 1e-200).error == 0.5
    assert predicted_error(method, (4, 5), 30, 1e90).error == 0
    assert predicted_error(method, (4, 1, 5), 30, 2).error == predicted_error(method, (4, 5), 30, 2).error


@pytest.mark.parametrize(
    "arguments",
    [
        ("ridge", (3, 3), 10, 1),
        ("flat ridge", (), 10, 1),
        ("flat ridge", (3, 0), 10, 1),
        ("flat ridge", (3, 3), 2.5, 1),
        ("flat ridge", (3, 3), 10, -1),
        ("flat ridge", (3, 3), 10, math.nan),
        ("flat ridge", (10,) * 400, 10, 1),
    ],
)
def test_bad_problems_are_refused(arguments):
    with pytest.raises(InputError):
        predicted_error(*arguments)


@pytest.mark.parametrize(
    ("parameters", "samples", "value"),
    [(48, 2000, 1.261), (48, 4000, 0.928), (160, 2000, 2.119), (160, 4000, 1.571)],
)
def test_theorem_10_uses_the_natural_logarithm(parameters, samples, value):
    bound = generalisation_bound(parameters, 4, samples, 0.05)
    assert round(bound.value, 3) == value
    assert bound.vacuous == (value > 1)
    assert bound.vacuous_at(0.24)


def test_theorem_10_says_nothing_outside_its_range():
    assert generalisation_bound(160, 4, 80, 0.05).value is None
    assert generalisation_bound(2, 1, 10**6, 0.05).vacuous
    assert generalisation_bound(160, 4, 81, 0.05).value > 1
    assert 0 < generalisation_bound(48, 4, 10**400, 5e-324).value < 1e-100
    for arguments in [(48, 4, 0, 0.05), (48, 4, 100, 0), (48, 4, 100, 1), (48, 4, 100, math.nan)]:
        with pytest.raises(InputError):
            generalisation_bound(*arguments)
