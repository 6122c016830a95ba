"""Running the tree search for a question: the shortcuts that come first, resuming, and checkpoints."""

import contextlib
from collections.abc import Callable
from functools import partial

import numpy as np

from shatter.proofs.check import check
from shatter.proofs.output import same_points
from shatter.proofs.result import Enumeration, Result
from shatter.runtime.atomic import PathLike
from shatter.runtime.stopping import Overdue
from shatter.search.dependence import Refutation, linear_refutation, parity_refutation, zero_refutations
from shatter.search.driver import Search
from shatter.search.one_core import one_core_box
from shatter.search.products import product_leaf
from shatter.search.run import Run
from shatter.search.tree import Tree
from shatter.trusted.certificate import Box, Certificate, Leaf, Open
from shatter.trusted.checker import Path, Tally, check_leaf, signs_of
from shatter.trusted.errors import InputError, LimitError
from shatter.trusted.exact import Evaluator
from shatter.trusted.network import Network
from shatter.trusted.points import Points
from shatter.trusted.writing import encode_node

_MOST_ENUMERATED = 40
_LONGEST_ENUMERATION = 86_400.0  # modelled seconds on one core


def resumed_certificate(path: PathLike, network: Network, points: Points | None) -> Certificate:
    """The checked certificate at `path`, which must be for this network and these points."""
    certificate = check(path).certificate
    if certificate.network != network:
        raise InputError(f"{path} is a certificate for another network")
    if points and not same_points(points, certificate.points):
        raise InputError(f"{path} is a certificate for other points")
    return certificate


def _tree_of(network: Network, points: Points, refutations: list[Refutation]) -> Tree | None:
    """A tree with these leaves, each checked; None if there are none."""
    tree = Tree(network, points)
    for path, identity in refutations:
        check_leaf(Evaluator(network, points), signs_of(path, len(points)), identity)
        tree.add(path, identity)
    return tree if refutations else None


def _refuted_outright(network: Network, points: Points) -> Tree | None:
    for find in (linear_refutation, partial(parity_refutation, network)):
        with contextlib.suppress(LimitError):
            if found := find(points):
                return _tree_of(network, points, [found])
    return None


def _one_leaf(network: Network, points: Points, leaf: Leaf | None) -> Tree | None:
    """A tree of this one leaf, if the checker agrees that it has every pattern."""
    if isinstance(leaf, Box):
        try:
            check_leaf(Evaluator(network, points), signs_of((), len(points)), leaf)
        except InputError:
            return None
    tree = None if leaf is None else Tree(network, points, nodes={(): leaf})
    return tree if tree and tree.certificate()[1].verdict == "shattered" else None


def _by_one_core(network: Network, points: Points, run: Run) -> Tree | None:
    with contextlib.suppress(LimitError):
        return _one_leaf(network, points, one_core_box(network, points, run.seed))
    return None


def _shortcut(network: Network, points: Points, run: Run, complete: bool) -> Tree | None:
    """A finished tree that takes no search, if there is one."""
    tree = (
        _tree_of(network, points, zero_refutations(points))
        if complete
        else _refuted_outright(network, points)
    )
    return (
        tree
        or _one_leaf(network, points, product_leaf(network, points, run.stop))
        or _by_one_core(network, points, run)
    )


def _go_on(tree: Tree, run: Run, complete: bool) -> None:
    """Work on the open leaves of a tree from an earlier run."""

    def survey() -> tuple[list[Path], int]:
        nodes = tree.preorder()
        text_bytes = sum(len(encode_node(node)) + 2 for _, node in nodes)
        return [path for path, node in nodes if isinstance(node, Open)], text_bytes

    search = Search(tree, run, complete)
    search.adopt(*run.stop.wait_for(survey))
    search.finish()


def search_tree(
    network: Network, points: Points, run: Run, complete: bool, resume: Certificate | None
) -> Tree:
    """The tree of `verify`, which stops at a refutation, or with `complete` the tree of `count`.

    After a stop it is the tree so far, which may be one open leaf.
    """
    tree = Tree(network, points) if resume is None else Tree.of(resume)
    with contextlib.suppress(Overdue):
        if resume is None:
            if finished := run.stop.wait_for(_shortcut, network, points, run, complete):
                return finished
            search = Search(tree, run, complete)
            search.plant()
            search.finish()
        elif complete or resume.verdict != "refuted":
            _go_on(tree, run, complete)
    return tree


def pattern_tree(network: Network, points: Points, pattern: np.ndarray, run: Run) -> Tree:
    """The tree of `realise`: one path, along which every point is fixed, or one box with every pattern."""
    tree, path = Tree(network, points), tuple(enumerate(pattern.tolist()))
    with contextlib.suppress(Overdue):
        if finished := run.stop.wait_for(_by_one_core, network, points, run):
            return finished
        search = Search(tree, run)
        tree.add(path, Open())
        search.adopt([path])
        search.finish()
    return tree


def require_enumerable(k: int, pattern_seconds: float = 0.0) -> None:
    if k > _MOST_ENUMERATED or 2**k * pattern_seconds > _LONGEST_ENUMERATION:
        raise LimitError(f"enumerate cannot finish 2^{k} patterns within a day; use the default method")


def enumerate_patterns(network: Network, points: Points, run: Run, finish: Callable[..., Result]) -> Result:
    """Confirm a realiser for each pattern, with no pins. `finish` completes the result."""
    k = len(points)
    require_enumerable(k)
    try:
        if tree := run.stop.wait_for(_refuted_outright, network, points):
            return finish(*tree.certificate())
        search = Search(Tree(network, points), run, enumerating=True)
    except Overdue:
        return finish(*Tree(network, points).certificate(), enumeration=Enumeration((), None))
    assert search.ladder.confirmer is not None
    require_enumerable(k, search.ladder.confirmer.pattern_seconds)
    search.adopt([()])
    search.finish()
    certificate, tally = search.tree.certificate()
    left = Enumeration(next(iter(search.stuck + search.pending), None), search.widest)
    return finish(certificate, Tally(k, search.realised, tally.upper), enumeration=left)
