"""`verify`: does the network shatter these points, or the points of its constructions?"""

import contextlib
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from shatter.checker.certificate import Certificate, check_certificate
from shatter.checker.conclusion import Conclusion
from shatter.checker.evaluator import Evaluator
from shatter.checker.sentences import INPUT_WORDS
from shatter.commands import questions
from shatter.commands.calling import Request
from shatter.commands.classes import ClassResult, saving_no_refutation
from shatter.commands.output import Destination, resumed_certificate
from shatter.commands.reading import question_of
from shatter.commands.result import Result, nothing_known
from shatter.constructions.box_from_cores import tight_certificate
from shatter.inputs.classes import Classes
from shatter.inputs.core_values import Cores
from shatter.inputs.cores import read_cores
from shatter.inputs.pointsets import posed
from shatter.model.errors import ConditionFails, InputError, LimitError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.networks.gauge import tree_dimension
from shatter.networks.notation import describe, title
from shatter.runtime.atomic import PathLike
from shatter.runtime.options import checked_arguments, spelt
from shatter.runtime.report import JSON, Report
from shatter.runtime.stopping import Overdue, Progress, stopping
from shatter.runtime.wording import plural, table
from shatter.search.obstacle import Obstacle
from shatter.search.question import Decision, Question, Run

_WORST_FIRST = ("refuted", "undecided", "shattered")
_HOPELESS_SECONDS = 2.0  # modelled
_FEW_POINTS = 100  # among which a tree search may find a refutation
_NOTABLE_COMPILING = 2.0  # seconds; loading what was compiled before takes less
_STOPPED = "the run was stopped first"


def _compiling_seconds() -> float:
    """A run that has needed no kernel is not made to load Numba just to be told so."""
    clock = getattr(sys.modules.get("shatter.runtime.kernels"), "compiling_seconds", None)
    return clock() if clock else 0.0


def _best_of(results: Iterable[Result]) -> Result:
    return max(results, key=lambda result: (result.verdict == "shattered", result.k))


def _set_name(result: Result) -> str:
    if isinstance(result, ClassResult):
        return f"for {result.classes.number} classes"
    return result.witness or INPUT_WORDS[result.points.kind]


@dataclass(frozen=True, eq=False, repr=False)
class Verification(Report):
    """One result for each set of points, and the reason for each construction that was skipped.

    `compiling` is the part of the run's seconds that went on compiling kernels.
    """

    network: Network
    results: tuple[Result, ...]
    skipped: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    compiling: float = 0.0

    json_keys = ("verdict", "skipped", "notes")

    @property
    def verdict(self) -> str:
        """The worst of the results' verdicts."""
        verdicts = [result.verdict for result in self.results]
        if _STOPPED in self.skipped.values():
            verdicts.append("undecided")
        return min(verdicts, key=_WORST_FIRST.index)

    @property
    def best(self) -> Result:
        """The largest set that is proved shattered; failing that, the largest set.

        If the run was stopped before it had any set, this is an undecided result about one entry.
        """
        return _best_of(self.results or [nothing_known(self.network)])

    def _name_in(self, words: Callable[[Network], str]) -> str:
        return self.best.name_in(words) if isinstance(self.best, ClassResult) else words(self.network)

    @property
    def certificate(self) -> Certificate:
        """That of the `best` result."""
        return self.best.certificate

    def as_json(self) -> JSON:
        results = [result.as_json() for result in self.results]
        return {"network": self._name_in(describe), **super().as_json(), "results": results}

    def summary(self) -> str:
        sets = ", ".join(f"{plural(r.inputs, 'point')} {r.verdict}" for r in self.results)
        return f"{self._name_in(title)}: {sets}"

    def lines(self) -> list[str]:
        rows = [(_set_name(r), f"{r.inputs:,}", r.verdict, r.proof, f"{r.seconds:.2f}") for r in self.results]
        lines = [f"{self._name_in(title)}, {self.network.parameters:,} parameters", ""]
        heading = ("built-in set" if self.best.witness else "inputs", "points", "verdict", "proof", "seconds")
        lines += [table([heading, *rows], "<><<>") if rows else "undecided"]
        if self.compiling >= _NOTABLE_COMPILING:
            lines.append(f"About {self.compiling:.0f} s went on compiling, which later runs skip.")
        lines += [f"skipped {name}: {reason}" for name, reason in self.skipped.items()]
        for result in self.results:
            if result is self.best or result.verdict != "shattered":
                lines += ["", *result.explanation()]
        notes = list(self.notes)
        if self.best.method == "construction":
            search = spelt("method", "search")
            notes.insert(0, f"To prove the same with no hint from the construction, add {search}.")
        return [*lines, "", *notes] if notes else lines


@dataclass(frozen=True)
class _PointSet:
    """Points to decide. `hint` is a one-box certificate that came with them, and `resume` an earlier one."""

    points: Points
    began: float
    witness: str | None = None
    hint: Certificate | None = None
    resume: Certificate | None = None


def _exceeded_bound(network: Network, points: Points) -> int | None:
    """A proved upper bound on the size of a shattered set, if there are more points than that."""
    from shatter.capacity.ends import checked
    from shatter.capacity.proving.upper import upper_bounds

    quantity = f"{'pseudo' if points.has_thresholds else 'vc'}-{points.kind}"
    with contextlib.suppress(LimitError):
        steps = (step for step in upper_bounds(network) if step.gives(quantity, "upper"))
        best = min(steps, key=lambda step: step.value)
        if len(points) > best.value:
            checked(network, [best])
            return best.value
    return None


def _search(question: Question, run: Run) -> Decision:
    """Unless there is a budget, points that a theorem rules out get only the quick refutations and, if they
    are few, a short tree search."""
    from shatter.search.decide import METHODS, decide

    network, points = question.network, question.points
    if len(points) <= 2 * (tree_dimension(network) or network.parameters):
        return decide(question, run)  # A bound below this comes with a dependence, which refutes the points.
    found = decide(question, run, [method for method in METHODS if not method.slow])
    if found.obstacle is None or found.is_rounded:
        return found
    slow = [method for method in METHODS if method.slow]
    most = run.stop.unless_overdue(_exceeded_bound, network, points)
    if most is None or run.budget:
        found = decide(question, run, slow)
    elif len(points) <= _FEW_POINTS:
        found = decide(question, replace(run, seconds=_HOPELESS_SECONDS), slow)
    if most is None or found.obstacle is None or found.is_rounded:
        return found
    return replace(found, obstacle=found.obstacle._replace(cause="size", most=most))


def _answer(network: Network, given: _PointSet, method: str, run: Run) -> Result:
    found: Conclusion
    enumeration = None
    question = Question("shatter", Evaluator(network, given.points), earlier=given.resume)
    if method == "auto" and given.hint:
        method = "construction"
        tally = run.stop.unless_overdue(check_certificate, given.hint)
        if tally is None:
            found = Decision(*question.tree.certificate(), Obstacle("time"))
        elif given.witness:
            found = Conclusion(given.hint, tally)
        else:  # A user's own cores may rest on the rounding of raw data.
            from shatter.search.rounding.surviving import surviving

            found = surviving(question, run, Conclusion(given.hint, tally))
    elif method == "enumerate":
        from shatter.commands.enumerating import enumerate_patterns

        found, enumeration = enumerate_patterns(question, run)
    else:
        method = "search"
        found = _search(question, run)
    seconds = time.perf_counter() - given.began
    return Result.of(found, seconds, witness=given.witness, method=method, enumeration=enumeration)


def _own_set(network: Network, points: Points | None, cores: Any, resume: PathLike | None) -> _PointSet:
    began = time.perf_counter()
    if resume is not None:
        certificate = resumed_certificate(resume, network, points)
        return _PointSet(certificate.points, began, resume=certificate)
    assert points is not None
    sparse: Cores | None = None if cores is None else read_cores(network, cores)
    hint = sparse and tight_certificate(sparse, points)
    return _PointSet(points, began, hint=hint if hint and len(hint.points) == len(points) else None)


def _witness_names(network: Network, witness: str | None) -> list[str]:
    # The constructions load Numba, which would take a third of the time of a proof by rank.
    from shatter.constructions.catalogue import witnesses_of

    return witnesses_of(network) if witness is None else [witness]


def _constructed_set(network: Network, name: str, run: Run) -> _PointSet:
    from shatter.constructions.catalogue import construct

    began = time.perf_counter()
    hint = construct(network, name, run.seed, run.budget, run.stop)
    return _PointSet(hint.points, began, name, hint)


def _require_consistent(
    method: str, points: object, witness: object, cores: object, out: object, resume: object
) -> None:
    if witness is not None and points is not None:
        raise InputError(f"give {spelt('witness')} or points, not both")
    if resume is not None and (witness is not None or cores is not None):
        hints = f"{spelt('witness')} or {spelt('cores')}"
        raise InputError(f"{spelt('resume')} takes its points from the file, so give no {hints}")
    if cores is not None and points is None:
        raise InputError("cores need the points that they are meant to shatter")
    if cores is not None and method != "auto":
        raise InputError(f"cores are a hint, and the method {method} takes none")
    if method == "enumerate" and (out is not None or resume is not None):
        raise InputError(f"enumerate streams its patterns, so it has no {spelt('out')} or {spelt('resume')}")


@checked_arguments
def verify(
    network: Network,
    points: Points | None = None,
    *,
    witness: str | None = None,
    cores: Any = None,
    classes: int | None = None,
    label_core: int | None = None,
    method: str = "auto",
    out: PathLike | None = None,
    force: bool = False,
    resume: PathLike | None = None,
    seed: int = 0,
    jobs: int | None = None,
    budget: int | None = None,
    timeout: float | None = None,
    progress: Progress | None = None,
) -> Verification:
    """Decide whether the network shatters `points`, the construction named `witness`, or each of its own.

    `cores` (arrays or a file) are sparse cores at which one tight box proves the points; if they do not, the
    search runs. `method="search"` takes no hint from a construction, and `"enumerate"` confirms each of the
    2^k patterns. `out` is a file for the largest proved set or a folder for all, and is kept up to date.
    A file that is about something else is refused, and one that proves more is left alone, unless `force`.
    With `classes`, it asks for every labelling with so many, by a test that can only prove; `label_core` is
    as in `bounds`. Ctrl-C raises `Interrupted`, whose `result` is the verification so far.

    >>> from shatter import network
    >>> verify(network("tt", d=3, r=3, p=6))
    <tt (d=3, r=3, p=6): 27 points shattered, 52 points shattered, 81 points shattered>
    """
    network, points = posed(network, points)
    _require_consistent(method, points, witness, cores, out, resume)
    if many := Classes.of(classes, label_core):
        if cores is not None or method == "enumerate":
            raise InputError(
                f"{spelt('classes')} goes with no {spelt('cores')} or {spelt('method', 'enumerate')}"
            )
        network, points = many.on(network), many.differences(points)

    def reported(result: Result) -> Result:
        return ClassResult.about(result, many, result.seconds) if many else result

    compiled_before = _compiling_seconds()
    results: list[Result] = []
    skipped: dict[str, str] = {}
    has_points = points is not None or resume is not None
    names: list[Any] = [None] if has_points else _witness_names(network, witness)
    with stopping(timeout) as stop:
        try:
            own = stop.wait_for(_own_set, network, points, cores, resume) if has_points else None
            if own and own.resume:
                network = own.resume.network
            if own:
                asked = questions.shattering(network, own.points)
            else:
                asked = questions.largest_construction(network, seed, budget, stop)
            output = Destination(out, names, asked, stop, force, resume)
        except Overdue:
            if points is not None:
                return stop.deliver(Verification(network, (reported(nothing_known(network, points)),)))
            return stop.deliver(Verification(network, (), {name or "resume": _STOPPED for name in names}))
        run = Run(seed, jobs, budget, stop, progress)
        for name in names:
            if results and stop.due():
                skipped[name] = _STOPPED
                continue
            try:
                given = own or stop.wait_for(_constructed_set, network, name, run)
                saving = output.checkpointing(name, run)
                result = reported(
                    _answer(network, given, method, saving_no_refutation(saving) if many else saving)
                )
            except Overdue:
                skipped[name] = _STOPPED
                continue
            except (ConditionFails, LimitError) as error:
                if len(names) == 1 or (name == names[-1] and not results):
                    raise
                skipped[name] = str(error).removeprefix(f"{name} ")
                continue
            results.append(result)
            output.offer(name, result, _best_of(results))
        notes = output.finish(_best_of(results)) if results else ()
    compiling = _compiling_seconds() - compiled_before
    return stop.deliver(Verification(network, tuple(results), skipped, notes, compiling))


def run(request: Request) -> Verification:
    """For people, the constructions are followed by what else is known of the network."""
    network, points, _ = question_of(request)
    found = verify(network, points, progress=request.progress, **request.keywords())
    if found.verdict == "shattered" and points is None and not request.given("witness", "resume", "json"):
        from shatter.capacity.ends import outlook

        saving = (
            [] if request.given("out") else [f"To save the proof for a referee, add {spelt('out', 'FILE')}."]
        )
        return replace(found, notes=(*found.notes, outlook(network, found.best.k), *saving))
    return found
