"""Linear and parity dependences among points, and the identities that they give. No search is needed."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from shatter.certificates.vector_tables import first_equal, number_keys
from shatter.checker import modular_rank
from shatter.checker.certificate import Path
from shatter.checker.merging import merge_cores
from shatter.checker.parity import dependences
from shatter.checker.residues import Residues, point_residues, primes, product, reduce, residues_of
from shatter.checker.rules.identity import Identity, gram_matrix
from shatter.model.arithmetic import clear_denominators
from shatter.model.network import Network
from shatter.model.points import Points, numbered_as_seen
from shatter.model.polling import poll
from shatter.model.vector import Vector
from shatter.networks.graph import independent_parts
from shatter.numerics.dense_doubles import values_at
from shatter.numerics.linear import echelon_support, null_vector, primitive

Refutation = tuple[Path, Identity]
"""Signs for a few points, and an identity that shows them impossible."""

_MOST_POINTS, _MOST_FINGERPRINTS = 2000, 3 * 10**8  # searched for a dependence; their square times the modes
_MOST_EXPANDED = 10_000  # parameters, past which the checker could not expand a value


def zero_refutations(network: Network, points: Points) -> list[Refutation]:
    """A point whose value is always 0 has neither strict sign at a zero threshold. Both are refuted for the
    first one. It is a zero point, or one that fixed or tied cores cannot see, as a random θ suggests."""
    blank: Any = np.zeros(len(points), bool)
    if points.kind != "indices":
        blank = points.over_blocks(np.logical_and, points.numbers == 0).any(axis=1)
    if not network.is_plain and not blank.any() and network.parameters <= _MOST_EXPANDED:
        at = np.arange(network.parameters)
        theta = Vector(at, np.random.default_rng(0).integers(1, 2000, len(at)) / 1024)
        blank = values_at(network, points, theta) == 0
    rows = [row for row in np.flatnonzero(blank).tolist() if not points.thresholds[row]]
    return [(((row, sign),), Identity(((1, (row,)),))) for row in rows[:1] for sign in (-1, 1)]


def _fingerprints(points: Points, prime: int) -> Residues:
    """The values of random rank-one tensors on the points, modulo the prime, with a column for each point.

    Columns that are independent belong to independent points, and as a rule the converse holds.
    """
    rng, numbers = np.random.default_rng(0), point_residues(points, prime)
    values = np.ones((min(len(points), math.prod(points.shape)) + 2, len(points)))
    for span in points.spans:
        poll()
        vectors = residues_of(rng.integers(prime, size=(len(values), span.stop - span.start)), prime)
        reduce(np.multiply(values, product(vectors, numbers[:, span].T, prime), out=values), prime)
    return values


def _dependence(points: Points) -> dict[int, int] | None:
    """Integers λ with Σ λ_i X_i = 0, on as few points as the first few dependences allow. Distinct indices
    have none."""
    if points.kind == "indices":
        return None
    # One more point than the space has dimensions is dependent; a few more offer a shorter circuit.
    most = min(
        math.prod(points.shape) + 200, math.isqrt(_MOST_FINGERPRINTS // len(points.spans)), _MOST_POINTS
    )
    points = points.take(range(most)) if len(points) > most else points
    denominators = {1} if points.in_doubles else {value.denominator for value in points.distinct[0]}
    prime = next(p for p in primes() if all(denominator % p for denominator in denominators))
    values = _fingerprints(points, prime)
    if len(modular_rank.pivots(values.copy(), prime).rows) == len(points):
        return None
    echelon = list(map(set, echelon_support(values.astype(np.int64).tolist(), exact=False, prime=prime)))
    pivots = list(map(min, echelon))
    others = sorted(set(range(len(points))) - set(pivots))
    circuits = ([*(pivot for pivot, row in zip(pivots, echelon) if c in row), c] for c in others)
    for circuit in sorted(circuits, key=len):
        if vector := null_vector(gram_matrix(own := points.take(circuit))):
            weights, _ = clear_denominators(x * scale for x, scale in zip(vector, own.integral.scales))
            return {i: weight for i, weight in zip(circuit, primitive(weights)) if weight}
    return None


def _against(points: Points, weights: dict[int, int]) -> Refutation:
    """Dependent points cannot take the signs of their dependence, whatever the network and thresholds."""
    # Σ λ_i F_i = −Σ λ_i t_i, so of λ and −λ, the one that makes this at most 0 is impossible.
    constant = Fraction(sum(weight * points.thresholds[i] for i, weight in weights.items()))
    side = -1 if constant < 0 else 1
    path = tuple((i, side if weight > 0 else -side) for i, weight in weights.items())
    terms = [(abs(weight) * constant.denominator, (i,)) for i, weight in weights.items()]
    return path, Identity((*terms, *([(abs(constant.numerator), ())] if constant else [])))


def repeat_refutation(points: Points) -> Refutation | None:
    """For the first point that repeats an earlier one."""
    first = first_equal(number_keys(points))
    repeats = np.flatnonzero(first != np.arange(len(first))).tolist()
    return _against(points, {int(first[repeats[0]]): 1, repeats[0]: -1}) if repeats else None


def first_copies(points: Points) -> np.ndarray:
    """For each point, the first one that has the same value under all cores because it repeats it."""
    levels = np.array(numbered_as_seen(points.thresholds), np.uint64)
    return first_equal(np.column_stack([first_equal(number_keys(points)).astype(np.uint64), levels]))


def clash_refutation(first: np.ndarray, signs: np.ndarray) -> Refutation | None:
    """For the first point whose sign differs from that of its copy in `first`, from `first_copies`."""
    for row in np.flatnonzero(signs != signs[first])[:1].tolist():
        pair = int(first[row]), row
        return tuple((i, int(signs[i])) for i in pair), Identity(tuple((1, (i,)) for i in pair))
    return None


def linear_refutation(points: Points) -> Refutation | None:
    """For any dependence among factors or dense points."""
    return _against(points, weights) if (weights := _dependence(points)) else None


def _even_sets(
    network: Network, points: Points, rows: Sequence[int], signs: np.ndarray | None = None
) -> Iterator[tuple[list[int], int, Identity]]:
    """Sets of points that meet every share of every part evenly, with the sign that their product has.
    Given `signs`, only a set on which those have the other product."""
    groups = independent_parts(network)
    if points.has_thresholds or points.kind == "dense" or not max(groups) or not len(rows):
        return
    parts, shares, row_weights = merge_cores(network, points.take(rows), groups)
    vectors: Iterable[set[Any]] = (parts.layout.flips(shares, n) for n in range(len(rows)))
    if signs is not None:
        # One more place marks the points that need a negative share. A broken set leaves that place alone.
        needs = (signs[row] > 0 if weight < 0 else signs[row] < 0 for row, weight in zip(rows, row_weights))
        marked = (vector | {"negative"} if need else vector for vector, need in zip(vectors, needs))
        vectors = itertools.chain(marked, [{"negative"}])
    for found in itertools.islice(dependences(vectors), 0 if signs is None else len(rows), None):
        if found:
            used = sorted(row for n, row in enumerate(rows) if found >> n & 1)
            merged, own, weights = merge_cores(network, points.take(used), groups)
            weight = Fraction(math.prod(weights))
            factors = [merged.layout.positions(g, {g: x}, len(x)) for g, x in enumerate(own.rows.T)]
            half = tuple(np.sort(factors, axis=None)[::2].tolist())
            term = (abs(weight.numerator) * weight.denominator, tuple(used))
            yield used, 1 if weight > 0 else -1, Identity((term,), (((weight.numerator, half),),), groups)


def parity_refutation(network: Network, points: Points) -> Refutation | None:
    """If the network falls into parts, the product of the F_i over an even set is a multiple of a square."""
    for used, sign, identity in _even_sets(network, points, range(len(points))):
        return (*((i, 1) for i in used[:-1]), (used[-1], -sign)), identity
    return None


def parity_identity(network: Network, points: Points, signs: np.ndarray) -> Identity | None:
    """A parity identity that these fixed signs break."""
    for used, sign, identity in _even_sets(network, points, np.flatnonzero(signs).tolist(), signs):
        if math.prod(signs[used].tolist()) != sign:
            return identity
    return None
