"""Derivation files: one that is stored, its mutants, and small files that ask for much work."""

import gzip
import itertools
import json
import math
import random
import tracemalloc
from functools import cache

import pytest

import shatter
from shatter.certificates.derivation_encoding import encode_derivation
from shatter.checker.lemmas.derivation import Derivation
from shatter.checker.lemmas.step import DIM, PATTERN_BITS
from shatter.checker.lemmas.table import LEMMAS
from shatter.commands.derived import Derived
from shatter.model import limits, polling
from shatter.model.errors import InputError, InvalidCertificate, LimitError
from tests.conftest import STORED
from tests.support.derivations import checked, mutants
from tests.support.lemma_cases import plain_rank, takes_random_patterns
from tests.support.mutations import with_field

DERIVATION = STORED / "derivation.json"
"""Version 1, with each lemma for plain networks. It opens in every later release, so never regenerate it."""
VECTOR = {"cores": [[0]], "output": [0], "sizes": [2]}


CONTENT = json.loads(DERIVATION.read_text())
TRUE = checked(CONTENT).steps


def step(lemma, quantity, value, *cites, **keys):
    claim = {"network": 0, "quantity": quantity, "relation": ">=", "value": value}
    return claim | {"lemma": lemma, "cites": list(cites)} | keys


def file_of(network, *steps, names_points=False):
    return CONTENT | {"networks": [network], "steps": list(steps), "names_points": names_points}


def test_the_stored_derivation_of_version_1_stays_valid(tmp_path):
    (tmp_path / "packed").write_bytes(gzip.compress(DERIVATION.read_bytes()))
    for found in map(shatter.check, (DERIVATION, tmp_path / "packed")):
        assert (found.verdict, found.k, found.kind) == ("shattered", 9, "factors")
        assert (found.intervals["vc-factors"], found.intervals[DIM]) == ((9, 12), (None, 6))
    assert shatter.verify(found.network, found.points).verdict == "shattered"
    contents = (json.loads(path.read_text()) for path in STORED.glob("derivation*.json"))
    assert {each["lemma"] for content in contents for each in content["steps"]} == set(LEMMAS)


def test_a_file_has_the_least_version_that_holds_its_steps():
    versions = []
    for last in checked(json.loads((STORED / "derivation-2.json").read_text())).steps:
        content = json.loads(encode_derivation(Derivation.of(last.network, [last])))
        versions.append(content["version"])
        if content["version"] == 2:
            with pytest.raises(InvalidCertificate, match="need a derivation of version 2"):
                checked(content | {"version": 1})
    assert versions.count(2) == 4 and 1 in versions


def test_the_pages_have_every_lemma_and_its_keys():
    proofs, layout = (
        (DERIVATION.parents[2] / "docs" / "reference" / name).read_text()
        for name in ("lemmas.md", "derivation.md")
    )
    for name, lemma in LEMMAS.items():
        assert any(line.startswith("###") and f"`{name}`" in line for line in proofs.splitlines())
        assert f"| `{name}` | {', '.join(f'`{key}`' for key in lemma.keys)}".rstrip() + " |" in layout


def lies_in(small, large):
    """Whether, for some order of the cores, each index larger than 1 has its own match that is no smaller."""

    def indices(network, order):
        for index, size in enumerate(network.sizes):
            cores = {order[c] for c, core in enumerate(network.cores) if index in core}
            if size > 1 and (index in network.modes or len(cores) > 1):
                yield index in network.modes, cores, size

    def fits(order):
        left = sorted(indices(large, range(len(large.cores))), key=lambda each: (len(each[1]), each[2]))
        for mode, cores, size in indices(small, order):
            if not (matches := [x for x in left if x[0] == mode and x[1] >= cores and x[2] >= size]):
                return False
            left.remove(matches[0])
        return True

    return any(map(fits, itertools.permutations(range(len(large.cores)), len(small.cores))))


def follows(claim, true):
    """Whether a true step implies the claim, by the definitions alone."""
    side, sign = claim.lemma.side, 1 if claim.lemma.side == "lower" else -1
    if not true.gives(claim.quantity, side) or sign * claim.value > sign * true.value:
        return False
    same_question = claim.quantity != PATTERN_BITS or claim.lemma.points <= true.lemma.points
    return same_question and lies_in(*(true.network, claim.network)[::sign])


@cache
def certified_entries(network):
    return shatter.verify(network).best.k


def is_known(claim):
    """Whether the claim is true for a reason that does not use the checker's lemmas."""
    if any(follows(claim, true) for true in TRUE):
        return True
    network, quantity, value = claim.network, claim.quantity, claim.value
    if claim.lemma.side == "lower":
        plain = certified_entries(network) if quantity == "vc-indices" else plain_rank(network)
        return value <= plain or takes_random_patterns(claim)
    if quantity == PATTERN_BITS:
        # The count of nearest points in whole numbers, for two vectors of which one begins with 1.
        n, (first, second) = claim.lemma.points, map(math.prod, network.core_shapes)
        return (
            value
            >= (math.comb(n + first + second - 1, n) * math.comb(first + second - 1, first)).bit_length()
        )
    if quantity == "vc-indices":
        return value >= plain_rank(network) == 1 + sum(size - 1 for size in network.shape)
    return value >= (plain_rank(network) if quantity == DIM else network.entries)


@pytest.mark.parametrize("share", [0.5, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("number", range(len(TRUE)), ids=[each["lemma"] for each in CONTENT["steps"]])
def test_a_mutant_is_refused_or_is_known_to_be_true(number, share):
    last, rng, refused = TRUE[number], random.Random(number), 0
    content = json.loads(encode_derivation(Derivation.of(last.network, [last], last.gives("vc-dense"))))
    for path, value in mutants(content):
        if rng.random() > share:
            continue
        try:
            derivation = checked(with_field(content, path, value))
        except InputError as error:
            assert len(str(error).splitlines()) == 1
            refused += 1
            continue
        assert all(map(is_known, derivation.steps)), (path, value)
        report = Derived(derivation, 0)
        assert str(report) and report.explain() and json.dumps(report.as_json())
    assert refused > 50


@pytest.mark.parametrize("number", range(len(TRUE)))
def test_no_step_may_claim_one_more(number):
    value = TRUE[number].value + (1 if TRUE[number].lemma.side == "lower" else -1)
    with pytest.raises(InvalidCertificate, match=f"step {number} .* claims more"):
        checked(with_field(CONTENT, ("steps", number, "value"), value))


@pytest.mark.parametrize(
    ("steps", "why"),
    [
        ([step("cross-interpolation", "vc-indices", -1)], "at least 1"),
        ([step("cross-interpolation", "vc-indices", 0)], "at least 1"),
        ([step("cross-interpolation", DIM, 2)], "must be the last step"),
        ([step("inclusion", "vc-dense", 9, 0)], "only earlier steps"),
        ([step("inclusion", "vc-dense", 9, -1)], "only earlier steps"),
        ([step("record", "vc-dense", 9)], "must be one of"),
        ([step("cross-interpolation", DIM, 2), step("tangent", "vc-indices", 2, 0)], "a claim about"),
        ([step("cross-interpolation", DIM, 2), step("inclusion", "vc-dense", 2, 0)], "a cited step"),
        ([step("entries", DIM, 9, relation="<="), step("tangent", "vc-factors", 9, 0)], "a cited step"),
        (
            [step("parity", "vc-indices", 9, relation="<="), step("inclusion", "vc-dense", 9, 0)],
            "a cited step",
        ),
        ([step("parity", "vc-indices", 9, relation="<=")], "must be the last step"),
    ],
)
def test_a_named_set_needs_premises_of_the_right_side_and_quantity(steps, why):
    with pytest.raises(InvalidCertificate, match=why):
        checked(file_of(VECTOR, *steps, names_points=True))


def test_thresholds_count_for_no_vc_dimension():
    certificate = shatter.verify(
        matrix := shatter.network("matrix", d=2, r=1),
        shatter.points(matrix, indices=[(0, 0), (0, 1), (1, 0), (1, 1)], thresholds=[1, 2, 3, 4]),
    ).best.certificate
    lemma = LEMMAS["point-set"](certificate)
    assert lemma.apply(matrix, "pseudo-indices").value == 4
    with pytest.raises(InvalidCertificate, match="points that count"):
        lemma.apply(matrix, "vc-dense")


def test_a_chain_of_citations_is_refused_before_it_is_too_deep_to_follow():
    steps = [step("cross-interpolation", "vc-indices", 2)]
    steps += [step("inclusion", "vc-indices", 2, n) for n in range(limits.CITATION_DEPTH)]
    deepest = Derived(checked(file_of(VECTOR, *steps[:-1], names_points=True)), 0)
    assert deepest.explain() and len(deepest.points) == 2
    with pytest.raises(LimitError, match="chain of citations"):
        checked(file_of(VECTOR, *steps))


def test_a_network_whose_parameters_cannot_be_printed_is_refused():
    network = {"cores": [[*range(600)]], "output": [*range(600)], "sizes": [10**9] * 600}
    with pytest.raises(LimitError, match="number of parameters"):
        checked(file_of(network, step("cross-interpolation", DIM, 1)))


@pytest.mark.parametrize(("size", "rows"), [(2, 250_000_000), (22_000, 22_000)])
def test_a_rank_that_is_refused_takes_no_memory(size, rows):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"no more than the parameters|past the limit"):
            checked(file_of(VECTOR | {"sizes": [size]}, step("jacobian-rank", DIM, 1, rows=rows)))
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


def test_the_limits_on_certificates_stop_the_reader_at_once(monkeypatch):
    (good, *_) = (each for each in CONTENT["steps"] if each["lemma"] == "point-set")
    content = file_of(good["certificate"]["network"], *[good | {"network": 0}] * 65, "not read")
    with pytest.raises(LimitError, match="certificates in a derivation"):
        checked(content)
    monkeypatch.setattr(limits, "DOUBLES", 100)
    with pytest.raises(LimitError, match="coordinates in all"):
        checked(content)


@pytest.mark.parametrize(
    ("cores", "sizes"),
    [
        ([[*range(900)]], [2] * 900),
        ([[*range(9000)], [*range(1, 9000)]], [2] + [1] * 8999),
        ([[n, n + 1][: 2 - (n == 3999)] for n in range(4000)], [2] + [3] * 3999),
    ],
    ids=["loose bonds", "parallel bonds", "a long chain"],
)
def test_thousands_of_useless_bonds_are_cut_with_little_work(cores, sizes):
    upper = step("gauge", DIM, 10**6, relation="<=", edges=[])
    polls = []
    token = polling.WATCHER.set(lambda: polls.append(None))
    network = {"cores": cores, "output": [0], "sizes": sizes}
    checked(file_of(network, step("cross-interpolation", DIM, 2), upper))
    polling.WATCHER.reset(token)
    assert len(polls) < 10 * len(sizes)
