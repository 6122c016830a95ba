"""Settings of the processor's doubles that any library in a process could make."""

import contextlib
import ctypes
import platform

import numpy as np
import pytest

_MXCSR = 7  # its word in glibc's fenv_t
_FLUSH = 0x8040  # flush to zero, and denormals are zero
_DIRECTIONS = {"nearest": 0, "down": 0x2000, "up": 0x4000, "to zero": 0x6000}


@contextlib.contextmanager
def _with_bits(bits):
    if platform.machine() != "x86_64" or platform.libc_ver()[0] != "glibc":
        pytest.skip("needs glibc on x86-64")
    libm = ctypes.CDLL("libm.so.6")
    before = (ctypes.c_uint32 * 8)()
    libm.fegetenv(before)
    changed = (ctypes.c_uint32 * 8)(*before)
    changed[_MXCSR] |= bits
    libm.fesetenv(changed)
    try:
        yield
    finally:
        libm.fesetenv(before)


@contextlib.contextmanager
def flushed():
    """Take subnormal doubles for zero, as a library that was built with -ffast-math makes a process do."""
    with _with_bits(_FLUSH):
        assert np.array([5e-324])[0] == 0
        yield


@contextlib.contextmanager
def rounding(direction):
    """Round every result in this direction."""
    with _with_bits(_DIRECTIONS[direction]):
        assert (np.ones(1) + 2.0**-60 > 1) == (direction == "up")
        yield
