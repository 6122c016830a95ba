"""The exact test of general position.

Independence modulo a prime proves independence, so one prime proves general position for entries of any
size. A dependence modulo the prime is only a suspect: it is checked in integers, and if it is false the
search starts again with another prime.
"""

import itertools
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from shatter.counting.arrangement import read_arrangement
from shatter.counting.rounding import nearly_dependent, rounding_note
from shatter.counting.vectors import Coordinates, circuit, direction, modulo
from shatter.counting.walk.census import Census
from shatter.counting.walk.schedule import SECOND, Schedule
from shatter.counting.walk.tree import walk_tree
from shatter.counting.walk.walker import Coincidence, ModularVectors, Unlucky, Walker, attempts, tree_work
from shatter.runtime.apart import apart_if_long, elimination_work
from shatter.runtime.options import checked_arguments
from shatter.runtime.report import JSON, NO, OK, UNDECIDED, Report
from shatter.runtime.stopping import Progress, stopping
from shatter.runtime.wording import plural

Finding = tuple[bool | None, tuple[int, ...] | None]
"""Whether the position is general (None if stopped early) and, if it is not, a dependent subset."""


@dataclass(frozen=True, repr=False)
class Position(Report):
    """Whether n points of R^d are in general position: None if the test was stopped early.

    If they are not, the rows in `dependent` (counted from 0) are dependent, and no fewer of them are. If
    they are, `nearly_dependent` may have rows that are dependent to within the rounding of their decimals.
    """

    n: int
    d: int
    affine: bool
    general: bool | None
    dependent: tuple[int, ...] | None = None
    nearly_dependent: tuple[int, ...] | None = None

    @property
    def exit_status(self) -> int:
        return {True: OK, False: NO, None: UNDECIDED}[self.general]

    def summary(self) -> str:
        answers = {True: "in general position", False: "not in general position", None: "undecided"}
        return f"{plural(self.n, 'point')} in R^{self.d}: {answers[self.general]}"

    def lines(self) -> list[str]:
        if self.general is None:
            return [f"{self.summary()}. No dependent subset was found before the test was stopped."]
        heading = f"{self.summary()} (computed exactly)."
        how = "affinely" if self.affine else "linearly"
        if self.dependent is None:
            size = min(self.n, self.d + self.affine)
            which = f"Any {size} of them are" if size > 1 else "Each is"
            return [heading, f"{which} {how} independent.", *rounding_note(self.nearly_dependent)]
        rows = ", ".join(map(str, self.dependent))
        reason = f"Rows {rows} are {how} dependent" if len(self.dependent) > 1 else f"Row {rows} is zero"
        return [heading, f"{reason} (rows count from 0)."]

    def as_json(self) -> JSON:
        document = {"general": self.general, "k": self.n, "d": self.d, "affine": self.affine}
        subsets = {"dependent": self.dependent, "nearly_dependent": self.nearly_dependent}
        return document | {name: list(rows) for name, rows in subsets.items() if rows is not None}


@checked_arguments
def position(
    points: Any,
    *,
    affine: bool = False,
    header: bool | None = None,
    skip_rows: int = 0,
    jobs: int | None = None,
    timeout: float | None = None,
    progress: Progress | None = None,
) -> Position:
    """Test whether every min(n, d) of n points in R^d are linearly independent.

    With `affine`, whether every min(n, d + 1) are affinely independent. `points` is a path or rows of
    numbers, rational or in one real quadratic field. Without a `timeout`, a test that would take more than a
    day raises `LimitError` with an estimate. `header` and `skip_rows` are as in `shatter.points`.

    >>> position([[1, 0, 0], [0, 1, 0], [0, 0, 1], [2, 3, 0]]).dependent
    (0, 1, 3)
    """
    with stopping(timeout) as stop:
        schedule = Schedule(stop, jobs, progress, patient=timeout is not None)
        arrangement = stop.wait_for(read_arrangement, points, affine, None, header, skip_rows)
        started = time.perf_counter()
        finding = stop.unless_overdue(find_dependent, arrangement.vectors, schedule)
        general, dependent = finding or (None, None)
        seconds = time.perf_counter() - started
        nearly = stop.unless_overdue(nearly_dependent, arrangement, seconds) if general else None
        n, d = len(arrangement.vectors), arrangement.table.width
        return stop.deliver(Position(n, d, affine, general, dependent, nearly))


def position_work(n: int, d: int) -> int:
    """What the test of n vectors in R^d costs at worst, in the units of `tree_work`."""
    return tree_work(n, min(d, n - d)) if n > d else 0


def find_dependent(vectors: Sequence[Coordinates], schedule: Schedule) -> Finding:
    """The test itself, on results of `whole_multiple`."""
    n, d = len(vectors), len(vectors[0])
    if plain := _zero_or_parallel(vectors) or circuit(vectors, range(min(n, d))):
        return False, plain
    if n <= d or d <= 2:
        return True, None
    for attempt in attempts(vectors):
        try:
            _search_small_subsets(vectors, attempt, schedule)
            search = _search_dual if n < 2 * d else _search
            return search(vectors, d, attempt, schedule) or None, None
        except Coincidence as suspect:
            if found := circuit(vectors, suspect.rows):
                return False, found
        except Unlucky:
            continue
    raise AssertionError("the attempts never run out")


def _zero_or_parallel(vectors: Iterable[Coordinates]) -> tuple[int, ...] | None:
    seen: dict[Coordinates, int] = {}
    for row, vector in enumerate(vectors):
        if not any(vector):
            return (row,)
        # On a line, one point is already a basis, and repeats are allowed.
        if len(vector) > 1 and (earlier := seen.setdefault(direction(vector), row)) != row:
            return earlier, row
    return None


def _search(vectors: Sequence[Coordinates], size: int, attempt: int, schedule: Schedule) -> bool:
    """Raise `Coincidence` at up to `size` vectors that look dependent, or say whether all were examined."""
    residues, census = ModularVectors(vectors, size, attempt), Census(len(vectors), size)
    if size == 2:
        Walker(residues).homes(census.layer.bases)
        return True
    walk_tree(residues, census, schedule)
    return census.finished


def _search_small_subsets(vectors: Sequence[Coordinates], attempt: int, schedule: Schedule) -> None:
    """Try triples, quadruples and so on while that is cheap, since the whole search may be out of reach."""
    n, d = len(vectors), len(vectors[0])
    allowance = min(SECOND, position_work(n, d) // 8)
    for size in itertools.takewhile(lambda size: tree_work(n, size) <= allowance, range(3, d)):
        _search(vectors, size, attempt, replace(schedule, progress=None))


def _duals(vectors: Sequence[Coordinates], prime: int) -> list[Coordinates]:
    """Each vector's coefficients in a basis of the linear relations among them all, modulo the prime."""
    relations, nullity = modulo(vectors, prime).transpose().nullspace()
    return [tuple(int(relations[row, c]) for c in range(nullity)) for row in range(len(vectors))]


def _search_dual(vectors: Sequence[Coordinates], d: int, attempt: int, schedule: Schedule) -> bool:
    """Search the Gale dual, n vectors of rank n − d: d vectors are a basis iff the others' duals are one."""
    n = len(vectors)
    # The duals mean something only modulo the prime that the search will use.
    (prime,) = ModularVectors(vectors, d, attempt).primes
    duals = apart_if_long(elimination_work(vectors, exact=False), _duals, vectors, prime)
    if (nullity := len(duals[0])) != n - d:
        raise Unlucky
    try:
        if zero := {row for row in range(n) if not any(duals[row])}:
            raise Coincidence({min(zero)})
        return nullity == 1 or _search(duals, nullity, attempt, schedule)
    except Coincidence as suspect:
        raise Coincidence(set(sorted(set(range(n)) - suspect.rows)[:d])) from None
