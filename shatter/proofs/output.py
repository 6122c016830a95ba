"""Where a run's certificates go, and the rule that an unfinished run never destroys more work than it did."""

import contextlib
import os
from dataclasses import replace
from pathlib import Path

from shatter.proofs.result import Result
from shatter.runtime.atomic import PathLike, make_folder, require_writable
from shatter.runtime.storing import save_certificate
from shatter.search.run import Run
from shatter.trusted.certificate import Box, Certificate, Product
from shatter.trusted.checker import tally
from shatter.trusted.errors import InputError
from shatter.trusted.points import Points
from shatter.trusted.reading import read_certificate


def same_points(a: Points, b: Points) -> bool:
    return (a.kind, a.thresholds, a.rows.shape) == (b.kind, b.thresholds, b.rows.shape) and (
        a.rows == b.rows
    ).all()


def _standing(certificate: Certificate) -> tuple[bool, int]:
    """Whether the tree claims a verdict, and how many patterns it claims to settle. Nothing is checked."""
    k = len(certificate.points)
    claimed = tally(
        certificate.points,
        certificate.pinned,
        certificate.tree,
        lambda path, leaf: isinstance(leaf, Box | Product) << (k - len(path)),
    )
    return claimed.verdict != "undecided", claimed.lower - claimed.upper


class CertificateFile:
    """The file, if any, for one question's certificate. `held_back` says why it was last left alone."""

    def __init__(self, path: PathLike | None) -> None:
        self._path, self.held_back = path, ""
        self._before: Certificate | None = None
        if path is not None:
            require_writable(path)
            with contextlib.suppress(InputError):
                self._before = read_certificate(path) if os.path.isfile(path) else None

    def _would_lose(self, certificate: Certificate) -> bool:
        before = self._before
        if (
            before
            and before.network == certificate.network
            and same_points(before.points, certificate.points)
        ):
            with contextlib.suppress(InputError):
                if _standing(certificate) < _standing(before):
                    return True
        self._before = None
        return False

    def offer(self, certificate: Certificate, finished: bool = False) -> None:
        """Write it, unless it is unfinished and the file had got further with the same points."""
        self.held_back = ""
        if not finished and self._would_lose(certificate):
            self.held_back = f"{self._path} had got further with these points, so it was left as it was."
        elif self._path is not None:
            save_certificate(certificate, self._path)

    def checkpointing(self, run: Run) -> Run:
        """The same run, keeping the file up to date."""
        return (
            run
            if self._path is None
            else replace(run, checkpoint=lambda tree: self.offer(tree.certificate()[0]))
        )


class Destination:
    """One file for the best result so far, or a folder with a file for each."""

    def __init__(self, out: PathLike | None) -> None:
        self._folder = None
        self._files: dict[str | None, CertificateFile] = {}
        if out is not None and (os.path.isdir(out) or os.fspath(out).endswith(("/", os.sep))):
            make_folder(out)
            self._folder = Path(out)
        else:
            self._files[None] = CertificateFile(out)

    def file(self, witness: str | None) -> CertificateFile:
        if self._folder is None:
            return self._files[None]
        if witness not in self._files:
            self._files[witness] = CertificateFile(self._folder / f"{witness or 'points'}.json")
        return self._files[witness]

    def save(self, latest: Result, best: Result) -> None:
        result = latest if self._folder else best
        self.file(result.witness).offer(result.certificate, result.verdict != "undecided")

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(file.held_back for file in self._files.values() if file.held_back)
