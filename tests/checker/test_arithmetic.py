"""Long products are done in chunks, which changes no value and lets a stop through."""

import numpy as np
import pytest

from shatter.checker import sparse
from shatter.model import arithmetic, polling


@pytest.fixture
def pauses(monkeypatch):
    """Tiny chunks, and a list with one item for each chance to stop."""
    for module, name in ((sparse, "CHUNK"), (arithmetic, "CHUNK"), (arithmetic, "_TILE")):
        monkeypatch.setattr(module, name, 3)
    calls = []
    token = polling.WATCHER.set(lambda: calls.append(None))
    yield calls
    polling.WATCHER.reset(token)


def long_integers(rng, *shape):
    return rng.integers(-99, 100, shape).astype(object) * 3**50


@pytest.mark.parametrize("share", [0, 0.2, 0.7, 1])
@pytest.mark.parametrize("count", [4, 6, 31])
def test_a_sum_may_span_chunks(count, share, pauses):
    rng = np.random.default_rng(count)
    (a, b), (left, right) = long_integers(rng, 2, 5), rng.integers(5, size=(2, count))
    starts = np.flatnonzero([True, *(rng.random(count - 1) < share)])
    expected = [sum(terms) for terms in np.split(a[left] * b[right], starts[1:])]
    assert sparse.Wiring(left, right, starts, count).apply(a, b).tolist() == expected
    assert len(pauses) >= count / 3


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 2, 6), (7, 4, 8), (10, 1, 2)])
def test_products_of_arrays_agree_with_numpy(shape, pauses):
    rng = np.random.default_rng(0)
    a, b = long_integers(rng, *shape[:2]), long_integers(rng, *shape[1:])
    assert arithmetic.multiply(a[:, :1], b[0]).tolist() == (a[:, :1] * b[0]).tolist()
    assert len(pauses) >= shape[0] * shape[2] / 3
    assert arithmetic.matrix_product(a, b).tolist() == (a @ b).tolist()
