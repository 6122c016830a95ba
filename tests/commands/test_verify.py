"""`verify` on constructions, and the commands around it."""

import numpy as np
import pytest
import tensorly

import shatter
from tests.conftest import CASES, fresh_process
from tests.support.oracles import signs_at

TABLE = [
    ("rank-one --d 3 --p 4", 8, 9),
    ("tt --d 3 --r 3 --p 6", 52, 81),
    ("tt --d 3 --r 2 --p 5", 12, 32),
    ("tt --d 2 --r 4 --p 6", 32, 48),
    ("tt --d 2 --r 10 --p 196", 200, 19_020),
    ("peps --d 2 --r 2 --p 9", 0, 84),
    ("cp --d 3 --r 3 --p 4", 9, 27),
    ("cp --d 3 --r 4 --p 3", 12, 26),
    ("tucker --d 4 --r 2 --p 3", 8, 20),
    ("tr --d 3 --r 2 --p 4", 12, 33),
    ("tr --d 3 --r 3 --p 6", 52, 109),
    ("tr --d 2 --r 2 --p 4", 8, 15),
]


def test_the_main_job(cli):
    done = cli("verify tt --d 3 --r 3 --p 6")
    rows = [line.split()[:3] for line in done.out.splitlines()[3:6]]
    assert rows == [
        ["middle-core", "27", "shattered"],
        ["blocks", "52", "shattered"],
        ["tangent", "81", "shattered"],
    ]
    assert "VC-dimension and pseudo-dimension are at least 81" in done.out
    assert "--method search" in done.out
    assert done.status == 0


def test_the_table_of_dimensions_checks_in_a_fresh_process(cli, tmp_path):
    files = [tmp_path / f"{n}.json.gz" for n in range(len(TABLE))]
    for (network, thesis, dim), file in zip(TABLE, files):
        *theorems, tangent = (row["k"] for row in cli(f"verify {network} --json --out", file).json["results"])
        assert (max(theorems, default=0), tangent) == (thesis, dim), network
    checked = fresh_process("check --json --expect shattered", *files)
    assert [(row["valid"], row["k"]) for row in checked.json["results"]] == [(True, dim) for *_, dim in TABLE]
    assert checked.status == 0


def test_a_failed_condition_is_named(cli):
    assert "skipped blocks: needs r = d >= 2, and 3 divides p" in cli("verify tt --d 3 --r 2 --p 5").out
    done = cli("verify tt --d 2 --r 5 --p 5 --witness middle-core")
    assert (done.status, done.out) == (2, "")
    assert "r <= d^floor((p-1)/2), which is 4" in done.err


@pytest.mark.parametrize(
    ("name", "sizes", "contract"),
    [
        ("tt", {"shape": (2, 3, 4), "r": (2, 3)}, tensorly.tt_to_tensor),
        ("tr", {"d": 2, "r": 2, "p": 4}, tensorly.tr_to_tensor),
        ("cp", {"d": 3, "r": 2, "p": 3}, lambda cores: tensorly.cp_to_tensor((None, cores))),
        ("tucker", {"d": 3, "r": 2, "p": 3}, lambda cores: tensorly.tucker_to_tensor((cores[0], cores[1:]))),
    ],
)
def test_tensorly_takes_the_cores_of_any_pattern(name, sizes, contract):
    rng = np.random.default_rng(0)
    for result in shatter.verify(shatter.network(name, **sizes)).results:
        for pattern in rng.choice([-1, 1], (10, result.k)):
            assert (np.sign(contract(result.cores(pattern))[tuple(result.points.rows.T)]) == pattern).all()


def test_show_writes_what_verify_reads(cli, tmp_path):
    network = "tt --d 3 --r 3 --p 6"
    cli(f"verify {network} --out", f"{tmp_path}/proofs/")
    assert sorted(path.stem for path in (tmp_path / "proofs").iterdir()) == [
        "blocks",
        "middle-core",
        "tangent",
    ]
    for part in ("points", "cores", "thresholds"):
        (tmp_path / part).write_text(cli(f"show --{part}", tmp_path / "proofs/tangent.json").out)
    files = [
        "--indices",
        tmp_path / "points",
        "--cores",
        tmp_path / "cores",
        "--thresholds",
        tmp_path / "thresholds",
    ]
    (row,) = cli(f"verify {network} --json", *files).json["results"]
    assert (row["k"], row["verdict"], row["method"]) == (81, "shattered", "construction")


def test_cores_that_prove_nothing_are_not_believed():
    network = shatter.network("matrix", d=2, r=1)
    square = shatter.points(network, indices=list(np.ndindex(2, 2)))
    assert shatter.verify(network, square, cores=[[[1], [0]], [[1], [0]]]).verdict == "refuted"


def test_realise_prints_exact_cores(cli):
    path, pattern = CASES / "tt-3-2-4-k30.factors.csv", "-+" * 15
    found = cli(f"realise tt --d 3 --r 2 --p 4 --json --pattern={pattern} --factors", path).json
    network = shatter.network("tt", d=3, r=2, p=4)
    cores = [np.array(core, object) for core in found["cores"]]
    assert (found["verdict"], signs_at(network, shatter.points(network, factors=path), cores)) == (
        "realised",
        pattern,
    )


def test_the_pattern_of_two_minus_signs(cli):
    assert cli("realise rank-one --d 2 --p 2 --witness star --json --pattern=--").json["pattern"] == "--"


def test_check_tells_valid_from_expected(cli, tmp_path):
    path = tmp_path / "proof.json"
    cli("verify cp --d 2 --r 2 --p 3 --out", path)
    assert [cli(f"check {option}", path).status for option in ("", "--expect refuted")] == [0, 1]
    path.write_text(path.read_text().replace('"shattered"', '"refuted"'))
    done = cli("check --json", path)
    assert (done.status, done.json["results"][0]["valid"]) == (1, False)
    assert cli("show --points", path).status == 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("verify tt --d 0 --r 2 --p 3", "d must be an integer of at least 1"),
        ("verify tt --d 2 --r 2,2,2 --p 3", "one rank or a list of 2"),
        ("verify tt --d 2 --p 3", "needs a rank"),
        ("verify tt --d x --r 2 --p 3", "invalid int"),
        ("verify rank-one --d 2 --r 2 --p 3", "takes no r"),
        ("verify matrix --d 2 --r 2 --p 3", "number of modes differs"),
        ("verify peps --d 2 --r 2 --p 6", "square"),
        ("verify train --d 2 --r 2 --p 3", "unknown network"),
        ("verify einsum ia,ja->ik --sizes i=2,j=2,k=2,a=2", "'k' is in the output but on no core"),
        ("verify tucker --d 100 --r 100 --p 100", "past the limit"),
        ("verify tt --d 1000000 --r 1000 --p 1000", "past the limit"),
        ("verify tt --d 2 --r 2 --p 1000000000000", "past the limit"),
        ("verify tt --d 2 --r 2 --p 3 --witness star", "needs a rank-one network"),
        ("verify tt --d 2 --r 2 --p 3 --jobs 0", "jobs must be"),
        ("verify tt --d 2 --r 2 --p 3 --seed -1", "seed must be"),
        ("verify tt --d 2 --r 2 --p 3 --timeout nan", "timeout must be"),
        ("verify tt --d 2 --r 2 --p 3 --indices missing.csv", "cannot read missing.csv"),
        ("verify tt --d 2 --r 2 --p 3 --out missing/proof.json", "does not exist"),
        ("verify tt --d 2 --r 2 --p 3 --method enumerate --out proof.json", "no --out"),
        ("verify tt --d 3 --r 3 --p 6 --method enumerate --witness blocks", "cannot finish 2^52"),
        ("realise tt --d 2 --r 2 --p 3 --pattern=++", "2 signs for 8 points"),
        ("count tt --d 3 --r 3 --p 6 --out proof.json", "too large to search"),
        ("check missing.json", "cannot read"),
    ],
)
def test_bad_arguments_get_one_line(cli, line, cause):
    done = cli(line)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert cause in done.err
