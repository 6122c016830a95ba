import gc
import json
import math
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from shatter.cli.main import main

ROOT = Path(__file__).parents[1]
CASES = ROOT / "tests" / "cases"
STORED = ROOT / "tests" / "stored"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Save time, here and in the processes that the tests start."""
    gc.set_threshold(10_000)  # With every library loaded, one full collection takes half a second.
    # Without cached bytecode, each of a hundred or so processes would compile the package afresh.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if config.getoption("numprocesses", None):
        # Each core has a worker already, and BLAS threads that wait for one spin.
        os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")


@pytest.fixture(autouse=True)
def no_word_on_compiling(monkeypatch):
    """What is printed must not depend on which test was the first to need a kernel."""
    monkeypatch.setattr("shatter.commands.verify._NOTABLE_COMPILING", math.inf)


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def _words(line, more):
    return [*line.split(), *map(str, more)]


@pytest.fixture
def cli(capsys):
    """Run a command in this process. Arguments after the first are not split."""

    def run(line, *more):
        status = main(_words(line, more))
        return Outcome(status, *capsys.readouterr())

    return run


def fresh_process(line, *more):
    done = subprocess.run(
        [sys.executable, "-m", "shatter", *_words(line, more)], capture_output=True, text=True
    )
    return Outcome(done.returncode, done.stdout, done.stderr)


@pytest.fixture
def small_atoms(monkeypatch):
    """`bounds` sees only the records whose certificates are checked at once."""
    from shatter.capacity.proving import atoms, lower, parts, terms

    cheap = [atom for atom in atoms.stored_atoms() if not atom.costly]
    quick = [each for each in lower.records() if each.format.name != "rank-one" or len(each.rows) <= 28]
    monkeypatch.setattr(parts, "stored_atoms", lambda: cheap)
    monkeypatch.setattr(lower, "records", lambda: quick)
    monkeypatch.setattr(terms, "_rank_one", terms._rank_one.__wrapped__)
