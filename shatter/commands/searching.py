"""Running the tree search for a question: the shortcuts that come first, resuming, and checkpoints."""

import contextlib
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from shatter.certificates.encoding import encode_node
from shatter.certificates.partial_tree import Tree, proof_of_pattern
from shatter.checker.certificate import Certificate, Path, Tally
from shatter.checker.evaluator import Evaluator
from shatter.checker.reading import read_certificate
from shatter.checker.rules.leaf import Leaf
from shatter.checker.rules.open import Open
from shatter.commands.check import check
from shatter.commands.obstacle import Obstacle
from shatter.commands.questions import same_points
from shatter.commands.result import Enumeration, Result
from shatter.model.errors import InputError, LimitError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.networks.born import is_about
from shatter.runtime.atomic import PathLike
from shatter.runtime.stopping import Overdue
from shatter.search.rank.leaf import widths
from shatter.search.rank.patterns import narrowed
from shatter.search.refute.dependence import clash_refutation, first_copies
from shatter.search.refute.spans import span_leaf
from shatter.search.shortcuts import leaf_despite_repeats, settled_by, settled_outright
from shatter.search.tree.run import Run

if TYPE_CHECKING:
    from shatter.search.tree.driver import Search

_WORTH_TRAINING = 100  # points
_BRIEF_SECONDS, _LONG_SECONDS = 1.5, 120.0  # modelled, for one run of training
_MOST_ENUMERATED = 40
_LONGEST_ENUMERATION = 86_400.0  # modelled seconds on one core


def resumed_certificate(path: PathLike, network: Network, points: Points | None) -> Certificate:
    """The checked certificate at `path`, which must be for this network and these points."""
    certificate = check(read_certificate(path)).certificate
    if not is_about(network, certificate.network, certificate.points):
        raise InputError(f"{path} is a certificate for another network")
    if points and not same_points(points, certificate.points):
        raise InputError(f"{path} is a certificate for other points")
    return certificate


def _search(tree: Tree, run: Run, complete: bool = False, enumerating: bool = False) -> "Search":
    from shatter.search.tree.driver import Search  # Numba is slow to load, and most shortcuts need none

    return Search(tree, run, complete, enumerating=enumerating)


def _go_on(tree: Tree, run: Run, complete: bool) -> None:
    """Work on the open leaves of a tree from an earlier run."""

    def survey() -> tuple[list[Path], int]:
        nodes = tree.preorder()
        text_bytes = sum(len(encode_node(node)) + 2 for _, node in nodes)
        return [path for path, node in nodes if isinstance(node, Open)], text_bytes

    search = _search(tree, run, complete)
    search.adopt(*run.stop.wait_for(survey))
    search.finish()


@contextlib.contextmanager
def _noting_obstacles(tree: Tree) -> Iterator[None]:
    """A stop, or a question too large for the tree search, leaves the tree as far as it got."""
    try:
        yield
    except Overdue:
        tree.stopped_by = "time"
    except LimitError:
        _ = tree.evaluator.contraction  # A network that is itself past a limit is bad input.
        tree.stopped_by = "size"


def search_tree(
    network: Network, points: Points, run: Run, complete: bool, resume: Certificate | None
) -> Tree:
    """The tree of `verify`, which stops at a refutation, or with `complete` the tree of `count`.

    After a stop it is the tree so far, which may be one open leaf.
    """
    tree = Tree(Evaluator(network, points)) if resume is None else Tree.of(resume)
    with _noting_obstacles(tree):
        if resume is None:
            if finished := run.stop.wait_for(settled_outright, tree, run, "count" if complete else "verify"):
                return finished
            search = _search(tree, run, complete)
            search.plant()
            search.finish()
        elif complete or resume.verdict != "refuted":
            _go_on(tree, run, complete)
    return tree


def _pattern_shortcuts(tree: Tree, pattern: np.ndarray, run: Run) -> tuple[Certificate, Tally] | None:
    """Real labels are mostly far easier than all the patterns, so a little training comes before a ball."""
    from shatter.search.trained import Training

    network, points, evaluator = tree.network, tree.points, tree.evaluator
    ladder = widths(network, len(points))
    inside = (narrowed(network, width) for width in ladder[1:] or ladder)
    training = Training(evaluator, pattern, run, inside if len(points) >= _WORTH_TRAINING else ())
    attempts: tuple[Callable[[], Tree | Leaf | None], ...] = (
        partial(settled_by, "rank", tree, run),
        partial(training.propose, _BRIEF_SECONDS),
        partial(leaf_despite_repeats, evaluator, pattern, run),
        partial(settled_by, "ball", tree, run),
        partial(span_leaf, network, points, pattern),
        partial(training.propose, math.inf if run.budget else _LONG_SECONDS),
    )
    for attempt in attempts:
        with contextlib.suppress(InputError):
            if isinstance(found := attempt(), Tree):
                return found.certificate()
            if found:
                return proof_of_pattern(evaluator, pattern, found)
    return None


def pattern_proof(
    network: Network, points: Points, pattern: np.ndarray, run: Run
) -> tuple[Certificate, Tally, Obstacle | None]:
    """The proof of `realise`: one path, along which every point is fixed, or one leaf with every pattern."""
    tree, path = Tree(Evaluator(network, points)), tuple(enumerate(pattern.tolist()))
    with _noting_obstacles(tree):
        if refutation := clash_refutation(run.stop.wait_for(first_copies, points), pattern):
            tree.accept(*refutation)
        elif found := run.stop.wait_for(_pattern_shortcuts, tree, pattern, run):
            return *found, None
        else:
            search = _search(tree, run)
            tree.add(path, Open())
            search.adopt([path])
            search.finish()
    return *tree.certificate(), Obstacle.of(tree)


def require_enumerable(k: int, pattern_seconds: float = 0.0) -> None:
    if k > _MOST_ENUMERATED or 2**k * pattern_seconds > _LONGEST_ENUMERATION:
        raise LimitError(f"enumerate cannot finish 2^{k} patterns within a day; use the default method")


def enumerate_patterns(network: Network, points: Points, run: Run, finish: Callable[..., Result]) -> Result:
    """Confirm a realiser for each pattern, with no pins. `finish` completes the result."""
    k = len(points)
    require_enumerable(k)
    try:
        if tree := run.stop.wait_for(settled_outright, Tree(Evaluator(network, points)), run, "enumerate"):
            return finish(*tree.certificate())
        search = _search(Tree(Evaluator(network, points)), run, enumerating=True)
    except Overdue:
        return finish(*Tree(Evaluator(network, points)).certificate(), enumeration=Enumeration((), None))
    assert search.solver.confirmer is not None
    require_enumerable(k, search.solver.confirmer.pattern_seconds)
    search.adopt([()])
    search.finish()
    certificate, tally = search.tree.certificate()
    left = Enumeration(next(iter(search.stuck + search.pending), None), search.widest)
    return finish(
        certificate,
        Tally(k, search.realised, tally.upper),
        enumeration=left,
        obstacle=Obstacle.of(search.tree),
    )
