"""The last resort for a stubborn pattern: the best margin that one core can give, core after core."""

import warnings

import numpy as np

from shatter.search.boxes.fitting import Fitter
from shatter.search.effort import Effort

_SWEEPS = 6
_SOLVE_SECONDS = 2e-3


def alternate(fitter: Fitter, signs: np.ndarray, effort: Effort) -> np.ndarray | None:
    """A state with the fixed signs, or None.

    With the other cores held, the values are linear in an untied one, so each step is a linear programme.
    It minimises the margins' shortfall, and keeps the core's component along its old self, lest it vanish.
    """
    import cvxpy as cp

    fixed, state = np.flatnonzero(signs), fitter.start(effort)
    for part in [span for span, cores in fitter.network.layout.free if len(cores) == 1] * _SWEEPS:
        distance, jacobian = fitter.distances(state)
        if (distance[fixed] * signs[fixed] > 1e-9).all():
            return state
        if effort.stop.due():
            break
        effort.spent += fitter.prices.steps(_SOLVE_SECONDS)
        slopes, now = jacobian[fixed, part] * signs[fixed, None], distance[fixed] * signs[fixed]
        entries, scale = cp.Variable(slopes.shape[1]), cp.Variable()
        # What is left of a margin without this core is its threshold, which τ scales.
        margins = slopes @ entries + scale * (now - slopes @ state[part])
        weights = effort.rng.uniform(0.5, 1.5, len(fixed))
        limits = [
            entries @ state[part] == state[part] @ state[part],
            cp.abs(entries) <= 1e3,
            scale >= 0.1,
            scale <= 10,
        ]
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # that a solution may be inaccurate: it is only a proposal
                cp.Problem(cp.Minimize(weights @ cp.pos(0.01 - margins)), limits).solve(cp.CLARABEL)
        except cp.SolverError:
            break
        if entries.value is None:
            break
        state[part], state[-1] = entries.value, state[-1] * scale.value
    return None
