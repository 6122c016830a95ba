"""Dispatch to one command, and turn errors into one line and an exit status."""

import argparse
import gc
import importlib
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from shatter import __version__
from shatter.cli import clock, report, writing
from shatter.cli.streams import OutputFailed, guarded
from shatter.model.errors import InputError

COMMANDS = {
    "verify": "decide whether a network shatters a set of points, with a proof either way",
    "realise": "find cores that give one sign pattern, or prove that none do",
    "count": "count the sign patterns of a network, or of half-spaces",
    "rank": "find the smallest bond that shatters points or fits labels, or a matrix's sign rank",
    "position": "test exactly whether points are in general position",
    "bounds": "give the best known bounds on a network's VC- and pseudo-dimension",
    "grow": "search for larger shattered sets",
    "check": "re-check certificate files in exact arithmetic",
    "checker": "print a second checker, as one file that needs only Python, for a referee",
    "show": "print a certificate's claim, points or cores",
    "batch": "run a file of jobs, on this machine or a cluster",
    "experiment": "rerun a learning experiment beside its theory",
}
_EXAMPLE = "shatter verify tt --d 3 --r 3 --p 6"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _examples(text: str) -> str:
    return "example:\n" + "\n".join(f"  {line.strip()}" for line in text.strip().splitlines())


def _parser(arguments: Sequence[str]) -> argparse.ArgumentParser:
    """Only the command that was asked for is imported."""
    style = argparse.RawDescriptionHelpFormatter
    description = "Exact, checkable proofs of what tensor-network models can shatter."
    parser = _Parser("shatter", description=description, epilog=_examples(_EXAMPLE), formatter_class=style)
    parser.add_argument("--version", action="version", version=f"shatter {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=summary, formatter_class=style, allow_abbrev=False
        )
        if name in arguments[:1]:
            module = importlib.import_module(f"shatter.cli.commands.{name}")
            module.add_arguments(command)
            command.epilog = _examples(module.EXAMPLE)
            command.set_defaults(run=module.run)
    return parser


def _run(arguments: list[str]) -> int:
    try:
        args = _parser(arguments).parse_args(arguments)
    except SystemExit:  # after --help or --version
        return report.OK
    return writing.run_writing_files(args) if "force" in args else clock.run_on_the_clock(args)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    with guarded("stderr"):
        try:
            with guarded("stdout"):
                return _run(list(sys.argv[1:] if argv is None else argv))
        except InputError as error:
            return report.fail(str(error))
        except MemoryError:
            return report.fail("this input needs more memory than there is")
        except KeyboardInterrupt:
            return report.INTERRUPTED
        except OutputFailed as error:
            if isinstance(error.__cause__, BrokenPipeError):
                return report.BROKEN_PIPE
            return report.fail(f"cannot write to stdout: {error}")
        except Exception as error:
            return report.crash(error)


def program() -> int:
    """`main` for a process of its own, where start-up is most of a small job's time."""
    # Parallel work is done by workers. Idle BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing Numba makes many objects and no garbage. Nor is collecting worth it on the way out.
    gc.set_threshold(200_000)
    status = main()
    clock.end_if_work_is_left(status)
    gc.freeze()
    return status
