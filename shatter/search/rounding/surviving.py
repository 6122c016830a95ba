"""The part of a decision that says something about raw data, and not only about their rounding."""

import contextlib
from dataclasses import replace

import numpy as np

from shatter.certificates.partial_tree import Tree
from shatter.checker.certificate import Certificate, Path, signs_of
from shatter.checker.conclusion import Conclusion
from shatter.checker.rules.leaf import Leaf, Refuting
from shatter.checker.rules.multiplying import Multiplying
from shatter.checker.rules.open import Open
from shatter.inputs.raw_data import DataPoints
from shatter.model.polling import poll
from shatter.runtime.stopping import Overdue
from shatter.search.obstacle import Obstacle
from shatter.search.question import Decision, Question, Run
from shatter.search.rounding import realising, refuting
from shatter.search.rounding.screens import data_flag

_ONLY_REFUTED_ROUNDED = "a refutation holds for the rounded numbers, but is not shown for the raw ones"


class Survival:
    """Judges the leaves that answer one question about raw data.

    `run` is the one that was given, but its checkpoints get only the leaves that survive.
    """

    def __init__(self, question: Question, run: Run) -> None:
        assert isinstance(question.points, DataPoints)
        self._question = question
        self._network = question.network
        self._points = question.points
        self._judged: dict[tuple[Path, Leaf], bool] = {}
        self._doubt = ""
        self._save = run.checkpoint
        self.run = replace(run, checkpoint=self._checkpoint) if run.checkpoint else run

    def _holds(self, fact: realising.Fact) -> bool:
        """A fact about the network and all the points, which is worked out once."""
        key = fact, self._network
        if key not in self._points.memo:
            self._points.memo[key] = fact(self._network, self._points)
        return self._points.memo[key]

    def _refutation_survives(self, signs: np.ndarray, leaf: Refuting) -> bool:
        shattering = self._question.goal == "shatter"
        if refuting.leaf_survives(self._network, self._points, signs, leaf, shattering):
            return True
        return self._holds(realising.only_orders_matter)

    def _cores_survive(self, signs: np.ndarray, leaf: Leaf) -> bool:
        return (
            data_flag(self._points) is None
            or self._holds(realising.only_orders_matter)
            or self._holds(realising.cuts_shatter)
            or realising.leaf_survives(self._network, self._points, signs, leaf)
        )

    def _survives(self, path: Path, leaf: Leaf) -> bool:
        poll()
        signs = signs_of(path, len(self._points))
        if isinstance(leaf, Refuting):
            survives = self._refutation_survives(signs, leaf)
            doubt = _ONLY_REFUTED_ROUNDED
        else:
            survives = self._cores_survive(signs, leaf)
            doubt = f"{data_flag(self._points)}, and the cores that were found are not shown to survive it"
        if not survives:
            self._doubt = doubt
        return survives

    def _claim(self, leaf: Leaf) -> Leaf:
        """A complete product refutes by the signs of determinants, which rounding may have changed."""
        if isinstance(leaf, Multiplying) and leaf.complete and not self._holds(realising.only_orders_matter):
            self._doubt = _ONLY_REFUTED_ROUNDED
            return leaf.without_refutations()
        return leaf

    def _pruned(self, certificate: Certificate) -> Tree | None:
        """The tree of the leaves that survive, or None if all do."""
        given = [(tuple(path), leaf) for path, leaf in certificate.walk() if not isinstance(leaf, Open)]
        leaves = [(path, self._claim(leaf)) for path, leaf in given]
        for path, leaf in leaves:
            if (path, leaf) not in self._judged:
                self._judged[path, leaf] = self._survives(path, leaf)
        kept = [each for each in leaves if self._judged[each]]
        if kept == given:
            return None
        tree = Tree(self._question.evaluator, certificate.pinned if kept else ())
        for path, leaf in kept:
            tree.add(path, leaf)
        return tree

    def _checkpoint(self, tree: Tree) -> None:
        assert self._save is not None
        with contextlib.suppress(Overdue):
            pruned = self.run.stop.wait_for(self._pruned, tree.certificate()[0])
            self._save(pruned or tree)

    def _judge(self, found: Decision) -> Decision:
        question = self._question
        tree = self._pruned(found.certificate)
        if tree is None:
            return found
        left = Decision(*tree.certificate())
        if question.is_settled_by(left):
            return left
        if found.verdict == "refuted" and question.goal != "count":
            # The first two rows that were one input were not one row, but two others may be.
            repeat = question.by_leaves([refuting.true_repeat(self._points, question.pattern)])
            if repeat is not None:
                return repeat
        if found.obstacle is not None and found.obstacle.cause == "time":
            return replace(left, obstacle=found.obstacle)
        question.withdrawn = found
        return replace(left, obstacle=Obstacle("rounding", doubt=self._doubt))

    def of(self, found: Decision) -> Decision:
        """The decision without its leaves that are not shown to survive. With no time to look, all go."""
        is_stuck = found.obstacle is not None and found.obstacle.cause == "resistance"
        if is_stuck and self._points.tied:
            found = replace(found, obstacle=Obstacle("rounding", doubt=str(data_flag(self._points))))
        if not found.settled:
            return found
        try:
            return self.run.stop.wait_for(self._judge, found)
        except Overdue:
            return Decision(*Tree(self._question.evaluator).certificate(), Obstacle("time"))


def surviving(question: Question, run: Run, found: Conclusion) -> Decision:
    """As `decide` would report a checked answer that has come some other way."""
    decision = Decision(found.certificate, found.tally)
    return Survival(question, run).of(decision) if isinstance(question.points, DataPoints) else decision
