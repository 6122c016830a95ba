"""From a job file to its jobs. The whole file is checked at once, but its grids are never held in memory."""

import hashlib
import itertools
import math
import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from shatter.batches.expectations import Expectation, read_expectation
from shatter.batches.job import Job
from shatter.batches.keys import (
    ALL_KEYS,
    FILE_KEYS,
    JOB_COMMANDS,
    SCHEDULING_KEYS,
    SET_BY_THE_BATCH,
    axis,
    keys_of,
    require_known,
)
from shatter.commands.calling import require_one_question, require_taken
from shatter.commands.rank import require_bonds
from shatter.commands.reading import (
    DATA_MODE_SIZE,
    counts_columns,
    is_sized_by_data,
    is_sized_by_ids,
    sample_of,
    sizes_in,
)
from shatter.commands.table import CELLS, COMMANDS, SOURCES, Form
from shatter.constructions.catalogue import witnesses_of
from shatter.inputs.cores import read_core
from shatter.inputs.formats import read_text
from shatter.model import limits
from shatter.model.arithmetic import Rational
from shatter.model.errors import InputError
from shatter.networks.constraints import core_number
from shatter.runtime.atomic import PathLike
from shatter.runtime.files_used import remember_input
from shatter.runtime.kinds import fixed_cores
from shatter.runtime.options import asked_through

MOST_JOBS = 10**6
# These defaults go to every job of rank, but one on a matrix of signs makes no use of them.
_MEANT_FOR_POINTS = ("d", "p", "shape", "grid", "positive")
# These mean different things to different commands, so as defaults they go to one.
_MEANT_FOR = {
    "inputs": "grow",
    "cores": "verify",
    "classes": "bounds",
    "label_core": "bounds",
    "dtype": "realise",
}
_DEFAULTS = {"seed": 0, "method": "auto"}
_BAD_ESCAPES = ("Unescaped", "Invalid hex value")  # as tomllib words them
_FIELD_KEYS = ("network", "d", "r", "p", "shape", "grid", "seed")
_FIELD = re.compile(r"\{(?P<key>\w+)(:0(?P<digits>\d)d?)?\}")


def _fields(arguments: dict[str, Any]) -> dict[str, str]:
    """What a file's name may hold between braces. A list is written as 3x4x5, and rank-one has r = 1."""
    values = {"r": 1, **arguments} if arguments["network"] == "rank-one" else arguments
    return {
        key: "x".join(map(str, values[key])) if type(values[key]) is list else str(values[key])
        for key in _FIELD_KEYS
        if key in values
    }


def _filled(name: str, arguments: dict[str, Any]) -> str:
    """The name with the job's values in its fields. Other braces stay as they are.

    >>> _filled("{old}/{network}-{shape}-{r:02}.csv", {"network": "cp", "shape": [3, 4], "r": 2})
    '{old}/cp-3x4-02.csv'
    """
    fields = _fields(arguments)

    def text(found: re.Match[str]) -> str:
        return fields[found["key"]].zfill(int(found["digits"] or 0)) if found["key"] in fields else found[0]

    return _FIELD.sub(text, name)


@dataclass(frozen=True)
class Grid:
    """One [[job]] table, whose files are relative to `folder`.

    When the plan is checked, each file of points and the like is hashed once, and that of a fixed core is
    read once for each shape. So is a file of points whose columns give the shape.
    """

    kind: str
    axes: dict[str, Sequence[Any]]
    name: str
    expect: Expectation
    folder: Path
    unused: tuple[str, ...] = ()
    _digests: dict[str, str] = field(default_factory=dict)
    _is_literal: dict[str, bool] = field(default_factory=dict)
    _cores: dict[tuple[str, tuple[int, ...]], tuple[Rational, ...]] = field(default_factory=dict)
    _sizes: dict[str, tuple[int, ...]] = field(default_factory=dict)

    def _file_name(self, written: str, arguments: dict[str, Any]) -> str:
        """The name with the job's sizes in it, unless a file has the name as it is written."""
        if not _FIELD.search(written):
            return written
        if written not in self._is_literal:
            self._is_literal[written] = os.path.lexists(self.folder / written)
        if self._is_literal[written]:
            return written
        name = _filled(written, arguments)
        if (unknown := _FIELD.search(name)) and not os.path.lexists(self.folder / name):
            known = ", ".join(f"{{{key}}}" for key in _fields(arguments))
            raise InputError(f"there is no file {name}, and this job has no {unknown[0]}; it has {known}")
        return name

    def _job(self, written: dict[str, Any]) -> Job:
        names = {key: self._file_name(written[key], written) for key in FILE_KEYS if key in written}
        for name in names.values():
            if name not in self._digests:
                self._digests[name] = _file_digest(self.folder / name)
        arguments = written | names
        if "fix" in written:
            arguments["fix"] = {core: self._file_name(name, written) for core, name in written["fix"].items()}
        files = {key: self._digests[name] for key, name in names.items()}
        templates = {key: value for key, value in written.items() if value != arguments[key]}
        job = Job(
            self.kind, arguments, files, self.name, self.expect, unused=self.unused, templates=templates
        )
        return self._with_fixed(self._with_columns(job))

    def _with_columns(self, job: Job) -> Job:
        if not (job.has_network and (counts_columns(job.arguments) or is_sized_by_ids(job.arguments))):
            return job
        cells = job.given(*CELLS) | {key: self.folder / file for key, file in job.given(*SOURCES).items()}
        if "labels" in job.arguments:
            cells.pop("label_column", None)  # It is a column of that other file.
        if (key := repr(cells)) not in self._sizes:
            sample = sample_of(cells)
            assert sample
            self._sizes[key] = sizes_in(sample, job.arguments)
        return replace(job, columns=self._sizes[key])

    def _with_fixed(self, job: Job) -> Job:
        if not (files := job.arguments.get("fix")):
            return job
        network = replace(job, arguments=job.arguments | {"nonnegative": False}).network
        fixed = []
        for text, file in files.items():
            core = core_number(network, int(text))
            if (key := (file, network.core_shapes[core])) not in self._cores:
                self._cores[key] = read_core(network, core, self.folder / file)
            fixed.append((core, self._cores[key]))
        return replace(job, fixed=tuple(sorted(fixed_cores(fixed).items())))

    def _points(self) -> Iterator[dict[str, Any]]:
        for network in self.axes["network"]:
            axes = self.axes | {"network": [network]}
            if network == "rank-one" and len(self.axes["network"]) > 1:
                axes.pop("r", None)
            yield from (dict(zip(axes, values)) for values in itertools.product(*axes.values()))

    def __iter__(self) -> Iterator[Job]:
        for job in map(self._job, self._points()):
            if self.kind == "verify" and not job.given("witness", *SOURCES):
                for witness in witnesses_of(job.network):
                    yield replace(job, arguments=job.arguments | {"witness": witness}, implied=True)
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
        remember_input(path)
        with open(path, "rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _require_keys(table: dict[str, Any], others: Sequence[str], what: str = "key") -> None:
    for key in SET_BY_THE_BATCH:
        if key in table:
            raise InputError(
                f"a job takes no {key}: the batch itself shares out the workers and keeps the results"
            )
    require_known(table, (*others, *ALL_KEYS), what)


def _inherited_keys(form: Form) -> set[str]:
    """The keys of [defaults] that go to a job of this form, and so are part of its ID."""
    keys = {key for key in keys_of(form) if _MEANT_FOR.get(key, form.kind) == form.kind}
    if "signs" in keys:
        keys.update(_MEANT_FOR_POINTS)
    return keys


def _written(command: str, form: Form, table: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """The job's own keys, and then those that it inherits."""
    own = {key: value for key, value in table.items() if key in ALL_KEYS and key not in form.ignores}
    require_taken(command, form, [key for key in own if key not in SCHEDULING_KEYS])
    if "spread" in own and "spread" not in keys_of(form):
        raise InputError(f"{command} takes no spread")
    inherited = _inherited_keys(form) - own.keys()
    written = own | {key: value for key, value in (_DEFAULTS | defaults).items() if key in inherited}
    for key in ("network", *COMMANDS[command].required):
        if key not in written:
            raise InputError(f"it needs the key {key!r}")
    if written["network"] == "rank-one" and "r" not in own:
        written.pop("r", None)
    if "d" in form.options and is_sized_by_data(written):
        written.setdefault("d", DATA_MODE_SIZE)
    return written


def _grid(table: dict[str, Any], defaults: dict[str, Any], folder: Path) -> Grid:
    _require_keys(table, ("command", "name", "expect"))
    command = (defaults | table).get("command")
    if command is None:
        raise InputError(f"it needs a command: {', '.join(JOB_COMMANDS)}")
    require_known([command], JOB_COMMANDS, "command")
    form = COMMANDS[command].form_for(defaults | table)
    written = _written(command, form, table, defaults)
    axes = {key: axis(key, value) for key, value in written.items()}
    require_one_question(command, form, COMMANDS[command].without_false_flags(written))
    if command == "rank":
        for family in axes["network"]:
            require_bonds(family)
    limits.require_within(math.prod(map(len, axes.values())), MOST_JOBS, "jobs")
    if type(name := table.get("name", "")) is not str:
        raise InputError(f"name must be text, got {name!r:.60}")
    unused = tuple(key for key in _MEANT_FOR_POINTS if "signs" in written and key not in table)
    expect = read_expectation(form.kind, table.get("expect", {}))
    return Grid(form.kind, axes, name, expect, folder, unused)


def _count_jobs(grid: Grid) -> int:
    """This builds each network and hashes each file, so that a bad one is refused before any work starts."""
    return sum(not job.has_network or job.network is not None for job in grid)


def _plan(document: dict[str, Any], path: Path) -> Plan:
    require_known(document, ("job", "defaults", "results"), "top-level key")
    tables = document.get("job")
    defaults = document.get("defaults", {})
    if type(tables) is not list or not tables or any(type(table) is not dict for table in tables):
        raise InputError("it needs one or more tables headed [[job]]")
    results = document.get("results", f"{path.stem}.results")
    if type(defaults) is not dict or type(results) is not str or not results.isprintable():
        raise InputError("defaults must be a table headed [defaults], and results the name of a folder")
    _require_keys(defaults, ["command"], "key in [defaults],")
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
    kinds = {grid.kind for grid in grids}
    for key, kind in _MEANT_FOR.items():
        if key in defaults and kind not in kinds:
            raise InputError(f"in [defaults], {key} goes only to jobs of {kind}; write it in each job")
    return Plan(path.parent, path.parent / results, tuple(grids))


def read_plan(path: PathLike) -> Plan:
    """Read and check a job file, and hash the files that it names."""
    text = read_text(path)
    try:
        with asked_through("job file"):
            return _plan(tomllib.loads(text), Path(path))
    except (ValueError, RecursionError) as error:
        # A byte that is no UTF-8 was spelt out with a backslash, so it is refused as a Windows path is.
        is_escape = isinstance(error, tomllib.TOMLDecodeError) and str(error).startswith(_BAD_ESCAPES)
        advice = "; write paths with /, and save the file as UTF-8" if is_escape else ""
        raise InputError(f"{path}: {error}{advice}") from None
