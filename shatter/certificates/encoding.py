"""A certificate as JSON text, with one node of the tree per line. `checker/reading.py` is the inverse."""

import gzip
import json
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from shatter.certificates.vector_tables import tabulate
from shatter.checker.certificate import Certificate, Node, OnePattern, Split
from shatter.checker.reading import BLOCKS_SINCE, FORMAT, require_readable
from shatter.checker.rules.leaf import Leaf
from shatter.checker.rules.table import name_of
from shatter.checker.sentences import pattern_text
from shatter.checker.stored_points import TABLES_SINCE
from shatter.model.collector import collector_paused
from shatter.model.errors import LimitError
from shatter.model.limits import DIGITS
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector

_PLAIN_BYTES = 2**20  # the most that points take up as lists of numbers, which people can read
# A checkpoint is written many times, and must be written within a second of Ctrl-C.
_TEXTS: WeakKeyDictionary[Leaf, str] = WeakKeyDictionary()


def _listed(vector: Vector) -> dict[str, list[int]]:
    """The vector at exactly its own positions."""
    whole = not len(vector.at) or vector.at[-1] < len(vector.at)
    return ({} if whole else {"at": vector.at.tolist()}) | {"values": vector.values.tolist()}


def _plain(value: Any) -> Any:
    """A `Vector` or a `Fraction` as JSON has it."""
    if not isinstance(value, Vector):
        return int(value) if value.denominator == 1 else str(value)
    if len(value.at) and value.at[-1] >= 2 * len(value.at):
        return _listed(value)
    dense = np.zeros(value.at[-1] + 1 if len(value.at) else 0, value.values.dtype)
    dense[value.at] = value.values
    return {"values": dense.tolist()}


def dump(value: Any) -> str:
    """Compact JSON, for values that may hold vectors and fractions."""
    try:
        return json.dumps(value, separators=(",", ":"), default=_plain)
    except ValueError:  # Python will not write an integer that is a little longer than our limit.
        message = f"a proof was found, but has numbers past a certificate's limit of {DIGITS:,} digits"
        raise LimitError(message) from None


def plain_network(network: Network) -> dict[str, Any]:
    """The network as a JSON object, without the keys that are empty."""
    keys = ("cores", "output", "sizes", "blocks", "constants")
    return {key: value for key in keys if (value := getattr(network, key))}


def _points(points: Points, tabled: bool) -> dict[str, Any]:
    thresholds = {"thresholds": points.thresholds} if points.has_thresholds else {}
    rows = tabulate(points) if tabled else {"rows": points.rows.tolist()}
    return {"kind": points.kind, **rows, **thresholds}


def _needs_tables(points: Points) -> bool:
    """Whether the points would be long as plain lists, going by some of them."""
    if points.kind == "indices":
        return False
    sample = points.take(range(0, len(points), 1 + len(points) // 8))
    return len(dump(sample.rows.tolist())) * len(points) > _PLAIN_BYTES * len(sample)


def encode_node(node: Node) -> str:
    """One line of the tree: a split, a pattern, or a leaf's rule with its evidence."""
    if isinstance(node, Split):
        return f'{{"rule":"split","point":{node.point}}}'
    if isinstance(node, OnePattern):
        return dump({"rule": "pattern", "signs": pattern_text(node.signs.tolist())})
    rule = name_of(node)
    if node not in _TEXTS:
        evidence = {key: value for key in node.keys if (value := getattr(node, key)) is not None}
        # A box may have its gaps filled with zeros. For later rules, it matters which positions are listed.
        if node.since > 1:
            evidence |= {key: _listed(value) for key, value in evidence.items() if isinstance(value, Vector)}
        _TEXTS[node] = dump({"rule": rule, **evidence})
    return _TEXTS[node]


@collector_paused()
def encode_certificate(certificate: Certificate) -> bytes:
    """The same certificate always gives the same bytes."""
    tabled = _needs_tables(certificate.points)
    versions = [node.version for node in certificate.tree if isinstance(node, Leaf)]
    versions += [OnePattern.since] if isinstance(certificate.tree[0], OnePattern) else []
    versions += [] if certificate.network.is_plain else [BLOCKS_SINCE]
    head = {
        "format": FORMAT,
        "version": max([*versions, TABLES_SINCE if tabled else 1]),
        "verdict": certificate.verdict,
        "network": plain_network(certificate.network),
        "points": _points(certificate.points, tabled),
        "pinned": certificate.pinned,
    }
    fields = "".join(f'"{key}":{dump(value)},\n' for key, value in head.items())
    tree = ",\n".join(map(encode_node, certificate.tree))
    return f'{{{fields}"tree":[\n{tree}\n]}}\n'.encode()


def stored_text(text: bytes, packed: bool) -> bytes:
    """A file that holds this JSON, gzipped if `packed`. Raises `LimitError` if `check` could not read it."""
    require_readable(text)
    if not packed:
        return text
    return gzip.compress(text, compresslevel=6 if len(text) < 2**23 else 1, mtime=0)


def stored_bytes(certificate: Certificate, packed: bool) -> bytes:
    """The contents of a certificate's file, gzipped if `packed`."""
    return stored_text(encode_certificate(certificate), packed)
