"""An explicit set carried to a larger network: by containment, in blocks, or once for each term."""

import math
from typing import Any

import numpy as np

from shatter.capacity.explicit_sets.explicit_set import ExplicitSet, Factor, corner, modes_of
from shatter.checker.lemmas.containment import Containment
from shatter.checker.lemmas.sums import Blocks, Terms
from shatter.model.network import Network
from shatter.model.vector import flatten, unflatten
from shatter.networks.gauge import parallel_bonds


def _merged_by_outer_mode(factors: list[Factor], places: tuple[int, ...]) -> list[Factor]:
    """Multiply together the factors that have inner modes on one outer mode."""
    merged: list[Factor] = []
    for factor in factors:
        own = {places[mode] for mode in factor.modes}
        apart = []
        for other in merged:
            if own.isdisjoint(places[mode] for mode in other.modes):
                apart.append(other)
            else:
                factor = factor.times(other)
        merged = [*apart, factor]
    return merged


def _on_outer_modes(inner: ExplicitSet, places: tuple[int, ...], outer_modes: int) -> list[Factor]:
    """Inner modes that share an outer one become its digits. The first factor takes the unused modes."""
    sizes = dict(enumerate(inner.network.shape))
    unused = set(range(outer_modes)) - set(places)
    factors = []
    for factor in _merged_by_outer_mode(inner.factors, places):
        digits = dict(zip(factor.modes, factor.entries.T.astype(np.int64)))
        modes = sorted({places[mode] for mode in digits} | unused)
        unused = set()
        sharers = ([own for own in sorted(digits) if places[own] == mode] for mode in modes)
        entries = np.column_stack([flatten(digits, axes, sizes, len(factor.entries)) for axes in sharers])
        entries = entries.astype(np.min_scalar_type(entries.max()))
        factors.append(factor._replace(modes=tuple(modes), entries=entries))
    return factors


def contained_set(lemma: Containment, inner: ExplicitSet, network: Network) -> ExplicitSet:
    """The same points for a `network` that contains the inner one. Each of its cores is the product of the
    inner cores that it hosts."""
    small = inner.network
    sizes = dict(enumerate(small.sizes))
    carriers = lemma.carriers(small, network)
    carried: list[list[int]] = [[] for _ in network.sizes]
    for index in dict.fromkeys([*small.output, *carriers]):
        for carrier in carriers.get(index, ()):
            carried[carrier].append(index)
    hosted: list[list[int]] = [[] for _ in network.cores]
    for core, host in enumerate(lemma.hosts):
        hosted[host].append(core)
    parallel = parallel_bonds(network)

    def hosted_product(core: int, kept: list[int], cores: list[np.ndarray], bits: int) -> np.ndarray:
        """The product of the inner cores that it hosts, flattened over the inner indices that are `kept`."""
        label = {index: n for n, index in enumerate(kept)}
        result = list(label.values())
        operands: list[Any] = [np.full([sizes[index] for index in kept], 1 << bits, object), result]
        for own in hosted[core]:
            axes = [label.setdefault(index, len(label)) for index in small.cores[own] if sizes[index] > 1]
            operands += [cores[own].squeeze(), axes]
        return np.asarray(np.einsum(*operands, result), object).ravel() >> bits * len(hosted[core])

    def outer_core(core: int, cores: list[np.ndarray], bits: int) -> np.ndarray:
        """That product where all the core's copies of each inner index agree, and zero elsewhere."""
        legs = network.cores[core]
        shape = network.core_shapes[core]
        kept = list(dict.fromkeys(index for leg in legs for index in carried[leg]))
        values = hosted_product(core, kept, cores, bits)
        digits = unflatten(np.arange(len(values)), kept, sizes)
        places: dict[int, np.ndarray] = {}
        for leg in legs:
            if leg in parallel or leg not in places:
                group = parallel.get(leg, [leg])
                joint = flatten(digits, carried[leg], sizes, len(values))
                places |= unflatten(joint, group, {bond: network.sizes[bond] for bond in group})
        result = np.zeros(math.prod(shape), object)
        result[flatten(places, legs, dict(zip(legs, shape)), len(values))] = values
        return result.reshape(shape)

    def propose(pattern: np.ndarray, bits: int) -> list[np.ndarray]:
        cores = inner.propose(pattern, bits)
        return [outer_core(core, cores, bits) for core in range(len(network.cores))]

    return ExplicitSet(network, inner.kind, _on_outer_modes(inner, lemma.modes, len(network.output)), propose)


def set_in_blocks(lemma: Blocks, inner: ExplicitSet, network: Network) -> ExplicitSet:
    """Copies of the inner set, each on its own block of every mode's values. A pattern lists them in turn."""
    small = inner.network
    copies = range(lemma.copies)

    def repeated(factor: Factor) -> Factor:
        shift = np.array(small.shape)[list(factor.modes)]
        entries = np.vstack([factor.entries + copy * shift for copy in copies])
        which = np.vstack([factor.which + copy * len(factor.entries) for copy in copies])
        return Factor(factor.modes, entries, which, np.tile(factor.weights, (len(copies), 1)))

    def block(index: int, copy: int) -> slice:
        size = small.sizes[index]
        return slice(copy * size, (copy + 1) * size) if index in small.modes else slice(size)

    def propose(pattern: np.ndarray, bits: int) -> list[np.ndarray]:
        cores = [np.zeros(shape, object) for shape in network.core_shapes]
        for copy, own in enumerate(pattern.reshape(len(copies), -1)):
            for core, indices, values in zip(cores, small.cores, inner.propose(own, bits)):
                core[tuple(block(index, copy) for index in indices)] = values
        return cores

    return ExplicitSet(network, inner.kind, list(map(repeated, inner.factors)), propose)


def set_in_terms(lemma: Terms, inner: ExplicitSet, network: Network) -> ExplicitSet:
    """A copy of the inner set for each value of the lemma's bond, whose digits the selectors hold."""
    term = lemma.term(network)
    count = network.sizes[lemma.bond]
    digits = unflatten(np.arange(count), lemma.selectors, dict(enumerate(network.sizes)))
    modes = modes_of(network, term)
    others = sorted(set(range(len(network.output))) - set(modes))
    entries = np.column_stack(
        [digits.get(network.output[mode], np.zeros(count, np.int64)) for mode in others]
    )
    factors = [Factor.of_entries(others, entries, np.repeat(np.arange(count), len(inner)))]
    for factor in inner.factors:
        which = np.tile(factor.which, (count, 1))
        weights = np.tile(factor.weights, (count, 1))
        factors.append(Factor(tuple(modes[mode] for mode in factor.modes), factor.entries, which, weights))

    def propose(pattern: np.ndarray, bits: int) -> list[np.ndarray]:
        cores = [np.zeros(shape, object) for shape in network.core_shapes]
        kept = set(term.indices)
        for number, own in enumerate(pattern.reshape(count, -1)):
            chosen = {index: int(values[number]) for index, values in digits.items()} | {lemma.bond: number}
            values = dict(zip(term.cores, inner.propose(own, bits)))
            for c, core in enumerate(cores):
                axes = zip(network.cores[c], corner(network, c, kept))
                core[tuple(chosen.get(index, at) for index, at in axes)] = values.get(c, 1 << bits)
        return cores

    return ExplicitSet(network, inner.kind, factors, propose)
