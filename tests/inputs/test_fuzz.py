"""Arbitrary files and equations end in a result that is right, or in an InputError of one line."""

import gzip
import json
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shatter
from shatter.checker.evaluator import Evaluator
from shatter.model.errors import InputError
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.networks.notation import describe
from tests.conftest import STORED
from tests.support.certificates import TRUE, VERSION_1, accepted, claims
from tests.support.damage import damaged, outcome
from tests.support.mutations import fields, with_field

SEEDED = settings(max_examples=300, derandomize=True, deadline=None, database=None)
NAMES = (*VERSION_1, "rank.json", "rank-with-tables.json", "ball.json")
PLAIN = [(STORED / name).read_bytes() for name in NAMES if name.endswith(".json")]
GOOD = [next(filter(accepted, claims(content))) for content, *_ in TRUE.values()]
WORDS = ["rule", "box", "split", "open", "point", "values", "at", "groups", "dense", "1/3", "-0/1", "٣/1", ""]
VALUES = st.recursive(
    st.integers(-2, 4) | st.integers() | st.sampled_from(WORDS) | st.floats() | st.booleans() | st.none(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=3),
    max_leaves=8,
)


@pytest.mark.parametrize("count", [2000, pytest.param(60_000, marks=pytest.mark.slow)])
def test_damaged_text(count):
    rng = random.Random(count)
    assert 0 < sum(outcome(damaged(rng, rng.choice(PLAIN))) for _ in range(count)) < count // 10


def test_damaged_gzip():
    rng, data = random.Random(0), gzip.compress(PLAIN[0], mtime=0)
    assert outcome(data)
    assert not any(outcome(data[:end]) for end in range(len(data)))
    assert not outcome(data + data) and not outcome(data + b"\0") and not outcome(gzip.compress(data))
    assert sum(outcome(damaged(rng, data)) for _ in range(500)) < 100


def test_a_byte_order_mark_and_windows_line_ends_change_nothing():
    assert outcome(b"\xef\xbb\xbf" + PLAIN[0].replace(b"\n", b"\r\n"))


@SEEDED
@given(st.sampled_from(GOOD), st.integers(0, 10**6), VALUES)
def test_any_value_in_any_field(content, place, value):
    paths = [(), *(path for path, _ in fields(content))]
    outcome(json.dumps(with_field(content, paths[place % len(paths)], value)).encode())


def test_a_path_that_is_no_file_is_bad_input(tmp_path):
    for path in (tmp_path, tmp_path / "missing.json"):
        with pytest.raises(InputError, match="cannot read"):
            shatter.check(path)


def network_or_none(equation, sizes):
    try:
        return shatter.network(equation, sizes=sizes)
    except InputError as error:
        assert len(str(error).splitlines()) == 1
        return None


@SEEDED
@given(
    st.text("ijab,->. \n1é²", max_size=12) | st.text(max_size=6).map(lambda text: f"i{text}->i"),
    st.dictionaries(st.sampled_from("ijabé") | st.text(max_size=2) | st.integers(), VALUES, max_size=4),
)
def test_any_equation_with_any_sizes(equation, sizes):
    for given_sizes in (sizes, dict.fromkeys(filter(str.isalpha, equation), 2)):
        if network := network_or_none(equation, given_sizes):
            assert sorted(network.sizes) == sorted(given_sizes.values())
            assert describe(network)


@SEEDED
@given(VALUES)
def test_any_value_as_a_size(size):
    network = network_or_none("ia,ja->ij", {"i": 2, "j": 2, "a": size})
    assert (network is not None) == (type(size) is int and 1 <= size <= 10**9)


def test_an_accepted_equation_means_what_it_means_to_numpy():
    rng, found = random.Random(0), 0
    for _ in range(1500):
        *cores, output = ("".join(rng.choices("ijAb", k=rng.randint(0, 3))) for _ in range(rng.randint(2, 4)))
        equation = f"{' , '.join(cores)} -> {output}"
        sizes = {letter: rng.randint(1, 3) for letter in equation if letter.isalpha()}
        if network := network_or_none(equation, sizes):
            found += 1
            theta = np.array([rng.randint(-9, 9) for _ in range(network.parameters)])
            pieces = np.split(theta, network.layout.bounds[1:-1])
            arrays = [piece.reshape([sizes[letter] for letter in core]) for piece, core in zip(pieces, cores)]
            tensor = np.einsum(equation, *arrays)
            entries = Points("indices", tensor.shape, np.argwhere(np.ones_like(tensor)), (0,) * tensor.size)
            assert list(Evaluator(network, entries).values(Vector.of(theta))) == tensor.ravel().tolist()
    assert found > 50
