"""Workers that are processes. Each is a pool of one from joblib's loky, so a crash costs only its call.

A worker has a scratch folder, which is its `tempfile.gettempdir()`. Files that a call leaves there can be
read while it runs, with `Processes.fetch`.
"""

import atexit
import contextlib
import faulthandler
import math
import multiprocessing
import os
import queue
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import warnings
import weakref
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError, wait
from pathlib import Path
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor

from shatter.runtime.stopping import STOP_SIGNALS, Stop
from shatter.runtime.workers import Pool, Wanted, Work

_LIBRARIES = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM")
_ENVIRONMENT = {f"{library}_THREADS": "1" for library in _LIBRARIES} | {"PYTHONSAFEPATH": "1"}
_IDLE_SECONDS = 300
_SCRATCH: "weakref.WeakSet[tempfile.TemporaryDirectory[str]]" = weakref.WeakSet()
_WATCH = """import contextlib, os, shutil, sys
sys.stdin.read()
with contextlib.suppress(OSError, ValueError), open(os.path.join(sys.argv[1], "pid")) as file:
    os.kill(int(file.read()), 9)
shutil.rmtree(sys.argv[1], ignore_errors=True)"""

Stamps = dict[str, int]
Fetched = tuple[str, str, int, bytes]
"""A scratch file's name, folder, modification time and content."""


class Lost(Exception):
    """A call that gave no answer. Its arguments are `crashed` or `timeout`, and a message."""

    def __str__(self) -> str:
        return self.args[1]


class PoolFailure(Exception):
    """The workers as a whole are gone, so no call is to blame."""


def scratch_folder() -> "tempfile.TemporaryDirectory[str]":
    """A temporary folder in which `changed_files` looks."""
    _SCRATCH.add(folder := tempfile.TemporaryDirectory(prefix="shatter-", ignore_cleanup_errors=True))
    return folder


def changed_files(stamps: Stamps) -> list[Fetched]:
    """The files in this process's scratch folders that `stamps` names, unless they still have that time."""
    found = []
    for folder in _SCRATCH.copy():
        with contextlib.suppress(FileNotFoundError):  # its call has just ended
            for path in Path(folder.name).iterdir():
                if path.name in stamps and (stamp := path.stat().st_mtime_ns) != stamps[path.name]:
                    found.append((path.name, folder.name, stamp, path.read_bytes()))
    return found


def _begin(scratch: str, lifeline: Any) -> None:
    """Set a worker up. Nothing is sent on the pipe `lifeline`: it closes when the parent dies."""

    def follow_parent() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv()
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)

    tempfile.tempdir = scratch
    # loky replaces a worker that is idle or has grown, so a watcher must look up which one is running.
    (pid := Path(scratch, "pid")).write_text(str(os.getpid()))
    atexit.register(pid.unlink, missing_ok=True)
    threading.Thread(target=follow_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows has no signal masks


@contextlib.contextmanager
def _shielded() -> Iterator[None]:
    """Processes started here get no stop signals: a terminal sends them to all, but only the driver acts."""
    mask: Any = getattr(signal, "pthread_sigmask", lambda *_: None)
    before = mask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        mask(signal.SIG_SETMASK, before)


def _within(limit: float, work: Work, task: Any, deadline: float) -> Any:
    """Do the work, or end the process after `limit` seconds. faulthandler's timer needs no GIL."""
    if limit == math.inf:
        return work(task, Stop(deadline))
    from numba.core import event

    with open(Path(tempfile.gettempdir(), "overdue"), "w") as trace:

        def restart_timer() -> None:
            faulthandler.dump_traceback_later(limit, file=trace, exit=True)

        class Compiling(event.TimingListener):
            def on_end(self, happening: Any) -> None:
                restart_timer()

        restart_timer()
        try:
            with event.install_listener("numba:compiler_lock", Compiling()):
                return work(task, Stop(deadline))
        finally:
            faulthandler.cancel_dump_traceback_later()


class Worker:
    """One process. It starts on the first call and again after each death, and ends when its parent does.

    A thread in it waits for the parent's end, but cannot act during a call that holds the GIL. For such
    calls it must be `watched`: a small second process then kills it when a pipe from the parent closes.
    """

    def __init__(self, watched: bool = False) -> None:
        self._executor: Any = None
        self._watched, self._watcher = watched, contextlib.ExitStack()
        self._patience = 0.5 if watched else 1.0  # it must be gone before its caller is left behind

    @_shielded()
    def _start(self) -> None:
        # A daemon, such as a worker of dask, may have no children lest they outlive it. This one will not.
        multiprocessing.current_process().daemon = False
        warnings.filterwarnings("ignore", "A worker stopped while")  # loky's word that it has replaced one
        self._scratch, self._lifeline = scratch_folder(), multiprocessing.Pipe(duplex=False)
        setup = (self._scratch.name, self._lifeline[0])
        self._executor = ProcessPoolExecutor(
            1, timeout=_IDLE_SECONDS, initializer=_begin, initargs=setup, env=_ENVIRONMENT
        )
        # This starts multiprocessing's resource tracker, which lifts the mask, ahead of the worker.
        multiprocessing.get_context("spawn").Lock()

    @_shielded()
    def _watch(self) -> None:
        command = [sys.executable, "-ISc", _WATCH, self._scratch.name]
        watcher = self._watcher.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE))
        self._watcher.callback(watcher.wait)
        self._watcher.callback(watcher.kill)

    def close(self) -> None:
        self._watcher.close()
        if self._executor:
            self._executor.shutdown(kill_workers=True)
            self._scratch.cleanup()
        self._executor = None

    def call(self, work: Work, task: Any, deadline: float, limit: float | None, wanted: Wanted) -> Any:
        """As `Pool.call`. Raises `Lost` after `limit` seconds, not counting compilation, or two deaths."""
        for _ in range(2):  # one death may come from outside; two are the call's own doing
            if not wanted():
                raise CancelledError
            if new := not self._executor:
                self._start()
            try:
                if new and self._watched:
                    self._watch()
                with _shielded():
                    future = self._executor.submit(_within, limit or math.inf, work, task, deadline)
                while not wait([future], 0.1).done:
                    # Starting again takes a second, so a call that is nearly over is waited for.
                    if not wanted() and not wait([future], self._patience).done:
                        self.close()
                        raise CancelledError
                return future.result()
            except BrokenExecutor as error:
                cause = re.search(r"\{(.+)\}", str(error))
                overdue = any(path.stat().st_size for path in Path(self._scratch.name).glob("overdue"))
                self.close()
            if overdue:
                raise Lost("timeout", f"it did not stop at its timeout, and was killed after {limit:.3g} s")
        hint = f" ({cause[1]}{'; out of memory?' * ('KILL' in cause[1])})" if cause else ""
        raise Lost("crashed", f"its process died each time it was tried{hint}")


class Processes(Pool):
    """Up to `jobs` processes on this machine. Work and tasks must pickle."""

    def __init__(self, jobs: int | None) -> None:
        super().__init__(jobs)
        self.window = self.size + 4  # calls wait for a worker, so that no worker waits for a call
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()
        for _ in range(self.size):
            self._idle.put(Worker())

    def call(self, work: Work, task: Any, stop: Stop, limit: float | None, wanted: Wanted) -> Any:
        worker = self._idle.get()
        try:
            return worker.call(work, task, stop.deadline, limit, wanted)
        finally:
            self._idle.put(worker)

    def fetch(self, stamps: Stamps) -> list[Fetched]:
        """`changed_files` of the driver and of all the workers."""
        return changed_files(stamps)

    def close(self) -> None:
        for _ in range(self.size):
            self._idle.get().close()
