"""The one table of lemmas, by the name that a file gives them."""

from shatter.checker.lemmas import (
    classes,
    constrained,
    containment,
    counts,
    dominant_terms,
    exhaustion,
    foundations,
    parts,
    random_orders,
    restriction,
    sums,
)
from shatter.checker.lemmas.step import Lemma
from shatter.model.errors import InvalidCertificate

LEMMAS: dict[str, type[Lemma]] = {
    "empty-set": foundations.EmptySet,
    "point-set": foundations.PointSet,
    "cross-interpolation": foundations.CrossInterpolation,
    "diagonal-cores": foundations.DiagonalCores,
    "jacobian-rank": foundations.JacobianRank,
    "tangent": foundations.Tangent,
    "inclusion": foundations.Inclusion,
    "containment": containment.Containment,
    "slices": sums.Slices,
    "blocks": sums.Blocks,
    "terms": sums.Terms,
    "outer-product": parts.OuterProduct,
    "packing": parts.Packing,
    "counters": parts.Counters,
    "dominant-terms": dominant_terms.DominantTerms,
    "random-orders": random_orders.RandomOrders,
    "entries": counts.Entries,
    "gauge": counts.Gauge,
    "nearest-points": counts.NearestPoints,
    "warren": counts.Warren,
    "theorem-8": counts.Theorem8,
    "parity": counts.Parity,
    "cover": counts.CoverInEachMode,
    "exhaustion": exhaustion.Exhaustion,
    "free-part": constrained.FreePart,
    "restriction": restriction.Restriction,
    "square-root": constrained.SquareRoot,
    "untying": constrained.Untying,
    "no-negative-entry": constrained.NoNegativeEntry,
    "two-classes": classes.TwoClasses,
    "label-slices": classes.LabelSlices,
    "class-differences": classes.ClassDifferences,
}


def lemma_name(lemma: object) -> str:
    for name, kind in LEMMAS.items():
        if type(lemma) is kind:
            return name
    raise InvalidCertificate(f"a step's lemma must be one of {', '.join(LEMMAS)}")
