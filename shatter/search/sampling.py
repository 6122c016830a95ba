"""Trying random labellings one by one. Each has a seed of its own, so no result depends on the workers."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from shatter.checker.certificate import check_certificate
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.runtime.stopping import Overdue, Stop
from shatter.runtime.workers import one_thread
from shatter.search.effort import Effort
from shatter.search.refute.dependence import clash_refutation, first_copies
from shatter.search.separation import is_linear, linear_certificate
from shatter.search.tree.rounds import Workers
from shatter.search.tree.run import Run
from shatter.search.tree.solver import Solver
from shatter.search.tree.subtree import pack, with_solver

_STARTS, _SECONDS = 64, 2.0  # for one labelling by default; the seconds are modelled
_TASK_SECONDS, _USUAL_STEPS = 0.1, 300
_ROUND = 512
_WORTH_SPREADING = 2.5  # seconds that seem to remain


@dataclass(frozen=True)
class _Task:
    """The labellings with these `numbers`, each with `budget` steps. `problem` is from `pack`."""

    problem: bytes
    numbers: range
    seed: int
    budget: int | None


def _labelling(seed: int, k: int, number: int) -> tuple[np.ndarray, np.random.Generator]:
    """The signs of the labelling with this number, and the rest of its random stream."""
    rng = np.random.default_rng([seed, k, number])
    return rng.choice(np.array([-1, 1], np.int8), k), rng


def _is_realised(solver: Solver, signs: np.ndarray, effort: Effort, budget: int | None) -> bool:
    """Whether cores were found to which exact arithmetic gives these signs."""
    if is_linear(solver.network, solver.points):
        return check_certificate(linear_certificate(solver.network, solver.points, signs)).lower > 0
    steps = budget or solver.prices.steps(_SECONDS)
    for _ in range(budget or _STARTS):
        fit = solver.fitter.fit(solver.fitter.start(effort), signs, 0, effort)
        if fit and solver.solution(signs, fit, effort):
            return True
        if effort.spent >= steps or effort.stop.due():
            break
    return False


def _try_each(task: _Task, stop: Stop, solver: Solver) -> list[bool]:
    found, first = [], first_copies(solver.points)
    for number in task.numbers:
        signs, rng = _labelling(task.seed, len(first), number)
        hopeless = clash_refutation(first, signs)
        realised = not hopeless and _is_realised(solver, signs, Effort(rng, stop), task.budget)
        if stop.due() and not realised:
            break
        found.append(realised)
        if stop.due():
            break
    return found


def _work(task: _Task, stop: Stop) -> list[bool]:
    """The outcome for each labelling, or after a stop for the first few."""
    try:
        return with_solver(task.problem, partial(_try_each, task, stop), stop)
    except Overdue:
        return []


def consistent_labellings(first: np.ndarray, count: int, run: Run) -> Iterator[bool]:
    """As `try_labellings`, where the distinct points are known to be shattered. A labelling is then realised
    unless it gives two signs to a repeated point. `first` is from `first_copies`."""
    for number in range(count):
        if run.stop.due():
            return
        yield not clash_refutation(first, _labelling(run.seed, len(first), number)[0])


def try_labellings(network: Network, points: Points, count: int, run: Run) -> Iterator[bool]:
    """For each of `count` random labellings in turn, whether it was realised. A stop ends them early."""
    try:
        problem = run.stop.wait_for(pack, network, points, False)
        prices = with_solver(problem, lambda solver: solver.prices, run.stop)
    except Overdue:
        return
    size = 1 + int(_TASK_SECONDS / (prices.leaf + _USUAL_STEPS * prices.step))
    workers, began, done = Workers(run.jobs, run.stop), time.monotonic(), 0

    def is_long() -> bool:
        return (time.monotonic() - began) * (count - done) > _WORTH_SPREADING * done

    while done < count and not run.stop.due():
        firsts = range(done, count, size)[:_ROUND]
        tasks = [_Task(problem, range(n, min(n + size, count)), run.seed, run.budget) for n in firsts]
        with one_thread(), contextlib.closing(workers.run(_work, tasks, is_long)) as results:
            for task, found in zip(tasks, results):
                yield from found
                done += len(found)
                if len(found) < len(task.numbers):
                    return
