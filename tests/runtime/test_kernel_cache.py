"""Processes that share Numba's cache never run one signature's machine code for another."""

import inspect
import os
import re
import subprocess
import sys

import numba
import pytest

from shatter.runtime import kernels
from shatter.runtime.fingerprint import fingerprint
from tests.conftest import ROOT

KERNEL = """
import os, signal, sys, time
import numpy as np
from numba.core.caching import IndexDataCacheFile
from shatter.runtime.kernels import kernel

@kernel
def scaled(x):
    return x * FACTOR

save_index, save_data = IndexDataCacheFile._save_index, IndexDataCacheFile._save_data

def save_index_late(*arguments):
    # Having read the index, give the other process every chance to read the same one.
    open(f"{os.getpid()}.arrived", "w").close()
    deadline = time.time() + 2
    while sum(name.endswith(".arrived") for name in os.listdir()) < 2 and time.time() < deadline:
        time.sleep(0.01)
    save_index(*arguments)

def save_data_never(*arguments):
    os.kill(os.getpid(), signal.SIGKILL)

if sys.argv[1] == "race":
    IndexDataCacheFile._save_index = save_index_late
if sys.argv[1] == "die":
    IndexDataCacheFile._save_data = save_data_never
results = [scaled(np.dtype(name).type(3)) for name in sys.argv[2:]]
print(*map(repr, results), f"hits={sum(scaled.stats.cache_hits.values())}")
"""


@pytest.fixture
def start(tmp_path):
    def process(*arguments):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "scaling.py", *arguments]
        return subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True)

    (tmp_path / "scaling.py").write_text(KERNEL.replace("FACTOR", "2"))
    return process


def output(process):
    return process.communicate()[0].strip()


def test_cold_workers_that_race_each_leave_their_own_code(start):
    racers = [start("race", name) for name in ("int64", "float64")]
    assert list(map(output, racers)) == ["6 hits=0", "6.0 hits=0"]
    assert output(start("plain", "int64", "float64")) == "6 6.0 hits=2"


def test_a_worker_killed_between_the_index_and_the_code_leaves_no_wrong_code(start, tmp_path):
    assert output(start("plain", "int64")) == "6 hits=0"
    (tmp_path / "scaling.py").write_text(KERNEL.replace("FACTOR", "100"))
    assert output(start("die", "int64")) == ""
    assert output(start("plain", "int64")) == "300 hits=0"

    for suffix in ("nbc", "nbi"):
        (damaged,) = tmp_path.glob(f"cache/*/*.{suffix}")
        damaged.write_bytes(damaged.read_bytes()[:-20])
        assert output(start("plain", "int64")) == "300 hits=0"


CALLEE = """
from shatter.runtime.kernels import kernel

OFFSET = 0

@kernel
def inner(x):
    return x * 2
"""
CALLER = """
import pathlib, sys
import callee
from callee import OFFSET, inner
from shatter.runtime.kernels import kernel

@kernel
def outer(x):
    return CALL(x) + OFFSET

if sys.argv[1:]:
    path = pathlib.Path("callee.py")
    path.write_text(path.read_text().replace(*sys.argv[1:]))
print(outer(3), f"hits={sum(outer.stats.cache_hits.values())}")
"""


@pytest.mark.parametrize(
    ("call", "edit", "value"), [("inner", ("* 2", "* 100"), 300), ("callee.inner", ("= 0", "= 10"), 16)]
)
def test_an_edit_between_import_and_first_call_leaves_no_stale_code(start, tmp_path, call, edit, value):
    (tmp_path / "callee.py").write_text(CALLEE)
    (tmp_path / "scaling.py").write_text(CALLER.replace("CALL", call))
    assert output(start(*edit)) == "6 hits=0"
    assert output(start()) == f"{value} hits=0"
    assert output(start()) == f"{value} hits=1"


def test_numbas_private_api_is_in_one_file_and_its_version_is_bounded():
    root = ROOT
    private = re.compile(r"numba\.core(?! import event$)", re.MULTILINE)  # events are documented
    users = {path.name for path in root.glob("shatter/**/*.py") if private.search(path.read_text("utf-8"))}
    assert users == {"kernels.py"}
    bound = re.search(r"numba>=[\d.]+,<(\d+)\.(\d+)", (root / "setup.cfg").read_text())
    assert bound and numba.version_info.short < tuple(map(int, bound.groups()))


@pytest.mark.parametrize("ours", [kernels._SafeCache, kernels._LabelledFiles])
def test_numba_still_has_every_method_that_we_override(ours):
    for name, method in inspect.getmembers(ours, inspect.isfunction):
        assert len(inspect.signature(method).parameters) == len(
            inspect.signature(getattr(ours.__base__, name)).parameters
        ), name


def test_slices_that_are_constants_of_the_code_tell_kernels_apart():
    """Python 3.14 compiles `a[1:]` to one constant. Earlier ones get such a constant by hand."""

    def tail_from(start):
        def tail(a):
            return a["part"]

        constants = tuple(slice(start, None) if each == "part" else each for each in tail.__code__.co_consts)
        tail.__code__ = tail.__code__.replace(co_consts=constants)
        assert tail([0, 1, 2])[0] == start
        return tail

    assert fingerprint(tail_from(1)) == fingerprint(tail_from(1)) != fingerprint(tail_from(2))


WRAPPING = """
import numba
import numpy as np
from shatter.runtime.kernels import kernel

@kernel
def wrapped(x):
    return np.zeros(1, np.int64)[0] + x * x

print(wrapped(2**32), len(wrapped.signatures), type(numba.njit(lambda: 0)).__name__)
"""


def test_kernels_are_compiled_where_the_user_has_switched_numba_off(start, tmp_path, monkeypatch):
    (tmp_path / "scaling.py").write_text(WRAPPING)
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    assert output(start()) == "0 1 function"


LEFT_COMPILING = """
import atexit, threading, time

def say_whether_llvm_is_in_use():
    before = passes.duration
    time.sleep(0.3)
    print("in use" if passes.duration != before else "idle")

atexit.register(say_whether_llvm_is_in_use)  # which runs last, as LLVM is about to be unloaded
from numba.core import event
from shatter.runtime.kernels import kernel
event.register("numba:run_pass", passes := event.TimingListener())

def compile_for_ever():
    for step in range(10**9):
        kernel(eval(f"lambda x: x + {step}"))(1)

threading.Thread(target=compile_for_ever, daemon=True).start()
while not passes.done:
    time.sleep(0.01)
"""


def test_a_thread_that_a_timeout_left_compiling_stops_before_python_exits(start, tmp_path):
    (tmp_path / "scaling.py").write_text(LEFT_COMPILING)
    process = start()
    assert (output(process), process.returncode) == ("idle", 0)
