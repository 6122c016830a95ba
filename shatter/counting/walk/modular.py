"""Arithmetic modulo odd primes below 2^61, in signed Montgomery form.

A residue x is held as any integer in (−p, p) that is congruent to x·2^64. `twist` is p⁻¹ mod 2^64.
"""

import functools
from typing import Any

import numpy as np
from flint import fmpz
from llvmlite import ir
from numba import int64
from numba.extending import intrinsic

from shatter.runtime.kernels import kernel

PRIME_BITS = 61

CHAINS = 8
"""How many running products `invert_all` interleaves, so that none waits for the multiplier."""

_PRIME_SPACING = 2**16


@functools.cache
def nth_prime(position: int) -> int:
    """Distinct primes just under 2^61, one for each position from 0."""
    candidate = 2**PRIME_BITS - 1 - position * _PRIME_SPACING
    while not fmpz(candidate).is_prime():
        candidate -= 2
    return candidate


def moduli(primes: list[int]) -> np.ndarray:
    """One row (p, twist) for each prime."""
    return np.array([(p, pow(p, -1, 2**64)) for p in primes], dtype=np.uint64).view(np.int64)


def _hidden(builder: Any, value: Any) -> Any:
    """The value after an empty instruction, through which LLVM cannot see."""
    return builder.asm(ir.FunctionType(value.type, [value.type]), "", "=r,0", [value], side_effect=False)


def _opaque(_context: Any, x: Any) -> Any:
    """x itself. Arithmetic on it is left as written, and not turned into a branch."""
    return int64(int64), lambda _target, builder, _signature, arguments: _hidden(builder, *arguments)


def _multiply(_context: Any, a: Any, b: Any, p: Any, twist: Any) -> Any:
    """a·b/2^64 mod p, in (−p, p), for |a|, |b| < 2p. Each of the two high words is below p/2 in size."""

    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        a, b, p, twist = arguments
        word, wide = ir.IntType(64), ir.IntType(128)

        def product(x: Any, y: Any) -> Any:
            return builder.mul(builder.sext(x, wide), builder.sext(y, wide))

        def high(x: Any) -> Any:
            return builder.trunc(builder.ashr(x, ir.Constant(wide, 64)), word)

        whole = product(a, b)
        same_low_word = product(builder.mul(builder.trunc(whole, word), twist), p)
        # LLVM would vectorise the wide products, which is slower than scalars.
        return _hidden(builder, builder.sub(high(whole), high(same_low_word)))

    return int64(int64, int64, int64, int64), generate


multiply: Any = intrinsic(_multiply)
opaque: Any = intrinsic(_opaque)


@kernel
def canonical(x: int, p: int) -> int:
    """The representative in [0, p) of x in (−p, p)."""
    return x + (p & (x >> 63))


@kernel
def cross(a: int, b: int, c: int, d: int, p: int, twist: int) -> int:
    """a·b − c·d, in [0, p)."""
    return canonical(canonical(multiply(a, b, p, twist), p) - canonical(multiply(c, d, p, twist), p), p)


@kernel
def _invert_few(values: np.ndarray, powers: np.ndarray, p: int, twist: int) -> bool:
    """Raise CHAINS values to the power p − 2 in place, or return False if one of them is zero."""
    for k in range(CHAINS):
        if values[k] == 0:
            return False
        powers[k] = values[k]
    # p is odd, so the lowest bit of the exponent is already in `values`.
    exponent = (p - 2) >> 1
    while exponent:
        for k in range(CHAINS):
            powers[k] = multiply(powers[k], powers[k], p, twist)
            if exponent & 1:
                values[k] = multiply(values[k], powers[k], p, twist)
        exponent >>= 1
    return True


@kernel
def invert_all(values: np.ndarray, count: int, products: np.ndarray, p: int, twist: int) -> bool:
    """Invert values[:count] in place, at three products each, or return False if one of them is zero.

    Both arrays need CHAINS spare places after `count`.
    """
    for k in range(CHAINS):
        products[k] = 1
    for k in range(count):
        products[k + CHAINS] = multiply(products[k], values[k], p, twist)
    if not _invert_few(products[count:], values[count:], p, twist):
        return False
    for step in range(count):
        at = np.uint64(count - 1 - step)
        inverse, value = products[at + np.uint64(CHAINS)], values[at]
        values[at] = multiply(inverse, products[at], p, twist)
        products[at] = multiply(inverse, value, p, twist)
    return True
