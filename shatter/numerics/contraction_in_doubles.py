"""The contraction in doubles that a user would do, with the points in their own units.

It follows the exact evaluator's steps, so zeros cost nothing, and it needs no compiler.
"""

import numpy as np

from shatter.checker.evaluator import MATRIX_GAIN, Evaluator, Jacobian, Program
from shatter.checker.sparse import MatrixWiring, Wiring
from shatter.numerics.conversion import exponent_of, rounded
from shatter.numerics.lapack import Doubles

_ROUNDING = 2.0**-52
_SMALLEST = 2.0**-960  # Below this, products that make up a value may have underflowed.
_SAFETY = 2.0**12  # times an estimate of the error, where it stands in for a bound
_FORMABLE = 2**28  # entries of a tensor W that someone might form in full


def _apply(wiring: Wiring | MatrixWiring, a: Doubles, b: Doubles) -> Doubles:
    if isinstance(wiring, Wiring):
        return wiring.apply(a, b)
    rows, inner, columns = wiring.shape
    first, second = np.zeros(rows * inner), np.zeros(inner * columns)
    first[wiring.left], second[wiring.right] = a, b
    return (first.reshape(rows, inner) @ second.reshape(inner, columns)).ravel()


class ContractionInDoubles:
    """One network on one set of points, for any θ that is zero outside the positions `at`.

    Raises `OverflowError` if a coordinate or threshold is too large for a double.
    """

    def __init__(self, evaluator: Evaluator, at: np.ndarray) -> None:
        self.network, points = evaluator.network, evaluator.points
        self.thresholds = np.array([float(threshold) for threshold in points.thresholds])
        self._at, self._evaluator, self._values = at, evaluator, evaluator.program(at, (), MATRIX_GAIN)
        # The non-zero numbers of each block of the points, then the ones that close loose bonds.
        self.inputs = [np.ones(support.size) for support in evaluator.inputs[0]]
        for n, (block, span) in enumerate(zip(points.integral.blocks, points.spans)):
            self.inputs[n] = points.rows[:, span][np.nonzero(block)].astype(float)

    def _given(self, theta: Doubles) -> list[Doubles]:
        values = self.network.layout.extended(theta[self._at], rounded)
        return [*(values[part] for part in self._values.reads), *self.inputs]

    def _run(self, given: list[Doubles], program: Program) -> tuple[Doubles, Jacobian]:
        tensors = list(given)
        for a, b, wiring in program.circuit.steps:
            tensors.append(_apply(wiring, tensors[a], tensors[b]))
        return program.results(tensors, len(self.thresholds))

    def level(self, theta: Doubles) -> int:
        """log₂ of a size midway between the largest and smallest value, even if those are no doubles."""
        tensors, total = self._given(theta), 0
        for a, b, wiring in self._values.circuit.steps:
            shifts = exponent_of(tensors[a]), exponent_of(tensors[b])
            tensors.append(_apply(wiring, np.ldexp(tensors[a], -shifts[0]), np.ldexp(tensors[b], -shifts[1])))
            total += sum(shifts)
        exponents = np.frexp(tensors[-1][tensors[-1] != 0])[1]
        return total + (int(exponents.min() + exponents.max()) // 2 if len(exponents) else 0)

    def linearise(self, theta: Doubles, cores: tuple[int, ...]) -> tuple[Doubles, Jacobian]:
        """⟨W(θ), X_i⟩ for every point, and its derivatives by the entries of these cores."""
        return self._run(self._given(theta), self._evaluator.program(self._at, cores, MATRIX_GAIN))

    def _error_bound(self, theta: Doubles) -> Doubles:
        """Holds for every order that sums one index at a time: the sizes of all the terms, times the most
        roundings that one term can meet."""
        roundings = 2 * len(self._values.circuit.steps) + sum(self.network.sizes)
        sizes = self._run([np.abs(leaf) for leaf in self._given(theta)], self._values)[0]
        return _ROUNDING * roundings * sizes

    def _error_estimate(self, theta: Doubles) -> Doubles:
        """For long chains, where the bound overstates the error exponentially.

        To first order, a sweep in either direction errs by a rounding of every entry of θ. Forming W before
        it meets a point errs by about the root of the sum of the squared terms.
        """
        _, jacobian = self.linearise(theta, self.network.layout.free_cores)
        terms = np.abs(jacobian.values * theta[jacobian.columns])
        sizes = np.bincount(jacobian.rows, terms, len(self.thresholds)).astype(float)
        if self.network.entries <= _FORMABLE:
            sizes += np.sqrt(self._run([leaf * leaf for leaf in self._given(theta)], self._values)[0])
        return _SAFETY * _ROUNDING * sizes

    def confirms(self, theta: Doubles, signs: np.ndarray) -> bool:
        """Whether each point with a non-zero sign gets it, by more than rounding could take away."""
        margins = signs * (self._run(self._given(theta), self._values)[0] - self.thresholds)
        room = np.where(np.isfinite(margins), margins, 0) - _ROUNDING * np.abs(self.thresholds) - _SMALLEST
        if not ((signs == 0) | (room > 0)).all():
            return False
        clear = (signs == 0) | (room > self._error_bound(theta))
        return bool(clear.all() or (clear | (room > self._error_estimate(theta))).all())
