"""Carrying a bound from a small network to one with more and larger modes, by the slice and block lemmas."""

import random
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from shatter.capacity.proving.embedding import contained
from shatter.capacity.proving.formats import Format
from shatter.checker.lemmas.step import Step
from shatter.checker.lemmas.sums import Blocks, Move, Slices, Spelling, spelt
from shatter.model.network import Network
from shatter.model.polling import poll
from shatter.networks.graph import holders


class Encoder:
    """For each bond of a core, finds nearby modes to hold the digits of its value, as the `sizes` grow."""

    def __init__(self, network: Network, sizes: Sequence[int]) -> None:
        self.network = network
        self.sizes = list(sizes)
        self.ends = holders(network)

    def _nearest(self, starts: list[int], used: dict[int, int], avoided: int) -> dict[int, int]:
        """The shortest way over unused bonds from one of these to an unused mode, as {index: parent}. It does
        not pass through the core `avoided`."""
        parents: dict[int, int] = {}
        queue = deque(starts)
        while queue:
            bond = queue.popleft()
            poll()
            beside = (i for core in self.ends[bond] if core != avoided for i in self.network.cores[core])
            for index in beside:
                if index in used or index in parents or self.sizes[index] == 1:
                    continue
                parents[index] = bond
                if index in self.network.modes:
                    way = [index]
                    while parents[way[-1]] in parents:
                        way.append(parents[way[-1]])
                    return {step: parents[step] for step in reversed(way)}
                queue.append(index)
        return {}

    def digits(self, mode: int) -> tuple[Spelling, bool]:
        """Digits for the bonds of the mode's core, which take turns, and whether they show every value."""
        modes = self.network.modes
        (core,) = self.ends[mode]
        legs = [index for index in self.network.cores[core] if index != mode]
        used = dict.fromkeys([mode, *legs], -1)
        pairs: Spelling = ()
        turns = deque(leg for leg in legs if leg not in modes)
        while turns:
            leg = turns.popleft()
            shown = spelt(legs, pairs, self.sizes, modes)
            incomplete = {leg: None} if shown[leg] < self.sizes[leg] else {}
            for index, parent in pairs:
                if parent in incomplete and index not in modes and shown[index] < self.sizes[index]:
                    incomplete[index] = None
            if way := self._nearest([*reversed(incomplete)], used, core):
                used |= way
                pairs += tuple(way.items())
                turns.append(leg)
        shown = spelt(legs, pairs, self.sizes, modes)
        return pairs, all(shown[leg] == self.network.sizes[leg] for leg in legs)


@lru_cache(maxsize=64)
def _moves(network: Network, sizes: tuple[int, ...]) -> tuple[Move, ...]:
    """Modes grow in turn and slowly, since each frees the slices of the others, until that stops helping.

    Small cores come first, as they need the fewest modes. Among equals a shuffled order keeps ways short.
    """
    encoder = Encoder(network, sizes)
    moves: list[Move] = []
    modes = [m for m in network.output if network.degrees[m] == 1 and sizes[m] < network.sizes[m]]
    random.Random(0).shuffle(modes)
    modes.sort(key=lambda mode: network.layout.sizes[encoder.ends[mode][0]] // network.sizes[mode])
    while modes:
        for mode in modes:
            pairs, complete = encoder.digits(mode)
            size = network.sizes[mode]
            if not complete and len(modes) > 1:
                now = encoder.sizes[mode]
                size = min(size, now + 1 + (now // 8 if now < 1024 else now))
            encoder.sizes[mode] = size
            moves.append((mode, size, pairs))
        modes = [mode for mode in modes if encoder.sizes[mode] < network.sizes[mode]]
    return tuple(moves)


def widened(
    step: Step, network: Network, hosts: Sequence[int], modes: Sequence[int], slices: bool = True
) -> Step | None:
    """Place the step's cores and modes in the network, and then with `slices` add all the slices it lacks."""
    if not slices:
        return contained(step, network, hosts, modes)
    sizes = [1 if index in network.modes else size for index, size in enumerate(network.sizes)]
    for mode, size in zip(modes, step.network.shape):
        sizes[network.output[mode]] = size
    small = contained(step, replace(network, sizes=tuple(sizes)), hosts, modes)
    if small is None or small.network == network:
        return small
    return Slices(_moves(network, small.network.sizes)).apply(network, step.quantity, small)


def with_blocks(step: Step, small: Format, large: Format) -> Iterator[tuple[Step, Format]]:
    """The bound on `small`, taken once and as many times as it fits in `large`."""
    yield step, small
    # Tucker's blocks would share its core.
    if small.name != "tucker":
        sizes = sorted(large.shape)
        for copies in {size // max(small.shape) for size in (sizes[0], sizes[-len(small.shape)])} - {0, 1}:
            wider = replace(small, shape=tuple(copies * size for size in small.shape))
            yield Blocks(copies).apply(wider.family.network, step.quantity, step), wider


def promise(step: Step, small: Format, large: Format) -> int:
    """About what `widened` would give, were each added slice as free as one of `large` can be."""
    freedom = large.rank ** {"rank-one": 0, "tt": 2, "tr": 2}.get(large.name, 1)
    return step.value + freedom * (sum(large.shape) - len(large.shape) - sum(small.shape) + len(small.shape))
