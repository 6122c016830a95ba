"""Points for a network, from users' files and arrays, and back into text that reads the same."""

import reprlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from shatter.inputs.arrays import is_flat_or
from shatter.inputs.cells import counts_up
from shatter.inputs.columns import Columns
from shatter.inputs.head import YEARS, gives_sizes
from shatter.inputs.ids import NamedEntries
from shatter.inputs.pairing import threshold_cells
from shatter.inputs.raw_data import Features, data_points
from shatter.inputs.samples import Sample, read_sample
from shatter.inputs.tables import Table
from shatter.model import limits
from shatter.model.arithmetic import Rational
from shatter.model.collector import collector_paused
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import Points, row_width
from shatter.networks.born import as_posed
from shatter.runtime.arguments import require_network
from shatter.runtime.options import checked_arguments, spelt

_ROW_MEANS = {
    "indices": "one index per mode",
    "factors": "the modes' vectors one after another",
    "dense": "the whole tensor, flattened",
}


def _require_width(table: Table, kind: str, shape: tuple[int, ...]) -> None:
    found, width = table.width, row_width(kind, shape)
    limits.require_within(width, limits.COORDINATES, f"numbers in one {kind} point")
    if found != width:
        message = f"{found} numbers, but a row here is {_ROW_MEANS[kind]}: {width} numbers"
        if found == width + 1 and table.counts_its_rows:
            raise table.error(0, 0, f"{message}; the first column looks like pandas' index (use index=False)")
        if len(table.rows) == width:
            message += "; are the points in columns?"
        elif found > width and kind != "indices" and table.is_text and "." not in "".join(table.rows[0]):
            message += "; is there a decimal comma?"
        raise table.error(0, None, message)
    natural = {"dense": shape, "factors": (len(shape), shape[0]), "indices": (len(shape),)}[kind]
    if not is_flat_or(table.cell_shape, natural):
        raise InputError(f"{table.source}: each point has shape {table.cell_shape}, but {natural} is needed")


def _index_rows(table: Table, rows: np.ndarray, shape: tuple[int, ...], first: int) -> np.ndarray:
    """The indices from 0, for the exact `rows` of a table that counts from `first`."""
    if set(map(type, rows.flat)) != {int}:
        row, column = np.argwhere(rows % 1 != 0)[0].tolist()
        raise table.error(row, column, f"an index must be a whole number, got {str(rows[row, column])[:30]}")
    if len(outside := np.argwhere((rows < first) | (rows >= np.add(shape, first)))):
        row, column = outside[0].tolist()
        value, size = rows[row, column], shape[column]
        message = f"index {str(value)[:30]} is out of range {first}…{first + size - 1}"
        if value == size and not first and rows.min() > 0:
            message += f"; the file seems to count from 1, so add {spelt('one_based', True)}"
        raise table.error(row, column, message)
    return rows.astype(np.int64) - first


def _from_ids(sample: Sample, shape: tuple[int, ...], thresholds: tuple[Rational, ...]) -> tuple[Points, str]:
    """The entries that the ids name, and a line that says how."""
    rows, ids = sample.numbered
    counts = " × ".join(f"{count:,}" for count in sample.id_counts)
    if len(ids) != len(shape) or any(count > size for count, size in zip(sample.id_counts, shape)):
        raise InputError(
            f"{sample.table.source} has {counts} distinct ids, but the network has the shape "
            f"{reprlib.repr(shape)}; see {spelt('columns')} and {spelt('label_column')}"
        )
    line = f"Each column's distinct values were numbered from 0 in increasing order: {counts}."
    return NamedEntries("indices", shape, rows, thresholds, ids), line


@collector_paused()
def points_in(
    sample: Sample,
    shape: tuple[int, ...],
    *,
    thresholds: Any = None,
    one_based: bool = False,
    ids: bool = False,
    features: Features | None = None,
    data_range: Any = None,
    header: bool | None = None,
    note: Callable[[str], None] | None = None,
) -> Points:
    """The points of a sample, for tensors of this shape. The keywords are those of `points`."""
    kind, table, notes = sample.kind, sample.table, []
    if one_based and kind != "indices":
        raise InputError("one-based counting applies to indices only")
    if ids and (kind != "indices" or one_based):
        raise InputError(f"{spelt('ids')} is for {spelt('indices')}, and goes with no {spelt('one_based')}")
    if kind != "data" and (features is not None or data_range is not None):
        raise InputError(f"features and a range apply to data only: give the file as {spelt('data')}")
    values: tuple[Rational, ...] = (0,) * len(table.rows)
    if thresholds is not None:
        cells = threshold_cells(thresholds, table, header)
        values = tuple(cells.exact().flat)
        notes.append(cells.describe("row"))
    if kind == "data":
        found, line = data_points(table, shape, "trig" if features is None else features, data_range, values)
        notes.insert(0, line)
    elif ids:
        found, line = _from_ids(sample, shape, values)
        notes.insert(0, line)
    else:
        rows = table.exact() if kind == "indices" else sample.numbers
        _require_width(table, kind, shape)
        if kind == "indices":
            rows = _index_rows(table, rows, shape, int(one_based and not table.is_sparse))
        found = Points(kind, shape, rows, values)
    if note:
        for line in (table.describe("point", exact=kind != "data" and not ids), *notes, *sample.notes):
            note(line)
    return found


@checked_arguments
def points(
    network: Network | None = None,
    *,
    indices: Any = None,
    factors: Any = None,
    dense: Any = None,
    data: Any = None,
    features: Features | None = None,
    data_range: Sequence[float] | Sequence[Sequence[float]] | None = None,
    columns: Columns | None = None,
    label_column: str | None = None,
    thresholds: Any = None,
    one_based: bool = False,
    ids: bool = False,
    header: bool | None = None,
    skip_rows: int = 0,
    note: Callable[[str], None] | None = None,
) -> Points:
    """Exact points for a network, from `indices`, `factors`, `dense` or `data`: a path or nested numbers.

    Text means what is written and a float means its binary value. `data` has one column per mode, in any
    units. Each is scaled onto [0, 1], from `data_range` or else from its own least and greatest value, and
    the feature map `features` ("trig", the default, or "linear") turns it into a vector of doubles.
    `data_range` is one pair, or one for each column. `features` may be a function from a number to its
    vector. `thresholds` has one number for each point, or is one for all.

    With `ids`, the distinct values in each column of `indices` are numbered in increasing order. The result
    lists them as `ids`. The network may then be left out, and the result's `shape` has their counts.

    `columns` chooses columns, as "2-5,age" or "^id", and `label_column` is one to leave out. `header` says
    whether a file's first row is a header, where that is in doubt. The first `skip_rows` lines of the file
    of points are no data, though they may name its columns. `note` gets lines on what was read.

    >>> from shatter import network
    >>> points(network("matrix", d=2, r=1), indices=[(0, 0), (1, 1)])
    <2 points: indices, zero thresholds>
    >>> points(network("matrix", d=2, r=1), data=[(0, 70), (255, 90), (51, 70)], features="linear")
    <3 points: factors, zero thresholds>
    """
    sources = {"indices": indices, "factors": factors, "dense": dense, "data": data}
    given = [kind for kind, source in sources.items() if source is not None]
    if len(given) != 1:
        raise InputError("give exactly one of indices, factors or dense points, or data")
    (kind,) = given
    if network is None and not ids:
        raise InputError("points need a network, unless ids=True gives their shape")
    sample = read_sample(
        kind, sources[kind], columns=columns, label_column=label_column, header=header, skip_rows=skip_rows
    )
    return points_in(
        sample,
        sample.id_counts if network is None else network.shape,
        thresholds=thresholds,
        ids=ids,
        one_based=one_based,
        features=features,
        data_range=data_range,
        header=header,
        note=note,
    )


def posed(network: Network, given: Points | None) -> tuple[Network, Points | None]:
    """A user's network and points, checked and `as_posed`. The points may be None."""
    require_network(network)
    if given is None:
        return network, None
    if not isinstance(given, Points):
        raise InputError("points must come from shatter.points(network, indices=…), or factors= or dense=")
    network, given = as_posed(network, given)
    if given.shape != network.shape:
        built, needed = (reprlib.repr(each.shape) for each in (given, network))
        raise InputError(f"the points were built for the shape {built}, but this network has {needed}")
    return network, given


def all_entries(network: Network) -> Points:
    """Every entry of the tensor, as indices in C order."""
    limits.require_within(network.entries, limits.POINTS, "entries of the tensor")
    flat = np.arange(network.entries)
    rows = np.empty((len(flat), len(network.shape)), np.int64)
    for mode, size in reversed(list(enumerate(network.shape))):
        flat, rows[:, mode] = np.divmod(flat, size)
    return Points("indices", network.shape, rows, (0,) * len(rows))


def rows_text(rows: np.ndarray, first: bool = True) -> str:
    """Points as CSV. If the `first` rows of a file could be taken to have a header, they get a real one."""
    cells = [list(map(str, row)) for row in rows.tolist()]
    lines = list(map(",".join, cells))
    if first and (counts_up(cells[0], [0, *YEARS]) or gives_sizes(cells)):
        lines.insert(0, ",".join(f"x{column}" for column in range(rows.shape[1])))
    return "\n".join(lines)
