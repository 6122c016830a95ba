"""`experiment`: rerun a learning experiment beside its theory."""

import inspect
from typing import Any

from shatter import learn
from shatter.commands.calling import Request
from shatter.runtime.figures import PlotFile


def run(request: Request) -> Any:
    experiment = getattr(learn, f"{request.command.removeprefix('experiment ')}_experiment")
    values = request.values
    file = PlotFile(values["plot"], "force" in values) if "plot" in values else None
    result = experiment(
        progress=request.progress, **request.given("shape"), **request.keywords("plot", "force")
    )
    asked = values.get("runs", inspect.signature(experiment).parameters["runs"].default)
    if result.runs < asked:
        request.note(f"Only {result.runs} of {asked} runs finished before the timeout.")
    if file:
        figure = file.new_figure()
        result.draw(figure)
        file.draw(figure)
    return result
