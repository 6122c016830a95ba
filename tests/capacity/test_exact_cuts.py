"""Random orders with exact cuts, against sums over every set of points and every set of cuts."""

import itertools
import math
import random
from collections import Counter
from fractions import Fraction
from functools import cache

import numpy as np
import pytest

import shatter
from shatter.capacity.proving.random_atoms import best_x_and_rho, random_atoms
from shatter.checker.lemmas.random_orders import (
    UNIT,
    CutBlock,
    _sum_with_cuts,
    enough_patterns,
    log_cut_bound,
)
from shatter.model.precision import working_precision
from shatter.referee.lemmas.logarithms import digits_for, ln_block_with_cuts
from tests.support.exact_terms import moment


@cache
def mean_squares(n, m):
    """For each t, the mean over all sets of t points of the squared mean of their product of signs."""
    gaps = np.array([np.isin(range(n), cuts) for cuts in itertools.combinations(range(n), m)])
    sets = np.arange(2**n)[:, None] >> np.arange(n) & 1
    sums = (1 - 2 * (sets @ (gaps.cumsum(axis=1) % 2).T % 2)).sum(axis=1)
    totals = np.bincount(sets.sum(axis=1), sums**2)
    return [Fraction(int(total), math.comb(n, t) * len(gaps) ** 2) for t, total in enumerate(totals)]


def best_units(n, m, t):
    return [math.ceil(UNIT * each) for each in best_x_and_rho(n, np.float64(m), np.float64(t))]


@pytest.mark.parametrize("n", [2, 5, 8, 11, pytest.param(14, marks=pytest.mark.slow)])
def test_kappa_bounds_the_exhaustive_mean_and_is_near_it_at_the_best_choice(n):
    rng = random.Random(n)
    for m, t in itertools.product(range(1, n + 1), range(2, n + 1, 2)):
        exact = mean_squares(n, m)[t]
        choices = [[round(UNIT * rng.lognormvariate(0, 1)) for _ in "xρ"] for _ in range(9)]
        bounds = [math.exp(log_cut_bound(n, m, t, *units)) for units in choices]
        assert min(bounds) >= exact
        if 2 * m < n and 2 * t <= n:
            assert exact <= math.exp(log_cut_bound(n, m, t, *best_units(n, m, t))) <= min(bounds) * 1.000001


def test_a_block_bounds_its_exhaustive_terms_and_the_referee_has_the_same_bound():
    rng = random.Random(0)
    n = 11
    for _ in range(60):
        cuts = [rng.randint(1, 4), *rng.choices([0, 0, 1, 3], k=rng.randint(0, 3))]
        shape = [m + rng.randint(1 if m else 2, 4) for m in cuts]
        first = rng.randint(1, n // 2)
        x, rho = zip(*(best_units(n, m, rng.randint(1, n)) for m in sorted(set(cuts) - {0})))
        exact = sum(
            math.comb(n, 2 * s)
            * math.prod(mean_squares(n, m)[2 * s] if m else moment(size, s) for size, m in zip(shape, cuts))
            for s in range(first, n // 2 + 1)
        )
        with working_precision(100), digits_for(n):
            ours = float(_sum_with_cuts(n, shape, cuts, [CutBlock(first, x, rho)]))
            theirs = float(ln_block_with_cuts(n, shape, cuts, first, n // 2, [*x], [*rho]).exp())
        assert exact <= ours == pytest.approx(theirs)


@pytest.mark.parametrize(("n", "roots", "m"), [(6, 0, 2), (8, 1, 2), (8, 2, 1)])
def test_realisers_with_roots_and_cuts_collide_no_more_often_than_the_sum_says(n, roots, m):
    rng = np.random.default_rng(0)
    draws = 100_000
    places = np.sort(rng.random((draws, n, 1)), axis=1)
    differ = rng.integers(2, size=(draws, 1)) + (rng.random((draws, 1, 2 * roots)) < places).sum(axis=2)
    for _ in range(2):
        differ += (rng.random((draws, n)).argsort(axis=1) < m).cumsum(axis=1)
    terms = (
        math.comb(n, t) * min(moment(roots + 1, t // 2), mean_squares(n, m)[t]) for t in range(0, n + 1, 2)
    )
    expected = draws * sum(terms) / 2**n
    collisions = (differ % 2 == 0).all(axis=1).sum()
    assert collisions < expected + 4 * math.sqrt(expected)
    assert roots or collisions > expected - 4 * math.sqrt(expected)


@pytest.mark.parametrize(
    "shape", [(300,) * 20, (2000,) * 6 + (150,) * 4 + (9,) * 3 + (2,) * 12, (10**9,) * 60]
)
def test_cuts_pass_what_roots_allow_and_stay_under_the_count_of_all_realisers(shape):
    lemma = random_atoms(shape)[0].prove().lemma
    n = lemma.points
    sizes = shape[: len(shape) - lemma.flips]
    assert not enough_patterns(n, sizes, lemma.flips)
    logs = (
        modes * (math.lgamma(n + size) - math.lgamma(n + 1) - math.lgamma(size))
        for size, modes in Counter(sizes).items()
    )
    assert 0.75 < n / (sum(logs) / math.log(2) + lemma.flips + 1) < 1


@pytest.mark.parametrize(
    ("d", "r", "p", "least"),
    [(2, 10, 196, 78_000), (4, 8, 100, 67_500), pytest.param(2, 20, 784, 1_830_000, marks=pytest.mark.slow)],
)
def test_figures_that_must_not_get_worse(d, r, p, least):
    found = shatter.bounds(shatter.network("tt", d=d, r=r, p=p))
    assert least <= found.vc["dense"].lower <= found.vc["dense"].upper
    assert "distinct gaps" in " ".join(found.explain().split())
