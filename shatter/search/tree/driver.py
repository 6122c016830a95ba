"""The tree search.

Open leaves are worked in rounds. A round gives each of the first few, in tree order, to one task with a fixed
quota of steps and the identities known so far, and takes the results in that order. So neither the number of
workers nor their speed can change the tree. A leaf on which every strategy failed waits until the others
are done, and is then tried harder.
"""

import contextlib
import math
import pickle
import time
from collections import deque

from shatter.certificates.encoding import encode_node
from shatter.checker.certificate import Path
from shatter.checker.rules.leaf import Refuting
from shatter.checker.rules.open import Open
from shatter.model import limits
from shatter.model.blas import one_thread
from shatter.runtime.kernels import compiling_clock
from shatter.runtime.slices import SLICE, SliceOver
from shatter.runtime.stopping import GRACE_SECONDS
from shatter.runtime.workers import Workers
from shatter.search.obstacle import Obstacle
from shatter.search.question import LONG_SECONDS, SHORT_SECONDS, Question, Run
from shatter.search.refute.identity_cache import IdentityCache
from shatter.search.tree.pins import choose_root
from shatter.search.tree.solver import Solver
from shatter.search.tree.subtree import Growth, Task, effort_at, grow_subtree, pack, shorter, with_solver

_QUOTA_SECONDS = 0.25  # of modelled work
_ROUND = 512
_WORTH_SPREADING = 2.5  # seconds that seem to remain
_DEFAULT_LEVELS = 2
_STUCK_KEPT = 10_000
_ROOM = limits.FILE_BYTES * 3 // 4
_STALLED = 100  # times as much is left as the second half of the search has settled
_OF_THIS_PROCESS = ("question", "tree", "run", "solver", "_workers", "_next_checkpoint")
_FIXED_BYTES = 10**6  # stands for the part of a checkpoint's time that does not grow with the tree


class Search:
    """Grows the tree of a question. `enumerating` keeps only refutations, and counts the other patterns.

    `realised` and `refuted` count the patterns that this search has settled under the pins, and `widest`
    is the path of its box with the most free points. Making a search and starting it may raise `Overdue`,
    which leaves the tree as it was.
    """

    def __init__(self, question: Question, run: Run, enumerating: bool = False) -> None:
        self.question = question
        self.tree = question.tree
        self.run = run
        self.complete = question.goal == "count"
        self.enumerating = enumerating
        self._problem = run.stop.wait_for(pack, question.network, question.points, enumerating)
        self.solver: Solver = with_solver(self._problem, lambda solver: solver, run.stop)
        seconds = run.seconds or LONG_SECONDS
        if self.solver.confirmer:
            seconds += 2 ** len(question.points) * self.solver.confirmer.pattern_seconds
        self.budget = run.budget or self.solver.prices.steps(seconds)
        self.pending: list[Path] = []
        self.stuck: list[Path] = []
        self.realised = self.refuted = self.spent = 0
        self.widest: Path | None = None
        self._identities = IdentityCache()
        self._room = _ROOM
        self._total = 1
        self._level = 0
        self._round: deque[Task] = deque()  # the tasks whose results are still to come
        self._seconds = 0.0  # of wall time in rounds, less compiling
        self._seconds_at_last_gain = 0.0
        self._history = [(0, 0)]  # the steps spent and the patterns settled, after each task
        self._seconds_per_byte = 0.0
        self._past_limits = False
        self._workers = Workers(run.jobs, run.stop)
        self._next_checkpoint = time.monotonic() + 1

    def _steps_left(self) -> int | None:
        """After so many, a node is given up. A lone question may finish a short node past its budget, and
        any node past the default one."""
        left = self.budget - self.spent
        if self.run.seconds is not None:
            return left
        return max(left, self.solver.prices.steps(SHORT_SECONDS)) if self.run.budget else None

    def _plant(self) -> None:
        """Choose the pins of an empty tree."""
        effort = effort_at((), self.run.seed, 0, self.run.stop)
        if self.run.budget:
            effort.limit_to(self._steps_left())
        with one_thread():
            pinned, solution = with_solver(
                self._problem, lambda solver: choose_root(solver, self.budget // 2, effort), self.run.stop
            )
        self.tree.pinned = pinned
        growth = Growth(spent=effort.spent, past_limits=effort.past_limits)
        growth.pending = growth.graft(pinned, solution, len(self.tree.points), True) if solution else [pinned]
        self._absorb(growth)

    def _survey(self) -> tuple[list[Path], int]:
        """The open leaves of a tree from an earlier run, and the bytes of its text."""
        nodes = self.tree.preorder()
        text_bytes = sum(len(encode_node(node)) + 2 for _, node in nodes)
        return [path for path, node in nodes if isinstance(node, Open)], text_bytes

    def _start(self) -> None:
        """Find the first open leaves."""
        if self.question.pattern is not None:
            path = tuple(enumerate(self.question.pattern.tolist()))
            self.tree.add(path, Open())
            self.pending = [path]
        elif self.enumerating:
            self.pending = [()]
        elif self.tree.nodes or self.tree.pinned:
            self.pending, text_bytes = self.run.stop.wait_for(self._survey)
            self._room -= text_bytes
        else:
            self._plant()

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
        self.realised += growth.realised
        self.refuted += growth.refuted
        self.spent += growth.spent
        self._room -= growth.text_bytes
        self._history.append((self.spent, self.realised + self.refuted))
        self.question.seconds += growth.spent * self.solver.prices.step
        if growth.stuck and len(self.stuck) < _STUCK_KEPT:
            self._set_aside(growth.stuck)

    def _set_aside(self, stuck: list[Path]) -> None:
        """Leaves that resisted wait until the others are done."""
        if self.run.patience is not None and not self.question.resisting:
            self.budget = min(self.budget, 2 * self.spent + self.solver.prices.steps(self.run.patience))
        self.stuck += stuck
        self.question.resisting.update(dict.fromkeys(stuck))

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

    def _subject(self) -> tuple[object, ...]:
        points = self.tree.points
        return self.tree.network, points.kind, points.numbers.tolist(), points.thresholds, self.question.goal

    def _pause_if_due(self) -> None:
        """End a batch's slice with all that is needed to go on as if it had not ended."""
        this = SLICE.get()
        if this and (self.run.checkpoint or self.enumerating) and this.is_over():
            if self.run.checkpoint:
                self.run.checkpoint(self.tree)
            own = {name: value for name, value in vars(self).items() if name not in _OF_THIS_PROCESS}
            notes = self.question.seconds, self.question.resisting
            this.search = pickle.dumps((self._subject(), own, self.tree.pinned, self.tree.nodes, notes))
            raise SliceOver

    def _unpause(self) -> bool:
        """Whether the last slice left the state of this very search, which is then taken up."""
        this = SLICE.get()
        if not (this and this.search):
            return False
        subject, own, pinned, nodes, notes = pickle.loads(this.search)
        if subject != self._subject():
            return False
        vars(self).update(own)
        self.tree.pinned, self.tree.nodes = pinned, nodes
        self.question.seconds, self.question.resisting = notes
        return True

    def _plan_round(self) -> None:
        self.pending.sort(key=lambda path: [sign for _, sign in path])
        paths, self.pending = self.pending[:_ROUND], self.pending[_ROUND:]
        quota = min(self.solver.prices.steps(_QUOTA_SECONDS), self.budget - self.spent)
        identities = tuple(self._identities.known)
        limit = self._steps_left()
        self._round = deque(
            Task(self._problem, path, self.run.seed, self._level, quota, self.complete, identities, limit)
            for path in paths
        )

    def _is_long(self) -> bool:
        return self._seconds * (1 - self._share()) > _WORTH_SPREADING * self._share()

    def _work_round(self) -> None:
        began = time.monotonic() - self._seconds
        results = self._workers.map(grow_subtree, list(self._round), self._is_long)
        with one_thread(), compiling_clock() as compiling, contextlib.closing(results):
            for growth in results:
                self._round.popleft()
                self._absorb(growth)
                self._seconds = time.monotonic() - began - compiling()
                if growth.realised or growth.refuted:
                    self._seconds_at_last_gain = self._seconds
                if self._over():
                    break
                self._pause_if_due()
                self._report()
        self._seconds = time.monotonic() - began - compiling()

    def _has_stalled(self) -> bool:
        """Whether the second half of the steps settled next to nothing of what is left."""
        settled = self.realised + self.refuted
        at_half = max(patterns for spent, patterns in self._history if 2 * spent <= self.spent)
        return _STALLED * (settled - at_half) < self._total - settled

    def _obstacle(self) -> Obstacle:
        if self._room <= 0 or (self._past_limits and not self.realised):
            return Obstacle("size")
        has_resisted = any(path not in self.tree.nodes for path in self.question.resisting)
        if not self.pending or (has_resisted and self._has_stalled()):
            return Obstacle("resistance")
        # One pattern is settled all at once, and a short search says little about its rate.
        stalled = self._total > 1 and self.question.seconds > 1 and self._has_stalled()
        if self.run.stop.due():
            # A task that the stop cuts off reports no steps, so the clock counts too.
            is_idle = self._total > 1 and self._seconds > max(1, 2 * self._seconds_at_last_gain)
            return Obstacle("time", stalled=stalled or is_idle)
        return Obstacle("budget", stalled=stalled) if self.spent >= self.budget else Obstacle("resistance")

    def run_to_end(self) -> None:
        """Work until the question is settled or the effort runs out."""
        if not self._unpause():
            self._start()
            k = len(self.tree.points)
            self._total = self.realised + self.refuted + sum(1 << (k - len(path)) for path in self.pending)
        levels = math.inf if self.run.budget else _DEFAULT_LEVELS
        while not self._over() and (self._round or self.pending or (self.stuck and self._level < levels)):
            if not self._round and not self.pending:
                self.pending, self.stuck = self.stuck, []
                self._level += 1
            if not self._round:
                self._plan_round()
            self._work_round()
        self.pending += [task.path for task in self._round]
        self.question.obstacle = self._obstacle() if self.pending or self.stuck else None
