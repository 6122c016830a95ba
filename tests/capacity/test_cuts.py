"""The cuts that the search tries, and the parts by which it judges them."""

import random

import shatter
from shatter.capacity.proving.cuts import Cutter, PartShapes
from shatter.networks.cutting import cut
from tests.support.odd_networks import tangled_network


def outline(part):
    return sorted(part.shape), sorted(part.sizes), [shape for shape in part.core_shapes if shape]


def test_every_way_gives_a_cut_whose_parts_are_recognised():
    rng = random.Random(0)
    named = [shatter.network(name, d=2, r=3, p=9) for name in ("tt", "tr", "ht", "cp", "mera", "peps")]
    for network in [*named, *(tangled_network(rng) for _ in range(150))]:
        cutter = Cutter(network)
        shapes = PartShapes(network)
        cuts = [way(count, singles) for way in cutter.ways for count in (1, 2, 3) for singles in (0, 2)]
        for groups in [*cuts, *cutter.shifted(cutter.runs(2))]:
            expected = [outline(part.network) for part in cut(network, groups)]
            assert list(map(outline, shapes.of(groups))) == expected, (network, groups)
