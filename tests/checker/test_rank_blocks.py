"""The rank rule in blocks, in both checkers."""

import tracemalloc
from collections import Counter

import numpy as np
import pytest
from flint import nmod_mat

import shatter
from shatter.certificates.encoding import plain_network
from shatter.checker.evaluator import Evaluator
from shatter.model.errors import LimitError
from shatter.model.vector import Vector
from shatter.numerics.linear import dense_jacobian
from tests.support.certificates import PLANE, accepted, accepted_by_referee, packed, rank, ranked
from tests.support.mutations import check_mutants


def in_blocks(
    rows, row_blocks, column_blocks, network=PLANE, kind="dense", theta=(), columns=(0, 1), prime=7
):
    """On the plane, the Jacobian is the matrix of the rows."""
    leaf = rank(list(theta), list(columns), prime=prime)
    leaf |= {"row_blocks": row_blocks, "column_blocks": column_blocks}
    return ranked(network, kind, rows, leaf, verdict="shattered") | {"version": 3}


def holds(content):
    result = accepted(content)
    assert result == accepted_by_referee(content)
    return result is not None


TRIANGULAR = in_blocks([[1, 7], [3, 1]], [0, 1], [0, 1])
TIED = {"cores": [[0], [1]], "output": [0, 1], "sizes": [2, 2], "constants": [[1, [1, 0]]]}
FALSE = {
    "equal rows, each of full rank in its block": in_blocks([[1, 1], [1, 1]], [0, 1], [0, 1]),
    "zeros on the wrong side": in_blocks([[1, 7], [3, 1]], [1, 0], [1, 0]),
    "a singular block": in_blocks([[1, 7], [3, 7]], [0, 1], [0, 1]),
    "a block with no column": in_blocks([[1, 7], [3, 1]], [0, 1], [0, 0]),
    "a row with no block": in_blocks([[1, 0], [1, 0]], [0], [0, 1]),
    "a negative number": in_blocks([[1, 7], [3, 1]], [-1, 1], [-1, 1]),
    "a number past the points": in_blocks([[1, 7], [3, 1]], [0, 2], [0, 2]),
    "a zero point": in_blocks([[0, 0], [3, 1]], [0, 1], [0, 1]),
    "a multiple of the prime times another row": in_blocks([[7, 7], [1, 1]], [0, 1], [0, 1]),
    "the prime in a denominator": in_blocks([["1/7", 0], [3, 1]], [0, 1], [0, 1]),
    "values that are not zero": in_blocks([[1, 7], [3, 1]], [0, 1], [0, 1], theta=[7, 7]),
    "a constant core": in_blocks([[1, 7, 1, 0], [3, 1, 1, 0]], [0, 1], [0, 1], TIED, "factors"),
    "version 2": TRIANGULAR | {"version": 2},
}


@pytest.mark.parametrize("name", FALSE)
def test_false_blocks_are_refused(name):
    assert not holds(FALSE[name])


def test_mutants_of_a_triangular_leaf():
    check_mutants(TRIANGULAR, 30)


def test_a_vector_is_divided_by_its_power_of_the_prime_only_in_blocks():
    rows = [["49/2", 343], [21, 7]]
    assert holds(in_blocks(rows, [0, 1], [0, 1]))
    assert not holds(ranked(PLANE, "dense", rows, rank([], [0, 1]), verdict="shattered"))
    doubles = in_blocks([packed([code], "u1") for code in (0, 1)], [0, 1], [0, 1])
    doubles["points"]["vectors"] = [packed([24.5, 343, 21, 7], "<f8")]
    assert holds(doubles)


@pytest.mark.parametrize("family", ["tt", "tr", "cp", "ht"])
def test_both_checkers_follow_the_whole_jacobian(family):
    """Sparse cores and points give many zeros. One core is zero, or the values would not be."""
    network = shatter.network(family, d=2, r=2, p=4)
    rng = np.random.default_rng(0)
    outcomes = Counter()
    for _ in range(60):
        theta = rng.choice([0, 1, 2, 5], network.parameters, p=[0.1, 0.4, 0.4, 0.1])
        span = network.layout.spans[rng.integers(len(network.cores))]
        theta[span] = 0
        columns = np.arange(network.parameters)[span]
        rows = np.array([[1, 0], [0, 1], [1, 5], [1, 2]])[rng.integers(4, size=(2, 4))].reshape(2, -1)
        evaluator = Evaluator(network, shatter.points(network, factors=rows))
        jacobian = evaluator.linearise(Vector.of(theta), moving=columns)[1]
        matrix = dense_jacobian(jacobian, 2, np.arange(network.parameters))[:, columns] % 5
        column_blocks = (matrix[0] == 0) ^ (rng.random(len(columns)) < 0.1)
        expected = not matrix[0, column_blocks].any() and all(
            nmod_mat([matrix[n, column_blocks == n].tolist()], 5).rank() for n in (0, 1)
        )
        numbers = column_blocks.astype(int).tolist()
        content = in_blocks(
            rows.tolist(),
            [0, 1],
            numbers,
            plain_network(network),
            "factors",
            theta.tolist(),
            columns.tolist(),
            5,
        )
        assert holds(content) == expected
        outcomes[expected] += 1
    assert min(outcomes[True], outcomes[False]) >= 3


def test_a_block_past_the_limit_is_refused_before_it_is_made():
    k = 10_001
    line = {"cores": [[0]], "output": [0], "sizes": [k]}
    content = in_blocks([[i] for i in range(k)], [0] * k, [0] * k, line, "indices", columns=range(k))
    tracemalloc.start()
    with pytest.raises(LimitError, match="diagonal block"):
        accepted(content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7
