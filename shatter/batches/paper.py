"""A batch as one table for a paper: a block of rows for each network, with whatever is equal said once."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from shatter.batches.folder import Entry
from shatter.batches.job import Job
from shatter.batches.keys import FILE_KEYS, NETWORK_KEYS
from shatter.batches.results import has_answer, result_class
from shatter.batches.rows import row_of
from shatter.checker.sentences import INPUT_WORDS
from shatter.runtime.latex import latex_table
from shatter.runtime.report import JSON, Finding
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


def _question(job: Job, result: JSON | None) -> str:
    """With every argument that bears on the answer, so that different questions never look alike."""
    words = [result_class(job.kind).topic]
    if job.kind == "grow":
        words.append(INPUT_WORDS[job.arguments["inputs"]])
    elif result and result.get("k") and job.kind != "verify":
        words.append(plural(int(result["k"]), "point"))
    for key, value in job.arguments.items():
        is_about_classes = key in ("classes", "label_core") and job.kind != "bounds"
        if (is_about_classes or key not in (*_EFFORT, *_SAID_ELSEWHERE)) and value is not False:
            joint = " in " if key in FILE_KEYS else " "
            words.append(key.replace("_", " ") + ("" if value is True else f"{joint}{value}"))
    return ", ".join(words)


def _findings(job: Job, record: Entry | None) -> Iterable[Finding]:
    """A job that has no answer says so, unless it is a construction that nobody asked for by name."""
    status, result = (record["status"], record["result"]) if record else ("pending", None)
    if status == "skipped" and job.implied:
        return []
    if not result or not has_answer(result) or status not in ("done", "timeout"):
        return [Finding(job.kind, _question(job, None), f"no result ({status})")]
    return result_class(job.kind).findings(result, _question(job, result))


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
    by = f" of shatter {' and '.join(releases)}" if releases else ""
    caption = f"Results{by}. Both ends of a range are included."
    return latex_table(header, blocks, widths, caption, may_break=True)
