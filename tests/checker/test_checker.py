"""Hand-built certificates. Each false one has a single fault, so that every check has a test of its own."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import shatter
from shatter.certificates.encoding import encode_certificate
from shatter.checker.certificate import check_certificate
from shatter.checker.evaluator import Evaluator
from shatter.checker.reading import decode_certificate
from shatter.checker.rules.box import Box
from shatter.checker.rules.identity import Identity
from shatter.checker.rules.orders import Orders
from shatter.checker.rules.product import Product
from shatter.model.errors import InputError, InvalidCertificate
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector
from tests.conftest import STORED
from tests.support.certificates import (
    CURVE_ROWS,
    CURVES,
    ENTRIES,
    GORDAN,
    LINE,
    MULTIPLES,
    OPEN,
    PARITY,
    PLANE,
    PRODUCT,
    RANK_ONE,
    RANK_TWO,
    SCALARS,
    TRUE,
    TWO_BONDS,
    UNIT_PRODUCT,
    VERSION_1,
    WRAP,
    accepted,
    accepted_by_referee,
    ball,
    box,
    claims,
    completed,
    crossed,
    dense,
    document,
    identity,
    in_pairs,
    on_curves,
    on_entries,
    on_factors,
    on_line,
    on_scalars,
    on_twins,
    oriented,
    packed,
    product,
    rank,
    ranked,
    spanned,
    spanned_wide,
    split,
    subdivided,
    tabled,
    under,
)

HADAMARD = {"cores": [[0], [0]], "output": [0], "sizes": [2]}


LATER = [[[1], [0, 2]], [[], [6, 1, 3]]]  # as in `oriented`, after one more line


def with_network(**changes):
    return on_entries([OPEN], [[0, 0]], RANK_ONE | changes)


FALSE = {
    "format": on_entries([OPEN]) | {"format": "other"},
    "version": on_entries([OPEN]) | {"version": 4},
    "version 0": on_entries([OPEN]) | {"version": 0},
    "version as true": on_entries([OPEN]) | {"version": True},
    "unknown key": on_entries([OPEN]) | {"family": "tt"},
    "null": on_entries([OPEN]) | {"points": {"kind": "indices", "rows": ENTRIES, "thresholds": None}},
    "unknown rule": on_entries([{"rule": "trust"}]),
    "no core": with_network(cores=[], output=[], sizes=[]),
    "no output": dense(PLANE | {"output": []}, [[1]], [OPEN]),
    "size 0": with_network(cores=[[0, 2], [1, 2]], sizes=[2, 2, 0]),
    "negative index": with_network(cores=[[0], [-1]]),
    "missing index": with_network(cores=[[0], [1, 2]]),
    "index twice on a core": with_network(cores=[[0, 0], [1]]),
    "index twice in the output": with_network(output=[0, 0]),
    "output on no core": with_network(cores=[[0]]),
    "no points": on_entries([OPEN], []),
    "unknown kind": document(LINE, "other", [[0]], [OPEN]),
    "list for an object": on_entries([OPEN]) | {"network": ["cores", "output", "sizes"]},
    "object for a list": on_entries([OPEN]) | {"pinned": {}},
    "pin with no sign": on_entries([OPEN], pinned=[[0]]),
    "negative entry": on_entries([OPEN], [[0, -1]]),
    "entry past its size": on_entries([OPEN], [[0, 2]]),
    "entry that wraps to 0": on_entries([OPEN], [[0, 2 * WRAP]]),
    "entry as true": on_entries([OPEN], [[0, True]]),
    "short row": on_entries([OPEN], [[0]]),
    "ragged rows": dense(PLANE, [[1, 0], [1]], [OPEN]),
    "float": dense(LINE, [[1.0]], [OPEN]),
    "zero denominator": dense(LINE, [["1/0"]], [OPEN]),
    "fraction and newline": dense(LINE, [["1/2\n"]], [OPEN]),
    "too few thresholds": on_entries([OPEN], thresholds=[0]),
    "pin twice": on_entries([OPEN], pinned=[[0, 1], [0, 1]]),
    "dependent pins": on_entries([box([1] * 4)], pinned=[[n, 1] for n in range(4)]),
    "two pins on dense points": dense(LINE, [[1], [1]], [box([1])], pinned=[[0, 1], [1, 1]]),
    "two pins on factors": on_factors([OPEN], pinned=[[0, 1], [1, 1]]),
    "pin with a threshold": dense(LINE, [[0]], [box([])], pinned=[[0, 1]], thresholds=[-1]),
    "negative pin": on_entries([OPEN], pinned=[[-1, 1]]),
    "pin past the points": on_entries([OPEN], pinned=[[4, 1]]),
    "pin with sign 0": on_entries([OPEN], pinned=[[0, 0]]),
    "pin with a sign that wraps": on_entries([OPEN], pinned=[[0, 257]]),
    "empty tree": on_entries([]),
    "dropped leaf": on_entries([split(0), OPEN]),
    "repeated leaf": on_entries([split(0), OPEN, OPEN, OPEN]),
    "split twice": on_entries([split(0), split(0), OPEN, OPEN, OPEN]),
    "split on a pin": on_entries([split(0), OPEN, OPEN], pinned=[[0, 1]]),
    "negative split": on_entries([split(-1), OPEN, OPEN]),
    "split past the points": on_entries([split(4), OPEN, OPEN]),
    "split on true": on_entries([split(True), OPEN, OPEN]),
    "negative denominator": on_line(box([-1], q=-1), 2, "+"),
    "denominator 0": on_line(box([1], q=0), 2, "+"),
    "denominator as true": on_line(box([1], q=True), 0, "+"),
    "denominator as a float": on_line(box([1], q=1.0), 0, "+"),
    "denominator counted once": on_scalars(box([3, 3], q=2), 3, "+"),
    "wrong sign": on_line(box([1]), 0, "-"),
    "zero value": on_line(box([1]), 1, "+"),
    "value that wraps": on_scalars(box([2**32, 2**31]), 0, "-"),
    "value that rounds": on_line(box([2**53 + 1]), f"{2**54 + 3}/2", "+"),
    "theta too long": on_line(box([1, 1]), 0, "+"),
    "negative position": on_line(box({"at": [-1, 0], "values": [1, 1]}), 0, "+"),
    "repeated position": on_line(box({"at": [0, 0], "values": [1, 1]}), 0, "+"),
    "positions out of order": on_scalars(box({"at": [1, 0], "values": [1, 1]}), 0, "+"),
    "position that wraps": on_line(box({"at": [2 * WRAP], "values": [1]}), 0, "+"),
    "moves with no free point": on_line(box([1], [1]), 0, "+"),
    "no moves": on_line(box([]), 0),
    "move backwards": on_line(box([], [-1]), 0),
    "move backwards that wraps": on_line(box([], [-WRAP]), 0),
    "dependent free points": on_twins(box([], [1, 1]), ""),
    "columns exchanged": dense(PLANE, [[1, 0], [0, 1]], [box([], [0, 1, 1, 0])]),
    "negative spread": dense(PLANE, [[1, 0], [0, 1]], [box([], [1, -1, -1, 1])]),
    "tight box with a fixed zero": dense(PLANE, [[1, 0], [0, 1]], under("+", box([], [1, 1]))),
    "short move": on_line(box([2], [2]), 0),
    "short move from below": on_line(box([-2], [2]), 0),
    "remainder at a free point": on_scalars(box([3, 3], [1, 1]), 4),
    "remainder with opposite moves": on_scalars(box([3, -3], [-1, 1]), -4),
    "remainder with a negative point": dense(SCALARS, [[-1]], [box([3, 3], [-1, -1])], thresholds=[-4]),
    "fixed point moved to zero": dense(PLANE, [[1, 0], [0, 1]], under("+", box([2, 1], [2, 2]))),
    "remainder at a fixed point": on_entries(
        under("+", box([1, 1, 1, 0], [1, 0, -1, 9])), [[0, 0], [1, 1]], thresholds=[0, 1]
    ),
    "negative coefficient": on_twins(identity([[1, [0]], [-1, [1]]]), "++"),
    "zero coefficients": on_twins(identity([[0, [0]], [0, [1]]]), "++"),
    "no terms": on_twins(identity([])),
    "no point in the terms": on_twins(identity([[1, []]])),
    "free point": on_twins(GORDAN, "-"),
    "negative point": on_twins(identity([[1, [0]], [1, [-1]]])),
    "point past the last": on_twins(identity([[1, [0]], [1, [2]]])),
    "equal signs": on_twins(GORDAN, "++"),
    "identity repeated under other signs": dense(
        LINE, [[1], [1]], [split(0), OPEN, split(1), GORDAN, GORDAN]
    ),
    "constant left over": on_twins(GORDAN, thresholds=[0, 1]),
    "constant left over on entries": on_entries(under("+-", GORDAN), [[0, 0]] * 2, thresholds=[0, 1]),
    "different entries": on_entries(under("+-", GORDAN)),
    "different lengths": dense(LINE, [[1], [2]], under("+-", GORDAN)),
    "coefficient that wraps": on_twins(identity([[1 + 2 * WRAP, [0]], [1, [1]]])),
    "degree 2 taken as linear": on_twins(identity([[1, [0, 1]], [1, [0]], [1, [1]], [1, [0, 0, 1]]]), "--"),
    "square beside a linear sum": on_twins(GORDAN | {"squares": [[[1, [0]]]]}),
    "even parity": on_entries(under("++++", PARITY)),
    "parity with a threshold": on_entries(under("+++-", PARITY), thresholds=[0, 0, 0, 1]),
    "negative variable": on_entries(under("+++-", PARITY | {"squares": [[[1, [0, 1, 2, -1]]]]})),
    "variable past the last": on_entries(under("+++-", PARITY | {"squares": [[[1, [0, 1, 2, 4]]]]})),
    "merging forgets a bond": on_entries(under("+++-", PARITY | {"groups": [0, 1]}), network=RANK_TWO),
    "merging forgets a weight": on_factors(
        under("+-", GORDAN | {"groups": [0, 1]}), [[1, 0, 1, 0], [-1, 0, 1, 0]]
    ),
    "merging forgets a threshold": on_entries(
        under("+-", GORDAN | {"groups": [0, 1]}), [[0, 0]] * 2, thresholds=[0, 1]
    ),
    "merging dense points": on_twins(GORDAN | {"groups": [0]}),
    "merging across a mode": on_factors(under("+-", GORDAN | {"groups": [0, 1]}), [[1, 1]] * 2, HADAMARD),
    "group skipped": on_entries(under("+++-", PARITY | {"groups": [0, 2]})),
    "negative group": on_entries(under("+++-", PARITY | {"groups": [0, -1]})),
    "core in no group": on_entries(under("+-", GORDAN | {"groups": [0]})),
    "product with a threshold": on_factors([PRODUCT], thresholds=[0, "1/9"]),
    "product of dense points": dense(PLANE, [[1, 0]], [product([0], [[[1, 1]]])]),
    "product across a bond": on_entries([product([0, 1], [[[1] * 4]] * 2)], network=RANK_TWO),
    "product across a mode": on_factors([product([0, 1], [[[1, 1]]] * 2)], [[1, 1]], HADAMARD),
    "product across a mode of size 1": on_factors(
        [product([0, 1], [[[1]]] * 2)], [[1], [-1]], HADAMARD | {"sizes": [1]}
    ),
    "part with no mode": on_factors([product([0, 1], [[[1]]] * 2)], [[1]], LINE | {"cores": [[0], []]}),
    "part with no realiser": on_factors([product([0, 1], [[[1, 1]], []])]),
    "part left out": on_factors([product([0, 1], [[[1, 1]]])]),
    "core in no part": on_factors([product([0], [[[1, 1]]])]),
    "part too many": on_factors([product([0, 1], [[[1, 1]]] * 3)]),
    "short realiser": on_factors([product([0, 1], [[[1]], [[1, 1]]])]),
    "long realiser": on_factors([product([0, 1], [[[1, 1, 1]], [[1, 1]]])]),
    "realiser that is zero on a point": on_factors([product([0, 1], [[[1, -1]], [[1, 1]]])]),
    "rank in version 1": ranked(LINE, "dense", [[1]], rank([0], [0])) | {"version": 1},
    "rank of dependent points": ranked(PLANE, "dense", [[1, 2], ["1/3", "2/3"]], rank([0, 0], [0, 1])),
    "rank with too few columns": ranked(PLANE, "indices", [[0], [1]], rank([0, 0], [0])),
    "rank with a column twice": ranked(PLANE, "indices", [[0]], rank([0, 0], [0, 0])),
    "rank with a missing column": ranked(PLANE, "indices", [[0]], rank([0, 0], [0, 2])),
    "rank where W has no slope": ranked(SCALARS, "dense", [[1]], rank([0, 0], [0, 1])),
    "rank at a value that is not zero": ranked(LINE, "dense", [[1]], rank([1], [0])),
    "rank at a multiple of the prime": ranked(LINE, "dense", [[1]], rank([7], [0])),
    "rank of all four entries": ranked(
        RANK_TWO, "indices", ENTRIES, rank([1, 0, 0, 1, 1, 0, 0, 1], [0, 1, 2, 3])
    ),
    "rank modulo a composite": ranked(LINE, "dense", [[1]], rank([0], [0], prime=25)),
    "rank modulo a tiny prime": ranked(LINE, "dense", [[1]], rank([0], [0], prime=3)),
    "rank modulo a large prime": ranked(LINE, "dense", [[1]], rank([0], [0], prime=4_194_301)),
    "rank modulo a denominator": ranked(LINE, "dense", [["1/7"]], rank([0], [0])),
    "rank over zero": ranked(LINE, "dense", [[1]], rank([0], [0], q=0)),
    "rank that ignores its denominator": ranked(
        SCALARS, "dense", [[1]], rank([1, 3], [0], q=2), thresholds=[3]
    ),
    "rank that mixes its tests": ranked(
        PLANE, "indices", [[0], [1]], rank([1, 0], [0, 1]), thresholds=[1, 5]
    ),
    "rank as a cone under a sign": ranked(
        PLANE, "indices", [[0], [1]], rank([0, 0], [1]), "+", thresholds=[-1, 5]
    ),
    "rank as a cone under a pin": ranked(PLANE, "indices", [[0], [1]], rank([0, 0], [1]), pinned=[[0, 1]]),
    "rank with a wrong sign": ranked(PLANE, "indices", [[0], [1]], rank([1, 0], [1]), "-"),
    "rank with pairs that add": in_pairs([1, 1, 0, 0, 1, 1, 0, 0]),
    "rank with pairs negated twice": in_pairs([1, -1, 0, 0, 1, -1, 0, 0]),
    "rank with unequal pairs": in_pairs([1, 2, 0, 0, 1, -1, 0, 0]),
    "rank with pairs in other rows": in_pairs([1, 0, 0, 1, 1, -1, 0, 0]),
    "ball in version 1": crossed(ball([141, 100, 100, 141], {0: 3, 3: 3}, 100)) | {"version": 1},
    "ball beside its zero": crossed(ball([131, 100, 100, 141], {0: 3, 3: 3}, 100)),
    "ball with its zero on the edge": ranked(LINE, "dense", [[1]], ball([1], {0: 1})),
    "ball too wide for its curvature": crossed(ball([141, 100, 100, 141], {0: 200, 3: 200}, 100)),
    "ball of dependent points": ranked(PLANE, "dense", [[1, 2], ["1/3", "2/3"]], ball([0, 0], {0: 1, 1: 1})),
    "ball with no slope": ranked(SCALARS, "dense", [[1]], ball([0, 0], {0: 1})),
    "ball with a radius missing": ranked(PLANE, "indices", [[0], [1]], ball([0, 0], {0: 1})),
    "ball with a radius of 0": ranked(PLANE, "indices", [[0], [1]], ball([0, 0], {0: 1, 1: 0})),
    "ball with a negative radius": ranked(LINE, "dense", [[1]], ball([0], {0: -1})),
    "ball over zero": ranked(LINE, "dense", [[1]], ball([0], {0: 1}, q=0)),
    "ball with few bits": ranked(LINE, "dense", [[1]], ball([0], {0: 1}, precision=2)),
    "ball as a cone under a sign": ranked(
        PLANE, "indices", [[0], [1]], ball([3, 0], {1: 2}), "+", thresholds=[1, 5]
    ),
    "ball that loses a sign inside": ranked(PLANE, "dense", [[1, 1], [0, 1]], ball([1, 0], {1: 2}), "+"),
    "ball with a sign of zero": crossed(ball([1, 1, 1, 1], {}), "+-"),
    "tables in version 1": tabled() | {"version": 1, "tree": [OPEN]},
    "tables of indices": tabled(kind="indices"),
    "table too many": tabled(vectors=[[[1, 0], [0, 1]]] * 2),
    "table of short vectors": tabled(vectors=[[[1], [2]]]),
    "table without the vector": tabled(codes=[(0, 0), (2, 0)]),
    "table with an unused infinity": tabled(vectors=[packed([1, 0, 0, 1, np.inf, 0], "<f8")]),
    "table with half a vector": tabled(vectors=[packed([1, 0, 0, 1, 1], "<f8")]),
    "table that repeats a point": tabled(vectors=[packed([1, 0, 1, -0.0], "<f8")]),
    "codes of eight bytes": tabled(dtype="<u8"),
    "code missing": tabled(codes=[(0, 0), (1,)]),
    "span in version 1": spanned() | {"version": 1},
    "span of a free point": spanned("+++"),
    "span of a missing point": spanned(lines=[[0, 2], [1, 4]]),
    "span of a negative point": spanned(lines=[[0, 2], [1, -1]]),
    "span with a threshold": spanned(thresholds=[0, 0, 0, 1]),
    "span of dense points": spanned(kind="dense", rows=np.eye(4, dtype=int).tolist()),
    "span with one pattern twice": spanned("++++"),
    "span with opposite patterns": spanned("+-+-"),
    "span that ignores a weight": spanned(kind="factors", rows=MULTIPLES),
    "span with a line missing": spanned_wide(lines=[[0, 1, 2], [3, 4, 5], [6, 7, 8]]),
    "span with short lines": spanned_wide(lines=[[0, 1], [3, 4], [6, 7], [9, 10]]),
    "span across a wider bond": spanned(network=RANK_TWO),
    "span that adds its bonds": spanned_wide(network=TWO_BONDS | {"sizes": [3, 4, 2, 2]}),
    "span with other rows in a line": spanned(
        rows=[*ENTRIES[:3], [2, 1]], network=RANK_ONE | {"sizes": [3, 2]}
    ),
    "span with two columns in a line": spanned(
        rows=[*ENTRIES[:3], [1, 2]], network=RANK_ONE | {"sizes": [2, 3]}
    ),
    "span with its sides swapped": spanned_wide(groups=[1, 0]),
    "span of one group": spanned(groups=[0, 0]),
    "span of three groups": spanned(groups=[0, 1, 2], network=RANK_ONE | {"cores": [[0], [1], []]}),
    "span with a mode on both sides": spanned(
        rows=[[*row, 0] for row in ENTRIES],
        network={"cores": [[0, 2], [1, 2]], "output": [0, 1, 2], "sizes": [2, 2, 1]},
    ),
    "orientation in version 2": oriented() | {"version": 2},
    "orientation of a free point": oriented("+++"),
    "orientation of signs that cores give": oriented("++++"),
    "orientation with a threshold": oriented(thresholds=[0, 0, 0, 1]),
    "orientation of dense points": oriented(kind="dense", rows=np.eye(4, dtype=int).tolist()),
    "orientation that ignores a weight": oriented(kind="factors", rows=MULTIPLES),
    "orientation across a wider bond": oriented(network=RANK_TWO),
    "orientation with no line": oriented(lines=[]),
    "orientation with two columns in a line": oriented(
        rows=[*ENTRIES[:3], [1, 2]], network=RANK_ONE | {"sizes": [2, 3]}
    ),
    "orientation with one vector twice in a line": oriented(
        lines=[[0, 2], [1, 3], [0, 0]], resolutions=LATER
    ),
    "exchange across a cut of width 1": oriented(exchanges=[[0, 1, 2]]),
    "no resolution": oriented(resolutions=[]),
    "resolutions that stop short": oriented(resolutions=[[[1], [0, 2]]]),
    "resolution with no hint": oriented(resolutions=[[[], []]]),
    "resolution that cites itself": oriented(resolutions=[[[], [4]]]),
    "resolution with a negative hint": oriented(resolutions=[[[1], [0, 2]], [[], [-1, 1, 3]]]),
    "hint that forces nothing": oriented(resolutions=[[[], [0, 1, 2, 3]]]),
    "last hint that is not false": oriented(resolutions=[[[1], [0, 2]], [[], [4, 1]]]),
    "resolution with the literal 0": oriented(resolutions=[[[1, 0], [0, 2]], [[], [4, 1, 3]]]),
    "subdivision in version 2": subdivided() | {"version": 2},
    "subdivision of a free point": subdivided("+"),
    "subdivision of signs that cores give": subdivided("++"),
    "subdivision that ignores a threshold": subdivided(thresholds=[-1, -1]),
    "subdivision of tied cores": subdivided(network=SCALARS | {"blocks": [0, 0]}),
    "subdivision with its points out of order": subdivided(rows=[1, 0], weights=[[0, 1], [1, 0]]),
    "subdivision with no cell": subdivided(cuts=[], weights=[]),
    "subdivision with a cell left over": subdivided(cuts=[[0, 0, 1, 1, 1], []], weights=[[1, 0]]),
    "subdivision with a cell too many": subdivided(cuts=[[], []], weights=[[2, 1], [2, 1]]),
    "subdivision with weights left over": subdivided(weights=[[1, 0], [0, 1], [0, 1]]),
    "cells in the wrong order": subdivided(weights=[[0, 1], [1, 0]]),
    "cut of one generator": subdivided(cuts=[[0, 0, 0, 1, 1], [], []], weights=[[2, 1], [2, 1]]),
    "cut with a multiple of 0": subdivided("++", cuts=[[0, 0, 1, 0, 0], [], []], weights=[[1, 0], [1, 0]]),
    "cut of a missing generator": subdivided(cuts=[[1, 0, 1, 1, 1], [], []], weights=[[2, 1], [2, 1]]),
    "weights that are all 0": subdivided("++", cuts=[[]], weights=[[0, 0]]),
    "negative weight": subdivided("++", cuts=[[]], weights=[[2, -1]]),
    "complete product in version 2": completed(on_entries([UNIT_PRODUCT])) | {"version": 2},
    "complete product that lacks a pattern": completed(on_entries([product([0, 1], [[[1, 1]], [[1, 1]]])])),
    "complete product with opposite patterns": completed(
        on_entries([product([0, 1], [[[1, 1], [-1, -1]], [[1, 1], [1, -1]]])])
    ),
    "complete as 1": completed(on_entries([UNIT_PRODUCT]), 1),
    "complete as false": completed(on_entries([UNIT_PRODUCT]), False),
    "complete orders of a low degree": completed(on_curves([1, 1])),
    "complete box": completed(on_line(box([1], [2]), 0)),
    "orders in version 1": on_curves([2, 1]) | {"version": 1},
    "orders with a threshold": on_curves([2, 1], thresholds=[0, 0, 0, 1]),
    "orders of entries": on_curves([0, 0]) | {"points": {"kind": "indices", "rows": [[1, 1]]}},
    "orders of dense points": on_curves([0], network=PLANE) | {"points": {"kind": "dense", "rows": [[1, 1]]}},
    "orders across a bond": on_curves([2, 1], network=RANK_TWO | {"sizes": [3, 2, 2]}),
    "orders of a mode on two cores": on_curves([1], [[1, 0], [1, 1]], HADAMARD),
    "orders of two modes on a core": on_curves([2, 1], network=CURVES | {"cores": [[0, 1]]}),
    "degree left out": on_curves([2]),
    "degree too many": on_curves([2, 1, 0]),
    "degree past the mode": on_curves([2, 2]),
    "degree past the points": on_curves([2, 1], CURVE_ROWS[:2]),
    "negative degree": on_curves([2, -1]),
    "degree as true": on_curves([2, True]),
    "vector off the curve": on_curves([2, 1], [*CURVE_ROWS[:3], [1, 2, 3, -1, -1]]),
    "vector that starts with 0": on_curves([2, 1], [*CURVE_ROWS[:3], [0, 0, 1, -1, -1]]),
    "zero vector of degree 0": on_curves([2, 0], [*CURVE_ROWS[:3], [1, 2, 4, 0, 0]]),
    "one place twice": on_curves([2, 1], [*CURVE_ROWS[:3], [1, 2, 4, -2, -6]]),
}


@pytest.mark.parametrize("name", TRUE)
def test_a_true_certificate_is_accepted_with_its_own_verdict_only(name):
    content, lower, upper = TRUE[name]
    for checker in (accepted, accepted_by_referee):
        (result,) = filter(None, map(checker, claims(content)))
        assert result[1:] == (lower, upper)


@pytest.mark.parametrize("name", FALSE)
def test_a_false_certificate_is_refused_whatever_it_claims(name):
    for content in claims(FALSE[name]):
        assert accepted(content) is None
        assert accepted_by_referee(content) is None


def test_false_certificates_are_refused_with_assertions_off():
    script = "from tests.checker.test_checker import *\n"
    script += "print({accepted(c) for f in FALSE.values() for c in claims(f)})"
    run = subprocess.run(
        [sys.executable, "-Oc", script], cwd=STORED.parents[1], capture_output=True, text=True
    )
    assert run.stdout == "{None}\n"


def test_a_repeated_key_is_refused():
    text = json.dumps(on_entries([OPEN])).replace('{"format"', '{"verdict": "shattered", "format"')
    with pytest.raises(InvalidCertificate, match="repeated key"):
        decode_certificate(text.encode())


def vector(*values, dtype=object):
    return Vector(np.arange(len(values)), np.array(values, dtype))


@pytest.mark.parametrize(
    "leaf",
    [
        Box(vector(1.0), vector()),
        Box(vector(1, dtype=float), vector()),
        Box(vector(np.int64(1)), vector()),
        Box(Vector(np.zeros(1), np.ones(1, object)), vector()),
        Box(Vector(np.zeros(1, np.int64), np.ones(2, object)), vector()),
        Box(Vector(np.zeros((1, 1), np.int64), np.ones((1, 1), object)), vector()),
        Box(vector(1), vector(), np.int64(1)),
        Identity(((1.0, (0,)),)),
        Product((0,), (((1.0,),),)),
        Orders((0.0,)),
        "box",
    ],
)
def test_a_leaf_made_in_python_may_hold_exact_integers_only(leaf):
    content = on_factors([OPEN], [[1]], LINE, pinned=[[0, 1]])
    certificate = decode_certificate(json.dumps(content).encode())
    with pytest.raises(InputError, match=r"integer|rule must be"):
        check_certificate(replace(certificate, tree=(leaf,), verdict="shattered"))


@pytest.mark.parametrize(
    "build",
    [
        lambda: Network(((0,),), (0,), (np.int64(2),)),
        lambda: Network(((False,),), (0,), (2,)),
        lambda: Points("dense", (1,), np.array([[0.5]], object), (0,)),
        lambda: Points("dense", (1,), np.array([[1]], np.int64), (0,)),
        lambda: Points("dense", (1,), np.array([[1]], object), (0.5,)),
        lambda: Points("dense", (1,), np.array([1], object), (0,)),
        lambda: Points("dense", (1,), np.empty((0, 1), object), ()),
        lambda: Points("indices", (2,), np.array([[0.5]]), (0,)),
        lambda: Evaluator(Network(((0,),), (0,), (2,)), Points("indices", (3,), np.array([[2]]), (0,))),
    ],
)
def test_networks_and_points_made_in_python_must_be_exact_and_fit(build):
    with pytest.raises(InputError):
        build()


@pytest.mark.parametrize("name", VERSION_1)
def test_stored_certificates_of_version_1_stay_valid(name):
    result = shatter.check(STORED / name)
    assert (result.verdict, result.tally.lower, result.tally.upper) == VERSION_1[name]
    assert accepted_by_referee(json.loads(encode_certificate(result.certificate))) == VERSION_1[name]
