"""What a claim is about (certificate.md, "Network", "Blocks" and "Points").

Rationals are kept as integers over a common positive denominator, which changes no sign.
"""

import base64
import math
import struct
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from shatter.referee.fields import (
    Invalid,
    afford,
    distinct,
    increasing,
    integers,
    items,
    keys,
    need,
    one_of,
    places,
    rational,
)

KINDS = ("indices", "factors", "dense")


class Vector(NamedTuple):
    numerators: tuple[int, ...]
    denominator: int


def vector_of(numbers: Iterable[Fraction | int]) -> Vector:
    ratios = [x.as_integer_ratio() for x in numbers]
    common = math.lcm(*(d for _, d in ratios))
    return Vector(tuple(n * (common // d) for n, d in ratios), common)


def unravel(position: int, shape: Sequence[int]) -> tuple[int, ...]:
    """The place of an array that stands at this position in C order."""
    digits = []
    for size in reversed(shape):
        position, digit = divmod(position, size)
        digits.append(digit)
    return tuple(reversed(digits))


class Network:
    """Cores that are multiplied, and summed over the indices outside `output`, to give the tensor W.

    Core c has the indices `cores[c]`, and reads its entries from block `blocks[c]`. A block is one of the
    `constants`, or else it is free and starts at `start[block]` in theta. Theta has N entries, and W has
    degree v in them.
    """

    def __init__(
        self,
        cores: list[list[int]],
        output: list[int],
        sizes: list[int],
        blocks: list[int] | None = None,
        constants: dict[int, Vector] | None = None,
    ) -> None:
        self.cores = cores
        self.output = output
        self.sizes = sizes
        self.blocks = blocks or list(range(len(cores)))
        self.constants = constants or {}
        self.shape = [sizes[n] for n in output]
        self.holders: list[list[int]] = [[] for _ in sizes]  # the cores on which each index lies
        self.readers: dict[int, list[int]] = {}  # the cores that read each block
        for c, core in enumerate(cores):
            self.readers.setdefault(self.blocks[c], []).append(c)
            for n in core:
                self.holders[n].append(c)
        self.mode = {n: m for m, n in enumerate(output)}  # the place in the output of each index there
        self.bonds = [n for n in range(len(sizes)) if n not in self.mode]
        self.block_shape = {b: [sizes[n] for n in cores[cs[0]]] for b, cs in self.readers.items()}
        self.free = [b for b in self.readers if b not in self.constants]
        *self.offsets, self.N = accumulate((math.prod(self.block_shape[b]) for b in self.free), initial=0)
        self.start = dict(zip(self.free, self.offsets))
        self.v = sum(b in self.start for b in self.blocks)
        self.plain = len(self.free) == len(cores)

    def __eq__(self, other: Any) -> bool:
        names = ("cores", "output", "sizes", "blocks", "constants")
        return all(getattr(self, name) == getattr(other, name) for name in names)

    def size(self, indices: Iterable[int]) -> int:
        return math.prod(self.sizes[n] for n in indices)

    def entry(self, position: int) -> tuple[int, tuple[int, ...]]:
        """The block that holds this position of theta, and the place in that block."""
        block = self.free[bisect_right(self.offsets, position) - 1]
        return block, unravel(position - self.start[block], self.block_shape[block])

    def position(self, block: int, at: tuple[int, ...]) -> int:
        """The inverse of `entry`."""
        offset = 0
        for value, size in zip(at, self.block_shape[block]):
            offset = offset * size + value
        return self.start[block] + offset


def read_network(value: Any) -> Network:
    keys(value, "cores output sizes", "blocks constants")
    sizes = integers(value["sizes"])
    cores = [distinct(places(core, len(sizes))) for core in items(value["cores"])]
    output = distinct(places(value["output"], len(sizes)))
    need(cores and output and min(sizes) >= 1, "a network needs a core, an output and sizes of at least 1")
    need(len({n for core in cores for n in core}) == len(sizes), "an index lies on no core")
    afford((sum(sizes[n].bit_length() for core in cores for n in core) / 1e6) ** 2)

    blocks = integers(value.get("blocks", list(range(len(cores)))), len(cores))
    count = len(set(blocks))
    need(list(dict.fromkeys(blocks)) == list(range(count)), "blocks are not numbered in order of appearance")
    given = [items(pair, 2) for pair in items(value.get("constants", []))]
    increasing(places([block for block, _ in given], count))
    constants = {block: vector_of(map(rational, items(entries))) for block, entries in given}
    network = Network(cores, output, sizes, blocks, constants)
    need(network.free, "every block is constant")
    for core, block in zip(cores, blocks):
        need([sizes[n] for n in core] == network.block_shape[block], "tied cores differ in shape")
        if block in constants:
            need(len(constants[block].numerators) == network.size(core), "a constant has the wrong length")
    return network


class Problem:
    """A network with k points. Point i has the value F_i(theta) = <W(theta), X_i> - thresholds[i].

    `rows[i]` gives X_i: an index value for each mode, a Vector for each mode, or one Vector if it is dense.
    """

    def __init__(self, network: Network, kind: str, rows: list[Any], thresholds: Sequence[Any] = ()) -> None:
        self.network = network
        self.kind = kind
        self.rows = rows
        self.k = len(rows)
        self.thresholds = thresholds or [0] * self.k
        self.plan: Any = None  # an order of contraction, once one has been chosen

    def denominator(self, i: int) -> int:
        """The positive factor that X_i gains when it is taken as numerators."""
        return 1 if self.kind == "indices" else math.prod(vector.denominator for vector in self.rows[i])

    def scale(self, i: int) -> int:
        """The positive factor that <W, X_i> gains when X_i and the constants are taken as numerators."""
        constants = self.network.constants
        readers = self.network.readers
        common = math.prod(vector.denominator ** len(readers[b]) for b, vector in constants.items())
        return self.denominator(i) * common

    def level(self, i: int, q: int) -> Fraction | int:
        """Threshold i in the same units, if theta too is taken as its numerators over q."""
        return self.thresholds[i] and self.thresholds[i] * self.scale(i) * q**self.network.v


def from_base64(text: Any) -> bytes:
    need(type(text) is str, "expected a string in base64")
    try:
        data = base64.b64decode(text)
    except ValueError:
        raise Invalid("a string is not in base64") from None
    need(base64.b64encode(data).decode() == text, "a string is not in strict base64")
    return data


def double_of(bits: int) -> Fraction:
    """The value of an IEEE double. It is read from its bits: a process may take the least ones for zero."""
    sign = bits >> 63
    exponent = bits >> 52 & 2047
    fraction = bits % 2**52
    need(exponent < 2047, "a double is not finite")
    significand = fraction + 2**52 if exponent else fraction
    signed = -significand if sign else significand
    power = max(exponent, 1) - 1075
    return Fraction(signed << power) if power >= 0 else Fraction(signed, 1 << -power)


def read_table(table: Any, width: int, doubles: bool) -> list[Vector]:
    if not doubles:
        return [vector_of(map(rational, items(vector, width))) for vector in items(table)]
    data = from_base64(table)
    need(len(data) % (8 * width) == 0, "a table does not hold whole vectors")
    afford(len(data) * 4e-7)
    numbers = list(map(double_of, struct.unpack(f"<{len(data) // 8}Q", data)))
    return [vector_of(numbers[at : at + width]) for at in range(0, len(numbers), width)]


def look_up(rows: list[Any], tables: Any, widths: list[int]) -> list[list[Vector]]:
    """The rows of points whose vectors are stored in tables."""
    lengths = list(dict.fromkeys(widths))
    doubles = all(type(table) is str for table in items(tables, len(lengths)))
    table_for = {width: read_table(table, width, doubles) for width, table in zip(lengths, tables)}
    letter = {len(widths): "B", 2 * len(widths): "H", 4 * len(widths): "I"}.get(len(from_base64(rows[0])))
    need(letter, "codes must have 1, 2 or 4 bytes")
    layout = struct.Struct(f"<{len(widths)}{letter}")
    result = []
    for row in map(from_base64, rows):
        need(len(row) == layout.size, "rows of codes differ in length")
        codes = list(zip(layout.unpack(row), widths))
        need(all(code < len(table_for[width]) for code, width in codes), "a code is past its table")
        result.append([table_for[width][code] for code, width in codes])
    return result


def read_problem(network: Network, points: Any) -> Problem:
    keys(points, "kind rows", "thresholds vectors")
    kind = one_of(points["kind"], KINDS, "kind")
    rows = items(points["rows"])
    need(rows, "there are no points")
    widths = [math.prod(network.shape)] if kind == "dense" else network.shape
    if "vectors" in points:
        need(kind != "indices", "indices have no tables")
        rows = look_up(rows, points["vectors"], widths)
    elif kind == "indices":
        for column, size in zip(zip(*(items(row, len(widths)) for row in rows)), widths):
            places(list(column), size)
    else:
        ends = list(accumulate(widths, initial=0))
        numbers = (list(map(rational, items(row, ends[-1]))) for row in rows)
        rows = [[vector_of(row[a:b]) for a, b in pairwise(ends)] for row in numbers]
    thresholds = items(points.get("thresholds", [0] * len(rows)), len(rows))
    return Problem(network, kind, rows, list(map(rational, thresholds)))
