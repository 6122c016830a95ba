"""Integer factors U and V of a matrix with given signs: s ⟨U[i], V[j]⟩ > 0 in each filled cell (i, j).

Factors are one array: the rows of U, then those of V.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # which loads each of its slow parts at its first use

from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.polling import poll
from shatter.model.vector import Vector
from shatter.search.refute.orientations import most_rows, planar_order

_SHARPNESS = (2, 5, 15, 50, 150, 500, 2000, 10_000)  # the reciprocals of the margins that a descent aims at
_ITERATIONS = 150  # at each of them
_NOISE = (0.01, 0.01, 0.5, 0.5, 2.0, 2.0, 8.0)  # on the signs from which a descent starts, in turn
_MOST_ORDERED = 1000  # columns


def _bonds(network: Network) -> list[int]:
    return [index for index in network.cores[0] if index in network.cores[1]]


def is_sign_matrix(network: Network, points: Points) -> bool:
    """Whether the points are entries, at zero thresholds, of a product of two free matrices. So the network
    has two cores with one mode each, and no other index but its bonds is larger than 1."""
    if points.kind != "indices" or points.has_thresholds or not network.is_plain:
        return False
    if len(network.cores) != 2 or len(network.output) != 2 or set(_bonds(network)) & set(network.output):
        return False
    return all(
        mode in core and math.prod(shape) == network.sizes[mode] * rank_of(network)
        for mode, core, shape in zip(network.output, network.cores, network.core_shapes)
    )


def rank_of(network: Network) -> int:
    """Of a product of two matrices."""
    return math.prod(network.sizes[index] for index in _bonds(network))


def as_theta(network: Network, factors: np.ndarray) -> Vector:
    """The factors as θ. Those of a lower rank are padded with zeros."""
    padded = np.zeros((len(factors), rank_of(network)), factors.dtype)
    padded[:, : factors.shape[1]] = factors
    entries = []
    for mode, core, factor in zip(network.output, network.cores, np.split(padded, network.shape[:1])):
        axes = [mode, *_bonds(network)]
        tensor = factor.reshape([network.sizes[index] for index in axes])
        entries.append(tensor.transpose([axes.index(index) for index in core if index in axes]).ravel())
    return Vector.of(np.concatenate(entries))


class _Fitted(Exception):
    """Ends a descent as soon as every sign is right."""


@dataclass(frozen=True, eq=False)
class SignMatrix:
    """A matrix of this `shape`, with `signs[n]` in row `rows[n]` and column `columns[n]`."""

    shape: tuple[int, ...]
    rows: np.ndarray
    columns: np.ndarray
    signs: np.ndarray

    @cached_property
    def _ends(self) -> tuple[np.ndarray, np.ndarray]:
        """For each cell, the rows of the factors that meet in it."""
        return self.rows, self.columns + self.shape[0]

    @cached_property
    def _numbers(self) -> "scipy.sparse.csr_array":
        """A symmetric matrix with the number of each cell, from 1, at both its pairs of ends."""
        places = np.concatenate(self._ends), np.concatenate(self._ends[::-1])
        return scipy.sparse.csr_array(
            (np.tile(np.arange(1, len(self.signs) + 1), 2), places), (sum(self.shape),) * 2
        )

    def spread(self, values: np.ndarray) -> "scipy.sparse.csr_array":
        """The symmetric matrix with one value for each cell at both its pairs of ends."""
        numbers = self._numbers
        return scipy.sparse.csr_array(
            (values[numbers.data - 1], numbers.indices, numbers.indptr), numbers.shape
        )

    def respread(self, spread: "scipy.sparse.csr_array", values: np.ndarray) -> None:
        """Put other values into a result of `spread`. On a small matrix, a new one would take far longer."""
        spread.data = values[self._numbers.data - 1]

    def margins(self, factors: np.ndarray) -> np.ndarray:
        """Each cell's value times its sign."""
        if self.shape[0] * self.shape[1] < 8 * len(self.signs):
            products = factors[: self.shape[0]] @ factors[self.shape[0] :].T
            return self.signs * products[self.rows, self.columns]
        return self.signs * (factors[self._ends[0]] * factors[self._ends[1]]).sum(axis=1)

    def descent_seconds(self, rank: int) -> float:
        """The modelled time of a descent that fails."""
        evaluation = 8e-5 + len(self.signs) * (2e-8 + 1e-9 * rank) + 1e-7 * sum(self.shape) * rank
        return len(_SHARPNESS) * _ITERATIONS * evaluation


def by_copying(matrix: SignMatrix) -> np.ndarray:
    """Factors whose rank is the shorter side: the identity, and the signs themselves."""
    height, width = matrix.shape
    factors = np.zeros((height + width, min(height, width)), np.int64)
    if width <= height:
        factors[matrix.rows, matrix.columns], factors[height:] = matrix.signs, np.eye(width)
    else:
        factors[height + matrix.columns, matrix.rows], factors[:height] = matrix.signs, np.eye(height)
    return factors


def _by_parity(matrix: SignMatrix) -> np.ndarray:
    """Factors of rank 1, which are right if any are. Each row and column has a node for + and one for −, and
    a cell joins the choices that agree with it. One of each two opposite components is then chosen."""
    cells = matrix.spread(matrix.signs)
    cover = scipy.sparse.block_array([[cells > 0, cells < 0], [cells < 0, cells > 0]])
    plus, minus = scipy.sparse.csgraph.connected_components(cover, directed=False)[1].reshape(2, -1, 1)
    return np.where(plus < minus, 1, -1)


def _chain(dense: np.ndarray) -> tuple[list[int], list[int]]:
    """An order of the columns, and a sign for each, that make every column much like the one before it."""
    likeness = dense.T @ dense
    order, flips, unused = [int(np.abs(likeness).min(axis=0).argmin())], [1], np.ones(len(likeness), bool)
    for _ in range(len(likeness) - 1):
        unused[last := order[-1]] = False
        order.append(int(np.where(unused, np.abs(likeness[last]), -1).argmax()))
        flips.append(-flips[-1] if likeness[last, order[-1]] < 0 else flips[-1])
    return order, flips


def _by_polynomials(dense: np.ndarray, rank: int, order: list[int], flips: list[int]) -> np.ndarray | None:
    """Factors in which column t of the order is ±(1, 2t, (2t)², …), and each row is a polynomial with a root
    wherever its sign changes. That needs fewer than `rank` changes in a row, but no margin."""
    factors = np.zeros((sum(dense.shape), rank), object)
    for polynomial, row in zip(factors, dense[:, order] * flips):
        filled = np.flatnonzero(row)
        changes = filled[1:][np.diff(row[filled]) != 0].tolist()
        if len(changes) >= rank:
            return None
        polynomial[0] = int(row[filled[-1]]) if len(filled) else 1
        for t in changes:
            polynomial[:] = np.roll(polynomial, 1) - (2 * t - 1) * polynomial
    for t, (column, flip) in enumerate(zip(order, flips)):
        factors[len(dense) + column] = [flip * (2 * t) ** power for power in range(rank)]
    return factors


def _by_orientation(dense: np.ndarray) -> np.ndarray | None:
    """Factors of rank 2, which are found if any exist and one side of the matrix has few filled lines."""
    height, width = dense.any(axis=1).sum(), dense.any(axis=0).sum()
    if height < width:
        transposed = _by_orientation(dense.T)
        return None if transposed is None else np.roll(transposed, len(dense), axis=0)
    filled = np.flatnonzero(dense.any(axis=0))
    if width <= 2:
        return _by_polynomials(dense, 2, filled.tolist(), [1] * len(filled))
    found = planar_order(dense[:, filled].T.astype(np.int8)) if width <= most_rows(2) else None
    return None if found is None else _by_polynomials(dense, 2, filled[found[0]].tolist(), found[1])


def _unit(factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.maximum(np.linalg.norm(factors, axis=1, keepdims=True), 1e-100)
    return factors / lengths, lengths


def _start(matrix: SignMatrix, rank: int, noise: float, rng: np.random.Generator) -> np.ndarray:
    """Near the leading singular vectors of the signs plus noise, by subspace iteration."""
    height, spread = matrix.shape[0], matrix.spread(matrix.signs + noise * rng.normal(size=len(matrix.signs)))
    block, left = spread[:height, height:], rng.normal(size=(height, rank))
    for _ in range(12):
        left[:, :height] = np.linalg.qr(block @ (block.T @ left) + 1e-6 * left)[0]
    factors = np.vstack([left, block.T @ left / np.sqrt(np.square(block.T @ left).sum(axis=0) + 1e-9)])
    return _unit(factors + 1e-6 * rng.normal(size=factors.shape))[0]


def _descend(matrix: SignMatrix, factors: np.ndarray, on_sphere: bool) -> np.ndarray | None:
    """L-BFGS on each cell's shortfall from a margin. `on_sphere` keeps the rows at length 1 while the margin
    shrinks, which suits regular matrices. Otherwise rows may grow, and a large shortfall counts linearly."""
    shape = factors.shape
    slopes = matrix.spread(np.zeros(len(matrix.signs)))

    def loss(flat: np.ndarray, sharpness: float) -> tuple[float, np.ndarray]:
        poll()
        seen, lengths = _unit(flat.reshape(shape)) if on_sphere else (flat.reshape(shape), np.ones(1))
        if (margins := matrix.margins(seen)).min() > 1e-9:
            raise _Fitted(seen)
        short = np.maximum(1 - sharpness * margins, 0)
        bend = np.sqrt(1 + short**2) if not on_sphere else np.ones(1)
        matrix.respread(slopes, -sharpness * short / bend * matrix.signs)
        slope = slopes @ seen
        if on_sphere:
            slope = (slope - seen * (slope * seen).sum(axis=1, keepdims=True)) / lengths
        return float((short**2 / (1 + bend)).sum()), slope.ravel()

    try:
        for sharpness in _SHARPNESS:
            flat, effort = (_unit(factors)[0] if on_sphere else factors).ravel(), {"maxiter": _ITERATIONS}
            found = scipy.optimize.minimize(
                loss, flat, (sharpness if on_sphere else 1,), "L-BFGS-B", True, options=effort
            )
            factors = found.x.reshape(shape)
    except _Fitted as fitted:
        return _unit(fitted.args[0])[0]
    return None


def _by_descent(matrix: SignMatrix, rank: int, tries: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Factors from up to this many descents in doubles, rounded to as few bits as keep their signs."""
    for n in range(tries):
        start = _start(matrix, rank, _NOISE[n % len(_NOISE)], rng)
        if (found := _descend(matrix, start, on_sphere=n % 2 == 1)) is not None:
            rounded = (np.rint(np.ldexp(found, bits)) for bits in range(2, 50, 2))
            yield from (each.astype(np.int64) for each in rounded if matrix.margins(each).min() > 0)


def factorise(matrix: SignMatrix, rank: int, tries: int, rng: np.random.Generator) -> np.ndarray | None:
    """Factors of at most this rank, if they are found within so many descents."""
    if rank >= min(matrix.shape):
        return by_copying(matrix)
    if rank == 1:
        factors = _by_parity(matrix)
        return factors if matrix.margins(factors).min() > 0 else None
    found = next(_by_descent(matrix, rank, tries, rng), None)
    if found is not None or max(matrix.shape) > _MOST_ORDERED:
        return found
    dense = np.zeros(matrix.shape)
    dense[matrix.rows, matrix.columns] = matrix.signs
    found = _by_polynomials(dense, rank, *_chain(dense))
    return _by_orientation(dense) if found is None and rank == 2 else found
