"""Every command that takes a network answers on any network, and their answers agree."""

import json
import random

import numpy as np
import pytest

import shatter
from shatter.capacity.ends import outlook, quick_ends
from shatter.checker.lemmas.step import DIM
from shatter.model.points import KINDS
from shatter.referee.program import claims_of
from tests.support.lemma_cases import plain_rank
from tests.support.odd_networks import tangled_network, with_constraints
from tests.support.oracles import full_tensor
from tests.support.plain_evaluation import random_points

SEEDS = [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 100))]
EFFORT = {"jobs": 1, "budget": 300}


def odd_network(seed):
    rng = random.Random(seed)
    network = tangled_network(rng)
    return with_constraints(network, rng) if seed % 2 else network


def is_printable(report):
    return bool(str(report) and repr(report) and json.dumps(report.as_json()))


@pytest.mark.parametrize("command", ["bounds", "verify"])
def test_a_hyperedge_beside_a_bond_on_two_of_its_cores(cli, command):
    assert cli(f"{command} einsum iab,jab,ka->ijk --sizes i=2,j=2,k=2,a=2,b=2 --budget 500").status == 0


def test_the_dim_of_a_tangled_network_lies_between_its_bounds():
    rng = random.Random(0)
    for network in (tangled_network(rng) for _ in range(60)):
        lower, upper = quick_ends(network)[DIM]
        assert lower.value <= plain_rank(network) <= upper.value, network


@pytest.mark.parametrize("seed", SEEDS)
def test_both_checkers_accept_the_bounds(seed, tmp_path, small_atoms):
    network = odd_network(seed)
    found = shatter.bounds(network, classes=3, budget=50, out=(out := tmp_path / "bounds.json"))
    assert is_printable(found) and found.explain() and found.latex() and outlook(network)
    assert all(each.lower <= each.upper for each in found.intervals.values())
    assert is_printable(shatter.check(out)) and claims_of(out.read_bytes())


@pytest.mark.parametrize("seed", SEEDS)
def test_an_explicit_set_has_cores(seed, tmp_path, small_atoms):
    network = odd_network(seed)
    try:
        shatter.bounds(network, inputs=KINDS[seed % 3], budget=50, out=tmp_path / "set.json")
    except shatter.InputError as error:
        assert "no set of" in str(error) and not network.is_plain
        return
    found = shatter.check(tmp_path / "set.json")
    pattern = np.random.default_rng(seed).choice([-1, 1], found.k)
    tensor = np.ravel(full_tensor(network, found.exact_cores(pattern).fractions))
    assert (np.sign(found.named.rows("dense").astype(object) @ tensor) == pattern).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_the_commands_on_points_agree(seed):
    network = odd_network(seed)
    points = random_points(random.Random(seed), network, KINDS[seed % 3], 3, seed % 5 == 0)
    verified = shatter.verify(network, points, **EFFORT)
    counted = shatter.count(network, points, **EFFORT)
    realised = shatter.realise(network, "+-+", points, **EFFORT)
    sampled = shatter.count_sample(network, points, sample=4, **EFFORT)
    assert all(map(is_printable, (verified, counted, realised, sampled)))
    if verified.verdict == "shattered":
        assert counted.upper == 8 and realised.verdict != "refuted"
    if counted.lower == 8:
        assert "refuted" not in (verified.verdict, realised.verdict)


@pytest.mark.parametrize("seed", SEEDS)
def test_verify_and_grow_stay_under_the_upper_bound(seed):
    network = odd_network(seed)
    ends = quick_ends(network)
    try:
        verified = shatter.verify(network, **EFFORT)
        grown = shatter.grow(network, KINDS[seed % 3], **EFFORT)
    except shatter.InputError as error:
        assert type(error) is not shatter.InvalidCertificate and not network.is_plain
        return
    assert is_printable(verified) and is_printable(grown)
    assert verified.verdict != "shattered" or verified.best.k <= ends["vc-indices"][1].value
    assert grown.k <= ends["vc-dense"][1].value
