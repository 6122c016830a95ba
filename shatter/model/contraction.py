"""⟨W(θ), X_i⟩ for all points at once, as a sequence of products of two tensors."""

from collections import Counter

from shatter.model import limits
from shatter.model.network import Network
from shatter.model.polling import poll

POINT = -1
"""The index that runs over the points. It is never summed."""


class Contraction:
    """Tensors are numbered, and `indices[n]` are those of tensor n. Summed indices of size 1 are left out.

    First come the cores; then the points, as one vector for each mode or one `dense` tensor; then a vector of
    ones for each index in `ones`. Those close the bonds that lie on one core only, and the last, over
    `POINT`, is where derivatives start. Each of the `steps` adds one tensor more.
    """

    def __init__(self, network: Network, kind: str) -> None:
        limits.require_within(network.parameters, limits.PARAMETERS, "parameters")
        modes = set(network.output)
        sizes = network.sizes
        cores = [frozenset(i for i in core if i in modes or sizes[i] > 1) for core in network.cores]
        loose = [i for core in cores for i in sorted(core) if network.degrees[i] == 1 and i not in modes]
        self.blocks = [network.output] if kind == "dense" else [(mode,) for mode in network.output]
        self.ones = [*loose, POINT]
        self.indices = cores + [frozenset((POINT, *block)) for block in self.blocks]
        self.indices += [frozenset((index,)) for index in self.ones]
        self.steps: list[tuple[int, int]] = []
        self.unused = set(range(len(self.indices) - 1))
        self._uses = Counter(index for tensor in self.indices for index in tensor)

    def contract(self, a: int, b: int) -> int:
        """Multiply two unused tensors, sum each index that no other has, and return the result's number."""
        first = self.indices[a]
        second = self.indices[b]
        limits.require_within(max(len(first), len(second)), limits.AXES, "axes of one tensor")
        poll()
        self.unused.remove(a)
        self.unused.remove(b)
        self._uses.subtract([*first, *second])
        self.indices.append(frozenset(index for index in first | second if self._uses[index] > 0))
        self._uses.update(self.indices[-1])
        self.steps.append((a, b))
        self.unused.add(len(self.indices) - 1)
        return len(self.indices) - 1
