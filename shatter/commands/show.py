"""`show`: the claim of a checked file, or its points, thresholds or cores as `verify` reads them."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from shatter.checker.sentences import pattern_text
from shatter.commands.calling import Printout, Request, require_at_most_one
from shatter.commands.check import check_until
from shatter.commands.cores_file import CoresFile
from shatter.commands.result import Result
from shatter.commands.table import SHOWN_PARTS
from shatter.inputs.classes import Classes
from shatter.inputs.labels import read_labels
from shatter.inputs.patterns import parse_pattern
from shatter.inputs.pointsets import rows_text
from shatter.model.errors import InputError, InvalidCertificate
from shatter.networks.born import squared_inputs
from shatter.runtime.options import spelt
from shatter.runtime.report import NO, OK, Report
from shatter.runtime.stopping import current_stop

_NEEDS = {"label_column": "labels", "positive": "labels", "dtype": "save_cores", "force": "save_cores"}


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
    from shatter.search.doubles import with_signs

    values = request.values
    k = _size(checked)
    labels = None
    if "labels" in values:
        column, positive, header = map(values.get, ("label_column", "positive", "header"))
        pattern, line = read_labels(values["labels"], k, column, positive, header)
        request.note(line)
    elif "pattern" in values:
        pattern = values["pattern"]
    elif isinstance(checked, Result) and checked.only_pattern is not None:
        pattern, labels = checked.only_pattern, checked.labels
    else:
        signs_options = f"{spelt('pattern')} or {spelt('labels')}"
        raise InputError(f"the file is not about one pattern, so {spelt('save_cores')} needs {signs_options}")
    signs = parse_pattern(pattern, k)
    if isinstance(checked, Result):
        found = Realisation.from_result(checked, signs).in_classes(Classes(checked.points.shape[-1]), labels)
    else:
        found = Realisation(pattern_text(signs), "realised", checked.exact_cores(signs), (), checked)
    if "save_cores" not in values:
        return found
    # A derivation's cores are only known to give the signs as exact numbers.
    cores = found.cores and with_signs(found.cores, checked.points, signs)
    path, dtype = values["save_cores"], values.get("dtype")
    file = CoresFile(path, dtype, checked.network, checked.points, signs, "force" in values)
    return replace(found, saved=(file.save(cores, current_stop()),))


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
    elif request.given("pattern", "labels", "save_cores"):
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
    require_at_most_one(values, ("points", "thresholds", "cores", "explain", "save_cores"))
    for name, needed in _NEEDS.items():
        if name in values and needed not in values:
            raise InputError(f"{spelt(name)} needs {spelt(needed)}")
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
