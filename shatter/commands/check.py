"""Checking a certificate. No verdict here rests on an unbounded rounding error, or on a compiled kernel."""

import json
import math
import textwrap
import time
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from shatter.checker.certificate import Certificate, check_certificate
from shatter.checker.reading import (
    DERIVATION_FORMAT,
    certificate_of,
    document_of,
)
from shatter.commands.calling import Printout, Request
from shatter.commands.result import Result
from shatter.model.errors import InputError, InvalidCertificate, LimitError
from shatter.model.limits import read_bytes
from shatter.model.memory import allowing, usual_allowance
from shatter.model.polling import poll, watched_by
from shatter.runtime.arguments import require_path
from shatter.runtime.atomic import PathLike
from shatter.runtime.options import checked_arguments, spelt
from shatter.runtime.report import BAD_INPUT, NO, OK, UNDECIDED
from shatter.runtime.stopping import Overdue, Progress, Stop, current_stop, stopping
from shatter.runtime.wording import printable


class NotChecked(Overdue):
    """A stop came before the check's end, so the file is known neither to be valid nor to be invalid."""

    def __str__(self) -> str:
        return "nothing was checked, since the run was stopped first"


def _allowance(stored: int, gigabytes: float | None) -> AbstractContextManager[None]:
    """The memory for a file of so many bytes, unless the user has chosen another amount."""
    size = usual_allowance(stored) if gigabytes is None else int(min(gigabytes, 1e9) * 1e9)
    return allowing(size, f"; {spelt('memory')} allows more")


def _checked(source: PathLike | Certificate, progress: Progress | None, memory: float | None) -> Any:
    poll()
    began = time.perf_counter()
    if isinstance(source, Certificate):
        with nullcontext() if memory is None else _allowance(0, memory):
            tally = check_certificate(source, progress)
        return Result(source, tally, time.perf_counter() - began, method="check")
    require_path("a source that is not a Certificate", source)
    data = read_bytes(source)
    with _allowance(len(data), memory):
        document = document_of(data, polling=current_stop().deadline < math.inf)
        del data
        if type(document) is dict and document.get("format") == DERIVATION_FORMAT:
            from shatter.checker.lemmas.derivation import check_derivation, derivation_of
            from shatter.commands.derived import Derived

            check_derivation(derivation := derivation_of(document), progress)
            return Derived(derivation, time.perf_counter() - began)
        certificate = certificate_of(document)
        del document  # The text takes several times the memory of what was read from it.
        tally = check_certificate(certificate, progress)
    return Result(certificate, tally, time.perf_counter() - began, method="check")


def check_until(
    stop: Stop, source: PathLike | Certificate, progress: Progress | None, memory: float | None
) -> Any:
    """As `check`. It ends as soon as the stop is due, since part of a check is worth nothing."""

    def require_time() -> None:
        if stop.due():
            raise Overdue

    def work() -> Any:
        with watched_by(require_time):
            return _checked(source, progress, memory)

    try:
        return stop.wait_for(work)
    except Overdue:
        raise NotChecked from None


@checked_arguments
def check(
    source: PathLike | Certificate,
    *,
    timeout: float | None = None,
    memory: float | None = None,
    progress: Progress | None = None,
) -> Any:
    """What a file proves: a `Result` for a certificate, or a `Derived` for a derivation from `bounds`.

    Raises `InvalidCertificate` if it does not prove what it claims. After `timeout` seconds it raises
    `Overdue`, which says nothing about the file. Nor does `LimitError`, which it raises if it needs more than
    `memory` gigabytes: by default 1.3, and 100 bytes more for each byte of the file.
    """
    if timeout is None:
        return _checked(source, progress, memory)
    with stopping(timeout) as stop:
        return check_until(stop, source, progress, memory)


def _check_one(request: Request, path: str) -> tuple[int, dict[str, Any], str]:
    """The exit status, the JSON entry and the text for one file."""
    try:
        checked = check_until(current_stop(), path, request.progress, request.values.get("memory"))
    except (InputError, NotChecked) as error:
        valid = None if isinstance(error, NotChecked | LimitError) else False
        entry = {"valid": valid, "k": None, "verdict": None, "error": str(error)}
        if isinstance(error, NotChecked):
            return UNDECIDED, entry, f"undecided: {error}"
        if isinstance(error, InvalidCertificate):
            return NO, entry, f"invalid: {printable(str(error))}"
        request.complain(f"{path}: {error}")
        return BAD_INPUT, entry, ""
    entry = {"valid": True, **checked.as_json()}
    text = textwrap.indent(str(checked), "  ")
    expected = request.values.get("expect", checked.verdict)
    outcome = checked.outcome if isinstance(checked, Result) else checked.verdict
    if expected not in (checked.verdict, outcome):
        return NO, entry, f"valid, but {outcome} where {expected} was expected\n{text}"
    return OK, entry, f"valid\n{text}"


def run(request: Request) -> Printout:
    """Each file's verdict as soon as it is known. The exit status is the worst of theirs."""
    as_json = "json" in request.values
    worst = OK
    entries = []
    for path in request.values["files"]:
        status, entry, text = _check_one(request, path)
        worst = max(worst, status)
        entries.append({"file": path, **entry})
        if text and not as_json:
            yield f"{printable(path)}: {text}\n"
    if as_json:
        yield json.dumps({"results": entries}) + "\n"
    return worst
