"""Files in the formats that a library reads: `.npy`, `.mat`, MatrixMarket and bracketed lists."""

import io
import json
import math
import re
from typing import Any

import numpy as np

from shatter.model import limits
from shatter.model.errors import InputError

MATRIX_MARKET = re.compile(r"\s*%+MatrixMarket", re.IGNORECASE)
# A title such as [Run 7] or a header such as [m],[s] is not the start of a list.
BRACKETED = re.compile(r"(?:\s*#.*\n)*\s*[\[{]\s*[\[{(\"\d.+−-]")

_ITEM = re.compile(r'"[^"\n]*"|#.*|[(){}]|,(?=\s*[\])}])|([^\s,:"()\[\]{}]+(?:\([^()\n]*\)[^\s,)\]}]*)?)')
_SQUARE = dict(zip("(){}", "[][]"))


def read_npy(path: str) -> np.ndarray:
    """The array of a `.npy` file, mapped and not yet loaded. Nothing is unpickled."""
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except Exception as error:  # NumPy's header parser raises many kinds
        raise InputError(f"{path} is not a .npy array of plain numbers: {error}") from None


def read_mat(content: bytes, path: str) -> Any:
    """The one variable of a MATLAB file, as an array or a sparse matrix."""
    from scipy.io import loadmat, whosmat

    try:
        variables = whosmat(io.BytesIO(content))
        if len(variables) != 1:
            names = ", ".join(name for name, _, _ in variables)
            raise InputError(f"it has {len(variables)} variables ({names[:80]}); save the one matrix alone")
        name, shape, kind = variables[0]
        if not re.fullmatch(r"double|single|u?int\d+|logical|sparse", kind):
            raise InputError(f"{name} is of class {kind}; save a matrix of numbers")
        limits.require_within(math.prod(shape), limits.COORDINATES, "numbers")
        return loadmat(io.BytesIO(content), spmatrix=False)[name]
    except NotImplementedError:
        raise InputError(f"{path} is a MATLAB 7.3 file; save it with -v7") from None
    except Exception as error:  # SciPy and zlib raise many kinds
        raise InputError(f"cannot read {path} as a MATLAB file: {error}") from None


def read_matrix_market(text: str, path: str) -> np.ndarray:
    """The matrix as an array of the numbers' text, with the integer 0 where the file gives none."""
    try:
        return _matrix_market(text)
    except (ValueError, OverflowError) as error:
        raise InputError(f"cannot read {path} as MatrixMarket: {error}") from None


def _matrix_market(text: str) -> np.ndarray:
    """SciPy would round values to doubles, and read 1/3 as 1. So it is given each value's serial number in
    place of the value, and only says where that goes: a negative one in the mirror of a skew matrix."""
    from scipy.io import mmread

    banner, *rest = text.strip().lower().split("\n")
    _, _, layout, field, symmetry = (banner.split() + [""] * 5)[:5]
    if field == "complex":
        raise InputError("the numbers must be real, not complex")
    lines = [words for line in rest if (words := line.partition("%")[0].split())]
    if not symmetry or not lines or len(lines[0]) != 2 + (layout == "coordinate"):
        raise InputError("the banner or the line of sizes is incomplete")
    height, width, *stated = map(int, lines.pop(0))
    limits.require_within(max(height, width, height * width), limits.COORDINATES, "numbers")
    if symmetry != "general" and height != width:
        raise InputError(f"a {symmetry} matrix must be square")
    triangle = height * (height + (-1 if symmetry == "skew-symmetric" else 1)) // 2
    needed = stated[0] if stated else height * width if symmetry == "general" else triangle
    if len(lines) != needed or not height * width:
        raise InputError(f"it has {len(lines)} entries, and its sizes call for {needed or 'some'}")
    values = []
    body = [
        f"%%MatrixMarket matrix {layout} integer {symmetry}",
        " ".join(map(str, (height, width, *stated))),
    ]
    for serial, words in enumerate(lines, 1):
        *place, value = [*words, "1"] if field == "pattern" else words
        if len(place) != 2 * len(stated) or not all(map(str.isdecimal, place)):
            raise InputError(f"{' '.join(words)[:40]!r} is not an entry of a {layout} {field} matrix")
        values.append(value)
        body.append(" ".join([*place, str(serial)]))
    serials = mmread(io.StringIO("\n".join(body) + "\n"), spmatrix=False)
    if stated:
        if len(set(zip(serials.row.tolist(), serials.col.tolist()))) < serials.nnz:
            raise InputError("it gives an entry twice")
        serials = serials.toarray()
    negated = [value[1:] if value[0] == "-" else "-" + value.removeprefix("+") for value in reversed(values)]
    return np.array([0, *values, *negated], object)[serials]


def _as_json(item: re.Match[str]) -> str:
    """In quotes, every number stays as written and 1/3 is valid JSON. Comments and trailing commas go."""
    if item[1]:
        return json.dumps(item[1])
    return item[0] if item[0].startswith('"') else _SQUARE.get(item[0], "")


def read_bracketed(text: str, path: str) -> Any:
    """Nested lists of the numbers' text, from JSON, TOPCOM, Python or Mathematica."""
    limits.require_within(sum(map(text.count, "[({")), limits.FILE_LISTS, f"lists in {path}")
    limits.require_within(text.count(","), limits.COORDINATES, f"numbers in {path}")
    text = _ITEM.sub(_as_json, text)
    if re.search(r'"\s*:', text):
        raise InputError(f"{path} has JSON objects; write a plain list of rows, such as [[1, 0], [2, 5]]")
    try:
        rows, end = json.JSONDecoder().raw_decode(text, len(text) - len(text.lstrip()))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}: not a list such as [[1, 0], [2, 5]]: {error.msg}"
        ) from None
    # TOPCOM follows the points with a list of their symmetries, each a permutation of the rows.
    after = "".join(text[end:].split()).replace('"', "").rstrip(";")
    everyone = sorted(map(str, range(len(rows))))
    symmetries = (sorted(each.split(",")) == everyone for each in after[2:-2].split("],["))
    if after not in ("", "[]") and not (after.startswith("[[") and all(symmetries)):
        raise InputError(f"{path} goes on after its first list; put all the rows in one list")
    return rows
