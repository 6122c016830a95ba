"""Boxes for points that are nearly dependent, which doubles cannot tell apart.

The nearly dependent points are all driven to zero, where the box can then give them any signs. Doubles get
close; Newton's method, with exact values and linear algebra at high precision, does the rest.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from shatter.search.boxes import absorb_scale, scaled_box
from shatter.search.dependence import pivot_columns
from shatter.search.effort import Effort
from shatter.search.fitting import Fitter
from shatter.search.rounded import unit_gram
from shatter.trusted.certificate import Box
from shatter.trusted.exact import Evaluator
from shatter.trusted.identity import gram_matrix

_NEARLY = 1e-8  # an eigenvalue of the unit points' Gram matrix


@dataclass(frozen=True)
class Delicate:
    """The points in a near dependence, and enough bits to resolve it twice over."""

    rows: list[int]
    bits: int


def looks_independent(fitter: Fitter) -> bool:
    """Whether doubles alone show that the factors or dense points are independent."""
    return bool(np.linalg.eigvalsh(unit_gram(fitter.problem, fitter.points))[0] > _NEARLY)


def find_delicate(fitter: Fitter) -> Delicate | None:
    """Independent points that look dependent in doubles, if one box could hold them all."""
    from flint import fmpz_mat

    points = fitter.points
    if points.kind == "indices" or looks_independent(fitter):
        return None
    gram = gram_matrix(points)
    basis = np.array(pivot_columns(gram)[0], np.int64)
    strengths, vectors = np.linalg.eigh(unit_gram(fitter.problem, points)[np.ix_(basis, basis)])
    rows = basis[np.abs(vectors[:, strengths <= _NEARLY]).max(axis=1, initial=0) > 1e-3].tolist()
    if not 0 < len(rows) <= fitter.rank + (strengths <= _NEARLY).sum():
        return None
    volume = int(fmpz_mat(gram[np.ix_(rows, rows)].tolist()).det())
    lost = sum(gram[i, i].bit_length() for i in rows) - volume.bit_length()
    return Delicate(rows, 2 * lost + 100)


def _midpoints(matrix: Any, bits: int) -> np.ndarray:
    """An Arb matrix times 2^bits, in integers."""
    parts = [entry.mid().man_exp() for entry in matrix.entries()]
    values = [int(m) << int(e + bits) if e + bits >= 0 else int(m) >> int(-e - bits) for m, e in parts]
    return np.array(values, object).reshape(matrix.nrows(), matrix.ncols())


class _Newton:
    """θ as integers over 2^bits, in the units of the floating-point search."""

    def __init__(self, fitter: Fitter, evaluator: Evaluator, state: np.ndarray, bits: int) -> None:
        theta = state[:-1].copy()
        self.shift = fitter.exponent - absorb_scale(fitter.problem, state, theta)
        self.evaluator, self.bits = evaluator, bits
        self.theta = np.rint(np.ldexp(theta, 50)).astype(np.int64).astype(object) << (bits - 50)
        self.units = self.box(np.ones_like(self.theta), self.theta[None][:0]).theta.values

    def box(self, theta: np.ndarray, moves: np.ndarray) -> Box:
        return scaled_box(self.evaluator.network, theta, moves, self.bits, self.shift)

    def linearise(self) -> tuple[np.ndarray, np.ndarray]:
        """Distances from zero and rows of the Jacobian with largest entry 1, both as integers over 2^bits."""
        box = self.box(self.theta, self.theta[None][:0])
        values, jacobian = self.evaluator.linearise(box.theta)
        rows = np.zeros((len(values), len(self.theta)), object)
        rows[jacobian.rows, jacobian.columns] = jacobian.values * self.units[jacobian.columns]
        slopes = np.maximum(np.abs(rows).max(axis=1), 1)
        return (values - self.evaluator.offsets(box.denominator)) // slopes, (rows << self.bits) // slopes[
            :, None
        ]

    def least_change(self, rows: np.ndarray, slack: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """Aᵀ (A Aᵀ + diag(slack))⁻¹ errors, with everything over 2^bits and the slack over its square."""
        from flint import arb_mat, ctx, fmpz_mat

        a = fmpz_mat(rows.tolist())
        gram = a * a.transpose() + fmpz_mat(np.diag(slack + 1).tolist())
        with ctx.workprec(2 * self.bits):
            weights = arb_mat(gram).solve(arb_mat(errors.tolist()), algorithm="approx")
            return _midpoints(arb_mat(a.transpose()) * weights, self.bits)


def precise_boxes(
    fitter: Fitter,
    evaluator: Evaluator,
    state: np.ndarray,
    signs: np.ndarray,
    wanted: np.ndarray,
    bits: int,
    effort: Effort,
) -> Iterator[Box]:
    """Ever smaller boxes around the zeros of `signs`, in which those with a `wanted` sign are held to it."""
    newton, zero, one = _Newton(fitter, evaluator, state, bits), signs == 0, 1 << bits
    for _ in range(40):
        effort.spent += fitter.prices.steps(2 * fitter.prices.leaf)
        distance, rows = newton.linearise()
        if effort.stop.due() or (distance[~zero] * signs[~zero].astype(object) <= 0).any():
            return
        errors = np.where(zero, -distance, 0)[:, None]
        if np.abs(errors).max() < 2**20:
            break
        step = newton.least_change(rows, np.where(zero, 0, distance * distance // 10), errors)[:, 0]
        newton.theta += step * one // max(one, 4 * np.abs(step).max())
    else:
        return
    count = int(zero.sum())
    inverse = newton.least_change(rows[zero], np.zeros(count, object), np.eye(count, dtype=object) * one).T
    widest = int(np.abs(inverse).sum(axis=0).max()).bit_length() - bits
    held = wanted[zero].astype(object)
    for extra in (8, 16, 32):
        moves = inverse >> (2 * max(widest, 0) + extra)
        yield newton.box(newton.theta + held @ moves, moves[held == 0])
