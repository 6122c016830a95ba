"""The two checkers give the same answer, on blind choices and on mutants.

Mutants of certificates are in `test_checker_mutations.py`.
"""

import itertools
import json
import math
import random
from collections import Counter
from fractions import Fraction

import pytest

from shatter.certificates.derivation_encoding import encode_derivation
from shatter.certificates.encoding import encode_certificate
from shatter.checker.certificate import Certificate
from shatter.checker.lemmas import classes, constrained, counts
from shatter.checker.lemmas.derivation import Derivation
from shatter.checker.lemmas.foundations import EmptySet, JacobianRank
from shatter.checker.lemmas.random_orders import enough_patterns
from shatter.checker.lemmas.step import Step
from shatter.checker.rules.open import Open
from shatter.model.errors import InvalidCertificate, LimitError
from shatter.model.points import KINDS
from shatter.networks.variants import root_of, with_classes
from shatter.referee import derivation as referee
from shatter.referee.fields import Invalid
from shatter.referee.lemmas.logarithms import digits_for, few_collisions
from shatter.referee.rules.multiplying import count_products
from tests.conftest import STORED
from tests.support.certificates import OPEN, accepted, accepted_by_referee, claims, under
from tests.support.derivations import checked, mutants
from tests.support.exact_terms import exact_terms
from tests.support.lemma_cases import CHOICES, random_edges
from tests.support.mutations import with_field
from tests.support.odd_networks import odd_networks
from tests.support.oracles import random_blocks
from tests.support.plain_evaluation import random_points
from tests.support.tied_pairs import PAIRS

EFFORTS = [1, pytest.param(30, marks=pytest.mark.slow)]


@pytest.mark.parametrize("fault", PAIRS)
def test_one_fault_makes_a_certificate_with_blocks_invalid(fault):
    valid, false = PAIRS[fault]
    assert accepted_by_referee(valid) == accepted(valid)
    assert accepted_by_referee(false) is None


def blind_leaf(rng, network, free):
    """Small numbers and many zeros, so that each rule is often met by chance."""
    N, cores = network.parameters, list(range(len(network.cores)))
    zero = rng.choice([0.1, 0.5])
    theta = {
        "denominator": rng.choice([1, 2]),
        "theta": {"values": [rng.randint(-9, 9) * (rng.random() > zero) for _ in range(N)]},
    }
    columns = sorted(rng.sample(range(N), min(N, free)))
    rng.shuffle(cores)
    cores.sort(key=network.block_numbers.__getitem__)
    tied = itertools.groupby(cores, network.block_numbers.__getitem__)
    pairs = [pair for _, each in tied for pair in zip(*[iter(each)] * 2)]
    return rng.choice(
        [
            theta | {"rule": "rank", "prime": rng.choice([7, 4_194_287]), "columns": list(range(N))},
            theta
            | {"rule": "box", "moves": {"values": [rng.choice([-1, 0, 0, 1]) for _ in range(N * free)]}},
            theta | {"rule": "ball", "precision": 64, "radii": {"at": columns, "values": [1] * len(columns)}},
            {"rule": "square", "point": 0, "pairs": pairs},
            OPEN,
        ]
    )


@pytest.mark.parametrize("effort", EFFORTS)
def test_blind_leaves_and_pins_on_networks_with_blocks(effort):
    rng, passed = random.Random(effort), Counter()
    for _ in range(500 * effort):
        network, k = random_blocks(rng), rng.randint(1, 3)
        points = random_points(rng, network, rng.choice(KINDS), k, rng.random() < 0.3)
        signs = "".join(rng.choices("-+", k=rng.randint(0, k)))
        leaf = blind_leaf(rng, network, k - len(signs))
        content = json.loads(encode_certificate(Certificate(network, points, (), (Open(),), "undecided")))
        content |= {"version": 2, "tree": under(signs, leaf)}
        if leaf == OPEN:
            content["pinned"] = [[i, 1] for i in range(len(signs), k)]
        ours, theirs = ([*map(checker, claims(content))] for checker in (accepted, accepted_by_referee))
        # Ours may refuse a true ball whose margin is small.
        assert ours == theirs or (leaf["rule"] == "ball" and not any(ours)), content
        passed[leaf["rule"]] += any(ours)
    assert min(passed.values()) > 0 and len(passed) == 5


def is_valid(content):
    try:
        referee.Derivation(content).check()
    except Invalid:
        return False
    return True


@pytest.mark.parametrize("share", [0.04, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "name",
    ["derivation.json", "derivation-with-blocks.json", "derivation-2.json", "derivation-exhaustion.json"],
)
def test_mutants_of_each_stored_step(name, share):
    rng, outcomes = random.Random(0), Counter()
    for last in checked(json.loads((STORED / name).read_text())).steps:
        content = json.loads(encode_derivation(Derivation.of(last.network, [last])))
        assert is_valid(content)
        for path, value in mutants(content):
            if rng.random() < share and path != ("format",):  # which only chooses our reader
                mutant = with_field(content, path, value)
                try:
                    ours = bool(checked(mutant))
                except InvalidCertificate:
                    ours = False
                except LimitError:
                    continue
                assert is_valid(mutant) == ours, (path, value, content)
                outcomes[ours] += 1
    assert outcomes[False] > outcomes[True] > 0


def compare(network, lemma, quantity, *premises):
    """Whether the lemma applies. Both checkers must agree on that, and on its bound."""
    step = Step(network, quantity, 0, lemma, premises)
    try:
        ours = lemma.apply(network, quantity, *premises).value
    except InvalidCertificate:
        ours = None
    content = json.loads(encode_derivation(Derivation.of(network, [step])))
    try:
        last = referee.Derivation(content).steps[-1]
        theirs = referee.LEMMAS[last.given["lemma"]].bound(last)
    except Invalid:
        theirs = None
    assert ours == theirs, content
    return ours is not None


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("name", CHOICES)
def test_blind_choices_of_each_lemma(name, effort):
    rng, applied = random.Random(name), 0
    for _ in range(100 * effort):
        try:
            network, lemma, cited = CHOICES[name](rng)
        except InvalidCertificate:
            continue
        applied += compare(network, lemma, "dim", *(Step(each, "dim", 5, EmptySet()) for each in cited))
    assert applied


@pytest.mark.parametrize("effort", EFFORTS)
def test_the_lemmas_for_blocks_and_classes_on_odd_networks(effort):
    rng, applied = random.Random(0), Counter()
    for network, _ in odd_networks(60 * effort):
        root, labelled = root_of(network).network, with_classes(network, 3, network.layout.free_cores[-1])
        edges, n = random_edges(rng, root) * rng.randint(0, 1), rng.randint(1, 300)
        try:
            part = constrained.free_part(network)
        except InvalidCertificate:
            part = root
        form = rng.choice([labelled, labelled, network])
        above = Step(classes.differences(labelled), "pseudo-dense", 5, counts.Entries())
        for case in [
            (network, constrained.FreePart(), "dim", Step(part, "dim", 5, EmptySet())),
            (network, constrained.SquareRoot(), "dim", Step(root, "dim", 5, EmptySet())),
            (network, constrained.Untying(), "dim", Step(network.untied, "dim", 5, counts.Entries())),
            (network, constrained.NoNegativeEntry(), "vc-indices"),
            (network, JacobianRank(network.parameters), "dim"),
            (network, counts.NearestPoints(edges, n), "log2-patterns"),
            (network, counts.Warren(edges, n), "pseudo-dense"),
            (form, classes.TwoClasses(), "natarajan-dense", Step(network, "vc-factors", 5, EmptySet())),
            (form, classes.LabelSlices(()), "natarajan-indices"),
            (form, classes.ClassDifferences(), "natarajan-dense", above),
        ]:
            applied[type(case[1])] += compare(*case)
    assert min(applied.values()) > 0


@pytest.mark.parametrize(("shape", "flips"), [((2,) * 9, 3), ((3, 3, 5), 6), ((2,) * 30, 0), ((40, 2), 20)])
def test_random_orders_are_decided_as_exact_fractions_decide_them(shape, flips):
    outcomes = set()
    for n in range(1, 130, 16):
        S = sum(exact_terms(n, shape)[1:], Fraction(0))
        with digits_for(n):
            outcomes.add(found := few_collisions(n, Counter(shape), flips))
        assert found == (not S or 2**flips * math.log1p(1 / S) > n * math.log(2))
    assert outcomes == {True, False}


def test_the_most_random_orders_that_we_accept_on_many_modes_are_accepted():
    shape, low, high = (2,) * 3000 + (5,) * 100, 1, 10**6
    while high - low > 1:
        low, high = (
            (middle, high) if enough_patterns(middle := (low + high) // 2, shape, 20) else (low, middle)
        )
    with digits_for(low):
        assert few_collisions(low, Counter(shape), 20) and not few_collisions(low + 50, Counter(shape), 20)


@pytest.mark.parametrize("k", [1, 2, 5, 12, 18, 21])
def test_products_are_counted_as_a_plain_set_counts_them(k):
    rng = random.Random(k)
    for _ in range(8):
        lists = [[rng.getrandbits(k) for _ in range(rng.randint(1, 9))] for _ in range(rng.randint(1, 4))]
        factors = [(patterns, rng.random() < 0.5) for patterns in lists]
        fixed = {i: rng.choice([-1, 1]) for i in rng.sample(range(k), rng.randint(0, min(k, 4)))}
        reached = {0, 2**k - 1}
        for patterns, twice in factors:
            for _ in range(1 + twice):
                reached = {x ^ y for x in reached for y in patterns}
        agreeing = [x for x in reached if all(x >> i & 1 == (sign < 0) for i, sign in fixed.items())]
        assert count_products(k, factors, fixed) == len(agreeing)
