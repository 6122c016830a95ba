"""Doubles pass no box that integers refuse, even one that misses the rule by the least amount."""

import functools
import inspect
import random
import types
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import shatter
from shatter.checker.certificate import check_certificate
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules import box_in_doubles
from shatter.checker.rules.box import Box
from shatter.checker.rules.box_in_doubles import beyond_doubt
from shatter.model.errors import InvalidCertificate
from shatter.model.points import KINDS, Points
from shatter.model.vector import Vector
from shatter.numerics.linear import dense_jacobian
from tests.support.oracles import random_blocks
from tests.support.plain_evaluation import random_network, random_points
from tests.support.processor import flushed, rounding

K = 4
TRAIN = shatter.network("tt", d=3, r=2, p=3)
WIDE = shatter.network("matrix", d=12, r=12)  # Its circuit has products of matrices.


def passes_in_integers(evaluator, signs, box):
    try:
        box.check_in_integers(evaluator, signs)
    except InvalidCertificate:
        return False
    return True


def passes_in_doubles(evaluator, signs, box, decide=beyond_doubt):
    return decide(evaluator, [box.claim(evaluator, signs)])[0]


def near_the_edge(rng, network, kind, bits, shrink, k=K):
    """A box whose θ has so many `bits`, and whose moves have `shrink` fewer. Yields it with thresholds that
    leave every point much room, and then with one point's margin at 0 and at 1. Each comes with its truth."""
    points = random_points(rng, network, kind, k, False)
    if kind != "indices":
        points = Points(kind, network.shape, np.hstack(points.integral.blocks), points.thresholds)
    evaluator = Evaluator(network, points)
    n = network.parameters
    theta = Vector.of(np.array([rng.randint(-(2**bits), 2**bits) for _ in range(n)], object))
    values, jacobian = evaluator.linearise(theta)
    slopes = dense_jacobian(jacobian, k, np.arange(n))
    free = sorted(rng.sample(range(k), rng.randint(1, 2)))
    signs = np.array([0 if i in free else rng.choice([-1, 1]) for i in range(k)], np.int8)
    inverse = np.linalg.pinv((slopes[free] / max(1, np.abs(slopes).max())).astype(float)).T
    inverse *= np.random.default_rng(bits).uniform(0.98, 1.02, inverse.shape) / (np.abs(inverse).max() or 1)
    moves = np.frompyfunc(int, 1, 1)(inverse * 2**50) * 2**bits >> 50 + shrink
    box = Box(theta, Vector.of(moves))
    first_order = slopes @ moves.T
    needed = np.abs(first_order).sum(axis=1) + box._remainder(evaluator)
    room = 2 * first_order[free, range(len(free))] - needed[free]
    if not (room > 4).all():
        return

    def at(gaps):
        thresholds = (Fraction(t, network.layout.constant_denominator) for t in values - gaps)
        return Evaluator(network, replace(points, thresholds=tuple(thresholds))), signs, box

    gaps = signs * (2 * needed + np.abs(values) + 1)
    gaps[free] = 1
    yield at(gaps), "roomy"
    for point in (free[-1], np.flatnonzero(signs)[0]):
        for margin in (0, 1):
            edge = gaps.copy()
            if signs[point]:
                edge[point] = int(signs[point]) * (needed[point] + margin)
            else:
                edge[point] = rng.choice([-1, 1]) * (room[-1] - margin)
            yield at(edge), "barely" if margin else "false"


@functools.cache
def cases():
    rng = random.Random(0)
    networks = [TRAIN] * 6 + [make(rng) for make in (random_network, random_blocks) for _ in range(12)]
    found = list(near_the_edge(rng, WIDE, "factors", 60, 20, k=24))
    for number, network in enumerate(networks):
        bits = rng.choice([45, 100])
        found += near_the_edge(rng, network, KINDS[number % 3], bits, rng.choice([12, 30, bits - 12]))
    return found


def with_truth(truth):
    return [case for case, own in cases() if own == truth]


def test_the_edge_is_where_the_integers_say():
    assert len(with_truth("false")) > 25
    for case, truth in cases():
        assert passes_in_integers(*case) == (truth != "false")


def test_doubles_pass_boxes_with_room_and_integers_get_the_rest():
    assert all(passes_in_doubles(*case) for case in with_truth("roomy"))
    for evaluator, signs, box in with_truth("barely"):
        box.check(evaluator, signs)


@pytest.mark.parametrize("setting", ["nearest", "up", "down", "to zero", "flushed"])
def test_doubles_pass_no_box_whose_margin_is_zero(setting):
    false = with_truth("false")
    with flushed() if setting == "flushed" else rounding(setting):
        assert not any(passes_in_doubles(*case) for case in false)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("2 * roundings", "0"),
        ("clear.all()", "clear.any()"),
        (" + 4 * g2 / stride", ""),
        ("g0 + np.abs(thresholds)", "0 * g0"),
        (" - evaluator.thresholds(claim.denominator)", ""),
        (" - spread", ""),
        (" - remainder", ""),
        ("(2 * stride * stride)", "(3 * stride * stride)"),
        ("np.abs(values)", "values"),
        ("2 * own", "3 * own"),
        ("signs * values", "values"),
        ("np.abs(first_order)", "first_order"),
        ("np.abs(moves)", "moves"),
        ("np.abs(theta) +", "theta +"),
        ("absolute=True", "absolute=False"),
    ],
)
def test_the_edge_catches_each_mutant(right, wrong):
    source = inspect.getsource(box_in_doubles)
    assert source.count(right) == 1
    mutant = types.ModuleType("mutant")
    exec(source.replace(right, wrong), vars(mutant))
    assert any(
        passes_in_doubles(*case, mutant.beyond_doubt) != (truth == "roomy")
        for case, truth in cases()
        if truth != "barely"
    )


@pytest.mark.parametrize("bits", [280, 300, 341, 400, 1100])
def test_numbers_near_and_past_overflow_are_judged_rightly(bits):
    found = list(near_the_edge(random.Random(1), TRAIN, "factors", bits, 20))
    assert found
    for (evaluator, signs, box), truth in found:
        with rounding("to zero"), np.errstate(all="raise"):
            assert passes_in_doubles(evaluator, signs, box) == (truth == "roomy" and bits == 280)
        assert passes_in_integers(evaluator, signs, box) == (truth != "false")


@functools.cache
def tree_of_boxes(offset=0):
    factors = np.random.default_rng(0).integers(-99, 100, (20, 9)) + offset
    return shatter.verify(TRAIN, shatter.points(TRAIN, factors=factors), jobs=1).results[0].certificate


@pytest.mark.parametrize("batch", [1, 3, 20, 1000])
def test_one_false_box_anywhere_in_a_batch_is_refused(batch, monkeypatch):
    certificate = tree_of_boxes()
    monkeypatch.setattr(box_in_doubles, "_CACHED_NUMBERS", batch * 20 * TRAIN.parameters)
    places = [n for n, node in enumerate(certificate.tree) if isinstance(node, Box)]
    assert len(places) > 8
    for place in places[:4] + places[-4:]:
        tree = list(certificate.tree)
        moves = tree[place].moves
        tree[place] = replace(tree[place], moves=Vector(moves.at, -moves.values))
        with pytest.raises(InvalidCertificate, match="does not control"):
            check_certificate(replace(certificate, tree=tuple(tree)))


@pytest.mark.parametrize("offset", [0, 300.1])
def test_the_boxes_of_a_search_leave_no_doubt(offset, monkeypatch):
    certificate = tree_of_boxes(offset)
    monkeypatch.setattr(Box, "check_in_integers", lambda *_: pytest.fail("doubles left a doubt"))
    assert check_certificate(certificate).verdict == "shattered"
