"""quimb's and tensorly's objects as diagrams. Whoever has such an object has imported its library, so
neither is imported for any other."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.networks.born import on_shared_modes
from shatter.networks.diagram import Diagram, arrays_for, require_real
from shatter.runtime.arguments import wrong_type

KINDS = "a quimb TensorNetwork, or tensorly's CPTensor, TuckerTensor, TTTensor, TRTensor or TTMatrix"


def _quimb_tensors(network: Any) -> list[Any]:
    """In the order of the sites if each has one tensor, and otherwise in quimb's own order."""
    tags = getattr(network, "site_tags_present", ())
    by_site = [tensor for tag in tags for tensor in network.select_tensors(tag)]
    one_each = len(tags) == len(by_site) == len(set(map(id, by_site))) == network.num_tensors
    return by_site if one_each else list(network.tensors)


def _quimb_modes(network: Any) -> list[Hashable]:
    """Site by site, an operator's upper indices before its lower ones; then any other outer index."""
    names = ("site_inds_present", "upper_inds_present", "lower_inds_present")
    sites = [index for name in names for index in getattr(network, name, ())]
    return list(dict.fromkeys([*sites, *network.outer_inds()]))


def _from_quimb(network: Any) -> list[Diagram]:
    import quimb.tensor as qtn

    if not isinstance(network, qtn.TensorNetwork):
        return []
    tensors = _quimb_tensors(network)
    if any(isinstance(tensor, qtn.PTensor) for tensor in tensors):
        raise InputError("a PTensor is a function of its parameters, and shatter's cores are free arrays")

    def rebuild(arrays: list[np.ndarray]) -> Any:
        copy = network.copy()
        copy.exponent = 0.0
        for tensor, array in zip(_quimb_tensors(copy), arrays):
            tensor.modify(data=array, left_inds=None)
        return copy

    chain = "tr" if getattr(network, "cyclic", False) else "tt"
    families = {qtn.MatrixProductState: chain, qtn.MatrixProductOperator: "mpo", qtn.PEPS: "peps"}
    family = next((name for kind, name in families.items() if isinstance(network, kind)), None)
    arrays = [tensor.data for tensor in tensors]
    terms = [tensor.inds for tensor in tensors]
    return [Diagram(arrays, terms, _quimb_modes(network), rebuild, family, 10.0**network.exponent)]


def _type_name(array: np.ndarray) -> str:
    if array.dtype == np.float16:
        raise InputError("tensorly has no float16; ask for the cores as arrays")
    return array.dtype.name


def _from_tensorly(tensor: Any) -> list[Diagram]:
    import tensorly
    from tensorly.cp_tensor import CPTensor
    from tensorly.tr_tensor import TRTensor
    from tensorly.tt_matrix import TTMatrix
    from tensorly.tt_tensor import TTTensor
    from tensorly.tucker_tensor import TuckerTensor

    if not isinstance(tensor, CPTensor | TuckerTensor | TTTensor | TRTensor | TTMatrix):
        return []
    factors = list(tensor.factors)
    p = len(tensor.factors)
    modes = [f"mode {n}" for n in range(p)]
    bonds = [f"bond {n}" for n in range(p + 1)]

    def rebuilding(arrange: Callable[[list[Any]], Any]) -> Callable[[list[np.ndarray]], Any]:
        return lambda arrays: type(tensor)(
            arrange([tensorly.tensor(array, dtype=getattr(tensorly, _type_name(array))) for array in arrays])
        )

    headed = rebuilding(lambda arrays: (arrays[0], arrays[1:]))
    terms: Sequence[Sequence[str]]
    if isinstance(tensor, CPTensor):
        terms = [(mode, "rank") for mode in modes]
        bare = Diagram(factors, terms, modes, rebuilding(lambda arrays: (None, arrays)), "cp", tensor.weights)
        return [bare, Diagram([tensor.weights, *factors], [("rank",), *terms], modes, headed)]
    if isinstance(tensor, TuckerTensor):
        return [Diagram([tensor.core, *factors], [bonds[:p], *zip(modes, bonds)], modes, headed, "tucker")]
    if isinstance(tensor, TTMatrix):
        columns = [f"mode {n}" for n in range(p, 2 * p)]
        terms = list(zip(bonds, modes, columns, bonds[1:]))
        return [Diagram(factors, terms, modes + columns, rebuilding(list), "mpo")]
    ring = isinstance(tensor, TRTensor)
    terms = list(zip(bonds, modes, [*bonds[1:p], bonds[0 if ring else p]]))
    return [Diagram(factors, terms, modes, rebuilding(list), "tr" if ring else "tt")]


def diagrams(source: object) -> list[Diagram]:
    """The ways to read a library's object, and none for anything else.

    A CP tensor has two. The first leaves out the weights, which a free factor can absorb. The last has every
    array, as is needed once cores are tied or fixed.
    """
    readers = {"quimb": _from_quimb, "tensorly": _from_tensorly}
    homes = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    return [diagram for name, read in readers.items() if name in homes for diagram in read(source)]


def _own_network(diagram: Diagram) -> Network:
    """Which indices are modes does not bear on the arrays, and a closed diagram has none of its own."""
    return replace(diagram, output=[label for term in diagram.terms for label in term][:1]).network


def _mismatch(source: object) -> InputError:
    return InputError(
        f"this {type(source).__name__} has other cores or sizes than the network: "
        "pass the object that the network was built from"
    )


def arrays_of(source: object, network: Network, exact: Callable[[Any], np.ndarray]) -> list[np.ndarray]:
    """The values of a library's object as cores of `network`. `exact` makes an array of exact numbers, so
    that any weights go into the first core with no rounding."""
    for diagram in diagrams(source):
        require_real(diagram)
        arrays = list(map(exact, diagram.arrays))
        arrays[0] = arrays[0] * exact(diagram.weights)
        for each in (network, on_shared_modes(network)):
            if (cores := arrays_for(each, _own_network(diagram), arrays)) is not None:
                return cores
    raise _mismatch(source)


def as_object(like: object, network: Network, cores: Sequence[np.ndarray]) -> Any:
    """A new object of the same kind and shapes as `like`, which holds these cores of `network`."""
    if not (found := diagrams(like)):
        raise wrong_type("like", KINDS, like)
    for diagram in found:
        for each in (network, on_shared_modes(network)):
            if (arrays := arrays_for(_own_network(diagram), each, cores)) is not None:
                return diagram.rebuild(arrays)
    raise _mismatch(like)
