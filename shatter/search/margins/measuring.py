"""The margin that exact cores have, and the ceiling that no tensor can pass."""

import contextlib
import math
from collections.abc import Iterator

import numpy as np

from shatter.checker.evaluator import Evaluator
from shatter.inputs.core_values import Cores
from shatter.model.arithmetic import chunks
from shatter.model.blas import one_thread
from shatter.model.doubles import error_bound
from shatter.model.errors import LimitError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.numerics import near_dependence
from shatter.numerics.environments import points_at_once
from shatter.numerics.lapack import Doubles
from shatter.search.margins.model import Labelled, Model

_MOST_PARAMETERS = 2 * 10**7
_NOISE = 2.0**-50  # a few roundings
_AGREEMENT = 1e-3  # of log₂ of a size, with and without that noise
_RECHECKED = 32  # points of least margin
_LONG_CHAIN = 50  # cores
_ALIKE_BITS = 24
_CEILING_POINTS = 1000  # The solver's time is cubic in these.


def _models(network: Network, points: Points, signs: np.ndarray, cores: Cores) -> Iterator[Model]:
    size = points_at_once(network, points)
    for part in chunks(len(points), size):
        some = points if size >= len(points) else points.take(range(len(points))[part])
        yield Model(network, Labelled(some, signs[part]), *cores.scaled)


def _exact_sizes(cores: Cores, labelled: Labelled, log_norm: float) -> Doubles:
    """log₂ of each point's margin, from its exact value."""
    points = labelled.points
    evaluator = Evaluator(cores.network, points)
    layout = cores.network.layout
    gaps = evaluator.values(cores.theta) - evaluator.thresholds(cores.denominator)
    below = layout.degree * math.log2(cores.denominator) + math.log2(layout.constant_denominator)
    sizes = [
        math.log2(abs(int(gap)) * scale.denominator) - math.log2(scale.numerator) - below
        for gap, scale in zip(gaps, points.integral.scales)
    ]
    return sizes - np.logaddexp2(log_norm + labelled.log_norms, labelled.log_thresholds)


def _log_margins(cores: Cores, points: Points, signs: np.ndarray) -> Doubles | None:
    network = cores.network
    theta, scale = cores.scaled
    log_norm = None
    found = []
    for model in _models(network, points, signs, cores):
        log_norm = model.log_norm() if log_norm is None else log_norm
        sides, sizes = model.margins(log_norm)
        found.append(np.where(sides > 0, sizes, -np.inf))
    assert log_norm is not None
    sizes = np.concatenate(found)

    # A second pass over a long chain is slow. If its least values are alike in size, they are hardly noise,
    # since all have the right sign.
    lowest = np.argpartition(sizes, min(_RECHECKED, len(sizes) - 1))[:_RECHECKED]
    are_alike = len(lowest) == _RECHECKED and np.ptp(sizes[lowest]) < _ALIKE_BITS
    if are_alike and len(network.cores) > _LONG_CHAIN:
        return sizes

    # Whatever a little noise in the cores changes has been lost in rounding.
    noisy = theta * (1 + _NOISE * np.cos(np.arange(len(theta)) ** 2.0))
    again = Model(network, Labelled(points.take(lowest), signs[lowest]), noisy, scale)
    if not np.isclose(again.log_norm(), log_norm, 0.0, _AGREEMENT):
        return None
    if (np.abs(again.margins(log_norm)[1] - sizes[lowest]) < _AGREEMENT).all():
        return sizes
    return _exact_sizes(cores, Labelled(points, signs), log_norm + scale)


def log_margins(cores: Cores, points: Points, signs: np.ndarray) -> Doubles | None:
    """log₂ of each point's margin, for cores that give the points these signs.

    None if ‖W‖ is too costly or is lost in rounding, or the points are past the range of doubles.
    """
    if cores.network.parameters <= _MOST_PARAMETERS:
        with np.errstate(all="ignore"), one_thread(), contextlib.suppress(LimitError):
            found = _log_margins(cores, points, signs)
            return found if found is not None and np.isfinite(found).all() else None
    return None


def _signed_gram(labelled: Labelled) -> Doubles:
    """The inner products of the unit points, each times its sign."""
    gram = np.outer(labelled.signs, labelled.signs).astype(float)
    if labelled.points.kind == "indices":
        for column in labelled.points.numbers.T:
            gram *= column[:, None] == column
        return gram
    return gram * near_dependence.gram(labelled.blocks)


def _ceiling_on(labelled: Labelled) -> float:
    """Take unit points, with their thresholds scaled alike, and any weights c ≥ 0. Summing the margins gives

        margin × (‖W‖ Σ c_i + Σ c_i |t_i|) ≤ ‖W‖ ‖Σ c_i s_i X_i‖ − Σ c_i s_i t_i.

    So the margin is at most the larger of ‖Σ c_i s_i X_i‖ / Σ c_i and −Σ c_i s_i t_i / Σ c_i |t_i|. The
    solver only proposes c, so the bound holds even if it does not converge.
    """
    import cvxpy as cp

    from shatter.search.margins.programme import solve_with_cvxpy

    gram = _signed_gram(labelled)
    k = len(gram)
    sizes = labelled.log_thresholds - labelled.log_norms
    sizes = np.exp2(sizes - sizes.max()) if labelled.thresholds.any() else np.zeros(k)
    levels = labelled.signs * np.sign(labelled.thresholds) * sizes
    if not np.isfinite(gram.sum() + sizes.sum()):
        return 1.0
    weights = cp.Variable(k, nonneg=True)
    # Weights of mean 1 keep a small ceiling well above the solver's tolerance.
    constraints = [cp.sum(weights) == k, *([levels @ weights >= 0] if levels.any() else [])]
    solve_with_cvxpy(cp.quad_form(weights, gram, assume_PSD=True), constraints)
    c = np.ones(k) if weights.value is None else np.maximum(weights.value, 0.0)
    c /= c.sum()
    rounding = error_bound(2 * k + 8 * labelled.points.numbers.shape[1], 1.0)
    bound = math.sqrt(max(c @ gram @ c, 0.0) + rounding)
    if levels.any():
        bound = max(bound, -(c @ levels) / (c @ sizes) + math.sqrt(rounding)) if c @ sizes else 1.0
    return min(float(bound), 1.0)


def ceiling(points: Points, signs: np.ndarray, margins: Doubles | None) -> float:
    """A margin that no tensor passes. Of many points, only those with the least `margins` are used."""
    if points.kind == "indices" and not points.has_thresholds:
        # Different entries are orthogonal.
        return min(math.nextafter(math.nextafter(len(np.unique(points.numbers, axis=0)) ** -0.5, 2), 2), 1.0)
    rows = (np.arange(len(points)) if margins is None else np.argsort(margins))[:_CEILING_POINTS]
    with np.errstate(all="ignore"), one_thread():
        return _ceiling_on(Labelled(points.take(rows), signs[rows]))
