"""The one way in which kernels are compiled: serial, without the GIL, and cached safely on disk.

This is the only module that uses Numba's private API, and the reason for the upper bound on its version.
"""

import atexit
import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from shatter.runtime.fingerprint import fingerprint
from shatter.runtime.locks import locked

# Enough for vectorised reductions, while tests for NaN and infinity keep their meaning.
_RELAXED = {"contract", "reassoc", "nsz", "arcp"}
_LOCK_SECONDS = 5.0


class _LabelledFiles(IndexDataCacheFile):
    """Machine code that carries its own key. Code under another key, or a damaged file, is a miss."""

    def _load_index(self) -> Any:
        with contextlib.suppress(Exception):  # unpickling damaged data raises many kinds
            return super()._load_index()
        return {}

    def save(self, key: Any, data: Any) -> None:
        super().save(key, ((self._source_stamp, key), data))

    def load(self, key: Any) -> Any:
        with contextlib.suppress(Exception):
            label, data = super().load(key)
            return data if label == (self._source_stamp, key) else None
        return None


class _SafeCache(FunctionCache):
    """Numba's disk cache with two gaps closed.

    Numba writes an index and then the machine code. Two processes at once, or one that is killed in between,
    can so pair a key with other code. A lock orders the writers, and labels catch what a lock cannot. Numba
    also misses edits to a callee or a constant in another file: the key covers those.
    """

    def __init__(self, dispatcher: Any) -> None:
        super().__init__(dispatcher.py_func)
        self._dispatcher = dispatcher
        name, stamp = f"{self._impl.filename_base}.labelled", self._impl.locator.get_source_stamp()
        self._cache_file = _LabelledFiles(self.cache_path, name, stamp)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return super()._index_key(sig, codegen), fingerprint(self._dispatcher)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first load its whole compiler, which is half of a small job's time. Machine code needs
        # only the memory runtime, and a miss goes on to load the compiler anyway.
        rtsys.initialize(target_context)
        with contextlib.suppress(OSError):
            return self._load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        # A full disk or a busy lock costs a recompilation next time, and nothing else.
        with (
            contextlib.suppress(OSError),
            locked(os.path.join(self.cache_path, "kernels.lock"), _LOCK_SECONDS),
        ):
            super().save_overload(sig, data)


class _Clock(event.TimingListener):
    def __init__(self, on_each: Callable[[], None]) -> None:
        super().__init__()
        self._on_each = on_each

    def on_end(self, happening: Any) -> None:
        if self._depth:  # or else the step began before the clock did
            super().on_end(happening)
        self._on_each()


@contextlib.contextmanager
def compiling_clock(on_each: Callable[[], None] = lambda: None) -> Iterator[Callable[[], float]]:
    """Gives the seconds that this process has since spent on compiling or loading kernels.

    `on_each` is called whenever a step of that ends.
    """
    with event.install_listener("numba:compiler_lock", clock := _Clock(on_each)):
        yield lambda: clock.duration if clock.done else 0.0


_SINCE_IMPORT = _Clock(lambda: None)
event.register("numba:compiler_lock", _SINCE_IMPORT)


def compiling_seconds() -> float:
    """All that this process has spent on compiling or loading kernels."""
    return _SINCE_IMPORT.duration if _SINCE_IMPORT.done else 0.0


def wait_for_compiler() -> None:
    """Return once no other thread is compiling."""
    with global_compiler_lock:
        pass


class _EndsOtherThreads(event.Listener):
    def on_start(self, happening: Any) -> None:
        if threading.current_thread() is not threading.main_thread():
            raise SystemExit

    def on_end(self, happening: Any) -> None:
        pass


@atexit.register
def _leave_the_compiler() -> None:
    """A timeout may leave a thread compiling. If LLVM were unloaded under it, the process would abort."""
    event.register("numba:run_pass", _EndsOtherThreads())
    event.register("numba:compiler_lock", _EndsOtherThreads())
    wait_for_compiler()


if sys.platform != "win32":
    # A fork has no other threads, so it would wait for ever for one that was compiling.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


@contextlib.contextmanager
def _despite_disable_jit() -> Iterator[None]:
    """`NUMBA_DISABLE_JIT` is for a user's own functions. Kernels rely on machine integers."""
    config: Any = numba.config
    with global_compiler_lock:
        before = config.DISABLE_JIT
        config.DISABLE_JIT = 0
        try:
            yield
        finally:
            config.DISABLE_JIT = before


def _compile(function: Callable[..., Any], fastmath: set[str] | bool) -> Any:
    # A callee that is not inlined is linked to whichever copy of it was loaded first. Copies may order their
    # sums differently, and then a first run and a warm one would not give the same certificate.
    options: dict[str, Any] = {"fastmath": fastmath, "forceinline": bool(fastmath)}
    with _despite_disable_jit():
        dispatcher: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    dispatcher.compile = _despite_disable_jit()(dispatcher.compile)
    # Numba raises RuntimeError if no cache folder is writable. The kernel then compiles on each run.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _SafeCache(dispatcher)
    return dispatcher


def kernel(function: Callable[..., Any]) -> Any:
    """Compile with strict IEEE arithmetic."""
    return _compile(function, False)


def relaxed_kernel(function: Callable[..., Any]) -> Any:
    """Compile with reordered sums and fused multiply-adds, for code whose results are only proposals."""
    return _compile(function, _RELAXED)
