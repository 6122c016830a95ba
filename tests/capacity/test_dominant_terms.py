"""The lemma `dominant-terms`, by building its points and cores as its proof says, in exact numbers."""

import itertools
import math
import random
from fractions import Fraction

import numpy as np
import pytest

import shatter
from shatter.capacity.explicit_sets.following import explicit_set
from shatter.capacity.explicit_sets.tree_modes import atom_modes
from shatter.checker.lemmas.dominant_terms import DominantTerms, pairs_in_band
from shatter.checker.lemmas.parts import Placement
from shatter.model.errors import InvalidCertificate
from shatter.referee.program import claims_of
from tests.support.lemma_cases import atom

EPSILON = Fraction(1, 2**60)


def copies_of(lemma, atoms, shape, rank):
    """Each copy as (its atom, its term, its first row in each of its modes), and the weights of each row."""
    weights = [np.zeros((size, rank), int) for size in shape]
    next_row = [rank] * len(shape)
    terms = np.arange(rank)
    copies = []
    for (number, m, modes), e in zip(lemma.placements, lemma.extra):
        widths = [size - 1 for size in atoms[number].network.shape]
        h = (rank - e) // 2

        def start(place, group):
            return next_row[modes[place]] + group * widths[place]  # noqa: B023

        if len(modes) < len(shape):
            triples = [(j, j, a) for j in range(m) for a in range(rank)]
        else:
            triples = [(i, j, i - j + h) for i in range(m + e) for j in range(m) if 0 <= i - j + h < rank]
            for i, j, _ in triples:
                weights[modes[0]][start(0, i) : start(0, i + 1)] = terms**2 - 2 * terms * (i + h)
                weights[modes[1]][start(1, j) : start(1, j + 1)] = 2 * terms * j
        for i, j, a in triples:
            copies.append((number, a, {mode: start(n, j if n else i) for n, mode in enumerate(modes)}))
        for n, mode in enumerate(modes):
            next_row[mode] = start(n, m if n else m + e)
    return copies, weights


def wrong_signs(lemma, cited, shape, rank, rng, epsilon=EPSILON):
    """The number of points, and how many of them miss their sign in a random pattern."""
    atoms = [explicit_set(step) for step in cited]
    copies, weights = copies_of(lemma, atoms, shape, rank)
    scales = [np.vectorize(lambda w: epsilon ** int(w), [object])(each) for each in weights]
    sigma = rng.choices([-1, 1], k=rank)
    cores = [np.eye(size, rank, dtype=int).astype(object) for size in shape]
    unused = {
        (mode, i, a) for mode, size in enumerate(shape) for i in range(size) for a in range(rank) if i != a
    }

    def diagonal(a):
        return [np.eye(size, dtype=int)[a].astype(object) for size in shape]

    wanted = [(diagonal(a), sigma[a]) for a in range(rank)]
    for number, a, starts in copies:
        pattern = np.array([1, *rng.choices([-1, 1], k=len(atoms[number]) - 1)])
        inputs = [diagonal(a) for _ in pattern]
        realisers = atoms[number].propose(pattern, 24)
        for (mode, first), own, realiser in zip(starts.items(), atom_modes(atoms[number]), realisers):
            rows = range(first, first + own.width)
            cores[mode][rows, a] = scales[mode][rows, a] * own.slopes(realiser)
            unused -= {(mode, i, a) for i in rows}
            for vectors, x in zip(inputs, own.vectors):
                vectors[mode][a] = x[0]
                vectors[mode][rows] = x[1:] / scales[mode][rows, a]
        wanted += zip(inputs[1:], sigma[a] * pattern[1:])
    delta = epsilon ** (2 + sum(2 * int(abs(each).max()) for each in weights))
    for mode, i, a in sorted(unused):
        if i >= rank or len(shape) > 2 or mode:
            sign = rng.choice([-1, 1])
            cores[mode][i, a] = sign * sigma[a] * (scales[mode][i, a] if i >= rank else delta)
            vectors = diagonal(a)
            vectors[mode] = diagonal(i % rank)[mode] if i < rank else np.eye(shape[mode], dtype=int)[i]
            wanted.append((vectors, sign))

    def value(vectors):
        return sum(sigma * math.prod(x[x != 0] @ core[x != 0] for x, core in zip(vectors, cores)))

    return len(wanted), sum(np.sign(value(vectors)) != sign for vectors, sign in wanted)


def random_step(rng):
    p = rng.choice([2, 2, 3])
    rank = rng.randint(1, 4)
    shape = tuple(rank + rng.randint(0, 7) for _ in range(p))
    cited = [atom(name) for name in ("2-2-k4", "3x2-k6", "3-2-k9", "2-3-k8")[: 1 + p]]
    numbers = rng.choices(range(len(cited)), k=rng.randint(1, 2))
    lemma = DominantTerms(
        tuple(
            Placement(n, rng.randint(1, 4), tuple(rng.sample(range(p), len(cited[n].network.shape))))
            for n in numbers
        ),
        tuple(rng.choice([0, rng.randint(-1, rank)]) for _ in numbers),
    )
    try:
        return lemma.apply(shatter.network("cp", shape=shape, r=rank), "vc-factors", *cited)
    except InvalidCertificate:
        return None


@pytest.mark.parametrize("count", [25, pytest.param(500, marks=pytest.mark.slow)])
def test_every_accepted_step_has_points_that_take_random_patterns(count):
    rng = random.Random(0)
    steps = filter(None, (random_step(rng) for _ in itertools.count()))
    for step in itertools.islice(steps, count):
        network = step.network
        found = wrong_signs(step.lemma, step.premises, network.shape, network.sizes[-1], rng)
        assert found == (step.value, 0), (network, step.lemma)


def test_without_the_scales_the_other_terms_spoil_the_signs():
    lemma = DominantTerms((Placement(0, 3, (0, 1)),), (0,))
    assert wrong_signs(lemma, [atom("3-2-k9")], (9, 9), 3, random.Random(0), Fraction(1))[1]


def test_the_pairs_in_a_band_are_counted_as_a_list_counts_them():
    for rank, m in itertools.product(range(1, 9), repeat=2):
        for e in range(rank):
            pairs = itertools.product(range(m + e), range(m))
            assert pairs_in_band(rank, m, e) == sum(0 <= i - j + (rank - e) // 2 < rank for i, j in pairs)


@pytest.mark.parametrize(
    ("name", "shape", "r", "least"),
    [
        ("matrix", (100, 100), 2, 952),
        ("matrix", (768, 768), 8, 30_024),
        ("matrix", (1000, 1000), 10, 49_060),
        ("matrix", (768, 3072), 8, 8 * (768 + 3072 - 8) + 8 * 126 * 18),
        ("cp", (100,) * 3, 10, 7_660),
        ("tucker", (100,) * 3, 10, 7_660),
        ("cp", (1000,) * 3, 10, 88_660),
        ("cp", (200,) * 4, 8, 19_688),
        ("cp", (3, 1000, 1000), 10, 49_060),
        ("tr", (1000, 1000), (2, 5), 49_060),
    ],
)
def test_figures_that_must_not_get_worse(name, shape, r, least):
    found = shatter.bounds(shatter.network(name, shape=shape, r=r)).vc["factors"]
    assert least <= found.lower <= found.upper


def test_its_file_is_explained_and_an_explicit_set_does_without_it(cli, tmp_path, small_atoms):
    words = "bounds matrix --d 14 --r 3"
    every = tmp_path / "all.json"
    explicit = tmp_path / "set.json"
    assert "dominant terms" in cli(words, "--json", "--out", every).out
    assert "one rank-one term dominates" in " ".join(cli("show --explain", every).out.split())
    assert "dominant-terms" in dict(claims_of(every.read_bytes()))["lemmas"]
    assert cli(words, "--inputs", "factors", "--out", explicit).status == 0
    k = len(cli("show --points", explicit).out.splitlines())
    assert k >= 75 and cli("show", explicit, f"--pattern={('+--' * k)[:k]}").status == 0
