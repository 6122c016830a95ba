"""Guards for certificates: which files are about the same question, and which certificate proves more."""

import contextlib
import os
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from shatter.inputs.notation import describe
from shatter.runtime.atomic import PathLike
from shatter.runtime.guard import Guard, Keep
from shatter.runtime.stopping import GRACE_SECONDS, Overdue, Stop
from shatter.runtime.storing import stored_bytes
from shatter.search.realiser import leaf_for
from shatter.trusted.certificate import Box, Certificate, Open, Product
from shatter.trusted.checker import Tally, check_certificate, signs_of, tally, walk
from shatter.trusted.errors import InputError
from shatter.trusted.network import Network
from shatter.trusted.points import KINDS, Points
from shatter.trusted.reading import decode_certificate

if TYPE_CHECKING:
    from shatter.search.run import Run

_CHECKING_SECONDS = 0.4  # for checking a certificate, even when the run's time is up


def same_points(a: Points, b: Points) -> bool:
    return (a.kind, a.thresholds, a.rows.shape) == (b.kind, b.thresholds, b.rows.shape) and (
        a.rows == b.rows
    ).all()


@dataclass
class Proof:
    """A certificate with the bounds on its patterns, which are only its claim until it is `checked`."""

    certificate: Certificate
    tally: Tally
    checked: bool = True

    def settles(self, pattern: np.ndarray) -> bool:
        return not isinstance(leaf_for(self.certificate, pattern)[0], Open)

    @property
    def is_empty(self) -> bool:
        return self.tally.upper - self.tally.lower == 1 << self.tally.k

    @property
    def only_pattern(self) -> np.ndarray | None:
        """The pattern, if it settles exactly one, as a certificate of `realise` does."""
        found, points = self.certificate, self.certificate.points
        if self.tally.upper - self.tally.lower != (1 << len(points)) - 1:
            return None
        leaves = walk(points, found.pinned, found.tree)
        return next(signs_of(path, len(points)) for path, leaf in leaves if not isinstance(leaf, Open))


def _includes(a: Proof, b: Proof) -> bool:
    """Whether `a` bounds the patterns of the same points at least as tightly as `b`, on both sides."""
    if a.tally.lower < b.tally.lower or a.tally.upper > b.tally.upper:
        return False
    return (pattern := b.only_pattern) is None or a.settles(pattern)


def _by_bounds(old: Proof, new: Proof) -> Keep:
    return Keep.NEW if _includes(new, old) else Keep.OLD if _includes(old, new) else Keep.BOTH


def _by_verdict(old: Proof, new: Proof) -> Keep:
    """As by bounds, but where those conflict a verdict is worth more than an unfinished search."""
    if (keep := _by_bounds(old, new)) is Keep.BOTH:
        if old.tally.verdict != "undecided":
            return Keep.OLD
        if new.tally.verdict != "undecided" and old.only_pattern is None:
            return Keep.NEW
    return keep


class Question(ABC):
    """What a certificate for `network` is to answer."""

    network: Network

    @abstractmethod
    def objection(self, old: Proof) -> str | None:
        """Why a certificate for the same network is about another question, if it is."""

    @abstractmethod
    def compare(self, old: Proof, new: Proof) -> Keep:
        """Which of two answers to keep."""


@dataclass
class Patterns(Question):
    """How many patterns do these points have?"""

    network: Network
    points: Points

    def objection(self, old: Proof) -> str | None:
        return None if same_points(old.certificate.points, self.points) else "it is for other points"

    def compare(self, old: Proof, new: Proof) -> Keep:
        return _by_bounds(old, new)


class Shattering(Patterns):
    """Are these points shattered?"""

    def compare(self, old: Proof, new: Proof) -> Keep:
        return _by_verdict(old, new)


@dataclass
class OnePattern(Patterns):
    """Can these points have the signs in `pattern`?"""

    pattern: np.ndarray

    def objection(self, old: Proof) -> str | None:
        if other := super().objection(old):
            return other
        return None if old.is_empty or old.settles(self.pattern) else "it is about other patterns"


@dataclass
class LargestSet(Question):
    """How many points of the kind `inputs`, or a narrower kind, are shattered at zero thresholds?"""

    network: Network
    inputs: str

    def objection(self, old: Proof) -> str | None:
        points = old.certificate.points
        if KINDS.index(points.kind) > KINDS.index(self.inputs):
            return f"its points are {points.kind}, not {self.inputs}"
        if points.has_thresholds or old.tally.verdict != "shattered":
            return "it does not shatter its points at zero thresholds"
        return None

    def compare(self, old: Proof, new: Proof) -> Keep:
        return Keep.NEW if new.tally.k >= old.tally.k else Keep.OLD


@dataclass
class LargestConstruction(Question):
    """How many points does a construction shatter? `seed`, `budget` and `stop` are those of the run.

    `known` are points that are known to be a construction's.
    """

    network: Network
    seed: int
    budget: int | None
    stop: Stop
    known: Points | None = None

    def objection(self, old: Proof) -> str | None:
        from shatter.constructions.recognition import is_constructed

        if self.known and same_points(old.certificate.points, self.known):
            return None
        if is_constructed(old.certificate, self.seed, self.budget, self.stop):
            return None
        return "it is for other points than a construction's"

    def compare(self, old: Proof, new: Proof) -> Keep:
        if same_points(old.certificate.points, new.certificate.points):
            return _by_verdict(old, new)
        if old.tally.verdict == "shattered":
            return Keep.NEW if new.tally.verdict == "shattered" and new.tally.k >= old.tally.k else Keep.OLD
        return Keep.NEW if new.tally.k >= old.tally.k or old.is_empty else Keep.BOTH


def _claim(certificate: Certificate) -> Proof:
    k = len(certificate.points)
    claimed = tally(
        certificate.points,
        certificate.pinned,
        certificate.tree,
        lambda path, leaf: isinstance(leaf, Box | Product) << (k - len(path)),
    )
    return Proof(certificate, claimed, checked=False)


class ProofFile(Guard[Proof]):
    """The file for the certificate that answers `question`.

    A certificate that is there is checked, for as long as `stop` allows, and refused if it is false. `resume`
    names a file that the caller has checked already.
    """

    def __init__(
        self,
        path: PathLike,
        question: Question,
        stop: Stop,
        force: bool = False,
        resume: PathLike | None = None,
        parents: bool = False,
    ) -> None:
        self._question, self._stop = question, stop
        stop.wait_for(super().__init__, path, force, parents)
        if self.held:
            with contextlib.suppress(OSError):
                self.held.checked = resume is not None and os.path.samefile(resume, path)
            try:
                self.confirm(self.held)
            except InputError as error:
                raise self.refusal(error) from None

    def _with_grace(self) -> Stop:
        return Stop(time.time() + _CHECKING_SECONDS - GRACE_SECONDS) if self._stop.due() else self._stop

    def encode(self, new: Proof) -> bytes:
        stop = self._with_grace()
        arguments = new.certificate, self.path.endswith(".gz"), stop
        # A proof is written however long that takes. Many points with no proof are not worth waiting for.
        return stop.wait_for(stored_bytes, *arguments) if new.is_empty else stored_bytes(*arguments)

    def offer(self, new: Proof, final: bool = True) -> None:
        try:
            super().offer(new, final)
        except Overdue:
            self.note = f"Nothing was proved, and no time was left to write the points to {self.path}."

    def recognise(self, data: bytes) -> Proof:
        try:
            old = _claim(decode_certificate(data))
        except InputError:
            raise InputError("it is not a certificate that can be read") from None
        if old.certificate.network != self._question.network:
            raise InputError(f"it is for {describe(old.certificate.network)}")
        if objection := self._question.objection(old):
            raise InputError(objection)
        return old

    def compare(self, old: Proof, new: Proof) -> Keep:
        return self._question.compare(old, new)

    def is_same(self, old: Proof, new: Proof) -> bool:
        return old.certificate is new.certificate

    def confirm(self, old: Proof) -> bool:
        if not old.checked:
            try:
                found = self._with_grace().unless_overdue(check_certificate, old.certificate)
            except InputError as error:
                raise InputError(f"it fails its check ({error})") from None
            old.tally, old.checked = found or old.tally, found is not None
        return old.checked

    def checkpointing(self, run: "Run") -> "Run":
        """The same run, keeping the file up to date."""
        return replace(run, checkpoint=lambda tree: self.offer(Proof(*tree.certificate()), final=False))


def _is_folder(out: PathLike) -> bool:
    return os.path.isdir(out) or os.fspath(out).endswith(("/", os.sep))


class Destination:
    """The `out` of `verify`: nothing, one file for the best result, or a folder with a file for each.

    `names` are the constructions that will be tried, or None alone for the user's own points.
    """

    def __init__(
        self,
        out: PathLike | None,
        names: list[str | None],
        question: Question,
        stop: Stop,
        force: bool,
        resume: PathLike | None,
    ) -> None:
        self._in_folder = out is not None and _is_folder(out)
        self._files: dict[str | None, ProofFile] = {}
        if out is not None and self._in_folder:
            for name in names:
                path = Path(out, f"{name or 'points'}.json")
                self._files[name] = ProofFile(path, question, stop, force, resume, parents=True)
        elif out is not None:
            self._files[None] = ProofFile(out, question, stop, force, resume)

    def checkpointing(self, name: str | None, run: "Run") -> "Run":
        file = self._files.get(name if self._in_folder else None)
        return file.checkpointing(run) if file else run

    def offer(self, name: str | None, latest: Proof, best: Proof) -> None:
        """Store what is known once the set `name` has its result."""
        if self._in_folder:
            self._files[name].offer(latest)
        elif self._files:
            self._files[None].offer(best, final=False)

    def finish(self, best: Proof) -> tuple[str, ...]:
        """Returns a note for each result that is not in its file."""
        if self._files and not self._in_folder:
            self._files[None].offer(best)
        return tuple(file.note for file in self._files.values() if file.note)
