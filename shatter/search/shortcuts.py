"""Ways to settle a whole question with no tree search. Each proposes leaves, and the checker judges them."""

import contextlib
from collections.abc import Callable, Iterable

import numpy as np

from shatter.certificates.partial_tree import Tree
from shatter.certificates.realiser import Realiser
from shatter.checker.certificate import Path
from shatter.checker.evaluator import Evaluator
from shatter.checker.parity import independent_rows
from shatter.checker.rules.box import Box
from shatter.checker.rules.leaf import Leaf
from shatter.model import limits
from shatter.model.errors import InputError
from shatter.model.vector import Vector
from shatter.search.product_leaf import product_leaf
from shatter.search.rank.leaf import RankSearch
from shatter.search.rank.plain import shortened
from shatter.search.refute.dependence import (
    Refutation,
    first_copies,
    linear_refutation,
    parity_refutation,
    repeat_refutation,
    zero_refutations,
)
from shatter.search.refute.spans import span_refutation
from shatter.search.refute.squares import square_leaf
from shatter.search.tree.run import Run

Shortcut = Callable[[Tree, Run], Iterable[tuple[Path, Leaf] | None]]
"""From an empty tree to leaves for it, each with its path. None stands for one that was not found."""

_MANY = 32  # points. For fewer, a tree of exact boxes is as quick as a ball, and can do more.


def _at_root(leaf: Leaf | None) -> list[tuple[Path, Leaf]]:
    return [((), leaf)] if leaf else []


def _by_square(tree: Tree, run: Run) -> list[tuple[Path, Leaf]]:
    leaf = square_leaf(tree.evaluator, range(len(tree.points)))
    return [(((leaf.point, -1),), leaf)] if leaf else []


def _by_unseen_point(tree: Tree, run: Run) -> list[Refutation]:
    """On a plain network it is a zero point, which the search for a linear dependence finds."""
    return [] if tree.network.is_plain else zero_refutations(tree.network, tree.points)


def _by_rank(tree: Tree, run: Run) -> list[tuple[Path, Leaf]]:
    if tree.network.parameters < len(tree.points) < _MANY or repeat_refutation(tree.points):
        return []
    search = RankSearch(tree.evaluator, run.seed)
    leaf, tree.reach = search.find(run.stop), search.reach
    return _at_root(leaf)


def _mostly_pinned(tree: Tree) -> bool:
    """Whether flips leave few entries to be made zero. A ball has no pins, and must make them all zero."""
    k = len(points := tree.points)
    return points.kind == "indices" and len(independent_rows(tree.network, points, range(k))) > 0.9 * k


def _by_ball(tree: Tree, run: Run) -> list[tuple[Path, Leaf]]:
    if not _MANY <= len(tree.points) <= limits.BALL_POINTS:
        return []
    if repeat_refutation(tree.points) or (not tree.points.has_thresholds and _mostly_pinned(tree)):
        return []
    from shatter.search.rank.ball import ball_leaf  # which small sets never need

    return _at_root(ball_leaf(tree.evaluator, run.seed, run.budget, run.stop))


SHORTCUTS: dict[str, tuple[Shortcut, tuple[str, ...]]] = {
    "zero point": (lambda tree, run: zero_refutations(tree.network, tree.points), ("count",)),
    "repeated point": (lambda tree, run: [repeat_refutation(tree.points)], ("verify", "enumerate")),
    "square": (_by_square, ("verify", "enumerate")),
    "unseen point": (_by_unseen_point, ("verify", "enumerate")),
    "rank": (_by_rank, ("verify", "count", "realise")),
    "linear dependence": (lambda tree, run: [linear_refutation(tree.points)], ("verify", "enumerate")),
    "parity": (lambda tree, run: [parity_refutation(tree.network, tree.points)], ("verify", "enumerate")),
    "span": (lambda tree, run: [span_refutation(tree.network, tree.points)], ("verify", "enumerate")),
    "product": (
        lambda tree, run: _at_root(product_leaf(tree.network, tree.points, run.stop)),
        ("verify", "count"),
    ),
    "ball": (_by_ball, ("verify", "count", "realise")),
}
"""In the order in which they are tried, each with the questions that it answers."""


def settled_by(name: str, empty: Tree, run: Run) -> Tree | None:
    """The tree of this shortcut, if it ends in a verdict."""
    tree = Tree(empty.evaluator)
    with contextlib.suppress(InputError):
        for path, leaf in filter(None, SHORTCUTS[name][0](tree, run)):
            tree.accept(path, leaf)
        if tree.nodes and tree.certificate()[1].verdict != "undecided":
            return tree
    empty.reach = max(empty.reach, tree.reach)
    return None


def settled_outright(empty: Tree, run: Run, question: str) -> Tree | None:
    """The tree of the first shortcut for this question that ends in a verdict."""
    trees = (settled_by(name, empty, run) for name, (_, asked) in SHORTCUTS.items() if question in asked)
    return next(filter(None, trees), None)


def leaf_despite_repeats(evaluator: Evaluator, pattern: np.ndarray, run: Run) -> Leaf | None:
    """A proposal for one pattern of points that repeat: cores from a proof that the distinct ones are
    shattered. None if there are no repeats, or no shortcut gives that proof."""
    points = evaluator.points
    if len(distinct := np.unique(first_copies(points))) == len(points):
        return None
    tree = settled_outright(Tree(Evaluator(evaluator.network, points.take(distinct))), run, "realise")
    cores = tree and Realiser(tree.certificate()[0]).cores(pattern[distinct])
    return (
        shortened(evaluator, Box(cores.theta, Vector.of(distinct[:0]), cores.denominator)) if cores else None
    )
