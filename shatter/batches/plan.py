"""From a job file to its jobs. The whole file is checked at once, but its grids are never held in memory."""

import hashlib
import itertools
import math
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from shatter.batches.expectations import Expectation, read_expectation
from shatter.batches.job import Job
from shatter.batches.keys import (
    COMMAND_OF,
    COMMANDS,
    FILE_KEYS,
    HALFSPACES,
    KEYS,
    VALUES,
    axis,
    require_known,
)
from shatter.commands.rank import require_bonds
from shatter.constructions.catalogue import witnesses_of
from shatter.inputs.cores import read_core
from shatter.inputs.samples import SOURCES
from shatter.inputs.tables import read_text
from shatter.model import limits
from shatter.model.arithmetic import Rational
from shatter.model.errors import InputError
from shatter.networks.constraints import core_number
from shatter.runtime.atomic import PathLike

MOST_JOBS = 10**6
_POINT_KEYS = tuple(SOURCES)
_DEFAULTS = {"seed": 0, "method": "auto"}
_NEED_POINTS = ("thresholds", "cores", "one_based", "features", "range", "columns", "label_column", "labels")


@dataclass(frozen=True)
class Grid:
    """One [[job]] table. `files` has the SHA-256 of each file of points and the like that it names.

    Those of fixed cores are read from `folder` once for each shape, when the plan is checked.
    """

    kind: str
    axes: dict[str, Sequence[Any]]
    name: str
    expect: Expectation
    files: dict[str, str]
    folder: Path
    _cores: dict[tuple[str, tuple[int, ...]], tuple[Rational, ...]] = field(default_factory=dict)

    def _with_fixed(self, job: Job) -> Job:
        if not (files := job.arguments.get("fix")):
            return job
        network, fixed = replace(job, arguments=job.arguments | {"nonnegative": False}).network, []
        for text, file in files.items():
            core = core_number(network, int(text))
            if (key := (file, network.core_shapes[core])) not in self._cores:
                self._cores[key] = read_core(network, core, self.folder / file)
            fixed.append((core, self._cores[key]))
        if len(dict(fixed)) < len(fixed):
            raise InputError("fix names one core twice")
        return replace(job, fixed=tuple(sorted(fixed)))

    def _points(self) -> Iterator[dict[str, Any]]:
        for network in self.axes["network"]:
            axes = self.axes | {"network": [network]}
            if network == "rank-one" and len(self.axes["network"]) > 1:
                axes.pop("r", None)
            yield from (dict(zip(axes, values)) for values in itertools.product(*axes.values()))

    def __iter__(self) -> Iterator[Job]:
        for arguments in self._points():
            files = {key: self.files[arguments[key]] for key in FILE_KEYS if key in arguments}
            job = self._with_fixed(Job(self.kind, arguments, files, self.name, self.expect))
            if self.kind == "verify" and not job.given("witness", *_POINT_KEYS):
                for witness in witnesses_of(job.network):
                    yield replace(job, arguments=arguments | {"witness": witness}, implied=True)
            else:
                yield job


@dataclass(frozen=True)
class Plan:
    """The jobs of one file, in its order. Input files are relative to `folder`."""

    folder: Path
    results: Path
    grids: tuple[Grid, ...]

    def __iter__(self) -> Iterator[Job]:
        return itertools.chain.from_iterable(self.grids)


def _file_digest(path: Path) -> str:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"cannot read {path}: it is not a file")
        limits.require_within(path.stat().st_size, limits.FILE_BYTES, f"bytes in {path}")
        with open(path, "rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _kind(table: dict[str, Any]) -> str:
    if "command" not in table:
        raise InputError(f"it needs a command: {', '.join(COMMANDS)}")
    require_known([table["command"]], COMMANDS, "command")
    command = table["command"]
    if table.get("network") == "halfspaces":
        return HALFSPACES.get(command, command)
    return "sample" if command == "count" and "sample" in table else command


def _require_complete(kind: str, axes: dict[str, Sequence[Any]]) -> None:
    sources = [key for key in (*_POINT_KEYS, "witness", "signs") if key in axes]
    needs = {
        "network": True,
        "inputs": kind == "grow",
        "points": kind in (*HALFSPACES.values(), "rank") and not sources,
    }
    for key, needed in needs.items():
        if needed and key not in axes:
            raise InputError(f"it needs the key {key!r}")
    if len(sources) > 1:
        raise InputError(f"give {sources[0]} or {sources[1]}, not both")
    for key in _NEED_POINTS:
        if key in axes and sources in ([], ["witness"], ["signs"]):
            raise InputError(f"{key} needs points: indices, factors, points or data")
    for name in axes["network"] if kind == "rank" else ():
        require_bonds(name)
    if "pattern" in KEYS[kind] and ("pattern" in axes) == ("labels" in axes or "label_column" in axes):
        raise InputError("give the signs in one way: pattern, or else labels or label_column")


def _grid(table: dict[str, Any], defaults: dict[str, Any], folder: Path) -> Grid:
    require_known(table, ("command", "name", "expect", *VALUES))
    kind = _kind(defaults | table)
    own = {key: value for key, value in table.items() if key in VALUES}
    if strays := [key for key in own if key not in KEYS[kind]]:
        raise InputError(f"{COMMAND_OF.get(kind, kind)} takes no {strays[0]}")
    written = own | {key: value for key, value in (_DEFAULTS | defaults).items() if key not in own}
    if written.get("network") == "rank-one" and "r" not in own:
        written.pop("r", None)
    if "data" in written and not written.keys() & {"shape", "sizes"}:
        written.setdefault("d", 2)
    axes = {key: axis(key, value) for key, value in written.items() if key in KEYS[kind]}
    _require_complete(kind, axes)
    limits.require_within(math.prod(map(len, axes.values())), MOST_JOBS, "jobs")
    if type(name := table.get("name", "")) is not str:
        raise InputError(f"name must be text, got {name!r:.60}")
    files = {file: _file_digest(folder / file) for key in FILE_KEYS for file in axes.get(key, ())}
    return Grid(kind, axes, name, read_expectation(kind, table.get("expect", {})), files, folder)


def _count_jobs(grid: Grid) -> int:
    """This builds each network, so that one that cannot exist is refused before any work starts."""
    return sum(not job.has_network or job.network is not None for job in grid)


def _plan(document: dict[str, Any], path: Path) -> Plan:
    require_known(document, ("job", "defaults", "results"), "top-level key")
    tables, defaults = document.get("job"), document.get("defaults", {})
    if type(tables) is not list or not tables or any(type(table) is not dict for table in tables):
        raise InputError("it needs one or more tables headed [[job]]")
    results = document.get("results", f"{path.stem}.results")
    if type(defaults) is not dict or type(results) is not str or not results.isprintable():
        raise InputError("defaults must be a table headed [defaults], and results the name of a folder")
    require_known(defaults, ("command", *VALUES), "key in [defaults],")
    grids, jobs = [], 0
    for number, table in enumerate(tables, 1):
        try:
            grids.append(_grid(table, defaults, path.parent))
            # The far corner comes first, since a range that is too long would otherwise be found out last.
            _count_jobs(replace(grids[-1], axes={key: each[-1:] for key, each in grids[-1].axes.items()}))
            jobs += _count_jobs(grids[-1])
        except ValueError as error:
            raise InputError(f"[[job]] number {number}: {error}") from None
        limits.require_within(jobs, MOST_JOBS, "jobs")
    return Plan(path.parent, path.parent / results, tuple(grids))


def read_plan(path: PathLike) -> Plan:
    """Read and check a job file, and hash the files that it names."""
    text = read_text(path)
    try:
        return _plan(tomllib.loads(text), Path(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None
