"""Every lower bound on a network's capacities and dim, the quickest first."""

import contextlib
import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field

from shatter.capacity.proving.dims import (
    WHOLE_SECONDS,
    Dims,
    by_formulas,
    by_quick_rank,
    lifted,
    miniatures,
    on_trees,
)
from shatter.capacity.proving.embedding import contained, inner_trees
from shatter.capacity.proving.formats import formats_in
from shatter.capacity.proving.parts import Parts
from shatter.capacity.proving.terms import by_terms
from shatter.capacity.proving.upper import dim_ceiling
from shatter.capacity.proving.widening import promise, with_blocks
from shatter.capacity.stored_records import records
from shatter.checker.lemmas.constrained import SquareRoot, has_no_negative_entry
from shatter.checker.lemmas.foundations import EmptySet, PointSet, Tangent
from shatter.checker.lemmas.step import DIM, VC, Step, at_most
from shatter.model.errors import LimitError
from shatter.model.network import Network
from shatter.runtime.stopping import Stop
from shatter.structure.gauge import fused, tree_dimension
from shatter.structure.graph import bond_ends
from shatter.structure.variants import root_of

# Seconds of annealing, in the cost model and not on a clock. Small networks must answer at once.
_SMALL_PARAMETERS, _SHORT_SECONDS, _LONG_SECONDS = 128, 0.5, 2.0
# Designed cores for hyperedges need no annealing, so they are worth trying on larger networks.
_MOST_PARAMETERS, _MOST_WITH_HYPEREDGES, _MINIATURE_PARAMETERS = 1200, 6000, 400
_QUICK_SECONDS = 0.2
_WIDENED_MODES = 300  # in all the records that are tried for one format and capacity


@dataclass
class LowerBounds:
    """`found` gains a step as soon as it is known, so a run that is stopped keeps what it had.

    With `named`, only steps whose points can be named are made. `budget` is for annealing `tangent`.
    """

    network: Network
    named: bool = False
    budget: int | None = None
    stop: Stop = field(default_factory=Stop)
    found: list[Step] = field(default_factory=list)
    dims: Dims = field(default_factory=Dims)

    def __post_init__(self) -> None:
        start = on_trees if self.network.is_plain else EmptySet().apply
        self.found += [start(self.network, quantity) for quantity in ("vc-indices", DIM)]

    def reached(self, quantity: str) -> int:
        return max(step.value for step in self.found if step.gives(quantity))

    def _records(self, quantity: str) -> Iterator[Step | None]:
        for large in formats_in(self.network):
            own = (each for each in records() if each.step.quantity == quantity and large.place(each.format))
            options = [option for each in own for option in with_blocks(each.step, each.format, large)]
            count = len(options) if self.named else 2 + _WIDENED_MODES // len(large.shape)
            for step, small in heapq.nlargest(
                count, options, key=lambda option: promise(option[0], option[1], large)
            ):
                if (step.value if self.named else promise(step, small, large)) > self.reached(quantity):
                    yield lifted(step, small, large, self.network, slices=not self.named)

    def _packings(self, quantities: list[str]) -> Iterator[Step | None]:
        for large in formats_in(self.network):
            for quantity in dict.fromkeys(min(each, "vc-factors", key=VC.index) for each in quantities):
                yield from by_terms(self.network, large, quantity, self.named) if large.name == "cp" else ()
        plain = fused(self.network)
        trees = [plain] if tree_dimension(plain) else inner_trees(plain)[:2]
        for inner in dict.fromkeys(trees if self.named else [*trees, plain]):
            parts = Parts(inner, self.dims, self.named)
            for quantity in quantities:
                if inner in trees or quantity != "vc-indices":
                    yield from (contained(step, self.network) for step in parts.steps(quantity) if step)

    def _tangent(self, network: Network) -> Step | None:
        from shatter.constructions.anneal import move_seconds
        from shatter.constructions.catalogue import construct
        from shatter.constructions.thesis import ConditionFails

        with contextlib.suppress(LimitError, ConditionFails):
            moves = self.budget
            if not moves and network.parameters <= _MOST_WITH_HYPEREDGES:
                seconds = _SHORT_SECONDS if network.parameters <= _SMALL_PARAMETERS else _LONG_SECONDS
                moves = int(seconds / move_seconds(network, 2 * network.parameters))
            return PointSet(construct(network, "tangent", 0, moves or 1, self.stop)).apply(
                network, "vc-indices"
            )
        return None

    def _tangents(self) -> Iterator[Step | None]:
        """Sparse cores, where formulas leave vc-indices short of dim."""
        network, hyperedges = self.network, any(len(cores) > 2 for cores in bond_ends(self.network).values())
        target = dim_ceiling(network).value if self.named else self.reached(DIM)
        for small, large in () if self.named else miniatures(network):
            if (
                small.family.network.parameters <= _MINIATURE_PARAMETERS
                and self.reached("vc-indices") < target
            ):
                step = self._tangent(small.family.network)
                yield step and lifted(step, small, large, network)
        most = _MOST_WITH_HYPEREDGES * (1 + 100 * self.named) if hyperedges else _MOST_PARAMETERS
        if self.budget or (self.reached("vc-indices") < target and network.parameters <= most):
            yield self._tangent(network)

    def _steps(self, capacity: str, computing: bool) -> Iterator[Step | None]:
        quantities, is_tree = (
            [each for each in VC if at_most(each, capacity)],
            bool(tree_dimension(self.network)),
        )
        if not self.named:
            yield from () if is_tree else by_formulas(self.network, "vc-indices")
            yield from self.dims.candidates(self.network, WHOLE_SECONDS if computing else 0.0)
        for quantity in quantities:
            yield from self._records(quantity)
        yield from self._packings(quantities)
        yield from self._tangents() if computing and not is_tree else ()

    def _constrained_steps(self, computing: bool) -> Iterator[Step | None]:
        """With tied or fixed cores, a network cannot be cut. What is left is dim, and `tangent`."""
        network, root = self.network, root_of(self.network).network
        if not self.named:
            seconds = WHOLE_SECONDS if computing else _QUICK_SECONDS
            ranks = self.dims.candidates(root, seconds) if root.is_plain else [by_quick_rank(root, seconds)]
            for step in ranks:
                if step and step.value:
                    yield step if root == network else SquareRoot().apply(network, DIM, step)
        worthwhile = self.budget or network.parameters <= _MOST_PARAMETERS
        if computing and worthwhile and not has_no_negative_entry(network):
            yield self._tangent(network)

    def search(self, capacity: str = VC[-1], computing: bool = True) -> None:
        """Bound the capacities up to this one. Without `computing`, take no long rank and anneal nothing."""
        plain = self.network.is_plain
        for step in self._steps(capacity, computing) if plain else self._constrained_steps(computing):
            self.found += [step] if step else []
            if self.stop.due():
                break

    def steps(self) -> list[Step]:
        """All that was found, and what the best bound on dim implies."""
        found = list(self.found)
        dim = max((step for step in found if step.quantity == DIM), key=lambda step: step.value)
        if self.named or not dim.value:
            return found
        return found + [Tangent().apply(self.network, each, dim) for each in Tangent.quantities]
