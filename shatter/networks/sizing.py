"""A named family from a user's sizes: d, p and r, or a shape, a list of ranks and a grid."""

import math
from collections.abc import Sequence

from shatter.model import limits
from shatter.model.errors import InputError
from shatter.networks.families import (
    FAMILIES,
    OTHER_NAMES,
    TRAINS,
    Family,
    Sizes,
    modes_per_site,
    rank_count,
    unmet_need,
)
from shatter.runtime.arguments import positive_integers


def _ranks(name: str, p: int, given: Sizes) -> Sizes:
    """All the ranks, from one, from a full list, or from tensorly's list, which has both ends of a chain."""
    count = rank_count(name, p)
    if name in TRAINS and len(given) == count + 2 and given[0] == given[-1] == 1:
        return given[1:-1]
    if name == "tr" and len(given) == count + 1 and given[0] == given[-1]:
        return given[:-1]
    if name == "block-term" and len(given) == 2:
        return given[:1] + given[1:] * p
    if len(given) not in (1, count):
        listed = f" or a list of {count}" if count > 1 else ""
        raise InputError(f"{name} with {p} modes takes one rank{listed}, got {len(given)}")
    return given * count if len(given) == 1 else given


def _shape(name: str, d: int | None, p: int | None, shape: Sequence[int] | None, grid: Sizes) -> Sizes:
    if (d is None) == (shape is None):
        raise InputError(f"{name} needs either d (with p) or shape, and not both")
    sizes = positive_integers(shape, "every size in shape") if shape is not None else ()
    orders = {"p": None if p is None else positive_integers([p], "p")[0] * modes_per_site(name)}
    orders |= {"shape": len(sizes) or None}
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
    name = OTHER_NAMES.get(name, name) if isinstance(name, str) else name
    if name not in FAMILIES:
        raise InputError(f"unknown network {name!r}: choose from {', '.join(FAMILIES)} or einsum")
    lattice = () if grid is None else positive_integers(grid, "each side of the grid")
    if grid is not None and (name != "peps" or len(lattice) != 2):
        raise InputError("grid is for peps only, and gives its rows and columns")
    sizes = _shape(name, d, p, shape, lattice)
    order = len(sizes)
    if fault := unmet_need(name, sizes):
        raise InputError(f"{name} needs {fault}")
    if name == "peps" and not lattice:
        lattice = (math.isqrt(order),) * 2
        if math.prod(lattice) != order:
            raise InputError(f"peps needs a square p or a grid such as 2x3, got p = {order}")
    if (r is None) != (name == "rank-one"):
        raise InputError("rank-one takes no r" if r is not None else f"{name} needs a rank r")
    return Family(name, sizes, _ranks(name, order, () if r is None else positive_integers(r, "r")), lattice)
