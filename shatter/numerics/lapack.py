"""The LAPACK calls that iterate, and so can fail to converge on a finite matrix.

NumPy's divide-and-conquer drivers are fast, and give up on a few matrices with clustered values. Those go to
the slower QR iteration.
"""

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.floating]

_WORTH_CHOLESKY = 100  # rows, from which it is far quicker to show that they are all independent


def svd(matrix: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """The thin decomposition (U, s, Vᵀ), with the singular values s falling."""
    try:
        return np.linalg.svd(matrix, full_matrices=False)
    except np.linalg.LinAlgError:
        import scipy.linalg

        return scipy.linalg.svd(matrix, full_matrices=False, lapack_driver="gesvd")


def singular_values(matrix: Doubles) -> Doubles:
    """In falling order."""
    try:
        return np.linalg.svd(matrix, compute_uv=False)
    except np.linalg.LinAlgError:
        return svd(matrix)[1]


def rank(matrix: Doubles, tolerance: float) -> int:
    """The number of singular values above `tolerance`."""
    if _WORTH_CHOLESKY <= len(matrix) <= matrix.shape[1]:
        gram = matrix @ matrix.T
        least = max(tolerance**2, 1e-10 * gram.max())  # Less may be rounding error.
        if is_positive_definite(gram - least * np.eye(len(gram))):
            return len(matrix)
    return int((singular_values(matrix) > tolerance).sum())


def is_positive_definite(matrix: Doubles) -> bool:
    """Whether a symmetric matrix has a Cholesky factor."""
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True


def eigh(matrix: Doubles) -> tuple[Doubles, Doubles]:
    """A symmetric matrix's eigenvalues, rising, and its eigenvectors as columns."""
    try:
        return np.linalg.eigh(matrix)
    except np.linalg.LinAlgError:
        import scipy.linalg

        return scipy.linalg.eigh(matrix, driver="ev")


def least_squares(matrix: Doubles, target: Doubles, cutoff: float | None = None) -> Doubles:
    """The shortest x that brings `matrix @ x` nearest to `target`.

    Singular values under `cutoff` times the largest count as zero. By default that is rounding error.
    """
    cutoff = float(np.finfo(float).eps) * max(matrix.shape) if cutoff is None else cutoff
    try:
        return np.linalg.lstsq(matrix, target, rcond=cutoff)[0]
    except np.linalg.LinAlgError:
        import scipy.linalg

        return scipy.linalg.lstsq(matrix, target, cond=cutoff, lapack_driver="gelss")[0]
