"""Counting the patterns of a network."""

import numpy as np
import pytest

import shatter
from shatter.counting.formulas import cover, warren


@pytest.mark.parametrize(
    ("shape", "rank", "patterns"),
    [((3, 5), 1, 2**7), ((3, 3), 2, 512), ((4, 3), 2, 3712), ((4, 4), 2, 43_264), ((4, 4), 3, 2**16)],
)
def test_matrices(cli, tmp_path, shape, rank, patterns):
    done = cli(
        f"count matrix --shape {shape[0]},{shape[1]} --r {rank} --jobs 1 --json --out",
        tmp_path / "count.json",
    )
    assert (done.status, done.json["lower"], done.json["upper"]) == (0, str(patterns), str(patterns))
    checked = shatter.check(tmp_path / "count.json").tally
    assert (checked.lower, checked.upper) == (patterns, patterns)


@pytest.mark.parametrize("seed", range(6))
def test_one_core_counts_half_spaces(seed):
    rows = np.random.default_rng(seed).integers(-2, 3, (8, 3))
    line = shatter.network("rank-one", d=3, p=1)
    counted = shatter.count(line, shatter.points(line, dense=rows))
    assert counted.lower == counted.upper == shatter.count_halfspaces(rows).count


def test_thresholds_count_the_regions_of_an_affine_arrangement():
    plane = shatter.network("rank-one", d=2, p=1)
    lines = shatter.points(plane, dense=[(1, n) for n in range(6)], thresholds=[n * n for n in range(6)])
    counted = shatter.count(plane, lines)
    assert counted.lower == counted.upper == 1 + 6 + 15


def test_a_large_tensor_gets_appendix_d_and_warren(cli):
    done = cli("count tt --d 3 --r 3 --p 12 --json")
    assert (done.status, done.json["k"]) == (3, 3**12)
    assert (int(done.json["lower"]), int(done.json["upper"])) == (
        cover(3**11, 3) ** 3,
        warren(3**12, 288, 12),
    )
    assert len(cli("count tt --d 2 --r 10 --p 30 --json").json["upper"]) > 4300


def test_a_small_budget_leaves_an_honest_interval():
    counted = shatter.count(shatter.network("matrix", d=4, r=2), budget=5000)
    assert counted.lower < 43_264 < counted.upper


def test_the_growth_plot(tmp_path):
    shatter.count(shatter.network("matrix", d=3, r=1), plot=tmp_path / "growth.png")
    assert (tmp_path / "growth.png").read_bytes().startswith(b"\x89PNG")


def test_a_zero_point_leaves_no_pattern_unless_it_has_a_threshold():
    network, rows = shatter.network("matrix", d=2, r=1), [[1, 1, 1, 3], [0, 0, 2, 5]]
    for thresholds, patterns in (([0, 0], 0), ([0, 1], 2)):
        counted = shatter.count(network, shatter.points(network, factors=rows, thresholds=thresholds))
        assert counted.lower == counted.upper == patterns


def test_rank_one_is_exact_at_any_size():
    for p, patterns in ((2, 2**5), (40, 2**81)):
        counted = shatter.count(shatter.network("rank-one", d=3, p=p))
        assert counted.lower == counted.upper == patterns


def test_signs_that_resist_with_no_span_are_split_until_they_have_one():
    """Every 4 × 4 pattern that rank 2 misses holds a span, so no identity is needed."""
    found = shatter.count(shatter.network("matrix", d=4, r=2), jobs=1)
    assert (found.lower, found.upper) == (43_264, 43_264)
    assert found.evidence.kinds["span"] and "identity" not in found.evidence.kinds
