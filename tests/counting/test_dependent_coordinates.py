"""Random coordinates that happen to be dependent never change a count."""

import random
import types

import shatter
from shatter.counting.formulas import cover
from shatter.counting.walk import walker


def test_a_singular_mixing_matrix_is_drawn_again(monkeypatch):
    class FirstIsSingular(random.Random):
        def __init__(self, attempt):
            super().__init__(attempt)
            self.drawn = [] if attempt == 0 else None

        def getrandbits(self, bits):
            if self.drawn is None:
                return super().getrandbits(bits)
            # The last of the four rows repeats the first.
            self.drawn.append(super().getrandbits(bits) if len(self.drawn) < 12 else self.drawn[-12])
            return self.drawn[-1]

    monkeypatch.setattr(walker, "random", types.SimpleNamespace(Random=FirstIsSingular))
    moment_curve = [[1, t, t**2, t**3] for t in range(1, 10)]
    assert int(shatter.count_halfspaces(moment_curve, jobs=1).lower) == cover(9, 4)
