"""Points and signs that fill a matrix across a cut."""

import itertools

import numpy as np

import shatter
from shatter.checker.certificate import check_leaf
from shatter.model.errors import InvalidCertificate


def circulant(n, positive):
    places = np.arange(n)
    return np.where(np.isin((places - places[:, None]) % n, positive), 1, -1)


def grid_of_factors(network, rng):
    """Products of a few vectors in each mode, each times a number of either sign."""
    vectors = [rng.integers(-9, 10, (size, size)) for size in network.shape]
    rows = [
        np.concatenate([v * rng.choice([-2, -1, 3]) for v in each]) for each in itertools.product(*vectors)
    ]
    return shatter.points(network, factors=rows)


def passes(evaluator, signs, leaf):
    try:
        check_leaf(evaluator, signs, leaf)
    except InvalidCertificate:
        return False
    return True
