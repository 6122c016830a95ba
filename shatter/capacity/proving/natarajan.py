"""Bounds on the Natarajan dimension, which is to many classes what the VC-dimension is to two."""

from collections.abc import Mapping

from shatter.capacity.proving.upper import upper_bounds
from shatter.checker.lemmas.classes import ClassDifferences, TwoClasses, differences
from shatter.checker.lemmas.foundations import EmptySet
from shatter.checker.lemmas.step import NATARAJAN, VC, Step
from shatter.model.network import Network

Ends = dict[str, tuple[Step, Step]]
"""The steps for the lower and upper bound of each quantity."""


def natarajan_ends(classifier: Network, binary: Mapping[str, tuple[Step, Step]]) -> Ends:
    """`classifier` is a network with classes, and `binary` has the bounds of the one without."""
    counts = (step for step in upper_bounds(differences(classifier)) if step.quantity == "pseudo-dense")
    upper = ClassDifferences().apply(classifier, NATARAJAN[-1], min(counts, key=lambda step: step.value))

    def lower(quantity: str, vc: Step) -> Step:
        return (
            TwoClasses().apply(classifier, quantity, vc)
            if vc.value
            else EmptySet().apply(classifier, quantity)
        )

    return {quantity: (lower(quantity, binary[vc][0]), upper) for quantity, vc in zip(NATARAJAN, VC)}
