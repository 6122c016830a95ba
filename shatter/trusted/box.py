"""The box rule: one θ and one matrix B realise every pattern of the free points."""

import numpy as np

from shatter.trusted import limits, work
from shatter.trusted.certificate import Box
from shatter.trusted.errors import InvalidCertificate
from shatter.trusted.exact import Evaluator, Jacobian
from shatter.trusted.sparse import Support, Vector, join, magnitude_bits

_ROW, _PARAMETER, _COLUMN = range(3)


def _require_vector(vector: Vector, length: int, name: str) -> None:
    at, values = vector.at, vector.values
    integers = values.dtype == np.int64 or all(type(value) is int for value in values)
    if not integers or at.dtype != np.int64 or at.ndim != 1 or at.shape != values.shape:
        raise InvalidCertificate(f"{name} must hold one integer for each position")
    if len(at) and (at.min() < 0 or int(at.max()) >= length or (np.diff(at) <= 0).any()):
        raise InvalidCertificate(f"the positions in {name} must increase and lie in 0…{length - 1}")


def _first_order(jacobian: Jacobian, moves: Vector, k: int, n: int, m: int) -> tuple[np.ndarray, ...]:
    """A = J B as (rows, columns, values), for J of shape (k, n) and B of shape (n, m)."""
    values = moves.values.astype(object)
    bits = magnitude_bits(jacobian.values) + magnitude_bits(values)
    left = Support(len(jacobian.values), {_ROW: jacobian.rows, _PARAMETER: jacobian.columns})
    right = Support(len(values), {_COLUMN: moves.at // n, _PARAMETER: moves.at % n})
    support, wiring = join(left, right, (_ROW, _COLUMN), {_ROW: k, _PARAMETER: n, _COLUMN: m}, gain=0)
    limits.require_within(wiring.products * bits, limits.PRODUCT_BITS, "work in the product J B")
    work.spend_products(3 * wiring.products, bits)
    return support.coordinates[_ROW], support.coordinates[_COLUMN], wiring.apply(jacobian.values, values)


def _remainder(evaluator: Evaluator, box: Box) -> np.ndarray:
    """R = F̄(|θ| + ρ) − F̄(|θ|) − J̄(|θ|) ρ with ρ = |B| 1, which bounds the terms past first order."""
    n, k = evaluator.network.parameters, len(evaluator.points)
    size = Vector(box.theta.at, np.abs(box.theta.values.astype(object)))
    rho = Vector.summing(box.moves.at % n, np.abs(box.moves.values.astype(object)))
    outer = Vector.summing(np.concatenate([size.at, rho.at]), np.concatenate([size.values, rho.values]))
    values, jacobian = evaluator.linearise(size, absolute=True, moving=rho.at)
    work.spend_products(len(jacobian.values), magnitude_bits(jacobian.values) + magnitude_bits(rho.values))
    place = np.searchsorted(rho.at, jacobian.columns)
    moved = np.append(rho.at, -1)[place] == jacobian.columns
    linear = Vector.summing(jacobian.rows[moved], jacobian.values[moved] * rho.values[place[moved]])
    return evaluator.values(outer, absolute=True) - values - linear.dense(k)


def check_box(evaluator: Evaluator, signs: np.ndarray, box: Box) -> None:
    """Raise unless the box realises every pattern that agrees with the non-zero `signs`."""
    n, k, free = evaluator.network.parameters, len(signs), np.flatnonzero(signs == 0)
    if type(box.denominator) is not int or box.denominator < 1:
        raise InvalidCertificate("a box's denominator must be an integer of at least 1")
    _require_vector(box.theta, n, "theta")
    _require_vector(box.moves, n * len(free), "moves")
    work.spend(100_000 + 500 * (k + len(box.moves.at)))
    offsets = evaluator.offsets(box.denominator)
    if not len(free):
        margins = (evaluator.values(box.theta) - offsets) * signs.astype(object)
    else:
        values, jacobian = evaluator.linearise(box.theta, moving=box.moves.at % n)
        values = values - offsets
        rows, columns, first_order = _first_order(jacobian, box.moves, k, n, len(free))
        spread = Vector.summing(rows, np.abs(first_order)).dense(k)
        own = free[columns] == rows
        diagonal = Vector.summing(rows[own], first_order[own]).dense(k)[free]
        margins = values * signs.astype(object)
        margins[free] = diagonal - (spread[free] - np.abs(diagonal)) - np.abs(values[free])
        if values[free].any():
            # The box is not tight, so it is claimed at full size and the higher orders count.
            spread[free] = 0
            margins = margins - spread - _remainder(evaluator, box)
    if not (margins > 0).all():
        point = int(np.argmin(margins > 0))
        raise InvalidCertificate(f"the box does not control the sign of point {point}")
