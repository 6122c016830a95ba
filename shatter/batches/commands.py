"""How each kind of job calls the library."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from shatter.batches.folder import read_or_empty
from shatter.batches.job import Job
from shatter.batches.keys import CONSTRAINT_KEYS
from shatter.checker.certificate import Certificate
from shatter.commands.result import Result
from shatter.constructions.catalogue import construct
from shatter.inputs.pointsets import all_entries, points_in
from shatter.inputs.samples import SOURCES, Sample, read_sample
from shatter.model.points import Points
from shatter.runtime.stopping import Overdue, Progress

_EFFORT = ("seed", "budget", "timeout")


@dataclass(frozen=True)
class Setting:
    """Where a job's input files are, and how it is to run. A search keeps `out` up to date."""

    paths: dict[str, Path]
    out: Path
    threads: int = 1
    resume: Path | None = None
    progress: Progress | None = None

    @property
    def for_search(self) -> dict[str, Any]:
        return {"jobs": 1, "resume": self.resume, "out": self.out, "progress": self.progress}


@dataclass(frozen=True)
class Answer:
    """A command's JSON object and certificate. It is `final` if more time could not have improved it.

    `checkpoint` is for work that can be resumed and has no certificate.
    """

    result: dict[str, Any]
    certificate: Certificate | None
    final: bool
    lower_certificate: Certificate | None = None
    checkpoint: bytes = b""


def _own_sample(job: Job, setting: Setting) -> Sample | None:
    """The job's file of points, if it has one, and for `realise` and `rank` its labels."""
    for key, kind in SOURCES.items():
        if key in setting.paths:
            chosen = job.given("columns", "header", "positive")
            chosen |= {name: str(value) for name, value in job.given("label_column").items()}
            labels, signed = setting.paths.get("labels"), job.command in ("realise", "rank")
            return read_sample(kind, setting.paths[key], labels=labels, signed=signed, **chosen)
    return None


def _points_of(sample: Sample | None, job: Job, setting: Setting) -> Points | None:
    if sample is None:
        return None
    options = job.given("one_based", "header", "features")
    thresholds, ends = setting.paths.get("thresholds"), job.arguments.get("range")
    return points_in(sample, job.network.shape, thresholds=thresholds, data_range=ends, **options)


def _own_points(job: Job, setting: Setting) -> Points | None:
    return _points_of(_own_sample(job, setting), job, setting)


def _kept(result: Result | None) -> Certificate | None:
    """Enumeration has a certificate only for a refutation. An empty tree must not replace a checkpoint."""
    if result and result.as_proof().is_empty:
        return None
    return result.certificate if result and (not result.enumeration or result.verdict == "refuted") else None


def _verify(job: Job, setting: Setting) -> Answer:
    from shatter.commands.verify import verify

    given, witness = _own_points(job, setting), job.arguments.get("witness")
    hints: dict[str, Any] = {"witness": witness, "cores": setting.paths.get("cores")}
    if setting.resume:
        # With the points given, a checkpoint of any other set is refused.
        given, hints = given or construct(job.network, str(witness), **job.given("seed", "budget")).points, {}
    options = hints | job.given("method", *_EFFORT) | setting.for_search
    if job.arguments["method"] == "enumerate" or (job.arguments["method"] == "auto" and witness):
        options["out"] = None  # there is no tree to save on the way
    if not (results := verify(job.network, given, **options).results):
        raise Overdue
    (result,) = results
    final = result.verdict != "undecided" and witness != "tangent"  # whose annealing may have been cut
    return Answer(replace(result, witness=witness).as_json(), _kept(result), final)


def _count(job: Job, setting: Setting) -> Answer:
    from shatter.commands.count import count, is_small

    given = _own_points(job, setting) or (all_entries(job.network) if setting.resume else None)
    options = job.given(*_EFFORT) | setting.for_search
    if not (given or "budget" in options or is_small(job.network)):
        options["out"] = None  # only theorems bound this count
    found = count(job.network, given, **options)
    return Answer(found.as_json(), _kept(found.evidence), found.lower == found.upper)


def _sample(job: Job, setting: Setting) -> Answer:
    from shatter.commands.sample import count_sample

    options: dict[str, Any] = job.given("sample", "confidence", *_EFFORT) | {
        "jobs": 1,
        "progress": setting.progress,
    }
    found = count_sample(job.network, _own_points(job, setting), **options)
    return Answer(found.as_json(), None, found.sampled == found.asked)


def _halfspaces(job: Job, setting: Setting) -> Answer:
    from shatter.counting.arrangement import read_arrangement
    from shatter.counting.halfspaces import count_halfspaces

    sample, affine = _own_sample(job, setting), job.arguments.get("affine", False)
    thresholds, header = setting.paths.get("thresholds"), job.arguments.get("header")
    options = job.given("affine", "polynomial", "timeout") | setting.for_search
    options["jobs"] = setting.threads
    found = count_halfspaces(read_arrangement(sample and sample.table, affine, thresholds, header), **options)
    return Answer(found.as_json(), None, found.complete, checkpoint=read_or_empty(setting.out))


def _realise(job: Job, setting: Setting) -> Answer:
    from shatter.commands.realise import realise
    from shatter.commands.separate import realise_halfspaces

    sample = _own_sample(job, setting)
    pattern = job.arguments["pattern"] if sample is None or sample.signs is None else sample.signs
    if job.has_network:
        given = _points_of(sample, job, setting)
        found = realise(job.network, pattern, given, jobs=1, **job.given("witness", *_EFFORT))
    else:
        options: dict[str, Any] = job.given("affine", "timeout") | {
            "thresholds": setting.paths.get("thresholds")
        }
        found = realise_halfspaces(sample and sample.numbers, pattern, **options)
    decided = found.verdict != "undecided"
    return Answer(found.as_json(), found.evidence.certificate if decided else None, decided)


def _rank(job: Job, setting: Setting) -> Answer:
    from shatter.commands.rank import rank

    asked: dict[str, Any] = job.given("grid", "header", *CONSTRAINT_KEYS, *_EFFORT) | {
        "jobs": 1,
        "signs": setting.paths.get("signs"),
    }
    if sample := _own_sample(job, setting):
        asked |= {"points": _points_of(sample, job, setting), "labels": sample.signs}
    found = rank(job.arguments["network"], **asked)
    above, below = (end.certificate if end else None for end in (found.above, found.below))
    return Answer(found.as_json(), above, not found.stopped, below)


def _bounds(job: Job, setting: Setting) -> Answer:
    from shatter.capacity.bounds import bounds

    asked = job.given("samples", "delta", "classes", "label_core", *_EFFORT)
    return Answer(bounds(job.network, **asked).as_json(), None, False)


def _grow(job: Job, setting: Setting) -> Answer:
    from shatter.commands.grow import grow

    if setting.resume:  # grow goes on from the file that it writes
        shutil.copyfile(setting.resume, setting.out)
    options: dict[str, Any] = job.given("inputs", *_EFFORT) | {"jobs": 1, "progress": setting.progress}
    found = grow(job.network, out=setting.out, **options)
    return Answer(replace(found, out=None, kept=0).as_json(), found.result.certificate, True)


RUNNERS: dict[str, Callable[[Job, Setting], Answer]] = {
    "verify": _verify,
    "count": _count,
    "sample": _sample,
    "halfspaces": _halfspaces,
    "realise": _realise,
    "separate": _realise,
    "rank": _rank,
    "bounds": _bounds,
    "grow": _grow,
}
