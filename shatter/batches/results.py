"""The class of result that each kind of job has. It knows the columns and words for the stored JSON."""

import pkgutil
from functools import cache

from shatter.runtime.report import JSON, Report

RESULTS = {
    "verify": "commands.result:Result",
    "grow": "commands.grow:Grown",
    "count": "commands.count:Count",
    "halfspaces": "counting.halfspaces:HalfspaceCount",
    "sample": "commands.count_sample:SampledCount",
    "realise": "commands.realisation:Realisation",
    "separate": "commands.realise_halfspaces:Separation",
    "rank": "commands.rank_interval:RankInterval",
    "bounds": "capacity.intervals:Bounds",
}
"""In the order of their columns. Only those that a batch has are loaded."""


@cache
def result_class(kind: str) -> type[Report]:
    found: type[Report] = pkgutil.resolve_name(f"shatter.{RESULTS[kind]}")
    return found


def has_answer(stored: JSON) -> bool:
    """A job that was stopped while it read its input has only the verdict `undecided`."""
    return not set(stored) <= {"verdict", "note"}
