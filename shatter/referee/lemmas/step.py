"""The claim of one step, and what a cited step gives (derivation.md, "The file")."""

from typing import Any, NamedTuple

from shatter.referee.fields import need
from shatter.referee.problem import KINDS, Network

VC = tuple(f"vc-{kind}" for kind in KINDS)
CAPACITIES = (*VC, *(f"pseudo-{kind}" for kind in KINDS))
NATARAJAN = tuple(f"natarajan-{kind}" for kind in KINDS)


def is_included(small: str, large: str) -> bool:
    """Whether every set that counts for the first quantity counts for the second."""
    if not {small, large} <= {*CAPACITIES, *NATARAJAN}:
        return small == large
    (a, a_kind), (b, b_kind) = small.split("-"), large.split("-")
    return (a == b or (a, b) == ("vc", "pseudo")) and KINDS.index(a_kind) <= KINDS.index(b_kind)


class Step(NamedTuple):
    """The claim `quantity relation value` about a network. `given` is the step's object in the file."""

    network: Network
    quantity: str
    relation: str
    value: int
    cited: list["Step"]
    given: dict[str, Any]

    def gives(self, quantity: str, relation: str) -> bool:
        """Whether the claim stays true with this quantity in place of its own."""
        small, large = (self.quantity, quantity) if relation == ">=" else (quantity, self.quantity)
        return self.relation == relation and is_included(small, large)

    def at_least(self, quantity: str, network: Network) -> int:
        need(self.gives(quantity, ">=") and self.value >= 1, f"a cited step does not give {quantity} >= 1")
        need(self.network == network, "a cited step is about another network")
        return self.value

    def at_most(self, quantity: str, network: Network) -> int:
        need(self.gives(quantity, "<="), f"a cited step does not bound {quantity} from above")
        need(self.network == network, "a cited step is about another network")
        return self.value
