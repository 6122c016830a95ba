"""Cores for one pattern, read off a certificate."""

import math
from collections import deque

import numpy as np

from shatter.inputs.core_values import Cores
from shatter.trusted.certificate import Box, Certificate, Leaf, Open, Product
from shatter.trusted.checker import signs_of, walk
from shatter.trusted.errors import InvalidCertificate
from shatter.trusted.exact import Evaluator
from shatter.trusted.product import part_signs, pattern_bits, reached_patterns
from shatter.trusted.sparse import Vector
from shatter.trusted.symmetry import flip_vector, parity_dependencies

Flips = set[tuple[int, int]]


def _flips_to_pins(certificate: Certificate, pattern: np.ndarray) -> Flips:
    """Flips that bring the pattern to the pinned signs: a linear system over GF(2), one column per flip."""
    negated: dict[tuple[int, int], set[int]] = {}
    for point, _ in certificate.pinned:
        for flip in flip_vector(certificate.points, point):
            negated.setdefault(flip, set()).add(point)
    wrong = {point for point, sign in certificate.pinned if pattern[point] != sign}
    *_, used = parity_dependencies([*negated.values(), wrong])
    return {flip for number, flip in enumerate(negated) if used and number in used}


def leaf_for(certificate: Certificate, pattern: np.ndarray) -> tuple[Leaf, np.ndarray, np.ndarray, Flips]:
    """The leaf that covers the pattern, its fixed signs, the pattern as that leaf sees it, and the flips."""
    points, flips = certificate.points, _flips_to_pins(certificate, pattern)
    odd = [len(flip_vector(points, row) & flips) % 2 for row in range(len(points))] if flips else 0
    seen = np.where(odd, -pattern, pattern)
    for path, leaf in walk(points, certificate.pinned, certificate.tree):
        if all(seen[point] == sign for point, sign in reversed(path)):
            return leaf, signs_of(path, len(points)), seen, flips
    raise AssertionError("the leaves of a tree cover every pattern")


def _flipped(cores: Cores, flips: Flips, kind: str) -> Cores:
    network, at, values = cores.network, cores.theta.at, cores.theta.values.astype(object)
    for mode, value in flips:
        core = network.carriers[mode]
        inside = np.arange(*np.searchsorted(at, network.offsets[core : core + 2]))
        if kind == "indices":
            shape, axis = network.core_shapes[core], network.cores[core].index(network.output[mode])
            inside = inside[
                (at[inside] - network.offsets[core]) // math.prod(shape[axis + 1 :]) % shape[axis] == value
            ]
        values[inside] *= -1
    return Cores(network, Vector(at, values), cores.denominator)


def _corner(evaluator: Evaluator, box: Box, sigma: np.ndarray, pattern: np.ndarray) -> Cores:
    """θ + εBσ. A tight box holds for all small ε, so ε shrinks until exact evaluation gives the pattern."""
    column, position = np.divmod(box.moves.at, evaluator.network.parameters)
    at, move = np.concatenate([box.theta.at, position]), box.moves.values.astype(object) * sigma[column]
    for bits in (0, 1, 2, 3, 4, 6, *(8 << n for n in range(12))):
        theta = Vector.summing(at, np.concatenate([box.theta.values.astype(object) << bits, move]))
        if (evaluator.signs(theta, box.denominator << bits) == pattern).all():
            return Cores(evaluator.network, theta, box.denominator << bits)
    raise InvalidCertificate("the box does not give this pattern")


def _product_cores(certificate: Certificate, product: Product, pattern: np.ndarray) -> Cores | None:
    """Go back through the parts, each time taking a realiser whose removal leaves a reached pattern."""
    network, order = certificate.network, np.arange(len(pattern))
    signs = part_signs(network, certificate.points, product)
    parts = [[pattern_bits(found, order) for found in part] for part in signs]
    left, chosen = pattern.copy(), {}
    for part, reached in reversed(list(zip(range(len(parts)), reached_patterns(0, parts, len(pattern))))):
        rests = [pattern_bits(left, order) ^ bits for bits in parts[part]]
        choice = next((n for n, rest in enumerate(rests) if int(reached[rest >> 6]) >> (rest & 63) & 1), None)
        if choice is None:
            return None
        left, chosen[part] = left * signs[part][choice], iter(product.realisers[part][choice])
    theta = np.array(
        [next(chosen[g]) for g, n in zip(product.groups, np.diff(network.offsets)) for _ in range(n)], object
    )
    theta[: network.offsets[1]] *= int(left[0])
    return Cores(network, Vector.of(theta))


def open_pattern(certificate: Certificate) -> np.ndarray:
    """A pattern that an undecided certificate does not cover. A sign of 0 may be either."""
    points, k = certificate.points, len(certificate.points)
    for path, leaf in walk(points, certificate.pinned, certificate.tree):
        signs = signs_of(path, k)
        if isinstance(leaf, Open):
            return signs
        if isinstance(leaf, Product):
            # The product's patterns are bits of the free points, lowest first, as in the checker.
            order, free = np.argsort(signs != 0, kind="stable"), k - len(path)
            parts = [
                [pattern_bits(s, order) for s in part]
                for part in part_signs(certificate.network, points, leaf)
            ]
            (words,) = deque(reached_patterns(pattern_bits(signs, order), parts, k), maxlen=1)
            word = int(np.argmax(~words != 0))
            missing = 64 * word + (int(words[word]) + 1 & ~int(words[word])).bit_length() - 1
            if missing < 1 << min(free, k - 1):
                signs[order[:free]] = [-1 if missing >> bit & 1 else 1 for bit in range(free)]
                return signs
    raise InvalidCertificate("the certificate leaves no pattern open")


def realiser(certificate: Certificate, pattern: np.ndarray) -> Cores | None:
    """Exact cores with these signs, confirmed by exact evaluation; None if the certificate has none."""
    leaf, fixed, seen, flips = leaf_for(certificate, pattern)
    evaluator = Evaluator(certificate.network, certificate.points)
    cores = None
    if isinstance(leaf, Box):
        cores = _corner(evaluator, leaf, seen[fixed == 0].astype(object), seen)
    elif isinstance(leaf, Product):
        cores = _product_cores(certificate, leaf, seen)
    if cores is not None:
        cores = _flipped(cores, flips, certificate.points.kind)
        if (evaluator.signs(cores.theta, cores.denominator) != pattern).any():
            raise InvalidCertificate("the certificate does not give this pattern")
    return cores
