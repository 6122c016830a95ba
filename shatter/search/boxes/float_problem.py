"""A network and its points in doubles, scaled so that the user's units play no part."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from shatter.checker.dense import blocks_of
from shatter.model import limits
from shatter.model.doubles import rounded
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.numerics.tape import tape_for

_WORKSPACE = 5 * 10**7


class FloatProblem(NamedTuple):
    """What the kernels need. Point i is column i of the workspace `w`; `g` is room for its derivatives.

    Each point is a positive multiple of the exact one with unit norm, and each of its numbers is rounded
    once. A search state is θ followed by τ > 0, and stands for F = ⟨W(θ), X⟩ − τ × `thresholds`. So the free
    blocks can be kept at `norms`, where the values are near 1, and τ takes up the scale. `bounds`, `uses` and
    `degree` are the layout's.
    """

    steps: np.ndarray
    w: np.ndarray
    g: np.ndarray
    thresholds: np.ndarray
    bounds: np.ndarray
    norms: np.ndarray
    uses: np.ndarray
    degree: int


def _unit_inputs(points: Points) -> tuple[np.ndarray, list[Fraction]]:
    """The unit points in doubles, one per row, and their exact thresholds."""
    form = points.integral
    thresholds = [Fraction(threshold, weight) for threshold, weight in zip(form.thresholds, form.weights)]
    if points.kind == "indices":
        return np.hstack(blocks_of(points, points.rows)), thresholds
    blocks = []
    for block in form.blocks:
        norms = np.array([math.isqrt(square << 64) or 1 for square in (block * block).sum(axis=1)], object)
        blocks.append(((block << 32) / norms[:, None]).astype(float))
        thresholds = [threshold and threshold * 2**32 / norm for threshold, norm in zip(thresholds, norms)]
    return np.hstack(blocks), thresholds


def _core_norms(network: Network) -> np.ndarray:
    """Norms at which random cores give values of variance 1 on unit points."""
    modes = set(network.output)
    shares = [
        math.prod(network.sizes[i] ** (-1 / network.degrees[i]) for i in core if i not in modes)
        for core in network.cores
    ]
    return np.sqrt(np.multiply(network.layout.sizes, shares))


def require_workspace(network: Network, points: Points) -> int:
    """The columns that the points take in the workspace. Raises `LimitError` if it would be too large."""
    batch = -(-len(points) // 8) * 8
    what = "numbers in the search's workspace"
    limits.require_within(batch * max(network.parameters, batch), _WORKSPACE, what)
    limits.require_within(batch * tape_for(network, points.kind == "dense").slots, _WORKSPACE, what)
    return batch


def _scaled_constants(network: Network, norms: np.ndarray) -> tuple[np.ndarray, Fraction]:
    """The constant blocks' entries at these norms of the cores, and the exact factor by which W grows."""
    layout = network.layout
    blocks = {}
    gain = Fraction(1)
    for core in layout.constant_cores:
        whole, below = layout.constant(core)
        if (start := layout.spans[core].start) not in blocks:
            factor = Fraction(norms[core]) * 2**32 / (math.isqrt(whole @ whole << 64) or 1)
            blocks[start] = rounded(whole * factor.numerator, factor.denominator), factor * below
        gain *= blocks[start][1]
    return np.concatenate([np.zeros(0), *(blocks[start][0] for start in sorted(blocks))]), gain


def round_problem(network: Network, points: Points) -> tuple[FloatProblem, int]:
    """The problem in doubles, and the e for which its thresholds are the unit points' divided by 2^e."""
    tape = tape_for(network, points.kind == "dense")
    batch = require_workspace(network, points)
    inputs, thresholds = _unit_inputs(points)
    layout = network.layout
    norms = _core_norms(network)
    constants, gain = _scaled_constants(network, norms)
    thresholds = [threshold and threshold * gain for threshold in thresholds]
    exponent = max(
        (t.numerator.bit_length() - t.denominator.bit_length() for t in thresholds if t), default=0
    )
    scaled = np.array([float(threshold / Fraction(2) ** exponent) for threshold in thresholds])
    w = tape.workspace(batch, constants)
    w[tape.parameters : tape.parameters + tape.inputs] = 0.0
    w[tape.parameters : tape.parameters + tape.inputs, : len(points)] = inputs.T
    bounds = np.array(layout.bounds, np.int64)
    uses = np.array(layout.uses, np.int64)
    blocks = bounds, norms[[block.cores[0] for block in layout.free]], uses, layout.degree
    return FloatProblem(tape.steps, w, tape.workspace(batch), scaled, *blocks), exponent
