"""`verify --method enumerate`: a realiser for each pattern, confirmed by itself, with no certificate."""

from shatter.checker.certificate import Tally
from shatter.commands.result import Enumeration
from shatter.model.errors import LimitError
from shatter.runtime.stopping import Overdue
from shatter.search.decide import METHODS, decide
from shatter.search.question import Decision, Question, Run
from shatter.search.rounding.screens import is_flagged
from shatter.search.rounding.surviving import surviving

_MOST_POINTS = 40
_LONGEST = 86_400.0  # modelled seconds on one core


def _require_enumerable(k: int, pattern_seconds: float = 0.0) -> None:
    if k > _MOST_POINTS or 2**k * pattern_seconds > _LONGEST:
        raise LimitError(f"enumerate cannot finish 2^{k} patterns within a day; use the default method")


def enumerate_patterns(question: Question, run: Run) -> tuple[Decision, Enumeration | None]:
    """The tally counts the patterns that were confirmed. A quick refutation needs no enumeration.

    Raw data whose rounding may matter get the usual search, since only leaves can be shown to survive it.
    """
    k = len(question.points)
    _require_enumerable(k)
    found = decide(question, run, [method for method in METHODS if not method.proves])
    if found.verdict == "refuted" or found.is_rounded:
        return found, None
    if run.stop.unless_overdue(is_flagged, question.points):
        return decide(question, run), None
    from shatter.search.tree.driver import Search

    try:
        search = Search(question, run, enumerating=True)
    except Overdue:
        return found, Enumeration((), None)
    assert search.solver.confirmer is not None
    _require_enumerable(k, search.solver.confirmer.pattern_seconds)
    search.run_to_end()
    certificate, tally = question.tree.certificate()
    if tally.verdict == "refuted":
        kept = surviving(question, run, Decision(certificate, tally))
        if kept.obstacle is not None:
            return kept, None
    confirmed = Decision(certificate, Tally(k, search.realised, tally.upper), question.obstacle)
    return confirmed, Enumeration(next(iter(search.stuck + search.pending), None), search.widest)
