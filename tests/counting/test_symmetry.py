import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpz, fmpz_mat
from hypothesis import given, settings
from hypothesis import strategies as st

from shatter import Interrupted, count_halfspaces
from shatter.counting import regions
from shatter.counting.arrangement import read_arrangement
from shatter.counting.symmetry import finding, group, orbits
from shatter.counting.symmetry.coordinates import with_small_minors
from shatter.counting.symmetry.finding import find_symmetries
from shatter.counting.symmetry.proof import SymmetryCheck
from shatter.counting.vectors import essential, minor_bound
from shatter.counting.walk import tree, walker
from shatter.counting.walk.modular import nth_prime
from shatter.counting.walk.walker import ModularVectors
from shatter.model.errors import LimitError
from shatter.runtime.stopping import Stop, current_stop
from tests.support import arrangements as known
from tests.support.arrangements import disguised, whitney_by_subsets, with_exponents
from tests.support.ctrl_c import press_ctrl_c


def group_of(rows):
    vectors = essential(read_arrangement(rows, False).vectors)
    residues = ModularVectors(vectors, len(vectors[0]), 0, minor_bound(vectors))
    return find_symmetries(vectors, lambda: residues, 10, Stop())


def start_from_rank(patch, rank):
    """Make every count use its symmetries, and walk from flats of this rank. Returns the layers used."""
    layers = []

    def choose_layer(walker, group, census, schedule):
        while census.layer.rank < min(rank, census.rank - 3) and orbits._rise(
            walker, group, census, schedule
        ):
            pass
        layers.append(census.layer)

    patch.setattr(regions, "_WORTH_SYMMETRY", -(10**18))
    patch.setattr(regions, "_SHORTEST_SEARCH", 5)
    patch.setattr(regions, "_pays", lambda *_: True)
    patch.setattr(orbits, "choose_layer", choose_layer)
    return layers


def whitney(points, thresholds=None, **options):
    return count_halfspaces(points, thresholds=thresholds, polynomial=True, **options).whitney


def cross_polytope(d):
    return [(1, *row) for row in np.vstack([np.eye(d, dtype=int), -np.eye(d, dtype=int)]).tolist()]


CLIQUE_ON_A_CYCLE = known.graphic([*itertools.combinations(range(7), 2), (6, 7), (7, 8), (8, 0)])
CLIQUE_ON_A_PATH = known.graphic([*itertools.combinations(range(4), 2), (3, 4), (4, 0)])


@pytest.mark.parametrize(
    ("rows", "order"),
    [
        (known.threshold(5), 2**5 * 720),
        (known.resonance(5), 720),
        (known.braid(7), 5040),
        (known.type_d(4), 576),
        (known.type_f4(), 1152),  # half of them exchange long and short roots
        (known.type_e(6), 51_840),
        (cross_polytope(5), 3840),
        ([(1, *row) for row in itertools.permutations(range(4))], 48),
        (CLIQUE_ON_A_CYCLE, 120 * 2 * 6),  # a crowded subspace, for which equal shares have no position
        (CLIQUE_ON_A_PATH, 8),
    ],
)
def test_the_whole_group_is_found_in_any_disguise(rows, order):
    for seed, spread in enumerate((1, 9, 10**15)):
        assert group_of(disguised(rows, seed=seed, spread=spread)[0]).order == order


def test_the_group_is_found_with_square_roots_and_in_raw_units():
    assert group_of(known.type_h(4)).order == 7200
    assert group_of(np.array(known.resonance(5), object) * [10**9 + 7, 3**30, 1, 7**20, 2**60]).order == 720


def test_random_points_have_no_group():
    assert group_of(np.random.default_rng(0).normal(size=(20, 5))) is None


def test_what_only_looks_symmetric_is_not_merged(monkeypatch):
    """Doubles cannot see the nudge, so only the exact check stands between it and the count of the cube."""
    rows = [list(row) for row in known.threshold(4)]
    rows[5][2] += Fraction(1, 10**30)
    plain = whitney(rows)
    layers = start_from_rank(monkeypatch, 2)
    assert whitney(rows) == plain != whitney(known.threshold(4)) and layers[0].rank == 2
    monkeypatch.setattr(finding, "SymmetryCheck", lambda *_: lambda images: True)
    assert group_of(rows).order == 2**4 * 120


def test_a_symmetry_modulo_one_prime_is_not_enough():
    vectors = [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1), (1, 1 + nth_prime(0), 5)]
    residues, swap = ModularVectors(vectors, 3, 0, minor_bound(vectors)), np.array([1, 0, 2, 3, 4])
    primes = residues.primes
    assert SymmetryCheck(residues.modulo(primes[:1]), primes[:1])(swap)
    assert not SymmetryCheck(residues.modulo(primes), primes)(swap)
    assert not SymmetryCheck(residues.modulo(primes), primes)(np.array([0, 0, 2, 3, 4]))


@st.composite
def symmetric_sets(draw):
    """Unions of orbits under a signed permutation, with repeats and any rank, and perhaps thresholds."""
    d = draw(st.integers(3, 6))
    entries = st.lists(st.integers(-1, 2), min_size=d, max_size=d)
    order, signs = (
        draw(st.permutations(range(d))),
        draw(st.lists(st.sampled_from([1, -1]), min_size=d, max_size=d)),
    )
    rows, thresholds = [], []
    for row in draw(st.lists(entries, min_size=2, max_size=6)):
        orbit = [row]
        while (row := [sign * row[i] for i, sign in zip(order, signs)]) != orbit[0]:
            orbit.append(row)
        if len(rows) + len(orbit) <= 12:
            rows, thresholds = rows + orbit, thresholds + [draw(st.integers(-1, 1))] * len(orbit)
    return rows, draw(st.sampled_from([None, thresholds]))


@settings(derandomize=True, deadline=None, max_examples=80, database=None)
@given(symmetric_sets(), st.integers(1, 3), st.integers(0, 99))
def test_polynomials_equal_whitneys_sum_with_and_without_symmetry(arrangement, rank, seed):
    expected, hidden = whitney_by_subsets(*arrangement), disguised(*arrangement, seed=seed)
    plain = count_halfspaces(hidden[0], thresholds=hidden[1], polynomial=True)
    assert (plain.whitney, plain.count) == (expected, sum(expected))
    with pytest.MonkeyPatch.context() as patch:
        start_from_rank(patch, rank)
        assert whitney(*hidden) == expected


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize(
    ("rows", "exponents"),
    [
        (known.braid(7), range(1, 7)),
        (known.type_b(6), range(1, 12, 2)),
        (known.type_e(6), (1, 4, 5, 7, 8, 11)),
        (CLIQUE_ON_A_CYCLE[:21] + known.braid(9)[-1:], (*range(1, 7), 1)),
    ],
)
def test_the_walk_may_start_from_any_rank(monkeypatch, rows, exponents, rank):
    layers = start_from_rank(monkeypatch, rank)
    monkeypatch.setattr(tree, "_PIECE", 10**5)
    assert whitney(disguised(rows)[0]) == with_exponents(*exponents)
    assert layers[-1].rank == rank


def test_missed_merges_cost_no_exactness(monkeypatch):
    layers, chain_of = start_from_rank(monkeypatch, 3), group.chain_of
    expected = whitney(known.threshold(5))

    def with_random_scores(found):
        marks = chain_of(found).marks
        return chain_of(found)._replace(
            marks=np.random.default_rng(0).integers(99, size=marks.shape, dtype=marks.dtype)
        )

    monkeypatch.setattr(orbits, "chain_of", with_random_scores)
    assert whitney(known.threshold(5)) == expected and sum(expected) == 94_572
    assert len(layers[1].weights) > 3 * len(layers[0].weights) and layers[1].denominator > 1


@pytest.mark.parametrize("rank", [1, 3])
def test_flats_are_exact_with_many_small_primes(monkeypatch, rank):
    rows = disguised(known.type_d(6))[0]
    primes = [p for p in range(200_001, 400_000, 2) if fmpz(p).is_prime()]
    monkeypatch.setattr(walker, "nth_prime", primes.__getitem__)
    monkeypatch.setattr("shatter.counting.symmetry.coordinates._ONE_PRIME", math.inf)
    layers = start_from_rank(monkeypatch, rank)
    assert whitney(rows) == with_exponents(1, 3, 5, 7, 9, 5) and layers[-1].rank == rank


@pytest.mark.parametrize("seed", range(5))
def test_no_minor_exceeds_the_bound_of_the_small_form(seed):
    rows = np.random.default_rng(seed).integers(-3, 4, (8, 4)).tolist()
    vectors = essential(read_arrangement(disguised(rows, spread=10**15)[0], False).vectors)
    bound, small = with_small_minors(vectors)
    minors = [
        [fmpz_mat(subset).det() for subset in itertools.combinations(each, 4)] for each in (small, vectors)
    ]
    assert max(map(abs, minors[0])) <= bound < minor_bound(vectors)
    assert [minor == 0 for minor in minors[0]] == [minor == 0 for minor in minors[1]]


@pytest.mark.parametrize(
    ("rows", "count"),
    [
        (known.resonance(7), 347_326_352),
        (known.threshold(7), 8_378_070_864),
        (known.resonance(8), 419_172_756_930),
        (known.threshold(8), 17_561_539_552_946),
        (known.type_e(8), 696_729_600),
        (known.braid(15), math.factorial(15)),
        (cross_polytope(18), 2 * 3**18 - 2**18),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_published_counts(rows, count):
    assert count_halfspaces(disguised(rows)[0], timeout=60).count == count


def slice_rank_four(patch, most):
    patch.setattr(orbits, "MOST_FLATS", most)
    patch.setattr(orbits, "_COVERS_IN_A_PIECE", 1)
    patch.setattr(orbits, "_slices_for", lambda census: 2 if census.layer.rank == 3 else 1)
    patch.setattr(tree.WalkEstimate, "seconds", property(lambda self: Fraction(10 ** (4 - self.layer.rank))))
    patch.setattr(tree, "_PROBING_SECONDS", 0)


def test_a_slice_that_a_worker_cut_short_is_not_taken_for_whole(monkeypatch):
    slice_rank_four(monkeypatch, 300)
    monkeypatch.setattr(orbits, "walk_tree", lambda *_: None)
    result = count_halfspaces(known.resonance(7))
    assert result.lower < 347_326_352 < result.upper


def test_no_walk_starts_too_far_below_the_top_when_the_group_is_lost(monkeypatch, tmp_path):
    path, rows = tmp_path / "state.json", known.braid(7)
    layers = start_from_rank(monkeypatch, 1)
    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        patch.setattr(regions, "walk_tree", lambda *_: press_ctrl_c())
        whitney(rows, out=path)
    monkeypatch.setattr(finding, "find_symmetries", lambda *_: None)
    monkeypatch.setattr(regions, "DEEPEST", 4)
    monkeypatch.setattr(regions, "walk_tree", lambda *a: (layers.append(a[1].layer), tree.walk_tree(*a)))
    assert whitney(rows, resume=path) == with_exponents(*range(1, 7))
    assert [layer.rank for layer in layers] == [1, 0]


@pytest.mark.parametrize("most", [55, 300])
def test_a_layer_that_is_too_large_is_walked_in_slices_and_resumed(monkeypatch, tmp_path, most):
    slice_rank_four(monkeypatch, most)
    path, shares = tmp_path / "state.json", []
    with pytest.raises(Interrupted) as stop:
        whitney(known.resonance(7), out=path, progress=lambda share: share and press_ctrl_c())
    assert stop.value.result.lower < 347_326_352 < stop.value.result.upper
    assert sum(whitney(known.resonance(7), resume=path, progress=shares.append)) == 347_326_352
    assert (shares[0], shares[-1]) == (0.5, 1) and (len(shares) == 2) == (most == 300)


def test_a_count_of_years_is_refused_in_spite_of_its_symmetry():
    with pytest.raises(LimitError, match="years"):
        count_halfspaces([[t**power for power in range(12)] for t in range(-150, 151)])


@pytest.mark.parametrize("rank", [0, 2, 4])
def test_a_count_goes_on_from_wherever_it_was_stopped(monkeypatch, tmp_path, rank):
    start_from_rank(monkeypatch, rank)
    monkeypatch.setattr(tree, "_PIECE", {0: 10**7, 2: 10**5, 4: 10**4}[rank])
    monkeypatch.setattr(orbits, "_COVERS_IN_A_PIECE", 1)
    steps = itertools.count(1)

    def now_and_then_press_ctrl_c(_):
        if next(steps) % (5 if rank else 20) == 0 and not current_stop().due():
            press_ctrl_c()

    monkeypatch.setattr("shatter.counting.checkpoint.CheckpointFile.write_if_due", now_and_then_press_ctrl_c)
    path, intervals, result = tmp_path / "state.json", [], None
    while result is None:
        try:
            result = whitney(known.threshold(6), out=path, resume=path if intervals else None, jobs=1)
        except Interrupted as stop:
            intervals.append((stop.result.lower, stop.result.upper))
    lower, upper = zip(*intervals)
    assert sum(result) == 15_028_134 and len(intervals) > 2
    assert list(lower) == sorted(lower) and lower[0] < lower[-1] <= sum(result) <= min(upper) < upper[0]


def test_no_symmetry_is_sought_where_one_exact_elimination_would_be_long(monkeypatch):
    """FLINT cannot be stopped, so it would hold up a timeout, or the refusal of a count that is too long."""
    from shatter.counting.symmetry import finding
    from shatter.runtime.stopping import Stop

    monkeypatch.setattr(finding, "as_doubles", lambda _: pytest.fail("it was started"))
    vectors = list(map(tuple, np.random.default_rng(0).integers(-9, 10, (450, 300)).tolist()))
    assert finding.find_symmetries(vectors, None, 60.0, Stop()) is None
