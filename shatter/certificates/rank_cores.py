"""Cores for one pattern from a rank or ball leaf: θ plus a step y with J y of the right signs.

The step is sought in doubles first, which is fast and gives cores that are doubles themselves. Where that
fails it is solved for with as many bits as it takes.
"""

import contextlib
import math
from collections.abc import Iterator

import numpy as np

from shatter.checker.dense import plan_for
from shatter.checker.evaluator import Evaluator, Jacobian
from shatter.checker.rules.ball import Ball
from shatter.checker.rules.rank import Rank
from shatter.inputs.core_values import Cores
from shatter.model import limits
from shatter.model.doubles import rounded
from shatter.model.errors import LimitError
from shatter.model.vector import Vector
from shatter.numerics.conversion import exact_vector, rounded_vector
from shatter.numerics.dense_doubles import linearise, values_at
from shatter.numerics.least_change import steps_to_signs
from shatter.numerics.linear import dense_jacobian, precise_least_change

_PROBES = 32  # points that show which columns matter
_COLUMNS = 4  # for each point, at most
_MOST_ENTRIES = 4 * 10**8  # of the Jacobian
MOST_POINTS = math.isqrt(limits.MATRIX_ENTRIES)
"""Free points of a leaf that hands out cores. The step needs their whole Jacobian, even if it has blocks."""


def _moving_columns(leaf: Rank | Ball, evaluator: Evaluator, theta: Vector) -> np.ndarray:
    """The leaf's columns, and others that move W. The more there are, the shorter is the step."""
    network = evaluator.network
    points = evaluator.points
    own = np.array(leaf.columns)
    plan = plan_for(network, points, theta, own)
    room = min(_COLUMNS * len(points) + 2000, _MOST_ENTRIES // len(points)) - len(own)
    others = np.setdiff1d(plan.positions(), own)
    if room <= 0 or not 0 < len(others) <= limits.COORDINATES // _PROBES:
        return own
    probes = points.take(range(0, len(points), 1 + len(points) // _PROBES))
    rows = linearise(network, probes, theta, others)[1]
    # A column that hardly varies with the point repeats what many others do.
    rows /= np.abs(rows).max(axis=1, keepdims=True)
    variety = np.nan_to_num(rows.std(axis=0) / np.abs(rows).max(axis=0), nan=-1)
    best = np.argsort(-variety, kind="stable")[:room]
    return np.union1d(own, others[best[variety[best] >= 0]])


def _in_doubles(leaf: Rank | Ball, evaluator: Evaluator, pattern: np.ndarray, cone: bool) -> Iterator[Cores]:
    """For a leaf with no fixed point. In a `cone`, larger cores take the values past any thresholds."""
    network = evaluator.network
    points = evaluator.points
    theta = rounded_vector(leaf.theta, leaf.denominator)
    columns = _moving_columns(leaf, evaluator, theta)
    thresholds = rounded(points.thresholds)
    levels, beyond = (0.0, np.abs(thresholds)) if cone else (thresholds, 0.0)
    for step in steps_to_signs(linearise(network, points, theta, columns)[1], pattern):
        unit = np.abs(theta.values).max(initial=1.0) / np.abs(step).max()
        # W need not be linear along the step, so it shrinks until it is nearly so.
        for shrink in range(0, 40, 4):
            moved = Vector.summing(
                np.append(theta.at, columns), np.append(theta.values, step * unit / 2**shrink)
            )
            moved = Vector(moved.at, moved.values.astype(float))
            values = (values_at(network, points, moved) - levels) * pattern
            if (values > 0).all() and np.isfinite(shortfall := (4 * beyond / values).max()):
                moved.values[:] *= max(1.0, shortfall ** (1 / network.layout.degree))
                yield Cores(network, *exact_vector(moved))
                break


def _exactly(
    leaf: Rank | Ball, evaluator: Evaluator, fixed: np.ndarray, pattern: np.ndarray, cone: bool
) -> Iterator[Cores]:
    network = evaluator.network
    free = np.flatnonzero(fixed == 0)
    columns = np.array(leaf.columns, np.int64)
    jacobian = evaluator.linearise(leaf.theta, moving=columns)[1]
    if isinstance(leaf, Rank):
        columns = np.sort(columns[leaf.pivots(evaluator, free).columns])
    used = np.isin(jacobian.columns, columns)
    rows = dense_jacobian(Jacobian(*(part[used] for part in jacobian)), len(fixed), columns)[free]
    sides = pattern[free].astype(object)
    wanted = (sides * np.abs(rows).max(axis=1))[:, None]
    for precision in (64 << n for n in range(10)):
        with contextlib.suppress(ZeroDivisionError):
            step = precise_least_change(rows, np.zeros(len(rows), object), wanted, precision)[:, 0]
            if (rows @ step * sides > 0).all():
                break
    else:
        raise LimitError("the cores for this pattern need numbers that are past the limits")
    size = int(np.abs(step).max()).bit_length()
    ladder = [size + extra for extra in (0, *(8 << n for n in range(12)))]
    if isinstance(leaf, Ball):
        # θ is only near a zero, so the step must not shrink without end: it is about as long as the box.
        within = max(int(y).bit_length() - int(r).bit_length() for y, r in zip(step, leaf.radii.values))
        ladder = [max(0, within + extra) for extra in (0, -8, 8, -16, -32, -64)]
    for bits in ladder:
        values = np.append(leaf.theta.values.astype(object) << bits, step)
        theta = Vector.summing(np.append(leaf.theta.at, columns), values)
        denominator = leaf.denominator << bits
        if cone and evaluator.points.has_thresholds:
            sizes = np.maximum(np.abs(evaluator.values(theta)), 1)
            limit = np.abs(evaluator.thresholds(1))
            scale = -(-int((limit // sizes).max()).bit_length() // network.layout.degree)
            theta = Vector(theta.at, theta.values << scale)
            denominator = 1
        yield Cores(network, theta, denominator)


def rank_cores(
    leaf: Rank | Ball, evaluator: Evaluator, fixed: np.ndarray, pattern: np.ndarray
) -> Iterator[Cores]:
    """Cores to try for a pattern that agrees with the `fixed` signs."""
    if fixed.all():
        yield Cores(evaluator.network, leaf.theta, leaf.denominator)
        return
    if (free := int((fixed == 0).sum())) > MOST_POINTS:
        raise LimitError(
            f"a rank hands out cores for at most {MOST_POINTS:,} points, and this one has {free:,}: the step "
            "to a labelling needs their whole Jacobian. Use realise, which trains cores for one labelling"
        )
    cone = False
    if not fixed.any():
        cone = leaf.aims_at_zero(evaluator) if isinstance(leaf, Ball) else leaf.gives_zeros(evaluator)
        proposals = _in_doubles(leaf, evaluator, pattern, cone)
        while True:
            # Only the proposing may overflow, and not what the caller does between two proposals.
            with np.errstate(all="ignore"):
                found = next(proposals, None)
            if found is None:
                break
            yield found
    yield from _exactly(leaf, evaluator, fixed, pattern, cone)
