"""Refutations by squares, which tied cores create: a value that is a sum of them, or a product that is."""

import contextlib
import math
from collections import ChainMap
from collections.abc import Iterable, MutableMapping, Sequence
from dataclasses import replace

import numpy as np

from shatter.checker.evaluator import Evaluator
from shatter.checker.polynomials import Polynomials
from shatter.checker.rules.identity import Identity
from shatter.checker.rules.square import Square, index_pairs, mirrors
from shatter.model.errors import InvalidCertificate, LimitError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.networks.graph import holders

_PROBES = 4
_MOST_TERMS = 2000  # of a product that is factorised

Pair = tuple[int, int]


class _Pairing:
    """Pairs off the cores for one point. `pairs` has each paired core's pair, and `links` each index's.

    No choice is taken back. With `far`, a core prefers the partners that share the fewest indices with it.
    """

    def __init__(self, network: Network, points: Points, point: int, far: bool) -> None:
        self.far = far
        self.network, self.points, self.point, self.ends = network, points, point, holders(network)
        self.pairs, self.links = dict[int, Pair](), dict[int, Pair]()

    def _partners(self, core: int, among: Iterable[int], paired: MutableMapping[int, Pair]) -> list[int]:
        """Those that share the most indices with the core come first, unless `far`."""
        blocks, cores = self.network.block_numbers, self.network.cores
        found = (c for c in among if c != core and c not in paired and blocks[c] == blocks[core])
        return sorted(
            found, key=lambda c: sum(a != b for a, b in zip(cores[c], cores[core])), reverse=self.far
        )

    def _join(self, pair: Pair) -> bool:
        """Add this pair and all that it forces, unless that leads to a conflict."""
        pairs, links = ChainMap(dict.fromkeys(pair, pair), self.pairs), ChainMap({}, self.links)
        cores, waiting = self.network.cores, [pair]
        for first, second in waiting:
            for link in index_pairs(self.network, first, second):
                if any(links.setdefault(index, link) != link for index in link):
                    return False
                if not mirrors(self.network, self.points, self.point, *link):
                    return False
                for core in (c for c in self.ends[link[0]] if c not in pairs and link[0] != link[1]):
                    axis = cores[core].index(link[0])
                    partners = self._partners(core, self.ends[link[1]], pairs)
                    images = [c for c in partners if cores[c][axis] == link[1]]
                    if not images:
                        return False
                    waiting.append((core, images[0]))
                    pairs.update(dict.fromkeys(waiting[-1], waiting[-1]))
        self.pairs |= pairs.maps[0]
        self.links |= links.maps[0]
        return True

    def find(self) -> Square | None:
        layout, every = self.network.layout, range(len(self.network.cores))
        for n, core in enumerate((*layout.free_cores, *layout.constant_cores)):
            partners = () if core in self.pairs else self._partners(core, every, self.pairs)
            if not (any(self._join((core, c)) for c in partners) or core in self.pairs or n >= layout.degree):
                return None
        return Square(self.point, tuple(dict.fromkeys(self.pairs.values())))


def square_leaf(evaluator: Evaluator, rows: Iterable[int]) -> Square | None:
    """For the first of these points that is found never to be negative."""
    network, points = evaluator.network, evaluator.points
    for row in rows if network.layout.odd_core is None else ():
        if (key := ("square", row)) not in evaluator.memo:
            evaluator.memo[key] = None
            pairings = (_Pairing(network, points, row, far).find() for far in (False, True))
            if points.thresholds[row] <= 0 and (leaf := next(filter(None, pairings), None)):
                with contextlib.suppress(InvalidCertificate):
                    leaf.check(evaluator, np.full(len(points), -1, np.int8))
                    evaluator.memo[key] = leaf
        if evaluator.memo[key]:
            return evaluator.memo[key]
    return None


def gives_squares(network: Network, points: Points) -> bool:
    """Whether ⟨W, X_i⟩ is found to be a sum of squares, on one of the first few points."""
    if network.layout.odd_core is not None:
        return False
    rows = range(min(len(points), _PROBES))
    first = replace(points.take(rows), thresholds=(0,) * len(rows))
    return bool(square_leaf(Evaluator(network, first), rows))


def square_identity(
    network: Network, points: Points, signs: np.ndarray, rows: Sequence[int]
) -> Identity | None:
    """For fixed points whose s_i F_i multiply to a negative multiple of a square, or to zero."""
    evaluator = Evaluator(network, points.take(rows))
    try:
        ring = Polynomials(evaluator, len(rows), len(rows), 0)
    except LimitError:
        return None
    values = [value - threshold for value, threshold in zip(ring.values, evaluator.thresholds(1))]
    if math.prod(map(len, values)) > _MOST_TERMS:
        return None
    constant, factors = ring.product(math.prod(signs[rows].tolist()), values).factor_squarefree()
    if constant > 0 or any(power % 2 for _, power in factors):
        return None
    # Each value is F_i times a positive scale. With c their product times |constant|, c Π s_i F_i is −root².
    scale = math.prod(each * network.layout.constant_denominator for each in evaluator.points.integral.scales)
    multiple = -int(constant) * scale.denominator
    root = ring.product(multiple, (factor ** (power // 2) for factor, power in factors))
    terms = tuple(
        (int(c), tuple(np.repeat(np.arange(len(powers)), list(map(int, powers))).tolist()))
        for powers, c in root.terms()
    )
    return Identity(((max(1, multiple * scale.numerator), tuple(rows)),), (terms,))
