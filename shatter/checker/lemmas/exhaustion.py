"""The exhaustion lemma: every large set of entries contains a refuted one, up to a symmetry of the network.

A set of entries is an integer, with bit e set if it has the entry at place e in C order. A *table* is a
bitset over all such sets. It *marks* those that contain the image of a refuted set.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from shatter.checker import fields
from shatter.checker.bitsets import LOW_HALVES
from shatter.checker.certificate import Certificate, check_certificate
from shatter.checker.lemmas.step import Lemma, Step, require
from shatter.checker.reading import certificate_of
from shatter.model import limits
from shatter.model.network import Network
from shatter.model.polling import nth_stage, poll

BLOCK_WORDS = 2**16
OF_SIZE = np.array([sum(1 << n for n in range(64) if n.bit_count() == j) for j in range(8)], np.uint64)
"""For j = 0…7, the bits of a word whose position has j bits set."""


class Symmetry(NamedTuple):
    """Core c goes to `cores[c]`, index n to `indices[n]`, and value x of mode m to `values[m][x]`."""

    cores: tuple[int, ...]
    indices: tuple[int, ...]
    values: tuple[tuple[int, ...], ...]


def _symmetries(value: Any, what: str) -> tuple[Symmetry, ...]:
    triples = (fields.listed(each, "a symmetry", 3) for each in fields.listed(value, what))
    return tuple(
        Symmetry(
            fields.integers(cores, "cores"),
            fields.integers(indices, "indices"),
            fields.integer_lists(values, "values"),
        )
        for cores, indices, values in triples
    )


def _certificates(value: Any, what: str) -> tuple[Certificate, ...]:
    limits.require_within(len(fields.listed(value, what)), limits.REFUTED_SETS, "refuted sets")
    found = []
    for document in value:
        found.append(certificate_of(document))
        # Other kinds of points may come from tables, in which a few bytes stand for many numbers.
        require(found[-1].points.kind == "indices", "refuted sets of entries")
        limits.require_within(len(found[-1].points), limits.EXHAUSTED_ENTRIES, "entries of a refuted set")
    return tuple(found)


def _is_permutation(numbers: Sequence[int], count: int) -> bool:
    return len(numbers) == count and sorted(numbers) == list(range(count))


def _pulled_back(
    array: np.ndarray, axes: Sequence[int], values: Sequence[Sequence[int] | None]
) -> np.ndarray:
    """What the array has at the image of each place. Axis a goes to `axes[a]`, with its values permuted."""
    array = array.transpose(axes)
    for axis, own in enumerate(values):
        if own is not None:
            array = array.take(own, axis)
    return array


def entry_images(network: Network, symmetry: Symmetry) -> np.ndarray:
    """Where each entry goes. Raises unless the network's tensors, with their entries so permuted, are again
    its tensors: cores that read one block must move alike, and constants must stay as they are."""
    cores, indices, values = symmetry
    require(_is_permutation(cores, len(network.cores)), "a permutation of the cores")
    require(_is_permutation(indices, len(network.sizes)), "a permutation of the indices")
    require([network.sizes[n] for n in indices] == list(network.sizes), "indices that keep their sizes")
    require({indices[n] for n in network.output} == network.modes, "modes that go to modes")
    require(len(values) == len(network.shape), "values for each mode")
    require(all(map(_is_permutation, values, network.shape)), "a permutation of each mode's values")
    values_of = dict(zip(network.output, values))
    constants = dict(network.constants)
    blocks = network.block_numbers
    moves: dict[int, object] = {}
    for core, image, block in zip(network.cores, cores, blocks):
        poll()
        require({indices[n] for n in core} == set(network.cores[image]), "cores that go with their indices")
        axes = [network.cores[image].index(indices[n]) for n in core]
        own = [values_of.get(n) for n in core]
        require(
            (block in constants) == (blocks[image] in constants), "constant cores that go to constant ones"
        )
        if block in constants:
            limits.require_within(len(core), limits.DENSE_AXES, "axes of a constant core")
            target = np.array(constants[blocks[image]], object).reshape(network.core_shapes[image])
            require(tuple(_pulled_back(target, axes, own).flat) == constants[block], "unchanged constants")
        else:
            move = blocks[image], axes, own
            require(moves.setdefault(block, move) == move, "tied cores that move alike")
    places = np.arange(network.entries).reshape(network.shape)
    return _pulled_back(places, [network.output.index(indices[n]) for n in network.output], values).ravel()


def orbit(sets: Sequence[int], permutations: Sequence[np.ndarray]) -> np.ndarray:
    """These sets, and all their images under products of these permutations of the entries."""
    found = fresh = np.unique(np.array(sets, np.int64))
    while len(fresh):
        earlier = found
        for images in permutations:
            poll()
            moved = sum((fresh >> entry & 1) << image for entry, image in enumerate(images))
            found = np.union1d(found, moved)
            limits.require_within(len(found), limits.IMAGES, "images of refuted sets")
        fresh = np.setdiff1d(found, earlier, assume_unique=True)
    return found


def table_of(sets: np.ndarray, entries: int) -> np.ndarray:
    """The table that marks every superset of these. A word holds the sets of six entries, so any of those
    that do not exist count as refuted."""
    sets = np.append(sets, 1 << np.arange(entries, 6))
    words = np.uint64(1) << (sets & 63).astype(np.uint64)
    for entry, without in enumerate(LOW_HALVES):
        words |= (words & without) << np.uint64(1 << entry)
    table = np.zeros(1 << max(entries - 6, 0), np.uint64)
    np.bitwise_or.at(table, sets >> 6, words)
    for entry in range(entries - 6):
        poll()
        halves = table.reshape(-1, 2, 1 << entry)
        halves[:, 1] |= halves[:, 0]
    return table


def largest_unmarked(table: np.ndarray) -> int:
    """The size of the largest set that is not marked."""
    largest = 0
    for start in range(0, len(table), BLOCK_WORDS):
        block = table[start : start + BLOCK_WORDS]
        places = np.flatnonzero(~block)
        high = start.bit_count() + np.bitwise_count(places)
        for low, of_size in enumerate(OF_SIZE):
            if len(sizes := high[~block[places] & of_size != 0]):
                largest = max(largest, low + int(sizes.max()))
        poll()
    return largest


def entry_set(certificate: Certificate) -> int:
    places = np.ravel_multi_index(tuple(certificate.points.rows.T), certificate.points.shape)
    return sum({1 << place for place in places.tolist()})


@dataclass(frozen=True, eq=False)
class Exhaustion(Lemma):
    """No set is shattered that contains the image of a `refuted` one under a product of the `symmetries`."""

    symmetries: tuple[Symmetry, ...]
    refuted: tuple[Certificate, ...]

    side = "upper"
    quantities = ("vc-indices",)
    needs_plain = False
    keys = {"symmetries": _symmetries, "refuted": _certificates}

    def version(self, network: Network) -> int:
        return 2

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        return _bound(self, network)


@lru_cache(maxsize=4)  # A run finds its bound, and then checks it.
def _bound(lemma: Exhaustion, network: Network) -> int:
    limits.require_within(network.entries, limits.EXHAUSTED_ENTRIES, "entries of a tensor to exhaust")
    limits.require_within(len(network.shape), limits.DENSE_AXES, "modes of a tensor to exhaust")
    permutations = [entry_images(network, symmetry) for symmetry in lemma.symmetries]
    for number, certificate in enumerate(lemma.refuted):
        points = certificate.points
        require(certificate.network == network, "certificates for the same network")
        require(points.kind == "indices" and not points.has_thresholds, "entries at zero thresholds")
        require(entry_set(certificate).bit_count() == len(points), "distinct entries")
        with nth_stage(number, len(lemma.refuted)):
            # The equal networks need not each keep their constants in exact form.
            require(
                check_certificate(replace(certificate, network=network)).verdict == "refuted",
                "the verdict refuted",
            )
    images = orbit(list(map(entry_set, lemma.refuted)), permutations)
    return largest_unmarked(table_of(images, network.entries))
