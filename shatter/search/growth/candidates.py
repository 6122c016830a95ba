"""One attempt to prove a candidate set, which on failure names the patterns that were in the way."""

from dataclasses import dataclass

import numpy as np

from shatter.checker.certificate import Path, signs_of
from shatter.checker.rules.leaf import Refuting
from shatter.checker.rules.multiplying import Multiplying
from shatter.model.points import Points
from shatter.search.decide import decide
from shatter.search.effort import Prices
from shatter.search.growth.state import Growing
from shatter.search.product_leaf import product_seconds
from shatter.search.question import Decision, Question, Run

_LONGEST = 1e9  # seconds, which stand for no limit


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
