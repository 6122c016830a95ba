"""Carrying a bound from a small network to one with more and larger modes, by the slice and block lemmas."""

import math
import random
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from shatter.capacity.proving.embedding import contained
from shatter.capacity.proving.formats import Format
from shatter.checker.lemmas.step import Step
from shatter.checker.lemmas.sums import Blocks, Move, Slices, spelt
from shatter.model.network import Network
from shatter.model.polling import poll
from shatter.networks.graph import holders


class _Speller:
    """Finds spellings as `sizes` grow: for each bond of a core, nearby modes that can show its value."""

    def __init__(self, network: Network, sizes: Sequence[int]) -> None:
        self.network, self.sizes = network, list(sizes)
        self.ends, self.modes = holders(network), set(network.output)

    def _nearest(self, starts: list[int], used: dict[int, int], tried: set[int]) -> dict[int, int]:
        """The shortest way over unused bonds from one of these to an unused mode, as {index: parent}."""
        parents, queue = dict[int, int](), deque(starts)
        while queue:
            bond = queue.popleft()
            poll()
            for index in (
                index for core in self.ends[bond] if core not in tried for index in self.network.cores[core]
            ):
                if index in used or index in parents or self.sizes[index] == 1:
                    continue
                parents[index] = bond
                if index in self.modes:
                    way = [index]
                    while parents[way[-1]] in parents:
                        way.append(parents[way[-1]])
                    return {step: parents[step] for step in reversed(way)}
                queue.append(index)
        return {}

    def spell(self, mode: int) -> tuple[tuple[tuple[int, int], ...], bool]:
        """A spelling for the mode's core, and whether it shows every value. The bonds take turns."""
        (core,) = self.ends[mode]
        legs = [index for index in self.network.cores[core] if index != mode]
        used, pairs = dict.fromkeys([mode, *legs], -1), list[tuple[int, int]]()
        turns = deque(leg for leg in legs if leg not in self.modes)
        while turns:
            leg, shown = turns.popleft(), spelt(legs, tuple(pairs), self.sizes, self.modes)
            hungry = {leg: None} if shown[leg] < self.sizes[leg] else {}
            for index, parent in pairs:
                if parent in hungry and index not in self.modes and shown[index] < self.sizes[index]:
                    hungry[index] = None
            if way := self._nearest([*hungry][::-1], used, {core}):
                used |= way
                pairs += way.items()
                turns.append(leg)
        shown = spelt(legs, tuple(pairs), self.sizes, self.modes)
        return tuple(pairs), all(shown[leg] == self.network.sizes[leg] for leg in legs)


@lru_cache(maxsize=64)
def _moves(network: Network, sizes: tuple[int, ...]) -> tuple[Move, ...]:
    """Modes grow in turn and slowly, since each frees the slices of the others, until that stops helping.

    Small cores come first, as they need the fewest modes. Among equals a shuffled order keeps ways short.
    """
    speller, moves = _Speller(network, sizes), list[Move]()
    modes = [
        mode for mode in network.output if network.degrees[mode] == 1 and sizes[mode] < network.sizes[mode]
    ]
    random.Random(0).shuffle(modes)
    modes.sort(key=lambda mode: math.prod(network.core_shapes[speller.ends[mode][0]]) // network.sizes[mode])
    while modes:
        for mode in modes:
            (pairs, whole), size = speller.spell(mode), speller.sizes[mode]
            slowly = size + 1 + (size // 8 if size < 1024 else size)
            speller.sizes[mode] = (
                network.sizes[mode] if whole or len(modes) == 1 else min(network.sizes[mode], slowly)
            )
            moves.append((mode, speller.sizes[mode], pairs))
        modes = [mode for mode in modes if speller.sizes[mode] < network.sizes[mode]]
    return tuple(moves)


def widened(
    step: Step, network: Network, hosts: Sequence[int], modes: Sequence[int], slices: bool = True
) -> Step | None:
    """Place the step's cores and modes in the network, and then with `slices` add all the slices it lacks."""
    sizes = list(network.sizes)
    for index in network.output if slices else ():
        sizes[index] = 1
    for mode, size in zip(modes, step.network.shape) if slices else ():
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
