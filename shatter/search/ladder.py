"""Settling one node of the tree, by the cheapest means that works.

The rungs: an identity that is already known; a warm start from the neighbouring leaf; Gauss-Newton
with restarts; identities by parity and linear programming; more restarts; for indices, annealed sparse cores;
and constrained optimisation one core at a time. Whatever a rung proposes, exact arithmetic decides.
"""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shatter.search.corners import Confirmer
from shatter.search.delicate import Delicate, find_delicate
from shatter.search.dependence import parity_identity
from shatter.search.effort import Effort
from shatter.search.fitting import Fit, Fitter
from shatter.search.newton import CENTRED, IGNORED
from shatter.search.precise import few_cores, precise_boxes
from shatter.trusted.certificate import Box, Identity, Leaf
from shatter.trusted.checker import Path, check_leaf
from shatter.trusted.errors import InputError
from shatter.trusted.exact import Evaluator
from shatter.trusted.network import Network
from shatter.trusted.points import Points
from shatter.trusted.symmetry import independent_rows

_FIRST_TRIES, _MORE_TRIES = 16, 200
_LONGEST_CUBE_SECONDS = 0.2


@dataclass(frozen=True, eq=False)
class Solution:
    """An accepted leaf, the further signs that it needs fixed, and a warm start for its neighbours."""

    splits: Path
    leaf: Leaf
    state: np.ndarray | None = None


class Ladder:
    """Solves nodes of one problem. With `enumerating`, each pattern of a box is confirmed by itself."""

    def __init__(self, network: Network, points: Points, enumerating: bool = False) -> None:
        self.network, self.points = network, points
        self.fitter, self.evaluator = Fitter(network, points), Evaluator(network, points)
        self.prices = self.fitter.prices
        self.confirmer = Confirmer(self.evaluator) if enumerating else None

    @cached_property
    def delicate(self) -> Delicate | None:
        return find_delicate(self.fitter)

    def most_free(self, signs: np.ndarray) -> int:
        """No box here can have more free points: each independent flip of the fixed ones uses a dimension."""
        flips = len(independent_rows(self.points, np.flatnonzero(signs).tolist()))
        most = min(int((signs == 0).sum()), self.fitter.rank - flips)
        if self.confirmer:
            most = min(most, int(np.log2(_LONGEST_CUBE_SECONDS / self.confirmer.pattern_seconds)))
        return max(most, 0)

    def accepts(self, signs: np.ndarray, leaf: Leaf, effort: Effort) -> bool:
        """Whether exact arithmetic agrees with a proposal."""
        effort.spent += self.prices.steps(self.prices.leaf)
        with contextlib.suppress(InputError):
            if self.confirmer and isinstance(leaf, Box):
                return self.confirmer.confirm(signs, leaf, effort.stop)
            check_leaf(self.evaluator, signs, leaf)
            return True
        return False

    def _solution(
        self, signs: np.ndarray, found: np.ndarray, boxes: Iterable[Box], state: np.ndarray, effort: Effort
    ) -> Solution | None:
        """The first box that is accepted under the signs `found`. The farthest points are split on first."""
        if (found != signs)[signs != 0].any():
            return None
        box = next((box for box in boxes if self.accepts(found, box, effort)), None)
        clearance = np.abs(self.fitter.distances(state.copy())[0])
        splits = sorted(np.flatnonzero(found != signs).tolist(), key=lambda point: -clearance[point])
        return None if box is None else Solution(tuple((i, int(found[i])) for i in splits), box, state)

    def solution(self, signs: np.ndarray, fit: Fit, effort: Effort) -> Solution | None:
        """The fit as a leaf at or below the node, if exact arithmetic accepts it."""
        boxes: Iterable[Box]
        if fit.size > 0:
            boxes = [self.fitter.box(fit)]
        else:
            cores = few_cores(self.fitter, fit.state, fit.signs, effort)
            boxes = precise_boxes(self.fitter, self.evaluator, fit.state, fit.signs, signs, cores, 0, effort)
        return self._solution(signs, fit.signs, boxes, fit.state, effort)

    def best_fit(
        self, signs: np.ndarray, start: np.ndarray, effort: Effort, worth: float = 1.0
    ) -> Fit | None:
        """A large box from this start. `worth` scales the effort spent on making it larger."""
        most = self.most_free(signs)
        found = self.fitter.descend(start, signs, most, effort)
        return found and self.fitter.enlarge(found, signs, most, worth * self.prices.leaf, effort)

    def _from_start(
        self, signs: np.ndarray, start: np.ndarray, effort: Effort, sure: bool
    ) -> Solution | None:
        """`sure` says that the start has the fixed signs, which aiming at a large box may lose."""
        fit = self.best_fit(signs, start, effort)
        if not fit and sure and (plain := self.fitter.fit(start, signs, 0, effort)):
            fit = self.fitter.enlarge(plain, signs, self.most_free(signs), self.prices.leaf, effort)
        return None if fit is None else self.solution(signs, fit, effort)

    def _delicately(self, signs: np.ndarray, delicate: Delicate, effort: Effort) -> Solution | None:
        """Centre all the nearly dependent points, fixed or not: a box can then give them any signs."""
        fitter, roles, least = self.fitter, signs.copy(), len(delicate.rows)
        roles[delicate.rows] = CENTRED
        most = max(least, self.most_free(np.where(roles == CENTRED, 0, signs)))
        for attempt in range(24 * 4**effort.level):
            state = fitter.start(effort)
            if attempt % 3:
                # Thresholds that differ by more than the points do are matched only by very large cores.
                state[-1] = 2.0 ** -min(delicate.lost + 20, 400)
            found = fitter.settle(state, roles, max(least, most - attempt**2 // 24), effort)
            if found is None:
                continue
            cores = list(range(len(self.network.cores)))
            cores = few_cores(fitter, state, found, effort) if attempt % 2 or fitter.steep else cores
            boxes = precise_boxes(fitter, self.evaluator, state, found, signs, cores, delicate.lost, effort)
            if solution := self._solution(signs, np.where(signs, signs, found), boxes, state, effort):
                return solution
        return None

    def _culprits(self, signs: np.ndarray, effort: Effort) -> list[int]:
        """A few fixed points whose signs still cannot be realised: drop runs of them, then single ones."""
        rows = effort.rng.permutation(np.flatnonzero(signs)).tolist()
        run = len(rows) // 16 + 1
        while run:
            for dropped in [rows[n : n + run] for n in range(0, len(rows), run)]:
                roles, kept = (
                    np.full(len(signs), IGNORED, np.int8),
                    [row for row in rows if row not in dropped],
                )
                roles[kept] = signs[kept]
                if self.fitter.realise(roles, _FIRST_TRIES << effort.level, effort) is None:
                    rows = kept
            run //= 2
        return sorted(rows)

    def _identities(self, signs: np.ndarray, effort: Effort) -> Iterator[Identity]:
        from shatter.search.identities import propose_identities

        if rows := self._culprits(signs, effort):
            yield from propose_identities(self.network, self.points, signs, rows, self.prices, effort)

    def refute(self, signs: np.ndarray, proposals: Iterable[Identity], effort: Effort) -> Solution | None:
        """The first proposal that the checker accepts."""
        return next((Solution((), found) for found in proposals if self.accepts(signs, found, effort)), None)

    def _stubborn_starts(self, signs: np.ndarray, effort: Effort) -> Iterator[np.ndarray | None]:
        roles = np.where(signs, signs, IGNORED).astype(np.int8)
        yield self.fitter.realise(roles, _MORE_TRIES * 8**effort.level, effort)
        if self.points.kind == "indices" and not self.points.has_thresholds:
            from shatter.search.sparse_start import annealed_start

            yield annealed_start(self.fitter, signs, 0.3 * 8**effort.level, effort)
        from shatter.search.alternating import alternate

        for _ in range(effort.level):
            yield alternate(self.fitter, signs, effort)

    def _attempts(
        self, signs: np.ndarray, warm: np.ndarray | None, effort: Effort
    ) -> Iterator[Solution | None]:
        if self.delicate:
            yield self._delicately(signs, self.delicate, effort)
        yield self._from_start(signs, self.fitter.start(effort) if warm is None else warm, effort, sure=False)
        if parity := parity_identity(self.network, self.points, signs):
            yield self.refute(signs, [parity], effort)
        start = self.fitter.realise(np.where(signs, signs, IGNORED).astype(np.int8), _FIRST_TRIES, effort)
        yield None if start is None else self._from_start(signs, start, effort, sure=True)
        yield self.refute(signs, self._identities(signs, effort), effort)
        for start in self._stubborn_starts(signs, effort):
            yield None if start is None else self._from_start(signs, start, effort, sure=True)

    def solve(self, signs: np.ndarray, warm: np.ndarray | None, effort: Effort) -> Solution | None:
        """A leaf at or below the node with these fixed signs, or None if every rung fails."""
        for solution in self._attempts(signs, warm, effort):
            if solution or effort.stop.due():
                return solution
        return None
