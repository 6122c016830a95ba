"""`experiment`: rerun a learning experiment beside its theory."""

import inspect
from collections.abc import Callable
from typing import Any

from shatter import learn
from shatter.commands.calling import Request
from shatter.runtime.figures import PlotFile


def _run(experiment: Callable[..., Any], request: Request) -> Any:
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


def run_generalisation(request: Request) -> Any:
    return _run(learn.generalisation_experiment, request)


def run_ridge(request: Request) -> Any:
    return _run(learn.ridge_experiment, request)


def run_clustering(request: Request) -> Any:
    return _run(learn.clustering_experiment, request)
