"""Tensor trains without their first core, whose d^(p−1) columns are in general position (Appendix D.2).

Each construction is a curve in R^r with matrices that slide along it: shift(s)·point(t) = point(s + t). Slice
j of a core shifts by j times that mode's stride, so the column in row l (C order) is point(first + l).
"""

import math
import random
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from shatter.checker.evaluator import Evaluator
from shatter.counting.position import position, position_work
from shatter.counting.walk.schedule import SECOND
from shatter.model import limits
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.runtime.arguments import positive_integers
from shatter.runtime.report import JSON, NO, OK, Report
from shatter.runtime.wording import big_number, plural


@dataclass(frozen=True)
class PowerSum:
    """Σ c·z^k over the pairs (k, c) in `terms`, where z^half_turn = −1 unless `half_turn` is None.

    Sums that compare equal are equal numbers. Exponents may be of any size.
    """

    terms: frozenset[tuple[int, int]]
    half_turn: int | None

    @staticmethod
    def of(terms: Iterable[tuple[int, int]], half_turn: int | None = None) -> "PowerSum":
        total: Counter[int] = Counter()
        for exponent, coefficient in terms:
            turns, rest = divmod(exponent, half_turn) if half_turn else (0, exponent)
            total[rest] += -coefficient if turns % 2 else coefficient
        return PowerSum(frozenset(term for term in total.items() if term[1]), half_turn)

    def __add__(self, other: "PowerSum | int") -> "PowerSum":
        added = other.terms if isinstance(other, PowerSum) else [(0, other)]
        return PowerSum.of([*self.terms, *added], self.half_turn)

    def __mul__(self, other: "PowerSum | int") -> "PowerSum":
        if other == 1:
            return self
        factor = other.terms if isinstance(other, PowerSum) else [(0, other)]
        return PowerSum.of(((k + m, a * b) for k, a in self.terms for m, b in factor), self.half_turn)

    __rmul__ = __mul__


_PRODUCTS = 10**7  # of small integers, in the contraction: about two seconds
_SAMPLE = 64
_MINORS_WORK = 5 * SECOND
_SYMBOLIC_COST = 10


@dataclass(frozen=True)
class _Curve:
    rank: int
    point: Callable[[int], list[Any]]
    shift: Callable[[int], list[list[Any]]]
    cost: int  # of one product of entries, against small integers
    first_slice: int = 0  # what a mode's first index counts as
    scale: int = 1  # `point` and `shift` are this many times too large


@dataclass(frozen=True, repr=False)
class BrokenTrain(Report):
    """Whether the k = d^(p−1) points of a broken tensor train are in general position in R^r.

    `contracted` points came out of the exact evaluator and were found on the curve. `minors` says whether the
    general test confirmed the verdict, and `points` holds them all where they are integers and few enough.
    """

    construction: str
    d: int
    r: int
    p: int
    as_printed: bool
    contracted: int
    reason: str
    dependent: tuple[int, int] | None = None
    minors: bool = False
    points: tuple[tuple[int, ...], ...] | None = field(default=None, repr=False)

    @property
    def k(self) -> int:
        return self.d ** (self.p - 1)

    @property
    def general(self) -> bool:
        return self.dependent is None

    @property
    def standing(self) -> str:
        return "computed exactly" if self.contracted >= (self.k if self.general else 2) else "by theorem"

    @property
    def exit_status(self) -> int:
        return OK if self.general else NO

    def summary(self) -> str:
        name = f"{self.construction} as printed" if self.as_printed else self.construction
        points = "1 point" if self.k == 1 else f"{big_number(self.k)} points"
        verdict = f"{'in' if self.general else 'not in'} general position ({self.standing})"
        return f"{name} (d={self.d}, r={self.r}, p={self.p}): {points} in R^{self.r}, {verdict}"

    def lines(self) -> list[str]:
        lines = [f"{self.summary()}.", self.reason]
        if self.contracted:
            sample = f"a sample of {plural(self.contracted, 'point')}"
            which = "every point" if self.contracted == self.k else sample
            lines.append(f"Exact contraction of the cores confirmed {which}.")
        else:
            lines.append("The cores are too large to contract.")
        if self.minors:
            lines.append(f"Their minors confirm it: any {min(self.k, self.r)} are independent.")
        elif self.construction == "moment-curve" and not self.as_printed:
            lines.append("The minors are too many to test as well.")
        return lines

    def as_json(self) -> JSON:
        names = "general", "construction", "k", "d", "r", "p", "as_printed", "standing", "reason"
        document = {name: getattr(self, name) for name in (*names, "contracted", "minors")}
        return document if self.dependent is None else document | {"dependent": list(self.dependent)}


def moment_curve(d: int, r: int, p: int, *, as_printed: bool = False) -> BrokenTrain:
    """Proposition D.2.2: a broken train of rank r whose points are (1, t, …, t^(r−1)) at distinct nodes t.

    The nodes are 0, 1, 2, … and the cores are Pascal matrices. `as_printed` takes the nodes exp(l) and
    diagonal cores, with e kept as a symbol.

    >>> moment_curve(2, 3, 3).points
    ((1, 0, 0), (1, 1, 1), (1, 2, 4), (1, 3, 9))
    """
    d, p, k = _sizes(d, p)
    (r,) = positive_integers([r], "r")
    columns = _contract(_exponential_curve(r) if as_printed else _integer_curve(r, k), d, p)
    reason = f"They lie on the moment curve at distinct nodes: row l has {'exp(l)' if as_printed else 'l'}."
    if as_printed and (k - 1) * (r - 1) > math.log(sys.float_info.max):
        reason += f" The largest entry, exp({big_number((k - 1) * (r - 1))}), overflows a double."
    train = BrokenTrain("moment-curve", d, r, p, as_printed, len(columns), reason)
    if as_printed or len(columns) < k:
        return train
    minors = position_work(k, r) <= _MINORS_WORK
    if minors and not position(columns).general:
        raise AssertionError("a Vandermonde minor vanished")
    return replace(train, minors=minors, points=tuple(map(tuple, columns)))


def rotation(d: int, p: int, *, as_printed: bool = False) -> BrokenTrain:
    """Theorem 22: a broken train of rotations, whose k points are unit vectors spread evenly over an angle π.

    The minor of two points is the sine of the angle between them. `as_printed` spreads them over 2π.

    >>> rotation(2, 3).general, rotation(2, 3, as_printed=True).dependent
    (True, (0, 2))
    """
    d, p, k = _sizes(d, p)
    step = 2 if as_printed else 1
    # Rows that are this far apart are the first whose angles agree modulo π.
    apart = k // math.gcd(k, step)
    pair = (0, apart) if apart < k else None
    columns = _contract(_circle(k, step), d, p, pair or ())
    if pair:
        rows = f"Rows 0 and {big_number(apart)}"
        reason = f"{rows} are antipodal: their angles differ by π (rows count from 0)."
    else:
        angle = f"{'2π' if as_printed else 'π'}/{big_number(k)}"
        reason = f"Their angles go up in steps of {angle}, so they differ modulo π and no minor vanishes."
    return BrokenTrain("rotation", d, 2, p, as_printed, len(columns), reason, pair)


def _sizes(d: int, p: int) -> tuple[int, int, int]:
    (d,), (p,) = positive_integers([d], "d"), positive_integers([p], "p")
    if p < 2:
        raise InputError("a broken train needs p of at least 2, since it lacks the first core")
    limits.require_within(p, limits.CORES, "modes")
    limits.require_within(int((p - 1) * math.log10(d)), limits.DIGITS, "digits in the number of points")
    return d, p, d ** (p - 1)


def _integer_curve(r: int, nodes: int) -> _Curve:
    """Row a of a shift holds the coefficients of (s + t)^a."""
    return _Curve(
        r,
        lambda t: [t**a for a in range(r)],
        lambda s: [[math.comb(a, b) * s ** (a - b) if b <= a else 0 for b in range(r)] for a in range(r)],
        cost=1 + (r * nodes.bit_length() // 1024) ** 2,
    )


def _exponential_curve(r: int) -> _Curve:
    def point(t: int) -> list[PowerSum]:
        return [PowerSum.of([(a * t, 1)]) for a in range(r)]

    def shift(s: int) -> list[list[PowerSum]]:
        return [[entry * (a == b) for b in range(r)] for a, entry in enumerate(point(s))]

    return _Curve(r, point, shift, _SYMBOLIC_COST)


def _circle(k: int, step: int) -> _Curve:
    """Twice (sin, cos) of the angle t·step·π/k, in powers of z = exp(iπ/2k), so that i = z^k."""

    def point(t: int) -> list[PowerSum]:
        angle = 2 * step * t
        sine, cosine = [(angle - k, 1), (k - angle, 1)], [(angle, 1), (-angle, 1)]
        return [PowerSum.of(sine, 2 * k), PowerSum.of(cosine, 2 * k)]

    def shift(s: int) -> list[list[PowerSum]]:
        sine, cosine = point(s)
        return [[cosine, sine], [sine * -1, cosine]]

    return _Curve(2, point, shift, _SYMBOLIC_COST, first_slice=1, scale=2)


def _rows_to_contract(curve: _Curve, d: int, p: int, wanted: Sequence[int]) -> Sequence[int]:
    """Every row if that is affordable, or else a sample that begins with the wanted ones."""
    k, r = d ** (p - 1), curve.rank
    affordable = _PRODUCTS // (curve.cost * (p - 1) * r * r)
    if affordable < 4 * d:
        return []
    if k * r <= min(affordable, limits.POINTS):
        return range(k)
    generator = random.Random(0)
    sample = [*wanted, k - 1, *(generator.randrange(k) for _ in range(_SAMPLE))]
    rows = list(dict.fromkeys(sample))[: min(_SAMPLE, affordable // r)]
    return rows if len(rows) >= len(wanted) else []


def _contract(curve: _Curve, d: int, p: int, wanted: Sequence[int] = ()) -> list[list[Any]]:
    """Columns of the broken train, from the exact evaluator, each checked against its place on the curve."""
    rows, r = _rows_to_contract(curve, d, p, wanted), curve.rank
    if not rows:
        return []
    strides = [d**power for power in reversed(range(p - 1))]
    slices = range(curve.first_slice, curve.first_slice + d)
    cores = [np.array([curve.shift(j * stride) for j in slices], object) for stride in strides[:-1]]
    cores.append(np.array([curve.point(j) for j in slices], object))
    # Index m < p − 1 is a mode, and p − 1 + m is the bond on its left. The first bond is the broken one.
    legs = tuple((m, p - 1 + m, p + m)[: core.ndim] for m, core in enumerate(cores))
    network = Network(legs, tuple(range(p)), (d,) * (p - 1) + (r,) * (p - 1))
    indices = [[*(row // stride % d for stride in strides), a] for row in rows for a in range(r)]
    entries = np.array(indices, np.int64)
    evaluator = Evaluator(network, Points("indices", network.shape, entries, (0,) * len(entries)))
    program = evaluator.program(np.arange(network.parameters))
    columns = (
        evaluator.run(program, network.layout.theta(cores), 0, evaluator.inputs[1])[0].reshape(-1, r).tolist()
    )
    first, scale = curve.first_slice * sum(strides), curve.scale ** (p - 2)
    for row, column in zip(rows, columns):
        if column != [entry * scale for entry in curve.point(first + row)]:
            raise AssertionError(f"the contraction left the curve at row {row}")
    return columns
