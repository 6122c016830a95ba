"""Random evidence near the edge of each rule: the checker agrees with the referee's, and with brute force."""

import itertools
import random
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

from shatter.checker import bitsets
from shatter.checker.parity import independent_rows
from shatter.checker.rules.box import Box
from shatter.checker.rules.identity import Identity
from shatter.checker.rules.product import Product
from shatter.model.arithmetic import clear_denominators
from shatter.model.network import Network
from shatter.model.points import KINDS, Points
from shatter.model.vector import Vector
from tests.support.judging import judged
from tests.support.plain_evaluation import (
    plain_jacobian,
    plain_signs,
    plain_values,
    random_network,
    random_points,
)


def random_box(rng, kind):
    """Thresholds at or near the values, and moves along the pseudo-inverse that may be too long."""
    network, q = random_network(rng), rng.choice([1, 7, 64])
    points = random_points(rng, network, kind, rng.randint(1, 4), False)
    theta = [rng.randint(-40, 40) * (rng.random() < 0.9) for _ in range(network.parameters)]
    free = sorted(rng.sample(range(len(points)), rng.randint(0, len(points))))
    jacobian, moves, step = plain_jacobian(network, points, theta), np.zeros((0, len(theta)), int), 1
    if free:
        inverse = np.linalg.pinv(jacobian[free].astype(float)).T
        step = rng.choice([2, 5, 12, 30]) / (np.abs(inverse).max() or 1)
        moves = np.rint(inverse * step).astype(int)
    unit, noise = Fraction(int(step) + 1, 20 * q ** len(network.cores)), rng.choice([0, 3, 15])
    gaps = [unit * rng.randint(-w, w) for w in (noise if i in free else 80 for i in range(len(points)))]
    values = plain_values(network, points, [Fraction(x, q) for x in theta])
    points = Points(kind, points.shape, points.rows, tuple(v - gap for v, gap in zip(values, gaps)))
    fixed = {i: 1 if gap > 0 else -1 for i, gap in enumerate(gaps) if i not in free}
    tight = not any(gaps[i] for i in free)
    return network, points, fixed, np.array(theta, object), moves.astype(object), q, tight


@pytest.mark.parametrize("kind", KINDS)
def test_every_corner_of_an_accepted_box_has_its_signs(kind):
    seen = Counter()
    for seed in range(200):
        network, points, fixed, theta, moves, q, tight = random_box(random.Random(seed), kind)
        counts = judged(network, points, fixed, Box(Vector.of(theta), Vector.of(moves), q))
        seen["refused" if not counts else "tight" if tight else "full size"] += bool(len(moves))
        if counts:
            assert counts == (2 ** len(moves), 2 ** len(points))
            epsilon = Fraction(1, 2**80) if tight else Fraction(1)
            for sigma in itertools.product((-1, 1), repeat=len(moves)):
                corner = (theta + epsilon * sum(s * move for s, move in zip(sigma, moves))) * Fraction(1, q)
                free = iter(sigma)
                expected = [fixed.get(i) or next(free) for i in range(len(points))]
                assert plain_signs(network, points, corner) == expected
    assert min(seen[case] for case in ("refused", "tight", "full size")) >= 10


def multiples(rng, network, kind):
    """Points of which the last is a multiple of the first, and that multiple."""
    points = random_points(rng, network, kind, 3, False)
    factor = 1 if kind == "indices" else Fraction(rng.choice([-3, -1, 2]), rng.choice([1, 5]))
    rows = points.rows[[0, 1, 0]]
    rows[2, points.spans[-1]] *= factor
    thresholds = [rng.choice([0, 0, 1, Fraction(-1, 2)]) for _ in rows]
    thresholds[2] = rng.choice([thresholds[2], *[thresholds[0] * factor] * 3])
    return Points(kind, points.shape, rows, tuple(thresholds)), factor


@pytest.mark.parametrize("kind", KINDS)
def test_no_cores_give_the_signs_of_an_accepted_identity(kind):
    seen = Counter()
    for seed in range(150):
        network = random_network(rng := random.Random(seed))
        points, factor = multiples(rng, network, kind)
        (a, b), _ = clear_denominators([abs(factor), 1])
        extra = rng.choice([(), (), (1,), (0,)])
        labels = [rng.randrange(3) for _ in network.cores]
        groups = rng.choice([None, tuple(sorted(set(labels)).index(label) for label in labels)])
        fixed = {i: rng.choice([-1, 1]) for i in range(3)}
        counts = judged(network, points, fixed, Identity(((a, (0, *extra)), (b, (2, *extra))), (), groups))
        seen[bool(counts)] += 1
        for _ in range(5 * bool(counts)):
            theta = [rng.randint(-9, 9) for _ in range(network.parameters)]
            assert plain_signs(network, points, theta) != list(fixed.values())
    assert min(seen[True], seen[False]) >= 15


def random_product(rng, k):
    """Rank one with bonds of size 1, and two cores on the first mode. No realiser is zero on a point."""
    network = Network(((0, 3), (3, 1, 4), (0,), (4, 2)), (0, 1, 2), (2, 2, 2, 1, 1))
    rows = np.array([[x for _ in range(3) for x in (1, 2 * rng.randint(-9, 9))] for _ in range(k)], object)

    def line():
        return 2 * rng.randint(-9, 9) + 1, rng.choice([-1, 1])

    parts = [
        [(*line(), 1, -1) for _ in range(3)],
        *([line() for _ in range(rng.randint(1, 4))] for _ in "bc"),
    ]
    thetas = [(*a[:2], *b, *a[2:], *c) for a, b, c in itertools.product(*parts)]
    return network, Points("factors", network.shape, rows, (0,) * k), Product((0, 1, 0, 2), parts), thetas


@pytest.mark.parametrize("k", range(1, 13))
def test_a_product_counts_the_patterns_of_its_own_cores(k):
    for seed in range(6):
        network, points, leaf, thetas = random_product(rng := random.Random(seed), k)
        patterns = {tuple(plain_signs(network, points, theta)) for theta in thetas}
        patterns |= {tuple(-s for s in pattern) for pattern in patterns}
        near = rng.choice(sorted(patterns))
        rows = rng.sample(range(k), [0, k, rng.randint(0, k)][min(seed, 2)])
        signs = {i: near[i] * rng.choice([1] * 9 + [-1]) for i in rows}
        expected = sum(all(pattern[i] == s for i, s in signs.items()) for pattern in patterns)
        pinned = tuple((i, signs.pop(i)) for i in independent_rows(network, points, rows[: seed % 2]))
        assert judged(network, points, signs, leaf, pinned) == (expected << len(pinned), 2**k)


@pytest.mark.parametrize("k", [1, 6, 7, 8, 14, 20, 21, 24])
def test_the_bitset_holds_exactly_the_reached_patterns(k):
    rng = random.Random(k)
    start, *patterns = (rng.getrandbits(k - 1) for _ in range(41))
    parts, expected = [patterns[n : n + 10] for n in range(0, 40, 10)], {start}
    stages = bitsets.reached_patterns(start, list(map(np.array, parts)), k)
    for part, reached in zip([[0], *parts], stages, strict=True):
        expected = {a ^ b for a in expected for b in part}
        bits = np.unpackbits(reached.words().astype("<u8").view(np.uint8), bitorder="little")
        assert np.flatnonzero(bits).tolist() == sorted(expected)
        asked = [*patterns, *list(expected)[:20], 0, 2 ** (k - 1) - 1]
        assert reached.holds(np.array(asked)).tolist() == [each in expected for each in asked]


@pytest.mark.parametrize("holes", [0, 1, 5])
def test_blocks_that_fill_early_hide_no_hole(holes):
    k, rng = 23, np.random.default_rng(holes)
    patterns, member = rng.integers(2 ** (k - 1), size=12), rng.random(2 ** (k - 1)) < 0.99
    missed = rng.integers(2 ** (k - 1), size=holes)
    member[missed[:, None] ^ patterns] = False
    words = np.packbits(member, bitorder="little").view("<u8")
    found = bitsets.PatternSet(k, words, listed=False).times(patterns)
    assert np.flatnonzero(~found.holds(np.arange(2 ** (k - 1)))).tolist() == sorted(missed)
