"""The bytes that a certificate is stored as.

`check` allows a file work in proportion to its size. So a file that would be too small for its proof, as a
gzipped construction can be, is padded.
"""

import gzip
from dataclasses import replace
from weakref import WeakKeyDictionary

from shatter.certificates.encoding import encode_certificate
from shatter.checker.certificate import Certificate, Split, Tally, check_certificate, prepare, signs_of
from shatter.checker.evaluator import Evaluator
from shatter.checker.reading import require_readable
from shatter.checker.rules.open import Open
from shatter.model import limits, meter
from shatter.runtime.stopping import Stop

_SAMPLE = 4  # leaves of each rule whose work is measured
_MARGIN = 4  # for leaves that cost more than any in the sample
_PLENTY = 10**30
_GZIP_HEADER, _FLAGS, _HAS_COMMENT = 10, 3, 16
_WORK: WeakKeyDictionary[Certificate, int] = WeakKeyDictionary()


def check_and_remember(certificate: Certificate) -> Tally:
    """`check_certificate`, noting its work so that storing a one-leaf proof need not check it again."""
    # A new copy of the points has none of the results that they keep, and which `check` must pay for.
    with meter.counted() as work:
        tally = check_certificate(replace(certificate, points=replace(certificate.points)))
    _WORK[certificate] = work[0]
    return tally


def least_bytes(certificate: Certificate) -> int:
    """A size of file that pays for checking it. Each leaf gets an equal share of a file's allowance."""
    if len(certificate.tree) == 1 and certificate in _WORK:
        return max(0, int((_MARGIN * _WORK[certificate] - limits.WORK) / limits.WORK_PER_BYTE))
    numbers: dict[type, list[int]] = {}
    leaves = [leaf for leaf in certificate.tree if not isinstance(leaf, Split | Open)]
    for number, claim in enumerate(leaves):
        numbers.setdefault(type(claim), []).append(number)
    sample = {number for each in numbers.values() for number in each[:: -(-len(each) // _SAMPLE)]}
    points, shares = replace(certificate.points), [0.0]
    with meter.metered(_PLENTY):
        evaluator = Evaluator(certificate.network, points)
        prepare(evaluator, leaves)
        visits = certificate.walk()
        for number, (path, leaf) in enumerate(visit for visit in visits if not isinstance(visit[1], Open)):
            if number in sample:
                before = meter.left()
                leaf.rehearse(evaluator, signs_of(path, len(points)))
                # The first leaf does some work for all, and has the allowance of an empty file for it.
                shares.append(before - meter.left() - (0 if number else limits.WORK // _MARGIN))
        total = max(_PLENTY - meter.left() - limits.WORK // _MARGIN, max(shares) * len(leaves))
    return int(_MARGIN * total / limits.WORK_PER_BYTE)


def _packed(text: bytes, least: int) -> bytes:
    data = bytearray(gzip.compress(text, compresslevel=6 if len(text) < 2**23 else 1, mtime=0))
    if len(data) < least:
        data[_FLAGS] |= _HAS_COMMENT
        data[_GZIP_HEADER:_GZIP_HEADER] = b" " * (least - len(data) - 1) + b"\0"
    return bytes(data)


def padded(text: bytes, least: int, packed: bool) -> bytes:
    """A file of at least `least` bytes that holds this JSON, gzipped if `packed`."""
    require_readable(text)
    least = min(least, limits.FILE_BYTES)
    return _packed(text, least) if packed else text.ljust(least)


def stored_bytes(certificate: Certificate, packed: bool, stop: Stop | None = None) -> bytes:
    """The contents of a valid certificate's file, gzipped if `packed`.

    If `stop` is overdue before its work is measured, a gzipped file is made as large as the plain one.
    """
    text = encode_certificate(certificate)
    least = (stop or Stop()).unless_overdue(least_bytes, certificate)
    return padded(text, len(text) if least is None else least, packed)
