"""From the values of options to the question that they ask: a network, points and signs."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from shatter.commands.calling import Request
from shatter.commands.table import CELLS, LABELS, NETWORK_KEYWORDS, Values
from shatter.inputs.network import network
from shatter.inputs.numbers import exact_number
from shatter.inputs.patterns import Pattern
from shatter.inputs.pointsets import points_in
from shatter.inputs.samples import SOURCES, Sample, read_sample
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.networks.families import modes_per_site
from shatter.runtime.stopping import current_stop

if TYPE_CHECKING:
    from shatter.counting.arrangement import Arrangement

DATA_MODE_SIZE = 2

T = TypeVar("T")


class Asked(NamedTuple):
    """`pattern` is the option of that name, or else the signs of the labels, if there are any."""

    network: Network
    points: Points | None
    pattern: Pattern | None


def network_of(values: Values) -> Network:
    return network(values["network"], **{name: values[name] for name in NETWORK_KEYWORDS if name in values})


def sample_of(values: Values, signed: bool = False) -> Sample | None:
    """The file of points, if there is one. If `signed`, its labels are read too."""
    keywords = {name: values[name] for name in (*CELLS, *LABELS, "classes") if name in values}
    # A job file may give a column's number as an integer.
    keywords |= {name: str(values[name]) for name in ("columns", "label_column") if name in values}
    for name, kind in SOURCES.items():
        if name in values:
            return current_stop().wait_for(
                partial(read_sample, kind, values[name], signed=signed, **keywords)
            )
    return None


def is_sized_by_data(values: Values) -> bool:
    """Whether the modes have `DATA_MODE_SIZE` unless `d` is given."""
    return "data" in values and not values.keys() & {"shape", "sizes", "shapes"}


def counts_columns(values: Values) -> bool:
    """Whether nothing but the columns of the data says how many modes there are."""
    return is_sized_by_data(values) and not values.keys() & {"p", "grid"} and values["network"] != "matrix"


def is_sized_by_ids(values: Values) -> bool:
    return (
        bool(values.get("ids"))
        and "indices" in values
        and not values.keys() & {"d", "shape", "sizes", "shapes"}
    )


def sizes_in(sample: Sample, values: Values) -> tuple[int, ...]:
    """What a table says of the size of each mode."""
    return sample.id_counts if is_sized_by_ids(values) else (DATA_MODE_SIZE,) * sample.table.width


def with_data_sizes(values: Values, columns: tuple[int, ...]) -> Values:
    """A table has a mode for each column, unless the options say otherwise. `columns` is from `sizes_in`."""
    if is_sized_by_ids(values):
        return {"shape": list(columns), **values}
    sizes = {"d": DATA_MODE_SIZE} if is_sized_by_data(values) else {}
    if counts_columns(values):
        sizes["p"] = len(columns) // modes_per_site(values["network"])
    return {**sizes, **values}


def question_of(request: Request, signed: bool = False) -> Asked:
    """Read the network and the points, and if `signed` the labels."""
    values = request.values
    # A mistake in the network is refused before a long file is read, where that can be done.
    early = None if is_sized_by_data(values) or is_sized_by_ids(values) else network_of(values)
    sample = sample_of(values, signed)
    if sample is None:
        return Asked(early or network_of(values), request.points, values.get("pattern"))
    asked = early or network_of(with_data_sizes(values, sizes_in(sample, values)))
    keywords = request.given("thresholds", "one_based", "ids", "features", "header")
    if "threshold" in values:
        keywords["thresholds"] = exact_number(str(values["threshold"]))
    read = partial(
        points_in, sample, asked.shape, data_range=values.get("range"), note=request.note, **keywords
    )
    return Asked(asked, current_stop().wait_for(read), values.get("pattern", sample.signs))


def asking(function: Callable[..., T], signed: bool = False) -> Callable[[Request], T]:
    """The command for a public function of a network and `points`, and if `signed` of a `pattern`."""

    def run(request: Request) -> T:
        network, points, pattern = question_of(request, signed)
        signs = {"pattern": pattern} if signed else {}
        return function(network, points=points, **signs, progress=request.progress, **request.keywords())

    return run


def arrangement_of(request: Request) -> "Arrangement":
    """The file's points, as the normals of hyperplanes."""
    from shatter.counting.arrangement import read_arrangement  # which the other commands start sooner without

    values = request.values
    sample = sample_of(values)
    assert sample
    options = (values.get("affine", False), values.get("thresholds"), values.get("header"))
    arrangement = current_stop().wait_for(read_arrangement, sample.table, *options)
    request.note(arrangement.table.describe("point"))
    return arrangement
