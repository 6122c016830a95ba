"""Small random networks, a rank that uses nothing of the checker, and blind choices of each lemma's keys.

The choices know little about a lemma's conditions, so that one which is too weak lets a false claim through.
"""

import itertools
import math
import random
from dataclasses import replace
from functools import cache

import numpy as np
from flint import nmod_mat

from shatter.capacity.stored_records import PROOFS
from shatter.checker.lemmas.containment import Containment
from shatter.checker.lemmas.counts import Entries, Gauge
from shatter.checker.lemmas.derivation import Derivation, check_derivation
from shatter.checker.lemmas.foundations import CrossInterpolation, DiagonalCores, JacobianRank, PointSet
from shatter.checker.lemmas.parts import OuterProduct
from shatter.checker.lemmas.sums import Blocks, Slices, Terms
from shatter.checker.reading import read_certificate
from shatter.commands.derived import Derived
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network
from shatter.networks.cutting import cut

PRIME = 2**31 - 1


@cache
def plain_rank(network):
    """dim, unless θ is very unlucky: the Jacobian of every entry, summed over every value of every index."""
    rng, values = np.random.default_rng(0), np.indices(network.sizes).reshape(len(network.sizes), -1)

    def flat(indices):
        place = np.zeros(values.shape[1], int)
        for index in indices:
            place = place * network.sizes[index] + values[index]
        return place

    counts = [math.prod(network.sizes[index] for index in core) for core in network.cores]
    places, rows, blocks = list(map(flat, network.cores)), flat(network.output), []
    factors = [rng.integers(PRIME, size=count)[place] for count, place in zip(counts, places)]
    for core, count in enumerate(counts):
        others, block = np.ones_like(rows), np.zeros((rows.max() + 1, count), int)
        for factor in factors[:core] + factors[core + 1 :]:
            others = others * factor % PRIME
        np.add.at(block, (rows, places[core]), others)
        blocks.append(block)
    return nmod_mat(np.hstack(blocks).tolist(), PRIME).rank()


@cache
def atom(name):
    certificate = read_certificate(PROOFS / f"rank-one-{name}.factors.json.gz")
    return PointSet(certificate).apply(certificate.network, "vc-factors")


def named(step):
    check_derivation(derivation := Derivation.of(step.network, [step], names_points=True))
    return Derived(derivation, 0)


def takes_random_patterns(step):
    """The points are those that the step names, and their values come from a plain contraction."""
    found, network = named(step), step.network
    points = found.named.rows("dense").astype(object)
    for pattern in np.random.default_rng(0).choice([-1, 1], (2, step.value)):
        operands = itertools.chain(*zip(found.exact_cores(pattern).integers, network.cores))
        tensor = np.einsum(*operands, network.output, optimize=len(network.cores) > 4)
        if (np.sign(points @ tensor.ravel()) != pattern).any():
            return False
    return len(points) == step.value


def network_from(v, modes, bonds, rng):
    """`modes` and `bonds` are pairs of an index's cores and its size. The indices are numbered at random."""
    indices = [*modes, *bonds]
    order = rng.sample(range(len(indices)), len(indices))
    return Network(
        tuple(tuple(n for n, old in enumerate(order) if core in indices[old][0]) for core in range(v)),
        tuple(order.index(mode) for mode in range(len(modes))),
        tuple(indices[old][1] for old in order),
    )


def random_network(rng, most_cores=4, spine=False):
    """Loops, hyperedges, shared modes, parallel and loose bonds, sizes of 1 and scalar cores all occur."""
    while True:
        v = rng.randint(1, most_cores)

        def indices(count, ends, v=v):
            return [
                (rng.sample(range(v), min(v, rng.choice(ends))), rng.choice([1, 2, 2, 2, 3, 3, 4]))
                for _ in range(count)
            ]

        modes = indices(rng.randint(1, 4), [1, 1, 1, 1, 2])
        bonds = indices(rng.randint(0, v), [1, 2, 2, 2, 2, 3]) + indices(spine, [v])
        network = network_from(v, modes, bonds, rng)
        if math.prod(network.sizes) <= 2000 and network.parameters <= 120:
            return network


def random_tree(rng, v, sizes=(2, 2, 3)):
    """A tree with one mode on each core."""
    modes = [([core], rng.choice(sizes)) for core in range(v)]
    return network_from(v, modes, [([c, rng.randrange(c)], rng.choice([2, 2, 3])) for c in range(1, v)], rng)


def with_modes(network, resize):
    sizes = (resize(size) if index in network.modes else size for index, size in enumerate(network.sizes))
    return replace(network, sizes=tuple(sizes))


def _any_index(rng, network):
    return rng.randrange(-1, len(network.sizes))


def _cross(rng):
    return random_network(rng), CrossInterpolation(), []


def _diagonal(rng):
    p = rng.randint(2, 4)
    sizes = tuple(rng.randint(1, 4) for _ in range(p + 1))
    cp = Network(tuple((mode, p) for mode in range(p)), tuple(range(p)), sizes)
    return rng.choice([cp, random_network(rng)]), DiagonalCores(), []


def _rank(rng):
    network = random_network(rng)
    return network, JacobianRank(rng.randint(0, network.parameters)), []


def _containment(rng):
    network, inner = random_network(rng, 3), random_network(rng, 3)
    if rng.random() < 0.5:
        inner = replace(network, sizes=tuple(max(1, size + rng.randint(-1, 1)) for size in network.sizes))
    bonds = [index for index in range(len(network.sizes)) if index not in network.modes or rng.random() < 0.1]
    hosts = tuple(rng.randrange(len(network.cores)) for _ in inner.cores)
    modes = tuple(rng.randrange(len(network.output)) for _ in inner.output)
    routes = tuple(tuple(bond for bond in bonds if rng.random() < 0.3) for _ in inner.sizes)
    return network, Containment(hosts, modes, routes), [inner]


def _slices(rng):
    network, moves = random_network(rng), []
    inner = with_modes(network, lambda size: rng.randint(1, size + (rng.random() < 0.1)))
    for mode in rng.sample(network.output, min(len(network.output), rng.randint(1, 3))):
        pairs, used = [], [*next(core for core in network.cores if mode in core)]
        for _ in range(rng.randint(0, 3)):
            bond = rng.choice([index for index in used if index not in network.modes] or used)
            near = [index for core in network.cores if bond in core for index in core if index not in used]
            pairs.append(
                (rng.choice(near) if near and rng.random() < 0.8 else _any_index(rng, network), bond)
            )
            used += [pairs[-1][0]] * (pairs[-1][0] >= 0)
        moves.append((mode, network.sizes[mode] + (rng.random() < 0.1), tuple(pairs)))
    return network, Slices(tuple(moves)), [inner]


def _blocks(rng):
    inner, copies = with_modes(random_network(rng, 3), lambda size: min(size, 2)), rng.randint(0, 3)
    network = with_modes(inner, lambda size: max(1, copies * size - (rng.random() < 0.2)))
    return network, Blocks(copies), [inner]


def _terms(rng):
    network = random_network(rng, spine=rng.random() < 0.8)
    lemma = Terms(_any_index(rng, network), tuple(rng.choices(network.output, k=rng.randint(0, 2))))
    return network, lemma, [lemma.term(network).network]


def _outer_product(rng):
    network = random_network(rng)
    groups = tuple(rng.choice([-1, 0, 0, 1, 1, 2]) for _ in network.cores)
    return network, OuterProduct(groups), [part.network for part in cut(network, groups)]


def _entries(rng):
    return random_network(rng), Entries(), []


def random_edges(rng, network):
    order = rng.sample(range(len(network.cores)), len(network.cores))
    return tuple(
        (core, rng.choice(order[n + 1 :] if rng.random() < 0.9 else order))
        for n, core in enumerate(order[:-1])
    ) + ((order[-1], order[0]),) * (rng.random() < 0.1)


def _gauge(rng):
    network = random_network(rng)
    return network, Gauge(random_edges(rng, network)), []


CHOICES = {
    "cross-interpolation": _cross,
    "diagonal-cores": _diagonal,
    "jacobian-rank": _rank,
    "containment": _containment,
    "slices": _slices,
    "blocks": _blocks,
    "terms": _terms,
    "outer-product": _outer_product,
    "entries": _entries,
    "gauge": _gauge,
}
"""For each lemma about dim, a function that draws a network, the lemma's keys, and the networks to cite."""


def accepted_steps(name, tries, quantity, premise):
    """The steps that the lemma gives in so many draws, where `premise(network)` is the step to cite."""
    rng = random.Random(name)
    for _ in range(tries):
        try:
            network, lemma, cited = CHOICES[name](rng)
            yield lemma.apply(network, quantity, *map(premise, cited))
        except InvalidCertificate:
            continue
