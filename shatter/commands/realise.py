"""`realise`: cores for one sign pattern, or a proof that there are none."""

import contextlib
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from shatter.checker.certificate import check_certificate
from shatter.checker.sentences import COMPLETE_PROOF, pattern_text
from shatter.commands import questions
from shatter.commands.cores_file import CoresFile
from shatter.commands.output import ProofFile, proof_file
from shatter.commands.reading import asking
from shatter.commands.realisation import Realisation
from shatter.commands.result import Result, nothing_known
from shatter.inputs.classes import Classes
from shatter.inputs.core_values import Cores, float_type
from shatter.inputs.cores import read_cores
from shatter.inputs.labels import class_numbers
from shatter.inputs.patterns import Pattern, parse_pattern
from shatter.inputs.pointsets import posed
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.numerics.conversion import exact_vector
from shatter.runtime.arguments import wrong_type
from shatter.runtime.atomic import PathLike
from shatter.runtime.options import checked_arguments, spelt
from shatter.runtime.stopping import Overdue, Progress, Stop, stopping
from shatter.search.decide import decide
from shatter.search.margins.measuring import ceiling
from shatter.search.margins.model import require_sweepable
from shatter.search.margins.widening import widened, wrong_rows
from shatter.search.obstacle import Obstacle
from shatter.search.question import Decision, Question, Run

_SWEEPING_SHARE = 0.7


def _decided_by(decision: Decision, earlier: Realisation) -> Realisation:
    return Realisation.from_result(Result.of(decision, earlier.evidence.seconds), earlier.pattern)


def _widened(found: Realisation, question: Question, stop: Stop) -> Realisation:
    assert found.cores is not None
    return _decided_by(widened(question, found.cores, stop), found)


def _in_type(found: Realisation, question: Question, dtype: np.dtype) -> Realisation | None:
    assert found.cores is not None
    with contextlib.suppress(InputError):
        theta = question.network.layout.theta(found.cores(dtype=dtype)).astype(float)
        return _decided_by(question.by_cores(Cores(question.network, *exact_vector(Vector.of(theta)))), found)
    return None


def _refined(
    found: Realisation, question: Question, margin: bool, dtype: np.dtype | None, stop: Stop
) -> Realisation:
    """Other cores for a pattern that is realised, as far as there is time: wider ones, or ones of a type."""
    was_cut_short = False
    if margin:
        # The rest of a timeout is for checking the widest cores, and for the ceiling.
        with stopping(max(_SWEEPING_SHARE * (stop.deadline - time.time()), 1e-3)) as brief:
            found = stop.unless_overdue(_widened, found, question, brief) or found
            was_cut_short = brief.due()
    if dtype is not None:
        typed = stop.unless_overdue(_in_type, found, question, dtype)
        found = replace(typed or found, dtype=dtype.name, holds_in_dtype=typed is not None)
    if margin:
        most = stop.unless_overdue(lambda: ceiling(question.points, question.signs, found.log_margins))
        found = replace(found, margin_ceiling=most)
    return replace(found, stopped=was_cut_short or stop.due() or None)


def _are_equal(first: Cores | None, second: Cores) -> bool:
    if first is None or first.denominator != second.denominator:
        return False
    return all(
        map(np.array_equal, (first.theta.at, first.theta.values), (second.theta.at, second.theta.values))
    )


@checked_arguments
def realise(
    network: Network,
    pattern: Pattern,
    points: Points | None = None,
    *,
    witness: str | None = None,
    classes: int | None = None,
    label_core: int | None = None,
    cores: Any = None,
    margin: bool = False,
    dtype: DTypeLike | None = None,
    out: PathLike | None = None,
    save_cores: PathLike | None = None,
    force: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    budget: int | None = None,
    timeout: float | None = None,
    progress: Progress | None = None,
) -> Realisation:
    """Find exact cores that give `points`, or a construction (by default `tangent`), the signs in `pattern`.

    With `classes`, `pattern` has a label for each point, out of so many; `label_core` is as in `bounds`.
    `cores` are your own model: arrays, a file, a fitted `NetworkClassifier`, or a quimb or tensorly object.
    They are certified as they are if every sign is right, and otherwise the search starts from them.
    `margin` widens the margin as far as it can. `dtype` asks for cores whose signs hold in that type.
    `out` is a file for the certificate, which is JSON, and `save_cores` a `.npz` file for the cores as arrays
    of that type. One that is about other points or patterns needs `force`.

    >>> from shatter import network, points
    >>> matrix = network("matrix", d=2, r=1)
    >>> square = points(matrix, indices=[(0, 0), (0, 1), (1, 0), (1, 1)])
    >>> realise(matrix, "+--+", square), realise(matrix, "+++-", square)
    (<pattern +--+ realised>, <pattern +++- refuted>)
    """
    network, points = posed(network, points)
    if not isinstance(pattern, Iterable):
        raise wrong_type("the pattern", "text such as '+-+', or a sequence of 1 and -1", pattern)
    pattern = list(pattern) if isinstance(pattern, Iterator) else pattern
    if points is not None and witness is not None:
        raise InputError(f"give {spelt('witness')} or points, not both")
    if points is None and cores is not None:
        raise InputError("cores need the points that they are meant to fit")
    labels = None
    if many := Classes.of(classes, label_core):
        labels = None if points is None else class_numbers(pattern, len(points), many.number)
        network, points = many.on(network), many.differences(points, labels)
        pattern = "+" * len(points)
    kind = None if dtype is None else float_type(dtype)
    is_refined = margin or kind is not None
    with stopping(timeout) as stop:

        def guarded(subject: questions.Subject) -> ProofFile | None:
            return None if out is None else proof_file(out, subject, stop, force)

        def arrays_for(asked: Question) -> CoresFile | None:
            if save_cores is None:
                return None
            return CoresFile(save_cores, kind, asked.network, asked.points, asked.signs, force)

        evidence = nothing_known(network, points)
        given = wrong = None
        try:
            if points is None:
                from shatter.constructions.catalogue import construct  # which loads Numba

                if not is_refined:
                    file = guarded(questions.largest_construction(network, seed, budget, stop))
                began = time.perf_counter()
                name = "tangent" if witness is None else witness
                certificate = stop.wait_for(construct, network, name, seed, budget, stop)
                signs = parse_pattern(pattern, len(certificate.points))
                question = Question.of("realise", certificate.network, certificate.points, signs)
                arrays = arrays_for(question)
                if is_refined:
                    file = guarded(questions.one_pattern(question.network, question.points, signs))
                tally = stop.wait_for(check_certificate, certificate)
                evidence = Result(certificate, tally, time.perf_counter() - began, name, "construction")
            else:
                signs = parse_pattern(pattern, len(points))
                question = Question.of("realise", network, points, signs)
                arrays = arrays_for(question)
                if margin:
                    require_sweepable(network, points)
                file = guarded(questions.one_pattern(network, points, signs))
                began = time.perf_counter()
                if cores is not None:
                    question.start = given = stop.wait_for(read_cores, network, cores, points)
                    wrong = stop.wait_for(wrong_rows, question, given)
                decision = decide(question, Run(seed, jobs, budget, stop, progress))
                evidence = Result.of(decision, time.perf_counter() - began)
            if file and not is_refined:
                file.offer(evidence)
            found = stop.wait_for(Realisation.from_result, evidence, signs)
        except Overdue:
            text = pattern if isinstance(pattern, str) else pattern_text(np.ravel(list(pattern)))
            evidence = replace(evidence, obstacle=Obstacle("time"))
            return stop.deliver(
                Realisation(text, "undecided", None, (), evidence, wrong_rows=wrong).in_classes(many, labels)
            )
        if is_refined and found.cores is not None:
            found = _refined(found, question, margin, kind, stop)
        if is_refined and file:
            file.offer(found.evidence)
        if given is not None:
            found = replace(found, wrong_rows=wrong, certified_as_given=_are_equal(found.cores, given))
        saved = []
        if file and not file.note and found.cores is not None:
            saved.append(f"{file.path} is {COMPLETE_PROOF}, in JSON.")
        if arrays:
            saved.append(arrays.save(None if found.holds_in_dtype is False else found.cores, stop))
    found = replace(found, note=file.note if file else "", saved=tuple(saved))
    return stop.deliver(found.in_classes(many, labels))


run = asking(realise, signed=True)
