"""The sentences that say what a certificate proves. Each takes its facts from a `Conclusion`."""

import math
from collections.abc import Iterable
from decimal import ROUND_FLOOR, Context

import numpy as np

from shatter.checker.conclusion import Conclusion
from shatter.checker.rules.square import Square
from shatter.model.points import KIND_WORDS, Points
from shatter.networks.born import squared_inputs
from shatter.runtime.options import spelt
from shatter.runtime.wording import plural

_MOST_SIGNS = 500
_MOST_ROWS = 100
_DOUBLE_BITS = 1000  # a smaller share than 2 to the minus this is printed as 0
INPUT_WORDS = KIND_WORDS | {"indices": "tensor entries"}
_AND_WIDER_KINDS = {
    "indices": "entries, product inputs and dense inputs",
    "factors": "product inputs and dense inputs",
    "dense": "dense inputs",
}


def pattern_text(signs: Iterable[int]) -> str:
    """A free point, whose sign does not matter, is written as +."""
    return "".join("-" if sign < 0 else "+" for sign in signs)


def shown_pattern(pattern: str) -> str:
    """For a line of a report, which thousands of signs would bury."""
    if len(pattern) <= _MOST_SIGNS:
        return pattern
    return f"{pattern[:40]}... ({len(pattern):,} signs, all given by {spelt('json')})"


def rows_text(rows: tuple[int, ...]) -> str:
    listed = ", ".join(map(str, rows[:_MOST_ROWS]))
    return listed if len(rows) <= _MOST_ROWS else f"{listed}, …"


def _these(points: Points) -> str:
    return f"these {len(points):,} {INPUT_WORDS[points.kind]}" if len(points) > 1 else "this point"


def shattered_lines(proved: Conclusion, standing: str = "Certified") -> list[str]:
    points = proved.points
    about, dimensions = "", "VC-dimension and pseudo-dimension are"
    if points.has_thresholds:
        about, dimensions = " about their thresholds", "pseudo-dimension is"
    subject, kinds = "the network", _AND_WIDER_KINDS[points.kind]
    if squared_inputs(proved.network, points):
        subject, kinds = "the Born machine", "product inputs"
    return [
        f"{standing}: {subject} gives {_these(points)} all 2^{proved.k} sign patterns{about}.",
        f"So its {dimensions} at least {proved.k:,}, on {kinds}.",
    ]


def refuted_lines(proved: Conclusion, pattern: np.ndarray | None = None) -> list[str]:
    """Why no cores give this pattern, or else the first that the certificate rules out."""
    refutation = proved.refutation(pattern)
    assert refutation is not None
    text = pattern_text(refutation.signs if pattern is None else pattern)
    culprits = refutation.culprits
    signs = "".join(text[row] for row in culprits)
    rows = "row" if len(culprits) == 1 else "rows"
    lines = [
        f"Certified: no cores give these points the strict signs {shown_pattern(text)}",
        f"The cause is {signs} on {rows} {rows_text(culprits)} (counted from 0).",
    ]
    if len(culprits) == 2 and np.array_equal(*proved.points.take(culprits).rows):
        lines.append("Those two rows are the same input.")
    if isinstance(refutation.leaf, Square):
        lines.append("The network is never negative there, so give positive thresholds.")
    return [*lines, "That is about these very points, and does not bound the VC-dimension."]


def sign_rank_lines(proved: Conclusion) -> list[str]:
    """What a proof about one pattern says, if that is on the entries of a product of two free matrices."""
    network, points, pattern = proved.network, proved.points, proved.only_pattern
    if pattern is None or points.kind != "indices" or points.has_thresholds:
        return []
    if not network.is_plain or len(network.cores) != 2 or len(network.output) != 2:
        return []
    left, right = map(set, network.cores)
    if any(len(core.intersection(network.output)) != 1 for core in (left, right)):
        return []
    rank = math.prod(network.sizes[bond] for bond in left & right)
    bound = f"at most {rank:,}" if proved.verdict_on(pattern) == "realised" else f"at least {rank + 1:,}"
    return [f"So the matrix of these signs has sign rank {bound}."]


def _percentage(part: int, bits: int) -> str:
    """part / 2^bits to six digits. It is a lower bound, so it is rounded down."""
    dropped = max(bits - _DOUBLE_BITS, 0)
    share = Context(6, ROUND_FLOOR).divide(100 * (part >> dropped), 1 << (bits - dropped))
    return f"{float(share):.6g}%"


def undecided_lines(proved: Conclusion) -> list[str]:
    points = _these(proved.points)
    if proved.only_pattern is not None:
        return [
            f"Certified: cores give {points} the signs {pattern_text(proved.only_pattern)}.",
            "Nothing is claimed of the other patterns.",
        ]
    share = _percentage(proved.tally.lower, proved.k)
    subset = proved.shattered_rows
    which = f", rows {rows_text(subset)} (counted from 0)" if subset else ""
    return [
        f"Undecided: {share} of the 2^{proved.k} patterns on {points} are proved realised.",
        f"One open pattern: {shown_pattern(pattern_text(proved.open_pattern()))}",
        f"Largest subset proved shattered: {plural(len(subset), 'point')}{which}.",
    ]
