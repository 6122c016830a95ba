"""Integer polynomials in the entries of θ, with a limit on the work of expanding them."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

import numpy as np

from shatter.checker.evaluator import Evaluator
from shatter.model import limits, memory
from shatter.model.polling import poll


class Polynomials:
    """`values[i]` is the evaluator's ⟨W(θ), X_i⟩ as a polynomial in `variables`.

    The caller will multiply up to `degree` of these, and numbers of `bits` bits, to exponents of at most
    `exponent`. Those three affect only the modelled cost.
    """

    def __init__(self, evaluator: Evaluator, degree: int, exponent: int, bits: int) -> None:
        from flint import fmpz_mpoly_ctx

        count = evaluator.network.parameters
        (_, inputs, input_bits) = evaluator.inputs
        limits.require_within(count, limits.VARIABLES, "variables in a polynomial")
        program = evaluator.program(np.arange(count))
        layout = evaluator.network.layout
        input_bits += layout.constant_bits
        # With 1 for every non-zero number, each entry of each tensor counts its own terms.
        ones = [np.ones(size, object) for size in layout.sizes] + list(map(np.ones_like, inputs))
        terms = program.circuit.run(ones, input_bits, range(len(program.circuit.supports)))
        written = sum(
            int(terms[n] @ (1 + np.diff(wiring.starts, append=wiring.products) // 16).astype(object))
            for n, (_, _, wiring) in enumerate(program.circuit.steps, len(ones))
        )
        # FLINT stores every variable's exponent in every term.
        exponent *= max(layout.uses)
        bits += degree * (input_bits + written.bit_length()) + count * max(8, exponent.bit_length() + 1)
        self._size = 0
        self._term_size = 1 + bits // 512
        self._write(count + 2 * written + len(evaluator.points))
        self._ring = fmpz_mpoly_ctx.get(("x", count))
        self.variables = np.fromiter(self._ring.gens(), object, count)
        values = evaluator.run(program, layout.extended(self.variables), 0, inputs)[0]
        self.values = [self._ring.constant(0) + value for value in values]  # A zero point gives a plain 0.

    def _write(self, terms: int) -> None:
        size = max(terms, 1) * self._term_size
        self._size += size
        limits.require_within(self._size, limits.EXPANSION, "work to expand a polynomial")
        poll()
        memory.require(64 * size, "expanding a polynomial")

    def product(self, coefficient: int, factors: Iterable[Any]) -> Any:
        result = self._ring.constant(coefficient)
        for factor in factors:
            self._write(len(result) * len(factor))
            result = result * factor
        return result

    def sum(self, polynomials: Iterable[Any]) -> Any:
        """Added in pairs, since every addition copies both of its sides."""
        level = [self._ring.constant(0), *polynomials]
        while len(level) > 1:
            self._write(sum(map(len, level)) // 4)
            level = [a + b for a, b in zip_longest(level[::2], level[1::2], fillvalue=0)]
        return level[0]
