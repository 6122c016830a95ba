"""Parse one command, call it and print its result. Errors become one line and an exit status."""

import gc
import os
import sys
from collections.abc import Sequence

from shatter.cli.parsing import parse
from shatter.cli.streams import BROKEN_PIPE, INTERRUPTED, OutputFailed, crash, fail, guarded
from shatter.model.errors import InputError
from shatter.runtime.options import asked_through
from shatter.runtime.report import OK


def _run(words: list[str]) -> int:
    try:
        command, values = parse(words)
    except SystemExit:  # after --help or --version
        return OK
    from shatter.cli.printing import run_and_print  # which --help need not wait for

    return run_and_print(command, values)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    with guarded("stderr"), asked_through("command line"):
        try:
            with guarded("stdout"):
                return _run(list(sys.argv[1:] if argv is None else argv))
        except InputError as error:
            return fail(str(error))
        except MemoryError:
            return fail("this input needs more memory than there is")
        except KeyboardInterrupt:
            return INTERRUPTED
        except OutputFailed as error:
            if isinstance(error.__cause__, BrokenPipeError):
                return BROKEN_PIPE
            return fail(f"cannot write to stdout: {error}")
        except Exception as error:
            return crash(error)


def _end_if_work_is_left(status: int) -> None:
    """End the process now if a stop left a thread behind: unloading a library that it is in could crash."""
    stopping = sys.modules.get("shatter.runtime.stopping")  # not loaded if there was no work
    if stopping and stopping.work_left_behind():
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(status)


def program() -> int:
    """`main` for a process of its own, where start-up is most of a small job's time."""
    # Parallel work is done by workers. Idle BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing Numba makes many objects and no garbage. Nor is collecting worth it on the way out.
    gc.set_threshold(200_000)
    status = main()
    _end_if_work_is_left(status)
    gc.freeze()
    return status
