"""Predicted errors on rank-one data, in the limit of large dimensions.

The data are X_i = y_i M + Z_i: labels y_i = ±1, a rank-one tensor M of norm m, standard normal noise. Each of
the four methods is the best rank-one fit of some array "signal of norm t = m sqrt(n), plus standard noise",
and they differ only in that array's mode sizes n_1 … n_d. With R_i = sqrt(S² + 4 n_i), factor i of the fit
has cosine q_i = sqrt(2S/(S + R_i)) with the truth, where S is the largest root of S = t Π q_i(S).
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from scipy.optimize import brentq

from shatter.learn.settings import require_number, require_shape
from shatter.model.errors import InputError, LimitError
from shatter.runtime.arguments import whole_number

METHODS = ("flat ridge", "tensor ridge", "linear clustering", "tensor clustering")
_LARGEST = 10**100


@dataclass(frozen=True)
class Prediction:
    """What theory says of one method. Both thresholds are values of the norm m.

    `error` is 1/2 up to `threshold`. Between that and `start_threshold` it describes a best fit that a
    spectral start usually misses. A sample of class ±1 gets a normal score with mean ±`score_mean` and
    standard deviation `score_deviation`; in a clustering, the score is sqrt(n) times the unit vector's entry.
    `fitted_value` and `noise_edge` are the value of the unscaled fit with and without the signal.
    """

    method: str
    error: float
    threshold: float
    start_threshold: float
    score_mean: float
    score_deviation: float
    fitted_value: float
    noise_edge: float

    def __str__(self) -> str:
        transition = f"transition at norm {self.threshold:.3f}" if self.threshold else "no transition"
        return f"{self.method}: error {100 * self.error:.4g}%, {transition}"

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def normal_tail(x: float) -> float:
    """Q(x), the chance that a standard normal variable exceeds x."""
    return math.erfc(x / math.sqrt(2)) / 2


def _root(function: Callable[[float], float], low: float, high: float) -> float:
    return float(brentq(function, low, high, xtol=1e-300, rtol=1e-14, maxiter=2000))


def _radius(s: float, size: int) -> float:
    return math.sqrt(s * s + 4 * size)


def _cosine(s: float, size: int) -> float:
    return math.sqrt(2 * s / (s + _radius(s, size)))


def _strength(s: float, sizes: Sequence[int]) -> float:
    """The t that S solves, S/Π q_i, written so that it is also right at S = 0 for one or two modes."""
    if s == 0:
        return 0.0 if len(sizes) == 1 else float(math.prod(sizes)) ** 0.25
    return s / math.prod(_cosine(s, size) for size in sizes)


def _critical(sizes: Sequence[int]) -> float:
    """The S at which the strength is least. No weaker signal has a root."""
    order = len(sizes)
    if order <= 2:
        return 0.0
    return _root(
        lambda s: sum(s / _radius(s, size) for size in sizes) - (order - 2), 0, math.sqrt(order * max(sizes))
    )


def _fitted_value(s: float, sizes: Sequence[int]) -> float:
    return s + sum(2 * size / (_radius(s, size) + s) for size in sizes)


def noise_edge(sizes: Sequence[int]) -> float:
    """The largest fitted value to expect from standard normal noise with these mode sizes."""
    return _fitted_value(_critical(sizes), sizes)


def _solve(strength: float, sizes: Sequence[int]) -> float:
    """The informative root S, or 0 below the transition."""
    critical = _critical(sizes)
    if strength <= _strength(critical, sizes):
        return 0.0
    return _root(lambda s: _strength(s, sizes) - strength, critical, strength)


def predicted_error(method: str, shape: Sequence[int], samples: int, norm: float) -> Prediction:
    """The error of one of `METHODS` on `samples` tensors of this shape, whose signal has this norm.

    It is Q(m Π q_j), over the feature modes only. The ridge methods have an infinite penalty.

    >>> print(predicted_error("tensor ridge", (15, 30, 20), 200, 3))
    tensor ridge: error 0.1613%, transition at norm 0.648
    """
    if not isinstance(method, str) or method not in METHODS:
        raise InputError(f"the method must be one of {', '.join(METHODS)}; got {method!r}")
    shape = require_shape(shape)
    samples = whole_number("the number of samples", samples)
    norm = require_number("the norm", norm, zero=True)
    if math.prod(shape) * samples > _LARGEST or norm > _LARGEST:
        raise LimitError("predictions are limited to 1e100 entries in all, and to a norm of 1e100")
    # A mode of size 1 has nothing to estimate, and the limit would count it as if it had.
    features = [size for size in shape if size > 1] if method.startswith("tensor") else [math.prod(shape)]
    features = features or [1]
    clustering = method.endswith("clustering")
    sizes = [*features, samples] if clustering else features

    s, critical = _solve(norm * math.sqrt(samples), sizes), _critical(sizes)
    margin = norm * math.prod(_cosine(s, size) for size in features)
    value = _fitted_value(max(s, critical), sizes)
    deviation = 1 / math.hypot(1, margin) if clustering else value / math.sqrt(sum(shape))
    threshold = _strength(critical, sizes)
    spectral = float(math.prod(sizes)) ** 0.25 if len(sizes) > 2 else 0.0
    return Prediction(
        method=method,
        error=normal_tail(margin),
        threshold=threshold / math.sqrt(samples),
        start_threshold=max(threshold, spectral) / math.sqrt(samples),
        score_mean=margin * deviation,
        score_deviation=deviation,
        fitted_value=value,
        noise_edge=_fitted_value(critical, sizes),
    )
