"""Saving certificates."""

import gzip
import os

from shatter.runtime.atomic import PathLike, write_atomically
from shatter.trusted.certificate import Certificate
from shatter.trusted.reading import require_readable
from shatter.trusted.writing import encode_certificate


def save_certificate(certificate: Certificate, path: PathLike) -> None:
    """Write atomically, and gzipped if the name ends in `.gz`."""
    data = encode_certificate(certificate)
    require_readable(data)
    if os.fspath(path).endswith(".gz"):
        data = gzip.compress(data, compresslevel=6 if len(data) < 2**23 else 1, mtime=0)
    write_atomically(path, data)
