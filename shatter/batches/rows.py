"""The table of results: one row for each job, as values and as CSV."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from shatter.batches.expectations import misses
from shatter.batches.folder import CERTIFICATES, Entry
from shatter.batches.job import FINISHED, Job
from shatter.batches.keys import CONSTRAINT_KEYS, NETWORK_KEYS
from shatter.batches.results import RESULTS, has_answer, result_class
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.networks.constraints import Constraints
from shatter.networks.families import modes_per_site
from shatter.networks.notation import describe, title
from shatter.networks.sizing import family
from shatter.runtime.atomic import PathLike
from shatter.runtime.guard import Output
from shatter.runtime.wording import printable

Row = dict[str, Any]

_FIRST = ("name", "command", "network", "d", "r", "p", "parameters", "input", "options", "seed", "status")
_LAST = ("expect", "seconds", "shatter", "id", "certificate", "note")
_INPUT_KEYS = ("witness", "indices", "factors", "points", "data", "signs", "inputs")
_IN_OTHER_COLUMNS = ("network", "seed", *NETWORK_KEYS, *CONSTRAINT_KEYS, *_INPUT_KEYS)
_FREE_TEXT = ("name", "network", "input", "options", "whitney", "note")
_AFTER_SEPARATOR = re.compile(r"(?<=[;|])")  # where a spreadsheet that does not split on commas starts a cell
_CELL_CHARACTERS = 32_767


def columns_of(kinds: Iterable[str]) -> list[str]:
    """The columns of a table with these kinds of job."""
    present = set(kinds)
    results = (column for kind in RESULTS if kind in present for column in result_class(kind).columns)
    columns = [*_FIRST, *dict.fromkeys(results), *_LAST]
    return [*columns, "lower_certificate"] if "rank" in present else columns


def _flattened(result: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in result.items():
        if type(value) is dict:
            yield from _flattened(value, f"{prefix}{key}_")
        elif key == "whitney" and value:
            yield key, " ".join(value)
        else:
            yield prefix + key, value


def constraints_in_words(job: Job) -> str:
    """What follows the name of the job's family."""
    constraints = Constraints.of(job.arguments.get("tie"), job.arguments.get("nonnegative", False))
    return constraints.words([core for core, _ in job.fixed])


def network_in_words(job: Job, words: Callable[[Network], str] = title) -> str:
    name: str = job.arguments["network"]
    if not job.has_network:
        return name
    if job.kind == "rank":
        return family(name, r=1, **job.given(*NETWORK_KEYS)).without_ranks + constraints_in_words(job)
    return words(job.network)


def _question(job: Job) -> Row:
    row: Row = {"name": job.name, "command": job.command, "id": job.id}
    row["network"] = network_in_words(job, describe)
    if "->" in job.arguments["network"]:
        row["title"] = network_in_words(job)
    row |= {key: value for key, value in job.given("d", "r", "p", "seed").items() if type(value) is int}
    if job.has_network and job.kind != "rank":
        row["parameters"] = job.network.parameters
        row["p"] = len(job.network.shape) // modes_per_site(job.arguments["network"])
    options = (
        f"{key}={str(value).lower() if type(value) is bool else value}"
        for key, value in job.arguments.items()
        if key not in _IN_OTHER_COLUMNS and (key, value) != ("method", "auto")
    )
    return row | {"input": "".join(job.given(*_INPUT_KEYS).values()), "options": " ".join(options)}


def row_of(job: Job, record: Entry | None) -> Row:
    """A job with no sound record is `pending`. `expect` is `met` or `missed` once there is an answer.

    Beside the columns of the table, the row has the answer's `headline`, and an equation's `title`.
    """
    row = _question(job) | {"status": "pending"}
    if record is None:
        return row
    stored = record["result"] or {}
    kind = result_class(job.kind)
    result = dict(_flattened(stored))
    row |= {column: result[column] for column in kind.columns if result.get(column) is not None}
    row["headline"] = kind.headline(stored) if has_answer(stored) else stored.get("verdict", "")
    row |= {"status": record["status"], "shatter": record["shatter"]}
    if record["seconds"] is not None:
        row["seconds"] = round(record["seconds"], 4)
    row |= {key: record[key]["file"] for key in CERTIFICATES if record.get(key)}
    refuted = result.get("pattern") and job.command != "realise"
    notes = [record["message"], f"no cores give {result['pattern']}" if refuted else ""]
    if job.expect and record["status"] in FINISHED and not (job.implied and record["status"] == "skipped"):
        missed = misses(job.expect, row)
        row["expect"] = "missed" if missed else "met"
        notes = missed + notes
    return row | {"note": "; ".join(filter(None, notes))}


def _as_text(text: str) -> str:
    """A spreadsheet reads a cell that starts with no letter as a formula, a number or a date, if it can.

    Some start a new cell at each semicolon, in quotes or not, so each part after one is guarded too.
    """
    first, *rest = _AFTER_SEPARATOR.split(printable(text))
    parts = [first if not first or first[0].isalpha() else f"'{first}"]
    parts += [part if part.lstrip(" ")[:1].isalpha() else f"'{part}" for part in rest]
    return "".join(parts)


def _cells(row: Row) -> Row:
    """A value that a spreadsheet would cut short, such as a huge count, is left to `--json`."""
    row = row | {column: _as_text(row.get(column, "")) for column in _FREE_TEXT}
    long = (key for key, value in row.items() if type(value) is str and len(value) > _CELL_CHARACTERS)
    return row | dict.fromkeys(long, "too long for a cell; see --json")


def encode_table(columns: list[str], rows: Iterable[Row]) -> bytes:
    """The rows as CSV in UTF-8, under a header."""
    data = io.BytesIO()
    text = io.TextIOWrapper(data, "utf-8", newline="")
    writer = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(map(_cells, rows))
    text.flush()
    return data.getvalue()


def _read_table(data: bytes) -> bytes:
    found = data.partition(b"\n")[0].decode(errors="replace").rstrip("\r").split(",")
    if not {*_FIRST, *_LAST} <= set(found) <= set(columns_of(RESULTS)):
        raise InputError("it is not the table of a batch")
    return data


class TableFile(Output[bytes]):
    """`results.csv`. A table with a batch's columns may be replaced, since the records hold all of it."""

    def __init__(self, path: PathLike, force: bool) -> None:
        super().__init__(path, bytes, _read_table, force=force)
