"""The guarded files that certificates are written to."""

import contextlib
import os
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from shatter.certificates.encoding import stored_bytes
from shatter.certificates.partial_tree import claimed_tally
from shatter.checker.certificate import Certificate, check_certificate
from shatter.checker.conclusion import Conclusion
from shatter.checker.reading import decode_certificate, read_certificate
from shatter.commands.questions import Subject, same_points
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.networks.born import is_about
from shatter.runtime.atomic import PathLike
from shatter.runtime.guard import Output
from shatter.runtime.stopping import GRACE_SECONDS, Stop
from shatter.search.question import Run

_CHECKING_SECONDS = 0.4  # for checking a certificate, even when the run's time is up

ProofFile = Output[Conclusion]


def _with_grace(stop: Stop) -> Stop:
    return Stop(time.time() + _CHECKING_SECONDS - GRACE_SECONDS) if stop.due() else stop


def _claim(subject: Subject, data: bytes) -> Conclusion:
    """What a file's certificate proves, provided that it passes `_passes`."""
    try:
        certificate = decode_certificate(data)
        old = Conclusion(certificate, claimed_tally(certificate))
    except InputError:
        raise InputError("it is not a certificate that can be read") from None
    if objection := subject.objection(old):
        raise InputError(objection)
    return old


def _passes(stop: Stop, old: Conclusion) -> bool:
    try:
        return _with_grace(stop).unless_overdue(check_certificate, old.certificate) is not None
    except InputError as error:
        raise InputError(f"it fails its check ({error})") from None


def proof_file(
    path: PathLike,
    subject: Subject,
    stop: Stop,
    force: bool = False,
    resume: PathLike | None = None,
    parents: bool = False,
) -> ProofFile:
    """The file for the certificate about `subject`.

    A certificate that is there is refused if it is false. It is checked for as long as `stop` allows, and is
    then the file's `proved`. `resume` names a file that the caller has checked already.
    """

    def encode(new: Conclusion) -> bytes | None:
        store = partial(stored_bytes, new.certificate, os.fspath(path).endswith(".gz"))
        # A proof is written however long that takes. Many points with no proof are not worth waiting for.
        return store() if new.settled else _with_grace(stop).unless_overdue(store)

    def look() -> ProofFile:
        return Output(
            path,
            encode,
            partial(_claim, subject),
            subject.includes,
            as_good=subject.as_good,
            check=partial(_passes, stop),
            force=force,
            parents=parents,
        )

    file = stop.wait_for(look)
    is_resumed = False
    with contextlib.suppress(OSError):
        is_resumed = resume is not None and os.path.samefile(resume, path)
    try:
        file.confirm(known=is_resumed)
    except InputError as error:
        raise file.refusal(error) from None
    return file


def resumed_certificate(path: PathLike, network: Network, points: Points | None) -> Certificate:
    """The checked certificate at `path`, which must be for this network and these points."""
    certificate = read_certificate(path)
    check_certificate(certificate)
    if not is_about(network, certificate.network, certificate.points):
        raise InputError(f"{path} is a certificate for another network")
    if points is None:
        return certificate
    if not same_points(points, certificate.points):
        raise InputError(f"{path} is a certificate for other points")
    return replace(certificate, points=points)  # which may know the raw data that they came from


def checkpointing(file: ProofFile | None, run: Run) -> Run:
    """A copy of `run` whose search offers its tree to the file every few seconds."""
    if file is None:
        return run
    return replace(run, checkpoint=lambda tree: file.offer(Conclusion(*tree.certificate()), final=False))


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
        subject: Subject,
        stop: Stop,
        force: bool,
        resume: PathLike | None,
    ) -> None:
        self._in_folder = out is not None and _is_folder(out)
        self._files: dict[str | None, ProofFile] = {}
        if out is not None and self._in_folder:
            for name in names:
                path = Path(out, f"{name or 'points'}.json")
                self._files[name] = proof_file(path, subject, stop, force, resume, parents=True)
        elif out is not None:
            self._files[None] = proof_file(out, subject, stop, force, resume)

    def checkpointing(self, name: str | None, run: Run) -> Run:
        return checkpointing(self._files.get(name if self._in_folder else None), run)

    def offer(self, name: str | None, latest: Conclusion, best: Conclusion) -> None:
        """Store the result `latest` of the set `name` in its own file, or else `best` in the one file."""
        if self._in_folder:
            self._files[name].offer(latest)
        elif self._files:
            self._files[None].offer(best, final=False)

    def finish(self, best: Conclusion) -> tuple[str, ...]:
        """Returns a note for each result that is not in its file."""
        if self._files and not self._in_folder:
            self._files[None].offer(best)
        return tuple(file.note for file in self._files.values() if file.note)
