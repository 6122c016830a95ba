"""The *ends* of an interval are the steps with the best lower and upper bound. This picks and checks them."""

from collections.abc import Iterable

from shatter.capacity.proving.lower import LowerBounds
from shatter.capacity.proving.natarajan import Ends, natarajan_ends
from shatter.capacity.proving.upper import upper_bounds
from shatter.capacity.stored_records import Record
from shatter.checker.lemmas.derivation import Derivation, check_derivation
from shatter.checker.lemmas.step import CAPACITIES, DIM, Step
from shatter.model.network import Network
from shatter.runtime.stopping import Stop

_OUTLOOK_PARAMETERS, _OUTLOOK_CORES = 300, 8


def best_ends(steps: Iterable[Step], classifier: Network | None = None) -> Ends:
    """For each capacity and dim, and any classifier's Natarajan dimensions. Of equal bounds, the first."""
    steps = list(steps)

    def best(quantity: str, side: str) -> Step:
        usable = (step for step in steps if step.gives(quantity, side))
        return (max if side == "lower" else min)(usable, key=lambda step: step.value)

    ends = {quantity: (best(quantity, "lower"), best(quantity, "upper")) for quantity in (*CAPACITIES, DIM)}
    return ends | (natarajan_ends(classifier, ends) if classifier else {})


def checked(network: Network, claims: Iterable[Step], names_points: bool = False) -> Derivation:
    """The derivation of these claims, once the lemma checker has accepted it with the records granted."""
    found = Derivation.of(network, claims, names_points)
    check_derivation(found, granted=[step for step in found.steps if isinstance(step.lemma, Record)])
    return found


def checked_ends(network: Network, ends: Ends) -> Derivation:
    """As `checked`, for all the lower ends and then all the upper ones."""
    return checked(network, [pair[side] for side in (0, 1) for pair in ends.values()])


def quick_ends(network: Network, stop: Stop | None = None) -> Ends:
    """The checked bounds that need no long rank and no annealing."""
    lower = LowerBounds(network, stop=stop or Stop())
    lower.search(computing=False)
    checked_ends(network, ends := best_ends([*lower.steps(), *upper_bounds(network)]))
    return ends


def outlook(network: Network) -> str:
    """A sentence on what `bounds` knows, with figures if the network is small enough to find them at once."""
    if not network.is_plain:
        return "`shatter bounds` gives bounds for other inputs and thresholds, and from above."
    if network.parameters > _OUTLOOK_PARAMETERS or len(network.cores) > _OUTLOOK_CORES:
        return (
            "`shatter bounds` composes such proofs into larger sets, and bounds the VC-dimension from above."
        )
    lower, upper = quick_ends(network)["vc-dense"]
    span = f"{lower.value:,}" + f" to {upper.value:,}" * (lower.value < upper.value)
    return f"By composing small proofs, `shatter bounds` puts the VC-dimension on dense inputs at {span}."
