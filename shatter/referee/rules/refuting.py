"""Leaves that rule out all their patterns (certificate.md, from "Identity" to "Square")."""

import math
import operator
from collections import defaultdict
from collections.abc import Hashable
from fractions import Fraction
from itertools import combinations, product
from typing import Any

from shatter.referee.arithmetic import Polynomial, terms_of
from shatter.referee.contraction import values_at
from shatter.referee.fields import (
    afford,
    distinct,
    increasing,
    integer,
    integers,
    items,
    keys,
    need,
    place,
    places,
)
from shatter.referee.problem import Network, Problem
from shatter.referee.rules.realising import Signs


def indices_of_groups(network: Network, groups: Any) -> list[set[int]]:
    """The indices that lie on the cores of each group."""
    count = len(set(integers(groups, len(network.cores))))
    held: list[set[int]] = [set() for _ in range(count)]
    for core, g in zip(network.cores, places(groups, count)):
        held[g].update(core)
    return held


def divisor(problem: Problem, i: int, mode: int) -> Fraction:
    """The first non-zero number of the point's vector in this mode, or 1."""
    if problem.kind == "indices":
        return Fraction(1)
    numerators, denominator = problem.rows[i][mode]
    return next((Fraction(x, denominator) for x in numerators if x), Fraction(1))


def weight(problem: Problem, i: int) -> Any:
    return math.prod(divisor(problem, i, mode) for mode in range(len(problem.network.output)))


def share(problem: Problem, i: int, indices: set[int]) -> Hashable:
    """The point's directions in the modes that are among these indices."""
    row = problem.rows[i]
    modes = sorted(problem.network.mode[n] for n in indices if n in problem.network.mode)
    if problem.kind == "indices":
        return tuple(row[m] for m in modes)
    return tuple(tuple(x / (row[m].denominator * divisor(problem, i, m)) for x in row[m][0]) for m in modes)


def merged(problem: Problem, groups: Any, points: list[int]) -> Problem:
    """The network with one free core for each group, and these points as entries of it.

    Contracting a group with each of its shares gives one value of that core, whatever theta is.
    """
    network = problem.network
    held = indices_of_groups(problem.network, groups)
    shared = {n for n, cores in enumerate(network.holders) if len({groups[c] for c in cores}) > 1}
    need(problem.kind != "dense", "dense points have no shares")
    need(problem.kind == "indices" or shared.isdisjoint(network.output), "a mode lies in two groups")
    sizes = list(network.sizes)
    cores = []
    columns = []
    for indices in held:
        numbers: dict[Hashable, int] = {}
        columns.append([numbers.setdefault(share(problem, i, indices), len(numbers)) for i in points])
        cores.append([len(sizes), *sorted(n for n in indices & shared if n not in network.mode)])
        sizes.append(len(numbers))
    return Problem(Network(cores, [core[0] for core in cores], sizes), "indices", list(zip(*columns)))


def written_out(problem: Problem, i: int) -> Any:
    """<W, X_i> as a polynomial in theta."""
    network = problem.network
    theta = {}
    own = dict(zip(network.output, problem.rows[i])) if problem.kind == "indices" else {}
    for core, block in zip(network.cores, network.blocks):
        if block in network.start:
            afford(Fraction(network.size(n for n in core if n not in own), 10**5))
            for at in product(*([own[n]] if n in own else range(network.sizes[n]) for n in core)):
                j = network.position(block, at)
                theta[j] = Polynomial([((j,), 1)])
    value = values_at(problem, theta, [i])[0]
    return value if problem.scale(i) == 1 else value * Fraction(1, problem.scale(i))


def cancels(problem: Problem, combination: dict[int, Fraction]) -> bool:
    """Whether the tensor Y = sum of c X_i is zero."""
    rows = problem.rows
    if problem.kind == "indices":
        total: dict[tuple, Fraction] = defaultdict(Fraction)
        for i, c in combination.items():
            total[tuple(rows[i])] += c
        return not any(total.values())
    scaled = {i: c / math.prod(vector.denominator for vector in rows[i]) for i, c in combination.items()}
    common = math.lcm(*(c.denominator for c in scaled.values()))
    whole = {i: int(c * common) for i, c in scaled.items()}
    if problem.kind == "dense":
        entries = zip(*(rows[i][0].numerators for i in whole))
        return not any(sum(map(operator.mul, whole.values(), entry)) for entry in entries)

    def inner(i: int, j: int) -> int:
        return math.prod(sum(map(operator.mul, x.numerators, y.numerators)) for x, y in zip(rows[i], rows[j]))

    afford(len(whole) ** 2 * (sum(problem.network.shape) * 1e-7 + len(problem.network.shape) * 1e-6))
    return not sum(a * sum(b * inner(i, j) for j, b in whole.items()) for i, a in whole.items())  # <Y, Y>


def read_terms(terms: Any, count: int) -> list[tuple[int, list[int]]]:
    pairs = [items(term, 2) for term in items(terms)]
    return [(integers([c])[0], places(factors, count)) for c, factors in pairs]


def identity_rule(problem: Problem, leaf: Any, fixed: Signs) -> int:
    """A sum that any realiser would make positive is the zero polynomial."""
    keys(leaf, "rule terms squares", "groups")
    terms = read_terms(leaf["terms"], problem.k)
    squares = items(leaf["squares"])
    points = sorted({i for _, factors in terms for i in factors})
    need(
        all(c >= 0 for c, _ in terms) and any(c for c, _ in terms), "coefficients must be >= 0, and not all 0"
    )
    need(points and all(i in fixed for i in points), "the terms need points, and only fixed ones")
    settled = 2 ** (problem.k - len(fixed))
    t = problem.thresholds

    if not squares and "groups" not in leaf and all(len(factors) < 2 for _, factors in terms):
        combination = dict.fromkeys(points, Fraction(0))
        for c, factors in terms:
            for i in factors:
                combination[i] += c * fixed[i]
        constant = sum(c for c, factors in terms if not factors) - sum(
            c * t[i] for i, c in combination.items()
        )
        if constant == 0 and cancels(problem, combination):
            return settled
        need(not problem.network.plain, "the sum is not zero")

    if "groups" in leaf:
        small = merged(problem, leaf["groups"], points)
        values = [written_out(small, n) * weight(problem, i) for n, i in enumerate(points)]
        N = small.network.N
    else:
        values = [written_out(problem, i) for i in points]
        N = problem.network.N
    signed = {i: (value + -t[i]) * fixed[i] for i, value in zip(points, values)}
    summands = [math.prod((signed[i] for i in factors), start=c) for c, factors in terms]
    for square in squares:
        root = Polynomial((variables, c) for c, variables in read_terms(square, N))
        summands.append(root * root)
    need(not Polynomial(term for summand in summands for term in terms_of(summand)), "the sum is not zero")
    return settled


def cut_of(problem: Problem, groups: Any) -> tuple[list[set[int]], int]:
    """The indices on each side of a cut, and its width rho."""
    need(not any(problem.thresholds) and problem.kind != "dense", "a cut needs products and zero thresholds")
    held = indices_of_groups(problem.network, groups)
    need(len(held) == 2, "a cut needs two groups")
    need(held[0].isdisjoint(held[1].intersection(problem.network.output)), "a mode lies in both groups")
    return held, problem.network.size(held[0] & held[1])


def span_rule(problem: Problem, leaf: Any, fixed: Signs) -> int:
    """F_i = w_i <a, b> in R^rho. Any rho + 1 vectors a have a relation, which forbids a pair of patterns."""
    keys(leaf, "rule groups lines")
    held, rho = cut_of(problem, leaf["groups"])
    need(rho < 64, "there are too few lines")
    lines = [places(line, problem.k, rho + 1) for line in items(leaf["lines"], 2**rho)]
    patterns = set()
    for line in lines:
        need(all(i in fixed for i in line), "a point of a line is not fixed")
        need(len({share(problem, i, held[1]) for i in line}) == 1, "a line has two shares of group 1")
        signs = [fixed[i] * weight(problem, i) > 0 for i in line]
        patterns.add(tuple(sign == signs[0] for sign in signs))
    for position in zip(*lines):
        need(len({share(problem, i, held[0]) for i in position}) == 1, "a position has two shares of group 0")
    need(len(patterns) == len(lines), "two lines have equal or opposite patterns")
    return 2 ** (problem.k - len(fixed))


def replay(clauses: list[set[int]], resolutions: Any) -> None:
    """Each new clause is true wherever the earlier ones are, and the last, which is empty, is never true."""
    for resolution in items(resolutions):
        afford(0)
        clause, hints = items(resolution, 2)
        need(all(distinct([abs(literal) for literal in integers(clause)])), "a literal is 0")
        need(places(hints, len(clauses)), "a resolution has no hints")
        false = set(clause)
        for hint in hints[:-1]:
            forced = clauses[hint] - false
            need(len(forced) == 1, "a hint does not force one literal")
            false.add(-forced.pop())
        need(clauses[hints[-1]] <= false, "the last hint is not false")
        clauses.append(set(clause))
    need(resolutions and not clauses[-1], "the resolutions do not end with the empty clause")


def orientation_rule(problem: Problem, leaf: Any, fixed: Signs) -> int:
    """The determinants of generic vectors a in R^rho have signs, but no signs fit all these identities."""
    keys(leaf, "rule groups lines exchanges resolutions")
    held, rho = cut_of(problem, leaf["groups"])
    lines = [places(line, problem.k, rho + 1) for line in items(leaf["lines"])]
    points = dict.fromkeys(i for line in lines for i in line)
    need(points and all(i in fixed for i in points), "the leaf needs lines, of fixed points only")
    afford(Fraction((len(lines) + len(items(leaf["exchanges"]))) * rho**3, 10**7))
    numbers: dict[Hashable, int] = {}
    a = {i: numbers.setdefault(share(problem, i, held[0]), len(numbers)) for i in points}
    b = {i: share(problem, i, held[1]) for i in points}
    sign = {i: 1 if fixed[i] * weight(problem, i) > 0 else -1 for i in points}
    variables: dict[frozenset[int], int] = {}
    clauses: list[set[int]] = []

    def det(vectors: list[int]) -> int:
        swaps = sum(1 for u, v in combinations(vectors, 2) if u > v)
        return (-1) ** swaps * variables.setdefault(frozenset(vectors), len(variables) + 1)

    for line in lines:
        need(all(b[i] == b[line[0]] for i in line), "a line has two shares of group 1")
        distinct([a[i] for i in line])
        terms = [(-1) ** t * sign[i] * det([a[j] for j in line if j != i]) for t, i in enumerate(line)]
        clauses += [{side * term for term in terms} for side in (1, -1)]
    for exchange in leaf["exchanges"]:
        need(rho >= 2, "an exchange needs a cut of width 2 or more")
        *first, p, q, r, s = (integer(u, 0) for u in distinct(integers(exchange, rho + 2)))
        d = [det([*first, *last]) for last in ([p, q], [r, s], [p, r], [q, s], [p, s], [q, r])]
        for c, x, y, z in product((1, -1), repeat=4):
            clauses.append({x * d[0], c * x * d[1], y * d[2], -c * y * d[3], z * d[4], c * z * d[5]})
    replay(clauses, leaf["resolutions"])
    return 2 ** (problem.k - len(fixed))


def subdivision_rule(problem: Problem, leaf: Any, fixed: Signs) -> int:
    """W is linear in each core, so on a cell it is a sum of its values at the corners, times numbers >= 0.

    A cell is held as the list of the s_i <W, X_i> at each of its corners.
    """
    keys(leaf, "rule rows cuts weights")
    network = problem.network
    rows = increasing(places(leaf["rows"], problem.k))
    need(network.plain, "a subdivision needs a plain network")
    need(rows and all(i in fixed for i in rows), "a subdivision needs points, and only fixed ones")
    generators: list[list[tuple[int, int]]] = []  # each is a position in theta and a sign
    for c, core in enumerate(network.cores):
        afford(Fraction(network.size(core) * math.prod(len(own) for own in generators) * len(rows), 10**4))
        own = range(network.start[c], network.start[c] + network.size(core))
        generators.append([(j, 1) for j in own] + [(j, -1) for j in reversed(own if c == 0 else own[1:])])
    whole = {}
    for corner in product(*(range(len(own)) for own in generators)):
        values = values_at(problem, dict(own[g] for own, g in zip(generators, corner)), rows)
        whole[corner] = [Fraction(fixed[i] * x, problem.scale(i)) for i, x in zip(rows, values)]
    common = math.lcm(*(problem.scale(i) for i in rows))
    waiting = [{corner: [int(x * common) for x in values] for corner, values in whole.items()}]
    all_weights = items(leaf["weights"])[::-1]
    for cut in items(leaf["cuts"]):
        afford(0)
        need(waiting, "there are too many cuts")
        cell = waiting.pop()
        if items(cut):
            c, g, h, a, b = integers(cut, 5)
            distinct(places([g, h], len(generators[place(c, len(generators))])))
            need(a >= 1 and b >= 1, "a cut needs positive multiples")
            first = dict(cell)
            second = dict(cell)
            for corner in (corner for corner in cell if corner[c] == g):
                other = (*corner[:c], h, *corner[c + 1 :])
                first[corner] = second[other] = [a * x + b * y for x, y in zip(cell[corner], cell[other])]
            waiting += [second, first]
        else:
            need(all_weights, "a cell has no weights")
            weights = integers(all_weights.pop(), len(rows))
            need(min(weights) >= 0 and any(weights), "weights must be >= 0, and not all 0")
            level = sum(w * fixed[i] * problem.thresholds[i] for w, i in zip(weights, rows))
            highest = max(sum(map(operator.mul, weights, values)) for values in cell.values())
            need(highest <= 0 <= level, "the weights do not refute their cell")
    need(not waiting and not all_weights, "cells or weights are left over")
    return 2 ** (problem.k - len(fixed))


def square_rule(problem: Problem, leaf: Any, fixed: Signs) -> int:
    """The paired cores make two copies of one sum, so <W, X_i> is a sum of squares with weights >= 0."""
    keys(leaf, "rule point pairs")
    network = problem.network
    i = place(leaf["point"], problem.k)
    need(
        fixed.get(i) == -1 and problem.thresholds[i] <= 0, "the point must be negative, with a threshold <= 0"
    )
    pairs = [places(pair, len(network.cores), 2) for pair in items(leaf["pairs"])]
    paired = set(distinct([c for pair in pairs for c in pair]))
    need(all(network.blocks[a] == network.blocks[b] for a, b in pairs), "a pair reads two blocks")
    for c, block in enumerate(network.blocks):
        if c not in paired:
            need(block in network.constants, "a core in no pair is not constant")
            need(min(network.constants[block].numerators) >= 0, "a core in no pair has a negative entry")
            pairs.append([c, c])
    links = {link for a, b in pairs for link in zip(network.cores[a], network.cores[b])}
    links = {(x, y) for x, y in links if network.sizes[x] > 1 or x in network.mode or y in network.mode}
    ends = [n for link in links for n in set(link)]
    need(len(set(ends)) == len(ends), "an index is in two links")
    row = problem.rows[i]
    for x, y in links:
        need((x in network.mode) == (y in network.mode), "a link joins a mode to a bond")
        if x in network.mode and x != y:
            need(
                problem.kind != "dense" and row[network.mode[x]] == row[network.mode[y]],
                "linked modes differ",
            )
        elif x in network.mode and problem.kind != "indices":
            vector = row[0 if problem.kind == "dense" else network.mode[x]]
            need(min(vector.numerators) >= 0, "the point has a negative weight")
    return 2 ** (problem.k - len(fixed))
