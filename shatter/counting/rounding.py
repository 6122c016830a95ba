"""Rows that would be dependent but for the rounding of their decimals. This informs a note, and no result.

Modulo r − 2 rows of rank r, the others lie in a plane. Two that are nearly parallel there make a suspect.
"""

import itertools
import math
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from shatter.counting.arrangement import Arrangement
from shatter.counting.surds import Surd
from shatter.counting.vectors import circuit, echelon

_FEWEST_DIGITS = 3  # 0.5 and 0.25 are taken to be meant exactly
_DOUBLE_DIGITS = 15
_DOUBLE_ERROR = 2.0**-50  # a few operations' worth, beside the largest number of the row
_MOST_CELLS = 2**13
_FEWEST_IMAGES, _MOST_IMAGES = 2**12, 2**21
_IMAGES_PER_SECOND = 2**18  # of the time that the result took: a few per cent
_MOST_SUSPECTS = 100


def rounding_note(rows: Sequence[int] | None) -> list[str]:
    """The lines to print about the finding of `nearly_dependent`."""
    if rows is None:
        return []
    return [
        f"Rows {', '.join(map(str, rows))} are dependent to within the rounding of their decimals, but not "
        "exactly (rows count from 0).",
        "The result is for the numbers as given. If you mean others, write them exactly, "
        "as 1/3 or (1+sqrt(5))/2.",
    ]


def _error(cell: Any, value: Any) -> float:
    """Half a unit in a cell's last place, 0 if it is exact, or −1 if it has all the precision of a double."""
    is_double = isinstance(cell, float | np.floating)
    if type(value) is not Fraction or not (is_double or isinstance(cell, str | Decimal)):
        return 0.0
    if len(text := str(cell)) > _DOUBLE_DIGITS + 1 and is_double:
        return -1.0
    mantissa, _, exponent = text.lower().replace("−", "-").partition("e")
    digits = mantissa.replace(".", "").lstrip("+-0")
    if len(digits) >= _DOUBLE_DIGITS or (is_double and len(digits) < _FEWEST_DIGITS):
        return -1.0
    if len(digits) < _FEWEST_DIGITS or not digits.isdecimal():
        return 0.0
    return 0.5 * 10.0 ** (int(exponent or 0) - len(mantissa.partition(".")[2]))


def _values_and_errors(arrangement: Arrangement, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The first k vectors in doubles, and their errors, with columns and then rows scaled to one size."""
    rows = arrangement.numbers[:k]
    errors = np.array([list(map(_error, *pair)) for pair in zip(arrangement.cells, rows)])
    values = np.array([[x.approximation() if type(x) is Surd else x for x in row] for row in rows], float)
    if arrangement.affine:
        values, errors = np.column_stack([values, np.ones(k)]), np.column_stack([errors, np.zeros(k)])
    units = np.abs(values).max(axis=0)
    units[units == 0] = 1
    lengths = np.maximum(np.linalg.norm(values / units, axis=1, keepdims=True), 1e-300)
    return values / units / lengths, np.where(errors < 0, _DOUBLE_ERROR, errors / units / lengths)


def _suspects(values: np.ndarray, errors: np.ndarray, rank: int, images: int) -> np.ndarray:
    """Sets of `rank` rows that look dependent, in random order. All are tried if that takes so few images."""
    k, random = len(values), np.random.default_rng(0)
    if rank < values.shape[1]:
        values = values @ np.linalg.svd(values, full_matrices=False)[2][:rank].T
    count = max(1, images // (k + rank**3 // 8))
    if math.comb(k, rank - 2) <= count:
        pivots = np.array(list(itertools.combinations(range(k), rank - 2)), int)
    else:
        pivots = random.random((count, k)).argpartition(rank - 2)[:, : rank - 2]
    planes = values @ np.linalg.qr(values[pivots].mT, "complete")[0][..., -2:]
    angles = np.arctan2(planes[..., 1], planes[..., 0]) % np.pi
    np.put_along_axis(angles, pivots, np.inf, 1)
    order = angles.argsort()[:, : k - rank + 2]
    angles = np.take_along_axis(angles, order, 1)
    lengths = np.take_along_axis(np.hypot(planes[..., 0], planes[..., 1]), order, 1)
    gaps = (np.roll(angles, -1, 1) - angles) % np.pi * np.minimum(lengths, np.roll(lengths, -1, 1))
    errors = errors.sum(axis=1)
    allowed = errors[order] + np.roll(errors[order], -1, 1) + 2 * errors[pivots].sum(axis=1, keepdims=True)
    plane, place = random.permutation(np.argwhere(gaps < allowed))[:_MOST_SUSPECTS].T
    return np.column_stack([pivots[plane], order[plane, place], np.roll(order, -1, 1)[plane, place]])


def _within_rounding(values: np.ndarray, errors: np.ndarray) -> bool:
    """Whether, to first order, these errors can take the least singular value to zero."""
    left, sizes, right = np.linalg.svd(values, full_matrices=False)
    return bool(sizes[-1] < np.abs(left[:, -1]) @ errors @ np.abs(right[-1]))


def nearly_dependent(arrangement: Arrangement, seconds: float) -> tuple[int, ...] | None:
    """Some independent rows that their rounding could make dependent, if a brief search finds any.

    It takes a few per cent of `seconds`, and looks at the first rows only of a large table.
    """
    k = min(len(arrangement.vectors), _MOST_CELLS // len(arrangement.vectors[0]))
    if k < 2 or not any(Fraction in map(type, row) for row in arrangement.numbers[:k]):
        return None
    try:
        with np.errstate(all="raise", under="ignore"):
            values, errors = _values_and_errors(arrangement, k)
    except (OverflowError, FloatingPointError):  # numbers beyond the range of doubles
        return None
    if not errors.any() or (rank := len(echelon(arrangement.vectors[:k], exact=False))) < 2:
        return None
    images = min(_MOST_IMAGES, _FEWEST_IMAGES + int(seconds * _IMAGES_PER_SECOND))
    for rows in map(sorted, _suspects(values, errors, rank, images).tolist()):
        if _within_rounding(values[rows], errors[rows]) and circuit(arrangement.vectors, rows) is None:
            for row in list(rows):
                fewer = [other for other in rows if other != row]
                if len(fewer) > 1 and _within_rounding(values[fewer], errors[fewer]):
                    rows = fewer
            return tuple(rows)
    return None
