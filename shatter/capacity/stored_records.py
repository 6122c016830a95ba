"""The records of witnesses/records, as `python -m witnesses.build` copies them into the package.

The index has every record's points, and `proofs/` the certificates that are small enough to keep.
`exhausted/` has a derivation for each network on which `bounds --exact` has moved an end of vc-indices.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

import numpy as np

from shatter.capacity.proving.formats import Format
from shatter.checker.certificate import Certificate
from shatter.checker.lemmas.derivation import derivation_of
from shatter.checker.lemmas.step import VC, Lemma, Step
from shatter.checker.reading import document_of, read_certificate
from shatter.model import limits
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.networks.notation import describe
from shatter.runtime.stopping import current_stop

INDEX = Path(__file__).with_name("records.json")
PROOFS = Path(__file__).with_name("proofs")
EXHAUSTED = Path(__file__).with_name("exhausted")


@dataclass(frozen=True, eq=False)
class Record(Lemma):
    """Points of the kind `inputs` that the format shatters at zero thresholds, as `file` proves.

    In a derivation it stands for its certificate, which the project's tests check so that each run of
    `bounds` need not. It is not in the table of lemmas, so no file can name it.
    """

    format: Format
    inputs: str
    file: str
    rows: list[list[int]]

    quantities = VC

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        return len(self.rows)

    def __str__(self) -> str:
        return f"record {self.file.partition('.')[0]}"

    @cached_property
    def step(self) -> Step:
        return self.apply(self.format.family.network, f"vc-{self.inputs}")

    @property
    def points(self) -> Points:
        rows = np.array(self.rows, np.int64 if self.inputs == "indices" else object)
        return Points(self.inputs, self.format.shape, rows, (0,) * len(rows))

    @property
    def is_shipped(self) -> bool:
        return not self.file.endswith(".csv")

    def certificate(self) -> Certificate:
        """The shipped certificate, or else one that the search finds again, which can take a minute."""
        if self.is_shipped:
            return read_certificate(PROOFS / self.file)
        from shatter.search.decide import decide
        from shatter.search.question import Question, Run

        question = Question.of("shatter", self.step.network, self.points)
        return decide(question, Run(0, None, None, current_stop())).certificate


@cache
def records() -> tuple[Record, ...]:
    """Every record in the package's index."""
    return tuple(
        Record(
            Format(each["format"], tuple(each["shape"]), each["rank"]),
            each["inputs"],
            each["file"],
            each["rows"],
        )
        for each in json.loads(INDEX.read_text())
    )


def exhausted_path(network: Network) -> Path:
    return EXHAUSTED / f"{'-'.join(re.findall('[a-z0-9]+', describe(network)))[:100]}.json.gz"


@lru_cache(maxsize=64)
def exhausted_steps(network: Network) -> tuple[Step, ...]:
    """The stored steps about this very network. Like a record, each is checked by the project's tests."""
    if network.entries > limits.EXHAUSTED_ENTRIES or not (path := exhausted_path(network)).is_file():
        return ()
    stored = derivation_of(document_of(path.read_bytes()))
    return stored.steps if stored.network == network else ()
