"""Points that are independent, but so nearly dependent that doubles cannot tell."""

from dataclasses import dataclass

import numpy as np

from shatter.runtime import linalg
from shatter.runtime.apart import apart_if_long, elimination_work
from shatter.search.dependence import pivot_columns
from shatter.search.fitting import Fitter
from shatter.search.rounded import unit_gram
from shatter.trusted.identity import gram_matrix

_NEARLY = 1e-8  # an eigenvalue of the unit points' Gram matrix


@dataclass(frozen=True)
class Delicate:
    """The points in a near dependence. The Gram determinant of their unit points is about 2^−`lost`."""

    rows: list[int]
    lost: int


def _determinant(matrix: np.ndarray) -> int:
    from flint import fmpz_mat

    return int(fmpz_mat(matrix.tolist()).det())


def find_delicate(fitter: Fitter) -> Delicate | None:
    """Such points, if there are any and one box could hold them all."""
    points = fitter.points
    if points.kind == "indices" or linalg.eigenvalues(unit := unit_gram(fitter.problem, points))[0] > _NEARLY:
        return None
    gram = gram_matrix(points)
    basis = np.array(pivot_columns(gram)[0], np.int64)
    strengths, vectors = linalg.eigh(unit[np.ix_(basis, basis)])
    rows = basis[np.abs(vectors[:, strengths <= _NEARLY]).max(axis=1, initial=0) > 1e-3].tolist()
    if not 0 < len(rows) <= fitter.rank + (strengths <= _NEARLY).sum():
        return None
    block = gram[np.ix_(rows, rows)]
    volume = apart_if_long(elimination_work(block, exact=True), _determinant, block)
    return Delicate(rows, sum(gram[i, i].bit_length() for i in rows) - volume.bit_length())
