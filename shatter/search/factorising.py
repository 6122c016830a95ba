"""Integer factors U and V of a matrix with given signs: s ⟨U[i], V[j]⟩ > 0 in each filled cell (i, j).

These need no descent. Factors are one array: the rows of U, then those of V.
"""

import math
from dataclasses import dataclass

import numpy as np

from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.search.refute.orientations import most_rows, planar_order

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


@dataclass(frozen=True, eq=False)
class SignMatrix:
    """A matrix of this `shape`, with `signs[n]` in row `rows[n]` and column `columns[n]`."""

    shape: tuple[int, ...]
    rows: np.ndarray
    columns: np.ndarray
    signs: np.ndarray


def _by_copying(matrix: SignMatrix) -> np.ndarray:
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
    import scipy.sparse.csgraph

    ends = matrix.rows, matrix.columns + matrix.shape[0]
    cells = scipy.sparse.csr_array((matrix.signs, ends), (sum(matrix.shape),) * 2)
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


def is_direct(network: Network) -> bool:
    """Whether `factorise` finds factors at this network's rank whenever there are any."""
    return not 1 < rank_of(network) < min(network.shape)


def factorise(matrix: SignMatrix, rank: int) -> np.ndarray | None:
    """Factors of at most this rank, if they are found."""
    if rank >= min(matrix.shape):
        return _by_copying(matrix)
    if rank == 1:
        factors = _by_parity(matrix)
        values = factors[matrix.rows, 0] * factors[matrix.columns + matrix.shape[0], 0]
        return factors if (values == matrix.signs).all() else None
    if max(matrix.shape) > _MOST_ORDERED:
        return None
    dense = np.zeros(matrix.shape)
    dense[matrix.rows, matrix.columns] = matrix.signs
    found = _by_polynomials(dense, rank, *_chain(dense))
    return _by_orientation(dense) if found is None and rank == 2 else found
