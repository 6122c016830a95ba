"""Lower bounds (derivation.md, "Lower bounds"). lemmas.md proves each, under the same name.

Each function checks a lemma's conditions on a step, and returns the bound that the lemma gives.
"""

import math
import random
from collections import Counter

from shatter.referee.arithmetic import rank_modulo
from shatter.referee.certificate import Certificate
from shatter.referee.contraction import jacobian_modulo
from shatter.referee.fields import afford, distinct, increasing, integer, integers, items, need, place, places
from shatter.referee.lemmas.logarithms import digits_for, few_collisions, ln_block_with_cuts
from shatter.referee.lemmas.networks import (
    components,
    entries_shown,
    fused,
    is_outer_product,
    parts_of,
    plain_base,
    resized,
    root_of,
    tree_dim,
)
from shatter.referee.lemmas.step import Step, is_included
from shatter.referee.problem import Network, Problem, Vector


def empty_set(step: Step) -> int:
    return 0


def point_set(step: Step) -> int:
    certificate = Certificate(step.given["certificate"])
    problem = certificate.problem
    own = f"{'pseudo' if any(problem.thresholds) else 'vc'}-{problem.kind}"
    need(problem.network == step.network, "the certificate is about another network")
    need(is_included(own, step.quantity), f"its points count for {own}")
    need(certificate.verdict == "shattered", "the certificate's verdict is not shattered")
    certificate.check()
    return problem.k


def cross_interpolation(step: Step) -> int:
    """A tree can give as many entries as its dim any generic values."""
    return tree_dim(step.network)


def rank_of_cp(network: Network) -> int:
    p = len(network.output)
    need(network.cores == [[m, p] for m in range(p)] and network.output == list(range(p)), "it is not CP")
    return network.sizes[p]


def diagonal_cores(step: Step) -> int:
    """CP has a tight box at the sum of r diagonal entries."""
    r = rank_of_cp(step.network)
    shape = step.network.shape
    need(len(shape) >= 3 and r <= min(shape), "it needs p >= 3 and r <= d")
    return r * (1 + sum(d - 1 for d in shape))


def jacobian_rank(step: Step) -> int:
    """The rank at any point, on any inputs and modulo any prime, is at most dim."""
    network, count, p, chance = step.network, integer(step.given["rows"], 1), 4_194_301, random.Random(0)
    need(count <= network.N, "there are more rows than parameters")
    afford(min(count * (network.N + sum(network.shape)), 10**99) * 1e-6)
    theta = {j: chance.randrange(1, p) for j in range(network.N)}
    rows = [[Vector(tuple(chance.choices(range(1, p), k=d)), 1) for d in network.shape] for _ in range(count)]
    problem = Problem(network, "factors", rows)
    return rank_modulo(jacobian_modulo(problem, theta, range(count), range(network.N), p), p)


def tangent(step: Step) -> int:
    """Points with independent rows of J make a tight box. At zero thresholds, one of them has to be
    pinned."""
    can_negate = any(len(step.network.readers[block]) % 2 for block in step.network.free)
    return step.cited[0].at_least("dim", step.network) - (step.quantity == "vc-factors" and not can_negate)


def inclusion(step: Step) -> int:
    return step.cited[0].at_least(step.quantity, step.network)


def containment(step: Step) -> int:
    """Our cores host the inner network's, and each inner index is passed to them along our bonds."""
    network, inner = step.network, step.cited[0].network
    hosts = places(step.given["hosts"], len(network.cores), len(inner.cores))
    modes = places(step.given["modes"], len(network.output), len(inner.output))
    load = [1] * len(network.sizes)
    for n, route in enumerate(items(step.given["routes"], len(inner.sizes))):
        afford(0)
        need(
            network.mode.keys().isdisjoint(distinct(places(route, len(network.sizes)))), "a route has a mode"
        )
        if inner.sizes[n] > 1:
            carriers = route + ([network.output[modes[inner.mode[n]]]] if n in inner.mode else [])
            links = [network.holders[carrier] for carrier in carriers]
            label = components(len(network.cores), links)
            met = {hosts[c] for c in inner.holders[n]}.union(*links)
            need(len({label[c] for c in met}) == 1, f"the route of inner index {n} is broken")
            for carrier in carriers:
                load[carrier] *= inner.sizes[n]
    need(all(x <= size for x, size in zip(load, fused(network).sizes)), "an index carries more than its size")
    return step.cited[0].at_least(step.quantity, inner)


def with_smaller_modes(step: Step) -> Network:
    """The cited network, which may differ from ours only in having smaller modes."""
    ours, inner = step.network, step.cited[0].network
    need((inner.cores, inner.output) == (ours.cores, ours.output), "the cited network has other indices")
    need(all(inner.sizes[n] == ours.sizes[n] for n in ours.bonds), "the cited network has other bonds")
    need(all(a <= b for a, b in zip(inner.shape, ours.shape)), "the cited network has a larger mode")
    return inner


def slices(step: Step) -> int:
    """The other modes spell a core's bonds, so that so many entries of each new slice show in W."""
    network, inner = step.network, with_smaller_modes(step)
    total, sizes = step.cited[0].at_least(step.quantity, inner), list(inner.sizes)
    for mode, size, spelling in (items(move, 3) for move in items(step.given["moves"])):
        shown = entries_shown(network, sizes, place(mode, len(sizes)), spelling)
        need(integer(size, sizes[mode] + 1) <= network.sizes[mode], "a move passes the mode's size")
        total += (size - sizes[mode]) * shown
        sizes[mode] = size
    return total


def blocks_lemma(step: Step) -> int:
    """Copies of a set on separate slices of every mode share no parameter."""
    network, inner, copies = step.network, with_smaller_modes(step), integer(step.given["copies"], 1)
    need(all(copies * a <= b for a, b in zip(inner.shape, network.shape)), "the copies do not fit")
    need(all(any(n in network.mode for n in core) for core in network.cores), "a core has no mode")
    return copies * step.cited[0].at_least(step.quantity, inner)


def terms_lemma(step: Step) -> int:
    """W is a sum of r terms with separate parameters, and the selectors let an input see just one."""
    network = step.network
    bond = place(step.given["bond"], len(network.sizes))
    selectors, r = set(distinct(integers(step.given["selectors"]))), network.sizes[bond]
    need(
        bond not in network.mode and len(network.holders[bond]) == len(network.cores), "a core lacks the bond"
    )
    need(
        selectors <= set(network.output) and network.size(selectors) >= r,
        "the selectors cannot spell r terms",
    )
    one_term = resized(network, [1 if n == bond else size for n, size in enumerate(network.sizes)])
    (part,) = parts_of(one_term, [0 if selectors.isdisjoint(core) else -1 for core in network.cores])
    return r * step.cited[0].at_least(step.quantity, part)


def outer_product(step: Step) -> int:
    """The parts' sets share one point."""
    parts = parts_of(step.network, step.given["groups"])
    need(len(step.cited) == len(parts), "it must cite one step for each part")
    return 1 + sum(cited.at_least(step.quantity, part) - 1 for cited, part in zip(step.cited, parts))


def placed(step: Step, atoms: list[Step], room: list[int], takes_wide: list[bool]) -> int:
    """The points of the placed atoms, which share one. Only some parts may take a mode larger than 2."""
    total = 1
    for number, copies, parts in (items(each, 3) for each in items(step.given["placements"])):
        atom = atoms[place(number, len(atoms))]
        need(is_outer_product(atom.network), "an atom's network is not an outer product")
        total += integer(copies, 1) * (atom.at_least("vc-factors", atom.network) - 1)
        for part, d in zip(distinct(places(parts, len(room), len(atom.network.shape))), atom.network.shape):
            need(d <= 2 or takes_wide[part], f"part {part} cannot take a mode larger than 2")
            room[part] -= copies * (d - 1)
            need(room[part] >= 0, f"part {part} has too little room")
    return total


def packing(step: Step) -> int:
    """A part of dim D imitates a mode of size D, which the atoms share out. Non-negative cores cannot give
    the shared point both signs."""
    root, power = root_of(step.network)
    signed = step.network.plain
    need(signed or (power == 1 and root != step.network), "the network is neither plain nor non-negative")
    need(all(cited.network.plain for cited in step.cited), "a cited network is not plain")
    parts = parts_of(plain_base(step.network), step.given["groups"])
    need(len(step.cited) >= len(parts), "it must cite the dim of each part")
    room = [cited.at_least("dim", part) - 1 for cited, part in zip(step.cited, parts)]
    takes_wide = [step.quantity == "vc-dense" or part.cores == [[0]] for part in parts]
    return placed(step, step.cited[len(parts) :], room, takes_wide) - (0 if signed else 1)


def dominant_terms(step: Step) -> int:
    """Diagonal cores give dim points, and each copy of an atom makes more of the entries that it uses."""
    p = len(step.network.output)
    r = rank_of_cp(step.network)
    need(p >= 2 and r <= min(step.network.shape), "it needs p >= 2 and r <= d")
    rows = [d - r for d in step.network.shape]
    total = r + r * sum(rows) + (1 if p == 2 else p) * r * (r - 1)
    placed(step, step.cited, rows, [True] * p)
    placements = step.given["placements"]
    for (number, m, modes), e in zip(placements, places(step.given["extra"], r, len(placements))):
        atom = step.cited[number]
        rows[modes[0]] -= e * (atom.network.shape[0] - 1)
        need(rows[modes[0]] >= 0, "the extra groups do not fit")
        copies = r * m
        if len(modes) == p:  # The term at distance i from the middle ones lacks min(i, m) copies.
            for terms in ((r - e) // 2, (r - e - 1) // 2):
                copies -= math.comb(terms + 1, 2) - math.comb(max(terms - m, 0) + 1, 2)
        total += copies * (atom.value - 1 - sum(D - 1 for D in atom.network.shape))
    return total


def counters(step: Step) -> int:
    """Each part gives W'(e) - t, where its counter spells t. Each free entry of W' imitates a mode of size
    2."""
    parts, room = parts_of(step.network, step.given["groups"]), []
    for part, junction in zip(parts, items(step.given["junctions"], len(parts))):
        bond, core = integers(junction, 2)
        need(
            bond in part.bonds and core in part.holders[bond],
            "a junction must be a bond and one of its cores",
        )
        tree_dim(part)
        side = components(len(part.cores), (part.holders[n] for n in part.bonds if n != bond))
        need(
            all(len(part.holders[n]) == 2 for n in part.bonds)
            and len(part.bonds) == len(part.cores) - 1
            and len(set(side)) == len({side[c] for c in part.holders[bond]}) == 2,
            "a part is not a connected tree",
        )
        words = part.size(n for n in part.output if side[part.holders[n][0]] == side[core])
        need(all(atom.value <= words for atom in step.cited), "a counter has too few entries")
        narrower = resized(part, [size - (n not in part.mode) for n, size in enumerate(part.sizes)])
        (rest,) = parts_of(narrower, [-1 if label == side[core] else 0 for label in side])
        room.append(tree_dim(rest))
    return placed(step, step.cited, room, [False] * len(parts))


def random_orders(step: Step) -> int:
    """Two random realisers seldom give one pattern, so few are missed; each further mode squares that
    share."""
    shape, n, flips = step.network.shape, integer(step.given["points"], 1), integer(step.given["flips"], 0)
    need(
        is_outer_product(step.network) and min(shape) >= 2, "it needs an outer product with no mode of size 1"
    )
    need(flips < len(shape), "every mode is a further one")
    sizes = shape[: len(shape) - flips]
    cuts = integers(step.given.get("cuts", [0] * len(sizes)), len(sizes))
    need(any(cuts) or "cuts" not in step.given, "no mode has cuts")
    need(all(0 <= m < D and m <= n for m, D in zip(cuts, sizes)), "a mode cannot have so many cuts")
    blocks = [items(block, 3) for block in items(step.given.get("blocks", []))]
    starts = increasing([integer(block[0], 1) for block in blocks] + [n // 2 + 1])
    with digits_for(n, *set(shape)):
        later = [
            ln_block_with_cuts(n, sizes, cuts, first, stop - 1, xs, rhos)
            for (first, xs, rhos), stop in zip(blocks, starts[1:])
        ]
        by_roots = Counter(D - m for D, m in zip(sizes, cuts))
        need(few_collisions(n, by_roots, flips, starts[0] - 1, later), "its inequality is not confirmed")
    return n
