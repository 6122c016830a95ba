"""The measure of effort. Everything is priced in solver steps by a model, so no result depends on a clock."""

from dataclasses import dataclass, field

import numpy as np

from shatter.model.network import Network
from shatter.model.points import Points
from shatter.numerics.tape import tape_for
from shatter.runtime.stopping import Stop


@dataclass(frozen=True)
class Prices:
    """Modelled seconds for a Gauss-Newton step, and to check a `leaf` in integers or a `box` in doubles."""

    step: float
    leaf: float
    box: float

    @staticmethod
    def of(network: Network, points: Points) -> "Prices":
        k, n = len(points), network.parameters
        products = k * len(tape_for(network, points.kind == "dense").steps)
        step = 2e-6 + 4.5e-10 * products + 3e-11 * k * k * n + 1.5e-11 * k**3
        leaf = 6e-4 + 5e-7 * products + 6e-9 * k * n * min(k, n)
        box = 5e-4 + 3e-8 * products + 3e-10 * k * n * min(k, n)
        return Prices(step, leaf, box)

    def steps(self, seconds: float) -> int:
        """How many solver steps these modelled seconds pay for; at least one."""
        return max(1, round(seconds / self.step))


@dataclass
class Effort:
    """One subtree's random stream, the steps that it has spent, and when it must stop.

    Each `level` above 0 tries a stubborn node eight times as hard. `past_limits` says that some proposal's
    numbers were too long to check.
    """

    rng: np.random.Generator
    stop: Stop
    level: int = 0
    spent: int = 0
    past_limits: bool = False

    def limit_to(self, steps: int | None) -> None:
        """Make the stop fall due as well once so many steps are spent. None sets no limit."""
        if steps is not None:
            self.stop = _Ration(outer=self.stop, effort=self, steps=steps)


@dataclass(kw_only=True)
class _Ration(Stop):
    outer: Stop
    effort: Effort = field(repr=False)
    steps: int

    def due(self) -> bool:
        return self.outer.due() or self.effort.spent >= self.steps
