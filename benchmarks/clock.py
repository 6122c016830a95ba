"""Timing one command: as a whole process, and as a call in a process that is already running."""

import contextlib
import io
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from shatter.cli.main import main

CASES = Path(__file__).resolve().parent.parent / "tests" / "cases"

# A child's peak memory starts at its parent's, so a small process starts the command and measures it.
_MEASURE = """
import os, subprocess, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
cpu = usage.ru_utime + usage.ru_stime
print(time.perf_counter() - began, cpu, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    megabytes: float
    status: int


def whole_process(line: str, **environment: str) -> Timing:
    """Wall time, and the CPU time and peak memory of the command's own process."""
    command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "shatter", *line.split()]
    # A user's Python keeps its bytecode.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment
    wall, cpu, megabytes, status = subprocess.check_output(command, env=environment).split()
    return Timing(float(wall), float(cpu), float(megabytes), int(status))


def in_process(line: str) -> float:
    """Seconds for the library function behind the command, with its files read and its result printed."""
    began = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        main(line.split())
    return time.perf_counter() - began
