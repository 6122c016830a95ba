"""A shortcut for the box rule: many boxes at once, in doubles, under a proved bound on the error.

It can only find that a box passes with room to spare. Every other box goes on to the integers of `box.py`.
The circuits are the exact evaluator's, run on one column for each box. Their inputs are integers of bounded
length, so nothing underflows or overflows. `docs/reference/mathematics.md` has the proof,
under "Boxes in doubles".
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


def _suits_doubles(evaluator: Evaluator, claim: Claim) -> bool:
    """Whether the box is small, has a θ that is mostly not zero, and is safe from overflow."""
    network = evaluator.network
    layout = network.layout
    m = free_points(claim.signs)
    # With no free point, integers are as quick.
    if not m or len(claim.signs) * layout.size * (m + 1) > _MOST_PRODUCTS:
        return False
    if 2 * len(claim.theta.at) < layout.size:
        return False
    stored_bits = magnitude_bits(np.concatenate([claim.theta.values, claim.moves.values]))
    entry_bits = stored_bits + (1 + 2 * m).bit_length()  # of |θ| + 2Tρ; see `_stride`
    term_bits = layout.degree * entry_bits + layout.constant_bits + evaluator.inputs[2]
    value_bits = term_bits + math.prod(network.sizes).bit_length()
    return max(value_bits, magnitude_bits(evaluator.thresholds(claim.denominator))) <= _MOST_BITS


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


def _stride(theta: np.ndarray, rho: np.ndarray) -> np.ndarray:
    """For each box a power of two, T ≥ 1. Any gives a bound on R. With Tρ about θ / 256 that bound is
    close, and little of it is lost to rounding."""
    theta_bits = np.frexp(np.abs(theta).max(axis=1, keepdims=True))[1]
    rho_bits = np.frexp(rho.max(axis=1, keepdims=True))[1]
    return np.ldexp(1.0, np.clip(theta_bits - rho_bits - 8, 0, 100))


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

    # g(x) = F̄(|θ| + xρ) has no negative coefficient, so its second difference bounds R.
    rho = np.abs(moves).sum(axis=1)
    stride = _stride(theta, rho)
    outer = np.concatenate([np.abs(theta) + x * stride * rho for x in (0, 1, 2)])
    sizes, _, absolute_roundings = _linearise(evaluator, outer, (), absolute=True)
    g0, g1, g2 = sizes.T.reshape(3, *signs.shape)
    remainder = (g2 - 2 * g1 + g0) / (2 * stride * stride)

    given = layout.degree * (m + 2) + len(layout.constant_cores) + len(evaluator.inputs[1])
    roundings = given + max(signed_roundings, absolute_roundings) + layout.degree + n + m + 8

    def margins_and_errors(values: np.ndarray, value_sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        margins = np.where(signs == 0, 2 * own - np.abs(values), signs * values) - spread - remainder
        # A process may have been set to round up or down, which errs as much as two roundings to nearest.
        return margins, error_bound(2 * roundings, value_sizes + 4 * g2 / stride)

    value_sizes = g0 + np.abs(thresholds)
    margins, errors = margins_and_errors(values, value_sizes)
    # On data with offsets the terms of F nearly cancel. F alone is then taken from the integers.
    is_close = (margins <= errors).any(axis=1) & (margins > -errors).all(axis=1)
    for number in np.flatnonzero(is_close).tolist():
        claim = claims[number]
        exact = evaluator.values(claim.theta) - evaluator.thresholds(claim.denominator)
        values[number] = exact.astype(float)
        value_sizes[number] = np.abs(values[number])
    if is_close.any():
        margins, errors = margins_and_errors(values, value_sizes)
    return [bool(clear.all()) for clear in margins > errors]


def beyond_doubt(evaluator: Evaluator, claims: Sequence[Claim]) -> list[bool]:
    """For each box, True if doubles prove that it passes the rule. False says nothing."""
    passes = [False] * len(claims)
    # Integers skip zeros, so they may be within a limit that this is past.
    with contextlib.suppress(LimitError):
        suited = [number for number, claim in enumerate(claims) if _suits_doubles(evaluator, claim)]
        m = max((free_points(claims[number].signs) for number in suited), default=0)
        if suited and (size := _numbers_per_box(evaluator, m)) <= _MOST_NUMBERS:
            for part in chunks(len(suited), max(1, _CACHED_NUMBERS // size)):
                found = _have_room(evaluator, [claims[number] for number in suited[part]], m)
                for number, has_room in zip(suited[part], found, strict=True):
                    passes[number] = has_room
    return passes
