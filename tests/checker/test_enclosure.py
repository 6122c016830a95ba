"""Balls of doubles contain the exact numbers, and the ball rule passes no false leaf by them."""

import random
from fractions import Fraction

import numpy as np
import pytest

import shatter
from shatter.checker.enclosure import certain_signs, enclose
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.ball import Ball
from shatter.model.doubles import rounded
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network
from shatter.model.points import Points, row_width
from shatter.model.vector import Vector
from shatter.numerics.linear import dense_jacobian
from tests.support.oracles import random_blocks
from tests.support.plain_evaluation import random_network
from tests.support.processor import flushed, rounding

SETTINGS = ["nearest", "up", "down", "to zero", "flushed"]
NOTHING = Vector.of(np.zeros(0, np.int64))


def processor(setting):
    return flushed() if setting == "flushed" else rounding(setting)


def exact(evaluator, whole, denominator):
    """The values and the Jacobian at θ = whole / denominator, as fractions."""
    network = evaluator.network
    values, jacobian = evaluator.linearise(Vector.of(whole))
    slopes = dense_jacobian(jacobian, len(values), np.arange(network.parameters))
    below = denominator**network.layout.degree * network.layout.constant_denominator
    scales = np.array([1 / (scale * below) for scale in evaluator.points.integral.scales], object)
    return values * scales, slopes * scales[:, None] * denominator


def contains(middles, radii, truths):
    balls = zip(middles.ravel().tolist(), radii.ravel().tolist(), truths.ravel(), strict=True)
    return all(radius == np.inf or abs(Fraction(middle) - truth) <= radius for middle, radius, truth in balls)


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("bits", [0, -345, 345])
def test_balls_contain_the_values_and_slopes_at_a_corner_of_the_box(setting, bits):
    rng = random.Random(bits)
    for case in range(24):
        network = (random_blocks if case % 2 else random_network)(rng)
        kind = rng.choice(["factors", "dense"])
        width = row_width(kind, network.shape)
        rows = [[Fraction(rng.randint(-99, 99), 7) for _ in range(width)] for _ in range(3)]
        points = Points(kind, network.shape, np.array(rows, object), (0,) * 3)
        at = np.arange(network.parameters)
        denominator = 3**40 << max(-bits, 0)
        whole = np.array([rng.randint(1, 3**40) << max(bits, 0) for _ in at], object)
        moves = whole >> rng.choice([3, 50, 999])
        theta = Vector(at, rounded(whole, denominator))
        with processor(setting):
            found = enclose(network, points, theta, at, rounded(moves, denominator))
        values, slopes = exact(Evaluator(network, points), whole + moves, denominator)
        assert contains(found.values, found.radii, values)
        assert contains(found.slopes, found.slope_radii, slopes)
        assert bits or np.isfinite(found.radii).all()


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_product_that_overflows_on_the_way_has_no_certain_sign(setting):
    network = shatter.network("rank-one", d=1, p=4)
    points = Points("factors", network.shape, np.ones((1, 4)), (2**100,))
    for order in ([600, 600, -500, -500], [-500, -500, 600, 600], [600, -500, -500, 600]):
        with processor(setting):
            assert certain_signs(network, points, Vector.of(np.ldexp(1.0, order)))[0] >= 0


def chain(cores, threshold):
    """One point, whose value is the product of so many numbers."""
    modes = tuple(range(cores))
    network = Network(tuple((n,) for n in modes), modes, (1,) * cores)
    return Evaluator(network, Points("indices", network.shape, np.zeros((1, cores), np.int64), (threshold,)))


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("bits", [20, 44, 48, 52, 56, 80])
@pytest.mark.parametrize("side", [-1, 1])
def test_a_value_just_beside_its_threshold_has_only_its_own_sign(setting, bits, side):
    evaluator = chain(20, Fraction(4, 3) ** 20 * (1 - Fraction(side, 2**bits)))
    leaf = Ball(Vector.of(np.full(20, 4)), NOTHING, 3, 128)
    with processor(setting):
        leaf.check(evaluator, np.array([side], np.int8))
        with pytest.raises(InvalidCertificate, match="point 0 the wrong sign"):
            leaf.check(evaluator, np.array([-side], np.int8))


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("bits", [20, 44, 48, 52, 56])
def test_a_box_that_just_misses_its_zero_is_refused(setting, bits):
    def leaf(radius):
        return Ball(
            Vector.of(np.array([3 << 60, 5, 7], object)), Vector.of(np.array([radius], object)), 3, 128
        )

    with processor(setting):
        leaf((3 << 60) + (3 << 60 - bits)).check(chain(3, 0), np.zeros(1, np.int8))
        with pytest.raises(InvalidCertificate):
            leaf((3 << 60) - (3 << 60 - bits)).check(chain(3, 0), np.zeros(1, np.int8))


def test_arb_is_left_only_the_centre_of_a_short_network(monkeypatch):
    network = shatter.network("tt", d=4, r=3, p=4)
    points = shatter.points(network, factors=np.random.default_rng(0).normal(size=(38, 16)))
    asked = []
    enclosures = Ball.enclosures

    def noted(self, evaluator, whole):
        asked.append(whole)
        return enclosures(self, evaluator, whole)

    monkeypatch.setattr(Ball, "enclosures", noted)
    assert shatter.verify(network, points).best.kinds == {"ball": 1}
    assert asked and not any(asked)
