"""`check` as a command, which takes several files."""

import json
import textwrap
from typing import Any

from shatter.commands.calling import Printout, Request
from shatter.commands.check import check
from shatter.model.errors import InputError, InvalidCertificate
from shatter.runtime.report import BAD_INPUT, NO, OK
from shatter.runtime.wording import printable


def _check_one(request: Request, path: str) -> tuple[int, dict[str, Any], str]:
    """The exit status, the JSON entry and the text for one file."""
    try:
        checked = check(path, progress=request.progress, **request.keywords("files", "expect"))
    except InputError as error:
        entry = {"valid": False, "k": None, "verdict": None, "error": str(error)}
        if isinstance(error, InvalidCertificate):
            return NO, entry, f"invalid: {printable(str(error))}"
        request.complain(f"{path}: {error}")
        return BAD_INPUT, entry, ""
    entry = {"valid": True, **checked.as_json()}
    text = textwrap.indent(str(checked), "  ")
    expected = request.values.get("expect", checked.verdict)
    if checked.verdict != expected:
        return NO, entry, f"valid, but {checked.verdict} where {expected} was expected\n{text}"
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
