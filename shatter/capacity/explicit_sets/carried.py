"""A named set carried to a larger network: by containment, in blocks, or once for each term."""

import math
from functools import reduce
from typing import Any

import numpy as np

from shatter.capacity.explicit_sets.named_set import Factor, NamedSet, corner, modes_of
from shatter.checker.lemmas.containment import Containment
from shatter.checker.lemmas.sums import Blocks, Terms
from shatter.model.network import Network
from shatter.model.vector import flatten, unflatten
from shatter.networks.gauge import parallel_bonds


def _on_outer_modes(inner: NamedSet, places: tuple[int, ...], outer: int) -> list[Factor]:
    """Inner modes that share an outer one become its digits, and so their factors become one."""
    factors, sizes = list[Factor](), dict(enumerate(inner.network.shape))
    for factor in inner.factors:
        own = {places[mode] for mode in factor.modes}
        sharing = [not own.isdisjoint(places[mode] for mode in other.modes) for other in factors]
        merged = reduce(Factor.times, (other for other, shares in zip(factors, sharing) if shares), factor)
        factors = [*(other for other, shares in zip(factors, sharing) if not shares), merged]
    for n, factor in enumerate(factors):
        digits = dict(zip(factor.modes, factor.entries.T.astype(np.int64)))
        modes = sorted(
            {places[mode] for mode in digits} | (set(range(outer)) - set(places) if not n else set())
        )
        sharers = ([own for own in sorted(digits) if places[own] == mode] for mode in modes)
        entries = np.column_stack([flatten(digits, axes, sizes, len(factor.entries)) for axes in sharers])
        factors[n] = factor._replace(
            modes=tuple(modes), entries=entries.astype(np.min_scalar_type(entries.max()))
        )
    return factors


def contained_set(lemma: Containment, inner: NamedSet, network: Network) -> NamedSet:
    """The same points for a `network` that contains the inner one. Each of its cores is the product of the
    inner cores that it hosts."""
    small, sizes = inner.network, dict(enumerate(inner.network.sizes))
    carried, hosted = [list[int]() for _ in network.sizes], [list[int]() for _ in network.cores]
    carriers, groups = lemma.carriers(small, network), parallel_bonds(network)
    for index in dict.fromkeys([*small.output, *carriers]):
        for carrier in carriers.get(index, ()):
            carried[carrier].append(index)
    for core, host in enumerate(lemma.hosts):
        hosted[host].append(core)

    def outer_core(core: int, cores: list[np.ndarray], bits: int) -> np.ndarray:
        """The product of the cores that it hosts, where all its copies of each inner index agree."""
        outer = list(dict.fromkeys(index for leg in network.cores[core] for index in carried[leg]))
        label = {index: n for n, index in enumerate(outer)}
        operands: list[Any] = [
            np.full([sizes[index] for index in outer], 1 << bits, object),
            [*label.values()],
        ]
        for own in hosted[core]:
            operands += [
                cores[own].squeeze(),
                [label.setdefault(i, len(label)) for i in small.cores[own] if sizes[i] > 1],
            ]
        values: Any = np.asarray(np.einsum(*operands, operands[1]), object).ravel()
        values >>= bits * len(hosted[core])
        digits, places = unflatten(np.arange(len(values)), outer, sizes), dict[int, np.ndarray]()
        for leg in network.cores[core]:
            if group := groups.get(leg, [] if leg in places else [leg]):
                joint = flatten(digits, carried[leg], sizes, len(values))
                places |= unflatten(joint, group, dict(zip(group, (network.sizes[bond] for bond in group))))
        result = np.zeros(math.prod(network.core_shapes[core]), object)
        own_sizes = dict(zip(network.cores[core], network.core_shapes[core]))
        result[flatten(places, network.cores[core], own_sizes, len(values))] = values
        return result.reshape(network.core_shapes[core])

    def propose(pattern: np.ndarray, bits: int) -> list[np.ndarray]:
        cores = inner.propose(pattern, bits)
        return [outer_core(core, cores, bits) for core in range(len(network.cores))]

    return NamedSet(network, inner.kind, _on_outer_modes(inner, lemma.modes, len(network.output)), propose)


def set_in_blocks(lemma: Blocks, inner: NamedSet, network: Network) -> NamedSet:
    """Copies of the inner set, each on its own block of every mode's values. A pattern lists them in turn."""
    small, copies = inner.network, range(lemma.copies)

    def repeated(factor: Factor) -> Factor:
        shift = np.array(small.shape)[list(factor.modes)]
        entries = np.vstack([factor.entries + copy * shift for copy in copies])
        which = np.vstack([factor.which + copy * len(factor.entries) for copy in copies])
        return Factor(factor.modes, entries, which, np.tile(factor.weights, (len(copies), 1)))

    def propose(pattern: np.ndarray, bits: int) -> list[np.ndarray]:
        cores, modes = [np.zeros(shape, object) for shape in network.core_shapes], set(small.output)
        for copy, own in enumerate(pattern.reshape(len(copies), -1)):
            for core, indices, values in zip(cores, small.cores, inner.propose(own, bits)):
                starts = (copy * small.sizes[index] * (index in modes) for index in indices)
                core[tuple(slice(start, start + size) for start, size in zip(starts, values.shape))] = values
        return cores

    return NamedSet(network, inner.kind, list(map(repeated, inner.factors)), propose)


def set_in_terms(lemma: Terms, inner: NamedSet, network: Network) -> NamedSet:
    """A copy of the inner set for each value of the lemma's bond, which the selecting modes spell."""
    term, count = lemma.term(network), network.sizes[lemma.bond]
    words, modes = (
        unflatten(np.arange(count), lemma.selectors, dict(enumerate(network.sizes))),
        modes_of(network, term),
    )
    others = sorted(set(range(len(network.output))) - set(modes))
    entries = np.column_stack([words.get(network.output[mode], np.zeros(count, np.int64)) for mode in others])
    factors = [Factor.of_entries(others, entries, np.repeat(np.arange(count), len(inner)))]
    for own, entries, which, weights in inner.factors:
        factors.append(
            Factor(tuple(modes[m] for m in own), entries, *(np.tile(x, (count, 1)) for x in (which, weights)))
        )

    def propose(pattern: np.ndarray, bits: int) -> list[np.ndarray]:
        cores, kept = [np.zeros(shape, object) for shape in network.core_shapes], set(term.indices)
        for number, own in enumerate(pattern.reshape(count, -1)):
            chosen = {index: int(digits[number]) for index, digits in words.items()} | {lemma.bond: number}
            values = dict(zip(term.cores, inner.propose(own, bits)))
            for c, core in enumerate(cores):
                place = tuple(
                    chosen.get(index, at) for index, at in zip(network.cores[c], corner(network, c, kept))
                )
                core[place] = values.get(c, 1 << bits)
        return cores

    return NamedSet(network, inner.kind, factors, propose)
