"""`decide`, the one way from a question to a checked answer, and its table of methods."""

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from shatter.inputs.raw_data import DataPoints
from shatter.model.blas import one_thread
from shatter.model.errors import InputError, LimitError
from shatter.runtime.stopping import Overdue
from shatter.search import methods
from shatter.search.obstacle import Obstacle
from shatter.search.question import Decision, Goal, Question, Run
from shatter.search.rounding.surviving import Survival

_BALL_SHARE = 0.6  # of dim, past which a ball mostly fails, and slowly
_PAST_DIM = 12  # points that a short tree search can prove; each one doubles the number of boxes


def _always(question: Question, run: Run) -> bool:
    return True


@dataclass(frozen=True)
class Method:
    """One way to settle questions with these `goals`. It is tried where it `applies`.

    `find` gives a checked decision, or None. A method `proves`, `refutes`, or both, and it is `slow` if
    failing takes it seconds. A search over bonds reads two more hints: a proof for k points needs a network
    whose dim is at least `dim_needed(k)`, and a method whose failures are far slower than its successes is
    best tried `from_above`.
    """

    name: str
    goals: tuple[Goal, ...]
    find: Callable[[Question, Run], Decision | None]
    applies: Callable[[Question, Run], bool] = _always
    proves: bool = False
    refutes: bool = False
    slow: bool = False
    dim_needed: Callable[[int], float] = lambda k: 0
    from_above: bool = False


_ALL: tuple[Goal, ...] = ("shatter", "count")
_ONE: tuple[Goal, ...] = ("realise", "sample")

METHODS = (
    Method("given cores", ("realise",), methods.by_given_cores, methods.has_start, proves=True),
    Method("zero point", ("count",), methods.by_zero_point, refutes=True),
    Method("repeated point", ("shatter",), methods.by_repeat, refutes=True),
    Method("point with both signs", _ONE, methods.by_clash, refutes=True),
    Method("square", ("shatter", "realise"), methods.by_square, refutes=True),
    Method("unseen point", ("shatter",), methods.by_zero_point, methods.is_constrained, refutes=True),
    Method("hyperplane", _ONE, methods.by_hyperplane, methods.is_linear, proves=True, refutes=True),
    Method("mending", ("realise",), methods.by_mending, methods.has_start, proves=True, slow=True),
    Method("rank", (*_ALL, "realise"), methods.by_rank, methods.suits_rank, proves=True, dim_needed=float),
    Method("sampled completion", ("sample",), methods.by_completion, methods.suits_completion, proves=True),
    Method("restarts", ("sample",), methods.by_restarts, proves=True, slow=True),
    Method("brief training", _ONE, methods.by_brief_training, methods.suits_brief_training, proves=True),
    Method("distinct points", ("realise",), methods.by_distinct_points, methods.has_repeats, proves=True),
    Method("linear dependence", ("shatter", "realise"), methods.by_dependence, refutes=True),
    Method("parity", ("shatter", "realise"), methods.by_parity, refutes=True),
    Method("span", ("shatter", "realise"), methods.by_span, refutes=True),
    Method("product", _ALL, methods.by_product, methods.is_product, proves=True, refutes=True),
    Method(
        "one product", ("realise",), methods.by_one_product, methods.is_product, proves=True, refutes=True
    ),
    Method("completion", ("realise",), methods.by_completion, methods.suits_completion, proves=True),
    Method(
        "late rank", ("realise",), methods.by_rank, methods.suits_late_rank, proves=True, dim_needed=float
    ),
    Method(
        "orientation",
        ("realise",),
        methods.by_orientation,
        methods.suits_orientation,
        refutes=True,
        slow=True,
    ),
    Method(
        "ball",
        (*_ALL, "realise"),
        methods.by_ball,
        proves=True,
        slow=True,
        dim_needed=lambda k: k / _BALL_SHARE,
    ),
    Method(
        "small tree",
        ("realise",),
        methods.by_tree,
        methods.suits_small_tree,
        proves=True,
        refutes=True,
        slow=True,
    ),
    Method(
        "long product",
        ("realise",),
        methods.by_long_product,
        methods.is_product,
        proves=True,
        refutes=True,
        slow=True,
    ),
    Method(
        "long training",
        ("realise",),
        methods.by_long_training,
        methods.suits_training,
        proves=True,
        slow=True,
    ),
    Method(
        "long completion",
        ("realise",),
        methods.by_long_completion,
        methods.suits_long_completion,
        proves=True,
        slow=True,
        from_above=True,
    ),
    Method(
        "long span",
        ("realise",),
        methods.by_long_span,
        methods.is_large_sign_matrix,
        refutes=True,
        slow=True,
    ),
    Method(
        "large orientation",
        ("realise",),
        methods.by_orientation,
        methods.suits_large_orientation,
        refutes=True,
        slow=True,
    ),
    Method(
        "large tree",
        ("realise",),
        methods.by_tree,
        methods.suits_large_tree,
        proves=True,
        refutes=True,
        slow=True,
    ),
    Method(
        "tree",
        _ALL,
        methods.by_tree,
        methods.affords_tree,
        proves=True,
        refutes=True,
        slow=True,
        dim_needed=lambda k: k - _PAST_DIM,
    ),
)
"""In the order in which they are tried: by what they cost, and how often they succeed."""

_TRAINING = Method("training", ("realise",), methods.by_brief_training, proves=True)


def _attempt(method: Method, question: Question, run: Run) -> Decision | None:
    def work() -> Decision | None:
        return method.find(question, run) if method.applies(question, run) else None

    if method.find is methods.by_hyperplane:
        return run.stop.wait_for(work)  # It settles all that is within the limits, so its errors are final.
    if method.find is not methods.by_tree:
        with contextlib.suppress(InputError):  # The proposal failed its check, or is past a limit.
            return run.stop.wait_for(work)
        return None
    try:
        # The tree search writes checkpoints and hands out work, so it stays in this thread.
        return method.find(question, run) if run.stop.wait_for(method.applies, question, run) else None
    except LimitError:
        if run.seconds is None:
            _ = question.evaluator.contraction  # A network that is itself past a limit is bad input.
        question.obstacle = Obstacle("size")
        return None


@one_thread()
def decide(question: Question, run: Run, among: Iterable[Method] = METHODS) -> Decision:
    """The first decision that settles the question; or else the tree so far, with its obstacle.

    The methods are tried in turn. A stop ends that early, and is no error. On raw data, the decision and the
    checkpoints have only the leaves that survive rounding.
    """
    if not isinstance(question.points, DataPoints):
        return _first_decision(question, run, among)
    survival = Survival(question, run)
    found = survival.of(_first_decision(question, survival.run, among))
    was_realised = question.withdrawn is not None and question.withdrawn.tally.lower > 0
    if found.is_rounded and was_realised and question.goal == "realise":
        # Real labels mostly have sturdy cores, even where other patterns need every digit of the data.
        trained = survival.of(_first_decision(question, survival.run, [_TRAINING]))
        return trained if trained.obstacle is None else found
    return found


def _first_decision(question: Question, run: Run, among: Iterable[Method]) -> Decision:
    if question.earlier is not None and question.tree.nodes:
        so_far = Decision(*question.tree.certificate())
        if question.is_settled_by(so_far):
            return so_far
        among = [method for method in among if method.find is methods.by_tree]
    for method in among:
        if question.goal not in method.goals:
            continue
        try:
            found = _attempt(method, question, run)
        except Overdue:
            question.obstacle = Obstacle("time")
            break
        if found is not None and question.is_settled_by(found):
            return found
    obstacle = question.obstacle or Obstacle("time" if run.stop.due() else "budget")
    shattering = question.goal == "shatter"
    explained = obstacle.explained(question.network, question.points, question.reach, shattering)
    return Decision(*question.tree.certificate(), explained)
