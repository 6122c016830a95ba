"""Exact values for a network's cores, and the forms in which they are handed out."""

import contextlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from shatter.model import limits
from shatter.model.arithmetic import magnitude_bits
from shatter.model.network import Network
from shatter.model.vector import Vector
from shatter.networks.libraries import as_object
from shatter.runtime.arguments import wrong_type
from shatter.runtime.wording import plural

Scaled = tuple[np.ndarray, int]
"""(θ, e), with θ in doubles, stands for cores whose tensor is W(θ) × 2^e."""


def float_type(dtype: DTypeLike) -> np.dtype:
    """A user's choice of float64, float32 or float16."""
    with contextlib.suppress(TypeError, ValueError):
        if (found := np.dtype(dtype)) in (np.float64, np.float32, np.float16):
            return found
    raise wrong_type("dtype", "NumPy's float64, float32 or float16", dtype)


def _merely_rounded(cores: "Cores", dtype: np.dtype) -> list[np.ndarray]:
    return [core.astype(dtype) for core in cores.fractions]


@dataclass(frozen=True, eq=False, repr=False)
class Cores(Sequence[np.ndarray]):
    """Exact values for every core: θ = `theta` / `denominator`. Any constants have that denominator too.

    As a sequence it is `floats`, which `to_floats` makes. Mere rounding may change signs, so the cores that
    users are handed have one that confirms them. Calling it gives another type, or a library's object.
    """

    network: Network
    theta: Vector
    denominator: int = 1
    to_floats: Callable[["Cores", np.dtype], list[np.ndarray]] = _merely_rounded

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
        return self.to_floats(self, np.dtype(float))

    @cached_property
    def scaled(self) -> Scaled:
        """Each core is divided by a power of two before it is rounded, so none overflows."""
        network = self.network
        limits.require_within(network.parameters, limits.COORDINATES, "core entries to hand out")
        at, values = self.theta.at, self.theta.values.astype(object)
        theta = np.zeros(network.parameters)
        exponent = 0
        for _, readers in network.layout.free:
            part, _ = network.layout.entries(readers[0], at)
            shift = magnitude_bits(values[part]) - self.denominator.bit_length()
            divisor = self.denominator << max(shift, 0)
            theta[at[part]] = (values[part] << max(-shift, 0)) / divisor
            exponent += shift * len(readers)
        return theta, exponent

    def __call__(self, *, dtype: DTypeLike = float, like: object = None) -> Any:
        """As `floats`, but of this type, and as in `like` if that is given."""
        kind = float_type(dtype)
        arrays = self.floats if kind == np.float64 else self.to_floats(self, kind)
        return arrays if like is None else as_object(like, self.network, arrays)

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

    def __repr__(self) -> str:
        return f"<{plural(len(self), 'exact core')} with {self.network.parameters:,} parameters>"

    def __str__(self) -> str:
        """One core per row, flattened in C order."""
        return "\n".join(",".join(map(str, core.flat)) for core in self.fractions)
