"""Finding subdivision leaves, for small networks whose bonds all have size 1.

In each cell, a linear programme seeks a combination of the corners that has the signs. If there is none, its
dual gives the cell's weights. If there is one, it is no product of one generator's combination for each core,
and the cell is cut where it is least like one. Wider bonds let W vanish inside a cell, and then no cut helps.
"""

import math
from itertools import combinations

import numpy as np

from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.subdivision import Subdivision, halves, is_refuted, whole_space
from shatter.model.errors import LimitError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.polling import poll
from shatter.numerics.conversion import fixed_point
from shatter.numerics.linear import primitive

_MOST_ORTHANTS = 512
_MOST_POINTS = 40
_MOST_DEPTH = 100  # Signs that survive so many cuts are realised, or are so in the limit.
_MARGIN = 1e-7  # by which weights must refute a cell, so that they still do when rounded
_SHARES = 8  # the sum of the two multiples in a cut, roughly
_CELL_SECONDS, _VALUE_SECONDS = 3e-4, 2e-7  # modelled, for a cell and for each of its values


def suits_subdivision(network: Network, points: Points) -> bool:
    shares_a_mode = max(network.degrees[n] for n in network.output) > 1
    if not network.is_plain or shares_a_mode or len(points) > _MOST_POINTS:
        return False
    if any(size > 1 for index, size in enumerate(network.sizes) if index not in network.modes):
        return False
    return network.parameters - len(network.cores) < math.log2(_MOST_ORTHANTS)


def _orthant_cuts(network: Network) -> list[tuple[int, ...]]:
    """The first cuts on the way to any cell. Each takes away one of two opposite generators."""
    return [
        (core, n, 2 * size - 1 - n, 1, 1)
        for core, size in enumerate(network.layout.sizes)
        for n in range(1 if core else 0, size)
    ]


def _least_like_a_product(values: np.ndarray, shares: np.ndarray) -> tuple[int, ...] | None:
    """The cut between the two generators whose `shares` of the corners are furthest from proportional, going
    by how much they differ in their `values`. None if the shares are a product."""
    best = 0.0
    cut = None
    for core, count in enumerate(shares.shape):
        own = np.moveaxis(values, core, 0).reshape(count, -1)
        lengths = np.linalg.norm(own, axis=1)
        parts = np.moveaxis(shares, core, 0).reshape(count, -1)
        totals = parts.sum(axis=1)
        for g, h in combinations(np.flatnonzero(totals).tolist(), 2):
            gap = np.abs(parts[g] * totals[h] - parts[h] * totals[g]).sum() / (totals[g] + totals[h])
            score = gap * np.linalg.norm(own[g] / lengths[g] - own[h] / lengths[h])
            if score > best:
                best = score
                shorter = min(lengths[g], lengths[h])
                multiples = round(_SHARES * lengths[h] / shorter), round(_SHARES * lengths[g] / shorter)
                cut = core, g, h, *primitive(multiples)
    return cut


def _settle(cell: np.ndarray, levels: np.ndarray, scales: np.ndarray) -> tuple[tuple[int, ...], bool] | None:
    """Weights that refute the cell and True, or a cut and False; None if the signs seem to be realised there.

    Dividing a point's values by its power of two in `scales` brings them near 1.
    """
    from scipy.optimize import nnls

    k = len(levels)
    for point in np.flatnonzero((cell.reshape(-1, k) <= 0).all(axis=0) & (levels >= 0)):
        return tuple(int(i == point) for i in range(k)), True
    values = (cell / scales).astype(float)
    columns = np.vstack([values.reshape(-1, k), -(levels / scales).astype(float)])
    lengths = np.linalg.norm(columns, axis=1)
    used = np.flatnonzero(lengths)
    system = np.hstack([(columns[used] / lengths[used, None]).T + _MARGIN, -np.eye(k)])
    solution, residual = nnls(system, np.ones(k), maxiter=30 * system.shape[1])
    if residual > _MARGIN:
        dual = np.maximum(1 - system @ solution, 0)
        for bits in (4, 8, 16, 40):
            weights = tuple((fixed_point(dual / dual.max(), bits) * (scales.max() // scales)).tolist())
            if is_refuted(cell, levels, weights):
                return weights, True
    shares = np.zeros(len(columns))
    shares[used] = solution[: len(used)]
    cut = _least_like_a_product(values, shares[:-1].reshape(cell.shape[:-1]))
    return None if cut is None else (cut, False)


def subdivision_leaf(
    network: Network, points: Points, signs: np.ndarray, seconds: float
) -> tuple[Subdivision | None, float]:
    """A leaf for the points that `signs` fixes, if one is found in these modelled seconds; and how many were
    spent."""
    rows = np.flatnonzero(signs).tolist()
    try:
        whole, levels = whole_space(Evaluator(network, points.take(rows)), signs[rows])
    except LimitError:
        return None, 0.0
    peaks = np.abs(whole).reshape(-1, len(rows)).max(axis=0)
    scales = np.array([1 << peak.bit_length() for peak in peaks], object)
    first_cuts = _orthant_cuts(network)
    cuts: list[tuple[int, ...]] = []
    weights = []
    waiting = [(whole, 0)]
    spent = 0.0
    while waiting:
        poll()
        cell, depth = waiting.pop()
        spent += _CELL_SECONDS + _VALUE_SECONDS * cell.size
        try:
            found = (first_cuts[depth], False) if depth < len(first_cuts) else _settle(cell, levels, scales)
        except (OverflowError, RuntimeError):  # Doubles cannot hold the numbers, or the programme cycles.
            found = None
        if found is None or depth > _MOST_DEPTH or spent > seconds:
            return None, spent
        numbers, is_done = found
        cuts.append(() if is_done else numbers)
        if is_done:
            weights.append(numbers)
        else:
            waiting += [(half, depth + 1) for half in reversed(halves(cell, numbers))]
    return Subdivision(tuple(rows), tuple(cuts), tuple(weights)), spent
