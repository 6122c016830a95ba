"""The stored count of the threshold functions of 10 variables, held to facts that it was not computed from.

Each fact is first tried on fewer variables, where shatter's count takes no time.
"""

import functools
import itertools
import json
from fractions import Fraction
from math import comb
from pathlib import Path

import numpy as np
import pytest

import shatter
from tests.support.arrangements import threshold

STORED = Path(__file__).parents[2] / "runs" / "threshold-10.results" / "records"

# OEIS A000609, the threshold functions of n = 0, 1, … variables.
PUBLISHED = [2, 4, 14, 104, 1882, 94572, 15028134, 8378070864, 17561539552946, 144130531453121108]
# OEIS A002079, those that depend on all n variables, up to negating variables.
CLASSES = [2, 1, 2, 9, 96, 2690, 226360, 64646855, 68339572672]


@functools.cache
def whitney_numbers(variables):
    if variables < 10:
        return shatter.count_halfspaces(threshold(variables), polynomial=True).whitney
    (record,) = STORED.glob("*.json")
    result = json.loads(record.read_text())["result"]
    numbers = tuple(map(int, result["whitney"]))
    assert (result["k"], result["d"], result["affine"]) == (1024, 10, True)
    assert int(result["lower"]) == int(result["upper"]) == sum(numbers)
    return numbers


def test_the_classes_up_to_negation_are_a_whole_number():
    """A000609(n) = Σ binom(n, k) 2^k A002079(k), solved for its last term."""
    classes = []
    for n, count in enumerate([*PUBLISHED, sum(whitney_numbers(10))]):
        rest = count - sum(comb(n, k) * 2**k * classes[k] for k in range(n))
        classes.append(Fraction(rest, 2**n))
    assert classes[: len(CLASSES)] == CLASSES
    assert classes[10].denominator == 1


@pytest.mark.parametrize("prime", [3, 5, 7, 11])
@pytest.mark.parametrize("variables", [6, 10])
def test_the_count_is_that_of_the_symmetric_functions_modulo_a_prime(variables, prime):
    """A cycle of p coordinates moves each region in an orbit of p, unless the region meets the subspace
    where those coordinates are equal. So that subspace has as many regions, modulo p."""
    cycles, others = divmod(variables + 1, prime)
    sums = [range(-prime, prime + 1, 2)] * cycles + [(-1, 1)] * others
    fixed = shatter.count_halfspaces(list(itertools.product(*sums))).count
    assert sum(whitney_numbers(variables)) % prime == fixed % prime


def sums_over_subsets(values):
    """For each subset, given as a bit mask, the sum of the values of its subsets."""
    table = values.reshape((2,) * (len(values).bit_length() - 1))
    for axis in range(table.ndim):
        table = table.cumsum(axis)
    return table.ravel()


def corners(m):
    return np.array(list(itertools.product((0, 1), repeat=m)))


def bases_and_moebius(m):
    """For each set of corners of the m-cube: its number of ordered affine bases, and |μ| by Whitney's sum."""
    cube = corners(m)
    is_basis = np.zeros(2 ** len(cube), dtype=np.int64)
    for chosen in itertools.combinations(range(len(cube)), m + 1):
        edges = cube[list(chosen[1:])] - cube[chosen[0]]
        is_basis[sum(1 << corner for corner in chosen)] = round(np.linalg.det(edges)) != 0
    bases = sums_over_subsets(is_basis)
    signs = (-1) ** np.bitwise_count(np.arange(len(bases))).astype(np.int64)
    return bases * np.prod(range(1, m + 2)), abs(sums_over_subsets(signs * (bases > 0)))


@functools.cache
def weights_by_kinds_of_column(m):
    """Entry j: Σ |μ(F)| / (ordered bases of F), over the sets of j kinds of column that span R^m.

    Take m + 1 affinely independent corners of the n-cube, and reflect it so that the first is 0. The others
    are the rows of an m × n matrix of zeros and ones. The corners in their flat F are the combinations
    of rows that are 0 or 1 in each column, so F depends only on which columns occur. Projected to m
    independent columns, F is a set of corners of the m-cube.
    """
    cube = corners(m)
    kinds = range(1, len(cube))
    kept = {}
    for basis in itertools.combinations(kinds, m):
        if round(np.linalg.det(cube[list(basis)])):
            values = cube @ np.linalg.solve(cube[list(basis)], cube.T)
            kept[basis] = (np.isclose(values, 0) | np.isclose(values, 1)) @ 2 ** np.arange(len(cube))
    bases, moebius = bases_and_moebius(m)
    weights = [Fraction(0)] * len(cube)
    for size in range(m, len(cube)):
        for columns in itertools.combinations(kinds, size):
            basis = next((some for some in itertools.combinations(columns, m) if some in kept), None)
            if basis is not None:
                flat = np.bitwise_and.reduce(kept[basis][list(columns)])
                weights[size] += Fraction(int(moebius[flat]), int(bases[flat]))
    return weights


def whitney_number(variables, rank):
    """Σ |μ(F)| over the flats of this rank, from the ordered bases of each, with none of shatter's code."""

    def matrices(kinds):
        """Those whose non-zero columns are of just so many given kinds."""
        return sum(
            (-1) ** gone * comb(kinds, gone) * (kinds - gone + 1) ** variables for gone in range(kinds + 1)
        )

    weights = weights_by_kinds_of_column(rank - 1)
    return 2**variables * sum(weight * matrices(kinds) for kinds, weight in enumerate(weights))


@pytest.mark.parametrize("variables", [5, 7, 10])
def test_the_first_whitney_numbers_counted_another_way(variables):
    counted = [1, 2**variables, *(whitney_number(variables, rank) for rank in range(2, 6))]
    assert list(whitney_numbers(variables)[:6]) == counted
