"""What the strategies share for one problem: the solver in doubles, and the exact judge of its proposals."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shatter.checker.certificate import Path, check_leaf
from shatter.checker.evaluator import Evaluator
from shatter.checker.parity import independent_rows
from shatter.checker.rules.box import Box
from shatter.checker.rules.leaf import Leaf, Refuting
from shatter.model.errors import InputError, LimitError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.search.boxes.fitting import Fit, Fitter
from shatter.search.boxes.float_problem import require_workspace
from shatter.search.boxes.high_precision import few_cores, precise_boxes
from shatter.search.boxes.near_dependence import NearDependence, find_near_dependence
from shatter.search.boxes.newton import HASTY
from shatter.search.boxes.preconditioning import precondition
from shatter.search.effort import Effort
from shatter.search.enumeration import Confirmer
from shatter.search.rank.plain import shortened

_LONGEST_CUBE_SECONDS = 0.2
_MOST_EXCESS = 24  # bits that the user's basis may cost, before the checker's doubles leave doubt
_SMALLEST_SHRUNK = 1e-12  # size of a box, beside which its centre in doubles is still close enough


@dataclass(frozen=True, eq=False)
class Solution:
    """A checked leaf, the `splits` that lead to it from the node, and a `state` to start neighbours from."""

    splits: Path
    leaf: Leaf
    state: np.ndarray | None = None


class Solver:
    """Solves nodes of one problem. With `enumerating`, each pattern of a box is confirmed by itself.

    `fitter` works on the points in the bases of `change`, and so do its boxes until they are restored.
    """

    def __init__(self, network: Network, points: Points, enumerating: bool = False) -> None:
        require_workspace(network, points)
        self.network, self.points = network, points
        self.change = precondition(network, points)
        self.evaluator = Evaluator(network, points)
        self.fitter = Fitter(network, self.change.points)
        self._own = Evaluator(network, self.change.points) if self.change.bases else self.evaluator
        self.prices = self.fitter.prices
        self.confirmer = Confirmer(self.evaluator) if enumerating else None
        self._spanning: set[int] | None = None

    @cached_property
    def near_dependence(self) -> NearDependence | None:
        return find_near_dependence(self.fitter)

    @cached_property
    def _most_flips(self) -> int:
        return len(independent_rows(self.network, self.points, range(len(self.points))))

    def _independent_flips(self, rows: list[int]) -> int:
        """Rows whose flips span those of all the points are remembered, since every node holds the pins."""
        if self._spanning is None or not self._spanning.issubset(rows):
            if len(found := independent_rows(self.network, self.points, rows)) < self._most_flips:
                return len(found)
            self._spanning = set(found)
        return len(self._spanning)

    def most_free(self, signs: np.ndarray) -> int:
        """No box here can have more free points: each independent flip of the fixed ones uses a dimension."""
        flips = self._independent_flips(np.flatnonzero(signs).tolist())
        most = min(int((signs == 0).sum()), self.fitter.rank - flips)
        if self.confirmer:
            most = min(most, int(np.log2(_LONGEST_CUBE_SECONDS / self.confirmer.pattern_seconds)))
        return max(most, 0)

    def accepts(self, signs: np.ndarray, leaf: Leaf, effort: Effort) -> bool:
        """Whether exact arithmetic agrees with a proposal."""
        is_wide_box = isinstance(leaf, Box) and 0 in signs
        suits_doubles = is_wide_box and self.change.excess < _MOST_EXCESS and not self.fitter.steep
        effort.spent += self.prices.steps(self.prices.box if suits_doubles else self.prices.leaf)
        try:
            if self.confirmer and isinstance(leaf, Box):
                return self.confirmer.confirm(signs, leaf, effort.stop)
            check_leaf(self.evaluator, signs, leaf)
        except InputError as error:
            effort.past_limits |= isinstance(error, LimitError) and isinstance(leaf, Box)
            return False
        return True

    def first_accepted(
        self, signs: np.ndarray, found: np.ndarray, boxes: Iterable[Box], state: np.ndarray, effort: Effort
    ) -> Solution | None:
        """The first of `boxes` that passes the checker under `found`, which fixes more points than the node's
        `signs`. The tree splits on those, beginning with the farthest from zero at `state`."""
        if (found != signs)[signs != 0].any():
            return None
        restored = (self.change.restored(box, int((found == 0).sum())) for box in boxes)
        leaves = (box if self.confirmer else shortened(self.evaluator, box) for box in restored)
        box = next((box for box in leaves if self.accepts(found, box, effort)), None)
        clearance = np.abs(self.fitter.distances(state.copy())[0])
        splits = sorted(np.flatnonzero(found != signs).tolist(), key=lambda point: -clearance[point])
        return None if box is None else Solution(tuple((i, int(found[i])) for i in splits), box, state)

    def precise_boxes(
        self,
        state: np.ndarray,
        found: np.ndarray,
        held: np.ndarray,
        cores: list[int],
        lost: int,
        effort: Effort,
    ) -> Iterator[Box]:
        """As `high_precision.precise_boxes`, small enough to hold for the user's points too."""
        excess = self.change.excess if len(cores) > 1 else 0
        return precise_boxes(self.fitter, self._own, state, found, held, cores, lost, effort, excess)

    def _boxes(self, signs: np.ndarray, fit: Fit, effort: Effort) -> Iterator[Box]:
        """The fit in integers: from doubles if they can resolve a box that the user's points allow."""
        size = math.ldexp(fit.size, -self.change.excess) if fit.free else fit.size
        if size > 0 and (size == fit.size or size > _SMALLEST_SHRUNK):
            yield self.fitter.box(replace(fit, size=size))
        if fit.size < 0 or size != fit.size:
            cores = few_cores(self.fitter, fit.state, fit.signs, effort)
            yield from self.precise_boxes(fit.state, fit.signs, signs, cores, 0, effort)

    def solution(self, signs: np.ndarray, fit: Fit, effort: Effort) -> Solution | None:
        """The fit as a leaf at or below the node, if exact arithmetic accepts it."""
        return self.first_accepted(signs, fit.signs, self._boxes(signs, fit, effort), fit.state, effort)

    def best_fit(self, signs: np.ndarray, start: np.ndarray, effort: Effort) -> Fit | None:
        """A large box from this start."""
        most = self.most_free(signs)
        found = self.fitter.descend(start, signs, most, effort)
        return found and self.fitter.enlarge(found, signs, most, effort)

    def quick_fit(self, signs: np.ndarray, start: np.ndarray, effort: Effort) -> Fit | None:
        """As `best_fit`, for one of a tree's many nodes: by more solves, each of which gives up early."""
        most = self.most_free(signs)
        found = self.fitter.descend(start, signs, most, effort, HASTY)
        enlarge = self.fitter.enlarge_in_turn if self.points.kind == "indices" else self.fitter.enlarge
        return found and enlarge(found, signs, most, effort, HASTY)

    def refute(self, signs: np.ndarray, proposals: Iterable[Refuting], effort: Effort) -> Solution | None:
        """The first proposal that the checker accepts."""
        return next((Solution((), found) for found in proposals if self.accepts(signs, found, effort)), None)
