"""A batch as one table for a paper: a block of rows for each network, with whatever is equal said once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import MAX_EMAX, ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any, NamedTuple

from shatter.batches.folder import Entry
from shatter.batches.job import Job
from shatter.batches.keys import FILE_KEYS, NETWORK_KEYS
from shatter.batches.rows import row_of
from shatter.capacity.intervals import INPUT_WORDS, capacities_in_words
from shatter.checker.lemmas.step import CAPACITIES, NATARAJAN
from shatter.runtime.latex import latex_table
from shatter.runtime.wording import plural

_EFFORT = ("seed", "budget", "timeout", "grace", "spread", "method")
_SAID_ELSEWHERE = (
    "network",
    *NETWORK_KEYS,
    "tie",
    "nonnegative",
    "inputs",
    "samples",
    "delta",
    "classes",
    "label_core",
    "sample",
)
_MOST_DIGITS = 24
_SEPARABLE = {"realised": "separable", "refuted": "not separable", "undecided": "undecided"}
_QUESTIONS = {
    "verify": "Shattering",
    "realise": "One labelling",
    "separate": "Linear separability",
    "count": "Sign patterns",
    "halfspaces": "Sign patterns",
    "sample": "Random labellings",
    "rank": "Smallest bond",
    "grow": "Largest shattered set found",
    "bounds": "Bounds",
}


class Finding(NamedTuple):
    """One answer. Only findings of one `kind` share a row."""

    kind: str
    quantity: str
    value: str


def _number(value: Any, rounding: str = ROUND_FLOOR) -> str:
    """An integer or its digits. A long one keeps four digits, rounded in this direction."""
    if len(digits := str(value)) <= _MOST_DIGITS:
        return f"{int(digits):,}"
    return f"{Context(4, rounding, Emax=MAX_EMAX).create_decimal(digits):e}".replace("+", "")


def _span(lower: Any, upper: Any) -> str:
    if upper is None:
        return "none" if lower is None else f"at least {_number(lower)}"
    most = _number(upper, ROUND_CEILING)
    return f"at most {most}" if lower is None else " to ".join(dict.fromkeys((_number(lower), most)))


def _bounds(result: dict[str, Any]) -> Iterator[Finding]:
    """Capacities with one interval are one finding."""
    equal = defaultdict(list)
    for name in (*CAPACITIES, *NATARAJAN):
        measure, _, kind = name.partition("-")
        if ends := result.get(measure, {}).get(kind):
            classes = result[measure].get("classes")
            where = f", {classes:,} classes on core {result[measure]['core']}" if classes else ""
            equal[where, _span(ends["lower"], ends["upper"])].append(name)
    for (where, span), names in equal.items():
        yield Finding("capacity", capacities_in_words(names) + where, span)
    dim = result["dim"]
    yield Finding("dim", "Dimension of the set of tensors", _span(dim, dim if result["dim_exact"] else None))
    if thesis := result["thesis"]:
        yield Finding("thesis", "Bounds of Khavari (2022)", _span(thesis["lower"], thesis["upper"]))
    if risk := result.get("generalisation"):
        values = [each["value"] for each in (risk, risk.get("sharper", risk)) if each["value"] is not None]
        least = f"under {Context(4, ROUND_CEILING).create_decimal(min(values))}" if values else "no bound"
        least += " (vacuous)" * (min(values, default=0) >= 1)
        terms = f"{risk['samples']:,} samples, with probability 1 - {risk['delta']:g}"
        yield Finding("risk", f"Risk minus training error, {terms}", least)


def _value(job: Job, result: dict[str, Any]) -> str:
    if job.kind == "sample":
        return f"{result['realised']:,} of {result['sampled']:,} realised"
    if job.kind == "grow":
        return plural(result["k"], "point")
    if job.kind == "verify":
        return f"{plural(result['k'], 'point')} {result['verdict']}"
    if job.kind in ("realise", "separate"):
        return _SEPARABLE[result["verdict"]] if job.kind == "separate" else str(result["verdict"])
    regions = f", {_number(result['bounded'])} bounded" if result.get("bounded") is not None else ""
    return _span(result["lower"], result["upper"]) + regions


def _question(job: Job, result: dict[str, Any] | None) -> str:
    """With every argument that bears on the answer, so that different questions never look alike."""
    words = [_QUESTIONS[job.kind]]
    if job.kind == "grow":
        words.append(INPUT_WORDS[job.arguments["inputs"]])
    elif result and result.get("k") and job.kind != "verify":
        words.append(plural(int(result["k"]), "point"))
    for key, value in job.arguments.items():
        if key not in (*_EFFORT, *_SAID_ELSEWHERE) and value is not False:
            joint = " in " if key in FILE_KEYS else " "
            words.append(key.replace("_", " ") + ("" if value is True else f"{joint}{value}"))
    return ", ".join(words)


def _findings(job: Job, record: Entry | None) -> Iterable[Finding]:
    """A job that has no answer says so, unless it is a construction that nobody asked for by name."""
    status, result = (record["status"], record["result"]) if record else ("pending", None)
    if status == "skipped" and job.implied:
        return []
    if not result or status not in ("done", "timeout"):
        return [Finding(job.kind, _question(job, None), f"no result ({status})")]
    if job.kind == "bounds":
        return _bounds(result)
    return [Finding(job.kind, _question(job, result), _value(job, result))]


def _rows(names: dict[Finding, dict[str, None]]) -> tuple[tuple[str, str, str], ...]:
    """(quantity, value, names) for one network. Questions of one kind with one answer share a row."""
    quantities = defaultdict(list)
    for finding, named in names.items():
        quantities[finding.kind, finding.value, ", ".join(filter(None, named))].append(finding.quantity)
    return tuple(("; ".join(each), value, named) for (_, value, named), each in quantities.items())


def batch_table(jobs: Iterable[tuple[Job, Entry | None]]) -> str:
    """The LaTeX for these jobs with their records. Networks come in the order of their first jobs."""
    found: dict[Any, dict[Finding, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    releases: dict[str, None] = {}
    for job, record in jobs:
        row = row_of(job, None)
        # Networks that are fixed to different values have one description.
        identity = job.network if "parameters" in row else None
        for finding in _findings(job, record):
            found[row["network"], row.get("parameters", ""), identity][finding][job.name] = None
        releases |= {record["shatter"]: None} if record else {}
    networks = defaultdict(list)
    for (network, parameters, _), names in found.items():
        networks[parameters, _rows(names)].append(network)
    named = any(name for _, rows in networks for *_, name in rows)
    blocks = [
        [
            (*(("", "") if n else ("; ".join(each), parameters)), *row[: 2 + named])
            for n, row in enumerate(rows)
        ]
        for (parameters, rows), each in networks.items()
    ]
    header = ("Network", "Parameters", "Quantity", "Result", "Name")[: 4 + named]
    widths = (0.17, 0, 0.24, 0.14, 0.13) if named else (0.22, 0, 0.32, 0.18)
    by = f" of shatter {' and '.join(releases)}" * bool(releases)
    caption = f"Results{by}. Both ends of a range are included."
    return latex_table(header, blocks, widths, caption, may_break=True)
