"""`batch`: run the jobs of a file that are not finished yet, and tabulate all of them."""

import importlib
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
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
from shatter.runtime.backends import Backend, using_backend
from shatter.runtime.extras import import_extra
from shatter.runtime.figures import PlotFile
from shatter.runtime.options import checked_arguments
from shatter.runtime.stopping import Progress, stopping

# Backends that joblib knows only once this function of this module has been called.
_REGISTRARS = {"ray": ("ray.util.joblib", "register_ray"), "spark": ("joblibspark", "register_spark")}


@contextmanager
def _choosing(backend: str | None, scheduler: Any) -> Iterator[None]:
    """Make joblib's active backend the one of this name, or dask with this scheduler, if either is given."""
    with ExitStack() as stack:
        settings = {}
        if scheduler is not None:
            backend = "dask"
            distributed = import_extra("distributed", "cluster")
            if isinstance(scheduler, str):
                try:
                    scheduler = stack.enter_context(
                        distributed.Client(scheduler, timeout=15, set_as_default=False)
                    )
                except (OSError, ValueError, TypeError) as error:
                    raise InputError(f"cannot reach a dask scheduler at {scheduler}: {error}") from None
            settings = {"client": scheduler, "wait_for_workers_timeout": 0}
        if backend is not None:
            from joblib import parallel_config

            try:
                if backend in _REGISTRARS:
                    module, register = _REGISTRARS[backend]
                    getattr(importlib.import_module(module), register)()
                stack.enter_context(parallel_config(backend, **settings))
            except (ImportError, ValueError) as error:
                reason = "it needs the address of a scheduler" if backend == "dask" else error
                raise InputError(f"cannot use the joblib backend {backend}: {reason}") from None
        yield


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
    plot: PathLike | None = None,
    backend: str | None = None,
    scheduler: Any = None,
    jobs: int | None = None,
    dry_run: bool = False,
    force: bool = False,
    progress: Progress | None = None,
    note: Callable[[str], None] | None = None,
) -> Batch:
    """Run the jobs of a TOML file, leaving out those already finished. See `docs/reference/files.md`.

    They run on `jobs` workers of the active joblib backend, or of the one named `backend`, or of the dask
    cluster of `scheduler`: an address or a `Client`. With none of these, they run on this machine's cores.
    Results go to the folder `out`, by default `NAME.results` beside `NAME.toml`. A `results.csv` there that
    no batch wrote is refused, unless `force` is set. A job that fails is recorded and does not raise.
    `plot` is a file for a figure of the results against each network's number of parameters.
    `note` takes lines for people, which otherwise go to stderr. Ctrl-C, SIGTERM and SIGHUP raise
    `Interrupted`, whose `result` is the batch so far.
    """
    require_path("the job file", path)
    if not isinstance(scheduler, str | None) and not hasattr(scheduler, "submit"):
        raise wrong_type("the scheduler", "an address or a dask Client", scheduler)
    if scheduler is not None and backend not in (None, "dask"):
        raise InputError(f"a scheduler is for the backend dask, not {backend}")
    began = time.perf_counter()
    plan = read_plan(path)
    folder = Folder(plan.results if out is None else Path(out))
    note = note or partial(print, file=sys.stderr, flush=True)
    if plot is not None and not any(job.has_network for job in plan):
        raise InputError("a plot sets networks side by side, and no job has a network with sizes")
    if not dry_run:
        make_folder(folder.path)
    picture = None if plot is None else PlotFile(plot, force)

    def summary(table: TableFile | None = None, ran: int = 0) -> Batch:
        census = StateCounts()
        columns = columns_of(grid.kind for grid in plan.grids)
        data = encode_table(columns, map(census.see, rows_of(plan, folder)))
        if table:
            table.offer(data)
        if picture:
            from shatter.batches.plot import plot_batch

            plot_batch(picture, ((job, folder.load(job)) for job in plan), note)
        return Batch(plan, folder.path, census, ran, time.perf_counter() - began, dry_run)

    if dry_run:
        return summary()
    table = TableFile(folder.table, force)
    with folder.claimed() as checkpoints, stopping() as stop:
        if not (missing := {job.id for job in plan if not folder.is_finished(job)}):
            return stop.deliver(summary(table))
        progress = progress or (lambda share: None)
        with _choosing(backend, scheduler), using_backend(workers := Backend(note)):
            workers.start(jobs)
            run = Run(plan.folder, folder, checkpoints, workers, len(missing), stop, progress)
            try:
                run.do(_once_each(plan, missing))
            except KeyboardInterrupt:
                stop.interrupted = True
        return stop.deliver(summary(table, run.ran))


def run(request: Request) -> Batch:
    return batch(progress=request.progress, **request.keywords())
