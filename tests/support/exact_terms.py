"""Exact sums for the lemma on random orders."""

import itertools
import math
from fractions import Fraction


def moment(size, s):
    """E Z^(2s), from the law of the pieces and with no closed form: Z = 2B − 1, where B is Beta(D, D − 1)."""
    powers = itertools.accumulate(
        (Fraction(size + j, 2 * size - 1 + j) for j in range(2 * s)), Fraction.__mul__
    )
    return sum(math.comb(2 * s, j) * (-2) ** j * power for j, power in enumerate([1, *powers]))


def exact_terms(n, shape):
    moments = {size: [moment(size, s) for s in range(n // 2 + 1)] for size in set(shape)}
    return [math.comb(n, 2 * s) * math.prod(moments[size][s] for size in shape) for s in range(n // 2 + 1)]
