import json
import math
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpz
from hypothesis import given, settings
from hypothesis import strategies as st

import shatter
from shatter import InputError, count_halfspaces, dichotomies, position
from shatter.cli.main import main
from shatter.counting.surds import Surd, quadratic_number
from shatter.counting.walk.modular import nth_prime
from tests.conftest import CASES
from tests.support import arrangements as known
from tests.support.arrangements import disguised, whitney_by_subsets, with_exponents

SHI = ("--points", CASES / "shi-a3.points.csv", "--thresholds", CASES / "shi-a3.thresholds.csv")

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def run(capsys, *options):
    status = main(["count", "halfspaces", *map(str, options)])
    out, err = capsys.readouterr()
    return status, json.loads(out) if "--json" in options and status != 2 else out + err


@st.composite
def arrangements(draw):
    d = draw(st.integers(1, 5))
    rows = draw(
        st.lists(st.lists(st.integers(-1, 1), min_size=d + 1, max_size=d + 1), min_size=1, max_size=9)
    )
    return [row[1:] for row in rows], [row[0] for row in rows]


@seeded
@given(arrangements(), st.booleans())
def test_regions_and_their_list_follow_whitneys_sum(arrangement, affine):
    points, thresholds = arrangement
    lifted = [[*point, 1] for point in points] if affine else points
    expected = whitney_by_subsets(lifted, thresholds)
    result = count_halfspaces(points, thresholds=thresholds, affine=affine, polynomial=True)
    listed = list(dichotomies(points, thresholds=thresholds, affine=affine))
    assert result.whitney == expected
    assert result.count == sum(expected) == len({each.pattern for each in listed}) <= result.cover
    for each in listed:
        values = np.array(lifted) @ each.separator[:-1] - np.array(thresholds) * each.separator[-1]
        assert each.separator[-1] > 0 and each.pattern == "".join("0+-"[sign] for sign in np.sign(values))


@pytest.mark.parametrize(
    ("offsets", "regions", "bounded"),
    [((0,), 120, 0), ((0, 1), 6**4, 4**4), ((-1, 0, 1), 120 * 42, 120 * 14), ((1,), 246, 26)],
)
def test_braid_shi_catalan_and_linial(offsets, regions, bounded):
    points, thresholds = disguised(*known.deformed_braid(5, offsets))
    result = count_halfspaces(points, thresholds=thresholds, polynomial=True)
    assert (result.count, result.bounded) == (regions, bounded)


def test_the_command_gives_the_polynomial(capsys, tmp_path):
    status, result = run(capsys, *SHI, "--polynomial", "--json", "--plot", tmp_path / "growth.svg")
    assert status == 0 and (result["lower"], result["bounded"]) == ("125", "27")
    assert result["whitney"] == ["1", "12", "48", "64"]
    assert "t^4 - 12*t^3 + 48*t^2 - 64*t\n" in run(capsys, *SHI, "--polynomial")[1]
    assert "whitney" not in run(capsys, *SHI, "--json")[1]
    assert run(capsys, *SHI, "--list", "--json")[1]["listed"] == 125


def test_a_count_that_is_stopped_has_no_polynomial():
    result = count_halfspaces(known.threshold(9), polynomial=True, timeout=0.01)
    assert not result.complete and result.as_json()["whitney"] is result.as_json()["bounded"] is None


@pytest.mark.parametrize(
    ("text", "a", "b"),
    [
        ("(1+sqrt(5))/2", "1/2", "1/2"),
        ("1/2 + Sqrt[5]/2", "1/2", "1/2"),
        ("2/(√5 − 1)", "1/2", "1/2"),
        ("-(1 + 5^(1/2))**2/4", "-3/2", "-1/2"),
        ("(1+5**0.5)/2", "1/2", "1/2"),
        ("0.5-2√5", "1/2", "-2"),
        ("sqrt(20)+sqrt(1/5)", "0", "11/5"),
        ("-sqrt(5)^2+sqrt5^-1", "-5", "1/5"),
    ],
)
def test_square_roots_are_read_exactly(text, a, b):
    assert quadratic_number(text).over(5) == Surd(Fraction(a), Fraction(b), 5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sqrt(2)+sqrt(3)", "not in one quadratic field"),
        ("sqrt(-1)", "not negative"),
        ("sqrt(1+sqrt(2))", "rational"),
        ("1/(sqrt(4)-2)", "divides by zero"),
        ("1/2sqrt(5)", "divisor"),
        ("sqrt(5", "ends too soon"),
        ("sqrt(5) 2", "out of place"),
        ("print(sqrt(5))", "out of place"),
        ("sqrt(2)^(1/3)", "power"),
        ("(9^999*sqrt(2))^999", "limit"),
        ("(" * 99 + "sqrt(2)" + ")" * 99, "deeply"),
        ("-" * 2000 + "sqrt(2)", "deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_other_text_is_refused_with_its_place(text, cause):
    with pytest.raises(InputError, match=f"row 2, column 1: .*{cause}"):
        count_halfspaces([[1, 1], [text, 1]])


def test_two_fields_and_lists_of_surds_are_refused():
    with pytest.raises(InputError, match=r"row 2: sqrt\(2\) and sqrt\(3\)"):
        position([["sqrt(2)", 1], [1, "sqrt(3)"]])
    with pytest.raises(InputError, match="rational"):
        dichotomies([["sqrt(2)", 1]])


def test_a_first_row_of_square_roots_is_no_header(tmp_path):
    (tmp_path / "points.csv").write_text("1/2 + sqrt(5)/2, (1 - sqrt(5))/2\n1, 0\n0, 1\n")
    assert count_halfspaces(tmp_path / "points.csv").count == 6


def test_the_icosahedral_groups(capsys):
    assert run(capsys, "--points", CASES / "h3-sqrt.csv", "--json")[1]["lower"] == "120"
    assert count_halfspaces(known.type_h(4), polynomial=True).whitney == with_exponents(1, 11, 19, 29)
    assert main(["position", "--points", str(CASES / "h3-sqrt.csv")]) == 1


@seeded
@given(arrangements(), st.sampled_from([2, 3, 5, 12, 10**20 + 1]), st.integers(0, 99))
def test_an_irrational_basis_and_scale_change_nothing(arrangement, radicand, seed):
    points, generator = arrangement[0], np.random.default_rng(seed)
    d = len(points[0])

    def surds(*shape):
        a, b = generator.integers(1, 9, (2, *shape)).astype(object)
        return np.frompyfunc(Surd, 3, 1)(a, b, radicand)

    basis = np.where(np.tri(d, dtype=bool), surds(d, d), Surd(0))
    mapped = np.frompyfunc(Surd, 1, 1)(np.array(points, object)) @ basis * surds(len(points), 1)
    text = [[f"{x.a}+{x.b}*sqrt({radicand})" for x in row] for row in mapped]
    assert count_halfspaces(text, polynomial=True).whitney == whitney_by_subsets(points)
    assert position(text).general == position(points).general


def test_a_surd_that_the_prime_divides_is_not_zero():
    root = int(fmpz(2).sqrtmod(nth_prime(0)))
    for sign in "+-":
        points = [
            [1, 0, 0],
            [0, 1, 0],
            [1, 1, f"{root}{sign}sqrt(2)"],
            [1, 2, 1],
            [3, 1, 1],
            [5, 7, 1],
            [2, -9, 1],
        ]
        assert count_halfspaces(points).count == 44 and position(points).general


@pytest.mark.parametrize("digits", [3, 6, 12, None])
def test_rounded_decimals_are_remarked_on(tmp_path, digits):
    doubles = np.loadtxt(CASES / "h3-float.csv", delimiter=",")
    np.savetxt(tmp_path / "h3.txt", doubles, f"%.{digits}f" if digits else "%.18e")
    for points in (tmp_path / "h3.txt", doubles.round(digits) if digits else doubles):
        result = count_halfspaces(points)
        assert result.count > 120 and "within the rounding" in str(result)
        assert abs(np.linalg.det(doubles[result.as_json()["nearly_dependent"]])) < 1e-12


def test_the_remark_names_few_rows_and_covers_thresholds_and_position():
    points = np.random.default_rng(0).normal(size=(40, 6))
    points[31] = points[3] / 3 + points[17] * math.pi
    assert position(points.round(10)).nearly_dependent == (3, 17, 31)
    lines = count_halfspaces([[1, 0], [0, 1], [1, 1]], thresholds=["0.3333", "0.3333", "0.6667"])
    assert (lines.count, lines.nearly_dependent) == (7, (0, 1, 2))


def test_exact_and_generic_numbers_get_no_remark():
    halves, generic = np.array(known.type_e(6)) / 2, np.random.default_rng(0).normal(size=(20, 4))
    for points in (
        halves,
        halves.astype(str),
        generic,
        CASES / "decimal.points.csv",
        [["1e400", "0.1234"], [1, 1]],
    ):
        assert count_halfspaces(points).nearly_dependent is None


def test_a_checkpoint_is_only_for_its_own_count(capsys, tmp_path):
    path, h3 = tmp_path / "state.json", ("--points", CASES / "h3-sqrt.csv")
    assert run(capsys, *SHI, "--out", path)[0] == 0
    saved = path.read_bytes()
    assert run(capsys, *SHI, "--resume", path, "--polynomial", "--json")[1]["bounded"] == "27"
    for option in ("--out", "--resume"):
        status, text = run(capsys, *h3, option, path)
        assert status == 2 and "other points" in text and path.read_bytes() == saved
    path.write_bytes(saved.replace(b'"attempt": 0', b'"attempt": 1'))
    assert "damaged" in run(capsys, *SHI, "--resume", path)[1]
    assert "not the checkpoint" in run(capsys, *SHI, "--resume", h3[1])[1]
    assert run(capsys, *h3, "--out", path, "--force")[0] == run(capsys, *h3, "--resume", path)[0] == 0


def test_a_checkpoint_that_has_got_further_is_kept(tmp_path):
    path, points = tmp_path / "state.json", known.threshold(8)
    count_halfspaces(points, out=path)
    saved = path.read_bytes()
    assert "left as it was" in count_halfspaces(points, out=path, timeout=1e-3).note
    assert path.read_bytes() == saved


def test_a_batch_takes_thresholds_and_resumes_on_all_its_workers(tmp_path):
    np.savetxt(tmp_path / "cube.csv", known.threshold(8), "%d")
    job = '[[job]]\ncommand = "count"\nnetwork = "halfspaces"\npolynomial = true\n'
    shi = f"points = '{SHI[1]}'\nthresholds = '{SHI[3]}'\nexpect = {{ lower = 125, bounded = 27 }}\n"
    cube = 'points = "cube.csv"\nspread = true\nexpect = 17561539552946\n'
    path, records = tmp_path / "jobs.toml", tmp_path / "jobs.results" / "records"
    count_halfspaces(known.threshold(7))  # so that no worker compiles
    path.write_text(job + cube + "timeout = 0.03\n")
    shatter.batch(path, jobs=2)
    (record,) = records.iterdir()
    assert json.loads(record.read_text())["status"] == "timeout"
    path.write_text(job + cube + job + shi)
    assert [row["expect"] for row in shatter.batch(path, jobs=2).rows()] == ["met", "met"]
    assert json.loads(record.read_text())["resumed"]
