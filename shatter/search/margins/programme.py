"""The quadratic programme for a step δ of one core: minimise λ (δᵀHδ + 2gᵀδ) + ‖ξ‖², with Aδ + ξ ≥ h.

Small dense ones are a problem of least distance, which Lawson and Hanson turn into non-negative least
squares. That is several times quicker than cvxpy, which takes those that are large, sparse or have bounds.
"""

import contextlib
import math
import warnings
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
import scipy.optimize
import scipy.sparse

from shatter.model.polling import poll
from shatter.numerics.lapack import Doubles

DENSE_VARIABLES = 512
_DENSE_ROWS = 700
_NEAR = -0.3  # the least h of a row that is expected to matter
_ROUNDS = 12
_TOLERANCE = 1e-3


def solve_with_cvxpy(objective: Any, constraints: list[Any]) -> None:
    """Give the variables their values, unless the solver fails. They are only ever proposals."""
    import cvxpy as cp

    with warnings.catch_warnings(), contextlib.suppress(cp.SolverError):
        warnings.simplefilter("ignore")
        cp.Problem(cp.Minimize(objective), constraints).solve(cp.CLARABEL, max_threads=1)


class Programme(NamedTuple):
    """λ, H, g, A and h. H and A are sparse past `DENSE_VARIABLES`. With a `floor`, δ must be no less."""

    weight: float
    metric: Any
    gradient: Doubles
    rows: Any
    needs: Doubles
    floor: Doubles | None

    def _by_least_distance(self, chosen: np.ndarray) -> Doubles | None:
        """With H = LLᵀ and z = Lᵀδ + L⁻¹g, the shortest (z, ξ/√λ) is sought."""
        try:
            factor = scipy.linalg.cholesky(self.metric, lower=True)
            given = np.column_stack([self.gradient, self.rows[chosen].T])
            white = scipy.linalg.solve_triangular(factor, given, lower=True)
            centre, normals = white[:, 0], white[:, 1:]
            slack = math.sqrt(self.weight) * np.eye(len(chosen))
            system = np.vstack([normals, slack, self.needs[chosen] + centre @ normals])
            system /= np.linalg.norm(system, axis=0)
            target = np.append(np.zeros(len(system) - 1), 1.0)
            residual = system @ scipy.optimize.nnls(system, target, maxiter=10 * len(chosen))[0] - target
            shortest = -residual[: len(centre)] / residual[-1]
            return scipy.linalg.solve_triangular(factor, shortest - centre, lower=True, trans="T")
        except (np.linalg.LinAlgError, RuntimeError, ValueError):
            return None

    def _by_interior_point(self, chosen: np.ndarray) -> Doubles | None:
        import cvxpy as cp

        units = 1 / np.sqrt(self.metric.diagonal())
        scaling = scipy.sparse.diags_array(units)
        step, slack = cp.Variable(len(units)), cp.Variable(len(chosen))
        square = cp.quad_form(step, scaling @ scipy.sparse.csr_array(self.metric) @ scaling, assume_PSD=True)
        objective = square + 2 * (self.gradient * units) @ step + cp.sum_squares(slack)
        constraints = [
            (self.rows[chosen] @ scaling) @ step + math.sqrt(self.weight) * slack >= self.needs[chosen]
        ]
        if self.floor is not None:
            constraints.append(step >= self.floor / units)
        solve_with_cvxpy(objective, constraints)
        return None if step.value is None else step.value * units

    def solve(self) -> Doubles | None:
        """Few rows matter, so it starts with those that need most, and adds any that are then broken."""
        batch = 2 * len(self.gradient) + 50
        count = max(np.count_nonzero(self.needs > 0), min(np.count_nonzero(self.needs > _NEAR), batch), 1)
        chosen = np.argsort(-self.needs)[:count]
        for _ in range(_ROUNDS):
            poll()
            is_small = not scipy.sparse.issparse(self.rows) and len(chosen) <= _DENSE_ROWS
            solver = self._by_least_distance if is_small and self.floor is None else self._by_interior_point
            if (step := solver(chosen)) is None:
                return None
            shortfalls = self.needs - self.rows @ step
            kept = chosen[shortfalls[chosen] > _NEAR]
            shortfalls[chosen] = 0.0
            if not (broken := np.count_nonzero(shortfalls > _TOLERANCE)):
                break
            chosen = np.append(kept, np.argsort(-shortfalls)[: min(broken, batch)])
        return step
