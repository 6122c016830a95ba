"""Reading a certificate file, which may come from a stranger. See `docs/reference/certificate.md`."""

import codecs
import contextlib
import json
import os
import zlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from shatter.checker import fields
from shatter.checker.certificate import VERDICTS, Certificate, Node, OnePattern, Split
from shatter.checker.rules.table import RULES
from shatter.checker.stored_points import read_points
from shatter.model import limits, memory
from shatter.model.arithmetic import Rational
from shatter.model.collector import collector_paused
from shatter.model.errors import InputError, InvalidCertificate, LimitError
from shatter.model.network import Network
from shatter.model.polling import poll
from shatter.model.vector import Vector

FORMAT = "shatter-certificate"
VERSION = 3
BLOCKS_SINCE = 2
DERIVATION_FORMAT = "shatter-derivation"
_LONG_TEXT = 2**24  # bytes that take up to half a second to parse
_MARK_DIGITS = bytes(48 if 48 <= byte <= 57 else 32 for byte in range(256))


def _pattern(value: Any, version: int) -> OnePattern:
    _, signs = fields.keyed(value, "a pattern", ("rule", "signs"))
    if version < OnePattern.since:
        raise InvalidCertificate(f"a pattern needs a certificate of version {OnePattern.since}")
    if type(signs) is not str or signs.strip("+-"):
        raise InvalidCertificate("a pattern's signs must be a string of + and -")
    return OnePattern(np.where(np.frombuffer(signs.encode(), np.uint8) == ord("+"), 1, -1).astype(np.int8))


def _node(value: Any, version: int) -> Node:
    name = value.get("rule") if type(value) is dict else None
    if name == "split":
        return Split(fields.keyed(value, "a split", ("rule", "point"))[1])
    if name == "pattern":
        return _pattern(value, version)
    if type(name) is not str or name not in RULES:
        raise InvalidCertificate(f"a node's rule must be one of split, pattern, {', '.join(RULES)}")
    rule = RULES[name]
    fields.keyed(
        value,
        f"a leaf of rule {name}",
        ("rule", *(k for k in rule.keys if k not in rule.optional)),
        rule.optional,
    )
    leaf = rule(**{key: read(value[key], key) for key, read in rule.keys.items() if key in value})
    if version < leaf.version:
        raise InvalidCertificate(f"this leaf of rule {name} needs a certificate of version {leaf.version}")
    return leaf


@contextlib.contextmanager
def _as_invalid() -> Iterator[None]:
    """What would be a user's mistake elsewhere makes a file invalid."""
    try:
        yield
    except LimitError:
        raise
    except InputError as error:
        raise InvalidCertificate(str(error)) from None


def _constant(value: Any) -> tuple[int, tuple[Rational, ...]]:
    block, entries = fields.listed(value, "a constant", 2)
    return fields.integer(block, "a block"), tuple(map(fields.rational, fields.listed(entries, "a block")))


def network_of(value: Any, version: int = VERSION) -> Network:
    optional = ("blocks", "constants") if version >= BLOCKS_SINCE else ()
    cores, output, sizes, *_ = fields.keyed(value, "the network", ("cores", "output", "sizes"), optional)
    cores = tuple(fields.integers(core, "a core") for core in fields.listed(cores, "cores"))
    blocks = fields.integers(value["blocks"], "blocks", len(cores)) if "blocks" in value else ()
    constants = tuple(map(_constant, fields.listed(value.get("constants", []), "constants")))
    output = fields.integers(output, "the output")
    sizes = fields.integers(sizes, "sizes")
    with _as_invalid():
        return Network(cores, output, sizes, blocks, constants)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any] | Vector:
    result = dict(pairs)
    if len(result) < len(pairs) or any(value is None for value in result.values()):
        raise InvalidCertificate("an object has a repeated key or a null")
    if "values" in result:
        # Packed at once, a tree's numbers take a fifth of the memory. A fault is reported later, by name.
        with contextlib.suppress(InvalidCertificate):
            return fields.vector(result, "a vector")
    return result


def require_readable(data: bytes) -> None:
    """Raise `LimitError` if this JSON text is past a limit. Nothing is built before this has passed."""
    limits.require_within(len(data), limits.FILE_BYTES, "bytes in the file, once unpacked")
    lists, objects, quotes, values = map(data.count, (b"[", b"{", b'"', b","))
    limits.require_within(lists + objects + quotes // 16, limits.FILE_LISTS, "lists and objects in the file")
    limits.require_within(values, limits.FILE_ITEMS, "values in the file")
    if b"0" * (limits.DIGITS + 1) in data.translate(_MARK_DIGITS):
        raise LimitError(f"a number is past the limit of {limits.DIGITS:,} digits")
    # The parser cannot be interrupted, so this is the most that it can take. One escape can make each
    # character of its string take 4 bytes. A value of one digit is only a place in a list, and in its copies.
    text = len(data) * (7 if b"\\u" in data else 2)
    longer = min(values, max(0, len(data) - 2 * values))
    memory.require(
        text + 32 * values + 32 * longer + 100 * lists + 200 * objects + 40 * quotes, "the file's values"
    )


def _number(kind: type, text: str) -> Any:
    poll()
    return kind(text)


@collector_paused()
def _parse(data: bytes, polling: bool) -> Any:
    require_readable(data)
    readers: dict[str, Any] = {"object_pairs_hook": _object}
    if polling and len(data) > _LONG_TEXT:
        readers |= {"parse_int": partial(_number, int), "parse_float": partial(_number, float)}
    try:
        # Left to itself, `json` would also take UTF-16, in which the scan sees no digits.
        return json.loads(data.removeprefix(codecs.BOM_UTF8).decode("ascii"), **readers)
    except LimitError:
        raise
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


def document_of(data: bytes, polling: bool = False) -> Any:
    """The JSON in a file's bytes, plain or gzipped. `polling` is slower, but a stop can end it."""
    return _parse(_unpacked(data) if data.startswith(b"\x1f\x8b") else data, polling)


@collector_paused()
def certificate_of(document: Any) -> Certificate:
    """The certificate in that JSON. Only its form is checked here."""
    if type(document) is not dict or document.get("format") != FORMAT:
        raise InvalidCertificate(f'the file does not have "format": "{FORMAT}"')
    if type(document.get("version")) is not int or not 1 <= document["version"] <= VERSION:
        raise InvalidCertificate(f"this release reads certificates of versions 1 to {VERSION} only")
    keys = ("format", "version", "verdict", "network", "points", "pinned", "tree")
    _, version, verdict, network, points, pinned, tree = fields.keyed(document, "a certificate", keys)
    if verdict not in VERDICTS:
        raise InvalidCertificate(f"the verdict must be one of {', '.join(VERDICTS)}")
    network = network_of(network, version)
    with _as_invalid():
        points = read_points(points, network, version)
    pins = [fields.integers(pin, "a pin", 2) for pin in fields.listed(pinned, "pinned")]
    nodes = tuple(_node(node, version) for node in fields.listed(tree, "the tree"))
    pinned = tuple((point, sign) for point, sign in pins)
    return Certificate(network, points, pinned, nodes, verdict)


def decode_certificate(data: bytes) -> Certificate:
    return certificate_of(document_of(data))


def read_certificate(path: str | os.PathLike[str]) -> Certificate:
    """Read a certificate, plain or gzipped. `check_certificate` decides whether it proves anything."""
    return decode_certificate(limits.read_bytes(path))
