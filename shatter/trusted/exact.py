"""The exact evaluator: ⟨W(θ), X_i⟩ and its Jacobian, in Python integers.

Points are taken in their integral form. Zeros of θ and of the points cost nothing, so a sparse
construction with thousands of cores' entries and points stays small.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from shatter.trusted import limits, work
from shatter.trusted.errors import InputError
from shatter.trusted.network import Network
from shatter.trusted.plan import POINT, contraction_plan
from shatter.trusted.points import Points
from shatter.trusted.sparse import (
    Joined,
    MatrixWiring,
    Support,
    Vector,
    Wiring,
    join,
    magnitude_bits,
    unflatten,
)

_NONE = np.zeros(0, np.int64)
_MATRIX_GAIN = 2.5


@dataclass(frozen=True, eq=False)
class Jacobian:
    """∂⟨W, X_rows[n]⟩ / ∂θ_columns[n] = values[n]. Every pair that is not listed is zero."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class Reverse:
    """Steps (tensor, its parent, its sibling, wiring), where their results go in the Jacobian, and the
    multiplications that they take together with the forward steps."""

    cores: tuple[int, ...]
    program: list[tuple[int, int, int, Wiring | MatrixWiring]]
    rows: np.ndarray
    columns: np.ndarray
    products: int


class Circuit:
    """The multiplications that evaluate the network for one set of non-zero positions in θ.

    By default every step is a plain `Wiring`, which takes values of any kind. `gain` is as for `join`.
    """

    def __init__(self, evaluator: "Evaluator", at: np.ndarray, gain: float = math.inf) -> None:
        self.network, self.plan = network, plan = evaluator.network, evaluator.plan
        self.sizes = dict(enumerate(network.sizes)) | {POINT: len(evaluator.points)}
        self.cuts = np.searchsorted(at, network.offsets)
        self.supports = []
        for c, core in enumerate(network.cores):
            flat = at[self.cuts[c] : self.cuts[c + 1]] - network.offsets[c]
            coordinates = unflatten(flat, core, self.sizes)
            self.supports.append(Support(len(flat), {i: coordinates[i] for i in plan.indices[c]}))
        self.supports += evaluator.supports
        self._gain, self._wired = gain, 0
        self._reverse: Reverse | None = None
        self.forward: list[Any] = []
        for a, b in plan.steps:
            support, wiring = self._join(self.supports[a], self.supports[b], len(self.supports))
            self.supports.append(support)
            self.forward.append(wiring)
        self.products = self._wired

    def _join(self, a: Support, b: Support, like: int, *more: int) -> Joined:
        support, wiring = join(a, b, self.plan.indices[like].union(more), self.sizes, self._gain)
        self._wired += wiring.products
        limits.require_within(self._wired, limits.PRODUCTS, "multiplications in one evaluation")
        return support, wiring

    def reverse(self, cores: tuple[int, ...]) -> Reverse:
        """The way to the derivatives by these cores. The latest one is kept.

        The derivative by a tensor is the derivative by its parent, contracted with its sibling.
        """
        if self._reverse and self._reverse.cores == cores:
            return self._reverse
        network, steps, root = self.network, self.plan.steps, len(self.supports) - 1
        needed, self._wired = set(cores), self.products
        for parent, pair in enumerate(steps, len(steps) + 1):
            needed.update([parent] * (not needed.isdisjoint(pair)))
        adjoints = {root: Support(self.sizes[POINT], {POINT: np.arange(self.sizes[POINT])})}
        program = []
        for parent, (a, b) in reversed(list(enumerate(steps, len(steps) + 1))):
            above = adjoints.pop(parent, None)
            for tensor, sibling in ((a, b), (b, a)):
                if above is not None and tensor in needed:
                    adjoints[tensor], wiring = self._join(above, self.supports[sibling], tensor, POINT)
                    program.append((tensor, parent, sibling, wiring))
        rows, columns = [_NONE], [_NONE]
        for c in cores:
            work.spend(len(network.cores[c]) * (2000 + 5 * adjoints[c].count))
            flat = np.zeros(adjoints[c].count, np.int64)
            for index in network.cores[c]:
                flat = flat * network.sizes[index] + adjoints[c].coordinates.get(index, 0)
            rows.append(adjoints[c].coordinates[POINT])
            columns.append(flat + network.offsets[c])
        self._reverse = Reverse(cores, program, np.concatenate(rows), np.concatenate(columns), self._wired)
        return self._reverse


class Evaluator:
    """One network on one set of points. With `absolute`, a method replaces the points by |X_i|."""

    def __init__(self, network: Network, points: Points) -> None:
        if points.shape != network.shape:
            raise InputError(f"the points are for shape {points.shape}, the network has {network.shape}")
        self.network, self.points, self.plan = network, points, contraction_plan(network, points.kind)
        loose = sum(network.sizes[i] for i in self.plan.ones)
        limits.require_within(loose, limits.STEP_PRODUCTS, "values of indices that lie on one core only")
        work.spend(50_000 + 10_000 * len(self.plan.steps) + 200 * (len(points) + loose))
        self.supports: list[Support] = []
        constants, every, sizes = [], np.arange(len(points)), dict(enumerate(network.sizes))
        if points.kind == "indices":
            for mode, column in zip(network.output, points.rows.T):
                self.supports.append(Support(len(points), {POINT: every, mode: column}))
            constants = [np.ones(len(points), object)] * len(network.output)
        for n, block in enumerate(points.integral.blocks):
            modes = network.output if points.kind == "dense" else network.output[n : n + 1]
            rows, flat = np.nonzero(block)
            self.supports.append(Support(len(rows), {POINT: rows, **unflatten(flat, modes, sizes)}))
            constants.append(block[rows, flat])
        if points.has_thresholds:
            work.spend_products(len(constants[0]), 2 * magnitude_bits(points.integral.weights))
            constants[0] = constants[0] * points.integral.weights[self.supports[0].coordinates[POINT]]
        for index in self.plan.ones:
            self.supports.append(Support(network.sizes[index], {index: np.arange(network.sizes[index])}))
            constants.append(np.ones(network.sizes[index], object))
        self._constants = constants
        self.point_bits = sum(map(magnitude_bits, constants[:1] if points.kind == "indices" else constants))
        self._circuits: dict[bytes, Circuit] = {}

    @cached_property
    def _absolute_constants(self) -> list[np.ndarray]:
        return [np.abs(values) for values in self._constants]

    def _inputs(self, absolute: bool) -> list[np.ndarray]:
        return self._absolute_constants if absolute else self._constants

    def _circuit(self, at: np.ndarray) -> Circuit:
        """The circuit for these positions. The two latest are kept: a tree's boxes mostly share one."""
        key = at.astype(np.int64).tobytes()
        circuit = self._circuits.pop(key, None) or Circuit(self, at, _MATRIX_GAIN)
        self._circuits = dict(list(self._circuits.items())[-1:]) | {key: circuit}
        return circuit

    def _require_small(self, circuit: Circuit, products: int, theta: Vector) -> None:
        bits = len(self.network.cores) * magnitude_bits(theta.values)
        if bits > 1024:
            bits = sum(map(magnitude_bits, np.split(theta.values, circuit.cuts[1:-1])))
        bits += self.point_bits
        limits.require_within(bits, limits.VALUE_BITS, "bits in one value")
        cost = products * work.product_cost(bits)
        limits.require_within(cost, limits.PRODUCT_BITS, "multiplications times their bits")
        work.spend(30_000 + 5000 * len(self.plan.steps) + 200 * (len(self.points) + len(theta.at)))
        work.spend_products(products, bits)

    def _forward(self, circuit: Circuit, values: np.ndarray, constants: list[np.ndarray]) -> list[np.ndarray]:
        """The entries of every tensor of the plan, and then the value at each point."""
        values = values.astype(object)
        tensors = [values[start:end] for start, end in zip(circuit.cuts, circuit.cuts[1:])]
        tensors += constants
        for (a, b), wiring in zip(self.plan.steps, circuit.forward):
            tensors.append(wiring.apply(tensors[a], tensors[b]))
        result = np.zeros(len(self.points), object)
        result[circuit.supports[-1].coordinates[POINT]] = tensors[-1]
        return [*tensors, result]

    def values(self, theta: Vector, absolute: bool = False) -> np.ndarray:
        """⟨W(θ), X_i⟩ for every point."""
        circuit = self._circuit(theta.at)
        self._require_small(circuit, circuit.products, theta)
        return self._forward(circuit, theta.values, self._inputs(absolute))[-1]

    def polynomials(self, variables: np.ndarray) -> np.ndarray:
        """⟨W(θ), X_i⟩ where θ is an array of polynomials. The caller must bound their size."""
        return self._forward(Circuit(self, np.arange(len(variables))), variables, self._constants)[-1]

    def polynomial_terms(self) -> int:
        """A bound on the terms that `polynomials` writes for distinct variables, partial sums included.

        With 1 for every non-zero number, each entry of each tensor counts its own terms.
        """
        theta = Vector.of(np.ones(self.network.parameters, np.int64))
        circuit = Circuit(self, theta.at)
        self._require_small(circuit, circuit.products, theta)
        tensors = self._forward(circuit, theta.values, [np.ones_like(values) for values in self._constants])
        return sum(
            int(terms @ (1 + np.diff(wiring.starts, append=len(wiring.left)) // 16).astype(object))
            for terms, wiring in zip(tensors[len(circuit.forward) + 1 :], circuit.forward)
            if len(terms)
        )

    def linearise(
        self, theta: Vector, absolute: bool = False, moving: np.ndarray | None = None
    ) -> tuple[np.ndarray, Jacobian]:
        """⟨W(θ), X_i⟩ for every point, and its Jacobian. Given `moving` positions of θ, the Jacobian leaves
        out the cores that have none of them."""
        cores = tuple(range(len(self.network.cores)))
        if moving is not None:
            cores = tuple(
                np.flatnonzero(
                    np.bincount(np.searchsorted(self.network.offsets[1:], moving, "right"))
                ).tolist()
            )
        circuit = self._circuit(theta.at)
        reverse = circuit.reverse(cores)
        self._require_small(circuit, reverse.products, theta)
        *tensors, values = self._forward(circuit, theta.values, self._inputs(absolute))
        adjoints = {len(tensors) - 1: np.ones(len(self.points), object)}
        for tensor, parent, sibling, wiring in reverse.program:
            adjoints[tensor] = wiring.apply(adjoints[parent], tensors[sibling])
        derivatives = np.concatenate([_NONE.astype(object), *(adjoints[c] for c in cores)])
        return values, Jacobian(reverse.rows, reverse.columns, derivatives)

    def offsets(self, denominator: int) -> np.ndarray:
        """What to subtract from the values at integers θ to get a positive multiple of F(θ / denominator)."""
        thresholds, cores = self.points.integral.thresholds, len(self.network.cores)
        if not self.points.has_thresholds:
            return thresholds
        bits = cores * denominator.bit_length()
        limits.require_within(bits, limits.VALUE_BITS, "bits in one value")
        limits.require_within(bits * len(thresholds), limits.PRODUCT_BITS, "multiplications times their bits")
        work.spend_products(2 * len(thresholds) + 4, bits + magnitude_bits(thresholds))
        return thresholds * denominator**cores

    def signs(self, theta: Vector, denominator: int = 1) -> np.ndarray:
        """The sign of each F_i at θ / denominator, as −1, 0 or 1."""
        return np.sign(self.values(theta) - self.offsets(denominator)).astype(np.int8)
