"""What `decide` is asked, how hard it may try, and what it answers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from shatter.certificates.partial_tree import Tree, proof_of_pattern
from shatter.checker.certificate import Certificate, Path, check_leaf
from shatter.checker.conclusion import Conclusion
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.box import Box
from shatter.checker.rules.leaf import Leaf
from shatter.inputs.core_values import Cores
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.runtime.stopping import Progress, Stop
from shatter.search.obstacle import Obstacle
from shatter.search.rank.plain import shortened
from shatter.search.refute.dependence import first_copies

_SMALL_BUDGET = 1000  # steps
SHORT_SECONDS = 0.5
"""Modelled work that is finished whatever the budget."""
LONG_SECONDS = 120.0
"""Modelled work that a slow method gets on a lone question, by default."""

Goal = Literal["shatter", "count", "realise", "sample"]
"""Are all the patterns realised? How many are? Is one given pattern realised? `sample` asks that of one
pattern among many, and needs no refutation."""


@dataclass(frozen=True)
class Run:
    """How a search is to be run.

    `jobs` counts workers and `budget` solver steps. `progress` is called with the share that is done, and
    `checkpoint` with the tree every few seconds.

    A question that is one of many has `seconds`: the modelled time that each method gets if there is no
    budget. With `patience`, a tree search in which a leaf resists gets as long again as it has had, and that
    many modelled seconds more.
    """

    seed: int
    jobs: int | None
    budget: int | None
    stop: Stop
    progress: Progress | None = None
    checkpoint: Callable[[Tree], None] | None = None
    seconds: float | None = None
    patience: float | None = None

    def allowance(self, seconds: float) -> float:
        """The modelled time for a method that counts no solver steps, and would take these `seconds`.
        A small budget cuts that in proportion."""
        if self.budget is None or self.budget >= _SMALL_BUDGET:
            return seconds
        return max(SHORT_SECONDS, min(seconds, LONG_SECONDS) * self.budget / _SMALL_BUDGET)


@dataclass(frozen=True, eq=False, repr=False)
class Decision(Conclusion):
    """What the checker has accepted, and what kept that from settling the question, if anything did."""

    obstacle: Obstacle | None = None

    @property
    def is_rounded(self) -> bool:
        """Whether an answer was withdrawn because it may be an effect of rounding."""
        return self.obstacle is not None and self.obstacle.cause == "rounding"


@dataclass(eq=False)
class Question:
    """A `goal` for the evaluator's network and points, with what has been learnt about it so far.

    `pattern` has 1 or −1 for each point, if the goal is about one pattern. `earlier` is a checked certificate
    to go on from, and `start` has a user's own cores for the pattern.

    The methods leave notes. `reach` is how many of the points the rank rule would serve. The tree search
    notes its `obstacle`, the modelled `seconds` that it has spent, and the paths that were `resisting`.
    On raw data, `withdrawn` is an answer for the doubles that was not shown to survive rounding.
    `kept` has what one method hands on to a later one.
    """

    goal: Goal
    evaluator: Evaluator
    pattern: np.ndarray | None = None
    earlier: Certificate | None = None
    start: Cores | None = None
    reach: int = 0
    obstacle: Obstacle | None = None
    seconds: float = 0.0
    resisting: dict[Path, None] = field(default_factory=dict)
    withdrawn: Conclusion | None = None
    kept: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def of(goal: Goal, network: Network, points: Points, pattern: np.ndarray | None = None) -> "Question":
        return Question(goal, Evaluator(network, points), pattern)

    @property
    def network(self) -> Network:
        return self.evaluator.network

    @property
    def points(self) -> Points:
        return self.evaluator.points

    @property
    def signs(self) -> np.ndarray:
        """The `pattern`, where the goal is known to have one."""
        assert self.pattern is not None
        return self.pattern

    @cached_property
    def tree(self) -> Tree:
        """The leaves of the tree search."""
        return Tree(self.evaluator) if self.earlier is None else Tree.of(self.earlier)

    @property
    def first_copies(self) -> np.ndarray:
        """For each point, the first one that it repeats, or itself. Many patterns may share the points."""
        memo = self.evaluator.memo
        if "first copies" not in memo:
            memo["first copies"] = first_copies(self.points)
        return memo["first copies"]

    @cached_property
    def distinct_rows(self) -> np.ndarray:
        """The points that repeat no earlier one, or none with the same sign in the pattern."""
        keys = self.first_copies if self.pattern is None else 2 * self.first_copies + (self.pattern > 0)
        return np.sort(np.unique(keys, return_index=True)[1])

    def on_rows(self, rows: np.ndarray) -> "Question":
        """The same question about some of the points."""
        if len(rows) == len(self.points):
            return self
        pattern = None if self.pattern is None else self.pattern[rows]
        return Question.of(self.goal, self.network, self.points.take(rows.tolist()), pattern)

    def by_leaves(self, leaves: Iterable[tuple[Path, Leaf] | None]) -> Decision | None:
        """Check leaves, each at its path. None stands for one that was not found."""
        tree = Tree(self.evaluator)
        for path, leaf in filter(None, leaves):
            tree.accept(path, leaf)
        return Decision(*tree.certificate()) if tree.nodes else None

    def by_root(self, leaf: Leaf | None) -> Decision | None:
        """Check a leaf for all the patterns, if one was found."""
        return None if leaf is None else self.by_leaves([((), leaf)])

    def by_leaf(self, leaf: Leaf | None) -> Decision | None:
        """Check a leaf for the one pattern, if one was found."""
        if leaf is None:
            return None
        check_leaf(self.evaluator, self.signs, leaf)
        return self.by_checked_leaf(leaf)

    def by_cores(self, cores: Cores) -> Decision:
        """Check that these cores give the one pattern."""
        box = Box(cores.theta, Vector.of(np.zeros(0, np.int64)), cores.denominator)
        found = self.by_leaf(shortened(self.evaluator, box))
        assert found is not None
        return found

    def by_checked_leaf(self, leaf: Leaf) -> Decision:
        """As `by_leaf`, for one that `check_leaf` has just accepted for the pattern."""
        return Decision(*proof_of_pattern(self.evaluator, self.signs, leaf))

    def is_settled_by(self, found: Conclusion) -> bool:
        """Whether that answers the question, and nothing is left to seek."""
        if self.goal == "count":
            return found.tally.lower == found.tally.upper
        if self.goal == "shatter":
            return found.verdict != "undecided"
        return found.settled > 0  # The methods for one pattern settle no other without it.
