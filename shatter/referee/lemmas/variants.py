"""Bounds through a related network (derivation.md, "Tied and constant blocks, and classes")."""

from shatter.referee.fields import Invalid, distinct, integers, need, places
from shatter.referee.lemmas.networks import (
    entries_shown,
    free_part_of,
    plain_base,
    resized,
    root_of,
    under_classes,
    under_non_negative_form,
)
from shatter.referee.lemmas.step import Step
from shatter.referee.problem import Network


def free_part(step: Step) -> int:
    """Tied blocks are filled with ones, and one non-zero entry is picked from each constant core."""
    return step.cited[0].at_least(step.quantity, free_part_of(step.network))


def absorbed(network: Network, chain: list[int]) -> dict[int, list[int]]:
    """The indices of each core that is left when the first of the chain has absorbed the others."""
    left = dict(enumerate(network.cores))
    if not chain:
        return left
    host = chain[0]
    need(not any(network.blocks[c] in network.constants for c in chain), "the chain has a constant core")
    need(network.readers[network.blocks[host]] == [host], "the host is tied")
    holders = [set(cores) for cores in network.holders]
    for c in chain[1:]:
        bonds = [n for n in left[c] if n not in network.mode]
        need(all(holders[n] == {c} for n in left[c] if n in network.mode), "an absorbed core shares a mode")
        near = [n for n in bonds if host in holders[n]]
        need(len(near) == 1 and len(bonds) <= 2, "an absorbed core is not a matrix on one bond of the host")
        for far in set(bonds) - set(near):
            need(holders[near[0]] == {c, host}, "a third core lies on the host's bond")
            need(network.sizes[far] == network.sizes[near[0]], "an absorbed matrix is not square")
            left[host] = [far if n == near[0] else n for n in left[host]]
            holders[far].add(host)
        for n in left.pop(c):
            holders[n].remove(c)
    return left


def restriction(step: Step) -> int:
    """Zeros pad the smaller blocks, the host undoes the invertible cores that it absorbs, and a free block of
    one entry is 1."""
    whole = step.network
    sizes = integers(step.given["sizes"], len(whole.sizes))
    need(all(1 <= new <= old for new, old in zip(sizes, whole.sizes)), "a size is not from 1 to ours")
    network = resized(whole, sizes)
    for core, block in zip(whole.cores, whole.blocks):
        shape = (whole if block in whole.constants else network).block_shape[block]
        need([sizes[n] for n in core] == shape, "a core no longer has the shape of its block")
    left = absorbed(network, distinct(places(step.given["chain"], len(whole.cores))))
    kept = [c for c in left if whole.blocks[c] in whole.constants or network.size(left[c]) > 1]
    index = {n: place for place, n in enumerate(sorted({n for c in kept for n in left[c]}))}
    number = {b: place for place, b in enumerate(dict.fromkeys(whole.blocks[c] for c in kept))}
    inner = Network(
        [[index[n] for n in left[c]] for c in kept],
        [index[n] for n in whole.output if n in index],
        [sizes[n] for n in index],
        [number[whole.blocks[c]] for c in kept],
        {number[b]: entries for b, entries in whole.constants.items()},
    )
    return step.cited[0].at_least(step.quantity, inner)


def square_root(step: Step) -> int:
    """At a generic theta, squaring only scales the columns or the rows of J."""
    return step.cited[0].at_least("dim", root_of(step.network)[0])


def untying(step: Step) -> int:
    """Free and independent cores give all our tensors, and two with the same indices give no more than
    one."""
    network = step.network
    cores = [list(core) for core in dict.fromkeys(map(tuple, network.cores))]
    untied = network if network.plain else Network(cores, network.output, network.sizes)
    return step.cited[0].at_most(step.quantity, untied)


def no_negative_entry(step: Step) -> int:
    signed = any(min(vector.numerators) < 0 for vector in step.network.constants.values())
    is_square = root_of(step.network)[1] > 1
    need(is_square or (under_non_negative_form(step.network) and not signed), "an entry may be negative")
    return 0


def holds_for_born(step: Step) -> bool:
    """Whether the claim is also true of <psi, X>^2, if W is the entrywise square of psi (lemmas.md, "Born
    machines")."""
    if root_of(step.network)[1] == 1 or step.quantity.rpartition("-")[2] in ("dim", "indices"):
        return True
    if step.given["lemma"] in ("inclusion", "class-differences"):
        return holds_for_born(step.cited[0])
    return step.given["lemma"] in ("empty-set", "nearest-points", "warren")


def without_classes(step: Step) -> Network:
    network = under_classes(step.network)
    if network is None:
        raise Invalid("the network is not a form with classes")
    return network


def two_classes(step: Step) -> int:
    """With the classes' slices as positive multiples of one, the sign of W picks the first class or the
    last."""
    return step.cited[0].at_least(step.quantity.replace("natarajan", "vc"), without_classes(step))


def label_slices(step: Step) -> int:
    """Some entries of W are entries of the label core, where either of two classes can be the largest."""
    without_classes(step)
    root = root_of(step.network)[0]
    need(len(root.holders[root.output[-1]]) == 1, "the classes lie on tied cores of the root")
    base = plain_base(step.network)
    return entries_shown(base, base.sizes, base.output[-1], step.given["spelling"])


def class_differences(step: Step) -> int:
    """The choice between two classes is the sign of a difference of outputs. If W is linear in the classes'
    block, the first class's slice can be taken from all the others."""
    without_classes(step)
    network = step.network
    sizes = [*network.sizes[:-1], network.sizes[-1] - (len(network.holders[-1]) == 1)]
    return step.cited[0].at_most("pseudo-dense", resized(network, sizes))
