"""Atoms of random orders: the flips, cuts and blocks that give the most points.

They are chosen by the formulas of `checker/lemmas/random_orders.py`, in doubles and for many terms at once.
"""

import math
from collections import Counter
from functools import cache, lru_cache, partial

import numpy as np

from shatter.capacity.proving.atoms import Atom
from shatter.capacity.proving.bisection import bracket, last_holding
from shatter.checker.lemmas.random_orders import UNIT, CutBlock, RandomOrders, enough_patterns
from shatter.checker.lemmas.step import Step
from shatter.networks.families import Family

Shape = tuple[int, ...]

_SHARES = np.concatenate([np.geomspace(1e-12, 0.02, 40), np.linspace(0.025, 0.5, 120)])
_FIRST_TERMS = np.arange(1.0, 25)  # With cuts, these and the middle one are the terms that matter.
_LAST_BY_ROOTS = 400  # terms, past which the bound for cuts is always the better one
_MOST_BLOCKS = 200  # Twice as many would gain a point or two, and double the file.
_FEWEST_POINTS = 200  # With fewer, the factor that κ loses outweighs what cuts gain.
_largest = partial(last_holding, parts=10**6)


def _log_gamma(x: np.ndarray | float) -> np.ndarray:
    """Stirling's series, good to 0.01 from x = 1/2."""
    return (x - 0.5) * np.log(x) - x + 0.9189385 + 1 / (12 * x)


def _log_binomial(n: int, k: np.ndarray) -> np.ndarray:
    return _log_gamma(n + 1.0) - _log_gamma(k + 1) - _log_gamma(n - k + 1)


def _log_allowed(n: int, flips: int) -> float:
    """The logarithm of the most that S may be."""
    x = n * math.log(2) / 2**flips
    return -x - math.log(-math.expm1(-x))


def _log_terms(n: int, sizes: Counter[int], s: np.ndarray) -> np.ndarray:
    """For terms s of S, with only independent roots in modes of these sizes."""
    halves = np.array([*sizes], float)[:, None] - 0.5
    moments = _log_gamma(s + 0.5) - math.lgamma(0.5) - _log_gamma(s + halves) + _log_gamma(halves)
    return _log_binomial(n, 2 * s) + np.array([*sizes.values()], float) @ moments


def _log_sum(n: int, s: np.ndarray, logs: np.ndarray) -> float:
    """From a sample of the terms. Each stands for those since the last, but a peak is only about √n wide."""
    return np.logaddexp.reduce(logs + np.log(np.minimum(np.diff(s, prepend=s[0] - 1), math.sqrt(n))))


def _seems_enough(n: int, sizes: Counter[int], flips: int) -> bool:
    s = np.arange(1.0, n // 2 + 1) if n < 400 else np.unique(np.ceil(_SHARES * (n - 1)))
    return n < 2 or _log_sum(n, s, _log_terms(n, sizes, s)) < _log_allowed(n, flips)


def best_x_and_rho(n: int, m: np.ndarray, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the bound κ(t) for m < n/2 cuts is least.

    With c = 1 − 2m/n, both partial derivatives vanish where u = 4ρ²/(1 − ρ²) solves a quadratic equation, as
    long as t/n ≤ c²/2. From there on ρ stays, and x is 1 until t passes n/2.
    """
    c = 1 - 2 * m / n
    share = np.minimum(t / n, c**2 / 2)
    linear = c * (share + 2) - 4 * share
    constant = 2 * (1 - c) * (share + 1 - c)
    u = 2 * constant / (linear + np.sqrt(np.maximum(linear**2 - 4 * share * constant, 0)))
    y = u / (u + 4)
    root = (share * (1 + y) + np.sqrt((share * (1 + y)) ** 2 + 16 * y * (1 - share))) / (2 * (1 - share))
    x = np.sqrt(share * root * (1 + y + root)) / (1 - y)
    return x * np.maximum(1, t / (n - t + 1)), np.sqrt(y)


class _WithCuts:
    """The sum S for n points, where the large modes have so many `roots`, and cuts for the rest.

    A root brings about two bits less than a cut, and nothing at all in a mode that is bounded by κ. So only
    a mode that is several times as large as its roots gains from cuts.
    """

    def __init__(self, n: int, sizes: Counter[int], flips: int, roots: int) -> None:
        self.n = n
        self.log_allowed = _log_allowed(n, flips)
        self.cuts = {size: size - 1 - roots for size in sorted(sizes) if 3 * roots + 8 < size < n // 2}
        self._uncut = Counter({size: modes for size, modes in sizes.items() if size not in self.cuts})
        self._modes = np.array([sizes[size] for size in self.cuts], float)
        self._m = np.array([*self.cuts.values()], float)[:, None]
        self._roots = self._uncut + Counter({roots + 1: int(self._modes.sum())})

    def _by_cuts(self, s: np.ndarray, tangent: np.ndarray) -> np.ndarray:
        """The logarithms of the terms s, with the x and ρ that are best for the terms `tangent`."""
        n = self.n
        m = self._m
        x, rho = best_x_and_rho(n, m, 2 * tangent)
        norm = 1 + rho**2 + np.sqrt((x * (1 + rho**2)) ** 2 + 4 * rho**2 * np.maximum(0, 1 - x**2))
        kappa = n * np.log(norm) - 2 * s * np.log(x) - 2 * m * np.log(rho) - 2 * _log_binomial(n, m)
        return _log_terms(n, self._uncut, s) + self._modes @ (kappa - _log_binomial(n, 2 * s))

    def excess(self, s: np.ndarray) -> float:
        """About the logarithm of this sample's part of S, over what is allowed."""
        logs = np.minimum(_log_terms(self.n, self._roots, s), self._by_cuts(s, s))
        return _log_sum(self.n, s, logs) - self.log_allowed

    def blocks(self) -> tuple[CutBlock, ...] | None:
        """Blocks that seem to keep S small enough. Those with more than an equal share of it are halved."""
        s = np.arange(1.0, min(self.n // 2, _LAST_BY_ROOTS) + 1)
        by_roots = _log_terms(self.n, self._roots, s)
        skipped = int(np.argmax(self._by_cuts(s, s) < by_roots))
        left = 0.95 - np.exp(np.minimum(by_roots[:skipped] - self.log_allowed, 0)).sum()
        edges = np.unique(np.round(np.geomspace(skipped + 1, self.n // 2 + 1, 8)))
        while left > 0 and len(edges) <= _MOST_BLOCKS:
            firsts = edges[:-1]
            counts = np.diff(edges)
            middles = firsts + (counts - 1) / 2
            ends = np.logaddexp(self._by_cuts(firsts, middles), self._by_cuts(firsts + counts - 1, middles))
            shares = np.exp(np.minimum(ends + np.log(counts / 2) - self.log_allowed, 1))
            if shares.sum() < left:
                units = (
                    np.ceil(UNIT * each.T).tolist() for each in best_x_and_rho(self.n, self._m, 2 * middles)
                )
                return tuple(
                    CutBlock(int(first), tuple(map(int, x)), tuple(map(int, rho)))
                    for first, x, rho in zip(firsts, *units)
                )
            halved = (shares > left / len(shares)) & (counts > 1)
            if not halved.any():
                break
            edges = np.union1d(edges, (firsts + counts // 2)[halved])
        return None


def _step(lemma: RandomOrders, shape: Shape) -> Step:
    return lemma.apply(Family("rank-one", shape + (2,) * lemma.flips, ()).network, "vc-factors")


@lru_cache(maxsize=4096)
def _by_roots(shape: Shape, flips: int) -> Atom:
    sizes = Counter(shape)
    guess = _largest(lambda n: _seems_enough(n, sizes, flips), 2 * sum(shape), sum(shape))

    @cache
    def prove() -> Step:
        points = _largest(lambda n: enough_patterns(n, shape, flips), guess, 1 + guess // 10**5)
        return _step(RandomOrders(points, flips), shape)

    return Atom(shape + (2,) * flips, guess, prove)


def _roots_for_first_term(n: int, sizes: Counter[int], flips: int) -> int:
    def too_few(roots: int) -> bool:
        log_moments = sum(modes * math.log(2 * min(size - 1, roots) + 1) for size, modes in sizes.items())
        return 2 * math.log(n) - log_moments > _log_allowed(n, flips)

    return bracket(too_few, 0, max(sizes))[1]


def _points_with_cuts(sizes: Counter[int], flips: int, roots: int, known: int, start: int) -> int:
    """The n from `start` down at which the later terms just fit, or `known` if that is no less. Their excess
    is convex in n, so the secant method stays above it."""

    def excess(n: int) -> float:
        return _WithCuts(n, sizes, flips, roots).excess(np.geomspace(_FIRST_TERMS[-1], n // 4, 16).round())

    points = [start + start // 16, start]
    excesses = [excess(n) for n in points]
    while excesses[-1] > 0 and points[-1] > known:
        slope = (excesses[-2] - excesses[-1]) / (points[-2] - points[-1])
        points.append(max(known, math.floor(points[-1] - excesses[-1] / slope) - 1) if slope > 0 else known)
        excesses.append(excess(points[-1]))
    return points[-1]


def _roots_and_points(sizes: Counter[int], flips: int, known: int) -> tuple[int, int]:
    """The first few terms of S decide the roots, and then the later ones decide the points."""
    roots = _roots_for_first_term(known, sizes, flips)
    if known < _FEWEST_POINTS or not _WithCuts(known, sizes, flips, roots).cuts:
        return roots, known
    n = _points_with_cuts(sizes, flips, roots, known, 2 * known)
    roots = _roots_for_first_term(n, sizes, flips)
    while n > known and (estimate := _WithCuts(n, sizes, flips, roots)).cuts:
        if estimate.excess(_FIRST_TERMS) < -0.5:
            return roots, _points_with_cuts(sizes, flips, roots, known, n)
        roots += 1 + roots // 4
    return roots, known


@lru_cache(maxsize=4096)
def _by_cuts(shape: Shape, flips: int) -> Atom:
    """As `_by_roots`, with cuts where they give more."""
    sizes = Counter(shape)
    known = _by_roots(shape, flips).points
    roots, guess = _roots_and_points(sizes, flips, known)
    if guess == known:
        return _by_roots(shape, flips)

    @cache
    def lemma(n: int) -> RandomOrders | None:
        estimate = _WithCuts(n, sizes, flips, roots)
        if not estimate.cuts or not (blocks := estimate.blocks()):
            return None
        return RandomOrders(n, flips, tuple(estimate.cuts.get(size, 0) for size in shape), blocks)

    def holds(n: int) -> bool:
        found = lemma(n)
        return found is not None and enough_patterns(n, shape, flips, found.cuts or (), found.blocks or ())

    @cache
    def prove() -> Step:
        points = _largest(lambda n: lemma(n) is not None, guess, 4 + guess // 10**5)
        if not holds(points):  # Doubles are too coarse for some 10^12 points.
            points = _largest(holds, points, 1 + points // 10**5)
        found = lemma(points) if points > known else None
        return _step(found, shape) if found else _by_roots(shape, flips).prove()

    return Atom(shape + (2,) * flips, guess, prove)


def random_atoms(shape: Shape) -> list[Atom]:
    """Atoms of random orders for modes of this shape, largest first. The last few modes become flips.

    The first has about the most points. In equal large modes a flip leaves much room to other atoms, so there
    a packing gets nearby numbers of flips to choose from too.
    """

    def with_flips(flips: int) -> Atom:
        return _by_cuts(shape[: len(shape) - flips], flips)

    flips = max(1, min(len(shape) // 2, sum(shape).bit_length() - 2))
    if shape[-flips] < shape[0]:  # Each of the smallest modes is a flip at little cost.
        flips = min(max(flips, shape.count(shape[-1])), flips + 2, len(shape) - 1)
    for change in (-1, 1):
        while (
            0 < flips + change < len(shape) and with_flips(flips + change).points > with_flips(flips).points
        ):
            flips += change
    changes = (0, -1, 1, -2, 2, 3) if shape[0] == shape[-1] > 2 else (0,)
    return [with_flips(flips + change) for change in changes if 0 < flips + change < len(shape)]
