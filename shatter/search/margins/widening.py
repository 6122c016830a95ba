"""Exact cores from the sweeps: the widest that they reach, or the first that mend some wrong signs."""

import contextlib
import math
from collections.abc import Iterator

import numpy as np

from shatter.inputs.core_values import Cores, Scaled
from shatter.model.doubles import rounded
from shatter.model.errors import InputError
from shatter.model.vector import Vector
from shatter.numerics.conversion import exact_vector, exponent_of, rounded_vector
from shatter.numerics.dense_doubles import gives_signs, values_at
from shatter.runtime.stopping import Stop
from shatter.search.doubles import balanced, widest
from shatter.search.margins.measuring import log_margins
from shatter.search.question import Decision, Question, Run

_BITS = (24, 40, 64, 128)  # for the largest entry. Fewer make a shorter certificate.
_LOSS = 1e-3  # of log₂ of the margin, that fewer bits may cost


def _log_margin(question: Question, cores: Cores) -> float:
    found = log_margins(cores, question.points, question.signs)
    return -math.inf if found is None else float(found.min())


def _roundings(question: Question, found: Scaled) -> Iterator[Cores]:
    theta = next(balanced(question.network, question.points, *found))
    for bits in _BITS:
        shift = bits - exponent_of(theta)
        short = np.ldexp(np.rint(np.ldexp(theta, shift)), -shift)
        if np.isfinite(short).all():
            yield Cores(question.network, *exact_vector(Vector.of(short)))


def _checked(question: Question, found: Scaled, least: float) -> Decision | None:
    """The shortest rounding that the checker accepts, and whose margin is at least 2^`least`."""
    for cores in _roundings(question, found):
        with contextlib.suppress(InputError):
            decision = question.by_cores(cores)
            if least == -math.inf or _log_margin(question, cores) >= least:
                return decision
    return None


def widened(question: Question, cores: Cores, stop: Stop) -> Decision:
    """A decision by the widest cores that are found before the stop, from some that give the pattern."""
    before = _log_margin(question, cores)
    if found := widest(question.network, question.points, question.signs, cores.scaled, stop):
        after, scaled = found
        for least in (max(after - _LOSS, before), before):
            if better := _checked(question, scaled, least):
                return better
    return question.by_cores(cores)


def wrong_rows(question: Question, cores: Cores) -> tuple[int, ...]:
    """The points to which these cores do not give their signs, in exact arithmetic."""
    evaluator = question.evaluator
    with np.errstate(all="ignore"):
        values = values_at(question.network, question.points, rounded_vector(cores.theta, cores.denominator))
        signs = np.where(values > rounded(question.points.thresholds), 1, -1)
    # To confirm signs is far quicker than to work them out.
    if not gives_signs(evaluator, cores.theta, cores.denominator, signs):
        signs = evaluator.signs(cores.theta, cores.denominator)
    return tuple(np.flatnonzero(signs != question.signs).tolist())


def mended(question: Question, cores: Cores, run: Run) -> Decision | None:
    """A decision by cores that are reached from these, which give some points the wrong sign."""
    from shatter.search.margins.sweeps import STEPS, ever_wider

    steps = min(run.budget or STEPS, STEPS)
    sweeps = ever_wider(question.network, question.points, question.signs, cores.scaled, run.stop, steps)
    for _, found in sweeps:
        if decision := _checked(question, found, -math.inf):
            return decision
    return None
