"""The referee's checker as a whole process: `python -m benchmarks.referee`. `--long` adds slower files."""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

from benchmarks.clock import whole_process
from shatter.referee.joining import source

RECORDS = Path(__file__).resolve().parent.parent / "witnesses" / "records"
LINES = (
    "verify tt --d 3 --r 3 --p 6",
    "bounds tt --d 3 --r 3 --p 6",
    "verify tt --d 2 --r 10 --p 64 --data digits-200.npy",
    "verify tt --d 2 --r 10 --p 64 --data digits-1000.npy",
    "verify tt --d 2 --r 10 --p 196 --witness tangent",
    "bounds rank-one --d 2 --p 784",
)
LONG = (
    "verify tt --d 2 --r 3 --p 64 --data digits-200.npy",
    "bounds tt --d 2 --r 20 --p 784",
    "verify tt --d 3 --r 3 --p 6 --factors tt-3-3-6-k90.factors.csv --seed 0",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true")
    lines = LINES + LONG * parser.parse_args().long
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("check.py").write_text(source())
        Path(record := "tt-3-3-6-k90.factors.csv").write_bytes((RECORDS / record).read_bytes())
        for count in (200, 1000):
            np.save(f"digits-{count}.npy", load_digits().data[:count])
        print("| The file from | CPU seconds |\n|---|--:|")
        for line in lines:
            if whole_process(f"{line} --out proof.json --force").status:
                raise SystemExit(f"{line} failed")
            before = os.times()
            subprocess.run(
                [sys.executable, "-I", "-S", "check.py", "proof.json"], check=True, capture_output=True
            )
            after = os.times()
            seconds = (
                after.children_user + after.children_system - before.children_user - before.children_system
            )
            print(f"| `{line}` | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
