"""`show`: the claim of a checked file, or its points, thresholds or cores as `verify` reads them."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from shatter.checker.sentences import pattern_text
from shatter.commands.calling import Printout, Request, require_at_most_one
from shatter.commands.check import check_until
from shatter.commands.result import Result
from shatter.commands.table import SHOWN_PARTS
from shatter.inputs.labels import read_labels
from shatter.inputs.patterns import parse_pattern
from shatter.inputs.pointsets import rows_text
from shatter.model.errors import InputError, InvalidCertificate
from shatter.networks.born import squared_inputs
from shatter.runtime.options import spelt
from shatter.runtime.report import NO, OK, Report
from shatter.runtime.stopping import current_stop


def _rows(kind: str, tables: Iterable[Any], as_json: bool) -> Iterator[str]:
    """Points that come a few rows at a time, so that they need never be in memory together."""
    if not as_json:
        for number, table in enumerate(tables):
            yield rows_text(table, first=number == 0) + "\n"
        return
    yield f'{{"kind": "{kind}", "rows": ['
    for number, table in enumerate(tables):
        rows = ", ".join(json.dumps(list(map(str, row))) for row in table.tolist())
        yield f", {rows}" if number else rows
    yield "]}\n"


def _part_lines(parts: list[dict[str, Any]]) -> Iterator[str]:
    yield "# Each point is the outer product of its tensors on the parts below.\n"
    yield "# A row is a non-zero entry of such a tensor: the point, the value, and an index for each mode.\n"
    for part in parts:
        yield "point,value," + ",".join(f"mode {mode}" for mode in part["modes"]) + "\n"
        yield "".join(",".join(map(str, row)) + "\n" for row in part["entries"])


def _points(request: Request, checked: Any) -> Iterator[str]:
    as_json = "json" in request.values
    if isinstance(checked, Result):
        if once := squared_inputs(checked.network, checked.points):
            request.note("These are the inputs of born. The certificate's born-pair has each row twice.")
        yield from _rows(checked.points.kind, [(once or checked.points).rows], as_json)
    elif checked.is_writable:
        yield from _rows(checked.kind, checked.rows(), as_json)
    elif as_json:
        yield json.dumps({"kind": checked.kind, "parts": checked.parts()}) + "\n"
    else:
        yield from _part_lines(checked.parts())


def _size(checked: Any) -> int:
    """Raises `InputError` for a derivation that names no points."""
    return checked.k if isinstance(checked, Result) else len(checked.named)


def _realisation(request: Request, checked: Any) -> Report:
    from shatter.commands.realisation import Realisation  # which loads SciPy

    values = request.values
    k = _size(checked)
    if "labels" in values:
        column, positive, header = map(values.get, ("label_column", "positive", "header"))
        pattern, line = read_labels(values["labels"], k, column, positive, header)
        request.note(line)
    else:
        pattern = values["pattern"]
    if isinstance(checked, Result):
        return Realisation.from_result(checked, pattern)
    signs = parse_pattern(pattern, k)
    return Realisation(pattern_text(signs), "realised", checked.exact_cores(signs), (), checked)


def _shown(request: Request, checked: Any) -> Printout:
    values = request.values

    def printed(text: object, document: Any) -> str:
        return f"{json.dumps(document) if 'json' in values else text}\n"

    def printed_report(report: Any) -> str:
        return f"{json.dumps(report.as_json()) if 'json' in values else report}\n"

    if "points" in values:
        yield from _points(request, checked)
    elif "thresholds" in values:
        thresholds = list(
            map(str, checked.points.thresholds if isinstance(checked, Result) else [0] * _size(checked))
        )
        yield printed("\n".join(thresholds), {"thresholds": thresholds})
    elif "cores" in values:
        if not isinstance(checked, Result):
            raise InputError(f"a derivation starts from no one set of cores; give a {spelt('pattern')}")
        yield printed_report(checked.centre())
    elif "explain" in values:
        if isinstance(checked, Result):
            raise InputError(f"{spelt('explain')} is for derivations, and this file is a certificate")
        explanation = checked.explain()
        yield printed(explanation, {"explanation": explanation})
    elif request.given("pattern", "labels"):
        found = _realisation(request, checked)
        yield printed_report(found)
        return found.exit_status
    else:
        yield printed_report(checked)
    return OK


def run(request: Request) -> Printout:
    """A stop ends the check, and also the work on each piece that is printed after it."""
    values = request.values
    require_at_most_one(values, SHOWN_PARTS)
    for name in request.given("label_column", "positive"):
        if "labels" not in values:
            raise InputError(f"{spelt(name)} needs {spelt('labels')}")
    stop = current_stop()
    try:
        pieces = _shown(request, check_until(stop, values["file"], request.progress, values.get("memory")))
    except InvalidCertificate as error:
        request.complain(f"{values['file']} is invalid: {error}")
        return NO
    try:
        while True:
            yield stop.wait_for(next, pieces)
    except StopIteration as end:
        return int(end.value)
