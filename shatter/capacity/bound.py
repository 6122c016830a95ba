"""One bound with its reason, and the order in which the capacities lie."""

from dataclasses import dataclass
from operator import attrgetter

from shatter.model.points import KINDS

CERTIFIED, COMPUTED, BY_THEOREM = "certified", "computed exactly", "by theorem"
CAPACITIES = tuple(f"{thresholds}-{kind}" for thresholds in ("vc", "pseudo") for kind in KINDS)
DIM = "dim"

value_of = attrgetter("value")


@dataclass(frozen=True)
class Bound:
    """A bound on `capacity`, one of `CAPACITIES` or `DIM`. docs/mathematics.md has the proofs."""

    capacity: str
    value: int
    reason: str
    standing: str = BY_THEOREM


def at_most(small: str, large: str) -> bool:
    """Whether the first capacity is at most the second on every network."""
    if DIM in (small, large):
        return small == DIM and large != "vc-indices"
    ours, theirs = (divmod(CAPACITIES.index(capacity), len(KINDS)) for capacity in (small, large))
    return ours[0] <= theirs[0] and ours[1] <= theirs[1]


def best_lower(capacity: str, found: list[Bound]) -> Bound:
    """The largest bound that carries up to this capacity; of equals, the first that is not dim."""
    usable = (bound for bound in found if at_most(bound.capacity, capacity))
    return max(usable, key=lambda bound: (bound.value, bound.capacity != DIM))


def best_upper(capacity: str, found: list[Bound]) -> Bound:
    """The smallest bound that carries down to this capacity; of equals, the first."""
    return min((bound for bound in found if at_most(capacity, bound.capacity)), key=value_of)
