"""One attempt to prove a candidate set, which on failure names the patterns that were in the way."""

import time
from dataclasses import dataclass, field

import numpy as np

from shatter.certificates.partial_tree import Tree
from shatter.checker.certificate import Path, signs_of
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.leaf import Refuting
from shatter.checker.rules.multiplying import Multiplying
from shatter.commands.result import Result
from shatter.model.points import Points
from shatter.runtime.stopping import Overdue
from shatter.search.growth.state import Hunt
from shatter.search.product_leaf import product_leaf
from shatter.search.tree.driver import Search
from shatter.search.tree.run import Run

_WORD_SECONDS, _REALISER_SECONDS = 1.5e-9, 1e-4
_LONGEST = 1e9


@dataclass(frozen=True)
class Attempt:
    """`proof` is there if the set is shattered. Each of `hard` is signs, with 0 where they play no part."""

    proof: Result | None
    seconds: float
    hard: list[np.ndarray] = field(default_factory=list)


def _proof(tree: Tree, began: float) -> Result | None:
    result = Result(*tree.certificate(), time.perf_counter() - began)
    return result if result.verdict == "shattered" else None


def _by_product(hunt: Hunt, points: Points, product: Multiplying) -> Attempt:
    began, tree = time.perf_counter(), Tree(Evaluator(hunt.network, points))
    tree.accept((), product)
    patterns = sum(map(len, product.sign_lists(tree.evaluator)))
    seconds = patterns * (_REALISER_SECONDS + _WORD_SECONDS * 2 ** (len(points) - 7))
    return Attempt(_proof(tree, began), seconds)


def _refuted_paths(tree: Tree) -> list[Path]:
    return [
        tuple((row, sign) for row, sign in path if row in node.points)
        for path, node in tree.nodes.items()
        if isinstance(node, Refuting)
    ]


def _by_tree(hunt: Hunt, points: Points, patience: float, seed: int) -> Attempt:
    began, stuck = time.perf_counter(), dict[Path, None]()

    def watch(_: float) -> None:
        hunt.report(search.spent * prices.step)
        if search.stuck and not stuck:
            search.budget = min(search.budget, 2 * search.spent + prices.steps(min(patience, _LONGEST)))
        stuck.update(dict.fromkeys(search.stuck))

    search = Search(Tree(Evaluator(hunt.network, points)), Run(seed, hunt.jobs, None, hunt.stop, watch))
    prices = search.solver.prices
    search.budget = prices.steps(min(hunt.left, _LONGEST))
    search.plant()
    search.finish()
    seconds = search.spent * prices.step + prices.leaf
    if not (search.pending or search.stuck or search.refuted):
        return Attempt(_proof(search.tree, began), seconds)
    hard = _refuted_paths(search.tree) + [
        p for p in dict.fromkeys([*stuck, *search.stuck]) if p not in search.tree.nodes
    ]
    return Attempt(None, seconds, [signs_of(path, len(points)) for path in hard])


def attempt(hunt: Hunt, points: Points, patience: float, seed: int = 0) -> Attempt:
    """Try to prove these points shattered. The effort is added to `hunt.spent`, and a proof may become
    `hunt.best`. Once a leaf resists, the search gets as long again, and `patience` modelled seconds more."""
    product = hunt.stop.unless_overdue(product_leaf, hunt.network, points, hunt.stop)
    try:
        if product:
            done = hunt.stop.wait_for(_by_product, hunt, points, product)
        else:
            done = _by_tree(hunt, points, patience, seed)
    except Overdue:
        done = Attempt(None, 0.0)
    hunt.spent += done.seconds
    hunt.offer(done.proof)
    return done
