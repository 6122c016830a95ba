"""`bounds --inputs` and `--out`, and what `check` and `show` make of the files."""

import itertools
import json
from fractions import Fraction

import numpy as np
import pytest

import shatter
from shatter.capacity.stored_records import PROOFS, records
from shatter.networks.notation import describe
from shatter.testing import assert_valid
from tests.support.oracles import contract_in_doubles
from witnesses import build

TRAIN = "tt --d 2 --r 2 --p 24"


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch, small_atoms):
    monkeypatch.chdir(tmp_path)


def written(tmp_path, network, inputs):
    found = shatter.bounds(network, inputs=inputs, out=tmp_path / "set.json")
    checked = shatter.check(tmp_path / "set.json")
    assert checked.k == found.as_json()["named"]["k"] <= found.vc[inputs].lower
    return found, checked


@pytest.mark.parametrize(
    ("name", "d", "r", "p", "inputs"),
    [
        ("rank-one", 2, None, 12, "factors"),
        ("rank-one", 5, None, 3, "factors"),
        ("cp", 4, 2, 5, "factors"),
        ("tt", 2, 2, 24, "factors"),
        ("tr", 2, 2, 24, "factors"),
        ("tt", 2, 4, 100, "indices"),
    ],
)
def test_a_plain_contraction_confirms_random_patterns_of_sets_past_dim(tmp_path, name, d, r, p, inputs):
    network = shatter.network(name, d=d, r=r, p=p)
    found, checked = written(tmp_path, network, inputs)
    assert checked.k > found.dim
    for pattern in np.random.default_rng(0).choice([-1, 1], (1, checked.k)):
        assert (
            np.sign(contract_in_doubles(network, checked.cores(pattern), checked.points.rows, inputs))
            == pattern
        ).all()


@pytest.mark.parametrize(("name", "d", "r", "p"), [("tt", 3, 3, 6), ("ht", 2, 2, 8), ("tucker", 6, 2, 3)])
def test_an_exact_plain_contraction_confirms_dense_sets(tmp_path, name, d, r, p):
    network = shatter.network(name, d=d, r=r, p=p)
    found, checked = written(tmp_path, network, "dense")
    assert checked.k > found.dim
    for pattern in np.random.default_rng(0).choice([-1, 1], (2, checked.k)):
        operands = itertools.chain(*zip(checked.exact_cores(pattern).integers, network.cores))
        tensor = np.einsum(*operands, network.output, optimize="greedy")
        assert (np.sign(checked.points.rows @ tensor.ravel()) == pattern).all()


@pytest.mark.parametrize(
    "network",
    [
        shatter.network("umps", d=2, r=2, p=3),
        shatter.network("symmetric-cp", d=3, r=2, p=3),
        shatter.network("matrix", d=3, r=2, fix={0: [[1, 0], [0, Fraction(1, 3)], [-1, 1]]}),
    ],
    ids=describe,
)
def test_sets_of_tied_and_fixed_networks_give_cores(tmp_path, network):
    _, checked = written(tmp_path, network, "factors")
    pattern = np.random.default_rng(0).choice([-1, 1], checked.k)
    values = contract_in_doubles(network, checked.cores(pattern), checked.points.rows, "factors")
    assert (np.sign(values) == pattern).all()


def test_the_search_proves_a_small_named_set(tmp_path):
    network = shatter.network("rank-one", shape=(4, 3, 2))
    found, checked = written(tmp_path, network, "factors")
    assert checked.k > found.dim and shatter.verify(network, checked.points).verdict == "shattered"


def test_points_and_cores_go_round_through_the_command_line(cli, tmp_path):
    assert cli(f"bounds {TRAIN} --inputs factors --out set.json").status == 0
    (entry,) = cli("check set.json --json --expect shattered").json["results"]
    rows = np.array([line.split(",") for line in cli("show set.json --points").out.splitlines()], object)
    assert (
        rows.shape == (entry["k"], 48) and cli("show set.json --points --json").json["rows"] == rows.tolist()
    )
    assert cli("show set.json --thresholds").out.split() == ["0"] * entry["k"]
    pattern = "".join(np.random.default_rng(1).choice(["+", "-"], entry["k"]))
    cores = [
        np.array(core, object) for core in cli(f"show set.json --pattern={pattern} --json").json["cores"]
    ]
    for row, sign in zip(np.vectorize(int, otypes=[object])(rows), pattern):
        value = np.ones((1, 1), object)
        for core, vector in zip(cores, row.reshape(24, 2)):
            value = value @ (core[:, 0] * vector[0] + core[:, 1] * vector[1])
        assert (value[0, 0] > 0) if sign == "+" else (value[0, 0] < 0)


def test_large_dense_points_are_given_part_by_part(cli):
    cli("bounds tt --d 3 --r 3 --p 6 --inputs dense --out small.json")
    checked = shatter.check("small.json")
    tensors = np.ones((checked.k, 1), object)
    for part in checked.parts():
        own = np.zeros((checked.k, *[3] * len(part["modes"])), object)
        for point, value, *index in part["entries"]:
            own[(point, *index)] += value
        tensors = (tensors[:, :, None] * own.reshape(checked.k, 1, -1)).reshape(checked.k, -1)
    order = np.argsort([mode for part in checked.parts() for mode in part["modes"]])
    tensors = tensors.reshape(-1, *[3] * 6).transpose(0, *order + 1).reshape(checked.k, -1)
    assert (tensors == checked.points.rows).all()
    cli("bounds tt --d 2 --r 2 --p 24 --inputs dense --out large.json")
    assert "point,value,mode " in cli("show large.json --points").out
    assert cli("show large.json --points --json").json["parts"]


def test_a_derivation_without_points_proves_no_verdict(cli):
    cli(f"bounds {TRAIN} --out all.json")
    assert cli("check all.json").status == 0 and cli("check all.json --expect shattered").status == 1
    assert "Step 0." in cli("show all.json --explain").out
    for option in ("--points", "--pattern=+", "--cores", "--thresholds"):
        assert cli(f"show all.json {option}").status == 2
    assert assert_valid("all.json").verdict == "derived"
    with pytest.raises(AssertionError, match="derived"):
        assert_valid("all.json", verdict="shattered")


def test_out_keeps_a_file_about_something_else(cli, tmp_path):
    cli(f"bounds {TRAIN} --out a.json")
    cli("verify tt --d 2 --r 2 --p 3 --out b.json")
    before = [(tmp_path / name).read_bytes() for name in ("a.json", "b.json")]
    for command in ("bounds tt --d 2 --r 2 --p 3 --out", "bounds tt --d 2 --r 2 --p 3 --inputs dense --out"):
        assert [cli(f"{command} {name}").status for name in ("a.json", "b.json")] == [2, 2]
    assert cli("verify tt --d 2 --r 2 --p 24 --out a.json").status == 2
    assert before == [(tmp_path / name).read_bytes() for name in ("a.json", "b.json")]
    assert cli(f"bounds {TRAIN} --out a.json").status == 0
    assert json.loads((tmp_path / "a.json").read_text())["format"] == "shatter-derivation"


def test_the_package_has_the_certificate_of_each_record():
    shipped = [each.file for each in records() if each.is_shipped]
    assert sorted(shipped) == sorted(path.name for path in PROOFS.iterdir())
    assert all(
        (PROOFS / name).read_bytes() == (build.FOLDER / "records" / name).read_bytes() for name in shipped
    )
