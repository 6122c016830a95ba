"""Angles between vectors that depend neither on their lengths nor on the basis. They only propose symmetries.

Unit vectors u_i of R^r are in *isotropic position* for shares c_i if Σ c_i u_i u_iᵀ is the identity. Vectors
that are not a direct sum can be brought there in only one way, up to an orthogonal map. So a linear map that
permutes their lines, and keeps the shares, keeps the angles there. The position exists if the shares in each
proper subspace add up to less than its dimension. Equal shares will do unless some subspace is *crowded*.
"""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

_SETTLED = 1e-12
_SAME = 1e-9
_FIRST_STEPS = 200
_MOST_DRIFT = 20.0  # past e^20 between two lengths, rounding would soon open up a crowded subspace

Pivots = Callable[[np.ndarray], list[int]]
"""For an order of the vectors, the places in it at which the exact rank rises."""


def _balance(vectors: np.ndarray, shares: np.ndarray, steps: int) -> tuple[np.ndarray | None, np.ndarray]:
    """The isotropic position if these steps reach it, and the logarithm of the factor that each row got."""
    roots, drift = np.sqrt(shares), np.zeros(len(vectors))
    for _ in range(steps):
        vectors = np.linalg.qr(vectors)[0]
        factors = roots / np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-100)
        vectors *= factors[:, None]
        drift += np.log(factors)
        if np.ptp(factors) < _SETTLED:
            return vectors / roots[:, None], drift
        if np.ptp(drift) > _MOST_DRIFT:
            break
    return None, drift


def _tiers(order: np.ndarray, pivots: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Cut the order after the most crowded subspace that begins it, and so on modulo that subspace.

    Returns the number of each vector's tier, and the rank that its tier adds for each vector in it.
    """
    tiers, shares, ends, rank = np.zeros(len(order)), np.ones(len(order)), [*pivots, len(order)], 0
    tier = 0
    while rank < len(pivots):
        share, top = min((Fraction(k - rank, ends[k] - ends[rank]), k) for k in range(rank + 1, len(ends)))
        members = order[ends[rank] : ends[top]]
        tiers[members], shares[members] = tier, float(share)
        tier, rank = tier + 1, top
    return tiers, shares


def isotropic(vectors: np.ndarray, pivots: Pivots, steps: int) -> np.ndarray | None:
    """The rows in an isotropic position that their symmetries keep, or None if these steps reach none."""
    n, rank = vectors.shape
    units, drift = _balance(vectors, np.full(n, rank / n), min(steps, _FIRST_STEPS))
    if units is not None:
        return units
    # The vectors of a crowded subspace are lengthened without end, so they come first.
    tiers, shares = _tiers(order := (-drift).argsort(), pivots(order))
    room = shares * (1 - shares)
    tilt = room * (tiers - np.average(tiers, weights=room + 1e-300)) / max(1, tiers.max())
    for size in (0.5, 0.1) if tiers.any() else (0,):
        if (units := _balance(vectors, shares + size * tilt, steps)[0]) is not None:
            break
    return units


def some_look_alike(units: np.ndarray) -> bool:
    """Whether two of the unit vectors may be at the same angles to the others. If not, none can be moved."""
    squares = (units @ units.T) ** 2
    moments = np.sort(np.einsum("ij,ij->i", squares, squares))
    return bool(np.diff(moments).min() < _SAME)
