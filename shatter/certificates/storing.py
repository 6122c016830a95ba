"""The bytes that a certificate or a derivation is stored as."""

import gzip

from shatter.certificates.encoding import encode_certificate
from shatter.checker.certificate import Certificate
from shatter.checker.reading import require_readable


def stored_text(text: bytes, packed: bool) -> bytes:
    """A file that holds this JSON, gzipped if `packed`. Raises `LimitError` if `check` could not read it."""
    require_readable(text)
    if not packed:
        return text
    return gzip.compress(text, compresslevel=6 if len(text) < 2**23 else 1, mtime=0)


def stored_bytes(certificate: Certificate, packed: bool) -> bytes:
    """The contents of a certificate's file, gzipped if `packed`."""
    return stored_text(encode_certificate(certificate), packed)
