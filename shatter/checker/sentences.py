"""The sentences that say what a certificate proves. Each takes its facts from a `Conclusion`."""

import math
from collections.abc import Iterable
from decimal import ROUND_FLOOR, Context

import numpy as np

from shatter.checker.conclusion import Conclusion
from shatter.checker.rules.span import Span
from shatter.checker.rules.square import Square
from shatter.model.network import Network
from shatter.model.points import KIND_WORDS, Points
from shatter.networks.born import squared_inputs
from shatter.networks.notation import classes_in_words
from shatter.runtime.options import spelt
from shatter.runtime.wording import plural

_MOST_SIGNS = 500
_MOST_ROWS = 100
_MOST_ENTRIES = 12  # of a matrix, that are named one by one
_DOUBLE_BITS = 1000  # a smaller share than 2 to the minus this is printed as 0
COMPLETE_PROOF = "a complete proof of the fit"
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


def are_matrix_entries(points: Points) -> bool:
    return points.kind == "indices" and len(points.shape) == 2


def submatrix_text(points: Points, chosen: tuple[int, ...]) -> str:
    """The rows and columns in which these entries of a matrix lie."""
    rows, columns = (tuple(sorted(set(indices))) for indices in points.rows[list(chosen)].T.tolist())
    return f"rows {rows_text(rows)} and columns {rows_text(columns)}"


def places_text(points: Points, chosen: tuple[int, ...]) -> str:
    """Some points, by their rows in the table of points. A matrix has rows of its own, so its entries are
    named by those."""
    if not are_matrix_entries(points):
        places = f"{'row' if len(chosen) == 1 else 'rows'} {rows_text(chosen)}"
    elif len(chosen) > _MOST_ENTRIES:
        places = f"{len(chosen):,} entries in {submatrix_text(points, chosen)}"
    else:
        entries = ", ".join(f"({row}, {column})" for row, column in points.rows[list(chosen)].tolist())
        places = f"{'entry' if len(chosen) == 1 else 'entries'} {entries}"
    return f"{places} (counted from 0)"


def span_in_matrix(points: Points, span: Span) -> str | None:
    """The argument of a span, if its lines are columns of a matrix on the same rows, or the reverse."""
    if not are_matrix_entries(points):
        return None
    rows, columns = np.moveaxis(points.rows[np.array(span.lines)], 2, 0)
    for word, along, across in (("rows", rows, columns), ("columns", columns, rows)):
        if (along == along[0]).all() and (across == across[:, :1]).all():
            count, length = along.shape
            patterns = f"all {count:,} sign patterns up to sign"
            return f"{length} {word} show {patterns}, which rank {length - 1} cannot"
    return None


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


def every_labelling_lines(inputs: int, classes: int, is_proved: bool) -> list[str]:
    """What follows from shattering the differences between classes."""
    labellings = f"all {classes}^{inputs} labellings of {plural(inputs, 'input')} with {classes} classes"
    if not is_proved:
        return [f"Undecided: the network is not shown to fit {labellings}."]
    return [
        f"Certified: the network fits {labellings}, with no ties.",
        f"So its Natarajan dimension is at least {inputs:,}.",
    ]


def one_labelling_lines(inputs: int, classes: int, culprits: tuple[int, ...]) -> list[str]:
    """That the inputs get their labels, or if there are `culprits` among them, that they cannot."""
    these = f"these {inputs:,} inputs each" if inputs > 1 else "this input"
    claim = f"{these} {'get their' if inputs > 1 else 'gets its'} label among {classes} classes, with no ties"
    if not culprits:
        return [f"Certified: there are cores with which {claim}."]
    return [
        f"Certified: there are no cores with which {claim}.",
        f"The cause is on inputs {rows_text(culprits)} (counted from 0).",
    ]


def label_core_line(classifier: Network) -> str:
    return f"The network has a last mode for {classes_in_words(classifier)} (counted from 0)."


def refuted_lines(proved: Conclusion, pattern: np.ndarray | None = None) -> list[str]:
    """Why no cores give this pattern, or else the first that the certificate rules out."""
    refutation = proved.refutation(pattern)
    assert refutation is not None
    text = pattern_text(refutation.signs if pattern is None else pattern)
    culprits = refutation.culprits
    signs = "".join(text[row] for row in culprits)
    if are_matrix_entries(proved.points) and len(culprits) > _MOST_ENTRIES:
        signs = "the signs"
    lines = [
        f"Certified: no cores give these points the strict signs {shown_pattern(text)}",
        f"The cause is {signs} on {places_text(proved.points, culprits)}.",
    ]
    if len(culprits) == 2 and np.array_equal(*proved.points.take(culprits).rows):
        lines.append("Those two points are the same input.")
    if isinstance(refutation.leaf, Square):
        lines.append("The network is never negative there, so give positive thresholds.")
    return [*lines, "That is about these very points, and does not bound the VC-dimension."]


def sign_rank_lines(proved: Conclusion) -> list[str]:
    """What a proof about one pattern says, if that is on the entries of a product of two free matrices."""
    network = proved.network
    points = proved.points
    pattern = proved.only_pattern
    if pattern is None or points.kind != "indices" or points.has_thresholds:
        return []
    if not network.is_plain or len(network.cores) != 2 or len(network.output) != 2:
        return []
    left, right = map(set, network.cores)
    if any(len(core.intersection(network.output)) != 1 for core in (left, right)):
        return []
    cells = points.rows[:, 0] * points.shape[1] + points.rows[:, 1]
    if np.isin(cells[pattern > 0], cells[pattern < 0]).any():
        return []  # No matrix has both signs in one cell.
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
        return [f"Certified: cores give {points} the signs {pattern_text(proved.only_pattern)}."]
    share = _percentage(proved.tally.lower, proved.k)
    subset = proved.shattered_rows
    which = f", {places_text(proved.points, subset)}" if subset else ""
    return [
        f"Undecided: {share} of the 2^{proved.k} patterns on {points} are proved realised.",
        f"One open pattern: {shown_pattern(pattern_text(proved.open_pattern()))}",
        f"Largest subset proved shattered: {plural(len(subset), 'point')}{which}.",
    ]
