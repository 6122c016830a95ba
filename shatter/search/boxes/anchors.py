"""Starts for a box on indices at which the tensor has not collapsed.

The cheapest way to zero many entries is to zero all those that share some index values. Their gradients are
then dependent, and there is no box. *Anchors* are random other entries that are held clear of zero.
"""

import numpy as np

from shatter.model.errors import LimitError
from shatter.model.points import Points
from shatter.search.boxes.fitting import Fitter
from shatter.search.boxes.newton import IGNORED
from shatter.search.effort import Effort


def anchored_start(fitter: Fitter, roles: np.ndarray, most: int, effort: Effort) -> np.ndarray | None:
    """A state with `most` of the free points at zero. The fixed points are clear of it, on either side."""
    points, k = fitter.points, len(roles)
    drawn = effort.rng.integers(points.shape, size=(4 * most, len(points.shape)))
    own = set(map(np.ndarray.tobytes, points.rows))
    others = {row.tobytes(): row for row in drawn if row.tobytes() not in own}
    rows = np.vstack([points.rows, *list(others.values())[: 3 * most // 2]])
    try:
        wider = Fitter(fitter.network, Points("indices", points.shape, rows, (0,) * len(rows)))
    except LimitError:
        return None
    distance = wider.distances(state := wider.start(effort))[0]
    held = np.where(distance < 0, -1, 1).astype(np.int8)
    held[:k] = np.where(np.abs(roles) == 1, held[:k], roles)
    held[k:][np.abs(distance[k:]) < np.median(np.abs(distance))] = IGNORED
    return None if wider.settle(state, held, most, effort) is None else state
