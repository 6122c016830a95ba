"""From a settled state to a box in integers.

B is a multiple of the pseudo-inverse of the free rows of J. The multiple is chosen in doubles so that the
checker's inequalities hold with room to spare, and the denominator so that rounding cannot use that room.
"""

import math

import numpy as np

from shatter.checker.rules.box import Box
from shatter.model.network import Network
from shatter.model.vector import Vector
from shatter.numerics.cholesky import factorise, least_change, row_products
from shatter.numerics.tape import forward, new_workspace, reverse
from shatter.runtime.kernels import relaxed_kernel
from shatter.search.boxes.float_problem import FloatProblem
from shatter.search.boxes.newton import evaluate, gather, new_matrices


@relaxed_kernel
def _curvature(problem: FloatProblem, state: np.ndarray, rho: np.ndarray) -> np.ndarray:
    """The checker's remainder R for this ρ. Overwrites the Jacobian."""
    n, g = len(rho), problem.g
    w = new_workspace(problem.w.shape[0], problem.w.shape[1])
    for slot in range(len(w)):
        for i in range(w.shape[1]):
            w[slot, i] = abs(problem.w[slot, i])
    forward(problem.steps, w)
    g[-1] = 1.0
    reverse(problem.steps, w, g)
    remainder = np.zeros(w.shape[1])
    for j in range(n):
        w[j] = abs(state[j]) + rho[j]
        for i in range(len(remainder)):
            remainder[i] -= g[j, i] * rho[j]
    for i in range(len(remainder)):
        remainder[i] -= w[-1, i]
    forward(problem.steps, w)
    for i in range(len(remainder)):
        remainder[i] += w[-1, i] * (1 + 1e-14)
    return remainder


@relaxed_kernel
def shape_box(problem: FloatProblem, state: np.ndarray, signs: np.ndarray, moves: np.ndarray) -> float:
    """Put Bᵀ / ε in `moves` and return ε. Returns 0 if there is no box here, and −1 if doubles cannot
    resolve one."""
    k, n, m = len(signs), len(state) - 1, len(moves)
    distance, slope, rows = np.zeros(k), np.zeros(k), np.zeros(k, np.int64)
    evaluate(problem, state, distance, slope)
    free, fixed = 0, m
    for i in range(k):
        rows[fixed if signs[i] else free] = i
        free, fixed = free + (signs[i] == 0), fixed + (signs[i] != 0)
    clearance = 1.0
    for i in rows[m:]:
        clearance = min(clearance, signs[i] * distance[i])
    if not m or not clearance > 0:
        # A plain realiser has no remainder. It only has to survive rounding.
        return 0.2 * clearance / problem.degree if clearance > 1e-12 else 0.0
    a, gram = new_matrices(problem)
    gather(problem, slope, rows, k, a)
    row_products(a, m, gram)
    if factorise(gram, m, 0.0, 1e-11):
        return 0.0
    # ρ starts from the most that rounding adds to it.
    rho, spread, unit, column = np.full(n, 0.25), np.ones(k), np.zeros(m), np.zeros(a.shape[1])
    for c in range(m):
        unit[:], column[:] = 0.0, 0.0
        unit[c] = 1.0
        least_change(a, m, gram, unit, column)
        for j in range(n):
            moves[c, j] = column[j]
            rho[j] += abs(column[j])
        for r in range(m, k):
            effect = 0.0
            for j in range(n):
                effect += a[r, j] * column[j]
            spread[r] += abs(effect)
    widest = 0.0
    for j in range(n):
        widest = max(widest, rho[j])
    largest = 0.2 / (widest * problem.degree)
    for j in range(n):
        rho[j] *= largest
    remainder, size, offset = _curvature(problem, state, rho), largest, 1e-14
    for r in range(k):
        # Below `largest`, the remainder is at most bend × ε² in units of distance.
        i = rows[r]
        bend, room = max(remainder[i], 1e-300) / (slope[i] * largest * largest), signs[i] * distance[i]
        allowed = 0.4 / bend if r < m else min(0.4 * room / spread[r], math.sqrt(0.4 * room / bend))
        if r < m:
            offset = max(offset, abs(distance[i]))
        if not allowed >= size:
            size = allowed if allowed > 0 else 0.0
    return size if size > max(4 * offset, 2e-14 * (m + 2)) else -1.0


def scaled_box(network: Network, theta: np.ndarray, moves: np.ndarray, exponent: int, exact: bool) -> Box:
    """The box whose tensor is W(θ) / 2^exponent, for integers θ and Bᵀ.

    Unless `exact`, a positive multiple will do, as it does when all thresholds are zero. Otherwise the
    network needs a linear block, or an exponent that is a multiple of its degree.
    """
    bits = max(0, -(-exponent // network.layout.degree))
    if exact and (spare := bits * network.layout.degree - exponent):
        part = network.layout.linear or slice(None)
        degree = 1 if network.layout.linear else network.layout.degree
        theta, moves = theta.astype(object), moves.astype(object)
        theta[part] <<= spare // degree
        moves[:, part] <<= spare // degree
    return Box(Vector.of(theta), Vector.of(moves), 1 << bits)
