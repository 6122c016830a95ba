"""Large sets of points: proofs by rank and by ball, their cores, their files, and what stops a search."""

import json
from fractions import Fraction

import numpy as np
import opt_einsum
import pytest
from flint import nmod_mat
from hypothesis import given, settings
from hypothesis import strategies as st

import shatter
from shatter.certificates.encoding import encode_certificate
from shatter.checker import modular_rank, residues
from shatter.checker.certificate import Certificate
from shatter.checker.dense import DensePlan, blocks_of, plan_for
from shatter.checker.enclosure import enclosed_values
from shatter.checker.evaluator import Evaluator
from shatter.checker.reading import decode_certificate
from shatter.checker.rules.open import Open
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.numerics.linear import dense_jacobian
from tests.conftest import STORED
from tests.support.certificates import accepted_by_referee
from tests.support.digits import digits
from tests.support.mutations import check_mutants, stored

NETWORKS = {
    "tt": shatter.network("tt", d=2, r=4, p=8),
    "tr": shatter.network("tr", d=2, r=3, p=7),
    "cp": shatter.network("cp", d=3, r=5, p=5),
    "ht": shatter.network("ht", d=2, r=3, p=8),
    "cac": shatter.network("cac", d=2, r=4, p=8),
    "tucker": shatter.network("tucker", d=5, r=3, p=3),
    "peps": shatter.network("peps", d=2, r=2, grid=(3, 3)),
    "shared mode": shatter.network("ia,iaj,jbk,bl->ijkl", sizes=dict.fromkeys("iajbkl", 4)),
}


def random_points(network, kind, k, rng, thresholds=None):
    if kind == "indices":
        rows = np.transpose(np.unravel_index(rng.choice(network.entries, k, replace=False), network.shape))
    else:
        rows = rng.standard_normal((k, sum(network.shape) if kind == "factors" else network.entries))
    return shatter.points(network, **{kind: rows}, thresholds=thresholds)


def plain_signs(network, cores, points):
    """By einsum, one core after another, with no code of the checker."""
    point, rows = len(network.sizes), np.array(points.rows, float)
    if points.kind == "dense":
        inputs = [(rows.reshape(-1, *network.shape), [point, *network.output])]
    else:
        vectors = np.hsplit(rows, np.cumsum(network.shape)[:-1])
        if points.kind == "indices":
            vectors = [np.eye(size)[column] for size, column in zip(network.shape, points.rows.T)]
        inputs = [(vector, [point, mode]) for vector, mode in zip(vectors, network.output)]
    last = {index: c for c, legs in enumerate(network.cores) for index in legs} | {point: 0}
    tensors = [(c, core, list(legs)) for c, (core, legs) in enumerate(zip(cores, network.cores))]
    tensors += [(max(map(last.get, legs)) + 0.5, array, legs) for array, legs in inputs]
    operands = [x for _, *own in sorted(tensors, key=lambda each: each[0]) for x in own]
    path = [(0, 1), *((0, n) for n in range(len(tensors) - 2, 0, -1))]
    values = opt_einsum.contract(*operands, [point], optimize=path)
    return np.sign(values - np.array(points.thresholds, float))


def proved(network, points, rule):
    """The result, which has passed `check` as a file, and whose cores fit a random pattern."""
    result = shatter.verify(network, points, jobs=1).best
    assert (result.verdict, result.kinds) == ("shattered", {rule: 1})
    assert shatter.check(decode_certificate(encode_certificate(result.certificate))).verdict == "shattered"
    pattern = np.random.default_rng(1).choice([-1, 1], len(points))
    assert (plain_signs(network, result.cores(pattern), points) == pattern).all()
    return result


@pytest.mark.parametrize(
    ("rows", "columns", "rank", "prime"), [(600, 700, 560, residues.PRIME), (1100, 70, 60, 5)]
)
def test_pivots_agree_with_flint(rows, columns, rank, prime):
    rng = np.random.default_rng(0)
    matrix = (rng.integers(9, size=(rows, rank)) * 1.0 @ rng.integers(prime, size=(rank, columns))).astype(
        int
    ) % prime
    matrix[::9], matrix[:, 1::7] = 0, matrix[:, :-1:7]
    found = modular_rank.pivots(residues.residues_of(matrix, prime), prime)
    minor = matrix[np.ix_(found.rows, found.columns)]
    assert (
        len(found.rows) == nmod_mat(matrix.tolist(), prime).rank() == nmod_mat(minor.tolist(), prime).rank()
    )


@pytest.mark.parametrize("prime", [5, residues.SHORT_PRIME, 179, residues.PRIME])
def test_the_longest_sums_of_the_largest_residues_are_exact(prime):
    row = prime // 2 + 2 - np.arange(3 * residues.TERMS + 5) % 3
    exact = sum(int(x) ** 2 for x in row)
    own = row.astype(residues.residue_type(prime))
    assert (int(residues.product(own[None], own[:, None], prime)[0, 0]) - exact) % prime == 0


@pytest.mark.parametrize("prime", [5, 29, residues.SHORT_PRIME])
def test_every_sum_in_singles_is_reduced_to_a_residue(prime):
    largest = prime // 2 + 2
    assert residues.TERMS * largest**2 + largest <= 2**23
    sums = np.arange(-(2**23), 2**23 + 1, dtype=np.int32)
    found = residues.reduce(sums.astype(np.float32), prime)
    assert found.dtype == np.float32 and np.abs(found).max() <= largest
    assert not ((sums - found.astype(np.int32)) % prime).any() and not found[sums % prime == 0].any()


@pytest.mark.parametrize("prime", [5, residues.SHORT_PRIME, residues.PRIME])
@pytest.mark.parametrize(("rows", "columns", "rank"), [(90, 100, 70), (90, 30, 30), (40, 300, 40)])
def test_rows_in_batches_give_the_pivots_of_the_whole(rows, columns, rank, prime, monkeypatch):
    monkeypatch.setattr(modular_rank, "_BLOCK", 8)
    monkeypatch.setattr(modular_rank, "_BATCH", 16 * columns)
    rng = np.random.default_rng(0)
    matrix = rng.integers(prime, size=(rows, rank)) @ rng.integers(prime, size=(rank, columns)) % prime
    matrix[16:32] = matrix[:16]
    every = np.arange(columns)
    plan = DensePlan(shatter.network("rank-one", shape=(columns,)), "dense", every[:0], every)
    given = residues.residues_of(matrix, prime)
    found = modular_rank.jacobian_pivots(plan, given[0, :0], lambda part: [given[part]], rows, prime)
    minor = nmod_mat(matrix[np.ix_(found.rows, found.columns)].tolist(), prime)
    assert len(found.rows) == nmod_mat(matrix.tolist(), prime).rank() == minor.rank()
    assert found == modular_rank.pivots(given, prime)


@given(st.floats(allow_nan=False, allow_infinity=False))
@settings(max_examples=50)
def test_a_double_has_the_residue_of_its_exact_value(value):
    held, exact = (Points("dense", (1,), np.array([[x]]), (0,)) for x in (value, Fraction(value)))
    assert (residues.point_residues(held, 1009) - residues.point_residues(exact, 1009)) % 1009 == 0


@pytest.mark.parametrize("kind", ["indices", "factors", "dense"])
@pytest.mark.parametrize("name", NETWORKS)
def test_dense_contraction_agrees_with_the_exact_evaluator(name, kind):
    network, rng, prime = NETWORKS[name], np.random.default_rng(0), residues.PRIME
    points = random_points(network, kind, 3, rng)
    if kind != "indices":
        rows = rng.integers(-9, 10, points.numbers.shape).astype(object)
        rows[:, [span.start for span in points.spans]] = 1  # The evaluator would take out a common factor.
        points = Points(kind, network.shape, rows, points.thresholds)
    theta = Vector.of(
        rng.integers(-(10**9), 10**9, network.parameters) * (rng.random(network.parameters) < 0.8)
    )
    columns = np.flatnonzero(rng.random(network.parameters) < 0.3)
    values, jacobian = Evaluator(network, points).linearise(theta)
    plan, rows = plan_for(network, points, theta, columns), np.zeros((3, len(columns)))
    cores = plan.cores(residues.residues_of(theta.values, prime), None)
    blocks = blocks_of(points, residues.point_residues(points, prime))
    plan.linearise(cores, blocks, lambda a, b: residues.product(a, b, prime), rows)
    exact = dense_jacobian(jacobian, 3, np.arange(network.parameters))[:, columns]
    assert not ((exact - rows.astype(int).astype(object)) % prime).any()
    middles, radii = enclosed_values(network, points, Vector(theta.at, theta.values * 1.0))
    assert all(
        abs(Fraction(m) - value) <= r < 1e-9 * abs(m) + 1 for m, value, r in zip(middles, values, radii)
    )


@pytest.mark.parametrize("kind", ["indices", "factors", "dense"])
@pytest.mark.parametrize("name", NETWORKS)
def test_every_network_and_kind_of_point_has_a_rank(name, kind):
    network, rng = NETWORKS[name], np.random.default_rng(0)
    k = 5 if kind == "indices" else 12 if name == "cac" else 22
    proved(network, random_points(network, kind, k, rng, 100 * rng.standard_normal(k)), "rank")


@pytest.mark.parametrize(
    ("r", "k", "rule"), [(4, 100, "rank"), (40, 100, "rank"), (10, 1000, "rank"), (2, 110, "ball")]
)
def test_digits_are_shattered(r, k, rule):
    network = shatter.network("tt", d=2, r=r, p=64)
    result = proved(network, shatter.points(network, factors=digits()[:k]), rule)
    assert len(result.certificate.tree[0].theta.at) < 11 * k


@pytest.mark.parametrize(
    ("name", "kind", "k"), [("tr", "factors", 45), ("peps", "dense", 60), ("tr", "indices", 42)]
)
def test_balls_reach_past_ranks(name, kind, k):
    network, rng = NETWORKS[name], np.random.default_rng(0)
    proved(network, random_points(network, kind, k, rng, rng.standard_normal(k)), "ball")


@pytest.mark.parametrize(("k", "rule"), [(40, "rank"), (80, "ball")])
def test_offsets_and_units_change_nothing(k, rule):
    network, rng = shatter.network("tt", d=2, r=4, p=12), np.random.default_rng(0)
    raw = (rng.standard_normal((k, 12)) + 1000) * 10.0 ** rng.integers(-4, 5, 12)
    points = shatter.points(network, factors=np.stack([np.ones_like(raw), raw], axis=-1))
    result = shatter.verify(network, points, jobs=1).best
    assert result.kinds == {rule: 1}
    cores = result.exact_cores(pattern := rng.choice([-1, 1], k))
    assert (Evaluator(network, points).signs(cores.theta, cores.denominator) == pattern).all()


def test_a_repeated_image_is_refuted_with_both_rows_and_can_still_be_labelled():
    network, images = shatter.network("tt", d=2, r=6, p=64), digits()[:300].copy()
    images[250] = images[17]
    points, pattern = shatter.points(network, factors=images), np.random.default_rng(0).choice([-1, 1], 300)
    result = shatter.verify(network, points).best
    assert (result.verdict, result.culprits) == ("refuted", (17, 250)) and "rows 17, 250" in str(result)
    pattern[250] = -pattern[17]
    assert shatter.realise(network, pattern, points).culprits == (17, 250)
    pattern[250] = pattern[17]
    found = shatter.realise(network, pattern, points)
    assert (plain_signs(network, found.cores, points) == pattern).all()
    assert shatter.check(found.evidence.certificate).tally.lower == 1


@pytest.mark.parametrize(("family", "r", "unit"), [("tt", 2, 1.0), ("tt", 9, 1e4), ("cp", 4, 1e-3)])
def test_real_labels_in_raw_units_are_fitted_far_past_dim(family, r, unit):
    from sklearn.datasets import load_breast_cancer

    raw, labels = load_breast_cancer(return_X_y=True)
    network = shatter.network(family, d=2, r=r, p=30)
    points = shatter.points(network, factors=np.stack([np.ones_like(raw), unit * (raw + 100)], axis=-1))
    found = shatter.realise(network, pattern := 2 * labels - 1, points, jobs=1)
    assert (Evaluator(network, points).signs(found.cores.theta, found.cores.denominator) == pattern).all()
    assert shatter.check(found.evidence.certificate).tally.lower == 1


def test_three_dependent_images_among_many_are_found():
    network, images = shatter.network("tt", d=2, r=4, p=64), digits()[:150].copy()
    images[[50, 140]] = images[3]
    images[[50, 140], 20] = (0.3, 0.5), (1, 0.25)
    assert shatter.verify(network, shatter.points(network, factors=images)).best.culprits == (3, 50, 140)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("levels", [3, 400, 10**6])
def test_long_points_are_stored_once_and_read_back(levels, exact):
    network, rng = shatter.network("tt", shape=(2, 3) * 20, r=2), np.random.default_rng(0)
    rows = rng.integers(levels, size=(800, 100)) / 7.1
    rows[:, :50] = rng.integers(levels, size=(800, 1)) / 7.1
    points = shatter.points(network, factors=rows.tolist() if exact else rows)
    certificate = Certificate(network, points, (), (Open(),), "undecided")
    text = encode_certificate(certificate)
    again = decode_certificate(text)
    assert "vectors" in json.loads(text)["points"] and json.loads(text)["version"] == 2
    assert (again.points.numbers == rows).all() and again.points.in_doubles != exact
    assert encode_certificate(again) == text and (levels > 3 or len(text) < 100 * len(rows))


def test_points_do_not_follow_later_changes_to_the_array():
    rows = np.ones((2, 16))
    points = shatter.points(NETWORKS["tt"], factors=rows)
    rows[:] = 2
    assert (points.rows == 1).all()


@pytest.mark.parametrize(("name", "k"), [("rank.json", 5), ("rank-with-tables.json", 4), ("ball.json", 5)])
def test_stored_certificates_of_version_2_stay_valid(name, k):
    content = json.loads((STORED / name).read_text())
    assert accepted_by_referee(content) == ("shattered", 2**k, 2**k)
    result = shatter.check(STORED / name)
    assert (plain_signs(result.network, result.cores([1] * k), result.points) == 1).all()
    check_mutants(content if "tables" in name else stored(name), 4)


def test_undecided_says_what_stopped_it():
    network = shatter.network("tt", d=3, r=2, p=4)
    points = shatter.points(network, factors=STORED.parent / "cases" / "tt-3-2-4-k30.factors.csv")
    for cause, effort, advice in (
        ("budget", {"budget": 50}, "budget="),
        ("time", {"timeout": 0.01}, "time"),
    ):
        result = shatter.verify(network, points, jobs=1, **effort).best
        assert result.as_json()["stopped_by"] == cause and advice in result.as_json()["advice"] in str(result)


def test_too_many_points_are_undecided_at_once_with_the_reach_of_a_rank():
    network = shatter.network("tt", d=2, r=2, p=100)
    points = shatter.points(network, factors=np.random.default_rng(0).random((7200, 200)))
    result = shatter.verify(network, points).best
    assert result.obstacle[:2] == ("size", 103) and "About 103 of these points" in str(result)


def test_more_effort_is_not_advised_where_no_certificate_could_hold_the_proof():
    network = shatter.network("tt", d=2, r=2, p=8)
    points = shatter.points(network, factors=np.random.default_rng(0).normal(size=(60, 16)))
    advice = shatter.verify(network, points, budget=50).best.as_json()["advice"]
    assert "32 points past" in advice and "--budget" not in advice
    assert "Raise budget=" in shatter.count(network, points, budget=50).as_json()["advice"]


@pytest.mark.parametrize(
    ("name", "d", "r", "p", "k"),
    [("matrix", 25, 4, 2, 110), ("rank-one", 24, None, 3, 42), ("cp", 6, 4, 3, 38), ("tt", 2, 4, 30, 60)],
)
def test_a_leaf_comes_back_from_its_file_with_the_same_positions(name, d, r, p, k, tmp_path):
    """Also where most parameters move, so that a list with zeros in the gaps would be shorter."""
    network = shatter.network(name, d=d, r=r, p=p)
    points = shatter.points(network, factors=np.random.default_rng(0).normal(size=(k, d * p)))
    (found,) = shatter.verify(network, points, out=tmp_path / "proof.json").best.certificate.tree
    (read,) = shatter.check(tmp_path / "proof.json").certificate.tree
    assert found.since == 2
    for key in (key for key in found.keys if isinstance(getattr(found, key), Vector)):
        assert np.array_equal(getattr(found, key).at, getattr(read, key).at)
