"""A verdict on raw data is not an effect of rounding, and one on a user's own doubles says if it may be."""

import itertools
import json
from fractions import Fraction

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

import shatter
from tests.conftest import CASES

X = np.random.default_rng(0).random(40)
ALIKE = np.outer(X, np.ones(12))
IN_OTHER_UNITS = np.outer(X, np.arange(1, 13) * 1.8) + 32
A, B = 0.1 + 0.2, 0.7 + 0.1
NEARLY_A_GRID = [(0.3, 0.3), (A, B), (B, A), (0.8, 0.8)]
NANOSECONDS = CASES / "tables" / "nanoseconds.csv"
RANK_ONE = shatter.network("rank-one", d=2, p=2)


def on_train(data, r=16, d=2, **options):
    network = shatter.network("tt", d=d, r=r, p=len(data[0]))
    return network, shatter.points(network, data=data, **options)


def verified(data, r=16, d=2, **options):
    return shatter.verify(*on_train(data, r, d, **options), jobs=1).best


def random_signs(k):
    return np.random.default_rng(1).choice([-1, 1], k)


def assert_withdrawn(report):
    keys = report.as_json()
    assert keys["stopped_by"] == "rounding" and "pass them to factors=" in keys["advice"]
    assert keys.get("verdict", "undecided") == "undecided" and report.exit_status == 3
    assert "effect of rounding" in str(report) and "Certified" not in str(report)


def windows(k):
    steps = np.arange(k + 23)
    return np.lib.stride_tricks.sliding_window_view(np.sin(0.3 * steps) + 0.5 * np.sin(0.71 * steps), 24)


@pytest.mark.parametrize("features", ["trig", "linear"])
@pytest.mark.parametrize(
    "data",
    [
        IN_OTHER_UNITS,
        IN_OTHER_UNITS + 1e9,
        IN_OTHER_UNITS * 1e-200,
        IN_OTHER_UNITS.astype(np.float32),
        IN_OTHER_UNITS.astype(np.float32).astype(float),
        IN_OTHER_UNITS.astype(np.float32).astype(str).tolist(),
        np.char.mod("%.4f", IN_OTHER_UNITS).tolist(),
        np.char.mod("%g", IN_OTHER_UNITS).tolist(),
    ],
)
def test_one_quantity_in_twelve_units_is_not_shattered(data, features):
    assert_withdrawn(verified(data, features=features))


def test_windows_of_two_sines_are_not_shattered():
    assert_withdrawn(verified(windows(500)))


def test_the_rounding_of_a_larger_feature_map_is_not_capacity():
    assert_withdrawn(verified(ALIKE, d=3))


def test_values_that_differ_by_rounding_are_not_told_apart():
    for data in (NEARLY_A_GRID, np.float32([(0.3, 0.3), (0.3 + 3e-8, 0.8), (0.8, 0.3 + 3e-8), (0.8, 0.8)])):
        points = shatter.points(RANK_ONE, data=data)
        assert_withdrawn(shatter.verify(RANK_ONE, points).best)
        assert_withdrawn(shatter.verify(RANK_ONE, points, method="enumerate").best)
    points = shatter.points(RANK_ONE, data=NEARLY_A_GRID)
    assert_withdrawn(shatter.realise(RANK_ONE, "+++-", points))
    assert shatter.realise(RANK_ONE, "+--+", points).verdict == "realised"
    counted = shatter.count(RANK_ONE, points)
    assert_withdrawn(counted)
    assert counted.lower <= 8  # which is what the grid has


def test_a_sample_counts_no_labelling_that_needs_the_rounding():
    found = shatter.count_sample(RANK_ONE, shatter.points(RANK_ONE, data=NEARLY_A_GRID), sample=12)
    assert not found.shattered and 0 < found.realised < 12
    found = shatter.count_sample(
        *on_train(shatter.coordinates(NANOSECONDS), 2, data_range=(0, 2e18)), sample=8
    )
    assert_withdrawn(found)
    assert_withdrawn(shatter.count_sample(*on_train(IN_OTHER_UNITS[:18], 4), sample=2, budget=20))


@pytest.mark.parametrize("features", ["trig", "linear"])
@pytest.mark.parametrize(
    "data",
    [
        ALIKE,
        ALIKE * 2.0 ** np.arange(12),
        np.vstack([IN_OTHER_UNITS, IN_OTHER_UNITS[7]]),
        list(itertools.product([0, 1, 3], [2, 7], [5], [5], [5])),
        [(0.3, 0.3), (0.3, 0.8), (0.8, 0.3), (0.8, 0.8), (0.5, 0.6)],
        [(2**60 + 1, 1), (2**60 + 2, 1), (2**60 + 3, 1), (2**60 + 2, 1)],
    ],
)
def test_a_dependence_of_the_raw_numbers_still_refutes(data, features):
    assert verified(data, features=features).verdict == "refuted"


def test_integers_on_a_line_keep_their_refutation():
    network, points = on_train([(n, 4 - n, 0) for n in range(5)], 2, features="linear")
    assert shatter.realise(network, "+-+-+", points).verdict == "refuted"
    assert shatter.realise(network, "++--+", points).verdict == "realised"


def test_a_refutation_names_rows_that_are_truly_equal():
    network, points = on_train([(2**60 + 1, 1), (2**60 + 2, 1), (2**60 + 3, 1), (2**60 + 2, 1)], 2)
    assert shatter.realise(network, "-+--", points).culprits == (1, 3)
    assert_withdrawn(shatter.realise(network, "-+-+", points))


def test_a_dependence_that_scaling_made_does_not_refute():
    """The second column is ten times the first but for rounding, and scaling rounds the difference away."""
    tenfold = [(x, 10 * x) for x in np.arange(1, 200) / 200 + 1e-9]
    data = [(x, y) for x, y in tenfold if y / 10 == x and Fraction(y) != 10 * Fraction(x)][:2]
    assert_withdrawn(verified([(0, 0), *data, (1, 10)], 2))


def test_a_count_does_not_take_two_numbers_for_one():
    network = shatter.network("rank-one", d=2, p=2)
    data = [(2**60 + n, (3 * n) % 7) for n in range(7)]
    counted = shatter.count(network, shatter.points(network, data=data), budget=2000)
    spread = shatter.count(network, shatter.points(network, data=[(x - 2**60, y) for x, y in data]))
    assert counted.lower <= spread.lower == spread.upper <= counted.upper
    assert_withdrawn(verified([(2**60 + n, 1) for n in range(7)], 2))


def test_sixty_evenly_spaced_numbers_are_flagged_and_survive():
    data = np.outer(np.linspace(0, 1, 60), np.arange(1, 60) * 1.8) + 32
    assert verified(data, 2).verdict == "shattered"
    assert_withdrawn(verified(data[:, :58], 16))


def test_a_stray_tie_costs_real_data_no_verdict():
    data = load_breast_cancer().data[:200].copy()
    data[0, 4] = np.nextafter(data[1, 4], 1)
    assert verified(data, 10).verdict == "shattered"


@pytest.mark.parametrize("dtype", [np.float64, np.float32, str])
def test_real_data_keep_their_verdicts(dtype):
    assert verified(load_wine().data.astype(dtype).tolist(), 8).verdict == "shattered"
    rows, species = load_iris(return_X_y=True)
    network, points = on_train(rows.astype(dtype).tolist(), 2)
    assert shatter.verify(network, points).verdict == "refuted"
    assert shatter.realise(network, shatter.labels(species, positive=0), points).verdict == "realised"


def test_labels_that_need_no_rounding_are_realised_on_flagged_data():
    network, points = on_train(IN_OTHER_UNITS)
    assert shatter.realise(network, np.where(X > 0.5, 1, -1), points).verdict == "realised"
    assert_withdrawn(shatter.realise(network, random_signs(40), points))


def test_more_points_than_dimensions_are_still_counted_exactly():
    network, points = on_train(np.random.default_rng(0).random((7, 2)), 2)
    counted = shatter.count(network, points)
    assert counted.lower == counted.upper == 84  # Cover's number for 7 points in R^4


def test_no_file_says_more_than_the_report_and_the_advice_works(cli, tmp_path):
    data, proof, doubles = (tmp_path / name for name in ("data.csv", "proof.json", "doubles.csv"))
    np.savetxt(data, IN_OTHER_UNITS, delimiter=",")
    assert cli("verify tt --r 16 --data", data, "--out", proof).status == 3
    assert shatter.check(proof).verdict == "undecided"
    doubles.write_text(cli("show --points", proof).out)
    own = cli("verify tt --d 2 --r 16 --p 12 --factors", doubles, "--out", proof)
    assert own.status == 0 and "rests on every digit" in own.out
    assert cli("verify tt --r 16 --data", data, "--resume", proof).status == 3


def test_distinct_rows_that_became_one_input_refute_nothing(cli, tmp_path):
    for command in ("verify tt --r 2", "realise tt --r 2 --pattern=--+", "count tt --r 2", "rank tt"):
        out = tmp_path / f"{command.split()[0]}.json"
        done = cli(f"{command} --json --data", NANOSECONDS, "--out", out)
        assert done.status == 3 and '"stopped_by": "rounding"' in json.dumps(done.json)
    for written in tmp_path.glob("*.json"):
        assert shatter.check(written).verdict == "undecided"


def test_rank_takes_no_proof_about_the_doubles_from_its_files(tmp_path):
    raw = shatter.points(RANK_ONE, data=NEARLY_A_GRID)
    assert shatter.rank("matrix", shatter.points(RANK_ONE, factors=raw.numbers), out=tmp_path).upper == 1
    assert shatter.rank("matrix", raw, out=tmp_path).upper != 1


def test_a_job_is_undecided_for_rounding(cli, tmp_path):
    jobs = tmp_path / "jobs.toml"
    jobs.write_text(
        f'[[job]]\ncommand = "realise"\nnetwork = "tt"\nd = 2\nr = 2\np = 2\npattern = "--+"\n'
        f"data = {json.dumps(str(NANOSECONDS))}\n"
    )
    (record,) = shatter.batch(jobs, jobs=1).folder.glob("records/*.json")
    result = json.loads(record.read_text())["result"]
    assert (result["verdict"], result["stopped_by"]) == ("undecided", "rounding")


def test_a_verdict_on_own_doubles_stands_and_says_what_it_rests_on():
    network, points = on_train(IN_OTHER_UNITS)
    own = shatter.points(network, factors=points.numbers)
    result = shatter.verify(network, own).best
    assert result.verdict == "shattered" and "dependent to within rounding" in result.as_json()["rests_on"]
    assert "rests_on" in shatter.count(network, own).as_json()
    assert "rests_on" in shatter.count_sample(network, own, sample=2).as_json()
    dense = shatter.points(RANK_ONE, dense=[(0.3, 1, 0, 0), (A, 1, 0, 0)])
    assert "rests on every digit" in str(shatter.realise(RANK_ONE, "+-", dense))


@pytest.mark.parametrize(
    "factors",
    [
        np.random.default_rng(0).random((3, 4)),
        [(1, 0.5, 1, x) for x in (0.1, 0.2, 0.7)],
        [(1, Fraction(1, 3), 1, Fraction(n, 7)) for n in range(3)],
    ],
)
def test_well_spread_or_exact_numbers_get_no_such_line(factors):
    assert (
        "rests_on" not in shatter.verify(RANK_ONE, shatter.points(RANK_ONE, factors=factors)).best.as_json()
    )
