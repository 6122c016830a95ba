import decimal
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shatter.counting.formulas import cover, sauer, train_lower_bound, warren
from shatter.model.errors import InputError, LimitError

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


@seeded
@given(st.integers(1, 200), st.integers(0, 220))
def test_sums_equal_their_definitions(n, d):
    assert cover(n, d) == 2 * sum(math.comb(n - 1, i) for i in range(d))
    assert sauer(n, d) == sum(math.comb(n, i) for i in range(d + 1))
    assert cover(n, d) <= sauer(n, d) <= 2**n


def test_cover_at_great_sizes():
    assert cover(40_000, 20_000) == 2**39_999
    assert cover(10**50, 3) == 10**100 - 10**50 + 2


@seeded
@given(st.integers(3, 40), st.integers(1, 10**6), st.integers(1, 9))
def test_warren_is_the_floor_of_the_real_bound(parameters, excess, cores):
    n = parameters + excess
    with decimal.localcontext(prec=600):
        real = (4 * decimal.Decimal(1).exp() * cores * n / parameters) ** parameters
    assert warren(n, parameters, cores) == int(real)


@pytest.mark.parametrize(("n", "parameters"), [(5, 5), (4, 5), (100, 2), (100, 1), (0, 3)])
def test_warren_is_silent_outside_its_conditions(n, parameters):
    assert warren(n, parameters, 2) is None


def test_warren_first_falls_under_all_patterns_at_1164_for_the_headline_train():
    assert warren(1163, 126, 6) >= 2**1163
    assert warren(1164, 126, 6) < 2**1164


@pytest.mark.parametrize(
    ("shape", "rank", "count"), [((3, 3), 2, 512), ((4, 3), 2, 3712), ((4, 4), 2, 43264)]
)
def test_the_train_bound_is_below_known_counts(shape, rank, count):
    assert train_lower_bound(shape, rank) == (2 * shape[1]) ** shape[0] <= count


def test_the_train_bound_reaches_every_pattern_at_full_rank():
    assert train_lower_bound((3, 2, 2), 4) == 2**12
    assert train_lower_bound((5,), 1) == 2**5


@pytest.mark.parametrize(
    ("formula", "arguments"),
    [
        (cover, (0, 2)),
        (cover, (3, -1)),
        (cover, (2.5, 1)),
        (sauer, (-1, 1)),
        (warren, (9, 0, 1)),
        (train_lower_bound, ((), 1)),
        (train_lower_bound, ((2, 2), 0)),
    ],
)
def test_bad_arguments_are_refused(formula, arguments):
    with pytest.raises(InputError):
        formula(*arguments)


def test_numbers_that_fit_no_memory_are_refused():
    with pytest.raises(LimitError):
        cover(10**30, 10**29)
    with pytest.raises(LimitError):
        warren(10**30, 10**12, 2)
