"""Users' arrays, data frames and sparse matrices as NumPy arrays, with nothing lost on the way."""

import math
from collections.abc import Iterable, Mapping, Set
from datetime import date, timedelta
from fractions import Fraction
from types import NoneType
from typing import Any

import numpy as np

from shatter.model import limits
from shatter.model.doubles import widened_if_subnormal
from shatter.model.errors import InputError

_SCALARS = (int, float, str, bytes, NoneType, Fraction)


def require_unmasked(values: Any, name: str) -> None:
    """Refuse masked entries, in nested lists too: `np.asarray` would use the values under the mask."""
    if np.ma.isMaskedArray(values) and np.ma.is_masked(values):
        raise InputError(f"some entries of {name} are masked; fill them in or leave those rows out")
    if isinstance(values, list | tuple):
        for item in values:
            if not isinstance(item, int | float):
                require_unmasked(item, name)


def real_array(values: Any, name: str) -> np.ndarray:
    """`np.asarray(values)`, unless taking it as real numbers would lose a mask, an imaginary part or a unit.

    `name` is what messages call the values.
    """
    require_unmasked(values, name)
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must be an array, with rows of one length") from None
    types = set(map(type, array.flat)) if array.dtype == object else {array.dtype.type}
    if any(issubclass(kind, complex | np.complexfloating) for kind in types):
        raise InputError(f"Complex data not supported: {name} must be real")
    if any(issubclass(kind, np.datetime64 | np.timedelta64 | date | timedelta) for kind in types):
        raise InputError(
            f"there are dates or durations in {name}; turn them into numbers in a unit you choose"
        )
    return array


def is_array(values: Any) -> bool:
    """Whether `exact_array` takes this: an array of any library, a data frame or a sparse matrix."""
    return hasattr(values, "__array__") or hasattr(values, "toarray")


def exact_array(values: Any, name: str) -> np.ndarray:
    """A dense array of real numbers, none of them rounded."""
    are_doubles = isinstance(values, np.ndarray) and values.dtype.kind in "biuf"
    most = limits.DOUBLES if are_doubles else limits.COORDINATES
    limits.require_within(math.prod(getattr(values, "shape", ())), most, f"numbers in {name}")
    if hasattr(values, "toarray"):
        values = values.toarray()
    elif hasattr(values, "itertuples") and len(set(values.dtypes)) > 1:
        # pandas would round a column of large integers to the doubles of the column beside it.
        values = values.astype(object)
    return widened_if_subnormal(real_array(values, name))


def are_scalars(values: Iterable[Any]) -> bool:
    return all(issubclass(kind, _SCALARS) for kind in set(map(type, values)))


def entries(values: Any, name: str) -> list[Any]:
    """The entries of nested lists and arrays, in C order."""
    if isinstance(values, _SCALARS):
        return [values]
    if isinstance(values, Mapping | Set):
        raise InputError(f"{name} must have lists of numbers as rows, got a {type(values).__name__}")
    if is_array(values):
        return exact_array(values, name).ravel().tolist()
    if not isinstance(values, Iterable):
        return [values]
    items = list(values)
    return items if are_scalars(items) else [entry for item in items for entry in entries(item, name)]


def nested_shape(values: Any) -> tuple[int, ...]:
    """The shape of an array, or of nested lists as deep as their items agree in shape."""
    if not isinstance(values, list | tuple):
        return tuple(getattr(values, "shape", ()))
    inner = set() if are_scalars(values) else set(map(nested_shape, values))
    return (len(values), *(inner.pop() if len(inner) == 1 else ()))


def is_flat_or(given: tuple[int, ...], needed: tuple[int, ...]) -> bool:
    """Whether the shape that was given is that of a flat list, or the one needed, but for axes of size 1."""
    axes, needed_axes = ([size for size in shape if size > 1] for shape in (given, needed))
    return len(axes) <= 1 or axes == needed_axes
