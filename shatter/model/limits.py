"""Every limit on networks, points and certificates. `docs/reference/certificate.md` states them for users."""

import os

from shatter.model import memory
from shatter.model.errors import InputError, LimitError

CORES = 4096
LEGS = 20_000  # indices, counted once for each core that they lie on
SIZE = 10**9  # of one index
PARAMETERS = 10**12
CONSTANTS = 10**6  # entries of all the constant blocks
CONSTANT_BITS = 2**31  # of those, each block over its common denominator
POINTS = 10**6
COORDINATES = 2 * 10**7  # numbers in all the points together
DOUBLES = 10**8  # the same, where they are held as doubles
DIGITS = 4000  # of one integer
FILE_BYTES = 2**28  # after decompression
FILE_LISTS = 4 * 10**6  # JSON arrays, objects and strings
FILE_ITEMS = 5 * 10**7  # JSON values
DEPTH = 50_000  # fixed points at one leaf

STEP_PRODUCTS = 2 * 10**7  # multiplications in one pairwise contraction
PRODUCTS = 10**8  # multiplications in one evaluation
PLACES = 2 * 10**8  # coordinates of the non-zero entries of its tensors, that are held together
PRODUCT_BITS = 2**34  # multiplications times the bits of the largest value
VALUE_BITS = 2**18
HELD_BITS = 2**33  # of long numbers that are in memory together: 1 GiB
PLAN_PAIRS = 10**6  # pairs of cores that share an index
AXES = 1024  # of one tensor in a contraction

DENSE_AXES = 32  # of one tensor in a dense contraction
DENSE_ENTRIES = 10**8  # in all its tensors, for one point
MATRIX_ENTRIES = 5 * 10**8  # of a Jacobian whose rank is taken
BLOCK_ENTRIES = 10**8  # of one diagonal block, if it is block triangular
BALL_POINTS = 2000  # free points of a ball
PRECISION = 4096  # bits of its arithmetic

VARIABLES = 10_000  # core entries in an expanded identity
DEGREE = 10_000
EXPANSION = 10**7  # terms of polynomials, in units of 64 bytes

ORIENTATION_WIDTH = 16  # of the cut
ORIENTATION_IDENTITIES = 10**5  # lines and exchanges of one leaf

CELL_VALUES = 10**5  # corners of a subdivision's cell, times its points

PRODUCT_POINTS = 33  # a bitset then takes 512 MiB
PRODUCT_WORDS = 2**36  # 64-bit words read and written while collecting patterns, in all the leaves

STEPS = 10_000  # of a derivation, and its networks
CERTIFICATES = 64  # inside a derivation
EXHAUSTED_ENTRIES = 32  # of a tensor; a table of all their sets then takes 512 MiB
REFUTED_SETS = 1000  # in one step of exhaustion
IMAGES = 2**22  # of those sets, under its symmetries
CITATION_DEPTH = 100  # steps in a chain where each cites the next
PARAMETER_BITS = 2048  # in the number of parameters of a derivation's network


def require_within(value: int, limit: int, what: str) -> None:
    """Raise `LimitError` if `value` is past `limit`."""
    if value > limit:
        shown = f"{value:,}" if value < 10**18 else f"about 2^{int(value).bit_length() - 1}"
        raise LimitError(f"{what}: {shown} is past the limit of {limit:,}")


def require_products(count: int, bits: int) -> None:
    """Refuse to make this many products of integers, each of this many bits."""
    require_within(count * bits, PRODUCT_BITS, "multiplications times their bits")


def require_held(bits: int) -> None:
    """Refuse to hold long numbers of this many bits in all."""
    require_within(bits, HELD_BITS, "bits in numbers that are held together")


def require_values(count: int, bits: int) -> None:
    """Refuse to hold this many integers or fractions, each of this many bits."""
    require_within(bits, VALUE_BITS, "bits in one value")
    require_held(count * bits)
    memory.require(count * bits // 8, "long numbers")


def require_entries(entries: int, what: str = "the data") -> None:
    """Refuse an array of doubles that would take more than 2 GiB."""
    require_within(entries, 2**28, f"numbers in {what}")


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """The content of a file that is within `FILE_BYTES`. A pipe does not know its size beforehand."""
    try:
        with open(path, "rb") as stream:
            require_within(os.fstat(stream.fileno()).st_size, FILE_BYTES, f"bytes in {path}")
            data = stream.read(FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    require_within(len(data), FILE_BYTES, f"bytes in {path}")
    return data
