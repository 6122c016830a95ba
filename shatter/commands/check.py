"""Checking a certificate. No verdict here rests on an unbounded rounding error, or on a compiled kernel."""

import time
from typing import Any

from shatter.checker.certificate import Certificate, check_certificate
from shatter.checker.reading import (
    DERIVATION_FORMAT,
    certificate_of,
    document_of,
    read_bytes,
)
from shatter.commands.result import Result
from shatter.runtime.arguments import require_callbacks, require_path
from shatter.runtime.atomic import PathLike
from shatter.runtime.stopping import Progress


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
