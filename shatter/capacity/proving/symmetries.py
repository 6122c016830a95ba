"""Symmetries of a small network, which permute its entries. The checker judges each proposal."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, islice, pairwise

from shatter.checker.lemmas.exhaustion import Symmetry, entry_images
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network
from shatter.model.polling import poll
from shatter.networks.graph import holders

_MOST_CORES = 16  # that are permuted
_MOST_CORE_MAPS = 2000


def _core_maps(network: Network) -> Iterator[tuple[int, ...]]:
    """Permutations of the cores that keep the sizes of the modes and bonds that each two have in common."""
    cores = network.cores
    if len(cores) > _MOST_CORES:
        yield tuple(range(len(cores)))
        return
    common = [
        [sorted((n in network.modes, network.sizes[n]) for n in a if n in b) for b in cores] for a in cores
    ]

    def extended(images: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
        poll()
        core = len(images)
        if core == len(cores):
            yield images
            return
        for image in sorted(set(range(len(cores))).difference(images)):
            longer = (*images, image)
            if all(common[core][other] == common[image][own] for other, own in enumerate(longer)):
                yield from extended(longer)

    yield from islice(extended(()), _MOST_CORE_MAPS)


def _automorphisms(network: Network) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    """Maps of the cores and of the indices. Indices that are alike and lie on the same cores keep their order
    when the cores move, and such modes can also be exchanged by themselves."""
    alike = defaultdict(list)
    for index, own in sorted(holders(network).items()):
        alike[index in network.modes, network.sizes[index], frozenset(own)].append(index)
    every = range(len(network.sizes))
    for cores in _core_maps(network):
        images: dict[int, int] = {}
        for (is_mode, size, held), indices in alike.items():
            images.update(zip(indices, alike.get((is_mode, size, frozenset(cores[c] for c in held)), ())))
        if len(images) == len(every):
            yield cores, tuple(images[index] for index in every)
    for indices in alike.values():
        for pair in pairwise(index for index in indices if index in network.modes):
            yield tuple(range(len(network.cores))), _exchanged(len(every), *pair)


def _exchanged(count: int, first: int, second: int) -> tuple[int, ...]:
    return tuple({first: second, second: first}.get(n, n) for n in range(count))


def _proposals(network: Network) -> Iterator[Symmetry]:
    """Exchanges of two neighbouring values, and then automorphisms. Tied cores may need the values of
    several modes to be exchanged at once."""
    shape = network.shape
    unmoved = Symmetry(
        tuple(range(len(network.cores))),
        tuple(range(len(network.sizes))),
        tuple(tuple(range(d)) for d in shape),
    )
    for value in range(1, max(shape)):
        modes = [mode for mode, size in enumerate(shape) if value < size]
        for count in range(1, 2 if network.is_plain else len(modes) + 1):
            for chosen in combinations(modes, count):
                values = (
                    _exchanged(len(own), value - 1, value) if mode in chosen else own
                    for mode, own in enumerate(unmoved.values)
                )
                yield unmoved._replace(values=tuple(values))
    for cores, indices in _automorphisms(network):
        yield unmoved._replace(cores=cores, indices=indices)


def symmetries_of(network: Network) -> tuple[Symmetry, ...]:
    """One for each permutation of the entries that is found, other than the identity."""
    found: dict[tuple[int, ...], Symmetry] = {}
    for symmetry in _proposals(network):
        with contextlib.suppress(InvalidCertificate):
            found.setdefault(tuple(entry_images(network, symmetry).tolist()), symmetry)
    found.pop(tuple(range(network.entries)), None)
    return tuple(found.values())
