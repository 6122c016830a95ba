"""The checker on tied and constant cores. Most false certificates here would be true of the plain network."""

import itertools
import random
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import shatter
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.table import RULES
from shatter.model.points import KINDS
from shatter.model.vector import Vector
from tests.support.certificates import OPEN, accepted
from tests.support.oracles import cores_at, random_blocks, values_at
from tests.support.plain_evaluation import random_points
from tests.support.tied_pairs import (
    OUTER,
    PAIRS,
    claim,
)

# Each has a valid certificate, and one that differs from it by the fault that the name gives.


@pytest.mark.parametrize("fault", PAIRS)
def test_one_fault_makes_a_certificate_invalid(fault):
    valid, false = PAIRS[fault]
    assert accepted(valid) is not None
    assert accepted(false) is None


@pytest.mark.parametrize(
    "change",
    [
        *(
            {"blocks": x}
            for x in ([], [0], [0, 0, 0], [1, 1], [1, 0], [0, 2], [0, -1], [0, True], [0, 0.0], 0)
        ),
        {"sizes": [2, 3]},
        {"constants": [[0, [1, 2]]]},
        *(
            {"blocks": [0, 1], "constants": x}
            for x in (
                [[1, [1]]],
                [[1, [1, 2, 3]]],
                [[2, [1, 2]]],
                [[-1, [1, 2]]],
                [[1, [1, 2]], [1, [1, 2]]],
                [[1, [1, 0.5]]],
                [[1, [1, "1/0"]]],
                [[1, [1, 2], 3]],
                {"1": [1, 2]},
            )
        ),
    ],
)
def test_ill_formed_blocks_are_refused(change):
    assert accepted(claim(OUTER | change, [[0, 0]], OPEN)) is None


def test_only_the_rules_that_are_proved_for_blocks_take_them():
    assert {name for name, rule in RULES.items() if rule.needs_plain} == {"product", "orders", "subdivision"}


def true_values(network, points, theta):
    return np.array(values_at(network, points, cores_at(network, theta)), object)


@pytest.mark.parametrize("kind", KINDS)
def test_values_and_jacobians_agree_with_a_plain_sum(kind):
    for seed in range(40):
        network = random_blocks(rng := random.Random(seed))
        points = random_points(rng, network, kind, 3, True)
        theta = np.array([rng.randint(-3, 3) for _ in range(network.parameters)], object)
        evaluator, step = Evaluator(network, points), 2**200
        signs = np.sign(true_values(network, points, theta * Fraction(1, 3)))
        assert evaluator.signs(Vector.of(theta), 3).tolist() == signs.tolist()
        values, jacobian = evaluator.linearise(Vector.of(theta))
        matrix = np.zeros((3, len(theta)), object)
        matrix[jacobian.rows, jacobian.columns] = jacobian.values
        for j, unit in enumerate(np.eye(len(theta), dtype=object)):
            # The difference is a polynomial in the step, whose first coefficient is the derivative.
            moved = evaluator.values(Vector.of(theta + step * unit))
            assert not (((moved - values) // step - matrix[:, j]) % step).any()


@pytest.mark.parametrize("kind", KINDS)
def test_each_flip_negates_just_the_points_that_claim_it(kind):
    seen = 0
    for seed in range(80):
        network = random_blocks(rng := random.Random(seed))
        layout, points = network.layout, random_points(rng, network, kind, 4, False)
        theta = np.array([rng.randint(1, 99) for _ in range(network.parameters)], object)
        flips, before = [layout.flips(points, row) for row in range(4)], true_values(network, points, theta)
        for flip in set(itertools.chain(*flips)):
            flipped, seen = theta.copy(), seen + 1
            flipped[layout.negated(flip, np.arange(len(theta)))] *= -1
            expected = [-value if flip in own else value for value, own in zip(before, flips)]
            assert true_values(network, points, flipped).tolist() == expected
    assert seen > 30


def test_networks_that_differ_in_their_blocks_are_not_equal():
    plain = shatter.network("tr", d=2, r=1, p=2)
    fixed = [shatter.network(plain, fix={0: [1, x]}) for x in (1, 2)]
    assert len({plain, shatter.network(plain, tie=[0, 1]), *fixed}) == 4
    assert replace(plain, blocks=(0, 1)) == plain
