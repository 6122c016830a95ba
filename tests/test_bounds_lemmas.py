"""Each lemma of docs/mathematics.md that `bounds` uses, against a construction or an independent count."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from flint import fmpq_mat
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import shatter
from shatter.capacity.blocks import record_bounds
from shatter.capacity.bound import DIM, best_lower, best_upper
from shatter.capacity.formats import Format, formats_in
from shatter.capacity.lower import known_bounds
from shatter.capacity.slices import grid_entries, slice_gain
from shatter.capacity.stored_records import records
from shatter.capacity.upper import _faces, upper_bounds
from shatter.checker.evaluator import Evaluator
from shatter.constructions.box_from_cores import tight_certificate
from shatter.constructions.catalogue import construct
from shatter.inputs.core_values import Cores
from shatter.model.network import Network
from shatter.model.vector import Vector
from shatter.numerics.dimension import generic_rank
from shatter.structure.families import family
from shatter.structure.gauge import free_parameters, inner_tree_dimension, tree_dimension, useful_sizes


@st.composite
def networks(draw):
    """Any small network: loops, hyperedges, shared modes and loose bonds included."""
    v, p = draw(st.integers(1, 4)), draw(st.integers(1, 4))
    holders = draw(st.lists(st.sets(st.integers(0, v - 1), min_size=1, max_size=3), min_size=0, max_size=4))
    holders = [
        draw(st.sets(st.integers(0, v - 1), min_size=1, max_size=draw(st.sampled_from([1, 1, 2]))))
        for _ in range(p)
    ] + holders
    cores = tuple(tuple(i for i, own in enumerate(holders) if c in own) for c in range(v))
    network = Network(cores, tuple(range(p)), tuple(draw(st.integers(1, 3)) for _ in holders))
    assume(all(cores) and network.parameters <= 120)
    return network


@settings(max_examples=120)
@given(networks())
def test_the_formulas_enclose_the_rank_of_any_network(network):
    rank, known = generic_rank(network), known_bounds(network)
    assert inner_tree_dimension(network) <= best_lower(DIM, known).value <= rank <= free_parameters(network)
    assert tree_dimension(network) in (None, rank)
    assert all(generic_rank(each.family.network) <= rank for each in formats_in(network))
    for name in ("vc-indices", "vc-factors", "pseudo-dense"):
        assert best_lower(name, known).value <= best_upper(name, upper_bounds(network)).value


@pytest.mark.parametrize(
    ("name", "shape", "r"),
    [
        ("rank-one", (3, 2, 4), None),
        ("matrix", (5, 4), 3),
        ("tt", (3,) * 6, 3),
        ("tt", (2,) * 6, 4),
        ("tt", (2, 4, 3, 2), (2, 5, 3)),
        ("tucker", (4, 3, 5), (2, 3, 2)),
        ("ht", (3,) * 5, 2),
        ("cp", (3,) * 4, 3),
        ("cp", (4, 2, 5), 2),
    ],
)
def test_closed_forms_are_the_size_of_tangent(name, shape, r):
    network = shatter.network(name, shape=shape, r=r)
    forms = [each for each in known_bounds(network) if each.reason.startswith(("cross", "diagonal"))]
    assert max(each.value for each in forms) == shatter.check(construct(network, "tangent")).k


@pytest.mark.parametrize(("shape", "r"), [((2, 2, 2, 2, 2), 3), ((3, 2, 4, 2), (2, 5, 3)), ((2,) * 7, 5)])
def test_a_train_takes_any_values_on_its_crosses(shape, r):
    network, p, rng = shatter.network("tt", shape=shape, r=r), len(shape), np.random.default_rng(0)
    ranks, left, right = useful_sizes(network)[p:], [[()]], [[()]]
    for k in range(p):
        left.append([(*a, j) for a in left[-1] for j in range(shape[k])][: ranks[k + 1]])
        right.insert(0, [(j, *b) for b in right[0] for j in range(shape[-1 - k])][: ranks[p - 1 - k]])
    crosses = {(*a, j, *b) for k in range(p) for a in left[k] for j in range(shape[k]) for b in right[k + 1]}
    values = {entry: int(rng.integers(-(10**6), 10**6)) for entry in sorted(crosses)}

    def block(rows, middle, columns):
        return fmpq_mat([[values[(*a, *middle, *b)] for b in columns] for a in rows])

    assert len(crosses) == tree_dimension(network)
    for entry, value in values.items():
        product = block(left[0], entry[:1], right[1])
        for k in range(1, p):
            product *= block(left[k], (), right[k]).inv() * block(left[k], entry[k : k + 1], right[k + 1])
        assert product[0, 0] == value


@pytest.mark.parametrize(
    ("name", "d", "r", "p"), [("tr", 2, 2, 4), ("cp", 3, 4, 3), ("peps", 2, 2, 4), ("tt", 3, 2, 3)]
)
def test_product_inputs_on_a_hyperplane_reach_dim_with_one_box(name, d, r, p):
    network, rng = shatter.network(name, d=d, r=r, p=p), np.random.default_rng(1)
    theta, dim = rng.integers(1, 20, network.parameters), generic_rank(network)
    rows = rng.integers(-9, 10, (2 * dim, p, d)).astype(object)
    for n, row in enumerate(rows[1:]):
        units = np.array([row] * d)
        units[:, n % p] = np.eye(d, dtype=int)
        form = Evaluator(network, shatter.points(network, factors=units.reshape(d, -1))).values(
            Vector.of(theta)
        )
        # `points` may rescale a row, but all of these alike.
        row[n % p] = row[n % p] * form.dot(form) - form * form.dot(row[n % p])
    points = shatter.points(network, factors=rows.reshape(len(rows), -1))
    result = shatter.check(tight_certificate(Cores(network, Vector.of(theta)), points))
    assert (result.k, result.verdict, result.leaves) == (dim, "shattered", 1)


@settings(max_examples=80)
@given(
    st.sampled_from(["rank-one", "cp", "tucker", "tt", "tr"]),
    st.lists(st.tuples(st.integers(1, 3), st.integers(0, 2)), min_size=2, max_size=3),
    st.lists(st.integers(1, 3), max_size=2),
    st.integers(1, 3),
)
def test_slices_add_no_more_than_the_rank_gains(name, modes, new, r):
    small = Format(name, tuple(size for size, _ in modes), 1 if name == "rank-one" else r)
    shape, middle = [size + more for size, more in modes], (len(modes) + 1) // 2
    large = replace(small, shape=(*shape[:middle], *new, *shape[middle:]))
    assume(large.family.network.parameters <= 150)
    assert generic_rank(small.family.network) + slice_gain(small, large) <= generic_rank(large.family.network)


@pytest.mark.parametrize(("grid", "d", "r"), [((2, 3), 2, 2), ((3, 3), 2, 2), ((2, 3), 2, 3), ((3, 3), 3, 2)])
def test_a_grid_built_from_slices_is_within_its_rank(grid, d, r):
    peps = family("peps", d=d, r=r, grid=grid)
    assert generic_rank(peps.network) // 4 < grid_entries(peps) <= generic_rank(peps.network)


def test_slices_do_not_reach_a_format_that_is_smaller_somewhere():
    small = Format("tt", (3, 3, 3), 2)
    for large in (
        Format("tt", (3, 9), 2),
        Format("tt", (9, 2, 9), 2),
        Format("tt", (9,) * 4),
        Format("cp", (9,) * 4, 2),
    ):
        assert slice_gain(small, large) is None


def test_a_new_slice_extends_a_set_that_is_past_dim():
    small, large = Format("cp", (3, 3), 2), Format("cp", (4, 3), 2)
    entries = [*itertools.product(range(3), repeat=2), *((3, j) for j in range(slice_gain(small, large)))]
    network = large.family.network
    assert len(entries) == 11 > tree_dimension(network)
    assert shatter.verify(network, shatter.points(network, indices=entries)).verdict == "shattered"


def test_blocks_of_a_record_are_shattered_together():
    (record,) = (each for each in records() if each.format == Format("rank-one", (2, 2, 2)))
    large, vectors = Format("rank-one", (4, 4, 4)), np.reshape(record.rows, (-1, 3, 2))
    rows = np.vstack([np.pad(vectors, ((0, 0), (0, 0), side)) for side in ((0, 2), (2, 0))]).reshape(-1, 12)
    network = large.family.network
    assert max(bound.value for bound in record_bounds(record, large)) == len(rows) == 16
    assert shatter.verify(network, shatter.points(network, factors=rows)).verdict == "shattered"


def test_the_product_lemmas_points_are_shattered():
    small, large = shatter.network("rank-one", d=2, p=2), shatter.network("rank-one", d=2, p=4)
    part = shatter.grow(small, "factors").result.points.rows.tolist()
    rows = [x + part[0] for x in part] + [part[0] + y for y in part[1:]]
    assert len(rows) == 7
    assert shatter.verify(large, shatter.points(large, factors=rows)).verdict == "shattered"


@pytest.mark.parametrize(("shape", "n"), [((2, 2), 6), ((2, 3), 5), ((3, 3), 4)])
def test_rank_one_has_no_more_sign_vectors_than_the_bound_counts(shape, n):
    rng, found = np.random.default_rng(2), np.ones((1, n), int)
    for d in shape:
        cores = np.array(list(itertools.product(range(-12, 13), repeat=d)))
        signs = np.unique(np.sign(cores @ rng.integers(-2, 3, (d, n))), axis=0)
        assert len(signs) - 1 <= _faces(n, d)
        found = np.unique((found[:, None] * signs).reshape(-1, n), axis=0)
    assert len(found) <= 1 + 2 * math.prod(_faces(n, d) // 2 for d in shape)


def test_one_entry_past_the_parity_bound_is_always_refuted():
    network = shatter.network("rank-one", shape=(2, 2, 2))
    most = best_upper("vc-indices", upper_bounds(network)).value
    for entries in itertools.combinations(np.ndindex(network.shape), most + 1):
        assert shatter.verify(network, shatter.points(network, indices=entries)).verdict == "refuted"
