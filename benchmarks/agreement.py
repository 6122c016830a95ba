"""Verdicts on small random instances of every family, beside z3's: `python -m benchmarks.agreement`.

z3 is asked about each refuted pattern, and about three random patterns of each shattered set. On networks
with tied and constant blocks it is asked about every pattern.
"""

import argparse
import random
from collections import Counter

import numpy as np

import shatter
from shatter.checker.sentences import pattern_text
from shatter.model.points import KINDS
from tests.support.oracles import FAMILIES, agreement_on_blocks, random_instance, z3_answers

_COLUMNS = ("shattered", "refuted", "undecided", "z3 agrees", "z3 gives up", "z3 contradicts")
_BLOCK_COLUMNS = ("realised", "refuted", "open", "confirmed", "contradicted")


def tally(family: str, seeds: range) -> Counter[str]:
    counts, rng = Counter[str](), np.random.default_rng(0)
    for seed in seeds:
        network, points = random_instance(family, seed)
        result = shatter.verify(network, points, jobs=1).best
        counts[shatter.check(result.certificate).verdict] += 1
        drawn = [pattern_text(signs) for signs in rng.choice([-1, 1], (3, result.k))]
        patterns = {"shattered": drawn, "refuted": [result.pattern], "undecided": []}[result.verdict]
        for answer in z3_answers(network, points, patterns, 200):
            agrees = answer == (result.verdict == "shattered")
            counts["z3 gives up" if answer is None else "z3 agrees" if agrees else "z3 contradicts"] += 1
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--each", type=int, default=60, help="instances of each family")
    parser.add_argument(
        "--blocks", type=int, default=200, help="networks with blocks, for each kind of point"
    )
    args = parser.parse_args()
    seeds, others = range(1000, 1000 + args.each), range(1000, 1000 + args.blocks)
    counts = sum((tally(family, seeds) for family in FAMILIES), Counter())
    print(f"| instances | {' | '.join(_COLUMNS)} |\n|{'--:|' * (len(_COLUMNS) + 1)}")
    print(f"| {len(seeds) * len(FAMILIES)} | {' | '.join(str(counts[column]) for column in _COLUMNS)} |")
    blocks = sum((agreement_on_blocks(random.Random(n), kind) for n in others for kind in KINDS), Counter())
    print(f"\n| networks with blocks | {' | '.join(_BLOCK_COLUMNS)} |\n|{'--:|' * (len(_BLOCK_COLUMNS) + 1)}")
    print(f"| {len(others) * len(KINDS)} | {' | '.join(str(blocks[column]) for column in _BLOCK_COLUMNS)} |")
    if counts["z3 contradicts"] or blocks["contradicted"]:
        raise SystemExit("z3 contradicts a verdict")


if __name__ == "__main__":
    main()
