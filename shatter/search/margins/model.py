"""Cores in doubles on labelled points, with all that their margin is made of.

Point i has the margin s_i (⟨W, X_i⟩ − t_i) / (‖W‖ ‖X_i‖ + |t_i|), in Frobenius norms, and the cores have the
least of these. On a long chain each part may be past the range of doubles, so sizes are held as log₂.
"""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from shatter.checker.dense import Tensor
from shatter.model import limits
from shatter.model.doubles import rounded
from shatter.model.network import Network
from shatter.model.points import Points, rounded_numbers
from shatter.numerics.environments import Environments, Inputs, merges_of, slice_sizes, tensor_of
from shatter.numerics.lapack import Doubles

_MOST_POINTS = 100_000
_MOST_MET = 4096  # entries of one core that one point meets
_MOST_HELD = 5 * 10**7  # numbers in one core's programme, and in the environments


def require_sweepable(network: Network, points: Points) -> None:
    """Raise `LimitError` if widening would take many seconds for each core, or too much memory."""
    slices = slice_sizes(network)
    sizes = network.layout.sizes
    met = max(slices if points.kind == "indices" else sizes)
    held = len(points) * (sum(slices) if points.kind == "indices" else met)
    held += max(size * width for size, width in zip(sizes, slices))
    limits.require_within(len(points), _MOST_POINTS, "points on which to widen a margin")
    limits.require_within(met, _MOST_MET, "entries of a core whose margin is to be widened")
    limits.require_within(held, _MOST_HELD, "numbers held to widen a margin")


class Labelled:
    """Points with their `signs`. Each is 2^`log_norms` times the outer product of its unit `blocks`, of which
    indices have none."""

    def __init__(self, points: Points, signs: np.ndarray) -> None:
        self.points = points
        self.signs = signs
        self.thresholds = rounded(points.thresholds) if points.has_thresholds else np.zeros(len(points))
        self.log_thresholds = np.log2(np.abs(self.thresholds))
        self.blocks: list[Doubles] = []
        self.log_norms = np.zeros(len(points))
        if points.kind != "indices":
            columns = np.ascontiguousarray(rounded_numbers(points).T)
            for span in points.spans:
                peaks = np.abs(columns[span]).max(axis=0)
                block = columns[span] / np.where(peaks > 0, peaks, 1.0)
                norms = np.sqrt(np.einsum("ij,ij->j", block, block))
                self.blocks.append((block / np.maximum(norms, 1.0)).T)
                self.log_norms += np.log2(peaks) + np.log2(norms)


class Model:
    """The tensor W = W(`theta`) × 2^`scale` on some points. `values` contracts W(θ) with the unit points,
    and `square` with itself."""

    def __init__(self, network: Network, labelled: Labelled, theta: Doubles, scale: float) -> None:
        self.network = network
        self.labelled = labelled
        self.theta = theta.copy()
        self.scale = scale
        points = labelled.points
        self.inputs = Inputs(network, points.kind, points.numbers, labelled.blocks)
        self._merges = merges_of(network, points.kind)
        self._changed: int | None = None

    def copy_of(self, index: int) -> int:
        """The index in the second W of ⟨W, W⟩, which has bonds of its own."""
        return index if index in self.network.modes else index + len(self.network.sizes)

    def _with_points(self, core: int) -> list[Tensor]:
        return self.inputs.leaf(core, self.network.layout.core(self.theta, core))

    def _with_copy(self, core: int) -> list[Tensor]:
        entries, axes = tensor_of(self.network.layout.core(self.theta, core), self.network.cores[core])
        return [Tensor(entries, axes), Tensor(entries, list(map(self.copy_of, axes)))]

    @cached_property
    def values(self) -> Environments:
        leaves = list(map(self._with_points, range(len(self.network.cores))))
        return Environments(leaves, self._merges, self.inputs.outside)

    @cached_property
    def square(self) -> Environments:
        leaves = list(map(self._with_copy, range(len(self.network.cores))))
        return Environments(leaves, self._merges, Tensor(np.ones(()), []))

    def set_block(self, cores: Iterable[int], entries: Doubles) -> None:
        """Give new entries to the block that these cores read."""
        cores = list(cores)
        self.theta[self.network.layout.spans[cores[0]]] = entries
        self.values.replace({core: self._with_points(core) for core in cores})
        self.square.replace({core: self._with_copy(core) for core in cores})
        self._changed = cores[0]

    def log_norm(self) -> float:
        """log₂ ‖W(θ)‖."""
        square, exponent = self.square.total(self._changed)
        return float(np.log2(square) + exponent) / 2

    def parts(self, log_norm: float) -> tuple[Doubles, Doubles]:
        """Point i has the margin s_i (2^a_i ⟨W(θ), unit point i⟩ − 2^b_i sign t_i). These are a and b."""
        sizes = self.labelled.log_norms + self.scale
        divisors = np.logaddexp2(log_norm + sizes, self.labelled.log_thresholds)
        return sizes - divisors, self.labelled.log_thresholds - divisors

    def margins(self, log_norm: float) -> tuple[Doubles, Doubles]:
        """For each point, the sign of its margin and log₂ of its size."""
        values, exponent = self.values.total(self._changed)
        if not self.labelled.points.has_thresholds:
            return self.labelled.signs * np.sign(values), np.log2(np.abs(values)) + (exponent - log_norm)
        a, b = self.parts(log_norm)
        a = a + exponent + np.log2(np.abs(values))
        larger = np.nan_to_num(np.maximum(a, b), neginf=0.0)
        gaps = np.sign(values) * np.exp2(a - larger) - np.sign(self.labelled.thresholds) * np.exp2(b - larger)
        return self.labelled.signs * np.sign(gaps), np.log2(np.abs(gaps)) + larger
