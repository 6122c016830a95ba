"""Networks (derivation.md, "Trees", "Fused sizes", "Parts", "Roots" and "Classes")."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

from shatter.referee.fields import afford, integers, items, need, places
from shatter.referee.problem import Network

LARGEST_SIZE = 10**9


def resized(network: Network, sizes: list[int]) -> Network:
    return Network(network.cores, network.output, sizes, network.blocks, network.constants)


def components(count: int, links: Iterable[Iterable[int]]) -> list[int]:
    """A label for each of `count` cores. Two have the same label if a chain of links joins them."""
    label, members = list(range(count)), [[c] for c in range(count)]
    for link in links:
        largest, *others = sorted({label[c] for c in link}, key=lambda name: -len(members[name]))
        for c in (c for name in others for c in members[name]):
            label[c] = largest
            members[largest].append(c)
    return label


def useful(network: Network) -> Network:
    """The same tensors, with no bond wider than the rest of one of its cores can fill."""
    sizes, changed = list(network.sizes), True
    for bond in network.bonds:
        if len(network.holders[bond]) == 1:
            sizes[bond] = 1
    while changed:
        afford(0)
        before = resized(network, list(sizes))
        entries = [before.size(core) for core in network.cores]
        for bond in network.bonds:
            if len(network.holders[bond]) == 2:
                sizes[bond] = min(sizes[bond], *(entries[c] // sizes[bond] for c in network.holders[bond]))
        changed = sizes != before.sizes
    return resized(network, sizes)


def fused(network: Network) -> Network:
    """The same tensors, with bonds that join the same cores made into one."""
    sizes, first = list(network.sizes), dict[tuple[int, ...], int]()
    for bond in dict.fromkeys(n for core in network.cores for n in core if n not in network.mode):
        head = first.setdefault(tuple(network.holders[bond]), bond)
        if head != bond and sizes[head] * sizes[bond] <= LARGEST_SIZE:
            sizes[head], sizes[bond] = sizes[head] * sizes[bond], 1
    return resized(network, sizes)


def tree_dim(network: Network) -> int:
    """The dim of a network, which must be a tree."""
    tree, v = useful(network), len(network.cores)
    bonds = [n for n in tree.bonds if tree.sizes[n] > 1]
    need(
        all(len(tree.holders[n]) == 1 for n in tree.output if tree.sizes[n] > 1)
        and all(len(tree.holders[n]) == 2 for n in bonds)
        and len(set(components(v, (tree.holders[n] for n in bonds)))) == v - len(bonds),
        "a network is not a tree",
    )
    return tree.N - (v - 1) - sum(tree.sizes[n] ** 2 - 1 for n in bonds)


def need_rank_one(network: Network) -> None:
    sizes = useful(network).sizes
    need(all(sizes[n] == 1 for n in network.bonds), "the network is not rank-one")
    need(all(sum(sizes[n] > 1 for n in core) <= 1 for core in network.cores), "a core has two modes")


def is_outer_product(network: Network) -> bool:
    return network.cores == [[n] for n in network.output]


def kept_indices(network: Network, groups: Any) -> list[list[int]]:
    """The indices that each part keeps, in the order of its own numbering."""
    numbers = set(integers(groups, len(network.cores))) - {-1}
    need(numbers and numbers == set(range(len(numbers))), "parts must be numbered from 0 with no gap")
    kept: list[list[int]] = [[] for _ in numbers]
    bonds = dict.fromkeys(n for c, core in enumerate(network.cores) if groups[c] >= 0 for n in core)
    for n in [*network.output, *(n for n in bonds if n not in network.mode)]:
        owners = Counter(groups[c] for c in network.holders[n] if groups[c] >= 0)
        need(n not in network.mode or len(owners) <= 1, "a mode lies in two parts")
        if len(owners) == 1 and (n in network.mode or (owners.total() > 1 and network.sizes[n] > 1)):
            kept[min(owners)].append(n)
    need(all(indices and indices[0] in network.mode for indices in kept), "a part has no mode")
    return kept


def parts_of(network: Network, groups: Any) -> list[Network]:
    """Plain networks whose outer product this one can give, with the first value of each bond that is cut."""
    numbering = [{n: new for new, n in enumerate(indices)} for indices in kept_indices(network, groups)]
    cores: list[list[list[int]]] = [[] for _ in numbering]
    for core, g in zip(network.cores, groups):
        if g >= 0:
            cores[g].append([numbering[g][n] for n in core if n in numbering[g]])
    return [
        Network(own, [number[n] for n in number if n in network.mode], [network.sizes[n] for n in number])
        for own, number in zip(cores, numbering)
    ]


def entries_shown(network: Network, sizes: list[int], mode: int, spelling: Any) -> int:
    """The product of what the other indices of the mode's core show, at these present sizes."""
    need(mode in network.mode and len(network.holders[mode]) == 1, "it needs a mode that is on one core")
    core = network.cores[network.holders[mode][0]]
    digits: dict[int, list[int]] = {n: [] for n in core}  # of each index in use
    for n, bond in (places(pair, len(sizes), 2) for pair in items(spelling)):
        need(n not in digits and bond in digits and bond not in network.mode, "a digit is not allowed")
        need(set(network.holders[n]) & set(network.holders[bond]), "no core has both a bond and its digit")
        digits[n] = []
        digits[bond].append(n)
    shows: dict[int, int] = {}
    for n in reversed(digits):
        shows[n] = sizes[n] if n in network.mode else min(sizes[n], math.prod(shows[d] for d in digits[n]))
    return math.prod(shows[n] for n in core if n != mode)


def free_part_of(network: Network) -> Network:
    """The part made of the cores that have a free block to themselves, if the others can be a mere factor."""
    groups = [0 if b in network.start and len(network.readers[b]) == 1 else -1 for b in network.blocks]
    (part,) = parts_of(network, groups)
    (kept,) = kept_indices(network, groups)
    need(all(any(vector.numerators) for vector in network.constants.values()), "a constant block is zero")
    for n, cores in enumerate(network.holders):
        constant = sum(network.blocks[c] in network.constants for c in cores)
        if constant and network.sizes[n] > 1:
            can_be_set = n in network.mode or any(groups[c] == 0 for c in cores)
            need(
                constant == 1 and can_be_set and n not in kept,
                f"index {n} of a constant core cannot be picked",
            )
    return part


def first_cores(network: Network, count: int) -> Network:
    """The network of the first cores, with their indices numbered again in the same order."""
    number = {n: new for new, n in enumerate(sorted({n for core in network.cores[:count] for n in core}))}
    cores, output = [[number[n] for n in core] for core in network.cores[:count]], network.output
    sizes = [network.sizes[n] for n in number]
    return Network(cores, [number[n] for n in output], sizes, network.blocks[:count], network.constants)


def under_non_negative_form(network: Network) -> Network | None:
    """H, if this network is H at the entrywise square of theta."""
    count, cores = len(network.cores) - network.v // 2, list(zip(network.cores, network.blocks))
    again = [(core, block) for core, block in cores[:count] if block not in network.constants]
    return first_cores(network, count) if cores[count:] == again else None


def under_square(network: Network) -> Network | None:
    """H, if each entry of this network is the square of that of H."""
    half = len(network.cores) // 2
    if network.blocks[:half] != network.blocks[half:]:
        return None
    links = {link for a, b in zip(network.cores[:half], network.cores[half:]) for link in zip(a, b)}
    bonds = [n for link in links - {(mode, mode) for mode in network.output} for n in link]
    return first_cores(network, half) if sorted(bonds) == network.bonds else None


def root_of(network: Network) -> tuple[Network, int]:
    """The root and its power: each of our tensors is one of the root's, with its entries raised to the
    power."""
    if inner := under_non_negative_form(network):
        return root_of(inner)
    if inner := under_square(network):
        root, power = root_of(inner)
        return root, 2 * power
    return network, 1


def plain_base(network: Network) -> Network:
    root = root_of(network)[0]
    return root if root.plain else free_part_of(root)


def under_classes(network: Network) -> Network | None:
    """H, if this network is a form with classes of H."""
    label = len(network.sizes) - 1
    holders = network.holders[label]
    block = network.blocks[holders[0]]
    if not (
        network.output[1:][-1:] == [label]
        and network.sizes[label] >= 2
        and block not in network.constants
        and holders == network.readers[block]
        and all(network.cores[c][-1] == label for c in holders)
    ):
        return None
    cores = [[n for n in core if n != label] for core in network.cores]
    return Network(cores, network.output[:-1], network.sizes[:-1], network.blocks, network.constants)
