"""Objects of quimb and tensorly, and opt_einsum's equations. Their own library judges what comes back."""

import subprocess
import sys

import numpy as np
import opt_einsum
import pytest
import quimb.tensor as qtn
import tensorly
from tensorly import random as factorised

import shatter
from shatter.networks.libraries import as_object
from shatter.networks.notation import describe


def generic(*terms, **sizes):
    return qtn.TensorNetwork([qtn.Tensor(np.ones([sizes[i] for i in term]), tuple(term)) for term in terms])


def shuffled(network):
    """The same network, with its tensors and their axes in another order."""
    rng, copy = np.random.default_rng(0), network.copy()
    for tensor in copy.tensors:
        tensor.transpose_(*map(str, rng.permutation(tensor.inds)))
    for tag in rng.permutation(copy.site_tags):
        tensor = copy[str(tag)]
        copy.delete(str(tag))
        copy |= tensor
    return copy


def dense(source, output=None):
    """The tensor, by the object's own library, with its modes in the documented order."""
    if not isinstance(source, qtn.TensorNetwork):
        return tensorly.to_numpy(source.to_tensor())
    if isinstance(source, qtn.MatrixProductOperator):
        output = source.upper_inds + source.lower_inds
    output = output or getattr(source, "site_inds", None) or source.outer_inds()
    return source.contract(all, output_inds=output, optimize="greedy").data


def contracted(network, cores):
    operands = [each for pair in zip(cores, network.cores) for each in pair]
    return opt_einsum.contract(*operands, network.output)


def scaled(network):
    network.exponent = 200.0
    return network


OBJECTS = {
    "tt (d=2, r=2, p=4)": lambda: scaled(qtn.MPS_rand_state(4, 2)),
    "tt (d=2, r=2, p=5)": lambda: shuffled(qtn.MPS_rand_state(5, 2)),
    "tt (d=3, r=2, p=2)": lambda: qtn.MPS_rand_state(2, 2, phys_dim=3),
    "tt (d=2, r=1, p=3)": lambda: qtn.MPS_computational_state("010"),
    "tr (d=2, r=2, p=4)": lambda: shuffled(qtn.MPS_rand_state(4, 2, cyclic=True)),
    "mpo (d=2, r=2, p=3)": lambda: qtn.MPO_rand(3, 2),
    "peps (d=2, r=2, grid=2x3)": lambda: shuffled(qtn.PEPS.rand(2, 3, 2)),
    "cp (shape=2,3,4, r=2)": lambda: generic("ai", "ja", "ak", i=2, j=3, k=4, a=2),
    "einsum 'dae,dbf,fe,ce->abc' --sizes a=2,b=3,c=2,d=2,e=3,f=2": lambda: generic(
        "aib", "ajc", "cb", "kb", i=2, j=3, k=2, a=2, b=3, c=2
    ),
    "cp (shape=3,4,2, r=2)": lambda: factorised.random_cp((3, 4, 2), 2),
    "tucker (shape=3,4,2, r=2,3,2)": lambda: factorised.random_tucker((3, 4, 2), (2, 3, 2)),
    "tt (shape=3,1,4,2, r=2,2,1)": lambda: factorised.random_tt((3, 1, 4, 2), (1, 2, 2, 1, 1)),
    "tr (shape=3,4,2, r=2,3,2)": lambda: factorised.random_tr((3, 4, 2), (2, 3, 2, 2)),
    "tr (d=3, r=2,3, p=2)": lambda: tensorly.tr_tensor.TRTensor([np.ones((2, 3, 3)), np.ones((3, 3, 2))]),
    "mpo (shape=2,3,3,2, r=2)": lambda: factorised.random_tt_matrix((2, 3, 3, 2), (1, 2, 1)),
}


def assert_same_tensor(source, network, output=None):
    """Any cores, handed back, contract to the tensor that the network gives them."""
    rng = np.random.default_rng(0)
    blocks, fixed = {}, dict(network.constants)
    for block, shape in zip(network.block_numbers, network.core_shapes):
        values = np.array(fixed[block], float).reshape(shape) if block in fixed else rng.normal(size=shape)
        blocks.setdefault(block, values)
    cores = [blocks[block] for block in network.block_numbers]
    back = as_object(source, network, cores)
    assert type(back) is type(source)
    assert np.allclose(dense(back, output), contracted(network, cores))
    return back


@pytest.mark.parametrize("name", OBJECTS)
def test_an_object_is_its_family_and_gets_back_cores_that_give_the_pattern(name):
    source = OBJECTS[name]()
    before, network = dense(source).copy(), shatter.network(source)
    assert describe(network) == name
    assert_same_tensor(source, network)
    result = shatter.verify(network, budget=1).best
    pattern = np.random.default_rng(1).choice([-1, 1], result.k)
    tensor = dense(result.cores(pattern, like=source))
    assert (np.sign(tensor[tuple(result.points.rows.T)]) == pattern).all()
    assert (dense(source) == before).all()


def test_a_realisation_and_a_checked_file_give_objects_too(tmp_path):
    mps = qtn.MPS_rand_state(60, 2)
    network = shatter.network(mps)
    rows = np.random.default_rng(0).integers(0, 2, (6, 60))
    shatter.realise(
        network, "+--++-", points := shatter.points(network, indices=rows), out=tmp_path / "a.json"
    )
    for back in (
        shatter.realise(network, "+--++-", points).cores.like(mps),
        shatter.check(tmp_path / "a.json").cores("+--++-", like=mps),
    ):
        values = [back.isel(dict(zip(back.site_inds, row))).contract(all, optimize="greedy") for row in rows]
        assert np.sign(values).tolist() == [1, -1, -1, 1, 1, -1]


def test_tensors_that_share_an_array_are_tied_only_when_asked():
    array = np.ones((2, 2, 2))
    ring = qtn.MatrixProductState([array] * 4)
    assert shatter.network(ring) == shatter.network("tr", d=2, r=2, p=4)
    tied = shatter.network(ring, tie="shared")
    assert tied == shatter.network("tr", d=2, r=2, p=4, tie=[0, 1, 2, 3])
    back = assert_same_tensor(ring, tied)
    assert all((each == back.arrays[0]).all() for each in back.arrays)


def test_a_tie_is_between_the_arrays_as_they_are_stored():
    square = generic("ia", "aj", i=2, j=2, a=2)
    network = shatter.network(square, tie=[0, 1])
    assert network != shatter.network("matrix", d=2, r=2, tie=[0, 1])  # A A, and not A Aᵀ
    first, second = assert_same_tensor(square, network).arrays
    assert (first == second).all()


def test_a_fixed_core_has_the_axes_of_the_users_array():
    mps, values = qtn.MPS_rand_state(3, 2), np.arange(8).reshape(2, 2, 2)
    network = shatter.network(mps, fix={1: values}, nonnegative=True)
    assert describe(network) == "tt (d=2, r=2, p=3), core 1 fixed, non-negative"
    back = assert_same_tensor(mps, network)
    assert (back[1].data == values).all() and (back[0].data >= 0).all()


def test_a_tied_cp_tensor_keeps_its_weights():
    tensor = tensorly.cp_tensor.CPTensor((np.ones(2), [np.ones((3, 2))] * 4))
    network = shatter.network(tensor, tie="shared")
    assert network == shatter.network("symmetric-cp", d=3, r=2, p=4)
    assert network == shatter.network(tensor, tie=[1, 2, 3, 4])
    assert_same_tensor(tensor, network)


def test_output_names_the_modes():
    mps = qtn.MPS_rand_state(3, 2)
    born = qtn.TensorNetwork([mps, mps])
    with pytest.raises(shatter.InputError, match="no outer index"):
        shatter.network(born)
    network = shatter.network(born, output=mps.site_inds, tie="shared")
    assert network == shatter.network("born", d=2, r=2, p=3)
    assert_same_tensor(born, network, mps.site_inds)
    operator = qtn.TensorNetwork(qtn.MPO_rand(2, 2))
    for output in (("b0", "k1", "k0", "b1"), ("b0", "b1", "k0", "k1"), ("k0", "k1")):
        assert_same_tensor(operator, shatter.network(operator, output=output), output)


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        (lambda: qtn.MPS_rand_state(3, 2, dtype=complex), {}, "complex"),
        (lambda: qtn.MPS_rand_state(3, 2), {"d": 2}, "takes no d"),
        (lambda: qtn.MPS_rand_state(3, 2), {"output": ["k9"]}, "'k9' is in the output but on no core"),
        (lambda: qtn.MPS_rand_state(3, 2), {"output": "k0"}, "output must be a list"),
        (lambda: qtn.TensorNetwork([qtn.PTensor(np.cos, np.ones(2), ["i"])]), {}, "PTensor"),
        (lambda: generic("iia", "aj", i=2, j=2, a=2), {}, "appears twice"),
        (lambda: qtn.rand_tensor((2, 2), "ij"), {}, "got a value of type Tensor"),
        (lambda: (None, [np.ones((2, 2))] * 2), {}, "CPTensor"),
        (lambda: "ia,ja->ij", {"shapes": [(2, 2)]}, "2 cores, but 1 shape"),
        (lambda: "ia,ja->ij", {"shapes": [(2, 2), (2,)]}, "core 1 has 2 indices"),
        (lambda: "ia,ja->ij", {"shapes": [(2, 2), (2, 1)]}, "'a' has size 1 on core 1, and 2 before"),
        (lambda: "ia,ja->ij", {"shapes": [(2, 2), (2, 0)]}, "every size of core 1"),
        (lambda: "ia,ja->ij", {"shapes": [(2, 2)] * 2, "sizes": {"i": 2}}, "not both"),
        (lambda: "...a,ja->...j", {"shapes": [(2, 2)] * 2}, "letters"),
        (lambda: "ia,ja->ij", {"shapes": [(2, 2)] * 2, "output": ["i"]}, "output is for"),
    ],
)
def test_bad_input_is_named(source, options, words):
    with pytest.raises(shatter.InputError, match=words):
        shatter.network(source(), **options)


def test_cores_go_only_into_an_object_of_the_networks_sizes():
    result = shatter.verify(shatter.network("tt", d=2, r=2, p=3)).best
    for other in (
        qtn.MPS_rand_state(3, 3),
        qtn.MPS_rand_state(4, 2),
        qtn.MPS_rand_state(3, 2, cyclic=True),
        [],
    ):
        with pytest.raises(shatter.InputError, match=r"other cores or sizes|like must be"):
            result.cores([1] * result.k, like=other)


@pytest.mark.parametrize("first", [0, 5600, 8040])  # × comes at 75, and kinds of space at 5,620 and 8,052
def test_every_symbol_of_opt_einsum(first, cli):
    p, symbols = 45, [opt_einsum.get_symbol(first + n) for n in range(91)]
    terms = ["".join(symbols[2 * n : 2 * n + 3]) for n in range(p)]
    equation = ",".join(terms) + "->" + "".join(symbols[1::2])
    shapes = shatter.network("tt", d=2, r=2, p=p).core_shapes
    assert describe(shatter.network(equation, shapes=shapes)) == "tt (d=2, r=2, p=45)"
    sizes = {symbol: size for term, shape in zip(terms, shapes) for symbol, size in zip(term, shape)}
    for option in (
        ["--shapes", ",".join("x".join(map(str, shape)) for shape in shapes)],
        ["--sizes", ",".join(f"{symbol}={size}" for symbol, size in sizes.items())],
    ):
        assert cli("verify --witness middle-core einsum", equation, *option).status == 0


def test_an_equation_takes_arrays_and_has_opt_einsums_implicit_output():
    arrays = [np.ones((4, 2)), np.ones((3, 2))]
    assert (
        shatter.network("ja,ia", shapes=arrays).shape == opt_einsum.contract("ja,ia", *arrays).shape == (3, 4)
    )


def test_neither_library_is_imported_for_other_input():
    code = (
        "import contextlib, sys, shatter\n"
        "with contextlib.suppress(shatter.InputError): shatter.network([])\n"
        "assert not {'quimb', 'tensorly'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
