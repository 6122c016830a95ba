import itertools
import json
import math
from fractions import Fraction

import numpy as np
import pytest
import z3
from flint import fmpz, fmpz_mat
from hypothesis import given, settings
from hypothesis import strategies as st

from shatter.cli.main import main
from shatter.counting.dichotomies import dichotomies
from shatter.counting.formulas import cover
from shatter.counting.growth import plot_growth
from shatter.counting.halfspaces import count_halfspaces
from shatter.counting.position import position
from shatter.counting.vectors import minor_bound
from shatter.counting.walk import tree, walker
from shatter.counting.walk.modular import nth_prime
from shatter.model.errors import InputError, LimitError
from shatter.runtime.figures import PlotFile
from shatter.runtime.stopping import Interrupted
from tests.conftest import CASES
from tests.support.ctrl_c import press_ctrl_c

THRESHOLD_6 = 15_028_134

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


@st.composite
def point_sets(draw, most=7, dimensions=4):
    d, spread = draw(st.integers(1, dimensions)), draw(st.sampled_from([1, 2, 9]))
    point = st.lists(st.integers(-spread, spread), min_size=d, max_size=d)
    return draw(st.lists(point, min_size=1, max_size=most))


def cube(variables):
    return list(itertools.product((0, 1), repeat=variables))


def degenerate(seed, n, d):
    """Non-zero points with many dependencies, of all sizes."""
    generator = np.random.default_rng(seed)
    points = generator.integers(-2, 3, (n, d)) * (generator.random((n, d)) < generator.uniform(0.3, 1))
    points[~points.any(axis=1), 0] = 1
    return points.tolist()


def patterns_by_exact_lp(points):
    weights, solver, found = z3.RealVector("w", len(points[0])), z3.Solver(), set()
    values = [z3.Sum([x * w for x, w in zip(point, weights)]) for point in points]
    sides = [{"+": value > 0, "-": value < 0} for value in values]
    for pattern in itertools.product("+-", repeat=len(points)):
        if solver.check(*(side[sign] for side, sign in zip(sides, pattern))) == z3.sat:
            found.add("".join(pattern))
    return found


def count_by_whitney(points):
    """Zaslavsky's theorem, as a sum over all subsets."""
    subsets = (
        subset for size in range(1, len(points) + 1) for subset in itertools.combinations(points, size)
    )
    return 1 + sum((-1) ** (len(subset) - fmpz_mat(subset).rank()) for subset in subsets)


def huge_map(seed, d):
    generator = np.random.default_rng(seed)
    matrix = generator.integers(10**14, 10**15, (2, d, d)).astype(object)
    matrix = matrix[0] * 10**15 + matrix[1]
    assert fmpz_mat(matrix.tolist()).det() != 0
    return matrix


def separates(found, points):
    values = [sum(w * Fraction(x) for w, x in zip(found.separator, point, strict=True)) for point in points]
    return all(values) and found.pattern == "".join("+" if value > 0 else "-" for value in values)


@pytest.mark.parametrize(
    ("name", "count"),
    [("threshold-6", THRESHOLD_6), ("resonance-5", 11_292), ("random-30x6", 293_164), ("decimal", 12)],
)
def test_known_counts(name, count):
    assert count_halfspaces(CASES / f"{name}.points.csv").count == count


@pytest.mark.parametrize(("variables", "count"), [(1, 4), (2, 14), (3, 104), (4, 1882), (5, 94_572)])
def test_threshold_functions(variables, count):
    assert count_halfspaces(cube(variables), affine=True).count == count


def test_a_double_means_its_binary_value():
    assert count_halfspaces(np.loadtxt(CASES / "decimal.points.csv", delimiter=",")).count == 14


@seeded
@given(point_sets(), st.booleans())
def test_count_and_list_equal_exact_lps(points, affine):
    lifted = [[*point, 1] for point in points] if affine else points
    expected, listed = patterns_by_exact_lp(lifted), list(dichotomies(points, affine=affine))
    assert count_halfspaces(points, affine=affine).count == len(expected)
    assert sorted(found.pattern for found in listed) == sorted(expected)
    assert all(separates(found, lifted) for found in listed)


@seeded
@given(point_sets(most=11, dimensions=8), st.booleans())
def test_the_count_is_covers_just_in_general_position(points, affine):
    result = count_halfspaces(points, affine=affine)
    assert result.count <= result.cover == cover(len(points), len(points[0]) + affine)
    assert (result.count == result.cover) == position(points, affine=affine).general


@seeded
@given(st.integers(0, 10**6), st.integers(3, 18), st.integers(2, 8))
def test_the_count_survives_a_map_with_30_digit_entries(seed, n, d):
    points = degenerate(seed, n, d)
    mapped = np.array(points, object) @ huge_map(seed, d)
    assert count_halfspaces(mapped).count == count_halfspaces(points).count


@pytest.mark.parametrize("d", range(3, 10))
def test_degenerate_points_in_every_rank(d):
    for seed in range(4):
        points = degenerate(seed, 11, d)
        listed = list(dichotomies(points))
        assert count_halfspaces(points).count == count_by_whitney(points) == len(listed)
        assert len({found.pattern for found in listed}) == len(listed)
        assert all(separates(found, points) for found in listed[::7])


def test_a_minor_that_the_prime_divides_does_not_vanish():
    for multiple in (nth_prime(0), nth_prime(0) * nth_prime(1), nth_prime(1) * nth_prime(2)):
        points = [[1, 0, 0], [0, 1, 0], [1, 1, multiple], [1, 2, 1], [3, 1, 1], [5, 7, 1], [2, -9, 1]]
        assert count_halfspaces(points).count == count_by_whitney(points) == cover(7, 3)
        assert position(points).general
        points.append([1, -1, 0])
        assert count_halfspaces(points).count == count_by_whitney(points) < cover(8, 3)


def test_tiny_primes_cost_attempts_but_no_exactness(monkeypatch):
    """With these, false coincidences and zero divisors are the rule."""
    primes = [p for p in range(101, 20_000, 2) if fmpz(p).is_prime()][::5]
    monkeypatch.setattr(walker, "nth_prime", primes.__getitem__)
    for seed in range(40):
        points = degenerate(seed, 9, 3 + seed % 4)
        points[seed % 9] = np.random.default_rng(seed).integers(1, 300, len(points[0])).tolist()
        count = count_by_whitney(points)
        assert count_halfspaces(points).count == count
        assert position(points).general == (count == cover(9, len(points[0])))


@seeded
@given(point_sets())
def test_no_minor_exceeds_the_bound(points):
    minors = [abs(fmpz_mat(rows).det()) for rows in itertools.combinations(points, len(points[0]))]
    assert max(minors, default=0) <= minor_bound(points)


def test_counts_past_64_bits():
    points = np.random.default_rng(0).integers(-99, 99, (72, 70))
    assert count_halfspaces(points).count == cover(72, 70)
    # Two circuits with one point in common, as a theta graph has: paths of 2, 69 and 1 edges.
    theta = np.vstack([np.eye(70, dtype=int), [1, 1] + [0] * 68, [1, 0] + [1] * 68])
    assert count_halfspaces(theta @ points[:70]).count == 2 * (2**2 - 1) * (2**69 - 1)


def test_independent_parts_multiply():
    triangles = np.kron(np.eye(40, dtype=int), [[1, 0], [0, 1], [1, 1]])
    assert count_halfspaces(triangles @ np.triu(np.ones((80, 80), int))).count == 6**40
    joined_by_the_prime = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, nth_prime(0)]]
    assert count_halfspaces(joined_by_the_prime).count == 14


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_count_does_not_depend_on_how_it_is_cut(monkeypatch, jobs):
    monkeypatch.setattr("shatter.runtime.workers.SECONDS_BEFORE_THREADS", 0)
    monkeypatch.setattr(tree, "_PIECE", 20_000)
    shares = []
    mapped = np.array([(*point, 1) for point in cube(5)], object) @ huge_map(0, 6)
    assert count_halfspaces(mapped, jobs=jobs, progress=shares.append).count == 94_572
    assert len(shares) > 20 and shares == sorted(shares) and shares[-1] == 1


@pytest.mark.parametrize("share", [0, 0.3, 0.8])
def test_ctrl_c_leaves_a_true_interval(monkeypatch, share):
    monkeypatch.setattr(tree, "_PIECE", 20_000)
    with pytest.raises(Interrupted) as stop:
        count_halfspaces(
            cube(5),
            affine=True,
            jobs=1,
            progress=lambda done: done > share and press_ctrl_c(),
        )
    assert stop.value.result.lower < 94_572 < stop.value.result.upper < cover(32, 6)
    assert stop.value.result.count is None


def test_a_count_of_years_is_refused_with_an_estimate():
    with pytest.raises(LimitError, match=r"about .* years"):
        count_halfspaces(np.random.default_rng(0).normal(size=(300, 14)))


@pytest.mark.parametrize("keywords", [{"jobs": 0}, {"timeout": 0}, {"plot": "curve.txt"}])
def test_bad_options_are_refused(keywords):
    with pytest.raises(InputError):
        count_halfspaces([[1]], **keywords)


def run(capsys, path, *options):
    status = main(["count", "halfspaces", "--points", str(path), *map(str, options)])
    return status, capsys.readouterr().out


def test_a_timeout_gives_an_interval_and_status_3(capsys, tmp_path):
    np.save(tmp_path / "cube.npy", cube(9))
    status, out = run(capsys, tmp_path / "cube.npy", "--affine", "--timeout", 0.2, "--json")
    result = json.loads(out)
    assert status == 3 and result["k"] == 512
    assert 2**10 <= int(result["lower"]) < 144_130_531_453_121_108 < int(result["upper"]) <= cover(512, 10)


def test_the_command_shows_covers_number(capsys):
    status, out = run(capsys, CASES / "random-30x6.points.csv")
    assert status == 0 and "293,164" in out and "C(30, 6)" in out and "293,192" in out


def test_the_list_is_the_same_as_text_and_json(capsys):
    path = CASES / "decimal.points.csv"
    (status, text), (_, document) = run(capsys, path, "--list"), run(capsys, path, "--list", "--json")
    result = json.loads(document)
    assert status == 0 and result["lower"] == result["upper"] == "12" and result["complete"]
    assert text.splitlines() == [
        " ".join([d["pattern"], *map(str, d["separator"])]) for d in result["dichotomies"]
    ]


def test_a_list_that_is_cut_short_says_so(capsys):
    status, out = run(capsys, CASES / "threshold-6.points.csv", "--list", "--json", "--timeout", 0.2)
    result = json.loads(out)
    assert status == 3 and not result["complete"] and result["listed"] == len(result["dichotomies"])
    assert int(result["lower"]) <= THRESHOLD_6 <= int(result["upper"])


def test_the_plot_counts_the_first_points(monkeypatch, tmp_path):
    figures = []
    monkeypatch.setattr(
        "shatter.counting.halfspaces.plot_growth", lambda *a, **k: figures.append(plot_growth(*a, **k))
    )
    count_halfspaces(cube(3), affine=True, plot=tmp_path / "growth.svg")
    expected = [count_by_whitney([(*point, 1) for point in cube(3)[:n]]) for n in range(1, 9)]
    assert list(figures[0].axes[0].lines[0].get_ydata()) == [math.log2(count) for count in expected]
    assert "first n rows, not the growth function" in figures[0].axes[0].get_title()
    assert b"<svg" in (tmp_path / "growth.svg").read_bytes()


def test_the_plot_takes_intervals_gaps_and_counts_past_doubles(tmp_path):
    bounds = {"late": [None, None, 2**3000], "never": [None] * 3}
    figure = plot_growth(
        PlotFile(tmp_path / "growth.png"), [1, 9, 4000], [0, 5, 2**2000], [2, 50, 2**2500], bounds
    )
    labels = [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    assert labels == ["proved lower bound", "range of the true count", "late", "all $2^n$ patterns"]
