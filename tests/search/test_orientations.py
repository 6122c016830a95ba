"""The orientation rule is held against real cores, and its search against known sign ranks."""

import itertools
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import shatter
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.orientation import Determinants
from shatter.inputs.pointsets import all_entries
from shatter.model import limits
from shatter.model.errors import LimitError
from shatter.model.vector import Vector
from shatter.networks.graph import cuts
from shatter.search.factorising import SignMatrix, factorise
from shatter.search.refute.orientations import orientation_leaf
from tests.conftest import CASES
from tests.support.certificates import accepted, accepted_by_referee, oriented
from tests.support.grids import circulant, grid_of_factors, passes
from tests.support.mutations import as_content, check_mutants

FANO = circulant(7, (0, 1, 3))
PALEY = circulant(11, (1, 3, 4, 5, 9))
NETWORKS = {
    "matrix": shatter.network("matrix", shape=(6, 7), r=2),
    "matrix of rank 3": shatter.network("matrix", shape=(8, 12), r=3),
    "tt": shatter.network("tt", shape=(3, 2, 2, 3), r=2),
    "tr": shatter.network("tr", shape=(6, 3, 3), r=(1, 2, 1)),
    "cp": shatter.network("cp", shape=(5, 3, 3), r=2),
    "tucker": shatter.network("tucker", shape=(5, 3, 3), r=2),
    "symmetric": shatter.network(shatter.network("matrix", d=7, r=2), tie=[(0, 1)]),
}


def leaf_for(network, points, signs):
    return orientation_leaf(network, points, signs, 3.0, np.random.default_rng(0))[0]


@pytest.mark.parametrize("width", range(1, 6))
def test_every_clause_is_true_of_real_vectors(width):
    rng = np.random.default_rng(width)
    for _ in range(30):
        vectors = rng.normal(size=(width + 3, width))
        order = rng.permutation(len(vectors)).tolist()
        table = Determinants()
        line = order[: width + 1]
        clauses = table.line(line, np.sign(vectors[line] @ rng.normal(size=width)).astype(int).tolist())
        if width > 1:
            clauses += table.exchange(order[1:])
        true = {n * int(np.sign(np.linalg.det(vectors[list(rows)]))) for rows, n in table.variables.items()}
        assert all(true.intersection(clause) for clause in clauses)


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("kind", ["indices", "factors"])
def test_no_orientation_leaf_refutes_signs_that_cores_give(name, kind):
    rng = np.random.default_rng(0)
    network = NETWORKS[name]
    points = all_entries(network) if kind == "indices" else grid_of_factors(network, rng)
    evaluator = Evaluator(network, points)
    # Small entries make many determinants zero. Where a value is zero too, the point is left free.
    thetas = [rng.integers(-size, size + 1, network.parameters) for size in (1, 1, 2, 2, 99, 99)]
    real = [np.sign(evaluator.values(Vector.of(theta))).astype(np.int8) for theta in thetas]
    assert not any(leaf_for(network, points, signs) for signs in real)
    noise = rng.choice([-1, 1], len(points))
    leaf = leaf_for(network, points, noise)
    assert passes(evaluator, noise, leaf)
    for groups in (leaf.groups, *cuts(network)):
        assert not any(passes(evaluator, signs, replace(leaf, groups=groups)) for signs in real)


@pytest.mark.parametrize(
    ("signs", "rank"),
    [(FANO, 3), (PALEY, 4), (np.pad(PALEY, (1, 0), constant_values=1), 4), (circulant(13, (0, 1, 3, 9)), 4)],
    ids=["Fano", "Paley 11", "Hadamard 12", "plane of order 3"],
)
def test_known_matrices_are_refuted_in_both_checkers(signs, rank):
    network = shatter.network("matrix", shape=signs.shape, r=rank)
    content = as_content(
        shatter.realise(network, signs.ravel(), all_entries(network), budget=1).evidence.certificate
    )
    assert content["version"] == 3
    assert accepted(content) == accepted_by_referee(content) == ("refuted", 0, 2**signs.size - 1)


def test_the_fano_plane_has_sign_rank_four():
    found = shatter.rank("matrix", signs=FANO)
    assert (found.lower, found.upper) == (4, 4) and found.below.kinds["orientation"] == 1
    check_mutants(as_content(found.below.certificate), 4)


def test_a_block_of_a_large_matrix_is_refuted():
    signs = np.random.default_rng(0).choice([-1, 1], (30, 15))
    network = shatter.network("matrix", shape=signs.shape, r=4)
    points = all_entries(network)
    assert passes(Evaluator(network, points), signs.ravel(), leaf_for(network, points, signs.ravel()))


def test_every_small_matrix_is_factorised_at_rank_2_or_else_refuted():
    """With no descents, so that the orientation must give the factors."""
    rng = np.random.default_rng(0)
    outcomes = []
    for _ in range(150):
        shape = rng.integers(3, 9, 2).tolist()
        signs = np.sign(rng.normal(size=(shape[0], 2)) @ rng.normal(size=(2, shape[1]))).astype(np.int8)
        signs *= rng.choice(np.int8([1, -1, 0]), shape, p=[0.72, 0.08, 0.2])
        matrix = SignMatrix(tuple(shape), *np.nonzero(signs), signs[signs != 0])
        factors = factorise(matrix, 2)
        network = shatter.network("matrix", shape=shape, r=2)
        points = all_entries(network)
        leaf = leaf_for(network, points, signs.ravel())
        if leaf is None:
            left, right = np.split(factors, shape[:1])
            assert (signs * (left @ right.T))[signs != 0].min() > 0
        else:
            assert factors is None and passes(Evaluator(network, points), signs.ravel(), leaf)
        outcomes.append("realised" if leaf is None else bool(leaf.exchanges))
    assert outcomes.count("realised") > 40 and outcomes.count(False) > 40


def test_verify_refutes_the_entries_off_the_diagonal(cli):
    done = cli("verify matrix --d 5 --r 2 --json --no-header --indices", CASES / "off-diagonal.indices.csv")
    assert (done.status, done.json["verdict"]) == (1, "refuted")


def test_an_orientation_refutes_a_train_across_its_middle():
    network = shatter.network("tt", d=3, p=4, r=3)
    entries = [(*divmod(i, 3), *divmod(j, 3)) for i, j in itertools.product(range(7), repeat=2)]
    found = shatter.realise(network, FANO.ravel(), shatter.points(network, indices=entries))
    assert found.verdict == "refuted" and found.evidence.kinds["orientation"] == 1


@pytest.mark.parametrize("limit", ["ORIENTATION_WIDTH", "ORIENTATION_IDENTITIES"])
def test_a_leaf_past_a_limit_is_not_checked(limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 0)
    with pytest.raises(LimitError):
        accepted(oriented(verdict="refuted"))


def test_only_a_search_that_needs_the_solver_loads_it(tmp_path):
    path = tmp_path / "proof.json"
    path.write_text(json.dumps(oriented(verdict="refuted")))
    script = (
        "import shatter, sys; shatter.check(sys.argv[1]);"
        "shatter.rank('matrix', signs=['+---', '-+--', '--+-', '---+']); sys.exit('pysat' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)
