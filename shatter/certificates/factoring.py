"""A pattern as the product of one pattern from each list of a product or orders leaf."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from shatter.checker.bitsets import pattern_bits, reached_patterns
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.multiplying import Multiplying


class Factoring(NamedTuple):
    """The pattern is `sign` times the product of row `rows[n]` of each list n."""

    rows: list[int]
    sign: int


def factoring(leaf: Multiplying, evaluator: Evaluator, pattern: np.ndarray) -> Factoring | None:
    """How the leaf gives the pattern, or None if it does not.

    Goes back through the lists, each time taking a row whose removal leaves a pattern that the earlier lists
    reach. Their sets are made at the first call, and kept with the evaluator.
    """
    if (key := (leaf, "stages")) not in evaluator.memo:
        lists = leaf.sign_lists(evaluator)
        bits = list(map(pattern_bits, lists))
        earlier = islice(reached_patterns(0, bits, len(pattern)), len(lists))
        evaluator.memo[key] = list(zip(lists, bits, earlier))
    left, sign, rows = int(pattern_bits(pattern)), int(pattern[0]), []
    for signs, own, reached in reversed(evaluator.memo[key]):
        fits = reached.holds(own ^ left)
        if not fits[row := int(fits.argmax())]:
            return None
        left, sign = left ^ int(own[row]), sign * int(signs[row, 0])
        rows.append(row)
    return Factoring(rows[::-1], sign)


def linear_factors(places: Sequence[Fraction]) -> np.ndarray:
    """Row n has integers (a, b) such that a + b t is negative at the n least places, and else positive."""
    roots = [(below + above) / 2 for below, above in pairwise(sorted(places))]
    return np.array([(1, 0), *((-root.numerator, root.denominator) for root in roots)], object)
