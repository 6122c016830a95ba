"""Independent runs of an experiment, and their mean with its standard error.

Run number i draws from the seed (seed, i) and BLAS is held to one thread, so the figures depend neither on
the workers nor on which other settings are run.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np

from shatter.model.blas import one_thread
from shatter.model.errors import LimitError
from shatter.model.limits import require_within
from shatter.runtime.arguments import whole_number
from shatter.runtime.options import checked_arguments
from shatter.runtime.stopping import Progress, Stop
from shatter.runtime.workers import Workers

_MOST_RUNS = 100_000

Setting = TypeVar("Setting")
Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Estimate:
    """A mean over runs. One run gives no spread, which is then None."""

    mean: float
    standard_error: float | None
    deviation: float | None

    @classmethod
    def of(cls, values: Sequence[float]) -> Self:
        if len(values) == 1:
            return cls(float(values[0]), None, None)
        deviation = float(np.std(values, ddof=1))
        return cls(float(np.mean(values)), deviation / math.sqrt(len(values)), deviation)

    def text(self, scale: float = 1.0, digits: int | None = None) -> str:
        """Mean ± standard error, to `digits` decimals, or else to two digits of the error."""
        mean, error = scale * self.mean, scale * (self.standard_error or 0)
        if digits is None and error > 1e-6:
            digits = max(0, 1 - math.floor(math.log10(error)))
        forms = (".4g", ".2g") if digits is None else (f".{digits}f",) * 2
        return f"{mean:{forms[0]}}" + ("" if self.standard_error is None else f" ± {error:{forms[1]}}")


@checked_arguments
def repeat(
    task: Callable[[Setting, int, np.random.Generator], Outcome | None],
    settings: Sequence[Setting],
    runs: int,
    *,
    seed: int,
    jobs: int | None = None,
    stop: Stop,
    progress: Progress | None = None,
) -> list[list[Outcome]]:
    """For each setting, `task(setting, run, rng)` of each run. A task returns None if it was stopped.

    Runs go round the settings, and a stop keeps the whole rounds, so all settings have equally many.
    """
    runs = whole_number("the number of runs", runs)
    require_within(runs, _MOST_RUNS, "runs")

    def attempt(turn: tuple[int, Setting], stop: Stop) -> Outcome | None:
        run, setting = turn
        return stop.unless_overdue(task, setting, run, np.random.default_rng([seed, run]))

    outcomes: list[Any] = []
    workers = Workers(jobs, stop, releases_gil=True)
    workers.start()  # one run may be long
    with one_thread():
        for outcome in workers.map(attempt, itertools.product(range(runs), settings)):
            outcomes.append(outcome)
            if progress:
                progress(len(outcomes) / (runs * len(settings)))
    done = next((place for place, outcome in enumerate(outcomes) if outcome is None), len(outcomes))
    done -= done % len(settings)
    if not done and stop.interrupted:
        raise KeyboardInterrupt
    if not done:
        raise LimitError("the timeout came before the first run had finished")
    return [outcomes[first : done : len(settings)] for first in range(len(settings))]
