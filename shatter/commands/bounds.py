"""`bounds` as a command, which can also explain its answer and plot it against a size."""

from dataclasses import dataclass

from shatter.capacity.bounds import bounds
from shatter.capacity.intervals import Bounds
from shatter.capacity.plot import plot_bounds
from shatter.commands.calling import Request
from shatter.commands.table import NETWORK_KEYWORDS
from shatter.inputs.network import network
from shatter.model.errors import InputError
from shatter.runtime.figures import PlotFile
from shatter.runtime.guard import require_distinct
from shatter.runtime.options import spelt
from shatter.runtime.report import JSON, Report
from shatter.runtime.stopping import Interrupted


@dataclass(frozen=True, repr=False)
class Explained(Report):
    """Bounds, followed by their proof."""

    found: Bounds

    def as_json(self) -> JSON:
        return self.found.as_json() | {"explanation": self.found.explain()}

    def latex(self) -> str:
        return f"{self.found.latex()}\n\n{self.found.explain(latex=True)}"

    def summary(self) -> str:
        return self.found.summary()

    def lines(self) -> list[str]:
        return [*self.found.lines(), "", self.found.explain()]


def run(request: Request) -> Bounds | Explained:
    values = request.values
    asked = network(values["network"], **request.given(*NETWORK_KEYWORDS))

    def report(found: Bounds) -> Bounds | Explained:
        return Explained(found) if "explain" in values else found

    if "plot" in values:
        PlotFile(values["plot"], "force" in values)  # refuses before the work
        require_distinct(out=values.get("out"), plot=values["plot"])
    elif request.given("vary", "values"):
        raise InputError(f"{spelt('vary')} and {spelt('values')} need {spelt('plot')}")
    found = None
    try:
        found = bounds(asked, **request.keywords("explain", "plot", "vary", "values"))
        if "plot" in values:
            keywords = request.given(*NETWORK_KEYWORDS, "vary", "values", "force", "budget")
            plot_bounds(values["plot"], values["network"], progress=request.progress, **keywords)
    except Interrupted as signal:
        raise Interrupted(report(signal.result if found is None else found)) from None
    return report(found)
