"""A user's points and thresholds, as the vectors of hyperplanes through the origin."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from shatter.counting.surds import Surd, quadratic_number
from shatter.counting.vectors import Coordinates, whole_multiple
from shatter.inputs.pointsets import read_thresholds
from shatter.inputs.samples import read_sample
from shatter.inputs.tables import Table, exact_table
from shatter.model.errors import InputError


@dataclass(frozen=True)
class Arrangement:
    """The hyperplanes ⟨w, x_i⟩ = t_i, or ⟨w, x_i⟩ + b = t_i if `affine`.

    Vector i is a positive multiple of x_i, followed by 1 if `affine`, and by −t_i if there are thresholds.
    `cells` and `threshold_cells` are as the user wrote them, and `table` and `thresholds` are exact.
    """

    vectors: list[Coordinates]
    affine: bool
    cells: Table
    table: Table
    threshold_cells: Sequence[Any] = ()
    thresholds: Sequence[Any] = ()

    @property
    def shifted(self) -> bool:
        return len(self.thresholds) > 0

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


def _if_a_number(cell: Any) -> Any:
    quadratic_number(cell)
    return cell


def _in_one_field(rows: list[tuple[Any, ...]], table: Table) -> list[tuple[Any, ...]]:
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
    cells = points
    if not isinstance(points, Table):
        cells = read_sample("dense", points, header=header, skip_rows=skip_rows).table
    table = exact_table(cells, quadratic_number)
    rows = [(*row, 1) if affine else tuple(row) for row in table.rows.tolist()]
    written = () if thresholds is None else read_thresholds(thresholds, cells, header, _if_a_number)[0]
    if shifts := tuple(map(quadratic_number, written)):
        rows = [(*row, -shift) for row, shift in zip(rows, shifts)]
    vectors = list(map(whole_multiple, _in_one_field(rows, table)))
    return Arrangement(vectors, affine, cells, table, written, shifts)
