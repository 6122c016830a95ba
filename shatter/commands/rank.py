"""`rank`: the smallest bond that shatters points or fits labels, and the sign rank of a matrix."""

import bisect
import math
import os
import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from shatter.capacity.proving.upper import dim_ceiling, upper_bounds
from shatter.commands import questions
from shatter.commands.calling import Request
from shatter.commands.classes import ClassResult
from shatter.commands.cores_file import CoresFile
from shatter.commands.output import ProofFile, proof_file
from shatter.commands.rank_interval import RankInterval
from shatter.commands.reading import question_of
from shatter.commands.result import Result
from shatter.inputs.classes import Classes
from shatter.inputs.labels import class_numbers, read_signs
from shatter.inputs.patterns import Pattern, parse_pattern
from shatter.inputs.pointsets import posed
from shatter.model import limits
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.networks import families, sizing
from shatter.networks.born import as_posed
from shatter.networks.constraints import Constraints
from shatter.networks.gauge import tree_dimension
from shatter.networks.identifying import frame_of, identify
from shatter.networks.variants import unsquared
from shatter.runtime.arguments import (
    wrong_type,
)
from shatter.runtime.atomic import PathLike
from shatter.runtime.guard import require_no_array_name
from shatter.runtime.options import checked_arguments, spelt
from shatter.runtime.stopping import Progress, Stop, stopping
from shatter.search.bonds import BondQuestion, BondSearch
from shatter.search.question import Run

WITH_BONDS = tuple(name for name in families.FAMILIES if name != "rank-one")
_REPEATS = "Points that repeat an earlier one, with its label, are left out of the certificates."
_MOST_PARAMETERS = 2 * 10**7  # of a network that is tried


def require_bonds(family: object) -> None:
    """Raise `InputError` unless this names a family that has a bond to vary."""
    if not isinstance(family, str) or families.OTHER_NAMES.get(family, family) not in WITH_BONDS:
        raise wrong_type("the network of rank", f"a family with bonds: {', '.join(WITH_BONDS)}", family)


def _family_of(network: Network) -> tuple[str, Sequence[int] | None, Constraints]:
    """The name, the grid and the constraints that give this network at its own bonds."""
    signed = unsquared(network) or network
    family = identify(signed) or frame_of(signed)
    if family is None or family.name not in WITH_BONDS or network.constants:
        raise InputError(
            f"rank needs a network with no fixed core, of a family with bonds: {', '.join(WITH_BONDS)}"
        )
    tied = (tuple(block.cores) for block in signed.layout.free if len(block.cores) > 1)
    ties = () if family.network == signed else tuple(tied)
    return family.name, family.grid or None, Constraints(ties, signed is not network)


def _of_points(
    family: str,
    points: object,
    labels: Pattern | None,
    grid: Sequence[int] | None,
    constraints: Constraints,
    classes: Classes | None = None,
) -> BondQuestion:
    if not isinstance(points, Points):
        raise wrong_type("points", "what shatter.points returns", points)
    if not isinstance(labels, Iterable | None):
        raise wrong_type("labels", "text such as '+-+', or a sequence of 1 and -1", labels)
    frame = sizing.family(family, shape=points.shape, r=1, grid=grid)
    network, points = as_posed(frame.network, points)
    if network.shape != frame.shape:
        frame = identify(network) or frame
    if classes is None:
        pattern = None if labels is None else parse_pattern(labels, len(points))
    else:
        points = classes.differences(
            points, None if labels is None else class_numbers(labels, len(points), classes.number)
        )
        pattern = None if labels is None else np.ones(len(points), np.int8)
    question = BondQuestion(frame, points, pattern, constraints, classes=classes)
    for bond in (2, 1):  # Cores whose shapes agree at two bonds can be tied at every bond.
        question.network(bond)
    return question


def _of_signs(
    read: Callable[[], tuple[np.ndarray, str]], note: Callable[[str], None] | None, constraints: Constraints
) -> BondQuestion:
    matrix, line = read()
    cells = np.argwhere(matrix)
    limits.require_within(len(cells), limits.POINTS, "filled cells of the matrix")
    if note:
        note(line)
    points = Points("indices", matrix.shape, cells, (0,) * len(cells))
    return _of_points("matrix", points, matrix[matrix != 0], None, constraints)


def _ceiling(question: BondQuestion) -> int:
    """A bond past which the family gains nothing on these points, or is too large to try."""
    shape, points = question.points.shape, question.points
    most = min(math.prod(shape) // max(shape), limits.SIZE if points.kind == "dense" else len(points))
    # A tied core has to do the work of all its sites.
    most = min(most * max(question.network(1).layout.uses), limits.SIZE)

    def is_past(bond: int) -> bool:
        smaller, network = question.network(bond - 1), question.network(bond)
        return network.parameters > _MOST_PARAMETERS or tree_dimension(smaller) == network.entries

    return 1 + bisect.bisect_left(range(2, most + 1), True, key=is_past)


def _first_bond(suffices: Callable[[int], bool], ceiling: int) -> int:
    """The least bond that suffices, or else the ceiling. Small networks are quicker to look at."""
    high = 1
    while high < ceiling and not suffices(high):
        high *= 2
    return bisect.bisect_left(range(ceiling), True, high // 2 + 1, min(high, ceiling), key=suffices)


def _first_with_dim(question: BondQuestion, ceiling: int, dim: float) -> int:
    return 1 if dim <= 0 else _first_bond(lambda r: dim_ceiling(question.network(r)).value >= dim, ceiling)


def _by_counting(question: BondQuestion, ceiling: int) -> int:
    """The least bond whose upper bounds on capacity allow this many points."""

    def allows(bond: int) -> bool:
        bounds = upper_bounds(question.network(bond))
        return all(len(question.points) <= each.value for each in bounds if each.quantity == "pseudo-dense")

    return _first_bond(allows, ceiling) if question.pattern is None and not question.classes else 1


def _end_files(out: PathLike, question: BondQuestion, stop: Stop, force: bool) -> dict[str, ProofFile]:
    """`proof.json` stands for `proof.lower.json` and `proof.upper.json`, and `.json.gz` likewise. Any other
    name is a folder, for `lower.json` and `upper.json`."""
    require_no_array_name(out)
    named = None if os.path.isdir(out) else re.fullmatch(r"(.*)(\.json(?:\.gz)?)", os.fspath(out), re.DOTALL)
    files = {}
    for end in ("lower", "upper"):
        path = f"{named[1]}.{end}{named[2]}" if named else os.path.join(out, f"{end}.json")
        asked = questions.end_of_bonds(end, question.bond_of, question.points, question.pattern)
        files[end] = proof_file(path, asked, stop, force, parents=not named)
    return files


def _store(files: dict[str, ProofFile], search: BondSearch, final: bool = False) -> dict[str, str]:
    """Offer each end to its file. Returns the path of each that is there."""
    stored = {}
    for (end, file), proof in zip(files.items(), (search.below, search.above)):
        if proof is not None:
            file.offer(proof, final)
            if not file.note:
                stored[end] = file.path
    return stored


def _narrow(question: BondQuestion, files: dict[str, ProofFile], run: Run) -> RankInterval:
    """Start from what the files prove, and keep them up to date."""
    began = time.perf_counter()
    ceiling = run.stop.unless_overdue(_ceiling, question) or 1
    counted = run.stop.unless_overdue(_by_counting, question, ceiling) or 1
    first_with_dim = cache(partial(_first_with_dim, question, ceiling))
    search = BondSearch(question, run, ceiling, first_with_dim, improved=partial(_store, files))
    for end, file in files.items():
        if file.proved is not None and not (end == "lower" and question.is_only_sufficient):
            search.resume(file.proved, is_refuted=end == "lower")
    search.narrow()
    stopped = run.stop.due()
    stored = _store(files, search, final=True)
    notes = [file.note for file in files.values() if file.note]
    if question.rows:
        notes.append(_REPEATS)
    lower = None if search.no_bond_will_do else search.lower
    above = None if search.above is None else Result.of(search.above)
    if above is not None and question.classes and question.is_only_sufficient:
        above = ClassResult.about(above, question.classes)
    return RankInterval(
        question,
        lower,
        search.upper,
        below=None if search.below is None else Result.of(search.below),
        above=above,
        seconds=time.perf_counter() - began,
        by_counting=counted if lower is not None and counted > lower else None,
        stopped=stopped,
        files=stored,
        notes=tuple(notes),
        obstacle=None if lower in (None, search.upper) else search.obstacle,
        last_sought=search.last_sought,
        stalled=search.has_stalled,
    )


@checked_arguments
def rank(
    family: str | Network,
    points: Points | None = None,
    *,
    labels: Pattern | None = None,
    classes: int | None = None,
    label_core: int | None = None,
    signs: Any = None,
    grid: Sequence[int] | None = None,
    tie: Sequence[Sequence[int]] | Sequence[int] | None = None,
    nonnegative: bool = False,
    positive: Any = None,
    header: bool | None = None,
    skip_rows: int = 0,
    note: Callable[[str], None] | None = None,
    out: PathLike | None = None,
    save_cores: PathLike | None = None,
    dtype: DTypeLike | None = None,
    force: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    budget: int | None = None,
    timeout: float | None = None,
    progress: Progress | None = None,
) -> RankInterval:
    """The smallest bond at which the named family shatters `points`, or gives them the signs in `labels`.

    The points may have been made for the family at any bond. `grid`, `tie` and `nonnegative` are as in
    `network`. For `"matrix"`, `signs` may take the points' place: a path or nested rows of + and −, or of 1
    and −1, in which an empty cell, None or NaN is free. The answer is then their sign rank. With `positive`,
    such as ">0", its cells are real values or labels. `header`, `skip_rows` and `note` are as in `points`.

    A network stands for its family, with its own grid and constraints. With `classes`, the labels are those
    of so many classes, and with no labels every labelling must be fitted; `label_core` is as in `bounds`.

    `out` is a folder for the certificates of the two ends, or a name such as `proof.json` for
    `proof.lower.json` and `proof.upper.json`. The run starts from what they prove, unless `force`, and
    keeps them up to date. `budget` is the solver steps for each bond that is searched.
    `save_cores` is a `.npz` file for the cores of the upper end, as arrays of the type `dtype`.
    Ctrl-C raises `Interrupted`, whose `result` is the interval so far.

    >>> rank("matrix", signs=["+---", "-+--", "--+-", "---+"])
    <matrix (d=4): smallest bond exactly 3>
    """
    constraints = Constraints.of(tie, nonnegative)
    if isinstance(family, Network):
        if grid is not None or constraints != Constraints():
            raise InputError("a network brings its own grid, ties and signs of the cores")
        posed(family, points)
        family, grid, constraints = _family_of(family)
    require_bonds(family)
    many = Classes.of(classes, label_core)
    if (points is None) == (signs is None):
        raise InputError("give points or a matrix of signs, and not both")
    if signs is not None and (family != "matrix" or labels is not None or grid is not None or many):
        raise InputError("signs are for the family matrix, and go with no labels, classes or grid")
    if signs is None and (positive is not None or skip_rows):
        raise InputError(
            "positive and skip_rows are for signs; give them to shatter.points or shatter.labels"
        )
    if dtype is not None and save_cores is None:
        raise InputError(f"{spelt('dtype')} needs {spelt('save_cores')}")
    if save_cores is not None and labels is None and signs is None:
        raise InputError(f"{spelt('save_cores')} needs labels or signs for the cores to give")
    with stopping(timeout) as stop:
        if signs is None:
            question = stop.wait_for(
                _of_points(family, points, labels, grid, constraints, many).without_repeats
            )
        else:
            read = partial(read_signs, signs, header, skip_rows, positive)
            question = stop.wait_for(_of_signs, read, note, constraints)
        files = {} if out is None else _end_files(out, question, stop, force)
        arrays = None
        if save_cores is not None and question.pattern is not None:
            arrays = CoresFile(
                save_cores, dtype, question.network(1), question.points, question.pattern, force
            )
        found = _narrow(question, files, Run(seed, jobs, budget, stop, progress))
        if arrays:
            found = replace(found, saved=arrays.save(found.cores, stop))
    return stop.deliver(found)


def run(request: Request) -> RankInterval:
    family = request.values["network"]
    require_bonds(family)
    # Any bond gives the points their shape.
    _, points, labels = question_of(request._replace(values={**request.values, "r": 1}), signed=True)
    keywords = request.given("grid", "tie", "nonnegative") | request.keywords()
    return rank(family, points, labels=labels, progress=request.progress, **keywords)


def run_on_signs(request: Request) -> RankInterval:
    keywords = {name: value for name, value in request.values.items() if name not in ("network", "json")}
    return rank(request.values["network"], note=request.note, progress=request.progress, **keywords)
