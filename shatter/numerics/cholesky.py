"""The normal equations (A Aᵀ + λ I) y = e, for matrices so small that calling BLAS would cost more."""

import math

import numpy as np

from shatter.runtime.kernels import relaxed_kernel


@relaxed_kernel
def row_products(a: np.ndarray, n: int, gram: np.ndarray) -> None:
    """The lower triangle of A Aᵀ for the first n rows. Both arrays need three spare rows and columns."""
    for i in range(0, n, 2):
        x, y = a[i], a[i + 1]
        for j in range(0, i + 2, 4):
            p, q, r, s = a[j], a[j + 1], a[j + 2], a[j + 3]
            xp = xq = xr = xs = yp = yq = yr = ys = 0.0
            for c in range(a.shape[1]):
                xp += x[c] * p[c]
                xq += x[c] * q[c]
                xr += x[c] * r[c]
                xs += x[c] * s[c]
                yp += y[c] * p[c]
                yq += y[c] * q[c]
                yr += y[c] * r[c]
                ys += y[c] * s[c]
            gram[i, j], gram[i, j + 1], gram[i, j + 2], gram[i, j + 3] = xp, xq, xr, xs
            gram[i + 1, j], gram[i + 1, j + 1], gram[i + 1, j + 2], gram[i + 1, j + 3] = yp, yq, yr, ys


@relaxed_kernel
def factorise(gram: np.ndarray, n: int, damping: float, smallest: float) -> int:
    """Cholesky in place, with reciprocals on the diagonal. Returns the number of rows that it left out.

    A row whose pivot is under `smallest` depends on earlier ones. It gets 0 on the diagonal.
    """
    left_out = 0
    for j in range(n):
        row, pivot = gram[j], gram[j, j] + damping
        for c in range(j):
            pivot -= row[c] * row[c]
        row[j] = 1 / math.sqrt(pivot) if pivot > smallest else 0.0
        left_out += not pivot > smallest
        for i in range(j + 1, n, 2):
            x, y = gram[i], gram[i + 1]
            first, second = x[j], y[j]
            for c in range(j):
                first -= x[c] * row[c]
                second -= y[c] * row[c]
            x[j], y[j] = first * row[j], (second * row[j] if i + 1 < n else 0.0)
    return left_out


@relaxed_kernel
def least_change(a: np.ndarray, n: int, factor: np.ndarray, e: np.ndarray, change: np.ndarray) -> None:
    """Add Aᵀ (A Aᵀ + λ I)⁻¹ e to `change`, given the result of `factorise`. Overwrites e."""
    for i in range(n):
        total = e[i]
        for c in range(i):
            total -= factor[i, c] * e[c]
        e[i] = total * factor[i, i]
    for i in range(n - 1, -1, -1):
        weight, row = e[i] * factor[i, i], a[i]
        for c in range(i):
            e[c] -= factor[i, c] * weight
        for c in range(len(row)):
            change[c] += weight * row[c]
