"""The exact evaluator: ⟨W(θ), X_i⟩ and its Jacobian, in Python integers.

Points and constant cores are taken in their integral form, so each value is a positive multiple of the true
one. Zeros of θ and of the points cost nothing.
"""

from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from shatter.checker.circuit import Circuit
from shatter.checker.sparse import Support
from shatter.model import limits, memory
from shatter.model.arithmetic import magnitude_bits, multiply, ones, power, product_cost, require_copies
from shatter.model.contraction import POINT, Contraction
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.polling import advance, stage
from shatter.model.vector import Vector, runs, unflatten
from shatter.networks.ordering import contraction_order

MATRIX_GAIN = 2.5  # see `join`
_KEPT_PRODUCTS = 10**7  # of a program that is kept for later: a larger one takes too much memory


class Jacobian(NamedTuple):
    """∂⟨W, X_i⟩ / ∂θ_j is `values[n]` where `rows[n]` = i and `columns[n]` = j. No place is listed twice."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray


class Program(NamedTuple):
    """Core c reads `reads[c]` of the extended θ's values. Tensor `value` of the circuit is ⟨W, X_i⟩, and the
    entries of the tensors `derivatives` belong at `rows` and `columns` of the Jacobian. Where tied cores give
    a place several, `repeats` has the `runs` of entries to add up first."""

    circuit: Circuit
    reads: tuple[slice, ...]
    value: int
    derivatives: list[int]
    rows: np.ndarray
    columns: np.ndarray
    repeats: tuple[np.ndarray, np.ndarray] | None

    def results(self, tensors: dict[int, np.ndarray], k: int) -> tuple[np.ndarray, Jacobian]:
        """The values at the k points and the Jacobian, from the entries of the circuit's tensors."""
        values = np.zeros((k, *tensors[self.value].shape[1:]), tensors[self.value].dtype)
        values[self.circuit.supports[self.value].coordinates[POINT]] = tensors[self.value]
        derivatives = np.concatenate([values[:0], *(tensors[n] for n in self.derivatives)])
        if self.repeats is not None:
            derivatives = np.add.reduceat(derivatives[self.repeats[0]], self.repeats[1])
        return values, Jacobian(self.rows, self.columns, derivatives)


@lru_cache(maxsize=32)
def contraction_of(network: Network, kind: str) -> Contraction:
    """The order is not trusted: any that uses each tensor exactly once gives the same values."""
    contraction = Contraction(network, kind)
    for a, b in contraction_order(network, kind):
        contraction.contract(a, b)
    if len(contraction.unused) != 1:
        raise RuntimeError("the order of contraction leaves out a tensor")
    return contraction


class Evaluator:
    """One network on one set of points. Rules keep in `memo` what they would otherwise work out again."""

    def __init__(self, network: Network, points: Points) -> None:
        if points.shape != network.shape:
            raise InputError(f"the points are for shape {points.shape}, the network has {network.shape}")
        self.network = network
        self.points = points
        self.sizes = dict(enumerate(network.sizes)) | {POINT: len(points)}
        self.memo: dict[Any, Any] = {}
        self._programs: dict[Any, Program] = {}

    @cached_property
    def contraction(self) -> Contraction:
        """Raises `LimitError` if the network is past a limit."""
        contraction = contraction_of(self.network, self.points.kind)
        loose = sum(self.sizes[index] for index in contraction.ones[:-1])
        limits.require_within(loose, limits.STEP_PRODUCTS, "values of indices that lie on one core only")
        return contraction

    @cached_property
    def inputs(self) -> tuple[list[Support], list[np.ndarray], int]:
        """The given tensors that are not cores, in the order of `Contraction`, and their bits together."""
        points = self.points
        sizes = self.sizes
        contraction = self.contraction
        supports = []
        values = []
        every = np.arange(len(points))
        if points.kind == "indices":
            supports = [
                Support(len(every), {POINT: every, i: x}) for i, x in zip(self.network.output, points.rows.T)
            ]
            values = [ones(len(every))] * len(supports)
        for modes, block in zip(contraction.blocks, points.integral.blocks):
            memory.require(24 * block.size, "the points' exact values")
            rows, flat = np.nonzero(block)
            supports.append(Support(len(rows), {POINT: rows, **unflatten(flat, modes, sizes)}))
            values.append(block[rows, flat])
        if points.has_thresholds:
            values[0] = multiply(values[0], points.integral.weights[supports[0].coordinates[POINT]])
        bits = sum(map(magnitude_bits, values[:1] if points.kind == "indices" else values))
        supports += [Support(sizes[i], unflatten(np.arange(sizes[i]), [i], sizes)) for i in contraction.ones]
        return supports, values + [ones(sizes[i]) for i in contraction.ones], bits

    @cached_property
    def _absolute_inputs(self) -> list[np.ndarray]:
        found = []
        for values in self.inputs[1]:
            require_copies(values, 1)
            found.append(np.abs(values))
        return found

    def program(self, at: np.ndarray, cores: tuple[int, ...] = (), gain: float = np.inf) -> Program:
        """The values for a θ that is zero outside the positions `at`, and the derivatives by these cores."""
        layout = self.network.layout
        contraction = self.contraction
        listed = layout.extended_positions(at)
        reads, found = zip(*(layout.entries(core, listed) for core in range(len(self.network.cores))))
        own = zip(reads, found, contraction.indices)
        supports = [Support(part.stop - part.start, {i: x[i] for i in kept}) for part, x, kept in own]
        circuit = Circuit(supports + self.inputs[0], self.sizes, gain)
        needed = set(cores)
        start = value = len(circuit.supports) - 1
        for number, (a, b) in enumerate(contraction.steps):
            advance(number / len(contraction.steps))
            value = circuit.contract(a, b, contraction.indices[value + 1])
            if a in needed or b in needed:
                needed.add(value)
        # The derivative by a tensor is the derivative by its step's result, times the step's other tensor.
        by = {value: start}
        for result, (a, b) in reversed(list(enumerate(contraction.steps, start + 1))):
            for tensor, other in ((a, b), (b, a)):
                if tensor in needed:
                    by[tensor] = circuit.contract(by[result], other, contraction.indices[tensor] | {POINT})
            if result in needed:
                circuit.forget(by[result])
        places = [circuit.supports[by[core]] for core in cores]
        memory.require(32 * sum(place.size for place in places), "a Jacobian")
        rows = np.concatenate([at[:0], *(place.coordinates[POINT] for place in places)], dtype=np.int64)
        positions = (layout.positions(c, x.coordinates, x.size) for c, x in zip(cores, places))
        columns = np.concatenate([at[:0], *positions])
        repeats = None
        if max(layout.uses) > 1:
            order, starts = repeats = runs(rows * layout.size + columns)
            rows = rows[order[starts]]
            columns = columns[order[starts]]
        return Program(circuit, reads, value, [by[c] for c in cores], rows, columns, repeats)

    def kept_program(self, at: np.ndarray, cores: tuple[int, ...]) -> Program:
        """As `program`. The latest are kept, since a tree's boxes mostly share theirs."""
        key = at.astype(np.int64).tobytes(), cores
        program = self._programs.pop(key, None) or self.program(at, cores, MATRIX_GAIN)
        kept = [item for item in self._programs.items() if item[1].circuit.products <= _KEPT_PRODUCTS]
        self._programs = dict(kept[-3:]) | {key: program}
        return program

    def run(self, program: Program, theta: np.ndarray, bits: int, inputs: Any) -> tuple[np.ndarray, Jacobian]:
        """Run it on the extended θ's values, which may be any objects that add and multiply."""
        limits.require_values(1, bits)
        limits.require_products(program.circuit.products, product_cost(bits))
        given = [*(theta[part] for part in program.reads), *inputs]
        tensors = program.circuit.run(given, bits, {program.value, *program.derivatives})
        return program.results(tensors, len(self.points))

    def linearise(
        self, theta: Vector, absolute: bool = False, moving: np.ndarray | None = None
    ) -> tuple[np.ndarray, Jacobian]:
        """⟨W(θ), X_i⟩ for every point, and its Jacobian. With `absolute`, the points and the constant cores
        lose their signs. Given `moving` positions of θ, the Jacobian leaves out the blocks that have none."""
        layout = self.network.layout
        _, inputs, input_bits = self.inputs
        cores = layout.free_cores if moving is None else layout.readers(moving)
        with stage(0, 0.2):
            program = self.kept_program(theta.at, cores)
        if (bits := layout.degree * magnitude_bits(theta.values)) > 1024:
            bits = sum(magnitude_bits(theta.values[program.reads[core]]) for core in layout.free_cores)
        inputs = self._absolute_inputs if absolute else inputs
        values = layout.extended(theta.values.astype(object), lambda x, _: np.abs(x) if absolute else x)
        with stage(0.2, 1):
            values, jacobian = self.run(program, values, bits + input_bits + layout.constant_bits, inputs)
        require_copies(values, 4)  # A rule makes several such arrays.
        return values, jacobian

    def values(self, theta: Vector, absolute: bool = False) -> np.ndarray:
        """The first result of `linearise` alone."""
        return self.linearise(theta, absolute, theta.at[:0])[0]

    def thresholds(self, denominator: int) -> np.ndarray:
        """What to subtract from the values at integers θ to get a positive multiple of F(θ / denominator)."""
        if not self.points.has_thresholds:
            return self.points.integral.thresholds
        layout = self.network.layout
        scale = np.array([power(denominator, layout.degree) * layout.constant_denominator], object)
        limits.require_values(4 * len(self.points), magnitude_bits(scale))
        thresholds = multiply(self.points.integral.thresholds, scale)
        require_copies(thresholds, 4)  # A rule makes several such arrays.
        return thresholds

    def signs(self, theta: Vector, denominator: int = 1) -> np.ndarray:
        """The sign of each F_i at θ / denominator, as −1, 0 or 1."""
        return np.sign(self.values(theta) - self.thresholds(denominator)).astype(np.int8)
