"""Which job runs where.

Each job goes to one worker, and the driver fetches its checkpoints. Once at least half of the workers have
nothing to do, the driver takes over a job that is still searching and sends its subtrees to them. It starts
from where the worker started, so the certificate does not depend on when that happened.
"""

import contextlib
import math
import secrets
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from shatter import __version__
from shatter.batches.folder import Folder, read_or_empty
from shatter.batches.job import Job, Outcome
from shatter.batches.perform import Order, perform
from shatter.runtime.atomic import write_atomically
from shatter.runtime.processes import Lost, PoolFailure, Processes, scratch_folder
from shatter.runtime.stopping import Progress, Stop
from shatter.runtime.workers import LENT, Pool

_FETCH_SECONDS = 1.0
_SECONDS_BEFORE_SPREADING = 3.0


@dataclass
class _Attempt:
    """A job under way. `since` is when it was first seen to search, and `spread` gives it to the driver.

    The last checkpoint came from the folder `source`, with this `stamp` and `size`. One from another folder
    means that the job was `moved` to another process, which began again without it.
    """

    order: Order
    spread: bool
    since: float = math.inf
    source: str = ""
    stamp: int = 0
    size: int = 0
    moved: bool = False
    has_every_core: bool = False

    def is_worth_spreading(self) -> bool:
        """`grow` and `rank` mostly work outside their searches, and `realise` has one leaf to work on. A job
        that starts again gets its timeout again."""
        job = self.order.job
        free = job.command not in ("grow", "realise", "rank") and "spread" not in job.arguments
        return (
            free
            and not self.has_every_core
            and _SECONDS_BEFORE_SPREADING < time.monotonic() - self.since < (job.timeout or math.inf) / 10
        )


@dataclass
class Run:
    """Runs `total` jobs, whose input files are relative to `inputs`. `ran` counts those recorded so far."""

    inputs: Path
    folder: Folder
    pool: Processes
    total: int
    stop: Stop
    progress: Progress
    ran: int = 0
    _attempts: dict[str, _Attempt] = field(default_factory=dict)
    _errors: list[Exception] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _over: threading.Event = field(default_factory=threading.Event)

    def _begin(self, job: Job) -> _Attempt:
        files = {key: read_or_empty(self.inputs / job.arguments[key]) for key in job.files}
        threads = max(1, self.pool.size // self.total) if type(self.pool) is Processes else 1
        checkpoint = read_or_empty(self.folder.checkpoint(job))
        order = Order(job, files, checkpoint, threads, __version__, secrets.token_hex(8))
        attempt = _Attempt(order, job.arguments.get("spread", False))
        attempt.has_every_core = job.kind == "halfspaces" and 1 < threads == self.pool.size
        if job.arguments.get("method") == "enumerate":  # which has no checkpoint to show that it searches
            attempt.since = time.monotonic()
        with self._lock:
            self._attempts[order.ticket] = attempt
        return attempt

    def _finish(self, attempt: _Attempt, work: Callable[[], Outcome]) -> None:
        """Entry the outcome of the work, or its failure."""
        try:
            outcome = work()
        except (CancelledError, PoolFailure):
            raise
        except Lost as lost:
            outcome = Outcome(lost.args[0], message=str(lost))
        except Exception as error:
            outcome = Outcome("error", message=f"{type(error).__name__}: {error}")
        with self._lock:
            if not self._attempts.pop(attempt.order.ticket, None):
                return  # the driver has taken it over
        self.folder.save(attempt.order.job, outcome)
        with self._lock:
            self.ran += 1

    def _on_one_worker(self, job: Job, stop: Stop) -> None:
        attempt = self._begin(job)

        def wanted() -> bool:
            return not (attempt.spread or attempt.moved or self._over.is_set())

        with contextlib.suppress(CancelledError):
            if wanted():
                self._finish(
                    attempt, partial(self.pool.call, perform, attempt.order, Stop(), job.limit, wanted)
                )
        with self._lock:
            if not attempt.moved or not self._attempts.pop(attempt.order.ticket, None):
                return
        self._on_one_worker(job, stop)

    def _take_over(self) -> _Attempt | None:
        """The next job for the driver, if enough workers are idle."""
        with self._lock:
            asked = [each for each in self._attempts.values() if each.spread]
            chosen = asked or list(filter(_Attempt.is_worth_spreading, self._attempts.values()))
            if not chosen or 2 * (self.total - self.ran - len(asked)) > self.pool.size:
                return None
            old = self._attempts.pop(chosen[0].order.ticket)
            old.spread, order = True, replace(old.order, ticket=secrets.token_hex(8))
            if order.job.kind == "halfspaces":  # a count does not depend on the way to it
                order = replace(order, checkpoint=read_or_empty(self.folder.checkpoint(order.job)))
            self._attempts[order.ticket] = _Attempt(order, True, size=old.size)
            return self._attempts[order.ticket]

    def _on_all_workers(self, attempt: _Attempt) -> None:
        token = LENT.set(partial(self.pool.map, grace=attempt.order.job.grace))
        with scratch_folder() as scratch:
            try:
                self._finish(attempt, partial(perform, attempt.order, self.stop, scratch, self._report))
            finally:
                LENT.reset(token)
                self._fetch_checkpoints()

    def _fetch_checkpoints(self) -> None:
        with self._lock:
            stamps = {ticket: attempt.stamp for ticket, attempt in self._attempts.items()}
        for ticket, source, stamp, content in self.pool.fetch(stamps) if stamps else ():
            with self._lock:
                if attempt := self._attempts.get(ticket):
                    job, attempt.since = attempt.order.job, min(attempt.since, time.monotonic())
                    gained = attempt.size != len(attempt.order.checkpoint)
                    attempt.moved |= gained and attempt.source not in ("", source)
                    # A tree only grows, so a shorter text is of a search that has yet to catch up.
                    if not attempt.moved and (
                        job.kind in ("grow", "halfspaces") or len(content) >= attempt.size
                    ):
                        write_atomically(self.folder.checkpoint(job), content)
                        attempt.source, attempt.stamp, attempt.size = source, stamp, len(content)

    def _keep_fetching(self) -> None:
        while not self._over.wait(_FETCH_SECONDS):
            self._fetch_checkpoints()

    def _in_background(self, work: Callable[..., object], *arguments: object) -> None:
        """An error, such as a full disk, ends the run once the other threads have finished their writing."""
        try:
            work(*arguments)
        except Exception as error:
            self._errors.append(error)

    def _report(self, share_of_next: float = 0.0) -> None:
        if self._errors:
            raise PoolFailure(self._errors[0])
        self.progress(min(1.0, (self.ran + share_of_next) / self.total))

    def do(self, jobs: Iterable[Job]) -> None:
        """Run and record the jobs, until the stop is due. Only this thread gets signals, so it spreads."""
        ended, each = Stop(), partial(self._in_background, self._on_one_worker)
        with ThreadPoolExecutor(2) as threads:
            sending = threads.submit(sum, (1 for _ in Pool(self.pool.window).map(each, jobs, ended, False)))
            threads.submit(self._in_background, self._keep_fetching)
            try:
                while self.ran < self.total and not self.stop.due():
                    self._report()
                    if attempt := self._take_over():
                        self._on_all_workers(attempt)
                    elif wait([sending], 0.1).done:
                        sending.result()
                self._report()
                self._fetch_checkpoints()
            finally:
                ended.interrupted = True
                self._over.set()
