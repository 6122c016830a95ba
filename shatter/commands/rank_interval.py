"""What `rank` found, and how it is put into words."""

from dataclasses import dataclass, field

from shatter.checker.certificate import Certificate
from shatter.checker.sentences import COMPLETE_PROOF, INPUT_WORDS, label_core_line, rows_text, submatrix_text
from shatter.commands.result import Result, class_keys
from shatter.inputs.core_values import Cores
from shatter.runtime.options import spelt
from shatter.runtime.report import JSON, Aside, Finding, Report
from shatter.runtime.wording import digits_span, printable, rounded_span, table
from shatter.search.bonds import BondQuestion
from shatter.search.obstacle import Obstacle
from shatter.search.rounding.screens import Caveat

_ONLY_PROVED = "Only what has a certificate is reported."


@dataclass(frozen=True, eq=False, repr=False)
class RankInterval(Report):
    """The smallest bond is from `lower` to `upper`, which is None if no bond was proved. Both are None if no
    bond will do. `below` refutes the bond `lower` − 1, unless that is 0, and `above` proves `upper`.

    `by_counting` is a larger lower bound that a theorem gives, with no certificate, if there is one. `files`
    names the certificate that was written for each end. `stopped` says that a stop cut the run short,
    and `obstacle` that a gap is left because of rounding. `last_sought` says in words what was tried last,
    and `stalled` that training had stopped gaining just below `upper`. `saved` is a line on `save_cores`.
    """

    question: BondQuestion
    lower: int | None
    upper: int | None
    below: Result | None
    above: Result | None
    seconds: float
    by_counting: int | None = None
    stopped: bool = False
    files: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    obstacle: Obstacle | None = None
    last_sought: str = ""
    stalled: bool = False
    saved: str = ""

    topic = "Smallest bond"
    columns = ("k", "lower", "upper")
    json_keys = ("k", "verdict", "lower", "upper", "by_counting", "seconds", "culprits", "files", "notes")

    @property
    def _asides(self) -> tuple[Aside | None, ...]:
        return self.obstacle, Caveat.of(self.question.points)

    @property
    def verdict(self) -> str:
        """`exact` if the ends meet, `refuted` if no bond will do, and otherwise `undecided`."""
        return "refuted" if self.lower is None else "exact" if self.lower == self.upper else "undecided"

    @property
    def cores(self) -> Cores | None:
        """Cores of the bond `upper` that give the labels or signs. For a matrix, U and V of U Vᵀ."""
        pattern = self.question.pattern
        return None if self.above is None or pattern is None else self.above.exact_cores(pattern)

    @property
    def certificate(self) -> Certificate | None:
        """That of the bond `upper`. The other end's is `below.certificate`."""
        return None if self.above is None else self.above.certificate

    @property
    def k(self) -> int:
        """The points; or with classes, the inputs."""
        classes = self.question.classes
        return len(self.question.points) // (classes.number - 1 if classes else 1)

    @property
    def _refuted_rows(self) -> tuple[int, ...]:
        """The rows of `below` that refute this question. Its certificate may refute other patterns too."""
        if self.below is None:
            return ()
        find = self.below.refutation_at_every_bond if self.lower is None else self.below.refutation
        refutation = find(self.question.pattern)
        assert refutation is not None
        return refutation.culprits

    @property
    def culprits(self) -> tuple[int, ...]:
        """The given points that the refutation uses."""
        rows = self.question.rows
        used = tuple(rows[n] for n in self._refuted_rows) if rows else self._refuted_rows
        return self.question.classes.inputs_of(used) if self.question.classes else used

    @property
    def _answer(self) -> str:
        if self.lower is None:
            return "none"
        if self.upper is None:
            return f"at least {self.lower}"
        return f"exactly {self.lower}" if self.lower == self.upper else f"{self.lower} to {self.upper}"

    @classmethod
    def headline(cls, stored: JSON) -> str:
        if stored["lower"] is None:
            return "no bond"
        return f"bond {digits_span(stored['lower'], stored['upper'] or '?')}"

    @classmethod
    def findings(cls, stored: JSON, question: str) -> list[Finding]:
        return [Finding(cls.topic, question, rounded_span(stored["lower"], stored["upper"]))]

    def as_json(self) -> JSON:
        proofs = {"below": self.below, "above": self.above}
        evidence = {end: proof.evidence_json() for end, proof in proofs.items() if proof is not None}
        classes = class_keys(self.question.network(1)) if self.question.classes else {}
        return {"network": self.question.words} | super().as_json() | classes | evidence

    def summary(self) -> str:
        return f"{self.question.words}: smallest bond {self._answer}"

    @property
    def _is_matrix(self) -> bool:
        question = self.question
        entries = question.points.kind == "indices" and not question.points.has_thresholds
        is_matrix = question.family.name == "matrix" and question.network(1).is_plain
        return is_matrix and entries and question.pattern is not None

    def _cause(self, below: Result) -> str:
        if not self._is_matrix:
            return f"points {rows_text(self.culprits)}"
        return submatrix_text(below.points, self._refuted_rows)

    @property
    def _word(self) -> str:
        return "rank" if self._is_matrix else "bond"

    def _gap_lines(self) -> list[str]:
        """What is known between the ends, and more effort only if that may help."""
        word, upper = self._word, self.upper
        where = f"From {word} {self.lower} on"
        if upper is not None:
            where = f"At {word} {digits_span(self.lower or 1, upper - 1)}"
        missing = "no fit, and no proof that there is none"
        if self.question.pattern is None:
            missing = "no proof either way"
        lines = [f"{where} the search found {missing}."]
        if self.stopped:
            when = f"while it sought {self.last_sought}" if self.last_sought else "before its next search"
            lines.append(f"The run was stopped {when}.")
        if self.stalled:
            answer = f"at most {upper}" if self.lower == 1 else self._answer
            reason = "Training had stopped gaining there, and such proofs are rare on real data"
            return [*lines, f'{reason}, so report "{answer}".']
        effort = "More time" if self.stopped else f"A larger {spelt('budget')}"
        return [*lines, f"{effort} may narrow the gap."]

    def _end(self, end: str, found: Result | None, bond: int | None, outcome: str) -> tuple[str, str, str]:
        word = self._word
        if found is None:
            return f"  {end}", f"no {word} was proved {outcome}", ""
        claim = f"{word} {bond} is {outcome}" if bond else f"no {word} is enough"
        return f"  {end}", f"{claim} ({found.grounds})", printable(self.files.get(end, ""))

    def lines(self) -> list[str]:
        points = self.question.points
        task = "shatters" if self.question.pattern is None else "fits the labels of"
        if self.question.is_only_sufficient:
            task = "fits every labelling of"
        inputs = "inputs" if self.question.classes else INPUT_WORDS[points.kind]
        subject = f"smallest bond that {task} these {self.k:,} {inputs}"
        ends = [self._end("lower", self.below, self.lower and self.lower - 1, "too small")]
        ends += [self._end("upper", self.above, self.upper, "enough")] if self.lower else []
        lines = [f"{self.question.words}: {'sign rank' if self._is_matrix else subject}: {self._answer}"]
        lines.append(table(ends, "<<<"))
        if self.below is not None:
            lines.append(f"The lower bound comes from {self._cause(self.below)} (counted from 0).")
        if self.obstacle:
            lines.append(_ONLY_PROVED)
        elif self.verdict == "undecided" and self.question.is_only_sufficient and not self.stopped:
            lines.append("The test for every labelling is sufficient only, so it refutes no bond.")
        elif self.verdict == "undecided":
            lines += self._gap_lines()
        if self.by_counting:
            lines.append(f"By theorem, with no certificate: no bond below {self.by_counting} is enough.")
        if self.question.classes:
            lines.append(label_core_line(self.question.network(1)))
        if "upper" in self.files and self.question.pattern is not None:
            lines.append(f"{printable(self.files['upper'])} is {COMPLETE_PROOF}, in JSON.")
        if self.saved:
            lines.append(printable(self.saved))
        return [*lines, *self._aside_lines(), *map(printable, self.notes)]
