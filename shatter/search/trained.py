"""Cores for labels from the classifier's training, which scales to far more points than Gauss-Newton."""

import contextlib
import math
from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.box import Box
from shatter.checker.rules.leaf import Leaf
from shatter.inputs.classes import labels_behind
from shatter.model import limits
from shatter.model.doubles import rounded
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.vector import Vector
from shatter.numerics.conversion import unit_rows
from shatter.numerics.dense_doubles import values_at
from shatter.numerics.lapack import Doubles
from shatter.numerics.tape import tape_for
from shatter.numerics.training import Descent, product_values, train
from shatter.numerics.training_start import starting_point
from shatter.search.effort import Prices
from shatter.search.question import Run
from shatter.search.rank.base_point import inner_positions
from shatter.search.rank.data import Mode, describe_modes
from shatter.search.rank.plain import shortened
from shatter.search.rank.whitening import Whitening
from shatter.search.rank.zeros import towards_zero
from shatter.search.refute.squares import gives_squares

_RATE, _BATCH = 0.3, 32
_SHORT = 64  # cores. A longer chain learns faster at a higher rate.
_EPOCHS = (10, 30, 100, 300, 1000, 3000, 10_000)
_SQUARES = (300,)  # epochs that one run on a network of squares is priced at
_PRODUCT_SECONDS, _POINT_SECONDS = 8e-10, 2e-7  # modelled, for one epoch: for each product, and each point
_STEPS = 5000  # of the solver, whose price one run may cost if no budget is given
_PATIENT = 100  # epochs, from which a run must make clearly fewer mistakes than the last to earn a longer one
_FEW_WRONG = 0.02  # share of the labels, under which a longer run is always worth trying
_MOST_POLISHES, _POLISH_EPOCHS = 30, 5
_GENTLE = 0.2  # the rate of a polish, as a share of the run's
_LEAST_LEVEL = 0.05  # beside the largest. To level a smaller one would blow its vector up.


def _levelled(vectors: Doubles, steady: Doubles) -> Doubles:
    """A positive factor on a vector changes no sign. Where it can, it brings ⟨`steady`, x⟩ to exactly 1, so
    that a chain of cores starts as a sum of one term for each mode."""
    unit = unit_rows(vectors)
    levels = np.abs(unit @ steady)
    if not levels.min() > _LEAST_LEVEL * levels.max():
        return unit
    levelled = unit / levels[:, None]
    return levelled / np.sqrt(np.vdot(levelled, levelled) / len(unit))


def _margins(values: Doubles, targets: Doubles) -> Doubles:
    """Each value times its sign; or for rows of scores, the lead of the label's over all the others."""
    if values.ndim == 1:
        return targets * values
    is_own = targets[:, None] == np.arange(values.shape[1])
    return values[is_own] - np.where(is_own, -np.inf, values).max(axis=1)


class _Attempt(NamedTuple):
    """A run that is still to be made, with its modelled time."""

    seconds: float
    epochs: int
    network: Network


class Training:
    """Runs of ever more epochs for one pattern, on some networks `inside` the evaluator's.

    A run depends on its own network alone, so wider bonds around it change nothing. Training `has_stalled`
    once longer runs on the widest network have stopped gaining.
    """

    def __init__(
        self, evaluator: Evaluator, pattern: np.ndarray, run: Run, inside: Iterable[Network]
    ) -> None:
        self._evaluator = evaluator
        self._signs = pattern.astype(float)
        self._run = run
        self._waiting: list[_Attempt] = []
        self._wrong: dict[Network, float] = {}  # the share of the labels, after the last run on each
        self._widest: Network | None = None  # so far
        self._exhausted: set[Network] = set()  # those on which no longer run is worth making
        self.has_stalled = False
        self._listed = 0.0  # seconds, for the shortest run on the widest network so far
        points = evaluator.points
        self._of_squares = min(points.thresholds) > 0 and gives_squares(evaluator.network, points)
        trainable = self._of_squares or (points.kind == "factors" and not points.has_thresholds)
        self._inside = iter(inside if trainable else ())
        self._epochs = _SQUARES if self._of_squares else _EPOCHS
        # The differences between classes are best trained as one input with a score for each class.
        self._labels = labels_behind(evaluator.network, points, pattern) if trainable else None
        self._samples = len(points if self._labels is None else self._labels)

    @cached_property
    def _modes(self) -> dict[int, Mode]:
        network = self._evaluator.network
        modes = describe_modes(network, self._evaluator.points)
        if self._labels is not None:
            modes[network.output[-1]] = modes[network.output[-1]]._replace(spread=None)
        return modes

    def _list_runs(self, seconds: float) -> None:
        """Go on to wider networks, until the shortest run on one takes more than these seconds."""
        points = self._evaluator.points
        with contextlib.suppress(InputError):
            while self._listed <= seconds and (narrow := next(self._inside, None)):
                products = len(tape_for(narrow, False).steps)
                epoch = self._samples * (_POINT_SECONDS + _PRODUCT_SECONDS * products)
                allowed = (self._run.budget or _STEPS) * Prices.of(narrow, points).step
                attempts = (_Attempt(n * epoch, n, narrow) for n in self._epochs)
                self._waiting += [attempt for attempt in attempts if attempt.seconds <= allowed]
                self._listed = self._epochs[0] * epoch
                self._widest = narrow
        self._waiting.sort(key=lambda attempt: attempt.seconds)

    def _in_integers(self, theta: Vector) -> Leaf | None:
        """With the fewest bits that keep the signs in doubles."""
        network, points = self._evaluator.network, self._evaluator.points
        for bits in (12, 16, 24, 32, 48, 64, 128, 256):
            whole = np.rint(np.ldexp(theta.values, bits))
            values = values_at(network, points, Vector(theta.at, np.ldexp(whole, -bits)))
            if (self._signs * (values - rounded(points.thresholds)) > 0).all():
                exact = Vector(theta.at[whole != 0], np.array(list(map(int, whole[whole != 0])), object))
                return shortened(self._evaluator, Box(exact, Vector.of(theta.at[:0]), 1 << bits))
        return None

    def _pass_thresholds(self, narrow: Network, steps: int) -> Leaf | None:
        """A network of squares is fitted by Gauss-Newton instead, in the logarithms of its values."""
        network, points = self._evaluator.network, self._evaluator.points
        rng = np.random.default_rng(self._run.seed)
        limits.require_within(len(points), limits.BALL_POINTS, "points to fit")
        for theta in islice(towards_zero(narrow, points, self._modes, 1.0, rng, self._signs), steps):
            if self._run.stop.due():
                break
            if theta is not None:
                return self._in_integers(Vector(inner_positions(network, narrow), theta))
        return None

    def _train(self, narrow: Network, epochs: int) -> Leaf | None:
        network, points = self._evaluator.network, self._evaluator.points
        white = Whitening(narrow, points, self._modes)
        rng = np.random.default_rng([self._run.seed, epochs])
        labelled = self._labels is not None
        targets = self._signs if self._labels is None else self._labels.astype(float)
        numbers = white.numbers[:: len(points) // self._samples]
        modes = zip(points.spans, narrow.output[:-1] if labelled else narrow.output)
        rows = np.hstack([_levelled(numbers[:, span], white.steady[index]) for span, index in modes])
        theta, scales = starting_point(narrow, False, rows, rng, labelled)
        rate = _RATE * max(1.0, math.sqrt(len(narrow.cores) / _SHORT))

        def margins_after(chosen: slice | np.ndarray, rate: float, epochs: int) -> Doubles:
            descent = Descent(rate * scales, epochs, _BATCH, adam=True)
            train(narrow, False, theta, rows[chosen], targets[chosen], descent, rng, self._run.stop, labelled)
            return _margins(product_values(narrow, theta, rows, labelled), targets)

        margins = margins_after(slice(None), rate, epochs)
        # The last few mistakes are lost among the rest, so the hardest points get short runs of their own,
        # for as long as those gain.
        mistakes = [np.mean(margins <= 0)]
        while len(mistakes) <= _MOST_POLISHES and 0 < mistakes[-1] < _FEW_WRONG:
            if len(mistakes) - np.argmin(mistakes) > epochs // 3:
                break
            hardest = np.argsort(margins)[: _BATCH + len(rows) // 10]
            margins = margins_after(hardest, _GENTLE * rate, _POLISH_EPOCHS)
            mistakes.append(np.mean(margins <= 0))
        wrong = float(np.mean(~(margins > 0)))
        is_flat = epochs >= _PATIENT and wrong > max(_FEW_WRONG, 0.8 * self._wrong.get(narrow, 0.5))
        if wrong and (is_flat or epochs == self._epochs[-1]) and not self._run.stop.due():
            self._exhausted.add(narrow)
            self._waiting = [each for each in self._waiting if each.network != narrow]
        self._wrong[narrow] = wrong
        if wrong:
            return None
        return self._in_integers(Vector(inner_positions(network, narrow), white.restored(theta)))

    def propose(self, seconds: float) -> Leaf | None:
        """A leaf with no free points, from the runs not yet made that take at most these modelled seconds
        each. The shortest go first. Only factors at zero thresholds are trained on, and squares at
        positive ones."""
        self._list_runs(seconds)
        while self._waiting and self._waiting[0].seconds <= seconds and not self._run.stop.due():
            _, epochs, narrow = self._waiting.pop(0)
            # Numbers that overflow only end this run.
            with np.errstate(all="ignore"), contextlib.suppress(InputError, ValueError, OverflowError):
                fit = self._pass_thresholds if self._of_squares else self._train
                if leaf := fit(narrow, epochs):
                    return leaf
        self.has_stalled = self._listed <= seconds and self._widest in self._exhausted
        return None
