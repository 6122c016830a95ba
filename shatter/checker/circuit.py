"""A fixed sequence of products of sparse tensors, which is wired once and run on many values."""

import math
from collections.abc import Container, Iterable, Mapping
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

    @cached_property
    def _last_uses(self) -> dict[int, int]:
        return {tensor: number for number, (a, b, _) in enumerate(self.steps) for tensor in (a, b)}

    def run(self, given: Iterable[np.ndarray], bits: int, wanted: Container[int]) -> dict[int, np.ndarray]:
        """The entries of the `wanted` tensors. Any other is dropped after its last use.

        A product of one entry from each given tensor has at most `bits`.
        """
        tensors = dict(enumerate(given))
        start = len(tensors)
        limits.require_products(self.products, bits)
        for number, (a, b, wiring) in enumerate(self.steps):
            with nth_stage(number, len(self.steps)):
                tensors[start + number] = wiring.apply(tensors[a], tensors[b])
            for tensor in (a, b):
                if self._last_uses[tensor] == number and tensor not in wanted:
                    del tensors[tensor]
        return tensors
