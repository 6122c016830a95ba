"""Points as the cells of a matrix, in which spans and orientations are sought.

Across a cut of the network, there is a row for each share of one side, and a column for each share of the
other.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from shatter.checker.merging import cut_width, merge_cores
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.networks.graph import cuts

_MOST_COORDINATES = 5 * 10**5  # of points whose shares are worked out, in exact arithmetic
_MOST_LINES = 1500  # rows, and columns, of a matrix that is searched
_WIDEST = 19

Demand = Callable[[int], int | None]
"""For a cut's width, how many cells a row must have to be of use; None if such a cut is of no use."""


@dataclass(frozen=True)
class Grid:
    """The matrix of a cut of this `width`. `cells` has the point in each place, or −1 where there is none,
    and `weights` the sign of that point's weight, or 0."""

    groups: tuple[int, ...]
    width: int
    cells: np.ndarray
    weights: np.ndarray

    def matrix(self, signs: np.ndarray) -> np.ndarray:
        """The signs that a matrix of rank `width` would need, with 0 where either will do."""
        return self.weights * signs[self.cells]


def crowded(rows: np.ndarray, columns: np.ndarray, width: int, in_a_row: int) -> np.ndarray:
    """The cells that are left once all rows with fewer than `in_a_row` are gone, and all columns with no more
    than `width`: generic vectors take any signs on so few."""
    kept = np.arange(len(rows))
    for _ in range(20):
        fits = np.ones(len(kept), bool)
        for shares, least in ((rows, in_a_row), (columns, width + 1)):
            _, line, counts = np.unique(shares[kept], return_inverse=True, return_counts=True)
            fullest = np.argsort(np.argsort(-counts, kind="stable")) < _MOST_LINES
            fits &= ((counts >= least) & fullest)[line]
        kept = kept[fits]
        if fits.all():
            break
    return kept


class _Cuts:
    """The narrow cuts of a network, and what has been worked out about them on one set of points."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.narrow: list[tuple[int, tuple[int, ...]]] = []
        for groups in cuts(network):
            with contextlib.suppress(InputError):  # A mode lies on both sides.
                if (width := cut_width(network, groups)) <= _WIDEST:
                    self.narrow.append((width, groups))
        self.grids: dict[Demand, list[Grid]] = {}
        self._merged: tuple[np.ndarray, np.ndarray] | None = None

    def _shares(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        """A hash of each point's share of each core, and the signs of the weights, which end with a 0.

        A side's share is the sum of its cores'. A collision would only make a leaf that fails its check.
        """
        if self._merged is None:
            count = len(self.network.cores)
            _, merged, weights = merge_cores(self.network, points, range(count))
            signs = np.array([1 if weight > 0 else -1 for weight in weights] + [0], np.int8)
            self._merged = merged.rows * np.random.default_rng(0).integers(2**62, size=count), signs
        return self._merged

    def find(self, points: Points, demand: Demand) -> Iterator[Grid]:
        seen = set()
        for width, groups in sorted(self.narrow):
            in_a_row = demand(width)
            if in_a_row is None or (width + 1) * in_a_row > len(points):
                continue
            hashes, signs = self._shares(points)
            for sides in (np.array(groups), 1 - np.array(groups)):
                shares = [hashes[:, sides == side].sum(axis=1) for side in (0, 1)]
                if len(kept := crowded(shares[0], shares[1], width, in_a_row)):
                    rows, columns = (np.unique(each[kept], return_inverse=True)[1] for each in shares)
                    cells = np.full((rows.max() + 1, columns.max() + 1), -1)
                    cells[rows, columns] = kept
                    if (key := (width, cells.shape, cells.tobytes())) not in seen:
                        seen.add(key)
                        yield Grid(tuple(sides.tolist()), width, cells, signs[cells])


_CUTS: WeakKeyDictionary[Points, _Cuts] = WeakKeyDictionary()


def grids(network: Network, points: Points, demand: Demand) -> list[Grid]:
    """The matrices that are full enough, narrowest first. A search asks at many nodes, so they are kept."""
    if points.has_thresholds or points.kind == "dense" or points.numbers.size > _MOST_COORDINATES:
        return []
    known = _CUTS.get(points)
    if known is None or known.network != network:
        _CUTS[points] = known = _Cuts(network)
    if demand not in known.grids:
        found: list[Grid] = []
        with contextlib.suppress(InputError):  # These points cannot be merged.
            found += known.find(points, demand)
        known.grids[demand] = found
    return known.grids[demand]
