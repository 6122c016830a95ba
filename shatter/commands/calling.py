"""`call`: run a command on the values of its options, for the command line and for a job alike."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Generator, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from shatter.commands.table import LABELS, NETWORK, POINTS, SOURCES, Form, Values, command_named
from shatter.model.errors import InputError
from shatter.runtime.options import require_option, spelt
from shatter.runtime.stopping import Progress
from shatter.runtime.wording import alternatives

if TYPE_CHECKING:
    from shatter.model.points import Points

Printout = Generator[str | bytes, None, int]
"""Output that is too long or too slow to wait for, in pieces, and then the exit status. Bytes are ASCII."""

_QUESTION = (*NETWORK, *POINTS, *LABELS, "pattern")
_FORMATS = ("json", "latex")
_NEED_POINTS = [name for name in (*POINTS, "cores", *LABELS) if name not in (*SOURCES, "header")]


def _discard(line: str) -> None:
    """For a caller that has no use for the lines."""


class Request(NamedTuple):
    """What a command's function is given.

    `note` takes lines on what was read, and `complain` takes errors that do not end the command.
    `points` are for a caller that has built them itself. `command` is the name that it was called by.
    """

    values: Values
    progress: Progress | None = None
    note: Callable[[str], None] = _discard
    complain: Callable[[str], object] = _discard
    points: Points | None = None
    command: str = ""

    def given(self, *names: str) -> dict[str, Any]:
        """Those of these options that were given."""
        return {name: self.values[name] for name in names if name in self.values}

    def keywords(self, *leaving: str) -> dict[str, Any]:
        """For a public function: every option that is not part of the question, a format, or in `leaving`."""
        left_out = (*_QUESTION, *_FORMATS, *leaving)
        return {name: value for name, value in self.values.items() if name not in left_out}


def _listed(names: Iterable[str]) -> str:
    return alternatives(map(spelt, names))


def _title(command: str, form: Form) -> str:
    """Such as "count halfspaces" or "count --sample"."""
    return " ".join(
        [command, *(spelt(name) if value is True else value for name, value in form.when.items())]
    )


def require_taken(command: str, form: Form, names: Iterable[str]) -> None:
    """Refuse the first option that this form of the command does not take, and name a form that does."""
    for name in names:
        if name in form.options or name in form.ignores:
            continue
        message = f"{_title(command, form)} takes no {spelt(name)}"
        if reason := command_named(command).refuses.get(name):
            message += f": {reason}"
        others = [other for other in command_named(command).forms if name in other.options]
        if others and others[-1].when:
            message += f"; it is for {_title(command, others[-1])}"
        raise InputError(message)


def require_at_most_one(values: Values, names: Iterable[str]) -> None:
    given = [spelt(name) for name in names if name in values]
    if len(given) > 1:
        raise InputError(f"give {given[0]} or {given[1]}, not both")


def require_one_question(command: str, form: Form, values: Values) -> None:
    """The points, and any signs, must be given in exactly one way. This reads no file."""
    if "network" not in form.options:
        return
    require_at_most_one(values, (*SOURCES, "witness"))
    require_at_most_one(values, ("thresholds", "threshold"))
    if "pattern" in form.options and ("pattern" in values) == (
        "labels" in values or "label_column" in values
    ):
        ways = f"{spelt('pattern')}, or else {_listed(['labels', 'label_column'])}"
        raise InputError(f"give the signs in one way: {ways}")
    if any(name in values for name in (*SOURCES, "signs")):
        return
    sources = [name for name in SOURCES if name in form.options]
    if form.needs_points:
        signs = f"{spelt('signs')}, or " if "signs" in command_named(command).options else ""
        raise InputError(f"{_title(command, form)} needs {signs}points: {_listed(sources)}")
    for name in _NEED_POINTS:
        if name in values:
            raise InputError(f"{spelt(name)} needs points: {_listed(sources)}")


def call(command: str, values: Values, **more: Any) -> Any:
    """Check the options of a command, run it, and return its `Report` or `Printout`.

    `values` has only the options that were given. `more` are the other fields of `Request`.

    >>> call("count", {"network": "matrix", "d": 2, "r": 1})
    <matrix (d=2, r=1): 8 patterns of 4 points>
    """
    row = command_named(command)
    for name, value in values.items():
        require_option(name, value, row.option(name).kind)
    values = row.without_false_flags(values)
    form = row.form_for(values)
    require_taken(command, form, values)
    require_at_most_one(values, _FORMATS)
    require_one_question(command, form, values)
    module, function = form.function.split(":")
    run = getattr(importlib.import_module(f"shatter.{module}"), function)
    return run(
        Request({name: values[name] for name in values if name not in form.ignores}, command=command, **more)
    )
