"""How long commands run past `--timeout` on large inputs: `python -m benchmarks.stopping [WORD…]`.

The overrun is the wall time of the whole process less its timeout. Words select the lines that contain one.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.clock import CASES, whole_process

TIMEOUT = 3.0
LINES = """
verify tt --d 2 --r 2 --p 1200 --factors {cases}/chain-1200.factors.npy
verify tt --d 2 --r 2 --p 1200 --factors {0}/chain.npy --out {0}/chain.json
verify tt --d 3 --r 2 --p 5 --factors {0}/hard.npy --jobs 2 --out {0}/hard.json.gz
verify tt --d 2 --r 4 --p 10 --points {0}/dense.npy
verify matrix --d 1000 --r 2 --indices {0}/entries.npy
verify peps --d 2 --r 2 --grid 30x30
verify peps --d 2 --r 2 --grid 30x30 --witness tangent --method search
verify tr --d 2 --r 60 --p 400
verify cp --d 2 --r 1000 --p 40 --witness fibres
verify tt --d 20 --r 20 --p 300 --witness blocks
realise tt --d 2 --r 2 --p 1200 --factors {0}/chain.npy --pattern=++-+--+-+-++-+--+-+-
count matrix --d 80 --r 2
count matrix --d 80 --r 2 --budget 1000000000
count matrix --d 1000000 --r 2
count peps --d 2 --r 2 --grid 30x30
count halfspaces --points {0}/square.npy
count halfspaces --points {0}/deficient.npy
count halfspaces --points {0}/deficient.npy --list
count halfspaces --points {0}/tall.npy
position --points {0}/square.npy
position --points {0}/deficient.npy
position moment-curve --d 6 --r 30 --p 12
bounds peps --d 2 --r 2 --grid 30x30
bounds tr --d 3 --r 7 --p 8 --budget 1000000000
grow peps --d 2 --r 2 --grid 30x30 --inputs indices --out {0}/peps.json
grow tt --d 8 --r 8 --p 8 --inputs factors --out {0}/train.json
experiment ridge --shape 60,60,60 --samples 200
cold verify tt --d 3 --r 2 --p 5 --factors {0}/hard.npy
cold count halfspaces --points {cases}/threshold-6.points.csv
cold grow tt --d 3 --r 2 --p 4 --inputs dense --out {0}/cold.json
""".strip().splitlines()


def write_inputs(folder: Path) -> None:
    rng = np.random.default_rng(0)
    arrays = {
        "chain": rng.standard_normal((20, 2400)),
        "hard": rng.integers(-99, 100, (46, 15)),
        "dense": rng.standard_normal((400, 1024)),
        "entries": np.indices((1000, 500)).reshape(2, -1).T,
        "square": rng.integers(-9, 10, (1500, 1000)),
        "deficient": rng.integers(2**26, size=(400, 299)) @ rng.integers(2**26, size=(299, 300)),
        "tall": rng.standard_normal((500_000, 8)),
    }
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)


def main(words: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        print("overrun  CPU s     MB  status  command")
        for n, line in enumerate(LINES):
            if words and not any(word in line for word in words):
                continue
            cache = {"NUMBA_CACHE_DIR": f"{folder}/cache-{n}"} if line.startswith("cold") else {}
            command = line.removeprefix("cold").format(folder, cases=CASES)
            took = whole_process(f"{command} --timeout {TIMEOUT}", **cache)
            figures = f"{took.wall - TIMEOUT:7.2f} {took.cpu:6.1f} {took.megabytes:6.0f} {took.status:7}"
            print(figures, "", line.replace("{0}/", "").replace("{cases}/", ""), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
