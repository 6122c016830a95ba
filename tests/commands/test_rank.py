"""`rank`: known sign ranks, smallest bonds, and the certificates of both ends."""

import json
import os
import signal

import numpy as np
import pytest
from scipy.linalg import hadamard

import shatter
from shatter.inputs.pointsets import all_entries
from shatter.model.errors import LimitError
from shatter.search.factorising import SignMatrix, factorise
from tests.support.certificates import accepted_by_referee
from tests.support.mutations import as_content

FANO = [[int((j - i) % 7 in (0, 1, 3)) for j in range(7)] for i in range(7)]
TRAIN = shatter.network("tt", d=2, r=1, p=4)


def signed_identity(n):
    return 2 * np.eye(n, dtype=int) - 1


def disguised(matrix, rng):
    """Shuffling and negating rows and columns changes no sign rank."""
    for _ in range(2):
        matrix = (rng.permutation(matrix) * rng.choice([-1, 1], (len(matrix), 1))).T
    return matrix


def interval(signs, **options):
    """Both ends, once their certificates have passed, and NumPy has confirmed the factors."""
    found = shatter.rank("matrix", signs=signs, **options)
    left, right = found.cores.fractions
    assert left.shape[1] == found.upper and shatter.check(found.above.certificate).tally.lower == 1
    assert (np.sign(left @ right.T) == signs)[signs != 0].all()
    if found.lower > 1:
        refuted = shatter.check(found.below.certificate)
        assert refuted.network == shatter.network("matrix", shape=signs.shape, r=found.lower - 1)
        assert refuted.pattern == "".join("+-"[int(x < 0)] for x in signs[signs != 0])
    return found.lower, found.upper


@pytest.mark.parametrize("n", [4, 5, 11, 32])
def test_the_signed_identity_has_sign_rank_3(n):
    assert interval(signed_identity(n)) == (3, 3)
    assert interval(disguised(signed_identity(n), np.random.default_rng(n))) == (3, 3)


def test_other_known_matrices():
    assert interval(hadamard(8), budget=200) == (4, 5)
    assert shatter.rank("matrix", signs=FANO, budget=200).lower == 4
    assert interval(disguised(2 * np.tri(30, 20, dtype=int) - 1, np.random.default_rng(0))) == (2, 2)
    assert interval(np.array([[1, -1, 1]])) == (1, 1)


@pytest.mark.parametrize(
    ("shape", "r", "free"), [((40, 40), 1, 0.96), ((20, 30), 2, 0.5), ((30, 40), 4, 0.1)]
)
def test_signs_of_a_product_with_holes(shape, r, free):
    rng = np.random.default_rng(0)
    signs = np.sign(rng.normal(size=(shape[0], r)) @ rng.normal(size=(r, shape[1]))).astype(int)
    assert interval(signs * (rng.random(shape) > free)) == (r, r)


def test_polynomials_need_no_descent():
    signs = disguised(signed_identity(60), np.random.default_rng(0))
    matrix = SignMatrix(signs.shape, *np.nonzero(signs), signs.ravel())
    left, right = np.split(factorise(matrix, 3), 2)
    assert (signs * (left @ right.T)).min() > 0
    assert factorise(matrix, 2) is None


def test_a_cycle_has_no_span_and_is_refuted_by_an_identity():
    signs = np.full((6, 7), np.nan)
    signs[1:4, 2:5] = [[np.nan, 1, 1], [1, np.nan, 1], [1, 1, np.nan]]
    assert shatter.rank("matrix", signs=signs).upper == 1
    signs[1, 3] = -1
    found = shatter.rank("matrix", signs=signs)
    assert (found.lower, found.upper) == (2, 2) and found.below.kinds["identity"] == 1


def test_a_block_with_no_span_is_refuted_by_an_orientation():
    signs = ["-+--?", "-+--?", "+-?++", "????+", "?---+", "++-++"]
    found = shatter.rank("matrix", signs=signs)
    assert (found.lower, found.upper) == (3, 3) and found.below.kinds["orientation"] == 1


def test_small_intervals_agree_with_realise_and_the_second_checker():
    rng = np.random.default_rng(0)
    for _ in range(6):
        signs = rng.choice([-1, 1], (4, 5))
        found = shatter.rank("matrix", signs=signs)
        assert found.verdict == "exact"
        for result, verdict in ((found.below, "refuted"), (found.above, "realised")):
            assert accepted_by_referee(as_content(result.certificate)) == (
                result.verdict,
                *result.tally[1:],
            )
            assert shatter.realise(result.network, signs.ravel(), result.points).verdict == verdict


@pytest.mark.parametrize(
    ("family", "shape", "bond"), [("matrix", (3, 4), 3), ("tt", (2, 2, 2), 2), ("tucker", (2, 2, 2), 2)]
)
def test_the_smallest_bond_that_shatters_all_entries(family, shape, bond):
    found = shatter.rank(family, all_entries(shatter.network(family, shape=shape, r=1)))
    assert (found.lower, found.upper, found.cores) == (bond, bond, None)
    assert (found.below.verdict, found.above.verdict) == ("refuted", "shattered")


@pytest.mark.parametrize("family", ["tt", "tr", "cp", "tucker", "ht", "cac", "peps"])
def test_labels_need_no_larger_bond_than_shattering(family):
    data = np.random.default_rng(0).random((12, 4))
    points, labels = shatter.points(TRAIN, data=data), np.sign(data[:, 0] - 0.5)
    fitted = shatter.rank(family, points, labels=labels)
    assert (fitted.lower, fitted.upper) == (1, 1)
    assert shatter.check(shatter.rank(family, points, budget=300).above.certificate).verdict == "shattered"


def test_training_fits_the_labels_of_more_points_than_there_are_parameters():
    data = np.random.default_rng(0).random((400, 12))
    labels = np.sign(data[:, 3] - 0.5) * np.sign(data[:, 8] - 0.5)
    kept = (np.abs(data[:, [3, 8]] - 0.5) > 0.05).all(axis=1)
    points = shatter.points(shatter.network("tt", d=2, r=1, p=12), data=data[kept])
    found = shatter.rank("tt", points, labels=labels[kept])
    assert found.upper <= 2 and shatter.check(found.above.certificate).tally.lower == 1


def test_no_bond_will_do():
    points = shatter.points(TRAIN, data=np.random.default_rng(0).random((60, 4))[[0, 1, 2, 1, *range(3, 60)]])
    twice = points.take(range(4))
    for found in (shatter.rank("tt", twice), shatter.rank("tt", twice, labels="++--")):
        assert (found.verdict, found.lower, found.upper, found.below.culprits) == (
            "refuted",
            None,
            None,
            (1, 3),
        )
    assert shatter.rank("tt", twice, labels="-+-+").verdict == "exact"
    assert shatter.rank("tt", points.take([0, 0, 1, 1]), labels="+++-").culprits == (2, 3)
    noise = np.random.default_rng(1).choice([-1, 1], 57)
    assert shatter.rank("tt", points.take(range(4, 61)), labels=noise).verdict == "refuted"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("identity.csv", signed_identity(5), "%d", ",")
    np.savetxt("hadamard.csv", hadamard(8), "%d", ",")
    return tmp_path


def test_the_command_writes_both_ends_and_guards_them(cli, folder):
    line = "rank matrix --json --signs identity.csv --out"
    for out, names in (
        ("ends", ["ends/lower.json", "ends/upper.json"]),
        ("p.json.gz", ["p.lower.json.gz", "p.upper.json.gz"]),
    ):
        for _ in range(2):
            done = cli(line, out)
            assert (done.status, done.json["lower"], done.json["upper"]) == (0, 3, 3)
        assert list(done.json["files"].values()) == names and cli("check", *names).status == 0
    before = (folder / "ends/upper.json").read_bytes()
    other = "rank matrix --signs hadamard.csv --budget 1000 --out ends"
    assert cli(other).status == 2 and (folder / "ends/upper.json").read_bytes() == before
    np.savetxt("negated.csv", -signed_identity(5), "%d", ",")
    assert "other patterns" in cli("rank matrix --signs negated.csv --out ends").err
    done = cli(other, "--force")
    assert done.status == 3 and "sign rank: 4 to 5" in done.out


def test_a_better_end_replaces_a_worse_one_and_not_the_reverse(folder):
    def stopped_at_once(_share):
        os.kill(os.getpid(), signal.SIGINT)

    def early():
        with pytest.raises(shatter.Interrupted) as stop:
            shatter.rank("matrix", signs="identity.csv", out="ends", progress=stopped_at_once)
        return stop.value.result

    def written():
        return json.loads((folder / "ends/upper.json").read_text())["network"]["sizes"][-1]

    assert "stopped before its next search" in str(found := early())
    assert (found.lower, found.upper, written()) == (1, 5, 5)
    assert shatter.rank("matrix", signs="identity.csv", out="ends").upper == written() == 3
    again = shatter.rank("matrix", signs="identity.csv", out="ends", timeout=1e-9)
    assert (again.lower, again.upper, written()) == (3, 3, 3)


def test_a_proof_for_all_patterns_is_not_lost_to_one_for_labels(folder):
    network = shatter.network("matrix", d=2, r=2)
    shatter.verify(network, all_entries(network), out="p.upper.json")
    with pytest.warns(UserWarning, match="proves something"):
        shatter.rank("matrix", all_entries(network), labels="++++", out="p.json")
    assert shatter.check("p.upper.json").verdict == "shattered"


def test_the_command_on_data_with_labels(cli, folder):
    (folder / "data.csv").write_text("x,y,kind\n0,0,a\n0,9,b\n5,0,b\n5,9,b\n")
    for more in ("", "--label-column kind"):
        done = cli(f"rank tt --data data.csv --columns x,y --features linear --json {more}")
        assert (done.status, done.json["lower"], done.json["upper"]) == (0, 2, 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rank tt --d 2 --p 3", "needs --signs, or points"),
        ("rank tt --signs identity.csv", "for the family matrix"),
        ("rank matrix --signs identity.csv --r 2", "takes no --r"),
        ("rank matrix --signs identity.csv --d 5", "takes no --d"),
        ("rank rank-one --signs identity.csv", "a family with bonds"),
    ],
)
def test_bad_commands(cli, folder, line, cause):
    done = cli(line)
    assert done.status == 2 and cause in done.err


def test_too_many_cells_are_refused():
    with pytest.raises(LimitError, match="filled cells"):
        shatter.rank("matrix", signs=np.ones((1001, 1000), np.int8))


def test_one_wrong_sign_among_many_is_found_at_rank_1():
    signs = np.ones((100, 80))
    assert shatter.rank("matrix", signs=signs).upper == 1
    signs[-1, -1] = -1
    found = shatter.rank("matrix", signs=signs)
    assert (found.lower, found.upper) == (2, 2) and 7999 in found.culprits


def test_batch_jobs(folder):
    (folder / "data.csv").write_text("x,y,kind\n0,0,a\n0,9,b\n5,0,b\n5,9,b\n")
    (folder / "jobs.toml").write_text(
        '[defaults]\ncommand = "rank"\n'
        '[[job]]\nnetwork = "matrix"\nsigns = "identity.csv"\nexpect = 3\n'
        '[[job]]\nnetwork = ["tt", "cp"]\ndata = "data.csv"\nfeatures = "linear"\np = 2\n'
        'label_column = "kind"\nexpect = 2\n'
    )
    done = shatter.batch("jobs.toml", jobs=1)
    assert done.ok and done.jobs == 3 and "bond 3" in str(done)
    row = next(done.rows())
    assert shatter.check(done.folder / row["certificate"]).tally.lower == 1
    assert shatter.check(done.folder / row["lower_certificate"]).verdict == "refuted"
    (done.folder / row["lower_certificate"]).unlink()
    assert shatter.batch("jobs.toml", jobs=1).ran == 1
