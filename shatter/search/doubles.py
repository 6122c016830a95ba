"""Cores in floating point that give a pattern, starting from exact ones that do.

A corner of a box often clears zero by less than a rounding error, though the pattern has sturdy realisers
too. So there are three sources, cheapest first: the exact cores rounded, those with one core refitted, and
the solver. Whatever the source, the doubles are balanced, contracted in doubles, and evaluated exactly.
For single and half precision, the second source is the cores of the widest margin.
"""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from shatter.checker.enclosure import certain_signs
from shatter.checker.evaluator import Evaluator
from shatter.inputs.core_values import Cores, Scaled
from shatter.model.arithmetic import chunks
from shatter.model.doubles import error_bound, rounded
from shatter.model.errors import InputError, LimitError
from shatter.model.network import Network
from shatter.model.points import Points, rounded_numbers
from shatter.model.vector import Vector
from shatter.numerics.conversion import exact_vector, exponent_of
from shatter.numerics.dense_doubles import gives_signs, is_long, level_of, linearise, sum_of_terms
from shatter.numerics.lapack import Doubles
from shatter.numerics.least_change import steps_to_signs
from shatter.numerics.short_floats import levelled, values_in_usual_orders
from shatter.runtime.stopping import Stop, current_stop

_SMALLEST = 2.0**-960  # Below this, products that make up a value may have underflowed.
_BOUND_SAFETY = 16.0  # times a bound on the error in our order of contraction, to allow for the user's
_ESTIMATE_SAFETY = 2.0**12  # times an estimate of the error, where it stands in for a bound
_SPREAD_SAFETY = 8.0  # times the root mean square of the error, in a type that has no 12 bits to spare
_FORMABLE = 2**28  # entries of a tensor W that someone might form in full
_REFITTED_CORES = 4
_JACOBIAN_ENTRIES = 4 * 10**6  # that are held at a time
_WEAK = 2.0**-20  # a margin, as a share of the terms that make up the value
_SOLVER_SECONDS, _SOLVER_STARTS = 20.0, 200  # modelled seconds, so that the answer depends on no clock


def balanced(network: Network, points: Points, theta: Doubles, exponent: int) -> Iterator[Doubles]:
    """θ with each core multiplied by a power of two, which rounds nothing.

    Thresholds fix the product of these factors; without any, it puts 1 midway between the largest and the
    smallest value. First the cores get equal sizes. If the modes' units differ so much that a part of the
    contraction would then overflow, each core makes up for the units of its own modes instead.
    """
    layout = network.layout
    own = np.array([exponent_of(theta[block.span]) for block in layout.free])
    total = exponent if points.has_thresholds else -level_of(network, points, Vector.of(theta))
    if not network.is_plain:
        # A block's factor counts once for each use, so equal sizes may need a root of 2.
        whole, rest = divmod(total + int(own @ layout.uses), layout.degree)
        equal = np.ldexp(theta, np.repeat(whole - own, np.diff(layout.bounds)))
        yield equal * 2 ** (rest / layout.degree) if points.has_thresholds else equal
        return

    def shared_out(sizes: np.ndarray) -> Doubles:
        shares = np.diff((total + int(sizes.sum())) * np.arange(len(sizes) + 1) // len(sizes))
        return np.ldexp(theta, np.repeat(shares - sizes, layout.sizes))

    yield shared_out(own)
    if points.kind != "indices":
        numbers = rounded_numbers(points)
        units = np.zeros(len(own), np.int64)
        for core, span in zip(layout.carriers, points.spans):
            units[core] += exponent_of(numbers[:, span])
        if np.ptp(units) > 1:
            yield shared_out(own + units)


def balanced_doubles(cores: Cores, points: Points) -> Doubles:
    """θ of the cores, rounded and rescaled so that a contraction stays within the range of doubles."""
    return next(balanced(cores.network, points, *cores.scaled))


def _error_bound(network: Network, points: Points, theta: Vector) -> Doubles:
    """Holds for every order that sums one index at a time: the sizes of all the terms, times the most
    roundings that one term can meet."""
    roundings = 2 * (len(network.cores) + len(network.shape) + 1) + sum(network.sizes)
    return error_bound(roundings, sum_of_terms(network, points, theta, np.abs))


def _error_estimate(network: Network, points: Points, theta: Vector, is_short: bool) -> Doubles:
    """For long chains, where the bound overstates the error exponentially.

    To first order, a sweep in either direction errs by a rounding of every entry of θ. Forming W before
    it meets a point errs by about the root of the sum of the squared terms. If the type `is_short`, the
    roundings are taken to be independent.
    """
    sizes = np.zeros(len(points))
    for rows in chunks(len(points), 1 + _JACOBIAN_ENTRIES // (1 + len(theta.at))):
        _, slopes = linearise(network, points.take(range(len(points))[rows]), theta, theta.at)
        sizes[rows] = np.linalg.norm(slopes * theta.values, 2 if is_short else 1, axis=1)
    if network.entries <= _FORMABLE:
        sizes += np.sqrt(sum_of_terms(network, points, theta, np.square))
    return (_SPREAD_SAFETY if is_short else _ESTIMATE_SAFETY) * error_bound(1, sizes)


def _clears_rounding(
    network: Network, points: Points, theta: Vector, signs: np.ndarray, dtype: np.dtype
) -> bool:
    """Whether each point with a non-zero sign gets it, by more than a user's contraction could take away.

    A short type is also tried out, which finds any overflow or underflow. It must use under half the room.
    """
    claimed = np.flatnonzero(signs)
    if not len(claimed):
        return True
    if len(claimed) < len(signs):
        points, signs = points.take(claimed), signs[claimed]
    coarseness = float(np.finfo(dtype).eps) / float(np.finfo(float).eps)
    thresholds = rounded(points.thresholds)
    gaps = sum_of_terms(network, points, theta, np.positive) - thresholds
    smallest = max(_SMALLEST, float(np.finfo(dtype).smallest_normal))
    room = signs * gaps - coarseness * error_bound(1, np.abs(thresholds)) - smallest
    if not (np.isfinite(room) & (room > 0)).all():
        return False
    if coarseness > 1:
        cores = [core.astype(dtype) for core in network.layout.cores(theta.dense(network.parameters))]
        for values in values_in_usual_orders(network, points, cores):
            if not (np.abs(values.astype(float) - thresholds.astype(dtype) - gaps) < room / 2).all():
                return False
    doubtful = np.flatnonzero(~(room > coarseness * _error_bound(network, points, theta)))
    if not len(doubtful):
        return True
    estimate = _error_estimate(network, points.take(doubtful), theta, coarseness > 1)
    return bool((room[doubtful] > coarseness * estimate).all())


def _refitted(
    network: Network, points: Points, theta: Doubles, signs: np.ndarray, core: int
) -> Iterator[Scaled]:
    """θ with one core moved to widen the weak margins. Values are linear in one core, so the step is a
    least-squares solution, and may be long."""
    places = network.layout.places(core)
    if len(signs) * len(places) > _JACOBIAN_ENTRIES:
        return
    _, slopes = linearise(network, points, Vector.of(theta), places)
    thresholds = rounded(points.thresholds)

    def margins(entries: Doubles) -> Doubles:
        sizes = np.abs(slopes) @ np.abs(entries) + np.abs(thresholds)
        return np.nan_to_num(signs * (slopes @ entries - thresholds) / sizes)

    entries = theta[places]
    weak = margins(entries) < _WEAK
    if not weak.any() or not np.isfinite(slopes).all():
        return
    for step in steps_to_signs(slopes[weak], signs[weak]):
        moves = (np.ldexp(step, exponent_of(entries) - exponent_of(step) - n) for n in range(-4, 60))
        refitted = theta.copy()
        refitted[places] = max((entries + move for move in moves), key=lambda moved: margins(moved).min())
        yield refitted, 0


def _solved(network: Network, points: Points, signs: np.ndarray, theta: Doubles) -> Iterator[Scaled]:
    """Realisers from the solver, which aims at wide margins: from θ, and then from random starts."""
    from shatter.search.boxes.fitting import Fitter
    from shatter.search.effort import Effort

    fitter = Fitter(network, points)
    effort = Effort(np.random.default_rng(0), Stop())
    state = np.append(theta, np.ldexp(1.0, np.clip(fitter.exponent, -400, 400)))
    for _ in range(_SOLVER_STARTS):
        if fitter.settle(state, signs.astype(np.int8), 0, effort) is not None:
            found = state[:-1].copy()
            yield found, fitter.absorb_scale(state, found)
        if effort.spent > fitter.prices.steps(_SOLVER_SECONDS):
            return
        state = fitter.start(effort)


def candidates(cores: Cores, points: Points, signs: np.ndarray) -> Iterator[Doubles]:
    """Balanced θ in doubles that may give the points the signs that `cores` give them, cheapest first."""
    network = cores.network
    for theta in balanced(network, points, *cores.scaled):
        yield theta
    if not signs.all():
        return  # Other cores with the same signs would not stand for these.
    untied = network.layout.untied_cores
    largest = sorted(untied, key=lambda core: -network.layout.sizes[core])[:_REFITTED_CORES]
    refits = (found for core in largest for found in _refitted(network, points, theta, signs, core))
    for found in itertools.chain(refits, _solved(network, points, signs, theta)):
        yield from balanced(network, points, *found)


def widest(
    network: Network, points: Points, signs: np.ndarray, start: Scaled, stop: Stop
) -> tuple[float, Scaled] | None:
    """log₂ of the widest margin that the sweeps reach, and its cores; or None if they gain nothing."""
    from shatter.search.margins.sweeps import ever_wider  # which loads SciPy

    return max(ever_wider(network, points, signs, start, stop), key=lambda found: found[0], default=None)


def _short_candidates(cores: Cores, points: Points, signs: np.ndarray) -> Iterator[Doubles]:
    """As `candidates`, for single or half precision."""
    network = cores.network

    def forms(found: Scaled) -> Iterator[Doubles]:
        for theta in balanced(network, points, *found):
            yield theta
            if network.is_plain:
                with contextlib.suppress(LimitError):
                    yield levelled(network, points, theta)

    yield from forms(cores.scaled)
    if signs.all() and (wide := widest(network, points, signs, cores.scaled, current_stop())):
        yield from forms(wide[1])


def _gives_signs_safely(evaluator: Evaluator, theta: Vector, signs: np.ndarray, dtype: np.dtype) -> bool:
    network, points = evaluator.network, evaluator.points
    if not np.isfinite(theta.values).all():
        return False
    # On a large problem, one pass with a bound on its error takes the place of several.
    if dtype == np.float64 and is_long(network, points, theta):
        certain = certain_signs(network, points, theta, _BOUND_SAFETY)
        if (certain == signs)[signs != 0].all():
            return True
    return _clears_rounding(network, points, theta, signs, dtype) and gives_signs(
        evaluator, *exact_vector(theta), signs
    )


def _confirmed_floats(points: Points, signs: np.ndarray, cores: Cores, dtype: np.dtype) -> list[Doubles]:
    evaluator = Evaluator(cores.network, points)
    source = candidates if dtype == np.float64 else _short_candidates
    if np.isfinite(rounded(points.thresholds)).all() and np.isfinite(rounded_numbers(points)).all():
        with np.errstate(all="ignore"), contextlib.suppress(OverflowError, LimitError):
            for theta in source(cores, points, signs):
                cast = theta.astype(dtype)
                if _gives_signs_safely(evaluator, Vector.of(cast.astype(float)), signs, dtype):
                    return [core.astype(dtype, copy=False) for core in cores.network.layout.cores(cast)]
    raise InputError(
        f"found no cores in {dtype} that safely give these signs; use the exact cores: "
        "result.exact_cores(pattern).fractions, or realisation.cores.fractions"
    )


def with_signs(cores: Cores, points: Points, signs: np.ndarray) -> Cores:
    """Cores that give the points these signs exactly, as users are handed them.

    Their `floats` are balanced, and give the same signs when they are contracted in doubles. They need not be
    near the exact ones, and `InputError` is raised if none are found. A sign of 0 claims nothing, and then
    only `cores` themselves are tried.
    """
    return replace(cores, to_floats=partial(_confirmed_floats, points, signs))
