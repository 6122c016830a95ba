"""`count`: how many sign patterns a network gives a set of points, or all the entries of its tensor."""

import contextlib
import time
from dataclasses import dataclass, replace
from operator import itemgetter

from shatter.checker.certificate import Certificate
from shatter.checker.evaluator import Evaluator
from shatter.checker.lemmas.constrained import has_no_negative_entry
from shatter.checker.sentences import INPUT_WORDS
from shatter.commands import questions
from shatter.commands.output import checkpointing, proof_file, resumed_certificate
from shatter.commands.reading import asking
from shatter.commands.result import Result
from shatter.counting.formulas import rough_warren, train_lower_bound, warren
from shatter.counting.growth import plot_growth, sample_sizes
from shatter.inputs.pointsets import all_entries, posed
from shatter.model import limits
from shatter.model.errors import InputError, LimitError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.networks.gauge import is_rank_one
from shatter.networks.graph import independent_parts
from shatter.networks.identifying import identify
from shatter.networks.notation import title
from shatter.numerics.dimension import dimension
from shatter.runtime.atomic import PathLike
from shatter.runtime.figures import PlotFile
from shatter.runtime.guard import require_distinct
from shatter.runtime.options import checked_arguments, spelt
from shatter.runtime.report import JSON, OK, UNDECIDED, Aside, PatternCount
from shatter.runtime.stopping import Overdue, Progress, Stop, stopping
from shatter.runtime.wording import big_number, big_span, decimal_text, table
from shatter.search.decide import decide
from shatter.search.obstacle import MOST_EXCESS
from shatter.search.question import Question, Run

_MOST_ENTRIES = 512
_TRIAL_SECONDS = 4.0  # modelled, for a tree that may or may not be small
_MOST_BITS = 10**7

Reasoned = tuple[int, str]


@dataclass(frozen=True, eq=False, repr=False)
class Count(PatternCount):
    """`lower` ≤ the number of strict sign patterns of k points ≤ `upper`, each with its reason.

    `evidence` has the certificate, unless the tensor was too large for a tree.
    """

    network: Network
    k: int
    lower: int
    upper: int
    reasons: tuple[str, str]
    seconds: float
    evidence: Result | None
    note: str = ""

    json_keys = ("k", "seconds", "reasons", "note")

    @property
    def _asides(self) -> tuple[Aside | None, ...]:
        if self.evidence is None:
            return ()
        return (self.evidence.obstacle if self.lower < self.upper else None), self.evidence.caveat

    @property
    def exit_status(self) -> int:
        return OK if self.lower == self.upper else UNDECIDED

    @property
    def certificate(self) -> Certificate | None:
        return None if self.evidence is None else self.evidence.certificate

    def as_json(self) -> JSON:
        counts = {"lower": decimal_text(self.lower), "upper": decimal_text(self.upper)}
        return super().as_json() | counts | ({} if self.evidence is None else self.evidence.evidence_json())

    def summary(self) -> str:
        counts = big_span(self.lower, self.upper)
        return f"{title(self.network)}: {counts} patterns of {big_number(self.k)} points"

    def lines(self) -> list[str]:
        kind = INPUT_WORDS["indices" if self.evidence is None else self.evidence.points.kind]
        rows = [
            ("at least", big_number(self.lower), self.reasons[0]),
            ("at most", big_number(self.upper), self.reasons[1]),
        ]
        if self.lower == self.upper:
            rows = [("exactly", big_number(self.lower), "; ".join(dict.fromkeys(self.reasons)))]
        heading = f"{title(self.network)}: strict sign patterns of {big_number(self.k)} {kind}"
        lines = [f"{heading}, in {self.seconds:.2f} s", table(rows, "<><")]
        return [*lines, *self._aside_lines(), *self.note.splitlines()]


def _warren(network: Network, k: int) -> int | None:
    return warren(k, network.parameters, network.layout.degree)


def _by_theorem(network: Network, points: Points | None, stop: Stop) -> tuple[list[Reasoned], list[Reasoned]]:
    """Lower and upper bounds that need no tree. No points stands for all the entries."""
    k = network.entries if points is None else len(points)
    slices = sum(network.shape) - len(network.shape) + 1
    rank_one: list[Reasoned] = []
    if points is None and network.is_plain:
        limits.require_within(slices, _MOST_BITS, "bits in the count")
        rank_one = [(1 << slices, "by theorem: the patterns of rank one")]
        if is_rank_one(network):
            return rank_one, rank_one
    upper = [(1 << k, "all patterns")] if k <= _MOST_BITS else []
    with contextlib.suppress(LimitError):
        if bound := stop.unless_overdue(_warren, network, k):
            upper.append((bound, "by theorem: Warren (1968)"))
        elif bound := rough_warren(k, network.parameters, network.layout.degree):
            upper.append((bound, "by theorem: Warren (1968), rounded up"))
    if not upper:
        raise LimitError(f"the count may have more than {_MOST_BITS:,} bits, which is past the limit")
    if rank_one and (family := identify(network)) and family.name in ("matrix", "tt", "tr") and family.ranks:
        bound = stop.unless_overdue(train_lower_bound, family.shape, min(family.ranks))
        return ([(bound, "by theorem: Khavari (2022), Appendix D")] if bound else []) + rank_one, upper
    if points is not None or network.is_plain:
        return rank_one, upper
    if has_no_negative_entry(network):
        upper.append((1, "by theorem: no entry is negative"))
    if network.constants:
        return [(0, "no theorem applies to fixed cores")], upper
    return [(1 + (network.layout.odd_core is not None), "by theorem: the patterns of one sign")], upper


def _is_near_dim(network: Network) -> bool:
    """A tree over all the entries has a leaf for each pattern of those past dim, unless it is refuted."""
    return network.entries - (dimension(network) or 0) <= MOST_EXCESS


def is_small(network: Network) -> bool:
    """Whether a tree over all the entries of the tensor may be within reach.

    Ties, fixed cores and independent parts relate the entries, so that a few leaves may refute most patterns.
    """
    if network.entries > _MOST_ENTRIES:
        return False
    has_parts = max(independent_parts(network)) > 0 and not is_rank_one(network)
    return not network.is_plain or has_parts or _is_near_dim(network)


def _by_tree(network: Network, points: Points, run: Run, resume: Certificate | None = None) -> Result:
    began = time.perf_counter()
    found = decide(Question("count", Evaluator(network, points), earlier=resume), run)
    return Result.of(found, time.perf_counter() - began, method="count")


def _plot(file: PlotFile, whole: Result, run: Run) -> None:
    """Count again for the first n points."""
    sizes = sample_sizes(whole.k)
    run = replace(run, progress=None)
    tallies = [_by_tree(whole.network, whole.points.take(range(n)), run).tally for n in sizes[:-1]]
    tallies.append(whole.tally)
    bounds = {"upper bound of Warren (1968)": [_warren(whole.network, n) for n in sizes]}
    lower, upper = [tally.lower for tally in tallies], [tally.upper for tally in tallies]
    plot_growth(file, sizes, lower, upper, bounds, title=title(whole.network))


@checked_arguments
def count(
    network: Network,
    points: Points | None = None,
    *,
    out: PathLike | None = None,
    resume: PathLike | None = None,
    plot: PathLike | None = None,
    force: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    budget: int | None = None,
    timeout: float | None = None,
    progress: Progress | None = None,
) -> Count:
    """Count the strict sign patterns of `points`, by default all the entries, with a certificate.

    A tensor with too many entries for a tree gets bounds by theorem, unless a `budget` asks for a tree.
    `out` is a file for the certificate and `plot` for the counts on the first n rows. `force` replaces
    whatever they hold.

    >>> from shatter import network
    >>> count(network("matrix", shape=(4, 3), r=2))
    <matrix (shape=4,3, r=2): 3,712 patterns of 12 points>
    """
    network, points = posed(network, points)
    require_distinct(out=out, plot=plot)
    require_distinct(resume=resume, plot=plot)
    began = time.perf_counter()
    evidence = resumed = None
    with stopping(timeout) as stop:
        if resume is not None:
            resumed = stop.wait_for(resumed_certificate, resume, network, points)
            network, points = resumed.network, resumed.points
        lower, upper = _by_theorem(network, points, stop)
        run = Run(seed, jobs, budget, stop, progress)
        if points is None and (budget or stop.unless_overdue(is_small, network)):
            if not budget and not stop.unless_overdue(_is_near_dim, network):
                run = replace(run, seconds=_TRIAL_SECONDS, patience=0.0)
            points = stop.unless_overdue(all_entries, network)
        if points is None and (out, plot) != (None, None):
            stop.require_time()
            raise InputError(
                "this tensor is too large to search, so its count is by theorem and has no certificate or "
                f"plot; give a {spelt('budget')} to search anyway"
            )
        file = None
        picture = None if plot is None else PlotFile(plot, force)
        if points is not None:
            asked = questions.patterns(network, points)
            with contextlib.suppress(Overdue):
                file = None if out is None else proof_file(out, asked, stop, force, resume)
            evidence = _by_tree(network, points, checkpointing(file, run), resumed)
            reason = f"certified: {evidence.grounds}"
            lower = [(evidence.tally.lower, reason), *lower]
            upper = [(evidence.tally.upper, reason), *upper]
            if file:
                file.offer(evidence)
            if picture:
                _plot(picture, evidence, run)
    note = "\n".join(each.note for each in (file, picture) if each and each.note)
    least, why_least = max(lower, key=itemgetter(0))
    most, why_most = min(upper, key=itemgetter(0))
    k = len(points) if points else network.entries
    seconds = time.perf_counter() - began
    return stop.deliver(Count(network, k, least, most, (why_least, why_most), seconds, evidence, note))


run = asking(count)
