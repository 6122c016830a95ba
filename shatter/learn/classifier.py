"""The classifier whose weight W is any tensor network."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, softmax
from sklearn.utils import check_random_state

from shatter.inputs.arrays import real_array
from shatter.inputs.features import FEATURE_MAPS, LARGEST_LOCAL_SIZE, mapped, normalised
from shatter.learn.estimator import TensorClassifier
from shatter.learn.settings import require_number, require_shape
from shatter.model.errors import InputError
from shatter.model.limits import require_entries, require_within
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.networks.born import NO_DENSE_INPUTS, is_born, side_by_side
from shatter.networks.sizing import family
from shatter.networks.variants import middle_core, with_classes
from shatter.numerics.tape import tape_for
from shatter.numerics.training import Descent, full_weight, product_values, train
from shatter.numerics.training_start import starting_point
from shatter.runtime.arguments import whole_number
from shatter.runtime.stopping import stopping
from shatter.search.refute.squares import gives_squares

_NAMED_INPUTS = ("dense", "precomputed", *FEATURE_MAPS)


def _root_mean_square(rows: np.ndarray) -> float:
    peak = float(np.abs(rows).max())
    return peak * math.sqrt(np.mean((rows / peak) ** 2)) if peak > 1e-300 else 1.0


class NetworkClassifier(TensorClassifier):
    """Classes from ⟨W, X⟩, with W a tensor network trained by Adam on the cross-entropy.

    Two classes go by its sign. For more, if the values have one sign, or if `label_core` is given, W gets a
    *label mode*: a last mode with a score for each class, on that core. A `Network` may bring its own.

    `network` is a family's name, which takes `rank` and gets its shape from the data, or a `Network`.
    `feature_map` says how a sample becomes the tensor X:

    - "dense": it is that tensor. Flat rows need `shape`, unless a `Network` gives it.
    - "trig" or "linear": each feature is scaled from its range in training onto [0, 1] and mapped to a vector
      of `local_size` numbers. X is their outer product, with one mode per feature, and is never built.
    - a function from an array (n, features) to one (n, modes, size): the same, with no scaling.
    - "precomputed": it holds the modes' vectors, as (modes, size), or one after another with sizes `shape`.
    - "auto": "dense" if the samples have several axes or a shape that fits them is known, otherwise "trig".

    `learning_rate` is relative to the size of each core's entries, and shared out among the cores. Fitting
    sets `network_`, which `shatter.bounds` accepts, `cores_`, `feature_map_`, `loss_curve_`, and `labelled_`,
    which says whether there is a label mode. For "born" a class's score is ⟨ψ_y, X⟩²: `network_` is then
    `born-pair`, and `copies_`, the number of times that it takes each sample's vectors, is 2.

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
        label_core: int | None = None,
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
        self.label_core = label_core
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to samples X from two or more classes."""
        rows, labels = self._training_rows(X, y, None if self.feature_map == "precomputed" else self.shape)
        places = self._places(labels)
        self.feature_map_ = self._chosen_map()
        self.range_ = rows.min(axis=0), rows.max(axis=0)
        modes = self._modes(rows)
        given = self._network_as_given(modes)
        dense = self.feature_map_ == "dense"
        if dense and is_born(given):
            raise InputError(f'{NO_DENSE_INPUTS}: choose a feature_map such as "trig"')
        self.copies_ = 2 if is_born(given) else 1
        modes *= self.copies_
        self.network_ = self._network_for(side_by_side(given), modes)
        self.labelled_ = labelled = self.network_.shape != modes
        targets = places.astype(float) if labelled else 2.0 * places - 1
        tape_for(self.network_, dense)  # A network past the tape's limits is refused before it is allocated.
        unit = _root_mean_square(rows) if dense else 1.0
        inputs = rows / unit if dense else self._factors(rows)

        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        theta, scales = starting_point(self.network_, dense, inputs, rng, labelled)
        rate = require_number("the learning rate", self.learning_rate)
        descent = Descent(rate * scales, self.epochs, self.batch_size, adam=True)
        with stopping() as stop:
            self.loss_curve_ = train(
                self.network_, dense, theta, inputs, targets, descent, rng, stop, labelled
            )
        layout = self.network_.layout
        # The cores were trained on inputs divided by `unit`, so W is divided by it too.
        if layout.linear:
            theta[layout.linear] /= unit
        else:
            theta /= unit ** (1 / layout.degree)
        self.cores_ = layout.cores(theta)
        return stop.deliver(self)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """For two classes, each sample's log-odds of `classes_[1]`. For more, each class's score."""
        rows = self._rows(X)
        theta = self.network_.layout.theta(self.cores_)
        if self.feature_map_ == "dense":
            weight = full_weight(self.network_, theta)
            values = rows @ (weight.reshape(rows.shape[1], -1) if self.labelled_ else weight)
        else:
            values = product_values(self.network_, theta, self._factors(rows), self.labelled_)
        if len(overflows := np.argwhere(~np.isfinite(values))):
            raise InputError(f"the network's value overflows on sample {overflows[0, 0]}")
        return values[:, 1] - values[:, 0] if values.shape[1:] == (2,) else values

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probabilities of the classes, one row per sample."""
        values = self.decision_function(X)
        return expit(np.outer(values, [-1, 1])) if values.ndim == 1 else softmax(values, axis=1)

    def factors(self, X: ArrayLike) -> np.ndarray:
        """The product inputs that the cores meet: for each sample, the modes' vectors one after another."""
        rows = self._rows(X)
        if self.feature_map_ == "dense":
            raise InputError("dense inputs have no factors")
        return self._factors(rows)

    def _given_shapes(self) -> list[tuple[int, ...]]:
        """The inputs that a `Network` may take: of its shape or, if its last mode can be labels, the rest."""
        if not isinstance(self.network, Network):
            return []
        shape = self.network.shape
        return [shape, shape[:-1]] if len(shape) > 1 and shape[-1] == len(self.classes_) else [shape]

    def _given_shape(self, width: Callable[[tuple[int, ...]], int]) -> tuple[int, ...] | None:
        """The first of those whose `width` is the number of features."""
        return next((shape for shape in self._given_shapes() if width(shape) == self.n_features_in_), None)

    def _chosen_map(self) -> Any:
        if callable(self.feature_map) or self.feature_map in _NAMED_INPUTS:
            return self.feature_map
        if self.feature_map != "auto":
            names = ", ".join(("auto", *_NAMED_INPUTS))
            raise InputError(f"feature_map must be a function or one of {names}; got {self.feature_map!r}")
        if isinstance(self.network, Network):
            return "trig" if self._given_shape(len) else "dense"
        return "dense" if len(self.shape_) > 1 and self.network != "born" else "trig"

    def _modes(self, rows: np.ndarray) -> tuple[int, ...]:
        """The shape of the tensor that a sample stands for."""
        if self.feature_map_ == "dense":
            if len(self.shape_) == 1 and (given := self._given_shape(math.prod)):
                self.shape_ = given
            return self.shape_
        if self.feature_map_ == "precomputed":
            return self._precomputed_modes(
                self._given_shape(sum) if self.shape is None else require_shape(self.shape)
            )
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

    def _network_for(self, network: Network, modes: tuple[int, ...]) -> Network:
        """With a label mode, if one is needed or asked for."""
        classes = len(self.classes_)
        if self.label_core is not None:
            if network.shape != modes:
                raise InputError("the network has its label mode already, so it takes no label_core")
            return with_classes(network, classes, whole_number("label_core", self.label_core, 0))
        if network.shape != modes or (classes == 2 and not self._has_one_sign(network)):
            return network
        return with_classes(network, classes, middle_core(network))

    def _has_one_sign(self, network: Network) -> bool:
        """Whether every value is a sum of squares, on features that are not negative."""
        if self.copies_ > 1:
            return True
        probe = Points("factors", network.shape, 1.0 + np.arange(sum(network.shape))[None], (0,))
        return self.feature_map_ in FEATURE_MAPS and gives_squares(network, probe)

    def _network_as_given(self, modes: tuple[int, ...]) -> Network:
        if isinstance(self.network, Network):
            if modes not in self._given_shapes():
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
        vectors = mapped(rows, self.feature_map_, (size,) * rows.shape[1], *self.range_)
        return vectors.reshape(*rows.shape, size)

    def _factors(self, rows: np.ndarray) -> np.ndarray:
        vectors = rows if self.feature_map_ == "precomputed" else self._mapped(rows).reshape(len(rows), -1)
        modes = self.network_.shape[:-1] if self.labelled_ else self.network_.shape
        return normalised(np.tile(vectors, self.copies_), modes)


def _shape_text(shape: tuple[int, ...]) -> str:
    return f"{shape[0]}^{len(shape)}" if len(shape) > 4 and len(set(shape)) == 1 else str(shape)
