"""Which steps hold for a Born machine too (docs/reference/lemmas.md, "Born machines").

Every step is about the function ⟨W, X⟩. If W is the entrywise square of a tensor ψ, its Born machine is the
function ⟨ψ, X⟩², which is another one unless X is an entry.
"""

from shatter.checker.lemmas.classes import ClassDifferences
from shatter.checker.lemmas.counts import NearestPoints, Warren
from shatter.checker.lemmas.foundations import EmptySet, Inclusion
from shatter.checker.lemmas.step import DIM, Step
from shatter.networks.variants import root_of


def holds_for_born(step: Step) -> bool:
    """Whether the step's claim, if true, is true with ⟨ψ, X⟩² for ⟨W, X⟩. The two agree on entries, and have
    the same degrees and the same gauge. A network that is not a square has no ψ, and nothing to replace."""
    if root_of(step.network).power == 1 or step.quantity == DIM or step.quantity.endswith("-indices"):
        return True
    if isinstance(step.lemma, Inclusion | ClassDifferences):
        return holds_for_born(step.premises[0])
    return isinstance(step.lemma, EmptySet | NearestPoints | Warren)
