"""Random networks of no family."""

import itertools
import math
import random
from dataclasses import replace
from fractions import Fraction

import numpy as np

import shatter
from shatter.networks.variants import nonnegative_form, root_of
from tests.support.lemma_cases import network_from
from tests.support.oracles import random_blocks


def odd_networks(count):
    """Random blocks, as they are, made non-negative, and repeated on bonds of their own."""
    rng, chooser = np.random.default_rng(5), random.Random(5)
    for number in range(count):
        network = random_blocks(chooser)
        shift = {i: i + len(network.sizes) * (i not in network.modes) for i in range(len(network.sizes))}
        number_of = {i: n for n, i in enumerate(sorted({*shift, *shift.values()}))}
        copies = tuple(tuple(number_of[shift[i]] for i in core) for core in network.cores)
        sizes = tuple(network.sizes[i % len(network.sizes)] for i in number_of)
        twice = replace(network, cores=network.cores + copies, sizes=sizes, blocks=network.block_numbers * 2)
        assert root_of(twice).network != twice
        yield (network, network, nonnegative_form(network), twice)[number % 4], rng


def tangled_network(rng):
    """A plain network, mostly of hyperedges and parallel bonds. Shared modes, dangling bonds, sizes of 1,
    scalar cores and disconnected parts all occur too. `rng` is a `Random`."""
    while True:
        v = rng.randint(1, 5)

        def indices(count, ends, v=v):
            sizes = rng.choices([1, 2, 2, 2, 2, 3], k=count)
            return [(rng.sample(range(v), min(v, rng.choice(ends))), size) for size in sizes]

        modes = indices(rng.randint(1, 5), [1, 1, 1, 1, 1, 2])
        network = network_from(v, modes, indices(rng.randint(0, v + 1), [1, 2, 2, 3, 3, 4]), rng)
        if network.entries <= 64 and network.parameters <= 80:
            return network


def with_constraints(network, rng):
    """The network with some cores tied, fixed or non-negative."""
    shapes = network.core_shapes
    pairs = itertools.combinations(range(len(shapes)), 2)
    ties = [(a, b) for a, b in pairs if shapes[a] == shapes[b] and rng.random() < 0.7]
    fixed = {
        core: [Fraction(rng.randint(-3, 4), rng.randint(1, 3)) for _ in range(math.prod(shape))]
        for core, shape in enumerate(shapes)
        if rng.random() < 0.25
    }
    try:
        return shatter.network(network, tie=ties, fix=fixed, nonnegative=rng.random() < 0.15)
    except shatter.InputError:  # every core is fixed, or two tied ones to different values
        return with_constraints(network, rng)
