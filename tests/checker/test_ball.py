"""A true ball is valid or not confirmed, and only a false one is called invalid."""

import json

import pytest

import shatter
from shatter.checker.reading import decode_certificate
from shatter.model.errors import InvalidCertificate, NotConfirmed
from shatter.referee import fields as referee
from tests.conftest import STORED
from tests.support.certificates import (
    LINE,
    PLANE,
    accepted,
    accepted_by_referee,
    ball,
    rank,
    ranked,
)

CASES = STORED.parent / "cases"
SHATTERED = {"verdict": "shattered"}


@pytest.mark.parametrize(("name", "k"), [("true-ball.json", 2), ("true-constant.json", 1)])
def test_both_checkers_accept_a_true_case_and_it_gives_cores(name, k):
    content = json.loads((CASES / name).read_text())
    assert accepted(content) == accepted_by_referee(content) == ("shattered", 2**k, 2**k)
    for sign in (-1, 1):
        assert shatter.check(CASES / name).cores([sign] * k)


def test_a_ball_that_is_nearer_to_the_thresholds_may_enclose_zero():
    leaf = ball([999, 0], {0: 10**9, 1: 1})
    content = ranked(PLANE, "indices", [[0], [1]], leaf, thresholds=[1000, 999]) | SHATTERED
    assert accepted(content) == accepted_by_referee(content) == ("shattered", 4, 4)
    assert shatter.check(decode_certificate(json.dumps(content).encode())).cores([1, -1])


@pytest.mark.parametrize(("excess", "expected"), [(1, ("shattered", 2, 2)), (0, None)])
def test_short_polynomials_are_decided_however_small_the_margin(excess, expected):
    content = ranked(LINE, "dense", [["1/3"]], ball([2**500], {0: 2**500 + excess})) | SHATTERED
    assert accepted(content) == accepted_by_referee(content) == expected


def long_product(offset):
    """Three free points near a zero of long products. The first is `offset` from it, with a radius of 1."""
    network = {"cores": [[n] for n in range(60)], "output": [*range(60)], "sizes": [3] + [1] * 59}
    rows = [[n] + [0] * 59 for n in range(3)]
    leaf = ball([offset, 0, 0] + [2**500] * 59, dict.fromkeys(range(3), 2**500), q=2**500)
    return ranked(network, "indices", rows, leaf) | SHATTERED


def test_a_true_ball_that_is_not_confirmed_is_not_called_invalid(cli, tmp_path):
    assert accepted(long_product(2**499)) == accepted_by_referee(long_product(2**499)) == ("shattered", 8, 8)
    content = long_product(2**500 - 1)
    with pytest.raises(referee.NotConfirmed):
        accepted_by_referee(content)
    (path := tmp_path / "ball.json").write_text(json.dumps(content))
    with pytest.raises(NotConfirmed) as refusal:
        shatter.check(path)
    assert not isinstance(refusal.value, InvalidCertificate)
    done = cli("check", path)
    assert done.status == 2 and "not confirmed" in done.err and "invalid" not in done.out + done.err


def test_a_long_ball_that_misses_its_zero_is_invalid():
    assert accepted(long_product(2**501)) is accepted_by_referee(long_product(2**501)) is None


@pytest.mark.parametrize(("last", "valid"), [(0, True), (1, False)])
def test_the_last_value_of_an_odd_bond_has_no_partner(last, valid):
    network = {"cores": [[0, 2], [1, 2]], "output": [0, 1], "sizes": [1, 1, 3]}
    content = ranked(network, "indices", [[0, 0]], rank([1, 1, last, 1, -1, last], [0])) | SHATTERED
    assert bool(accepted(content)) == bool(accepted_by_referee(content)) == valid
