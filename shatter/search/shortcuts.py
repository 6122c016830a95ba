"""Ways to settle a whole question with no tree search. Each proposes leaves, and the checker judges them."""

import contextlib
from collections.abc import Callable, Iterable

from shatter.certificates.partial_tree import Tree
from shatter.checker.certificate import Path
from shatter.checker.rules.leaf import Leaf
from shatter.model.errors import InputError
from shatter.search.product_leaf import product_leaf
from shatter.search.rank.leaf import RankSearch
from shatter.search.refute.dependence import (
    linear_refutation,
    parity_refutation,
    repeat_refutation,
    zero_refutations,
)
from shatter.search.refute.spans import span_refutation
from shatter.search.tree.run import Run

Shortcut = Callable[[Tree, Run], Iterable[tuple[Path, Leaf] | None]]
"""From an empty tree to leaves for it, each with its path. None stands for one that was not found."""


def _at_root(leaf: Leaf | None) -> list[tuple[Path, Leaf]]:
    return [((), leaf)] if leaf else []


def _by_rank(tree: Tree, run: Run) -> list[tuple[Path, Leaf]]:
    if len(tree.points) > tree.network.parameters:
        return []
    return _at_root(RankSearch(tree.evaluator, run.seed).find(run.stop))


SHORTCUTS: dict[str, tuple[Shortcut, tuple[str, ...]]] = {
    "zero point": (lambda tree, run: zero_refutations(tree.points), ("count",)),
    "repeated point": (lambda tree, run: [repeat_refutation(tree.points)], ("verify", "enumerate")),
    "rank": (_by_rank, ("verify", "count", "realise")),
    "linear dependence": (lambda tree, run: [linear_refutation(tree.points)], ("verify", "enumerate")),
    "parity": (lambda tree, run: [parity_refutation(tree.network, tree.points)], ("verify", "enumerate")),
    "span": (lambda tree, run: [span_refutation(tree.network, tree.points)], ("verify", "enumerate")),
    "product": (
        lambda tree, run: _at_root(product_leaf(tree.network, tree.points, run.stop)),
        ("verify", "count"),
    ),
}
"""In the order in which they are tried, each with the questions that it answers."""


def settled_outright(empty: Tree, run: Run, question: str) -> Tree | None:
    """The tree of the first shortcut for this question that ends in a verdict."""
    for shortcut, questions in SHORTCUTS.values():
        tree = Tree(empty.evaluator)
        with contextlib.suppress(InputError):
            for path, leaf in filter(None, shortcut(tree, run) if question in questions else ()):
                tree.accept(path, leaf)
            if tree.nodes and tree.certificate()[1].verdict != "undecided":
                return tree
    return None
