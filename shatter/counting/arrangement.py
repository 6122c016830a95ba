"""A user's points and thresholds, as the vectors of hyperplanes through the origin."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from shatter.counting.surds import Surd, quadratic_number
from shatter.counting.vectors import Coordinates, whole_multiple
from shatter.inputs.pairing import threshold_cells
from shatter.inputs.samples import read_sample
from shatter.inputs.tables import Table
from shatter.model.errors import InputError


@dataclass(frozen=True)
class Arrangement:
    """The hyperplanes ⟨w, x_i⟩ = t_i, or ⟨w, x_i⟩ + b = t_i if `affine`.

    Vector i is a positive multiple of x_i, followed by 1 if `affine`, and by −t_i if there are thresholds.
    `cells` has each x_i and any t_i as the user wrote them, and `numbers` has their exact values.
    """

    vectors: list[Coordinates]
    affine: bool
    shifted: bool  # by thresholds
    table: Table
    cells: Sequence[Any]
    numbers: list[list[Any]]

    def central(self, k: int | None = None) -> list[Coordinates]:
        """The first k vectors, or all. With thresholds, (0, …, 0, 1) follows them.

        Its hyperplane is the one at infinity. Each region of the user's hyperplanes is then one region on its
        positive side, and has a mirror image on the other.
        """
        if not self.shifted:
            return self.vectors[:k]
        last = self.vectors[0][-1]
        zero, one = (Surd(n, 0, last.radicand) if isinstance(last, Surd) else n for n in (0, 1))
        return [*self.vectors[:k], (*[zero] * (len(self.vectors[0]) - 1), one)]


def _in_one_field(rows: list[Any], table: Table) -> list[Any]:
    """The rows as they are if all is rational. Otherwise every entry becomes a `Surd` of one radicand."""
    if not any(Surd in map(type, row) for row in rows):
        return rows
    radicand = min(value.radicand for row in rows for value in row if type(value) is Surd)
    for n, row in enumerate(rows):
        try:
            rows[n] = tuple((value if type(value) is Surd else Surd(value)).over(radicand) for value in row)
        except InputError as error:
            raise table.error(n, None, str(error)) from None
    return rows


def read_arrangement(
    points: Any, affine: bool, thresholds: Any = None, header: bool | None = None, skip_rows: int = 0
) -> Arrangement:
    """`points` and `thresholds` are paths or nested numbers, and `points` may be a `Table` of cells.

    An `Arrangement` is returned as it is.
    """
    if isinstance(points, Arrangement):
        return points
    table = points
    if not isinstance(points, Table):
        table = read_sample("dense", points, header=header, skip_rows=skip_rows).table
    cells = table.rows
    numbers = table.exact(quadratic_number).tolist()
    rows = [(*row, 1) if affine else row for row in numbers]
    if thresholds is not None:
        written = threshold_cells(thresholds, table, header)
        shifts = written.exact(quadratic_number).ravel().tolist()
        rows = [(*row, -shift) for row, shift in zip(rows, shifts)]
        cells = [(*row, cell) for row, cell in zip(cells, written.column(0))]
        numbers = [[*row, shift] for row, shift in zip(numbers, shifts)]
    vectors = list(map(whole_multiple, _in_one_field(rows, table)))
    return Arrangement(vectors, affine, thresholds is not None, table, cells, numbers)
