"""`batch`: run the jobs of a file that are not finished yet, and tabulate all of them."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from shatter.jobs.folder import Folder
from shatter.jobs.job import Job
from shatter.jobs.plan import Plan, read_plan
from shatter.jobs.pool import Pool, PoolFailure, local_pool
from shatter.jobs.rows import columns_of, encode_table
from shatter.jobs.running import Run
from shatter.jobs.summary import Batch, Census, rows_of
from shatter.runtime.arguments import require_effort
from shatter.runtime.atomic import PathLike, write_atomically
from shatter.runtime.stopping import Interrupted, Progress
from shatter.trusted.errors import InputError


def _pool(
    scheduler: Any, jobs: int | None, note: Callable[[str], None] | None
) -> AbstractContextManager[Pool]:
    if scheduler is None:
        return local_pool(jobs)
    from shatter.jobs.cluster import cluster_pool

    return cluster_pool(scheduler, jobs, note)


def _once_each(plan: Plan, ids: set[str]) -> Iterator[Job]:
    """Jobs that differ only in their name or expectation share one result."""
    for job in plan:
        if job.id in ids:
            ids.remove(job.id)
            yield job


def _tabulate(plan: Plan, folder: Folder, dry_run: bool) -> Census:
    census = Census()
    data = encode_table(columns_of(grid.kind for grid in plan.grids), map(census.see, rows_of(plan, folder)))
    if not dry_run:
        write_atomically(folder.table, data)
    return census


def batch(
    path: PathLike,
    *,
    out: PathLike | None = None,
    scheduler: Any = None,
    jobs: int | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
    note: Callable[[str], None] | None = None,
) -> Batch:
    """Run a TOML file of `verify`, `count`, `bounds` and `grow` jobs, leaving out those already finished.

    They run in `jobs` local processes, or on the dask cluster of `scheduler`: an address or a `Client`.
    Results go to the folder `out`, by default `NAME.results` beside `NAME.toml`. A job that fails is recorded
    and does not raise. `note` is called with lines for people. Ctrl-C raises `Interrupted`, whose `result`
    is the batch so far.
    """
    require_effort(jobs=jobs)
    began, plan = time.perf_counter(), read_plan(path)
    folder = Folder(plan.results if out is None else Path(out))
    run = Run(plan.folder, folder, progress)

    def summary() -> Batch:
        census = _tabulate(plan, folder, dry_run)
        return Batch(plan, folder.path, census, run.ran, time.perf_counter() - began, dry_run)

    if dry_run:
        return summary()
    with folder.claimed():
        try:
            if missing := {job.id for job in plan if not folder.is_finished(job)}:
                with _pool(scheduler, jobs, note) as pool:
                    run.do(_once_each(plan, missing), len(missing), pool)
        except KeyboardInterrupt:
            raise Interrupted(summary()) from None
        except PoolFailure as failure:
            raise InputError(str(failure)) from None
        return summary()
