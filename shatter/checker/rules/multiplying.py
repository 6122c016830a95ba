"""What the product and orders rules share: counting the products of one pattern from each of some lists."""

from abc import abstractmethod
from collections import deque

import numpy as np

from shatter.checker.bitsets import pattern_bits, reached_patterns
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.leaf import Leaf, Settled, free_points


class Multiplying(Leaf):
    """Evidence that every product of one pattern from each list is realised, and so is its negative."""

    @abstractmethod
    def sign_lists(self, evaluator: Evaluator) -> list[np.ndarray]:
        """The lists. Each has at least one row of k signs, none of which is 0 once `check` has passed."""

    def reached(self, evaluator: Evaluator, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points with the free ones first, and the bitset of realised patterns times the fixed signs. So
        the members that agree with the fixed signs come first: they have no fixed point's bit set."""
        order = np.argsort(signs != 0, kind="stable")
        lists = [pattern_bits(found[:, order]) for found in self.sign_lists(evaluator)]
        stages = reached_patterns(int(pattern_bits(signs[order])), lists, len(signs))
        return order, deque(stages, maxlen=1)[0].words()

    def tally(self, evaluator: Evaluator, signs: np.ndarray) -> Settled:
        if (key := (self, signs.tobytes())) not in evaluator.memo:
            free, words = free_points(signs), self.reached(evaluator, signs)[1]
            words = words[: 1 << (free - 6)] if free >= 6 else words[:1] & np.uint64((1 << (1 << free)) - 1)
            members = int(np.bitwise_count(words).sum(dtype=np.int64))
            # A member stands for two opposite patterns, and both count only if no sign is fixed.
            evaluator.memo[key] = members if signs.any() else 2 * members
        return Settled(evaluator.memo[key], 0)
