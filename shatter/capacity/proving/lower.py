"""Every lower bound on a network's capacities and dim, the quickest first."""

import contextlib
import heapq
import itertools
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from shatter.capacity.proving.dims import (
    MINIATURE_PARAMETERS,
    WHOLE_SECONDS,
    by_formulas,
    by_rank,
    dim_steps,
    lifted,
    miniatures,
    on_trees,
    rank_seconds,
)
from shatter.capacity.proving.embedding import from_subnetwork, inner_trees
from shatter.capacity.proving.formats import formats_in
from shatter.capacity.proving.parts import Parts
from shatter.capacity.proving.restricting import Restrictions
from shatter.capacity.proving.terms import by_dominant_terms, by_terms
from shatter.capacity.proving.upper import dim_ceiling
from shatter.capacity.proving.widening import promise, with_blocks
from shatter.capacity.stored_records import records
from shatter.checker.lemmas.constrained import (
    FreePart,
    SquareRoot,
    has_no_negative_entry,
    is_nonnegative,
    plain_under,
)
from shatter.checker.lemmas.derivation import Derivation
from shatter.checker.lemmas.foundations import EmptySet, PointSet, Tangent
from shatter.checker.lemmas.parts import Packing
from shatter.checker.lemmas.step import DIM, VC, Step, at_most
from shatter.model.errors import ConditionFails, InvalidCertificate, LimitError
from shatter.model.network import Network
from shatter.networks.gauge import fused, is_rank_one, tree_dimension
from shatter.networks.graph import bond_ends
from shatter.networks.variants import root_of
from shatter.runtime.stopping import Stop

_SMALL_PARAMETERS = 128  # a network of this size must be answered at once
# Seconds of annealing for a small network and for another, in the cost model and not on a clock.
_SHORT_SECONDS = 0.5
_LONG_SECONDS = 2.0
_MOST_PARAMETERS = 1200  # past which annealing seldom reaches dim in that time
_MOST_WITH_HYPEREDGES = 6000  # their cores are designed, and need no annealing
_MOST_EXPLICIT_WITH_HYPEREDGES = 606_000  # an explicit set has no formula to fall back on
_QUICK_SECONDS = 0.2
# The rank of a tied network stops at one number of rows whatever its size, so that a larger one has no less.
_MOST_ROWS = 8192
_QUICK_ROWS = 1024
_FEW_CORES = 32  # With more, a shorter chain often has the same rank, and takes far less time.
_WIDENED_MODES = 300  # in all the records that are tried for one format and capacity


def _is_brief(network: Network) -> bool:
    """The costly atoms would add a point or two to a small network, and a minute to a referee's check."""
    return network.parameters <= _SMALL_PARAMETERS and not is_rank_one(network)


@dataclass
class LowerBounds:
    """`found` gains a step as soon as it is known, so a run that is stopped keeps what it had.

    With `explicit`, only steps whose points can be written out are made. `budget` is for annealing `tangent`.
    """

    network: Network
    explicit: bool = False
    budget: int | None = None
    stop: Stop = field(default_factory=Stop)
    found: list[Step] = field(default_factory=list)

    def __post_init__(self) -> None:
        start = on_trees if self.network.is_plain else EmptySet().apply
        self.found += [start(self.network, quantity) for quantity in ("vc-indices", DIM)]

    def reached(self, quantity: str) -> int:
        return max(step.value for step in self.found if step.gives(quantity))

    def _records(self, quantity: str) -> Iterator[Step | None]:
        for large in formats_in(self.network):
            own = (each for each in records() if each.step.quantity == quantity and large.place(each.format))
            options = [option for each in own for option in with_blocks(each.step, each.format, large)]
            count = len(options) if self.explicit else 2 + _WIDENED_MODES // len(large.shape)
            for step, small in heapq.nlargest(count, options, key=lambda x: promise(x[0], x[1], large)):
                hoped = step.value if self.explicit else promise(step, small, large)
                if hoped > self.reached(quantity):
                    yield lifted(step, small, large, self.network, slices=not self.explicit)

    def _packings(self, quantities: list[str]) -> Iterator[Step | None]:
        brief = _is_brief(self.network)
        for large in formats_in(self.network):
            for quantity in quantities:
                if large.name == "cp" and quantity != "vc-dense":
                    yield from by_terms(self.network, large, quantity, self.explicit, brief)
            if large.name == "cp" and "vc-factors" in quantities and not self.explicit:
                yield by_dominant_terms(self.network, large, brief)
        whole = fused(self.network)
        # Of trees with the same cores in another order, as a ring has, one is enough.
        alike = {tuple(sorted(tree.layout.sizes)): tree for tree in reversed(inner_trees(whole)[:2])}
        trees = [whole] if tree_dimension(whole) else list(alike.values())
        for inner in dict.fromkeys(trees if self.explicit else [*trees, whole]):
            parts = Parts(inner, self.explicit, brief)
            for quantity in quantities:
                if inner in trees or quantity != "vc-indices":
                    step = parts.best(quantity, self.reached(quantity))
                    yield step and from_subnetwork(step, self.network)

    def _tangent(self, network: Network) -> Step | None:
        from shatter.constructions.anneal import move_seconds
        from shatter.constructions.catalogue import construct

        with contextlib.suppress(LimitError, ConditionFails):
            moves = self.budget
            if not moves and network.parameters > _MOST_WITH_HYPEREDGES:
                moves = 1
            elif not moves and network.is_plain:
                seconds = _SHORT_SECONDS if network.parameters <= _SMALL_PARAMETERS else _LONG_SECONDS
                moves = int(seconds / move_seconds(network, 2 * network.parameters)) or 1
            return PointSet(construct(network, "tangent", 0, moves, self.stop)).apply(network, "vc-indices")
        return None

    def _tangents(self) -> Iterator[Step | None]:
        """Sparse cores, where formulas leave vc-indices short of dim."""
        network = self.network
        target = dim_ceiling(network).value if self.explicit else self.reached(DIM)
        small_enough = miniatures(network, lambda inner: inner.parameters <= MINIATURE_PARAMETERS)
        for small, large in () if self.explicit else small_enough:
            if small.rank == large.rank and self.reached("vc-indices") < target:
                step = self._tangent(small.family.network)
                yield step and lifted(step, small, large, network)
        most = _MOST_PARAMETERS
        if any(len(cores) > 2 for cores in bond_ends(network).values()):
            most = _MOST_EXPLICIT_WITH_HYPEREDGES if self.explicit else _MOST_WITH_HYPEREDGES
        if self.budget or (self.reached("vc-indices") < target and network.parameters <= most):
            yield self._tangent(network)

    def _steps(self, capacity: str, computing: bool) -> Iterator[Step | None]:
        is_tree = bool(tree_dimension(self.network))
        if not self.explicit:
            if not is_tree:
                yield from by_formulas(self.network, "vc-indices")
            yield from dim_steps(self.network, WHOLE_SECONDS if computing else _QUICK_SECONDS)
        if capacity == DIM:
            return
        quantities = [each for each in VC if at_most(each, capacity)]
        searches = [*map(self._records, quantities), self._packings(quantities)]
        # On a large network a record is slow to widen, and a packing mostly shows that it need not be.
        yield from itertools.chain(*searches[:: -1 if self.network.parameters > _MOST_PARAMETERS else 1])
        if computing and not is_tree:
            yield from self._tangents()

    def _through_free_part(self, computing: bool) -> Iterator[Step]:
        """The capacities of the cores that are neither tied nor fixed. A root gives its dim only."""
        root = root_of(self.network).network
        try:
            inner = LowerBounds(plain_under(self.network), stop=self.stop)
        except InvalidCertificate:
            return
        inner.search(VC[-1] if root == self.network else DIM, computing)
        for step in inner.found:
            if root == self.network or step.quantity == DIM:
                yield step if root.is_plain else FreePart().apply(root, step.quantity, step)

    def _nonnegative_packings(self) -> Iterator[Step]:
        """The packings of the plain network, each of which holds with one point less."""
        try:
            plain = plain_under(self.network)
        except InvalidCertificate:
            return
        parts = Parts(plain, brief=_is_brief(plain))
        for quantity in Packing.quantities:
            if step := parts.best(quantity):
                yield step.lemma.apply(self.network, quantity, *step.premises)

    def _tied_ranks(self, root: Network, computing: bool) -> Iterator[Step]:
        """The rank of the root's Jacobian, or else of ever larger restrictions of it."""
        rows = _MOST_ROWS if computing else _QUICK_ROWS
        enough = min(rows, dim_ceiling(root).value)
        if self.reached(DIM) >= enough:
            return
        is_shortened = False
        seconds = WHOLE_SECONDS if computing else _QUICK_SECONDS
        if rank_seconds(root, rows) > (seconds if len(root.cores) <= _FEW_CORES else _QUICK_SECONDS):
            restrictions = Restrictions(root)
            for lemma, step in restrictions.growing(rows, lambda x: rank_seconds(x, rows) <= WHOLE_SECONDS):
                is_shortened = bool(lemma.chain)
                yield step if step.network == root else lemma.apply(root, DIM, step)
        # Once a longer chain adds nothing the whole will not, but other growth may have stalled too soon.
        if not is_shortened and self.reached(DIM) < enough and rank_seconds(root, rows) <= seconds:
            yield by_rank(root, rows)

    def _tied_tangent(self) -> Step | None:
        """Annealed cores for the network, or else for its largest restriction that is small enough."""

        def fits(network: Network) -> bool:
            return sum(network.layout.sizes) <= _MOST_PARAMETERS

        if self.budget or fits(self.network):
            return self._tangent(self.network)
        if self.explicit or self.reached("vc-indices") >= _MOST_PARAMETERS:
            return None
        for lemma, rank in deque(Restrictions(self.network).growing(_MOST_PARAMETERS, fits), maxlen=1):
            if step := self._tangent(rank.network):
                return lemma.apply(self.network, step.quantity, step)
        return None

    def _constrained_steps(self, computing: bool) -> Iterator[Step | None]:
        """With tied or fixed cores: the free part, the rank of the Jacobian, and `tangent`."""
        network = self.network
        root = root_of(network).network
        if not self.explicit:
            for step in itertools.chain(
                self._through_free_part(computing), self._tied_ranks(root, computing)
            ):
                if step.value:
                    yield step if root == network else SquareRoot().apply(network, DIM, step)
            if is_nonnegative(network):
                yield from self._nonnegative_packings()
        if computing and not has_no_negative_entry(network):
            yield self._tied_tangent()

    def search(self, capacity: str = VC[-1], computing: bool = True) -> None:
        """Bound the capacities up to this one, or just dim. Without `computing`, do nothing that is long."""
        plain = self.network.is_plain
        for step in self._steps(capacity, computing) if plain else self._constrained_steps(computing):
            if step:
                self.found.append(step)
            if self.stop.due():
                break

    def steps(self) -> list[Step]:
        """All that was found, the shortest proofs first, and what the best bound on dim implies."""
        found = sorted(self.found, key=lambda step: len(Derivation.of(self.network, [step]).steps))
        dim = max((step for step in found if step.quantity == DIM), key=lambda step: step.value)
        if self.explicit or not dim.value:
            return found
        return found + [Tangent().apply(self.network, each, dim) for each in Tangent.quantities]
