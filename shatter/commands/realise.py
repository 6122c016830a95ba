"""`realise`: cores for one sign pattern, or a proof that there are none."""

import contextlib
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, Context, Decimal
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from shatter.certificates.realiser import Realiser
from shatter.checker.certificate import Certificate, check_certificate
from shatter.checker.sentences import pattern_text, refuted_lines, rows_text, shown_pattern
from shatter.commands import questions
from shatter.commands.calling import Request
from shatter.commands.output import ProofFile, proof_file
from shatter.commands.reading import question_of
from shatter.commands.result import Result, nothing_known
from shatter.inputs.classes import Classes
from shatter.inputs.core_values import Cores, float_type
from shatter.inputs.cores import read_cores
from shatter.inputs.labels import class_numbers
from shatter.inputs.patterns import Pattern, parse_pattern
from shatter.inputs.pointsets import posed
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.numerics.conversion import exact_vector
from shatter.runtime.arguments import wrong_type
from shatter.runtime.atomic import PathLike
from shatter.runtime.options import checked_arguments
from shatter.runtime.report import JSON, UNDECIDED, Finding, Report
from shatter.runtime.stopping import Overdue, Progress, Stop, stopping
from shatter.runtime.wording import plural, printable
from shatter.search.decide import decide
from shatter.search.doubles import with_signs
from shatter.search.margins.measuring import ceiling, log_margins
from shatter.search.margins.model import require_sweepable
from shatter.search.margins.widening import widened, wrong_rows
from shatter.search.obstacle import Obstacle
from shatter.search.question import Decision, Question, Run

_SWEEPING_SHARE = 0.7


@dataclass(frozen=True, eq=False, repr=False)
class Realisation(Report):
    """`verdict` is `realised`, `refuted` or `undecided`. `cores` give the pattern if it is realised, and
    `culprits` are the rows that forbid it if it is refuted. `evidence` has the certificate, and `note`
    says why that is not in the file `out`.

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

    def _about(self, classes: Classes | None, labels: np.ndarray | None) -> "Realisation":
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
    def _log_margins(self) -> np.ndarray | None:
        if self.cores is None:
            return None
        return log_margins(self.cores, self.evidence.points, parse_pattern(self.pattern, self.evidence.k))

    @property
    def log10_margin(self) -> float | None:
        """For a long chain, whose margin may be less than any double."""
        return None if self._log_margins is None else float(self._log_margins.min() * np.log10(2))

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
            asked_for = {"labels": self.labels, "k": len(self.labels), "classes": self.classes}
            return {"verdict": self.verdict, **asked_for, **details}
        return {"verdict": self.verdict, "pattern": self.pattern, "k": len(self.pattern), **details}

    @classmethod
    def findings(cls, stored: JSON, question: str) -> list[Finding]:
        return [Finding(cls.topic, question, stored["verdict"])]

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
        lines = []
        if self.wrong_rows:
            rows = f"{plural(len(self.wrong_rows), 'row')}, counted from 0: {rows_text(self.wrong_rows)}"
            lines.append(f"The given cores have the wrong sign, or 0, on {rows}")
        elif self.wrong_rows is not None:
            certified = "They are the ones" if self.certified_as_given else "They are not"
            lines.append(f"The given cores have every sign right. {certified} certified here.")
        if self.log10_margin is not None:
            margin = Context(3).power(10, Decimal(self.log10_margin))
            lines.append(f"margin {margin:{'e' if self.log10_margin < -4 else 'g'}}")
        if self.margin_ceiling is not None:
            most = Context(3, ROUND_CEILING).create_decimal_from_float(self.margin_ceiling)
            lines.append(f"margin ceiling {most:g}, which no tensor can pass")
        if self.holds_in_dtype:
            lines.append(f"These are {self.dtype} numbers, and their signs hold in that type.")
        elif self.holds_in_dtype is not None:
            lines.append(f"No cores were found whose signs hold in {self.dtype}. These hold exactly.")
        if self.stopped:
            lines.append("The run was stopped before it had finished with the margin.")
        return lines

    def _account(self) -> list[str]:
        if self.cores is not None:
            given = f"the {self._labelling}" if self.classes else self.pattern
            return [f"# realised: these cores, one per row in C order, give exactly {given}", str(self.cores)]
        if self.verdict == "refuted" and self.classes:
            return [
                "refuted",
                f"Certified: no cores give these inputs their {self._labelling}, with no ties.",
                f"The cause is on rows {rows_text(self.culprits)} (counted from 0).",
            ]
        if self.verdict == "refuted":
            return ["refuted", *refuted_lines(self.evidence, parse_pattern(self.pattern, self.evidence.k))]
        shown = f"the {self._labelling}" if self.classes else shown_pattern(self.pattern)
        obstacle = self.evidence.obstacle
        return [
            f"undecided: there are neither cores for {shown} nor a proof that none exist",
            *(obstacle.lines(resumable=False) if obstacle else ()),
        ]


def _decided_by(decision: Decision, earlier: Realisation) -> Realisation:
    return Realisation.from_result(Result.of(decision, earlier.evidence.seconds), earlier.pattern)


def _widened(found: Realisation, question: Question, stop: Stop) -> Realisation:
    assert found.cores is not None
    return _decided_by(widened(question, found.cores, stop), found)


def _in_type(found: Realisation, question: Question, dtype: np.dtype) -> Realisation | None:
    assert found.cores is not None
    with contextlib.suppress(InputError):
        theta = question.network.layout.theta(found.cores(dtype=dtype)).astype(float)
        return _decided_by(question.by_cores(Cores(question.network, *exact_vector(Vector.of(theta)))), found)
    return None


def _refined(
    found: Realisation, question: Question, margin: bool, dtype: np.dtype | None, stop: Stop
) -> Realisation:
    """Other cores for a pattern that is realised, as far as there is time: wider ones, or ones of a type."""
    was_cut_short = False
    if margin:
        # The rest of a timeout is for checking the widest cores, and for the ceiling.
        with stopping(max(_SWEEPING_SHARE * (stop.deadline - time.time()), 1e-3)) as brief:
            found = stop.unless_overdue(_widened, found, question, brief) or found
            was_cut_short = brief.due()
    if dtype is not None:
        typed = stop.unless_overdue(_in_type, found, question, dtype)
        found = replace(typed or found, dtype=dtype.name, holds_in_dtype=typed is not None)
    if margin:
        most = stop.unless_overdue(lambda: ceiling(question.points, question.signs, found._log_margins))
        found = replace(found, margin_ceiling=most)
    return replace(found, stopped=was_cut_short or stop.due() or None)


def _are_equal(first: Cores | None, second: Cores) -> bool:
    if first is None or first.denominator != second.denominator:
        return False
    return all(
        map(np.array_equal, (first.theta.at, first.theta.values), (second.theta.at, second.theta.values))
    )


@checked_arguments
def realise(
    network: Network,
    pattern: Pattern,
    points: Points | None = None,
    *,
    witness: str | None = None,
    classes: int | None = None,
    label_core: int | None = None,
    cores: Any = None,
    margin: bool = False,
    dtype: DTypeLike | None = None,
    out: PathLike | None = None,
    force: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    budget: int | None = None,
    timeout: float | None = None,
    progress: Progress | None = None,
) -> Realisation:
    """Find exact cores that give `points`, or a construction (by default `tangent`), the signs in `pattern`.

    With `classes`, `pattern` has a label for each point, out of so many; `label_core` is as in `bounds`.
    `cores` are your own model: arrays, a file, a fitted `NetworkClassifier`, or a quimb or tensorly object.
    They are certified as they are if every sign is right, and otherwise the search starts from them.
    `margin` widens the margin as far as it can. `dtype` asks for cores whose signs hold in that type.
    `out` is a file for the certificate. One that is about other points or patterns needs `force`.

    >>> from shatter import network, points
    >>> matrix = network("matrix", d=2, r=1)
    >>> square = points(matrix, indices=[(0, 0), (0, 1), (1, 0), (1, 1)])
    >>> realise(matrix, "+--+", square), realise(matrix, "+++-", square)
    (<pattern +--+ realised>, <pattern +++- refuted>)
    """
    network, points = posed(network, points)
    if not isinstance(pattern, Iterable):
        raise wrong_type("the pattern", "text such as '+-+', or a sequence of 1 and -1", pattern)
    pattern = list(pattern) if isinstance(pattern, Iterator) else pattern
    if points is not None and witness is not None:
        raise InputError("give a witness or points, not both")
    if points is None and cores is not None:
        raise InputError("cores need the points that they are meant to fit")
    labels = None
    if many := Classes.of(classes, label_core):
        labels = None if points is None else class_numbers(pattern, len(points), many.number)
        network, points = many.on(network), many.differences(points, labels)
        pattern = "+" * len(points)
    kind = None if dtype is None else float_type(dtype)
    is_refined = margin or kind is not None
    with stopping(timeout) as stop:

        def guarded(subject: questions.Subject) -> ProofFile | None:
            return None if out is None else proof_file(out, subject, stop, force)

        evidence = nothing_known(network, points)
        given = wrong = None
        try:
            if points is None:
                from shatter.constructions.catalogue import construct  # which loads Numba

                if not is_refined:
                    file = guarded(questions.largest_construction(network, seed, budget, stop))
                began = time.perf_counter()
                name = "tangent" if witness is None else witness
                certificate = stop.wait_for(construct, network, name, seed, budget, stop)
                signs = parse_pattern(pattern, len(certificate.points))
                question = Question.of("realise", certificate.network, certificate.points, signs)
                if is_refined:
                    file = guarded(questions.one_pattern(question.network, question.points, signs))
                tally = stop.wait_for(check_certificate, certificate)
                evidence = Result(certificate, tally, time.perf_counter() - began, name, "construction")
            else:
                signs = parse_pattern(pattern, len(points))
                question = Question.of("realise", network, points, signs)
                if margin:
                    require_sweepable(network, points)
                file = guarded(questions.one_pattern(network, points, signs))
                began = time.perf_counter()
                if cores is not None:
                    question.start = given = stop.wait_for(read_cores, network, cores, points)
                    wrong = stop.wait_for(wrong_rows, question, given)
                decision = decide(question, Run(seed, jobs, budget, stop, progress))
                evidence = Result.of(decision, time.perf_counter() - began)
            if file and not is_refined:
                file.offer(evidence)
            found = stop.wait_for(Realisation.from_result, evidence, signs)
        except Overdue:
            text = pattern if isinstance(pattern, str) else pattern_text(np.ravel(list(pattern)))
            evidence = replace(evidence, obstacle=Obstacle("time"))
            return stop.deliver(
                Realisation(text, "undecided", None, (), evidence, wrong_rows=wrong)._about(many, labels)
            )
        if is_refined and found.cores is not None:
            found = _refined(found, question, margin, kind, stop)
        if is_refined and file:
            file.offer(found.evidence)
        if given is not None:
            found = replace(found, wrong_rows=wrong, certified_as_given=_are_equal(found.cores, given))
    return stop.deliver(replace(found, note=file.note if file else "")._about(many, labels))


def run(request: Request) -> Realisation:
    network, points, pattern = question_of(request, signed=True)
    assert pattern is not None
    return realise(network, pattern, points, progress=request.progress, **request.keywords())
