"""Slow and obvious references: a plain contraction, z3, and small random instances."""

import contextlib
import itertools
import math
import time
from collections import Counter
from fractions import Fraction

import numpy as np

import shatter
from shatter.certificates.realiser import Realiser
from shatter.checker.rules.leaf import Realising, Refuting
from shatter.model.network import Network

FAMILIES = ("rank-one", "matrix", "cp", "tucker", "tt", "tr", "ht", "cac", "peps")


def cores_at(network, theta):
    """The cores, with the free blocks taken from θ in order of first use."""
    blocks, left, cores = dict(network.constants), iter(theta), []
    for core, indices in enumerate(network.cores):
        block, shape = network.blocks[core] if network.blocks else core, [network.sizes[i] for i in indices]
        if block not in blocks:
            blocks[block] = list(itertools.islice(left, math.prod(shape)))
        cores.append(np.array(blocks[block], object).reshape(shape))
    return cores


def full_tensor(network, cores):
    """W, by summing over every value of every index."""
    tensor = np.zeros(network.shape, object)
    for values in itertools.product(*map(range, network.sizes)):
        factors = (core[tuple(values[i] for i in indices)] for core, indices in zip(cores, network.cores))
        tensor[tuple(values[i] for i in network.output)] += math.prod(factors)
    return tensor


def values_at(network, points, cores):
    """F_i for each point."""
    tensor, found = full_tensor(network, cores), []
    for row, threshold in zip(points.rows, points.thresholds):
        if points.kind == "indices":
            value = tensor[tuple(row)]
        else:
            dense = np.ones(1, object)
            for span in points.spans:
                dense = np.outer(dense, row[span]).ravel()
            value = sum(w * x for w, x in zip(tensor.flat, dense) if x)
        found.append(value - threshold)
    return found


def signs_at(network, points, cores):
    return "".join("+" if v > 0 else "-" if v < 0 else "0" for v in values_at(network, points, cores))


def z3_answers(network, points, patterns, milliseconds):
    """For each pattern, True if z3 realises it, False if z3 refutes it, and None if it gives up.

    z3's limit is on the clock, so it grows until a busy machine has given it half that much processor time.
    """
    import z3

    variables = np.array([z3.Real(f"x{j}") for j in range(network.parameters)], object)
    values = values_at(network, points, cores_at(network, variables))
    for pattern in patterns:
        solver = z3.SolverFor("QF_NRA")
        solver.add([value > 0 if sign == "+" else value < 0 for value, sign in zip(values, pattern)])
        for doublings in range(8):
            solver.set("timeout", milliseconds << doublings)
            began, answer = time.process_time(), {"sat": True, "unsat": False}.get(str(solver.check()))
            if answer is not None or time.process_time() - began > milliseconds / 2000:
                break
        yield answer


def random_instance(family, seed):
    """A small network with a number of points near its dimension, so that both verdicts occur."""
    from shatter.numerics.dimension import dimension

    rng = np.random.default_rng([FAMILIES.index(family), seed])
    order = {"matrix": 2, "peps": 4}.get(family) or rng.integers(2, 4)
    shape = rng.integers(2, 5 if order == 2 else 4 if order == 3 else 3, order)
    network = shatter.network(family, shape=shape, r=None if family == "rank-one" else rng.integers(1, 3))
    k = int(np.clip(dimension(network) + rng.integers(-3, 3), 2, min(12, network.entries + 1)))
    kind = rng.choice(["indices", "factors", "dense"])
    if kind == "indices":
        rows = np.transpose(np.unravel_index(rng.permutation(network.entries)[:k], network.shape))
    else:
        width = sum(network.shape) if kind == "factors" else network.entries
        rows = rng.integers(-4, 5, (k, width))
    thresholds = (
        [Fraction(int(t), 2) for t in rng.integers(-4, 5, len(rows))] if rng.random() < 0.25 else None
    )
    return network, shatter.points(network, thresholds=thresholds, **{kind: rows})


def random_blocks(rng, most_cores=4):
    """A small network that is not plain, with tied, constant or non-negative cores. `rng` is a `Random`."""
    while True:
        modes, sizes = rng.randint(1, 3), [rng.choice([1, 2, 2, 2, 2, 3]) for _ in range(5)]
        cores = [tuple(rng.sample(range(5), rng.randint(1, 2))) for _ in range(rng.randint(2, most_cores))]
        used = sorted({index for core in cores for index in core})
        cores = tuple(tuple(map(used.index, core)) for core in cores)
        plain = Network(cores, tuple(range(min(modes, len(used)))), tuple(sizes[index] for index in used))
        shapes, count = plain.core_shapes, len(cores)
        pairs = [(a, b) for a in range(count) for b in range(a) if shapes[a] == shapes[b]]
        ties = [pair for pair in pairs if rng.random() < 0.7]
        fixed = {
            core: [Fraction(rng.randint(-3, 4), rng.randint(1, 3)) for _ in range(math.prod(shapes[core]))]
            for core in range(count)
            if rng.random() < 0.2
        }
        with contextlib.suppress(shatter.InputError):
            network = shatter.network(plain, tie=ties, fix=fixed, nonnegative=rng.random() < 0.15)
            if not network.is_plain:
                return network


def agreement_on_blocks(rng, kind):
    """Count a few points' patterns on a network from `random_blocks`, and ask z3 about each that is settled.

    `verify`, which has shortcuts of its own, is held to the same answers.
    The result has how many were realised, refuted or left open, and how many z3 confirmed or contradicted.
    """
    network, k = random_blocks(rng), rng.randint(1, 3)
    if kind == "indices":
        rows = rng.sample(list(np.ndindex(network.shape)), min(k + 1, network.entries))
    else:
        width = sum(network.shape) if kind == "factors" else network.entries
        rows = [[rng.choice([-2, -1, 0, 1, 1, 2]) for _ in range(width)] for _ in range(k)]
    thresholds = [Fraction(rng.randint(-2, 4), 2) for _ in rows] if rng.random() < 0.35 else None
    points = shatter.points(network, thresholds=thresholds, **{kind: rows})
    certificate = shatter.count(network, points, budget=20_000, jobs=1).evidence.certificate
    shatter.check(certificate)
    patterns, found = list(itertools.product("+-", repeat=len(rows))), Counter()
    truths = dict(zip(patterns, z3_answers(network, points, patterns, 200)))
    result = shatter.verify(network, points, budget=20_000, jobs=1).best
    if result.verdict == "shattered":
        found["contradicted"] += False in truths.values()
    elif result.verdict == "refuted":
        found["contradicted"] += truths[tuple(result.pattern)] is True
    for pattern, truth in truths.items():
        leaf = Realiser(certificate).leaf(np.where(np.array(pattern) == "+", 1, -1))
        verdict = (
            "realised" if isinstance(leaf, Realising) else "refuted" if isinstance(leaf, Refuting) else "open"
        )
        found[verdict] += 1
        if verdict == "open":
            found["open but realisable"] += truth is True
        elif truth is not None:
            found["confirmed" if truth == (verdict == "realised") else "contradicted"] += 1
    return found


def contract_in_doubles(network, cores, rows, kind):
    """⟨W, X_i⟩ by NumPy alone, always joining the two tensors whose result is smallest."""
    point, tensors = -1, [(np.asarray(core, float), list(legs)) for core, legs in zip(cores, network.cores)]
    if kind == "dense":
        tensors.append((rows.reshape(-1, *network.shape).astype(float), [point, *network.output]))
    else:
        blocks = np.split(rows, np.cumsum(network.shape[:-1]), axis=1) if kind == "factors" else None
        for m, index in enumerate(network.output):
            vectors = blocks[m].astype(float) if blocks else np.eye(network.shape[m])[rows[:, m]]
            tensors.append((vectors, [point, index]))
    while len(tensors) > 1:
        on = {}
        for n, (_, legs) in enumerate(tensors):
            for index in set(legs) - {point}:
                on.setdefault(index, []).append(n)

        def kept(pair, on=on):
            legs = dict.fromkeys(tensors[pair[0]][1] + tensors[pair[1]][1])
            return [i for i in legs if i == point or not set(on[i]) <= set(pair)]

        pairs = [tuple(ends[:2]) for ends in on.values() if len(ends) > 1] or [(0, 1)]
        a, b = min(pairs, key=lambda pair: math.prod(network.sizes[i] for i in kept(pair) if i != point))
        legs, label = kept((a, b)), {i: n for n, i in enumerate({*tensors[a][1], *tensors[b][1]})}
        operands = [x for n in (a, b) for x in (tensors[n][0], [label[i] for i in tensors[n][1]])]
        tensors[a] = np.einsum(*operands, [label[i] for i in legs]), legs
        del tensors[b]
    return tensors[0][0].reshape(len(rows))
