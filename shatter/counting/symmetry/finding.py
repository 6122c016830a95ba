"""From vectors to their proved symmetries, in a small share of the time of a count without them."""

import functools
import time
from collections.abc import Callable, Sequence

import numpy as np

from shatter.counting.symmetry.angles import isotropic, some_look_alike
from shatter.counting.symmetry.coordinates import as_doubles
from shatter.counting.symmetry.group import MOST_VECTORS, Group
from shatter.counting.symmetry.proof import SymmetryCheck
from shatter.counting.symmetry.search import find_group
from shatter.counting.vectors import Coordinates, as_rational, echelon
from shatter.counting.walk.walker import ModularVectors
from shatter.runtime.apart import elimination_work
from shatter.runtime.stopping import Stop

_MOST_STEPS = 5000
_STEP_SECONDS = 1e-4
_MOST_WORK = 3 * 10**7  # of the first exact elimination; past it, the change of coordinates takes seconds


def find_symmetries(
    vectors: Sequence[Coordinates], residues: Callable[[], ModularVectors], seconds: float, stop: Stop
) -> Group | None:
    """Symmetries of essential vectors, as far as about so many seconds allow; None if none is found.

    `residues()` are of vectors whose subsets have the same ranks, and each generator is proved on those.
    """
    if len(vectors) > MOST_VECTORS or elimination_work(as_rational(vectors), exact=True) > _MOST_WORK:
        return None

    def pivots(order: np.ndarray) -> list[int]:
        return [row[0] for row in echelon(list(zip(*(vectors[i] for i in order))), exact=False)]

    units = isotropic(as_doubles(vectors), pivots, min(_MOST_STEPS, int(seconds / _STEP_SECONDS)))
    if units is None or not some_look_alike(units):
        return None

    @functools.cache
    def check() -> SymmetryCheck:
        return SymmetryCheck(residues().modulo(residues().primes), residues().primes)

    def holds(images: np.ndarray) -> bool:
        return check()(images)

    until = time.thread_time() + seconds
    group = find_group(units, holds, lambda: time.thread_time() < until and not stop.due())
    return group if group.order > 1 else None
