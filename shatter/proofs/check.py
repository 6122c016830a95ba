"""Checking a certificate. Nothing here or below it uses floating point or compiled code."""

import time
from dataclasses import dataclass
from typing import Any

from shatter.checker.certificate import Certificate, check_certificate
from shatter.checker.reading import read_certificate
from shatter.proofs.result import KIND_WORDS, Result
from shatter.runtime.arguments import require_callbacks, require_path
from shatter.runtime.atomic import PathLike
from shatter.runtime.stopping import Progress
from shatter.runtime.wording import big_number, decimal_text, table
from shatter.structure.notation import describe


def check(source: PathLike | Certificate, *, progress: Progress | None = None) -> Result:
    """What a certificate proves. Raises `InvalidCertificate` if it does not prove what it claims."""
    require_callbacks(progress=progress)
    if not isinstance(source, Certificate):
        require_path("a source that is not a Certificate", source)
    began = time.perf_counter()
    certificate = source if isinstance(source, Certificate) else read_certificate(source)
    return Result(
        certificate, check_certificate(certificate, progress), time.perf_counter() - began, method="check"
    )


@dataclass(frozen=True)
class CheckReport:
    """A checked result, laid out so that a reader can see exactly what was proved."""

    result: Result

    def as_json(self) -> dict[str, Any]:
        result = self.result
        claim = {"network": describe(result.network), "kind": result.points.kind}
        counts = {"lower": decimal_text(result.tally.lower), "upper": decimal_text(result.tally.upper)}
        return result.as_json() | claim | counts | {"thresholds": result.points.has_thresholds}

    def __str__(self) -> str:
        result, tally = self.result, self.result.tally
        patterns = big_number(tally.lower) + (
            f" to {big_number(tally.upper)}" if tally.lower < tally.upper else ""
        )
        rows = [
            ("network", f"{describe(result.network)}, {result.network.parameters:,} parameters"),
            ("points", f"{result.k:,} {KIND_WORDS[result.points.kind]}"),
            ("thresholds", "not all zero" if result.points.has_thresholds else "all zero"),
            ("verdict", result.verdict),
            ("patterns", f"{patterns} of 2^{result.k}"),
            ("proof", result.proof.partition(": ")[2]),
        ]
        return "\n".join([table(rows, "<<"), *result.explanation()])
