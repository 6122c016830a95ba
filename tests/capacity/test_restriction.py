"""`restriction`, by blind choices against a numerical rank, and the bounds of large tied networks."""

import json
import random

import numpy as np
import pytest

import shatter
from shatter.capacity.ends import checked_ends, quick_ends
from shatter.certificates.derivation_encoding import encode_derivation
from shatter.checker.lemmas.foundations import EmptySet
from shatter.checker.lemmas.restriction import Restriction
from shatter.checker.lemmas.step import DIM, Step
from shatter.model.errors import InvalidCertificate
from shatter.networks.graph import connected_order
from shatter.referee import derivation as referee
from tests.capacity.test_bounds_with_tied_cores import numerical_dim
from tests.referee.test_referee_agreement import compare
from tests.support.odd_networks import tangled_network, with_constraints


def blind_choices(count):
    rng = random.Random(0)
    for _ in range(count):
        name = rng.choice(["umps", "symmetric-cp", "tt", "tr", "cp", None, None, None])
        plain = shatter.network(name, d=2, r=rng.randint(1, 3), p=3) if name else tangled_network(rng)
        network = with_constraints(plain, rng) if plain.is_plain else plain
        limit = rng.randint(1, 4)
        sizes = tuple(min(size, limit) + rng.choices([0, 1, -1], [40, 1, 1])[0] for size in network.sizes)
        order = rng.choice(
            [connected_order(network), rng.sample(range(len(network.cores)), len(network.cores))]
        )
        chain = order[:: rng.choice([1, -1])][: rng.randint(0, 3)] + order[:1] * (rng.random() < 0.05)
        yield network, Restriction(sizes, tuple(chain))


def test_a_restriction_has_no_larger_dim_and_both_checkers_find_the_same_one():
    rng = np.random.default_rng(0)
    absorbing = refused = 0
    for network, lemma in blind_choices(800):
        try:
            inner = lemma.inner(network)
        except InvalidCertificate:
            refused += 1
            assert not compare(network, lemma, DIM, Step(network, DIM, 5, EmptySet()))
            continue
        assert compare(network, lemma, DIM, Step(inner, DIM, 5, EmptySet()))
        assert numerical_dim(inner, rng) <= numerical_dim(network, rng), (network, lemma)
        absorbing += len(lemma.chain) > 1
    assert absorbing > 20 and refused > 100


@pytest.mark.parametrize(
    ("equation", "sizes", "options", "chain", "complaint"),
    [
        ("a,aib,bj->ij", {"a": 1, "b": 3}, {}, (0, 1), "two bonds of one size"),
        ("a,aib,abj->ij", {}, {}, (0, 1), "joins only the host"),
        ("a,aib,bij->ij", {}, {}, (0, 1), "modes on that core alone"),
        ("a,aibc,bcj->ij", {}, {}, (0, 1), "at most one other"),
        ("a,aib,bj->ij", {}, {}, (0, 2), "one bond to the host"),
        ("ai,ajb,bk->ijk", {}, {"tie": [0, 2]}, (0, 1), "its own free block"),
        ("a,aib,bj->ij", {}, {"fix": {1: np.zeros((2, 2, 2))}}, (0, 1), "another free core"),
    ],
)
def test_a_core_that_the_host_cannot_undo_is_refused(equation, sizes, options, chain, complaint):
    network = shatter.network(
        equation, sizes=dict.fromkeys(filter(str.isalpha, equation), 2) | sizes, **options
    )
    with pytest.raises(InvalidCertificate, match=complaint):
        Restriction(network.sizes, chain).inner(network)


@pytest.mark.parametrize("name", ["umps", "symmetric-cp"])
def test_absorbing_leaves_the_shorter_member_of_the_family(name):
    network = shatter.network(name, d=3, r=4, p=6)
    inner = Restriction(network.sizes, (0, 1, 2)).inner(network)
    assert inner == shatter.network(name, d=3, r=4, p=4)


def test_a_long_uniform_train_keeps_its_dim_and_the_referee_agrees():
    network = shatter.network("umps", d=2, r=4, p=4000)
    ends = quick_ends(network)
    assert ends[DIM][0].value == 4**2 + 2 * 4 - 1 == ends["vc-factors"][0].value
    referee.Derivation(json.loads(encode_derivation(checked_ends(network, ends)))).check()
