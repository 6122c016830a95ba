"""From a step to its set of points, by following the lemmas that it rests on."""

import random

import numpy as np

from shatter.capacity.explicit_sets.carried import contained_set, set_in_blocks, set_in_terms
from shatter.capacity.explicit_sets.cross import Cross
from shatter.capacity.explicit_sets.named_set import Factor, NamedSet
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


def _certified(certificate: Certificate) -> NamedSet:
    network, points, realiser = certificate.network, certificate.points, Realiser(certificate)
    every, sizes = tuple(range(len(network.shape))), dict(enumerate(network.shape))
    factors = [Factor.of_entries(every, points.rows)] if points.kind == "indices" else []
    for mode, block in enumerate(points.integral.blocks):
        modes, places = every if points.kind == "dense" else (mode,), np.arange(block.shape[1])
        digits = unflatten(places, modes, sizes)
        entries = np.column_stack([digits[own] for own in modes])
        factors.append(Factor(modes, entries, np.tile(places, (len(block), 1)), fields.array(block)))

    def propose(pattern: np.ndarray, bits: int) -> list[np.ndarray]:
        cores = realiser.cores(pattern)
        assert cores is not None, "the points are shattered"
        return [np.asarray((core << bits) >> magnitude_bits(core), object) for core in cores.integers]

    return NamedSet(network, points.kind, factors, propose)


def _cross(network: Network) -> NamedSet:
    cross = Cross(network)

    def propose(pattern: np.ndarray, bits: int) -> list[np.ndarray]:
        rng = random.Random(bits)
        values = [sign * rng.randrange(1 << bits, 2 << bits) for sign in pattern.tolist()]
        return cross.cores(np.array(values, object), bits)

    return NamedSet(
        network, "indices", [Factor.of_entries(range(len(network.shape)), cross.entries)], propose
    )


def _whole_set(step: Step) -> NamedSet:
    match lemma := step.lemma:
        case PointSet():
            return _certified(lemma.certificate)
        case CrossInterpolation():
            return _cross(step.network)
        case Inclusion():
            return named_set(step.premises[0])
        case Containment():
            return contained_set(lemma, named_set(step.premises[0]), step.network)
        case Blocks():
            return set_in_blocks(lemma, named_set(step.premises[0]), step.network)
        case Terms():
            return set_in_terms(lemma, named_set(step.premises[0]), step.network)
        case Packing() | Counters():
            atoms = step.premises[max(lemma.groups) + 1 if isinstance(lemma, Packing) else 0 :]
            return packed(step, list(map(named_set, atoms)))
    raise InputError(f"the lemma {lemma_name(lemma)} shows that points exist, but does not name them")


def named_set(step: Step) -> NamedSet:
    """The points of a checked step. A step that claims fewer than its lemma gives has the first of them."""
    whole = _whole_set(step)
    factors = [
        x._replace(which=x.which[: step.value], weights=x.weights[: step.value]) for x in whole.factors
    ]
    spare = np.ones(len(whole) - step.value, np.int8)
    return NamedSet(
        whole.network,
        whole.kind,
        factors,
        lambda pattern, bits: whole.propose(np.append(pattern, spare), bits),
    )
