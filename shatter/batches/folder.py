"""The folder of results. One driver holds its lock, and each file is replaced whole.

A job is finished when its record is there. The record is written last, and holds hashes of itself and of its
certificate.
"""

import contextlib
import json
import os
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from shatter import __version__
from shatter.batches.job import FINISHED, Job, Outcome, digest
from shatter.model.errors import InputError
from shatter.runtime.atomic import checksum, make_folder, with_checksum, write_atomically
from shatter.runtime.locks import locked

FORMAT, VERSION = "shatter-result", 1
CERTIFICATES = ("certificate", "lower_certificate")  # keys of a record; only `rank` has the second
_PARTS = ("records", "certificates", "checkpoints")

OUT, LOWER, UPPER = ".json", ".lower.json", ".upper.json"

Entry = dict[str, Any]
Saved = dict[str, bytes]
"""A job's checkpoints, by the ends of their names: `LOWER` and `UPPER` for `rank`, and otherwise `OUT`."""


def read_or_empty(path: Path) -> bytes:
    """The file's bytes, or none if it is missing or cannot be read."""
    try:
        return path.read_bytes()
    except OSError:
        return b""


@dataclass(frozen=True)
class Checkpoints:
    """What the unfinished jobs in the folder `results` have found. The file `ticket` lasts for one run."""

    results: Path
    ticket: Path

    def are_in_reach(self) -> bool:
        """Whether this process shares the driver's disk, and that run is still on."""
        return os.path.exists(self.ticket)

    def read(self, job: Job) -> Saved:
        """`grow` and `rank` also go on from the certificates of a job that is done again."""
        places = {OUT: [f"checkpoints/{job.id}{OUT}"]}
        if job.kind == "grow":
            places[OUT].append(f"certificates/{job.id}{OUT}")
        if job.kind == "rank":
            places = {
                LOWER: [f"checkpoints/{job.id}{LOWER}", f"certificates/{job.id}{LOWER}"],
                UPPER: [f"checkpoints/{job.id}{UPPER}", *places[OUT], f"certificates/{job.id}{OUT}"],
            }
        saved = {}
        for suffix, names in places.items():
            if content := next(filter(None, (read_or_empty(self.results / name) for name in names)), None):
                saved[suffix] = content
        return saved

    def keep(self, job: Job, saved: Saved) -> None:
        for suffix, content in saved.items():
            path = self.results / f"checkpoints/{job.id}{suffix}"
            # A tree only grows, so a shorter text is of a search that has yet to catch up.
            is_behind = (
                job.kind in ("verify", "count") and path.exists() and len(content) < path.stat().st_size
            )
            if not is_behind:
                write_atomically(path, content)


@dataclass(frozen=True)
class Folder:
    """Where one batch keeps its table, and each job's record, certificate and checkpoint."""

    path: Path

    @property
    def table(self) -> Path:
        return self.path / "results.csv"

    def _record(self, job: Job) -> Path:
        return self.path / f"records/{job.id}.json"

    def checkpoint(self, job: Job) -> Path:
        """Where an unfinished search keeps its certificate."""
        return self.path / f"checkpoints/{job.id}.json"

    @contextlib.contextmanager
    def claimed(self) -> Iterator[Checkpoints]:
        """Be the folder's one driver."""
        make_folder(self.path)
        with contextlib.ExitStack() as held:
            try:
                held.enter_context(locked(self.path / ".lock", patience=0))
            except OSError as error:
                raise InputError(
                    f"another batch is writing to {self.path}; wait for it, or use another folder"
                    if isinstance(error, TimeoutError)
                    else f"cannot lock {self.path}: {error.strerror}"
                ) from None
            for part in _PARTS:
                make_folder(self.path / part)
            for part in (".", *_PARTS):
                for draft in (self.path / part).glob(f".{'?' * 12}.part"):
                    draft.unlink(missing_ok=True)
            # It is named like a draft, so that the next driver removes one that a kill has left.
            ticket = self.path.absolute() / f".{secrets.token_hex(6)}.part"
            with contextlib.suppress(OSError):
                ticket.touch()
                held.callback(ticket.unlink, missing_ok=True)
            yield Checkpoints(ticket.parent, ticket)

    def load(self, job: Job) -> Entry | None:
        """The job's record, or None if it or its certificate is missing or damaged."""
        try:
            record = json.loads(read_or_empty(self._record(job)))
        except (ValueError, RecursionError):
            return None
        if type(record) is not dict or record.pop("checksum", None) != checksum(record):
            return None
        if (record.get("format"), record.get("version")) != (FORMAT, VERSION):
            raise InputError(f"{self._record(job)} is from another release, which uses another format")
        proofs = filter(None, map(record.get, (*CERTIFICATES, "arrays")))
        intact = all(digest(read_or_empty(self.path / proof["file"])) == proof["sha256"] for proof in proofs)
        return record if intact and record["id"] == job.id else None

    def is_finished(self, job: Job) -> bool:
        record = self.load(job)
        return record is not None and record["status"] in FINISHED

    def _save_certificate(self, job: Job, outcome: Outcome) -> dict[str, str] | None:
        if outcome.certificate is None:
            return None
        if outcome.status not in FINISHED:
            write_atomically(self.checkpoint(job), outcome.certificate)
            return None
        return self._stored(f"certificates/{job.id}.json", outcome.certificate)

    def _stored(self, name: str, certificate: bytes) -> dict[str, str]:
        write_atomically(self.path / name, certificate)
        return {"file": name, "sha256": digest(certificate)}

    def save(self, job: Job, outcome: Outcome) -> None:
        record = {
            "format": FORMAT,
            "version": VERSION,
            "shatter": __version__,
            "id": job.id,
            "command": job.command,
            "arguments": job.arguments,
            "files": job.files,
            "status": outcome.status,
            "message": outcome.message,
            "result": outcome.result,
            "certificate": self._save_certificate(job, outcome),
            "resumed": outcome.resumed,
            "seconds": outcome.seconds,
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        }
        if lower := outcome.lower_certificate:
            record["lower_certificate"] = self._stored(f"certificates/{job.id}.lower.json", lower)
        if outcome.arrays:
            record["arrays"] = self._stored(f"certificates/{job.id}.npz", outcome.arrays)
        write_atomically(self._record(job), with_checksum(record))
        if outcome.status in FINISHED:
            for suffix in (OUT, LOWER, UPPER) if job.kind == "rank" else (OUT,):
                (self.path / f"checkpoints/{job.id}{suffix}").unlink(missing_ok=True)
