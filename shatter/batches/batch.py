"""`batch`: run the jobs of a file that are not finished yet, and tabulate all of them."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from shatter.batches.folder import Folder
from shatter.batches.job import Job
from shatter.batches.plan import Plan, read_plan
from shatter.batches.rows import TableFile, columns_of, encode_table
from shatter.batches.running import Run
from shatter.batches.summary import Batch, StateCounts, rows_of
from shatter.commands.calling import Request
from shatter.model.errors import InputError
from shatter.runtime.arguments import require_path, wrong_type
from shatter.runtime.atomic import PathLike, make_folder
from shatter.runtime.options import checked_arguments
from shatter.runtime.processes import PoolFailure, Processes
from shatter.runtime.stopping import Progress, stopping


def _pool(scheduler: Any, jobs: int | None, note: Callable[[str], None] | None) -> Processes:
    if scheduler is None:
        return Processes(jobs)
    from shatter.batches.cluster import Cluster

    return Cluster(scheduler, jobs, note or partial(print, file=sys.stderr, flush=True))


def _once_each(plan: Plan, ids: set[str]) -> Iterator[Job]:
    """Jobs that differ only in their name or expectation share one result."""
    for job in plan:
        if job.id in ids:
            ids.remove(job.id)
            yield job


@checked_arguments
def batch(
    path: PathLike,
    *,
    out: PathLike | None = None,
    scheduler: Any = None,
    jobs: int | None = None,
    dry_run: bool = False,
    force: bool = False,
    progress: Progress | None = None,
    note: Callable[[str], None] | None = None,
) -> Batch:
    """Run the jobs of a TOML file, as `docs/clusters.md` describes it, leaving out those already finished.

    They run in `jobs` local processes, or on the dask cluster of `scheduler`: an address or a `Client`.
    Results go to the folder `out`, by default `NAME.results` beside `NAME.toml`. A `results.csv` there that
    no batch wrote is refused, unless `force` is set. A job that fails is recorded and does not raise.
    `note` takes lines for people, which otherwise go to stderr. Ctrl-C, SIGTERM and SIGHUP raise
    `Interrupted`, whose `result` is the batch so far.
    """
    require_path("the job file", path)
    if not isinstance(scheduler, str | None) and not hasattr(scheduler, "submit"):
        raise wrong_type("the scheduler", "an address or a dask Client", scheduler)
    began, plan = time.perf_counter(), read_plan(path)
    folder = Folder(plan.results if out is None else Path(out))

    def summary(table: TableFile | None = None, ran: int = 0) -> Batch:
        census, columns = StateCounts(), columns_of(grid.kind for grid in plan.grids)
        data = encode_table(columns, map(census.see, rows_of(plan, folder)))
        if table:
            table.offer(data)
        return Batch(plan, folder.path, census, ran, time.perf_counter() - began, dry_run)

    if dry_run:
        return summary()
    make_folder(folder.path)
    table = TableFile(folder.table, force)
    with folder.claimed(), stopping() as stop:
        if not (missing := {job.id for job in plan if not folder.is_finished(job)}):
            return stop.deliver(summary(table))
        with closing(_pool(scheduler, jobs, note)) as pool:
            run = Run(plan.folder, folder, pool, len(missing), stop, progress or (lambda share: None))
            try:
                run.do(_once_each(plan, missing))
            except KeyboardInterrupt:
                stop.interrupted = True
            except PoolFailure as failure:
                raise InputError(str(failure)) from None
        return stop.deliver(summary(table, run.ran))


def run(request: Request) -> Batch:
    return batch(progress=request.progress, **request.keywords())
