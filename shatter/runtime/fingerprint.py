"""A digest of a kernel as it is in memory, with everything that it calls or reads."""

import hashlib
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np


def _code_parts(code: CodeType, names: set[str]) -> Iterator[object]:
    """What a function's code does, nested functions included. Adds the names that it uses to `names`."""
    names.update(code.co_names)
    yield code.co_code, code.co_names, code.co_varnames
    for constant in code.co_consts:
        yield from _code_parts(constant, names) if isinstance(constant, CodeType) else _parts(constant, set())


def _function_parts(function: Any, seen: set[int]) -> Iterator[object]:
    """A function's code, and all that it can reach: globals, modules' members, defaults and closures."""
    names: set[str] = set()
    yield from _code_parts(function.__code__, names)
    yield from _parts((function.__defaults__, *(c.cell_contents for c in function.__closure__ or ())), seen)
    scopes, ordered = [function.__globals__], sorted(names)
    for scope in scopes:
        for value in (scope[name] for name in ordered if name in scope):
            if not isinstance(value, ModuleType):
                yield from _parts(value, seen)
            elif not _is_library(value.__name__) and not any(vars(value) is other for other in scopes):
                scopes.append(vars(value))


def _is_library(module: str) -> bool:
    """Whether Numba brings its own code for this module's functions."""
    return module.partition(".")[0] in {"numba", "numpy", "llvmlite", *sys.stdlib_module_names}


def _parts(value: Any, seen: set[int]) -> Iterator[object]:
    """All about a value that can shape machine code, as things whose `repr` is the same in every process."""
    function = getattr(value, "__wrapped__", value)  # of a kernel or an intrinsic
    if isinstance(function, FunctionType) and not _is_library(function.__module__):
        yield function.__qualname__
        if id(function) not in seen:
            seen.add(id(function))
            yield from _parts(sorted(getattr(value, "targetoptions", {}).items()), seen)
            yield from _function_parts(function, seen)
    elif isinstance(value, tuple | list | set | frozenset):
        yield len(value)
        for item in value if isinstance(value, tuple | list) else sorted(value, key=repr):
            yield from _parts(item, seen)
    elif isinstance(value, slice):  # a constant of the code, from Python 3.14 on
        yield "slice"
        yield from _parts((value.start, value.stop, value.step), seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, int | float | complex | str | bytes | np.generic | np.dtype | numba.types.Type):
        yield value
    else:
        yield getattr(value, "__name__", type(value).__name__), getattr(value, "_fields", None)


def fingerprint(dispatcher: Any) -> str:
    """A digest of the code that this process would compile. Files are not read: they may have changed."""
    return hashlib.sha256(repr(list(_parts(dispatcher, set()))).encode()).hexdigest()
