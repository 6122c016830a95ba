"""`position`: whether a file's points, or a construction's from the thesis, are in general position."""

from functools import partial
from typing import Any

from shatter.commands.calling import Request, require_at_most_one
from shatter.commands.reading import arrangement_of
from shatter.commands.table import CELLS
from shatter.counting.broken_trains import moment_curve, rotation
from shatter.counting.position import position
from shatter.model.errors import InputError
from shatter.runtime.options import spelt
from shatter.runtime.stopping import current_stop


def _of_file(request: Request, path: str) -> Any:
    if request.given("d", "r", "p", "as_printed"):
        sizes = ", ".join(map(spelt, "drp"))
        raise InputError(f"{sizes} and {spelt('as_printed')} are for moment-curve and rotation")
    arrangement = arrangement_of(request._replace(values={"points": path, **request.given(*CELLS, "affine")}))
    return position(arrangement, progress=request.progress, **request.keywords())


def _of_construction(request: Request, name: str) -> Any:
    needed = ("d", "p") if name == "rotation" else ("d", "r", "p")
    if missing := [spelt(size) for size in needed if size not in request.values]:
        raise InputError(f"{name} needs {' and '.join(missing)}")
    for option in request.given("affine", *CELLS):
        raise InputError(f"{spelt(option)} is for {spelt('points')}")
    rank = request.values.get("r", 2)
    if name == "rotation" and rank != 2:
        raise InputError(f"rotation has rank 2, got {spelt('r', rank)}; moment-curve takes any rank")
    build: Any = rotation if name == "rotation" else moment_curve
    return current_stop().wait_for(partial(build, **request.given(*needed, "as_printed")))


def run(request: Request) -> Any:
    values = request.values
    require_at_most_one(values, ("points", "data"))
    path = values.get("points", values.get("data"))
    if (path is None) == ("construction" not in values):
        raise InputError(f"position needs either {spelt('points')}, or moment-curve or rotation")
    return _of_construction(request, values["construction"]) if path is None else _of_file(request, path)
