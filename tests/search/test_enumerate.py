"""`--method enumerate`, and the error bound under which it confirms patterns in doubles."""

from fractions import Fraction

import numpy as np
import pytest

import shatter
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.box import Box
from shatter.model.vector import Vector
from shatter.runtime.stopping import Stop
from shatter.search.enumeration import Confirmer
from tests.conftest import CASES
from tests.support.oracles import FAMILIES, random_instance


def confirms(network, points, signs, theta, moves=()):
    box = Box(Vector.of(np.array(theta, object)), Vector.of(np.array(moves, object)))
    return Confirmer(Evaluator(network, points)).confirm(np.array(signs, np.int8), box, Stop())


def test_every_pattern_is_confirmed(cli):
    path = CASES / "tt-3-2-4-k20.factors.csv"
    (row,) = cli("verify tt --d 3 --r 2 --p 4 --method enumerate --json --factors", path).json["results"]
    assert (row["verdict"], row["leaves"]) == ("shattered", 2**20)
    network = shatter.network("tt", d=3, r=3, p=6)
    rows = shatter.points(network, indices=CASES / "tt-3-3-6-k52.indices.csv").take(range(22))
    assert shatter.verify(network, rows, method="enumerate", jobs=1).best.tally.lower == 2**22


@pytest.mark.parametrize("family", FAMILIES)
def test_it_agrees_with_the_tree(family):
    for seed in range(5, 10):
        network, points = random_instance(family, seed)
        walked = shatter.verify(network, points, method="enumerate", jobs=1).best
        assert walked.verdict == shatter.verify(network, points, jobs=1).verdict != "undecided"
        if walked.verdict == "refuted":
            assert shatter.check(walked.certificate).verdict == "refuted"


def test_a_refutation_deep_in_the_walk_has_a_certificate():
    network = shatter.network("matrix", shape=(4, 3), r=2)
    walked = shatter.verify(
        network, shatter.points(network, indices=list(np.ndindex(4, 3))), method="enumerate"
    )
    assert shatter.check(walked.best.certificate).pattern == walked.best.pattern is not None


def test_one_bad_corner_among_a_thousand_is_caught():
    network = shatter.network("rank-one", d=11, p=1)
    points = shatter.points(network, dense=np.vstack([np.eye(11)[:10], np.ones(11)]))
    assert confirms(network, points, [0] * 10 + [1], [0] * 10 + [11], np.eye(11, dtype=int)[:10])
    assert not confirms(network, points, [0] * 10 + [1], [0] * 10 + [10], np.eye(11, dtype=int)[:10])


def test_overflow_is_not_believed():
    chain = shatter.network("tt", d=1, r=4, p=600)
    points = shatter.points(chain, indices=[[0] * 600])
    theta = [255] * (chain.parameters - 4) + [200, 200, -255, -255]
    assert confirms(chain, points, [-1], theta) and not confirms(chain, points, [1], theta)


def test_rounding_and_underflow_are_not_believed():
    line = shatter.network("rank-one", d=3, p=1)
    # The exact value is 0, and in doubles it is not.
    assert not confirms(
        line, shatter.points(line, dense=[[10**20 + 9000, 2 * 10**20, -(3 * 10**20 + 9000)]]), [1], [1, 1, 1]
    )
    assert not confirms(
        line, shatter.points(line, dense=[[10**20 + 9000, 2 * 10**20, -(3 * 10**20 + 9000)]]), [-1], [1, 1, 1]
    )
    tiny = shatter.points(line, dense=[[1, Fraction(1, 10**400), 0]])
    assert [confirms(line, tiny, [sign], [0, 1, 0]) for sign in (1, -1)] == [True, False]
