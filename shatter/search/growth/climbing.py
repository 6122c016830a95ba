"""The search over the points: add one, and move them all until no pattern is in the way."""

import numpy as np

from shatter.model import limits
from shatter.model.points import Points, row_width
from shatter.search.boxes.fitting import Fitter
from shatter.search.effort import Effort
from shatter.search.growth.state import Growing, attempt

_SCALE = 30  # of the integer coordinates
_MOST_DENSE_ENTRIES = 4096
_LARGEST_JACOBIAN = 4 * 10**6  # entries; past this, one step of the search can take too long to wait for
_POOL, _TRIES, _MOVES = 40, 6, 150
_SETUP_SECONDS = 1e-6  # per coordinate


def _points(state: Growing, kind: str, rows: np.ndarray) -> Points:
    rows = rows if kind == "indices" else np.rint(rows).astype(int).astype(object)
    return Points(kind, state.network.shape, rows, (0,) * len(rows))


def _normalised(state: Growing, kind: str, rows: np.ndarray) -> np.ndarray:
    """Each vector scaled so that rounding it to integers moves it little."""
    blocks = np.split(rows, np.cumsum(state.network.shape[:-1]), axis=1) if kind == "factors" else [rows]
    return np.hstack([_SCALE * block / np.abs(block).max(axis=1, keepdims=True) for block in blocks])


def _new_entry(state: Growing, rows: np.ndarray) -> np.ndarray:
    """An entry that is not among the rows, and as a rule is near one of them."""
    row = rows[state.rng.integers(len(rows))].copy()
    while (rows == row).all(axis=1).any():
        for mode in state.rng.integers(len(row), size=state.rng.geometric(0.4)):
            row[mode] = state.rng.integers(state.network.shape[mode])
    return row


def _extended(state: Growing, kind: str, rows: np.ndarray, count: int = 1) -> np.ndarray:
    if kind == "indices":
        return np.vstack([rows, _new_entry(state, rows)])
    new = state.rng.normal(size=(count, rows.shape[1]))
    if kind == "dense":
        # Orthogonal inputs need fewer boxes.
        new = np.linalg.qr(np.vstack([rows, new]).T)[0].T[len(rows) :]
    return np.vstack([rows, _normalised(state, kind, new)])


def _moved(state: Growing, kind: str, rows: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """The rows, with one of the points that `signs` fixes moved."""
    rows, point = rows.copy(), state.rng.choice(np.flatnonzero(signs))
    if kind == "indices":
        rows[point] = _new_entry(state, rows) if len(rows) < state.network.entries else rows[point]
    else:
        noise = state.rng.normal(scale=_SCALE * state.rng.uniform(0.05, 0.4), size=(1, rows.shape[1]))
        rows[point] = _normalised(state, kind, rows[point] + noise)
    return rows


def _missed(
    state: Growing, kind: str, rows: np.ndarray, patterns: list[np.ndarray], most: int
) -> list[np.ndarray]:
    """The patterns that a few runs of the solver do not find. Stops past `most` of them."""
    fitter = Fitter(state.network, _points(state, kind, rows))
    effort = Effort(state.rng, state.stop)
    missed: list[np.ndarray] = []
    for signs in patterns:
        if len(missed) <= most and fitter.realise(signs, _TRIES, effort) is None:
            missed.append(signs)
    state.spent += effort.spent * fitter.prices.step + fitter.prices.leaf + _SETUP_SECONDS * rows.size
    return missed


def _polished(state: Growing, kind: str, rows: np.ndarray, pool: list[np.ndarray]) -> np.ndarray:
    """Move points until the pool of hard patterns is realised, and so is a random sample, which joins it."""
    missed = _missed(state, kind, rows, pool, len(pool))
    for _ in range(_MOVES):
        if not missed:
            sample = list(state.rng.choice(np.array([-1, 1], np.int8), (4 * _POOL, len(rows))))
            missed = _missed(state, kind, rows, sample, 3)
            pool[:] = (missed + pool)[:_POOL]
        if not missed or state.over():
            break
        trial = _moved(state, kind, rows, missed[state.rng.integers(len(missed))])
        if len(again := _missed(state, kind, trial, pool, len(missed))) <= len(missed):
            rows, missed = trial, again
    return rows


def _first_rows(state: Growing, kind: str) -> np.ndarray:
    """The best set and one more point; or, if that set is of another kind, as many random points."""
    points = state.best.points
    if points.kind != kind:
        return _extended(state, kind, np.zeros((0, row_width(kind, points.shape))), len(points))
    if kind == "indices":
        return _extended(state, kind, points.rows)
    if all(type(n) is int and abs(n) <= 1000 for n in points.rows.flat):
        return _extended(state, kind, points.rows.astype(float))
    blocks = [block / np.abs(block).max(axis=1, keepdims=True) for block in points.integral.blocks]
    return _extended(state, kind, _SCALE * np.hstack(blocks).astype(float))


def climb(state: Growing) -> None:
    """Prove larger and larger sets until the run is over. May raise `Overdue`."""
    is_too_large = state.inputs == "dense" and state.network.entries > _MOST_DENSE_ENTRIES
    kind = "factors" if is_too_large else state.inputs
    if state.over() or (state.best.k == state.ceiling and state.best.points.kind == kind):
        return
    limits.require_within(
        state.best.k * state.network.parameters, _LARGEST_JACOBIAN, "points times parameters"
    )
    rows = _first_rows(state, kind)
    patience = 0.0
    pool: list[np.ndarray] = []
    while len(rows) <= state.ceiling and not state.over():
        done = attempt(state, _points(state, kind, rows), patience, int(state.rng.integers(2**31)))
        if done.is_shattered and len(rows) == state.ceiling:
            return
        if done.is_shattered:
            rows = _extended(state, kind, rows)
            patience = 4 * done.seconds
            pool = []
        elif not state.over():
            pool[:] = (done.hard + pool)[:_POOL]
            rows = _moved(state, kind, rows, done.hard[0] if done.hard else np.ones(len(rows)))
            rows = rows if kind == "indices" else state.stop.wait_for(_polished, state, kind, rows, pool)
