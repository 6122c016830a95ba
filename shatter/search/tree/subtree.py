"""The unit of work: one subtree, grown depth first from its own seed until its quota of steps is spent."""

import hashlib
import pickle
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from shatter.certificates.encoding import encode_node
from shatter.checker.certificate import Node, Path, Split, signs_of
from shatter.checker.rules.identity import Identity
from shatter.checker.rules.leaf import Realising, Refuting
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.runtime.stopping import Overdue, Stop
from shatter.search.effort import Effort
from shatter.search.refute.identity_cache import Accepted, IdentityCache, accepted_at
from shatter.search.tree.solver import Solution, Solver
from shatter.search.tree.strategies import solve

T = TypeVar("T")

_LAST_SOLVER = threading.local()


@dataclass(frozen=True)
class Task:
    """`problem` is from `pack`. With `complete`, the subtree goes on past a refutation.

    No new node is begun after `quota` steps. With a `limit`, a node is given up after so many.
    """

    problem: bytes
    path: Path
    seed: int
    level: int
    quota: int
    complete: bool
    identities: tuple[Accepted, ...]
    limit: int | None = None


def shorter(a: Path | None, b: Path | None) -> Path | None:
    """The shorter path, or the first of two as long. None stands for no path."""
    return a if b is None or (a is not None and len(a) <= len(b)) else b


@dataclass
class Growth:
    """What a task found. Every leaf in `nodes` was accepted by exact arithmetic.

    `realised` counts patterns in boxes. When enumerating, `nodes` holds refutations only.
    """

    nodes: dict[Path, Node] = field(default_factory=dict)
    pending: list[Path] = field(default_factory=list)
    stuck: list[Path] = field(default_factory=list)
    identities: list[Accepted] = field(default_factory=list)
    widest: Path | None = None
    realised: int = 0
    refuted: int = 0
    spent: int = 0
    text_bytes: int = 0
    past_limits: bool = False

    def graft(self, path: Path, solution: Solution, k: int, keep: bool) -> list[Path]:
        """Add the solution's splits and leaf below `path`, and return the siblings that they open."""
        siblings = []
        for point, sign in solution.splits:
            if keep:
                self.nodes[path] = Split(point)
            siblings.append((*path, (point, -sign)))
            path = (*path, (point, sign))
        if isinstance(solution.leaf, Realising):
            self.realised += 1 << (k - len(path))
            self.widest = shorter(self.widest, path)
        elif isinstance(solution.leaf, Refuting):
            self.refuted += 1 << (k - len(path))
        else:
            raise TypeError("a strategy must settle all the patterns of its leaf")
        if keep or self.refuted:
            self.nodes[path] = solution.leaf
            self.text_bytes += len(encode_node(solution.leaf)) + 50 * len(siblings) + 2
        return siblings


def pack(network: Network, points: Points, enumerating: bool) -> bytes:
    """A problem as one small value, which any backend can send and a worker can recognise again."""
    return pickle.dumps((network, points.kind, points.numbers, points.thresholds, enumerating))


def _unpack(problem: bytes) -> Solver:
    network, kind, rows, thresholds, enumerating = pickle.loads(problem)
    return Solver(network, Points(kind, network.shape, rows, thresholds), enumerating)


def with_solver(problem: bytes, work: Callable[[Solver], T], stop: Stop) -> T:
    """Call `work` with the solver for a packed problem, or raise `Overdue`.

    A solver has its own workspace. So each calling thread keeps its last one, unless work that was left
    behind may still be using it.
    """
    known, solver = vars(_LAST_SOLVER).pop("kept", (None, None))
    if known != problem:
        solver = stop.wait_for(_unpack, problem)
    result = stop.wait_for(work, solver)
    _LAST_SOLVER.kept = problem, solver
    return result


def effort_at(path: Path, seed: int, level: int, stop: Stop) -> Effort:
    """A fresh count of effort for one node. Its seed comes from the path, so no worker's history affects
    it."""
    digest = hashlib.sha256(repr((seed, level, path)).encode()).digest()
    return Effort(np.random.default_rng(list(digest)), stop, level)


def grow_subtree(task: Task, stop: Stop) -> Growth:
    """What the task finds. If it is overdue, its path is handed back as it came."""
    try:
        return with_solver(task.problem, lambda solver: _grow(solver, task, stop), stop)
    except Overdue:
        return Growth(pending=[task.path])


def _grow(solver: Solver, task: Task, stop: Stop) -> Growth:
    """Warm starts stay inside the task, so its result depends on nothing else."""
    effort = effort_at(task.path, task.seed, task.level, stop)
    effort.limit_to(task.limit)
    k = len(solver.points)
    growth = Growth()
    confirming = 0
    identities = IdentityCache(task.identities)
    stack: list[tuple[Path, np.ndarray | None]] = [(task.path, None)]
    while stack and effort.spent + confirming < task.quota and not stop.due():
        path, warm = stack.pop()
        signs = signs_of(path, k)
        again = solver.refute(signs, identities.proposals(signs), effort)
        solution = again or solve(solver, signs, warm, effort, task.complete)
        if solution is None:
            (growth.pending if effort.stop.due() else growth.stuck).append(path)
            continue
        stack += [
            (sibling, solution.state) for sibling in growth.graft(path, solution, k, not solver.confirmer)
        ]
        if solver.confirmer:
            confirming = solver.prices.steps(growth.realised * solver.confirmer.pattern_seconds)
        if growth.refuted and not task.complete:
            break
        if isinstance(solution.leaf, Identity) and not again:
            growth.identities.append(accepted_at(solution.leaf, signs))
            identities.add(growth.identities[-1])
    growth.pending += [path for path, _ in stack]
    growth.spent, growth.past_limits = effort.spent, effort.past_limits
    return growth
