"""The state of a run of `grow`: the best proof so far, the effort left, and attempts at a better proof."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from shatter.checker.certificate import Path, signs_of
from shatter.checker.conclusion import Conclusion
from shatter.checker.rules.leaf import Refuting
from shatter.checker.rules.multiplying import Multiplying
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.runtime.stopping import Progress, Stop
from shatter.search.decide import decide
from shatter.search.effort import Prices
from shatter.search.product_leaf import product_seconds
from shatter.search.question import Decision, Question, Run

_LONGEST = 1e9  # seconds, which stand for no limit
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


@dataclass(frozen=True)
class Attempt:
    """It took these modelled `seconds`. Each of `hard` is signs, with 0 where they play no part."""

    is_shattered: bool
    seconds: float
    hard: list[np.ndarray]


def _seconds(question: Question, found: Decision) -> float:
    """The modelled time of the tree search, and of one leaf that may have been found without it."""
    root = found.certificate.tree[0]
    if not isinstance(root, Multiplying):
        return question.seconds + Prices.of(question.network, question.points).leaf
    patterns = sum(map(len, root.sign_lists(question.evaluator)))
    return product_seconds(patterns, found.k)


def _hard_paths(question: Question, found: Decision) -> list[Path]:
    """The signs that were refuted, and then those that still resist."""
    if isinstance(found.certificate.tree[0], Multiplying) and (refutation := found.refutation()):
        return [tuple(enumerate(refutation.signs.tolist()))]
    refuted = [
        tuple((row, sign) for row, sign in path if row in leaf.points)
        for path, leaf in found.certificate.walk()
        if isinstance(leaf, Refuting)
    ]
    return refuted + [path for path in question.resisting if path not in question.tree.nodes]


def attempt(state: Growing, points: Points, patience: float, seed: int = 0) -> Attempt:
    """Try to prove these points shattered. The effort is added to `state.spent`, and a proof may become
    `state.best`. Once a leaf resists, the search gets as long again, and `patience` modelled seconds more."""
    question = Question.of("shatter", state.network, points)
    run = Run(
        seed,
        state.jobs,
        None,
        state.stop,
        progress=lambda _: state.report(question.seconds),
        seconds=min(state.left, _LONGEST),
        patience=min(patience, _LONGEST),
    )
    found = decide(question, run)
    seconds = state.stop.unless_overdue(_seconds, question, found) or 0.0
    state.spent += seconds
    if found.verdict == "shattered":
        state.offer(found)
        return Attempt(True, seconds, [])
    if found.obstacle is not None and found.obstacle.cause == "budget" and not question.resisting:
        state.spent = max(state.spent, state.seconds)  # What is left pays for no search.
    return Attempt(False, seconds, [signs_of(path, len(points)) for path in _hard_paths(question, found)])
