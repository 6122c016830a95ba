"""A fixed sequence of products of sparse tensors, which is wired once and run on many values."""

import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from shatter.checker.sparse import Support, join
from shatter.model import limits
from shatter.model.polling import nth_stage


class Circuit:
    """Tensors are numbered: first those given, by their supports, then the result of each step."""

    def __init__(self, supports: Iterable[Support], sizes: Mapping[int, int], gain: float = math.inf) -> None:
        self.supports = list(supports)
        self._sizes = sizes
        self._gain = gain
        self._places = 0
        self.steps: list[tuple[int, int, Any]] = []
        self.products = 0

    def contract(self, a: int, b: int, keep: Iterable[int]) -> int:
        """Add the step that `join` describes, and return the number of its result."""
        support, wiring = join(self.supports[a], self.supports[b], keep, self._sizes, self._gain)
        self.products += wiring.products
        limits.require_within(self.products, limits.PRODUCTS, "multiplications in one evaluation")
        self._places += support.size * len(support.coordinates)
        limits.require_within(self._places, limits.PLACES, "coordinates in one evaluation")
        self.supports.append(support)
        self.steps.append((a, b, wiring))
        return len(self.supports) - 1

    def forget(self, tensor: int) -> None:
        """Free the coordinates of a tensor that no later step will use."""
        size, coordinates = self.supports[tensor]
        self._places -= size * len(coordinates)
        self.supports[tensor] = Support(size, {})

    @cached_property
    def roundings(self) -> int:
        """The most that one term meets in doubles, once all steps are added: a sum of n products takes n."""
        return sum(wiring.longest_sum for _, _, wiring in self.steps)

    def run(self, given: Iterable[np.ndarray], bits: int) -> list[np.ndarray]:
        """The entries of every tensor. A product of one entry from each given tensor has at most `bits`."""
        tensors = list(given)
        limits.require_products(self.products, bits)
        for number, (a, b, wiring) in enumerate(self.steps):
            with nth_stage(number, len(self.steps)):
                tensors.append(wiring.apply(tensors[a], tensors[b]))
        return tensors
