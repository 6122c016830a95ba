"""Corrupting every field of a good file."""

import copy
import json
import random
from collections import Counter

from shatter.certificates.encoding import encode_certificate
from shatter.checker.reading import read_certificate
from shatter.model.errors import LimitError
from tests.conftest import STORED
from tests.support.certificates import (
    OPEN,
    accepted,
    accepted_by_referee,
    claims,
    split,
)

STRANGERS = [None, True, 1.0, "1", "1/2", [], {}, [0], float("nan")]


def as_content(certificate):
    return json.loads(encode_certificate(certificate))


def stored(name):
    return as_content(read_certificate(STORED / name))


def fields(value, path=()):
    """The path to every value inside this one, with that value."""
    inside = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in inside:
        yield (*path, key), child
        yield from fields(child, (*path, key))


def corruptions(value):
    """Near misses first, since those can pass the reader."""
    if isinstance(value, int):
        yield from {value + 1, value - 1, -value, 0, 2 * value, value + 2**64, value + 256, -(2**63)} - {
            value
        }
    elif isinstance(value, str):
        yield from [
            "shattered",
            "refuted",
            "undecided",
            "indices",
            "factors",
            "dense",
            "open",
            "-" + value,
            0,
        ]
    elif isinstance(value, list):
        yield from (value[::-1], value[1:] + value[:1], [*value, 0], [*value, 1])
        for n in range(len(value)):
            yield value[:n] + value[n + 1 :]
            yield value[: n + 1] + value[n:]
    else:
        yield from ({k: v for k, v in value.items() if k != key} for key in value)
        if isinstance(value.get("rows"), list):
            yield from (value | {"thresholds": [t] * len(value["rows"])} for t in (0, 1, "-1/3"))
        if "rule" in value:
            yield from (OPEN, split(0), value | {"groups": [0, 1]}, value | {"groups": [0, 0]})
    yield from STRANGERS


def with_field(content, path, value):
    if not path:
        return value
    changed = copy.copy(content)
    changed[path[0]] = with_field(content[path[0]], path[1:], value)
    return changed


def still_true(content):
    """Whether the checker accepts this. The referee's must agree, but may confirm a ball with less margin."""
    try:
        result = accepted(content)
    except LimitError:
        return False
    if result is not None or "ball" not in repr(content):
        assert accepted_by_referee(content) == result, content
    return result is not None


def check_mutants(content, per_kind):
    """Up to `per_kind` corruptions of each kind of field, with the claim as it was or inflated."""
    assert still_true(content)
    rng, kinds, outcomes = random.Random(0), {}, Counter()
    for path, value in fields(content):
        kind = tuple(key if isinstance(key, str) else 0 for key in path)
        kinds.setdefault(kind, []).extend((path, wrong) for wrong in corruptions(value))
    for changes in kinds.values():
        for path, wrong in rng.sample(changes, min(per_kind, len(changes))):
            mutant = with_field(content, path, wrong)
            outcomes[still_true(mutant) or still_true(rng.choice(claims(mutant)))] += 1
    assert outcomes[False] > outcomes[True] > 0
