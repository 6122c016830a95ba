"""The one tree search behind `verify`, `realise` and `count`.

Open leaves are worked in rounds. A round gives each of the first few, in tree order, to one task with a fixed
quota of steps and the identities known so far, and takes the results in that order. So neither the number of
workers nor their speed can change the tree. A leaf on which every strategy failed waits until the others
are done, and is then tried harder.
"""

import contextlib
import math
import time
from collections import deque
from collections.abc import Iterable

from shatter.certificates.partial_tree import Cause, Tree
from shatter.checker.certificate import Path
from shatter.checker.rules.leaf import Refuting
from shatter.model import limits
from shatter.runtime.stopping import GRACE_SECONDS
from shatter.runtime.workers import one_thread
from shatter.search.refute.identity_cache import IdentityCache
from shatter.search.tree.pins import choose_root
from shatter.search.tree.rounds import Workers
from shatter.search.tree.run import Run
from shatter.search.tree.solver import Solver
from shatter.search.tree.subtree import Growth, Task, effort_at, grow_subtree, pack, shorter, with_solver

_DEFAULT_SECONDS = 120.0  # of modelled work, as are the quotas
_QUOTA_SECONDS = 0.25
_ROUND = 512
_WORTH_SPREADING = 2.5  # seconds that seem to remain
_DEFAULT_LEVELS = 2
_STUCK_KEPT = 10_000
_ROOM = limits.FILE_BYTES * 3 // 4
_FIXED_BYTES = 10**6  # stands for the part of a checkpoint's time that does not grow with the tree


class Search:
    """Grows a tree. `complete` goes on past refutations; `enumerating` keeps only those and counts the rest.

    `realised` and `refuted` count the patterns that this search has settled under the pins, and `widest`
    is the path of its box with the most free points. Making a search and planting it may raise `Overdue`,
    which leaves the tree as it was.
    """

    def __init__(self, tree: Tree, run: Run, complete: bool = False, enumerating: bool = False) -> None:
        self.tree, self.run, self.complete, self.enumerating = tree, run, complete, enumerating
        self._problem = run.stop.wait_for(pack, tree.network, tree.points, enumerating)
        self.solver: Solver = with_solver(self._problem, lambda solver: solver, run.stop)
        walk = 2 ** len(tree.points) * self.solver.confirmer.pattern_seconds if self.solver.confirmer else 0
        self.budget = run.budget or self.solver.prices.steps(_DEFAULT_SECONDS + walk)
        self.pending: list[Path] = []
        self.stuck: list[Path] = []
        self.realised = self.refuted = self.spent = 0
        self.widest: Path | None = None
        self._identities, self._room, self._total = IdentityCache(), _ROOM, 1
        self._seconds_per_byte, self._past_limits = 0.0, False
        self._workers, self._next_checkpoint = Workers(run.jobs, run.stop), time.monotonic() + 1

    def plant(self) -> None:
        """Choose the pins of an empty tree."""
        effort, growth = effort_at((), self.run.seed, 0, self.run.stop), Growth()
        with one_thread():
            self.tree.pinned, solution = with_solver(
                self._problem, lambda solver: choose_root(solver, self.budget // 2, effort), self.run.stop
            )
        pinned = self.tree.pinned
        growth.pending = growth.graft(pinned, solution, len(self.tree.points), True) if solution else [pinned]
        growth.spent, growth.past_limits = effort.spent, effort.past_limits
        self._absorb(growth)

    def adopt(self, paths: Iterable[Path], text_bytes: int = 0) -> None:
        """Take these open leaves as the work to do, in a certificate that already has this size."""
        self.pending += paths
        self._room -= text_bytes

    def _absorb(self, growth: Growth) -> None:
        for path, node in growth.nodes.items():
            if self.enumerating and isinstance(node, Refuting):
                self.tree.add(path, node)
            self.tree.nodes[path] = node
        for accepted in growth.identities:
            self._identities.add(accepted)
        self._past_limits |= growth.past_limits
        self.widest = shorter(self.widest, growth.widest)
        self.pending += growth.pending
        self.stuck += growth.stuck if len(self.stuck) < _STUCK_KEPT else []
        self.realised, self.refuted = self.realised + growth.realised, self.refuted + growth.refuted
        self.spent, self._room = self.spent + growth.spent, self._room - growth.text_bytes

    def _saving_seconds(self) -> float:
        """What saving the tree would take now, going by the last checkpoint. A large one must start early."""
        return self._seconds_per_byte * (_ROOM - self._room + _FIXED_BYTES)

    def _over(self) -> bool:
        if time.time() + self._saving_seconds() > self.run.stop.deadline + GRACE_SECONDS:
            self.run.stop.deadline = min(self.run.stop.deadline, time.time())
        ended = self.refuted and not self.complete
        return bool(ended) or self.spent >= self.budget or self._room <= 0 or self.run.stop.due()

    def _share(self) -> float:
        """How far along the run is: it ends when the patterns, the budget or the time run out."""
        return max((self.realised + self.refuted) / self._total, self.spent / self.budget)

    def _report(self) -> None:
        if self.run.progress:
            self.run.progress(min(1.0, self._share()))
        in_time = time.time() + self._saving_seconds() < self.run.stop.deadline
        if self.run.checkpoint and in_time and (began := time.monotonic()) >= self._next_checkpoint:
            self.run.checkpoint(self.tree)
            seconds = time.monotonic() - began
            self._seconds_per_byte = seconds / (_ROOM - self._room + _FIXED_BYTES)
            self._next_checkpoint = time.monotonic() + max(2.0, 20 * seconds)

    def _round(self, level: int, began: float) -> None:
        self.pending.sort(key=lambda path: [sign for _, sign in path])
        paths, self.pending = self.pending[:_ROUND], self.pending[_ROUND:]
        quota = min(self.solver.prices.steps(_QUOTA_SECONDS), self.budget - self.spent)
        identities = tuple(self._identities.known)
        tasks = [
            Task(self._problem, path, self.run.seed, level, quota, self.complete, identities)
            for path in paths
        ]
        unfinished = deque(paths)

        def is_long() -> bool:
            return (time.monotonic() - began) * (1 - self._share()) > _WORTH_SPREADING * self._share()

        with contextlib.closing(self._workers.run(grow_subtree, tasks, is_long)) as results:
            for growth in results:
                unfinished.popleft()
                self._absorb(growth)
                if self._over():
                    break
                self._report()
        self.pending += unfinished

    def _cause(self) -> Cause:
        if self._room <= 0 or (self._past_limits and not self.realised):
            return "size"
        if self.run.stop.due():
            return "time"
        return "budget" if self.pending and self.spent >= self.budget else "resistance"

    def finish(self) -> None:
        """Work until the question is settled or the effort runs out."""
        k, level, began = len(self.tree.points), 0, time.monotonic()
        self._total = self.realised + self.refuted + sum(1 << (k - len(path)) for path in self.pending)
        levels = math.inf if self.run.budget else _DEFAULT_LEVELS
        while not self._over() and (self.pending or (self.stuck and level < levels)):
            if not self.pending:
                self.pending, self.stuck, level = self.stuck, [], level + 1
            with one_thread():
                self._round(level, began)
        self.tree.stopped_by = self._cause() if self.pending or self.stuck else None
