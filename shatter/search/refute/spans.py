"""Finding span leaves: ρ + 1 rows of a grid, with 2^ρ columns that show every pattern up to its sign."""

import numpy as np

from shatter.checker.certificate import Path
from shatter.checker.rules.span import Span
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.polling import poll
from shatter.search.refute.grids import grids

_STEP_SECONDS, _CELL_SECONDS = 4e-5, 3e-10  # modelled: for adding a row, and for each cell that it compares
_SECONDS = 0.3  # modelled, for a search that is made once


def _cells_in_a_row(width: int) -> int:
    return 1 << width


class _RowSearch:
    """Chooses `width` + 1 rows of a matrix of signs, in which 0 is an empty cell, within modelled `seconds`.

    The rows so far sort the columns into *classes* by their pattern, and each further row halves every
    class, so a class must keep enough columns for that. With `free`, the signs are still to be chosen: there
    is one class, which needs all 2^width columns.
    """

    def __init__(self, matrix: np.ndarray, width: int, free: bool, seconds: float) -> None:
        self.matrix, self.width, self.free, self.seconds = matrix.astype(np.float32), width, free, seconds
        self._cut_short = False

    def _extend(
        self, rows: list[int], others: np.ndarray, classes: np.ndarray, breadth: int
    ) -> tuple[list[int], np.ndarray] | None:
        """`classes[c, j]` is 0 unless column j is in class c, and then its sign in the first row."""
        missing = self.width + 1 - len(rows)
        if not missing:
            return rows, classes
        block = self.matrix[others]
        self.seconds -= _STEP_SECONDS + _CELL_SECONDS * block.size * (4 + len(classes))
        poll()
        filled = np.abs(block) @ np.abs(classes).T
        halves = filled if self.free else (filled - np.abs(block @ classes.T)) / 2
        fits = np.flatnonzero(halves.min(axis=1) >= 1 << (self.width if self.free else missing - 1))
        others = others[fits[np.argsort(-np.log(halves[fits]).sum(axis=1), kind="stable")]]
        for n in range(len(others) - missing + 1):
            if n == breadth or self.seconds < 0:
                self._cut_short = True
                break
            agree = classes * self.matrix[others[n]]
            parts = [agree != 0] if self.free else [agree > 0, agree < 0]
            split = np.vstack([classes * part for part in parts])
            if found := self._extend([*rows, others[n]], others[n + 1 :], split, breadth):
                return found
        return None

    def find(self) -> tuple[list[int], np.ndarray] | None:
        """The rows, and a column for each pattern. Rows that split most evenly are tried first, in passes
        that try more and more of them, until one pass has tried all."""
        counts = np.count_nonzero(self.matrix, axis=1)
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= 1 << self.width)]
        breadth = 1 if len(order) > 8 else 8
        self._cut_short = True
        while self._cut_short and self.seconds > 0:
            self._cut_short = False
            for n in range(len(order) - self.width):
                if found := self._extend([order[n]], order[n + 1 :], self.matrix[order[n : n + 1]], breadth):
                    rows, classes = found
                    columns = np.flatnonzero(classes[0]) if self.free else np.abs(classes).argmax(axis=1)
                    return rows, columns[: 1 << self.width]
                if self.seconds < 0:
                    break
            breadth *= 2
        return None


def _find(
    network: Network, points: Points, signs: np.ndarray | None, seconds: float
) -> tuple[Span, np.ndarray] | None:
    """A span, and the signs of the weights of its lines' points. With no `signs`, any may be chosen."""
    full = grids(network, points, _cells_in_a_row)
    for grid in full:
        matrix = np.abs(grid.weights) if signs is None else grid.matrix(signs)
        if found := _RowSearch(matrix, grid.width, signs is None, seconds / len(full)).find():
            block = np.ix_(np.array(found[0]), found[1])
            return Span(grid.groups, tuple(map(tuple, grid.cells[block].T.tolist()))), grid.weights[block].T
    return None


def span_leaf(network: Network, points: Points, signs: np.ndarray, seconds: float = _SECONDS) -> Span | None:
    """A span among the points that `signs` fixes, if one is found in these modelled seconds."""
    found = _find(network, points, signs, seconds)
    return found and found[0]


def span_refutation(network: Network, points: Points, seconds: float = _SECONDS) -> tuple[Path, Span] | None:
    """Signs for some of the points, and a span that shows them impossible."""
    if not (found := _find(network, points, None, seconds)):
        return None
    span, weights = found
    path = (
        (point, int(weights[n, place]) * (-1 if n >> place & 1 else 1))
        for n, line in enumerate(span.lines)
        for place, point in enumerate(line)
    )
    return tuple(path), span
