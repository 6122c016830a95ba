"""What a certificate about the differences between classes says about the inputs and their labellings."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from shatter.certificates.partial_tree import Tree
from shatter.checker.conclusion import Conclusion
from shatter.checker.evaluator import Evaluator
from shatter.checker.sentences import every_labelling_lines, label_core_line
from shatter.commands.result import Result, class_keys
from shatter.inputs.classes import Classes
from shatter.inputs.core_values import Cores
from shatter.inputs.labels import class_numbers
from shatter.model.network import Network
from shatter.networks.variants import without_classes
from shatter.runtime.report import JSON, Report
from shatter.search.obstacle import Obstacle
from shatter.search.question import Run


def saving_no_refutation(run: Run) -> Run:
    """A copy whose checkpoints leave out a tree that refutes, which would look like an answer."""

    def save(tree: Tree) -> None:
        if run.checkpoint and tree.certificate()[1].verdict != "refuted":
            run.checkpoint(tree)

    return replace(run, checkpoint=save) if run.checkpoint else run


def _without_refutation(found: Conclusion, classes: Classes) -> tuple[Conclusion, Obstacle | None]:
    """That the differences are not shattered, by a certificate or by a theorem, says nothing of the
    labellings."""
    obstacle = getattr(found, "obstacle", None)
    if found.verdict == "refuted":
        return Conclusion(*Tree(Evaluator(found.network, found.points)).certificate()), Obstacle("classes")
    if obstacle is None:
        return found, None
    if obstacle.excess or obstacle.most is not None or obstacle.cause == "resistance":
        obstacle = Obstacle("classes", obstacle.reach)
    return found, obstacle._replace(reach=obstacle.reach // (classes.number - 1))


@dataclass(frozen=True, eq=False, repr=False)
class ClassResult(Result):
    """The verdict is `shattered` if every labelling of the `inputs` is fitted, and otherwise `undecided`.

    `k`, `points` and `tally` are the certificate's, which has a point for each input and each class but one.
    """

    classes: Classes = field(kw_only=True)

    @staticmethod
    def about(found: Conclusion, classes: Classes, seconds: float = 0.0) -> "ClassResult":
        kept, obstacle = _without_refutation(found, classes)
        return ClassResult(kept.certificate, kept.tally, seconds, obstacle=obstacle, classes=classes)

    @property
    def inputs(self) -> int:
        return self.k // (self.classes.number - 1)

    def exact_cores(self, pattern: Any) -> Cores:
        """Cores that give the inputs these labels."""
        labels = class_numbers(pattern, self.inputs, self.classes.number)
        return super().exact_cores(self.classes.pattern(labels))

    def _verdict_lines(self) -> list[str]:
        lines = every_labelling_lines(self.inputs, self.classes.number, self.verdict == "shattered")
        if self.verdict == "shattered":
            points = f"{self.k:,} points: X ⊗ (e_y − e_0) for each input X and class y ≥ 1"
            lines.append(f"The certificate shatters {points}.")
        return [*lines, label_core_line(self.network)]

    def name_in(self, words: Callable[[Network], str]) -> str:
        return f"{words(without_classes(self.network) or self.network)}, {self.classes.number} classes"

    def as_json(self) -> JSON:
        """With none of the keys about patterns, which would be those of the differences."""
        return Report.as_json(self) | {"k": self.inputs} | class_keys(self.network) | self.evidence_json()
