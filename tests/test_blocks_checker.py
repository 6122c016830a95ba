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
from tests.oracles import cores_at, random_blocks, values_at
from tests.test_checker import OPEN, accepted, ball, box, document, identity, product, rank, under
from tests.test_exact import random_points


def net(cores, output, sizes, blocks=None, constants=None):
    optional = {"blocks": blocks, "constants": constants}
    return {"cores": cores, "output": output, "sizes": sizes} | {k: v for k, v in optional.items() if v}


def claim(network, rows, leaf, signs="", kind="indices", **more):
    return document(network, kind, rows, under(signs, leaf), **more) | {"version": 2}


def square(pairs, point=0):
    return {"rule": "square", "point": point, "pairs": pairs}


def scaled(constant):
    """F = constant × θ."""
    return net([[0], []], [0], [1], constants=[[1, [constant]]])


def pins(network, rows, **more):
    return claim(network, rows, OPEN, pinned=[[row, 1] for row in range(len(rows))], **more)


OUTER = net([[0], [1]], [0, 1], [2, 2], [0, 0])  # a aᵀ
CUBE = net([[0], [1], [2]], [0, 1, 2], [2, 2, 2], [0, 0, 0])
SQUARED = net([[0], [0]], [0], [1], [0, 0])  # a²
GRAM = net([[0, 2], [1, 2]], [0, 1], [2, 2, 2], [0, 0])  # A Aᵀ
CHAIN = net([[0, 2], [2, 1]], [0, 1], [2, 2, 2], [0, 0])  # A A
BORN = net([[0, 2], [1, 2], [0, 3], [1, 3]], [0, 1], [2, 2, 2, 2], [0, 1, 0, 1])
WEIGHTED = net([[0, 2], [1, 2], [2]], [0, 1], [2, 2, 2], [0, 0, 1])
CURVED = net([[0, 1], [0, 1], [1]], [0], [1, 2], [0, 0, 1], [[1, [1, -1]]])  # a² − b²
REFUTED, SHATTERED = {"verdict": "refuted"}, {"verdict": "shattered"}
SYMMETRY = identity([[1, [0]], [1, [1]]])
PARTS = product([0, 1], [[[1, 1], [1, -1]], [[1, 1], [1, -1]]])


def weights(*values):
    return WEIGHTED | {"constants": [[1, list(values)]]}


# Each has a valid certificate, and one that differs from it by the fault that the name gives.
PAIRS = {
    "a pin on a square": (pins(OUTER, [[0, 1]]), pins(OUTER, [[0, 0]])),
    "pins on equal entries": (pins(CUBE, [[0, 0, 1], [0, 1, 1]]), pins(CUBE, [[0, 0, 1], [0, 1, 0]])),
    "pins with equal parities": (pins(CUBE, [[0, 0, 0], [1, 1, 1]]), pins(CUBE, [[0, 0, 0], [0, 1, 1]])),
    "a pin by an axis that is a bond once": (pins(GRAM, [[0, 1]]), pins(CHAIN, [[0, 1]])),
    "a pin at even degree": (
        pins(CUBE, [[1, 2, 3, 4, 5, 6]], kind="factors"),
        pins(OUTER, [[1, 2, 3, 4]], kind="factors"),
    ),
    "a pin by a constant's axis": (
        pins(net([[0], [1]], [0, 1], [2, 2], constants=[[1, [1, 1]]]), [[0, 0], [1, 0]]),
        pins(net([[0], [1]], [0, 1], [2, 2], constants=[[1, [1, 1]]]), [[0, 0], [0, 1]]),
    ),
    "a pin on a Born machine": (pins(BORN | {"blocks": [0, 1, 0, 2]}, [[0, 1]]), pins(BORN, [[0, 1]])),
    "a product over a shared block": tuple(
        claim(OUTER | {"blocks": blocks}, [[0, 1], [1, 0]], PARTS, **SHATTERED) for blocks in ([0, 1], [0, 0])
    ),
    "orders over a shared block": tuple(
        claim(
            OUTER | {"blocks": blocks},
            [[1, 0, 1, 1], [1, 1, 1, 0]],
            {"rule": "orders", "degrees": [1, 1]},
            kind="factors",
            **SHATTERED,
        )
        for blocks in ([0, 1], [0, 0])
    ),
    # F = a₀a₁ ∓ a₁a₀, where each use alone has a derivative that is not zero.
    "a box that takes one use": tuple(
        claim(OUTER, [[0, 1, sign, 0]], box([1, 0], [0, 1]), kind="dense", **SHATTERED) for sign in (1, -1)
    ),
    "a rank that takes one use": tuple(
        claim(OUTER, [[0, 1, sign, 0]], rank([1, 0], [1]), kind="dense", **SHATTERED) for sign in (1, -1)
    ),
    "a ball that takes one use": tuple(
        claim(OUTER, [[0, 1, sign, 0]], ball([8, 0], {1: 1}), kind="dense", **SHATTERED) for sign in (1, -1)
    ),
    "a ball around a threshold that a square cannot reach": tuple(
        claim(SQUARED, [[0]], ball([141], {0: 3}, 100), thresholds=[t], **SHATTERED) for t in (2, -2)
    ),
    "a ball around the zero of a square": tuple(
        claim(network, [[0]], ball([0], {0: 1}), thresholds=[1], **SHATTERED)
        for network in (scaled(1), SQUARED)
    ),
    # The first value is at its threshold, and the second is at that or at 0.
    "a ball that mixes thresholds with zeros": tuple(
        claim(net([[0]], [0], [2]), [[0], [1]], ball([40, x], {0: 1, 1: 1}), thresholds=[40, 30], **SHATTERED)
        for x in (30, 0)
    ),
    "a ball that leaves out a constant": tuple(
        claim(scaled("1/3"), [[0]], ball([x], {0: 1}), thresholds=[10], **SHATTERED) for x in (30, 10)
    ),
    "a block listed for each use": tuple(claim(OUTER, [[0, 1]], box(x), "+") for x in ([1, 1], [1, 1, 1, 1])),
    "the degree counted in blocks": tuple(
        claim(SQUARED, [[0]], box([3], q=2), sign, thresholds=[3]) for sign in "-+"
    ),
    "the degree counting a constant": tuple(
        claim(scaled(1), [[0]], box([3], q=2), sign, thresholds=[1]) for sign in "+-"
    ),
    "a constant's denominator lost": tuple(
        claim(scaled("1/3"), [[0]], box([2]), sign, thresholds=[1]) for sign in "-+"
    ),
    "a constant's sign lost": tuple(claim(scaled(-1), [[0]], box([1]), sign) for sign in "-+"),
    # From (a, b) = (3, 2), b moves to 2 ± 1/8, or to 2 ± 10, where both values are negative.
    "a remainder in which a constant cancels": tuple(
        claim(CURVED, [[0]], box([24, 16], [0, -step], q=8), thresholds=["49/10"], **SHATTERED)
        for step in (1, 80)
    ),
    "a rank through a zero constant": tuple(
        claim(scaled(c), [[0]], rank([], [0]), **SHATTERED) for c in (1, 0)
    ),
    "a rank whose pairs a constant unbalances": tuple(
        claim(CURVED | {"constants": [[1, c]]}, [[0]], rank([1, 1], [0]), **SHATTERED)
        for c in ([1, -1], [1, 1])
    ),
    "a symmetry that is not there": tuple(
        claim(network, [[0, 1], [1, 0]], SYMMETRY, "+-", **REFUTED) for network in (GRAM, CHAIN)
    ),
    "a tie kept by merged cores": tuple(
        claim(GRAM, [[0, 1], [1, 0]], SYMMETRY | more, "+-", **REFUTED) for more in ({}, {"groups": [0, 1]})
    ),
    "an identity without the constant's denominator": tuple(
        claim(
            net([[0], [0], []], [0], [1], [0, 0, 1], [[1, ["1/4"]]]),
            [[0]],
            identity([[c, [0]]], [[[1, [0]]]]),
            "-",
            **REFUTED,
        )
        for c in (4, 1)
    ),
    "a square off the diagonal": tuple(
        claim(GRAM, [row], square([[0, 1]]), "-", **REFUTED) for row in ([1, 1], [0, 1])
    ),
    "a square of different blocks": tuple(
        claim(GRAM | {"blocks": b}, [[0, 0]], square([[0, 1]]), "-", **REFUTED) for b in ([0, 0], [0, 1])
    ),
    "a square with a positive sign": tuple(
        claim(GRAM, [[0, 0]], square([[0, 1]]), s, **REFUTED) for s in "-+"
    ),
    "a square at a free point": tuple(
        claim(GRAM, [[0, 0]], square([[0, 1]]), s, **REFUTED) for s in ("-", "")
    ),
    "a square below a threshold": tuple(
        claim(GRAM, [[0, 0]], square([[0, 1]]), "-", thresholds=[t], **REFUTED) for t in (-1, 1)
    ),
    "a square whose copies meet": tuple(
        claim(network, [[0, 0]], square([[0, 1]]), "-", **REFUTED) for network in (GRAM, CHAIN)
    ),
    "a square with crossed pairs": tuple(
        claim(BORN, [[0, 1]], square([[0, 2], x]), "-", **REFUTED) for x in ([1, 3], [3, 1])
    ),
    "a square with a core twice": tuple(
        claim(network, [[0]], square(pairs), "-", **REFUTED)
        for network, pairs in ((SQUARED, [[0, 1]]), (net([[0]], [0], [1]), [[0, 0]]))
    ),
    "a square with a free weight": tuple(
        claim(x, [[0, 0]], square([[0, 1]]), "-", **REFUTED) for x in (weights(1, 0), WEIGHTED)
    ),
    "a square with a negative weight": tuple(
        claim(weights(1, c), [[0, 0]], square([[0, 1]]), "-", **REFUTED) for c in (2, -2)
    ),
    "a square with two vectors": tuple(
        claim(GRAM, [[1, -2, 1, x]], square([[0, 1]]), "-", kind="factors", **REFUTED) for x in (-2, 2)
    ),
    "a square with a negative factor": tuple(
        claim(BORN, [[1, 2, 1, x]], square([[0, 2], [1, 3]]), "-", kind="factors", **REFUTED) for x in (2, -2)
    ),
    "a square with a negative dense entry": tuple(
        claim(BORN, [[1, 2, 1, x]], square([[0, 2], [1, 3]]), "-", kind="dense", **REFUTED) for x in (2, -2)
    ),
    "a square of two modes on a dense point": tuple(
        claim(network, [[0, 1, 0, 0]], square(pairs), "-", kind="dense", **REFUTED)
        for network, pairs in ((BORN, [[0, 2], [1, 3]]), (GRAM, [[0, 1]]))
    ),
    "a square of a mode and a bond": tuple(
        claim(net([[0], [1]], output, [2, 2], [0, 0]), [[0] * len(output)], square([[0, 1]]), "-", **REFUTED)
        for output in ([0, 1], [0])
    ),
    "blocks in version 1": tuple(claim(OUTER, [[0, 0]], OPEN) | {"version": n} for n in (2, 1)),
}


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
    assert {name for name, rule in RULES.items() if rule.needs_plain} == {"product", "orders"}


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
