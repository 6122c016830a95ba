"""`network`: a family or an equation, with any cores tied, fixed or non-negative."""

from collections.abc import Mapping, Sequence
from typing import Any

from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.runtime.arguments import wrong_type
from shatter.structure import notation
from shatter.structure.constraints import Constraints, core_number


def _fixed(network: Network, fix: object) -> dict[int, Any]:
    from shatter.inputs.cores import read_core

    if not isinstance(fix, Mapping):
        raise wrong_type("fix", "a dict from a core's number to an array or a path", fix)
    numbers = [core_number(network, core) for core in fix]
    return {core: read_core(network, core, source) for core, source in zip(numbers, fix.values())}


def network(
    name: str | Network,
    *,
    d: int | None = None,
    r: int | Sequence[int] | None = None,
    p: int | None = None,
    shape: Sequence[int] | None = None,
    grid: Sequence[int] | None = None,
    sizes: Mapping[str, int] | None = None,
    tie: Sequence[Sequence[int]] | Sequence[int] | None = None,
    fix: Mapping[int, Any] | None = None,
    nonnegative: bool = False,
) -> Network:
    """A network of a named family, or any network from an einsum equation and `sizes`, or from a `Network`.

    Give `d` and `p`, or `shape`. `r` is one rank, or one per bond (tt, tr) or mode (tucker).

    Cores are counted from 0. `tie` lists groups of cores that must be equal, and `fix` maps a core to its
    values: an array or a file. With `nonnegative`, each core that is not fixed appears again after the
    others, tied to itself, so that the product of the two is the square of each entry.

    >>> network("tt", d=3, r=2, p=3).core_shapes
    ((1, 3, 2), (2, 3, 2), (2, 3, 1))
    >>> network("ia,ja->ij", sizes={"i": 4, "j": 3, "a": 2}).parameters
    14
    >>> network("tr", d=2, r=3, p=4, tie=[[0, 2], [1, 3]]).parameters
    36
    """
    given: dict[str, Any] = {"d": d, "r": r, "p": p, "shape": shape, "grid": grid, "sizes": sizes}
    if isinstance(name, Network) and any(value is not None for value in given.values()):
        raise InputError("a Network has its sizes already, and takes only tie, fix and nonnegative")
    found = name if isinstance(name, Network) else notation.network(name, **given)
    return Constraints.of(tie, nonnegative).on(found, None if fix is None else _fixed(found, fix))
