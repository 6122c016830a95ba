"""`realise`: cores for one sign pattern, or a proof that there are none."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from shatter.certificates.realiser import Realiser
from shatter.checker.certificate import check_certificate
from shatter.checker.sentences import pattern_text, refuted_lines, shown_pattern
from shatter.commands import questions
from shatter.commands.calling import Request
from shatter.commands.output import ProofFile, proof_file
from shatter.commands.reading import question_of
from shatter.commands.result import Result, nothing_known
from shatter.inputs.core_values import Cores
from shatter.inputs.patterns import Pattern, parse_pattern
from shatter.inputs.pointsets import posed
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.runtime.arguments import wrong_type
from shatter.runtime.atomic import PathLike
from shatter.runtime.options import checked_arguments
from shatter.runtime.report import JSON, Finding, Report
from shatter.runtime.stopping import Overdue, Progress, stopping
from shatter.runtime.wording import printable
from shatter.search.decide import decide
from shatter.search.doubles import with_signs
from shatter.search.obstacle import Obstacle
from shatter.search.question import Question, Run


@dataclass(frozen=True, eq=False, repr=False)
class Realisation(Report):
    """`verdict` is `realised`, `refuted` or `undecided`. `cores` give the pattern if it is realised, and
    `culprits` are the rows that forbid it if it is refuted. `evidence` has the certificate, and `note`
    says why that is not in the file `out`.

    `cores` iterates and indexes as a list of arrays of doubles; `cores.fractions` are the exact ones.
    """

    pattern: str
    verdict: str
    cores: Cores | None
    culprits: tuple[int, ...]
    evidence: Result
    note: str = ""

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

    def as_json(self) -> JSON:
        details = self.cores.as_json() if self.cores else {"culprits": self.culprits}
        if self.verdict == "undecided" and self.evidence.obstacle:
            details |= self.evidence.obstacle.as_json(resumable=False)
        details |= self.evidence.caveat.as_json()
        details |= {"note": self.note} if self.note else {}
        return {"verdict": self.verdict, "pattern": self.pattern, "k": len(self.pattern), **details}

    @classmethod
    def findings(cls, stored: JSON, question: str) -> list[Finding]:
        return [Finding(cls.topic, question, stored["verdict"])]

    def summary(self) -> str:
        return f"pattern {self.pattern} {self.verdict}"

    def lines(self) -> list[str]:
        # The text is a file of cores that `verify --cores` reads, so a note is a comment in it.
        notes = [f"# {printable(self.note)}"] if self.note else []
        notes += [f"# {line}" for line in self.evidence.caveat.lines()]
        return notes + self._account()

    def _account(self) -> list[str]:
        if self.cores is not None:
            heading = f"# realised: these cores, one per row in C order, give exactly {self.pattern}"
            return [heading, str(self.cores)]
        if self.verdict == "refuted":
            return ["refuted", *refuted_lines(self.evidence, parse_pattern(self.pattern, self.evidence.k))]
        shown = shown_pattern(self.pattern)
        obstacle = self.evidence.obstacle
        return [
            f"undecided: there are neither cores for {shown} nor a proof that none exist",
            *(obstacle.lines(resumable=False) if obstacle else ()),
        ]


@checked_arguments
def realise(
    network: Network,
    pattern: Pattern,
    points: Points | None = None,
    *,
    witness: str | None = None,
    out: PathLike | None = None,
    force: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    budget: int | None = None,
    timeout: float | None = None,
    progress: Progress | None = None,
) -> Realisation:
    """Find exact cores that give `points`, or a construction (by default `tangent`), the signs in `pattern`.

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
    with stopping(timeout) as stop:

        def guarded(subject: questions.Subject) -> ProofFile | None:
            return None if out is None else proof_file(out, subject, stop, force)

        evidence = nothing_known(network, points)
        try:
            if points is None:
                from shatter.constructions.catalogue import construct  # which loads Numba

                file = guarded(questions.largest_construction(network, seed, budget, stop))
                began = time.perf_counter()
                name = "tangent" if witness is None else witness
                certificate = stop.wait_for(construct, network, name, seed, budget, stop)
                signs = parse_pattern(pattern, len(certificate.points))
                tally = stop.wait_for(check_certificate, certificate)
                evidence = Result(certificate, tally, time.perf_counter() - began, name, "construction")
            else:
                signs = parse_pattern(pattern, len(points))
                file = guarded(questions.one_pattern(network, points, signs))
                began = time.perf_counter()
                run = Run(seed, jobs, budget, stop, progress)
                decision = decide(Question.of("realise", network, points, signs), run)
                evidence = Result.of(decision, time.perf_counter() - began)
            if file:
                file.offer(evidence)
            found = stop.wait_for(Realisation.from_result, evidence, signs)
        except Overdue:
            text = pattern if isinstance(pattern, str) else pattern_text(np.ravel(list(pattern)))
            evidence = replace(evidence, obstacle=Obstacle("time"))
            return stop.deliver(Realisation(text, "undecided", None, (), evidence))
    return stop.deliver(replace(found, note=file.note if file else ""))


def run(request: Request) -> Realisation:
    network, points, pattern = question_of(request, signed=True)
    assert pattern is not None
    return realise(network, pattern, points, progress=request.progress, **request.keywords())
