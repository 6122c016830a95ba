"""Figures and claims of docs/mathematics.md, and the standing that `bounds` gives a record."""

import re
from pathlib import Path

import pytest

import shatter
from shatter.capacity.blocks import record_bounds
from shatter.capacity.formats import Format
from shatter.capacity.stored_records import records
from shatter.structure.gauge import tree_dimension

ROOT = Path(__file__).parents[1]
PAGE = " ".join((ROOT / "docs" / "mathematics.md").read_text(encoding="utf-8").split())


def test_warrens_bound_with_81_free_parameters():
    from math import e, log2

    least = next(n for n in range(82, 2000) if 81 * log2(4 * e * 6 * n / 81) < n)
    assert least - 1 == 748
    assert "| 1,163 | 748 | 729 |" in PAGE


def carried(record, d, p):
    """The record's bound on a larger train, and that train's dim."""
    large = Format("tt", (d,) * p, record.format.rank)
    return record_bounds(record, large)[0].value, tree_dimension(large.family.network)


def test_a_record_whose_rank_is_above_d_can_lose_its_lead():
    (record,) = (each for each in records() if each.file.startswith("tt-2-4-6-k55"))
    stated = re.search(r"At d = 3 the lemma makes it (\d+) points, and dim is (\d+)", PAGE)
    points, dim = carried(record, 3, 6)
    assert stated and (points, dim) == tuple(map(int, stated.groups())) and points <= dim
    assert carried(record, 2, 6) == (55, 48)


def test_a_train_record_with_r_at_most_d_keeps_its_lead():
    trains = [
        each for each in records() if each.format.name == "tt" and each.format.rank <= each.format.shape[0]
    ]
    assert trains
    for record in trains:
        d, p = record.format.shape[0], len(record.format.shape)
        pairs = [carried(record, d + wider, p + longer) for wider in (0, 1, 5) for longer in (0, 1, 4)]
        assert len({points - dim for points, dim in pairs}) == 1, record.file


@pytest.mark.parametrize(
    ("name", "sizes", "standing"),
    [
        ("rank-one", {"d": 2, "p": 3}, "certified"),
        ("rank-one", {"shape": (2, 2, 2, 1)}, "by theorem"),
        ("tt", {"d": 2, "r": 1, "p": 3}, "by theorem"),
        ("tt", {"d": 2, "r": 4, "p": 6}, "certified"),
        ("tt", {"d": 2, "r": 5, "p": 6}, "by theorem"),
    ],
)
def test_only_a_networks_own_record_is_certified(name, sizes, standing):
    from shatter.capacity.lower import known_bounds

    found = [
        each for each in known_bounds(shatter.network(name, **sizes)) if each.reason.startswith("record")
    ]
    best = max(found, key=lambda bound: bound.value)
    assert best.standing == standing
    assert ("containment" in best.reason) == (standing == "by theorem")


def test_ci_proves_the_records_that_the_quick_tests_leave_out():
    assert "pytest -m slow tests/test_witnesses.py" in (ROOT / ".ci" / "run").read_text()
