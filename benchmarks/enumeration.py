"""`--method enumerate` beside its peers, in patterns per CPU second: `python -m benchmarks.enumeration`.

Our figure is all 2^k patterns, each confirmed, over the CPU time of one warm `verify` call, and again over
that of the whole command, start-up included.
"""

import tempfile
import time
from collections.abc import Iterator

import numpy as np

import shatter
from benchmarks.clock import CASES, whole_process
from benchmarks.peers import jax_rate, scipy_rate, z3_rate
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.networks.identifying import identify


def instances() -> Iterator[tuple[str, Network, Points]]:
    rng = np.random.default_rng(1)
    train = shatter.network("tt", d=3, r=2, p=4)
    yield "`tt-3-2-4-k20`", train, shatter.points(train, factors=CASES / "tt-3-2-4-k20.factors.csv")
    long = shatter.network("tt", d=3, r=3, p=6)
    rows = shatter.points(long, indices=CASES / "tt-3-3-6-k52.indices.csv")
    yield "22 rows of `tt-3-3-6-k52`", long, rows.take(range(22))
    for family, d, r, p in (("cp", 3, 3, 4), ("tucker", 4, 2, 3), ("tr", 3, 2, 4), ("cp", 3, 2, 3)):
        network = shatter.network(family, d=d, r=r, p=p)
        factors = rng.integers(-99, 100, (20, d * p))
        yield f"{family} ({d}, {r}, {p}), 20 factors", network, shatter.points(network, factors=factors)
    yield "tt (3, 2, 4), 20 dense", train, shatter.points(train, dense=rng.integers(-99, 100, (20, 81)))


def our_rate(network: Network, points: Points) -> float:
    shatter.verify(network, points.take(range(8)), method="enumerate", jobs=1)
    began = time.process_time()
    result = shatter.verify(network, points, method="enumerate", jobs=1).best
    if result.verdict != "shattered":
        raise SystemExit(f"enumerate left patterns open: {result!r}")
    return 2**result.k / (time.process_time() - began)


def command_rate(network: Network, points: Points) -> float:
    family, option = identify(network), {"dense": "points"}.get(points.kind, points.kind)
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, points.rows.astype(np.int64))
        words = f"{family.name} --d {family.shape[0]} --r {family.ranks[0]} --p {len(family.shape)}"
        timing = whole_process(f"verify {words} --{option} {file.name} --method enumerate --jobs 1")
    return 2 ** len(points) / timing.cpu * (timing.status == 0)


def main() -> None:
    print(
        "| Points | shatter | JAX (share found) | Ratio | With start-up | L-BFGS | z3 |\n|---|" + "--:|" * 6
    )
    for number, (name, network, points) in enumerate(instances()):
        ours, (theirs, share) = our_rate(network, points), jax_rate(network, points)
        cells = [name, f"{ours:,.0f}", f"{theirs:,.0f} ({share:.0%})", f"{ours / theirs:,.0f}×"]
        cells += [f"{command_rate(network, points) / theirs:,.0f}×", f"{scipy_rate(network, points):,.0f}"]
        cells += [f"{z3_rate(network, points):,.1f}" if number == 0 else ""]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
