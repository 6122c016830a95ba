"""Leaves that realise all their patterns (certificate.md, "Box", "Rank" and "Ball").

Each rule takes the problem, the leaf, and the sign of each fixed point. It returns how many patterns it
settles.
"""

import decimal
import math
import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

from shatter.referee.arithmetic import (
    Ball,
    Polynomial,
    as_ball,
    matrix_product,
    rank_modulo,
    rounding_up,
    terms_of,
)
from shatter.referee.contraction import Theta, evaluate, jacobian_modulo, plan_of, values_at
from shatter.referee.fields import (
    NotConfirmed,
    afford,
    increasing,
    integer,
    keys,
    need,
    places,
    sparse_vector,
)
from shatter.referee.problem import Problem, Vector

Signs = dict[int, int]


def free_points(problem: Problem, fixed: Signs) -> list[int]:
    return [i for i in range(problem.k) if i not in fixed]


def read_theta(problem: Problem, leaf: Any) -> tuple[int, Theta]:
    """q, and the integers q theta."""
    return integer(leaf["denominator"], 1), sparse_vector(leaf["theta"], problem.network.N)


def remainders(problem: Problem, theta: Theta, rho: Theta) -> list[int]:
    """R_i, which bounds the terms of second and higher order when each theta_j moves by at most rho_j.

    With absolute values everywhere no monomial gets smaller, and those terms are what the first two leave.
    """
    everyone = range(problem.k)
    size = {j: abs(x) for j, x in theta.items()}
    far = values_at(problem, {j: size.get(j, 0) + rho.get(j, 0) for j in size | rho}, everyone, given=abs)
    for batch in evaluate(problem, size, everyone, slopes=True, given=abs):
        move = [rho.get(j, 0) for j in batch.positions]
        for i, value, row in zip(batch.points, batch.values, batch.slopes):
            far[i] -= value + sum(map(operator.mul, row, move))
    return far


def box_rule(problem: Problem, leaf: Any, fixed: Signs) -> int:
    """theta + B sigma gives the free points the signs sigma, because A = J B outweighs all else.

    If every free F_i is 0, the box is tight: B may be made as small as we like, and only first order counts.
    """
    keys(leaf, "rule denominator theta moves")
    (q, theta) = read_theta(problem, leaf)
    N = problem.network.N
    column_of = {i: c for c, i in enumerate(free_points(problem, fixed))}
    B: dict[int, dict[int, int]] = defaultdict(dict)  # by rows
    for position, x in sparse_vector(leaf["moves"], len(column_of) * N).items():
        B[position % N][position // N] = x
    rho = {j: sum(map(abs, row.values())) for j, row in B.items()}

    batches = list(evaluate(problem, theta, range(problem.k), slopes=bool(column_of)))
    F = [x - problem.level(i, q) for batch in batches for i, x in zip(batch.points, batch.values)]
    tight = not any(F[i] for i in column_of)
    R = [0] * problem.k if tight else remainders(problem, theta, rho)

    def holds(i: int, own: int, total: int) -> bool:
        """`own` is A[i, c(i)], and `total` is at least the sum of the sizes in row i of A."""
        if i in fixed:
            return fixed[i] * F[i] > (0 if tight else total + R[i])
        return own - (total - abs(own)) > abs(F[i]) + R[i]

    for batch in batches:
        moves = [B.get(j, {}) for j in batch.positions]
        columns = list(set().union(*moves))
        reach = sum(rho.get(j, 0) for j in batch.positions)
        number = {c: n for n, c in enumerate(columns)}
        # For speed, each row of J is cut to its leading bits, and gets more while its inequality is in doubt.
        # Dropping `cut` bits moves each entry by less than 2^cut, and the row of A by `reach` times that in
        # all.
        doubtful = dict(zip(batch.points, batch.slopes))
        bits = 30
        while doubtful:
            cuts = {
                i: max(max(max(J), -min(J)).bit_length() - bits, 0) if J else 0 for i, J in doubtful.items()
            }
            leading = [[x >> cut for x in doubtful[i]] if cut else doubtful[i] for i, cut in cuts.items()]
            for (i, cut), A in zip(cuts.items(), matrix_product(leading, moves, columns)):
                own = A[number[column_of[i]]] << cut if column_of.get(i) in number else 0
                total = sum(map(abs, A)) << cut
                error = reach << cut if cut else 0
                if holds(i, own, total + error):
                    del doubtful[i]
                else:
                    need(holds(i, own, total - error), f"the inequality of point {i} fails")
            bits *= 2
    return 2 ** len(column_of)


def without_common_factor(vector: Vector) -> Vector:
    common = math.gcd(*vector.numerators)
    return Vector(tuple(n // common for n in vector.numerators), 1) if common > 1 else vector


def rank_in_blocks(problem: Problem, leaf: Any, theta: Theta, free: Sequence[int], p: int) -> int:
    """The sum of the ranks of the diagonal blocks. J has at least that rank, being zero above them."""
    need(problem.network.plain, "a rank in blocks needs a plain network")
    row_blocks = places(leaf.get("row_blocks"), len(free), len(free))
    column_blocks = places(leaf.get("column_blocks"), len(free), len(leaf["columns"]))

    def diagonal_rows(block: int) -> Iterator[list[int]]:
        own = [j for j, b in zip(leaf["columns"], column_blocks) if b == block]
        later = [j for j, b in zip(leaf["columns"], column_blocks) if b > block]
        rows = [problem.rows[i] for i, b in zip(free, row_blocks) if b == block]
        if problem.kind != "indices":
            rows = [list(map(without_common_factor, row)) for row in rows]
        part = Problem(problem.network, problem.kind, rows)
        part.plan = plan_of(problem)
        for row in jacobian_modulo(part, theta, range(part.k), own + later, p):
            need(not any(row[len(own) :]), f"a row of block {block} is not zero at a later block")
            yield row[: len(own)]

    return sum(rank_modulo(diagonal_rows(block), p) for block in set(row_blocks))


def rank_rule(problem: Problem, leaf: Any, fixed: Signs) -> int:
    """The free points are at a zero where their rows of J are independent, so a tight box exists.

    With no fixed point, the values <W, X_i> fill a neighbourhood of 0. They are homogeneous in theta, so they
    take all real values, and the thresholds do not matter.
    """
    keys(leaf, "rule denominator theta columns prime", "row_blocks column_blocks")
    (q, theta) = read_theta(problem, leaf)
    free = free_points(problem, fixed)
    columns = increasing(places(leaf["columns"], problem.network.N))
    p = integer(leaf["prime"], 5)
    need(p <= 4_194_287 and all(p % n for n in range(2, math.isqrt(p) + 1)), "the prime is not allowed")
    values = values_at(problem, theta, range(problem.k))
    if fixed or any(values):
        for i, value in enumerate(values):
            F = value - problem.level(i, q)
            need(fixed[i] * F > 0 if i in fixed else F == 0, f"point {i} does not have its sign, or zero")
    if free:
        need(all(problem.denominator(i) % p for i in range(problem.k)), "the prime divides a denominator")
    if "row_blocks" in leaf or "column_blocks" in leaf:
        rank = rank_in_blocks(problem, leaf, theta, free, p)
    else:
        rank = rank_modulo(jacobian_modulo(problem, theta, free, columns, p), p)
    need(rank == len(free), f"the rank is {rank}, for {len(free)} free points")
    return 2 ** len(free)


def inverse(matrix: Sequence[Sequence[int]], number: Any) -> list[list[Any]] | None:
    """By Gauss-Jordan elimination, in Decimals or Fractions. None if no pivot is left."""
    m = len(matrix)
    rows = [[+number(x) for x in (*row, *(i == j for j in range(m)))] for i, row in enumerate(matrix)]
    for j in range(m):
        afford(m * m * 3e-7)
        rows[j:] = sorted(rows[j:], key=lambda row: -abs(row[0]))
        if not rows[j][0]:
            return None
        pivot = [x / rows[j][0] for x in rows[j][1:]]
        rows = [pivot if i == j else [x - r[0] * y for x, y in zip(r[1:], pivot)] for i, r in enumerate(rows)]
    return rows


def contracts_exactly(M: list[list[int]], e: list[Fraction]) -> bool:
    """Whether M is invertible, and |M^-1| e < 1."""
    B = inverse(M, Fraction)
    return B is not None and all(sum(abs(b) * x for b, x in zip(row, e)) < 1 for row in B)


def contracts(M: list[list[int]], e: list[Fraction]) -> bool:
    """Whether |I - B M| 1 + |B| e < 1 for some B. Then M is invertible, and |M^-1| e < 1."""
    # Scaling a row of M and of e changes nothing. The entries of M are then cut to integers, at a cost to e.
    bits = 3 * decimal.getcontext().prec
    factors = [Fraction(2**bits, max(map(abs, row)) or 1) for row in M]
    if any(x * f >= len(M) << bits for x, f in zip(e, factors)):  # e_i must be under the sum of row i
        return False
    cut = [[x * f.numerator // f.denominator for x in row] for row, f in zip(M, factors)]
    errors = [math.ceil(x * f) + len(M) for x, f in zip(e, factors)]
    one = 4**bits
    if (approximate := inverse(cut, Decimal)) is None:  # Nothing rests on its accuracy.
        return False
    B = [[int(x * one) for x in row] for row in approximate]
    for i, row in enumerate(matrix_product(B, [dict(enumerate(row)) for row in cut], range(len(M)))):
        off_identity = sum(abs(x - one * (i == j)) for j, x in enumerate(row))
        if off_identity + sum(abs(b) * x for b, x in zip(B[i], errors)) >= one:
            return False
    return True


Expansion = tuple[Fraction, Fraction, list[Any], Fraction]
"""For one point, as a polynomial in u: (c, a bound on the sizes of the other coefficients in all, M, a bound
on the sum of |alpha| |a_alpha| past first order). Where c or M is rounded, both bounds also cover its
error."""


def by_balls(problem: Problem, theta: Theta, radii: Theta) -> list[Expansion]:
    balls = {j: Ball(Decimal(theta.get(j, 0)), Decimal(radii.get(j, 0))) for j in theta | radii}
    everyone = range(problem.k)
    zero = as_ball(0)
    result = []
    centres = values_at(problem, {j: as_ball(x) for j, x in theta.items()}, everyone, given=as_ball)
    for batch in evaluate(problem, balls, everyone, slopes=bool(radii), given=as_ball):
        for i, value, row in zip(batch.points, batch.values, batch.slopes):
            slope = dict(zip(batch.positions, row))
            linear = [slope.get(j, zero) * as_ball(rho) for j, rho in radii.items()]  # the derivatives by u
            c = Fraction(centres[i].mid)
            error = Fraction(centres[i].radius)
            higher = Fraction(sum(x.radius for x in linear)) + error + len(linear)
            moving = Fraction(value.radius) + abs(Fraction(value.mid) - c)
            result.append((c, moving, [int(x.mid) for x in linear], higher))
    return result


def by_expanding(problem: Problem, theta: Theta, radii: Theta) -> list[Expansion]:
    moved = {j: Polynomial([((), theta.get(j, 0)), ((j,), radii.get(j, 0))]) for j in theta | radii}
    result: list[Any] = []
    for i in range(problem.k):
        a = dict(terms_of(values_at(problem, moved, [i])[0]))
        moving = sum(abs(x) for alpha, x in a.items() if alpha)
        higher = sum(len(alpha) * abs(x) for alpha, x in a.items() if len(alpha) > 1)
        result.append((a.get((), 0), moving, [a.get((j,), 0) for j in radii], higher))
    return result


def ball_rule(problem: Problem, leaf: Any, fixed: Signs) -> int:
    """Krawczyk's test: u -> u - M^-1 F(theta + rho u) contracts the cube, so the rank rule holds at a point
    of it.

    Ball arithmetic is quick but only bounds the sums. Where it fails, short polynomials are written out.
    """
    keys(leaf, "rule denominator theta radii precision")
    (q, theta) = read_theta(problem, leaf)
    free = free_points(problem, fixed)
    radii = sparse_vector(leaf["radii"], problem.network.N)
    precision = integer(leaf["precision"], 64)
    need(len(radii) == len(free) and all(x > 0 for x in radii.values()), "each free point needs a radius")
    afford(min(precision, 10**99) ** 2 * 1e-9)

    # With no fixed point, the leaf may hold with the thresholds, or with zeros in their place.
    aims = [[problem.level(i, q) for i in range(problem.k)]]
    if not fixed and any(problem.thresholds):
        aims.append([0] * problem.k)

    def holds(expansions: list[Expansion], levels: list[Any], test: Any) -> bool:
        M = []
        e = []
        for i, (c, moving, row, higher) in enumerate(expansions):
            if i not in fixed:
                M.append(row)
                e.append(abs(c - levels[i]) + higher)
            elif fixed[i] * (c - levels[i]) <= moving:
                return False
        return bool(test(M, e))

    def is_within_reach(expansions: list[Expansion], levels: list[Any]) -> bool:
        """A true leaf is: each fixed F_i has its sign in the box, and each free one is 0 somewhere in it."""
        return all(
            fixed[i] * (c - levels[i]) + moving > 0 if i in fixed else abs(c - levels[i]) <= moving
            for i, (c, moving, _, _) in enumerate(expansions)
        )

    with rounding_up(precision // 3 + 20):
        bounds = by_balls(problem, theta, radii)
        if any(holds(bounds, levels, contracts) for levels in aims):
            return 2 ** len(free)
    need(any(is_within_reach(bounds, levels) for levels in aims), "a point cannot have its sign, or be zero")
    if math.comb(len(free) + problem.network.v, len(free)) > 10_000:
        raise NotConfirmed("a ball is false, or its margin or precision is too small")
    exact = by_expanding(problem, theta, radii)
    need(any(holds(exact, levels, contracts_exactly) for levels in aims), "its inequalities do not hold")
    return 2 ** len(free)
