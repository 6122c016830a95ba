"""One step of a derivation: a claim about a network, the lemma that gives it, and the steps that it cites."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network
from shatter.model.points import KINDS

VC = tuple(f"vc-{kind}" for kind in KINDS)
CAPACITIES = (*VC, *(f"pseudo-{kind}" for kind in KINDS))
NATARAJAN = tuple(f"natarajan-{kind}" for kind in KINDS)
DIM = "dim"
PATTERN_BITS = "log2-patterns"


def at_most(small: str, large: str) -> bool:
    """Whether the first quantity is at most the second by definition: each of its sets is one of those."""
    if small in NATARAJAN and large in NATARAJAN:
        return NATARAJAN.index(small) <= NATARAJAN.index(large)
    if small not in CAPACITIES or large not in CAPACITIES:
        return small == large
    ours, theirs = (divmod(CAPACITIES.index(capacity), len(KINDS)) for capacity in (small, large))
    return ours[0] <= theirs[0] and ours[1] <= theirs[1]


def require(holds: object, condition: str) -> None:
    if not holds:
        raise InvalidCertificate(f"it needs {condition}")


class Lemma(ABC):
    """A lemma is a frozen dataclass of the choices that it needs, and `keys` has the reader of each. A step
    has all of its `optional_keys`, or else none, and then they are None.

    It bounds any of its `quantities` from one `side`, and cites that many steps, or any number if None. It
    `needs_plain` networks, in its premises too, unless it is proved for tied and constant cores.
    """

    side: ClassVar[Literal["lower", "upper"]] = "lower"
    quantities: ClassVar[tuple[str, ...]]
    cites: ClassVar[int | None] = 0
    needs_plain: ClassVar[bool] = True
    keys: ClassVar[dict[str, Callable[[Any, str], Any]]] = {}
    optional_keys: ClassVar[dict[str, Callable[[Any, str], Any]]] = {}

    def version(self, network: Network) -> int:
        """The first version of the file that can hold this use of the lemma."""
        return 1

    @abstractmethod
    def bound(self, network: Network, quantity: str, premises: Sequence["Step"]) -> int:
        """What follows if the premises are true. Raises `InvalidCertificate` if a condition fails."""

    def apply(self, network: Network, quantity: str, *premises: "Step") -> "Step":
        """The step that claims all that this lemma gives."""
        require(quantity in self.quantities, f"a claim about {' or '.join(self.quantities)}")
        require(self.cites in (None, len(premises)), f"to cite exactly {self.cites} steps")
        plain = network.is_plain and all(premise.network.is_plain for premise in premises)
        require(plain or not self.needs_plain, "networks with no tied or constant cores")
        return Step(network, quantity, self.bound(network, quantity, premises), self, premises)


@dataclass(frozen=True, eq=False, repr=False)
class Step:
    """The claim that the network's `quantity` is at least `value`, or at most for an upper lemma."""

    network: Network
    quantity: str
    value: int
    lemma: Lemma
    premises: tuple["Step", ...] = ()

    def gives(self, quantity: str, side: str = "lower") -> bool:
        """Whether the claim bounds that quantity from that side."""
        small, large = (self.quantity, quantity) if side == "lower" else (quantity, self.quantity)
        return self.lemma.side == side and at_most(small, large)

    def at_least(self, quantity: str, network: Network | None = None) -> int:
        """The claim as a premise, which must bound this quantity from below, on this network if given."""
        require(self.gives(quantity) and self.value >= 1, f"a cited step with {quantity} at least 1")
        require(network is None or network == self.network, "a cited step about the network that it derives")
        return self.value

    def at_most(self, quantity: str, network: Network) -> int:
        """The claim as a premise, which must bound this quantity from above, on this network."""
        require(self.gives(quantity, "upper"), f"a cited step that bounds {quantity} from above")
        require(self.network == network, "a cited step about the network that it derives")
        return self.value
