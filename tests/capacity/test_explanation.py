"""The notes of `bounds` are true of their derivations, and its proof can be followed with the manual."""

import math
import re
from pathlib import Path

import pytest

import shatter
from shatter.capacity.explanation import explain
from shatter.capacity.thesis_table import thesis_bounds
from shatter.checker.lemmas.derivation import Derivation
from shatter.checker.lemmas.foundations import CrossInterpolation
from shatter.checker.lemmas.parts import Packing, Placement
from shatter.checker.lemmas.table import LEMMAS
from shatter.networks.cutting import cut
from tests.conftest import STORED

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
    train = shatter.network("tt", d=3, r=2, p=3)
    dim = CrossInterpolation().apply(cut(train, (0, 0, 0))[0].network, "dim")
    atom = CrossInterpolation().apply(shatter.network("rank-one", d=2, p=1), "vc-indices")
    packed = Packing((0, 0, 0), (Placement(0, 15, (0,)),)).apply(train, "vc-factors", dim, atom)
    text = flat(explain(Derivation.of(train, [packed])))
    assert "By the lemma packing" in text and "which makes 15 + 1." in text and "a single core" in text
    assert "atom" not in text and "1 part" not in text


def require_followable(derivation):
    """Each step names a heading of the manual, has no notation for sizes, and any sum in it is right."""
    opening, *steps = map(flat, explain(derivation).split("\n\nStep "))
    assert ("An atom is" in opening) == any(" atom" in text for text in steps)
    for text, step in zip(steps, derivation.steps, strict=True):
        lemma = re.search(r"By the lemma ([-\w]+)", text)[1]
        assert re.search(f"^### .*`{lemma}`", MANUAL, re.MULTILINE)
        assert "[" not in text
        if total := re.search(r"(?:makes|they give) ([\d,+x ]+)\.", text):
            products = (term.split("x") for term in total[1].replace(",", "").split("+"))
            assert sum(math.prod(map(int, factors)) for factors in products) == step.value


def test_a_step_of_every_lemma_can_be_followed():
    stored = [shatter.check(path).derivation for path in STORED.glob("derivation*.json")]
    assert {type(step.lemma) for each in stored for step in each.steps} == set(LEMMAS.values())
    for derivation in stored:
        require_followable(derivation)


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
def test_the_steps_that_bounds_finds_can_be_followed(name, sizes, classes):
    require_followable(shatter.bounds(shatter.network(name, **sizes), classes=classes).derivation)


def test_the_table_of_the_thesis_is_mentioned_only_where_it_differs():
    assert str(thesis_bounds(shatter.network("tr", d=3, r=3, p=4))).endswith("(Theorem 8)")
    uneven = str(thesis_bounds(shatter.network("tr", shape=(4, 3, 5, 3), r=3)))
    assert "1,507 (Theorem 8; Table 3.1 loosens it to 2,010 by rounding" in uneven
