"""What a certificate holds. Nothing here is trusted until `checker.check_certificate` accepts it."""

from dataclasses import dataclass

from shatter.trusted.network import Network
from shatter.trusted.points import Points
from shatter.trusted.sparse import Vector

VERDICTS = ("shattered", "refuted", "undecided")

Term = tuple[int, tuple[int, ...]]
"""A coefficient, and the factors of a monomial with repetition."""


@dataclass(frozen=True)
class Split:
    """An inner node. The subtree where the point is negative follows, then the one where it is positive."""

    point: int


@dataclass(frozen=True)
class Open:
    """A leaf that claims nothing."""


@dataclass(frozen=True, eq=False)
class Box:
    """All patterns of the leaf are realised, at (θ + Bσ) / denominator.

    `moves` is B column by column: B[j, c] stands at position c * parameters + j.
    """

    theta: Vector
    moves: Vector
    denominator: int = 1


@dataclass(frozen=True)
class Identity:
    """No pattern of the leaf is realised: Σ c Π s_i F_i over `terms`, plus the squares, is zero.

    A term's factors are points, and a square's factors are positions in θ. With `groups`, the group of each
    core, the identity holds for the network in which each group is merged into one core.
    """

    terms: tuple[Term, ...]
    squares: tuple[tuple[Term, ...], ...] = ()
    groups: tuple[int, ...] | None = None

    @property
    def points(self) -> list[int]:
        return sorted({point for _, factors in self.terms for point in factors})


@dataclass(frozen=True)
class Product:
    """Every product of one pattern per part is realised.

    `groups` gives the part of each core. `realisers[g]` lists values for the cores of part g, each
    flattened like θ.
    """

    groups: tuple[int, ...]
    realisers: tuple[tuple[tuple[int, ...], ...], ...]


Leaf = Open | Box | Identity | Product
Node = Split | Leaf


@dataclass(frozen=True, eq=False)
class Certificate:
    """A network, points, pinned (point, sign) pairs, a tree in preorder, and the verdict that it claims.

    `file_bytes` is the size of the file that it was read from, if any, which limits the work of checking it.
    """

    network: Network
    points: Points
    pinned: tuple[tuple[int, int], ...]
    tree: tuple[Node, ...]
    verdict: str
    file_bytes: int | None = None

    def __repr__(self) -> str:
        return f"<certificate claiming {self.verdict}: {len(self.points)} points, {self.leaves} leaves>"

    @property
    def leaves(self) -> int:
        return (len(self.tree) + 1) // 2
