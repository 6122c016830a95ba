"""What kept a search from a verdict, and what would help."""

from typing import NamedTuple

from shatter.certificates.partial_tree import Cause, Tree
from shatter.model import limits
from shatter.networks.gauge import tree_dimension

_WORDS: dict[Cause, tuple[str, str]] = {
    "time": ("the time ran out", "Allow more time."),
    "budget": ("the budget of solver steps was spent", "Raise --budget."),
    "size": (
        "the exact numbers or the tables of the search would pass their limits",
        "Take fewer points or shorter coordinates; more time would not help.",
    ),
    "resistance": (
        "some patterns resist, with neither cores nor a refutation found",
        "They may be impossible. Give a --budget to try them ever harder, or another --seed.",
    ),
}
_NOTEWORTHY = 32  # points
_MOST_EXCESS = 16  # points past dim; a certificate has no room for the leaves of more


class Obstacle(NamedTuple):
    """`cause` is `time`, `budget`, `size` or `resistance`. The rank rule would serve about `reach` of the
    points, where that is worth saying. They are at least `excess` past dim, if that bars a proof."""

    cause: Cause
    reach: int = 0
    excess: int = 0

    @staticmethod
    def of(tree: Tree, shattering: bool = False) -> "Obstacle | None":
        """`shattering` says that the question was whether all the patterns are realised."""
        if not tree.stopped_by:
            return None
        is_large = _NOTEWORTHY <= tree.reach < len(tree.points)
        excess = len(tree.points) - (tree_dimension(tree.network) or tree.network.parameters)
        barred = shattering and excess > _MOST_EXCESS and len(tree.points) > limits.PRODUCT_POINTS
        return Obstacle(tree.stopped_by, tree.reach * is_large, excess * barred)

    def lines(self, resumable: bool = True) -> list[str]:
        what, advice = _WORDS[self.cause]
        if self.excess:
            advice = (
                f"The set is at least {self.excess:,} points past the network's dimension, so more effort "
                "could refute it but not prove it. Take fewer points, or a larger network."
            )
        elif resumable and self.cause in ("time", "budget"):
            advice += " With --resume, the search goes on from a saved certificate."
        rank = f"A proof by rank reaches about {self.reach:,} of these points. Wider bonds raise that."
        return [f"Stopped because {what}.", advice, *[rank] * bool(self.reach)]

    def as_json(self, resumable: bool = True) -> dict[str, str]:
        return {"stopped_by": self.cause, "advice": " ".join(self.lines(resumable)[1:])}
