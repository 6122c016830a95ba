"""Confirming realisers one pattern at a time, in doubles under a proved error bound. For `enumerate` only.

A pattern's realiser is the last pattern's, moved by one column of B: a Newton step with the Jacobian held.
B is no evidence here. Each realiser is evaluated on every point, and counts only if

    s_i F̂_i  >  2 (n + 2) 2⁻⁵³ (F̄_i + |t_i|)  +  2⁻¹⁰²⁰ L M_i.

F̄ is the network on the largest |θ| and on |X|, and n counts the roundings in one term: the first summand is
twice the standard bound γ_n F̄, which leaves room for the rounding of F̄ itself. Each of the L operations may
also underflow, by at most 2⁻¹⁰²², and no such error is amplified by more than M, the network with every
number raised to at least 1. No number on the way exceeds M, so the bound is infinite unless M is far from
overflow. What fails goes to the exact evaluator.
"""

import math
from fractions import Fraction

import numpy as np

from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.box import Box
from shatter.model.doubles import error_bound, rounded
from shatter.model.vector import Vector
from shatter.numerics.tape import forward, unroll
from shatter.runtime.kernels import kernel
from shatter.runtime.stopping import Stop

_BLOCK_BITS = 6  # 2^6 patterns are evaluated together, as one *block*
_CALL_PRODUCTS = 2**29


@kernel
def _walk(
    steps: np.ndarray,
    w: np.ndarray,
    thetas: np.ndarray,
    moves: np.ndarray,
    wanted: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    bounds: np.ndarray,
    first: int,
    last: int,
) -> int:
    """Confirm the blocks `first`…`last` − 1 in Gray order. Returns the first block in doubt, or `last`.

    Within a block the low columns of B vary: `thetas` is θ with those added, and `wanted` has the signs.
    `moves` has the high columns; `columns[i]` says which of them point i follows, or is −1.
    """
    n = len(thetas)
    k = len(wanted)
    width = w.shape[1]
    code = first ^ (first >> 1)
    shift = np.zeros(n)
    for c in range(len(moves)):
        for j in range(n):
            shift[j] += moves[c, j] if code >> c & 1 else -moves[c, j]
    for block in range(first, last):
        changed = code ^ block ^ (block >> 1)
        code = block ^ (block >> 1)
        for c in range(len(moves)):
            if changed >> c & 1:
                for j in range(n):
                    shift[j] += 2 * moves[c, j] if code >> c & 1 else -2 * moves[c, j]
        for j in range(n):
            for member in range(width):
                w[j, member] = thetas[j, member] + shift[j]
        forward(steps, w)
        confirmed = 0
        for i in range(k):
            side = -1.0 if columns[i] >= 0 and not code >> columns[i] & 1 else 1.0
            values = w[len(w) - k + i]
            signs = wanted[i]
            threshold = thresholds[i]
            bound = bounds[i]
            for member in range(width):
                confirmed += side * signs[member] * (values[member] - threshold) > bound
        if confirmed != k * width:
            return block
    return last


def _top(integers: np.ndarray) -> int:
    """The least power of 2 that is larger than all of them in size."""
    return 1 << int(np.abs(integers).max()).bit_length()


class Confirmer:
    """Confirms the patterns of one problem, a cube of them at a time."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self.tape = unroll(evaluator, shared_points=True)
        points = evaluator.points
        form = evaluator.points.integral
        self._scales = form.weights.copy()
        inputs = [np.ones(0)]
        for block in form.blocks:
            tops = np.array(list(map(_top, block)), object)
            inputs.append((block / tops[:, None])[block != 0].astype(float))
            self._scales *= tops
        layout = evaluator.network.layout
        self._constants = layout.extended(np.zeros(0), lambda whole, _: rounded(whole, _top(whole)))
        self._scales *= math.prod(_top(layout.constant(core)[0]) for core in layout.constant_cores)
        self._w = self.tape.workspace(1 << _BLOCK_BITS, self._constants)
        self._inputs = np.concatenate(inputs) if points.kind != "indices" else np.ones(self.tape.inputs)
        self._w[self.tape.parameters :][: self.tape.inputs] = self._inputs[:, None]
        # A zero point has no row on the tape.
        self._usable = all((block != 0).any(axis=1).all() for block in form.blocks)
        self.pattern_seconds = 1.5e-10 * (len(self.tape.steps) + self.tape.parameters + len(points))

    def _bounds(self, largest: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        tape = self.tape
        w = self.tape.workspace(2, np.abs(self._constants))
        np.maximum(w[:, 1], 1.0, out=w[:, 1])
        sizes = np.concatenate([largest, np.abs(self._inputs)])
        w[: len(sizes)] = np.stack([sizes, np.maximum(sizes, 1.0)], axis=1)
        forward(tape.steps, w)
        total, amplified = w[-len(thresholds) :].T
        constants = len(self.evaluator.network.layout.constant_cores)
        roundings = tape.depth + len(self.evaluator.points.spans) + constants + 2
        operations = 2 * len(tape.steps) + tape.slots
        with np.errstate(all="ignore"):
            bounds = error_bound(roundings, total + np.abs(thresholds)) + 2.0**-1020 * operations * amplified
            return np.where(amplified + np.abs(thresholds) < 2.0**1020, bounds, np.inf)

    def _in_doubles(self, numbers: np.ndarray, denominator: int) -> tuple[np.ndarray, np.ndarray] | None:
        """Rows θ and Bᵀ with each core scaled by a power of 2, and thresholds to match; None unless every
        sum of those rows, with any signs, is exact in doubles."""
        doubles = np.zeros(numbers.shape)
        scale = 1
        for span, cores in self.evaluator.network.layout.free:
            core = numbers[:, span]
            top = 1 << int(np.abs(core).sum(axis=0).max()).bit_length()
            common = math.gcd(*core.flat) or 1
            if top > (common & -common) << 51:
                return None
            doubles[:, span] = core / top
            scale = scale * top ** len(cores)
        pairs = zip(self.evaluator.thresholds(denominator), self._scales)
        return doubles, rounded([Fraction(offset, scale * own) for offset, own in pairs])

    def _exactly(self, numbers: np.ndarray, denominator: int, signs: np.ndarray, sigma: np.ndarray) -> bool:
        pattern = signs.copy()
        pattern[signs == 0] = sigma
        theta = Vector.of(numbers[0] + sigma.astype(object) @ numbers[1:])
        return bool((self.evaluator.signs(theta, denominator) == pattern).all())

    def confirm(self, signs: np.ndarray, box: Box, stop: Stop) -> bool:
        """Whether every pattern that agrees with the non-zero `signs` has been given a confirmed realiser."""
        free = np.flatnonzero(signs == 0)
        n = self.tape.parameters
        numbers = np.vstack([box.theta.dense(n), box.moves.dense(n * len(free)).reshape(-1, n)])
        low = min(len(free), _BLOCK_BITS)
        sigmas = (np.arange(1 << _BLOCK_BITS) >> np.arange(low)[:, None] & 1) * 2 - 1
        wanted = np.repeat(np.where(signs, signs, 1.0)[:, None], sigmas.shape[1], axis=1)
        wanted[free[:low]] = sigmas
        columns = np.full(len(signs), -1)
        columns[free[low:]] = np.arange(len(free) - low)
        converted = self._in_doubles(numbers, box.denominator) if self._usable else None
        if converted:
            doubles, thresholds = converted
            thetas = doubles[0][:, None] + doubles[1 : 1 + low].T @ sigmas
            bounds = self._bounds(np.abs(doubles).sum(axis=0), thresholds)
            arguments = (
                self.tape.steps,
                self._w,
                thetas,
                doubles[1 + low :],
                wanted,
                columns,
                thresholds,
                bounds,
            )
        block = 0
        blocks = 1 << (len(free) - low)
        while block < blocks:
            if stop.due():
                return False
            last = min(blocks, block + max(1, _CALL_PRODUCTS // (len(self.tape.steps) << _BLOCK_BITS)))
            block = _walk(*arguments, block, last) if converted else block
            if block < last:
                high = ((block ^ block >> 1) >> np.arange(len(free) - low) & 1) * 2 - 1
                doubtful = (np.concatenate([sigma, high]) for sigma in sigmas.T[: 1 << low])
                if not all(self._exactly(numbers, box.denominator, signs, sigma) for sigma in doubtful):
                    return False
                block += 1
        return True
