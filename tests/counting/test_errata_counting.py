"""Statements of Appendix D that fail as printed, each beside its correction."""

import functools
import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpz_mat

from shatter.counting.broken_trains import moment_curve, rotation
from shatter.counting.formulas import cover, train_lower_bound
from shatter.counting.halfspaces import count_halfspaces
from shatter.counting.position import position


def theorem_22_points(d, p, turn):
    """Equations D.2.2 and D.2.3 in doubles, with `turn` in place of 2π."""
    angles = [[j * turn / d**k for j in range(1, d + 1)] for k in range(1, p)]
    points = []
    for *inner, last in itertools.product(*angles):
        cores = [np.array([[math.cos(a), math.sin(a)], [-math.sin(a), math.cos(a)]]) for a in inner]
        points.append(functools.reduce(np.matmul, [*cores, np.array([math.sin(last), math.cos(last)])]))
    return np.array(points)


@pytest.mark.parametrize(("d", "p"), [(2, 2), (2, 4), (4, 3), (6, 3)])
def test_theorem_22_has_antipodal_points_when_their_number_is_even(d, p):
    printed = rotation(d, p, as_printed=True)
    assert not printed.general and printed.standing == "computed exactly"
    first, second = theorem_22_points(d, p, 2 * math.pi)[list(printed.dependent)]
    assert np.allclose(first, -second)

    assert rotation(d, p).general
    pairs = itertools.combinations(theorem_22_points(d, p, math.pi), 2)
    assert min(abs(np.linalg.det(pair)) for pair in pairs) == pytest.approx(math.sin(math.pi / d ** (p - 1)))


def test_theorem_22_holds_as_printed_when_their_number_is_odd():
    assert rotation(3, 4, as_printed=True).general


def test_the_exponential_nodes_overflow_a_double():
    d, r, p = 3, 4, 6
    last_slices = [np.exp((d - 1) * d**k) ** np.arange(r) for k in range(p - 1)]
    with np.errstate(over="ignore"):
        assert np.isinf(np.prod(last_slices, axis=0)).any()
    printed = moment_curve(d, r, p, as_printed=True)
    assert printed.general and "overflows a double" in printed.reason

    corrected = moment_curve(d, r, p)
    assert corrected.minors and max(map(max, corrected.points)) == 242**3


def equation_d_1_2(d, r, p):
    return Fraction(d ** (p - 1) - 1, r - 1) ** (d * (r - 1))


def test_the_printed_lower_bound_divides_by_zero_at_rank_one():
    with pytest.raises(ZeroDivisionError):
        equation_d_1_2(3, 1, 4)
    assert train_lower_bound((3,) * 4, 1) == 2**3


def test_the_bound_with_covers_number_is_larger():
    for d, p in itertools.product(range(2, 6), range(2, 6)):
        for r in range(2, d + 1):
            assert train_lower_bound((d,) * p, r) > equation_d_1_2(d, r, p)
    assert train_lower_bound((3,) * 4, 3) == count_halfspaces(moment_curve(3, 3, 4).points).count ** 3


def test_definition_21_is_vacuous_for_fewer_points_than_dimensions():
    points = [[1, 2, 3], [2, 4, 6]]
    general_as_printed = all(fmpz_mat(rows).det() != 0 for rows in itertools.combinations(points, 3))
    # Lemma D.1.1 would then promise Cover's number.
    assert general_as_printed and count_halfspaces(points).count == 2 < cover(2, 3)
    assert position(points).dependent == (0, 1)
