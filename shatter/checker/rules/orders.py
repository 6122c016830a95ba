"""The orders rule: a rank-one network on points whose vectors lie on moment curves.

If a mode's vector for point i starts with c_i (1, t_i, …, t_i^m), that mode's core can be any polynomial P of
degree at most m, and gives the point the factor c_i P(t_i). So P may be a product of m factors that are each
1 or linear. A linear one can be negative on just the points with the least few t_i.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from shatter.checker import fields
from shatter.checker.bitsets import require_collectable
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.multiplying import Multiplying
from shatter.model import limits
from shatter.model.arithmetic import magnitude_bits, multiply
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network


class Curve(NamedTuple):
    """One mode's vectors: the sign of each c_i, and each t_i. A mode of degree 0 lists no t_i."""

    signs: np.ndarray
    places: list[Fraction]

    @property
    def cuts(self) -> np.ndarray:
        """Row n has the signs of a factor that is negative on the points with the n least t_i."""
        ranks = np.argsort(sorted(range(len(self.places)), key=self.places.__getitem__))
        return np.where(ranks < np.arange(len(ranks))[:, None], -1, 1).astype(np.int8)


def has_separate_modes(network: Network) -> bool:
    """Whether each mode has a free core to itself, and each other index has size 1. Scalars may occur."""
    modes = set(network.output)
    return (
        network.is_plain
        and all(size == 1 for index, size in enumerate(network.sizes) if index not in modes)
        and all(network.degrees[index] == 1 for index in modes)
        and all(len(modes.intersection(core)) <= 1 for core in network.cores)
    )


def curve_of(vectors: np.ndarray) -> Curve | None:
    """The curve whose points are these rows of integers, if they have c_i ≠ 0 and distinct t_i."""
    first = vectors[:, :1]
    if (
        not first.all()
        or (multiply(vectors[:, 1:], first) != multiply(vectors[:, :-1], vectors[:, 1:2])).any()
    ):
        return None
    limits.require_values(len(vectors), magnitude_bits(vectors))
    places = [Fraction(row[1], row[0]) for row in vectors if len(row) > 1]
    return Curve(np.sign(first[:, 0]).astype(np.int8), places) if len(set(places)) == len(places) else None


@dataclass(frozen=True, eq=False)
class Orders(Multiplying):
    """`degrees` has the m of each mode. Every product of the signs of the c_i, and of m cuts from each mode,
    is realised, and so is its negative."""

    degrees: tuple[int, ...]
    complete: bool | None = None

    keys = {"degrees": fields.integers, "complete": fields.true}
    since = 2

    @classmethod
    def require_affordable(cls, leaves: Sequence["Orders"], k: int) -> None:
        limits.require_within(k, limits.PRODUCT_POINTS, "points of a product")
        degrees = [degree for leaf in leaves for degree in leaf.degrees]
        if not all(type(degree) is int and 0 <= degree < k for degree in degrees):
            raise InvalidCertificate(f"the degrees of an orders leaf must be integers in 0…{k - 1}")
        require_collectable(chain(repeat(1, len(leaves)), repeat(k, sum(degrees))), k)

    def curves(self, evaluator: Evaluator) -> list[Curve]:
        """One for each mode. Raises unless the rule applies."""
        if self in evaluator.memo:
            return evaluator.memo[self]
        points = evaluator.points
        curves = []
        if points.kind != "factors" or points.has_thresholds or not has_separate_modes(evaluator.network):
            raise InvalidCertificate("an orders leaf needs a rank-one network, factors, and zero thresholds")
        if len(self.degrees) != len(points.shape) or any(m >= d for m, d in zip(self.degrees, points.shape)):
            raise InvalidCertificate("an orders leaf needs one degree for each mode, less than its size")
        for mode, (block, degree) in enumerate(zip(points.integral.blocks, self.degrees)):
            if (curve := curve_of(block[:, : degree + 1])) is None:
                raise InvalidCertificate(
                    f"the vectors of mode {mode} must start with c (1, t, …, t^{degree}), "
                    "where no c is 0 and no two t are equal"
                )
            curves.append(curve)
        return evaluator.memo.setdefault(self, curves)

    def check(self, evaluator: Evaluator, signs: np.ndarray) -> None:
        self.require_affordable([self], len(signs))
        self.curves(evaluator)
        largest = tuple(min(size, len(signs)) - 1 for size in evaluator.points.shape)
        if self.complete and tuple(self.degrees) != largest:
            raise InvalidCertificate("a complete orders leaf needs the largest degree in every mode")

    def sign_lists(self, evaluator: Evaluator) -> list[np.ndarray]:
        """The product of the signs of the c_i, then each mode's cuts once for each of its factors."""
        curves = self.curves(evaluator)
        scales = np.prod([curve.signs for curve in curves], axis=0, dtype=np.int8)
        return [scales[None], *(curve.cuts for curve, m in zip(curves, self.degrees) for _ in range(m))]
