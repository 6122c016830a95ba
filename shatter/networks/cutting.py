"""Cutting a network into parts. It contains their outer product: give each cut bond its first value only."""

from collections import defaultdict
from collections.abc import Container, Sequence
from typing import NamedTuple

from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network
from shatter.model.polling import poll

LEFT_OUT = -1
"""The group of a core that is in no part. It is set to a constant."""


class Part(NamedTuple):
    """A network of its own, with the numbers that its cores and its indices have in the whole."""

    network: Network
    cores: list[int]
    indices: list[int]


def part_on(network: Network, cores: list[int], modes: list[int], kept: Container[int]) -> Part:
    """These cores with these modes, and with those of their bonds that are `kept`."""
    bonds = (index for core in cores for index in network.cores[core] if index in kept)
    number = {index: n for n, index in enumerate(dict.fromkeys([*modes, *bonds]))}
    legs = tuple(tuple(number[i] for i in network.cores[core] if i in number) for core in cores)
    sizes = tuple(network.sizes[index] for index in number)
    return Part(Network(legs, tuple(range(len(modes))), sizes), cores, list(number))


def cut(network: Network, groups: Sequence[int]) -> list[Part]:
    """The parts, where `groups[c]` is that of core c. They are numbered from 0, and share no mode.

    A part keeps its modes, and then each bond larger than 1 that joins two or more of its cores and none of
    another part, in order of appearance. So parts of the same shape are equal networks.
    """
    poll()
    if not network.is_plain:
        raise InvalidCertificate("only a network with no tied or constant cores can be cut into parts")
    count = len(set(groups) - {LEFT_OUT})
    if len(groups) != len(network.cores) or not count or set(groups) - {LEFT_OUT} != set(range(count)):
        raise InvalidCertificate("groups must give each core -1 or a number from 0, and skip no number")
    members: list[list[int]] = [[] for _ in range(count)]
    owners = defaultdict(list)
    for core, group in enumerate(groups):
        if group != LEFT_OUT:
            members[group].append(core)
            for index in network.cores[core]:
                owners[index].append(group)
    modes: list[list[int]] = [[] for _ in members]
    for index in network.output:
        if found := set(owners.pop(index, ())):
            modes[found.pop()].append(index)
        if found:
            raise InvalidCertificate("no mode may lie in two parts")
    if not all(modes):
        raise InvalidCertificate("every part needs a mode")
    kept = {i for i, found in owners.items() if len(found) > 1 == len(set(found)) and network.sizes[i] > 1}
    return [part_on(network, cores, own, kept) for cores, own in zip(members, modes)]
