"""Lower bounds for a network with tied or fixed cores that is too large to work on: from a restriction of it.

Restrictions are grown from the smallest, by the same strides however large the network is. So a larger
network passes through those of a smaller one, and keeps its bounds.
"""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator

from shatter.capacity.proving.dims import by_rank
from shatter.checker.lemmas.restriction import Absorbing, Restriction
from shatter.checker.lemmas.step import Step
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network
from shatter.networks.graph import holders, tied_indices

_SMALLEST = {"modes": 2, "bonds": 2, "cores": 4}


def _absorbed_by(network: Network, host: int, ends: dict[int, list[int]]) -> tuple[int, ...]:
    """The host, and the tied cores that it can absorb, in order."""
    absorbing = Absorbing(network, host)
    tied = {core for block in network.layout.free if len(block.cores) > 1 for core in block.cores}
    chain = [host]
    for absorbed in chain:
        for index in network.cores[absorbed]:
            for core in tied.intersection(ends.pop(index, ())):
                with contextlib.suppress(InvalidCertificate):
                    absorbing.absorb(core)
                    chain.append(core)
    return tuple(chain)


class Restrictions:
    """Those of one network, each with a limit on the size of its modes, that of its bonds, and its cores."""

    def __init__(self, network: Network) -> None:
        self.network = network
        hosts = network.layout.untied_cores
        chains = (_absorbed_by(network, host, holders(network)) for host in hosts[:1] + hosts[-1:])
        self._chain = max(chains, key=len, default=())
        self._alike = tied_indices(network)
        self._modes = set(map(self._alike.root, network.output))
        self._fixed = self._axes(network.layout.constant_cores)

    def _axes(self, cores: tuple[int, ...]) -> set[int]:
        return {self._alike.root(index) for core in cores for index in self.network.cores[core]}

    def within(self, modes: int, bonds: int, cores: int) -> Restriction:
        """At most so many cores of the chain are kept, and so many blocks. The other blocks shrink to 1."""
        network = self.network
        dropped = self._axes(tuple(block.cores[0] for block in network.layout.free[cores:]))

        def size(index: int) -> int:
            axis = self._alike.root(index)
            if axis in self._fixed:
                return network.sizes[index]
            if axis in dropped:
                return 1
            return min(network.sizes[index], modes if axis in self._modes else bonds)

        sizes = tuple(map(size, range(len(network.sizes))))
        # A core beside a block that shrank may no longer be square.
        chain = () if dropped else self._chain[:-cores]
        return Restriction(sizes, chain if len(chain) > 1 else ())

    def growing(self, rows: int, fits: Callable[[Network], bool]) -> Iterator[tuple[Restriction, Step]]:
        """Restrictions that are small enough for `fits`, each with a larger rank than the last, up to `rows`.

        One limit grows for as long as that raises the rank, then the next, and then all of them together.
        """
        limits = _SMALLEST
        known = 0
        tried: set[Restriction] = set()
        failures = 0
        turns = [*([name] for name in limits), list(limits)]
        for names in itertools.cycle(turns):
            while known < rows:
                # Short strides near the end keep the last rank from being far larger than it need be.
                growth = 2 if 16 * known < rows else 1.25
                larger = limits | {name: math.ceil(limits[name] * growth) for name in names if tried}
                lemma = self.within(**larger)
                step = None if lemma in tried else self._rank(lemma, rows, fits)
                tried.add(lemma)
                if not step or step.value <= known:
                    break
                yield lemma, step
                limits = larger
                known = step.value
                failures = 0
            failures += 1
            if failures > len(turns):
                return

    def _rank(self, lemma: Restriction, rows: int, fits: Callable[[Network], bool]) -> Step | None:
        try:
            inner = lemma.inner(self.network)
        except InvalidCertificate:
            return None
        return by_rank(inner, rows) if fits(inner) else None
