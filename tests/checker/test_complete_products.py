"""A complete product or orders leaf refutes just the patterns that no cores give."""

import itertools
import random
from dataclasses import replace

import numpy as np
import pytest

import shatter
from shatter.checker.evaluator import Evaluator
from shatter.model.network import Network
from shatter.model.vector import Vector
from shatter.search.product_leaf import product_leaf
from tests.conftest import CASES
from tests.support.certificates import accepted_by_referee
from tests.support.judging import judged
from tests.support.mutations import as_content, check_mutants
from tests.support.oracles import z3_answers

RANK_ONE = shatter.network("rank-one", d=2, p=4)


def random_problem(seed):
    """Shuffled modes, a scalar core and a bond of size 1. Some directions repeat, with any multiple."""
    rng = np.random.default_rng(seed)
    network = Network(((3,), (3, 1), (0,), (2,)), (2, 0, 1), (*rng.choice([1, 2, 2, 3], 3).tolist(), 1))
    k = int(rng.integers(2, 12))
    vectors = [rng.integers(1, 999, (k, size)) * rng.choice([-1, 1], (k, size)) for size in network.shape]
    rows = [each[rng.integers(0, k, k)] * rng.choice([-2, 1, 3], (k, 1)) for each in vectors]
    return network, shatter.points(network, factors=np.hstack(rows))


@pytest.mark.parametrize("seed", range(12))
def test_no_pattern_that_cores_give_is_refuted(seed):
    network, points = random_problem(seed)
    evaluator = Evaluator(network, points)
    leaf = product_leaf(network, points, 1.0)
    assert leaf.complete
    lower, upper = judged(network, points, {}, leaf)
    assert lower == upper
    for theta in np.random.default_rng(seed).integers(-999, 1000, (25, network.parameters)):
        signs = np.sign(evaluator.values(Vector.of(theta))).astype(np.int8)
        assert not leaf.tally(evaluator, signs).refuted


@pytest.mark.parametrize("seed", range(12))
def test_a_part_that_lacks_a_pattern_is_not_complete(seed):
    network, points = random_problem(seed)
    leaf = product_leaf(network, points, 1.0)
    for part, own in enumerate(getattr(leaf, "realisers", ())):
        if len(own) > 1:
            # The negative of another realiser takes the last one's place, so the list is as long as it was.
            lacking = (*own[:-1], tuple(-value for value in own[0]))
            short = replace(leaf, realisers=(*leaf.realisers[:part], lacking, *leaf.realisers[part + 1 :]))
            assert judged(network, points, {}, short) is None
            assert judged(network, points, {}, replace(short, complete=None))[1] == 2 ** len(points)


def test_z3_realises_no_pattern_that_is_refuted():
    network = shatter.network("rank-one", d=2, p=2)
    points = shatter.points(network, factors=np.random.default_rng(0).integers(-9, 10, (5, 4)))
    proved = shatter.count(network, points).evidence
    patterns = random.Random(0).sample(list(itertools.product((-1, 1), repeat=5)), 12)
    verdicts = [proved.verdict_on(np.array(pattern)) for pattern in patterns]
    truths = z3_answers(network, points, [["+-"[s < 0] for s in each] for each in patterns], 200)
    compared = {(verdict, truth) for verdict, truth in zip(verdicts, truths) if truth is not None}
    assert compared == {("realised", True), ("refuted", False)}


def test_points_in_general_position_are_counted_and_refuted_with_no_tree():
    points = shatter.points(RANK_ONE, factors=CASES / "random-2-4-k12.factors.csv")
    counted = shatter.count(RANK_ONE, points).evidence
    assert (counted.tally.lower, counted.tally.upper, counted.certificate.leaves) == (3884, 3884, 1)
    content = as_content(counted.certificate)
    assert content["version"] == 3 and accepted_by_referee(content) == ("refuted", 3884, 3884)
    check_mutants(content, 3)

    refuted = shatter.verify(RANK_ONE, points).best
    assert (refuted.verdict, refuted.certificate.leaves) == ("refuted", 1)
    alone = shatter.realise(RANK_ONE, refuted.pattern, points)
    assert (alone.verdict, alone.culprits) == ("refuted", tuple(range(12)))
    assert shatter.realise(RANK_ONE, "+" * 12, points).verdict == counted.verdict_on(np.ones(12, np.int8))


def test_a_product_that_refutes_nothing_needs_no_new_version():
    points = shatter.points(RANK_ONE, factors=CASES / "rank-one-2-4-k12.factors.csv")
    content = as_content(shatter.verify(RANK_ONE, points).best.certificate)
    assert content["verdict"] == "shattered" and content["version"] < 3


@pytest.mark.parametrize("gap", [1e-2, 1e-9])
def test_on_raw_data_a_product_refutes_only_if_rounding_cannot_matter(gap):
    network = shatter.network("rank-one", d=3, p=2)
    data = np.random.default_rng(0).random((12, 2))
    data[1, 0] = data[0, 0] + gap
    tally = shatter.count(network, shatter.points(network, data=data)).evidence.tally
    assert tally.upper == (tally.lower if gap > 1e-3 else 2**12)
