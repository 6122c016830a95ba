"""The named families of networks. A family only constructs a `Network`; nothing later depends on its name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from shatter.model.network import Network

Sizes = tuple[int, ...]
Legs = list[tuple[int, ...]]

_MOST_AXES = 60  # NumPy allows 64, and the search and the classes need a few


@dataclass(frozen=True)
class Family:
    """A family with its sizes. `ranks` has one value per bond for a train or a ring, per mode for tucker,
    none for rank-one, and one for the rest; for block-term, the number of terms and then one per mode. `grid`
    is (rows, columns) for peps."""

    name: str
    shape: Sizes
    ranks: Sizes
    grid: Sizes = ()

    @property
    def wiring(self) -> tuple[tuple[Sizes, ...], Sizes, Sizes]:
        """The network's cores, output and sizes, not yet checked against any limit."""
        cores, bonds = _BUILDERS[self.name](self)
        return tuple(cores), tuple(range(len(self.shape))), self.shape + tuple(bonds)

    @property
    def network(self) -> Network:
        """Modes are the indices 0…p−1, and the bonds follow."""
        return Network(*self.wiring, self.blocks)

    @property
    def blocks(self) -> Sizes:
        """The block of each core, for a family that ties some."""
        p = len(self.shape)
        tied = {"umps": (0, *[1] * p, 2), "symmetric-cp": (0, *[1] * p), "born": (*range(p), *range(p))}
        tied["born-pair"] = (*range(p // 2), *range(p // 2))
        return tied.get(self.name, ())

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
            parts.append(f"p={len(self.shape) // modes_per_site(self.name)}")
        return f"{self.name} ({', '.join(parts)})"


def _rank_one(family: Family) -> tuple[Legs, Sizes]:
    return [(mode,) for mode in range(len(family.shape))], ()


def _cp(family: Family) -> tuple[Legs, Sizes]:
    p = len(family.shape)
    return [(mode, p) for mode in range(p)], family.ranks


def _centre(family: Family) -> tuple[int, ...]:
    """The core on which all the bonds meet. If they are too many for an array, it leaves out those of size 1
    after the first, which changes neither its entries nor W."""
    first = len(family.shape)
    few = len(family.ranks) <= _MOST_AXES
    return tuple(bond for bond, size in enumerate(family.ranks, first) if few or size > 1 or bond == first)


def _tucker(family: Family) -> tuple[Legs, Sizes]:
    p = len(family.shape)
    return [_centre(family), *((mode, p + mode) for mode in range(p))], family.ranks


def _tt(family: Family) -> tuple[Legs, Sizes]:
    p = len(family.shape)
    return [(p + mode, mode, p + mode + 1) for mode in range(p)], (1, *family.ranks, 1)


def _tr(family: Family) -> tuple[Legs, Sizes]:
    p = len(family.shape)
    return [(p + mode, mode, p + (mode + 1) % p) for mode in range(p)], family.ranks


def _umps(family: Family) -> tuple[Legs, Sizes]:
    """A vector, a core for each mode, and another vector."""
    p = len(family.shape)
    return [(p,), *((p + mode, mode, p + mode + 1) for mode in range(p)), (2 * p,)], family.ranks * (p + 1)


def _symmetric_cp(family: Family) -> tuple[Legs, Sizes]:
    """The weights, then the factors."""
    return [(len(family.shape),), *_cp(family)[0]], family.ranks


def _born(family: Family) -> tuple[Legs, Sizes]:
    """A train, then the same train with bonds of its own."""
    (cores, bonds) = _tt(family)
    shift = len(family.shape) + 1
    return cores + [(left + shift, mode, right + shift) for left, mode, right in cores], bonds * 2


def _born_pair(family: Family) -> tuple[Legs, Sizes]:
    """A train on the first half of the modes, then the same train on the second half."""
    p = len(family.shape)
    sites = len(family.shape) // 2
    lefts = (p + mode + mode // sites for mode in range(p))
    return [(left, mode, left + 1) for mode, left in enumerate(lefts)], (1, *family.ranks, 1) * 2


def _mpo(family: Family) -> tuple[Legs, Sizes]:
    """Site n of s has the modes n and s + n, so W is a matrix with the first s modes for its rows."""
    p = len(family.shape)
    sites = len(family.shape) // 2
    return [(p + n, n, sites + n, p + n + 1) for n in range(sites)], (1, *family.ranks, 1)


def _mera(family: Family) -> tuple[Legs, Sizes]:
    """Layer after layer on a ring, until one core can join the two sites that are left. A core has the legs
    below it first. In a layer with an odd number of sites, the last has no isometry."""
    sizes = list(family.shape)
    sites = list(range(len(family.shape)))
    cores: Legs = []

    def add(below: Sequence[int], above: Sequence[int]) -> range:
        """A core on these indices, with new ones of these sizes above it."""
        sizes.extend(above)
        cores.append((*below, *(made := range(len(sizes) - len(above), len(sizes)))))
        return made

    while (n := len(sites)) > 2:
        for a, b in ((a, (a + 1) % n) for a in range(1, n, 2)):
            sites[a], sites[b] = add((sites[a], sites[b]), (sizes[sites[a]], sizes[sites[b]]))
        sites = [add(sites[a : a + 2], family.ranks)[0] for a in range(0, n - 1, 2)] + sites[n - n % 2 :]
    return [*cores, tuple(sites)], tuple(sizes[len(family.shape) :])


def _block_term(family: Family) -> tuple[Legs, Sizes]:
    """As tucker, with a first axis on every core for the term."""
    p = len(family.shape)
    return [_centre(family), *((p, mode, p + 1 + mode) for mode in range(p))], family.ranks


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
    p = len(family.shape)
    columns = family.grid[1]
    cores: Legs = [(mode,) for mode in range(p)]
    across = [(core, core + 1) for core in range(p) if (core + 1) % columns]
    down = [(core, core + columns) for core in range(p - columns)]
    edges = sorted(across + down)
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
    "umps": _umps,
    "symmetric-cp": _symmetric_cp,
    "born": _born,
    "born-pair": _born_pair,
    "mpo": _mpo,
    "mera": _mera,
    "block-term": _block_term,
}
FAMILIES = tuple(_BUILDERS)
OTHER_NAMES = {"mps": "tt"}
TRAINS = ("tt", "born", "born-pair", "mpo")
"""The families that are open chains, with a bond of size 1 at each end."""


def modes_per_site(name: str) -> int:
    """A user's p counts sites."""
    return 2 if name in ("born-pair", "mpo") else 1


def unmet_need(name: str, shape: Sizes) -> str | None:
    """What the family needs, if it has no member of this shape."""
    needs = {
        "matrix": (len(shape) == 2, "two modes"),
        "tr": (len(shape) > 1, "p of at least 2 to close a ring"),
        "mera": (len(shape) > 2, "p of at least 3"),
        "mpo": (len(shape) % 2 == 0, "an even number of modes: the sites' rows, then their columns"),
        "born-pair": (shape == shape[: len(shape) // 2] * 2, "the sizes of its sites twice over"),
        **dict.fromkeys(("umps", "symmetric-cp"), (len(set(shape)) == 1, "modes that all have one size")),
    }
    holds, words = needs.get(name, (True, ""))
    return None if holds else words


def rank_count(name: str, p: int) -> int:
    """How many `ranks` a member with p modes has."""
    if name in TRAINS:
        return p // modes_per_site(name) - 1
    return {"rank-one": 0, "tucker": p, "tr": p, "block-term": p + 1}.get(name, 1)
