"""The bytes that a certificate is stored as."""

import gzip

from shatter.trusted.certificate import Certificate
from shatter.trusted.reading import require_readable
from shatter.trusted.writing import encode_certificate


def stored_bytes(certificate: Certificate, packed: bool) -> bytes:
    """The contents of its file, gzipped if `packed`."""
    data = encode_certificate(certificate)
    require_readable(data)
    return gzip.compress(data, compresslevel=6 if len(data) < 2**23 else 1, mtime=0) if packed else data
