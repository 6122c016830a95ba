"""What every rule provides.

A *leaf* of a certificate's tree fixes the signs of some points, and covers the 2^m patterns of the m *free*
ones. In an array `signs`, a fixed point has −1 or 1 and a free point has 0.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from shatter.checker.evaluator import Evaluator


def free_points(signs: np.ndarray) -> int:
    return len(signs) - int(np.count_nonzero(signs))


class Settled(NamedTuple):
    """How many of a leaf's patterns are proved realised, and how many impossible."""

    realised: int
    refuted: int


class Leaf(ABC):
    """A rule is a frozen dataclass of its evidence.

    `keys` has the reader, from `fields.py`, for each field. A field named in `optional` may be None. `since`
    is the first version of the format that has the rule, and `keys_since` that of each optional key which
    came later. A rule `needs_plain` networks unless it is proved for tied and constant cores too.
    """

    keys: ClassVar[dict[str, Callable[[Any, str], Any]]]
    optional: ClassVar[tuple[str, ...]] = ()
    since: ClassVar[int] = 1
    keys_since: ClassVar[dict[str, int]] = {}
    needs_plain: ClassVar[bool] = True

    @property
    def version(self) -> int:
        """The first version of the format that can hold this leaf."""
        later = (since for key, since in self.keys_since.items() if getattr(self, key) is not None)
        return max(later, default=self.since)

    @abstractmethod
    def check(self, evaluator: Evaluator, signs: np.ndarray) -> None:
        """Raise `InvalidCertificate` unless the evidence holds under these fixed signs."""

    @abstractmethod
    def tally(self, evaluator: Evaluator, signs: np.ndarray) -> Settled:
        """What the leaf proves, once `check` has passed."""

    @classmethod  # noqa: B027
    def require_affordable(cls, leaves: Sequence[Any], k: int) -> None:
        """Raise `LimitError` if a file's leaves of this rule are together too much work for k points."""


class Realising(Leaf):
    """Evidence that every pattern of the leaf is realised."""

    def tally(self, evaluator: Evaluator, signs: np.ndarray) -> Settled:
        return Settled(1 << free_points(signs), 0)


class Refuting(Leaf):
    """Evidence that no pattern of the leaf is realised."""

    @property
    @abstractmethod
    def points(self) -> list[int]:
        """The fixed points whose signs are impossible together."""

    def tally(self, evaluator: Evaluator, signs: np.ndarray) -> Settled:
        return Settled(0, 1 << free_points(signs))
