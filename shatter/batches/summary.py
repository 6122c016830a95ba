"""What a batch came to. It keeps counts and a few rows; the rest are read from the folder when asked for."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from shatter.batches.folder import Folder
from shatter.batches.job import FAILED, FINISHED
from shatter.batches.paper import batch_table
from shatter.batches.plan import Plan
from shatter.batches.rows import Row, row_of
from shatter.runtime.report import JSON, NO, OK, Report
from shatter.runtime.wording import plural, printable, table

_SHOWN = 40
_FOR_READERS = ("headline", "title")
_PRINTED = ("name", "command", "network", "input", "options", "seed", "status", "result", "seconds", "note")


def rows_of(plan: Plan, folder: Folder) -> Iterator[Row]:
    """A row for each job of the plan, read from the folder as it is asked for."""
    return (row_of(job, folder.load(job)) for job in plan)


@dataclass
class StateCounts:
    """Counts of statuses, the first rows, and the first later ones that went wrong.

    `missed` counts the statuses again, for the jobs that missed their `expect`.
    """

    counts: Counter[str] = field(default_factory=Counter)
    missed: Counter[str] = field(default_factory=Counter)
    first: list[Row] = field(default_factory=list)
    later_problems: list[Row] = field(default_factory=list)

    def see(self, row: Row) -> Row:
        missed = row.get("expect") == "missed"
        self.counts[row["status"]] += 1
        if missed:
            self.missed[row["status"]] += 1
        if len(self.first) < _SHOWN:
            self.first.append(row)
        elif (missed or row["status"] in FAILED) and len(self.later_problems) < _SHOWN:
            self.later_problems.append(row)
        return row


def _printed(row: Row) -> dict[str, str]:
    cells = row | {"result": row.get("headline"), "network": row.get("title", row["network"])}
    if row.get("expect") == "missed":
        cells["status"] = "missed"
    if "seconds" in row:
        cells["seconds"] = f"{row['seconds']:.2f}"
    return {column: printable(str(cells.get(column) or "")) for column in _PRINTED}


def _table(rows: Iterable[Row]) -> str:
    """Columns that are empty, or always the default, are left out."""
    cells = list(map(_printed, rows))
    columns = [column for column in _PRINTED if any(row[column] for row in cells)]
    align = "".join(">" if column in ("seed", "seconds") else "<" for column in columns)
    return table([columns, *([row[column] for column in columns] for row in cells)], align)


@dataclass(frozen=True, eq=False, repr=False)
class Batch(Report):
    """The state of a file's jobs. This run did `ran` of them; `ok` says that all finished as expected."""

    plan: Plan
    folder: Path
    census: StateCounts
    ran: int
    seconds: float
    dry_run: bool = False

    @property
    def counts(self) -> dict[str, int]:
        """The number of jobs with each status."""
        return {status: self.census.counts[status] for status in (*FINISHED, *FAILED, "pending")}

    @property
    def jobs(self) -> int:
        return sum(self.counts.values())

    @property
    def missed(self) -> int:
        return self.census.missed.total()

    @property
    def ok(self) -> bool:
        return not self.missed and sum(self.counts[status] for status in FINISHED) == self.jobs

    @property
    def exit_status(self) -> int:
        return OK if self.ok or self.dry_run else NO

    def rows(self) -> Iterator[Row]:
        """The rows of results.csv in the file's order, as dictionaries without the empty cells."""
        for row in rows_of(self.plan, Folder(self.folder)):
            yield {
                column: value for column, value in row.items() if value != "" and column not in _FOR_READERS
            }

    def latex(self) -> str:
        """A table for a paper: one row for each network if the jobs ask one question, or else a block."""
        folder = Folder(self.folder)
        return batch_table((job, folder.load(job)) for job in self.plan)

    def as_json(self) -> JSON:
        totals = {name: getattr(self, name) for name in ("ok", "jobs", "ran", "missed", "counts", "seconds")}
        return totals | {"folder": str(self.folder), "results": list(self.rows())}

    def summary(self) -> str:
        """Each job is counted once, under the status that its printed row has."""
        counts = Counter(self.counts) - self.census.missed
        parts = [f"{count:,} {status}" for status, count in counts.items()]
        if self.missed:
            parts.append(f"{self.missed:,} missed (finished, but not as expected)")
        return f"{plural(self.jobs, 'job')}: {', '.join(parts)}"

    def lines(self) -> list[str]:
        folder = Folder(self.folder)
        if self.dry_run:
            return [_table(rows_of(self.plan, folder)), "", f"{self.summary()}. This was a dry run."]
        shown = self.census.first + self.census.later_problems
        more = [f"… and {self.jobs - len(shown):,} more"] if len(shown) < self.jobs else []
        totals = f"{self.summary()}. Ran {self.ran:,} in {self.seconds:.1f} s."
        return [_table(shown), *more, "", totals, f"Results: {printable(str(folder.table))}"]
