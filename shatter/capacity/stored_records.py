"""The index of the records in witnesses/records, which `python -m witnesses.build` writes."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from shatter.capacity.bound import CERTIFIED, Bound
from shatter.capacity.formats import Format
from shatter.model.points import Points

INDEX = Path(__file__).with_name("records.json")


@dataclass(frozen=True, eq=False)
class Record:
    """Points of the kind `inputs` that the format shatters at zero thresholds; `file` holds the proof."""

    format: Format
    inputs: str
    file: str
    rows: list[list[int]]

    @property
    def bound(self) -> Bound:
        return Bound(f"vc-{self.inputs}", len(self.rows), f"record {self.file.partition('.')[0]}", CERTIFIED)

    @property
    def points(self) -> Points:
        rows = np.array(self.rows, np.int64 if self.inputs == "indices" else object)
        return Points(self.inputs, self.format.shape, rows, (0,) * len(rows))


@cache
def records() -> tuple[Record, ...]:
    return tuple(
        Record(
            Format(each["format"], tuple(each["shape"]), each["rank"]),
            each["inputs"],
            each["file"],
            each["rows"],
        )
        for each in json.loads(INDEX.read_text())
    )
