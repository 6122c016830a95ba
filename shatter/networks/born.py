"""What a Born machine gives a product input X: the square ⟨ψ, X⟩² of the value of its train ψ.

The family `born` has ψ and its copy on the same modes, which squares each entry. On X that would be
⟨ψ∘ψ, X⟩, another number. So a question about product inputs is put to `born-pair`, where the copy has modes
of its own, and each point gives both trains the same vectors.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from shatter.model.doubles import bits_of
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.networks.families import Family
from shatter.networks.identifying import frame_of
from shatter.networks.notation import describe
from shatter.networks.variants import nonnegative_form, unsquared

NEVER_NEGATIVE = "a Born machine is never negative, so at zero thresholds it shatters nothing"
NO_DENSE_INPUTS = "born takes no dense inputs: it can square its train's value on entries and products only"


def _frame(network: Network, name: str) -> Family | None:
    """The family, if it has this name, whatever cores are tied, fixed or non-negative besides."""
    found = None if network.is_plain else frame_of(unsquared(network) or network)
    return found if found and found.name == name else None


def is_born(network: Network) -> bool:
    return _frame(network, "born") is not None


def is_pair(network: Network) -> bool:
    return _frame(network, "born-pair") is not None


def _moved(network: Network, frame: Family) -> Network:
    """The network's blocks, in the cores of this family."""
    own = unsquared(network) or network
    found = replace(frame.network, blocks=own.blocks, constants=own.constants)
    return found if own is network else nonnegative_form(found)


def name_of(network: Network, as_born: bool, words: Callable[[Network], str] = describe) -> str:
    """Its `words`, for a claim about ⟨W, X⟩. The name `born` is kept for claims that hold `as_born` too."""
    if as_born or not is_born(network):
        return words(network)
    return words(network).replace("born (", "entrywise square of tt (", 1)


def side_by_side(network: Network) -> Network:
    """A Born machine as `born-pair`, with the same cores and blocks. Any other network is unchanged."""
    frame = _frame(network, "born")
    return _moved(network, replace(frame, name="born-pair", shape=frame.shape * 2)) if frame else network


def on_shared_modes(network: Network) -> Network:
    """Undoes `side_by_side`."""
    frame = _frame(network, "born-pair")
    sites = len(network.shape) // 2
    return _moved(network, replace(frame, name="born", shape=frame.shape[:sites])) if frame else network


def squared_inputs(network: Network, points: Points) -> Points | None:
    """If the network is `born-pair` and each point gives both trains the same vectors, the points of
    one train: those whose ⟨ψ, X⟩ is squared."""
    if points.kind != "factors" or points.shape != network.shape or not is_pair(network):
        return None
    first, second = np.hsplit(points.numbers, 2)
    shape = points.shape[: len(points.shape) // 2]
    are_equal = bits_of(first) == bits_of(second) if points.in_doubles else first == second
    return replace(points, shape=shape, numbers=first) if are_equal.all() else None


def as_posed(network: Network, points: Points) -> tuple[Network, Points]:
    """The network and points whose ⟨W, X⟩ is the value that is meant. Only a Born machine's differ.

    Points that have each row twice already, as those of a result do, stay as they are.
    """
    if points.kind == "indices" or (pair := side_by_side(network)) is network:
        return network, points
    if points.kind == "dense":
        raise InputError(NO_DENSE_INPUTS)
    if points.shape == network.shape:
        return pair, replace(points, shape=pair.shape, numbers=np.tile(points.numbers, 2))
    return network if squared_inputs(pair, points) is None else pair, points


def is_about(network: Network, stored: Network, points: Points) -> bool:
    """Whether a certificate with the network `stored` and these points is one about `network`."""
    if points.kind == "indices" or not is_born(network):
        return network == stored
    return side_by_side(network) == stored and squared_inputs(stored, points) is not None
