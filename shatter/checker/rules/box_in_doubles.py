"""A shortcut for the box rule: many boxes at once, in doubles, under a proved bound on the error.

It can only find that a box passes with room to spare. Every other box goes on to the integers of `box.py`.
The circuits are the exact evaluator's, run on one column for each box. Their inputs are integers of bounded
length, so nothing underflows or overflows. `docs/mathematics.md` has the proof, under "Boxes in doubles".
"""

import contextlib
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shatter.checker.evaluator import Evaluator, Jacobian
from shatter.checker.rules.leaf import free_points
from shatter.model.arithmetic import chunks, magnitude_bits
from shatter.model.doubles import error_bound
from shatter.model.errors import LimitError
from shatter.model.vector import Vector

_MOST_BITS = 900  # of a value. The sums that follow stay far below 2^1024.
_MOST_PRODUCTS = 2**24  # in J B. With so few, the integers would be within their limits too.
_MOST_NUMBERS = 2**23  # for one box
_CACHED_NUMBERS = 2**19  # for the boxes that go together, which should stay in the cache


class Claim(NamedTuple):
    """A well-formed box, and the signs that it is claimed for."""

    signs: np.ndarray
    theta: Vector
    moves: Vector
    denominator: int


def batch_size(evaluator: Evaluator) -> int:
    """How many boxes are worth collecting for one call of `beyond_doubt`."""
    return max(1, _CACHED_NUMBERS // (len(evaluator.points) * evaluator.network.parameters))


def _suit_doubles(evaluator: Evaluator, claims: Sequence[Claim], m: int) -> bool:
    """Whether these boxes of up to m free points are small, mostly not zero, and safe from overflow."""
    network = evaluator.network
    layout = network.layout
    n = network.parameters
    if len(evaluator.points) * n * (m + 1) > _MOST_PRODUCTS:
        return False
    if 2 * max(len(claim.theta.at) for claim in claims) < n:
        return False
    numbers = np.concatenate([vector.values for claim in claims for vector in (claim.theta, claim.moves)])
    entry_bits = magnitude_bits(numbers) + (1 + 2 * m).bit_length()  # of |θ| + 2ρ
    term_bits = layout.degree * entry_bits + layout.constant_bits + evaluator.inputs[2]
    value_bits = term_bits + math.prod(network.sizes).bit_length()
    threshold_bits = magnitude_bits(evaluator.thresholds(max(claim.denominator for claim in claims)))
    return max(value_bits, threshold_bits) <= _MOST_BITS


def _numbers_per_box(evaluator: Evaluator, m: int) -> int:
    """About how many doubles `_have_room` holds for each box."""
    layout = evaluator.network.layout
    circuit = evaluator.kept_program(np.arange(layout.size), layout.free_cores).circuit
    entries = sum(map(len, evaluator.inputs[1])) + sum(layout.sizes)
    return circuit.products + entries + (len(evaluator.points) + m) * (layout.size + m)


def _linearise(
    evaluator: Evaluator, thetas: np.ndarray, cores: tuple[int, ...], absolute: bool = False
) -> tuple[np.ndarray, Jacobian, int]:
    """As `Evaluator.linearise`, with one column for each row of `thetas` and the derivatives by these cores.
    Also returns the most roundings that a term meets in the circuit."""
    if "doubles" not in evaluator.memo:
        constants = evaluator.network.layout.extended(np.zeros(0, object))
        evaluator.memo["doubles"] = [x.astype(float)[:, None] for x in (constants, *evaluator.inputs[1])]
    constants, *inputs = (
        (np.abs(x) if absolute else x).repeat(len(thetas), axis=1) for x in evaluator.memo["doubles"]
    )
    program = evaluator.kept_program(np.arange(evaluator.network.parameters), cores)
    values, jacobian = evaluator.run(program, np.concatenate([thetas.T, constants]), _MOST_BITS, inputs)
    return values, jacobian, program.circuit.roundings


def _have_room(evaluator: Evaluator, claims: Sequence[Claim], m: int) -> list[bool]:
    """For each box, whether at every point the margin of the rule at ε = 1 is larger than its error."""
    layout = evaluator.network.layout
    n = layout.size
    signs = np.array([claim.signs for claim in claims])
    thresholds = np.array([evaluator.thresholds(claim.denominator) for claim in claims]).astype(float)
    theta = np.zeros((len(claims), n))
    moves = np.zeros((len(claims), m, n))
    for number, claim in enumerate(claims):
        theta[number, claim.theta.at] = claim.theta.values.astype(float)
        moves[number].ravel()[claim.moves.at] = claim.moves.values.astype(float)

    values, jacobian, signed_roundings = _linearise(evaluator, theta, layout.free_cores)
    values = values.T - thresholds
    slopes = np.zeros((*signs.shape, n))
    slopes[:, jacobian.rows, jacobian.columns] = jacobian.values.T
    first_order = np.einsum("bij,bcj->bic", slopes, moves)
    own_column = np.maximum(np.cumsum(signs == 0, axis=1) - 1, 0)
    own = np.take_along_axis(first_order, own_column[:, :, None], axis=2)[:, :, 0]
    spread = np.abs(first_order).sum(axis=2)

    # g(t) = F̄(|θ| + tρ) has no negative coefficient, so half of its second difference is at least R.
    rho = np.abs(moves).sum(axis=1)
    outer = np.concatenate([np.abs(theta) + t * rho for t in (0, 1, 2)])
    sizes, _, absolute_roundings = _linearise(evaluator, outer, (), absolute=True)
    g0, g1, g2 = sizes.T.reshape(3, *signs.shape)
    remainder = (g2 - 2 * g1 + g0) / 2

    margins = np.where(signs == 0, 2 * own - np.abs(values), signs * values) - spread - remainder
    given = layout.degree * (m + 2) + len(layout.constant_cores) + len(evaluator.inputs[1])
    roundings = given + max(signed_roundings, absolute_roundings) + layout.degree + n + m + 8
    # A process may have been set to round up or down, which errs as much as two roundings to nearest.
    errors = error_bound(2 * roundings, 4 * g2 + np.abs(thresholds))
    return list((margins > errors).all(axis=1))


def beyond_doubt(evaluator: Evaluator, claims: Sequence[Claim]) -> list[bool]:
    """For each box, True if doubles prove that it passes the rule. False says nothing."""
    m = max((free_points(claim.signs) for claim in claims), default=0)
    # With no free point integers are as quick. And since they skip zeros, they reach the limits later.
    with contextlib.suppress(LimitError):
        if m and _suit_doubles(evaluator, claims, m):
            numbers = _numbers_per_box(evaluator, m)
            if numbers <= _MOST_NUMBERS:
                parts = chunks(len(claims), max(1, _CACHED_NUMBERS // numbers))
                return [passes for part in parts for passes in _have_room(evaluator, claims[part], m)]
    return [False] * len(claims)
