"""Damaged files, and what a command makes of them."""

import gzip
import json

import shatter
from shatter.checker.reading import decode_certificate
from shatter.model.errors import InputError
from tests.support.certificates import accepted_by_referee

TOKENS = [*(bytes([c]) for c in b'[]{},:"-0019.e/\\ \0\xff'), b"true", b"null", b"NaN", b"1e999", b"\\ud800"]


def outcome(data):
    """Check and print as the command does. Returns whether the file is valid."""
    try:
        result = shatter.check(decode_certificate(data))
    except InputError as error:
        assert len(str(error).splitlines()) == 1
        return False
    assert result.verdict in str(result) and json.dumps(result.as_json())
    if result.network.parameters < 1000:
        content = json.loads(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)
        assert accepted_by_referee(content) == (result.verdict, result.tally.lower, result.tally.upper)
    return True


def damaged(rng, data):
    for _ in range(rng.randint(1, 2)):
        start, other = rng.randrange(len(data)), rng.randrange(len(data))
        patch = rng.choice(
            [b"", rng.choice(TOKENS), data[other : other + rng.randint(1, 30)], rng.randbytes(1)]
        )
        data = data[:start] + patch + data[start + rng.choice([0, 1, 1, 5]) :]
    return data
