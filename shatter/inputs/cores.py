"""Values for a network's cores, from users' files and arrays."""

import json
import math
import os
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from shatter.inputs.arrays import nested_shape
from shatter.inputs.core_values import Cores
from shatter.inputs.numbers import exact_number, parse_number
from shatter.inputs.tables import array_table, read_text, text_table
from shatter.model import limits
from shatter.model.arithmetic import clear_denominators
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.vector import Vector


def _from_json(text: str, path: str) -> tuple[Any, Any]:
    try:
        document = json.loads(text, parse_float=parse_number)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    if isinstance(document, dict):
        return document.get("cores"), document.get("denominator", 1)
    return document, 1


def _from_npz(path: str) -> list[np.ndarray]:
    try:
        with np.load(path, allow_pickle=False) as archive:
            unpacked = sum(entry.file_size for entry in archive.zip.infolist())
            limits.require_within(unpacked, limits.FILE_BYTES, "bytes once unpacked")
            return [archive[name] for name in archive.files]
    except Exception as error:  # zipfile and NumPy raise many kinds
        raise InputError(f"cannot read {path} as a .npz file of plain arrays: {error}") from None


def read_cores(network: Network, source: Any) -> Cores:
    """From a list of arrays, or a file: text with one flattened core per row, JSON, or `.npz`."""
    if isinstance(source, Cores):
        source = source.fractions
    name, scale = "the cores", 1
    if isinstance(source, str | os.PathLike):
        name = str(source)
        if Path(name).suffix.lower() == ".npz":
            source = _from_npz(name)
        elif (text := read_text(name)).lstrip()[:1] in ("[", "{"):
            source, scale = _from_json(text, name)
        else:
            source = text_table(text, name, header=False).rows
    rows = array_table(source, name).rows
    if len(rows) != len(network.cores):
        raise InputError(f"{name}: {len(rows)} cores, but the network has {len(network.cores)}")
    for number, (row, core, shape) in enumerate(zip(rows, source, network.core_shapes), 1):
        given, needed = ([size for size in sizes if size > 1] for sizes in (nested_shape(core), shape))
        if len(row) != math.prod(shape) or (len(given) > 1 and given != needed):
            raise InputError(f"{name}: core {number} needs shape {shape}, got {nested_shape(core)}")
    if not exact_number(scale) > 0:
        raise InputError(f"{name}: the denominator must be positive")
    factor = 1 / Fraction(exact_number(scale))
    integers, denominator = clear_denominators(value and value * factor for row in rows for value in row)
    return Cores(network, Vector.of(np.array(integers, object)), denominator)
