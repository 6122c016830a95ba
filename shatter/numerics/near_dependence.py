"""Whether some combination Σ c_i X_i of points is tiny.

A point is given as one vector in each *block*, and is their outer product, which is never formed. Here a
block is a matrix with a row of norm 1, or a zero row, for each point.
"""

import math
import threading
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from shatter.model.arithmetic import chunks
from shatter.model.polling import poll
from shatter.model.threads import run_tasks
from shatter.numerics import lapack
from shatter.numerics.conversion import outer_rows
from shatter.numerics.lapack import Doubles

_RESOLVED = 1e-6  # the least ‖Σ c_i X_i‖ with ‖c‖ = 1 that a Gram matrix in doubles tells from 0
_GROUP = 2000  # points that are examined together
_MERGED_WIDTH = 16  # of the outer product of some blocks, up to which one matrix product beats several
_CACHED = 2**15  # numbers that are converted together
_STRIP = 64  # rows of a Gram matrix, which stay in the cache
_MOST_WORK = 2 * 10**10  # points cubed times blocks, for `singular_values`: some seconds
_ISOLATED = 0.1  # the sum of a point's inner products with all the others
_MANY_BLOCKS = 100  # from which it pays to set the isolated points aside


def _merged(blocks: Sequence[Doubles]) -> Iterator[Doubles]:
    """Fewer and wider blocks for the same points."""
    merged = blocks[0]
    for block in blocks[1:]:
        if merged.shape[1] * block.shape[1] > _MERGED_WIDTH:
            yield merged
            merged = block
        else:
            merged = outer_rows(merged, block)
    yield merged


def gram(blocks: Sequence[Doubles]) -> Doubles:
    """⟨X_i, X_j⟩."""
    k = len(blocks[0])
    merged = list(_merged(blocks))
    found = np.empty((k, k))
    for rows in chunks(k, _STRIP):
        strip = np.ones((len(found[rows]), min(k, rows.stop)))
        for block in merged:
            strip *= block[rows] @ block[: rows.stop].T
        found[rows, : rows.stop] = strip
        found[: rows.stop, rows] = strip.T
    return found


def singular_values(blocks: Sequence[Doubles]) -> Doubles:
    """Those of the matrix with the rows X_i, falling, one for each point, and good to about 10^−15.

    The Gram matrix has their squares, and so loses half of the digits. Here the rows are multiplied out block
    by block, and rotated into as many columns as there are points whenever they have more.
    """
    rows: Doubles = np.ones((len(blocks[0]), 1))
    for block in blocks:
        poll()
        rows = outer_rows(rows, _narrowed(block))
        rows = _narrowed(rows)
    found = lapack.singular_values(rows)
    return np.append(found, np.zeros(len(rows) - len(found)))


def _narrowed(rows: Doubles) -> Doubles:
    """Rows with the same inner products, and no more columns than rows."""
    if rows.shape[1] <= len(rows):
        return rows
    return np.transpose(np.linalg.qr(rows.T, "r"))


def weak_weights(gram_matrix: Doubles, weak: float) -> tuple[Doubles, int]:
    """Each point's largest coefficient in an eigenvector whose eigenvalue is at most `weak`; and the number
    of those."""
    strengths, vectors = lapack.eigh(gram_matrix)
    is_weak = strengths <= weak
    return np.abs(vectors[:, is_weak]).max(axis=1, initial=0), int(is_weak.sum())


def _neighbourhoods(vectors: Doubles, rows: np.ndarray, rng: "np.random.Generator") -> Iterator[np.ndarray]:
    """The rows in groups that lie close together, by halving along the line between two of them."""
    if len(rows) <= _GROUP:
        yield rows
        return
    first, second = vectors[rng.choice(rows, 2, replace=False)]
    order = np.argsort(
        np.concatenate([vectors[rows[part]] @ (first - second) for part in chunks(len(rows), _STRIP)])
    )
    for half in np.array_split(rows[order], 2):
        yield from _neighbourhoods(vectors, half, rng)


def _crowded(vectors: Doubles, blocks: int) -> np.ndarray:
    """Which points are not nearly orthogonal to all the others. A row has a point's blocks side by side.

    With no negative entries, one matrix product bounds all inner products: Π c ≤ exp Σ (c − 1) for c ≥ 0.
    """
    if blocks < _MANY_BLOCKS or vectors.min() < 0:
        return np.ones(len(vectors), bool)
    exponents = vectors @ vectors.T - blocks
    np.fill_diagonal(exponents, -np.inf)
    return np.exp(exponents.clip(min=-60)).sum(axis=1) > _ISOLATED


def _has_tiny_combination(blocks: Sequence[Doubles], tolerance: float) -> bool:
    shifted = gram(blocks)
    weak = max(tolerance, _RESOLVED) ** 2
    shifted[np.diag_indices(len(shifted))] -= weak
    if lapack.is_positive_definite(shifted):
        return False
    if tolerance >= _RESOLVED:
        return True
    weights, _ = weak_weights(shifted, weak)
    involved = np.flatnonzero(weights > tolerance)
    if len(involved) ** 3 * len(blocks) > _MOST_WORK:
        return True
    return bool(singular_values([block[involved] for block in blocks])[-1] <= tolerance)


def nearly_dependent(
    vectors_at: Callable[[np.ndarray], Doubles], k: int, widths: Sequence[int], tolerance: float
) -> bool:
    """Whether some c with ‖c‖ = 1 has ‖Σ c_i X_i‖ ≤ `tolerance`, or that is too costly to rule out.

    `vectors_at` gives a row for some of the k points, with blocks of these `widths` side by side. In a large
    set, only combinations of points that lie close together are seen.
    """
    if k > math.prod(widths):
        return True
    every = np.arange(k)
    vectors = np.empty((k, sum(widths)), np.float32)

    def convert(rows: np.ndarray) -> None:
        for part in chunks(len(rows), 1 + _CACHED // vectors.shape[1]):
            vectors[rows[part]] = vectors_at(rows[part])

    found = threading.Event()

    def examine(rows: np.ndarray) -> None:
        if found.is_set() or not len(crowded := rows[_crowded(vectors[rows], len(widths))]):
            return
        numbers = np.asfortranarray(vectors_at(crowded))  # so that each block lies together in memory
        if _has_tiny_combination(np.hsplit(numbers, np.cumsum(widths)[:-1]), tolerance):
            found.set()

    group_numbers = _GROUP * vectors.shape[1]
    run_tasks(convert, np.array_split(every, 1 + k // _GROUP), 5 * group_numbers)
    groups = list(_neighbourhoods(vectors, every, np.random.default_rng(0)))
    run_tasks(examine, groups, _GROUP * group_numbers // 100, 40 * (_GROUP**2 + group_numbers))
    return found.is_set()
