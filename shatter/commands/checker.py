"""`checker`: the referee's checker, as one file."""

from shatter.commands.calling import Printout, Request
from shatter.referee.joining import source
from shatter.runtime.report import OK


def run(request: Request) -> Printout:
    # Python cannot run a file in every encoding that a terminal may have, such as UTF-16.
    yield source().encode("ascii")
    return OK
