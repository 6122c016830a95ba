"""One job, and what became of it."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import PurePath
from typing import Any

from shatter.batches.keys import COMMAND_OF, CONSTRAINT_KEYS, NETWORK_KEYS, SCHEDULING_KEYS
from shatter.commands.reading import network_of, with_data_sizes
from shatter.model.arithmetic import Rational
from shatter.model.network import Network
from shatter.runtime.atomic import checksum

Fixed = tuple[tuple[int, tuple[Rational, ...]], ...]
"""Cores, each with its entries."""

FINISHED = ("done", "skipped")
FAILED = ("error", "timeout", "crashed")
_GRACE_SECONDS = 60.0


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@lru_cache(maxsize=1)
def _network(options: str, fixed: Fixed) -> Network:
    """`options` is a JSON object. Neighbours in a grid often share a network, which is then built once."""
    return network_of(json.loads(options) | ({"fix": dict(fixed)} if fixed else {}))


@dataclass(frozen=True)
class Job:
    """`arguments` are from the job file, and `files` has the SHA-256 of each one that names a file.

    `expect` maps columns of the table to their least and greatest values. An `implied` job is one of the
    constructions of a `verify` that named none. `fixed` has what the files under `fix` hold. `columns` has
    a size for each column of the points, where those give the shape. `unused` keys are defaults that
    its command is not given. `templates` has the names of files as written, where those held sizes.
    """

    kind: str
    arguments: dict[str, Any]
    files: dict[str, str] = field(default_factory=dict)
    name: str = ""
    expect: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    implied: bool = False
    fixed: Fixed = ()
    columns: tuple[int, ...] = ()
    unused: tuple[str, ...] = ()
    templates: dict[str, Any] = field(default_factory=dict)

    @property
    def command(self) -> str:
        return COMMAND_OF[self.kind]

    @property
    def has_network(self) -> bool:
        return self.kind not in ("halfspaces", "separate") and "signs" not in self.arguments

    @cached_property
    def id(self) -> str:
        """A hash of all that a finished result depends on. Only `grow` finishes by running out of time."""
        ignored = SCHEDULING_KEYS if self.kind == "grow" else (*SCHEDULING_KEYS, "timeout")
        facts = {key: value for key, value in self.arguments.items() if key not in ignored}
        facts |= {key: [content, PurePath(facts[key]).suffix.lower()] for key, content in self.files.items()}
        if "signs" in facts and "positive" in facts and "positive" not in self.unused:
            facts["positive"] = [facts["positive"], "of the signs"]  # unlike a default that is unused
        if self.fixed:
            facts["fix"] = [
                [core, [f"{x.numerator:x}/{x.denominator:x}" for x in own]] for core, own in self.fixed
            ]
        return checksum([self.kind, facts])[:20]

    @property
    def network(self) -> Network:
        """For `rank`, which looks for the bond, this is the family at bond 1."""
        return self.network_with(r=1) if self.kind == "rank" else self.network_with()

    def network_with(self, **sizes: int) -> Network:
        options = self.given("network", *NETWORK_KEYS, *CONSTRAINT_KEYS) | sizes
        return _network(json.dumps(options), self.fixed)

    @property
    def values(self) -> dict[str, Any]:
        """The options for its command, with input files as the job file names them."""
        taken = [key for key in self.arguments if key not in (*SCHEDULING_KEYS, *self.unused)]
        return self.given(*taken) | ({"fix": dict(self.fixed)} if self.fixed else {})

    @property
    def timeout(self) -> float | None:
        return self.arguments.get("timeout")

    @property
    def grace(self) -> float:
        return self.arguments.get("grace", _GRACE_SECONDS)

    def given(self, *keys: str) -> dict[str, Any]:
        """Those of these arguments that the job has, or that the columns of its data imply."""
        known = with_data_sizes(self.arguments, self.columns) if self.columns else self.arguments
        return {key: known[key] for key in keys if key in known}


@dataclass(frozen=True)
class Outcome:
    """`status` is in `FINISHED` or `FAILED`.

    `result` is the command's JSON object. `resumed` says whether the job went on from a checkpoint.
    For `rank`, `certificate` is that of the upper end. `arrays` is a `.npz` file of the cores.
    """

    status: str
    result: dict[str, Any] | None = None
    message: str = ""
    certificate: bytes | None = None
    seconds: float | None = None
    resumed: bool = False
    lower_certificate: bytes | None = None
    arrays: bytes | None = None
