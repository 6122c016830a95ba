"""The node that fixes every point at once."""

import numpy as np
import pytest

import shatter
from shatter.model import limits
from tests.support.certificates import OPEN, accepted, accepted_by_referee, box, on_entries, spanned, split
from tests.support.mutations import as_content, check_mutants

SQUARE = [[0, 0], [0, 1], [1, 0], [1, 1]]
CORES = box([1, -1, 1, 1])


def pattern(signs):
    return {"rule": "pattern", "signs": signs}


def written(*tree, **more):
    return on_entries(list(tree), SQUARE) | {"version": 3} | more


FALSE = {
    "a wrong sign": written(pattern("+++-"), CORES),
    "too few signs": written(pattern("++-"), CORES),
    "too many signs": written(pattern("++--+"), CORES),
    "a free point": written(pattern("+0--"), CORES),
    "another letter for minus": written(pattern("++−-"), CORES),
    "a list": written(pattern([1, 1, -1, -1]), CORES),
    "an earlier version": written(pattern("++--"), CORES, version=2),
    "a pin": written(pattern("++--"), CORES, pinned=[[0, 1]]),
    "no leaf": written(pattern("++--")),
    "two leaves": written(pattern("++--"), CORES, OPEN),
    "a split below it": written(pattern("++--"), split(0)),
    "another below it": written(pattern("++--"), pattern("++--")),
    "a split above it": written(split(0), OPEN, pattern("++--"), CORES),
    "all the patterns": written(pattern("++--"), CORES, verdict="shattered"),
}


@pytest.mark.parametrize("name", FALSE)
def test_both_checkers_refuse(name):
    assert accepted(FALSE[name]) is None and accepted_by_referee(FALSE[name]) is None


def test_a_pattern_proves_what_its_splits_would():
    refuted = spanned() | {"verdict": "refuted"}
    leaf = next(node for node in refuted["tree"] if node["rule"] == "span")
    short = refuted | {"version": 3, "tree": [pattern("+++-"), leaf]}
    assert accepted(short) == accepted(refuted) is not None
    for content in (short, written(pattern("++--"), CORES)):
        check_mutants(content, 30)


def test_only_a_long_pattern_needs_version_3(tmp_path):
    network = shatter.network("matrix", d=300, r=2)
    rows = np.argwhere(np.ones((300, 300)))[: limits.DEPTH + 1]
    signs = np.where(rows[:, 0] % 2, 1, -1)
    few = shatter.realise(network, signs[:500], shatter.points(network, indices=rows[:500]))
    assert as_content(few.evidence.certificate)["version"] == 1

    shatter.realise(network, signs, shatter.points(network, indices=rows), out=tmp_path / "long.json")
    checked = shatter.check(tmp_path / "long.json")
    assert as_content(checked.certificate)["version"] == 3 and len(checked.certificate.tree) == 2
    assert checked.tally.lower == 1 and checked.verdict_on(signs) == "realised"
    assert checked.verdict_on(-signs) == "undecided" and checked.open_pattern()[0] != signs[0]
