"""One attempt to prove a candidate set, which on failure names the patterns that were in the way."""

import time
from dataclasses import dataclass, field

import numpy as np

from shatter.capacity.hunt import Hunt, unless_stopped
from shatter.proofs.result import Result
from shatter.search.driver import Search
from shatter.search.products import product_leaf
from shatter.search.run import Run
from shatter.search.tree import Tree
from shatter.trusted.certificate import Identity, Product
from shatter.trusted.checker import Path, signs_of
from shatter.trusted.points import Points

_WORD_SECONDS, _REALISER_SECONDS = 1e-8, 5e-4
_LONGEST = 1e9


@dataclass(frozen=True)
class Attempt:
    """Each of `hard` has the signs −1 and 1 on some points, and 0 on those that play no part."""

    proved: bool
    seconds: float
    hard: list[np.ndarray] = field(default_factory=list)


def _by_product(hunt: Hunt, points: Points, product: Product) -> Attempt:
    began, tree = time.perf_counter(), Tree(hunt.network, points, nodes={(): product})
    found = unless_stopped(tree.certificate, hunt.stop)
    proved = hunt.offer(found and Result(*found, time.perf_counter() - began))
    return Attempt(
        proved,
        sum(map(len, product.realisers)) * (_REALISER_SECONDS + _WORD_SECONDS * 2 ** (len(points) - 7)),
    )


def _refuted_signs(tree: Tree) -> list[np.ndarray]:
    found = []
    for path, node in tree.nodes.items():
        if isinstance(node, Identity):
            found.append(
                signs_of([(row, sign) for row, sign in path if row in node.points], len(tree.points))
            )
    return found


def _by_tree(hunt: Hunt, points: Points, patience: float, seed: int) -> Attempt:
    began, stuck = time.perf_counter(), dict[Path, None]()

    def watch(_: float) -> None:
        hunt.report(search.spent * prices.step)
        if search.stuck and not stuck:
            search.budget = min(search.budget, 2 * search.spent + prices.steps(min(patience, _LONGEST)))
        stuck.update(dict.fromkeys(search.stuck))

    search = Search(Tree(hunt.network, points), Run(seed, hunt.jobs, None, hunt.stop, watch))
    prices = search.ladder.prices
    search.budget = prices.steps(min(hunt.left, _LONGEST))
    search.plant()
    search.finish()
    seconds = search.spent * prices.step + prices.leaf
    if search.pending or search.stuck or search.refuted:
        left = [path for path in stuck if path not in search.tree.nodes] + search.stuck
        return Attempt(
            False, seconds, _refuted_signs(search.tree) + [signs_of(path, len(points)) for path in left]
        )
    return Attempt(hunt.offer(Result(*search.tree.certificate(), time.perf_counter() - began)), seconds)


def attempt(hunt: Hunt, points: Points, patience: float, seed: int = 0) -> Attempt:
    """Offer the hunt a proof, and charge it. A stubborn leaf leaves about `patience` more seconds."""
    product = product_leaf(hunt.network, points, hunt.stop)
    done = _by_product(hunt, points, product) if product else _by_tree(hunt, points, patience, seed)
    hunt.spent += done.seconds
    return done
