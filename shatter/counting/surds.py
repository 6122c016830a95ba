"""Numbers a + b·√r of a real quadratic field, and reading them from text. No text is run as code."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction

from shatter.inputs.numbers import exact_number, parse_number
from shatter.model import limits
from shatter.model.arithmetic import Rational, require_rational
from shatter.model.errors import InputError

_ROOT = re.compile(r"sqrt|√|(\^|\*\*)\s*(\(\s*-?1\s*/\s*2\s*\)|\(?\s*-?0?\.5)", re.IGNORECASE)
_TOKEN = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|sqrt|\S", re.ASCII)
_SPELLINGS = {"**": "^", "√": "sqrt", "−": "-", "·": "*", "×": "*", "[": "(", "]": ")"}
_DEEPEST = 50
_HIGHEST_POWER = 1000


@dataclass(frozen=True, slots=True)
class Surd:
    """a + b·√radicand. Unless b is zero, the radicand is a positive integer and no square."""

    a: Rational
    b: Rational = 0
    radicand: int = 0

    def __bool__(self) -> bool:
        return bool(self.a or self.b)

    def __neg__(self) -> "Surd":
        return Surd(-self.a, -self.b, self.radicand)

    def __add__(self, other: "Surd") -> "Surd":
        radicand = self.radicand if self.b else other.radicand
        return Surd(self.a + other.a, self.b + other.over(radicand).b, radicand)

    def __mul__(self, other: "Surd") -> "Surd":
        radicand = self.radicand if self.b else other.radicand
        a, b = other.a, other.over(radicand).b
        return Surd(self.a * a + self.b * b * radicand, self.a * b + self.b * a, radicand)

    @property
    def conjugate(self) -> "Surd":
        return Surd(self.a, -self.b, self.radicand)

    def over(self, radicand: int) -> "Surd":
        """The same number, written with this radicand: √8 is 2·√2."""
        if not self.b or radicand == self.radicand:
            return Surd(self.a, self.b, radicand)
        root = math.isqrt(radicand * self.radicand)
        if root * root != radicand * self.radicand:
            roots = " and ".join(f"sqrt({each})"[:40] for each in (radicand, self.radicand))
            raise InputError(f"{roots} are not in one quadratic field, as all the numbers must be")
        return Surd(self.a, self.b * Fraction(root, radicand), radicand)

    def approximation(self) -> Fraction:
        """Within one part in 2^64, however nearly a and b·√radicand cancel."""
        root = Fraction(math.isqrt(self.radicand << 160), 1 << 80)
        if self.a * self.b >= 0:
            return self.a + self.b * root
        return (self * self.conjugate).a / (self.a - self.b * root)


def _bounded(value: Surd) -> Surd:
    require_rational([value.a, value.b, value.radicand])
    return value


def _inverse(value: Surd) -> Surd:
    if not value:
        raise InputError("it divides by zero")
    return _bounded(value.conjugate * Surd(1 / Fraction((value * value.conjugate).a)))


def _root(value: Surd) -> Surd:
    if value.b or value.a < 0:
        raise InputError("a square root must be of a rational number that is not negative")
    radicand, denominator = value.a.numerator * value.a.denominator, value.a.denominator
    root = math.isqrt(radicand)
    if root**2 == radicand:
        return Surd(Fraction(root, denominator))
    return Surd(0, Fraction(1, denominator), radicand)


def _power(base: Surd, exponent: Surd) -> Surd:
    if exponent.b or exponent.a.denominator > 2 or not -_HIGHEST_POWER <= exponent.a <= _HIGHEST_POWER:
        raise InputError(f"a power must be a whole number or half of one, up to {_HIGHEST_POWER:,}")
    base = _root(base) if exponent.a.denominator == 2 else base
    result = Surd(1)
    for _ in range(abs(exponent.a.numerator)):
        result = _bounded(result * base)
    return _inverse(result) if exponent.a < 0 else result


class _Parser:
    """Recursive descent, with the usual precedence. A product may leave out its * before a root."""

    def __init__(self, text: str) -> None:
        for spelling, plain in _SPELLINGS.items():
            text = text.replace(spelling, plain)
        self._tokens = ["", *reversed(_TOKEN.findall(text.lower()))]

    def _took(self, token: str) -> bool:
        if found := self._tokens[-1] == token:
            self._tokens.pop()
        return found

    def _unexpected(self) -> InputError:
        what = f"{self._tokens[-1][:20]!r} is out of place" if self._tokens[-1] else "it ends too soon"
        return InputError(f"{what}; write a number such as (1+sqrt(5))/2")

    def whole(self) -> Surd:
        value = self._sum(0)
        if self._tokens[-1]:
            raise self._unexpected()
        return value

    def _sum(self, depth: int) -> Surd:
        value = self._product(depth)
        while self._tokens[-1] in ("+", "-"):
            value = _bounded(value + self._product(depth))
        return value

    def _product(self, depth: int) -> Surd:
        value, divided = self._signed(depth), False
        while self._tokens[-1] in ("*", "/", "sqrt"):
            if divided and self._tokens[-1] == "sqrt":
                raise InputError("it does not say whether the root is a divisor; add * or brackets")
            divided = not self._took("*") and self._took("/")
            value = _bounded(value * (_inverse(self._signed(depth)) if divided else self._signed(depth)))
        return value

    def _signed(self, depth: int) -> Surd:
        if self._tokens[-1] in ("+", "-") and depth < _DEEPEST:
            return -self._signed(depth + 1) if self._tokens.pop() == "-" else self._signed(depth + 1)
        value = self._atom(depth)
        return _power(value, self._signed(depth + 1)) if self._took("^") else value

    def _atom(self, depth: int) -> Surd:
        if depth >= _DEEPEST:
            raise InputError("it is nested too deeply")
        if self._took("sqrt"):
            return _root(self._atom(depth + 1))
        if self._took("("):
            value = self._sum(depth + 1)
            if self._took(")"):
                return value
        elif self._tokens[-1].lstrip(".")[:1].isdecimal():
            return Surd(parse_number(self._tokens.pop()))
        raise self._unexpected()


def quadratic_number(cell: object) -> Rational | Surd:
    """As `exact_number`, and text with square roots too. Only an irrational number is a `Surd`.

    >>> quadratic_number("(1+sqrt(5))/2")
    Surd(a=Fraction(1, 2), b=Fraction(1, 2), radicand=5)
    >>> quadratic_number("sqrt(8)*sqrt(2)")
    4
    """
    if not isinstance(cell, str) or not _ROOT.search(cell):
        return exact_number(cell)
    try:
        limits.require_within(len(cell), limits.DIGITS, "its characters")
        value = _Parser(cell).whole()
    except InputError as error:
        raise InputError(f"in {cell[:40]!r}, {error}") from None
    return value if value.b else exact_number(value.a)
