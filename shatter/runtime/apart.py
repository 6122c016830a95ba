"""Long calls into FLINT, made in another process so that a stop can end them.

FLINT holds Python's global lock. While it works, no thread of its process can see a deadline or a signal.
The other process runs this file, and ends as soon as its standard input closes: also if the caller is killed.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from shatter.runtime.stopping import current_stop

T = TypeVar("T")

_LONG = 5 * 10**8  # multiplications of words: about half a second, which is also the cost of a process


def elimination_work(rows: Sequence[Sequence[int]] | Any, exact: bool) -> int:
    """Multiplications of words to reduce an integer matrix modulo a prime or, if `exact`, in integers."""
    height, width = len(rows), len(rows[0]) if len(rows) else 0
    rank = min(height, width)
    bits = max(int(max(map(abs, row))).bit_length() for row in rows) if exact and rank else 0
    return height * width * (100 + rank * (1 + rank * bits // 64))


def apart_if_long(work: int, function: Callable[..., T], *arguments: Any) -> T:
    """`function(*arguments)`, which takes about `work` multiplications of words. May raise `Overdue`.

    The function must be defined at the top of a module, and its arguments and result must pickle.
    """
    if work < _LONG:
        return function(*arguments)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    pipe = subprocess.PIPE
    # In a session of its own, it gets no Ctrl-C from the terminal.
    with subprocess.Popen(
        [sys.executable, __file__], stdin=pipe, stdout=pipe, env=environment, start_new_session=True
    ) as process:
        assert process.stdin and process.stdout
        try:
            pickle.dump((function, arguments), process.stdin)
            process.stdin.flush()
            result, error = current_stop().wait_for(pickle.load, process.stdout)
        except (EOFError, BrokenPipeError):
            raise MemoryError("the process for a long elimination was killed") from None
        finally:
            process.stdin.close()
    if error:
        raise error
    return result


def _answer(function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    outcome: tuple[Any, Exception | None]
    try:
        outcome = function(*arguments), None
    except Exception as error:
        outcome = None, error
    pickle.dump(outcome, sys.stdout.buffer)
    sys.stdout.flush()


def _serve() -> None:
    """The call runs in a third process, since this one must stay free to watch its standard input."""
    import multiprocessing

    try:
        call = pickle.load(sys.stdin.buffer)
    except (EOFError, pickle.UnpicklingError):
        return
    worker = multiprocessing.get_context("spawn").Process(target=_answer, args=call)
    worker.start()
    # With the worker as its only writer, the pipe closes if the worker dies.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.stdin.buffer.read()
    worker.kill()


if __name__ == "__main__":
    _serve()
