"""The exact check of a proposed symmetry.

A count needs one thing of a permutation: that it takes bases to bases. Modulo a prime, that follows if a
linear map takes each vector to a non-zero multiple of its image. If that is so modulo primes whose product
exceeds every minor, a minor is zero just when its image is.
"""

from collections.abc import Sequence

import numpy as np
from flint import nmod_mat

from shatter.counting.symmetry.coordinates import axis_scales

NormalForm = list[list[int]]


def _normal_form(vectors: np.ndarray, prime: int) -> NormalForm:
    """The vectors' coordinates in their first basis, with basis and vectors rescaled to make as many entries
    1 as can be. It is the same for two lists just when a linear map takes one to multiples of the other."""
    reduced, rank = nmod_mat(vectors.T.tolist(), prime).rref()
    columns = [list(map(int, column)) for column in reduced.transpose().tolist()]
    scales = axis_scales(columns, rank, lambda a, b: a * pow(b, -1, prime) % prime)
    scaled = [[column[axis] * scales[axis] % prime for axis in range(rank)] for column in columns]
    inverses = (pow(next(filter(None, column), 1), -1, prime) for column in scaled)
    return [[value * inverse % prime for value in column] for column, inverse in zip(scaled, inverses)]


class SymmetryCheck:
    """For vectors of shape (prime, vector, coordinate), modulo primes whose product exceeds every minor."""

    def __init__(self, residues: np.ndarray, primes: Sequence[int]) -> None:
        self._copies = [(each, p, _normal_form(each, p)) for each, p in zip(residues, primes)]

    def __call__(self, images: np.ndarray) -> bool:
        """Whether taking each vector i to vector images[i] is proved to keep the rank of every subset."""
        return sorted(images.tolist()) == list(range(len(self._copies[0][0]))) and all(
            _normal_form(vectors[images], prime) == form for vectors, prime, form in self._copies
        )
