"""The best rank-one fit of a dense tensor, by alternating contractions from spectral starts.

The start is HOSVD, taken from each unfolding's Gram matrix. tensorly takes an SVD of the unfolding itself,
which alone costs many times this whole fit (see benchmarks/learning.py).
"""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh
from scipy.sparse.linalg import ArpackError, eigsh

from shatter.inputs.arrays import real_array
from shatter.learn.settings import require_number
from shatter.learn.theory import noise_edge
from shatter.model.errors import InputError
from shatter.numerics import lapack
from shatter.runtime.arguments import whole_number

# At finite sizes, fits of pure noise pass the limiting edge by up to about one standard deviation.
_EDGE_SLACK = 1.0
# Most sweeps on noise only polish a useless fit. At 1e-3, starts that would reach the signal are given up.
_ROUGH_TOLERANCE = 5e-5
_LANCZOS_FROM = 500  # rows of a Gram matrix; on small ones, LAPACK is as quick
_LANCZOS_RESTARTS = 30  # about what LAPACK costs, which takes over if they are not enough


@dataclass(frozen=True, eq=False)
class RankOneFit:
    """value · factors[0] ⊗ factors[1] ⊗ …, with unit factors and value ≥ 0.

    `edge` is the value that normal noise as large as the residual could reach alone, and `starts` is the
    number of starts that were tried.
    """

    value: float
    factors: tuple[np.ndarray, ...]
    edge: float
    starts: int = 1

    @property
    def detected(self) -> bool:
        """Whether the fit stands out from the noise."""
        return self.value > self.edge

    def tensor(self) -> np.ndarray:
        return self.value * outer(self.factors).reshape([len(factor) for factor in self.factors])

    def __str__(self) -> str:
        side = "above" if self.detected else "not above"
        return f"rank-one fit of value {self.value:.4g}, {side} the noise edge {self.edge:.4g}"


def outer(vectors: Sequence[np.ndarray]) -> np.ndarray:
    """The outer product, flattened in C order."""
    return functools.reduce(np.multiply.outer, vectors, np.ones(())).ravel()


def _slabs(tensor: np.ndarray, mode: int) -> np.ndarray:
    """A view with three axes: the modes before this one, this one, and those after it."""
    return tensor.reshape(math.prod(tensor.shape[:mode]), tensor.shape[mode], -1)


def _top_eigenvectors(gram: np.ndarray, count: int) -> np.ndarray:
    size = len(gram)
    # Lanczos avoids the cubic reduction to tridiagonal form. It could miss a second vector that ties.
    if count == 1 and size >= _LANCZOS_FROM:
        start = np.random.default_rng(0).normal(size=size)
        with suppress(ArpackError):
            return eigsh(gram, 1, which="LA", v0=start, maxiter=_LANCZOS_RESTARTS)[1].T
    # LAPACK's partial solver can fail, or return too few vectors, when eigenvalues tie.
    try:
        vectors = eigh(gram, subset_by_index=(max(size - count, 0), size - 1), check_finite=False)[1]
    except np.linalg.LinAlgError:
        vectors = gram[:, :0]
    if vectors.shape[1] < min(count, size):
        vectors = lapack.eigh(gram)[1][:, -count:]
    return vectors.T[::-1]


def _singular_vectors(tensor: np.ndarray, mode: int, count: int = 1) -> np.ndarray:
    """The leading left singular vectors of one unfolding, as rows, from the smaller Gram matrix."""
    slabs = _slabs(tensor, mode)
    before, size, after = slabs.shape
    if size <= after and size * after >= 256:
        # Slab by slab, which saves copying the tensor into its unfolding.
        return _top_eigenvectors(np.matmul(slabs, slabs.transpose(0, 2, 1)).sum(axis=0), count)
    unfolding = slabs.transpose(1, 0, 2).reshape(size, -1)
    if size <= before * after:
        return _top_eigenvectors(unfolding @ unfolding.T, count)
    images = _top_eigenvectors(unfolding.T @ unfolding, count) @ unfolding.T
    return np.array([_unit(image) for image in images])


def _unit(vector: np.ndarray) -> np.ndarray:
    length = np.linalg.norm(vector)
    return vector / length if length > 0 else np.full(len(vector), len(vector) ** -0.5)


def _hosvd(tensor: np.ndarray) -> list[np.ndarray]:
    """Leading singular vectors. The longest mode's would cost most, so it comes from contracting the rest."""
    longest = int(np.argmax(tensor.shape))
    before = [_singular_vectors(tensor, mode)[0] for mode in range(longest)]
    after = [_singular_vectors(tensor, mode)[0] for mode in range(longest + 1, tensor.ndim)]
    left, right = outer(before), outer(after)
    if len(left) > len(right):
        contracted = (left @ tensor.reshape(len(left), -1)).reshape(-1, len(right)) @ right
    else:
        contracted = left @ (tensor.reshape(-1, len(right)) @ right).reshape(len(left), -1)
    return [*before, _unit(contracted), *after]


def _sweep(tensor: np.ndarray, factors: list[np.ndarray], low: int, high: int) -> float:
    """Set factors low … high − 1 in turn to the normalised contraction with all others; return the value.

    `tensor` is already contracted with the factors outside that range. Halving the range shares the partial
    contractions, so a sweep reads the whole tensor twice, whatever its order.
    """
    if high - low == 1:
        factors[low] = _unit(tensor)
        return float(factors[low] @ tensor)
    middle = (low + high) // 2
    right = outer(factors[middle:high])
    matrix = tensor.reshape(-1, len(right))
    _sweep(matrix @ right, factors, low, middle)
    return _sweep(outer(factors[low:middle]) @ matrix, factors, middle, high)


def _ascend(
    tensor: np.ndarray, factors: list[np.ndarray], tolerance: float, sweeps: int, value: float = 0.0
) -> float:
    """Sweep `factors`, which have this `value` if it is known, in place until the value settles."""
    for _ in range(sweeps):
        previous, value = value, _sweep(tensor, factors, 0, tensor.ndim)
        if value - previous <= tolerance * value:
            break
    return value


def _starts(tensor: np.ndarray, restarts: int) -> Iterator[list[np.ndarray]]:
    """HOSVD, then: fix one mode at one of its leading singular vectors and take HOSVD of what is left.

    What is left has one mode fewer and so a lower spectral threshold. Random starts have a higher one.
    """
    yield _hosvd(tensor)
    if tensor.ndim <= 2:
        return
    depth = -(-restarts // tensor.ndim)
    leading = functools.cache(lambda mode: _singular_vectors(tensor, mode, depth))
    modes = sorted(range(tensor.ndim), key=lambda mode: -tensor.shape[mode])
    for place, mode in itertools.product(range(depth), modes):
        if place < len(leading(mode)):
            vector = leading(mode)[place]
            rest = (vector @ _slabs(tensor, mode)).reshape(tensor.shape[:mode] + tensor.shape[mode + 1 :])
            factors = _hosvd(rest)
            _ascend(rest, factors, 1e-4, 50)
            yield [*factors[:mode], vector, *factors[mode:]]


def _peak_start(tensor: np.ndarray) -> list[np.ndarray]:
    """Unit vectors that pick out the largest entry."""
    peak = np.unravel_index(np.abs(tensor).argmax(), tensor.shape)
    return [(np.arange(size) == index).astype(float) for size, index in zip(tensor.shape, peak)]


def _edge(shape: Sequence[int], energy: float, value: float) -> float:
    """The noise edge, with the noise level estimated from the residual."""
    freedom = math.prod(shape) - sum(shape) + len(shape) - 1
    variance = max(energy - value**2, 0.0) / max(freedom, 1)
    return math.sqrt(variance) * (noise_edge(shape) + _EDGE_SLACK)


def _best_fit(tensor: np.ndarray, energy: float, restarts: int, tolerance: float, sweeps: int) -> RankOneFit:
    """Several starts are compared at a rough tolerance, and only the best is then taken further."""
    rough = max(tolerance, _ROUGH_TOLERANCE) if restarts else tolerance
    best_value, best_factors, tried = -1.0, [], 0
    for factors in itertools.islice(_starts(tensor, restarts), restarts + 1):
        tried += 1
        value = _ascend(tensor, factors, rough, sweeps)
        if value**2 * tensor.size < energy:
            # Worse than the largest entry alone: in symmetric data, a start can be orthogonal to the tensor.
            factors = _peak_start(tensor)
            value = _ascend(tensor, factors, rough, sweeps)
        if value > best_value:
            best_value, best_factors = value, factors
        if best_value > _edge(tensor.shape, energy, best_value) or energy == 0:
            break
    if rough > tolerance:
        best_value = _ascend(tensor, best_factors, tolerance, sweeps, best_value)
    return RankOneFit(best_value, tuple(best_factors), _edge(tensor.shape, energy, best_value), tried)


def _tamed(tensor: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The tensor over a scale at which squares stay in range, its sum of squares, and that scale."""
    with np.errstate(over="ignore", under="ignore"):
        energy = float(np.vdot(tensor, tensor))
    if 1e-100 < energy < 1e100:
        return tensor, energy, 1.0
    scale = float(np.abs(tensor).max()) or 1.0
    if not math.isfinite(scale):
        raise InputError("the tensor holds NaN or infinity")
    tensor = tensor / scale
    return tensor, float(np.vdot(tensor, tensor)), scale


def fit_rank_one(
    tensor: ArrayLike, *, restarts: int = 0, tolerance: float = 1e-8, sweeps: int = 200
) -> RankOneFit:
    """A locally best rank-one approximation, which for a matrix is the best one.

    A run ends when the value moves by under `tolerance` (relative), or after `sweeps` sweeps. While the value
    is under the noise edge, up to `restarts` further starts are tried, and the largest value is kept.

    >>> round(fit_rank_one(np.ones((2, 3, 6))).value, 9)
    6.0
    """
    array = real_array(tensor, "the tensor")
    if array.dtype.kind not in "biuf" or array.ndim == 0 or array.size == 0:
        raise InputError(f"the tensor must be a real array with entries, got {array.dtype} {array.shape}")
    restarts = whole_number("restarts", restarts, 0)
    tolerance, sweeps = require_number("the tolerance", tolerance, zero=True), whole_number("sweeps", sweeps)
    # Modes of size 1 are left out, as the noise edge would count them.
    kept = [mode for mode, size in enumerate(array.shape) if size > 1] or [0]
    squeezed = np.ascontiguousarray(array, dtype=float).reshape([array.shape[mode] for mode in kept])
    squeezed, energy, scale = _tamed(squeezed)
    fit = _best_fit(squeezed, energy, restarts, tolerance, sweeps)
    found = dict(zip(kept, fit.factors))
    factors = tuple(found.get(mode, np.ones(1)) for mode in range(array.ndim))
    return RankOneFit(fit.value * scale, factors, fit.edge * scale, fit.starts)
