"""Attempts at one rank for a matrix of signs, which may have far more cells than the tree search can take."""

from dataclasses import replace

import numpy as np

from shatter.bonds.narrowing import Ends
from shatter.bonds.on_points import PointAttempts, pattern_leaf
from shatter.checker.rules.box import Box
from shatter.checker.rules.identity import Identity
from shatter.checker.rules.leaf import Leaf
from shatter.checker.rules.span import Span
from shatter.commands.result import Result
from shatter.model.vector import Vector
from shatter.search.bonds import BondQuestion
from shatter.search.factorising import SignMatrix, by_copying, factorise
from shatter.search.refute.spans import span_leaf
from shatter.search.tree.run import Run

_SECONDS = 3.0  # modelled, for the descents at one rank, and again for a long search for a span
_STEPS_PER_DESCENT = 1000  # of a budget
_MOST_BLOCK_RANK = 3  # past which no identity has few enough terms to be found
_MOST_BLOCK_CELLS = 64
_QUICK_PRODUCTS = 3 * 10**5  # in checking factors whose rank is the shorter side


def is_sign_matrix(question: BondQuestion) -> bool:
    """Whether it asks for signs in distinct entries of a product of two matrices."""
    points, plain = question.points, question.family.name in ("matrix", "cp") and question.pattern is not None
    plain = plain and question.network(1).is_plain
    if not plain or len(points.shape) != 2 or points.kind != "indices" or points.has_thresholds:
        return False
    return len(np.unique(points.rows, axis=0)) == len(points)


def _renumbered(leaf: Leaf | None, cells: list[int]) -> Leaf | None:
    """A refutation of the points `cells`, which are in order, as one of all the points."""
    if isinstance(leaf, Span):
        return replace(leaf, lines=tuple(tuple(cells[n] for n in line) for line in leaf.lines))
    if isinstance(leaf, Identity):
        return replace(leaf, terms=tuple((c, tuple(cells[n] for n in own)) for c, own in leaf.terms))
    return None


class SignAttempts:
    """As `PointAttempts`, for a question that `is_sign_matrix` accepts."""

    def __init__(self, question: BondQuestion, run: Run) -> None:
        assert question.pattern is not None
        self.question, self.run, points = question, run, question.points
        self.matrix = SignMatrix(points.shape, points.rows[:, 0], points.rows[:, 1], question.pattern)

    def _realised(self, factors: np.ndarray) -> Result:
        box = Box(Vector.of(factors), Vector.of(np.zeros(0, np.int64)))
        return self.question.settled_by(self.question.network(factors.shape[1]), box)

    def _fit(self, rank: int, tries: int) -> Result | None:
        if rank == min(self.matrix.shape):
            return self._realised(by_copying(self.matrix))
        rng = np.random.default_rng([self.run.seed, rank, tries])
        factors = factorise(self.matrix, rank, tries, rng)
        return None if factors is None else self._realised(factors)

    def _tries(self, rank: int) -> int:
        if self.run.budget:
            return max(1, self.run.budget // _STEPS_PER_DESCENT)
        return max(2, round(_SECONDS / self.matrix.descent_seconds(rank)))

    def _quick_fit(self, rank: int) -> Result | None:
        return self._fit(rank, 2)

    def _long_fit(self, rank: int) -> Result | None:
        return self._fit(rank, self._tries(rank))

    def _resisting_block(self, rank: int) -> np.ndarray:
        """The cells that are left when runs of rows and of columns, and then single ones, have been dropped
        for as long as the rest cannot be fitted."""
        matrix, rng = self.matrix, np.random.default_rng(self.run.seed)
        cells, run = np.arange(len(matrix.signs)), max(matrix.shape)
        seconds = _SECONDS
        while (run := run // 2) and seconds > 0:
            for lines in (matrix.rows, matrix.columns):
                present = rng.permutation(np.unique(lines[cells]))
                for first in range(0, len(present), run):
                    kept = cells[~np.isin(lines[cells], present[first : first + run])]
                    if not 0 < len(kept) < len(cells) or seconds < 0:
                        continue
                    part = matrix.part(kept)
                    if min(part.shape) > rank and factorise(part, rank, 4, rng) is None:
                        cells, seconds = kept, seconds - part.descent_seconds(rank)
        return cells

    def _refuted(self, rank: int) -> Result | None:
        """By a longer search for a span, or else by the tree's strategies on a small block that resists."""
        network, points, signs = self.question.network(rank), self.question.points, self.matrix.signs
        leaf: Leaf | None = span_leaf(
            network, points, signs, self._tries(rank) * self.matrix.descent_seconds(rank)
        )
        if not leaf and rank <= _MOST_BLOCK_RANK:
            cells = self._resisting_block(rank).tolist()
            if len(cells) <= _MOST_BLOCK_CELLS:
                leaf = _renumbered(pattern_leaf(network, points.take(cells), signs[cells], self.run), cells)
        return self.question.settled_by(network, leaf) if leaf else None

    def narrow(self, ends: Ends) -> None:
        """What is quick comes first, so that a stop leaves a useful interval."""
        if (side := min(self.matrix.shape)) * len(self.matrix.signs) <= _QUICK_PRODUCTS:
            ends.try_at(self._quick_fit, side)
        ends.climb(PointAttempts(self.question, self.run).forbidden)
        ends.bisect(self._quick_fit)
        ends.descend(self._long_fit)
        ends.climb(self._refuted)
