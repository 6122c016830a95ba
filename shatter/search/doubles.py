"""Cores in doubles that give a pattern, starting from exact ones that do.

A corner of a box often clears zero by less than a rounding error, though the pattern has sturdy realisers
too. So there are three sources, cheapest first: the exact cores rounded, those with one core refitted, and
the solver. Whatever the source, the doubles are balanced, contracted in doubles, and evaluated exactly.
"""

import contextlib
import itertools
from collections.abc import Iterator

import numpy as np

from shatter.checker.evaluator import Evaluator
from shatter.inputs.core_values import Cores
from shatter.model import limits
from shatter.model.arithmetic import magnitude_bits
from shatter.model.errors import LimitError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.numerics.contraction_in_doubles import ContractionInDoubles
from shatter.numerics.conversion import exact_vector, exponent_of, rounded_vector
from shatter.numerics.dense_doubles import certain_signs, gives_signs, is_long
from shatter.numerics.lapack import Doubles, least_squares
from shatter.numerics.linear import dense_jacobian

Scaled = tuple[Doubles, int]
"""(θ, e) stands for cores whose tensor is W(θ) × 2^e."""

_SAFETY = 16.0  # times a bound on the error in our order of contraction, to allow for the user's
_REFITTED_CORES = 4
_REFIT_ENTRIES = 4 * 10**6  # of one least-squares problem
_WEAK = 2.0**-20  # a margin, as a share of the terms that make up the value
_SOLVER_SECONDS, _SOLVER_STARTS = 20.0, 200  # modelled seconds, so that the answer depends on no clock


def _rounded(cores: Cores) -> Scaled:
    """Each core is divided by a power of two before it is rounded, so none overflows."""
    network, at, values = cores.network, cores.theta.at, cores.theta.values.astype(object)
    limits.require_within(network.parameters, limits.COORDINATES, "core entries to hand out")
    theta, exponent = np.zeros(network.parameters), 0
    for _, readers in network.layout.free:
        part, _ = network.layout.entries(readers[0], at)
        shift = magnitude_bits(values[part]) - cores.denominator.bit_length()
        divisor = cores.denominator << max(shift, 0)
        theta[at[part]] = (values[part] << max(-shift, 0)) / divisor
        exponent += shift * len(readers)
    return theta, exponent


def _balanced(contraction: ContractionInDoubles, theta: Doubles, exponent: int) -> Iterator[Doubles]:
    """θ with each core multiplied by a power of two, which rounds nothing.

    Thresholds fix the product of these factors; without any, it brings the values near 1. First the cores get
    equal sizes. If the modes' units differ so much that a part of the contraction would then overflow, each
    core makes up for the units of its own modes instead.
    """
    network, count = contraction.network, len(contraction.network.cores)
    own = np.array([exponent_of(theta[block.span]) for block in network.layout.free])
    total = exponent if contraction.thresholds.any() else -contraction.level(theta)
    if not network.is_plain:
        # A block's factor counts once for each use, so equal sizes may need a root of 2.
        whole, rest = divmod(total + int(own @ network.layout.uses), network.layout.degree)
        equal = np.ldexp(theta, np.repeat(whole - own, np.diff(network.layout.bounds)))
        yield equal * 2 ** (rest / network.layout.degree * contraction.thresholds.any())
        return
    units = np.zeros(count, np.int64)
    for core, inputs in zip(network.layout.carriers, contraction.inputs):
        units[core] += exponent_of(inputs)
    for sizes in (own, own + units)[: 1 + (np.ptp(units) > 1)]:
        shares = np.diff((total + int(sizes.sum())) * np.arange(count + 1) // count)
        yield np.ldexp(theta, np.repeat(shares - sizes, network.layout.sizes))


def _refitted(
    contraction: ContractionInDoubles, theta: Doubles, signs: np.ndarray, core: int
) -> Iterator[Scaled]:
    """θ with one core moved to widen the weak margins. Values are linear in one core, so the step is a
    least-squares solution, and may be long."""
    places, theta = contraction.network.layout.places(core), theta.copy()
    if len(signs) * len(places) > _REFIT_ENTRIES:
        return
    _, jacobian = contraction.linearise(theta, (core,))
    slopes, entries = dense_jacobian(jacobian, len(signs), places), theta[places]

    def margins(entries: Doubles) -> Doubles:
        sizes = np.abs(slopes) @ np.abs(entries) + np.abs(contraction.thresholds)
        return np.nan_to_num(signs * (slopes @ entries - contraction.thresholds) / sizes)

    weak = margins(entries) < _WEAK
    if not weak.any() or not np.isfinite(slopes).all():
        return
    # Scaling the columns and then the rows takes the user's units out of the problem.
    units = np.abs(slopes[weak]).max(axis=0)
    units[units == 0] = np.inf
    rows = slopes[weak] / units
    rows /= np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-300)
    step = least_squares(rows, signs[weak].astype(float), 1e-15) / units
    moves = (np.ldexp(step, exponent_of(entries) - exponent_of(step) - n) for n in range(-4, 60))
    theta[places] = max((entries + move for move in moves), key=lambda moved: margins(moved).min())
    yield theta, 0


def _solved(network: Network, points: Points, signs: np.ndarray, theta: Doubles) -> Iterator[Scaled]:
    """Realisers from the solver, which aims at wide margins: from θ, and then from random starts."""
    from shatter.runtime.stopping import Stop
    from shatter.search.boxes.fitting import Fitter
    from shatter.search.effort import Effort

    fitter, effort = Fitter(network, points), Effort(np.random.default_rng(0), Stop())
    state = np.append(theta, np.ldexp(1.0, np.clip(fitter.exponent, -400, 400)))
    for _ in range(_SOLVER_STARTS):
        if fitter.settle(state, signs.astype(np.int8), 0, effort) is not None:
            found = state[:-1].copy()
            yield found, fitter.absorb_scale(state, found)
        if effort.spent > fitter.prices.steps(_SOLVER_SECONDS):
            return
        state = fitter.start(effort)


def _candidates(
    cores: Cores, evaluator: Evaluator, signs: np.ndarray
) -> Iterator[tuple[ContractionInDoubles, Doubles]]:
    network, sparse = cores.network, ContractionInDoubles(evaluator, cores.theta.at)
    for theta in _balanced(sparse, *_rounded(cores)):
        yield sparse, theta
    if not signs.all():
        return  # Other cores with the same signs would not stand for these.
    full = ContractionInDoubles(evaluator, np.arange(network.parameters))
    untied = (cores[0] for _, cores in network.layout.free if len(cores) == 1)
    largest = sorted(untied, key=lambda core: -network.layout.sizes[core])[:_REFITTED_CORES]
    refits = (found for core in largest for found in _refitted(full, theta, signs, core))
    for found in itertools.chain(refits, _solved(network, evaluator.points, signs, theta)):
        for balanced in _balanced(full, *found):
            yield full, balanced


def _holds_exactly(evaluator: Evaluator, theta: Doubles, signs: np.ndarray) -> bool:
    at = np.flatnonzero(theta)
    return gives_signs(evaluator, *exact_vector(Vector(at, theta[at])), signs)


def _as_they_are(cores: Cores, points: Points, signs: np.ndarray) -> list[Doubles] | None:
    """The cores merely rounded, if every sign is far beyond the reach of rounding."""
    network, theta = cores.network, rounded_vector(cores.theta, cores.denominator)
    limits.require_within(network.parameters, limits.COORDINATES, "core entries to hand out")
    if (certain_signs(network, points, theta, _SAFETY) != signs)[signs != 0].any():
        return None
    return network.layout.cores(theta.dense(network.parameters).astype(float))


def confirmed_doubles(cores: Cores, points: Points, signs: np.ndarray) -> list[Doubles] | None:
    """Balanced cores in doubles that give the points these signs, or None if none are found.

    `cores` give the signs exactly. A sign of 0 claims nothing, and then only `cores` themselves are tried.
    """
    network, evaluator = cores.network, Evaluator(cores.network, points)
    with np.errstate(all="ignore"), contextlib.suppress(OverflowError, LimitError):
        # The other ways keep every product of every point, which a large problem has no room for.
        if is_long(network, points, cores.theta) and (found := _as_they_are(cores, points, signs)):
            return found
        for contraction, theta in _candidates(cores, evaluator, signs):
            usable = np.isfinite(theta).all() and contraction.confirms(theta, signs)
            if usable and _holds_exactly(evaluator, theta, signs):
                return network.layout.cores(theta)
    return None
