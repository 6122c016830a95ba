"""Which job runs where.

A job runs on one worker at a time, slice after slice. Once at least half of the workers have nothing to do,
the driver runs the rest of a long search itself, and so sends its subtrees to all of them.
"""

import itertools
import math
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from shatter.batches.answers import saves_on_the_way
from shatter.batches.folder import Checkpoints, Folder, read_or_empty
from shatter.batches.job import Job, Outcome
from shatter.batches.perform import SLICED, Order, Reply, perform
from shatter.runtime.backends import Backend, BackendFailure
from shatter.runtime.processes import Lost, pack_call
from shatter.runtime.stopping import Progress, Stop
from shatter.runtime.workers import in_threads, unlimited_threads
from shatter.search.tree.subtree import grow_subtree

_SECONDS_BEFORE_SPREADING = 0.5  # a job that ends sooner would not repay starting the other workers


@dataclass
class Run:
    """Runs `total` jobs, whose input files are relative to `inputs`. `ran` counts those recorded so far."""

    inputs: Path
    folder: Folder
    checkpoints: Checkpoints
    backend: Backend
    total: int
    stop: Stop
    progress: Progress
    ran: int = 0
    _for_driver: list[Order] = field(default_factory=list)
    _over: threading.Event = field(default_factory=threading.Event)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def _is_wanted(self) -> bool:
        return not (self._over.is_set() or self.stop.due())

    def _half_are_idle(self) -> bool:
        return 2 * (self.total - self.ran - len(self._for_driver)) <= self.backend.size

    def _should_spread(self, order: Order) -> bool:
        """A job that has used a tenth of its timeout stays on its worker, so that timeouts do not add up."""
        job = order.job
        if order.jobs == self.backend.size:
            return False
        if "spread" in job.arguments:
            return job.arguments["spread"]
        is_young = order.spent < (job.timeout or math.inf) / 10
        return job.kind in SLICED and is_young and self._half_are_idle() and not self._for_driver

    def _needs_a_trial(self, job: Job) -> bool:
        """Whether a first slice on one worker has to show that the job is a long search.

        A count that is told to spread needs none if workers are idle. One of half-spaces never does, since it
        might refuse to start on one core.
        """
        if "spread" in job.arguments and job.command == "count":
            return job.kind == "count" and not self._half_are_idle()
        return job.kind in SLICED

    def _next_order(self, order: Order, work: Callable[[], Reply]) -> Order | None:
        """Do a slice and keep what it gives. Returns None once the job has its record."""
        try:
            reply = work()
        except (CancelledError, BackendFailure):
            raise
        except Lost as lost:
            reply = Reply(Outcome(lost.args[0], message=str(lost)))
        except Exception as error:
            reply = Reply(Outcome("error", message=f"{type(error).__name__}: {error}"))
        self.checkpoints.keep(order.job, reply.saved)
        if reply.outcome is None:
            saved = order.saved if reply.search else self.checkpoints.read(order.job)
            return replace(order, saved=saved, spent=reply.spent, search=reply.search)
        self.folder.save(order.job, reply.outcome)
        with self._lock:
            self.ran += 1
        return None

    def _slice_on_a_worker(self, order: Order) -> Reply:
        seconds = None
        if self._should_spread(order):
            seconds = 0.0 if "spread" in order.job.arguments else _SECONDS_BEFORE_SPREADING
        call = pack_call(perform, replace(order, seconds=seconds))
        return self.backend.call(call, order.time_left + order.job.grace, self._is_wanted)

    def _on_one_worker(self, job: Job) -> None:
        """Run the job until it has its record, or is left for the driver."""
        files = {key: read_or_empty(self.inputs / job.arguments[key]) for key in job.files}
        # A count of half-spaces runs on threads, which can have this machine's spare cores from the start.
        has_threads = job.kind == "halfspaces" and self.backend.is_local
        jobs = max(1, self.backend.size // self.total) if has_threads else 1
        order: Order | None = Order(job, files, jobs=jobs)
        if job.kind != "verify" or saves_on_the_way(job):  # a grid may have a million quick constructions
            order = Order(job, files, self.checkpoints.read(job), self.checkpoints, jobs=jobs)
        while order:
            with self._lock:
                if self._should_spread(order) and (order.spent or not self._needs_a_trial(job)):
                    self._for_driver.append(order)
                    return
            order = self._next_order(order, partial(self._slice_on_a_worker, order))

    def _on_all_workers(self, order: Order) -> None:
        order = replace(order, jobs=self.backend.size, seconds=math.inf)
        if order.job.kind in ("verify", "count"):
            self.backend.warm_up(grow_subtree.__module__)
        if self._next_order(order, partial(perform, order, self._report)):
            self.stop.interrupted = True  # nothing else ends this slice early

    def _report(self, share_of_next: float = 0.0) -> None:
        self.progress(min(1.0, (self.ran + share_of_next) / self.total))

    def do(self, jobs: Iterable[Job]) -> None:
        """Run and record the jobs, until the stop is due. Only this thread gets signals, so it spreads."""
        jobs = itertools.takewhile(lambda _: self._is_wanted(), jobs)
        self._report()
        with unlimited_threads() as threads:
            try:
                for _ in in_threads(threads, self._on_one_worker, jobs, lambda: self.backend.size, False):
                    while self._for_driver and self._half_are_idle() and self._is_wanted():
                        self._on_all_workers(self._for_driver[0])
                        del self._for_driver[0]
                    self._report()
            finally:
                self._over.set()
