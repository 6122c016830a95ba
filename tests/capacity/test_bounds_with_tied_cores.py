"""`bounds` on networks with tied or fixed cores, and with classes, against what does not use the lemmas."""

import contextlib
import itertools
import json
import math
import random
import tracemalloc

import numpy as np
import pytest

import shatter
from shatter.capacity.ends import quick_ends
from shatter.capacity.explicit_sets.following import explicit_set
from shatter.capacity.explicit_sets.tree_modes import atom_modes
from shatter.capacity.proving.widening import Encoder
from shatter.checker.lemmas import counts
from shatter.checker.lemmas.classes import LabelSlices, differences
from shatter.checker.lemmas.constrained import free_part, has_no_negative_entry
from shatter.checker.lemmas.derivation import Derivation
from shatter.checker.lemmas.step import DIM, PATTERN_BITS, Step
from shatter.checker.lemmas.sums import spelt
from shatter.checker.lemmas.table import LEMMAS
from shatter.checker.modular_rank import generic_rank_seconds
from shatter.model.errors import InputError, InvalidCertificate
from shatter.networks.variants import nonnegative_form, with_classes, without_classes
from tests.conftest import STORED
from tests.support.derivations import checked
from tests.support.lemma_cases import atom
from tests.support.mutations import corruptions, fields, with_field
from tests.support.odd_networks import odd_networks, tangled_network
from tests.support.oracles import cores_at, full_tensor

DERIVATION = STORED / "derivation-with-blocks.json"
"""Each lemma for such networks. It opens in every later release, so never regenerate it."""


def tensor(network, theta):
    return np.ravel(full_tensor(network, cores_at(network, theta))).astype(float)


def numerical_dim(network, rng):
    theta = rng.uniform(0.5, 1.5, network.parameters) * rng.choice([-1, 1], network.parameters)
    steps = 1e-5 * np.eye(network.parameters)
    columns = np.array([tensor(network, theta + step) - tensor(network, theta - step) for step in steps])
    return np.linalg.matrix_rank(columns, 1e-7 * max(np.abs(columns).max(), 1e-5))


def test_dim_lies_between_its_bounds_and_the_free_part_has_no_more():
    parts = 0
    for network, rng in odd_networks(120):
        dim, (lower, upper) = numerical_dim(network, rng), quick_ends(network)[DIM]
        assert lower.value == dim <= upper.value, network
        with contextlib.suppress(InvalidCertificate):
            assert numerical_dim(free_part(network), rng) <= dim, network
            parts += 1
        if has_no_negative_entry(network):
            assert all(tensor(network, rng.normal(size=network.parameters)).min() > -1e-9 for _ in range(9))
    assert parts > 10


def test_no_lemma_about_plain_networks_is_applied_to_another():
    general = {name for name, lemma in LEMMAS.items() if not lemma.needs_plain}
    for network, _ in odd_networks(24):
        if network.is_plain:
            continue
        steps = Derivation.of(network, itertools.chain(*quick_ends(network).values())).steps
        used = {type(step.lemma) for step in steps if not step.network.is_plain}
        assert used <= {LEMMAS[name] for name in general}
    plain = shatter.network("matrix", d=2, r=2)
    tied = shatter.network("matrix", d=2, r=2, tie=[0, 1])
    for name in LEMMAS.keys() - general:
        lemma = LEMMAS[name](**dict.fromkeys(LEMMAS[name].keys))
        for ours, cited in ((tied, plain), (plain, tied))[: 1 + bool(lemma.cites)]:
            premises = [Step(cited, lemma.quantities[0], 1, lemma)] * (lemma.cites or 0)
            with pytest.raises(InvalidCertificate, match="no tied or constant"):
                lemma.apply(ours, lemma.quantities[0], *premises)


@pytest.mark.parametrize("degree", [1, 2, 5, 9])
def test_the_count_allows_for_the_degree(degree):
    """On one variable, n polynomials of degree m have up to nm + 1 patterns."""
    for n in (1, 7, 40):
        assert counts.nearest_points_bits(n, [1], [degree]) == ((n + 1) * degree).bit_length()
    network = shatter.network("rank-one", d=2, p=degree + 1, tie=range(degree + 1))
    rng = np.random.default_rng(degree)
    inputs, thresholds = rng.normal(size=(12, degree + 1, 2)), rng.normal(size=12) / 10
    patterns = np.unique(thresholds < (inputs @ rng.normal(size=(2, 20_000))).prod(axis=1).T, axis=0)
    assert math.log2(len(patterns)) < counts.NearestPoints((), 12).apply(network, PATTERN_BITS).value


@pytest.mark.parametrize(
    ("network", "vc_indices", "vc_factors", "dim"),
    [
        (shatter.network("born", d=2, r=10, p=196), (0, 0), 0, 19_020),
        (shatter.network("tt", d=3, r=3, p=6, nonnegative=True), (0, 0), 80, 81),
        (shatter.network("matrix", d=3, r=2, fix={0: np.zeros((3, 2))}), (0, 9), 0, 0),
        (shatter.network("i,j->ij", sizes={"i": 2, "j": 2}, tie=[0, 1]), (1, 3), 1, 2),
    ],
)
def test_known_values(network, vc_indices, vc_factors, dim, tmp_path):
    found = shatter.bounds(network, out=tmp_path / "b.json", samples=1000)
    assert (found.vc["indices"].lower, found.vc["indices"].upper) == vc_indices
    assert (found.vc["factors"].lower, found.dim) == (vc_factors, dim)
    assert found.as_json()["thesis"] is None and "Theorem" not in f"{found}{found.latex()}{found.explain()}"
    assert shatter.check(tmp_path / "b.json").intervals["vc-indices"] == vc_indices


def test_a_few_ties_or_a_fixed_core_cost_a_long_train_little():
    whole = shatter.bounds(shatter.network("tt", d=2, r=10, p=196)).vc["dense"]
    for constraint in ({"tie": [1, 3, 5]}, {"fix": {0: np.arange(20).reshape(1, 2, 10)}}):
        found = shatter.bounds(shatter.network("tt", d=2, r=10, p=196, **constraint)).vc["dense"]
        assert 0.9 * whole.lower < found.lower < found.upper <= whole.upper


@pytest.mark.parametrize(
    ("name", "sizes"),
    [("umps", {"d": 2, "r": 200, "p": 200}), ("symmetric-cp", {"d": 300, "r": 300, "p": 99})],
)
def test_the_cost_of_a_rank_is_found_without_listing_each_tied_core(name, sizes):
    network = shatter.network(name, **sizes)
    tracemalloc.start()
    try:
        assert generic_rank_seconds(network, 100) > 1
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


def test_classes_are_picked_by_sign_and_their_differences_need_one_slice_less():
    for network, rng in odd_networks(40):
        core = int(rng.choice(network.layout.free_cores))
        classifier, cores = (
            with_classes(network, 3, core),
            cores_at(network, rng.normal(size=network.parameters)),
        )
        assert without_classes(classifier) == network
        holds = [classifier.output[-1] in legs for legs in classifier.cores]
        wide = [np.multiply.outer(x, [1, 2, 3]) if held else x for x, held in zip(cores, holds)]
        values, outputs = (np.array(full_tensor(*x), float) for x in ((network, cores), (classifier, wide)))
        clear = np.abs(values) > 1e-9
        assert (outputs.argmax(axis=-1) == 2 * (values > 0))[clear].all()
        if (fewer := differences(classifier)) != classifier:
            wide[core] = rng.normal(size=wide[core].shape)
            outputs = np.array(full_tensor(classifier, wide), float)
            wide[core] = wide[core][..., 1:] - wide[core][..., :1]
            assert np.allclose(np.array(full_tensor(fewer, wide), float), outputs[..., 1:] - outputs[..., :1])


def test_a_spelling_makes_entries_that_take_either_of_two_classes():
    rng = random.Random(0)
    tested = 0
    for _ in range(80):
        plain = tangled_network(rng)
        core = rng.randrange(len(plain.cores))
        root = with_classes(plain, 3, core)
        spelling, _ = Encoder(root, root.sizes).digits(root.output[-1])
        step = LabelSlices(spelling).apply(nonnegative_form(root), "natarajan-indices")
        legs = plain.cores[core]
        shown = spelt(legs, spelling, root.sizes, root.modes)
        cores = [np.zeros(shape, int) for shape in root.core_shapes]
        wanted = {}
        for place in np.ndindex(*(shown[leg] for leg in legs)):
            values = dict(zip(legs, place))
            left = dict(values)
            for digit, bond in spelling:
                left[bond], values[digit] = divmod(left[bond], shown[digit])
                left[digit] = values[digit]
            for array, indices in zip(cores, plain.cores):
                array[tuple(values.get(index, 0) for index in indices)] = 1
            wanted[tuple(values.get(mode, 0) for mode in plain.output)] = (label := rng.randrange(2))
            cores[core][place] = 1, 2 * label, 0
        predicted = np.array(full_tensor(root, cores), int).argmax(axis=-1)
        assert len(wanted) == step.value and all(predicted[x] == label for x, label in wanted.items())
        tested += bool(spelling)
    assert tested > 10


@pytest.mark.parametrize("options", [{"name": "born"}, {"name": "tt", "nonnegative": True}])
@pytest.mark.parametrize(("d", "r", "p", "least"), [(2, 4, 12, 32), (3, 5, 9, 75), (2, 9, 5, 32)])
def test_networks_of_squares_shatter_their_label_core(options, d, r, p, least):
    found = shatter.bounds(shatter.network(**options, d=d, r=r, p=p), classes=3).natarajan["indices"]
    assert least == found.lower <= found.upper


def test_positive_vectors_shatter_an_atom_but_for_its_first_point():
    """The inputs are L^-T x, for a matrix L that makes every realiser (1, u) positive."""
    eight = explicit_set(atom("2-3-k8"))
    modes = atom_modes(eight)
    size = 2**20  # L has the columns (size, size) and (0, 1).
    inputs = [mode.vectors[1:] @ np.array([[1, 0], [-size, size]]) for mode in modes]
    for pattern in itertools.product([-1, 1], repeat=7):
        realisers = eight.propose(np.array([1, *pattern]), 24)
        cores = [np.array([size, size + mode.slopes(u)[0]]) for mode, u in zip(modes, realisers)]
        assert min(map(min, cores)) > 0
        assert (np.sign(math.prod(x @ core for x, core in zip(inputs, cores))) == pattern).all()
    assert shatter.bounds(shatter.network("rank-one", d=2, p=3, nonnegative=True)).vc["factors"].lower == 7


@pytest.mark.parametrize("options", [{}, {"tie": [1, 2]}, {"fix": {0: -np.ones((1, 2, 2))}}])
def test_a_non_negative_train_has_one_point_less_than_a_signed_one(options):
    signed, nonnegative = (
        shatter.bounds(shatter.network("tt", d=2, r=2, p=32, nonnegative=flag, **options)).vc
        for flag in (False, True)
    )
    assert all(nonnegative[kind].lower == signed[kind].lower - 1 > 250 for kind in ("factors", "dense"))


def test_a_linear_classifier_has_the_known_upper_bound():
    found = shatter.bounds(shatter.network("i->i", sizes={"i": 7}), classes=4).as_json()["natarajan"]
    assert (found["lower"], found["upper"], found["classes"]) == (7, 7 * 3, 4)


def test_bounds_for_other_classes_are_not_replaced(tmp_path):
    network, out = shatter.network("matrix", d=3, r=2), tmp_path / "b.json"
    found = shatter.bounds(network, classes=5, label_core=0, out=out).as_json()["natarajan"]
    again = shatter.check(out).as_json()["natarajan"]
    assert [again[key] for key in ("lower", "upper", "classes", "core")] == [
        found["lower"],
        found["upper"],
        5,
        0,
    ]
    for other in ({}, {"classes": 4, "label_core": 0}, {"classes": 5, "label_core": 1}):
        with pytest.raises(InputError, match="5 classes on core 0"):
            shatter.bounds(network, out=out, **other)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"classes": 1}, "classes"),
        ({"label_core": 1}, "needs the number of classes"),
        ({"classes": 3, "label_core": 0}, "fixed"),
        ({"classes": 3, "label_core": 2}, "no core 2"),
        ({"classes": 3, "samples": 10}, "two classes"),
    ],
)
def test_bad_arguments_name_their_cause(keywords, cause):
    with pytest.raises(InputError, match=cause):
        shatter.bounds(shatter.network("matrix", d=2, r=1, fix={0: [[1], [2]]}), **keywords)


def test_no_mutant_claims_a_dim_or_a_bound_that_the_numbers_contradict():
    content, rng, accepted = json.loads(DERIVATION.read_text()), np.random.default_rng(0), 0
    true = {(s.network, s.quantity, s.lemma.side): s.value for s in checked(content).steps}
    for path, value in fields(content):
        for other in corruptions(value):
            with contextlib.suppress(InputError):
                steps = checked(with_field(content, path, other)).steps
                accepted += 1
                for s in steps:
                    sign = 1 if s.lemma.side == "lower" else -1
                    if (key := (s.network, s.quantity, s.lemma.side)) in true:
                        assert sign * s.value <= sign * true[key], (path, other)
                    elif s.quantity == DIM:
                        assert sign * s.value <= sign * numerical_dim(s.network, rng), (path, other)
    assert accepted
