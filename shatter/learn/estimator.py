"""What the estimators share: samples that are tensors, and their classes."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from shatter.inputs.arrays import real_array, require_unmasked
from shatter.learn.settings import require_shape
from shatter.model.errors import InputError


def _flattened(X: Any) -> tuple[Any, tuple[int, ...] | None]:
    """X with one row per sample, and the samples' shape if they had several axes."""
    if issparse(X):
        return X, None
    array = real_array(X, "X")
    if array.ndim <= 2:
        return X, None
    return array.reshape(len(array), math.prod(array.shape[1:])), array.shape[1:]


class TensorEstimator(BaseEstimator):
    """Takes X as (samples, p_1, …, p_k), or as rows that are those tensors flattened in C order."""

    def _training_rows(self, X: ArrayLike, y: Any = "no_validation", shape: Any = None) -> Any:
        """Validate as `validate_data` does, and set `shape_` to the shape of one sample."""
        rows, found = _flattened(X)
        require_unmasked(y, "y")
        validated = validate_data(self, rows, y, dtype=np.float64, order="C")
        self.shape_ = (found or (self.n_features_in_,)) if shape is None else require_shape(shape)
        self._require_shape(found)
        return validated

    def _rows(self, X: ArrayLike) -> np.ndarray:
        """Validate samples for a fitted estimator."""
        check_is_fitted(self)
        rows, found = _flattened(X)
        rows = validate_data(self, rows, dtype=np.float64, order="C", reset=False)
        self._require_shape(found)
        return rows

    def _require_shape(self, found: tuple[int, ...] | None) -> None:
        # Transposed samples have the right number of entries, so the count alone is not enough.
        transposed = found is not None and len(self.shape_) > 1 and found != self.shape_
        if transposed or math.prod(self.shape_) != self.n_features_in_:
            raise InputError(f"samples must have shape {self.shape_}, got {found or (self.n_features_in_,)}")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


class TensorClassifier(ClassifierMixin, TensorEstimator):
    """With two classes, a positive `decision_function` means `classes_[1]`. With more, it has a column for
    each, and the largest wins: the first, on a tie."""

    def _places(self, y: np.ndarray) -> np.ndarray:
        """Set `classes_`, and return each label's place in it."""
        check_classification_targets(y)
        classes, places = np.unique(y, return_inverse=True)
        if len(classes) == 1:
            raise InputError(f"two classes are needed, and y has only one class: {classes[0]}")
        self.classes_ = classes
        return places

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of each sample."""
        values = self.decision_function(X)
        return self.classes_[(values > 0).astype(int) if values.ndim == 1 else values.argmax(axis=1)]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of samples whose class is predicted correctly."""
        require_unmasked([y, sample_weight], "y or sample_weight")
        return super().score(X, y, sample_weight)


class BinaryClassifier(TensorClassifier):
    """A classifier that takes only two classes."""

    def _signs(self, y: np.ndarray) -> np.ndarray:
        """Set `classes_`, and return the labels as −1.0 and +1.0."""
        places = self._places(y)
        if len(self.classes_) > 2:
            raise InputError(
                f"Only binary classification is supported. y has {len(self.classes_)} classes: "
                "wrap the estimator in sklearn.multiclass.OneVsRestClassifier"
            )
        return 2.0 * places - 1

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
