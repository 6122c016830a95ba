"""Merging groups of cores, which lets an identity ignore what happens inside each group.

Contracting a group with its share of a point gives a tensor over the group's outer bonds. If the entries of
those tensors are taken as free variables, one tensor per distinct share, the result is a small network
on indices that can do all that the original can. So an identity for it holds for the original too.
"""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from shatter.trusted import work
from shatter.trusted.errors import InvalidCertificate
from shatter.trusted.network import Network
from shatter.trusted.points import Points, Rational, bounded


def group_indices(network: Network, groups: Sequence[int]) -> list[set[int]]:
    """The indices that lie on each group. `groups[c]` is the group of core c, numbered from 0."""
    work.spend(1000 * (len(network.cores) + network.degrees.total()))
    count = len(set(groups))
    if len(groups) != len(network.cores) or set(groups) != set(range(count)):
        raise InvalidCertificate("groups must give each core a number from 0, and skip no number")
    indices: list[set[int]] = [set() for _ in range(count)]
    for group, core in zip(groups, network.cores):
        indices[group].update(core)
    return indices


def _directions(points: Points) -> tuple[list[list[object]], list[Rational]]:
    """Each point as one hashable direction per mode, and the weight that scales their product to it."""
    weights: list[Rational] = [1] * len(points)
    if points.kind == "indices":
        return points.rows.tolist(), weights
    directions: list[list[object]] = [[] for _ in weights]
    for i, row in enumerate(points.rows):
        for span in points.spans:
            lead = next((value for value in row[span] if value), 1)
            directions[i].append(tuple(bounded(Fraction(value, lead)) for value in row[span]))
            weights[i] = bounded(weights[i] * lead)
    return directions, weights


def merge_cores(
    network: Network, points: Points, groups: Sequence[int]
) -> tuple[Network, Points, list[Rational]]:
    """The merged network W′, its index points X′, and weights with ⟨W, X_i⟩ = weights[i] ⟨W′, X′_i⟩.

    Core g of W′ has mode g first, then its bonds in the order of their old numbers. Mode g numbers the
    distinct shares of group g in the order in which the points first show them.
    """
    indices = group_indices(network, groups)
    owners = defaultdict(list)
    for group, own in enumerate(indices):
        for index in own:
            owners[index].append(group)
    if points.kind == "dense" or (points.kind == "factors" and any(owners[i][1:] for i in network.output)):
        raise InvalidCertificate("groups need indices, or factors whose modes each lie in one group")
    work.spend(500 * len(points) * sum(len(own) + 1 for own in indices))
    directions, weights = _directions(points)
    mode_of = {index: mode for mode, index in enumerate(network.output)}
    rows, shape = np.zeros((len(points), len(indices)), np.int64), []
    for group, own in enumerate(indices):
        modes = [mode_of[index] for index in own if index in mode_of]
        shares: dict[tuple[object, ...], int] = {}
        rows[:, group] = [shares.setdefault(tuple(row[m] for m in modes), len(shares)) for row in directions]
        shape.append(len(shares))
    bonds = sorted(index for index, found in owners.items() if len(found) > 1 and index not in mode_of)
    renamed = {index: number for number, index in enumerate(bonds, len(indices))}
    cores = tuple((g, *sorted(renamed[i] for i in own if i in renamed)) for g, own in enumerate(indices))
    merged = Network(cores, tuple(range(len(indices))), (*shape, *(network.sizes[i] for i in bonds)))
    return merged, Points("indices", merged.shape, rows, (0,) * len(points)), weights
