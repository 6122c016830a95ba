"""Families, the einsum form, and the floating-point evaluator against the exact one."""

import numpy as np
import pytest

import shatter
from shatter.checker.evaluator import Evaluator
from shatter.model.vector import Vector
from shatter.networks.gauge import tree_dimension
from shatter.networks.identifying import identify
from shatter.networks.notation import describe
from shatter.networks.sizing import family
from shatter.numerics.dimension import dimension_by_rank
from shatter.numerics.tape import forward, reverse, tape_for
from tests.support.oracles import FAMILIES, random_instance


@pytest.mark.parametrize(
    ("name", "sizes", "shapes"),
    [
        ("rank-one", {"shape": (2, 3)}, [(2,), (3,)]),
        ("matrix", {"d": 3, "r": 2}, [(3, 2), (3, 2)]),
        ("cp", {"shape": (2, 3, 4), "r": 5}, [(2, 5), (3, 5), (4, 5)]),
        ("tucker", {"shape": (4, 5), "r": (2, 3)}, [(2, 3), (4, 2), (5, 3)]),
        ("tt", {"shape": (4, 5, 6), "r": (2, 3)}, [(1, 4, 2), (2, 5, 3), (3, 6, 1)]),
        ("tr", {"shape": (5, 6, 7), "r": (2, 3, 4)}, [(2, 5, 3), (3, 6, 4), (4, 7, 2)]),
        ("ht", {"d": 3, "p": 3, "r": 2}, [(3, 2)] * 3 + [(2, 2, 2), (2, 2)]),
        ("cac", {"d": 3, "p": 4, "r": 2}, [(3, 2)] * 4 + [(2, 2), (2, 2), (2,)]),
        ("peps", {"d": 3, "grid": (2, 3), "r": 2}, [(3, 2, 2), (3, 2, 2, 2), (3, 2, 2)] * 2),
    ],
)
def test_core_shapes_and_recognition(name, sizes, shapes):
    network = shatter.network(name, **sizes)
    assert list(network.core_shapes) == shapes
    assert identify(network) == family(name, **sizes)


def test_a_description_builds_the_same_network(cli):
    network = shatter.network("ia,ajb,bk->ijk", sizes={"i": 3, "j": 2, "k": 3, "a": 2, "b": 2})
    assert describe(network) == "einsum 'ad,dbe,ec->abc' --sizes a=3,b=2,c=3,d=2,e=2"
    result = cli("verify " + describe(network).replace("'", "") + " --json").json
    assert result["network"] == describe(network)
    assert [(row["witness"], row["k"]) for row in result["results"]] == [("tangent", 12)]


@pytest.mark.parametrize("name", FAMILIES)
def test_the_tape_agrees_with_the_exact_evaluator(name):
    rng = np.random.default_rng(0)
    for seed in range(6):
        network, _ = random_instance(name, seed)
        dense, n = bool(seed % 2), network.parameters
        tape = tape_for(network, dense)
        rows, theta = rng.integers(-3, 4, (5, tape.inputs)), rng.integers(-3, 4, n)
        points = shatter.points(network, **{"dense" if dense else "factors": rows})
        values, jacobian = Evaluator(network, points).linearise(Vector.of(theta))
        expected = np.zeros((n, 5), object)
        expected[jacobian.columns, jacobian.rows] = jacobian.values
        w, g = tape.workspace(5), tape.workspace(5)
        w[:n], w[n : n + tape.inputs] = theta[:, None], rows.T
        forward(tape.steps, w)
        reverse(tape.steps, w, g)
        assert (w[-1] == values / points.integral.scales).all()
        assert (g[:n] == expected / points.integral.scales).all()


@pytest.mark.parametrize("name", ["rank-one", "matrix", "tucker", "tt", "ht"])
def test_the_formula_for_trees_is_the_rank_of_the_jacobian(name):
    rng = np.random.default_rng(1)
    for _ in range(12):
        p = 2 if name == "matrix" else int(rng.integers(2, 5))
        ranks = rng.integers(1, 5, {"tucker": p, "tt": p - 1}.get(name, 1))
        network = shatter.network(name, shape=rng.integers(1, 4, p), r=None if name == "rank-one" else ranks)
        assert tree_dimension(network) == dimension_by_rank(network), describe(network)
