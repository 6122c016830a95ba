"""The named families of networks. A family only constructs a `Network`; nothing later depends on its name."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from shatter.model import limits
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.runtime.arguments import whole_number

Sizes = tuple[int, ...]
Legs = list[tuple[int, ...]]


@dataclass(frozen=True)
class Family:
    """A family with its sizes. `ranks` has one value per bond for tt and tr, per mode for tucker, none for
    rank-one, and one for the rest. `grid` is (rows, columns) for peps."""

    name: str
    shape: Sizes
    ranks: Sizes
    grid: Sizes = ()

    @property
    def network(self) -> Network:
        """Modes are the indices 0…p−1, and the bonds follow."""
        cores, bonds = _BUILDERS[self.name](self)
        return Network(tuple(cores), tuple(range(len(self.shape))), self.shape + tuple(bonds))

    @property
    def without_ranks(self) -> str:
        """The family in words, at any ranks."""
        return str(Family(self.name, self.shape, (), self.grid))

    def __str__(self) -> str:
        uniform = len(set(self.shape)) == 1
        parts = [f"d={self.shape[0]}" if uniform else "shape=" + ",".join(map(str, self.shape))]
        if self.ranks:
            parts.append(
                "r=" + ",".join(map(str, self.ranks if len(set(self.ranks)) > 1 else self.ranks[:1]))
            )
        if self.grid:
            parts.append(f"grid={self.grid[0]}x{self.grid[1]}")
        elif uniform and self.name != "matrix":
            parts.append(f"p={len(self.shape)}")
        return f"{self.name} ({', '.join(parts)})"


def _rank_one(family: Family) -> tuple[Legs, Sizes]:
    return [(mode,) for mode in range(len(family.shape))], ()


def _cp(family: Family) -> tuple[Legs, Sizes]:
    p = len(family.shape)
    return [(mode, p) for mode in range(p)], family.ranks


def _tucker(family: Family) -> tuple[Legs, Sizes]:
    p = len(family.shape)
    return [tuple(range(p, 2 * p)), *((mode, p + mode) for mode in range(p))], family.ranks


def _tt(family: Family) -> tuple[Legs, Sizes]:
    p = len(family.shape)
    return [(p + mode, mode, p + mode + 1) for mode in range(p)], (1, *family.ranks, 1)


def _tr(family: Family) -> tuple[Legs, Sizes]:
    p = len(family.shape)
    return [(p + mode, mode, p + (mode + 1) % p) for mode in range(p)], family.ranks


def _tree(family: Family) -> tuple[Legs, Sizes]:
    """The leaves (d, r) in order, then the joins, children before parents. The left half is the larger."""
    p = len(family.shape)
    leaves: Legs = []
    joins: Legs = []
    bonds: list[int] = []

    def grow(first: int, end: int, above: tuple[int, ...]) -> None:
        if end - first == 1:
            leaves.append((first, *above))
            return
        below = tuple(range(p + len(bonds), p + len(bonds) + (2 if family.name == "ht" else 1)))
        bonds.extend(family.ranks * len(below))
        middle = (first + end + 1) // 2
        grow(first, middle, below[:1])
        grow(middle, end, below[-1:])
        joins.append(below + above)

    grow(0, p, ())
    return leaves + joins, tuple(bonds)


def _peps(family: Family) -> tuple[Legs, Sizes]:
    """A core has its mode, then its bonds up, left, right and down, where those exist."""
    p, columns = len(family.shape), family.grid[1]
    cores: Legs = [(mode,) for mode in range(p)]
    edges = [(a, b) for a in range(p) for b in (a + 1, a + columns)[(a + 1) % columns == 0 :] if b < p]
    for bond, edge in enumerate(edges, p):
        for core in edge:
            cores[core] += (bond,)
    return cores, family.ranks * len(edges)


_BUILDERS: dict[str, Callable[[Family], tuple[Legs, Sizes]]] = {
    "rank-one": _rank_one,
    "matrix": _cp,
    "cp": _cp,
    "tucker": _tucker,
    "tt": _tt,
    "tr": _tr,
    "ht": _tree,
    "cac": _tree,
    "peps": _peps,
}
FAMILIES = tuple(_BUILDERS)


def _rank_count(name: str, p: int) -> int:
    return {"rank-one": 0, "tucker": p, "tt": p - 1, "tr": p}.get(name, 1)


def positive_integers(values: Any, name: str) -> Sizes:
    """One or more sizes as a tuple of Python integers, each at least 1."""
    values = values.tolist() if hasattr(values, "tolist") else values
    listed = (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str | bytes) else [values]
    )
    sizes = tuple(whole_number(name, value) for value in listed)
    limits.require_within(max(sizes, default=1), limits.SIZE, name)
    return sizes


def _shape(name: str, d: int | None, p: int | None, shape: Sequence[int] | None, grid: Sizes) -> Sizes:
    if (d is None) == (shape is None):
        raise InputError(f"{name} needs either d (with p) or shape, and not both")
    sizes = positive_integers(shape, "every size in shape") if shape is not None else ()
    orders = {"p": None if p is None else positive_integers([p], "p")[0], "shape": len(sizes) or None}
    orders |= {"grid": math.prod(grid) if grid else None, "matrix": 2 if name == "matrix" else None}
    given = {source: order for source, order in orders.items() if order is not None}
    if not given:
        raise InputError(f"{name} needs p, the number of modes")
    if len(set(given.values())) > 1:
        raise InputError(
            "the number of modes differs: " + ", ".join(f"{s} gives {n}" for s, n in given.items())
        )
    order = max(given.values())
    limits.require_within(order, limits.CORES, "modes")
    return sizes if d is None else positive_integers([d], "d") * order


def family(
    name: str,
    *,
    d: int | None = None,
    r: int | Sequence[int] | None = None,
    p: int | None = None,
    shape: Sequence[int] | None = None,
    grid: Sequence[int] | None = None,
) -> Family:
    """Check a user's sizes for a named family."""
    if name not in FAMILIES:
        raise InputError(f"unknown network {name!r}: choose from {', '.join(FAMILIES)} or einsum")
    lattice = () if grid is None else positive_integers(grid, "each side of the grid")
    if grid is not None and (name != "peps" or len(lattice) != 2):
        raise InputError("grid is for peps only, and gives its rows and columns")
    sizes = _shape(name, d, p, shape, lattice)
    order = len(sizes)
    if name == "tr" and order < 2:
        raise InputError("tr needs p of at least 2 to close a ring")
    if name == "peps" and not lattice:
        lattice = (math.isqrt(order),) * 2
        if math.prod(lattice) != order:
            raise InputError(f"peps needs a square p or a grid such as 2x3, got p = {order}")
    if (r is None) != (name == "rank-one"):
        raise InputError("rank-one takes no r" if r is not None else f"{name} needs a rank r")
    ranks, count = () if r is None else positive_integers(r, "r"), _rank_count(name, order)
    if len(ranks) not in (1, count):
        listed = f" or a list of {count}" if count > 1 else ""
        raise InputError(f"{name} with {order} modes takes one rank{listed}, got {len(ranks)}")
    return Family(name, sizes, ranks * count if len(ranks) == 1 else ranks, lattice)


def _candidates(network: Network) -> Iterator[Family]:
    p, shape = len(network.shape), network.shape
    bonds = network.sizes[p:]
    for name in FAMILIES:
        ranks = {"tt": bonds[1:-1], "tr": bonds, "tucker": bonds}.get(name, bonds[: _rank_count(name, p)])
        if len(ranks) != _rank_count(name, p) or (name == "matrix" and p != 2) or (name == "tr" and p < 2):
            continue
        grids = [(rows, p // rows) for rows in range(1, p + 1) if p % rows == 0] if name == "peps" else [()]
        yield from (Family(name, shape, ranks, grid) for grid in grids)


@lru_cache(maxsize=256)
def identify(network: Network) -> Family | None:
    """The family that builds exactly this network, if any. A certificate's network is named in this way,
    from its structure, so a file cannot pass one network off as another."""
    for candidate in _candidates(network):
        cores, bonds = _BUILDERS[candidate.name](candidate)
        built = tuple(cores), tuple(range(len(candidate.shape))), candidate.shape + bonds
        if built == (network.cores, network.output, network.sizes):
            return candidate
    return None
