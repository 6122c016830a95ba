"""The state of a run of `grow`: the best proof so far, and the effort left."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from shatter.checker.conclusion import Conclusion
from shatter.model.network import Network
from shatter.runtime.stopping import Progress, Stop

STEP_SECONDS = 1e-5
"""The modelled time of one step of the budget. The solvers' own steps differ in price."""


@dataclass
class Growing:
    """`seconds` is the budget and `spent` its used part, in modelled time, so no clock decides a result.

    No set of more than `ceiling` points is shattered. `improved` is called with each new `best`.
    """

    inputs: str
    best: Conclusion
    ceiling: int
    seconds: float
    rng: np.random.Generator
    jobs: int | None
    stop: Stop
    progress: Progress | None
    improved: Callable[[Conclusion], None]
    spent: float = 0.0
    began: float = field(default_factory=time.time)

    @property
    def network(self) -> Network:
        return self.best.network

    @property
    def left(self) -> float:
        return self.seconds - self.spent

    def over(self) -> bool:
        """Report progress, and say whether the ceiling, the budget or the deadline is reached."""
        self.report()
        settled = self.best.k >= self.ceiling and self.best.points.kind == self.inputs
        return settled or self.left <= 0 or self.stop.due()

    def report(self, pending: float = 0.0) -> None:
        """`pending` is the modelled time of work that is under way."""
        if self.progress and not self.stop.due():
            timed = (time.time() - self.began) / max(self.stop.deadline - self.began, 1e-9)
            self.progress(min(1.0, max(timed, (self.spent + pending) / self.seconds)))

    def _worth(self, proof: Conclusion) -> tuple[int, bool]:
        return proof.k, proof.points.kind == self.inputs

    def offer(self, proof: Conclusion | None) -> None:
        """Take a shattered set if it is larger, or as large and of the kind that was asked for."""
        if proof is not None and self._worth(proof) > self._worth(self.best):
            self.best = proof
            self.improved(proof)
