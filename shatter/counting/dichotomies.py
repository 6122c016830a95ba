"""Every separable dichotomy with an integer separator, one at a time and in bounded memory.

The separators of one dichotomy form an open cone. A basis among the points cuts space into 2^rank simplicial
cones. Each is cut by one point's hyperplane after another, keeping its extreme rays (the double description
method), until no hyperplane meets its inside. The sum of its rays then lies inside.
"""

import functools
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from flint import fmpz_mat

from shatter.counting.arrangement import read_arrangement
from shatter.counting.vectors import Coordinates, radicand_of
from shatter.model.errors import InputError
from shatter.numerics.linear import column_basis, primitive
from shatter.runtime.apart import apart_if_long, elimination_work
from shatter.runtime.options import checked_arguments
from shatter.runtime.wording import decimal_text

_CACHED_NUMBERS = 2**21
_SIGNS = str.maketrans("01", "-+")
_OPPOSITE = str.maketrans("+-", "-+")


@dataclass(frozen=True)
class Dichotomy:
    """`pattern[i]` is the strict sign of ⟨separator, x_i⟩. If affine, the separator ends with its offset.

    With thresholds, one more number q > 0 follows, and the signs are those of ⟨separator, x_i⟩/q − t_i.
    """

    pattern: str
    separator: tuple[int, ...]

    def __str__(self) -> str:
        return " ".join([self.pattern, *map(decimal_text, self.separator)])


class _Ray(NamedTuple):
    """A direction, its products with the points, and as bit masks the points where those are > 0 and < 0."""

    vector: Coordinates
    values: list[int]
    positive: int
    negative: int


@checked_arguments
def dichotomies(
    points: Any,
    *,
    affine: bool = False,
    thresholds: Any = None,
    header: bool | None = None,
    skip_rows: int = 0,
) -> Iterator[Dichotomy]:
    """Yield each dichotomy that `count_halfspaces` counts, once. The numbers must be rational.

    Without `thresholds`, each is directly followed by its opposite.
    `header` and `skip_rows` are as in `shatter.points`.

    >>> [str(found) for found in dichotomies([[1, 0], [1, 1]])]
    ['++ 1 0', '-- -1 0', '+- 1 -2', '-+ -1 2']
    """
    arrangement = read_arrangement(points, affine, thresholds, header, skip_rows)
    if radicand_of((vectors := arrangement.central())[0]):
        raise InputError("dichotomies can be listed only for rational numbers; with square roots, count them")
    found = _dichotomies(vectors) if all(map(any, vectors)) else iter(())
    if not arrangement.shifted:
        return found
    return (Dichotomy(each.pattern[:-1], each.separator) for each in found if each.pattern[-1] == "+")


def _dichotomies(vectors: Sequence[Coordinates]) -> Iterator[Dichotomy]:
    columns = column_basis(vectors)
    for positive, inside in _cones([tuple(vector[c] for c in columns) for vector in vectors]):
        separator = [0] * len(vectors[0])
        for column, value in zip(columns, inside):
            separator[column] = value
        pattern = f"{positive:0{len(vectors)}b}"[::-1].translate(_SIGNS)
        yield Dichotomy(pattern, tuple(separator))
        yield Dichotomy(pattern.translate(_OPPOSITE), tuple(-value for value in separator))


def _ray_maker(vectors: Sequence[Coordinates]) -> Callable[[Coordinates], _Ray]:
    """Neighbouring cones share most of their rays, so recent ones are kept."""

    @functools.lru_cache(maxsize=max(64, _CACHED_NUMBERS // len(vectors)))
    def ray(vector: Coordinates) -> _Ray:
        values = [sum(map(operator.mul, vector, point)) for point in vectors]
        positive = sum(1 << i for i, value in enumerate(values) if value > 0)
        return _Ray(vector, values, positive, sum(1 << i for i, value in enumerate(values) if value < 0))

    return ray


def _edges(basis: Sequence[Coordinates]) -> list[Coordinates]:
    """For each vector of a basis, the direction that is positive on it and zero on the others."""
    inverse: Any = fmpz_mat(basis).transpose().inv()
    return [primitive([int(value) for value in edge]) for edge in inverse.numer_denom()[0].tolist()]


def _cones(vectors: Sequence[Coordinates]) -> Iterator[tuple[int, Coordinates]]:
    """For spanning vectors, one of each two opposite cones: its positive points, and a vector inside it."""
    ray = _ray_maker(vectors)
    basis = column_basis(list(zip(*vectors)))
    rows = [vectors[row] for row in basis]
    edges = apart_if_long(elimination_work(rows, exact=True), _edges, rows)
    choices = [(ray(edge), ray(tuple(-value for value in edge))) for edge in edges]
    for orthant in itertools.product(choices[0][:1], *choices[1:]):
        pending = [(list(orthant), sum(1 << row for row in basis))]
        while pending:
            rays, walls = pending.pop()
            positive = negative = 0
            for each in rays:
                positive |= each.positive
                negative |= each.negative
            if cutting := positive & negative:
                wall = cutting & -cutting
                pending.extend((side, walls | wall) for side in _cut(rays, walls, wall.bit_length() - 1, ray))
            else:
                yield positive, primitive([sum(column) for column in zip(*(each.vector for each in rays))])


def _cut(rays: list[_Ray], walls: int, point: int, ray: Callable[[Coordinates], _Ray]) -> list[list[_Ray]]:
    """The extreme rays of both parts of a cone. `walls` has the points whose signs define the cone."""
    above, below, on = [], [], []
    touching = [walls & ~(each.positive | each.negative) for each in rays]
    for each, touched in zip(rays, touching):
        if each.values[point] > 0:
            above.append((each, touched))
        elif each.values[point] < 0:
            below.append((each, touched))
        else:
            on.append(each)
    least = len(rays[0].vector) - 2
    for (high, high_walls), (low, low_walls) in itertools.product(above, below):
        shared = high_walls & low_walls
        # Two rays span a face just when no third ray lies on every wall that they share.
        if shared.bit_count() >= least and [touched & shared for touched in touching].count(shared) == 2:
            up, down = high.values[point], low.values[point]
            on.append(ray(primitive([up * b - down * a for a, b in zip(high.vector, low.vector)])))
    return [[each for each, _ in side] + on for side in (below, above)]
