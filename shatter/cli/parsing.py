"""From the words of a command line to a command and the values of its options, by the table of commands."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

from shatter import __version__
from shatter.commands.table import COMMANDS, NETWORK, POINTS, Command, command_named
from shatter.model.errors import InputError
from shatter.runtime.kinds import Kind
from shatter.runtime.options import OPTIONS, flag_of

_DESCRIPTION = "Exact, checkable proofs of what tensor-network models can shatter."
_EXAMPLE = "shatter verify tt --d 3 --r 3 --p 6"
_HEADINGS = {"network": NETWORK, "points (text with one point per row, .npy, .mat, .mtx or JSON)": POINTS}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **keywords: Any) -> None:
        style = argparse.RawDescriptionHelpFormatter
        super().__init__(formatter_class=style, argument_default=argparse.SUPPRESS, **keywords)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _reader(kind: Kind) -> Callable[[str], Any] | None:
    """argparse words the error for a number itself, but would name any other reader by its Python name."""

    def read(text: str) -> Any:
        assert kind.parse
        try:
            return kind.parse(text)
        except ValueError:
            raise argparse.ArgumentTypeError(
                f"expected a value such as {kind.example}, got {text!r}"
            ) from None

    return read if kind.example else kind.parse


def _add_option(group: Any, name: str, command: Command) -> None:
    option = command.option(name)
    kind = option.kind
    if kind.parse is None:
        action = argparse.BooleanOptionalAction if option.negatable else "store_true"
        group.add_argument(flag_of(name), action=action, help=option.help)
        return
    keywords = {"type": _reader(kind), "metavar": option.metavar, "help": option.help}
    if option.positional:
        nargs = "+" if kind.gather else "?" if option.optional else None
        group.add_argument(name, nargs=nargs, default=None, **keywords)
    else:
        action = "append" if kind.gather else "store"
        group.add_argument(flag_of(name), action=action, required=name in command.required, **keywords)


def _add_options(parser: argparse.ArgumentParser, command: Command) -> None:
    groups: dict[str, Any] = {}
    if "network" in command.options:
        for heading, names in _HEADINGS.items():
            groups |= dict.fromkeys(names, parser.add_argument_group(heading))
    for name in command.options:
        _add_option(groups.get(name, parser), name, command)
    if "network" in command.options:
        meaning = "after einsum: the cores and output, as 'ia,ajb,bk->ijk'"
        shown = meaning if "sizes" in command.options else argparse.SUPPRESS
        groups["network"].add_argument("equation", nargs="?", default=None, help=shown)


def _examples(words: str, command: Command) -> list[str]:
    own = [f"{words} {example}" for example in command.examples]
    return own + [
        line for name, each in command.subcommands.items() for line in _examples(f"{words} {name}", each)
    ]


def _add_commands(
    parser: _Parser, commands: Mapping[str, Command], words: Sequence[str], metavar: str
) -> None:
    """Only the command that `words` ask for gets its options, which saves time."""
    choices = parser.add_subparsers(metavar=metavar, required=True)
    for name, command in commands.items():
        own = choices.add_parser(name, help=command.summary, description=command.summary, allow_abbrev=False)
        if name not in words[:1]:
            continue
        own.epilog = "\n  ".join(["example:", *_examples(own.prog, command)])
        if command.subcommands:
            _add_commands(own, command.subcommands, words[1:], "NAME")
        else:
            own.set_defaults(command=own.prog.removeprefix("shatter "))
            _add_options(own, command)


def parse(words: Sequence[str]) -> tuple[str, dict[str, Any]]:
    """The command's name and the options that were given. `--help` and `--version` raise `SystemExit`."""
    parser = _Parser(prog="shatter", description=_DESCRIPTION, epilog=f"example:\n  {_EXAMPLE}")
    parser.add_argument("--version", action="version", version=f"shatter {__version__}")
    _add_commands(parser, COMMANDS, words, "COMMAND")
    found, unknown = parser.parse_known_args(words)
    values = {name: value for name, value in vars(found).items() if value is not None}
    name = values.pop("command")
    if unknown:
        flag = unknown[0].partition("=")[0]
        for option, reason in command_named(name).refuses.items():
            if flag == flag_of(option):
                raise InputError(f"{name} takes no {flag}: {reason}")
        if flag in map(flag_of, OPTIONS):
            raise InputError(f"{name} takes no {flag} (see shatter {name} --help)")
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    if (values.get("network") == "einsum") != ("equation" in values):
        raise InputError("write a family's name alone, or einsum and then an equation such as 'ia,ja->ij'")
    if "equation" in values:
        values["network"] = values.pop("equation")
        if "sizes" in command_named(name).options:
            values.setdefault("sizes", {})  # With sizes, even an equation such as tt is no family.
    if values.get("pattern") == []:  # argparse takes the pattern -- for its own marker.
        values["pattern"] = "--"
    for option, value in values.items():
        if gather := command_named(name).option(option).kind.gather:
            values[option] = gather(value)
    return name, values
