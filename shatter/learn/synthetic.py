"""The data of Seddik et al. (2023): a rank-one signal with a sign per class, in standard normal noise."""

import math
from collections.abc import Sequence

import numpy as np

from shatter.learn.rank_one import outer
from shatter.learn.settings import require_number, require_shape
from shatter.model.limits import require_entries
from shatter.runtime.arguments import whole_number


def draw_samples(signal: np.ndarray, samples: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Tensors y_i · signal + noise, and their labels y_i = ±1, balanced and in random order."""
    labels = rng.permutation(np.resize([-1, 1], samples))
    tensors = rng.standard_normal((samples, *signal.shape))
    tensors += signal
    tensors[labels < 0] *= -1
    return tensors, labels


def rank_one_data(
    shape: Sequence[int], samples: int, norm: float, *, seed: int | np.random.Generator = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(X, y, M): X[i] = y[i] M + standard normal noise, for a random rank-one tensor M of this norm.

    >>> X, y, M = rank_one_data((3, 4), 10, 2.0)
    >>> X.shape, int(y.sum()), M.shape
    ((10, 3, 4), 0, (3, 4))
    """
    shape, samples = require_shape(shape), whole_number("the number of samples", samples)
    require_entries(samples * math.prod(shape))
    if not isinstance(seed, np.random.Generator):
        seed = whole_number("the seed", seed, 0)
    rng = np.random.default_rng(seed)
    direction = outer([rng.standard_normal(size) for size in shape]).reshape(shape)
    signal = require_number("the norm", norm, zero=True) * (direction / np.linalg.norm(direction))
    return *draw_samples(signal, samples, rng), signal
