"""What kept a search from a verdict, and what would help."""

from typing import Literal, NamedTuple

from shatter.model import limits
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.networks.gauge import tree_dimension
from shatter.runtime.options import spelt

Cause = Literal["time", "budget", "size", "resistance", "rounding", "classes"]

_WORDS: dict[Cause, tuple[str, str]] = {
    "time": ("the time ran out", "Allow more time."),
    "budget": ("the budget of solver steps was spent", "Raise {budget}."),
    "size": (
        "the exact numbers or the tables of the search would pass their limits",
        "Take fewer points or shorter coordinates; more time would not help.",
    ),
    "resistance": (
        "some patterns resist, with neither cores nor a refutation found",
        "They may be impossible. Give a {budget} to try them ever harder, or another {seed}.",
    ),
    "classes": (
        "the test for every labelling is sufficient, and these inputs do not pass it",
        "That refutes nothing. Take fewer inputs or a larger network, or fit one labelling with realise.",
    ),
    "rounding": (
        "the answer may be an effect of rounding",
        "To ask about the features as exact doubles, pass them to {factors} instead. In Python they are "
        "`points.numbers`, and `shatter show FILE --points` prints them from a certificate.",
    ),
}
_PAST_THE_BOUND = (
    "By theorem, this network shatters no more than {most:,} such points (see bounds), so these are not "
    "shattered. A certificate must name a pattern that is impossible; give a {budget} to search for one."
)
_STALLED = (
    "The second half of the search settled less than a hundredth of what is left, so going on is unlikely to "
    "finish it. Take fewer points, or a larger network."
)
_PAST_TRAINING = (
    "Training had stopped gaining, and a proof that no fit exists is rare on real data, so more effort is "
    "unlikely to help. Try a larger network."
)
_NOTEWORTHY = 32  # points
MOST_EXCESS = 16
"""Points past dim. Each doubles the leaves of a tree, and a certificate has no room for those of more."""


class Obstacle(NamedTuple):
    """The `cause`, and what else is known.

    The rank rule would serve about `reach` of the points. They are at least `excess` past dim, which bars a
    proof. The network shatters at `most` so many. The search had `stalled`: it was hardly gaining any more.
    `doubt` says how rounding may matter. One pattern is `past_training` if that had stopped gaining.
    """

    cause: Cause
    reach: int = 0
    excess: int = 0
    most: int | None = None
    stalled: bool = False
    doubt: str = ""
    past_training: bool = False

    def explained(self, network: Network, points: Points, reach: int, shattering: bool) -> "Obstacle":
        """With the `reach` of the rank rule if it is worth saying and, for `shattering`, the excess."""
        k = len(points)
        excess = k - (tree_dimension(network) or network.parameters)
        is_barred = shattering and excess > MOST_EXCESS and k > limits.PRODUCT_POINTS
        return self._replace(
            reach=reach if _NOTEWORTHY <= reach < k else 0, excess=excess if is_barred else 0
        )

    def _advice(self, resumable: bool) -> str:
        options = {name: spelt(name) for name in ("budget", "seed", "factors", "out", "resume")}
        advice = _WORDS[self.cause][1].format(**options)
        if self.doubt:
            return f"Here {self.doubt}. {advice}"
        if self.most is not None:
            return _PAST_THE_BOUND.format(most=self.most, **options)
        if self.excess:
            return (
                f"The set is at least {self.excess:,} points past the network's dimension, so more effort "
                "could refute it but not prove it. Take fewer points, or a larger network."
            )
        if self.past_training:
            return _PAST_TRAINING
        if self.stalled:
            return _STALLED
        if resumable and self.cause in ("time", "budget"):
            return advice + f" With {spelt('resume')}, the search goes on from a saved certificate."
        return advice

    def lines(self, resumable: bool = True) -> list[str]:
        why = _WORDS[self.cause][0] if self.most is None else "the set is too large for any proof"
        found = [f"Stopped because {why}.", self._advice(resumable)]
        if self.reach:
            found.append(f"About {self.reach:,} of these points have a quick proof. Wider bonds raise that.")
        return found

    def as_json(self, resumable: bool = True) -> dict[str, str]:
        return {"stopped_by": self.cause, "advice": " ".join(self.lines(resumable)[1:])}
