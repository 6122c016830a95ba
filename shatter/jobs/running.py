"""The policy of a run.

First every job goes to one worker. A search that finds itself long is handed back, and as workers fall
idle the driver runs each of those in turn, with its subtrees on all the workers and a checkpoint on disk.
It starts again from where the worker started, so its certificate does not depend on when it was handed back.

When a dask worker dies, dask blames every task that was waiting there. A job that it gives up on is tried
again at the end, alone, before it is recorded as crashed.
"""

import contextlib
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from shatter import __version__
from shatter.jobs.folder import Folder, read_or_empty
from shatter.jobs.isolation import Lost, Suspected, pack_call
from shatter.jobs.job import Job, Outcome
from shatter.jobs.perform import Order, perform, perform_subtree
from shatter.jobs.pool import Call, Pool, PoolFailure
from shatter.runtime.stopping import Progress, Stop
from shatter.runtime.workers import lending

# The driver takes hard jobs one at a time, so the more run side by side, the longer each must be to gain.
_PATIENCE_PER_WORKER = 5.0
_MOST_PATIENCE = 600.0


def _as_outcome(value: Outcome | Exception) -> Outcome:
    if isinstance(value, Outcome):
        return value
    if isinstance(value, Lost):
        return Outcome(value.args[0], message=value.args[1])
    return Outcome("error", message=f"{type(value).__name__}: {value}")


def _raising(value: Any) -> Any:
    if isinstance(value, Exception):
        raise value
    return value


@dataclass
class Run:
    """Input files are relative to `inputs`. `ran` counts the jobs that have been recorded so far."""

    inputs: Path
    folder: Folder
    progress: Progress | None
    ran: int = 0
    total: int = field(init=False)
    pool: Pool = field(init=False)
    _hard: deque[tuple[Job, bool]] = field(default_factory=deque)
    _suspects: dict[str, Job] = field(default_factory=dict)
    _counting: threading.Lock = field(default_factory=threading.Lock)

    def _report(self, share_of_next: float = 0.0) -> None:
        if self.progress:
            self.progress((self.ran + share_of_next) / self.total)

    def _patience(self, job: Job) -> float:
        # grow uses all the effort that it is given, so every one of those would look hard.
        if "spread" in job.arguments or job.kind == "grow":
            return 0.0 if job.arguments.get("spread") else math.inf
        return min(_MOST_PATIENCE, _PATIENCE_PER_WORKER * min(self.total, self.pool.size))

    def _order(self, job: Job, resume: bool, patience: float) -> Order:
        files = {key: read_or_empty(self.inputs / job.arguments[key]) for key in job.files}
        checkpoint = read_or_empty(self.folder.checkpoint(job)) if resume else b""
        threads = max(1, self.pool.size // self.total) if self.pool.local else 1
        return Order(job, files, checkpoint, patience, threads, __version__)

    def _record(self, job: Job, value: Outcome | Exception) -> None:
        self.folder.save(job, _as_outcome(value))
        with self._counting:
            self.ran += 1

    def _receive(self, job: Job, value: Outcome | Exception) -> None:
        if isinstance(value, Suspected) and job.id not in self._suspects:
            self._suspects[job.id] = job
        elif isinstance(value, Outcome) and value.status == "hard":
            self._hard.append((job, value.resumed))
        else:
            self._record(job, value)

    def _call(self, job: Job) -> Call:
        order = self._order(job, True, self._patience(job))
        return Call(pack_call(perform, order), job.limit, partial(self._receive, job))

    def _spread(
        self, job: Job, work: Callable[[Any, Stop], Any], tasks: Sequence[Any], stop: Stop
    ) -> Generator[Any, None, None]:
        def call(task: Any) -> Call:
            limit = job.timeout and max(0.0, stop.deadline - time.time()) + job.grace
            return Call(pack_call(perform_subtree, work, task, stop.deadline), limit, _raising)

        return self.pool.run(map(call, tasks), ordered=True)

    def _on_all_workers(self, job: Job, resume: bool) -> Outcome | Exception:
        try:
            with lending(partial(self._spread, job)):
                return perform(self._order(job, resume, math.inf), self.folder.checkpoint(job), self._report)
        except PoolFailure:
            raise
        except Exception as error:
            return error

    def _do_hard_jobs(self) -> None:
        """Several with timeouts go back to one worker each, since in turn their timeouts would add up."""
        hard = [self._hard.popleft() for _ in range(len(self._hard))]
        timed = {job.id: job for job, _ in hard if job.timeout and "spread" not in job.arguments}
        if len(timed) > 1:
            hard = [(job, resume) for job, resume in hard if job.id not in timed]
            kept = (replace(job, arguments=job.arguments | {"spread": False}) for job in timed.values())
            self._each_on_one_worker(kept, len(timed))
        for job, resume in hard:
            if not resume:
                self.folder.checkpoint(job).unlink(missing_ok=True)
            self._record(job, self._on_all_workers(job, resume))
            self._report()

    def _each_on_one_worker(self, jobs: Iterable[Job], left: int) -> None:
        """Hard jobs start when most workers are idle, so one slow job does not hold them up."""
        with contextlib.closing(self.pool.run(map(self._call, jobs), ordered=False)) as arrivals:
            for _ in arrivals:
                left -= 1
                self._report()
                if 2 * left < self.pool.size:
                    self._do_hard_jobs()

    def do(self, jobs: Iterable[Job], total: int, pool: Pool) -> None:
        """Run and record these jobs, which number `total`."""
        self.total, self.pool = total, pool
        self._report()
        self._each_on_one_worker(jobs, total)
        for suspect in list(self._suspects.values()):
            self._each_on_one_worker([suspect], 1)
