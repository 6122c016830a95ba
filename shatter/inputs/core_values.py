"""Exact values for a network's cores, and the forms in which they are handed out."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from shatter.model import limits
from shatter.model.network import Network
from shatter.model.vector import Vector
from shatter.networks.libraries import as_object


def _merely_rounded(cores: "Cores") -> list[np.ndarray]:
    return [core.astype(float) for core in cores.fractions]


@dataclass(frozen=True, eq=False)
class Cores(Sequence[np.ndarray]):
    """Exact values for every core: θ = `theta` / `denominator`. Any constants have that denominator too.

    As a sequence it is `floats`, which `to_doubles` makes. Mere rounding may change signs, so the cores that
    users are handed have one that confirms them.
    """

    network: Network
    theta: Vector
    denominator: int = 1
    to_doubles: Callable[["Cores"], list[np.ndarray]] = field(default=_merely_rounded, repr=False)

    def __post_init__(self) -> None:
        layout = self.network.layout
        common = math.lcm(self.denominator, *(layout.constant(core)[1] for core in layout.constant_cores))
        if common > self.denominator:
            values = self.theta.values.astype(object) * (common // self.denominator)
            object.__setattr__(self, "theta", Vector(self.theta.at, values))
            object.__setattr__(self, "denominator", common)

    @property
    def integers(self) -> list[np.ndarray]:
        """The cores' numerators, as arrays of Python integers."""
        network = self.network
        limits.require_within(network.parameters, limits.COORDINATES, "core entries to hand out")
        layout, theta = network.layout, self.theta.dense(network.parameters)
        numbers = layout.extended(theta, lambda whole, below: whole * (self.denominator // below))
        return [numbers[span].reshape(shape) for span, shape in zip(layout.spans, layout.shapes)]

    @property
    def fractions(self) -> list[np.ndarray]:
        """The cores as arrays of `Fraction`."""
        return [np.asarray(core * Fraction(1, self.denominator)) for core in self.integers]

    @cached_property
    def floats(self) -> list[np.ndarray]:
        """The cores in doubles, in tensorly's shapes."""
        return self.to_doubles(self)

    def like(self, original: object) -> Any:
        """`floats` as a new object of the same kind as `original`, the quimb or tensorly object that the
        network was built from."""
        return as_object(original, self.network, self.floats)

    def __len__(self) -> int:
        return len(self.network.cores)

    def __getitem__(self, index: Any) -> Any:
        return self.floats[index]

    def as_json(self) -> dict[str, Any]:
        return {"cores": [core.tolist() for core in self.integers], "denominator": self.denominator}

    def __str__(self) -> str:
        """One core per row, flattened in C order."""
        return "\n".join(",".join(map(str, core.flat)) for core in self.fractions)
