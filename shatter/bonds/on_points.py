"""Attempts at one bond, for any family and points."""

import bisect
import contextlib
import math
import time
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from shatter.bonds.narrowing import Ends
from shatter.capacity.proving.upper import dim_ceiling
from shatter.certificates.partial_tree import Tree
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.identity import Identity
from shatter.checker.rules.leaf import Leaf
from shatter.commands.result import Result
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.runtime.stopping import Overdue, Stop
from shatter.search.bonds import BondQuestion
from shatter.search.effort import Effort, Prices
from shatter.search.refute.dependence import (
    clash_refutation,
    first_copies,
    parity_identity,
    repeat_refutation,
)
from shatter.search.refute.spans import span_leaf
from shatter.search.refute.squares import square_leaf
from shatter.search.separation import linear_certificate
from shatter.search.shortcuts import settled_by, settled_outright
from shatter.search.trained import Training
from shatter.search.tree.driver import Search
from shatter.search.tree.run import Run
from shatter.search.tree.solver import Solver
from shatter.search.tree.strategies import solve

_SECONDS = 4.0  # of modelled search at one bond
_LONGEST = 20.0  # seconds on the clock for one tree by default, since a node may run far past its budget
_FEWEST_STEPS = 2000  # with which a search is worth starting
_MOST_PARITY_NUMBERS = 20_000  # in factors whose parity is examined, in exact arithmetic
_PAST_DIM = 12  # points; each one doubles the number of boxes
_MOST_ENTRIES = 64  # of a tensor for which the points are written out in full
_BALL_SHARE = 0.6  # of dim, past which a ball mostly fails, and slowly
_LIKELY_BONDS = (2, 4)
_FEW_POINTS = 40  # among which a search may find a refutation, however many they are for the network


@dataclass
class _Ration(Stop):
    """Also falls due with `outer`, and once `effort` has spent `steps`."""

    outer: Stop = field(default_factory=Stop)
    effort: Effort | None = None
    steps: int = 0

    def due(self) -> bool:
        return super().due() or self.outer.due() or bool(self.effort and self.effort.spent >= self.steps)


def _steps(network: Network, points: Points, run: Run) -> int:
    """The solver steps for one bond, or 0 if the default allows too few to be of use."""
    steps = Prices.of(network, points).steps(_SECONDS)
    return run.budget or (steps if steps >= _FEWEST_STEPS else 0)


def pattern_leaf(network: Network, points: Points, pattern: np.ndarray, run: Run) -> Leaf | None:
    """A leaf that realises or refutes one pattern, from the strategies of the tree search."""
    if not (steps := _steps(network, points, run)):
        return None
    effort = Effort(np.random.default_rng(run.seed), run.stop)
    effort.stop, solver = _Ration(outer=run.stop, effort=effort, steps=steps), Solver(network, points)
    while not effort.stop.due():
        if solution := solve(solver, pattern, None, effort):
            return solution.leaf
        effort.level += 1
    return None


def _linear_identity(points: Points, pattern: np.ndarray) -> Identity | None:
    """Why no tensor gives the pattern: a repeated point with both signs; or, for a small tensor, that no
    hyperplane separates the points."""
    if refutation := clash_refutation(first_copies(points), pattern):
        return refutation[1]
    entries = math.prod(points.shape)
    if points.kind == "indices" or entries > _MOST_ENTRIES:
        return None
    blocks = (points.rows[:, span] for span in points.spans)
    rows = reduce(lambda a, b: (a[:, :, None] * b[:, None]).reshape(len(a), -1), blocks)
    linear, flat = Network(((0,),), (0,), (entries,)), Points("dense", (entries,), rows, points.thresholds)
    return next((x for x in linear_certificate(linear, flat, pattern).tree if isinstance(x, Identity)), None)


def _result(tree: Tree | None) -> Result | None:
    found = tree and Result(*tree.certificate(), 0.0)
    return found if found and found.verdict != "undecided" else None


@dataclass(frozen=True)
class PointAttempts:
    """The ways to prove or refute one bond for a question about points, and the order in which to try
    them."""

    question: BondQuestion
    run: Run

    def _first_with_room(self, ceiling: int, k: int) -> int:
        """The least bond at which dim may reach k. One leaf cannot free more points than that."""
        bonds = range(1, ceiling + 1)
        return 1 + bisect.bisect_left(
            bonds[:-1], k, key=lambda r: dim_ceiling(self.question.network(r)).value
        )

    def _empty(self, bond: int) -> Tree:
        return Tree(Evaluator(self.question.network(bond), self.question.points))

    def _by_rank(self, bond: int) -> Result | None:
        return _result(settled_by("rank", self._empty(bond), self.run))

    def _by_ball(self, bond: int) -> Result | None:
        return _result(settled_by("ball", self._empty(bond), self.run))

    def _outright(self, bond: int) -> Result | None:
        return _result(settled_outright(self._empty(bond), self.run, "verify"))

    def _tree(self, bond: int) -> Result | None:
        network, points = self.question.network(bond), self.question.points
        if len(points) > max(_FEW_POINTS, dim_ceiling(network).value + _PAST_DIM):
            return None
        if not (steps := _steps(network, points, self.run)):
            return None
        run, tree = replace(self.run, budget=steps, progress=None), Tree(Evaluator(network, points))
        if not self.run.budget:
            run = replace(run, jobs=1, stop=_Ration(time.time() + _LONGEST, outer=run.stop))
        with contextlib.suppress(Overdue):
            search = Search(tree, run)
            search.plant()
            search.finish()
        return _result(tree)

    def forbidden(self, bond: int) -> Result | None:
        """Refute the pattern by a square, by a span, or by parity."""
        question, network = self.question, self.question.network(bond)
        assert question.pattern is not None
        asked = network, question.points, question.pattern
        few = question.points.kind == "indices" or question.points.numbers.size <= _MOST_PARITY_NUMBERS
        square = square_leaf(
            Evaluator(network, question.points), np.flatnonzero(question.pattern < 0).tolist()
        )
        leaf = square or span_leaf(*asked) or (parity_identity(*asked) if few else None)
        return question.settled_by(network, leaf) if leaf else None

    def _no_tensor(self, bond: int) -> Result | None:
        """Refute the labels for every tensor at once."""
        assert self.question.pattern is not None
        leaf = _linear_identity(self.question.points, self.question.pattern)
        return self.question.settled_by(self.question.network(bond), leaf) if leaf else None

    def _trained(self, bond: int) -> Result | None:
        question, network = self.question, self.question.network(bond)
        assert question.pattern is not None
        training = Training(Evaluator(network, question.points), question.pattern, self.run, [network])
        leaf = training.propose(math.inf if self.run.budget else _SECONDS)
        return question.settled_by(network, leaf) if leaf else None

    def _one_pattern(self, bond: int) -> Result | None:
        question, network = self.question, self.question.network(bond)
        assert question.pattern is not None
        leaf = pattern_leaf(network, question.points, question.pattern, self.run)
        return question.settled_by(network, leaf) if leaf else None

    def narrow(self, ends: Ends) -> None:
        """What is quick comes first, so that a stop leaves a useful interval."""
        k = len(self.question.points)
        roomy = self._first_with_room(ends.ceiling, k)
        if self.question.pattern is None:
            if not repeat_refutation(self.question.points):
                ends.bisect(self._by_rank, roomy)
                ends.bisect(self._by_ball, self._first_with_room(ends.ceiling, int(k / _BALL_SHARE)))
            ends.climb(self._outright)
            ends.bisect(self._tree, self._first_with_room(ends.ceiling, k - _PAST_DIM))
            ends.climb(self._tree)
        else:
            ends.try_at(self._no_tensor, 1)
            ends.climb(self.forbidden)
            # Real labels mostly fit a far smaller bond than all the patterns do, and sooner.
            for bond in _LIKELY_BONDS:
                ends.try_at(self._trained, bond)
            ends.bisect(self._by_rank, roomy)
            ends.bisect(self._trained)
            ends.bisect(self._by_ball, self._first_with_room(ends.ceiling, int(k / _BALL_SHARE)))
            ends.bisect(self._one_pattern)
            ends.climb(self._one_pattern)
