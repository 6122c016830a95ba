"""The open leaf, which claims nothing. A checkpoint is a certificate that has some."""

from dataclasses import dataclass

import numpy as np

from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.leaf import Leaf, Settled


@dataclass(frozen=True)
class Open(Leaf):
    keys = {}
    needs_plain = False

    def check(self, evaluator: Evaluator, signs: np.ndarray) -> None:
        pass

    def tally(self, evaluator: Evaluator, signs: np.ndarray) -> Settled:
        return Settled(0, 0)
