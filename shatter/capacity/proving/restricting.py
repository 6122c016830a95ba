"""Lower bounds for a network with tied or fixed cores that is too large to work on: from a restriction of it.

Restrictions are grown from the smallest, by the same strides however large the network is. So a larger
network passes through those of a smaller one, and keeps its bounds.
"""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial

from shatter.capacity.proving.bisection import bracket
from shatter.capacity.proving.dims import by_rank
from shatter.checker.lemmas.restriction import Absorbing, Restriction
from shatter.checker.lemmas.step import Step
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network
from shatter.networks.graph import holders, tied_indices

Limits = dict[str, int]

_SMALLEST = {"modes": 2, "bonds": 2, "cores": 4}


def _grown(limits: Limits, names: list[str], percent: int) -> Limits:
    return limits | {name: math.ceil(limits[name] * percent / 100) for name in names}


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

        One limit doubles for as long as that raises the rank, then the next. Then all double together once,
        which may free one of them. Near the end, where ranks are long, one stride goes all the way.
        """
        limits = _SMALLEST
        known = 0
        share = 0.0
        tried: set[Restriction] = set()
        failures = 0
        turns = [*([name] for name in limits), list(limits)]
        for names in itertools.cycle(turns):
            while known < rows:
                is_last = False
                if 16 * known >= rows:
                    larger, is_last = self._long_stride(limits, names, rows, fits)
                else:
                    larger = _grown(limits, names, 200) if tried else limits
                lemma = self.within(**larger)
                inner = None if lemma in tried else self._inner(larger)
                tried.add(lemma)
                if inner is None or not fits(inner):
                    break
                step = by_rank(inner, rows)
                if step.value > known:
                    yield lemma, step
                # If the rank has not kept up with the parameters, another limit holds it back.
                if is_last and step.value >= 0.9 * share * inner.parameters:
                    return
                if step.value <= known:
                    break
                limits = larger
                known = step.value
                share = known / inner.parameters
                failures = 0
                if len(names) > 1:
                    break
            failures += 1
            if failures > len(turns):
                return

    def _long_stride(
        self, limits: Limits, names: list[str], rows: int, fits: Callable[[Network], bool]
    ) -> tuple[Limits, bool]:
        """The named limits, grown to twice as many parameters as `rows`; and whether that is the end."""
        # Larger bonds may need a longer chain to fill them.
        limits = _grown(limits, ["cores"], 150)

        def holds(test: Callable[[Network], bool], percent: int) -> bool:
            inner = self._inner(_grown(limits, names, percent))
            return inner is not None and test(inner)

        _, percent = bracket(partial(holds, lambda inner: inner.parameters < 2 * rows), 100, 1600)
        if holds(fits, percent):
            is_last = holds(lambda inner: inner.parameters == self.network.parameters, percent)
        else:
            percent, _ = bracket(partial(holds, fits), 100, percent)
            is_last = True
        return _grown(limits, names, percent), is_last

    def _inner(self, limits: Limits) -> Network | None:
        try:
            return self.within(**limits).inner(self.network)
        except InvalidCertificate:
            return None
