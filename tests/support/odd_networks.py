"""Random networks of no family."""

import random
from dataclasses import replace

import numpy as np

from shatter.networks.variants import nonnegative_form, root_of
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
