"""Calls that are made in a child process, so that a crash or a hang costs only that call.

A child makes one call at a time, on one core, and is then kept for the next. It ends when its parent does.
"""

import atexit
import contextlib
import faulthandler
import gc
import math
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from typing import IO, Any

Wanted = Callable[[], bool]
"""Says whether the caller still waits for a call."""

_THREAD_COUNTS = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM")
_ONE_CORE = {f"{library}_THREADS": "1" for library in _THREAD_COUNTS} | {"LOKY_MAX_CPU_COUNT": "1"}
_IDLE_SECONDS = 300  # after which a child ends, and gives its memory back
_PATIENCE_SECONDS = 0.5  # for an unwanted call that may be nearly over, as a new child is slow to start

_SERVE = "import sys; sys.path[:] = sys.argv[1:]; from shatter.runtime.processes import serve; serve()"
# A child that is inside FLINT holds Python's global lock, and could not notice that its parent has died. So a
# small second process waits for a pipe from the parent to close.
_WATCH = """import contextlib, os, shutil, sys
sys.stdin.read()
with contextlib.suppress(OSError):
    os.kill(int(sys.argv[1]), 9)
shutil.rmtree(sys.argv[2], ignore_errors=True)"""


class Lost(Exception):
    """A call that gave no answer. Its arguments are `crashed` or `timeout`, and a message."""

    def __str__(self) -> str:
        return self.args[1]


def pack_call(function: Callable[..., Any], *arguments: Any) -> bytes:
    """A call as bytes, which any backend passes on without a look inside."""
    import cloudpickle

    return cloudpickle.dumps((function, arguments))


def value_of(answer: bytes) -> Any:
    """Return what a call returned, or raise what it raised."""
    if isinstance(value := pickle.loads(answer), BaseException):
        raise value
    return value


@contextlib.contextmanager
def _shielded() -> Iterator[None]:
    """Processes started here get no stop signals: a terminal sends them to all, but only the driver acts."""
    if sys.platform == "win32":  # which has no signal masks
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _send(pipe: IO[bytes], message: Any) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def serve() -> None:
    """Be a child: answer the calls that arrive on standard input."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(200_000)  # Importing Numba makes many objects and no garbage.
    # The pipes move out of the way of whatever the calls read or print.
    with open(os.dup(0), "rb") as calls, open(os.dup(1), "wb") as answers, open(os.devnull, "r+") as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)

        def exit_after(seconds: float) -> None:
            """faulthandler's timer needs no global lock. Its exit status is 1."""
            faulthandler.dump_traceback_later(min(seconds, 1e9), file=nothing, exit=True)

        with contextlib.suppress(EOFError, BrokenPipeError):
            while True:
                exit_after(_IDLE_SECONDS)
                call, limit = pickle.load(calls)
                _send(answers, _answer(call, limit, exit_after))
    os._exit(0)


def _answer(call: bytes, limit: float, exit_after: Callable[[float], None]) -> bytes:
    """The pickled value or error of a call. Its `limit` starts again whenever a kernel has been compiled."""
    exit_after(limit)
    try:
        with contextlib.ExitStack() as stack:
            if limit < math.inf:
                from shatter.runtime.kernels import compiling_clock

                stack.enter_context(compiling_clock(lambda: exit_after(limit)))
            function, arguments = pickle.loads(call)
            return pickle.dumps(function(*arguments))
    except BaseException as error:
        error.add_note(f"In a worker:\n{traceback.format_exc()}")
        return pickle.dumps(error)


_children: "set[_Child]" = set()
_idle: "list[_Child]" = []


class _Child:
    """One process, with its watcher and a temporary folder of its own."""

    @_shielded()
    def __init__(self) -> None:
        self._scratch = tempfile.mkdtemp(prefix="shatter-")
        self.process: Any = subprocess.Popen(
            [sys.executable, "-c", _SERVE, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_CORE | {"TMPDIR": self._scratch},
        )
        watch = [sys.executable, "-ISc", _WATCH, str(self.process.pid), self._scratch]
        self.watcher: Any = subprocess.Popen(watch, stdin=subprocess.PIPE, bufsize=0)
        self.thread = ThreadPoolExecutor(1)  # which waits on the pipes, so that a caller can give up
        _children.add(self)

    def exchange(self, call: bytes, limit: float) -> bytes | None:
        """The answer, or None if the process died first."""
        with contextlib.suppress(EOFError, OSError, ValueError, pickle.UnpicklingError):
            _send(self.process.stdin, (call, limit))
            return pickle.load(self.process.stdout)
        return None

    def close(self) -> None:
        _children.discard(self)
        for process in (self.watcher, self.process):
            with contextlib.suppress(BrokenPipeError), process:
                process.kill()
        shutil.rmtree(self._scratch, ignore_errors=True)


def _idle_or_new_child() -> _Child:
    with contextlib.suppress(IndexError):
        while (child := _idle.pop()).process.poll() is not None:
            child.close()
        return child
    return _Child()


def wait_while_wanted(future: Future[Any], wanted: Wanted) -> Any:
    """The future's result. Raises `CancelledError` soon after `wanted()` turns false."""
    while not wait([future], 0.1).done:
        if not wanted() and not wait([future], _PATIENCE_SECONDS).done:
            raise CancelledError
    return future.result()


def call_in_child(call: bytes, limit: float, wanted: Wanted) -> bytes:
    """The answer to a call from `pack_call`, for `value_of`.

    Raises `Lost` after `limit` seconds, not counting compilation, or when two children have died of the call.
    """
    for _ in range(2):  # one death may come from outside; two are the call's own doing
        if not wanted():
            raise CancelledError
        child = _idle_or_new_child()
        began = time.monotonic()
        answer = None
        try:
            answer = wait_while_wanted(child.thread.submit(child.exchange, call, limit), wanted)
        finally:
            if answer is None:
                child.close()
        if answer is not None:
            _idle.append(child)
            return answer
        status = child.process.returncode
        if status == 1 and time.monotonic() - began >= limit:
            raise Lost("timeout", f"it did not stop at its timeout, and was killed after {limit:.3g} s")
    raise Lost("crashed", f"its process died each time it was tried ({_cause_of_death(status)})")


def _cause_of_death(status: int) -> str:
    names = {-number: number.name for number in signal.Signals}
    cause = names.get(status, f"exit status {status}")
    return f"{cause}; out of memory?" if cause == "SIGKILL" else cause


@atexit.register
def _close_children() -> None:
    for child in list(_children):
        child.close()


def _disown_children() -> None:
    """A fork must neither call its parent's children, nor keep them alive by holding the watchers' pipes."""
    for child in _children:
        child.watcher.stdin.close()
        child.watcher.returncode = child.process.returncode = 0
    _children.clear()
    _idle.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown_children)
