"""Merging groups of cores, which lets a rule ignore what happens inside each group.

A point's *share* of a group is its vectors in the group's modes, up to their scale. Contracting a group with
a share gives a tensor over the group's outer bonds. If the entries of those tensors are taken as free
variables, one tensor per distinct share, the result is a small network on indices that can do all that the
original can. So an identity for it holds for the original too.
"""

import math
import operator
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np

from shatter.checker.evaluator import Evaluator
from shatter.model import limits
from shatter.model.arithmetic import Rational, bounded, total_bits
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network
from shatter.model.points import Points, coprime_rows, numbered_as_seen
from shatter.model.polling import poll


def group_indices(network: Network, groups: Sequence[int]) -> list[set[int]]:
    """The indices that lie on each group. `groups[c]` is the group of core c, numbered from 0."""
    if len(groups) != len(network.cores) or set(groups) != set(range(len(set(groups)))):
        raise InvalidCertificate("groups must give each core a number from 0, and skip no number")
    indices: list[set[int]] = [set() for _ in set(groups)]
    for group, core in zip(groups, network.cores):
        indices[group].update(core)
    return indices


def _direction(integers: Sequence[int]) -> tuple[int, ...]:
    """For integers with no common factor: the same, or their negatives, so that the first that is not zero
    is positive."""
    return tuple(integers if next(filter(None, integers), 1) > 0 else map(operator.neg, integers))


def _directions(points: Points) -> tuple[np.ndarray, list[Rational]]:
    """A number for each point's direction in each mode, and the weight that scales their product to it."""
    weights: list[Rational] = [1] * len(points)
    if points.kind == "indices":
        return points.rows, weights
    columns = []
    for span in points.spans:
        leads = [next(filter(None, vector), 1) for vector in points.rows[:, span].tolist()]
        limits.require_held(total_bits(part for x in (*weights, *leads) for part in x.as_integer_ratio()))
        weights = [bounded(weight * lead) for weight, lead in zip(weights, leads)]
        columns.append(numbered_as_seen(_direction(row) for row, _ in coprime_rows(points.numbers[:, span])))
    return np.transpose(columns), weights


def merge_cores(
    network: Network, points: Points, groups: Sequence[int]
) -> tuple[Network, Points, list[Rational]]:
    """The merged network W′, its index points X′, and weights with ⟨W, X_i⟩ = weights[i] ⟨W′, X′_i⟩.

    Core g of W′ has mode g first, then its bonds in the order of their old numbers. Mode g numbers the
    distinct shares of group g in the order in which the points first show them.
    """
    indices = group_indices(network, groups)
    mode_of = network.mode_of
    shared = {index for index, count in Counter(i for own in indices for i in own).items() if count > 1}
    if points.kind == "dense" or (points.kind == "factors" and shared & mode_of.keys()):
        raise InvalidCertificate("groups need indices, or factors whose modes each lie in one group")
    limits.require_within(len(points) * len(groups), limits.COORDINATES, "shares of merged cores")
    directions, weights = _directions(points)
    rows = np.empty((len(points), len(indices)), np.int64)
    for group, own in enumerate(indices):
        poll()
        shares = directions[:, [mode_of[index] for index in own if index in mode_of]]
        rows[:, group] = numbered_as_seen(map(np.ndarray.tobytes, shares))
    bonds = {index: number for number, index in enumerate(sorted(shared - mode_of.keys()), len(indices))}
    cores = tuple((g, *sorted(bonds[i] for i in own if i in bonds)) for g, own in enumerate(indices))
    sizes = (*(rows.max(axis=0) + 1).tolist(), *(network.sizes[index] for index in bonds))
    merged = Network(cores, tuple(range(len(indices))), sizes)
    return merged, Points("indices", merged.shape, rows, (0,) * len(points)), weights


def cut_width(network: Network, groups: Sequence[int]) -> int:
    """ρ, the product of the sizes of the indices that lie on both sides. `groups[c]` is core c's side."""
    sides = group_indices(network, groups)
    if len(sides) != 2 or sides[0] & sides[1] & set(network.output):
        raise InvalidCertificate("a cut needs two groups, with no mode in both")
    return math.prod(network.sizes[index] for index in sides[0] & sides[1])


def cells_of(
    evaluator: Evaluator, signs: np.ndarray, groups: Sequence[int], lines: Sequence[Sequence[int]]
) -> tuple[np.ndarray, np.ndarray]:
    """Across a cut, a point's value is its weight times ⟨a, b⟩, where a depends only on its share of side 0,
    and b only on its share of side 1. A *line* has fixed points with one b, and all lines are equally long.

    For each point of each line, this gives the number of its a, and the sign that ⟨a, b⟩ must have.
    """
    if not all(type(point) is int and 0 <= point < len(signs) and signs[point] for point in chain(*lines)):
        raise InvalidCertificate("a line may use fixed points only")
    if evaluator.points.has_thresholds:
        raise InvalidCertificate("lines need all thresholds to be zero")
    distinct = list(dict.fromkeys(chain(*lines)))
    _, merged, weights = merge_cores(evaluator.network, evaluator.points.take(distinct), groups)
    places = np.reshape(numbered_as_seen(chain(*lines)), (len(lines), -1))
    first, second = merged.rows.T[:, places]
    if (second != second[:, :1]).any():
        raise InvalidCertificate("the points of a line must have one share of group 1")
    return first, (signs[distinct] * [1 if weight > 0 else -1 for weight in weights])[places]
