"""A user who gives an equation reads it back with the same letters, or is told that they are renamed."""

import pytest

import shatter
from shatter.networks.notation import describe, title

RING = "einsum 'iab,jbc,ca->ij' --sizes i=2,j=3,a=2,b=1,c=2"
RENAMED = "einsum 'acd,bde,ec->ab' --sizes a=2,b=3,c=2,d=1,e=2"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "entries.csv").write_text("0,0\n0,1\n1,0\n")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "command, options",
    [
        ("bounds", ""),
        ("bounds", "--classes 3"),
        ("verify", ""),
        ("verify", "--indices entries.csv"),
        ("verify", "--indices entries.csv --classes 2"),
        ("count", "--indices entries.csv"),
        ("count", "--indices entries.csv --sample 3"),
        ("grow", "--inputs indices --budget 200"),
    ],
)
def test_every_command_echoes_the_letters(cli, command, options):
    assert RING in cli(f"{command} {RING.replace(chr(39), '')} {options}").out


def test_json_keeps_one_name_for_one_network_and_a_file_says_that_it_renames(cli):
    assert cli(f"bounds {RING.replace(chr(39), '')} --out proof.json --json").json["network"] == RENAMED
    assert f"{RENAMED} (indices renamed)" in cli("check proof.json").out


def test_an_equation_that_is_a_family_is_said_to_be_that():
    sizes = {"t": 2, "a": 2, "b": 2, "c": 2, "i": 5, "j": 6, "k": 7}
    own = shatter.network("tabc,tia,tjb,tkc->ijk", sizes=sizes)
    named = shatter.network("block-term", shape=(5, 6, 7), r=2)
    equation = "einsum 'tabc,tia,tjb,tkc->ijk' --sizes i=5,j=6,k=7,t=2,a=2,b=2,c=2"
    assert title(own) == f"{equation}, which is block-term (shape=5,6,7, r=2)"
    assert own == named and hash(own) == hash(named) and title(named) == describe(own)


def test_the_letters_outlast_constraints():
    tied = shatter.network("xu,uv,yv->xy", shapes=[(3, 2), (2, 2), (3, 2)], tie=[0, 2], nonnegative=True)
    assert title(tied) == "einsum 'xu,uv,yv->xy' --sizes x=3,y=3,u=2,v=2, cores 0,2 tied, non-negative"
