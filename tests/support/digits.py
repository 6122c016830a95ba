"""Handwritten digits as points."""

from functools import cache

import numpy as np


@cache
def digits():
    from sklearn.datasets import load_digits

    angles = load_digits().data * np.pi / 32
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)
