"""Which constructions a network has, and the certificate of each."""

import contextlib
from collections.abc import Iterator

import numpy as np

from shatter.checker.certificate import Certificate
from shatter.checker.rules.box import Box
from shatter.constructions.box_from_cores import tight_certificate
from shatter.constructions.tangent import tangent, tangent_at, tied_tangent
from shatter.constructions.thesis import THEOREMS, Frame, theorems_of
from shatter.inputs.core_values import Cores
from shatter.model import limits
from shatter.model.errors import ConditionFails, InputError, LimitError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.networks.identifying import identify
from shatter.runtime.stopping import Stop

WITNESSES = (*THEOREMS, "tangent")


def require_witness(name: object) -> str:
    """The name itself, or `InputError` if no construction has it."""
    if not isinstance(name, str) or name not in WITNESSES:
        raise InputError(f"unknown witness {name!r}: choose from {', '.join(WITNESSES)}")
    return name


def witnesses_of(network: Network) -> list[str]:
    """The constructions of the network's family, whether or not their conditions hold."""
    return [*theorems_of(identify(network)), "tangent"]


def _frame(network: Network, name: str) -> Frame:
    family = identify(network)
    theorem = THEOREMS[name]
    if family is None or family.name not in theorem.families:
        raise ConditionFails(f"{name} needs a {' or '.join(theorem.families)} network")
    try:
        size = theorem.size(family)
    except ConditionFails as error:
        raise ConditionFails(f"{name} needs {error}") from None
    limits.require_within(
        size, min(limits.POINTS, limits.COORDINATES // len(family.shape)), f"points of {name}"
    )
    return theorem.frame(family)


def _thesis_cores(network: Network) -> list[np.ndarray]:
    found = []
    for name in theorems_of(identify(network)):
        with contextlib.suppress(ConditionFails, LimitError):
            found.append(_frame(network, name).theta)
    return found


def construct(
    network: Network, name: str, seed: int = 0, budget: int | None = None, stop: Stop | None = None
) -> Certificate:
    """The named construction with its one box, not yet checked. May raise `ConditionFails`."""
    require_witness(name)
    if name == "tangent" and not network.is_plain:
        return tied_tangent(network, seed, budget, stop or Stop())
    if name == "tangent":
        return tangent(network, _thesis_cores(network), seed, budget, stop or Stop())
    frame = _frame(network, name)
    entries = frame.indices()
    points = Points("indices", network.shape, entries, (0,) * len(entries))
    certificate = tight_certificate(Cores(network, Vector.of(frame.theta.astype(np.int64))), points)
    assert certificate is not None
    return certificate


def _rebuilt(found: Certificate, seed: int, budget: int | None, stop: Stop) -> Iterator[Certificate | None]:
    """The constructions that `found` could be, cheapest first."""
    network = found.network
    root = found.tree[0]
    for name in witnesses_of(network):
        # Whatever its seed was, `tangent` is determined by the centre of its box.
        if name == "tangent" and isinstance(root, Box) and network.is_plain:
            with contextlib.suppress(InputError, OverflowError, IndexError, MemoryError):
                yield tangent_at(network, root.theta.dense(network.parameters).astype(np.int64))
        with contextlib.suppress(InputError):
            yield construct(network, name, seed, budget, stop)


def is_constructed(found: Certificate, seed: int, budget: int | None, stop: Stop) -> bool:
    """Whether the points of `found`, which need not be valid, are those of a construction for its network.

    `seed` and `budget` rebuild a `tangent` whose proof was found by a search.
    """
    if found.points.kind != "indices" or found.points.has_thresholds:
        return False
    rows = found.points.rows
    return any(
        each and np.array_equal(each.points.rows, rows) for each in _rebuilt(found, seed, budget, stop)
    )
