"""The square rule: where the cores pair off into two copies of one network, a value is a sum of squares.

Call the indices that the copies have in common *shared*. For each value of those, the two copies give the
same number. So ⟨W, X_i⟩ is a sum of squares, with weights from the point and from any cores that are left.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from shatter.checker import fields
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.leaf import Refuting
from shatter.model.doubles import bits_of
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.polling import poll


def index_pairs(network: Network, first: int, second: int) -> Iterable[tuple[int, int]]:
    """The indices of two cores of one shape, axis by axis. Bonds of size 1 play no part."""
    pairs = zip(network.cores[first], network.cores[second])
    return (pair for pair in pairs if network.sizes[pair[0]] > 1 or not network.modes.isdisjoint(pair))


def _comparable(points: Points, point: int, columns: slice) -> np.ndarray:
    """Some numbers of a point. Doubles give way to their bits, which have the same signs and equalities."""
    numbers = points.numbers[point, columns]
    return bits_of(numbers) if points.in_doubles else numbers


def mirrors(network: Network, points: Points, point: int, first: int, second: int) -> bool:
    """Whether the point lets one index be the image of the other. A shared index is its own image."""
    if first not in network.modes or second not in network.modes:
        return network.modes.isdisjoint((first, second))
    if points.kind == "dense":
        return first == second
    poll()
    ours, theirs = (_comparable(points, point, points.spans[network.mode_of[i]]) for i in (first, second))
    return bool((ours >= 0).all() if first == second else (ours == theirs).all())


@dataclass(frozen=True)
class Square(Refuting):
    """The `point` cannot be negative. Each of the `pairs` is a core of one copy, and that of the other."""

    point: int
    pairs: tuple[tuple[int, ...], ...]

    keys = {"point": fields.integer, "pairs": fields.integer_lists}
    since = 2
    needs_plain = False

    @property
    def points(self) -> list[int]:
        return [self.point]

    def _images(self, network: Network) -> set[tuple[int, int]]:
        """Each index with its image. Raises unless the cores form two copies, and weights for them."""
        paired = [core for pair in self.pairs for core in pair]
        blocks = network.block_numbers
        if (
            not all(type(core) is int and 0 <= core < len(blocks) for core in paired)
            or len(set(paired)) < len(paired)
            or not all(len(pair) == 2 and blocks[pair[0]] == blocks[pair[1]] for pair in self.pairs)
        ):
            raise InvalidCertificate("a square needs disjoint pairs of cores that read the same block")
        left = set(range(len(blocks))).difference(paired)
        if left.intersection(network.layout.free_cores) or any(
            network.layout.constant(core)[0].min() < 0 for core in left
        ):
            raise InvalidCertificate("a square may leave out only constant cores with no negative entry")
        images = {image for pair in self.pairs for image in index_pairs(network, *pair)}
        images.update(image for core in left for image in index_pairs(network, core, core))
        if max(Counter(index for image in images for index in set(image)).values()) > 1:
            raise InvalidCertificate(
                "in a square, each index must be shared, or have one image in the other copy"
            )
        return images

    def check(self, evaluator: Evaluator, signs: np.ndarray) -> None:
        network = evaluator.network
        points = evaluator.points
        point = self.point
        if type(point) is not int or not 0 <= point < len(signs) or signs[point] >= 0:
            raise InvalidCertificate("a square needs a point that is fixed to be negative")
        if points.thresholds[point] > 0:
            raise InvalidCertificate("a square needs a threshold of at most 0")
        mirrored = all(mirrors(network, points, point, *image) for image in self._images(network))
        if not mirrored or (points.kind == "dense" and (_comparable(points, point, slice(None)) < 0).any()):
            raise InvalidCertificate(
                "a square needs one vector in a mode and its image, and no negative number in a shared mode"
            )
