"""The state of a run of `grow`: the best proof so far, the file that keeps it, and the effort left."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from shatter.inputs.notation import describe
from shatter.proofs.check import check
from shatter.proofs.result import KIND_WORDS, Result
from shatter.runtime.atomic import PathLike, require_writable
from shatter.runtime.stopping import Progress, Stop
from shatter.trusted.certificate import Certificate
from shatter.trusted.errors import InputError
from shatter.trusted.network import Network
from shatter.trusted.points import KINDS
from shatter.trusted.reading import read_certificate

T = TypeVar("T")

STEP_SECONDS = 1e-5
"""The modelled time of one step of the budget. The solvers' own steps differ in price."""


def unless_stopped(work: Callable[[], T], stop: Stop) -> T | None:
    """The result of work that cannot be cut short, or None if the stop comes first and it is left behind."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    if not stop.due():
        threading.Thread(target=run, daemon=True).start()
    while not future.done() and not stop.due():
        wait([future], 0.05)
    return future.result() if future.done() else None


class Keeper:
    """The file `out`. It is only ever replaced by a proof of a larger set, whoever wrote it."""

    def __init__(self, out: PathLike, network: Network, inputs: str) -> None:
        require_writable(out)
        self.out, self.network, self.inputs = out, network, inputs
        self.k = 0
        self._seen: tuple[int, int] | None = None

    def _stamp(self) -> tuple[int, int] | None:
        if not os.path.isfile(self.out) or not os.path.getsize(self.out):
            return None
        status = os.stat(self.out)
        return status.st_ino, status.st_mtime_ns

    def _fault(self, certificate: Certificate) -> str | None:
        if certificate.network != self.network:
            return f"it is for {describe(certificate.network)}"
        if KINDS.index(certificate.points.kind) > KINDS.index(self.inputs):
            return f"its points are {KIND_WORDS[certificate.points.kind]}"
        if certificate.points.has_thresholds or certificate.verdict != "shattered":
            return "it does not shatter its points at zero thresholds"
        return None

    def look(self, stop: Stop) -> Result | None:
        """Check the file if it has changed. Raises if it holds anything but an earlier answer."""
        if (stamp := self._stamp()) == self._seen or stamp is None:
            self._seen, self.k = stamp, self.k if stamp else 0
            return None

        def checked() -> Result:
            certificate = read_certificate(self.out)
            if fault := self._fault(certificate):
                raise InputError(fault)
            return check(certificate)

        try:
            found = unless_stopped(checked, stop)
        except InputError as error:
            raise InputError(f"will not replace {self.out}: {error}") from None
        if found:
            self._seen, self.k = stamp, found.k
        return found

    def keep(self, result: Result, stop: Stop) -> None:
        self.look(stop)
        if self._stamp() == self._seen and result.k >= self.k:
            result.save(self.out)
            self._seen, self.k = self._stamp(), result.k


@dataclass
class Hunt:
    """`seconds` is the budget and `spent` its used part, in modelled time, so no clock decides a result."""

    inputs: str
    best: Result
    ceiling: int
    seconds: float
    rng: np.random.Generator
    jobs: int | None
    stop: Stop
    progress: Progress | None = None
    keeper: Keeper | None = None
    spent: float = 0.0
    began: float = field(default_factory=time.time)

    @property
    def network(self) -> Network:
        return self.best.network

    @property
    def left(self) -> float:
        return self.seconds - self.spent

    def over(self) -> bool:
        self.report()
        settled = self.best.k >= self.ceiling and self.best.points.kind == self.inputs
        return settled or self.left <= 0 or self.stop.due()

    def report(self, pending: float = 0.0) -> None:
        if self.progress and not self.stop.due():
            timed = (time.time() - self.began) / max(self.stop.deadline - self.began, 1e-9)
            self.progress(min(1.0, max(timed, (self.spent + pending) / self.seconds)))

    def offer(self, result: Result | None) -> None:
        """Take a checked, shattered set if it is larger, or as large and of the kind that was asked for."""
        if result is None:
            return
        new, old = ((each.k, each.points.kind == self.inputs) for each in (result, self.best))
        if new > old:
            self.best = result
            self.save()

    def save(self) -> None:
        if self.keeper:
            self.keeper.keep(self.best, self.stop)
