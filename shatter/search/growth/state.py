"""The state of a run of `grow`: the best proof so far, the file that keeps it, and the effort left."""

import time
from dataclasses import dataclass, field

import numpy as np

from shatter.commands.output import ProofFile
from shatter.commands.result import Result
from shatter.model.network import Network
from shatter.runtime.stopping import Progress, Stop

STEP_SECONDS = 1e-5
"""The modelled time of one step of the budget. The solvers' own steps differ in price."""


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
    file: ProofFile | None = None
    spent: float = 0.0
    began: float = field(default_factory=time.time)

    @property
    def network(self) -> Network:
        return self.best.network

    @property
    def left(self) -> float:
        return self.seconds - self.spent

    def over(self) -> bool:
        """Report progress, and say whether the `ceiling` on k, the budget or the deadline is reached."""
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

    def save(self, final: bool = False) -> None:
        if self.file:
            self.file.offer(self.best.as_proof(), final)
