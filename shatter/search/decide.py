"""`decide`, the one way from a question to a checked answer, and its table of methods."""

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Flag, auto
from functools import partial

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


class Answer(Flag):
    """What a method can find out."""

    YES = auto()
    NO = auto()
    EITHER = YES | NO


@dataclass(frozen=True)
class Method:
    """One way to find these `answers` to questions with these `goals`. It is tried where it `applies`.

    `find` gives a checked decision, or None. A method is `slow` if failing takes it seconds. A search over
    bonds reads two more hints: a proof for k points needs a network whose dim is at least `dim_needed(k)`,
    and a method whose failures are far slower than its successes is best tried `from_above`.
    """

    name: str
    goals: tuple[Goal, ...]
    answers: Answer
    find: Callable[[Question, Run], Decision | None]
    applies: Callable[[Question, Run], bool] = _always
    slow: bool = False
    dim_needed: Callable[[int], float] = lambda k: 0
    from_above: bool = False

    @property
    def proves(self) -> bool:
        return Answer.YES in self.answers

    @property
    def refutes(self) -> bool:
        return Answer.NO in self.answers


YES, NO, EITHER = Answer.YES, Answer.NO, Answer.EITHER

SHATTER: tuple[Goal, ...] = ("shatter",)
REALISE: tuple[Goal, ...] = ("realise",)
SAMPLE: tuple[Goal, ...] = ("sample",)
ALL: tuple[Goal, ...] = ("shatter", "count")

_slow = partial(Method, slow=True)

METHODS = (
    Method("given cores", REALISE, YES, methods.by_given_cores),
    Method("repeated point", SHATTER, NO, methods.by_repeat),
    Method("point with both signs", REALISE + SAMPLE, NO, methods.by_clash),
    Method("square", SHATTER + REALISE, NO, methods.by_square),
    Method("zero point", ALL, NO, methods.by_zero_point),
    Method("hyperplane", REALISE + SAMPLE, EITHER, methods.by_hyperplane, methods.is_linear),
    _slow("mending", REALISE, YES, methods.by_mending),
    Method("rank", ALL + REALISE, YES, methods.by_rank, methods.suits_rank, dim_needed=float),
    Method("sampled completion", SAMPLE, YES, methods.by_completion, methods.suits_completion),
    _slow("restarts", SAMPLE, YES, methods.by_restarts),
    Method("brief training", REALISE + SAMPLE, YES, methods.by_brief_training, methods.suits_brief_training),
    Method("distinct points", REALISE, YES, methods.by_distinct_points, methods.has_repeats),
    Method("linear dependence", SHATTER + REALISE, NO, methods.by_dependence),
    Method("parity", SHATTER + REALISE, NO, methods.by_parity),
    Method("span", SHATTER + REALISE, NO, methods.by_span),
    Method("product", ALL, EITHER, methods.by_product),
    Method("one product", REALISE, EITHER, methods.by_one_product),
    Method("completion", REALISE, YES, methods.by_completion, methods.suits_completion),
    Method("late rank", REALISE, YES, methods.by_rank, methods.suits_late_rank, dim_needed=float),
    _slow("orientation", REALISE, NO, methods.by_orientation, methods.suits_orientation),
    _slow("ball", ALL + REALISE, YES, methods.by_ball, dim_needed=lambda k: k / _BALL_SHARE),
    _slow("small tree", REALISE, EITHER, methods.by_tree, methods.suits_small_tree),
    _slow("long product", REALISE, EITHER, methods.by_long_product),
    _slow("long training", REALISE, YES, methods.by_long_training, methods.suits_training),
    _slow("long completion", REALISE, YES, methods.by_long_completion, from_above=True),
    _slow("long span", REALISE, NO, methods.by_long_span, methods.is_large_sign_matrix),
    _slow("large orientation", REALISE, NO, methods.by_orientation, methods.suits_large_orientation),
    _slow("large tree", REALISE, EITHER, methods.by_tree, methods.suits_large_tree),
    _slow("tree", ALL, EITHER, methods.by_tree, methods.affords_tree, dim_needed=lambda k: k - _PAST_DIM),
)
"""In the order in which they are tried: by what they cost, and how often they succeed."""

_TRAINING = Method("training", REALISE, YES, methods.by_brief_training)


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
    if obstacle.cause in ("time", "budget", "resistance") and methods.is_past_training(question):
        obstacle = obstacle._replace(past_training=True)
    shattering = question.goal == "shatter"
    explained = obstacle.explained(question.network, question.points, question.reach, shattering)
    return Decision(*question.tree.certificate(), explained)
