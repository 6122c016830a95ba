"""Containment: a network that can give every tensor of another has at least its capacities and dim."""

from collections.abc import Sequence
from dataclasses import dataclass

from shatter.checker import fields
from shatter.checker.lemmas.step import CAPACITIES, DIM, Lemma, Step, require
from shatter.model.network import Network
from shatter.model.polling import poll
from shatter.networks.gauge import fused
from shatter.networks.graph import Components, holders


@dataclass(frozen=True)
class Containment(Lemma):
    """How the network imitates the inner one that the cited step is about.

    Inner core c is part of core `hosts[c]`, and inner mode m of mode `modes[m]`. The value of inner index i
    is passed along the bonds `routes[i]`. An index that carries several values holds each combination.
    """

    hosts: tuple[int, ...]
    modes: tuple[int, ...]
    routes: tuple[tuple[int, ...], ...]

    quantities = (*CAPACITIES, DIM)
    cites = 1
    keys = {"hosts": fields.integers, "modes": fields.integers, "routes": fields.integer_lists}

    def carriers(self, inner: Network, network: Network) -> dict[int, list[int]]:
        """For each inner index larger than 1, the outer indices that carry it."""
        places = {index: [network.output[mode]] for index, mode in zip(inner.output, self.modes)}
        return {i: [*route, *places.get(i, ())] for i, route in enumerate(self.routes) if inner.sizes[i] > 1}

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        inner = premises[0].network
        ends = holders(network)
        shapes = (self.hosts, inner.cores, network.cores), (self.modes, inner.output, network.output)
        for chosen, each, among in shapes:
            require(len(chosen) == len(each), "a host for each inner core, and a mode for each inner mode")
            require(all(0 <= n < len(among) for n in chosen), "hosts and modes that exist")
        bonds = ends.keys() - set(network.output)
        require(len(self.routes) == len(inner.sizes), "a route for each inner index")
        require(
            all(len(set(route) & bonds) == len(route) for route in self.routes), "routes of distinct bonds"
        )
        room = list(fused(network).sizes)
        inner_ends = holders(inner)
        for index, carriers in self.carriers(inner, network).items():
            joined = Components()
            cores = {self.hosts[core] for core in inner_ends[index]}
            for carrier in carriers:
                room[carrier] //= inner.sizes[index]
                require(room[carrier], f"index {carrier} to be large enough for all that it carries")
                poll()
                joined.merge(ends[carrier])
                cores.update(ends[carrier])
            require(len(set(map(joined.root, cores))) == 1, f"one unbroken route for inner index {index}")
        return premises[0].at_least(quantity)
