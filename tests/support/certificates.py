"""Hand-built certificates, and what each checker makes of them."""

import base64
import json

import numpy as np

from shatter.checker.certificate import check_certificate
from shatter.checker.reading import decode_certificate
from shatter.model.errors import InvalidCertificate
from shatter.referee import certificate as referee
from shatter.referee.fields import Invalid

OPEN = {"rule": "open"}
LINE = {"cores": [[0]], "output": [0], "sizes": [1]}
PLANE = {"cores": [[0]], "output": [0], "sizes": [2]}
SCALARS = {"cores": [[0], [1]], "output": [0, 1], "sizes": [1, 1]}
RANK_ONE = {"cores": [[0], [1]], "output": [0, 1], "sizes": [2, 2]}
RANK_TWO = {"cores": [[0, 2], [1, 2]], "output": [0, 1], "sizes": [2, 2, 2]}
CURVES = RANK_ONE | {"sizes": [3, 2]}
CURVE_ROWS = [[1, 0, 0, 1, 2], [2, 1, "1/2", 1, 0], [-1, -1, -1, 1, 3], [1, 2, 4, -1, -1]]
ENTRIES = [[0, 0], [0, 1], [1, 0], [1, 1]]
MULTIPLES = [[1, 2, 0, 1], [2, 4, 1, 1], [1, 0, 0, 3], ["-1/2", 0, 1, 1]]
TWO_BONDS = {"cores": [[0, 2, 3], [1, 2, 3]], "output": [0, 1], "sizes": [3, 4, 2, 1]}


def document(network, kind, rows, tree, pinned=(), verdict="undecided", thresholds=None):
    points = {"kind": kind, "rows": rows} | ({} if thresholds is None else {"thresholds": thresholds})
    head = {"format": "shatter-certificate", "version": 1, "verdict": verdict}
    return head | {"network": network, "points": points, "pinned": list(pinned), "tree": tree}


def split(point):
    return {"rule": "split", "point": point}


def box(theta, moves=(), q=1):
    theta, moves = (each if isinstance(each, dict) else {"values": list(each)} for each in (theta, moves))
    return {"rule": "box", "denominator": q, "theta": theta, "moves": moves}


def identity(terms, squares=(), **groups):
    return {"rule": "identity", "terms": terms, "squares": list(squares), **groups}


def product(groups, realisers):
    return {"rule": "product", "groups": groups, "realisers": realisers}


def rank(theta, columns, q=1, prime=7):
    return {"rule": "rank", "denominator": q, "prime": prime, "theta": {"values": theta}, "columns": columns}


def ball(theta, radii, q=1, precision=64):
    radii = {"at": list(radii), "values": list(radii.values())}
    return {
        "rule": "ball",
        "denominator": q,
        "precision": precision,
        "theta": {"values": theta},
        "radii": radii,
    }


def ranked(network, kind, rows, leaf, signs="", **more):
    return document(network, kind, rows, under(signs, leaf), **more) | {"version": 2}


def crossed(leaf, signs="", **more):
    """With cores (a, b) and (c, d), the values ac − bd and ad − 2bc vanish where a / b = √2 = d / c."""
    return ranked(RANK_ONE, "dense", [[1, 0, 0, -1], [0, 1, -2, 0]], leaf, signs, **more)


def in_pairs(theta):
    return ranked(RANK_TWO, "indices", ENTRIES[:3], rank(theta, [0, 2, 6]))


def packed(numbers, dtype):
    return base64.b64encode(np.array(numbers, dtype).tobytes()).decode()


def tabled(
    codes=((0, 0), (1, 0)), vectors=([[1, 0], ["1/2", 3]],), dtype="u1", kind="factors", network=RANK_ONE
):
    content = ranked(network, kind, [packed(row, dtype) for row in codes], rank([0, 0, 1, 0], [0, 1]))
    return content | {"points": content["points"] | {"vectors": list(vectors)}}


def under(signs, leaf):
    """A tree that is open except for this leaf, where the first points have these signs."""
    tree = [leaf]
    for point, sign in reversed(list(enumerate(signs))):
        tree = [split(point), *tree, OPEN] if sign == "-" else [split(point), OPEN, *tree]
    return tree


def accepted(content):
    """The checker's verdict and counts, or None if it refuses."""
    try:
        tally = check_certificate(decode_certificate(json.dumps(content).encode()))
    except InvalidCertificate:
        return None
    assert type(tally.lower) is int and type(tally.upper) is int
    return tally.verdict, tally.lower, tally.upper


def accepted_by_referee(content):
    """The same from the referee's checker."""
    try:
        certificate = referee.Certificate(json.loads(json.dumps(content)))
        return certificate.verdict, *certificate.check()
    except Invalid:
        return None


def dense(network, rows, tree, **more):
    return document(network, "dense", rows, tree, **more)


def on_entries(tree, rows=ENTRIES, network=RANK_ONE, **more):
    return document(network, "indices", rows, tree, **more)


def on_factors(tree, rows=([1, 0, 1, 1], [1, 1, 1, 0]), network=RANK_ONE, **more):
    return document(network, "factors", list(rows), tree, **more)


def on_line(leaf, threshold, signs=""):
    """F = θ − threshold."""
    return dense(LINE, [[1]], under(signs, leaf), thresholds=[threshold])


def on_scalars(leaf, threshold, signs=""):
    """F = θ_0 θ_1 − threshold."""
    return dense(SCALARS, [[1]], under(signs, leaf), thresholds=[threshold])


def on_twins(leaf, signs="+-", **more):
    return dense(LINE, [[1], [1]], under(signs, leaf), **more)


def on_curves(degrees, rows=None, network=CURVES, signs="", **more):
    tree = under(signs, {"rule": "orders", "degrees": degrees})
    return on_factors(tree, rows or CURVE_ROWS, network, **more) | {"version": 2}


def spanned(signs="+++-", lines=([0, 2], [1, 3]), groups=(0, 1), rows=ENTRIES, network=RANK_ONE, **more):
    """By default, the four entries of a 2 × 2 matrix of rank one."""
    tree = under(signs, {"rule": "span", "groups": list(groups), "lines": list(lines)})
    return document(network, more.pop("kind", "indices"), rows, tree, **more) | {"version": 2}


def spanned_wide(signs="+++++-+-+-++", lines=([0, 1, 2], [3, 4, 5], [6, 7, 8], [9, 10, 11]), **more):
    """A 3 × 4 matrix, column by column, of rank two by default."""
    rows = [[i, j] for j in range(4) for i in range(3)]
    return spanned(signs, lines, rows=rows, **{"network": RANK_TWO | {"sizes": [3, 4, 2]}} | more)


def oriented(signs="+++-", groups=(0, 1), rows=ENTRIES, network=RANK_ONE, **more):
    """As `spanned`. The lines give the clauses (1, −2), (−1, 2), (1, 2) and (−1, −2)."""
    leaf = {
        "rule": "orientation",
        "groups": list(groups),
        "lines": more.pop("lines", [[0, 2], [1, 3]]),
        "exchanges": more.pop("exchanges", []),
        "resolutions": more.pop("resolutions", [[[1], [0, 2]], [[], [4, 1, 3]]]),
    }
    return document(network, more.pop("kind", "indices"), rows, under(signs, leaf), **more) | {"version": 3}


def subdivided(signs="+-", thresholds=(1, -1), network=SCALARS, **more):
    """By default θ_0 θ_1 > 1 and 2 θ_0 θ_1 < −1, with one cell for each sign of θ_0."""
    leaf = {
        "rule": "subdivision",
        "rows": more.pop("rows", [0, 1]),
        "cuts": more.pop("cuts", [[0, 0, 1, 1, 1], [], []]),
        "weights": more.pop("weights", [[1, 0], [0, 1]]),
    }
    content = dense(network, [[1], [2]], under(signs, leaf), thresholds=list(thresholds), **more)
    return content | {"version": 3}


def completed(content, complete=True):
    """With its product or orders leaves claimed to be complete."""
    tree = [
        node if node["rule"] in ("split", "open") else node | {"complete": complete}
        for node in content["tree"]
    ]
    return content | {"version": 3, "tree": tree}


PARITY = identity([[1, [0, 1, 2, 3]]], [[[1, [0, 1, 2, 3]]]])
GORDAN = identity([[1, [0]], [1, [1]]])
PRODUCT = product([0, 1], [[[1, 1], [1, -2]], [[1, 1]]])
UNIT_PRODUCT = product([0, 1], [[[1, 1], [1, -1]], [[1, 1], [1, -1]]])
WRAP = 2**63
TRUE = {
    "open": (on_entries([OPEN]), 0, 16),
    "rank of one core": (ranked(RANK_ONE, "indices", [[0, 0], [1, 0]], rank([0, 0, 1], [0, 1])), 4, 4),
    "rank as a cone": (ranked(PLANE, "dense", [[1, "1/2"]], rank([1, -2], [1]), thresholds=[9]), 2, 2),
    "rank at a threshold": (
        ranked(SCALARS, "dense", [[1]], rank([1, 3], [0], q=2), thresholds=["3/4"]),
        2,
        2,
    ),
    "rank under a pin": (
        ranked(RANK_ONE, "indices", ENTRIES[:3], rank([1, 0, 1, 0], [1, 3]), pinned=[[0, 1]]),
        8,
        8,
    ),
    "ball around an irrational zero": (
        crossed(ball([141, 100, 100, 141], {0: 3, 3: 3}, 100), thresholds=[9, 0]),
        4,
        4,
    ),
    "ball under a sign": (
        ranked(PLANE, "indices", [[0], [1]], ball([3, 4], {1: 2}), "+", thresholds=[1, 5]),
        2,
        4,
    ),
    "ball of radius 0": (crossed(ball([2, 1, 1, 3], {}, 3), "-+"), 1, 4),
    "rank in pairs": (in_pairs([1, 1, 0, 0, 1, -1, 0, 0]), 8, 8),
    "tables of rationals": (tabled(dtype="<u2"), 4, 4),
    "tables of doubles": (tabled(vectors=[packed([1, 0, 0.1, 5e-324], "<f8")]), 4, 4),
    "tight box": (dense(PLANE, [[1, 0], [0, 1]], [box([], [2, 1, 1, 2])]), 4, 4),
    "tight box with a long move": (dense(PLANE, [[1, 0], [1, 1]], [box([0, 1], [9])], pinned=[[1, 1]]), 4, 4),
    "box at full size": (on_line(box([1], [2]), 0), 2, 2),
    "box with a remainder": (on_scalars(box([3, 3], [1, 1]), 5), 2, 2),
    "fixed point of a box": (dense(PLANE, [[1, 0], [0, 1]], under("+", box([3, 1], [2, 2]))), 2, 4),
    "denominator": (on_scalars(box([3, 3], q=2), 2, "+"), 1, 2),
    "rational threshold": (on_line(box([1], q=3), "1/4", "+"), 1, 2),
    "least int64": (on_line(box([-WRAP]), 0, "-"), 1, 2),
    "scalar core": (dense(LINE | {"cores": [[0], []]}, [[1]], under("-", box([1, -1]))), 1, 2),
    "loose index": (
        dense(LINE | {"cores": [[0, 1]], "sizes": [1, 2]}, [[1]], under("-", box([1, -2]))),
        1,
        2,
    ),
    "gordan": (on_twins(GORDAN), 0, 3),
    "gordan with a constant": (
        on_twins(identity([[2, [0]], [2, [1]], [1, []]]), thresholds=["1/2", 0]),
        0,
        3,
    ),
    "zero point": (dense(PLANE, [[0, 0]], [identity([[1, [0]]])], pinned=[[0, 1]]), 0, 0),
    "parity": (on_entries(under("+++-", PARITY)), 0, 15),
    "parity with pins": (on_entries([split(3), PARITY, OPEN], pinned=[[0, 1], [1, 1], [2, 1]]), 0, 8),
    "square of a rational": (
        dense(LINE, [["1/2"], ["1/2"]], under("+-", identity([[4, [0, 1]]], [[[1, [0]]]]))),
        0,
        3,
    ),
    "merged weights": (
        on_factors(
            under("++", identity([[6, [0]], [1, [1]]], groups=[0, 0])), [[1, 2, 1, 1], [-2, -4, 3, 3]]
        ),
        0,
        3,
    ),
    "product": (on_factors([PRODUCT]), 4, 4),
    "product under a split": (on_entries(under("-+", UNIT_PRODUCT)), 2, 16),
    "product under pins": (on_entries([UNIT_PRODUCT], pinned=[[3, -1], [0, 1]]), 8, 16),
    "span": (spanned(), 0, 15),
    "span from the other side": (spanned(lines=[[3, 2], [1, 0]], groups=[1, 0]), 0, 15),
    "span of width 2": (spanned_wide(), 0, 4095),
    "span across two bonds": (spanned_wide(network=TWO_BONDS), 0, 4095),
    "span with a negative weight": (spanned("++++", kind="factors", rows=MULTIPLES), 0, 15),
    "span under a pin": (spanned("+++", pinned=[[3, -1]]), 0, 14),
    "orientation": (oriented(), 0, 15),
    "orientation with a negative weight": (oriented("++++", kind="factors", rows=MULTIPLES), 0, 15),
    "orientation under a pin": (oriented("+++", pinned=[[3, -1]]), 0, 14),
    "subdivision": (subdivided(), 0, 3),
    "subdivision with no cut": (subdivided(cuts=[[]], weights=[[2, 1]]), 0, 3),
    "complete product": (completed(on_entries([UNIT_PRODUCT])), 8, 8),
    "complete product under a split": (completed(on_entries(under("-+", UNIT_PRODUCT))), 2, 14),
    "complete product under a pin": (completed(on_entries([UNIT_PRODUCT], pinned=[[3, -1]])), 8, 8),
    "complete orders": (completed(on_curves([1], [[1, 0], [1, 1], [-2, -4]], PLANE)), 6, 6),
    "orders": (on_curves([2, 1]), 16, 16),
    "orders of one mode": (on_curves([2, 0]), 14, 16),
    "orders under a split and a pin": (on_curves([0, 1], signs="-", pinned=[[3, 1]]), 6, 16),
}


def claims(content):
    return [content | {"verdict": verdict} for verdict in ("shattered", "refuted", "undecided")]


VERSION_1 = {
    "tight-box.json": ("shattered", 2**12, 2**12),
    "boxes.json": ("shattered", 2**7, 2**7),
    "thresholds.json": ("refuted", 14, 14),
    "linear-identity.json": ("refuted", 0, 7),
    "parity-identity.json": ("refuted", 16, 16),
    "merged-identity.json.gz": ("refuted", 3712, 3712),
    "product.json": ("shattered", 2**12, 2**12),
}
