"""Leaves that only say which signs one θ gives, on problems whose exact values would be long."""

import math

import numpy as np

from shatter.checker.enclosure import enclosed_values
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.ball import Ball
from shatter.checker.rules.box import Box
from shatter.model.doubles import rounded
from shatter.numerics.conversion import rounded_vector
from shatter.numerics.dense_doubles import is_long
from shatter.numerics.lapack import Doubles

_SHALLOW = 16  # the degree up to which exact values are hardly longer than balls
_MANY_NUMBERS = 10**5  # in the points, from which even to turn them into integers is slow


def lost_bits(radii: Doubles, sizes: Doubles) -> int:
    """The bits that balls lose in a contraction, going by the `radii` that doubles get on these `sizes`."""
    with np.errstate(all="ignore"):
        return int(np.clip(np.nan_to_num(np.log2(radii / sizes).max() + 52, nan=math.inf), 0, 1000))


def shortened(evaluator: Evaluator, box: Box) -> Box | Ball:
    """The box; or, if it has no moves and would be slow to check exactly, a ball of radius 0 in its place."""
    network = evaluator.network
    points = evaluator.points
    is_shallow = network.layout.degree <= _SHALLOW and points.numbers.size <= _MANY_NUMBERS
    if len(box.moves.at) or is_shallow or not is_long(network, points, box.theta):
        return box
    values, radii = enclosed_values(network, points, rounded_vector(box.theta, box.denominator))
    with np.errstate(all="ignore"):
        gaps = np.abs(values - rounded(points.thresholds))
    # Doubles that are lost in their radius say nothing of the true size.
    lost = lost_bits(radii, gaps)
    return Ball(box.theta, box.moves, box.denominator, 64 + (lost if lost < 40 else 64 + lost))
