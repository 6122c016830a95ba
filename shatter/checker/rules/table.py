"""The one table of rules. A leaf of any other class is refused by the reader, the checker and the writer."""

from shatter.checker.rules.ball import Ball
from shatter.checker.rules.box import Box
from shatter.checker.rules.identity import Identity
from shatter.checker.rules.leaf import Leaf
from shatter.checker.rules.open import Open
from shatter.checker.rules.orders import Orders
from shatter.checker.rules.orientation import Orientation
from shatter.checker.rules.product import Product
from shatter.checker.rules.rank import Rank
from shatter.checker.rules.span import Span
from shatter.checker.rules.square import Square
from shatter.checker.rules.subdivision import Subdivision
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network

RULES: dict[str, type[Leaf]] = {
    "box": Box,
    "identity": Identity,
    "span": Span,
    "orientation": Orientation,
    "subdivision": Subdivision,
    "square": Square,
    "product": Product,
    "orders": Orders,
    "rank": Rank,
    "ball": Ball,
    "open": Open,
}
"""By the name that a file gives them."""


def name_of(leaf: object) -> str:
    for name, rule in RULES.items():
        if type(leaf) is rule:
            return name
    raise InvalidCertificate(f"a leaf's rule must be one of {', '.join(RULES)}")


def rule_of(leaf: object, network: Network) -> type[Leaf]:
    """The leaf's rule. Raises unless it is in the table, and holds for a network like this."""
    rule = RULES[name := name_of(leaf)]
    if rule.needs_plain and not network.is_plain:
        raise InvalidCertificate(f"the rule {name} needs a network with no tied or constant cores")
    return rule
