"""`network`: a family, an equation or a library's object, with any cores tied, fixed or non-negative."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.networks import notation
from shatter.networks.constraints import Constraints, core_number
from shatter.runtime.arguments import wrong_type


def _fixed(network: Network, fix: object) -> dict[int, Any]:
    from shatter.inputs.cores import read_core

    if not isinstance(fix, Mapping):
        raise wrong_type("fix", "a dict from a core's number to an array or a path", fix)
    numbers = [core_number(network, core) for core in fix]
    return {core: read_core(network, core, source) for core, source in zip(numbers, fix.values())}


def _from_object(source: object, output: Any, tie: Any, fix: object) -> Network:
    """Cores are tied and fixed while they still have the axes of the user's arrays."""
    from shatter.networks.diagram import as_family, require_real
    from shatter.networks.libraries import KINDS, diagrams

    if not (found := diagrams(source)):
        raise wrong_type("a network", f"a family's name, an equation, {KINDS}", source)
    require_real(found[-1])
    ties = Constraints.of(found[-1].sharing if isinstance(tie, str) and tie == "shared" else tie, False)
    diagram = found[-1] if ties.ties or fix else found[0]
    if output is not None:
        if not isinstance(output, list | tuple) or not all(isinstance(each, str) for each in output):
            raise wrong_type("output", "a list of the names of indices", output)
        diagram = replace(diagram, output=output)
    if not diagram.output:
        raise InputError("this network has no outer index: name its modes with output=[…]")
    own = diagram.network
    return as_family(ties.on(own, None if fix is None else _fixed(own, fix)), diagram.family)


def network(
    name: str | Network | object,
    *,
    d: int | None = None,
    r: int | Sequence[int] | None = None,
    p: int | None = None,
    shape: Sequence[int] | None = None,
    grid: Sequence[int] | None = None,
    sizes: Mapping[str, int] | None = None,
    shapes: Sequence[Any] | None = None,
    output: Sequence[str] | None = None,
    tie: Sequence[Sequence[int]] | Sequence[int] | Literal["shared"] | None = None,
    fix: Mapping[int, Any] | None = None,
    nonnegative: bool = False,
) -> Network:
    """A network of a named family, an einsum equation, a `Network`, or a quimb or tensorly object.

    Give `d` and `p`, or `shape`. `r` is one rank, or one per bond (tt, tr) or mode (tucker). An equation
    takes the `sizes` of its symbols, or `shapes`: a shape or an array for each core.

    Of a quimb or tensorly object only the graph and the sizes are read. `output` names a quimb network's
    modes, and `tie="shared"` ties the tensors that hold one array. `result.cores(pattern, like=…)` gives
    such an object back.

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
    given: dict[str, Any] = {"d": d, "r": r, "p": p, "shape": shape, "grid": grid}
    given |= {"sizes": sizes, "shapes": shapes}
    if not isinstance(name, str | Network):
        name, output, tie, fix = _from_object(name, output, tie, fix), None, None, None
    if output is not None:
        raise InputError("output is for a quimb network; an equation has its output after ->")
    if isinstance(name, Network) and (extra := [key for key, value in given.items() if value is not None]):
        raise InputError(f"this network has its sizes already, and takes no {extra[0]}")
    found = name if isinstance(name, Network) else notation.network(name, **given)
    return Constraints.of(tie, nonnegative).on(found, None if fix is None else _fixed(found, fix))
