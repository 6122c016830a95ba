"""Points that a feature map made from raw data. They remember their numbers, and how those were rounded."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from shatter.inputs.arrays import nested_shape
from shatter.inputs.delimited import Reading
from shatter.inputs.features import map_in_words, mapped, mapped_by, to_unit_interval
from shatter.inputs.numbers import exact_number
from shatter.inputs.tables import Table, read_cells
from shatter.model.arithmetic import Rational
from shatter.model.errors import InputError
from shatter.model.points import Points, require_room
from shatter.runtime.options import require_option, spelt
from shatter.runtime.wording import plural

Features = str | Callable[[float], Any]

_DOUBLE = 2.0**-51  # a few roundings of a double, as a share of the column's largest size
_SINGLE = 2.0**-23  # the same for a 32-bit float
_ARITHMETIC = 2.0**-48  # what scaling and the feature map add, on [0, 1]
_EXACT_DIGITS = 5  # Measurements as short as 14.23 are taken to be meant exactly.
_SINGLE_DIGITS = 9  # the most that a 32-bit float is printed with
_MOST_DIGITS = 14
_COARSEST = 1e-4  # A last place that is more of its column's range, as in 2020.25, is meant exactly too.
_SAMPLED_CELLS = 50_000
_UNLIKELY = 0.01  # pairs in the whole table
_NOISE = 0.1  # of a column's range. With such an error, the column holds little else.


def _significant_digits(values: np.ndarray) -> np.ndarray:
    """For each column, the fewest digits that write all its numbers; or one more than `_MOST_DIGITS`."""
    sizes = np.abs(np.where(values == 0, 1.0, values))
    leading = sizes / 10.0 ** np.floor(np.log10(sizes))
    needed = np.full(values.shape[1], _MOST_DIGITS + 1)
    for digits in range(_MOST_DIGITS, 0, -1):
        shifted = leading * 10.0 ** (digits - 1)
        is_whole = np.abs(shifted - np.rint(shifted)) <= 2 * _DOUBLE * shifted
        needed[is_whole.all(axis=0)] = digits
    return needed


def _sample(values: np.ndarray) -> np.ndarray:
    return values[:: 1 + values.size // _SAMPLED_CELLS]


def looks_rounded(values: np.ndarray) -> bool:
    """Whether some of the numbers are neither whole nor short."""
    fractional = values[values != np.rint(values)]
    sample = _sample(fractional).tolist()
    return any(float(f"{number:.{_EXACT_DIGITS}g}") != number for number in sample)


def column_errors(values: np.ndarray, span: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """How far rounding may have moved a number of each column, as a share of the column's `span`.

    The numbers themselves show whether they were integers, decimals or 32-bit floats, so text and arrays are
    treated alike. `dtype` is the type that they came in.
    """
    least, greatest = values.min(axis=0), values.max(axis=0)
    largest = np.maximum(-least, greatest)
    sample = _sample(values)
    with np.errstate(all="ignore"):
        digits = _significant_digits(sample)
        errors = _DOUBLE * largest

        half_place = 0.5 * 10.0 ** (np.floor(np.log10(largest)) + 1 - digits)
        is_cut = (digits > _EXACT_DIGITS) & (digits <= _MOST_DIGITS) & (half_place <= _COARSEST * span)
        errors = np.where(is_cut, np.maximum(errors, half_place), errors)

        fits_single = (sample.astype(np.float32) == sample).all(axis=0)
        is_single = np.where(digits <= _SINGLE_DIGITS, is_cut, fits_single)
        errors = np.where(is_single, np.maximum(errors, _SINGLE * largest), errors)
        if dtype == np.float16:
            errors = np.maximum(errors, float(np.finfo(dtype).eps) * largest)

        is_whole = (sample == np.rint(sample)).all(axis=0) & (largest < 2**53)
        errors[is_whole | (least == greatest)] = 0
        return np.clip(np.nan_to_num(errors / span), _ARITHMETIC, 1.0)


def near_ties(values: np.ndarray, span: np.ndarray, errors: np.ndarray) -> tuple[int, ...]:
    """The columns that have two values which differ, but only by rounding. `errors` are shares of `span`.

    Among thousands of short numbers some lie that close by chance, and those do not count.
    """
    tied = []
    parts = np.array_split(values, 1 + values.size // _SAMPLED_CELLS)  # that stay in the cache
    is_whole = np.all([(part == np.rint(part)).all(axis=0) for part in parts], axis=0) & (errors * span < 0.5)
    for column in np.flatnonzero((span > 0) & ~is_whole).tolist():
        gaps = np.diff(np.unique(values[:, column])) / span[column]
        if not len(gaps):
            continue
        closest = gaps.min()
        expected_by_chance = closest * len(gaps) ** 2 * values.shape[1]
        is_noise = errors[column] >= _NOISE
        if closest <= 2 * errors[column] and (expected_by_chance < _UNLIKELY or is_noise):
            tied.append(column)
    return tuple(tied)


@dataclass(frozen=True, eq=False, repr=False)
class DataPoints(Points):
    """Factors that the feature map `features` made from `cells`, the raw numbers or their text.

    Column j was scaled from `ends[j]` onto [0, 1], where rounding may have moved it by `errors[j]`. The
    `tied` columns have `near_ties`. A Born machine has each column's mode twice. If the points are
    `labelled`, their last mode has exact differences between classes, and no column.
    """

    features: str
    cells: np.ndarray
    ends: np.ndarray
    errors: np.ndarray
    tied: tuple[int, ...]
    labelled: bool = False

    def take(self, rows: Iterable[int]) -> "DataPoints":
        rows = list(rows)
        thresholds = tuple(self.thresholds[i] for i in rows)
        return replace(self, numbers=self.numbers[rows], thresholds=thresholds, cells=self.cells[rows])

    @cached_property
    def memo(self) -> dict[Any, Any]:
        """For what is worked out about these very rows, which many questions may share."""
        return {}

    @property
    def mode_errors(self) -> np.ndarray:
        """`errors` for each mode."""
        errors = np.resize(self.errors, len(self.shape))
        if self.labelled:
            errors[-1] = 0
        return errors

    def exact_positions(self) -> list[list[Fraction]]:
        """For each mode, where the points lie on [0, 1] if their column is scaled with no rounding.
        Differences between classes are only numbered."""
        columns = []
        for cells, ends in zip(self.cells.T, self.ends):
            low, high = map(exact_number, ends)
            columns.append([Fraction(exact_number(cell) - low, high - low or 1) for cell in cells])
        positions = [columns[mode % len(columns)] for mode in range(len(self.shape))]
        if self.labelled:
            _, numbers = np.unique(self.numbers[:, self.spans[-1]], axis=0, return_inverse=True)
            positions[-1] = list(map(Fraction, numbers.ravel().tolist()))
        return positions


def _ends(table: Table, values: np.ndarray, data_range: Any) -> np.ndarray:
    """For each column, the values that a feature map takes for 0 and for 1."""
    ends = read_cells([data_range], Reading(), "the range").doubles()[0]
    are_pairs = len(ends) in (2, 2 * table.width) and nested_shape(data_range)[1:] in ((), (2,))
    if not are_pairs or not (ends[::2] < ends[1::2]).all():
        raise InputError(
            "the range must be two numbers, the smaller first, such as 0,255; "
            f"or two for each of the {table.width} columns"
        )
    ends = np.broadcast_to(ends.reshape(-1, 2), (table.width, 2))
    if len(outside := np.argwhere((values < ends[:, 0]) | (values > ends[:, 1]))):
        row, column = outside[0].tolist()
        cause = f"{values[row, column]:g} is outside the range {ends[column, 0]:g} to {ends[column, 1]:g}"
        raise table.error(row, column, cause)
    return ends


def data_points(
    table: Table,
    shape: tuple[int, ...],
    features: Features,
    data_range: Any,
    thresholds: tuple[Rational, ...],
) -> tuple[Points, str]:
    """The points that a feature map makes of raw data, and a line that says how."""
    if not callable(features):
        require_option("features", features)
    values = table.doubles()
    if table.width != len(shape):
        raise InputError(
            f"{table.source} has {plural(table.width, 'column')}, but the network has "
            f"{plural(len(shape), 'mode')}, one for each; see {spelt('columns')} and {spelt('label_column')}"
        )
    require_room(len(values), sum(shape), doubles=True)
    cells = table.rows if table.is_text else np.array(table.rows)  # The user may change theirs.
    if data_range is None:
        places = np.array([values.argmin(axis=0), values.argmax(axis=0)])
        low, high = np.take_along_axis(values, places, 0)
        ends = np.take_along_axis(cells, places, 0).T
        origin = "its own range"
    else:
        ends = _ends(table, values, data_range)
        low, high = ends.T
        origin = "the range given for it" if (ends != ends[0]).any() else f"[{low[0]:g}, {high[0]:g}]"
    line = f"Each column was scaled from {origin} onto [0, 1], and mapped by"
    if callable(features):  # Nothing is known of how it spreads rounding, so its doubles are taken as given.
        vectors = mapped_by(features, to_unit_interval(values, low, high), shape)
        return Points("factors", shape, vectors, thresholds), f"{line} the function."
    with np.errstate(over="ignore"):
        errors = column_errors(values, high - low, cells.dtype)
        tied = near_ties(values, high - low, errors)
    vectors = mapped(values, features, shape, low, high)
    found = DataPoints("factors", shape, vectors, thresholds, features, cells, ends, errors, tied)
    return found, f"{line} {map_in_words(features, shape)}."
