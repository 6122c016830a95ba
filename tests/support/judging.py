"""One piece of evidence before both checkers and a plain evaluation."""

import json

from shatter.certificates.encoding import encode_certificate
from shatter.checker.certificate import Certificate, Split
from shatter.checker.rules.open import Open
from tests.support.certificates import accepted, accepted_by_referee, claims


def judged(network, points, fixed, leaf, pinned=()):
    """The counts that both checkers give the leaf under these fixed signs, or None if both refuse it."""
    tree = [leaf]
    for point, sign in fixed.items():
        tree = [Split(point), *([*tree, Open()] if sign < 0 else [Open(), *tree])]
    content = json.loads(encode_certificate(Certificate(network, points, pinned, tuple(tree), "undecided")))
    results = [accepted(claim) for claim in claims(content)]
    result = next(filter(None, results), None)
    for claim in claims(content):
        if result is None or claim["verdict"] == result[0]:
            assert accepted_by_referee(claim) == result
    return result and result[1:]
