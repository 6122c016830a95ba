"""Networks that are made from another: its non-negative form, its square, and its form with classes."""

import contextlib
import itertools
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from shatter.model.errors import InputError
from shatter.model.network import Network


def nonnegative_form(network: Network) -> Network:
    """Each free core once more, after all the others. The product of the two is any non-negative array."""
    free = network.layout.free_cores
    blocks = network.block_numbers
    cores = network.cores + tuple(network.cores[core] for core in free)
    return replace(network, cores=cores, blocks=blocks + tuple(blocks[core] for core in free))


def unsquared(network: Network) -> Network | None:
    """The network of which this is the non-negative form, if there is one."""
    count = len(network.cores) - network.layout.degree // 2
    if network.is_plain:
        return None
    with contextlib.suppress(InputError):
        found = replace(network, cores=network.cores[:count], blocks=network.block_numbers[:count])
        return found if nonnegative_form(found) == network else None
    return None


def _square_root(network: Network) -> Network | None:
    """The first half of the cores, if the second half repeats it on the same modes and on bonds of its own.

    Each entry of the network is then the square of that half's. Indices keep their order.
    """
    half = len(network.cores) // 2
    blocks = network.block_numbers
    if blocks[:half] != blocks[half:]:
        return None
    first, second = (itertools.chain(*cores) for cores in (network.cores[:half], network.cores[half:]))
    pairs = set(zip(first, second))
    images = {index for pair in pairs for index in pair}
    modes = {(mode, mode) for mode in network.output}
    if not modes <= pairs or len(images) != 2 * len(pairs) - len(modes):
        return None
    number = {index: n for n, (index, _) in enumerate(sorted(pairs))}
    *cores, output = (
        tuple(map(number.__getitem__, legs)) for legs in (*network.cores[:half], network.output)
    )
    sizes = tuple(network.sizes[index] for index in number)
    return Network(tuple(cores), output, sizes, blocks[:half], network.constants)


class Root(NamedTuple):
    """A simpler `network`, whose tensors' entries to this `power` make every tensor of ours."""

    network: Network
    power: int


@lru_cache(maxsize=256)
def root_of(network: Network) -> Root:
    """What is left when every non-negative form and square is undone: the network itself, if none is."""
    if not network.is_plain:
        for inner, power in ((unsquared(network), 1), (_square_root(network), 2)):
            if inner:
                return Root(root_of(inner).network, power * root_of(inner).power)
    return Root(network, 1)


def with_classes(network: Network, classes: int, core: int) -> Network:
    """The network with one more mode, the last, which has a value for each class.

    It is the last axis of this core, which must be free, and of every core that is tied to it.
    """
    label = len(network.sizes)
    blocks = network.block_numbers
    if core not in network.layout.free_cores:
        raise InputError(f"core {core} cannot hold the classes, since it is fixed or does not exist")
    cores = tuple(legs + (label,) * (block == blocks[core]) for legs, block in zip(network.cores, blocks))
    return replace(network, cores=cores, output=(*network.output, label), sizes=(*network.sizes, classes))


def without_classes(network: Network) -> Network | None:
    """The network that `with_classes` turns into this one, if there is one."""
    label = network.output[-1]
    with contextlib.suppress(InputError):
        cores = tuple(tuple(index for index in core if index != label) for core in network.cores)
        found = replace(network, cores=cores, output=network.output[:-1], sizes=network.sizes[:-1])
        made = with_classes(found, network.sizes[label], network.layout.carriers[-1])
        return found if made == network else None
    return None


def middle_core(network: Network) -> int:
    """Where classes go by default: the middle one of the free cores that are tied to the fewest others.

    If some of those have no mode, it is the last such: the root of a tree, where all the inputs meet.
    """
    fewest = min(network.layout.uses)
    cores = [block.cores[0] for block in network.layout.free if len(block.cores) == fewest]
    inner = [core for core in cores if network.modes.isdisjoint(network.cores[core])]
    return inner[-1] if inner else cores[len(cores) // 2]
