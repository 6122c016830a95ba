"""`python -m shatter`, the same as the `shatter` script."""

import sys

from shatter.cli.main import program

if __name__ == "__main__":
    sys.exit(program())
