"""The normal equations (A Aᵀ + λ I) y = e, for matrices so small that calling BLAS would cost more."""

import math

import numpy as np

from shatter.runtime.kernels import relaxed_kernel

_MANY_ROWS = 200  # from which it pays to look for zeros
_SPARSE = 8  # entries for each that is not zero


@relaxed_kernel
def _sparse_row_products(a: np.ndarray, n: int, gram: np.ndarray) -> None:
    """As `row_products`, column by column, from only the entries that are not zero."""
    gram[:n] = 0.0
    rows = np.empty(n, np.int64)
    entries = np.empty(n)
    for c in range(a.shape[1]):
        count = 0
        for i in range(n):
            if a[i, c] != 0:
                rows[count] = i
                entries[count] = a[i, c]
                count += 1
        for later in range(count):
            for earlier in range(later + 1):
                gram[rows[later], rows[earlier]] += entries[later] * entries[earlier]


@relaxed_kernel
def row_products(a: np.ndarray, n: int, gram: np.ndarray) -> None:
    """The lower triangle of A Aᵀ for the first n rows. Both arrays need three spare rows and columns."""
    if n >= _MANY_ROWS:
        used = 0
        for entry in a[0]:
            used += entry != 0
        if _SPARSE * used < a.shape[1]:  # as on indices, where a point meets one slice of each core
            _sparse_row_products(a, n, gram)
            return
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
