"""`shatter count halfspaces`. Its options are in `count`."""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

from shatter.cli import options, report
from shatter.counting.arrangement import Arrangement, read_arrangement
from shatter.counting.dichotomies import Dichotomy, dichotomies
from shatter.counting.halfspaces import count_halfspaces
from shatter.counting.walk.schedule import duration
from shatter.runtime.stopping import Interrupted, Progress, Stop, current_stop, stopping
from shatter.runtime.wording import big_number, decimal_text, plural, printable

_COUNTING_BEFORE_A_LIST = 2.0
_LISTED_PER_SECOND = 200_000  # at best


def run(args: argparse.Namespace) -> int:
    cells = options.cells_from(args).table
    arrangement = current_stop().wait_for(read_arrangement, cells, args.affine, args.thresholds, args.header)
    if args.list:
        options.require_absent(args, ("out", "resume", "polynomial"), "--list takes no {}")
        return _list(args, arrangement)
    report.note(args, arrangement.table.describe("point"))
    work = partial(_count, args, arrangement, args.timeout)
    return report.run_and_show(args, work, lambda result: report.OK if result.complete else report.UNDECIDED)


def _count(
    args: argparse.Namespace, arrangement: Arrangement, timeout: float | None, progress: Progress | None
) -> Any:
    keywords = {
        name: getattr(args, name)
        for name in ("affine", "polynomial", "jobs", "out", "resume", "plot", "force")
    }
    return count_halfspaces(arrangement, timeout=timeout, progress=progress, **keywords)


def _list(args: argparse.Namespace, arrangement: Arrangement) -> int:
    """Stdout gets the dichotomies alone, or one JSON object with them in it. The rest goes to stderr."""
    started = time.perf_counter()
    print(printable(arrangement.table.describe("point")), file=sys.stderr)
    with stopping(args.timeout) as stop:
        found = stop.wait_for(dichotomies, arrangement)
        try:
            known = _count_before_listing(args, arrangement)
        except Interrupted:
            return report.INTERRUPTED
        listed, complete = _stream(found, args.json, stop)
    if complete and not known.lower <= listed <= known.upper:
        raise AssertionError("the list and the count disagree")
    upper = listed if complete else known.upper
    result = replace(
        known, lower=max(listed, known.lower), upper=upper, seconds=time.perf_counter() - started
    )
    if args.json:
        print("], " + json.dumps(result.as_json() | {"listed": listed, "complete": complete})[1:])
    else:
        print(result, file=sys.stderr)
    if complete:
        return report.OK
    print(f"The list was cut short after {plural(listed, 'dichotomy', 'dichotomies')}.", file=sys.stderr)
    return report.INTERRUPTED if stop.interrupted else report.UNDECIDED


def _count_before_listing(args: argparse.Namespace, arrangement: Arrangement) -> Any:
    """Counting is so much quicker than listing that a moment of it tells whether the list will be long."""
    timeout = args.timeout and args.timeout / 2
    if args.plot is None:
        timeout = min(timeout or _COUNTING_BEFORE_A_LIST, _COUNTING_BEFORE_A_LIST)
    known = _count(args, arrangement, timeout, None)
    seconds = Fraction(known.lower, _LISTED_PER_SECOND)
    if seconds > 3600 or not known.exact:
        lines = f"{'at least ' * (not known.exact)}{big_number(known.lower)} lines"
        print(f"The list has {lines}{f': {duration(seconds)} or more' * (seconds > 3600)}.", file=sys.stderr)
    return known


def _next_few(found: Iterator[Dichotomy]) -> list[Dichotomy]:
    """Those that come within a moment, and at least one unless there are no more."""
    batch, until = [], time.monotonic() + 0.02
    for dichotomy in found:
        batch.append(dichotomy)
        if time.monotonic() > until:
            break
    return batch


def _stream(found: Iterator[Dichotomy], as_json: bool, stop: Stop) -> tuple[int, bool]:
    """Print them as they come. Returns how many were printed, and whether that was all."""
    if as_json:
        print('{"dichotomies": [')
    listed = 0
    while batch := stop.unless_overdue(_next_few, found):
        for dichotomy in batch:
            if stop.due():
                return listed, False
            if as_json:
                separator = ", ".join(map(decimal_text, dichotomy.separator))
                lead = "," if listed else " "
                print(f'{lead}{{"pattern": "{dichotomy.pattern}", "separator": [{separator}]}}')
            else:
                print(dichotomy)
            listed += 1
    return listed, batch is not None
