"""What the product and orders rules share: counting the products of one pattern from each of some lists."""

from abc import abstractmethod
from collections import deque
from dataclasses import replace

import numpy as np

from shatter.checker.bitsets import first_missing, pattern_bits, reached_patterns
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.leaf import Leaf, Settled, free_points


class Multiplying(Leaf):
    """Evidence that every product of one pattern from each list is realised, and so is its negative.

    In a leaf that is `complete`, `check` confirms that no list lacks a pattern. Then no other is realised.
    """

    complete: bool | None

    optional = ("complete",)
    keys_since = {"complete": 3}

    @abstractmethod
    def sign_lists(self, evaluator: Evaluator) -> list[np.ndarray]:
        """The lists. Each has at least one row of k signs, none of which is 0 once `check` has passed."""

    def _reached(self, evaluator: Evaluator, signs: np.ndarray) -> tuple[int, np.ndarray | None]:
        """How many of the leaf's patterns are products, and the first that is not, if there is one.

        The free points are put first, and all patterns are multiplied by the fixed signs. So the members of
        the bitset that agree with the fixed signs come first: they have no fixed point's bit set.
        """
        if (key := (self, signs.tobytes())) in evaluator.memo:
            return evaluator.memo[key]
        free = free_points(signs)
        order = np.argsort(signs != 0, kind="stable")
        lists = [pattern_bits(found[:, order]) for found in self.sign_lists(evaluator)]
        stages = reached_patterns(int(pattern_bits(signs[order])), lists, len(signs))
        words = deque(stages, maxlen=1)[0].words()
        words = words[: 1 << (free - 6)] if free >= 6 else words[:1] & np.uint64((1 << (1 << free)) - 1)
        members = int(np.bitwise_count(words).sum(dtype=np.int64))
        # A member stands for two opposite patterns, and both count only if no sign is fixed.
        realised = members if signs.any() else 2 * members
        missed = None
        if realised < 1 << free:
            bits = first_missing(words)
            missed = signs.copy()
            missed[order[:free]] = [-1 if bits >> bit & 1 else 1 for bit in range(free)]
        return evaluator.memo.setdefault(key, (realised, missed))

    def without_refutations(self) -> "Multiplying":
        """The same leaf, but for its claim to be complete."""
        return replace(self, complete=None)  # type: ignore[type-var]

    def missed(self, evaluator: Evaluator, signs: np.ndarray) -> np.ndarray | None:
        """A pattern that agrees with the fixed signs and is no product, if there is one."""
        return self._reached(evaluator, signs)[1]

    def tally(self, evaluator: Evaluator, signs: np.ndarray) -> Settled:
        realised = self._reached(evaluator, signs)[0]
        return Settled(realised, (1 << free_points(signs)) - realised if self.complete else 0)
