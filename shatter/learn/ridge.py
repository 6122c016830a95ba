"""The two supervised methods of Seddik et al. (2023). Neither centres the data or has an intercept."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model import ridge_regression

from shatter.learn.estimator import BinaryClassifier
from shatter.learn.rank_one import fit_rank_one
from shatter.learn.settings import require_number
from shatter.numerics import lapack


def _ridge_weight(rows: np.ndarray, signs: np.ndarray, penalty: float, shape: Sequence[int]) -> np.ndarray:
    penalty = require_number("the penalty", penalty, zero=True, infinite=True)
    if penalty == math.inf:
        weight = signs @ rows / math.sqrt(len(rows) * sum(shape))
    elif penalty == 0:
        weight = lapack.least_squares(rows, signs)
    else:
        weight = ridge_regression(rows, signs, penalty)
    return weight.reshape(shape)


class _Ridge(BinaryClassifier):
    weight_: np.ndarray

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """⟨weight_, X_i⟩ for each sample."""
        return self._rows(X) @ self.weight_.ravel()


class FlatRidge(_Ridge):
    """Ridge regression of the labels ±1 on the flattened samples.

    `weight_` minimises |y − Xw|² + penalty·|w|², and has the shape of a sample. As the penalty grows, its
    direction tends to that of Σ y_i X_i; an infinite penalty gives Σ y_i X_i / sqrt(n (p_1 + … + p_k)).

    >>> FlatRidge().fit([[-1, 0], [2, 1]], ["a", "b"]).predict([[3, 0]]).tolist()
    ['b']
    """

    def __init__(self, penalty: float = math.inf) -> None:
        self.penalty = penalty

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to samples X of shape (n, p_1, …, p_k), from two classes."""
        rows, labels = self._training_rows(X, y)
        self.weight_ = _ridge_weight(rows, self._signs(labels), self.penalty, self.shape_)
        return self


class TensorRidge(_Ridge):
    """`FlatRidge` with its weight replaced by the best rank-one fit, which is kept as `rank_one_`.

    `shape` is the shape of a sample, needed only if X comes as flat rows. `restarts` is as in `fit_rank_one`.

    >>> X = [[[1, 2], [2, 4]], [[-1, -2], [-2, -5]]]
    >>> TensorRidge().fit(X, [1, 0]).predict(X).tolist()
    [1, 0]
    """

    def __init__(
        self, shape: Sequence[int] | None = None, *, penalty: float = math.inf, restarts: int = 8
    ) -> None:
        self.shape = shape
        self.penalty = penalty
        self.restarts = restarts

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to samples X of shape (n, p_1, …, p_k), or flat rows, from two classes."""
        rows, labels = self._training_rows(X, y, self.shape)
        flat = _ridge_weight(rows, self._signs(labels), self.penalty, self.shape_)
        self.rank_one_ = fit_rank_one(flat, restarts=self.restarts)
        self.weight_ = self.rank_one_.tensor()
        return self
