"""Doing one job. An order holds all that the job needs, so a worker never reads the driver's files."""

import contextlib
import math
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from shatter import __version__
from shatter.batches.commands import Answer, Setting, answer_to
from shatter.batches.job import Job, Outcome, digest
from shatter.certificates.encoding import encode_certificate
from shatter.checker.certificate import Certificate
from shatter.model import limits
from shatter.model.errors import ConditionFails, InputError
from shatter.runtime.stopping import Overdue, Progress, Stop, work_left_behind

_COLD_TRIES = 3


@dataclass(frozen=True)
class Order:
    """A job with the content of its files and checkpoint. `version` is the driver's.

    `threads` are for a count of half-spaces. `ticket` names the scratch file that takes new checkpoints.
    """

    job: Job
    files: dict[str, bytes]
    checkpoint: bytes = b""
    threads: int = 1
    version: str = ""
    ticket: str = ""


@contextlib.contextmanager
def _unpacked(order: Order) -> Iterator[dict[str, Path]]:
    contents = order.files | ({"checkpoint": order.checkpoint} if order.checkpoint else {})
    with tempfile.TemporaryDirectory() if contents else contextlib.nullcontext("") as folder:
        paths = {key: Path(folder, key + Path(order.job.arguments.get(key, "")).suffix) for key in contents}
        for key, path in paths.items():
            path.write_bytes(contents[key])
        yield paths


def _encoded(certificate: Certificate | None) -> bytes | None:
    data = encode_certificate(certificate) if certificate else None
    limits.require_within(len(data or b""), limits.FILE_BYTES, "bytes in the certificate")
    return data


def _attempt(job: Job, setting: Setting) -> Outcome:
    began, resumed = time.perf_counter(), setting.resume is not None
    try:
        answer = answer_to(job, setting)
    except Overdue:
        answer = Answer({"verdict": "undecided"}, None, False)
    except InputError:
        # A checkpoint that is damaged is worth nothing.
        if resumed:
            setting.out.unlink(missing_ok=True)
            return _attempt(job, replace(setting, resume=None))
        raise
    seconds = time.perf_counter() - began
    certificate, lower = _encoded(answer.certificate), _encoded(answer.lower_certificate)
    if not answer.final and seconds >= (job.timeout or math.inf):
        # A settled tree has nothing to resume.
        partial = None if answer.result.get("verdict") == "shattered" else answer.checkpoint or certificate
        return Outcome(
            "timeout", answer.result, f"stopped after {job.timeout:g} s", partial, seconds, resumed, lower
        )
    return Outcome("done", answer.result, "", certificate, seconds, resumed, lower)


def _when_warm(job: Job, setting: Setting) -> Outcome:
    """A job that lost much of its time to compilation starts again."""
    if not job.timeout:
        return _attempt(job, setting)
    from numba.core import event

    for _ in range(_COLD_TRIES):
        with (
            event.install_listener("numba:compiler_lock", compiling := event.TimingListener()),
            event.install_recorder("numba:compiler_lock") as events,
        ):
            outcome = _attempt(job, setting)
            # The timeout may have left a kernel half compiled.
            while work_left_behind() and sum(1 if each.is_start else -1 for _, each in events.buffer) > 0:
                time.sleep(0.1)
        ran_out = (outcome.seconds or 0) >= job.timeout
        if not (ran_out and compiling.done and compiling.duration > job.timeout / 10):
            break
    return outcome


def _require_unchanged(order: Order) -> None:
    if order.version != __version__:
        raise InputError(f"the worker has shatter {__version__}, but the driver has {order.version}")
    for key, content in order.files.items():
        if digest(content) != order.job.files[key]:
            raise InputError(f"{order.job.arguments[key]} changed during the run")


def perform(order: Order, _stop: Stop, scratch: str = "", progress: Progress | None = None) -> Outcome:
    """Run the job, which keeps its own time, with checkpoints in `scratch` or else the temporary folder.

    Bad input is an outcome, in which files have the names that the job file gave them.
    """
    out = Path(scratch or tempfile.gettempdir(), order.ticket)
    with _unpacked(order) as paths:
        resume = paths.pop("checkpoint", None)
        try:
            _require_unchanged(order)
            outcome = _when_warm(order.job, Setting(paths, out, order.threads, resume, progress))
        except InputError as error:
            message = str(error)
            for key, path in paths.items():
                message = message.replace(str(path), order.job.arguments[key])
            outcome = Outcome("skipped" if isinstance(error, ConditionFails) else "error", message=message)
    out.unlink(missing_ok=True)
    return outcome
