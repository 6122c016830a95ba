"""`count halfspaces`: how many dichotomies half-spaces give a file's points, or a list of them all."""

import json
import time
from collections.abc import Generator, Iterator
from dataclasses import replace
from fractions import Fraction

from shatter.commands.calling import Printout, Request
from shatter.commands.reading import arrangement_of
from shatter.counting.arrangement import Arrangement
from shatter.counting.dichotomies import Dichotomy, dichotomies
from shatter.counting.halfspaces import HalfspaceCount, count_halfspaces
from shatter.counting.walk.schedule import duration
from shatter.runtime.report import OK, UNDECIDED
from shatter.runtime.stopping import Interrupted, Stop, current_stop
from shatter.runtime.wording import big_number, decimal_text, plural

_COUNTING_BEFORE_A_LIST = 2.0  # seconds
_LISTED_PER_SECOND = 200_000  # at best
_LONG_LIST = 3600  # seconds


def run(request: Request) -> HalfspaceCount:
    return count_halfspaces(arrangement_of(request), progress=request.progress, **request.keywords())


def _count_before_listing(request: Request, arrangement: Arrangement) -> HalfspaceCount:
    """Counting is so much quicker than listing that a moment of it tells whether the list will be long."""
    timeout = request.values["timeout"] / 2 if "timeout" in request.values else None
    if "plot" not in request.values:
        timeout = min(timeout or _COUNTING_BEFORE_A_LIST, _COUNTING_BEFORE_A_LIST)
    known = count_halfspaces(arrangement, timeout=timeout, **request.keywords("list", "timeout"))
    lines = big_number(known.lower) if known.exact else f"at least {big_number(known.lower)}"
    seconds = Fraction(known.lower, _LISTED_PER_SECOND)
    if seconds > _LONG_LIST:
        request.note(f"The list has {lines} lines: {duration(seconds)} or more.")
    elif not known.exact:
        request.note(f"The list has {lines} lines.")
    return known


def _next_few(found: Iterator[Dichotomy]) -> list[Dichotomy]:
    """Those that come within a moment, and at least one unless there are no more."""
    batch = []
    until = time.monotonic() + 0.02
    for dichotomy in found:
        batch.append(dichotomy)
        if time.monotonic() > until:
            break
    return batch


def _json_line(dichotomy: Dichotomy, first: bool) -> str:
    separator = ", ".join(map(decimal_text, dichotomy.separator))
    lead = " " if first else ","
    return f'{lead}{{"pattern": "{dichotomy.pattern}", "separator": [{separator}]}}\n'


def _lines(found: Iterator[Dichotomy], as_json: bool, stop: Stop) -> Generator[str, None, tuple[int, bool]]:
    """Their lines, a few at a time. Returns how many there were, and whether that was all."""
    listed = 0
    while batch := stop.unless_overdue(_next_few, found):
        if stop.due():
            return listed, False
        if as_json:
            yield "".join(_json_line(each, first=n == 0) for n, each in enumerate(batch, listed))
        else:
            yield "".join(f"{each}\n" for each in batch)
        listed += len(batch)
    return listed, batch is not None


def run_list(request: Request) -> Printout:
    """The dichotomies alone, or one JSON object with them in it. All else is a note."""
    arrangement = arrangement_of(request)
    started = time.perf_counter()
    stop = current_stop()
    as_json = "json" in request.values
    found = stop.wait_for(dichotomies, arrangement)
    try:
        known = _count_before_listing(request, arrangement)
    except Interrupted:
        raise KeyboardInterrupt from None  # A count is not what was asked for.
    if as_json:
        yield '{"dichotomies": [\n'
    listed, complete = yield from _lines(found, as_json, stop)
    if complete and not known.lower <= listed <= known.upper:
        raise AssertionError("the list and the count disagree")
    upper = listed if complete else known.upper
    result = replace(
        known, lower=max(listed, known.lower), upper=upper, seconds=time.perf_counter() - started
    )
    if as_json:
        rest = json.dumps(result.as_json() | {"listed": listed, "complete": complete})
        yield f"], {rest.removeprefix('{')}\n"
    else:
        for line in str(result).splitlines():
            request.note(line)
    if complete:
        return OK
    request.note(f"The list was cut short after {plural(listed, 'dichotomy', 'dichotomies')}.")
    return UNDECIDED
