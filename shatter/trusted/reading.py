"""Reading a certificate file, which may come from a stranger. The format is in `docs/certificate.md`."""

import codecs
import contextlib
import json
import os
import re
import zlib
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from shatter.trusted import limits
from shatter.trusted.certificate import VERDICTS, Box, Certificate, Identity, Node, Open, Product, Split, Term
from shatter.trusted.errors import InputError, InvalidCertificate, LimitError
from shatter.trusted.network import Network
from shatter.trusted.points import Points, Rational
from shatter.trusted.sparse import Vector

FORMAT, VERSION = "shatter-certificate", 1
_FRACTION = re.compile(r"(-?[0-9]+)/([1-9][0-9]*)")
_MARK_DIGITS = bytes(48 if 48 <= byte <= 57 else 32 for byte in range(256))


def _fields(value: Any, what: str, required: tuple[str, ...], optional: tuple[str, ...] = ()) -> list[Any]:
    if type(value) is not dict or not set(required) <= set(value) <= {*required, *optional}:
        extra = f", and may have {', '.join(optional)}" if optional else ""
        raise InvalidCertificate(f"{what} must be an object with exactly {', '.join(required)}{extra}")
    return [value.get(key) for key in (*required, *optional)]


def _list(value: Any, what: str, length: int | None = None) -> list[Any]:
    if type(value) is not list or length not in (None, len(value)):
        raise InvalidCertificate(f"{what} must be a list" + ("" if length is None else f" of {length}"))
    return value


def _integers(value: Any, what: str, length: int | None = None) -> tuple[int, ...]:
    if not set(map(type, _list(value, what, length))) <= {int}:
        raise InvalidCertificate(f"{what} must hold integers only")
    return tuple(value)


def _array(integers: Any) -> np.ndarray:
    """int64 where the integers fit, which saves memory; else Python integers."""
    try:
        return np.array(integers, np.int64)
    except OverflowError:
        return np.array(integers, object)


@lru_cache(maxsize=1024)
def _fraction(text: str) -> Fraction | None:
    if not (match := _FRACTION.fullmatch(text)):
        return None
    # JSON's escapes can spell digits that the scan of the file does not see.
    limits.require_within(max(len(match[1].lstrip("-")), len(match[2])), limits.DIGITS, "digits in a number")
    return Fraction(int(match[1]), int(match[2]))


def _rational(value: Any) -> Rational:
    if type(value) is int:
        return value
    if type(value) is not str or (fraction := _fraction(value)) is None:
        raise InvalidCertificate('a coordinate or threshold must be an integer or a string like "-2/3"')
    return fraction


def _vector(value: Any, what: str) -> Vector:
    if type(value) is Vector:
        return value
    values, at = _fields(value, what, ("values",), ("at",))
    values = _array(_integers(values, f"the values of {what}"))
    if at is None:
        return Vector(np.arange(len(values)), values)
    return Vector(_array(_integers(at, f"the positions of {what}", len(values))), values)


def _terms(value: Any) -> tuple[Term, ...]:
    pairs = [_list(term, "a term", 2) for term in _list(value, "terms")]
    return tuple((_integers([c], "a coefficient")[0], _integers(factors, "factors")) for c, factors in pairs)


def _node(value: Any) -> Node:
    rule = value.get("rule") if type(value) is dict else None
    if rule == "split":
        return Split(_fields(value, "a split", ("rule", "point"))[1])
    if rule == "open":
        _fields(value, "an open leaf", ("rule",))
        return Open()
    if rule == "box":
        _, theta, moves, denominator = _fields(value, "a box", ("rule", "theta", "moves", "denominator"))
        return Box(_vector(theta, "theta"), _vector(moves, "moves"), denominator)
    if rule == "identity":
        _, terms, squares, groups = _fields(value, "an identity", ("rule", "terms", "squares"), ("groups",))
        groups = None if groups is None else _integers(groups, "groups")
        return Identity(_terms(terms), tuple(map(_terms, _list(squares, "squares"))), groups)
    if rule == "product":
        _, groups, realisers = _fields(value, "a product", ("rule", "groups", "realisers"))
        parts = [_list(part, "a part") for part in _list(realisers, "realisers")]
        thetas = tuple(tuple(_integers(theta, "a realiser") for theta in part) for part in parts)
        return Product(_integers(groups, "groups"), thetas)
    raise InvalidCertificate("a node's rule must be split, open, box, identity or product")


def _network(value: Any) -> Network:
    cores, output, sizes = _fields(value, "the network", ("cores", "output", "sizes"))
    cores = tuple(_integers(core, "a core") for core in _list(cores, "cores"))
    return Network(cores, _integers(output, "the output"), _integers(sizes, "sizes"))


def _points(value: Any, network: Network) -> Points:
    kind, rows, thresholds = _fields(value, "the points", ("kind", "rows"), ("thresholds",))
    widths = {len(_list(row, "a point")) for row in _list(rows, "rows")}
    if type(kind) is not str or len(widths) != 1:
        raise InvalidCertificate("the points need a kind, and at least one row, all of one length")
    limits.require_within(len(rows), limits.POINTS, "points")
    limits.require_within(len(rows) * widths.pop(), limits.COORDINATES, "coordinates of all points")
    if kind == "indices":
        array = _array([_integers(row, "an index tuple") for row in rows])
    else:
        array = np.array([list(map(_rational, row)) for row in rows], object)
    thresholds = [0] * len(rows) if thresholds is None else _list(thresholds, "thresholds")
    return Points(kind, network.shape, array, tuple(map(_rational, thresholds)))


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any] | Vector:
    result = dict(pairs)
    if len(result) < len(pairs) or any(value is None for value in result.values()):
        raise InvalidCertificate("an object has a repeated key or a null")
    if "values" in result:
        # Packed at once, a tree's numbers take a fifth of the memory. A fault is reported later, by name.
        with contextlib.suppress(InvalidCertificate):
            return _vector(result, "a vector")
    return result


def require_readable(data: bytes) -> None:
    """Raise `LimitError` if this JSON text is past a limit. Nothing is built before this has passed."""
    limits.require_within(len(data), limits.FILE_BYTES, "bytes in the file, once unpacked")
    containers = data.count(b"[") + data.count(b"{") + data.count(b'"') // 16
    limits.require_within(containers, limits.FILE_LISTS, "lists and objects in the file")
    limits.require_within(data.count(b","), limits.FILE_ITEMS, "values in the file")
    if b"0" * (limits.DIGITS + 1) in data.translate(_MARK_DIGITS):
        raise LimitError(f"a number is past the limit of {limits.DIGITS:,} digits")


def _parse(data: bytes) -> Any:
    require_readable(data)
    try:
        # Left to itself, `json` would also take UTF-16, in which the scan sees no digits.
        return json.loads(data.removeprefix(codecs.BOM_UTF8).decode("ascii"), object_pairs_hook=_object)
    except RecursionError:
        raise InvalidCertificate("the file's lists are nested too deeply") from None
    except ValueError as error:
        raise InvalidCertificate(f"the file is not a certificate in JSON: {error}") from None


def _unpacked(data: bytes) -> bytes:
    stream = zlib.decompressobj(wbits=31)
    try:
        text = stream.decompress(data, limits.FILE_BYTES + 1)
    except zlib.error as error:
        raise InvalidCertificate(f"the file's gzip data is damaged: {error}") from None
    limits.require_within(len(text), limits.FILE_BYTES, "bytes in the file, once unpacked")
    if not stream.eof or stream.unused_data:
        raise InvalidCertificate("the file's gzip data is damaged: it must be exactly one whole stream")
    return text


def decode_certificate(data: bytes) -> Certificate:
    """The certificate in a file's bytes, plain or gzipped. Only its form is checked here."""
    document = _parse(_unpacked(data) if data.startswith(b"\x1f\x8b") else data)
    if type(document) is not dict or document.get("format") != FORMAT:
        raise InvalidCertificate(f'the file does not have "format": "{FORMAT}"')
    if type(document.get("version")) is not int or document["version"] != VERSION:
        raise InvalidCertificate(f"this release reads certificates of version {VERSION} only")
    keys = ("format", "version", "verdict", "network", "points", "pinned", "tree")
    _, _, verdict, network, points, pinned, tree = _fields(document, "a certificate", keys)
    if verdict not in VERDICTS:
        raise InvalidCertificate(f"the verdict must be one of {', '.join(VERDICTS)}")
    try:
        network = _network(network)
        points = _points(points, network)
    except LimitError:
        raise
    except InputError as error:
        raise InvalidCertificate(str(error)) from None
    pins = [_integers(pin, "a pin", 2) for pin in _list(pinned, "pinned")]
    nodes = tuple(map(_node, _list(tree, "the tree")))
    pinned = tuple((point, sign) for point, sign in pins)
    return Certificate(network, points, pinned, nodes, verdict, len(data))


def read_certificate(path: str | os.PathLike[str]) -> Certificate:
    """Read a certificate, plain or gzipped. `check_certificate` decides whether it proves anything."""
    try:
        with open(path, "rb") as stream:
            limits.require_within(os.fstat(stream.fileno()).st_size, limits.FILE_BYTES, "bytes in the file")
            data = stream.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    limits.require_within(len(data), limits.FILE_BYTES, "bytes in the file")
    return decode_certificate(data)
