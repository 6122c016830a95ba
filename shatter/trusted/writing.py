"""A certificate as JSON text, with one node of the tree per line. `reading.py` is the inverse."""

import json
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from shatter.trusted.certificate import Box, Certificate, Identity, Node, Product, Split
from shatter.trusted.points import Points, Rational
from shatter.trusted.reading import FORMAT, VERSION
from shatter.trusted.sparse import Vector

# A checkpoint is written many times, and must be written within a second of Ctrl-C.
_BOX_TEXT: WeakKeyDictionary[Box, str] = WeakKeyDictionary()


def _dump(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def _rational(value: Rational) -> int | str:
    return int(value) if value.denominator == 1 else str(value)


def _vector(vector: Vector) -> dict[str, list[int]]:
    if len(vector.at) and vector.at[-1] >= 2 * len(vector.at):
        return {"at": vector.at.tolist(), "values": vector.values.tolist()}
    dense = np.zeros(vector.at[-1] + 1 if len(vector.at) else 0, vector.values.dtype)
    dense[vector.at] = vector.values
    return {"values": dense.tolist()}


def _points(points: Points) -> dict[str, Any]:
    rows = points.rows.tolist()
    if points.kind != "indices":
        rows = [list(map(_rational, row)) for row in rows]
    thresholds = {"thresholds": list(map(_rational, points.thresholds))} if points.has_thresholds else {}
    return {"kind": points.kind, "rows": rows, **thresholds}


def encode_node(node: Node) -> str:
    if isinstance(node, Split):
        return f'{{"rule":"split","point":{node.point}}}'
    if isinstance(node, Box):
        if node not in _BOX_TEXT:
            evidence = {"theta": _vector(node.theta), "moves": _vector(node.moves)}
            _BOX_TEXT[node] = _dump({"rule": "box", "denominator": node.denominator, **evidence})
        return _BOX_TEXT[node]
    if isinstance(node, Identity):
        groups = {} if node.groups is None else {"groups": node.groups}
        return _dump({"rule": "identity", "terms": node.terms, "squares": node.squares, **groups})
    if isinstance(node, Product):
        return _dump({"rule": "product", "groups": node.groups, "realisers": node.realisers})
    return '{"rule":"open"}'


def encode_certificate(certificate: Certificate) -> bytes:
    """The same certificate always gives the same bytes."""
    network = certificate.network
    head = {
        "format": FORMAT,
        "version": VERSION,
        "verdict": certificate.verdict,
        "network": {"cores": network.cores, "output": network.output, "sizes": network.sizes},
        "points": _points(certificate.points),
        "pinned": certificate.pinned,
    }
    fields = "".join(f'"{key}":{_dump(value)},\n' for key, value in head.items())
    tree = ",\n".join(map(encode_node, certificate.tree))
    return f'{{{fields}"tree":[\n{tree}\n]}}\n'.encode()
