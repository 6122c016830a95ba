"""`bounds`: the best known interval for each of a network's six capacities."""

import string
from dataclasses import dataclass
from typing import Any

from shatter.capacity.bound import BY_THEOREM, CAPACITIES, DIM, Bound, best_lower, best_upper
from shatter.capacity.generalisation import GeneralisationBound, generalisation_bound
from shatter.capacity.lower import dim_ceiling, lower_bounds
from shatter.capacity.thesis_table import ThesisBounds, thesis_bounds
from shatter.capacity.upper import upper_bounds
from shatter.model import limits
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.runtime.arguments import require_effort, require_network
from shatter.runtime.stopping import stopping
from shatter.runtime.wording import table
from shatter.structure.notation import describe

_PARAMETER_BITS = 1000


@dataclass(frozen=True)
class Interval:
    """`lower` ≤ the capacity ≤ `upper`. An upper bound always stands by theorem."""

    lower: int
    upper: int
    lower_reason: str
    upper_reason: str
    lower_standing: str
    upper_standing: str = BY_THEOREM

    @staticmethod
    def of(lower: Bound, upper: Bound) -> "Interval":
        if lower.capacity == DIM:
            return Interval(lower.value, upper.value, f"dim ({lower.reason})", upper.reason, BY_THEOREM)
        return Interval(lower.value, upper.value, lower.reason, upper.reason, lower.standing)


@dataclass(frozen=True, repr=False)
class Bounds:
    """`vc` and `pseudo` map `indices`, `factors` and `dense` to an `Interval`.

    `dim` is proved from below, and from above too if `dim_exact`.
    """

    network: Network
    dim: int
    dim_exact: bool
    dim_reason: str
    dim_standing: str
    vc: dict[str, Interval]
    pseudo: dict[str, Interval]
    thesis: ThesisBounds
    generalisation: GeneralisationBound | None = None

    @property
    def parameters(self) -> int:
        return self.network.parameters

    @property
    def intervals(self) -> dict[str, Interval]:
        """All six, under names such as `vc-dense`."""
        return dict(zip(CAPACITIES, [*self.vc.values(), *self.pseudo.values()]))

    def as_json(self) -> dict[str, Any]:
        found: dict[str, Any] = {"network": describe(self.network), "parameters": self.parameters}
        found |= {key: getattr(self, key) for key in ("dim", "dim_exact", "dim_reason", "dim_standing")}
        for name, intervals in (("vc", self.vc), ("pseudo", self.pseudo)):
            found[name] = {kind: dict(vars(interval)) for kind, interval in intervals.items()}
        found["thesis"] = self.thesis.as_json()
        return found | ({"generalisation": self.generalisation.as_json()} if self.generalisation else {})

    def latex(self) -> str:
        """A table for a paper. It needs no packages."""
        from shatter.capacity.latex import latex_table

        return latex_table(self)

    def __repr__(self) -> str:
        spans = (f"{name} {each.lower:,} to {each.upper:,}" for name, each in self.intervals.items())
        return f"<{describe(self.network)}: {', '.join(spans)}>"

    def __str__(self) -> str:
        marks: dict[str, str] = {}

        def cell(value: int, standing: str, reason: str) -> str:
            mark = marks.setdefault(f"{standing}: {reason}", f"({string.ascii_lowercase[len(marks)]})")
            return f"{value:,} {mark}"

        rows = [
            (
                name,
                cell(i.lower, i.lower_standing, i.lower_reason),
                cell(i.upper, i.upper_standing, i.upper_reason),
            )
            for name, i in self.intervals.items()
        ]
        rows.append(
            ("dim", cell(self.dim, self.dim_standing, self.dim_reason), f"{self.dim:,}    " * self.dim_exact)
        )
        lines = [f"{describe(self.network)}, {self.parameters:,} parameters", ""]
        lines += [table([("", "at least", "at most"), *rows], "<>>"), ""]
        lines += [*(f"{mark} {note}" for note, mark in marks.items()), "", f"The thesis: {self.thesis}"]
        return "\n".join(lines + ([f"Theorem 10: {self.generalisation}"] if self.generalisation else []))


def _generalisation(network: Network, samples: int | None, delta: float | None) -> GeneralisationBound | None:
    if samples is not None:
        return generalisation_bound(
            network.parameters, len(network.cores), samples, 0.05 if delta is None else delta
        )
    if delta is not None:
        raise InputError("delta needs the number of samples")
    return None


def bounds(
    network: Network,
    *,
    samples: int | None = None,
    delta: float | None = None,
    budget: int | None = None,
    timeout: float | None = None,
) -> Bounds:
    """The best lower and upper bound on the VC- and pseudo-dimension, for each kind of input.

    `samples` adds Theorem 10's generalisation bound, which fails with probability `delta` (default 0.05).
    Where no formula reaches dim, `tangent` is annealed for `budget` moves (default: up to 2 s).

    >>> from shatter import network
    >>> found = bounds(network("rank-one", d=2, p=3)).vc["factors"]
    >>> found.lower, found.upper
    (8, 8)
    """
    require_network(network)
    require_effort(budget=budget, timeout=timeout)
    limits.require_within(
        network.parameters.bit_length(), _PARAMETER_BITS, "bits in the number of parameters"
    )
    generalisation = _generalisation(network, samples, delta)
    with stopping(timeout) as stop:
        lower, upper = lower_bounds(network, budget, stop), upper_bounds(network)
    six = {name: Interval.of(best_lower(name, lower), best_upper(name, upper)) for name in CAPACITIES}
    vc, pseudo = (
        {name.removeprefix(prefix): each for name, each in six.items() if name.startswith(prefix)}
        for prefix in ("vc-", "pseudo-")
    )
    dim = best_lower(DIM, lower)
    exact = dim.value == dim_ceiling(network)
    found = Bounds(
        network,
        dim.value,
        exact,
        dim.reason,
        dim.standing,
        vc,
        pseudo,
        thesis_bounds(network),
        generalisation,
    )
    return stop.deliver(found)
