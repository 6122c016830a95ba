"""Cores that give points their signs: L-BFGS on each point's shortfall from a margin."""

from collections.abc import Callable, Iterator
from functools import partial, reduce

import numpy as np

from shatter.checker.dense import Tensor, blocks_of, contract
from shatter.checker.entries import EntryPlan, arranged, slices_of
from shatter.checker.rules.box import Box
from shatter.model.blas import one_thread
from shatter.model.contraction import POINT
from shatter.model.doubles import rounded
from shatter.model.network import Network
from shatter.model.points import Points, rounded_numbers
from shatter.model.vector import Vector
from shatter.numerics.conversion import exponent_of, outer_rows, unit_rows
from shatter.numerics.lapack import Doubles

_SHARPNESS = (0.5, 1.2, 4, 12, 40, 150, 500, 2500)  # a typical value over the margin that a descent aims at
_ITERATIONS = 150  # at each of them
_FIRST_ITERATIONS = 40  # of the least squares that a descent starts from
_PLENTY = 10**5  # entries, past which a rougher start serves as well
# Of the values that those start from. Small cores grow along the signs' leading directions.
_FIRST_SIZE = 0.1
_RIDGES = (0.01, 0.03, 0.002)  # in turn. A larger one avoids more poor minima, until the cores shrink to 0.
_NOISE = (0.01, 0.01, 0.5, 0.5, 2.0, 2.0, 8.0)  # on the signs in those least squares, in turn
_HOPEFUL = 0.01  # share of the signs that may be wrong in a descent that goes on though it hardly gains
_CLEAR = 1e-9  # the least margin that counts, as a share of the one that is aimed at


def _multiply(a: Doubles, b: Doubles) -> Doubles:
    """a @ b for two stacks of matrices. Where those are vectors, `einsum` is the faster."""
    is_thin = len(a) > 1 and min(*a.shape[1:], b.shape[2]) == 1
    return np.einsum("nij,njk->nik", a, b) if is_thin else a @ b


def _minimised(loss: Callable[[Doubles], tuple[float, Doubles]], theta: Doubles, iterations: int) -> Doubles:
    from scipy.optimize import minimize  # This loads SciPy's own BLAS, which can only then be held.

    with one_thread():
        return minimize(loss, theta, method="L-BFGS-B", jac=True, options={"maxiter": iterations}).x


class _Fitted(Exception):
    """Ends a descent as soon as every sign is right."""


def _all_entries(network: Network) -> Points:
    rows = np.column_stack(np.unravel_index(np.arange(network.entries), network.shape))
    return Points("indices", network.shape, rows, (0,) * len(rows))


class Completion:
    """Values are measured in the `unit` of the thresholds, if there are any.

    The `plan` gives entries of W: the points themselves if they are indices, or else all of them. A point
    is then a row of weights on those, which is scaled to norm 1.
    """

    def __init__(self, network: Network, points: Points, signs: np.ndarray) -> None:
        self._network = network
        self._signs = signs.astype(float)
        self._has_thresholds = points.has_thresholds
        thresholds = rounded(points.thresholds) if points.has_thresholds else np.zeros(len(points))
        self._weights = None
        if points.kind != "indices":
            blocks = blocks_of(points, rounded_numbers(points))
            with np.errstate(all="ignore"):
                numbers = reduce(outer_rows, blocks)
                self._weights = unit_rows(numbers)
                norms = np.einsum("ij,ij->i", numbers, self._weights)
                thresholds /= np.where(norms > 0, norms, 1.0)
        self._plan = EntryPlan(network, points if self._weights is None else _all_entries(network))
        self._unit = float(np.abs(thresholds).mean()) or 1.0
        self._thresholds = thresholds / self._unit
        self._constants = network.layout.extended(np.zeros(0), rounded)
        self._wrong = len(points)  # signs, at the latest θ
        # The slice that each parameter lies in.
        self._slices = np.empty(network.parameters, np.int64)
        for block in network.layout.free:
            core = block.cores[0]
            modes = [index for index in network.cores[core] if index in network.modes]
            places = slices_of(network, core, modes)
            self._slices[places] = places[:, :1]

    @property
    def seconds(self) -> float:
        """The modelled time of a descent that fails."""
        plan = self._plan
        products = plan.entries if plan.whole else plan.count * plan.entries
        contraction = len(plan.steps) * 8e-5 + 2e-8 * plan.count + 2e-9 * products
        if self._weights is not None:
            contraction += 1e-9 * self._weights.size
        return len(_SHARPNESS) * _ITERATIONS * (contraction + 1e-7 * self._network.parameters)

    def _values(self, theta: Doubles) -> Doubles:
        entries = self._plan.values(np.append(theta, self._constants), _multiply)
        return entries if self._weights is None else self._weights @ entries

    def _margins(self, theta: Doubles) -> Doubles:
        return self._signs * (self._values(theta) - self._thresholds)

    def _spread(self, numbers: Doubles) -> Tensor:
        """A tensor like W, with each point's number at its entry."""
        network = self._network
        entries = np.bincount(self._plan.flat, numbers, network.entries)
        return Tensor(entries.reshape(network.shape), list(network.output))

    def _gradient(self, theta: Doubles, slopes: Doubles) -> Doubles:
        """Of Σ `slopes`_i F_i. Points with a slope of 0, which soon are most, cost nothing."""
        import scipy.sparse

        plan = self._plan
        if self._weights is not None:
            slopes = slopes @ self._weights
        extended = np.append(theta, self._constants)
        tables = plan.tables(extended)
        totals = [np.zeros(table.shape) for table in tables]
        active = np.arange(1) if plan.whole else np.flatnonzero(slopes)
        for part in plan.parts(len(active)):
            rows = active[part]
            tensors = plan.run(tables, rows, _multiply)
            # The derivative by a tensor is that by its step's result, times the step's other tensor.
            by = {len(tensors) - 1: self._spread(slopes) if plan.whole else Tensor(slopes[rows], [POINT])}
            for result, (a, b, _) in reversed(list(enumerate(plan.steps, len(tensors) - len(plan.steps)))):
                for own, other in ((a, b), (b, a)):
                    by[own] = contract(by[result], tensors[other], tensors[own].axes, _multiply)
            for core in self._network.layout.free_cores:
                entries = arranged(by[core], tensors[core].axes)
                picks, total = plan.picks[core], totals[core]
                if picks is None:
                    total += entries.ravel()
                    continue
                ones = np.ones(len(rows)), picks[rows], np.arange(len(rows) + 1)
                picking = scipy.sparse.csc_array(ones, (len(total), len(rows)))
                total += picking @ entries.reshape(len(rows), -1)
        gradient = np.zeros(len(extended))
        for places, total in zip(plan.places, totals):
            gradient[places] += total
        return gradient[: len(theta)]

    def _within_slices(self, numbers: Doubles) -> Doubles:
        """For each parameter, the sum of the numbers in its slice."""
        return np.bincount(self._slices, numbers).astype(float, copy=False)[self._slices]

    def _lengths(self, theta: Doubles) -> Doubles:
        return np.sqrt(self._within_slices(theta**2)) + 1e-100

    def _size(self, theta: Doubles) -> float:
        """A typical value."""
        return float(np.sqrt(np.mean(self._values(theta) ** 2))) or 1.0

    def _start(self, number: int, rng: np.random.Generator) -> Doubles:
        """Ridge regression on the signs. For a matrix, that gives their leading singular vectors."""
        theta = rng.normal(size=self._network.parameters)
        theta /= self._lengths(theta)
        theta *= (_FIRST_SIZE / self._size(theta)) ** (1 / self._network.layout.degree)
        noise = _NOISE[number % len(_NOISE)] * rng.normal(size=len(self._signs))
        targets = self._thresholds + self._signs + noise
        ridge = _RIDGES[number % len(_RIDGES)] * len(targets) / len(np.unique(self._slices))

        def loss(moved: Doubles) -> tuple[float, Doubles]:
            errors = self._values(moved) - targets
            slope = self._gradient(moved, errors) + ridge * moved
            return (errors @ errors + ridge * moved @ moved) / 2, slope

        iterations = _FIRST_ITERATIONS // 4 if len(targets) > _PLENTY else _FIRST_ITERATIONS
        return _minimised(loss, theta, iterations)

    def _shortfall(self, theta: Doubles, sharpness: float, on_sphere: bool) -> tuple[float, Doubles]:
        """The loss, and its gradient. `on_sphere` takes each slice at length 1, which suits regular patterns.
        Otherwise slices may grow, and a large shortfall counts linearly."""
        lengths = self._lengths(theta) if on_sphere else np.ones(1)
        seen = theta / lengths
        margins = sharpness * self._margins(seen)
        if margins.min() > _CLEAR:
            raise _Fitted(seen)
        self._wrong = int(np.count_nonzero(margins <= _CLEAR))
        short = np.maximum(1 - margins, 0)
        bend = np.ones(1) if on_sphere else np.sqrt(1 + short**2)
        slope = self._gradient(seen, -sharpness * short / bend * self._signs)
        if on_sphere:
            slope = (slope - seen * self._within_slices(slope * seen)) / lengths
        return float((short**2 / (1 + bend)).sum()), slope

    def _descend(self, theta: Doubles, on_sphere: bool) -> Doubles | None:
        """Where the values cannot simply grow, the margin shrinks from one stage to the next."""
        size = self._size(theta / self._lengths(theta)) if on_sphere else 1.0
        wrong = [len(self._signs)] * 2
        for sharpness in _SHARPNESS:
            if on_sphere:
                theta = theta / self._lengths(theta)
            sharpness = sharpness / size if on_sphere or self._has_thresholds else 1
            loss = partial(self._shortfall, sharpness=sharpness, on_sphere=on_sphere)
            try:
                theta = _minimised(loss, theta, _ITERATIONS)
            except _Fitted as fitted:
                return fitted.args[0]
            if self._wrong > max(_HOPEFUL * len(self._signs), 0.9 * wrong[-2]):
                break
            wrong.append(self._wrong)
        return None

    def _in_integers(self, theta: Doubles) -> Iterator[Box]:
        """With as few bits as keep the signs in doubles."""
        scale = self._unit ** (1 / self._network.layout.degree)
        for bits in range(2, 54, 2):
            shift = max(bits - exponent_of(scale * theta), 0)
            whole = np.rint(np.ldexp(scale * theta, shift))
            if self._margins(np.ldexp(whole, -shift) / scale).min() > 0:
                integers = Vector.of(np.array(list(map(int, whole)), object))
                yield Box(integers, Vector.of(integers.at[:0]), 1 << shift if self._has_thresholds else 1)

    def _constant(self) -> Doubles | None:
        """Cores of ones, or one of them negated, if they give the signs: as when those are all +."""
        layout = self._network.layout
        theta = np.ones(layout.size)
        if self._signs[0] < 0 and layout.odd_core is not None:
            theta[layout.spans[layout.odd_core]] = -1
        return theta if self._margins(theta).min() > 0 else None

    def _fits(self, descents: int, rng: np.random.Generator) -> Iterator[Doubles | None]:
        yield self._constant()
        for number in range(descents):
            # The two kinds take turns. A tensor that is mostly filled does best on the sphere.
            is_filled = self._plan.whole and self._weights is None
            on_sphere = (number % 2 == 0) == is_filled and not self._has_thresholds
            yield self._descend(self._start(number, rng), on_sphere)

    def box(self, descents: int, rng: np.random.Generator) -> Box | None:
        """A leaf with no free points, if one is found within so many descents."""
        with np.errstate(all="ignore"):
            fits = (theta for theta in self._fits(descents, rng) if theta is not None)
            return next((box for theta in fits for box in self._in_integers(theta)), None)
