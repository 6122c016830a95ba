"""The shortest change of θ that moves some values as wanted, to first order and in doubles.

`rows` are the values' gradients. Their scales come from the user's units and from the gauge, so the rows and
the columns are first brought to like norms, and "shortest" is meant in those units.
"""

import contextlib
import math
from collections.abc import Iterator

import numpy as np

from shatter.numerics import lapack
from shatter.numerics.lapack import Doubles

_REFINEMENTS = 20
_FEW_ROWS = 1500  # up to which a singular value decomposition is quick


def _row_norms(rows: Doubles) -> Doubles:
    """Euclidean; or the largest entry, where squares would leave the range of doubles."""
    norms = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    extreme = ~((norms > 1e-140) & (norms < 1e140))
    norms[extreme] = np.abs(rows[extreme]).max(axis=1)
    return norms


def equilibrate(rows: Doubles, groups: np.ndarray | None = None) -> tuple[Doubles, Doubles]:
    """Divide the rows and the columns, in place, by the two results, so that all have like norms.

    With `groups`, a column is not made much larger than the others of its group, which is its core. Without,
    one that is only rounding noise is left out: its unit is infinite.
    """
    first = _row_norms(rows)
    rows /= first[:, None]
    squares = np.einsum("ij,ij->j", rows, rows)
    if groups is None:
        squares[squares <= 1e-24 * squares.max()] = np.inf
    else:
        means = np.bincount(groups, squares) / np.maximum(np.bincount(groups), 1)
        squares += 0.1 * means[groups] + 1e-300
    units = np.sqrt(squares)
    rows /= units
    second = _row_norms(rows)
    rows /= second[:, None]
    return first * second, units


def steps_to_signs(rows: Doubles, signs: np.ndarray) -> Iterator[Doubles]:
    """Short y with `rows` @ y of these signs: from the normal equations, and then from a slower solve that
    loses half as many digits. Overwrites the rows."""
    import scipy.linalg

    _, units = equilibrate(rows)
    if not np.isfinite(rows.sum()):
        return
    gram = rows @ rows.T
    gram[np.diag_indices(len(gram))] *= 1 + 1e-14 * math.sqrt(len(gram))
    with contextlib.suppress(np.linalg.LinAlgError):
        factor = scipy.linalg.cho_factor(gram.T, overwrite_a=True)
        step = np.zeros(len(units))
        for _ in range(_REFINEMENTS):
            step += scipy.linalg.cho_solve(factor, signs - rows @ step) @ rows
            if (rows @ step * signs > 0.5).all():
                yield step / units
                break
    if len(rows) <= _FEW_ROWS:
        yield lapack.least_squares(rows, signs.astype(float), 1e-15) / units


def right_inverse(rows: Doubles) -> tuple[Doubles, Doubles]:
    """A short B and positive scales s, with `rows` @ B near diag(s). Overwrites the rows."""
    scales, units = equilibrate(rows)
    orthogonal, triangle = np.linalg.qr(rows.T)
    return np.linalg.solve(triangle, orthogonal.T).T / units[:, None], scales
