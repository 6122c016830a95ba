"""The *ends* of an interval are the steps with the best lower and upper bound. This picks and checks them."""

import contextlib
from collections.abc import Iterable, Iterator
from operator import attrgetter

from shatter.capacity.proving.lower import LowerBounds
from shatter.capacity.proving.upper import upper_bounds
from shatter.capacity.proving.widening import Encoder
from shatter.capacity.stored_records import Record, exhausted_steps
from shatter.checker.lemmas.born import holds_for_born
from shatter.checker.lemmas.classes import (
    ClassDifferences,
    LabelSlices,
    TwoClasses,
    differences,
    has_own_label_core,
)
from shatter.checker.lemmas.constrained import plain_under
from shatter.checker.lemmas.derivation import Derivation, check_derivation
from shatter.checker.lemmas.foundations import EmptySet
from shatter.checker.lemmas.step import CAPACITIES, DIM, NATARAJAN, VC, Step
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network
from shatter.networks.born import is_born
from shatter.runtime.stopping import Stop
from shatter.runtime.wording import big_number

Ends = dict[str, tuple[Step, Step]]
"""The steps for the lower and upper bound of each quantity."""

# Up to these sizes, `quick_ends` takes a fraction of a second.
_OUTLOOK_PARAMETERS = 300
_OUTLOOK_CORES = 8


def _natarajan_steps(classifier: Network, binary: Ends) -> Iterator[Step]:
    """Bounds for a network with classes, given those of the one without."""
    for quantity, vc in zip(NATARAJAN, VC):
        yield EmptySet().apply(classifier, quantity)
        if (lower := binary[vc][0]).value:
            yield TwoClasses().apply(classifier, quantity, lower)
    with contextlib.suppress(InvalidCertificate):  # A tied network may have no free part.
        plain = plain_under(classifier)
        if has_own_label_core(classifier):
            spelling, _ = Encoder(plain, plain.sizes).digits(plain.output[-1])
            yield LabelSlices(spelling).apply(classifier, NATARAJAN[0])
    for step in upper_bounds(differences(classifier)):
        if step.quantity == "pseudo-dense":
            yield ClassDifferences().apply(classifier, NATARAJAN[-1], step)


def best_ends(network: Network, steps: Iterable[Step], classifier: Network | None = None) -> Ends:
    """For each capacity and dim, and any classifier's Natarajan dimensions. Of equal bounds, the first.

    A question about `born` is about its Born machine, so it gets only the steps that hold for that.
    """

    def ends_of(quantities: Iterable[str], steps: Iterable[Step]) -> Ends:
        usable = [step for step in steps if not is_born(network) or holds_for_born(step)]
        return {
            quantity: (
                max((step for step in usable if step.gives(quantity, "lower")), key=attrgetter("value")),
                min((step for step in usable if step.gives(quantity, "upper")), key=attrgetter("value")),
            )
            for quantity in quantities
        }

    ends = ends_of((*CAPACITIES, DIM), steps)
    if classifier:
        ends |= ends_of(NATARAJAN, _natarajan_steps(classifier, ends))
    return ends


def checked(network: Network, claims: Iterable[Step], names_points: bool = False) -> Derivation:
    """The derivation of these claims, once the lemma checker has accepted it with the records granted."""
    found = Derivation.of(network, claims, names_points)
    records = [step for step in found.steps if isinstance(step.lemma, Record)]
    check_derivation(found, granted=[*records, *exhausted_steps(network)])
    return found


def checked_ends(network: Network, ends: Ends) -> Derivation:
    """As `checked`, for all the lower ends and then all the upper ones."""
    return checked(network, [pair[side] for side in (0, 1) for pair in ends.values()])


def quick_ends(network: Network, stop: Stop | None = None) -> Ends:
    """The checked bounds that need no long rank and no annealing."""
    lower = LowerBounds(network, stop=stop or Stop())
    lower.search(computing=False)
    ends = best_ends(network, [*lower.steps(), *upper_bounds(network), *exhausted_steps(network)])
    checked_ends(network, ends)
    return ends


def outlook(network: Network, shattered: int = 0) -> str:
    """A sentence on what `bounds` adds to a proof that so many points are `shattered`. It has figures if the
    network is small enough to find them at once."""
    if not network.is_plain:
        return "`shatter bounds` gives upper bounds too, and covers other inputs and thresholds."
    if network.parameters > _OUTLOOK_PARAMETERS or len(network.cores) > _OUTLOOK_CORES:
        return "`shatter bounds` looks for larger shattered sets, and bounds the VC-dimension from above."
    lower, upper = quick_ends(network)["vc-dense"]
    better = f"improves that to {big_number(lower.value)}, and " if lower.value > shattered else ""
    return (
        f"For the VC-dimension on dense inputs (any tensors), `shatter bounds` {better}"
        f"proves at most {big_number(upper.value)}."
    )
