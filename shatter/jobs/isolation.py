"""A child process that takes calls one at a time, so that a crash or a hang costs only its own call.

Frames are pickled byte strings on the child's standard input and output. An empty reply restarts the clock.
"""

import contextlib
import os
import pickle
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from typing import IO, Any

_ATTEMPTS = 2  # one death may come from outside; two are the call's own doing
_STARTING_SECONDS = 120.0
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class Lost(Exception):
    """A call that gave no answer. Its arguments are a status, `crashed` or `timeout`, and a message."""


class Suspected(Lost):
    """A call that was given up with its worker, which another call may have killed."""


def pack_call(function: Callable[..., Any], *arguments: Any) -> bytes:
    return pickle.dumps((function, arguments))


def _send(stream: IO[bytes], frame: bytes) -> None:
    pickle.dump(frame, stream)
    stream.flush()


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return f"exit status {status}"
    return f"signal {-status}, {signal.strsignal(-status)}" + "; out of memory?" * (status == -9)


class Child:
    """The process starts on the first call and again after each death. It ends when its parent does."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._scratch, self._closed = "", False

    def _start(self) -> "subprocess.Popen[bytes]":
        self._reap()
        self._scratch = tempfile.mkdtemp(prefix="shatter-")
        environment = os.environ | dict.fromkeys(_THREAD_COUNTS, "1")
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()", self._scratch]
        # In a session of its own, the child does not see the terminal's Ctrl-C.
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, start_new_session=True
        )
        return self._process

    def _reap(self) -> None:
        if process := self._process:
            process.kill()
            with contextlib.suppress(OSError), process:
                shutil.rmtree(self._scratch, ignore_errors=True)
            process.wait()

    def close(self) -> None:
        """End the process for good, even during a call from another thread."""
        self._closed = True
        self._reap()

    def _exchange(self, call: bytes, limit: float | None) -> bytes:
        process = self._process if self._process and self._process.poll() is None else self._start()
        assert process.stdin and process.stdout
        overdue = threading.Event()

        def kill() -> None:
            overdue.set()
            process.kill()

        def read(seconds: float | None) -> bytes:
            timer = threading.Timer(min(seconds or 0, threading.TIMEOUT_MAX), kill)
            if seconds:
                timer.start()
            try:
                return pickle.load(process.stdout)  # type: ignore[arg-type]
            finally:
                timer.cancel()

        try:
            if self._closed:
                raise EOFError
            _send(process.stdin, call)
            reply = read(limit and limit + _STARTING_SECONDS)
            while not reply:
                reply = read(limit)
            return reply
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self._reap()
        if overdue.is_set():
            raise Lost("timeout", f"it did not stop at its timeout, and was killed after {limit:.3g} s")
        raise Lost(
            "crashed", f"its process died each time it was tried ({_cause_of_death(process.returncode)})"
        )

    def call(self, call: bytes, limit: float | None) -> bytes:
        """A packed call's value or exception, pickled. It is `Lost` after `limit` seconds or two deaths."""
        lost = Lost("crashed", "its process was closed")
        for _ in range(_ATTEMPTS):
            if self._closed or lost.args[0] == "timeout":
                break
            try:
                return self._exchange(call, limit)
            except Lost as error:
                lost = error
        return pickle.dumps(lost)


class _Clock:
    """The child's line to its parent's timer."""

    def __init__(self) -> None:
        self.replies: IO[bytes] | None = None
        self._last = 0.0

    def restart(self) -> None:
        """Leave the time so far out of the call's limit. Outside a child this does nothing."""
        if self.replies and threading.current_thread() is threading.main_thread():  # noqa: SIM102
            if time.monotonic() - self._last > 0.1:
                _send(self.replies, b"")
                self._last = time.monotonic()


CLOCK = _Clock()


def _listen(calls: "queue.SimpleQueue[bytes]") -> None:
    """Reading goes on during a call, so that the parent's death is seen at once."""
    try:
        while True:
            calls.put(pickle.load(sys.stdin.buffer))
    finally:
        _leave()


def _leave() -> None:
    shutil.rmtree(sys.argv[1], ignore_errors=True)
    os._exit(0)


def serve() -> None:
    """The child's main loop. Its one argument is a folder for temporary files."""
    CLOCK.replies = replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    tempfile.tempdir = sys.argv[1]
    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(calls,), daemon=True).start()
    with contextlib.suppress(BrokenPipeError):
        while True:
            try:
                function, arguments = pickle.loads(calls.get())
                _send(replies, b"")
                value = function(*arguments)
            except Exception as error:
                value = error
            _send(replies, pickle.dumps(value))
    _leave()
