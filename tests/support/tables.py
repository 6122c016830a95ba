"""The exact numbers of a file of points."""

from shatter.inputs.samples import read_sample


def as_table(source, **options):
    return read_sample("dense", source, **options).numbers
