"""Identities found by linear programming, and made exact.

Monomials in the s_i F_i are evaluated at random integer θ. A non-negative combination that vanishes there is
found in doubles, its coefficients are then solved for exactly, and the checker has the last word.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from shatter.checker.evaluator import Evaluator
from shatter.checker.merging import merge_cores
from shatter.checker.rules.identity import Identity
from shatter.model.arithmetic import clear_denominators
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.networks.graph import cuts
from shatter.numerics import lapack
from shatter.numerics.linear import jacobian_rank, null_vector, primitive
from shatter.runtime.apart import elimination_work
from shatter.search.effort import Effort, Prices
from shatter.search.refute.squares import square_identity

Groups = tuple[int, ...] | None
Monomials = Sequence[tuple[int, ...]]

_MONOMIALS = 12_000  # of one degree, before they are sorted by multidegree
_COLUMNS = 370  # of one linear programme
_DEGREE = 8
# Multiplications of words to find exact coefficients: what a programme's price covers, and the most to try.
_FREE_WORK, _MOST_WORK, _WORD_SECONDS = 5 * 10**8, 2 * 10**10, 1e-9


class _Samples:
    """The F_i of some points at random θ, on the network itself or with its cores merged.

    Row t of `values` is (F_i(θ_t) / units[i])_i, in integers.
    """

    def __init__(self, network: Network, points: Points, groups: Groups, rng: np.random.Generator) -> None:
        self.groups = groups
        self.has_thresholds = points.has_thresholds
        self._rng = rng
        below = network.layout.constant_denominator
        thresholds = points.thresholds
        weights = [1 / (scale * below) for scale in points.integral.scales]
        if groups is not None:
            network, points, merged_weights = merge_cores(network, points, groups)
            weights = list(map(Fraction, merged_weights))
        self.evaluator = Evaluator(network, points)
        pairs = [clear_denominators(pair) for pair in zip(weights, thresholds)]
        self._scale, self._offset = (np.array([pair[side] for pair, _ in pairs], object) for side in (0, 1))
        self.units = [Fraction(1, denominator) for _, denominator in pairs]
        self.values = np.empty((0, len(points)), object)

    def _theta(self) -> Vector:
        count = self.evaluator.network.parameters
        sizes = self._rng.integers(1, 40, count)
        return Vector.of(sizes * self._rng.choice([-1, 1], count))

    def are_related(self) -> bool:
        """Whether any polynomial in the F_i vanishes, that is, whether their gradients are dependent."""
        return jacobian_rank(self.evaluator.linearise(self._theta())[1], len(self.units)) < len(self.units)

    def take(self, count: int) -> np.ndarray:
        """Rows (F / units, 1), each multiplied by a positive number of its own."""
        fresh = []
        for _ in range(count - len(self.values)):
            values = self.evaluator.values(self._theta()) * self._scale
            # Dividing one core by q brings the values near the thresholds, where the relations are clearest.
            ratios = [Fraction(abs(v), abs(t)) for v, t in zip(values, self._offset) if v and t]
            bits = [ratio.numerator.bit_length() - ratio.denominator.bit_length() for ratio in ratios]
            q = Fraction(2) ** int(np.median(bits or 0))
            fresh.append([*(values * q.denominator - self._offset * q.numerator), q.numerator])
        if fresh:
            self.values = np.array([*self.values, *fresh], object)
        return self.values[:count]


def _groupings(network: Network, kind: str) -> Iterator[Groups]:
    """Cuts of the network in two, then each core alone, then the network as it is."""
    if kind != "dense":
        yield from cuts(network)
        yield tuple(range(len(network.cores)))
    if kind != "indices" or not network.is_plain:
        yield None


def _slices(points: Points) -> np.ndarray:
    """For each point, its slice in each mode in which every point lies in one slice.

    Scaling a slice of W scales those points alone, so each multidegree of an identity cancels by itself.
    """
    if points.kind != "dense":
        return points.rows if points.kind == "indices" else np.zeros((len(points), 0), np.int64)
    rows, flat = np.nonzero(points.rows)
    found = []
    for size in reversed(points.shape):
        flat, values = np.divmod(flat, size)
        column = np.zeros(len(points), np.int64)
        column[rows] = values
        if (column[rows] == values).all():
            found.append(column)
    return np.array(found, np.int64).reshape(-1, len(points)).T


def _monomial_sets(samples: _Samples, degree: int, breadth: int) -> Iterator[Monomials]:
    """The monomials of one degree, in sets that could cancel among themselves. With thresholds, the
    constant 1 counts as a last point."""
    points = samples.evaluator.points
    graded = samples.evaluator.network.is_plain and not samples.has_thresholds
    slices = _slices(points) if graded else np.zeros((len(points) + samples.has_thresholds, 0), np.int64)
    if math.comb(len(slices) + degree - 1, degree) > breadth * _MONOMIALS:
        return
    monomials = list(itertools.combinations_with_replacement(range(len(slices)), degree))
    sets: dict[bytes, list[tuple[int, ...]]] = defaultdict(list)
    grades = np.sort(slices[np.array(monomials, int).reshape(-1, degree)], axis=1)
    for monomial, grade in zip(monomials, grades):
        sets[grade.tobytes()].append(monomial)
    for found in sorted(sets.values(), key=len, reverse=True):
        # The points were cut down to those that matter, so an identity has to use them all.
        uses_all = len(set().union(*found)) >= len(points)
        if uses_all and (degree == 1 or len(found) > 1) and len(found) <= breadth * _COLUMNS:
            yield found


def _to_doubles(values: np.ndarray) -> np.ndarray:
    """Columns and then rows scaled to a size near 1."""
    tops = np.array([max(map(abs, column)) or 1 for column in values.T], object)
    doubles = (values / tops).astype(float)
    doubles /= np.maximum(np.median(np.abs(doubles), axis=0), 1e-30)
    return doubles / np.maximum(np.linalg.norm(doubles, axis=1, keepdims=True), 1e-300)


def _solve(
    samples: _Samples, signs: np.ndarray, monomials: Monomials, prices: Prices, effort: Effort
) -> list[tuple[Fraction, tuple[int, ...]]]:
    """Coefficients c ≥ 0, not all zero, with Σ c Π s_i F_i = 0 at every sample; or none."""
    from scipy.optimize import nnls

    exact = samples.take(len(monomials) * 3 // 2 + 8) * np.append(signs, 1).astype(object)
    factors = np.array(monomials)
    matrix = _to_doubles(exact[:, : factors.max() + 1])[:, factors].prod(axis=2)
    _, strengths, basis = lapack.svd(matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1e-300))
    basis = basis[strengths > 1e-11]
    if len(basis) == len(monomials):
        return []
    # Phase one of the programme, by an active-set method: it ends at a vertex, whose support is minimal.
    system = np.vstack([basis, np.ones(len(monomials))])
    try:
        weights, residual = nnls(system, np.append(np.zeros(len(basis)), 1.0), maxiter=30 * len(monomials))
    except RuntimeError:
        return []
    support = np.flatnonzero(weights > 1e-10)
    if not residual < 1e-7:
        return []
    products = exact[: len(support) + 4][:, factors[support]].prod(axis=2)
    work = elimination_work(products, exact=True)
    if work > _MOST_WORK:
        return []
    effort.spent += prices.steps(work * _WORD_SECONDS) if work > _FREE_WORK else 0
    vector = null_vector(products)
    if not vector or min(vector) * max(vector) < 0:
        return []
    kept = [tuple(i for i in monomials[n] if i < len(signs)) for n in support.tolist()]
    return [(abs(c) / Fraction(math.prod(samples.units[i] for i in m)), m) for c, m in zip(vector, kept) if c]


def _relaxations(network: Network, points: Points, effort: Effort) -> list[_Samples]:
    """The distinct mergings on which the points are algebraically dependent."""
    found, seen = [], set()
    for groups in _groupings(network, points.kind):
        try:
            samples = _Samples(network, points, groups, effort.rng)
            key = (samples.evaluator.network, samples.evaluator.points.rows.tobytes() if groups else b"")
            if key not in seen and not effort.stop.due() and samples.are_related():
                found.append(samples)
            seen.add(key)
        except InputError:
            continue  # This merging is not allowed for the points, or is too large.
    return found


def propose_identities(
    network: Network, points: Points, signs: np.ndarray, rows: Sequence[int], prices: Prices, effort: Effort
) -> Iterator[Identity]:
    """Identities over the fixed points `rows` that hold at every sample, lowest degree first."""
    subset, breadth = points.take(rows), min(1 + effort.level, 4)
    if not network.is_plain and (square := square_identity(network, points, signs, rows)):
        yield square
    relaxations = _relaxations(network, subset, effort)
    effort.spent += prices.steps(1e-3 * len(network.cores))
    for degree, samples in itertools.product(range(1, _DEGREE + 1), relaxations):
        for monomials in _monomial_sets(samples, degree, breadth):
            if effort.stop.due():
                return
            effort.spent += prices.steps(5e-4 + 2e-4 * len(monomials) + 2e-9 * len(monomials) ** 3)
            if terms := _solve(samples, signs[rows], monomials, prices, effort):
                integers, _ = clear_denominators(c for c, _ in terms)
                named = ((c, tuple(rows[i] for i in m)) for c, (_, m) in zip(primitive(integers), terms))
                yield Identity(tuple(named), (), samples.groups)
