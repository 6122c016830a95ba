"""`grow`: search for larger shattered sets, keeping the best proof so far on disk."""

import contextlib
import math
import os
import re
import time
import zlib
from dataclasses import dataclass

import numpy as np

from shatter.capacity.ends import quick_ends
from shatter.capacity.stored_records import records
from shatter.checker.certificate import Certificate
from shatter.checker.conclusion import Conclusion
from shatter.checker.lemmas.step import DIM, at_most
from shatter.checker.rules.box import Box
from shatter.checker.rules.orders import Orders, has_separate_modes
from shatter.checker.sentences import INPUT_WORDS
from shatter.commands.calling import Request
from shatter.commands.check import check
from shatter.commands.output import ProofFile, proof_file
from shatter.commands.questions import largest_set
from shatter.commands.reading import network_of
from shatter.commands.result import Result
from shatter.commands.verify import verify
from shatter.constructions.catalogue import construct
from shatter.model import limits
from shatter.model.errors import ConditionFails, InputError, LimitError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.networks.born import NEVER_NEGATIVE, is_born
from shatter.networks.notation import describe, title
from shatter.numerics.dimension import dimension
from shatter.runtime.atomic import PathLike
from shatter.runtime.guard import Refused
from shatter.runtime.options import checked_arguments
from shatter.runtime.report import JSON, Finding, Report
from shatter.runtime.stopping import Overdue, Progress, Stop, stopping
from shatter.runtime.wording import big_span, plural, table
from shatter.search.effort import Effort
from shatter.search.growth.climbing import climb
from shatter.search.growth.orderings import orders_certificate, shattering_orders, usable_degrees
from shatter.search.growth.state import STEP_SECONDS, Growing, attempt

_DEFAULT_SECONDS = 30.0  # of modelled work
_RECORD_SECONDS = 120.0  # of modelled work, to prove the stored records again
_STRIDE = 2
_LONGEST_NAME = 40  # of a file that is named for its network
_FIRST_TRIES = 8  # single points, in `_first`
_FIRST_STEPS = 400  # for each


@dataclass(frozen=True, eq=False, repr=False)
class Grown(Report):
    """The largest set that the run proved shattered.

    `known` and `upper` bound this capacity without the run, `dim` is a lower bound on dim, and `ended` says
    why the run ended. The file `out` proves `kept` points, which is more than `k` if it was better already.
    `note` says why the result is not in it.
    """

    result: Result
    inputs: str
    dim: int
    known: int
    upper: int
    ended: str
    out: str | None
    kept: int
    note: str = ""

    topic = "Largest shattered set found"
    columns = ("verdict", "k", "dim")
    json_keys = ("k", "verdict", "inputs", "dim", "known", "upper", "ended", "out", "kept", "note")

    @property
    def certificate(self) -> Certificate:
        return self.result.certificate

    @property
    def k(self) -> int:
        return self.result.k

    @property
    def verdict(self) -> str:
        return self.result.verdict

    @classmethod
    def findings(cls, stored: JSON, question: str) -> list[Finding]:
        return [Finding(cls.topic, question, plural(stored["k"], "point"))]

    def as_json(self) -> JSON:
        result = self.result
        found = {"kind": result.points.kind, "leaves": result.leaves, "record": self.k > self.known}
        return {"network": describe(result.network)} | super().as_json() | found | result.evidence_json()

    def summary(self) -> str:
        return self.result.summary()

    def _file(self, out: str) -> str:
        if self.kept == self.k:
            return out
        return f"{out}, left with its {self.kept:,} points" if self.kept else f"{out}, left as it was"

    def lines(self) -> list[str]:
        known = f"known to be {big_span(self.known, self.upper)} on {INPUT_WORDS[self.inputs]}"
        if self.k > self.known:
            known += "; this is a new record"
        found = f"{self.k:,} {INPUT_WORDS[self.result.points.kind]}" if self.k > 1 else "1 point"
        rows = [
            ("shattered", f"{found}, certified ({self.result.grounds})"),
            ("VC-dimension", known),
            ("dimension", f"at least {self.dim:,}, for the network's set of tensors"),
            ("ended", self.ended),
        ]
        if self.out is not None:
            rows.append(("certificate", self._file(self.out)))
        return [title(self.result.network), table(rows, "<<"), *self.note.splitlines()]


def _one_entry(network: Network) -> Result:
    """What a network shatters if no core is fixed and one can negate W."""
    limits.require_within(network.parameters, limits.COORDINATES, "parameters of a construction")
    theta = Vector(np.array(network.layout.bounds[:-1]), np.ones(len(network.layout.free), np.int64))
    points = Points("indices", network.shape, np.zeros((1, len(network.shape)), np.int64), (0,))
    return check(
        Certificate(network, points, ((0, 1),), (Box(theta, Vector.of(np.zeros(0, np.int64))),), "shattered")
    )


def _first(network: Network, inputs: str, seed: int, stop: Stop) -> Result:
    """A small shattered set, for a run that is stopped early. Some networks have none."""
    if network.layout.odd_core is not None and not network.constants:
        return _one_entry(network)
    rng = np.random.default_rng(seed)
    for _ in range(_FIRST_TRIES if inputs != "indices" else 0):
        row = rng.choice([-3, -2, -1, 1, 2, 3], (1, sum(network.shape)))
        point = Points("factors", network.shape, row.astype(object), (0,))
        found = verify(network, point, seed=seed, jobs=1, budget=_FIRST_STEPS).best
        if found.verdict == "shattered":
            return found
    try:
        return check(construct(network, "tangent", seed, _FIRST_STEPS, stop))
    except ConditionFails:
        raise InputError(
            f"grow found no point ({inputs}) to which this network gives both signs at a zero threshold"
        ) from None


def _start(state: Growing, seed: int) -> tuple[int, int]:
    """Prove `tangent`. Returns its size and a lower bound on dim, or zeros if none was found in time."""
    network, stop = state.network, state.stop
    try:
        found = stop.unless_overdue(
            lambda: (check(construct(network, "tangent", seed, None, stop)), dimension(network))
        )
    except ConditionFails:
        found = None
    if not found:
        return 0, 0
    state.offer(found[0])
    return found[0].k, found[1] or found[0].k


def _sizes_up_to(state: Growing, top: int) -> range:
    """A few sizes up to `top`. The smaller ones cost little, and are there if the run is cut short."""
    return range(top, state.best.k, -_STRIDE)[::-1]


def _prove_records(state: Growing) -> None:
    """The package ships the records' points, and their proofs are found again."""
    own = [
        r
        for r in records()
        if at_most(r.step.quantity, f"vc-{state.inputs}") and r.format.family.network == state.network
    ]
    if record := max(own, key=lambda record: len(record.rows), default=None):
        for k in _sizes_up_to(state, len(record.rows)):
            if not state.over():
                attempt(state, record.points.take(range(k)), math.inf)


def _sweep_orders(state: Growing, known: int) -> None:
    """The search for orders, up to the most points that an orders leaf may have."""
    top = min(state.ceiling, limits.PRODUCT_POINTS)
    while state.best.k < top and not state.over():
        k = next(iter(_sizes_up_to(state, min(known, top))), state.best.k + 1)
        effort = Effort(state.rng, state.stop)
        degrees = usable_degrees(state.network.shape, k)
        try:
            Orders.require_affordable([Orders(tuple(degrees.tolist()))], k)
        except LimitError:
            return
        orders = state.stop.unless_overdue(
            shattering_orders,
            k,
            degrees,
            state.left / STEP_SECONDS,
            effort,
            lambda steps: state.report(steps * STEP_SECONDS),
        )
        state.spent += effort.spent * STEP_SECONDS
        if orders is None:
            state.spent = state.spent if state.stop.due() else state.seconds
            return
        state.offer(state.stop.unless_overdue(check, orders_certificate(state.network, degrees, orders)))


def _search(state: Growing, known: int, records_are_free: bool) -> str:
    """Returns why it ended."""
    seconds = state.seconds
    try:
        state.seconds = max(seconds, _RECORD_SECONDS) if records_are_free else seconds
        _prove_records(state)
        state.seconds = seconds
        if records_are_free:
            state.spent = 0.0
        if state.inputs == "factors" and has_separate_modes(state.network):
            _sweep_orders(state, known)
        climb(state)
    except Overdue:
        pass
    except LimitError as error:
        return f"no larger set can be searched ({error})"
    if state.best.k >= state.ceiling:
        return "no larger set exists"
    return "interrupted" if state.stop.interrupted else "timeout" if state.stop.due() else "budget spent"


def _open(out: PathLike, network: Network, inputs: str, stop: Stop, force: bool, resume: bool) -> ProofFile:
    """An earlier answer is the start of the run, so `force` need not destroy it."""
    # A file that is named after the kind of inputs is about that kind alone.
    is_default = os.fspath(out) == _default_file(network, inputs)
    question = largest_set(network, inputs, any_kind=force or is_default)
    if force and resume:
        with contextlib.suppress(Refused):
            return proof_file(out, question, stop)
    return proof_file(out, question, stop, force)


@checked_arguments
def grow(
    network: Network,
    inputs: str,
    *,
    out: PathLike | None = None,
    force: bool = False,
    resume: bool = True,
    seed: int = 0,
    jobs: int | None = None,
    budget: int | None = None,
    timeout: float | None = None,
    progress: Progress | None = None,
) -> Grown:
    """Look for the largest set of `inputs` (indices, factors or dense) that is shattered at zero thresholds.

    The run starts from `tangent`, the stored records and, with `resume`, the certificate already at `out`.
    That file is kept up to date and never made worse, and one that holds anything else needs `force`.
    100,000 steps of `budget` are about a second's work; by default the
    run lasts until `timeout`, or about half a minute past the records. Ctrl-C raises
    `Interrupted`, whose `result` is the best so far.

    >>> from shatter import network
    >>> grow(network("matrix", d=3, r=2), "indices").k
    9
    """
    if is_born(network):
        raise InputError(f"{NEVER_NEGATIVE}: give verify some points with positive thresholds, or see bounds")
    seconds = min(budget, 10**18) * STEP_SECONDS if budget else math.inf if timeout else _DEFAULT_SECONDS
    capacity = f"vc-{inputs}"
    with stopping(timeout) as stop:
        file = None if out is None else _open(out, network, inputs, stop, force, resume)
        first, known = stop.wait_for(lambda: (_first(network, inputs, seed, stop), quick_ends(network, stop)))
        held = file.proved if file and resume else None

        def save(proof: Conclusion, final: bool = False) -> None:
            if file:
                file.offer(proof, final)

        start = first if held is None else held
        ceiling = known[capacity][1].value
        rng = np.random.default_rng(seed)
        state = Growing(inputs, start, ceiling, seconds, rng, jobs, stop, progress, save)
        tangent, dim = _start(state, seed)
        if state.best is first:
            save(first)
        dim = max(dim, known[DIM][0].value)
        lower = max(known[capacity][0].value, tangent)
        if inputs != "indices":  # Generic points reach dim, or one less if no core can negate W.
            lower = max(lower, dim - 1 if network.layout.odd_core is None else dim)
        ended = _search(state, lower, records_are_free=budget is None)
        save(state.best, final=True)
    kept = 0 if file is None or file.proved is None else file.proved.k
    path, note = (file.path, file.note) if file else (None, "")
    best = Result.of(state.best, time.time() - state.began, largest_of=inputs)
    return stop.deliver(Grown(best, inputs, dim, lower, ceiling, ended, path, kept, note))


def _default_file(network: Network, inputs: str) -> str:
    words = describe(network)
    name = "-".join(re.findall(r"\w+", words.replace("=", ""), re.ASCII))
    if len(name) > _LONGEST_NAME or name.startswith("einsum"):
        name = f"{words.split()[0]}-{zlib.crc32(words.encode()):08x}"
    return f"{name}.{inputs}.json.gz"


def run(request: Request) -> Grown:
    network = network_of(request.values)
    keywords = request.keywords()
    if "out" not in keywords:  # A file that the user did not name must not change the result.
        keywords |= {"out": _default_file(network, keywords["inputs"]), "resume": False}
    return grow(network, progress=request.progress, **keywords)
