"""Exact values for a network's cores, and the forms in which they are handed out."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from shatter.model import limits
from shatter.model.network import Network
from shatter.model.vector import Vector


@dataclass(frozen=True, eq=False)
class Cores:
    """Exact values for every core: θ = `theta` / `denominator`."""

    network: Network
    theta: Vector
    denominator: int = 1

    @property
    def integers(self) -> list[np.ndarray]:
        """The cores' numerators, as arrays of Python integers."""
        network = self.network
        limits.require_within(network.parameters, limits.COORDINATES, "core entries to hand out")
        return network.layout.cores(self.theta.dense(network.parameters))

    @property
    def fractions(self) -> list[np.ndarray]:
        """The cores as arrays of `Fraction`."""
        return [np.asarray(core * Fraction(1, self.denominator)) for core in self.integers]

    @property
    def floats(self) -> list[np.ndarray]:
        """The cores merely rounded, which may change signs. Users get `SignedCores`, which confirms."""
        return [core.astype(float) for core in self.fractions]

    def as_json(self) -> dict[str, Any]:
        return {"cores": [core.tolist() for core in self.integers], "denominator": self.denominator}

    def __str__(self) -> str:
        """One core per row, flattened in C order."""
        return "\n".join(",".join(map(str, core.flat)) for core in self.fractions)
