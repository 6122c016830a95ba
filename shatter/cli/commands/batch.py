"""`shatter batch`."""

import argparse

from shatter.cli import options, report
from shatter.cli.writing import writes_files

EXAMPLE = """
shatter batch jobs.toml --dry-run
shatter batch jobs.toml --scheduler tcp://head-node:8786
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE.toml", help="[[job]] tables of verify, count, bounds and grow")
    parser.add_argument("--out", metavar="FOLDER", help="where results go (default: FILE.results)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this dask.distributed cluster")
    parser.add_argument("--dry-run", action="store_true", help="list the jobs and their state, and run none")
    options.add_common(parser, "force", "json", "jobs")


@writes_files
def run(args: argparse.Namespace) -> int:
    from shatter.jobs.batch import batch

    keywords = {name: getattr(args, name) for name in ("out", "scheduler", "jobs", "dry_run", "force")}
    return report.run_and_show(
        args,
        lambda progress: batch(args.file, progress=progress, **keywords),
        lambda result: report.OK if result.ok or args.dry_run else report.NO,
    )
