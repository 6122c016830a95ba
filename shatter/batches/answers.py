"""A job as a call of its command: the files that the batch adds, and what it keeps of the result."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from shatter.batches.job import Job
from shatter.checker.certificate import Certificate
from shatter.commands.calling import call
from shatter.commands.count import is_small
from shatter.commands.result import Result
from shatter.commands.table import COMMANDS, SOURCES
from shatter.constructions.catalogue import construct
from shatter.inputs.pointsets import all_entries
from shatter.model.points import Points
from shatter.runtime.options import asked_through
from shatter.runtime.stopping import Overdue, Progress


@dataclass(frozen=True)
class Answer:
    """A command's JSON object and certificate. It is `final` if more time could not have improved it."""

    result: dict[str, Any]
    certificate: Certificate | None
    final: bool
    lower_certificate: Certificate | None = None
    arrays: bytes | None = None  # the cores as a `.npz` file


def saves_on_the_way(job: Job) -> bool:
    """Whether the work has a checkpoint. A construction's own box, an enumeration and a theorem have none."""
    if job.kind == "verify":
        method = job.arguments["method"]
        return method == "search" or (method == "auto" and "witness" not in job.arguments)
    if job.kind == "count":
        return bool(job.given("budget", *SOURCES)) or is_small(job.network)
    return job.kind in ("halfspaces", "grow", "rank")


def _implied_points(job: Job) -> Points | None:
    """The points of a search that has no file of them, so that a checkpoint of another set is refused."""
    if job.given(*SOURCES):
        return None
    if job.kind == "count":
        return all_entries(job.network)
    return construct(job.network, job.arguments["witness"], **job.given("seed", "budget")).points


def _kept(result: Result | None) -> Certificate | None:
    """Enumeration has a certificate only for a refutation. An empty tree must not replace a checkpoint."""
    if result is None or not result.settled:
        return None
    return result.certificate if not result.enumeration or result.verdict == "refuted" else None


def _answer(job: Job, found: Any, out: Path) -> Answer:
    match job.kind:
        case "verify":
            if not found.results:
                raise Overdue
            result = replace(found.best, witness=job.arguments.get("witness"))
            # The annealing of tangent may have been cut short.
            return Answer(
                result.as_json(), _kept(result), result.verdict != "undecided" and result.witness != "tangent"
            )
        case "count":
            return Answer(found.as_json(), _kept(found.evidence), found.lower == found.upper)
        case "sample":
            return Answer(found.as_json(), None, found.sampled == found.asked)
        case "halfspaces":
            return Answer(found.as_json(), None, found.complete)
        case "realise" | "separate":
            decided = found.verdict != "undecided"
            return Answer(
                found.as_json(),
                found.evidence.certificate if decided else None,
                decided and not found.stopped,
            )
        case "rank":
            above, below = (None if end is None else end.certificate for end in (found.above, found.below))
            notes = tuple(note for note in found.notes if str(out.parent) not in note)  # of temporary files
            return Answer(replace(found, files={}, notes=notes).as_json(), above, not found.stopped, below)
        case "grow":
            return Answer(replace(found, out=None, kept=0).as_json(), found.result.certificate, True)
    return Answer(found.as_json(), None, False)


def answer_to(job: Job, out: Path, added: dict[str, Any], progress: Progress | None = None) -> Answer:
    """Do the job, whose messages name options by their keys. A search keeps `out` up to date.
    A job with a `dtype` also gives its cores as arrays of that type.

    The options that are `added` replace its own: the paths of its files, `jobs`, `timeout` and `resume`.
    """
    values = job.values | added
    points = None
    if "jobs" not in COMMANDS[job.command].options:
        values.pop("jobs", None)
    with asked_through("job file"):
        if saves_on_the_way(job):
            values["out"] = out
        arrays = out.with_name("cores.npz")
        if "dtype" in values:
            values["save_cores"] = arrays
        if "resume" in values:
            values = {key: value for key, value in values.items() if key not in ("witness", "cores")}
            points = _implied_points(job)
        answer = _answer(job, call(job.command, values, progress=progress, points=points), out)
    return replace(answer, arrays=arrays.read_bytes() if arrays.exists() else None)
