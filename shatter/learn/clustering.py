"""The clusterings of Seddik et al. (2023). Neither centres the data: the clusters lie about +M and −M."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin

from shatter.learn.estimator import TensorEstimator
from shatter.learn.rank_one import RankOneFit, fit_rank_one, outer


class OneClusterWarning(UserWarning):
    """Every sample was put in the same cluster."""


def _oriented(fit: RankOneFit) -> RankOneFit:
    """The same fit, with the largest entry of its first factor positive, so that labels are repeatable."""
    first, second, *rest = fit.factors
    sign = math.copysign(1.0, first[np.abs(first).argmax()])
    return replace(fit, factors=(sign * first, sign * second, *rest))


class _SignClustering(ClusterMixin, TensorEstimator):
    def _split(self, rows: np.ndarray, modes: Sequence[int], restarts: int) -> Self:
        self.rank_one_ = _oriented(fit_rank_one(rows.reshape(len(rows), *modes), restarts=restarts))
        self.weight_ = outer(self.rank_one_.factors[1:]).reshape(self.shape_)
        # The sample factor once more from the final weight, so that `predict` agrees with `labels_`.
        projections = rows @ self.weight_.ravel()
        self.scores_ = projections / (self.rank_one_.value or 1.0) * math.sqrt(len(rows))
        self.labels_ = (projections < 0).astype(int)
        if not self.labels_.any():
            message = "all samples fell in one cluster: the method splits by sign, so centre the data first"
            warnings.warn(message, OneClusterWarning, stacklevel=3)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The cluster of each sample: 1 where ⟨weight_, X_i⟩ is negative, otherwise 0."""
        return (self._rows(X) @ self.weight_.ravel() < 0).astype(int)


class LinearClustering(_SignClustering):
    """Two clusters, by the signs of the leading left singular vector of the flattened samples.

    `scores_` is sqrt(n) times that vector, and `labels_` is 1 where it is negative, otherwise 0. `weight_` is
    the right singular vector in the shape of a sample, and `rank_one_` is the whole fit.

    >>> LinearClustering().fit_predict([[3, 1], [-2, -1], [2, 0]]).tolist()
    [0, 1, 0]
    """

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Cluster samples X of shape (n, p_1, …, p_k). y is ignored."""
        rows = self._training_rows(X)
        return self._split(rows, rows.shape[1:], 0)


class TensorClustering(_SignClustering):
    """Two clusters, by the signs of the sample factor of the best rank-one fit of all the data.

    A start has failed if its fitted value is one that noise alone could reach; up to `restarts` others are
    then tried. `rank_one_.detected` is False if all failed. `shape` is the shape of a sample, needed only if
    X comes as flat rows. The attributes are those of `LinearClustering`.

    >>> TensorClustering((2, 2)).fit_predict([[3, 1, 3, 1], [-2, -1, -2, 0]]).tolist()
    [0, 1]
    """

    def __init__(self, shape: Sequence[int] | None = None, *, restarts: int = 8) -> None:
        self.shape = shape
        self.restarts = restarts

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Cluster samples X of shape (n, p_1, …, p_k), or flat rows. y is ignored."""
        rows = self._training_rows(X, shape=self.shape)
        return self._split(rows, self.shape_, self.restarts)
