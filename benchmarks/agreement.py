"""Verdicts on small random instances of every family, beside z3's: `python -m benchmarks.agreement`.

z3 is asked about each refuted pattern, and about three random patterns of each shattered set.
"""

import argparse
from collections import Counter

import numpy as np

import shatter
from shatter.inputs.patterns import pattern_text
from tests.oracles import FAMILIES, random_instance, z3_answers

_COLUMNS = ("shattered", "refuted", "undecided", "z3 agrees", "z3 gives up", "z3 contradicts")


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
    seeds = range(1000, 1000 + parser.parse_args().each)
    counts = sum((tally(family, seeds) for family in FAMILIES), Counter())
    print(f"| instances | {' | '.join(_COLUMNS)} |\n|{'--:|' * (len(_COLUMNS) + 1)}")
    print(f"| {len(seeds) * len(FAMILIES)} | {' | '.join(str(counts[column]) for column in _COLUMNS)} |")
    if counts["z3 contradicts"]:
        raise SystemExit("z3 contradicts a verdict")


if __name__ == "__main__":
    main()
