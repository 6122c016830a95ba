"""From a step to its set of points, by following the lemmas that it rests on."""

import random

import numpy as np

from shatter.capacity.explicit_sets.carried import contained_set, set_in_blocks, set_in_terms
from shatter.capacity.explicit_sets.cross import Cross
from shatter.capacity.explicit_sets.explicit_set import ExplicitSet, Factor
from shatter.capacity.explicit_sets.packed import packed
from shatter.certificates.realiser import Realiser
from shatter.checker import fields
from shatter.checker.certificate import Certificate
from shatter.checker.lemmas.containment import Containment
from shatter.checker.lemmas.foundations import CrossInterpolation, Inclusion, PointSet
from shatter.checker.lemmas.parts import Counters, Packing
from shatter.checker.lemmas.step import Step
from shatter.checker.lemmas.sums import Blocks, Terms
from shatter.checker.lemmas.table import lemma_name
from shatter.model.arithmetic import magnitude_bits
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.vector import unflatten


def _certified(certificate: Certificate) -> ExplicitSet:
    network = certificate.network
    points = certificate.points
    realiser = Realiser(certificate)
    sizes = dict(enumerate(network.shape))
    every = tuple(sizes)
    factors = [Factor.of_entries(every, points.rows)] if points.kind == "indices" else []
    for mode, block in enumerate(points.integral.blocks):
        modes = every if points.kind == "dense" else (mode,)
        places = np.arange(block.shape[1])
        digits = unflatten(places, modes, sizes)
        entries = np.column_stack([digits[own] for own in modes])
        factors.append(Factor(modes, entries, np.tile(places, (len(block), 1)), fields.array(block)))

    def propose(pattern: np.ndarray, bits: int) -> list[np.ndarray]:
        cores = realiser.cores(pattern)
        assert cores is not None, "the points are shattered"
        return [np.asarray((core << bits) >> magnitude_bits(core), object) for core in cores.integers]

    return ExplicitSet(network, points.kind, factors, propose)


def _cross(network: Network) -> ExplicitSet:
    cross = Cross(network)

    def propose(pattern: np.ndarray, bits: int) -> list[np.ndarray]:
        rng = random.Random(bits)
        values = [sign * rng.randrange(1 << bits, 2 << bits) for sign in pattern.tolist()]
        return cross.cores(np.array(values, object), bits)

    factor = Factor.of_entries(range(len(network.shape)), cross.entries)
    return ExplicitSet(network, "indices", [factor], propose)


def _whole_set(step: Step) -> ExplicitSet:
    match lemma := step.lemma:
        case PointSet():
            return _certified(lemma.certificate)
        case CrossInterpolation():
            return _cross(step.network)
        case Inclusion():
            return explicit_set(step.premises[0])
        case Containment():
            return contained_set(lemma, explicit_set(step.premises[0]), step.network)
        case Blocks():
            return set_in_blocks(lemma, explicit_set(step.premises[0]), step.network)
        case Terms():
            return set_in_terms(lemma, explicit_set(step.premises[0]), step.network)
        case Packing() | Counters():
            dims = max(lemma.groups) + 1 if isinstance(lemma, Packing) else 0
            atoms = step.premises[dims:]
            return packed(step, list(map(explicit_set, atoms)))
    raise InputError(f"the lemma {lemma_name(lemma)} shows that points exist, but not which they are")


def explicit_set(step: Step) -> ExplicitSet:
    """The points of a checked step. A step that claims fewer than its lemma gives has the first of them."""
    whole = _whole_set(step)
    spare = np.ones(len(whole) - step.value, np.int8)

    def propose(pattern: np.ndarray, bits: int) -> list[np.ndarray]:
        return whole.propose(np.append(pattern, spare), bits)

    factors = [factor.take(slice(step.value)) for factor in whole.factors]
    return ExplicitSet(whole.network, whole.kind, factors, propose)
