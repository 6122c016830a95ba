"""Points that are independent, but so nearly dependent that doubles cannot tell."""

from dataclasses import dataclass

import numpy as np

from shatter.checker.rules.identity import gram_matrix
from shatter.model.errors import LimitError
from shatter.numerics import lapack, near_dependence
from shatter.numerics.conversion import unit_rows
from shatter.numerics.linear import echelon_support
from shatter.runtime.apart import apart_if_long, elimination_work
from shatter.search.boxes.fitting import Fitter

_NEARLY = 1e-8  # an eigenvalue of the unit points' Gram matrix
_INVOLVED = 1e-3  # a point's coefficient in its eigenvector


@dataclass(frozen=True)
class NearDependence:
    """The points in a near dependence. The Gram determinant of their unit points is about 2^−`lost`."""

    rows: list[int]
    lost: int


def _determinant(matrix: np.ndarray) -> int:
    from flint import fmpz_mat

    return int(fmpz_mat(matrix.tolist()).det())


def find_near_dependence(fitter: Fitter) -> NearDependence | None:
    """Such points, if there are any and one box could hold them all."""
    points = fitter.points
    if points.kind == "indices":
        return None
    unit = near_dependence.gram([unit_rows(block) for block in points.integral.blocks])
    if lapack.is_positive_definite(unit - _NEARLY * np.eye(len(unit))):
        return None
    try:
        gram = gram_matrix(points)
    except LimitError:  # So many points would also be too many for a box at high precision.
        return None
    basis = np.array([row[0] for row in echelon_support(gram.tolist(), exact=False)], np.int64)
    weights, weak = near_dependence.weak_weights(unit[np.ix_(basis, basis)], _NEARLY)
    rows = basis[weights > _INVOLVED].tolist()
    if not 0 < len(rows) <= fitter.rank + weak:
        return None
    block = gram[np.ix_(rows, rows)]
    volume = apart_if_long(elimination_work(block, exact=True), _determinant, block)
    return NearDependence(rows, sum(gram[i, i].bit_length() for i in rows) - volume.bit_length())
