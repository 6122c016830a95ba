"""What `realise` found, and how it is put into words."""

from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, Context, Decimal
from functools import cached_property
from itertools import groupby

import numpy as np

from shatter.certificates.realiser import Realiser
from shatter.checker.certificate import Certificate
from shatter.checker.sentences import (
    are_matrix_entries,
    label_core_line,
    one_labelling_lines,
    pattern_text,
    places_text,
    refuted_lines,
    rows_text,
    shown_pattern,
)
from shatter.commands.result import Result, class_keys
from shatter.inputs.classes import Classes
from shatter.inputs.core_values import Cores
from shatter.inputs.patterns import Pattern, parse_pattern
from shatter.runtime.report import JSON, UNDECIDED, Finding, Report
from shatter.runtime.wording import plural, printable
from shatter.search.doubles import with_signs
from shatter.search.margins import measuring


def shape_lines(cores: Cores) -> list[str]:
    """The shapes of the cores, and whether they are narrower ones with zeros around them."""
    network = cores.network
    runs = [(shape, len(list(equal))) for shape, equal in groupby(network.core_shapes)]
    shapes = (f"{count:,} of {shape}" if count > 1 else str(shape) for shape, count in runs)
    lines = [f"shapes: {', '.join(shapes)}"]
    used = widest = 1
    for core, indices in zip(cores.integers, network.cores):
        for index, places in zip(indices, np.argwhere(core).T):
            if index not in network.modes:
                used = max(used, int(places.max(initial=0)) + 1)
                widest = max(widest, network.sizes[index])
    if used < widest:
        lines.append(f"They use only bond {used:,}, and are padded with zeros to bond {widest:,}.")
    return lines


@dataclass(frozen=True, eq=False, repr=False)
class Realisation(Report):
    """`verdict` is `realised`, `refuted` or `undecided`. `cores` give the pattern if it is realised, and
    `culprits` are the rows that forbid it if it is refuted. `evidence` has the certificate, and `note`
    says why that is not in the file `out`. `saved` has a line on each file that was asked for.

    `cores` iterates and indexes as a list of arrays of doubles; `cores.fractions` are the exact ones.

    The rest is None unless it was asked for. `wrong_rows` are those that a user's own cores get wrong, and
    `certified_as_given` says whether `cores` are those very cores. No tensor has a margin above
    `margin_ceiling`. `holds_in_dtype` says whether `cores` are numbers of the type `dtype`, and keep their
    signs when contracted in it. `stopped` says that a timeout cut that work short.

    With `classes`, `labels` has the class of each input, and rows are those of the inputs. The cores and the
    `pattern` are those of the network with a mode for the classes, on the differences between them.
    """

    pattern: str
    verdict: str
    cores: Cores | None
    culprits: tuple[int, ...]
    evidence: Result
    note: str = ""
    wrong_rows: tuple[int, ...] | None = None
    certified_as_given: bool | None = None
    margin_ceiling: float | None = None
    dtype: str | None = None
    holds_in_dtype: bool | None = None
    stopped: bool | None = None
    classes: int | None = None
    labels: tuple[int, ...] = ()
    saved: tuple[str, ...] = ()

    topic = "One labelling"
    columns = ("verdict", "k")

    @staticmethod
    def from_result(evidence: Result, pattern: Pattern) -> "Realisation":
        """What a checked certificate says about one pattern."""
        signs = parse_pattern(pattern, evidence.k)
        cores = Realiser(evidence.certificate).cores(signs)
        if cores is not None:
            signed = with_signs(cores, evidence.points, signs)
            return Realisation(pattern_text(signs), "realised", signed, (), evidence)
        if refutation := evidence.refutation(signs):
            return Realisation(pattern_text(signs), "refuted", None, refutation.culprits, evidence)
        return Realisation(pattern_text(signs), "undecided", None, (), evidence)

    def in_classes(self, classes: Classes | None, labels: np.ndarray | None) -> "Realisation":
        """With any classes, in terms of the inputs that have these labels."""
        if classes is None or labels is None:
            return self
        wrong = self.wrong_rows and classes.inputs_of(self.wrong_rows)
        culprits = classes.inputs_of(self.culprits)
        return replace(
            self, classes=classes.number, labels=tuple(labels.tolist()), culprits=culprits, wrong_rows=wrong
        )

    @property
    def certificate(self) -> Certificate:
        return self.evidence.certificate

    @cached_property
    def log_margins(self) -> np.ndarray | None:
        if self.cores is None:
            return None
        return measuring.log_margins(
            self.cores, self.evidence.points, parse_pattern(self.pattern, self.evidence.k)
        )

    @property
    def log10_margin(self) -> float | None:
        """For a long chain, whose margin may be less than any double."""
        return None if self.log_margins is None else float(self.log_margins.min() * np.log10(2))

    @property
    def margin(self) -> float | None:
        """min s_i F_i / (‖W‖ ‖X_i‖ + |t_i|) for the exact cores, or None if it cannot be worked out."""
        return None if self.log10_margin is None else 10.0**self.log10_margin

    @property
    def exit_status(self) -> int:
        return UNDECIDED if self.holds_in_dtype is False else super().exit_status

    def as_json(self) -> JSON:
        details = self.cores.as_json() if self.cores else {"culprits": self.culprits}
        if self.cores:
            details |= {"margin": self.margin, "log10_margin": self.log10_margin}
        asked = ("wrong_rows", "certified_as_given", "margin_ceiling", "dtype", "holds_in_dtype", "stopped")
        details |= {name: getattr(self, name) for name in asked if getattr(self, name) is not None}
        if self.verdict == "undecided" and self.evidence.obstacle:
            details |= self.evidence.obstacle.as_json(resumable=False)
        details |= self.evidence.caveat.as_json()
        details |= {"note": self.note} if self.note else {}
        if self.classes:
            asked_for = {"labels": self.labels, "k": len(self.labels), **class_keys(self.evidence.network)}
            return {"verdict": self.verdict, **asked_for, **details}
        return {"verdict": self.verdict, "pattern": self.pattern, "k": len(self.pattern), **details}

    @classmethod
    def verdict_in_words(cls, verdict: str) -> str:
        return "not realised" if verdict == "refuted" else verdict

    @classmethod
    def findings(cls, stored: JSON, question: str) -> list[Finding]:
        return [Finding(cls.topic, question, cls.verdict_in_words(stored["verdict"]))]

    @property
    def _labelling(self) -> str:
        return f"{plural(len(self.labels), 'label')} of {self.classes} classes"

    def summary(self) -> str:
        return (
            f"{self._labelling if self.classes else 'pattern ' + shown_pattern(self.pattern)} {self.verdict}"
        )

    def lines(self) -> list[str]:
        # The text is a file of cores that `verify --cores` reads, so a note is a comment in it.
        notes = [f"# {printable(self.note)}"] if self.note else []
        notes += [f"# {line}" for line in self.evidence.caveat.lines()]
        heading, *rest = self._account()
        return [*notes, heading, *(f"# {line}" for line in self._remarks()), *rest]

    def _remarks(self) -> list[str]:
        lines = [] if self.cores is None else shape_lines(self.cores)
        if self.classes:
            lines.append(label_core_line(self.evidence.network))
        if self.wrong_rows:
            count = plural(len(self.wrong_rows), "input" if self.classes else "row")
            rows = f"{count}, counted from 0: {rows_text(self.wrong_rows)}"
            if are_matrix_entries(self.evidence.points):
                rows = places_text(self.evidence.points, self.wrong_rows)
            lines.append(f"The given cores have the wrong sign, or 0, on {rows}")
        elif self.wrong_rows is not None:
            certified = "They are the ones" if self.certified_as_given else "They are not"
            lines.append(f"The given cores have every sign right. {certified} certified here.")
        if self.log10_margin is not None:
            margin = Context(3).power(10, Decimal(self.log10_margin))
            lines.append(f"margin {margin:{'e' if self.log10_margin < -4 else 'g'}}")
        if self.margin_ceiling is not None:
            most = Context(3, ROUND_CEILING).create_decimal_from_float(self.margin_ceiling)
            lines.append(f"no tensor of any rank has a margin above {most:g}")
        if self.holds_in_dtype:
            tested = "that their signs hold when computed in that type was tested, not proved"
            lines.append(f"These are {self.dtype} numbers; {tested}.")
        elif self.holds_in_dtype is not None:
            lines.append(f"No cores were found whose signs hold in {self.dtype}. These hold exactly.")
        if self.stopped:
            lines.append("The run was stopped before it had finished with the margin.")
        return [*lines, *map(printable, self.saved)]

    def _account(self) -> list[str]:
        if self.cores is not None:
            given = f"the {self._labelling}" if self.classes else self.pattern
            return [f"# realised: these cores, one per row in C order, give exactly {given}", str(self.cores)]
        if self.verdict == "refuted" and self.classes:
            return ["refuted", *one_labelling_lines(len(self.labels), self.classes, self.culprits)]
        if self.verdict == "refuted":
            return ["refuted", *refuted_lines(self.evidence, parse_pattern(self.pattern, self.evidence.k))]
        shown = f"the {self._labelling}" if self.classes else shown_pattern(self.pattern)
        obstacle = self.evidence.obstacle
        return [
            f"undecided: there are neither cores for {shown} nor a proof that none exist",
            *(obstacle.lines(resumable=False) if obstacle else ()),
        ]
