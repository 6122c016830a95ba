"""Ranks modulo a prime, by blocked elimination through BLAS.

A minor that is not zero modulo a prime is not zero, so such a rank is never more than the true one.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from shatter.checker.dense import BlockPlan, DensePlan
from shatter.checker.residues import PRIME, TERMS, Residues, product, reduce, residues_of, run_tasks
from shatter.model import limits
from shatter.model.blas import one_thread
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network
from shatter.model.polling import poll, stage

_BLOCK = TERMS // 2  # rows that are eliminated together. No sum has more terms than this.
_STRIP = 256  # rows that one task updates
_CACHED = 2**15  # entries that are reduced together
_STEP_WORK = 20  # nanoseconds for one point in one step of a block's contraction, of which most are skipped


class Pivots(NamedTuple):
    """The submatrix at these rows and columns is invertible, and no larger one is. The rows increase, and
    each row that is left out depends on those before it."""

    rows: list[int]
    columns: list[int]


def _subtract(target: Residues, weights: Residues, rows: Residues, prime: int) -> None:
    """target −= weights @ rows."""
    change = weights @ rows
    step = max(1, _CACHED // max(1, target.shape[1]))
    for start in range(0, len(target), step):
        part = target[start : start + step]
        part -= change[start : start + step]
        reduce(part, prime)


def _gauss_jordan(block: Residues, prime: int) -> Pivots:
    """Row operations, in place, that turn the submatrix at the pivots into the identity."""
    if len(block) == 1:
        column = int(np.argmax(block[0] != 0))
        if not block[0, column]:
            return Pivots([], [])
        block *= pow(int(block[0, column]), -1, prime)
        reduce(block, prime)
        return Pivots([0], [column])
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


def _clear(below: Residues, rows: Residues, columns: list[int], prime: int) -> np.ndarray:
    """Subtract multiples of `rows`, which are the identity at `columns`, so that `below` is zero there.

    Those columns are then spent, so the first ones that are not spent move into their places. The result
    says which old column now stands at each place past the first `len(columns)`.
    """
    rank = len(columns)
    order = np.arange(below.shape[1])
    holes = [column for column in columns if column >= rank]
    moved = np.setdiff1d(order[:rank], columns)
    order[holes] = moved
    rest = rows.take(order[rank:], axis=1)

    def update(start: int) -> None:
        strip = below[start : start + _STRIP]
        weights = strip[:, columns]
        strip[:, holes] = strip[:, moved]
        _subtract(strip[:, rank:], weights, rest, prime)

    run_tasks(update, range(0, len(below), _STRIP), _strip_work(min(_STRIP, len(below)), *rest.shape))
    return order[rank:]


def pivots(matrix: Residues, prime: int) -> Pivots:
    """Their number is the rank. The matrix is overwritten."""
    found = Pivots([], [])
    names = np.arange(matrix.shape[1])

    def done(rows: int) -> float:
        """The work that is left falls about as the cube of the rows that are left."""
        return 1 - max(0, 1 - rows / len(matrix)) ** 3

    for start in range(0, len(matrix), _BLOCK):
        if not len(names):
            break
        live = matrix[start:, len(found.rows) :]
        block = live[:_BLOCK]
        with stage(done(start), done(start + _BLOCK)), one_thread():
            rows, columns = _gauss_jordan(block, prime)
            found.rows.extend(start + row for row in rows)
            found.columns.extend(names[columns].tolist())
            names = names[_clear(live[_BLOCK:], block[rows], columns, prime)]
    return found


def _elimination_work(rows: int, columns: int) -> int:
    """About how many nanoseconds `pivots` takes on a matrix of full rank."""
    return sum(
        _block_work(min(_BLOCK, rows - done), columns - done)
        + _strip_work(max(0, rows - done - _BLOCK), _BLOCK, max(0, columns - done - _BLOCK))
        for done in range(0, min(rows, columns), _BLOCK)
    )


def _filling_work(plan: DensePlan, k: int) -> int:
    return len(range(0, k, plan.chunk)) * plan.work(k)


def rank_work(plan: DensePlan, k: int) -> int:
    """About how many nanoseconds `jacobian_pivots` takes. Raises `LimitError` if that would."""
    limits.require_within(k * len(plan.columns), limits.MATRIX_ENTRIES, "entries of a Jacobian")
    return _filling_work(plan, k) + _elimination_work(k, len(plan.columns))


def jacobian_pivots(
    plan: DensePlan, theta: Residues, blocks: Callable[[slice], list[Residues]], k: int, prime: int
) -> Pivots:
    """The pivots of the plan's columns of the Jacobian on k points. `theta` has the values at the plan's
    positions, and `blocks` gives those of some consecutive points."""
    filling = _filling_work(plan, k) / max(1, rank_work(plan, k))
    cores = plan.cores(theta, lambda whole, _: residues_of(whole, prime))
    matrix = np.zeros((k, len(plan.columns)))

    def fill(start: int) -> None:
        part = slice(start, start + plan.chunk)
        plan.linearise(cores, blocks(part), partial(product, prime=prime), matrix[part])
        reduce(matrix[part], prime)

    with stage(0, filling):
        run_tasks(fill, range(0, k, plan.chunk), plan.work(k))
    with stage(filling, 1):
        return pivots(matrix, prime)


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
    work = len(plan.steps) * min(plan.chunk, int(heights.max())) * _STEP_WORK

    def diagonal_block(number: int, rows: np.ndarray, columns: np.ndarray) -> Residues:
        matrix = np.zeros((len(rows), len(columns)))
        wanted = column_blocks >= number

        def fill(part: np.ndarray) -> None:
            for places, entries in plan.slopes(cores, vectors(rows[part]), multiply, wanted):
                is_own = column_blocks[places] == number
                if entries[:, ~is_own].any():
                    raise InvalidCertificate(f"the rows of block {number} are not zero at later blocks")
                matrix[part[:, None], np.searchsorted(columns, places[is_own])] = entries[:, is_own]

        parts = np.array_split(np.arange(len(rows)), -(-len(rows) // plan.chunk))
        run_tasks(fill, parts if wanted.any() else [], work)
        return matrix

    found: list[tuple[int, int]] = []
    ends = np.cumsum(heights) / len(row_blocks)
    for number, start, end in zip(numbers.tolist(), [0, *ends], ends):
        rows = np.flatnonzero(row_blocks == number)
        columns = np.flatnonzero(column_blocks == number)
        with stage(start, (start + end) / 2):
            matrix = diagonal_block(number, rows, columns)
        with stage((start + end) / 2, end):
            own = pivots(matrix, prime)
        del matrix
        found += zip(rows[own.rows].tolist(), columns[own.columns].tolist())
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
    theta = rng.randint(-half, half, network.parameters, np.int32).astype(float)
    points = rng.randint(-half, half, (rows, int(ends[-1])), np.int32)

    def blocks(part: slice) -> list[Residues]:
        return np.hsplit(points[part].astype(float), ends[:-1])

    return len(jacobian_pivots(plan, theta, blocks, rows, PRIME).rows)


def generic_rank_seconds(network: Network, rows: int) -> float:
    """A model of how long `generic_rank` takes on two cores. It is the same on every machine.

    Raises `LimitError` if that would.
    """
    return rank_work(_whole_jacobian(network, rows), rows) / 1.5e9
