"""Every file in witnesses/ proves what its name says, and the table and the package's index match them."""

import pytest

import shatter
from shatter.capacity.stored_records import INDEX, records
from shatter.constructions.thesis import THEOREMS
from shatter.networks.identifying import identify
from shatter.numerics.dimension import dimension
from witnesses import build

WITNESSES = build.witnesses()


def marked(witness):
    large = witness.path.suffix == ".csv" or witness.path.stat().st_size > 100_000
    slow = large or (witness.family.name == "rank-one" and len(witness.points) > 24)
    return pytest.param(witness, id=witness.path.name, marks=[pytest.mark.slow] * slow)


@pytest.mark.parametrize("witness", list(map(marked, WITNESSES)))
def test_the_command_in_the_table_proves_the_record(witness, cli, tmp_path, monkeypatch):
    (tmp_path / "records").symlink_to(build.RECORDS)
    monkeypatch.chdir(tmp_path)
    done = cli(" ".join(witness.command), "--json")
    (result,) = done.json["results"]
    assert (done.status, result["verdict"], result["k"]) == (0, "shattered", len(witness.points))
    assert f"-k{result['k']}.{witness.points.kind}." in witness.path.name


def test_the_constructions_are_shattered_and_have_their_sizes():
    paths = sorted(build.THESIS.iterdir())
    assert {path.name.split(".")[1] for path in paths} == {*THEOREMS, "tangent"}
    for path in paths:
        result, name = shatter.check(path), path.name.split(".")[1]
        size = (
            dimension(result.network) if name == "tangent" else THEOREMS[name].size(identify(result.network))
        )
        assert (result.verdict, result.k) == ("shattered", size), path


def test_the_index_and_the_table_are_up_to_date():
    assert INDEX.read_text() == build.index_text(WITNESSES)
    assert build.TABLE.read_text() == build.table_text(WITNESSES)


def test_the_package_reads_back_each_network_and_its_points():
    for record, witness in zip(records(), WITNESSES, strict=True):
        assert record.format.family.network == witness.family.network
        assert (record.points.kind, record.points.rows.tolist()) == (
            witness.points.kind,
            witness.points.rows.tolist(),
        )


def test_every_family_has_a_record_past_dim():
    past = {each.family.name for each in WITNESSES if len(each.points) > dimension(each.family.network)}
    assert past == {"rank-one", "matrix", "cp", "tucker", "tt", "tr"}
