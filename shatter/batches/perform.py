"""Doing one slice of a job. An order holds all that it needs, so a worker needs no shared disk."""

import _thread
import contextlib
import itertools
import math
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from shatter import __version__
from shatter.batches.answers import Answer, answer_to
from shatter.batches.folder import LOWER, OUT, Checkpoints, Saved, read_or_empty
from shatter.batches.job import Job, Outcome, digest
from shatter.certificates.encoding import encode_certificate
from shatter.checker.certificate import Certificate
from shatter.model import limits
from shatter.model.errors import ConditionFails, InputError
from shatter.runtime.atomic import DURABLE
from shatter.runtime.slices import SLICE, Slice, SliceOver
from shatter.runtime.stopping import Overdue, Progress

SLICED = ("verify", "count", "halfspaces")
"""The kinds of job whose result does not depend on where their slices end."""

_GO_ON_FROM_OUT = ("grow", "rank")  # the sliced kinds take their checkpoint as `resume`
_SLICE_SECONDS = 3.0
_SLICE_PER_SETUP = 20  # each slice sets the job up again, which may take this small a part of it
_GROW_SLICE_SECONDS = 30.0
_SECONDS_BETWEEN_COPIES = 0.5
_COLD_TRIES = 3


@dataclass(frozen=True)
class Order:
    """A job with the content of its `files`, and of the `saved` checkpoints that it starts from.

    `version` is the driver's. Earlier slices have `spent` some of its timeout, and may have left the state of
    a `search`. The slice uses `jobs` workers, and lasts `seconds` if that is given.
    """

    job: Job
    files: dict[str, bytes]
    saved: Saved = field(default_factory=dict)
    checkpoints: Checkpoints | None = None
    version: str = __version__
    spent: float = 0.0
    search: bytes = b""
    jobs: int = 1
    seconds: float | None = None

    @property
    def time_left(self) -> float:
        return (self.job.timeout or math.inf) - self.spent


@dataclass(frozen=True)
class Reply:
    """The job's `outcome`, or None if it has to go on. The rest is as in `Order`."""

    outcome: Outcome | None
    saved: Saved = field(default_factory=dict)
    spent: float = 0.0
    search: bytes = b""


class _Outputs:
    """The files that a command writes in `folder`, which starts with those that are `given`."""

    def __init__(self, folder: Path, given: Saved) -> None:
        self._folder = folder
        self.out = folder / f"out{OUT}"
        for suffix, content in given.items():
            (folder / f"out{suffix}").write_bytes(content)
        self._seen = self._stamps()

    def _stamps(self) -> dict[Path, int]:
        return {
            path: path.stat().st_mtime_ns for path in self._folder.iterdir() if path.name.startswith("out.")
        }

    def have_changed(self) -> bool:
        """Since this was last asked."""
        before = self._seen
        self._seen = self._stamps()
        return self._seen != before

    def read(self) -> Saved:
        return {path.name.removeprefix("out"): read_or_empty(path) for path in self._stamps()}


@contextlib.contextmanager
def _copying(outputs: _Outputs, checkpoints: Checkpoints, job: Job) -> Iterator[None]:
    """Copy each new checkpoint straight to the driver's folder, and stop the job if the driver leaves."""
    ended = threading.Event()

    def copy() -> None:
        while not ended.wait(_SECONDS_BETWEEN_COPIES):
            if not checkpoints.are_in_reach():
                _thread.interrupt_main()
                return
            if outputs.have_changed():
                with contextlib.suppress(InputError):  # the driver will find the disk full too
                    checkpoints.keep(job, outputs.read())

    thread = threading.Thread(target=copy, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _encoded(certificate: Certificate | None) -> bytes | None:
    data = encode_certificate(certificate) if certificate else None
    limits.require_within(len(data or b""), limits.FILE_BYTES, "bytes in the certificate")
    return data


def _final_reply(order: Order, answer: Answer, seconds: float, outputs: _Outputs) -> Reply:
    spent = order.spent + seconds
    result = answer.result | ({"seconds": spent} if order.spent and "seconds" in answer.result else {})
    outcome = Outcome("done", result, seconds=spent, resumed=bool(order.saved))
    if answer.final or seconds < order.time_left:
        outcome = replace(outcome, certificate=_encoded(answer.certificate), arrays=answer.arrays)
        return Reply(replace(outcome, lower_certificate=_encoded(answer.lower_certificate)))
    outcome = replace(outcome, status="timeout", message=f"stopped after {order.job.timeout:g} s")
    if order.job.kind in ("rank", "halfspaces"):
        saved = outputs.read()
        return Reply(replace(outcome, lower_certificate=saved.get(LOWER)), saved)
    if result.get("verdict") == "shattered":  # a settled tree has nothing to resume
        return Reply(outcome)
    return Reply(replace(outcome, certificate=_encoded(answer.certificate)))


def _run_slice(order: Order, paths: dict[str, Path], folder: Path, progress: Progress | None) -> Reply:
    """Run the command in an empty folder, until it ends or its slice does."""
    from shatter.runtime.kernels import compiling_clock

    job = order.job
    outputs = _Outputs(folder, order.saved if job.kind in _GO_ON_FROM_OUT else {})
    added: dict[str, Any] = paths | {"jobs": order.jobs}
    if job.timeout:
        added["timeout"] = order.time_left
    if order.saved and job.kind in SLICED:
        added["resume"] = folder / f"resume{OUT}"
        added["resume"].write_bytes(order.saved[OUT])
    began = time.perf_counter()

    def length() -> float:
        """The slice is the last, and has no end of its own, if the timeout leaves no room for another."""
        setup = time.perf_counter() - began - compiling()
        seconds = max(_SLICE_SECONDS, _SLICE_PER_SETUP * setup) if order.seconds is None else order.seconds
        return seconds if order.time_left > 2 * (setup + max(seconds, setup)) else math.inf

    def end_at_a_larger_set(_share: float) -> None:
        seconds = time.perf_counter() - began
        if _GROW_SLICE_SECONDS < seconds < order.time_left - _GROW_SLICE_SECONDS and outputs.have_changed():
            raise SliceOver

    this = Slice(length, order.search)
    with compiling_clock() as compiling, contextlib.ExitStack() as stack:
        stack.callback(DURABLE.reset, DURABLE.set(False))
        if job.kind in SLICED:
            stack.callback(SLICE.reset, SLICE.set(this))
        if order.checkpoints:
            stack.enter_context(_copying(outputs, order.checkpoints, job))
        elif job.kind == "grow" and job.timeout and "budget" not in job.arguments:
            progress = end_at_a_larger_set  # the clock decides its result anyway
        try:
            answer = answer_to(job, outputs.out, added, progress)
        except Overdue:
            answer = Answer({"verdict": "undecided"}, None, False)
        except (SliceOver, KeyboardInterrupt):
            spent = order.spent + time.perf_counter() - began - compiling()
            return Reply(None, outputs.read(), spent, this.search)
    return _final_reply(order, answer, time.perf_counter() - began, outputs)


def _when_warm(order: Order, paths: dict[str, Path], progress: Progress | None) -> Reply:
    """A job that ran out of time, and lost much of it to compilation, starts again."""
    from shatter.runtime.kernels import compiling_clock, wait_for_compiler

    for _ in range(_COLD_TRIES):
        with (
            compiling_clock() as compiling,
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        ):
            reply = _run_slice(order, paths, Path(folder), progress)
            if not reply.outcome or (reply.outcome.seconds or 0) < (order.job.timeout or math.inf):
                break
            wait_for_compiler()  # the timeout may have left a kernel half compiled
        if compiling() < order.time_left / 10:
            break
        if order.job.kind in _GO_ON_FROM_OUT and order.checkpoints:
            order = replace(order, saved=order.checkpoints.read(order.job))
    return reply


def _from_what_is_sound(order: Order, paths: dict[str, Path], progress: Progress | None) -> Reply:
    """A checkpoint that is damaged is worth nothing, so after an error the job tries with fewer."""
    for count in range(len(order.saved), 0, -1):
        for chosen in itertools.combinations(order.saved.items(), count):
            with contextlib.suppress(InputError):
                return _when_warm(replace(order, saved=dict(chosen)), paths, progress)
    return _when_warm(replace(order, saved={}), paths, progress)


def _require_unchanged(order: Order) -> None:
    if order.version != __version__:
        raise InputError(f"the worker has shatter {__version__}, but the driver has {order.version}")
    for key, content in order.files.items():
        if digest(content) != order.job.files[key]:
            raise InputError(f"{order.job.arguments[key]} changed during the run")


def perform(order: Order, progress: Progress | None = None) -> Reply:
    """Run one slice of the job, which keeps its own time.

    Bad input is an outcome, in which files have the names that the job file gave them.
    """
    job = order.job
    if not (order.checkpoints and order.checkpoints.are_in_reach()):
        order = replace(order, checkpoints=None)
    elif not order.search:  # a process that died of this order may have got further
        order = replace(order, saved=order.checkpoints.read(job))
    with tempfile.TemporaryDirectory() if order.files else contextlib.nullcontext("") as folder:
        paths = {key: Path(folder, key + Path(job.arguments[key]).suffix) for key in order.files}
        for key, path in paths.items():
            path.write_bytes(order.files[key])
        try:
            _require_unchanged(order)
            return _from_what_is_sound(order, paths, progress)
        except InputError as error:
            message = str(error)
            for key, path in paths.items():
                message = message.replace(str(path), job.arguments[key])
            return Reply(
                Outcome("skipped" if isinstance(error, ConditionFails) else "error", message=message)
            )
