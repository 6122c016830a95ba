"""Assertions for test suites: each passes only on a proof that exact arithmetic accepted.

A claim that is false raises `AssertionError`, and one that could not be settled raises its subclass
`Undecided`. Bad input raises `InputError`, which is neither. Nothing here needs pytest.
"""

import itertools
import math
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from shatter.commands.check import check
from shatter.commands.derived import Derived
from shatter.commands.realise import realise
from shatter.commands.result import Result
from shatter.commands.verify import verify
from shatter.inputs import pointsets
from shatter.inputs.arrays import nested_shape
from shatter.inputs.cores import read_cores
from shatter.inputs.patterns import Pattern
from shatter.model.errors import InputError, InvalidCertificate
from shatter.model.network import Network
from shatter.model.points import Points, row_width
from shatter.networks import notation
from shatter.networks.born import is_about
from shatter.networks.constraints import Constraints
from shatter.networks.notation import title
from shatter.runtime.arguments import (
    positive_integers,
    require_network,
    whole_number,
    wrong_type,
)
from shatter.runtime.atomic import PathLike
from shatter.runtime.kinds import FUNCTION
from shatter.runtime.options import require_option
from shatter.runtime.wording import plural

__all__ = ["Undecided", "assert_construction", "assert_refuted", "assert_shattered", "assert_valid"]

Sizes = int | Iterable[int]
Case = tuple[int, int, int]

_LISTED = 12
_MORE_EFFORT = "This is no counterexample: a larger budget or timeout may settle it."


class Undecided(AssertionError):
    """The search ended with neither a proof nor a refutation."""


def __tracebackhide__(excinfo: Any) -> bool:
    """pytest shows a failed assertion at the caller's line, and any other error in full."""
    return excinfo is not None and excinfo.errisinstance(AssertionError)


def _culprit_lines(result: Result) -> list[str]:
    if result.points.kind != "indices" or not 0 < len(result.culprits) <= _LISTED:
        return []
    entries = (tuple(result.points.rows[row].tolist()) for row in result.culprits)
    return ["Those are the entries " + ", ".join(map(str, entries)) + "."]


def _require_verdict(result: Result | Derived, verdict: str, subject: str) -> None:
    if result.verdict == verdict:
        return
    heading = f"{subject}: expected {verdict}, but the verdict is {result.verdict}."
    if not isinstance(result, Result):
        raise AssertionError(heading)
    lines = [heading, *result.explanation(), *_culprit_lines(result)]
    if result.verdict == "undecided":
        raise Undecided("\n".join([*lines, _MORE_EFFORT]))
    raise AssertionError("\n".join(lines))


def _require_size(found: int, k: int | None, subject: str) -> None:
    if k is not None and found != whole_number("k", k, 0):
        raise AssertionError(f"{subject}: expected {plural(k, 'point')}, but the set has {found:,}.")


def assert_shattered(
    network: Network,
    points: Points | None = None,
    *,
    witness: str | None = None,
    k: int | None = None,
    **options: Any,
) -> Result:
    """Prove that the network shatters `points`, or the construction `witness`, and that they number `k`.

    `options` go to `shatter.verify`: cores, method, seed, budget, timeout and so on.

    >>> import shatter
    >>> assert_shattered(shatter.network("tt", d=3, r=3, p=6), witness="blocks", k=52).verdict
    'shattered'
    """
    if points is None and witness is None:
        raise InputError("give the points, or the name of a construction as witness=")
    results = verify(network, points, witness=witness, **options).results
    subject = title(network) + (f", {witness}" if witness else "")
    if not results:
        raise Undecided(f"{subject}: the run was stopped before it had the points.\n{_MORE_EFFORT}")
    (result,) = results
    _require_size(result.k, k, subject)
    _require_verdict(result, "shattered", subject)
    return result


def assert_refuted(
    network: Network, points: Points, *, pattern: Pattern | None = None, **options: Any
) -> Any:
    """Prove that no cores give the points some pattern of strict signs, or the given `pattern`.

    Returns the result of `shatter.verify`, or with a pattern of `shatter.realise`. `options` go to them.
    """
    if points is None:
        raise InputError("give the points that are not shattered")
    if pattern is None:
        (result,) = verify(network, points, **options).results
        _require_verdict(result, "refuted", title(network))
        return result
    found = realise(network, pattern, points, **options)
    message = f"{title(network)}: expected refuted, but the pattern {found.pattern} is {found.verdict}."
    if found.verdict == "undecided":
        raise Undecided(f"{message}\n{_MORE_EFFORT}")
    if found.verdict != "refuted":
        raise AssertionError(message)
    return found


def assert_valid(
    path: PathLike, *, verdict: str | None = None, network: Network | None = None, k: int | None = None
) -> Any:
    """Check a file, and that it is about this `network` and `k` points, with this `verdict`.

    A valid file that is `undecided` proves neither verdict, so it fails unless that is the one asked for.
    """
    if network is not None:
        require_network(network)
    if not isinstance(verdict, str | None) or verdict not in (None, "shattered", "refuted", "undecided"):
        raise InputError(f"the verdict must be shattered, refuted or undecided, got {verdict!r}")
    try:
        result = check(path)
    except InvalidCertificate as error:
        raise AssertionError(f"{path} is invalid: {error}") from None
    if network is not None and not (
        is_about(network, result.network, result.points)
        if isinstance(result, Result)
        else network == result.network
    ):
        raise AssertionError(f"{path} is about {title(result.network)}, not {title(network)}.")
    _require_size(result.k or 0, k, str(path))
    if verdict is not None:
        _require_verdict(result, verdict, str(path))
    elif result.verdict == "undecided":
        _require_verdict(result, "shattered or refuted", str(path))
    return result


def _networks(
    family: str, d: Sizes, r: Sizes, p: Sizes, where: Callable[..., bool] | None, constraints: Constraints
) -> dict[Case, Network]:
    """The grid's networks, those with the fewest parameters first."""
    axes = [list(positive_integers(axis, name)) for name, axis in zip("drp", (d, r, p))]
    if family == "rank-one" and axes[1] != [1]:
        raise InputError("rank-one has only r = 1")
    networks = {
        (d, r, p): constraints.on(notation.network(family, d=d, r=None if family == "rank-one" else r, p=p))
        for d, r, p in itertools.product(*axes)
        if where is None or where(d, r, p)
    }
    return dict(sorted(networks.items(), key=lambda item: (item[1].parameters, item[0])))


def _is_one_point(item: Any, other: Any, kind: str, shape: tuple[int, ...]) -> bool:
    """Whether the first of two items is a point, as the other then is, and not a set of points."""
    if kind == "indices":
        return len(item) > 0 and not isinstance(item[0], Iterable)
    layout = nested_shape(item)
    return layout == nested_shape(other) and math.prod(layout) == row_width(kind, shape)


def _points_and_cores(built: Any, kind: str, shape: tuple[int, ...]) -> tuple[Any, Any]:
    """What a construction returned. A pair is (points, cores), unless it is two points."""
    if not isinstance(built, tuple) or len(built) != 2:
        return built, None
    first, second = built
    if isinstance(first, Points | str | os.PathLike):
        return first, second
    if not isinstance(first, Iterable):
        return built, None
    first = list(first)
    return ([first, second], None) if _is_one_point(first, second, kind, shape) else (first, second)


def _exact_points(network: Network, given: Any, inputs: str | None, thresholds: Any) -> Points:
    if not isinstance(given, Points):
        try:
            return pointsets.points(network, thresholds=thresholds, **{inputs or "indices": given})
        except InputError as error:
            if inputs is None:
                raise InputError(f"{error}. With no inputs=, the points are read as indices") from None
            raise
    if thresholds is not None:
        raise InputError("the construction returned Points, which have thresholds of their own")
    if inputs not in (None, given.kind):
        raise InputError(f"inputs is {inputs!r}, but the construction returned {given.kind}")
    return given


def assert_construction(
    family: str,
    construction: Callable[[int, int, int], Any],
    *,
    d: Sizes,
    r: Sizes = 1,
    p: Sizes,
    inputs: str | None = None,
    thresholds: Any = None,
    size: Callable[[int, int, int], int] | None = None,
    where: Callable[[int, int, int], bool] | None = None,
    tie: Sequence[Sequence[int]] | Sequence[int] | None = None,
    **options: Any,
) -> dict[Case, Result]:
    """Prove that `construction(d, r, p)` is shattered, with `size(d, r, p)` points, wherever `where` holds.

    It returns points of the kind `inputs`, as `shatter.points` takes them: "indices" counted from 0 (the
    default), "factors" or "dense". Their `thresholds` are one number, one for each point, or a function of
    (d, r, p) that gives either. It may also return `Points` of any kind, or the pair (points, cores). Cores
    are a hint, as in `shatter.verify`, to which `options` go. Networks are tried in order of their number of
    parameters, so a failure names the smallest. `tie` is as in `shatter.network`.

    >>> diagonal = lambda d, r, p: [(i,) * p for i in range(d)]
    >>> list(assert_construction("rank-one", diagonal, d=[2, 3], p=2, size=lambda d, r, p: d))
    [(2, 1, 2), (3, 1, 2)]
    >>> powers = lambda d, r, p: [[[t**i for i in range(d)]] * p for t in range(d)]
    >>> assert_construction("rank-one", powers, d=3, p=2, inputs="factors")[3, 1, 2].k
    3
    """
    if not isinstance(family, str):
        raise wrong_type("the family", "a name such as 'tt'", family)
    if not callable(construction):
        raise wrong_type("the construction", "a function", construction)
    for name, function in (("size", size), ("where", where)):
        if function is not None:
            require_option(name, function, FUNCTION)
    if inputs is not None:
        require_option("inputs", inputs)

    def prove(case: Case, network: Network, subject: str) -> Result:
        given, cores = _points_and_cores(construction(*case), inputs or "indices", network.shape)
        levels = thresholds(*case) if callable(thresholds) else thresholds
        points = _exact_points(network, given, inputs, levels)
        cores = None if cores is None else read_cores(network, cores)
        _require_size(len(points), size(*case) if size else None, subject)
        hint = cores if options.get("method", "auto") == "auto" else None
        (result,) = verify(network, points, cores=hint, **options).results
        _require_verdict(result, "shattered", subject)
        return result

    results = {}
    for case, network in _networks(family, d, r, p, where, Constraints.of(tie, False)).items():
        sizes = "d={}, r={}, p={}".format(*case)
        subject = f"{family} fails first at {sizes}"
        try:
            results[case] = prove(case, network, subject)
        except InputError as error:
            raise type(error)(f"{family} was not tested at {sizes}: {error}") from error
        except Exception as error:
            if not str(error).startswith(subject):
                error.add_note(subject)
            raise
    if not results:
        raise AssertionError("The grid has no case to check, so nothing was proved.")
    return results
