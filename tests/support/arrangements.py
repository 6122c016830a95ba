"""Arrangements with known polynomials, and ways to disguise them."""

import itertools
from fractions import Fraction

import numpy as np
from flint import fmpz_mat

GOLDEN, GOLDEN_INVERSE = "(1+sqrt(5))/2", "(sqrt(5)-1)/2"


def threshold(variables):
    return [(1, *signs) for signs in itertools.product((-1, 1), repeat=variables)]


def resonance(variables):
    return [row for row in itertools.product((0, 1), repeat=variables) if any(row)]


def graphic(edges):
    unit = np.eye(max(map(max, edges)) + 1, dtype=int)
    return [(unit[i] - unit[j]).tolist() for i, j in edges]


def braid(n):
    return graphic(list(itertools.combinations(range(n), 2)))


def type_d(n):
    return braid(n) + np.abs(braid(n)).tolist()


def type_b(n):
    return type_d(n) + np.eye(n, dtype=int).tolist()


def type_f4():
    return type_b(4) + threshold(3)


def type_e(n):
    roots = np.array(type_d(8) + [row for row in threshold(7) if row.count(1) % 2 == 0])
    return roots[np.ptp(roots[:, : 9 - n], axis=1) == 0].tolist()


def type_h(n):
    """The roots of H3 or H4 as text, each with its negative."""
    values = (GOLDEN, "1", GOLDEN_INVERSE, "0")
    even = [p for p in itertools.permutations(range(4)) if np.linalg.det(np.eye(4)[list(p)]) > 0]
    signed = itertools.product(*[(value, f"-{value}") for value in values[:3]], "0")
    roots = [[row[i] for i in order] for row in signed for order in even] + np.eye(4, dtype=int).tolist()
    return roots + threshold(3) if n == 4 else [row[:3] for row in roots if row[3] in (0, "0")]


def deformed_braid(n, offsets):
    """The hyperplanes x_i − x_j = t, i < j: (0, 1) is Shi's, (−1, 0, 1) Catalan's, (1,) Linial's."""
    pairs = list(itertools.product(braid(n), offsets))
    return [row for row, _ in pairs], [offset for _, offset in pairs]


def disguised(rows, thresholds=None, seed=0, spread=9):
    """The same hyperplanes, shuffled, rescaled and in a random basis. Returns points and thresholds."""
    generator, d = np.random.default_rng(seed), len(rows[0])
    while not fmpz_mat((basis := generator.integers(-spread, spread + 1, (d, d))).tolist()).det():
        pass
    tops, bottoms = generator.integers(1, 100, (2, len(rows))) * generator.choice([-1, 1], (2, len(rows)))
    scales = np.array(list(map(Fraction, tops.tolist(), bottoms.tolist())))
    order = generator.permutation(len(rows))
    points = (np.array(rows, object) @ basis.astype(object) * scales[:, None])[order].tolist()
    return points, thresholds and (np.array(thresholds, object) * scales)[order].tolist()


def with_exponents(*exponents):
    """The Whitney numbers of the polynomial Π (t − e)."""
    numbers = np.array([1], object)
    for exponent in exponents:
        numbers = np.convolve(numbers, np.array([1, exponent], object))
    return tuple(numbers)


def whitney_by_subsets(rows, thresholds=None):
    """Whitney's sum, over the subsets of the hyperplanes that have a common point."""
    numbers = [1] + [0] * fmpz_mat(rows).rank()
    lifted = [[*row, offset] for row, offset in zip(rows, thresholds or [0] * len(rows))]
    for size in range(1, len(rows) + 1):
        for subset in itertools.combinations(lifted, size):
            rank = fmpz_mat([row[:-1] for row in subset]).rank()
            if rank == fmpz_mat(subset).rank():
                numbers[rank] += (-1) ** (size - rank)
    return tuple(numbers) if numbers[0] else (0,)
