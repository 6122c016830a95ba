"""The base of everything that a command returns: its text, JSON, exit status, truth value and table cells."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Protocol

from shatter.runtime.wording import digits_span, plural, rounded_number, rounded_span

JSON = dict[str, Any]

OK = 0
NO = 1
BAD_INPUT = 2
UNDECIDED = 3

_STATUS_OF_VERDICT = {
    "shattered": OK,
    "realised": OK,
    "exact": OK,
    "derived": OK,
    "refuted": NO,
    "undecided": UNDECIDED,
}


class Finding(NamedTuple):
    """One line of a table for a paper. Only findings of one `kind` may share a row."""

    kind: str
    quantity: str
    value: str


class Aside(Protocol):
    """What goes with an answer, such as why a search stopped. It adds both lines of text and keys of JSON."""

    def lines(self) -> list[str]: ...

    def as_json(self) -> Mapping[str, Any]: ...


class Report(ABC):
    """A result. It is true only if its command would exit with 0, so never if refuted or undecided.

    A batch stores only `as_json()`, so what its tables need is worked out from that. `topic` names the
    question in a paper, and `columns` are the keys that go into results.csv, with `_` between nested ones.
    `json_keys` are the attributes that go into the JSON as they are.
    """

    topic: ClassVar[str] = ""
    columns: ClassVar[tuple[str, ...]] = ()
    json_keys: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def lines(self) -> list[str]:
        """The text that the command prints."""

    @property
    def _asides(self) -> tuple[Aside | None, ...]:
        return ()

    def _aside_lines(self) -> list[str]:
        return [line for aside in self._asides if aside is not None for line in aside.lines()]

    def as_json(self) -> JSON:
        """What `--json` prints."""
        found = {name: getattr(self, name) for name in self.json_keys}
        for aside in self._asides:
            if aside is not None:
                found.update(aside.as_json())
        return found

    @abstractmethod
    def summary(self) -> str:
        """The question and its answer, in one line."""

    @property
    def exit_status(self) -> int:
        """By its `verdict`. A result that has none, and can fall short of an answer, overrides this."""
        return _STATUS_OF_VERDICT[getattr(self, "verdict", "exact")]

    @classmethod
    def verdict_in_words(cls, verdict: str) -> str:
        """It says what was refuted, which is never the points themselves."""
        return "not shattered" if verdict == "refuted" else verdict

    @classmethod
    def headline(cls, stored: JSON) -> str:
        """The answer in a few words, for the list of a batch's jobs."""
        joint = " " if stored["verdict"] == "shattered" else ", "
        return plural(stored["k"], "point") + joint + cls.verdict_in_words(stored["verdict"])

    @classmethod
    def findings(cls, stored: JSON, question: str) -> list[Finding]:
        """The answer to `question`, for a paper."""
        return [Finding(cls.topic, question, cls.headline(stored))]

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def __repr__(self) -> str:
        return f"<{self.summary()}>"

    def __bool__(self) -> bool:
        return self.exit_status == OK


class PatternCount(Report):
    """A number of sign patterns, from `lower` to `upper`. In JSON those are text, as they may be long."""

    topic = "Sign patterns"
    columns: ClassVar[tuple[str, ...]] = ("k", "lower", "upper")

    @classmethod
    def headline(cls, stored: JSON) -> str:
        return f"{digits_span(stored['lower'], stored['upper'])} patterns"

    @classmethod
    def findings(cls, stored: JSON, question: str) -> list[Finding]:
        value = rounded_span(stored["lower"], stored["upper"])
        if stored.get("bounded") is not None:
            value += f", {rounded_number(stored['bounded'])} bounded"
        return [Finding(cls.topic, question, value)]
