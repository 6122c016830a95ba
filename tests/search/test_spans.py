"""The span rule is held against real cores, and its search against trying every set of rows."""

import itertools

import numpy as np
import pytest
from scipy.linalg import hadamard

import shatter
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.span import Span
from shatter.inputs.pointsets import all_entries
from shatter.model.vector import Vector
from shatter.networks.graph import cuts
from shatter.search.refute.spans import span_leaf
from tests.support.certificates import accepted_by_referee
from tests.support.grids import grid_of_factors, passes
from tests.support.mutations import as_content, check_mutants

NETWORKS = [
    shatter.network("matrix", shape=(5, 10), r=2),
    shatter.network("rank-one", d=3, p=3),
    shatter.network("tt", d=3, p=3, r=(1, 2)),
    shatter.network("tr", d=3, p=3, r=(1, 2, 1)),
    shatter.network("cp", d=3, p=3, r=2),
    shatter.network("tucker", d=3, p=3, r=2),
]


@pytest.mark.parametrize("network", NETWORKS, ids=range(len(NETWORKS)))
@pytest.mark.parametrize("kind", ["indices", "factors"])
def test_no_span_refutes_signs_that_cores_give(network, kind):
    rng = np.random.default_rng(0)
    points = all_entries(network) if kind == "indices" else grid_of_factors(network, rng)
    evaluator = Evaluator(network, points)
    thetas = rng.integers(-99, 100, (25, network.parameters))
    real = [np.sign(evaluator.values(Vector.of(theta))).astype(np.int8) for theta in thetas]
    assert not any(span_leaf(network, points, signs) for signs in real)
    for noise in rng.choice([-1, 1], (4, len(points))):
        span = span_leaf(network, points, noise)
        assert passes(evaluator, noise, span)
        for groups in (span.groups, *cuts(network)):
            assert not any(passes(evaluator, signs, Span(groups, span.lines)) for signs in real)


def test_a_span_made_in_python_names_points_by_integers():
    network = shatter.network("matrix", d=2, r=1)
    evaluator, signs = Evaluator(network, all_entries(network)), np.array([1, 1, 1, -1])
    assert passes(evaluator, signs, Span((0, 1), ((0, 2), (1, 3))))
    assert not passes(evaluator, signs, Span((0, 1), ((0.0, 2), (1, 3))))


def has_span(matrix, r):
    for rows in itertools.combinations(matrix, r + 1):
        if len({tuple(column * column[0]) for column in np.transpose(rows) if column.all()}) == 2**r:
            return True
    return False


def test_the_search_finds_a_span_whenever_a_small_matrix_has_one():
    rng, outcomes = np.random.default_rng(1), set()
    for _ in range(150):
        shape, r = rng.integers(2, (9, 20)), int(rng.integers(1, 4))
        matrix = rng.choice([-1, 0, 1], shape, p=[0.45, 0.1, 0.45])
        network = shatter.network("matrix", shape=shape, r=r)
        points = all_entries(network)
        span = span_leaf(network, points, matrix.ravel(), 10.0)
        assert bool(span) == (has_span(matrix, r) or has_span(matrix.T, r))
        assert not span or passes(Evaluator(network, points), matrix.ravel(), span)
        outcomes.add((r, bool(span)))
    assert len(outcomes) == 6


def test_realise_refutes_hadamard_8_at_rank_3():
    network = shatter.network("matrix", d=8, r=3)
    found = shatter.realise(network, hadamard(8).ravel(), all_entries(network))
    assert (found.verdict, len(found.culprits), found.evidence.kinds) == ("refuted", 32, {"span": 1})


def test_verify_refutes_a_full_block():
    network = shatter.network("matrix", shape=(4, 3), r=2)
    result = shatter.verify(network, grid_of_factors(network, np.random.default_rng(2))).best
    assert result.kinds == {"span": 1}
    assert accepted_by_referee(as_content(result.certificate)) == ("refuted", 0, 4095)
    check_mutants(as_content(result.certificate), 5)
