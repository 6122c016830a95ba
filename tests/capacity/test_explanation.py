"""The notes of `bounds` are true of their derivations, and its proof can be followed with the manual."""

import math
import re
from pathlib import Path

import pytest

import shatter
from shatter.capacity.thesis_table import thesis_bounds

MANUAL = (Path(__file__).parents[2] / "docs/reference/lemmas.md").read_text()


def flat(text):
    return " ".join(str(text).split())


@pytest.fixture(scope="module")
def ring():
    return shatter.bounds(shatter.network("tr", shape=(4, 3, 5, 3), r=3))


def test_the_dimension_has_both_ends(ring):
    assert re.search(r"set of tensors 100 \(.\) 108 \(.\)", flat(ring))
    assert "rank at least 100" in str(ring) and "exactly" not in str(ring)
    assert "dimension 100 to 108" in ring.latex()


def test_a_note_says_what_its_derivation_does(ring):
    note = "a stored set of 73 tensor entries, plus 27 from wider modes"
    assert note in str(ring) and note in ring.latex() and "explain" not in str(ring)
    assert "mode 0 from 3 to 4 (1 slice x 9); mode 2 from 3 to 5 (2 slices x 9)" in flat(ring.explain())


def test_one_part_needs_no_atoms():
    found = shatter.bounds(shatter.network("block-term", shape=(5, 6, 7), r=2), inputs="factors")
    for text in (found.explain(), shatter.bounds(found.network, budget=1).explain()):
        assert "atom" not in text and "1 part" not in text


@pytest.mark.parametrize(
    "name, sizes, classes",
    [
        ("tt", {"d": 2, "r": 3, "p": 40}, None),
        ("tt", {"d": 3, "r": 2, "p": 5, "nonnegative": True}, 3),
        ("cp", {"d": 3, "r": 4, "p": 12}, None),
        ("matrix", {"d": 40, "r": 3}, None),
        ("rank-one", {"d": 3, "p": 60}, None),
        ("umps", {"d": 2, "r": 2, "p": 6}, None),
        ("born", {"d": 2, "r": 2, "p": 4}, None),
    ],
)
def test_each_step_names_a_heading_of_the_manual_and_its_sum_is_right(name, sizes, classes):
    found = shatter.bounds(shatter.network(name, **sizes), classes=classes)
    opening, *steps = map(flat, found.explain().split("\n\nStep "))
    assert len(steps) == len(found.derivation.steps)
    assert ("An atom is" in opening) == any(" atom" in text for text in steps)
    for text, step in zip(steps, found.derivation.steps):
        lemma = re.search(r"By the lemma ([-\w]+)", text)[1]
        assert re.search(f"^### .*`{lemma}`", MANUAL, re.MULTILINE)
        assert "[" not in text
        if total := re.search(r"makes ([\d,+x ]+)\.", text):
            products = (term.split("x") for term in total[1].replace(",", "").split("+"))
            assert sum(math.prod(map(int, factors)) for factors in products) == step.value


def test_the_table_of_the_thesis_is_mentioned_only_where_it_differs():
    assert str(thesis_bounds(shatter.network("tr", d=3, r=3, p=4))).endswith("(Theorem 8)")
    uneven = str(thesis_bounds(shatter.network("tr", shape=(4, 3, 5, 3), r=3)))
    assert "1,507 (Theorem 8; Table 3.1 loosens it to 2,010 by rounding" in uneven
