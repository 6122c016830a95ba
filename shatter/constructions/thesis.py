"""The five constructions of Khavari's thesis (Theorems 12 to 15).

Each proof fixes some cores so that the entries of the others show through in W. So each function returns
those fixed cores and says which ones move; the index set is what the moving cores reach. Where sizes
differ between modes or bonds, the theorems are applied in the natural way, as each docstring says.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from shatter.constructions.movable_entries import reachable_entries
from shatter.constructions.paths import blank_paths, cores_along
from shatter.model.errors import ConditionFails
from shatter.model.network import Network
from shatter.networks.families import Family

_MOST_CARRIED = 10**7  # points × bond values × cores


@dataclass(frozen=True, eq=False)
class Frame:
    """Sparse cores θ and the cores that move. `anchored` leaves out the last entry, where W(θ) = 1."""

    network: Network
    theta: np.ndarray
    moving: list[int]
    anchored: bool = False

    def indices(self) -> np.ndarray:
        entries = reachable_entries(self.network, self.theta, self.moving)
        return entries[:-1] if self.anchored else entries


def _require(holds: bool, condition: str) -> None:
    if not holds:
        raise ConditionFails(condition)


def _count_through(
    paths: np.ndarray, family: Family, modes: Sequence[int], bonds: Sequence[int] = ()
) -> None:
    """Path a spells a in the mixed base of `modes`, low digit first; a bond holds what is spelt so far."""
    rest = np.arange(len(paths))
    place = 1
    for n, mode in enumerate(modes):
        rest, paths[:, mode] = np.divmod(rest, family.shape[mode])
        place = min(place * family.shape[mode], len(paths))
        if bonds:
            paths[:, bonds[n]] = np.arange(len(paths)) % place


def _zeroed(network: Network, paths: np.ndarray, core: int) -> Frame:
    theta = cores_along(network, paths)
    network.layout.core(theta, core)[...] = 0
    return Frame(network, theta, [core])


def star_size(family: Family) -> int:
    """Σ (d_k − 1)."""
    _require(max(family.shape) >= 2, "d >= 2")
    return sum(family.shape) - len(family.shape)


def star(family: Family) -> Frame:
    """The entries that differ from the last one in exactly one mode."""
    network = family.network
    theta = cores_along(network, blank_paths(network, 1) + np.array(family.shape) - 1)
    return Frame(network, theta, list(range(len(family.shape))), anchored=True)


def _middle(family: Family) -> tuple[int, int]:
    """Core ⌈p/2⌉, counted from 0 here, and the smallest inner bond."""
    return (len(family.shape) - 1) // 2, min(family.ranks[family.name == "tr" :], default=1)


def middle_core_size(family: Family) -> int:
    """r²d, for the smallest inner bond r and the middle mode's size d."""
    middle, rank = _middle(family)
    room = min(math.prod(family.shape[:middle]), math.prod(family.shape[middle + 1 :]))
    _require(rank <= room, f"r <= d^floor((p-1)/2), which is {min(room, rank)}")
    return rank * rank * family.shape[middle]


def middle_core(family: Family, position: int | None = None) -> Frame:
    """The entries of one core, addressed by the digits of its two bonds. `position` counts from 0.

    The thesis spells the digits in the outermost modes, so every core between carries all r values. Where
    that is too much to evaluate, they are spelt next to the core, and the other cores have one entry each.
    """
    network = family.network
    p = len(family.shape)
    middle, rank = _middle(family)
    middle = middle if position is None else position
    paths = blank_paths(network, rank)
    digits = (rank - 1).bit_length() if rank**3 * family.shape[middle] * p > _MOST_CARRIED else p
    left, right = (
        [mode for mode in modes if family.shape[mode] > 1][-digits:]
        for modes in (range(middle), range(p - 1, middle, -1))
    )
    first = min(left, default=middle)
    last = max(right, default=middle)
    _count_through(paths, family, range(first, middle), range(p + first + 1, p + middle + 1))
    _count_through(paths, family, range(last, middle, -1), range(p + last, p + middle, -1))
    return _zeroed(network, paths, middle)


def blocks_size(family: Family) -> int:
    """p(r²d − 1)/3."""
    d = family.shape[0]
    p = len(family.shape)
    _require({*family.shape, *family.ranks} == {d} and d >= 2 and p % 3 == 0, "r = d >= 2, and 3 divides p")
    return p * (d**3 - 1) // 3


def blocks(family: Family) -> Frame:
    """Every three cores act as one free d×d×d tensor, and `star` is applied to the product of those."""
    network = family.network
    d = family.shape[0]
    p = len(family.shape)
    paths = blank_paths(network, d)
    paths[:, :p] = paths[:, p + 1 : 2 * p : 3] = paths[:, p + 2 : 2 * p : 3] = np.arange(d)[:, None]
    theta = cores_along(network, paths)
    moving = list(range(1, p, 3))
    for core in moving:
        network.layout.core(theta, core)[:-1] = 0
    return Frame(network, theta, moving, anchored=True)


def core_size(family: Family) -> int:
    """Π r_k."""
    _require(all(rank <= size for rank, size in zip(family.ranks, family.shape)), "r <= d")
    return math.prod(family.ranks)


def core(family: Family) -> Frame:
    """The corner of a Tucker tensor that identity factors copy from its core."""
    network = family.network
    paths = blank_paths(network, max(family.ranks))
    paths[:] = np.arange(len(paths))[:, None] % np.tile(family.ranks, 2)
    return _zeroed(network, paths, 0)


def fibres_size(family: Family) -> int:
    """r d_1."""
    room = math.prod(family.shape[1:])
    _require(family.ranks[0] <= room, f"r <= d^(p-1), which is {min(room, family.ranks[0])}")
    return family.ranks[0] * family.shape[0]


def fibres(family: Family) -> Frame:
    """r fibres along the first mode, one for each term of a CP tensor.

    A mode that spells no digit lets all r terms through. If that is too much to evaluate, digits repeat.
    """
    network = family.network
    paths = blank_paths(network, family.ranks[0])
    paths[:, -1] = np.arange(len(paths))
    p = len(family.shape)
    rank = len(paths)
    digits = (rank - 1).bit_length() if rank**2 * family.shape[0] * p > _MOST_CARRIED else p
    modes = [mode for mode in range(1, p) if family.shape[mode] > 1]
    for first in range(0, len(modes), max(digits, 1)):
        _count_through(paths, family, modes[first : first + digits])
    return _zeroed(network, paths, 0)


@dataclass(frozen=True)
class Theorem:
    """`size` raises `ConditionFails` where the theorem does not apply; `frame` assumes that it does."""

    source: str
    families: tuple[str, ...]
    size: Callable[[Family], int]
    frame: Callable[[Family], Frame]


THEOREMS = {
    "star": Theorem("Theorem 12", ("rank-one",), star_size, star),
    "middle-core": Theorem("Theorem 13", ("tt", "tr"), middle_core_size, middle_core),
    "blocks": Theorem("Theorem 13", ("tt", "tr"), blocks_size, blocks),
    "core": Theorem("Theorem 14", ("tucker",), core_size, core),
    "fibres": Theorem("Theorem 15", ("cp", "matrix"), fibres_size, fibres),
}


def theorems_of(family: Family | None) -> dict[str, Theorem]:
    """Those that are about this family, whether or not their conditions hold."""
    return {name: theorem for name, theorem in THEOREMS.items() if family and family.name in theorem.families}
