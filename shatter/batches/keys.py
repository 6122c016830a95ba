"""The keys of a job file, which are the options of its command, and the grids that their values make."""

import difflib
from collections.abc import Iterable, Sequence
from typing import Any

from shatter.commands.table import COMMANDS, SIZE_OPTIONS, Form
from shatter.model.errors import InputError
from shatter.runtime.kinds import INPUT
from shatter.runtime.options import OPTIONS, require_option

COMMAND_OF = {form.kind: name for name, command in COMMANDS.items() for form in command.forms if form.kind}
"""The command of each kind of job."""
JOB_COMMANDS = tuple(dict.fromkeys(COMMAND_OF.values()))

SCHEDULING_KEYS = ("grace", "spread")
"""The batch reads these itself, and gives them to no command."""
_OUTPUTS = ("out", "save_cores", "plot", "vary", "values", "resume", "force")
SET_BY_THE_BATCH = (*_OUTPUTS, "json", "latex", "list", "jobs")
"""Options about where results go, and how many workers there are."""

NETWORK_KEYS = SIZE_OPTIONS
CONSTRAINT_KEYS = ("tie", "nonnegative")
FILE_KEYS = tuple(name for name, option in OPTIONS.items() if option.kind is INPUT)

_NEVER_SPREAD = ("realise", "separate", "rank", "bounds")


def keys_of(form: Form) -> tuple[str, ...]:
    """The keys that a job of this form takes."""
    scheduling = ("grace",) if form.kind in _NEVER_SPREAD else SCHEDULING_KEYS
    return (*(name for name in form.options if name not in SET_BY_THE_BATCH), *scheduling)


KEYS = {form.kind: keys_of(form) for command in COMMANDS.values() for form in command.forms if form.kind}
"""By the kind of job. Where two forms share a kind, these are the keys of the later, more general one."""
ALL_KEYS = tuple(
    dict.fromkeys(key for name in JOB_COMMANDS for form in COMMANDS[name].forms for key in keys_of(form))
)


def require_known(names: Iterable[str], known: Sequence[str], what: str = "key") -> None:
    """Refuse the first name that is not known, and suggest the nearest that is."""
    for name in names:
        if name not in known:
            nearest = difflib.get_close_matches(str(name), known, 1)
            advice = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"
            raise InputError(f"unknown {what} {name!r}; {advice}")


def _range(key: str, ends: dict[str, Any]) -> range:
    require_known(ends, ("from", "to", "step"), f"key in the range of {key},")
    first = ends.get("from")
    last = ends.get("to")
    step = ends.get("step", 1)
    if not (type(first) is type(last) is type(step) is int and 0 <= first <= last < 2**62 and step > 0):
        raise InputError(f"a range of {key} is written {{ from = 1, to = 5 }}, with an optional step")
    return range(first, last + 1, step)


def axis(key: str, written: Any) -> Sequence[Any]:
    """The values that a key takes in the grid: one, a list, or a range that includes both ends."""
    kind = OPTIONS[key].kind
    values: Sequence[Any] = [written]
    if written == []:
        raise InputError(f"{key} is an empty list")
    if type(written) is dict and kind.whole is not dict:
        values = _range(key, written)
    elif type(written) is list and not (kind.whole is list and kind.accepts(written)):
        values = written
    for value in (values[0], values[-1]) if isinstance(values, range) else values:
        require_option(key, value)
    return values
