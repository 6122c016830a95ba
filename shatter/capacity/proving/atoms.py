"""Atoms, the sets of product inputs that a rank-one tensor shatters, and those that are on record."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from shatter.capacity.stored_records import records
from shatter.checker.lemmas.foundations import CrossInterpolation
from shatter.checker.lemmas.step import Step
from shatter.networks.families import Family

_CHEAP_POINTS = 28


@dataclass(frozen=True)
class Atom:
    """About `points` inputs for modes of this shape, the largest first. `prove` gives the step.

    The certificate of a `costly` atom takes seconds to check.
    """

    shape: tuple[int, ...]
    points: int
    prove: Callable[[], Step]
    costly: bool = False

    @property
    def worth(self) -> float:
        """Points for each coordinate that it uses, when it shares one point with the others."""
        return (self.points - 1) / (sum(self.shape) - len(self.shape))


def _stored(step: Step) -> Atom:
    return Atom(step.network.shape, step.value, lambda: step, step.value > _CHEAP_POINTS)


@cache
def stored_atoms() -> list[Atom]:
    """The records, and the two unit vectors of one mode, which take up any coordinate that is left."""
    pair = CrossInterpolation().apply(Family("rank-one", (2,), ()).network, "vc-indices")
    own = [each.step for each in records() if each.format.name == "rank-one" and each.inputs == "factors"]
    return list(map(_stored, (pair, *own)))
