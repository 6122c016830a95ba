"""A second checker, written from docs/certificate.md alone: slow, obvious, and sharing no code with shatter.

Every F_i is written out as a polynomial in θ, a dict from sorted tuples of positions to Fractions. There are
no limits, so it is for small certificates only.
"""

import base64
import re
import struct
from collections import defaultdict
from fractions import Fraction
from itertools import pairwise, product
from math import isfinite, prod


class RefusedError(Exception):
    """The certificate is ill-formed, or does not prove its claim."""


def need(condition):
    if not condition:
        raise RefusedError


def keys(value, required, optional=""):
    need(type(value) is dict and None not in value.values())
    need(set(required.split()) <= set(value) <= set(f"{required} {optional}".split()))


def items(value, length=None):
    need(type(value) is list and length in (None, len(value)))
    return value


def integers(value, length=None):
    need(all(type(x) is int for x in items(value, length)))
    return value


def places(value, n):
    need(all(0 <= x < n for x in integers(value)))
    return value


def rational(value):
    need(type(value) is int or (type(value) is str and re.fullmatch("-?[0-9]+/[1-9][0-9]*", value)))
    return Fraction(value)


def grid(shape):
    """All places of an array, in C order."""
    return list(product(*map(range, shape)))


def add(total, polynomial, scale=1):
    for monomial, c in polynomial.items():
        total[monomial] += scale * c


def multiply(polynomials):
    result = {(): Fraction(1)}
    for polynomial in polynomials:
        before, result = result, defaultdict(Fraction)
        for (m, a), (n, b) in product(before.items(), polynomial.items()):
            result[tuple(sorted(m + n))] += a * b
    return result


def value_at(polynomial, theta):
    return sum(c * prod(theta[j] for j in monomial) for monomial, c in polynomial.items())


def slope(polynomial, theta, move):
    """The derivative at theta in the direction of move."""
    return sum(
        c * move[j] * prod(theta[other] for other in monomial if other != j)
        for monomial, c in polynomial.items()
        for j in monomial
        if move[j]
    )


def positions(cores, sizes):
    """The position in θ of each (core, place in that core)."""
    entries = [(c, place) for c, core in enumerate(cores) for place in grid(sizes[n] for n in core)]
    return {entry: j for j, entry in enumerate(entries)}


def inner_product(cores, output, sizes, tensor):
    """⟨W(θ), X⟩ as a polynomial, for X a dict from places to numbers."""
    position = positions(cores, sizes)
    summed = sorted({n for core in cores for n in core} - set(output))
    polynomial = defaultdict(Fraction)
    for (place, x), rest in product(tensor.items(), grid(sizes[n] for n in summed)):
        at = dict(zip([*output, *summed], place + rest))
        polynomial[tuple(position[c, tuple(at[n] for n in core)] for c, core in enumerate(cores))] += x
    return polynomial


def outer(vectors):
    entries = product(*([(a, x) for a, x in enumerate(vector) if x] for vector in vectors))
    return {tuple(a for a, _ in entry): prod(x for _, x in entry) for entry in entries}


def decoded(text):
    need(
        type(text) is str and re.fullmatch("([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?", text)
    )
    need(base64.b64encode(data := base64.b64decode(text)).decode() == text)
    return data


def read_table(table, width, doubles):
    if not doubles:
        need(all(rational(x) is not None for vector in items(table) for x in items(vector, width)))
        return table
    need(len(data := decoded(table)) % (8 * width) == 0)
    vectors = list(struct.iter_unpack(f"<{width}d", data))
    need(all(isfinite(x) for vector in vectors for x in vector))
    return [["{}/{}".format(*x.as_integer_ratio()) for x in vector] for vector in vectors]


def looked_up(rows, tables, widths):
    """The rows as lists of rationals."""
    sizes, doubles = list(dict.fromkeys(widths)), all(type(table) is str for table in items(tables))
    tables = {d: read_table(table, d, doubles) for d, table in zip(sizes, items(tables, len(sizes)))}
    result = []
    for row in map(decoded, rows):
        need(len(row) == len(decoded(rows[0])) and (n := len(row) / len(widths)) in (1, 2, 4))
        codes = struct.unpack(f"<{len(widths)}{' BH I'[int(n)]}", row)
        need(all(code < len(tables[d]) for code, d in zip(codes, widths)))
        result.append([x for code, d in zip(codes, widths) for x in tables[d][code]])
    return result


class Problem:
    """The network and the points of a certificate."""

    def __init__(self, network, points):
        self.read_network(network)
        self.read_points(points)
        self.linear = [inner_product(self.cores, self.output, self.sizes, x) for x in self.tensors]
        self.F = [{**f, (): -t} for f, t in zip(self.linear, self.thresholds)]

    def read_network(self, network):
        keys(network, "cores output sizes")
        self.sizes = integers(network["sizes"])
        self.cores = [places(core, len(self.sizes)) for core in items(network["cores"])]
        self.output = places(network["output"], len(self.sizes))
        need(self.cores and self.output and all(size >= 1 for size in self.sizes))
        need({n for core in self.cores for n in core} == set(range(len(self.sizes))))
        need(all(len(set(indices)) == len(indices) for indices in [*self.cores, self.output]))
        self.shape = [self.sizes[n] for n in self.output]
        self.N = len(positions(self.cores, self.sizes))

    def read_points(self, points):
        keys(points, "kind rows", "thresholds vectors")
        self.kind, self.rows = points["kind"], items(points["rows"])
        if "vectors" in points:
            need(self.kind != "indices")
            widths = self.shape if self.kind == "factors" else [prod(self.shape)]
            self.rows = looked_up(self.rows, points["vectors"], widths)
        self.k = len(self.rows)
        need(self.k >= 1 and self.kind in ("indices", "factors", "dense"))
        self.thresholds = [rational(t) for t in items(points.get("thresholds", [0] * self.k), self.k)]
        if self.kind == "dense":
            entries = grid(self.shape)
            self.tensors = [dict(zip(entries, map(rational, items(row, len(entries))))) for row in self.rows]
        else:
            self.vectors = [self.vectors_of(row) for row in self.rows]
            self.tensors = [outer(vectors) for vectors in self.vectors]

    def vectors_of(self, row):
        if self.kind == "indices":
            need(all(0 <= a < d for a, d in zip(integers(row, len(self.shape)), self.shape)))
            return [[Fraction(a == b) for b in range(d)] for a, d in zip(row, self.shape)]
        numbers = map(rational, items(row, sum(self.shape)))
        return [[next(numbers) for _ in range(d)] for d in self.shape]


def read_pins(problem, pinned):
    need(not (items(pinned) and any(problem.thresholds)))
    fixed, span = {}, {frozenset()}
    for pin in pinned:
        point, sign = integers(pin, 2)
        need(0 <= point < problem.k and sign in (-1, 1))
        flips = frozenset(enumerate(problem.rows[point]) if problem.kind == "indices" else ["all"])
        need(flips not in span)
        span |= {flips ^ other for other in span}
        fixed[point] = sign
    return fixed


def read_vector(vector, length):
    keys(vector, "values", "at")
    values = integers(vector["values"])
    at = places(vector.get("at", list(range(len(values)))), length)
    need(len(at) == len(values) and at == sorted(set(at)))
    given = dict(zip(at, values))
    return [given.get(j, 0) for j in range(length)]


def read_box(problem, leaf, m):
    """θ and the columns of B."""
    keys(leaf, "rule denominator theta moves")
    q, N = leaf["denominator"], problem.N
    need(type(q) is int and q >= 1)
    theta = [Fraction(x, q) for x in read_vector(leaf["theta"], N)]
    moves = [Fraction(x, q) for x in read_vector(leaf["moves"], m * N)]
    return theta, [moves[c * N : (c + 1) * N] for c in range(m)]


def remainder(linear, theta, columns):
    bar = {monomial: abs(c) for monomial, c in linear.items()}
    size = [abs(x) for x in theta]
    rho = [sum(abs(column[j]) for column in columns) for j in range(len(theta))]
    return value_at(bar, [a + b for a, b in zip(size, rho)]) - value_at(bar, size) - slope(bar, size, rho)


def check_box(problem, leaf, fixed):
    free = [i for i in range(problem.k) if i not in fixed]
    theta, columns = read_box(problem, leaf, len(free))
    F = [value_at(f, theta) for f in problem.F]
    tight = all(F[i] == 0 for i in free)
    for i in range(problem.k):
        A = [slope(problem.linear[i], theta, column) for column in columns]
        R = 0 if tight else remainder(problem.linear[i], theta, columns)
        if i in fixed:
            need(fixed[i] * F[i] > (0 if tight else sum(map(abs, A)) + R))
        else:
            own = A.pop(free.index(i))
            need(own - sum(map(abs, A)) > abs(F[i]) + R)
    return 2 ** len(free)


def independent_modulo(rows, p):
    rows = [[x.numerator * pow(x.denominator, -1, p) % p for x in map(Fraction, row)] for row in rows]
    while rows:
        row = rows.pop()
        if not any(row):
            return False
        j = next(j for j, x in enumerate(row) if x)
        rows = [[(y * row[j] - x * other[j]) % p for x, y in zip(row, other)] for other in rows]
    return True


def check_rank(problem, leaf, fixed):
    keys(leaf, "rule denominator prime theta columns")
    q, p = integers([leaf["denominator"], leaf["prime"]])
    need(q >= 1 and 5 <= p <= 4_194_287 and all(p % n for n in range(2, min(p, 2049))))
    numerators, columns = read_vector(leaf["theta"], problem.N), places(leaf["columns"], problem.N)
    need(columns == sorted(set(columns)))
    theta, free = [Fraction(x, q) for x in numerators], [i for i in range(problem.k) if i not in fixed]
    if fixed or any(value_at(f, theta) for f in problem.linear):
        F = [value_at(f, theta) for f in problem.F]
        need(all(F[i] == 0 for i in free) and all(sign * F[i] > 0 for i, sign in fixed.items()))
    if free and problem.kind != "indices":
        need(all(rational(x).denominator % p for row in problem.rows for x in row))
    units = [[j == column for j in range(problem.N)] for column in columns]
    need(
        independent_modulo([[slope(problem.linear[i], numerators, unit) for unit in units] for i in free], p)
    )
    return 2 ** len(free)


def inverse(matrix):
    m = len(matrix)
    rows = [[*map(Fraction, row), *(Fraction(i == j) for j in range(m))] for i, row in enumerate(matrix)]
    for j in range(m):
        rows[j:] = sorted(rows[j:], key=lambda row: row[j] == 0)
        need(rows[j][j])
        pivot = [x / rows[j][j] for x in rows[j]]
        rows = [
            pivot if i == j else [x - row[j] * y for x, y in zip(row, pivot)] for i, row in enumerate(rows)
        ]
    return [row[m:] for row in rows]


def check_ball(problem, leaf, fixed):
    keys(leaf, "rule denominator precision theta radii")
    q, precision = integers([leaf["denominator"], leaf["precision"]])
    theta, radii = (read_vector(leaf[key], problem.N) for key in ("theta", "radii"))
    columns = [j for j, radius in enumerate(radii) if radius]
    need(q >= 1 and precision >= 64 and min(radii) >= 0 and len(columns) == problem.k - len(fixed))
    moved = [
        {(): Fraction(x, q), (j,): Fraction(radius, q)} for j, (x, radius) in enumerate(zip(theta, radii))
    ]
    slopes, errors = [], []
    for i, f in enumerate(problem.F if fixed else problem.linear):
        g = defaultdict(Fraction)
        for monomial, c in f.items():
            add(g, multiply(moved[j] for j in monomial), c)
        if i in fixed:
            need(fixed[i] * g[()] > sum(abs(c) for monomial, c in g.items() if monomial))
        else:
            slopes.append([g[j,] for j in columns])
            errors.append(abs(g[()]) + sum(len(each) * abs(c) for each, c in g.items() if len(each) > 1))
    need(all(sum(abs(b) * e for b, e in zip(row, errors)) < 1 for row in inverse(slopes)))
    return 2 ** len(columns)


def read_groups(problem, groups):
    """The cores of each group, and the indices that lie on them."""
    need(set(integers(groups, len(problem.cores))) == set(range(len(set(groups)))))
    cores = [[core for core, h in zip(problem.cores, groups) if h == g] for g in sorted(set(groups))]
    return cores, [{n for core in part for n in core} for part in cores]


def merged(problem, groups, points):
    """The polynomials F_i of the merged network, and its number of variables."""
    _, held = read_groups(problem, groups)
    shared = [n for n in range(len(problem.sizes)) if sum(n in indices for indices in held) > 1]
    need(problem.kind == "indices" or (problem.kind == "factors" and not set(shared) & set(problem.output)))
    bonds = [n for n in shared if n not in problem.output]
    divisors = {i: [next((x for x in v if x), 1) for v in problem.vectors[i]] for i in points}
    directions = {i: [[x / w for x in v] for v, w in zip(problem.vectors[i], divisors[i])] for i in points}
    sizes, cores, u = list(problem.sizes), [], defaultdict(tuple)
    for indices in held:
        shares = []
        for i in points:
            share = [v for v, n in zip(directions[i], problem.output) if n in indices]
            if share not in shares:
                shares.append(share)
            u[i] += (shares.index(share),)
        cores.append([len(sizes), *(n for n in bonds if n in indices)])
        sizes.append(len(shares))
    output = [core[0] for core in cores]
    F = {i: inner_product(cores, output, sizes, {u[i]: prod(divisors[i])}) for i in points}
    return {i: {**F[i], (): -problem.thresholds[i]} for i in points}, len(positions(cores, sizes))


def read_terms(terms, n):
    need(all(type(items(term, 2)[0]) is int for term in items(terms)))
    return [(c, places(factors, n)) for c, factors in terms]


def check_identity(problem, leaf, fixed):
    keys(leaf, "rule terms squares", "groups")
    terms = read_terms(leaf["terms"], problem.k)
    points = sorted({i for _, factors in terms for i in factors})
    need(all(c >= 0 for c, _ in terms) and any(c > 0 for c, _ in terms))
    need(points and all(i in fixed for i in points))
    F, N = merged(problem, leaf["groups"], points) if "groups" in leaf else (problem.F, problem.N)
    total = defaultdict(Fraction)
    for c, factors in terms:
        add(total, multiply(F[i] for i in factors), c * prod(fixed[i] for i in factors))
    for square in items(leaf["squares"]):
        q = defaultdict(Fraction)
        for c, monomial in read_terms(square, N):
            q[tuple(sorted(monomial))] += c
        add(total, multiply([q, q]))
    need(not any(total.values()))
    return 2 ** (problem.k - len(fixed))


def check_span(problem, leaf, fixed):
    keys(leaf, "rule groups lines")
    need(not any(problem.thresholds) and problem.kind != "dense")
    _, held = read_groups(problem, leaf["groups"])
    need(len(held) == 2 and not any(n in held[0] and n in held[1] for n in problem.output))
    rho = prod(problem.sizes[n] for n in held[0] if n in held[1])
    need(rho < 64)
    lines = [places(items(line, rho + 1), problem.k) for line in items(leaf["lines"], 2**rho)]
    need(all(i in fixed for line in lines for i in line))

    def divisor(vector):
        return next((x for x in vector if x), 1)

    def share(i, g):
        return [
            [x / divisor(v) for x in v] for v, n in zip(problem.vectors[i], problem.output) if n in held[g]
        ]

    shown = set()
    for line in lines:
        need(
            all(
                share(i, 0) == share(j, 0) and share(i, 1) == share(line[0], 1)
                for i, j in zip(line, lines[0])
            )
        )
        pattern = [fixed[i] * (1 if prod(map(divisor, problem.vectors[i])) > 0 else -1) for i in line]
        shown |= {tuple(pattern), tuple(-s for s in pattern)}
    need(shown == set(product((-1, 1), repeat=rho + 1)))
    return 2 ** (problem.k - len(fixed))


def part_patterns(problem, cores, indices, realisers):
    modes = [mode for mode, n in enumerate(problem.output) if n in indices]
    need(modes and items(realisers))
    output = [problem.output[mode] for mode in modes]
    shares = [outer([vectors[mode] for mode in modes]) for vectors in problem.vectors]
    polynomials = [inner_product(cores, output, problem.sizes, share) for share in shares]
    for realiser in realisers:
        integers(realiser, len(positions(cores, problem.sizes)))
        values = [value_at(f, realiser) for f in polynomials]
        need(all(values))
        yield tuple(1 if x > 0 else -1 for x in values)


def check_product(problem, leaf, fixed):
    keys(leaf, "rule groups realisers")
    need(not any(problem.thresholds) and problem.kind != "dense")
    parts, held = read_groups(problem, leaf["groups"])
    for n, size in enumerate(problem.sizes):
        need(sum(n in indices for indices in held) == 1 or (size == 1 and n not in problem.output))
    realisers = items(leaf["realisers"], len(parts))
    lists = [set(part_patterns(problem, *part)) for part in zip(parts, held, realisers)]
    return count_products(problem.k, lists, fixed)


def count_products(k, lists, fixed):
    reached = {(1,) * k, (-1,) * k}
    for patterns in lists:
        reached = {tuple(a * b for a, b in zip(s, t)) for s in reached for t in patterns}
    return sum(all(s[i] == sign for i, sign in fixed.items()) for s in reached)


def curve_patterns(vectors, m):
    """Every pattern with at most m changes of sign along the curve, times the signs of the multiples."""
    k = len(vectors)
    need(0 <= m < min(len(vectors[0]), k) and all(v[0] for v in vectors))
    t = [v[1] / v[0] if m else i for i, v in enumerate(vectors)]
    need(len(set(t)) == k and all(v[n] == v[0] * x**n for v, x in zip(vectors, t) for n in range(m + 1)))
    order = sorted(range(k), key=t.__getitem__)
    for s in product((-1, 1), repeat=k):
        if sum(s[a] != s[b] for a, b in pairwise(order)) <= m:
            yield tuple(sign if v[0] > 0 else -sign for sign, v in zip(s, vectors))


def check_orders(problem, leaf, fixed):
    keys(leaf, "rule degrees")
    need(not any(problem.thresholds) and problem.kind == "factors")
    for n, size in enumerate(problem.sizes):
        need(sum(n in core for core in problem.cores) == 1 if n in problem.output else size == 1)
    need(all(sum(n in problem.output for n in core) <= 1 for core in problem.cores))
    degrees = integers(leaf["degrees"], len(problem.shape))
    lists = [set(curve_patterns([v[mode] for v in problem.vectors], m)) for mode, m in enumerate(degrees)]
    return count_products(problem.k, lists, fixed)


def leaves(problem, tree, pins):
    """Each leaf with its fixed signs."""
    waiting = [pins]
    for node in items(tree):
        need(waiting and type(node) is dict)
        fixed = waiting.pop()
        if node.get("rule") == "split":
            keys(node, "rule point")
            (point,) = places([node["point"]], problem.k)
            need(point not in fixed)
            waiting += [{**fixed, point: 1}, {**fixed, point: -1}]
        else:
            yield node, fixed
    need(not waiting)


def check(document):
    """The verdict, lower and upper of a parsed certificate. Raises RefusedError if it is not valid."""
    keys(document, "format version verdict network points pinned tree")
    need(document["format"] == "shatter-certificate" and integers([document["version"]]) in ([1], [2]))
    problem = Problem(document["network"], document["points"])
    need(document["version"] >= 2 or "vectors" not in document["points"])
    pins = read_pins(problem, document["pinned"])
    realised = excluded = 0
    for leaf, fixed in leaves(problem, document["tree"], pins):
        if leaf.get("rule") == "box":
            realised += check_box(problem, leaf, fixed)
        elif leaf.get("rule") == "product":
            realised += check_product(problem, leaf, fixed)
        elif leaf.get("rule") == "orders":
            need(document["version"] >= 2)
            realised += check_orders(problem, leaf, fixed)
        elif leaf.get("rule") == "rank":
            need(document["version"] >= 2)
            realised += check_rank(problem, leaf, fixed)
        elif leaf.get("rule") == "ball":
            need(document["version"] >= 2)
            realised += check_ball(problem, leaf, fixed)
        elif leaf.get("rule") == "span":
            need(document["version"] >= 2)
            excluded += check_span(problem, leaf, fixed)
        elif leaf.get("rule") == "identity":
            excluded += check_identity(problem, leaf, fixed)
        else:
            need(leaf == {"rule": "open"})
    everything = 2**problem.k
    lower, upper = realised << len(pins), everything - (excluded << len(pins))
    verdict = "shattered" if lower == everything else "refuted" if upper < everything else "undecided"
    need(verdict == document["verdict"])
    return verdict, lower, upper
