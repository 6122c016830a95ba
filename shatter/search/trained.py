"""Cores for labels from the classifier's training, which scales to far more points than Gauss-Newton."""

import numpy as np

from shatter.checker.rules.box import Box
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.numerics.tape import tape_for
from shatter.numerics.training import Descent, product_values, train
from shatter.numerics.training_start import starting_point
from shatter.runtime.stopping import Stop
from shatter.search.boxes.preconditioning import unit_rows

_RATE, _BATCH = 0.3, 32
_FIRST_EPOCHS, _GROWTH = 30, 5
_PRODUCT_SECONDS, _POINT_SECONDS = 8e-10, 2e-7  # modelled, for one epoch: for each product, and each point
_MOST_WRONG = 0.3  # share of the labels after a long run, past which a longer one is not worth trying
_LONG, _LONGEST = 100, 5000  # epochs


def trained_box(
    network: Network, points: Points, pattern: np.ndarray, seconds: float, seed: int, stop: Stop
) -> Box | None:
    """A proposal with no free points, from ever longer runs within these modelled seconds.

    The points must be factors at zero thresholds.
    """
    rng, signs, epochs = np.random.default_rng(seed), pattern.astype(float), _FIRST_EPOCHS
    # Dividing a vector by its length changes no sign, and takes out its unit.
    blocks = (points.numbers[:, span] for span in points.spans)
    rows = np.hstack([unit_rows(block) for block in blocks])
    epoch = len(rows) * (_POINT_SECONDS + _PRODUCT_SECONDS * len(tape_for(network, False).steps))
    while (seconds := seconds - epochs * epoch) > 0 and not stop.due():
        theta, scales = starting_point(network, False, rows, rng)
        train(network, False, theta, rows, signs, Descent(_RATE * scales, epochs, _BATCH, True), rng, stop)
        wrong = np.mean(signs * product_values(network, theta, rows) <= 0)
        for bits in range(8, 48, 4) if not wrong else ():
            whole = np.rint(np.ldexp(theta, bits))
            if (signs * product_values(network, np.ldexp(whole, -bits), rows) > 0).all():
                integers = np.array(list(map(int, whole)), object)
                return Box(Vector.of(integers), Vector.of(integers[:0]))
        if epochs >= _LONGEST or (epochs > _LONG and wrong > _MOST_WRONG):
            break
        epochs *= _GROWTH
    return None
