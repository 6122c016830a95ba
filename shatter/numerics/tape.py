"""The floating-point evaluator: any network as a flat list of multiply-adds, run over a batch at once.

The workspace `w` has one row per slot and one column per member of the batch. Rows `[0, parameters)` hold
θ, the next `inputs` rows hold a point as a row of factors or a flattened tensor, and the last row receives
⟨W(θ), X⟩. Each column may have its own θ, its own point, or both.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from shatter.checker.evaluator import Evaluator, contraction_of
from shatter.model import limits
from shatter.model.doubles import rounded
from shatter.model.network import Network
from shatter.model.points import Points, row_width
from shatter.runtime.kernels import kernel, relaxed_kernel

_LONGEST = 5 * 10**6
_FIRST, _SCALAR = 1, 2


@dataclass(frozen=True, eq=False)
class Tape:
    """Each row (out, a, b, flags) of `steps` means w[out] += w[a] * w[b]. The flags say whether the sum
    starts here, and whether w[b] is the same in every column.

    The inputs are followed by ones, and then from row `first_constant` by `constants`: the entries of the
    constant blocks, rounded. No term of a value, written out as a sum of
    products, passes through more than `depth` roundings.
    """

    steps: np.ndarray
    parameters: int
    inputs: int
    slots: int
    depth: int
    first_constant: int
    constants: np.ndarray

    def workspace(self, batch: int, constants: np.ndarray | None = None) -> np.ndarray:
        """With the constants in place, or with others in their stead."""
        w = new_workspace(self.slots, batch)
        values = self.constants if constants is None else constants
        w[self.first_constant :][: len(values)] = values[:, None]
        return w


@lru_cache(maxsize=16)
def tape_for(network: Network, dense: bool = False) -> Tape:
    """The tape for product inputs (indices are unit vectors), or for dense ones."""
    kind = "dense" if dense else "factors"
    inputs = row_width(kind, network.shape)
    limits.require_within(network.parameters + inputs, _LONGEST, "parameters and inputs in floating point")
    full = Points(kind, network.shape, np.ones((1, inputs), object), (0,))
    return unroll(Evaluator(network, full), shared_points=False)


def unroll(evaluator: Evaluator, shared_points: bool) -> Tape:
    """The tape for all of an evaluator's points at once: its inputs are their non-zero numbers, block by
    block, and its last rows are the values of the points that are not zero.

    `shared_points` promises that the inputs are the same in every column, which makes them cheaper to use.
    """
    network = evaluator.network
    circuit = evaluator.program(np.arange(network.parameters)).circuit
    ones = contraction_of(network, evaluator.points.kind).ones
    limits.require_within(circuit.products, _LONGEST, "multiplications per evaluation in floating point")
    rows = []
    leaves = len(circuit.supports) - len(circuit.steps)
    sizes = [support.size for support in circuit.supports]
    constants = network.layout.extended(np.zeros(0), rounded)
    *given, first_constant = np.cumsum([network.parameters, *sizes[len(network.cores) : leaves]]).tolist()
    # Tied cores read the same rows.
    skip = first_constant - network.parameters
    cores = [span.start + skip * (span.start >= network.parameters) for span in network.layout.spans]
    starts = [*cores, *given, *np.cumsum([first_constant + len(constants), *sizes[leaves:]]).tolist()]
    for n, (a, b, wiring) in enumerate(circuit.steps, leaves):
        first = np.zeros(len(wiring.left), np.int64)
        first[wiring.starts] = 1
        out = starts[n] + np.cumsum(first) - 1
        factors = {a: starts[a] + wiring.left, b: starts[b] + wiring.right}
        scalars = [tensor for tensor in factors if shared_points and len(network.cores) <= tensor < leaves]
        ordered = [factors[tensor] for tensor in sorted(factors, key=scalars.__contains__)]
        rows.append(np.stack([out, *ordered, first * _FIRST + bool(scalars) * _SCALAR], axis=1))
    steps = np.concatenate(rows).astype(np.uint32)
    inputs = starts[leaves - len(ones)] - network.parameters
    return Tape(steps, network.parameters, inputs, starts[-1], circuit.roundings, first_constant, constants)


@kernel
def new_workspace(slots: int, batch: int) -> np.ndarray:
    """A workspace of ones, aligned to a cache line. A batch that is a multiple of 8 runs fastest."""
    raw = np.ones(slots * batch + 8)
    skip = np.int64(-(raw.ctypes.data // 8) % 8) % 8
    return raw[skip : skip + slots * batch].reshape(slots, batch)


@relaxed_kernel
def load_theta(w: np.ndarray, theta: np.ndarray) -> None:
    """Give every column of the workspace the same θ."""
    for slot in range(len(theta)):
        for column in range(w.shape[1]):
            w[slot, column] = theta[slot]


@relaxed_kernel
def forward(steps: np.ndarray, w: np.ndarray) -> None:
    """Fill the workspace; `w[-1]` becomes the values. Sums may be fused or reordered."""
    batch, n = w.shape[1], 0
    while n < len(steps):
        # Rows are indexed in place: a view of each would cost more than its arithmetic.
        out, a, b, flags = steps[n, 0], steps[n, 1], steps[n, 2], steps[n, 3]
        n += 1
        if flags & _SCALAR:
            # Up to three terms of a sum share one pass over the batch.
            x, y, z, second, third = w[b, 0], 0.0, 0.0, a, a
            if n < len(steps) and steps[n, 3] == _SCALAR:
                y, second, n = w[steps[n, 2], 0], steps[n, 1], n + 1
            if n < len(steps) and steps[n, 3] == _SCALAR:
                z, third, n = w[steps[n, 2], 0], steps[n, 1], n + 1
            if flags & _FIRST:
                for i in range(batch):
                    w[out, i] = w[a, i] * x + w[second, i] * y + w[third, i] * z
            else:
                for i in range(batch):
                    w[out, i] += w[a, i] * x + w[second, i] * y + w[third, i] * z
        elif flags & _FIRST:
            for i in range(batch):
                w[out, i] = w[a, i] * w[b, i]
        else:
            for i in range(batch):
                w[out, i] += w[a, i] * w[b, i]


@relaxed_kernel
def reverse(steps: np.ndarray, w: np.ndarray, g: np.ndarray) -> None:
    """After `forward`: given weights in `g[-1]`, set `g[slot]` to weight × ∂value/∂w[slot] in each column.

    With weights of 1, `g[:parameters]` is the transposed Jacobian.
    """
    batch = w.shape[1]
    g[:-1] = 0.0
    for n in range(len(steps) - 1, -1, -1):
        out, a, b = steps[n, 0], steps[n, 1], steps[n, 2]
        for i in range(batch):
            g[a, i] += g[out, i] * w[b, i]
        for i in range(batch):
            g[b, i] += g[out, i] * w[a, i]
