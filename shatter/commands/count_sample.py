"""`count --sample`: the share of random labellings that a network realises, with a confidence bound."""

import time
from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Context

import numpy as np

from shatter.checker.sentences import INPUT_WORDS
from shatter.commands.reading import asking
from shatter.counting.formulas import cover
from shatter.counting.growth import FIRST_ROWS, sample_sizes
from shatter.inputs.pointsets import all_entries, posed
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.networks.notation import title
from shatter.numerics.dimension import dimension
from shatter.runtime.atomic import PathLike
from shatter.runtime.figures import Band, Chart, Curve, PlotFile
from shatter.runtime.options import checked_arguments
from shatter.runtime.report import JSON, OK, UNDECIDED, Aside, Finding, Report
from shatter.runtime.stopping import Progress, stopping
from shatter.runtime.wording import plural
from shatter.search.margins.model import require_sweepable
from shatter.search.obstacle import Obstacle
from shatter.search.question import Question, Run
from shatter.search.rounding.screens import NO_CAVEAT, Caveat
from shatter.search.sampling import consistent_labellings, shatters_distinct_points, try_labellings

_PLOTTED_SIZES = 16


@dataclass(frozen=True, eq=False, repr=False)
class Draw:
    """Of `asked` labellings of k points, `sampled` were tried before any stop, and `realised` were realised.

    `shattered` says that one proof covered all 2^k labellings, so that none needed a search of its own.
    `obstacle` says that rounding kept some labellings from being counted. `widest` has the widest margin and
    the ceiling of each labelling that was realised, least first, if they were asked for.
    """

    k: int
    asked: int
    sampled: int
    realised: int
    shattered: bool = False
    obstacle: Obstacle | None = None
    widest: tuple[tuple[float, float], ...] | None = None

    def lower_bound(self, confidence: float) -> float:
        """Clopper and Pearson's one-sided bound on the share of all labellings that can be realised: the
        share at which so many successes or more have the probability 1 − `confidence`. It is rounded down."""
        from scipy.special import betaincinv

        if not self.realised:
            return 0.0
        # When a run stops depends on its labellings. So the bound must hold wherever it might have stopped.
        risk = (1 - confidence) / (1 if self.sampled == self.asked else self.asked)
        bound = float(betaincinv(self.realised, self.sampled - self.realised + 1, risk))
        return float(Context(9, ROUND_FLOOR).create_decimal_from_float(bound * (1 - 1e-12)))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SampledCount(Draw, Report):
    """`realised` of `sampled` random labellings of k points were realised, each confirmed exactly.

    With probability `confidence`, at least `share_lower` of all 2^k labellings can be realised. A labelling
    that was not realised may only have been missed, so there is no upper bound. `sampled` is less than
    `asked` if the run was stopped. `curve` has the same counts for the first few points, if they were drawn.
    `margins` are the widest found for the realised labellings, least first, beside their `margin_ceilings`.
    """

    network: Network
    kind: str
    confidence: float
    seconds: float
    curve: tuple[Draw, ...] = ()
    note: str = ""
    caveat: Caveat = NO_CAVEAT

    topic = "Random labellings"
    columns = ("k", "sampled", "realised", "share_lower")
    json_keys = (
        "k",
        "asked",
        "sampled",
        "realised",
        "shattered",
        "share",
        "share_lower",
        "confidence",
        "seconds",
        "note",
    )

    @property
    def _asides(self) -> tuple[Aside | None, ...]:
        return self.obstacle, self.caveat

    @property
    def share_lower(self) -> float:
        return self.lower_bound(self.confidence)

    @property
    def share(self) -> float | None:
        return self.realised / self.sampled if self.sampled else None

    @property
    def margins(self) -> tuple[float, ...]:
        return tuple(margin for margin, _ in self.widest or ())

    @property
    def margin_ceilings(self) -> tuple[float, ...]:
        return tuple(ceiling for _, ceiling in self.widest or ())

    @property
    def exit_status(self) -> int:
        return OK if self.sampled == self.asked and self.obstacle is None else UNDECIDED

    @classmethod
    def headline(cls, stored: JSON) -> str:
        return f"{stored['realised']:,} of {plural(stored['sampled'], 'labelling')} realised"

    @classmethod
    def findings(cls, stored: JSON, question: str) -> list[Finding]:
        return [Finding(cls.topic, question, f"{stored['realised']:,} of {stored['sampled']:,} realised")]

    def as_json(self) -> JSON:
        curve = [{"k": each.k, "sampled": each.sampled, "realised": each.realised} for each in self.curve]
        keys = super().as_json() | ({"curve": curve} if curve else {})
        if self.widest is not None:
            keys |= {"margins": self.margins, "margin_ceilings": self.margin_ceilings}
        return keys

    def summary(self) -> str:
        return f"{title(self.network)}: {self.realised:,} of {self.sampled:,} labellings realised"

    def lines(self) -> list[str]:
        percent = Context(4, ROUND_FLOOR).create_decimal(repr(self.share_lower)).scaleb(2)
        lines = [
            f"{title(self.network)}: random labellings of {self.k:,} {INPUT_WORDS[self.kind]}, "
            f"in {self.seconds:.2f} s",
            f"  realised {self.realised:,} of {self.sampled:,} ({self.share or 0:.1%}), "
            "each confirmed exactly",
            f"  With {100 * self.confidence:g}% confidence, at least {percent:f}% of all 2^{self.k} "
            "labellings can be realised (Clopper-Pearson).",
        ]
        if self.shattered:
            lines.append("  In fact all can: one proof shatters these points, and verify writes it.")
        elif self.obstacle:
            lines += ["  The others are undecided.", *self.obstacle.lines()]
        elif self.realised < self.sampled:
            lines.append("  No cores were found for the others, which proves nothing about them.")
        if self.margins:
            spread = ", ".join(
                f"{margin:.3g}" for margin in np.quantile(self.margins, (0, 0.25, 0.5, 0.75, 1))
            )
            lines.append(f"  Widest margins found (least, quartiles, greatest): {spread}.")
            most = np.median(self.margin_ceilings)
            lines.append(f"  Median of their upper bounds, which hold for a tensor of any rank: {most:.3g}.")
        if self.sampled < self.asked:
            lines.append(f"  Stopped short of {plural(self.asked, 'labelling')}; the bound allows for that.")
        return [*lines, *self.caveat.lines(), *self.note.splitlines()]


def _draw(network: Network, points: Points, asked: int, run: Run, margin: bool = False) -> Draw:
    k = len(points)
    question = Question.of("shatter", network, points)
    has_proof = shatters_distinct_points(question, run)
    if margin or not has_proof:
        # What proved all the patterns will find cores for one, and only `realise` tries it.
        outcomes = try_labellings(question, asked, run, "realise" if has_proof else "sample", margin)
    elif len(question.distinct_rows) < k:
        outcomes = consistent_labellings(question, asked, run)
    else:
        return Draw(k, asked, asked, asked, True)
    sampled = realised = 0
    obstacle = question.obstacle
    margins = []
    for sampled, outcome in enumerate(outcomes, 1):
        realised += outcome.is_realised
        obstacle = obstacle or outcome.rounding
        if outcome.margin:
            margins.append(outcome.margin)
        if run.progress:
            run.progress(sampled / asked)
    shattered = has_proof and len(question.distinct_rows) == k
    widest = tuple(sorted(margins)) if margin else None
    return Draw(k, asked, sampled, realised, shattered, obstacle if realised < sampled else None, widest)


def _curve(network: Network, points: Points, whole: Draw, run: Run) -> tuple[Draw, ...]:
    """A draw for the first n points, at evenly spaced n, as far as there is time."""
    found = []
    for n in sample_sizes(whole.k, _PLOTTED_SIZES)[:-1]:
        if whole.shattered:
            found.append(replace(whole, k=n))
        elif not run.stop.due():
            found.append(_draw(network, points.take(range(n)), whole.asked, replace(run, progress=None)))
    return tuple(each for each in (*found, whole) if each.sampled)


def _plot(
    file: PlotFile, network: Network, k: int, curve: tuple[Draw, ...], confidence: float, dim: int | None
) -> None:
    sizes = [each.k for each in curve]
    shares = [each.realised / each.sampled for each in curve]
    bounds = [each.lower_bound(confidence) for each in curve]
    curves = [Curve("share that the network was proved to realise", sizes, shares, "o-")]
    if dim:
        fine = sample_sizes(k, 128)
        linear = [cover(n, dim) / (1 << n) for n in fine]
        curves.append(Curve(f"linear model, {dim:,} parameters (Cover, 1965)", fine, linear, "--"))
    band = Band(f"down to its {100 * confidence:g}% lower confidence bound", sizes, bounds, shares)
    file.plot(
        Chart(title(network), FIRST_ROWS, "share of random labellings", curves, band, limits=(-0.02, 1.02))
    )


def _plot_margins(file: PlotFile, network: Network, margins: tuple[tuple[float, float], ...]) -> None:
    places = range(1, len(margins) + 1)
    curves = [
        Curve("widest margin found", places, [margin for margin, _ in margins], "o-"),
        Curve("upper bound, for any tensor", places, [ceiling for _, ceiling in margins], "_"),
    ]
    file.plot(Chart(title(network), "realised labellings, by their margin", "margin", curves, scale="log"))


@checked_arguments
def count_sample(
    network: Network,
    points: Points | None = None,
    *,
    sample: int,
    confidence: float = 0.95,
    margin: bool = False,
    plot: PathLike | None = None,
    force: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    budget: int | None = None,
    timeout: float | None = None,
    progress: Progress | None = None,
) -> SampledCount:
    """Try to realise `sample` random labellings of `points`, by default all the entries.

    `budget` is the solver's steps for each labelling. `plot` is a file for the share against the number of
    points, and `force` replaces whatever it holds. `margin` widens the margin of each labelling, and the
    plot is then of those.

    >>> from shatter import network
    >>> count_sample(network("matrix", d=2, r=2), sample=20)
    <matrix (d=2, r=2): 20 of 20 labellings realised>
    """
    network, points = posed(network, points)
    began = time.perf_counter()
    curve: tuple[Draw, ...] = ()
    with stopping(timeout) as stop:
        picture = None if plot is None else PlotFile(plot, force)
        points = stop.wait_for(all_entries, network) if points is None else points
        run = Run(seed, jobs, budget, stop, progress)
        dim = None
        if margin:
            require_sweepable(network, points)
        elif picture:
            dim = stop.unless_overdue(dimension, network)
        whole = _draw(network, points, int(sample), run, margin)
        if picture and margin:
            _plot_margins(picture, network, whole.widest or ())
        elif picture:
            curve = _curve(network, points, whole, run)
            _plot(picture, network, whole.k, curve, confidence, dim)
    found = SampledCount(
        **vars(whole),
        network=network,
        kind=points.kind,
        confidence=float(confidence),
        seconds=time.perf_counter() - began,
        curve=curve,
        note=picture.note if picture else "",
        caveat=Caveat.of(points) if whole.realised else NO_CAVEAT,
    )
    return stop.deliver(found)


run = asking(count_sample)
