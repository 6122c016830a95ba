"""Questions about networks with tied, fixed and non-negative cores, and z3's view of the answers."""

import random
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

import shatter
from shatter.learn import NetworkClassifier
from shatter.model.points import KINDS
from shatter.numerics.dimension import dimension
from shatter.testing import assert_refuted, assert_shattered
from tests.support.oracles import agreement_on_blocks, contract_in_doubles, signs_at

OUTER = shatter.network("i,j->ij", sizes={"i": 2, "j": 2}, tie=[0, 1])
CONSTANT = np.arange(-5, 7).reshape(2, 3, 2) * Fraction(1, 7000)
NETWORKS = {
    "umps": shatter.network("umps", d=2, r=3, p=12),
    "symmetric-cp": shatter.network("symmetric-cp", d=3, r=3, p=4),
    "a ring with no untied core": shatter.network("tr", d=3, r=3, p=6, tie=range(6)),
    "fixed": shatter.network("tt", d=3, r=2, p=4, fix={1: CONSTANT}),
    "tied and fixed": shatter.network("tt", d=3, r=2, p=6, tie=[[1, 3], [2, 4]], fix={3: CONSTANT}),
    "non-negative": shatter.network("tt", d=3, r=2, p=4, nonnegative=True),
}
POSITIVE = {
    "non-negative": shatter.network("tt", d=2, r=3, p=30, nonnegative=True),
    "born": shatter.network("born", d=2, r=3, p=30),
    "born with a fixed core": shatter.network("born", d=3, r=2, p=4, fix={1: CONSTANT}),
    "non-negative umps": shatter.network("umps", d=2, r=3, p=9, nonnegative=True),
    "non-negative cp": shatter.network("cp", d=4, r=2, p=3, nonnegative=True),
}


def random_factors(network, k, thresholds=None):
    rows = np.random.default_rng(0).normal(size=(k, sum(network.shape)))
    return shatter.points(network, factors=rows, thresholds=thresholds)


def test_an_outer_square_has_two_patterns_and_no_negative_diagonal():
    assert assert_refuted(OUTER, shatter.points(OUTER, indices=[(0, 0)])).pattern == "-"
    assert (found := shatter.count(OUTER)).lower == found.upper == 2


@pytest.mark.parametrize("p", [3, 4])
def test_a_uniform_train_of_bond_one_has_four_patterns(p):
    assert (found := shatter.count(shatter.network("umps", d=2, r=1, p=p))).lower == found.upper == 4


def test_a_product_of_entries_that_is_a_square_refutes():
    network = shatter.network("umps", d=2, r=1, p=3)
    assert_refuted(network, shatter.points(network, indices=[(0, 0, 0), (0, 1, 1)]), pattern="+-")


def test_an_entry_that_a_fixed_core_hides_has_no_sign():
    network = shatter.network("matrix", d=2, r=1, fix={0: [1, 0]})
    assert assert_refuted(network, shatter.points(network, indices=[(0, 0), (1, 0)])).culprits == (1,)
    assert shatter.count(network).upper == 0


def test_a_symmetry_refutes_what_the_plain_network_shatters():
    entries = [(0, 1, 2), (2, 0, 1)]
    tied, plain = (shatter.network(name, d=3, r=2, p=3) for name in ("symmetric-cp", "cp"))
    assert_refuted(tied, shatter.points(tied, indices=entries))
    assert_shattered(plain, shatter.points(plain, indices=entries))


@pytest.mark.parametrize("thresholds", [None, np.arange(10) * 100 - 450])
@pytest.mark.parametrize("name", NETWORKS)
def test_ten_product_inputs_are_shattered_and_give_cores(name, thresholds, tmp_path):
    network = NETWORKS[name]
    points, signs = random_factors(network, 10, thresholds), np.array([1, -1, -1, 1, 1, 1, -1, 1, -1, -1])
    assert_shattered(network, points, out=tmp_path / "proof.json", jobs=1)
    result = shatter.check(tmp_path / "proof.json")
    assert result.network == network and result.verdict == "shattered"
    cores, blocks = result.cores(signs), network.blocks
    values = contract_in_doubles(network, cores, points.numbers.astype(float), "factors")
    assert (np.sign(values - np.array(points.thresholds, float)) == signs).all()
    assert all(np.array_equal(core, cores[blocks.index(block)]) for core, block in zip(cores, blocks))
    for block, entries in network.constants:
        assert tuple(result.exact_cores(signs).fractions[blocks.index(block)].flat) == entries


@pytest.mark.parametrize("name", ["umps", "tied and fixed"])
def test_enumeration_agrees(name):
    points = random_factors(NETWORKS[name], 8, thresholds=np.arange(8) - 3)
    assert assert_shattered(NETWORKS[name], points, method="enumerate", jobs=1).leaves == 256


@pytest.mark.parametrize("name", POSITIVE)
def test_a_network_of_squares_needs_positive_thresholds(name):
    network = POSITIVE[name]
    entries = np.unique(
        np.random.default_rng(1).integers(network.shape, size=(5, len(network.shape))), axis=0
    )
    for entry in entries:
        assert assert_refuted(network, shatter.points(network, indices=[entry])).pattern == "-"
    assert_shattered(network, shatter.points(network, indices=entries, thresholds=[3] * len(entries)), jobs=1)
    with pytest.raises(shatter.InputError, match="no entry that takes both signs"):
        shatter.verify(network, budget=20)


def test_the_construction_of_a_uniform_train_reaches_dim():
    assert shatter.verify(NETWORKS["umps"]).best.k == dimension(NETWORKS["umps"]) == 14


def test_tied_modes_in_raw_units_share_one_change_of_basis():
    network = shatter.network("umps", d=2, r=3, p=8)
    years = np.random.default_rng(0).integers(1990, 2025, (10, 8))
    rows = np.stack([np.ones_like(years), years], axis=2).reshape(10, -1)
    assert_shattered(network, shatter.points(network, factors=rows), jobs=1)


def test_realised_cores_are_read_back_only_if_they_keep_the_constraints():
    network = NETWORKS["tied and fixed"]
    points = random_factors(network, 1)
    cores = shatter.realise(network, "+", points).cores
    assert signs_at(network, points, cores.fractions) == "+"
    for given in (cores.fractions, cores.floats):
        assert shatter.verify(network, points, cores=given).verdict == "shattered"
    for core, fault in ((4, "tied to"), (3, "fixed values")):
        with pytest.raises(shatter.InputError, match=rf"core {core}.*{fault}"):
            shatter.verify(network, points, cores=[x + (n == core) for n, x in enumerate(cores.fractions)])


def test_a_proof_for_other_constraints_is_neither_resumed_nor_replaced(tmp_path):
    plain = shatter.network("tr", d=2, r=1, p=3)
    first, *others = (shatter.network(plain, fix={0: [1, x]}) for x in (1, 2))
    points, path = shatter.points(plain, indices=[(0, 0, 0), (0, 0, 1)]), tmp_path / "proof.json"
    shatter.verify(first, points, out=path)
    for other in (*others, plain, shatter.network(plain, tie=[0, 1])):
        for option in ("out", "resume"):
            with pytest.raises(shatter.InputError, match=r"is (a certificate )?for"):
                shatter.verify(other, points, **{option: path})


@pytest.mark.parametrize("name", ["umps", "symmetric-cp"])
def test_the_classifier_keeps_its_cores_tied(name):
    samples = np.random.default_rng(0).random((300, 6))
    labels = samples.sum(axis=1) > 3
    model = NetworkClassifier(name, rank=4).fit(samples, labels)
    assert model.score(samples, labels) > 0.9
    assert all(np.array_equal(core, model.cores_[1]) for core in model.cores_[1:7])


def test_the_classifier_keeps_a_fixed_core_on_dense_inputs():
    network = shatter.network("matrix", d=3, r=2, fix={0: [[1, 0], [0, 2], [1, 1]]})
    samples = 1000 * np.random.default_rng(0).normal(size=(200, 3, 3))
    labels = samples[:, 0, 1] + samples[:, 2, 1] > 0
    model = NetworkClassifier(network).fit(samples, labels)
    assert model.score(samples, labels) > 0.9
    assert model.cores_[0].tolist() == [[1, 0], [0, 2], [1, 1]]


@pytest.mark.parametrize("network", ["born", shatter.network("tt", d=2, r=3, p=6, nonnegative=True)])
def test_a_classifier_of_squares_gets_a_label_mode(network):
    samples = np.random.default_rng(0).random((200, 6))
    model = NetworkClassifier(network, rank=2).fit(samples, labels := samples.sum(axis=1) > 3)
    assert model.labelled_ and model.score(samples, labels) > 0.9


@pytest.mark.parametrize("seeds", [range(12), pytest.param(range(12, 200), marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", KINDS)
def test_no_count_contradicts_z3(kind, seeds):
    total = sum((agreement_on_blocks(random.Random(seed), kind) for seed in seeds), Counter())
    assert total["contradicted"] == 0
    assert min(total["realised"], total["refuted"]) > 0 and total["open"] < total["realised"]
