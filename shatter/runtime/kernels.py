"""The one way in which kernels are compiled: serial, without the GIL, and cached safely on disk."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys

# Enough for vectorised reductions, while tests for NaN and infinity keep their meaning.
_RELAXED = {"contract", "reassoc", "nsz", "arcp"}


def _source_stamps(function: Any, stamps: dict[str, int]) -> dict[str, int]:
    """Modification times of the function's file and of every kernel file that it can call into."""
    path = function.__code__.co_filename
    if path not in stamps:
        stamps[path] = os.stat(path).st_mtime_ns
        for value in list(function.__globals__.values()):
            if isinstance(value, Dispatcher):
                _source_stamps(value.py_func, stamps)
    return stamps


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
    also misses edits to a callee in another file: the key covers those.
    """

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        name, stamp = f"{self._impl.filename_base}.labelled", self._impl.locator.get_source_stamp()
        self._cache_file = _LabelledFiles(self.cache_path, name, stamp)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return super()._index_key(sig, codegen), tuple(sorted(_source_stamps(self._py_func, {}).values()))

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        from filelock import FileLock

        with FileLock(os.path.join(self.cache_path, "kernels.lock")):
            yield

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first load its whole compiler, which is half of a small job's time. Machine code needs
        # only the memory runtime, and a miss goes on to load the compiler anyway.
        rtsys.initialize(target_context)
        with contextlib.suppress(OSError), self._locked():
            return self._load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        # A full disk costs a recompilation next time, and nothing else.
        with contextlib.suppress(OSError), self._locked():
            super().save_overload(sig, data)


def _compile(function: Callable[..., Any], fastmath: set[str] | bool) -> Any:
    # A callee that is not inlined is linked to whichever copy of it was loaded first. Copies may order their
    # sums differently, and then a first run and a warm one would not give the same certificate.
    options: dict[str, Any] = {"fastmath": fastmath, "forceinline": bool(fastmath)}
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # Numba raises RuntimeError if no cache folder is writable. The kernel then compiles on each run.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _SafeCache(function)
    return dispatcher


def kernel(function: Callable[..., Any]) -> Any:
    """Compile with strict IEEE arithmetic."""
    return _compile(function, False)


def relaxed_kernel(function: Callable[..., Any]) -> Any:
    """Compile with reordered sums and fused multiply-adds, for code whose results are only proposals."""
    return _compile(function, _RELAXED)
