"""Ranks in blocks, and uneven splits. Blocks are made small here, so that a few points have several."""

import json

import numpy as np
import pytest

import shatter
from shatter.certificates import rank_cores
from shatter.certificates.encoding import encode_certificate
from shatter.model.errors import LimitError
from shatter.search.rank import gates, leaf
from tests.support.certificates import accepted, accepted_by_referee
from tests.support.digits import digits
from tests.support.mutations import as_content, with_field


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(leaf, "_WORTH_BLOCKS", 20)
    monkeypatch.setattr(gates, "_ROWS", 30)


def in_blocks(network, **rows):
    result = shatter.verify(network, shatter.points(network, **rows), jobs=1).best
    (found,) = result.certificate.tree
    assert result.verdict == "shattered" and max(found.row_blocks) >= 1
    return result


def uniform(k, p):
    return np.random.default_rng(0).random((k, p))


CASES = {
    "continuous data": (shatter.network("tt", d=2, r=6, p=40), lambda: {"data": uniform(150, 40)}),
    "a ring": (shatter.network("tr", d=2, r=6, p=40), lambda: {"data": uniform(150, 40)}),
    "an odd bond": (shatter.network("tt", d=2, r=5, p=60), lambda: {"data": uniform(120, 60)}),
    "unequal modes": (shatter.network("tt", shape=(2, 3) * 15, r=6), lambda: {"data": uniform(150, 30)}),
    "digits": (shatter.network("tt", d=2, r=8, p=64), lambda: {"factors": digits()[:200]}),
    "integers": (
        shatter.network("tt", d=2, r=6, p=40),
        lambda: {"factors": (1 + 50 * uniform(150, 80)).astype(int).tolist()},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_blocks_are_found_and_pass_as_a_file(name, small_blocks):
    network, rows = CASES[name]
    content = json.loads(encode_certificate(in_blocks(network, **rows()).certificate))
    assert content["version"] == 3 and accepted(content)[0] == "shattered"


def test_cores_come_from_blocks_or_are_refused_with_the_reason(small_blocks, monkeypatch):
    network, rows = CASES["digits"]
    result = in_blocks(network, **rows())
    pattern = np.random.default_rng(1).choice([-1, 1], result.k)
    state = np.ones((result.k, 1))
    for site, core in enumerate(result.cores(pattern)):
        state = np.einsum("ka,kx,axb->kb", state, digits()[: result.k, site], core)
    assert (np.sign(state[:, 0]) == pattern).all()
    monkeypatch.setattr(rank_cores, "MOST_POINTS", 199)
    with pytest.raises(LimitError, match=r"at most 199 points.*realise"):
        result.cores(pattern)


def test_both_checkers_refuse_mutated_blocks(small_blocks):
    network = shatter.network("tt", d=2, r=4, p=24)
    content = as_content(in_blocks(network, factors=(1 + 50 * uniform(55, 48)).astype(int)).certificate)
    found = content["tree"][0]
    assert accepted(content) == accepted_by_referee(content) == ("shattered", 2**55, 2**55)
    top = max(found["row_blocks"])
    first = found["row_blocks"].index(0)
    last = found["row_blocks"].index(top)
    rows = content["points"]["rows"]
    reverse = {key: [top - number for number in found[key]] for key in ("row_blocks", "column_blocks")}
    swapped = list(found["row_blocks"])
    swapped[first] = top
    swapped[last] = 0
    for path, value in (
        (("tree", 0), found | reverse),
        (("tree", 0, "row_blocks"), swapped),
        (("tree", 0, "column_blocks", 0), top),
        (("tree", 0, "prime"), 101),
        (("tree", 0, "theta", "values"), [value + 1 for value in found["theta"]["values"]]),
        (("points", "rows", first), rows[last]),
        (("points", "rows", last), rows[first]),
    ):
        mutant = with_field(content, path, value)
        assert accepted(mutant) is None and accepted_by_referee(mutant) is None, path


def test_dependent_points_are_refuted_and_not_hidden_among_blocks(small_blocks):
    network = shatter.network("tt", d=2, r=6, p=40)
    rows = uniform(150, 80)
    rows[[50, 140], 2:] = rows[3, 2:]
    assert shatter.verify(network, shatter.points(network, factors=rows)).best.culprits == (3, 50, 140)


@pytest.mark.parametrize(("family", "d", "r", "p", "k"), [("tt", 2, 5, 24, 190), ("tr", 3, 4, 16, 170)])
def test_uneven_splits_reach_past_even_ones(family, d, r, p, k):
    network = shatter.network(family, d=d, r=r, p=p)
    points = shatter.points(network, factors=np.random.default_rng(0).standard_normal((k, d * p)))
    result = shatter.verify(network, points, jobs=1).best
    assert result.kinds == {"rank": 1}
    assert len(result.cores(np.random.default_rng(1).choice([-1, 1], k))) == p
