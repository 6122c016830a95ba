"""`shatter experiment`: rerun a learning experiment beside its theory."""

import argparse
from functools import partial
from typing import Any

from shatter.cli import options, report

EXAMPLE = """
shatter experiment generalisation --plot gap.png
shatter experiment ridge --shape 15,30,20 --samples 200 --norms 1,2,3
shatter experiment clustering --samples 500 --plot clusters.png
"""


def _numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected numbers separated by ',', got {text!r}") from None


# Each option is the library function's keyword of the same name: its type, its default and what it is.
_POSTER: dict[str, tuple[Any, str, str]] = {
    "shape": (options.integers, "15,30,20", "the shape of one sample"),
    "samples": (int, "200", "the number of samples n"),
    "norms": (_numbers, "3", "the norm of the signal, or a list"),
    "runs": (int, "100", "runs for each norm"),
    "restarts": (int, "8", "further starts for a rank-one fit that ends under the noise edge"),
}
_GENERALISATION: dict[str, tuple[Any, str, str]] = {
    "ranks": (options.integers, "2,4,6,8", "the ranks of the fitted trains"),
    "samples": (options.integers, "500,1000,2000,4000", "the sizes of the training set"),
    "shape": (options.integers, "4,4,4,4", "the shape of one sample"),
    "target_rank": (int, "8", "the rank of the train that gives the labels"),
    "test_samples": (int, "4000", "the size of the test set"),
    "epochs": (int, "100", "passes over the training set"),
    "batch_size": (int, "20", "samples in each step"),
    "learning_rate": (float, "0.01", "the step of SGD"),
    "delta": (float, "0.05", "the chance that the bound may fail"),
    "runs": (int, "20", "runs for each rank and size"),
}
_EXPERIMENTS = {
    "generalisation": (
        "the gap of tensor-train classifiers and Theorem 10 (thesis, Figure 3.3)",
        _GENERALISATION,
    ),
    "ridge": ("flat and tensor ridge on rank-one data (poster, Figure 1)", _POSTER),
    "clustering": ("linear and tensor clustering of rank-one data (poster, Figure 2)", _POSTER),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    experiments = parser.add_subparsers(dest="name", metavar="NAME", required=True)
    for name, (summary, settings) in _EXPERIMENTS.items():
        example = next(line for line in EXAMPLE.splitlines() if f" {name} " in line)
        experiment = experiments.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=f"example:\n  {example}",
            formatter_class=parser.formatter_class,
            allow_abbrev=False,
        )
        for keyword, (kind, default, meaning) in settings.items():
            flag = "--" + keyword.replace("_", "-")
            experiment.add_argument(flag, type=kind, default=default, help=f"{meaning} (default {default})")
        options.add_common(experiment, "plot", "force", "json", "seed", "jobs", "timeout")


def run(args: argparse.Namespace) -> int:
    from shatter import learn
    from shatter.runtime.figures import PlotFile

    experiment = getattr(learn, f"{args.name}_experiment")
    keywords = options.keywords(args, *_EXPERIMENTS[args.name][1])
    file = None if args.plot is None else PlotFile(args.plot, args.force)

    def finish(result: Any) -> int:
        if result.runs < args.runs:
            report.note(args, f"Only {result.runs} of {args.runs} runs finished before the timeout.")
        if file:
            result.draw(figure := file.new_figure())
            file.draw(figure)
        return report.OK

    return report.run_and_show(args, partial(experiment, **keywords), finish)
