"""What the thesis says of a network: the bounds of its Table 3.1 and Theorem 8."""

import contextlib
from dataclasses import asdict, dataclass
from typing import Any

from shatter.checker.lemmas.counts import theorem_8
from shatter.constructions.thesis import theorems_of
from shatter.model.errors import ConditionFails
from shatter.model.network import Network
from shatter.networks.identifying import identify


@dataclass(frozen=True)
class ThesisBounds:
    """`lower` is from the theorem `source`, and `upper` from Theorem 8. `table_upper` is the rounder
    formula of Table 3.1, at the largest size and rank. Each is None where the thesis has nothing."""

    lower: int | None
    source: str | None
    upper: int
    table_upper: int | None

    def __str__(self) -> str:
        lower = "no lower bound" if self.lower is None else f"at least {self.lower:,} ({self.source})"
        table = ""
        if self.table_upper not in (None, self.upper):
            table = f"; Table 3.1 loosens it to {self.table_upper:,} by rounding the network's size up"
        return f"{lower}, at most {self.upper:,} (Theorem 8{table})"

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def _best_theorem(network: Network) -> tuple[int, str] | tuple[None, None]:
    """The largest set of Theorems 12 to 15, and its source."""
    found = []
    if family := identify(network):
        for name, theorem in theorems_of(family).items():
            with contextlib.suppress(ConditionFails):
                found.append((theorem.size(family), f"{theorem.source}, {name}"))
    return max(found, key=lambda each: each[0]) if found else (None, None)


def _table_upper(network: Network) -> int | None:
    if (family := identify(network)) is None:
        return None
    d = max(family.shape)
    r = max(family.ranks, default=1)
    p = len(family.shape)
    if family.name == "tucker":
        return theorem_8(r**p + p * r * d, 2 * p) if r**p < 2**1024 else None
    power = {"rank-one": 0, "matrix": 1, "cp": 1, "tt": 2, "tr": 2}.get(family.name)
    return None if power is None else theorem_8(p * r**power * d, p)


def thesis_bounds(network: Network) -> ThesisBounds:
    """The best lower bound among the thesis's theorems for this network, and its upper bounds."""
    upper = theorem_8(network.parameters, len(network.cores))
    lower, source = _best_theorem(network)
    return ThesisBounds(lower, source, upper, _table_upper(network))
