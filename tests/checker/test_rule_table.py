"""Rules come from one table and flips from the layout: nothing else may stand in for either."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest

import shatter
from shatter.certificates.encoding import encode_certificate
from shatter.certificates.partial_tree import Tree
from shatter.checker.certificate import check_certificate
from shatter.checker.evaluator import Evaluator
from shatter.checker.reading import decode_certificate
from shatter.checker.rules.box import Box
from shatter.checker.rules.leaf import Realising
from shatter.checker.rules.open import Open
from shatter.model.errors import InvalidCertificate
from shatter.model.layout import Layout
from shatter.model.points import KINDS
from shatter.model.vector import Vector
from tests.support.certificates import LINE, accepted, box, document
from tests.support.plain_evaluation import random_network, random_points

PINNED = document(LINE, "indices", [[0]], [box([1])], [[0, 1]], "shattered")


class Boast(Realising):
    keys = Open.keys

    def check(self, evaluator, signs):
        pass


class LaxBox(Box):
    check = Boast.check


class LaxOpen(Open):
    tally = Boast.tally


def decoded(content):
    return decode_certificate(json.dumps(content).encode())


def tree_for(certificate):
    return Tree(Evaluator(certificate.network, certificate.points), certificate.pinned)


USES = {
    "checker": check_certificate,
    "writer": encode_certificate,
    "search": lambda found: tree_for(found).accept(found.pinned, found.tree[0]),
    "resuming": Tree.of,
    "tally": lambda found: replace(tree_for(found), nodes={found.pinned: found.tree[0]}).certificate(),
    "report": lambda found: replace(shatter.check(decoded(PINNED)), certificate=found).proof,
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("leaf", [Boast(), LaxBox(*[Vector.of(np.zeros(1, int))] * 2), LaxOpen()])
def test_a_leaf_of_an_unknown_rule_is_an_error(use, leaf):
    USES[use](decoded(PINNED))
    with pytest.raises(InvalidCertificate, match="rule must be one of"):
        USES[use](replace(decoded(PINNED), tree=(leaf,)))


@pytest.mark.parametrize("name", ["boast", "Box", "", 0, ["box"]])
def test_the_reader_refuses_an_unknown_rule(name):
    with pytest.raises(InvalidCertificate, match="rule must be one of"):
        decoded(PINNED | {"tree": [box([1]) | {"rule": name}]})


def test_a_pin_needs_a_flip_from_the_layout(monkeypatch):
    assert accepted(PINNED) == ("shattered", 2, 2)
    monkeypatch.setattr(Layout, "flips", lambda *_: set())
    assert accepted(PINNED) is None


@pytest.mark.parametrize("kind", KINDS)
def test_a_flip_negates_the_points_that_list_it_and_no_others(kind):
    rng = random.Random(0)
    for _ in range(20):
        network = random_network(rng)
        points = random_points(rng, network, kind, 4, False)
        evaluator, at = Evaluator(network, points), np.arange(network.parameters)
        theta = np.array(rng.choices(range(1, 9), k=len(at)))
        flips = [network.layout.flips(points, row) for row in range(4)]
        assert all(flips)
        for flip in set.union(*flips):
            flipped = theta.copy()
            flipped[network.layout.negated(flip, at)] *= -1
            expected = evaluator.values(Vector(at, theta)) * [-1 if flip in own else 1 for own in flips]
            assert evaluator.values(Vector(at, flipped)).tolist() == expected.tolist()
