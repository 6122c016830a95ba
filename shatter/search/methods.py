"""The methods in the table of `decide`, and the tests of where each applies.

A method proposes leaves, and the question has the checker judge them. Those that need Numba or SciPy import
them when they run, since loading either takes longer than most of the others do.
"""

import math
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from shatter.certificates import rank_cores
from shatter.certificates.realiser import Realiser
from shatter.checker.certificate import check_certificate
from shatter.checker.parity import independent_rows
from shatter.checker.rules.identity import Identity
from shatter.inputs.core_values import Cores
from shatter.model import limits
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.numerics.conversion import outer_rows
from shatter.search import factorising, separation
from shatter.search.completion import Completion
from shatter.search.margins.widening import mended
from shatter.search.product_leaf import product_leaf
from shatter.search.question import LONG_SECONDS, SHORT_SECONDS, Decision, Question, Run
from shatter.search.rank.leaf import RankSearch, widths
from shatter.search.rank.patterns import narrowed
from shatter.search.rank.plain import shortened
from shatter.search.refute import dependence
from shatter.search.refute.orientations import orientation_leaf
from shatter.search.refute.spans import span_leaf, span_refutation
from shatter.search.refute.squares import square_leaf

if TYPE_CHECKING:
    from shatter.search.trained import Training

_WORTH_A_BALL = 32  # points. For fewer, a tree of exact boxes is as quick, and can do more.
_MANY = 100  # points, from which fitting by descent is quicker than the tree search
_MOST_FOR_TREE = 1000  # points, past which a long descent is quicker than the tree search
_MOST_WRITTEN_OUT = 2 * 10**7  # numbers, in factors that are turned into dense points
_FEWEST_STEPS = 2000  # with which a tree search is worth starting
_RESTARTS = 64  # for one labelling of a sample, if there is no budget
_MOST_PARITY_NUMBERS = 20_000  # in factors whose parity is examined for one pattern, in exact arithmetic
_MOST_PARITY_POINTS = 100_000  # since elimination is quadratic
_MOST_ENTRIES = 64  # of a tensor for which the points are written out in full
_REFUTABLE_POINTS = 40  # among which a longer tree search may still settle one pattern
_BRIEF_SECONDS = 1.5  # modelled, for one run of training
_MATRIX_SECONDS = 3.0  # modelled, for descents on entries, a long search for a span, or orientations
_STEPS_PER_DESCENT = 1000  # of a budget
_ORIENTATION_STEP_SECONDS = 1e-4  # that each step of a budget buys
_ORIENTED_FIRST = 256  # cells, up to which an orientation is sought before the long descents
_QUICK_SECONDS = 0.3  # modelled: less than it takes to load the tree search
_BOX_SECONDS = 0.02  # modelled, for finding and checking one box of a rank-one network


def is_linear(question: Question, run: Run) -> bool:
    return separation.is_linear(question.network, question.points)


def has_many_points(question: Question, run: Run) -> bool:
    return len(question.points) >= _MANY


def suits_training(question: Question, run: Run) -> bool:
    """Training takes product inputs, and the squares that tied cores make."""
    return question.points.kind == "factors" or not question.network.is_plain


def suits_brief_training(question: Question, run: Run) -> bool:
    return has_many_points(question, run) and suits_training(question, run)


def has_repeats(question: Question, run: Run) -> bool:
    return len(question.distinct_rows) < len(question.points)


def is_large_sign_matrix(question: Question, run: Run) -> bool:
    if question.pattern is None or not has_many_points(question, run):
        return False
    return factorising.is_sign_matrix(question.network, question.points)


def has_many_entries(question: Question, run: Run) -> bool:
    return question.points.kind == "indices" and has_many_points(question, run)


def suits_completion(question: Question, run: Run) -> bool:
    """On a few points, Gauss-Newton does as well, but a sign matrix has more than descent to try. Factors
    must be written out in full, which is worth it where thresholds keep them from training."""
    points = question.points
    if factorising.is_sign_matrix(question.network, points) and question.goal != "sample":
        return True
    is_small = len(points) * question.network.entries <= _MOST_WRITTEN_OUT
    return has_many_points(question, run) and (
        points.kind != "factors" or (points.has_thresholds and is_small)
    )


def suits_rank(question: Question, run: Run) -> bool:
    """Where a rank could serve one pattern on many entries, completion is far quicker. It comes later."""
    return question.pattern is None or not has_many_entries(question, run)


def suits_late_rank(question: Question, run: Run) -> bool:
    return has_many_entries(question, run) and not is_large_sign_matrix(question, run)


def affords_tree(question: Question, run: Run) -> bool:
    if run.budget or run.seconds is None:
        return True
    from shatter.search.effort import Prices

    return Prices.of(question.network, question.points).steps(run.seconds) >= _FEWEST_STEPS


def suits_orientation(question: Question, run: Run) -> bool:
    """Once a quick fit has failed. Elsewhere the tree search seeks an orientation, if the signs resist."""
    if factorising.is_sign_matrix(question.network, question.points):
        return len(question.points) <= _ORIENTED_FIRST
    return suits_brief_training(question, run)


def suits_large_orientation(question: Question, run: Run) -> bool:
    return is_large_sign_matrix(question, run) and not suits_orientation(question, run)


def suits_small_tree(question: Question, run: Run) -> bool:
    """In a short run, a sign matrix is left to completion and to orientations."""
    is_short = run.seconds is not None and not run.budget
    if is_short and factorising.is_sign_matrix(question.network, question.points):
        return False
    return not has_many_points(question, run) and affords_tree(question, run)


def suits_large_tree(question: Question, run: Run) -> bool:
    """In a short run, a large sign matrix gets no tree, whatever the budget."""
    if run.seconds is not None and is_large_sign_matrix(question, run):
        return False
    return has_many_points(question, run) and affords_tree(question, run)


def by_zero_point(question: Question, run: Run) -> Decision | None:
    return question.by_leaves(dependence.zero_refutations(question.network, question.points))


def by_repeat(question: Question, run: Run) -> Decision | None:
    return question.by_leaves([dependence.repeat_refutation(question.points)])


def by_clash(question: Question, run: Run) -> Decision | None:
    return question.by_leaves([dependence.clash_refutation(question.first_copies, question.signs)])


def by_square(question: Question, run: Run) -> Decision | None:
    if question.pattern is not None:
        negative = np.flatnonzero(question.pattern < 0).tolist()
        return question.by_leaf(square_leaf(question.evaluator, negative))
    leaf = square_leaf(question.evaluator, range(len(question.points)))
    return None if leaf is None else question.by_leaves([(((leaf.point, -1),), leaf)])


def by_hyperplane(question: Question, run: Run) -> Decision:
    certificate = separation.linear_certificate(question.network, question.points, question.signs)
    return Decision(certificate, check_certificate(certificate))


def by_dependence(question: Question, run: Run) -> Decision | None:
    """Dependent points have a pattern that no tensor gives. For a small tensor, a given pattern is one of
    those unless a hyperplane separates the points."""
    points = question.points
    if question.pattern is None:
        return question.by_leaves([dependence.linear_refutation(points)])
    entries = math.prod(points.shape)
    if entries > _MOST_ENTRIES or dependence.linear_refutation(points) is None:
        return None
    tensors = reduce(outer_rows, (points.rows[:, span] for span in points.spans))
    linear = Network(((0,),), (0,), (entries,))
    written_out = Points("dense", (entries,), tensors, points.thresholds)
    nodes = separation.linear_certificate(linear, written_out, question.pattern).tree
    return question.by_leaf(next((node for node in nodes if isinstance(node, Identity)), None))


def by_parity(question: Question, run: Run) -> Decision | None:
    network, points = question.network, question.points
    if question.pattern is None:
        return question.by_leaves([dependence.parity_refutation(network, points)])
    if points.kind != "indices" and points.numbers.size > _MOST_PARITY_NUMBERS:
        return None
    first = np.where(np.arange(len(points)) < _MOST_PARITY_POINTS, question.pattern, 0)
    return question.by_leaf(dependence.parity_identity(network, points, first))


def by_span(question: Question, run: Run) -> Decision | None:
    if question.pattern is None:
        return question.by_leaves([span_refutation(question.network, question.points)])
    return question.by_leaf(span_leaf(question.network, question.points, question.pattern))


def by_orientation(question: Question, run: Run) -> Decision | None:
    seconds = max(run.allowance(_MATRIX_SECONDS), (run.budget or 0) * _ORIENTATION_STEP_SECONDS)
    rng = np.random.default_rng(run.seed)
    leaf, _ = orientation_leaf(question.network, question.points, question.signs, seconds, rng)
    return question.by_leaf(leaf)


def by_product(question: Question, run: Run) -> Decision | None:
    """Unless a tree is likely to be quicker: it needs twice the boxes for each point past dim."""
    network, points = question.network, question.points
    past_dim = len(points) - (sum(network.shape) - len(network.shape) + 1)
    tree_seconds = _BOX_SECONDS * 2 ** min(past_dim, limits.PRODUCT_POINTS)
    leaf = product_leaf(network, points, max(_QUICK_SECONDS, tree_seconds))
    found = question.by_root(leaf)
    if leaf is None or found is None or found.verdict != "shattered":
        return found
    # There is nothing to refute, and without that claim the file needs no new version.
    return replace(found, certificate=replace(found.certificate, tree=(leaf.without_refutations(),)))


def by_one_product(question: Question, run: Run, seconds: float = _QUICK_SECONDS) -> Decision | None:
    """For one pattern. If it is a product, its cores are a shorter proof than the lists."""
    found = question.by_leaf(product_leaf(question.network, question.points, seconds))
    if found is None or not found.tally.lower:
        return found
    cores = Realiser(found.certificate).cores(question.signs)
    return None if cores is None else question.by_cores(cores)


def by_long_product(question: Question, run: Run) -> Decision | None:
    return by_one_product(question, run, run.allowance(run.seconds or math.inf))


def by_rank(question: Question, run: Run) -> Decision | None:
    points = question.points
    if question.network.parameters < len(points) < _WORTH_A_BALL or dependence.repeat_refutation(points):
        return None
    if question.pattern is not None and len(points) > rank_cores.MOST_POINTS:
        return None  # It would hand out no cores, so the pattern is left to training.
    search = RankSearch(question.evaluator, run.seed, uneven=question.pattern is None)
    leaf = search.find(run.stop)
    question.reach = search.reach
    return question.by_root(leaf)


def _is_mostly_pinned(network: Network, points: Points) -> bool:
    """Whether flips leave few entries to be made zero. A ball has no pins, and must make them all zero."""
    if points.kind != "indices" or points.has_thresholds:
        return False
    return len(independent_rows(network, points, range(len(points)))) > 0.9 * len(points)


def by_ball(question: Question, run: Run) -> Decision | None:
    points = question.points
    if not _WORTH_A_BALL <= len(points) <= min(limits.BALL_POINTS, question.network.parameters):
        return None
    if dependence.repeat_refutation(points) or _is_mostly_pinned(question.network, points):
        return None
    from shatter.search.rank.ball import ball_leaf

    return question.by_root(ball_leaf(question.evaluator, run.seed, run.allowance(LONG_SECONDS), run.stop))


def by_given_cores(question: Question, run: Run) -> Decision | None:
    return None if question.start is None else question.by_cores(question.start)


def by_mending(question: Question, run: Run) -> Decision | None:
    return None if question.start is None else mended(question, question.start, run)


def by_distinct_points(question: Question, run: Run) -> Decision | None:
    """Cores from a proof that the distinct points are shattered."""
    distinct = question.on_rows(question.distinct_rows)
    found = by_rank(distinct, run) or by_ball(distinct, run)
    cores = None if found is None else Realiser(found.certificate).cores(distinct.signs)
    return None if cores is None else question.by_cores(cores)


def _training(question: Question, run: Run) -> "Training":
    """It is kept, so that long training goes on where brief training ended. A lone question is first tried on
    narrower bonds, which learn faster."""
    from shatter.search.trained import Training

    if "training" not in question.kept:
        bonds = widths(question.network, len(question.points))
        narrower = (narrowed(question.network, width) for width in bonds[1:] or bonds)
        networks = narrower if run.seconds is None else iter([question.network])
        question.kept["training"] = Training(question.evaluator, question.signs, run, networks)
    return question.kept["training"]


def is_past_training(question: Question) -> bool:
    """Whether training has stopped gaining, on too many points for a refutation to be likely."""
    training = question.kept.get("training")
    return training is not None and training.has_stalled and len(question.points) > _REFUTABLE_POINTS


def by_brief_training(question: Question, run: Run) -> Decision | None:
    return question.by_leaf(_training(question, run).propose(_BRIEF_SECONDS))


def by_long_training(question: Question, run: Run) -> Decision | None:
    seconds = math.inf if run.budget else run.seconds or LONG_SECONDS
    return question.by_leaf(_training(question, run).propose(seconds))


def _completion(question: Question) -> Completion:
    if "completion" not in question.kept:
        question.kept["completion"] = Completion(question.network, question.points, question.signs)
    return question.kept["completion"]


def _descents(question: Question, run: Run) -> int:
    """How many descents a long attempt on entries may make."""
    if run.budget:
        return run.budget // _STEPS_PER_DESCENT
    return max(2, round(_MATRIX_SECONDS / _completion(question).seconds))


def by_completion(question: Question, run: Run, descents: int = 2) -> Decision | None:
    """Descent on entries. On a sign matrix, factors may also be written down, but with thinner margins."""
    network = question.network
    is_matrix = factorising.is_sign_matrix(network, question.points)
    if not (is_matrix and factorising.is_direct(network)):
        rng = np.random.default_rng([run.seed, network.parameters, descents])
        box = _completion(question).box(descents, rng)
        if box is not None or not is_matrix:
            return question.by_leaf(box and shortened(question.evaluator, box))
    distinct = question.on_rows(question.distinct_rows)
    rows, columns = distinct.points.rows.T
    matrix = factorising.SignMatrix(network.shape, rows, columns, distinct.signs)
    if (factors := factorising.factorise(matrix, factorising.rank_of(network))) is None:
        return None
    return question.by_cores(Cores(network, factorising.as_theta(network, factors)))


def by_long_completion(question: Question, run: Run) -> Decision | None:
    """Coordinates that resist a brief descent are often in raw units, which the tree search takes out."""
    is_for_tree = question.points.kind != "indices" and len(question.points) <= _MOST_FOR_TREE
    if is_for_tree or not suits_completion(question, run):
        return None
    descents = _descents(question, run)
    return by_completion(question, run, descents) if descents else None


def by_long_span(question: Question, run: Run) -> Decision | None:
    seconds = max(1, _descents(question, run)) * _completion(question).seconds
    return question.by_leaf(span_leaf(question.network, question.points, question.signs, seconds))


def by_restarts(question: Question, run: Run) -> Decision | None:
    """Gauss-Newton from random starts, with none of the tree search's attempts to refute."""
    from shatter.search.effort import Effort
    from shatter.search.tree.solver import Solver

    memo = question.evaluator.memo
    if "solver" not in memo:
        memo["solver"] = Solver(question.network, question.points)
    solver: Solver = memo["solver"]
    effort = Effort(np.random.default_rng(run.seed), run.stop)
    steps = run.budget or solver.prices.steps(run.seconds or LONG_SECONDS)
    effort.limit_to(run.budget and max(steps, solver.prices.steps(SHORT_SECONDS)))
    for _ in range(run.budget or _RESTARTS):
        fit = solver.fitter.fit(solver.fitter.start(effort), question.signs, 0, effort)
        solution = fit and solver.solution(question.signs, fit, effort)
        if solution:
            return question.by_checked_leaf(solution.leaf)
        if effort.spent >= steps or run.stop.due():
            break
    return None


def by_tree(question: Question, run: Run) -> Decision:
    """The tree search, which leaves its tree in the question even if it is stopped."""
    from shatter.search.tree.driver import Search

    Search(question, run).run_to_end()
    return Decision(*question.tree.certificate())
