"""Atoms, the sets of product inputs that a rank-one tensor shatters: records, and random orders."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from shatter.capacity.proving.bisection import bracket
from shatter.capacity.stored_records import records
from shatter.checker.lemmas.foundations import CrossInterpolation
from shatter.checker.lemmas.random_orders import RandomOrders, enough_patterns
from shatter.checker.lemmas.step import Step
from shatter.networks.families import Family

LARGEST_MODE = 10**9
FEWEST_MODES = 7
"""With fewer, random orders are no match for the records."""
_CHEAP_POINTS = 28
_SHARES = np.concatenate([np.geomspace(1e-12, 0.02, 40), np.linspace(0.025, 0.5, 120)])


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


def _log_gamma(x: np.ndarray | float) -> np.ndarray:
    """Stirling's series, good to 0.01 from x = 1/2."""
    return (x - 0.5) * np.log(x) - x + 0.9189385 + 1 / (12 * x)


def _seems_enough(n: int, sizes: Counter[int], flips: int) -> bool:
    """`enough_patterns` in doubles, from a sample of the terms of S."""
    s = np.arange(1.0, n // 2 + 1) if n < 400 else np.unique(np.ceil(_SHARES * (n - 1)))
    logs = _log_gamma(n + 1.0) - _log_gamma(2 * s + 1) - _log_gamma(n - 2 * s + 1)
    halves, counts = np.array([*sizes], float)[:, None] - 0.5, np.array([*sizes.values()], float)
    logs += counts @ (_log_gamma(s + 0.5) - 0.5723649 - _log_gamma(s + halves) + _log_gamma(halves))
    total = np.logaddexp.reduce(logs + np.log(np.minimum(np.diff(s, prepend=0.0), np.sqrt(n))))
    return bool(np.logaddexp(0.0, -total) > n * math.log(2) / 2**flips)


def _largest(holds: Callable[[int], bool], guess: int, step: int) -> int:
    """The last n ≥ 1 that `holds`, to a part in a million, looking from `guess` in strides from `step` up."""
    low, high, rising = guess, guess, holds(guess)
    while holds(probe := high + step if rising else max(1, low - step)) == rising and probe > 1:
        low, high, step = probe, probe, 2 * step
    low, high = (high, probe) if rising else (probe, low)
    return bracket(holds, low, high, 10**6)[0]


@lru_cache(maxsize=4096)
def _random_orders(shape: tuple[int, ...], flips: int) -> Atom:
    sizes, start = Counter(shape), sum(shape)
    guess = _largest(lambda n: n < 2 or _seems_enough(n, sizes, flips), 2 * start, start)

    @cache
    def prove() -> Step:
        points = _largest(lambda n: enough_patterns(n, shape, flips), guess, 1 + guess // 10**5)
        return RandomOrders(points, flips).apply(
            Family("rank-one", shape + (2,) * flips, ()).network, "vc-factors"
        )

    return Atom(shape + (2,) * flips, guess, prove)


def random_atom(shape: tuple[int, ...]) -> Atom:
    """The best atom of random orders for modes of this shape, largest first. The last few become flips."""

    def with_flips(flips: int) -> Atom:
        return _random_orders(shape[: len(shape) - flips], flips)

    flips = max(1, min(len(shape) // 2, sum(shape).bit_length() - 2))
    for change in (-1, 1):
        while (
            0 < flips + change < len(shape) and with_flips(flips + change).points > with_flips(flips).points
        ):
            flips += change
    return with_flips(flips)
