"""Two quick tests that *flag* a set of points whose verdict may hang on the rounding of its numbers.

One looks for values of a column that differ only by rounding, and the other for points that are linearly
dependent to within rounding. Neither is necessary or sufficient.
"""

import math
from typing import NamedTuple

import numpy as np

from shatter.inputs.raw_data import DataPoints, column_errors, looks_rounded, near_ties
from shatter.model.points import Points, rounded_numbers
from shatter.numerics.lapack import Doubles
from shatter.numerics.near_dependence import nearly_dependent
from shatter.search.refute.dependence import first_copies

# A network's margins lie orders of magnitude below the best tensor's, and the more so the more points it has.
_TINY_PER_POINT = 1e-9
_MOST_TINY = 1e-6
_MOST_PLACES = 1074  # of a double, written as a decimal
_SAFETY = 2.0  # times how far rounding moves one point, for the reach of all their moves together

NEARLY_DEPENDENT = "some points are linearly dependent to within rounding"


def vector_errors(points: DataPoints) -> Doubles:
    """For each mode, how far rounding may have moved a feature vector: neither map of size d has a slope
    above 2 (d − 1)."""
    return 2 * (np.array(points.shape) - 1) * points.mode_errors


def tolerance_for(k: int, errors: Doubles) -> float:
    """The ‖Σ c_i X_i‖ with ‖c‖ = 1 that counts as tiny, if the blocks of k unit points have these errors."""
    return max(min(_TINY_PER_POINT * k, _MOST_TINY), _SAFETY * float(np.linalg.norm(errors)))


def _unit_numbers(points: Points, numbers: Doubles) -> Doubles:
    """Some of the points' rows, with each block scaled to norm 1. A zero block stays zero."""
    # Dividing by the largest entry first keeps the squares from overflow and underflow.
    peaks = points.over_blocks(np.maximum, np.abs(numbers))
    scaled = numbers / np.where(peaks > 0, peaks, 1).repeat(points.widths, axis=1)
    norms = np.sqrt(points.over_blocks(np.add, scaled * scaled))
    return scaled / np.maximum(norms, 1).repeat(points.widths, axis=1)


def unit_blocks(points: Points) -> list[Doubles]:
    """The blocks of the points in doubles, with rows of norm 1."""
    numbers = _unit_numbers(points, rounded_numbers(points))
    return [numbers[:, span] for span in points.spans]


def _distinct(points: Points) -> np.ndarray:
    return np.unique(first_copies(points))


def _are_nearly_dependent(points: Points, rows: np.ndarray, tolerance: float) -> bool:
    numbers = rounded_numbers(points)

    def vectors_at(some: np.ndarray) -> Doubles:
        return _unit_numbers(points, numbers[rows[some]])

    return nearly_dependent(vectors_at, len(rows), points.widths, tolerance)


def _data_flag(points: DataPoints) -> str | None:
    if points.tied:
        return f"values in column {points.tied[0] + 1} of the data differ only by rounding"
    if _are_nearly_dependent(points, _distinct(points), tolerance_for(len(points), vector_errors(points))):
        return NEARLY_DEPENDENT
    return None


def data_flag(points: DataPoints) -> str | None:
    """Why raw data are flagged, if they are."""
    if "flag" not in points.memo:
        points.memo["flag"] = _data_flag(points)
    return points.memo["flag"]


def is_flagged(points: Points) -> bool:
    """Whether these are raw data that are flagged."""
    return isinstance(points, DataPoints) and data_flag(points) is not None


def _own_flag(points: Points) -> str | None:
    """Why a user's own factors or dense points are flagged, if they look rounded and are.

    More points than their space has dimensions are always dependent, so only the first few are examined.
    """
    numbers = rounded_numbers(points)
    if not np.isfinite(numbers).all() or not looks_rounded(numbers):
        return None
    if not points.in_doubles and any(pow(10, _MOST_PLACES, x.denominator) for x in points.distinct[0]):
        return None  # A fraction such as 1/3 is meant exactly.
    sizes = np.abs(numbers).max(axis=0)
    errors = column_errors(numbers, sizes, numbers.dtype)
    if tied := near_ties(numbers, sizes, errors):
        return f"values in column {tied[0] + 1} of the points differ only by rounding"
    rows = _distinct(points)[: math.prod(points.shape)]
    block_errors = np.array([errors[span].max() for span in points.spans])
    tolerance = tolerance_for(len(rows), block_errors)
    return NEARLY_DEPENDENT if _are_nearly_dependent(points, rows, tolerance) else None


class Caveat(NamedTuple):
    """What a report adds to an answer on a user's own doubles: the reason why they are flagged, if any."""

    reason: str | None = None

    @staticmethod
    def of(points: Points) -> "Caveat":
        if points.kind == "indices" or isinstance(points, DataPoints):
            return NO_CAVEAT
        with np.errstate(all="ignore"):
            return Caveat(_own_flag(points))

    def lines(self) -> list[str]:
        if self.reason is None:
            return []
        return [
            f"Here {self.reason}. The answer rests on every digit given, and may not hold for numbers that "
            "these were rounded from."
        ]

    def as_json(self) -> dict[str, str]:
        return {} if self.reason is None else {"rests_on": " ".join(self.lines())}


NO_CAVEAT = Caveat()
