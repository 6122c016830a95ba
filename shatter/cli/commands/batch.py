"""`shatter batch`."""

import argparse
from functools import partial

from shatter.cli import options, report

EXAMPLE = """
shatter batch jobs.toml --dry-run
shatter batch jobs.toml --latex > table.tex
shatter batch jobs.toml --scheduler tcp://head-node:8786
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE.toml", help="[[job]] tables of verify, count, bounds and grow")
    parser.add_argument("--out", metavar="FOLDER", help="where results go (default: FILE.results)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this dask.distributed cluster")
    parser.add_argument("--dry-run", action="store_true", help="list the jobs and their state, and run none")
    parser.add_argument("--latex", action="store_true", help="print the results as one table for a paper")
    options.add_common(parser, "force", "json", "jobs")


def run(args: argparse.Namespace) -> int:
    from shatter.batches.batch import batch

    report.require_one_format(args)
    work = partial(batch, args.file, **options.keywords(args, "out", "scheduler", "dry_run", "force"))
    return report.run_and_show(args, work, lambda found: report.OK if found.ok or args.dry_run else report.NO)
