"""`realise`: cores for one sign pattern, or a proof that there are none."""

import time
from dataclasses import dataclass
from typing import Any

from shatter.inputs.core_values import Cores
from shatter.inputs.patterns import Pattern, parse_pattern, pattern_text
from shatter.proofs.output import CertificateFile
from shatter.proofs.result import Result, refutation_lines
from shatter.runtime.arguments import require_effort
from shatter.runtime.atomic import PathLike
from shatter.runtime.stopping import Progress, stopping
from shatter.search.realiser import leaf_for, realiser
from shatter.search.run import Run
from shatter.trusted.certificate import Identity
from shatter.trusted.network import Network
from shatter.trusted.points import Points


@dataclass(frozen=True, eq=False, repr=False)
class Realisation:
    """`verdict` is `realised`, `refuted` or `undecided`. `cores` give the pattern if it is realised, and
    `culprits` are the rows that forbid it if it is refuted. `evidence` has the certificate."""

    pattern: str
    verdict: str
    cores: Cores | None
    culprits: tuple[int, ...]
    evidence: Result

    @staticmethod
    def from_result(evidence: Result, pattern: Pattern) -> "Realisation":
        """What a checked certificate says about one pattern."""
        signs = parse_pattern(pattern, evidence.k)
        leaf, cores = leaf_for(evidence.certificate, signs)[0], realiser(evidence.certificate, signs)
        culprits = tuple(leaf.points) if isinstance(leaf, Identity) else ()
        verdict = "realised" if cores else "refuted" if culprits else "undecided"
        return Realisation(pattern_text(signs), verdict, cores, culprits, evidence)

    def as_json(self) -> dict[str, Any]:
        details = self.cores.as_json() if self.cores else {"culprits": self.culprits}
        return {"verdict": self.verdict, "pattern": self.pattern, "k": len(self.pattern), **details}

    def __repr__(self) -> str:
        return f"<pattern {self.pattern} {self.verdict}>"

    def __str__(self) -> str:
        if self.cores:
            return (
                f"# realised: these cores, one per row in C order, give exactly {self.pattern}\n{self.cores}"
            )
        if self.culprits:
            return "\n".join(["refuted", *refutation_lines(self.pattern, self.culprits)])
        return f"undecided: there are neither cores for {self.pattern} nor a proof that none exist"


def realise(
    network: Network,
    pattern: Pattern,
    points: Points | None = None,
    *,
    witness: str | None = None,
    out: PathLike | None = None,
    seed: int = 0,
    jobs: int | None = None,
    budget: int | None = None,
    timeout: float | None = None,
    progress: Progress | None = None,
) -> Realisation:
    """Find exact cores that give `points`, or a construction (by default `tangent`), the signs in `pattern`.

    >>> from shatter import network, points
    >>> matrix = network("matrix", d=2, r=1)
    >>> square = points(matrix, indices=[(0, 0), (0, 1), (1, 0), (1, 1)])
    >>> realise(matrix, "+--+", square), realise(matrix, "+++-", square)
    (<pattern +--+ realised>, <pattern +++- refuted>)
    """
    from shatter.proofs.verify import verify

    if points is None or witness is not None:
        keywords: dict[str, Any] = {"out": out, "seed": seed, "budget": budget, "timeout": timeout}
        return Realisation.from_result(
            verify(network, points, witness=witness or "tangent", **keywords).best, pattern
        )
    from shatter.proofs.searching import pattern_tree

    require_effort(seed=seed, jobs=jobs, budget=budget)
    file = CertificateFile(out)
    began, signs = time.perf_counter(), parse_pattern(pattern, len(points))
    with stopping(timeout) as stop:
        tree = pattern_tree(network, points, signs, Run(seed, jobs, budget, stop, progress))
    evidence = Result(*tree.certificate(), time.perf_counter() - began)
    found = Realisation.from_result(evidence, signs)
    file.offer(evidence.certificate, found.verdict != "undecided")
    return stop.deliver(found)
