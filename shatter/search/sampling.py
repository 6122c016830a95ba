"""Deciding random labellings one by one. Each has a seed of its own, so no result depends on the workers."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from shatter.certificates.realiser import Realiser
from shatter.checker.evaluator import Evaluator
from shatter.model.blas import one_thread
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.runtime.stopping import Stop, stopping
from shatter.runtime.workers import Workers
from shatter.search.decide import METHODS, decide
from shatter.search.margins.measuring import ceiling, log_margins
from shatter.search.margins.widening import widened
from shatter.search.obstacle import Obstacle
from shatter.search.question import Decision, Goal, Question, Run

_SECONDS = 2.0  # modelled, for one labelling by default
_TASK_SECONDS = 0.1
_USUAL_STEPS = 300  # for one labelling
_ROUND = 512  # tasks
_WORTH_SPREADING = 2.5  # seconds that seem to remain


@dataclass(frozen=True)
class _Task:
    """The labellings with these `numbers`, each with `budget` steps. `margin` asks to widen them."""

    network: Network
    points: Points
    numbers: range
    seed: int
    budget: int | None
    goal: Goal
    margin: bool


class Outcome(NamedTuple):
    """For one labelling. `rounding` is the obstacle of an answer that was withdrawn on raw data.
    `margin` has the widest margin that was found and its ceiling, if they were asked for."""

    is_realised: bool
    rounding: Obstacle | None = None
    margin: tuple[float, float] | None = None


def _labelling(seed: int, k: int, number: int) -> tuple[np.ndarray, int]:
    """The signs of the labelling with this number, and a seed for its search."""
    rng = np.random.default_rng([seed, k, number])
    return rng.choice(np.array([-1, 1], np.int8), k), int(rng.integers(2**63))


def _widest_margin(question: Question, found: Decision, stop: Stop) -> tuple[float, float] | None:
    cores = Realiser(found.certificate).cores(question.signs)
    assert cores is not None
    wide = Realiser(widened(question, cores, stop).certificate).cores(question.signs)
    margins = None if wide is None or stop.due() else log_margins(wide, question.points, question.signs)
    if margins is None:
        return None
    return float(np.exp2(margins.min())), ceiling(question.points, question.signs, margins)


def _work(task: _Task, stop: Stop) -> list[Outcome]:
    """For each labelling, or after a stop the first few."""
    evaluator = Evaluator(task.network, task.points)
    outcomes = []

    def decide_each() -> None:
        for number in task.numbers:
            signs, seed = _labelling(task.seed, len(task.points), number)
            run = Run(seed, 1, task.budget, stop, seconds=_SECONDS)
            question = Question(task.goal, evaluator, signs)
            found = decide(question, run)
            is_realised = found.tally.lower > 0
            margin = _widest_margin(question, found, stop) if task.margin and is_realised else None
            if (is_realised and not task.margin) or margin or not stop.due():
                outcomes.append(Outcome(is_realised, found.obstacle if found.is_rounded else None, margin))
            if stop.due():
                return

    stop.unless_overdue(decide_each)
    return outcomes[:]


def shatters_distinct_points(question: Question, run: Run) -> bool:
    """Whether one leaf gives all patterns to the points that are no repeats. If such a leaf is withdrawn
    for rounding, that becomes the question's obstacle."""
    one_leaf = [method for method in METHODS if {"shatter", "realise"} <= set(method.goals) and method.proves]
    # A proof may be sought for long and in vain, so most of a timeout is kept for the labellings.
    with stopping(max((run.stop.deadline - time.time()) / 4, 1e-3)) as brief:
        found = decide(question.on_rows(question.distinct_rows), replace(run, stop=brief), one_leaf)
    question.obstacle = found.obstacle if found.is_rounded else None
    return found.verdict == "shattered"


def consistent_labellings(question: Question, count: int, run: Run) -> Iterator[Outcome]:
    """As `try_labellings`, where the distinct points are known to be shattered. A labelling is then realised
    unless it gives two signs to a repeated point."""
    for number in range(count):
        if run.stop.due():
            return
        signs, _ = _labelling(run.seed, len(question.points), number)
        if np.array_equal(signs, signs[question.first_copies]):
            yield Outcome(True)
        else:
            # On raw data, the two points with opposite signs may be the same only after rounding.
            found = decide(Question("sample", question.evaluator, signs), run)
            yield Outcome(False, found.obstacle if found.is_rounded else None)


def try_labellings(
    question: Question, count: int, run: Run, goal: Goal = "sample", margin: bool = False
) -> Iterator[Outcome]:
    """For each of `count` random labellings in turn, whether it was realised. A stop ends them early."""
    from shatter.search.effort import Prices

    network, points = question.network, question.points
    prices = run.stop.unless_overdue(Prices.of, network, points)
    if prices is None:
        return
    size = 1 if margin else 1 + int(_TASK_SECONDS / (prices.leaf + _USUAL_STEPS * prices.step))
    workers = Workers(run.jobs, run.stop)
    began = time.monotonic()
    done = 0

    def is_long() -> bool:
        return (time.monotonic() - began) * (count - done) > _WORTH_SPREADING * done

    while done < count and not run.stop.due():
        batches = (range(first, min(first + size, count)) for first in range(done, count, size)[:_ROUND])
        tasks = [_Task(network, points, numbers, run.seed, run.budget, goal, margin) for numbers in batches]
        with one_thread(), contextlib.closing(workers.map(_work, tasks, is_long)) as results:
            for task, found in zip(tasks, results):
                yield from found
                done += len(found)
                if len(found) < len(task.numbers):
                    return
