"""Restriction: a network with any blocks contains the one with smaller sizes, and fewer tied cores."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from shatter.checker import fields
from shatter.checker.lemmas.step import CAPACITIES, DIM, Lemma, Step, require
from shatter.model.network import Network


def _narrowed(network: Network, sizes: tuple[int, ...]) -> Network:
    """Padding its blocks with zeros gives those of the network."""
    require(len(sizes) == len(network.sizes), "a size for each index")
    require(all(1 <= new <= old for new, old in zip(sizes, network.sizes)), "sizes that are no larger")
    shapes: dict[int, list[int]] = {}
    for block, core in zip(network.block_numbers, network.cores):
        shape = [sizes[index] for index in core]
        require(shapes.setdefault(block, shape) == shape, "one shape for tied cores")
    fixed = (index for core in network.layout.constant_cores for index in network.cores[core])
    require(all(sizes[index] == network.sizes[index] for index in fixed), "constant cores at their sizes")
    return replace(network, sizes=sizes)


class Absorbing:
    """The indices of the cores that are `left`, while the `host` absorbs others one by one."""

    def __init__(self, network: Network, host: int) -> None:
        require(
            any(block.cores == (host,) for block in network.layout.free), "a host with its own free block"
        )
        self.network = network
        self.host = host
        self.left = dict(enumerate(network.cores))
        self._free = set(network.layout.free_cores)
        self._degrees = Counter(network.degrees)

    def absorb(self, core: int) -> None:
        """With its modes at their first values, the core must be a diagonal or a square matrix on a bond of
        the host. Generically that is invertible, so their product is as free as the host was."""
        network = self.network
        require(core in self.left and core in self._free and core != self.host, "another free core to absorb")
        legs = self.left[core]
        own = self.left[self.host]
        require(all(self._degrees[i] == 1 for i in legs if i in network.modes), "modes on that core alone")
        shared = [index for index in legs if index in own]
        others = [index for index in legs if index not in own and index not in network.modes]
        require(len(shared) == 1 and len(others) <= 1, "one bond to the host, and at most one other")
        if others:
            near = shared[0]
            far = others[0]
            require(self._degrees[near] == 2, "a bond that joins only the host and that core")
            require(network.sizes[near] == network.sizes[far], "two bonds of one size")
            self.left[self.host] = tuple(far if index == near else index for index in own)
        self._degrees[shared[0]] -= 1
        del self.left[core]


def _without_scalars(network: Network, cores: dict[int, tuple[int, ...]]) -> Network:
    """These cores as a network, less those that read a free block of one entry, which is set to 1."""
    constants = dict(network.constants)
    blocks = network.block_numbers
    kept = {
        core: legs
        for core, legs in cores.items()
        if blocks[core] in constants or math.prod(network.sizes[index] for index in legs) > 1
    }
    indices = {index: n for n, index in enumerate(sorted(set().union(*kept.values())))}
    numbers = {block: n for n, block in enumerate(dict.fromkeys(blocks[core] for core in kept))}
    output = tuple(indices[mode] for mode in network.output if mode in indices)
    require(output and len(numbers) > len(constants), "a mode and a free block to be left")
    return Network(
        tuple(tuple(indices[index] for index in legs) for legs in kept.values()),
        output,
        tuple(network.sizes[index] for index in indices),
        tuple(numbers[blocks[core]] for core in kept),
        tuple(sorted((numbers[block], values) for block, values in constants.items())),
    )


@dataclass(frozen=True)
class Restriction(Lemma):
    """Give the indices these `sizes`. Then the first core of the `chain` absorbs the others in turn."""

    sizes: tuple[int, ...]
    chain: tuple[int, ...]

    quantities = (*CAPACITIES, DIM)
    cites = 1
    needs_plain = False
    keys = {"sizes": fields.integers, "chain": fields.integers}

    def version(self, network: Network) -> int:
        return 2

    def inner(self, network: Network) -> Network:
        """The network that is left. Almost all of its tensors are slices of the larger one's."""
        network = _narrowed(network, self.sizes)
        if not self.chain:
            return _without_scalars(network, dict(enumerate(network.cores)))
        absorbing = Absorbing(network, self.chain[0])
        for core in self.chain[1:]:
            absorbing.absorb(core)
        return _without_scalars(network, absorbing.left)

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        return premises[0].at_least(quantity, self.inner(network))
