"""Ranks modulo a prime, by blocked elimination through BLAS.

A minor that is not zero modulo a prime is not zero, so such a rank is never more than the true one.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from shatter.checker.dense import BlockPlan, DensePlan
from shatter.checker.residues import PRIME, TERMS, Residues, product, reduce, residue_type, residues_of
from shatter.model import limits, memory
from shatter.model.blas import one_thread
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network
from shatter.model.polling import nth_stage, poll, stage
from shatter.model.threads import run_tasks

_BLOCK = TERMS // 2  # rows that are eliminated together. No sum has more terms than this.
_STRIP = 256  # rows that one task updates
_BATCH = 2**24  # entries of a Jacobian that are made together
_SMALL = 2**15  # bytes of a block, for which a call to NumPy takes longer than its arithmetic
_CACHED = 2**15  # entries that are reduced together


class Pivots(NamedTuple):
    """The submatrix at these rows and columns is invertible, and no larger one is. The rows increase, and
    each row that is left out depends on those before it."""

    rows: list[int]
    columns: list[int]


class _Echelon(NamedTuple):
    """Rows that are the identity at `columns`. Their `rest` is in singles, which hold any residue."""

    columns: list[int]
    rest: Residues


def _subtract(target: Residues, weights: Residues, rows: Residues, prime: int) -> None:
    """target −= weights @ rows."""
    change = weights @ rows
    step = max(1, _CACHED // max(1, target.shape[1]))
    for start in range(0, len(target), step):
        part = target[start : start + step]
        part -= change[start : start + step]
        reduce(part, prime)


def _row_by_row(block: Residues, prime: int) -> Pivots:
    """As `_gauss_jordan`, with no matrix product."""
    found = Pivots([], [])
    for number, row in enumerate(block):
        column = int((row != 0).argmax())
        if row[column]:
            unit = reduce(row * pow(int(row[column]), -1, prime), prime)
            block -= block[:, column, None] * unit
            reduce(block, prime)
            row[:] = unit
            found.rows.append(number)
            found.columns.append(column)
    return found


def _gauss_jordan(block: Residues, prime: int) -> Pivots:
    """Row operations, in place, that turn the submatrix at the pivots into the identity."""
    if len(block) == 1 or block.nbytes <= _SMALL:
        return _row_by_row(block, prime)
    poll()
    top = block[: len(block) // 2]
    bottom = block[len(block) // 2 :]
    upper = _gauss_jordan(top, prime)
    _subtract(bottom, bottom[:, upper.columns], top[upper.rows], prime)
    lower = _gauss_jordan(bottom, prime)
    _subtract(top, top[:, lower.columns], bottom[lower.rows], prime)
    return Pivots(upper.rows + [len(top) + row for row in lower.rows], upper.columns + lower.columns)


def _block_work(rows: int, columns: int) -> int:
    return rows * (40_000 + columns * (25 + rows // 20))


def _strip_work(rows: int, pivots: int, columns: int) -> int:
    return rows * columns * (3 + pivots // 30)


def _without(rows: np.ndarray, columns: list[int]) -> np.ndarray:
    """A view of all the other columns, for which the first few move into the places of these."""
    count = len(columns)
    holes = [column for column in columns if column >= count]
    rows[..., holes] = rows[..., sorted(set(range(count)).difference(columns))]
    return rows[..., count:]


def _cleared(below: Residues, echelon: _Echelon, prime: int) -> Residues:
    """Subtract multiples of its rows, in place, so that `below` is zero at its columns. Returns the rest."""
    rest = echelon.rest.astype(below.dtype, copy=False)

    def update(start: int) -> None:
        strip = below[start : start + _STRIP]
        weights = strip[:, echelon.columns]
        _subtract(_without(strip, echelon.columns), weights, rest, prime)

    work = _strip_work(min(_STRIP, len(below)), *rest.shape)
    run_tasks(update, range(0, len(below), _STRIP), work, below[:_STRIP].nbytes)
    return below[:, len(echelon.columns) :]


def _in_batches(rows_at: Callable[[range], Residues], k: int, n: int, batch: int, prime: int) -> Pivots:
    """Those of a k × n matrix, of which `rows_at` gives `batch` rows at a time, to be overwritten.

    Only echelons are kept for later batches. On a square matrix they take a quarter of its size in doubles.
    """
    found = Pivots([], [])
    names = np.arange(n)
    kept: list[_Echelon] = []
    for first in range(0, k, batch):
        own = range(first, min(first + batch, k))
        earlier = len(kept)
        steps = 1 + earlier + len(own[::_BLOCK])
        # The work on a row grows with the number of rows before it.
        with stage((own.start / k) ** 2, (own.stop / k) ** 2), one_thread():
            with nth_stage(0, steps):
                live = rows_at(own)
            for step, echelon in enumerate(kept, 1):
                with nth_stage(step, steps):
                    live = _cleared(live, echelon, prime)
            for step, start in enumerate(own[::_BLOCK], 1 + earlier):
                if not len(names):
                    return found
                with nth_stage(step, steps):
                    rows, columns = _gauss_jordan(live[:_BLOCK], prime)
                    found.rows.extend(start + row for row in rows)
                    found.columns.extend(names[columns].tolist())
                    names = _without(names, columns)
                    echelon = _Echelon(columns, _without(live[rows], columns).astype(np.float32))
                    live = _cleared(live[_BLOCK:], echelon, prime)
                if own.stop < k:
                    kept.append(echelon)
        del live
    return found


def pivots(matrix: Residues, prime: int) -> Pivots:
    """Their number is the rank. The matrix is overwritten."""
    k, n = matrix.shape
    return _in_batches(lambda _: matrix, k, n, max(1, k), prime)


def _elimination_work(rows: int, columns: int) -> int:
    """About how many nanoseconds `pivots` takes on a matrix of full rank."""
    return sum(
        _block_work(min(_BLOCK, rows - done), columns - done)
        + _strip_work(max(0, rows - done - _BLOCK), _BLOCK, max(0, columns - done - _BLOCK))
        for done in range(0, min(rows, columns), _BLOCK)
    )


def jacobian_pivots(
    plan: DensePlan, theta: Residues, blocks: Callable[[slice], list[Residues]], k: int, prime: int
) -> Pivots:
    """The pivots of the plan's columns of the Jacobian on k points. `theta` has the values at the plan's
    positions, and `blocks` gives those of some consecutive points."""
    n = len(plan.columns)
    limits.require_within(k * n, limits.MATRIX_ENTRIES, "entries of a Jacobian")
    batch = max(1, _BATCH // max(1, n))
    if 2 * batch > _BLOCK:
        batch += -batch % _BLOCK
    rank = min(max(0, k - batch), n)  # the most that is kept
    memory.require(4 * rank * (n - rank // 2) + 8 * min(k, batch) * n, "a rank")
    cores = plan.cores(theta, lambda whole, _: residues_of(whole, prime))

    def jacobian(rows: range) -> Residues:
        matrix = np.zeros((len(rows), n), residue_type(prime))

        def fill(start: int) -> None:
            own = rows[start : start + plan.chunk]
            part = matrix[start : start + plan.chunk]
            plan.linearise(cores, blocks(slice(own.start, own.stop)), partial(product, prime=prime), part)
            reduce(part, prime)

        run_tasks(fill, range(0, len(rows), plan.chunk), plan.work(k), plan.chunk_bytes)
        return matrix

    return _in_batches(jacobian, k, n, batch, prime)


def block_pivots(
    plan: BlockPlan,
    theta: Residues,
    vectors: Callable[[np.ndarray], list[Residues]],
    row_blocks: np.ndarray,
    column_blocks: np.ndarray,
    prime: int,
) -> Pivots:
    """Those of all the diagonal blocks, where each row and each of the plan's columns has a block's number.

    Raises unless each row is zero at the columns of all later blocks. Then the submatrix at the pivots is
    block triangular, so it is invertible. `vectors` gives those of the points of some rows.
    """
    numbers, heights = np.unique(row_blocks, return_counts=True)
    widths = np.bincount(column_blocks, minlength=numbers[-1] + 1)[numbers]
    limits.require_within(int((heights * widths).max()), limits.BLOCK_ENTRIES, "entries of a diagonal block")
    cores = plan.cores(theta, lambda whole, _: residues_of(whole, prime))
    multiply = partial(product, prime=prime)
    # A block, and the copies that its elimination makes.
    size = int(((heights + 3 * np.minimum(heights, _BLOCK)) * widths).max()) * residue_type(prime).itemsize
    memory.require(size, "a diagonal block")

    def diagonal_block(number: int, rows: np.ndarray, columns: np.ndarray) -> Residues:
        matrix = np.zeros((len(rows), len(columns)), residue_type(prime))
        wanted = column_blocks >= number
        parts = np.array_split(np.arange(len(rows)), -(-len(rows) // plan.chunk))
        for part in parts if wanted.any() else []:
            for places, slopes in plan.slopes(cores, vectors(rows[part]), multiply, wanted):
                is_own = column_blocks[places] == number
                if slopes[:, ~is_own].any():
                    raise InvalidCertificate(f"the rows of block {number} are not zero at later blocks")
                matrix[part[:, None], np.searchsorted(columns, places[is_own])] = slopes[:, is_own]
        return matrix

    def pivots_of(number: int) -> list[tuple[int, int]]:
        rows = np.flatnonzero(row_blocks == number)
        columns = np.flatnonzero(column_blocks == number)
        matrix = diagonal_block(number, rows, columns)
        with stage(0.5, 1):
            own = pivots(matrix, prime)
        return list(zip(rows[own.rows].tolist(), columns[own.columns].tolist()))

    # One block at a time: a block takes many short calls to NumPy, so threads would only wait for each other.
    found = []
    for place, number in enumerate(numbers.tolist()):
        with one_thread(), nth_stage(place, len(numbers)):
            found += pivots_of(number)
    found.sort()
    return Pivots([row for row, _ in found], [column for _, column in found])


def _whole_jacobian(network: Network, rows: int) -> DensePlan:
    numbers = rows * max(network.parameters, sum(network.shape))
    limits.require_entries(numbers, "a Jacobian")
    limits.require_within(network.parameters, limits.COORDINATES, "columns of a Jacobian")
    every = np.arange(network.parameters)
    return DensePlan(network, "indices", every, every)


def generic_rank(network: Network, rows: int) -> int:
    """The Jacobian's rank at a fixed pseudo-random θ, on this many fixed pseudo-random product inputs.

    It proves dim ≥ rank, and as a rule it is the smaller of dim and `rows`.
    """
    plan = _whole_jacobian(network, rows)
    ends = np.cumsum(network.shape)
    # NumPy promises that this generator's stream never changes, so a stored rank can be taken again.
    rng = np.random.RandomState(0)
    half = PRIME // 2
    memory.require(12 * network.parameters + 4 * rows * int(ends[-1]), "a rank's points")
    theta = rng.randint(-half, half, network.parameters, np.int32).astype(float)
    points = rng.randint(-half, half, (rows, int(ends[-1])), np.int32)

    def blocks(part: slice) -> list[Residues]:
        return np.hsplit(points[part].astype(float), ends[:-1])

    return len(jacobian_pivots(plan, theta, blocks, rows, PRIME).rows)


def generic_rank_seconds(network: Network, rows: int) -> float:
    """A model of how long `generic_rank` takes on two cores. It is the same on every machine.

    Raises `LimitError` if that would.
    """
    plan = _whole_jacobian(network, rows)
    filling = len(range(0, rows, plan.chunk)) * plan.work(rows)
    return (filling + _elimination_work(rows, network.parameters)) / 1.5e9
