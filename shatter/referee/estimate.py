"""About how many seconds a check will take. Nothing here can make a file valid, so a referee may skip it."""

import math
from collections import Counter
from contextlib import suppress
from fractions import Fraction
from typing import Any

from shatter.referee.certificate import Certificate
from shatter.referee.contraction import BATCH, plan_of
from shatter.referee.derivation import Derivation
from shatter.referee.fields import Invalid, sparse_vector
from shatter.referee.problem import Problem

ILL_FORMED = (Invalid, LookupError, TypeError, ValueError, AttributeError)  # the check will say what is wrong


def multiplications(problem: Problem, counts: dict[int, int]) -> int:
    """For one point's value, if each free block has so many non-zero entries, at random places."""
    network = problem.network
    (indices, steps) = plan_of(problem)
    filled = [
        counts.get(b, 0) if b in network.start else network.size(indices[c])
        for c, b in enumerate(network.blocks)
    ]
    vectors = indices[len(filled) : len(indices) - len(steps)]
    filled += [1 if problem.kind == "indices" else network.size(own) for own in vectors]
    total = 0
    for a, b in steps:
        products = filled[a] * filled[b] // network.size(set(indices[a]) & set(indices[b])) + 1
        filled.append(min(products, network.size(indices[len(filled)])))
        total += products
    return total


def pass_seconds(problem: Problem, products: int, bits: int, given_bits: int) -> Fraction:
    """For so many products on each point, of numbers of `bits` by numbers of `given_bits`."""
    each = 100 + bits * (given_bits + 60) // 1000 + 1500 // min(problem.k, BATCH)
    return Fraction(problem.k * products * each, 10**9)


def rank_seconds(problem: Problem, products: int, rows: int, columns: int, blocks: int = 1) -> Fraction:
    dense = multiplications(
        problem, {b: math.prod(shape) for b, shape in problem.network.block_shape.items()}
    )
    elimination = Fraction(rows * columns * (3 * rows + 400 * blocks), 10**9 * blocks**2)
    return pass_seconds(problem, 2 * products + min(dense, 20 * products), 0, 0) + elimination


def evaluation_seconds(problem: Problem, leaf: Any, m: int) -> Fraction:
    """For a box, rank or ball with m free points."""
    network = problem.network
    theta = sparse_vector(leaf["theta"], problem.network.N)
    products = multiplications(problem, Counter(network.entry(j)[0] for j, x in theta.items() if x))
    given = max(map(abs, theta.values()), default=0).bit_length()
    bits = network.v * given
    if problem.kind != "indices":
        bits += sum(max(map(abs, vector.numerators)).bit_length() for vector in problem.rows[-1])
    exact = pass_seconds(problem, products, bits // 2, max(given, bits // network.v))
    if leaf["rule"] == "box":
        moves = leaf["moves"]["values"]
        words = max(map(abs, moves), default=0).bit_length() // 30 + 1
        return 4 * exact + Fraction(len(moves) * min(problem.k, 20 * BATCH) * words**2, 10**8)
    if leaf["rule"] == "rank":
        blocks = len(set(leaf.get("row_blocks", ()))) or 1
        return exact + (rank_seconds(problem, products, m, len(leaf["columns"]), blocks) if m else 0)
    precision = leaf["precision"] + 0
    return pass_seconds(problem, products * (40 if m else 16), precision, precision) + Fraction(m**3, 10**6)


def products_seconds(k: int, patterns: int) -> Fraction:
    """For lists with so many patterns in all. A list from which two are taken counts once."""
    return Fraction(2**k * patterns, 5 * 10**10)


def certificate_seconds(certificate: Certificate) -> Fraction:
    """Of leaves that evaluate the network, only some are looked at: each that is, stands for those after
    it."""
    problem = certificate.problem
    total = Fraction(0)
    latest = dict[str, Fraction]()
    seen = Counter[str]()
    for _, leaf, fixed in certificate.leaves():
        with suppress(*ILL_FORMED):
            rule = leaf["rule"]
            if rule == "product":
                total += products_seconds(problem.k, sum(map(len, leaf["realisers"])))
            elif rule == "orders":
                total += products_seconds(
                    problem.k, problem.k * sum((min(m, problem.k) + 1) // 2 for m in leaf["degrees"])
                )
            elif rule in ("box", "rank", "ball"):
                if seen[rule] < 5 or seen[rule] % 50 == 0:
                    latest[rule] = evaluation_seconds(problem, leaf, problem.k - len(fixed))
                seen[rule] += 1
                total += latest[rule]
    return total


def derivation_seconds(derivation: Derivation) -> Fraction:
    total = Fraction(0)
    for step in derivation.steps:
        with suppress(*ILL_FORMED):
            if step.given["lemma"] == "point-set":
                total += certificate_seconds(Certificate(step.given["certificate"]))
            elif (
                step.given["lemma"] == "jacobian-rank" and 0 < (rows := step.given["rows"]) <= step.network.N
            ):
                problem = Problem(step.network, "factors", [None] * min(rows, 10**6))
                products = multiplications(
                    problem, {b: math.prod(s) for b, s in step.network.block_shape.items()}
                )
                total += rank_seconds(problem, products, rows, step.network.N)
    return total
