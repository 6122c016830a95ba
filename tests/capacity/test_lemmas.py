"""Each lemma of docs/reference/lemmas.md, against something that does not use it."""

import itertools
import math
import random
from collections import Counter
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq_mat

import shatter
from shatter.capacity.proving.upper import gauge_edges, upper_bounds
from shatter.capacity.stored_records import records
from shatter.checker.evaluator import Evaluator
from shatter.checker.lemmas import counts
from shatter.checker.lemmas.foundations import CrossInterpolation, JacobianRank, PointSet, Tangent
from shatter.checker.lemmas.parts import Counters, OuterProduct, Packing, Placement
from shatter.checker.lemmas.random_orders import RandomOrders, _block, enough_patterns
from shatter.checker.lemmas.step import DIM, PATTERN_BITS, Step
from shatter.checker.lemmas.sums import Slices
from shatter.constructions.box_from_cores import tight_certificate
from shatter.inputs.core_values import Cores
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network
from shatter.model.vector import Vector
from shatter.networks.cutting import cut
from shatter.networks.gauge import is_rank_one, reduced, tree_dimension, useful_sizes
from tests.support.exact_terms import exact_terms
from tests.support.lemma_cases import (
    CHOICES,
    accepted_steps,
    atom,
    named,
    plain_rank,
    random_edges,
    random_network,
    random_tree,
    takes_random_patterns,
)
from tests.support.oracles import full_tensor

EFFORTS = [1, pytest.param(20, marks=pytest.mark.slow)]


def true_dim(network):
    return Step(network, DIM, plain_rank(network), JacobianRank(network.parameters))


def cross(network, quantity="vc-indices"):
    return CrossInterpolation().apply(network, quantity)


def is_shattered(network, **points):
    return shatter.verify(network, shatter.points(network, **points)).verdict == "shattered"


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("name", CHOICES)
def test_no_accepted_claim_about_dim_passes_the_plain_rank(name, effort):
    tries, met = (
        effort * {"containment": 3000, "slices": 3000, "terms": 1500, "blocks": 150}.get(name, 300),
        0,
    )
    for step in accepted_steps(name, tries, DIM, true_dim):
        rank = plain_rank(step.network)
        assert step.value <= rank if step.lemma.side == "lower" else step.value >= rank, vars(step)
        met += step.value == rank > 2
    assert met >= 5


@pytest.mark.parametrize("effort", EFFORTS)
def test_the_facts_about_a_network_agree_with_the_plain_rank(effort):
    rng = random.Random(0)
    for network in (random_network(rng) for _ in range(200 * effort)):
        rank = plain_rank(network)
        assert (
            plain_rank(reduced(network)) == JacobianRank(network.parameters).apply(network, DIM).value == rank
        )
        assert tree_dimension(network) in (None, rank)
        if is_rank_one(network):
            assert rank == 1 + sum(size - 1 for size in network.shape)


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("name", ["cross-interpolation", "containment", "blocks", "terms"])
def test_sets_of_entries_on_odd_networks_take_random_patterns(name, effort):
    tries = effort * {"containment": 400, "terms": 1500}.get(name, 40)
    steps = [step for step in accepted_steps(name, tries, "vc-indices", cross) if step.value > 1]
    if name == "terms":
        # Its sets are named only if there is a selector, and each core of a term has an index.
        steps = [step for step in steps if step.lemma.selectors and all(step.premises[0].network.cores)]
    assert len(steps) >= 5
    for step in steps:
        assert takes_random_patterns(step), vars(step)


def random_packing(rng, quantity, atoms):
    """Small trees, joined by bonds that the cut removes, with as many random atoms as are accepted."""
    counters, cores, output, sizes, groups = quantity == "vc-indices", [], [], [], []
    for number in range(count := rng.randint(2, 2 if counters else 3)):
        tree = (
            random_tree(rng, rng.randint(2, 3), (2, 4, 6))
            if counters
            else random_tree(rng, rng.randint(1, 2))
        )
        cores += [[len(sizes) + index for index in core] for core in tree.cores]
        output += [len(sizes) + index for index in tree.output]
        sizes += tree.sizes
        groups += [number] * len(tree.cores)
    for number in range(1, count):
        for side in (number - 1, number):
            cores[groups.index(side)].append(len(sizes))
        sizes.append(2)
    network = Network(tuple(map(tuple, cores)), tuple(rng.sample(output, len(output))), tuple(sizes))
    parts = [part.network for part in cut(network, groups)]
    lemma, premises = Packing(tuple(groups), ()), [*(cross(part, DIM) for part in parts), *atoms]
    if counters:
        ends = [rng.randrange(len(part.cores)) for part in parts]
        junctions = [(max(part.cores[core]), core) for part, core in zip(parts, ends)]
        lemma, premises = Counters(tuple(groups), tuple(junctions), ()), atoms
    step = None
    for number in rng.choices(range(len(atoms)), k=10):
        chosen = rng.sample(range(count), min(count, len(atoms[number].network.shape)))
        placed = Placement(number, rng.randint(1, 2), tuple(chosen))
        try:
            step = replace(lemma, placements=(*lemma.placements, placed)).apply(network, quantity, *premises)
        except InvalidCertificate:
            continue
        lemma = step.lemma
    return step


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("quantity", ["vc-indices", "vc-factors", "vc-dense"])
def test_random_packings_take_random_patterns(quantity, effort):
    rng, atoms = random.Random(1), [atom("2-2-k4"), cross(shatter.network("rank-one", shape=(2,)))]
    atoms += [] if quantity == "vc-indices" else [atom("3x2-k6"), atom("2-3-k8")]
    steps = (random_packing(rng, quantity, atoms) for _ in itertools.count())
    for step in itertools.islice(filter(None, steps), 6 * effort):
        assert takes_random_patterns(step), vars(step)


def test_the_search_shatters_the_entries_of_counters():
    network = shatter.network("ia,ajb,bkc,cl->ijkl", sizes=dict.fromkeys("jkabc", 2) | {"i": 4, "l": 4})
    lemma = Counters((0, 0, 1, 1), ((2, 0), (2, 1)), (Placement(0, 2, (0, 1)),))
    found = named(lemma.apply(network, "vc-indices", atom("2-2-k4")))
    assert found.k == 7 and is_shattered(network, indices=found.points.rows)


@pytest.mark.parametrize(
    ("equation", "sizes", "inputs"),
    [
        ("ij,k->ijk", {"i": 2, "j": 2, "k": 3}, "dense"),
        ("ij,k->ijk", {"i": 2, "j": 2, "k": 3}, "factors"),
        ("ia,ja,ka->ijk", {"i": 2, "j": 2, "k": 2, "a": 2}, "indices"),
        pytest.param("hi,hj->hij", {"h": 2, "i": 2, "j": 2}, "factors", marks=pytest.mark.slow),
    ],
)
def test_the_search_shatters_small_named_sets(equation, sizes, inputs, tmp_path, small_atoms):
    network = shatter.network(equation, sizes=sizes)
    shatter.bounds(network, inputs=inputs, out=tmp_path / "set.json")
    assert is_shattered(network, **{inputs: shatter.check(tmp_path / "set.json").points.rows})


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

    assert len(crosses) == cross(network).value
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
    theta = Vector.of(rng.integers(1, 20, network.parameters))
    k = Tangent().apply(network, "vc-factors", true_dim(network)).value
    rows = rng.integers(-9, 10, (2 * k, p, d)).astype(object)
    for n, row in enumerate(rows[1:]):
        units = np.array([row] * d)
        units[:, n % p] = np.eye(d, dtype=int)
        form = Evaluator(network, shatter.points(network, factors=units.reshape(d, -1))).values(theta)
        # `points` may rescale a row, but all of these alike.
        row[n % p] = row[n % p] * form.dot(form) - form * form.dot(row[n % p])
    points = shatter.points(network, factors=rows.reshape(len(rows), -1))
    result = shatter.check(tight_certificate(Cores(network, theta), points))
    assert (result.k, result.verdict, result.leaves) == (k, "shattered", 1)


def test_a_new_slice_extends_a_set_that_is_past_dim():
    small, large = (shatter.network("cp", shape=(rows, 3), r=2) for rows in (3, 4))
    entries = list(itertools.product(range(3), repeat=2))
    certificate = shatter.verify(small, shatter.points(small, indices=entries)).best.certificate
    premise = PointSet(certificate).apply(small, "vc-indices")
    entries += [(3, 0), (3, 1)]
    assert Slices(((0, 4, ((1, 2),)),)).apply(large, "vc-indices", premise).value == len(entries)
    assert len(entries) > plain_rank(large) and is_shattered(large, indices=entries)


def test_the_points_of_an_outer_product_are_shattered():
    network, half = shatter.network("rank-one", d=2, p=4), atom("2-2-k4")
    part = half.lemma.certificate.points.rows.tolist()
    rows = [x + part[0] for x in part] + [part[0] + y for y in part[1:]]
    assert OuterProduct((0, 0, 1, 1)).apply(network, "vc-factors", half, half).value == len(rows)
    assert is_shattered(network, factors=rows)


@pytest.mark.parametrize(("n", "shape"), [(5, (2,)), (6, (3, 2)), (8, (4, 4))])
def test_random_realisers_collide_as_often_as_the_sum_says(n, shape):
    rng, draws = np.random.default_rng(0), 100_000
    differ = rng.integers(2, size=(draws, 1))
    for size in shape:
        roots = rng.random((draws, 1, 2 * (size - 1)))
        differ = differ + (roots < rng.random((draws, n, 1))).sum(axis=2)
    expected = draws * sum(exact_terms(n, shape)) / 2**n
    assert abs((differ % 2 == 0).all(axis=1).sum() - expected) < 4 * math.sqrt(expected)


@pytest.mark.parametrize("shape", [(2,) * 12, (3, 5, 9), (20, 20)])
def test_each_block_bounds_its_exact_terms(shape):
    terms = exact_terms(61, shape)
    for first, last in itertools.combinations_with_replacement(range(1, 31), 2):
        mantissa, exponent = map(int, _block(61, Counter(shape), first, last)[0].upper().man_exp())
        assert sum(terms[first : last + 1]) <= mantissa * Fraction(2) ** exponent


@pytest.mark.parametrize(("shape", "flips"), [((2,) * 14, 4), ((2,) * 9, 0), ((6, 3, 8), 2), ((9, 9), 6)])
def test_random_orders_claim_what_exact_rationals_allow_and_nearly_all_of_it(shape, flips):
    def holds(n):
        total = sum(exact_terms(n, shape)[1:])
        return Fraction(total, 1 + total) ** 2**flips < Fraction(1, 2**n)

    network = shatter.network("rank-one", shape=shape + (2,) * flips)
    most = max(n for n in range(1, 150) if enough_patterns(n, shape, flips))
    assert RandomOrders(most, flips).apply(network, "vc-factors").value == most
    assert holds(most) and not holds(most + 2)


@pytest.mark.parametrize(("shape", "flips"), [((6, 6), 1), ((2, 2, 2, 2), 2), ((4, 5), 3)])
def test_random_orders_and_flips_give_every_pattern_by_brute_force(shape, flips):
    n, rng = max(n for n in range(1, 30) if enough_patterns(n, shape, flips)), random.Random(0)

    def patterns():
        found = {0, 2**n - 1}
        for size in shape:
            prefixes = [0, *itertools.accumulate(1 << point for point in rng.sample(range(n), n))]
            for _ in range(size - 1):
                found = {pattern ^ prefix for pattern in found for prefix in prefixes}
        for z in rng.choices(range(2**n), k=flips):
            found |= {pattern ^ z for pattern in found}
        return found

    assert n >= 5 and any(len(patterns()) == 2**n for _ in range(20))


@pytest.mark.parametrize(("n", "free"), [(1, [1]), (9, [3, 0, 2]), (480, [27, 18, 18, 18]), (10**30, [5, 1])])
def test_the_logarithms_are_those_of_the_exact_counts(n, free):
    count = math.perm(n + sum(free), sum(free)) // math.prod(map(math.factorial, free))
    assert counts.nearest_points_bits(n, free, [1] * len(free)) == count.bit_length()
    size, v = max(sum(free), 3), len(free)
    assert counts.theorem_8(size, v) == ((12 * v) ** (2 * size)).bit_length() - 1
    first = next(m for m in itertools.count(1) if counts.warren_excludes(m, free, [1] * len(free)))
    assert first <= counts.theorem_8(size, v) + 1
    assert [size * math.log2(4 * math.e * v * m / size) < m for m in (first - 1, first)] == [False, True]


@pytest.mark.parametrize(
    ("equation", "sizes", "n", "spread"),
    [
        ("i->i", {"i": 2}, 7, 99),
        ("i,i->i", {"i": 2}, 7, 99),
        ("i,j->ij", {"i": 2, "j": 2}, 12, 0),
    ],
)
def test_exact_counts_stay_under_nearest_points(equation, sizes, n, spread):
    network, rng = shatter.network(equation, sizes=sizes), np.random.default_rng(0)
    rows, thresholds = rng.integers(-99, 99, (n, sum(network.shape))), rng.integers(-spread, spread + 1, n)
    found = shatter.count(network, shatter.points(network, factors=rows, thresholds=thresholds))
    bits = counts.NearestPoints(gauge_edges(network), n).apply(network, PATTERN_BITS).value
    assert 2 ** (bits - 4) < found.lower == found.upper < 2**bits < 2**n


@pytest.mark.parametrize("effort", EFFORTS)
def test_sampled_patterns_of_odd_networks_stay_under_nearest_points(effort):
    rng, draw, tested, n = random.Random(2), np.random.default_rng(2), 0, 14
    while tested < 25 * effort:
        network = random_network(rng, 3)
        try:
            bits = counts.NearestPoints(random_edges(rng, network), n).apply(network, PATTERN_BITS).value
        except InvalidCertificate:
            continue
        if bits < n:
            sample = len(network.sizes)
            cores = [draw.standard_cauchy((4000, *shape)) for shape in network.core_shapes]
            operands = itertools.chain(*zip(cores, ((sample, *core) for core in network.cores)))
            tensors = np.einsum(*operands, (sample, *network.output)).reshape(4000, -1)
            signs = tensors @ draw.normal(size=(network.entries, n)) > draw.normal(size=n)
            assert len(set(signs @ 2 ** np.arange(n))) < 2**bits, network
            tested += 1


def test_no_record_passes_an_upper_bound():
    for record in records():
        steps = [
            step for step in upper_bounds(record.step.network) if step.gives(record.step.quantity, "upper")
        ]
        assert len(record.rows) <= min(step.value for step in steps), record


def sign_vectors(shape, n):
    """The vectors of −, 0, + of a rank-one tensor on some product inputs, for all cores on a grid."""
    rng, found = np.random.default_rng(2), np.ones((1, n), int)
    for d in shape:
        cores = np.array(list(itertools.product(range(-12, 13), repeat=d)))
        signs = np.unique(np.sign(cores @ rng.integers(-3, 4, (d, n))), axis=0)
        found = np.unique((found[:, None] * signs).reshape(-1, n), axis=0)
    return found


@pytest.mark.parametrize("shape", [(1,), (2,), (3,), (2, 2), (2, 1, 2)])
def test_cover_excludes_no_number_of_points_with_enough_sign_vectors(shape):
    first = next(n for n in itertools.count(max(shape)) if counts.cover_excludes(n, shape))
    network = shatter.network("rank-one", shape=shape)
    assert counts.CoverInEachMode(first).apply(network, "vc-factors").value == first - 1
    assert 2 ** (first - 3) < len(sign_vectors(shape, first)) < 2**first


@pytest.mark.parametrize(
    "network",
    [
        shatter.network("rank-one", shape=(2, 2, 2)),
        shatter.network("rank-one", shape=(3, 1, 3)),
        shatter.network("ia,i,jb,b->ij", sizes={"i": 2, "j": 3, "a": 1, "b": 1}),
    ],
)
def test_parity_is_the_most_entries_with_all_patterns_whatever_sign_zero_has(network):
    layout, most = network.layout, counts.Parity().apply(network, "vc-indices").value
    thetas = np.array(list(itertools.product((-1, 0, 1), repeat=7)))[:, -min(7, network.parameters) :]
    thetas = np.pad(thetas, ((0, 0), (0, network.parameters - thetas.shape[1])), constant_values=1)
    tensors = np.array([full_tensor(network, layout.cores(theta)).ravel() for theta in thetas], int)
    for positive in (tensors > 0, tensors >= 0):
        for k in (most, most + 1):
            subsets = itertools.combinations(range(network.entries), k)
            best = max(len(set(positive[:, subset] @ 2 ** np.arange(k))) for subset in subsets)
            assert (best == 2**k) == (k == most)
