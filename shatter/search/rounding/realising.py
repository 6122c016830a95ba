"""Proofs that patterns stay realised however the numbers of raw data move within their rounding."""

import contextlib
import itertools
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from shatter.checker.enclosure import enclose
from shatter.checker.rules.ball import Ball
from shatter.checker.rules.box import Box
from shatter.checker.rules.leaf import Leaf
from shatter.checker.rules.rank import Rank
from shatter.inputs.core_values import Cores
from shatter.inputs.raw_data import DataPoints
from shatter.model.doubles import error_bound, rounded
from shatter.model.errors import LimitError
from shatter.model.network import Network
from shatter.model.polling import poll
from shatter.model.vector import Vector
from shatter.networks.gauge import is_rank_one
from shatter.numerics.lapack import Doubles
from shatter.numerics.least_change import right_inverse
from shatter.search.doubles import balanced_doubles, candidates
from shatter.search.rounding.screens import vector_errors

Fact = Callable[[Network, DataPoints], bool]

_MOST_ENTRIES = 5 * 10**7  # of a Jacobian
_MOST_CANDIDATES = 12  # for sturdier cores than those that the search found
_SURE_VOLUME = 1e-10  # spanned by d feature vectors, so that their rounding cannot change its sign


def _cuts(positions: list[Fraction], error: float) -> list[int]:
    """The sets of points below each gap that rounding cannot close, with a bit for each point."""
    order = sorted(range(len(positions)), key=positions.__getitem__)
    below = 0
    found = []
    for point, following in itertools.pairwise(order):
        below |= 1 << point
        if positions[following] - positions[point] > 2 * error:
            found.append(below)
    return found


def cuts_shatter(network: Network, points: DataPoints) -> bool:
    """Whether rank-one tensors shatter the points, by an argument that uses only each column's order.

    A mode of size d can give the sign of any polynomial of degree d − 1, so it can negate the points below
    each of d − 1 cuts, or leave them. If some k − 1 such cuts and the set of all points are independent
    modulo 2, that gives every pattern. A plain network has all rank-one tensors, at every scale.
    """
    k = len(points)
    if not network.is_plain or points.labelled or k - 1 > sum(points.shape) - len(points.shape):
        return False
    basis = {k: (1 << k) - 1}  # by the highest bit
    for size, positions, error in zip(points.shape, points.exact_positions(), points.mode_errors):
        poll()
        room = len(basis) + size - 1
        for cut in _cuts(positions, error):
            if len(basis) == room:
                break
            while cut.bit_length() in basis:
                cut ^= basis[cut.bit_length()]
            if cut:
                basis[cut.bit_length()] = cut
    return len(basis) == k


def only_orders_matter(network: Network, points: DataPoints) -> bool:
    """Whether the network is of rank one, and rounding can change no column's order. Then it changes no
    pattern, since the signs that a polynomial can give some numbers depend only on their order."""
    if points.has_thresholds or points.labelled or not is_rank_one(network):
        return False
    for size, span, positions, error in zip(
        points.shape, points.spans, points.exact_positions(), points.mode_errors
    ):
        distinct = sorted(set(positions))
        closest = min((b - a for a, b in itertools.pairwise(distinct)), default=1)
        if closest <= 2 * error or closest ** (size - 1) < _SURE_VOLUME:
            return False
        if size > 1 and len(np.unique(points.numbers[:, span], axis=0)) != len(distinct):
            return False
    return True


def _box_holds(
    network: Network,
    points: DataPoints,
    theta: Doubles,
    signs: np.ndarray,
    columns: np.ndarray,
    thresholds: Doubles,
    vanishes: bool = False,
) -> bool:
    """The box rule in doubles with bounds on all errors, for every move of the data within their rounding.

    The corner θ + Bσ must give the free points the signs σ, and the others their `signs`. There the values
    are F(θ) + J B σ, for some J among the Jacobians within the box. If W(θ) `vanishes`, then F(θ) = 0 on any
    data, and the box may be as small as we like.
    """
    at = np.union1d(np.flatnonzero(theta), columns)
    centre = Vector(at, theta[at])
    moves = np.repeat(vector_errors(points), points.shape)
    free = signs == 0
    found = enclose(network, points, centre, columns, 0.0, moves)
    values = found.values - thresholds
    doubt = 2 * (found.radii + error_bound(1, np.abs(thresholds)))
    if not free.any():
        return bool((np.isfinite(values) & (signs * values > doubt)).all())

    box, steepness = right_inverse(found.slopes[free])
    offsets = np.zeros(free.sum()) if vanishes else (np.abs(values) + doubt)[free]
    if not vanishes:
        box *= 2 * (offsets / steepness).max()
    reach = np.abs(box).sum(axis=1)
    if not vanishes:
        radii = np.zeros(len(at))
        radii[np.searchsorted(at, columns)] = reach
        found = enclose(network, points, centre, columns, radii, moves)

    effects = found.slopes @ box
    slope_errors = found.slope_radii + error_bound(len(columns) + free.sum(), np.abs(found.slopes))
    spread = np.abs(effects).sum(axis=1) + 1.01 * slope_errors @ reach
    own = effects[free].diagonal()
    margins = signs * values - doubt - spread
    margins[free] = 2 * own - spread[free] - offsets
    return bool((np.isfinite(margins) & (margins > 0)).all())


def _moving(leaf: Box | Rank | Ball, network: Network) -> np.ndarray:
    """The positions in θ that the leaf moves."""
    if isinstance(leaf, Box):
        return np.unique(leaf.moves.at % network.parameters)
    if isinstance(leaf, Ball):
        return np.union1d(leaf.theta.at, leaf.columns)  # The more there are, the smaller is the box.
    return np.array(leaf.columns, np.int64)


def leaf_survives(network: Network, points: DataPoints, signs: np.ndarray, leaf: Leaf) -> bool:
    """Whether all the patterns with these fixed signs are shown to stay realised, starting from the leaf."""
    if not isinstance(leaf, Box | Rank | Ball):
        return False
    cores = Cores(network, leaf.theta, leaf.denominator)
    columns = _moving(leaf, network)
    thresholds = rounded(points.thresholds)
    if len(points) * len(columns) > _MOST_ENTRIES:
        return False
    with np.errstate(all="ignore"), contextlib.suppress(LimitError, OverflowError, np.linalg.LinAlgError):
        if signs.all():
            tried = itertools.islice(candidates(cores, points, signs), _MOST_CANDIDATES)
            return any(_box_holds(network, points, theta, signs, columns[:0], thresholds) for theta in tried)
        theta = balanced_doubles(cores, points)
        # With no fixed point, values of any signs pass any thresholds once the cores are large enough.
        if not signs.any():
            vanishes = isinstance(leaf, Rank) and leaf.has_zero_tensor(network)
            if _box_holds(network, points, theta, signs, columns, np.zeros(len(points)), vanishes):
                return True
            if not points.has_thresholds:
                return False
        return _box_holds(network, points, theta, signs, columns, thresholds)
    return False
