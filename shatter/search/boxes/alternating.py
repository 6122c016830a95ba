"""The last resort for a stubborn pattern: the sweeps that widen a margin, from a random start."""

import contextlib

import numpy as np

from shatter.model.errors import LimitError
from shatter.search.boxes.fitting import Fitter
from shatter.search.effort import Effort
from shatter.search.margins.sweeps import ever_wider

_STEPS = 24
_STEP_SECONDS = 2e-3  # modelled


def alternate(fitter: Fitter, signs: np.ndarray, effort: Effort) -> np.ndarray | None:
    """A state with the fixed signs, or None."""
    fixed = np.flatnonzero(signs)
    if not len(fixed):
        return None
    state = fitter.start(effort)
    theta = state[:-1].copy()
    start = theta, fitter.absorb_scale(state, theta)
    effort.spent += fitter.prices.steps(_STEP_SECONDS * _STEPS)
    sweeps = ever_wider(fitter.network, fitter.points.take(fixed), signs[fixed], start, effort.stop, _STEPS)
    with contextlib.suppress(LimitError):
        for _, (theta, exponent) in sweeps:
            return np.append(theta, np.ldexp(1.0, np.clip(fitter.exponent - exponent, -400, 400)))
    return None
