"""Theorems 12 to 15 over every small network. The sizes and conditions here are those of Table 3.1."""

import itertools

import pytest

import shatter
from shatter.constructions import thesis
from shatter.inputs.core_values import Cores
from shatter.model.vector import Vector
from shatter.networks.sizing import family as family_of
from shatter.testing import assert_construction, assert_shattered

D, R, P = range(2, 5), range(1, 6), range(2, 7)

# witness: (size, condition)
STATED = {
    "star": (lambda d, r, p: (d - 1) * p, lambda d, r, p: True),
    "middle-core": (lambda d, r, p: r * r * d, lambda d, r, p: r <= d ** ((p - 1) // 2)),
    "blocks": (lambda d, r, p: p * (r * r * d - 1) // 3, lambda d, r, p: r == d and p % 3 == 0),
    "core": (lambda d, r, p: r**p, lambda d, r, p: r <= d),
    "fibres": (lambda d, r, p: r * d, lambda d, r, p: r <= d ** (p - 1)),
}
THEOREMS = [
    ("rank-one", "star"),
    ("tt", "middle-core"),
    ("tr", "middle-core"),
    ("tt", "blocks"),
    ("tr", "blocks"),
    ("tucker", "core"),
    ("cp", "fibres"),
]


def grid(family):
    return {"d": D, "r": [1] if family == "rank-one" else R, "p": range(2, 5) if family == "tucker" else P}


def sizes(family, d, r, p):
    return {"d": d, "r": None if family == "rank-one" else r, "p": p}


def as_construction(family, build):
    """One of our frames in the form that users write: (d, r, p) ↦ (indices, cores)."""

    def construction(d, r, p):
        frame = build(family_of(family, **sizes(family, d, r, p)))
        return frame.indices(), Cores(frame.network, Vector.of(frame.theta.astype("int64")))

    return construction


@pytest.mark.parametrize(("family", "witness"), THEOREMS)
def test_each_set_has_its_stated_size_and_is_shattered(family, witness):
    size, condition = STATED[witness]
    construction = as_construction(family, thesis.THEOREMS[witness].frame)
    results = assert_construction(family, construction, **grid(family), size=size, where=condition)
    assert {result.method for result in results.values()} == {"construction"}


@pytest.mark.parametrize(("family", "witness"), THEOREMS)
def test_each_witness_applies_exactly_where_its_theorem_does(family, witness):
    size, condition = STATED[witness]
    for case in itertools.product(*grid(family).values()):
        network = shatter.network(family, **sizes(family, *case))
        if condition(*case):
            assert_shattered(network, witness=witness, k=size(*case))
        else:
            with pytest.raises(thesis.ConditionFails):
                shatter.verify(network, witness=witness)


@pytest.mark.parametrize("family", dict(THEOREMS))
def test_tangent_is_never_smaller(family):
    stated = [STATED[witness] for name, witness in THEOREMS if name == family]
    for case in itertools.product(*grid(family).values()):
        # A budget of one move leaves the promise no help from annealing.
        tangent = assert_shattered(
            shatter.network(family, **sizes(family, *case)), witness="tangent", budget=1
        )
        assert all(tangent.k >= size(*case) for size, condition in stated if condition(*case)), case


def printed_middle_core(family):
    return thesis.middle_core(family, position=len(family.shape) // 2 - 1)


@pytest.mark.parametrize("family", ["tt", "tr"])
def test_theorem_13_frees_the_wrong_core_for_odd_p(family):
    size, condition = STATED["middle-core"]
    printed = as_construction(family, printed_middle_core)
    with pytest.raises(AssertionError, match="d=2, r=2, p=3: expected 8 points, but the set has 4"):
        assert_construction(family, printed, **grid(family), size=size, where=condition)
    with pytest.raises(AssertionError, match="expected 27 points, but the set has 9"):
        assert_construction(family, printed, d=3, r=3, p=3, size=size)

    for d, r, p in filter(lambda case: condition(*case), itertools.product(D, R, P)):
        too_small = len(printed(d, r, p)[0]) < size(d, r, p)
        assert too_small == (p % 2 == 1 and r > d ** ((p - 3) // 2))
