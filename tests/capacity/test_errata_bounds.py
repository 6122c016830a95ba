"""The logarithms of Theorems 4, 8 and 10, and the factor that Theorem 4's statement lacks."""

import math

import pytest

from shatter.capacity.generalisation import generalisation_bound
from shatter.counting.formulas import warren


@pytest.mark.parametrize(("parameters", "cores"), [(9, 1), (12, 4), (48, 4), (126, 6)])
def test_theorem_8_follows_from_warren_in_base_two_only(parameters, cores):
    def rules_out_more_than(log):
        n = math.floor(2 * parameters * log(12 * cores)) + 1
        return warren(n, parameters, cores) < 2**n

    assert rules_out_more_than(math.log2) and not rules_out_more_than(math.log)


@pytest.mark.parametrize(("parameters", "cores", "n"), [(12, 4, 500), (48, 4, 2000), (126, 6, 10**5)])
def test_theorem_4_as_stated_lacks_the_factor_two_of_its_proof(parameters, cores, n):
    delta, log_patterns = 0.05, math.log(warren(2 * n, parameters, cores))

    def log_chance_of(gap):
        """Equation 2.2.14: a gap of 2ε has a chance of at most 4 Π(2n) exp(−nε²/2)."""
        return math.log(4) + log_patterns - n * (gap / 2) ** 2 / 2

    printed = 2 * math.sqrt((log_patterns + math.log(4 / delta)) / n)
    assert log_chance_of(printed) > 0

    corrected = generalisation_bound(parameters, cores, n, delta).value
    assert corrected == pytest.approx(math.sqrt(2) * printed)
    assert log_chance_of(corrected) == pytest.approx(math.log(delta), abs=1e-6)
