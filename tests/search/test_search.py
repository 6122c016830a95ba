"""Deciding users' own points, either way. Every certificate is checked again from its text."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

import shatter
from shatter.certificates.encoding import encode_certificate
from shatter.checker.reading import decode_certificate
from shatter.checker.sentences import pattern_text
from shatter.numerics.cholesky import row_products
from shatter.runtime.stopping import Stop
from shatter.search.boxes.fitting import Fitter
from shatter.search.boxes.on_indices import annealed_certificate
from shatter.search.effort import Effort
from tests.conftest import CASES
from tests.support.oracles import FAMILIES, random_instance, signs_at, z3_answers

SMALL, LARGE = shatter.network("tt", d=3, r=2, p=4), shatter.network("tt", d=3, r=3, p=6)


def decide(network, **given):
    result = shatter.verify(network, shatter.points(network, **given), jobs=1).best
    assert shatter.check(decode_certificate(encode_certificate(result.certificate))).tally == result.tally
    return result


def random_factors(k, network=SMALL, seed=0):
    return (2 * np.random.default_rng(seed).integers(-50, 50, (k, sum(network.shape))) + 1).astype(object)


@pytest.mark.parametrize(
    ("network", "name"),
    [
        (SMALL, "tt-3-2-4-k30.factors"),
        (LARGE, "tt-3-3-6-k81.factors"),
        (LARGE, "tt-3-3-6-k52.indices"),
        (LARGE, "tt-3-3-6-k81.indices"),
        (shatter.network("rank-one", d=2, p=4), "rank-one-2-4-k12.factors"),
    ],
)
def test_known_shattered_sets(network, name):
    result = decide(network, **{name.partition(".")[2]: CASES / f"{name}.csv"})
    assert result.verdict == "shattered"
    if network is not LARGE:
        for pattern in np.random.default_rng(0).choice([-1, 1], (4, result.k)):
            assert signs_at(network, result.points, result.exact_cores(pattern).fractions) == pattern_text(
                pattern
            )


@pytest.mark.parametrize(
    ("network", "given", "budget"),
    [
        (SMALL, {"factors": CASES / "tt-3-2-4-k30.factors.csv"}, 40_000),
        (shatter.network("matrix", d=5, r=3), {"indices": np.argwhere(np.ones((5, 5)))[:23]}, 30_000),
    ],
)
def test_a_tree_of_boxes_takes_few_steps(network, given, budget):
    assert (
        shatter.verify(network, shatter.points(network, **given), jobs=1, budget=budget).verdict
        == "shattered"
    )


def test_constructions_need_no_hint():
    results = shatter.verify(LARGE, method="search").results
    assert [(r.k, r.verdict, r.method) for r in results] == [(k, "shattered", "search") for k in (27, 52, 81)]


@pytest.mark.parametrize(
    ("shape", "rank", "verdict"),
    [
        ((3, 3), 2, "shattered"),
        ((4, 4), 3, "shattered"),
        ((5, 5), 3, "shattered"),
        ((4, 3), 2, "refuted"),
        ((2, 2), 1, "refuted"),
    ],
)
def test_all_entries_of_a_matrix(shape, rank, verdict):
    assert (
        decide(shatter.network("matrix", shape=shape, r=rank), indices=list(np.ndindex(shape))).verdict
        == verdict
    )


@pytest.mark.parametrize("p", [4, 30])
def test_the_impossible_block_inside_a_train(p):
    prefixes = [(a, b, *[1] * (p // 2 - 2)) for a, b in ((0, 0), (0, 1), (1, 2), (2, 0))]
    suffixes = [(*[0] * (p // 2 - 2), a, b) for a, b in ((0, 0), (1, 1), (2, 1))]
    block = [a + b for a, b in itertools.product(prefixes, suffixes)]
    result = decide(shatter.network("tt", d=3, r=2, p=p), indices=[(2,) * p, *block])
    assert (result.verdict, result.culprits) == ("refuted", tuple(range(1, 13)))


def test_the_block_as_scaled_product_inputs_and_as_dense_ones():
    rows = random_factors(7)
    block = np.array([[*a[:6], *b[6:]] for a, b in itertools.product(rows[:4], rows[4:])], object)
    block[5, :3] *= -(10**30)
    assert decide(SMALL, factors=block).verdict == "refuted"
    assert decide(shatter.network("matrix", shape=(4, 3), r=2), dense=np.eye(12)).verdict == "refuted"


@pytest.mark.parametrize("network", [SMALL, shatter.network("tt", d=2, r=10, p=196)])
def test_repeated_and_zero_points_name_their_rows(network):
    rows = random_factors(8, network)
    rows[5] = rows[2]
    repeated = decide(network, factors=rows)
    assert (repeated.culprits, {repeated.pattern[2], repeated.pattern[5]}) == ((2, 5), {"+", "-"})
    assert decide(network, factors=rows, thresholds=range(8)).culprits == (2, 5)
    rows[5, -network.shape[-1] :] = 0
    assert decide(network, factors=rows).culprits == (5,)


def test_rank_one_on_indices_is_always_decided():
    rng = np.random.default_rng(0)
    cube = shatter.network("rank-one", d=2, p=3)
    assert decide(cube, indices=[(0, 0, 0), (0, 1, 1), (1, 0, 1), (1, 1, 0)]).verdict == "refuted"
    verdicts = set()
    for _ in range(40):
        network = shatter.network("rank-one", shape=rng.integers(2, 6, rng.integers(2, 9)))
        k = sum(network.shape) - len(network.shape) + rng.integers(-1, 2)
        verdicts.add(
            decide(network, indices=rng.integers(network.shape, size=(k, len(network.shape)))).verdict
        )
    assert verdicts == {"shattered", "refuted"}


def test_scaling_a_point_changes_nothing():
    rows, thresholds = random_factors(26), np.arange(26).astype(object) * 10**5
    for row, scale in ((0, 10**30), (1, Fraction(1, 10**30))):
        rows[row, :3] *= scale
        thresholds[row] *= scale
    assert decide(SMALL, factors=rows).verdict == "shattered"
    result = decide(SMALL, factors=rows, thresholds=thresholds)
    assert result.verdict == "shattered"
    assert signs_at(SMALL, result.points, result.exact_cores("+-" * 13).fractions) == "+-" * 13


@pytest.mark.parametrize("digits", [6, 20])
@pytest.mark.parametrize(
    ("network", "k"), [(SMALL, 2), (SMALL, 23), (shatter.network("rank-one", d=2, p=2), 2)]
)
def test_points_that_differ_in_a_late_digit(network, k, digits):
    rows = random_factors(k, network)
    rows[1] = rows[0]
    rows[1, 1] += Fraction(1, 10**digits)
    assert decide(network, factors=rows).verdict == "shattered"
    assert decide(network, factors=rows, thresholds=range(k)).verdict == "shattered"


@pytest.mark.parametrize(("r", "p", "k"), [(2, 40, 24), (10, 196, 12)])
def test_long_chains(r, p, k):
    network = shatter.network("tt", d=2, r=r, p=p)
    assert decide(network, factors=random_factors(k, network)).verdict == "shattered"


def test_thresholds_can_lift_a_refutation():
    network, square = shatter.network("matrix", d=2, r=1), list(np.ndindex(2, 2))
    assert decide(network, indices=square).verdict == "refuted"
    assert decide(network, indices=square, thresholds=[1, 2, 3, 4]).verdict == "shattered"


@pytest.mark.parametrize("family", FAMILIES)
def test_no_verdict_contradicts_z3(family):
    """Twelve instances of each family here; `benchmarks.agreement` runs hundreds."""
    rng, answered = np.random.default_rng(0), 0
    for seed in range(12):
        network, points = random_instance(family, seed)
        result = shatter.verify(network, points, jobs=1, budget=30_000).best
        if result.verdict != "undecided":
            pattern = result.pattern or pattern_text(rng.choice([-1, 1], result.k))
            (answer,) = z3_answers(network, points, [pattern], 60)
            assert answer in (None, result.verdict == "shattered"), (family, seed)
            answered += answer is not None
    assert answered


def test_annealing_finds_one_box_for_given_indices():
    effort = Effort(np.random.default_rng(0), Stop())
    sparse = Fitter(LARGE, shatter.points(LARGE, indices=CASES / "tt-3-3-6-k52.indices.csv"))
    assert shatter.check(annealed_certificate(sparse, 20.0, effort)).k == 52


def test_anchors_give_one_box_for_random_entries_of_a_train():
    network, rng = shatter.network("tt", d=4, r=5, p=6), np.random.default_rng(11)
    rows = np.transpose(np.unravel_index(rng.permutation(network.entries)[:171], network.shape))
    found = shatter.verify(network, shatter.points(network, indices=rows), jobs=1, budget=1500)
    assert found.verdict == "shattered"


def test_loose_entries_of_a_sparse_matrix_are_pinned_as_they_come():
    network, rng = shatter.network("matrix", d=150, r=2), np.random.default_rng(3)
    rows = np.transpose(np.unravel_index(rng.permutation(network.entries)[:230], network.shape))
    found = shatter.verify(network, shatter.points(network, indices=rows), jobs=1).best
    left, right = found.cores(pattern := rng.choice([-1, 1], 230))
    assert (np.sign((left @ right.T)[tuple(rows.T)]) == pattern).all()
    assert len(found.certificate.pinned) > 200


@pytest.mark.parametrize("share", [0.05, 1])
def test_row_products_are_right_on_sparse_rows_and_on_dense(share):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(214, 160)) * (rng.random((214, 160)) < share)
    row_products(rows, 210, gram := np.full((214, 214), np.nan))
    assert np.allclose(np.tril(gram[:210, :210]), np.tril(rows[:210] @ rows[:210].T))
