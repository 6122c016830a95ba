"""Opening a user's file, and the formats with a structure of their own, such as `.npy` and MatrixMarket."""

import io
import json
import math
import os
import re
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from shatter.model import limits
from shatter.model.errors import InputError
from shatter.runtime.files_used import remember_input

_MATRIX_MARKET = re.compile(r"\s*%+MatrixMarket", re.IGNORECASE)
# A title such as [Run 7] or a header such as [m],[s] is not the start of a list.
_BRACKETED = re.compile(r"(?:\s*#.*\n)*\s*(?:[\[{]\s*[\[{(\"\d.+−-]|\(\s*[(\[][^()\n]*,)")

_ITEM = re.compile(r'"[^"\n]*"|#.*|[(){}]|,(?=\s*[\])}])|([^\s,:"()\[\]{}]+(?:\([^()\n]*\)[^\s,)\]}]*)?)')
_SQUARE = dict(zip("(){}", "[][]"))
_DEEPEST = 100
_INDEX = re.compile(r"[0-9]{1,18}")
_BELOW_DIAGONAL = {"general": None, "symmetric": 0, "skew-symmetric": 1}  # where the listed triangle starts
_TRIANGULATION = re.compile(r"(?<=\])\s*\{\s*\{[\d\s,{}]*$")  # as TOPCOM writes it last
_OCTAVE_STRUCTURE = re.compile(r"# (type: .*(sparse|diagonal|permutation|range)|ndims: )")
_ATTRIBUTE = re.compile(r"""\s*@attribute\s+('.*?'|".*?"|\S+)""", re.IGNORECASE)


class Sparse(NamedTuple):
    shape: tuple[int, int]
    places: np.ndarray  # the row and column of each listed cell, counted from 0
    values: np.ndarray  # of Python objects

    @staticmethod
    def of(matrix: Any) -> "Sparse":
        """From one of SciPy's, row by row."""
        listed = matrix.tocoo(copy=True)
        listed.sum_duplicates()
        order = np.lexsort([listed.col, listed.row])
        places = np.column_stack([listed.row, listed.col])
        return Sparse(matrix.shape, places[order], listed.data[order].astype(object))


def drop_structure(lines: list[str], path: str) -> dict[int, str]:
    """The role of each line of ARFF, OFF or extended FROSTT that is no row, by its number from 1."""
    remarks = [line for line in lines if "# " in line]
    if any(map(_OCTAVE_STRUCTURE.match, remarks)) or sum(line.startswith("# type: ") for line in remarks) > 1:
        raise InputError(f"{path} is in Octave's own format and is not one full matrix; save it with -v7")
    numbers = [n for n, line in enumerate(lines, 1) if line.lstrip()[:1] not in ("", "#", "%")]
    first, second, third, *_ = [lines[n - 1].lower().split("#")[0].split() for n in numbers[:3]] + [[""]] * 3
    if first[0] == "@relation":
        end = next((n for n in numbers if lines[n - 1].strip().lower() == "@data"), len(lines))
        names = (found[1].strip("'\"") for found in map(_ATTRIBUTE.match, lines[:end]) if found)
        lines[end - 1] = ",".join(map(json.dumps, names))  # a header in place of @data
        return dict.fromkeys(range(1, end), "ARFF header")
    if first == ["off"] and len(second) == 3 and _INDEX.fullmatch(second[0]):
        faces = numbers[2 + int(second[0]) :]
        if len(numbers) - 2 < int(second[0]) or str(len(faces)) not in ("0", second[1]):
            raise InputError(f"{path} does not have the vertices and faces that its OFF header states")
        return dict.fromkeys(numbers[:2], "OFF header") | dict.fromkeys(faces, "faces")
    is_frostt = first == [str(len(second)), str(len(numbers) - 2)] and len(third) == len(second) + 1 > 2
    return dict.fromkeys(numbers[:2], "FROSTT sizes") if is_frostt else {}


def _read_npy(path: str) -> np.ndarray:
    """The array of a `.npy` file, mapped and not yet loaded. Nothing is unpickled."""
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except Exception as error:  # NumPy's header parser raises many kinds
        raise InputError(f"cannot read {path} as a .npy array of plain numbers: {error}") from None


def _read_mat(content: bytes, path: str) -> Any:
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


def _read_matrix_market(text: str, path: str) -> Sparse | np.ndarray:
    """The matrix, with its numbers as text. SciPy would round them to doubles, and read 1/3 as 1."""

    def require(condition: object, fault: str, *entry: str) -> None:
        if not condition:
            raise InputError(f"cannot read {path} as MatrixMarket: {fault} {' '.join(entry)[:40]}".strip())

    banner, *rest = text.strip().lower().split("\n")
    _, _, layout, field, symmetry = (banner.split() + [""] * 5)[:5]
    require(field != "complex", "the numbers must be real, not complex")
    sizes, *lines = [words for line in rest if (words := line.partition("%")[0].split())] or [[]]
    has_sizes = len(sizes) == 2 + (layout == "coordinate") and all(map(_INDEX.fullmatch, sizes))
    require(symmetry in _BELOW_DIAGONAL and has_sizes, "the banner or the line of sizes is incomplete")
    height, width, *stated = map(int, sizes)
    below = _BELOW_DIAGONAL[symmetry]
    require(below is None or height == width, f"a {symmetry} matrix must be square")
    in_array = height * width if below is None else height * (height + 1 - 2 * below) // 2
    needed = stated[0] if stated else in_array
    count = f"it has {len(lines)} entries, and its sizes call for {needed or 'some'}"
    require(len(lines) == needed > 0, count)

    def require_each(are_right: Any, fault: str) -> None:
        require(are_right.all(), fault, *lines[are_right.argmin()])

    length = 2 * len(stated) + (field != "pattern")
    require_each(np.array(list(map(len, lines))) == length, "this is not an entry of such a matrix:")
    cells = np.array(lines, object)
    values = np.full(needed, "1", object) if field == "pattern" else cells[:, -1]
    if stated:
        index = cache(lambda word: int(word) - 1 if _INDEX.fullmatch(word) else -1)
        places = np.array(list(map(index, cells[:, :2].flat))).reshape(-1, 2)
        require_each(((places >= 0) & (places < (height, width))).all(axis=1), "an entry is out of bounds:")
    else:  # column by column
        given = np.ones((width, height), bool)
        places = np.argwhere(given if below is None else np.triu(given, below))[:, ::-1]
    if below is not None:  # Each entry off the diagonal is followed by its mirror image.
        mirrored = [("-" + x.removeprefix("+")).removeprefix("--") for x in values] if below else values
        is_kept = np.column_stack([np.ones(needed, bool), places[:, 0] != places[:, 1]])
        values = np.column_stack([values, np.array(mirrored, object)])[is_kept]
        places = np.stack([places, places[:, ::-1]], axis=1)[is_kept]
    require(np.diff(places[np.lexsort(places.T)], axis=0).any(axis=1).all(), "it gives an entry twice")
    if stated:
        return Sparse((height, width), places, values)
    matrix = np.zeros((height, width), object)
    matrix[tuple(places.T)] = values
    return matrix


def _as_json(item: re.Match[str]) -> str:
    """In quotes, every number stays as written and 1/3 is valid JSON. Comments and trailing commas go."""
    if item[1]:
        return f'"{item[1]}"'
    return item[0] if item[0].startswith('"') else _SQUARE.get(item[0], "")


def _read_bracketed(text: str, path: str) -> Any:
    """Nested lists of the numbers' text, from JSON, TOPCOM, Python or Mathematica."""
    limits.require_within(sum(map(text.count, "[({")), limits.FILE_LISTS, f"lists in {path}")
    limits.require_within(text.count(","), limits.COORDINATES, f"numbers in {path}")
    text = _ITEM.sub(_as_json, _TRIANGULATION.sub("", text))
    if max(accumulate(1 if mark == "[" else -1 for mark in re.findall(r"[][]", text))) > _DEEPEST:
        raise InputError(f"{path} has lists nested too deeply")
    if re.search(r'"\s*:', text):
        raise InputError(f"{path} has JSON objects; write a plain list of rows, such as [[1, 0], [2, 5]]")
    try:
        rows, end = json.JSONDecoder().raw_decode(text, len(text) - len(text.lstrip()))
    except json.JSONDecodeError as error:
        cause = f"not a list such as [[1, 0], [2, 5]]: {error.msg}"
        raise InputError(f"{path}, line {error.lineno}: {cause}") from None
    # TOPCOM follows the points with a list of their symmetries, each a permutation of the rows.
    after = "".join(text[end:].split()).replace('"', "").rstrip(";")
    everyone = sorted(map(str, range(len(rows))))
    symmetries = (sorted(each.split(",")) == everyone for each in after[2:-2].split("],["))
    if after not in ("", "[]") and not (after.startswith("[[") and all(symmetries)):
        raise InputError(f"{path} goes on after its first list; put all the rows in one list")
    return rows


def read_text(path: str | os.PathLike[str]) -> str:
    """A text file within the limit of size. A byte that is no UTF-8 is spelt out, so ids stay distinct."""
    remember_input(path)
    text = io.TextIOWrapper(io.BytesIO(limits.read_bytes(path)), "utf-8-sig", "backslashreplace").read()
    if "\0" in text:
        wanted = "UTF-8" if Path(path).suffix.lower() == ".toml" else "CSV (UTF-8) or .npy"
        raise InputError(f"{path} is not UTF-8 text; save it as {wanted}")
    return text


def file_content(path: str) -> Any:
    """A file's text if it has one row per line, and otherwise its array, sparse matrix or nested lists."""
    remember_input(path)
    suffix = Path(path).suffix.lower()
    if suffix == ".npy":
        return _read_npy(path)
    if suffix == ".mat" and b"\0" in (content := limits.read_bytes(path)):  # It may be text, too.
        return _read_mat(content, path)
    text = read_text(path)
    if _MATRIX_MARKET.match(text):
        return _read_matrix_market(text, path)
    return _read_bracketed(text, path) if _BRACKETED.match(text) else text
