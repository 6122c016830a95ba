"""Exact values on entries: the lemma against brute force and real cores, and `bounds --exact`."""

import csv
import json
import random
from collections import Counter

import numpy as np
import pytest

import shatter
from shatter.capacity.proving import exhausting
from shatter.capacity.proving.symmetries import symmetries_of
from shatter.capacity.stored_records import EXHAUSTED, exhausted_path
from shatter.certificates.derivation_encoding import encode_derivation
from shatter.certificates.encoding import dump, plain_network
from shatter.checker.evaluator import Evaluator
from shatter.checker.lemmas.derivation import Derivation, derivation_of
from shatter.checker.lemmas.exhaustion import Exhaustion, Symmetry, entry_images, largest_unmarked, table_of
from shatter.checker.lemmas.step import Step
from shatter.checker.reading import document_of
from shatter.inputs.pointsets import all_entries
from shatter.model.errors import InvalidCertificate, LimitError
from shatter.model.vector import Vector
from shatter.networks.notation import describe
from shatter.referee import derivation as referee
from shatter.referee.fields import Invalid
from shatter.referee.lemmas.exhaustion import largest_without, moved_entries
from shatter.referee.problem import read_network
from shatter.runtime.stopping import Stop
from tests.conftest import ROOT
from tests.support.derivations import checked
from tests.support.oracles import random_blocks

SQUARE = shatter.network("matrix", d=2, r=1)
ENTRIES = [(0, 0), (0, 1), (1, 0), (1, 1)]
SYMMETRIC = shatter.network("matrix", d=2, r=2, tie=[(0, 1)])


@pytest.mark.parametrize("entries", [1, 3, 6, 7, 10])
def test_both_tables_give_the_largest_set_that_contains_none(entries):
    rng = random.Random(entries)
    for count in range(12):
        sets = {rng.randrange(1, 2**entries) for _ in range(count)}
        expected = max(x.bit_count() for x in range(2**entries) if all(x & each != each for each in sets))
        table = table_of(np.array(sorted(sets), np.int64), entries)
        assert largest_unmarked(table) == largest_without(sets, entries) == expected


def test_tables_of_many_blocks():
    """One entry of each of these disjoint sets must be left out."""
    sets = [1 << 23 | 1 << 22, 1 << 21 | 1, 1 << 20 | 1 << 7 | 1 << 3]
    assert largest_unmarked(table_of(np.array(sets), 24)) == largest_without(set(sets), 24) == 21


def moved_theta(network, symmetry, theta):
    """Each core takes the entries of its image. Where cores are tied, the last one decides."""
    values = dict(zip(network.output, symmetry.values))
    moved = np.zeros_like(theta)
    for core in network.layout.free_cores:
        image = symmetry.cores[core]
        if image in network.layout.free_cores:
            source = theta[network.layout.spans[image]].reshape(network.core_shapes[image])
            for place, at in enumerate(np.ndindex(network.core_shapes[core])):
                own = zip(network.cores[core], at)
                onto = {symmetry.indices[n]: values[n][x] if n in values else x for n, x in own}
                moved[network.layout.spans[core]][place] = source[tuple(map(onto.get, network.cores[image]))]
    return moved


def test_a_symmetry_that_is_accepted_permutes_tensors_into_tensors():
    rng = random.Random(0)
    outcomes = Counter()
    named = [shatter.network(name, d=2, p=3, r=2) for name in ("tt", "tr", "tucker", "umps", "symmetric-cp")]
    for network in [*named, *(random_blocks(rng) for _ in range(60))]:
        evaluator = Evaluator(network, all_entries(network))
        theirs = read_network(json.loads(dump(plain_network(network))))
        theta = np.array([rng.randint(-99, 99) for _ in range(network.parameters)])
        identity = Symmetry(tuple(range(len(network.cores))), tuple(range(len(network.sizes))), ())
        for found in (*symmetries_of(network), *[identity] * 3):
            shuffled = tuple(tuple(rng.sample(range(size), size)) for size in network.shape)
            for symmetry in (found._replace(values=shuffled), *([found] if found.values else [])):
                try:
                    images = entry_images(network, symmetry)
                except InvalidCertificate:
                    with pytest.raises(Invalid):
                        moved_entries(theirs, json.loads(json.dumps(symmetry)))
                    outcomes["refused"] += 1
                    continue
                moved = moved_entries(theirs, json.loads(json.dumps(symmetry)))
                assert [np.ravel_multi_index(at, network.shape) for at in moved.values()] == images.tolist()
                tensor = evaluator.values(Vector.of(theta))
                assert (
                    evaluator.values(Vector.of(moved_theta(network, symmetry, theta))) == tensor[images]
                ).all()
                outcomes["accepted"] += 1
    assert min(outcomes["refused"], outcomes["accepted"]) > 50


def refutation(network, **points):
    return shatter.verify(network, shatter.points(network, **points), jobs=1).best.certificate


def is_accepted(network, lemma, value):
    """By both checkers, which must agree."""
    content = json.loads(
        encode_derivation(Derivation.of(network, [Step(network, "vc-indices", value, lemma)]))
    )
    try:
        checked(content)
    except InvalidCertificate:
        with pytest.raises(Invalid):
            referee.Derivation(content).check()
        return False
    referee.Derivation(content).check()
    return True


def test_the_bound_is_the_largest_set_that_is_left():
    lemma = Exhaustion((), (refutation(SQUARE, indices=ENTRIES),))
    assert is_accepted(SQUARE, lemma, 3) and not is_accepted(SQUARE, lemma, 2)


@pytest.mark.parametrize(
    ("network", "points"),
    [
        (SQUARE, {"indices": [(0, 0), (0, 0)]}),
        (SQUARE, {"indices": ENTRIES, "thresholds": [0, 0, 0, 1]}),
        (SQUARE, {"indices": ENTRIES[:3]}),
        (SQUARE, {"factors": [[0, 0, 1, 1]]}),
        (SYMMETRIC, {"indices": ENTRIES[1:3]}),
    ],
    ids=["repeated entry", "threshold", "shattered", "factors", "other network"],
)
def test_a_certificate_about_something_else_is_refused(network, points):
    assert not is_accepted(SQUARE, Exhaustion((), (refutation(network, **points),)), 4)


def test_one_mode_alone_of_a_tied_network_is_no_symmetry():
    refuted = (refutation(SYMMETRIC, indices=ENTRIES[1:3]),)
    both, one = (Symmetry((0, 1), (0, 1, 2), ((1, 0), second)) for second in ((1, 0), (0, 1)))
    assert is_accepted(SYMMETRIC, Exhaustion((both,), refuted), 3)
    assert not is_accepted(SYMMETRIC, Exhaustion((one,), refuted), 3)


@pytest.mark.parametrize(
    ("family", "shape", "start", "value"),
    [
        ("matrix", (4, 3), 10, 11),
        ("matrix", (4, 4), 12, 13),
        ("matrix", (5, 4), 15, 16),
        pytest.param("matrix", (5, 5), 17, 19, marks=pytest.mark.slow),
        pytest.param("cp", (2, 2, 2, 2), 10, 13, marks=pytest.mark.slow),
    ],
)
def test_known_values_are_worked_out_afresh_and_known_to_plain_bounds(family, shape, start, value):
    network = shatter.network(family, shape=shape, r=2)
    search = exhausting.Exhausting(network, start, network.entries, Stop())
    search.search()
    assert (search.lower, search.upper) == (value, value)
    assert is_accepted(network, search.found[-1].lemma, value)
    known = shatter.bounds(network).vc["indices"]
    assert (known.lower, known.upper) == (value, value)


def test_the_command_writes_a_derivation_for_a_network_that_is_not_stored(cli, tmp_path):
    line = "bounds einsum ai,ja->ji --sizes i=4,j=3,a=2 --json"
    assert cli(line).json["vc"]["indices"]["upper"] == 12
    ends = cli(line, "--exact", "--out", tmp_path / "proof.json").json["vc"]["indices"]
    assert (ends["lower"], ends["upper"], ends["upper_standing"]) == (11, 11, "certified")
    assert shatter.check(tmp_path / "proof.json").intervals["vc-indices"] == (11, 11)


def test_a_set_that_stays_undecided_leaves_an_interval(monkeypatch):
    decide = exhausting.decide
    monkeypatch.setattr(exhausting, "decide", lambda question, run: decide(question, run, []))
    found = shatter.bounds(shatter.network("ai,ja->ji", sizes={"i": 4, "j": 3, "a": 2}), exact=True)
    assert (found.vc["indices"].lower, found.vc["indices"].upper) == (11, 12)
    assert "a set of 12 entries was neither" in str(found)


def test_a_tensor_of_more_than_32_entries_is_refused():
    network = shatter.network("matrix", shape=(11, 3), r=2)
    with pytest.raises(LimitError, match="33 is past the limit of 32"):
        shatter.bounds(network, exact=True)
    with pytest.raises(LimitError):
        Exhaustion((), ()).apply(network, "vc-indices")


def marked(path):
    return pytest.param(path, id=path.name, marks=[pytest.mark.slow] * (path.stat().st_size > 6000))


@pytest.mark.parametrize("path", list(map(marked, sorted(EXHAUSTED.iterdir()))))
def test_each_stored_derivation_is_valid(path):
    assert exhausted_path(shatter.check(path).network) == path


def test_the_stored_values_are_those_of_the_table():
    with open(ROOT / "runs" / "exact.results" / "results.csv", encoding="utf-8") as file:
        table = {row["network"]: row for row in csv.DictReader(file)}
    for path in EXHAUSTED.iterdir():
        stored = derivation_of(document_of(path.read_bytes()))
        for step in stored.steps:
            assert step.value == int(table[describe(stored.network)][f"vc_indices_{step.lemma.side}"])
