"""The classifier sign⟨W(θ), X⟩ whose weight is any tensor network."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.utils import check_random_state

from shatter.inputs.arrays import real_array
from shatter.inputs.features import FEATURE_MAPS, LARGEST_LOCAL_SIZE, mapped, normalised
from shatter.learn.estimator import BinaryClassifier
from shatter.learn.settings import require_number, require_shape
from shatter.model.errors import InputError
from shatter.model.limits import require_entries, require_within
from shatter.model.network import Network
from shatter.numerics.tape import tape_for
from shatter.numerics.training import Descent, full_weight, product_values, train
from shatter.numerics.training_start import starting_point
from shatter.runtime.arguments import whole_number
from shatter.runtime.stopping import stopping
from shatter.structure.families import family

_NAMED_INPUTS = ("dense", "precomputed", *FEATURE_MAPS)


def _root_mean_square(rows: np.ndarray) -> float:
    peak = float(np.abs(rows).max())
    return peak * math.sqrt(np.mean((rows / peak) ** 2)) if peak > 1e-300 else 1.0


class NetworkClassifier(BinaryClassifier):
    """Two classes by the sign of ⟨W, X⟩, with W a tensor network trained by Adam on the cross-entropy.

    `network` is a family's name, which takes `rank` and gets its shape from the data, or a `Network`.
    `feature_map` says how a sample becomes the tensor X:

    - "dense": it is that tensor. Flat rows need `shape`, unless a `Network` gives it.
    - "trig" or "linear": each feature is scaled from its range in training onto [0, 1] and mapped to a vector
      of `local_size` numbers. X is their outer product, with one mode per feature, and is never built.
    - a function from an array (n, features) to one (n, modes, size): the same, with no scaling.
    - "precomputed": it holds the modes' vectors, as (modes, size), or one after another with sizes `shape`.
    - "auto": "dense" if the samples have several axes or a shape that fits them is known, otherwise "trig".

    `learning_rate` is relative to the size of each core's entries, and shared out among the cores. Fitting
    sets `network_`, which `shatter.bounds` accepts, `cores_`, `feature_map_` and `loss_curve_`.

    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> model = NetworkClassifier("tt", rank=2).fit(X, y)
    >>> model.predict(X).tolist(), model.network_.core_shapes
    ([0, 1, 1, 0], ((1, 2, 2), (2, 2, 1)))
    """

    def __init__(
        self,
        network: str | Network = "tt",
        rank: int | Sequence[int] = 6,
        *,
        feature_map: str | Callable[[np.ndarray], ArrayLike] = "auto",
        shape: Sequence[int] | None = None,
        local_size: int = 2,
        epochs: int = 50,
        batch_size: int = 32,
        learning_rate: float = 0.3,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.network = network
        self.rank = rank
        self.feature_map = feature_map
        self.shape = shape
        self.local_size = local_size
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to samples X from two classes."""
        rows, labels = self._training_rows(X, y, None if self.feature_map == "precomputed" else self.shape)
        signs = self._signs(labels)
        self.feature_map_ = self._chosen_map()
        self.range_ = rows.min(axis=0), rows.max(axis=0)
        self.network_ = self._network_for(self._modes(rows))
        dense = self.feature_map_ == "dense"
        tape_for(self.network_, dense)  # A network past the tape's limits is refused before it is allocated.
        unit = _root_mean_square(rows) if dense else 1.0
        inputs = rows / unit if dense else self._factors(rows)

        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        theta, scales = starting_point(self.network_, dense, inputs, rng)
        rate = require_number("the learning rate", self.learning_rate)
        descent = Descent(rate * scales, self.epochs, self.batch_size, adam=True)
        with stopping() as stop:
            self.loss_curve_ = train(self.network_, dense, theta, inputs, signs, descent, rng, stop)
        layout = self.network_.layout
        theta[layout.linear or slice(None)] /= unit if layout.linear else unit ** (1 / layout.degree)
        self.cores_ = layout.cores(theta)
        return stop.deliver(self)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """⟨W, X⟩ for each sample: the log-odds of `classes_[1]`."""
        rows = self._rows(X)
        theta = self.network_.layout.theta(self.cores_)
        if self.feature_map_ == "dense":
            values = rows @ full_weight(self.network_, theta)
        else:
            values = product_values(self.network_, theta, self._factors(rows))
        if not np.isfinite(values).all():
            raise InputError(f"the network's value overflows on sample {np.isfinite(values).argmin()}")
        return values

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probabilities of the two classes, one row per sample."""
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def factors(self, X: ArrayLike) -> np.ndarray:
        """The product inputs that the cores meet: for each sample, the modes' vectors one after another."""
        rows = self._rows(X)
        if self.feature_map_ == "dense":
            raise InputError("dense inputs have no factors")
        return self._factors(rows)

    def _chosen_map(self) -> Any:
        if callable(self.feature_map) or self.feature_map in _NAMED_INPUTS:
            return self.feature_map
        if self.feature_map != "auto":
            names = ", ".join(("auto", *_NAMED_INPUTS))
            raise InputError(f"feature_map must be a function or one of {names}; got {self.feature_map!r}")
        if isinstance(self.network, Network):
            return "trig" if len(self.network.shape) == self.n_features_in_ else "dense"
        return "dense" if len(self.shape_) > 1 else "trig"

    def _modes(self, rows: np.ndarray) -> tuple[int, ...]:
        """The shape of the tensor that a sample stands for."""
        given = self.network.shape if isinstance(self.network, Network) else None
        if self.feature_map_ == "dense":
            if given and len(self.shape_) == 1 and math.prod(given) == self.n_features_in_:
                self.shape_ = given
            return self.shape_
        if self.feature_map_ == "precomputed":
            return self._precomputed_modes(given if self.shape is None else require_shape(self.shape))
        count, size = self._mapped(rows[:1]).shape[1:]
        return (size,) * count

    def _precomputed_modes(self, modes: tuple[int, ...] | None) -> tuple[int, ...]:
        if len(self.shape_) == 2:
            return self.shape_[1:] * self.shape_[0]
        if modes is None or self.shape_ != (sum(modes),):
            raise InputError(
                "precomputed samples must have two axes (modes, size), or be rows as long as the sum of "
                f"shape; got samples of shape {self.shape_} and shape={modes}"
            )
        return modes

    def _network_for(self, modes: tuple[int, ...]) -> Network:
        if isinstance(self.network, Network):
            if self.network.shape != modes:
                sizes = [_shape_text(shape) for shape in (self.network.shape, modes)]
                raise InputError(f"the network has shape {sizes[0]}, and the inputs {sizes[1]}")
            return self.network
        # A grid of features, such as an image, gives peps its rows and columns.
        image = len(self.shape_) == 2 and math.prod(self.shape_) == len(modes)
        grid = self.shape_ if self.network == "peps" and image else None
        rank = None if self.network == "rank-one" else self.rank
        return family(self.network, shape=modes, r=rank, grid=grid).network

    def _mapped(self, rows: np.ndarray) -> np.ndarray:
        """The feature vectors, as (samples, modes, size)."""
        if callable(self.feature_map_):
            vectors = real_array(self.feature_map_(rows), "the feature map's values").astype(float)
            if vectors.ndim != 3 or len(vectors) != len(rows) or not np.isfinite(vectors).all():
                raise InputError(
                    f"the feature map must return finite numbers of shape (samples, modes, size); "
                    f"for {rows.shape} it gave {vectors.shape}"
                )
            return vectors
        size = whole_number("local_size", self.local_size, 2)
        require_within(size, LARGEST_LOCAL_SIZE, "local_size")
        require_entries(rows.size * size, "the feature vectors")
        return mapped(rows, self.feature_map_, (size,) * rows.shape[1], *self.range_).reshape(
            *rows.shape, size
        )

    def _factors(self, rows: np.ndarray) -> np.ndarray:
        vectors = rows if self.feature_map_ == "precomputed" else self._mapped(rows).reshape(len(rows), -1)
        return normalised(vectors, self.network_.shape)


def _shape_text(shape: tuple[int, ...]) -> str:
    return f"{shape[0]}^{len(shape)}" if len(shape) > 4 and len(set(shape)) == 1 else str(shape)
