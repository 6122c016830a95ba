"""Finding orientation leaves with a SAT solver.

An *orientation* of the rows of a grid gives a sign to the determinant of each ρ of them, and obeys the
clauses of `checker/rules/orientation.py`. If a block of rows has none, the solver's proof becomes a leaf.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, combinations
from typing import Any

import numpy as np

from shatter.checker.rules.orientation import Clause, Determinants, Orientation
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.polling import poll
from shatter.search.refute.grids import Grid, crowded, grids

_WIDEST = 6  # past which no block that the solver can take has been seen to lack an orientation
# Sets of ρ + 1 rows in a block. A larger block is refuted more often and in fewer conflicts, but costs more.
_FEWEST_SETS, _SETS_PER_SECOND, _MOST_SETS = 2100, 700, 5000
_MOST_BLOCKS = 8  # of one grid
_MOST_EXCHANGES = 10**5  # which take about 300 MB
_MOST_CONFLICTS = 200_000  # in one proof, which must be stored
_MOST_CONFLICTS_ON_LINES = 10_000  # with no exchanges, a contradiction comes soon or seldom
_CONFLICTS_AT_ONCE, _CLAUSES_AT_ONCE = 1000, 50_000  # between polls
# Modelled: to start, to read a cell, to add a clause, for a conflict, and for each clause in each conflict.
_START_SECONDS, _CELL_SECONDS, _CLAUSE_SECONDS = 1e-3, 1e-8, 1.5e-6
_CONFLICT_SECONDS, _VISIT_SECONDS = 2e-5, 4e-10


def _cells_in_a_row(width: int) -> int | None:
    """Across a cut of width 1, a parity identity serves."""
    return width + 1 if 2 <= width <= _WIDEST else None


def most_rows(width: int, seconds: float = 0.0) -> int:
    """Of a block that is worth these modelled seconds."""
    sets = min(max(_FEWEST_SETS, _SETS_PER_SECOND * seconds), _MOST_SETS)
    rows = width + 1
    while math.comb(rows + 1, width + 1) <= sets:
        rows += 1
    return rows


def _variables(rows: np.ndarray) -> np.ndarray:
    """A number from 1 for each increasing list of rows along the last axis: its place in colex order."""
    width = rows.shape[-1]
    binomials = np.array([[math.comb(row, n + 1) for n in range(width)] for row in range(rows.max() + 1)])
    return 1 + binomials[rows, np.arange(width)].sum(axis=-1, dtype=np.int32)


@lru_cache(maxsize=16)
def _sets(count: int, size: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """All sets of `size` of `count` rows. For each, the variable of each `width` of its rows, in the order of
    `combinations`."""
    sets = np.array(list(combinations(range(count), size)))
    return sets, _variables(sets[:, list(combinations(range(size), width))])


def _local_table(size: int, width: int) -> Determinants:
    """For the rows 0…size − 1, with variables in the order that `_sets` has. Since only the order of the rows
    matters, its clauses are a template for those of any set."""
    table = Determinants()
    for rows in combinations(range(size), width):
        table.positive(*rows)
    return table


@lru_cache(maxsize=4)
def _exchanges(count: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """All the exchanges among `count` rows, and their clauses."""
    rows = range(width + 2)
    local = [(*(row for row in rows if row not in four), *four) for four in combinations(rows, 4)]
    table = _local_table(width + 2, width)
    template = np.array([table.exchange(exchange) for exchange in local], np.int32)
    sets, variables = _sets(count, width + 2, width)
    clauses = variables[:, np.abs(template) - 1] * np.sign(template)
    return sets[:, local].reshape(-1, width + 2), clauses.reshape(-1, template.shape[-1])


class Formula:
    """Asks for an orientation of the rows of a matrix of signs, in which 0 is an empty cell.

    Line n has the rows `line_rows[n]` of column `line_columns[n]`. The `exchanges` are far more numerous, so
    they are added only if the lines give no quick contradiction. The `clauses` of the lines, and then those
    of the exchanges, are in the order of a leaf that has them all. `seconds` is the modelled time so far.
    """

    def __init__(self, matrix: np.ndarray, width: int) -> None:
        self.matrix = matrix
        self.width = width
        sets, variables = _sets(len(matrix), width + 1, width)
        # Of the columns that give a set of rows equal or opposite signs, only the first is needed.
        columns = np.full((len(sets), 1 << width), -1)
        for column in reversed(range(matrix.shape[1])):
            signs = matrix[sets, column]
            full = np.flatnonzero(signs.all(axis=1))
            columns[full, (signs[full, 1:] != signs[full, :1]) @ (1 << np.arange(width))] = column
        chosen, patterns = np.nonzero(columns >= 0)
        self.line_rows = sets[chosen]
        self.line_columns = columns[chosen, patterns]
        template = np.array(_local_table(width + 1, width).line(range(width + 1), [1] * (width + 1)))
        literals = variables[chosen][:, np.abs(template) - 1] * np.sign(template)
        literals *= matrix[self.line_rows, self.line_columns[:, None]][:, None]
        self.clauses = [literals.reshape(-1, width + 1)]
        self.exchanges = np.zeros((0, width + 2), np.int64)
        self.solution: list[int] | None = None
        self.learnt: list[Clause] | None = None
        self.seconds = _START_SECONDS + _CELL_SECONDS * sets.size * matrix.shape[1]

    def _give(self, solver: Any, clauses: np.ndarray) -> None:
        for start in range(0, len(clauses), _CLAUSES_AT_ONCE):
            poll()
            solver.append_formula(clauses[start : start + _CLAUSES_AT_ONCE].tolist())
        self.seconds += _CLAUSE_SECONDS * len(clauses)

    def _search(self, solver: Any) -> bool | None:
        """Whether the solver's clauses can be satisfied, if a few conflicts show it."""
        poll()
        earlier = solver.accum_stats()["conflicts"]
        solver.conf_budget(_CONFLICTS_AT_ONCE)
        # So told, the solver leaves signal handlers alone, and lets other threads run.
        answer = solver.solve_limited(expect_interrupt=True)
        each = _CONFLICT_SECONDS + _VISIT_SECONDS * sum(map(len, self.clauses))
        self.seconds += each * (solver.accum_stats()["conflicts"] - earlier)
        return answer

    def solve(self, seconds: float = math.inf) -> None:
        """Set the `solution`, which has the true literals, or else the clauses that were `learnt` on the way
        to a contradiction; or neither, once these modelled seconds are spent."""
        from pysat.solvers import Glucose4

        count = math.comb(len(self.matrix), self.width + 2) * math.comb(self.width + 2, 4)
        with Glucose4(with_proof=True) as solver:
            self._give(solver, self.clauses[0])
            answer = self._search(solver)
            is_affordable = self.seconds + 2.5 * 16 * count * _CLAUSE_SECONDS < seconds  # to add, and to use
            if answer is not False and 0 < count <= _MOST_EXCHANGES and is_affordable:
                self.exchanges, clauses = _exchanges(len(self.matrix), self.width)
                self.clauses.append(clauses)
                self._give(solver, clauses)
                answer = self._search(solver)
            most = _MOST_CONFLICTS if len(self.exchanges) == count else _MOST_CONFLICTS_ON_LINES
            for _ in range(most // _CONFLICTS_AT_ONCE):
                if answer is not None or self.seconds >= seconds:
                    break
                answer = self._search(solver)
            if answer is False:
                steps = (step.split()[:-1] for step in solver.get_proof() if not step.startswith("d"))
                self.learnt = [tuple(map(int, step)) for step in steps if step]
            elif answer and len(self.exchanges) == count:
                self.solution = solver.get_model()

    def leaf(self, groups: tuple[int, ...], cells: np.ndarray) -> Orientation | None:
        """The contradiction, with only the identities that it needs. `cells` has the matrix's points."""
        from shatter.search.refute.hints import hints_for

        assert self.learnt is not None
        learnt = [*self.learnt, ()]
        hints = hints_for(self.clauses, learnt)
        if hints is None:
            return None
        used = set(chain.from_iterable(hints.values()))
        past_lines = len(self.clauses[0])
        given = sum(map(len, self.clauses))
        # Vectors, literals and clauses all get the numbers that the checker will give them.
        table = Determinants()
        vectors: dict[int, int] = {}
        literals: dict[int, int] = {}
        numbers: dict[int, int] = {}

        def renamed(rows: list[int]) -> tuple[int, ...]:
            return tuple(vectors.setdefault(row, len(vectors)) for row in rows)

        def take(kind: int, identity: int, own: list[Clause]) -> None:
            for place, clause in enumerate(own, identity * len(own)):
                numbers[kind * past_lines + place] = len(numbers)
                literals.update(zip(self.clauses[kind][place].tolist(), clause))

        lines = []
        for line in sorted({number // 2 for number in used if number < past_lines}):
            place = self.line_rows[line], self.line_columns[line]
            lines.append(tuple(cells[place].tolist()))
            take(0, line, table.line(renamed(place[0].tolist()), self.matrix[place].tolist()))
        exchanges = []
        for exchange in sorted({(n - past_lines) // 16 for n in used if past_lines <= n < given}):
            exchanges.append(renamed(self.exchanges[exchange].tolist()))
            take(1, exchange, table.exchange(exchanges[-1]))
        resolutions = []
        for number in sorted(hints):
            for literal in learnt[number - given]:
                if literal not in literals:  # No identity that is left has this variable.
                    literals[literal] = len(literals) // 2 + 1
                    literals[-literal] = -literals[literal]
            clause = tuple(literals[literal] for literal in learnt[number - given])
            resolutions.append((clause, tuple(numbers[hint] for hint in hints[number])))
            numbers[number] = len(numbers)
        return Orientation(groups, tuple(lines), tuple(exchanges), tuple(resolutions))


def planar_order(matrix: np.ndarray) -> tuple[list[int], list[int]] | None:
    """For signs of rank 2, an order of the rows and a sign for each, with which no column changes sign twice.

    Every orientation in the plane is that of some vectors. Negate those that lie to the right of the first.
    Then they all lie in a half-plane, and their determinants order them by angle.
    """
    count = len(matrix)
    formula = Formula(matrix, 2)
    formula.solve()
    if formula.solution is None:
        return None
    pairs = np.transpose(np.triu_indices(count, 1))
    determinants = np.zeros((count, count), np.int64)
    determinants[tuple(pairs.T)] = np.where(np.isin(_variables(pairs), formula.solution), 1, -1)
    determinants -= determinants.T
    flips = np.append(1, determinants[0, 1:])
    order = np.argsort(-flips * (determinants @ flips))
    return order.tolist(), flips[order].tolist()


def _blocks(matrix: np.ndarray, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Sets of at most this many rows. Each starts at a row that has been in the fewest. It takes in those
    that share many columns with its rows, and are neither much like them nor like their negatives."""
    if len(matrix) <= size:
        yield np.arange(len(matrix))
        return
    signs = matrix.astype(np.float32)
    filled = np.abs(signs)
    uses = rng.random(len(matrix))
    for _ in range(_MOST_BLOCKS):
        rows = [int(uses.argmin())]
        scores = rng.random(len(matrix))
        while len(rows) < size:
            scores += np.sqrt(filled @ filled[rows[-1]] - np.abs(signs @ signs[rows[-1]]))
            scores[rows[-1]] = -np.inf
            rows.append(int(scores.argmax()))
        uses[rows] += 1
        yield np.sort(rows)


def _crowded_part(grid: Grid, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The signs and the points of the rows and columns that have enough fixed points to matter."""
    matrix = grid.matrix(signs)
    rows, columns = np.nonzero(matrix)
    kept = crowded(rows, columns, grid.width, grid.width + 1)
    part = np.ix_(np.unique(rows[kept]), np.unique(columns[kept]))
    return matrix[part], grid.cells[part]


def orientation_leaf(
    network: Network, points: Points, signs: np.ndarray, seconds: float, rng: np.random.Generator
) -> tuple[Orientation | None, float]:
    """A leaf among the points that `signs` fixes, if one is found in about these modelled seconds; and how
    many were spent."""
    found = grids(network, points, _cells_in_a_row)
    spent = 0.0
    for number, grid in enumerate(found):
        until = spent + (seconds - spent) / (len(found) - number)
        matrix, cells = _crowded_part(grid, signs)
        for rows in _blocks(matrix, most_rows(grid.width, seconds), rng) if matrix.size else ():
            formula = Formula(matrix[rows], grid.width)
            formula.solve(seconds - spent)
            spent += formula.seconds
            if formula.learnt is not None:
                return formula.leaf(grid.groups, cells[rows]), spent
            if spent >= until:
                break
        if spent >= seconds:
            break
    return None, spent
