"""The guarded files that certificates are written to."""

import contextlib
import os
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from shatter.certificates.partial_tree import claimed_tally
from shatter.certificates.storing import stored_bytes
from shatter.checker.certificate import check_certificate
from shatter.checker.reading import decode_certificate
from shatter.commands.questions import Proof, Question
from shatter.model.errors import InputError
from shatter.networks.notation import describe
from shatter.runtime.atomic import PathLike
from shatter.runtime.guard import Guard, Keep
from shatter.runtime.stopping import GRACE_SECONDS, Overdue, Stop

if TYPE_CHECKING:
    from shatter.search.tree.run import Run

_CHECKING_SECONDS = 0.4  # for checking a certificate, even when the run's time is up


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
        arguments = new.certificate, self.path.endswith(".gz")
        # A proof is written however long that takes. Many points with no proof are not worth waiting for.
        if new.is_empty:
            return self._with_grace().wait_for(stored_bytes, *arguments)
        return stored_bytes(*arguments)

    def offer(self, new: Proof, final: bool = True) -> None:
        try:
            super().offer(new, final)
        except Overdue:
            self.note = f"Nothing was proved, and no time was left to write the points to {self.path}."

    def recognise(self, data: bytes) -> Proof:
        try:
            old = Proof(found := decode_certificate(data), claimed_tally(found), checked=False)
        except InputError:
            raise InputError("it is not a certificate that can be read") from None
        if not self._question.is_for(old.certificate.network):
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
        """A copy of `run` whose search offers its tree to this file every few seconds."""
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
        """Store the result `latest` of the set `name` in its own file, or else `best` in the one file."""
        if self._in_folder:
            self._files[name].offer(latest)
        elif self._files:
            self._files[None].offer(best, final=False)

    def finish(self, best: Proof) -> tuple[str, ...]:
        """Returns a note for each result that is not in its file."""
        if self._files and not self._in_folder:
            self._files[None].offer(best)
        return tuple(file.note for file in self._files.values() if file.note)
