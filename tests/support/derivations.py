"""Checking derivations, and corrupting them."""

import json

from shatter.checker.lemmas.derivation import check_derivation, derivation_of
from shatter.checker.lemmas.step import CAPACITIES, DIM, PATTERN_BITS
from shatter.checker.lemmas.table import LEMMAS
from shatter.checker.reading import document_of
from tests.support.mutations import corruptions, fields


def checked(content):
    data = json.dumps(content).encode()
    check_derivation(derivation := derivation_of(document_of(data)))
    return derivation


def mutants(content):
    """Every field but those deep in a certificate, which `test_checker_mutations.py` corrupts."""
    words = [*LEMMAS, *CAPACITIES, DIM, PATTERN_BITS, ">=", "<="]
    for path, value in fields(content):
        if "certificate" not in path[:-2]:
            more = words if isinstance(value, str) else [10**3999, False] if isinstance(value, int) else []
            yield from ((path, new) for new in (*corruptions(value), *more))
