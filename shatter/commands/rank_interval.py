"""What `rank` found, and how it is put into words."""

from dataclasses import dataclass, field
from typing import Any

from shatter.commands.result import Result, rows_text
from shatter.commands.signed_cores import SignedCores
from shatter.model.points import KIND_WORDS
from shatter.runtime.wording import printable, table
from shatter.search.bonds import BondQuestion


@dataclass(frozen=True, eq=False, repr=False)
class RankInterval:
    """The smallest bond is from `lower` to `upper`, which is None if no bond was proved. Both are None if no
    bond will do. `below` refutes the bond `lower` − 1, unless that is 0, and `above` proves `upper`.

    `by_counting` is a larger lower bound that a theorem gives, with no certificate, if there is one. `files`
    names the certificate that was written for each end. `stopped` says that a stop cut the run short.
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

    @property
    def verdict(self) -> str:
        """`exact` if the ends meet, `refuted` if no bond will do, and otherwise `undecided`."""
        return "refuted" if self.lower is None else "exact" if self.lower == self.upper else "undecided"

    @property
    def cores(self) -> SignedCores | None:
        """Cores of the bond `upper` that give the labels or signs. For a matrix, U and V of U Vᵀ."""
        pattern = self.question.pattern
        return self.above.exact_cores(pattern) if self.above and pattern is not None else None

    @property
    def culprits(self) -> tuple[int, ...]:
        """The given points that the refutation uses."""
        own, rows = self.below.culprits if self.below else (), self.question.rows
        return tuple(rows[n] for n in own) if rows else own

    @property
    def _family(self) -> str:
        return self.question.words

    @property
    def _answer(self) -> str:
        if self.lower is None:
            return "none"
        if self.upper is None:
            return f"at least {self.lower}"
        return f"exactly {self.lower}" if self.lower == self.upper else f"{self.lower} to {self.upper}"

    def as_json(self) -> dict[str, Any]:
        ends = {name: getattr(self, name) for name in ("verdict", "lower", "upper", "by_counting", "seconds")}
        asked = {"network": self._family, "k": len(self.question.points)}
        return asked | ends | {"culprits": self.culprits, "files": self.files, "notes": self.notes}

    def __repr__(self) -> str:
        return f"<{self._family}: smallest bond {self._answer}>"

    @property
    def _is_matrix(self) -> bool:
        question = self.question
        entries = question.points.kind == "indices" and not question.points.has_thresholds
        is_matrix = question.family.name == "matrix" and question.network(1).is_plain
        return is_matrix and entries and question.pattern is not None

    def _cause(self, below: Result) -> str:
        if not self._is_matrix:
            return f"points {rows_text(self.culprits)}"
        rows, columns = (tuple(sorted(set(x))) for x in below.points.rows[list(below.culprits)].T.tolist())
        return f"rows {rows_text(rows)} and columns {rows_text(columns)}"

    def _end(self, end: str, found: Result | None, bond: int | None, outcome: str) -> tuple[str, str, str]:
        word = "rank" if self._is_matrix else "bond"
        if found is None:
            return f"  {end}", f"no {word} was {outcome}", ""
        which, leaves = f"{word} {bond}" if bond else f"every {word}", found.proof.partition(": ")[2]
        return (
            f"  {end}",
            f"{which} is {outcome} by {leaves.split(',')[0]}",
            printable(self.files.get(end, "")),
        )

    def __str__(self) -> str:
        points = self.question.points
        task = "shatters" if self.question.pattern is None else "fits the labels of"
        subject = f"smallest bond that {task} these {len(points):,} {KIND_WORDS[points.kind]}"
        ends = [self._end("lower", self.below, self.lower and self.lower - 1, "refuted")]
        ends += [self._end("upper", self.above, self.upper, "proved")] if self.lower else []
        lines = [f"{self._family}: {'sign rank' if self._is_matrix else subject}: {self._answer}"]
        lines.append(table(ends, "<<<"))
        if self.below:
            lines.append(f"The refutation uses {self._cause(self.below)} (counted from 0).")
        if self.verdict == "undecided":
            remedy = "The run was stopped first" if self.stopped else "A larger --budget may narrow the gap"
            lines.append(f"Each end is only what has a certificate. {remedy}.")
        if self.by_counting:
            lines.append(f"A count of patterns, which has no certificate, gives at least {self.by_counting}.")
        return "\n".join([*lines, *map(printable, self.notes)])
