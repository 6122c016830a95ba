"""Checking a certificate. No verdict here rests on an unbounded rounding error, or on a compiled kernel."""

import time
from dataclasses import dataclass
from typing import Any

from shatter.checker.certificate import Certificate, check_certificate
from shatter.checker.reading import (
    DERIVATION_FORMAT,
    certificate_of,
    document_of,
    read_bytes,
)
from shatter.commands.result import Result
from shatter.model.points import KIND_WORDS
from shatter.networks.notation import describe
from shatter.runtime.arguments import require_callbacks, require_path
from shatter.runtime.atomic import PathLike
from shatter.runtime.stopping import Progress
from shatter.runtime.wording import big_number, decimal_text, table


def check(source: PathLike | Certificate, *, progress: Progress | None = None) -> Any:
    """What a file proves: a `Result` for a certificate, or a `Derived` for a derivation from `bounds`.

    Raises `InvalidCertificate` if it does not prove what it claims.
    """
    require_callbacks(progress=progress)
    began = time.perf_counter()
    if not isinstance(source, Certificate):
        require_path("a source that is not a Certificate", source)
        document = document_of(read_bytes(source))
        if type(document) is dict and document.get("format") == DERIVATION_FORMAT:
            from shatter.checker.lemmas.derivation import check_derivation, derivation_of
            from shatter.commands.derived import Derived

            check_derivation(derivation := derivation_of(document), progress)
            return Derived(derivation, time.perf_counter() - began)
        source = certificate_of(document)
        del document  # The text takes several times the memory of what was read from it.
    return Result(source, check_certificate(source, progress), time.perf_counter() - began, method="check")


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


def report_on(checked: Any) -> Any:
    """What to print for anything that `check` returned."""
    return CheckReport(checked) if isinstance(checked, Result) else checked
