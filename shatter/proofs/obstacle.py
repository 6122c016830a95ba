"""What kept a search from a verdict, and what would help."""

from typing import NamedTuple

from shatter.certificates.partial_tree import Cause, Tree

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


class Obstacle(NamedTuple):
    """`cause` is `time`, `budget`, `size` or `resistance`. The rank rule would serve about `reach` of the
    points, where that is worth saying."""

    cause: Cause
    reach: int = 0

    @staticmethod
    def of(tree: Tree) -> "Obstacle | None":
        is_large = _NOTEWORTHY <= tree.reach < len(tree.points)
        return Obstacle(tree.stopped_by, tree.reach * is_large) if tree.stopped_by else None

    def lines(self, resumable: bool = True) -> list[str]:
        what, advice = _WORDS[self.cause]
        if resumable and self.cause in ("time", "budget"):
            advice += " With --resume, the search goes on from a saved certificate."
        rank = f"A proof by rank reaches about {self.reach:,} of these points. Wider bonds raise that."
        return [f"Stopped because {what}.", advice, *[rank] * bool(self.reach)]

    def as_json(self, resumable: bool = True) -> dict[str, str]:
        return {"stopped_by": self.cause, "advice": " ".join(self.lines(resumable)[1:])}
