"""The search for a ball leaf: a zero in doubles, made precise enough for the checker to enclose it."""

import contextlib
import importlib
import math
from dataclasses import replace

import numpy as np
import scipy  # which loads the slow `linalg` at its first use
from flint import fmpq

from shatter.checker.certificate import check_leaf
from shatter.checker.dense import DensePlan
from shatter.checker.enclosure import enclosed_values
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.ball import Ball
from shatter.model import limits
from shatter.model.blas import one_thread
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.precision import working_precision
from shatter.model.vector import Vector
from shatter.networks.variants import unsquared
from shatter.numerics.conversion import exponent_of, fixed_point
from shatter.numerics.dense_doubles import linearise
from shatter.numerics.dimension import dimension
from shatter.numerics.least_change import equilibrate
from shatter.runtime.stopping import Stop
from shatter.search.rank.base_point import inner_positions
from shatter.search.rank.data import describe_modes
from shatter.search.rank.leaf import widths
from shatter.search.rank.patterns import narrowed
from shatter.search.rank.plain import lost_bits
from shatter.search.rank.zeros import towards_zero
from shatter.search.refute.squares import gives_squares

_EASY, _EASY_POSITIVE, _HARD = 0.3, 0.08, 0.8  # shares of dim
_PRODUCT_SECONDS = 6e-7  # modelled, for one multiplication in Arb
_MOST_ENTRIES = 5 * 10**7  # of the Jacobian in doubles
_MOST_STEPS = 120


def _enclosed(evaluator: Evaluator, theta: Vector, levels: bool) -> Ball | None:
    """Newton's method on as many parameters as points, with precise values and one Jacobian in doubles.

    With `levels` it takes the values to the thresholds, and otherwise to 0.

    Enclosures are 2^`lost` times too wide, and the inverse Jacobian has norm 2^`steep`. The slopes vary over
    a box of radius 2^−`small`, so the ball rule needs 2^(lost + steep − small) far below 1. The centre must
    then be a zero to 2^−(small + steep), which sets the `bits` of θ and the precision.
    """
    network = evaluator.network
    k = len(evaluator.points)
    targets = [fmpq(t.numerator, t.denominator) if levels else 0 for t in evaluator.points.thresholds]
    rows = linearise(network, evaluator.points, theta, theta.at)[1]
    slopes, units = equilibrate(rows, np.searchsorted(network.layout.bounds[1:], theta.at, "right"))
    moving = np.sort(np.argsort(scipy.linalg.lu(rows.T, p_indices=True)[0])[:k])
    inverse = np.linalg.inv(rows[:, moving])
    reach = 1 / units[moving]
    # Each parameter moves in its own unit, and the largest unit is about the size of θ.
    scale = np.abs(theta.values).max() / reach.max()
    lost = lost_bits(enclosed_values(network, evaluator.points, theta)[1], slopes * scale)
    steep = exponent_of(np.abs(inverse).sum(axis=1))
    # A parameter that n cores read has n² terms in its second derivative.
    small = lost + steep + 16 + 4 * (max(network.layout.uses) - 1).bit_length()
    bits = small + steep + 24 + max(0, -math.frexp(scale * reach.min())[1])
    values = fixed_point(theta.values, bits)
    radii = Vector(theta.at[moving], fixed_point(scale * reach, bits - small))
    precision = small + steep + lost + 32
    last = math.inf
    for _ in range(30):
        leaf = Ball(Vector(theta.at, values.copy()), radii, 1 << bits, max(precision, 64))
        with working_precision(leaf.precision):
            gaps = [
                float((value - targets[i]) * 2**small / scale)
                for i, value, _ in leaf.enclosures(evaluator, False)
            ]
        step = inverse @ (gaps / slopes)
        size = np.abs(step).max()
        if not size < last:
            break
        values[moving] -= fixed_point(step * scale * reach, bits - small)
        # Each step gains about as many bits as the last, so one more look would tell nothing.
        if size * (size / last if last < math.inf else 1) * 2**steep < 2**-10:
            return replace(leaf, theta=Vector(theta.at, values))
        last = size
    return None


def _affordable(evaluator: Evaluator, narrow: Network, seconds: float) -> bool:
    k = len(evaluator.points)
    if k * narrow.parameters > _MOST_ENTRIES:
        return False
    every = np.arange(narrow.parameters)
    return k * DensePlan(narrow, evaluator.points.kind, every, every).products() * _PRODUCT_SECONDS <= seconds


def _networks(evaluator: Evaluator, seconds: float) -> list[Network]:
    """Networks inside the given one to work on: the narrowest for which the points are easy, and the next.

    So wider bonds cost nothing. If none is easy, the widest that can be afforded may still do.
    """
    network = evaluator.network
    k = len(evaluator.points)
    found: list[tuple[Network, float]] = []
    easy = _EASY_POSITIVE if unsquared(network) else _EASY
    for width in widths(network, k):
        narrow = narrowed(network, width)
        if narrow.parameters < k:
            continue
        if not _affordable(evaluator, narrow, seconds):
            break
        share = k / (dimension(narrow) or narrow.parameters / 2)
        found = [*(each for each in found if each[1] <= easy), (narrow, share)]
        if len(found) == 2:
            break
    return [narrow for narrow, share in found if share <= _HARD]


def ball_leaf(evaluator: Evaluator, seed: int, seconds: float, stop: Stop) -> Ball | None:
    """A leaf for all the patterns, which the checker has accepted within these modelled seconds."""
    network = evaluator.network
    points = evaluator.points
    rng = np.random.default_rng(seed)
    if len(points) > min(limits.BALL_POINTS, network.parameters):
        return None
    # A network of squares has no zero with independent slopes, but it may meet positive thresholds.
    levels = gives_squares(network, points)
    if levels and min(points.thresholds) <= 0:
        return None
    narrow = _networks(evaluator, seconds)
    modes = describe_modes(network, points) if narrow else {}
    steps = _MOST_STEPS
    for each, turn in zip(narrow[:1] + narrow[-1:], (3.0, 2.0)):
        at = inner_positions(network, each)
        importlib.import_module("scipy.linalg")  # It loads SciPy's own BLAS, which can only then be held.
        # Arrays that are not finite, and matrices that are singular, only end this attempt.
        with (
            one_thread(),
            np.errstate(all="ignore"),
            contextlib.suppress(InputError, ValueError, OverflowError),
        ):
            for theta in towards_zero(
                each, points, modes, turn, rng, np.zeros(len(points)) if levels else None
            ):
                steps -= 1
                if steps < 0 or stop.due():
                    return None
                if theta is not None and (leaf := _enclosed(evaluator, Vector(at, theta), levels)):
                    check_leaf(evaluator, np.zeros(len(points), np.int8), leaf)
                    return leaf
    return None
