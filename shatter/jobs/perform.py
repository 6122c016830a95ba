"""Doing one job. An order holds all that the job needs, so a worker never reads the driver's files."""

import contextlib
import math
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from numba.core import event

from shatter import __version__
from shatter.constructions.thesis import ConditionFails
from shatter.jobs.commands import RUNNERS, Setting
from shatter.jobs.isolation import CLOCK
from shatter.jobs.job import Job, Outcome, digest
from shatter.runtime.stopping import Progress, Stop
from shatter.trusted import limits
from shatter.trusted.errors import InputError
from shatter.trusted.writing import encode_certificate

_SECONDS_BEFORE_JUDGING = 1.5
_COLD_TRIES = 3


@dataclass(frozen=True)
class Order:
    """A job with the content of its files and checkpoint. A search that looks longer than `patience` seconds
    is handed back as `hard`. `version` is the driver's."""

    job: Job
    files: dict[str, bytes]
    checkpoint: bytes = b""
    patience: float = math.inf
    threads: int = 1
    version: str = ""


class _Hard(Exception):
    pass


def _watch(order: Order) -> Progress:
    """Raises `_Hard` once the time so far and the share done point past the order's patience."""
    began = None

    def judge(share: float) -> None:
        nonlocal began
        began = began or time.monotonic()
        spent = time.monotonic() - began
        expected = min(spent / share if share else math.inf, order.job.timeout or math.inf)
        if spent >= min(_SECONDS_BEFORE_JUDGING, order.patience) and expected >= order.patience:
            raise _Hard

    return judge if order.patience < math.inf else lambda share: None


class _Compiling(event.TimingListener):
    """Times Numba's compiler, whose work must not be taken for a hang."""

    def on_end(self, happening: Any) -> None:
        super().on_end(happening)
        CLOCK.restart()


@contextlib.contextmanager
def _unpacked(order: Order) -> Iterator[dict[str, Path]]:
    contents = order.files | ({"checkpoint": order.checkpoint} if order.checkpoint else {})
    with tempfile.TemporaryDirectory() if contents else contextlib.nullcontext("") as folder:
        paths = {key: Path(folder, key + Path(order.job.arguments.get(key, "")).suffix) for key in contents}
        for key, path in paths.items():
            path.write_bytes(contents[key])
        yield paths


def _attempt(job: Job, setting: Setting) -> Outcome:
    began, resumed = time.perf_counter(), setting.resume is not None
    try:
        answer = RUNNERS[job.kind](job, setting)
    except _Hard:
        return Outcome("hard", resumed=resumed)
    except InputError:
        # A checkpoint that is damaged is worth nothing. In the driver, a worker has accepted it already.
        if resumed and setting.out is None:
            return _attempt(job, replace(setting, resume=None))
        raise
    seconds = time.perf_counter() - began
    certificate = encode_certificate(answer.certificate) if answer.certificate else None
    limits.require_within(len(certificate or b""), limits.FILE_BYTES, "bytes in the certificate")
    if not answer.final and seconds >= (job.timeout or math.inf):
        # A settled tree has nothing to resume.
        partial = None if answer.result.get("verdict") == "shattered" else certificate
        return Outcome(
            "timeout", answer.result, f"stopped after {job.timeout:g} s", partial, seconds, resumed
        )
    return Outcome("done", answer.result, "", certificate, seconds, resumed)


def _when_warm(job: Job, setting: Setting) -> Outcome:
    """A job that lost much of its time to compilation starts again."""
    for _ in range(_COLD_TRIES):
        with event.install_listener("numba:compiler_lock", compiling := _Compiling()):
            outcome = _attempt(job, setting)
        ran_out = (outcome.seconds or 0) >= (timeout := job.timeout or math.inf)
        if not (ran_out and compiling.done and compiling.duration > timeout / 10):
            break
    return outcome


def _require_unchanged(order: Order) -> None:
    if order.version != __version__:
        raise InputError(f"the worker has shatter {__version__}, but the driver has {order.version}")
    for key, content in order.files.items():
        if digest(content) != order.job.files[key]:
            raise InputError(f"{order.job.arguments[key]} changed during the run")


def perform(order: Order, out: Path | None = None, progress: Progress | None = None) -> Outcome:
    """Run the job. Bad input is an outcome, in which files have the names that the job file gave them."""
    with _unpacked(order) as paths:
        resume = paths.pop("checkpoint", None)
        try:
            _require_unchanged(order)
            return _when_warm(
                order.job, Setting(paths, order.threads, resume, out, progress or _watch(order))
            )
        except InputError as error:
            message = str(error)
            for key, path in paths.items():
                message = message.replace(str(path), order.job.arguments[key])
            return Outcome("skipped" if isinstance(error, ConditionFails) else "error", message=message)


def perform_subtree(work: Callable[[Any, Stop], Any], task: Any, deadline: float) -> Any:
    """One task of a search that the driver spreads."""
    with event.install_listener("numba:compiler_lock", _Compiling()):
        return work(task, Stop(deadline))
