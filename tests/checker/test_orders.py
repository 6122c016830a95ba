"""The orders leaf: its count, the cores that it hands out, and the commands that use it."""

import itertools
import json
import random
from fractions import Fraction

import numpy as np
import pytest

import shatter
from shatter.certificates.encoding import encode_certificate
from shatter.certificates.partial_tree import claimed_tally
from shatter.certificates.realiser import Realiser
from shatter.checker.certificate import Certificate
from shatter.checker.conclusion import Conclusion
from shatter.checker.reading import read_certificate
from shatter.checker.rules.orders import Orders
from shatter.counting.dichotomies import dichotomies
from shatter.model.network import Network
from shatter.model.points import Points
from tests.conftest import STORED
from tests.support.certificates import accepted, accepted_by_referee
from tests.support.damage import damaged, outcome
from tests.support.judging import judged
from tests.support.mutations import check_mutants
from tests.support.plain_evaluation import plain_signs

EXAMPLE = STORED / "orders.json"


def random_curves(rng, k):
    """Rank one with shuffled modes, a scalar core and bonds of size 1, on rational multiples of any sign."""
    network = Network(((3,), (3, 1, 4), (0,), (4, 2)), (2, 0, 1), (*rng.choices([1, 2, 3, 4], k=3), 1, 1))
    rows = [[] for _ in range(k)]
    for size in network.shape:
        for row, n in zip(rows, rng.sample(range(-20, 20), k)):
            multiple = Fraction(rng.choice([-3, -1, 2, 10**20]), rng.randint(1, 3))
            row += [multiple * Fraction(n, 6) ** power for power in range(size)]
    leaf = Orders(tuple(min(size, k) - 1 for size in network.shape))
    return network, Points("factors", network.shape, np.array(rows, object), (0,) * k), leaf


def all_patterns(points):
    """The products of the modes' half-space dichotomies, which know nothing of curves."""
    reached = {(1,) * len(points)}
    for span in points.spans:
        own = [[1 if c == "+" else -1 for c in each.pattern] for each in dichotomies(points.rows[:, span])]
        reached = {tuple(a * b for a, b in zip(s, t)) for s in reached for t in own}
    return reached


@pytest.mark.parametrize("k", range(1, 9))
def test_the_leaf_counts_all_the_patterns_of_the_network(k):
    for seed in range(4):
        network, points, leaf = random_curves(rng := random.Random(10 * k + seed), k)
        signs = {i: rng.choice([-1, 1]) for i in rng.sample(range(k), rng.randint(0, k) * (seed > 0))}
        expected = sum(all(each[i] == s for i, s in signs.items()) for each in all_patterns(points))
        assert judged(network, points, signs, leaf) == (expected, 2**k)


@pytest.mark.parametrize("seed", range(12))
def test_every_counted_pattern_has_cores_and_the_open_one_has_none(seed):
    network, points, leaf = random_curves(rng := random.Random(seed), k := 2 + seed % 6)
    leaf = Orders(tuple(rng.choice([degree, degree // 2]) for degree in leaf.degrees))
    certificate = Certificate(network, points, ((k - 1, -1),)[: seed % 2], (leaf,), "undecided")
    tally, realiser, realised = claimed_tally(certificate), Realiser(certificate), 0
    for pattern in itertools.product((-1, 1), repeat=k):
        if cores := realiser.cores(np.array(pattern)):
            assert tuple(plain_signs(network, points, cores.theta.dense(network.parameters))) == pattern
            realised += 1
    assert realised == tally.lower
    assert realised == 2**k or realiser.cores(Conclusion(certificate, tally).open_pattern()) is None


def test_a_large_record_gives_cores_for_random_patterns():
    (path,) = (STORED.parents[1] / "witnesses" / "records").glob("rank-one-6-2-*")
    certificate = read_certificate(path)
    realiser, points = Realiser(certificate), certificate.points
    for pattern in np.random.default_rng(0).choice([-1, 1], (50, len(points))):
        left, right = realiser.cores(pattern).integers
        assert (np.sign((points.rows[:, :6] @ left) * (points.rows[:, 6:] @ right)) == pattern).all()


def test_the_stored_certificate_stays_valid():
    content = json.loads(EXAMPLE.read_text())
    assert accepted(content) == accepted_by_referee(content) == ("shattered", 2**6, 2**6)
    assert encode_certificate(read_certificate(EXAMPLE)) == EXAMPLE.read_bytes()


def test_mutants_of_the_stored_certificate():
    check_mutants(json.loads(EXAMPLE.read_text()), 25)


def test_damaged_copies_of_the_stored_certificate():
    rng = random.Random(0)
    assert sum(outcome(damaged(rng, EXAMPLE.read_bytes())) for _ in range(500)) < 50


def test_only_a_file_that_uses_the_rule_has_version_2():
    versions = [
        json.loads(encode_certificate(read_certificate(STORED / name)))["version"]
        for name in ("product.json", "orders.json")
    ]
    assert versions == [1, 2]


def test_verify_and_count_use_the_leaf_for_points_on_curves():
    stored = read_certificate(EXAMPLE)
    points = shatter.points(stored.network, factors=stored.points.rows * Fraction(-2, 3))
    for result in (
        shatter.verify(stored.network, points).best,
        shatter.count(stored.network, points).evidence,
    ):
        assert (result.verdict, [type(node) for node in result.certificate.tree]) == ("shattered", [Orders])


def test_points_that_miss_a_pattern_are_still_refuted():
    network = shatter.network("rank-one", shape=(3, 2))
    points = shatter.points(network, factors=[[1, t, t * t, 1, t] for t in range(5)])
    assert shatter.verify(network, points, jobs=1).verdict == "refuted"


def test_a_small_file_cannot_ask_for_too_many_factors():
    k, network = 33, shatter.network("rank-one", d=32, p=2)
    points = shatter.points(network, factors=[[t**n for n in range(32)] * 2 for t in range(k)])
    with pytest.raises(shatter.InputError, match="past the limit"):
        shatter.check(Certificate(network, points, (), (Orders((31, 31)),), "shattered"))
