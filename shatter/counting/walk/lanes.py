"""Why a walk modulo primes is exact.

Vectors that differ modulo p are not parallel over the rationals. Vectors that agree are parallel if certain
minors vanish, and these are multiples of p. If p exceeds a bound on every minor, that settles it (`TRUST`).
Otherwise the merge is repeated in *lanes* modulo further primes, whose product with p exceeds the bound
(`CONFIRM`). A zero divisor, or a lane that disagrees, ends the walk as `UNLUCKY`.
"""

import numpy as np

from shatter.counting.walk.levels import Levels
from shatter.counting.walk.modular import cross
from shatter.runtime.kernels import kernel


@kernel
def confirm_merges(levels: Levels, level: int, merges: int) -> bool:
    """Whether each listed merge holds modulo every other prime too.

    A merge is two rows of one level and the pivot of that level modulo which they should be parallel. The
    lanes are eliminated without division, which is valid as long as no leading coordinate is zero.
    """
    lanes, lifted, moduli, rank = levels.lanes, levels.lifted, levels.moduli, len(levels.first)
    for merge in range(merges):
        for k in range(3):
            row = levels.merges[merge, k]
            if not (lifted[level, row] or _lift(levels, level, row)):
                return False
        a, b, i = levels.merges[merge, 0], levels.merges[merge, 1], levels.merges[merge, 2]
        for lane in range(len(moduli) - 1):
            p, twist = moduli[lane + 1, 0], moduli[lane + 1, 1]
            lead, a_lead, b_lead = (
                lanes[level, i, lane, 0],
                lanes[level, a, lane, 0],
                lanes[level, b, lane, 0],
            )
            a_first = b_first = np.int64(0)
            for c in range(1, rank + 1 - level):
                x = cross(lanes[level, a, lane, c], lead, lanes[level, i, lane, c], a_lead, p, twist)
                y = cross(lanes[level, b, lane, c], lead, lanes[level, i, lane, c], b_lead, p, twist)
                if c == 1:
                    a_first, b_first = x, y
                elif a_first == 0 or cross(x, b_first, y, a_first, p, twist):
                    return False
    return True


@kernel
def _lift(levels: Levels, target_level: int, target: int) -> bool:
    """Bring a row's lanes up to date, ancestors first. False if a leading coordinate is zero in a lane."""
    lanes, lifted, moduli, source, pivot = (
        levels.lanes,
        levels.lifted,
        levels.moduli,
        levels.source,
        levels.pivot,
    )
    level, row = target_level, target
    while not lifted[target_level, target]:
        j, i = source[level, row], pivot[level, row]
        if not (lifted[level - 1, j] and lifted[level - 1, i]):
            level, row = level - 1, (i if lifted[level - 1, j] else j)
            continue
        for lane in range(len(moduli) - 1):
            p, twist = moduli[lane + 1, 0], moduli[lane + 1, 1]
            lead, pivot_lead = lanes[level - 1, j, lane, 0], lanes[level - 1, i, lane, 0]
            for c in range(len(lanes) + 1 - level):
                entry, pivot_entry = lanes[level - 1, j, lane, c + 1], lanes[level - 1, i, lane, c + 1]
                lanes[level, row, lane, c] = cross(entry, pivot_lead, pivot_entry, lead, p, twist)
            if lanes[level, row, lane, 0] == 0:
                return False
        lifted[level, row] = True
        level, row = target_level, target
    return True
