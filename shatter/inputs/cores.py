"""Values for a network's cores, from users' files and arrays."""

import json
import math
import os
import warnings
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from shatter.inputs.arrays import is_flat_or, nested_shape
from shatter.inputs.core_values import Cores
from shatter.inputs.delimited import Reading
from shatter.inputs.features import normalised
from shatter.inputs.formats import Sparse, file_content, read_text
from shatter.inputs.numbers import exact_number, parse_number
from shatter.inputs.raw_data import DataPoints
from shatter.inputs.tables import Table, array_cells, as_matrix, read_cells, text_cells
from shatter.model import limits
from shatter.model.arithmetic import Rational, clear_denominators
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.networks.libraries import arrays_of, diagrams
from shatter.networks.variants import unsquared
from shatter.runtime.files_used import remember_input
from shatter.runtime.options import spelt

_READING = Reading("cores", header=False)
_SAME_FEATURES = 1e-9


def _from_json(text: str, path: str) -> tuple[Any, Any]:
    try:
        document = json.loads(text, parse_float=parse_number)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    if isinstance(document, dict):
        return document.get("cores"), document.get("denominator", 1)
    return document, 1


def _from_npz(path: str) -> list[np.ndarray]:
    remember_input(path)
    try:
        with np.load(path, allow_pickle=False) as archive:
            unpacked = sum(entry.file_size for entry in archive.zip.infolist())
            limits.require_within(unpacked, limits.FILE_BYTES, "bytes once unpacked")
            return [archive[name] for name in archive.files]
    except Exception as error:  # zipfile and NumPy raise many kinds
        raise InputError(f"cannot read {path} as a .npz file of plain arrays: {error}") from None


def _exact_rows(cells: Table) -> list[list[Rational]]:
    """The numbers of rows that may differ in length."""
    singles = (replace(cells, rows=cells.rows[n : n + 1], lines=[line]) for n, line in enumerate(cells.lines))
    return [as_matrix(single).exact()[0].tolist() for single in singles]


def _require_shape(values: Any, count: int, shape: tuple[int, ...], what: str) -> None:
    """`count` numbers must come as a flat list, or in this shape but for axes of size 1."""
    if count != math.prod(shape) or not is_flat_or(nested_shape(values), shape):
        raise InputError(f"{what} needs shape {shape}, got {nested_shape(values)}")


def read_core(network: Network, core: int, source: Any) -> tuple[Rational, ...]:
    """One core's entries in C order, from an array or a file. In text, each row may hold whole slices."""
    shape, name = network.core_shapes[core], "fix"
    limits.require_within(math.prod(shape), limits.CONSTANTS, "fixed entries")
    if isinstance(source, str | os.PathLike):
        name = str(source)
        source = _from_npz(name) if Path(name).suffix.lower() == ".npz" else file_content(name)
        if isinstance(source, Sparse):
            source = read_cells(source, _READING, name).rows
        elif isinstance(source, str):
            source = _exact_rows(text_cells(source, name, _READING))
            widths = {math.prod(shape[axis:]) for axis in range(len(shape) + 1)}
            if len(set(map(len, source))) == 1 and len(source[0]) in widths:
                source = [value for row in source for value in row]
    (values,) = _exact_rows(array_cells([source], name))
    _require_shape(source, len(values), shape, f"{name}: core {core}")
    return tuple(values)


def _exact_array(array: Any) -> np.ndarray:
    array = np.asarray(array)
    (values,) = _exact_rows(array_cells([array.ravel()], "the cores"))
    return np.array(values, object).reshape(array.shape)


def _classifier_cores(model: Any, points: Points | None) -> list[np.ndarray]:
    """A classifier scales each column from its range in training, which the points may not have."""
    if not hasattr(model, "cores_"):
        raise InputError("the classifier has no cores until it is fitted")
    if isinstance(points, DataPoints):
        with warnings.catch_warnings(action="ignore"):  # that the columns have lost their names
            theirs = model.factors(points.cells.astype(float))
        modes = points.shape[:-1] if points.labelled else points.shape
        ours = normalised(points.numbers[:, : sum(modes)], modes)
        if theirs.shape != ours.shape or not np.allclose(theirs, ours, 0.0, _SAME_FEATURES):
            raise InputError(
                "the classifier scales or maps these data otherwise; "
                "its own points are shatter.points(model.network_, factors=model.factors(X))"
            )
    return model.cores_


def read_cores(network: Network, source: Any, points: Points | None = None) -> Cores:
    """From a list of arrays, a quimb or tensorly object, a classifier for these `points`, or a file: text
    with one flattened core per row, JSON, or `.npz`."""
    root = unsquared(network)
    if isinstance(source, Cores):
        source = source.fractions
    elif hasattr(source, "decision_function") and hasattr(source, "factors"):
        source = _classifier_cores(source, points)
    elif diagrams(source):
        source = arrays_of(source, root or network, _exact_array)
    name, scale = "the cores", 1
    if isinstance(source, str | os.PathLike):
        name = str(source)
        if Path(name).suffix.lower() == ".npz":
            source = _from_npz(name)
        elif (text := read_text(name)).lstrip()[:1] in ("[", "{"):
            source, scale = _from_json(text, name)
        else:
            source = _exact_rows(text_cells(text, name, _READING))
    rows = _exact_rows(array_cells(source, name))
    if root and len(rows) == len(root.cores):
        raise InputError(
            f"{name}: a non-negative network takes the square root of each core, twice. Roots are seldom "
            f"exact, so to check these very cores, leave out {spelt('nonnegative')}"
        )
    if len(rows) != len(network.cores):
        raise InputError(f"{name}: {len(rows)} cores, but the network has {len(network.cores)}")
    for number, (row, core, shape) in enumerate(zip(rows, source, network.core_shapes), 1):
        _require_shape(core, len(row), shape, f"{name}: core {number}")
    if not exact_number(scale) > 0:
        raise InputError(f"{name}: the denominator must be positive")
    factor = 1 / Fraction(exact_number(scale))
    own = (value for block in network.layout.free for value in rows[block.cores[0]])
    integers, denominator = clear_denominators(value and value * factor for value in own)
    found = Cores(network, Vector.of(np.array(integers, object)), denominator)
    for number, (row, given, core) in enumerate(
        zip(rows, source, () if network.is_plain else found.fractions)
    ):
        # A fixed core may have been rounded on its way out, to the type of its array.
        is_short = isinstance(given, np.ndarray) and given.dtype in (np.float32, np.float16)
        bits = np.finfo(given.dtype if is_short else float).nmant
        slack = Fraction(number in network.layout.constant_cores, 2**bits)
        if any(abs(value * factor - exact) > slack * abs(exact) for value, exact in zip(row, core.flat)):
            why = "its fixed values" if slack else "a core that it is tied to"
            raise InputError(f"{name}: core {number}, counted from 0, differs from {why}")
    return found
