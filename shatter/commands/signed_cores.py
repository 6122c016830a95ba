"""The cores that users are handed: exact values, and doubles that are confirmed to give the same signs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from shatter.inputs.core_values import Cores
from shatter.model.errors import InputError
from shatter.model.points import Points
from shatter.numerics.lapack import Doubles


@dataclass(frozen=True, eq=False, kw_only=True)
class SignedCores(Cores, Sequence[Doubles]):
    """Exact cores that give `points` the `signs`, of which 0 claims nothing. As a sequence it is `floats`."""

    points: Points = field(repr=False)
    signs: np.ndarray = field(repr=False)

    @staticmethod
    def of(cores: Cores, points: Points, signs: np.ndarray) -> "SignedCores":
        return SignedCores(cores.network, cores.theta, cores.denominator, points=points, signs=signs)

    @cached_property
    def floats(self) -> list[Doubles]:
        """Balanced cores in doubles, in tensorly's shapes, that give the same signs when they are contracted
        in doubles. They need not be near the exact ones. Raises `InputError` if none are found."""
        from shatter.search.doubles import confirmed_doubles

        if (found := confirmed_doubles(self, self.points, self.signs)) is None:
            raise InputError(
                "found no cores in doubles that safely give these signs; use the exact cores: "
                "result.exact_cores(pattern).fractions, or realisation.cores.fractions"
            )
        return found

    def like(self, original: object) -> Any:
        """`floats` as a new object of the same kind as `original`, the quimb or tensorly object that the
        network was built from."""
        from shatter.networks.libraries import as_object

        return as_object(original, self.network, self.floats)

    def __len__(self) -> int:
        return len(self.network.cores)

    def __getitem__(self, index: Any) -> Any:
        return self.floats[index]
