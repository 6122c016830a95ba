"""One number, as a user writes it or passes it, turned into an exact rational."""

import math
import numbers
import re
from decimal import Decimal
from fractions import Fraction

import numpy as np

from shatter.model import limits
from shatter.model.arithmetic import Rational
from shatter.model.doubles import exact_value, widened_if_subnormal
from shatter.model.errors import InputError

TRUTHS = {"true": 1, "false": 0, "yes": 1, "no": 0, "y": 1, "n": 0}  # in either case
_NUMBER = re.compile(r"[-+]?(?:\d+/\d+|(?:\d+\.?\d*|\.\d+)(?:[eE](?P<exponent>[-+]?\d+))?)", re.ASCII)
_WITH_COMMA = re.compile(r"[-+]?[\d.]*\d(,\d[\d.]*)+([eE][-+]?\d+)?")


def _simplest(value: Fraction) -> Rational:
    return int(value) if value.denominator == 1 else value


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text.replace("−", "-")))


def parse_number(text: str) -> Rational:
    """Exactly what is written: `0.1` is 1/10, and `1/3` and `1e-30` are allowed."""
    text = text.replace("−", "-")
    if not (match := _NUMBER.fullmatch(text)):
        if text.lower() in TRUTHS:
            return TRUTHS[text.lower()]
        if _WITH_COMMA.fullmatch(text):
            raise InputError(f"{text[:40]!r} has a decimal comma or a thousands separator; write 1.5 or 1500")
        raise InputError(f"{text[:40]!r} is not a finite number" if text else "the cell is empty")
    if len(text) > limits.DIGITS or len(text) + abs(int(match["exponent"] or 0)) > limits.DIGITS:
        raise InputError(f"{text[:40]!r} is past the limit of {limits.DIGITS:,} digits")
    # A Decimal is read exactly at any precision, and twice as fast as a Fraction.
    above, below = map(int, text.split("/")) if "/" in text else Decimal(text).as_integer_ratio()
    if not below:
        raise InputError(f"{text[:40]!r} divides by zero")
    return Fraction(above, below) if above % below else above // below


def exact_number(value: object) -> Rational:
    """A float means its binary value; a string or `Decimal` means what is written."""
    if type(value) is int:
        return value
    if isinstance(value, str | Decimal):
        return parse_number(str(value).strip())
    if isinstance(value, float) and math.isfinite(value):
        return exact_value(float(value))
    if isinstance(value, float | np.floating):
        if not np.isfinite(value):
            raise InputError(f"{value} is not a finite number")
        if isinstance(value, np.float32):
            return exact_value(widened_if_subnormal(np.array([value])).item())
        return _simplest(Fraction(*value.as_integer_ratio()))
    if isinstance(value, np.timedelta64):  # NumPy counts it as an integer
        raise InputError("expected a real number, got a duration")
    if isinstance(value, numbers.Integral | np.bool_):
        return int(value)
    if isinstance(value, numbers.Rational):
        return _simplest(Fraction(int(value.numerator), int(value.denominator)))
    raise InputError(f"expected a real number, got {type(value).__name__}")
