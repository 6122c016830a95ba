"""`bounds`: the best known interval for each of a network's six capacities, each end with its derivation."""

import math
from dataclasses import replace

from shatter.capacity.derivation_file import derivation_file, unshipped, with_certificates
from shatter.capacity.ends import Ends, best_ends, checked, checked_ends
from shatter.capacity.explanation import plain_reason, quantity_in_words, reason, standing
from shatter.capacity.generalisation import GeneralisationBound, from_patterns, generalisation_bound
from shatter.capacity.intervals import Bounds, Interval
from shatter.capacity.proving.lower import LowerBounds
from shatter.capacity.proving.upper import gauge_edges, upper_bounds, warren_bound
from shatter.capacity.stored_records import Record, exhausted_steps
from shatter.capacity.thesis_table import ThesisBounds, thesis_bounds
from shatter.checker.lemmas.counts import NearestPoints, Theorem8
from shatter.checker.lemmas.derivation import Derivation, check_derivation
from shatter.checker.lemmas.foundations import Inclusion
from shatter.checker.lemmas.step import DIM, NATARAJAN, PATTERN_BITS, Step
from shatter.checker.sentences import INPUT_WORDS
from shatter.inputs.classes import Classes
from shatter.model import limits
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import KINDS
from shatter.networks.born import NEVER_NEGATIVE, is_born
from shatter.runtime.atomic import PathLike
from shatter.runtime.options import checked_arguments, spelt
from shatter.runtime.stopping import Stop, stopping

_CUT_SHORT = "The search was stopped early. These bounds hold, but a whole run may improve them."
_PARAMETER_BITS = 1000


def _comparisons(network: Network, ends: Ends) -> tuple[ThesisBounds | None, int]:
    """The thesis's figures and Warren's. They pass the checker too, as claims that its steps imply."""
    warren = warren_bound(network)
    if not network.is_plain:
        return None, checked(network, [warren]).steps[-1].value
    thesis = thesis_bounds(network)
    theorem = Theorem8().apply(network, "pseudo-dense")
    claims = [
        warren,
        replace(theorem, value=thesis.upper),
        replace(theorem, value=thesis.table_upper or thesis.upper),
    ]
    # A run that was stopped may not have reached the thesis's lower bound.
    if thesis.lower and thesis.lower <= (entries := ends["vc-indices"][0]).value:
        claims.append(replace(entries, value=thesis.lower))
    checked(network, claims)
    return thesis, warren.value


def _risks(
    network: Network, samples: int | None, delta: float | None
) -> tuple[GeneralisationBound | None, GeneralisationBound | None]:
    """Theorem 10's bound if the network is plain, and the same with our count in place of Warren's."""
    if samples is None:
        if delta is not None:
            raise InputError(f"{spelt('delta')} needs the number of samples, {spelt('samples')}")
        return None, None
    theorem = generalisation_bound(
        network.parameters, len(network.cores), samples, 0.05 if delta is None else delta
    )
    bits = NearestPoints(gauge_edges(network), 2 * theorem.samples).apply(network, PATTERN_BITS)
    checked(network, [bits])
    nats = max(min(bits.value, 2 * theorem.samples) / theorem.samples, 1e-300) * math.log(2)
    return theorem if network.is_plain else None, from_patterns(nats, theorem.samples, theorem.delta)


def _exhausted(network: Network, steps: list[Step], stop: Stop) -> tuple[list[Step], list[str]]:
    """Steps that narrow the interval which these give to vc-indices, and a note if it stays open."""
    lower, upper = (step.value for step in best_ends(network, steps)["vc-indices"])
    if lower == upper:
        return [], []
    from shatter.capacity.proving.exhausting import Exhausting  # which loads the whole search

    search = Exhausting(network, lower, upper, stop)
    stop.unless_overdue(search.search)
    is_open = search.lower < search.upper and not stop.due()
    note = (
        "The VC-dimension on tensor entries stays open: "
        f"a set of {search.lower + 1} entries was neither shattered nor refuted."
    )
    return list(search.found), [note] if is_open else []


def _named(network: Network, inputs: str, budget: int | None, stop: Stop, known: list[Step]) -> Derivation:
    capacity = f"vc-{inputs}"
    search = LowerBounds(network, True, budget, stop)
    stop.unless_overdue(search.search, capacity)
    usable = (step for step in (*search.steps(), *exhausted_steps(network), *known) if step.gives(capacity))
    best = max(usable, key=lambda step: (step.value, not unshipped(step)))
    if not best.value:
        why = NEVER_NEGATIVE if is_born(network) else "`grow` searches for one"
        raise InputError(f"no set of {INPUT_WORDS[inputs]} can be named for this network; {why}")
    return checked(
        network,
        [best if best.quantity == capacity else Inclusion().apply(network, capacity, best)],
        names_points=True,
    )


def _storable(
    network: Network, steps: list[Step], ends: Ends, classifier: Network | None
) -> tuple[Derivation, list[str]]:
    """The bounds that need no certificate too large to keep, and a note on each that falls short for that."""
    kept = best_ends(network, (step for step in steps if not unshipped(step)), classifier)
    notes: dict[Record, str] = {}
    for quantity, (lower, _) in ends.items():
        if kept[quantity][0].value < lower.value:
            record = unshipped(lower)[0]
            notes.setdefault(
                record,
                f"The file proves only {kept[quantity][0].value:,} for the {quantity_in_words(quantity)}: "
                f"the certificate of a stored set of {len(record.rows):,} points is too large to include. "
                f"With {spelt('inputs', record.inputs)}, one shattered set is proved in full.",
            )
    return with_certificates(checked_ends(network, kept)), list(notes.values())


@checked_arguments
def bounds(
    network: Network,
    *,
    inputs: str | None = None,
    out: PathLike | None = None,
    force: bool = False,
    samples: int | None = None,
    delta: float | None = None,
    classes: int | None = None,
    label_core: int | None = None,
    exact: bool = False,
    budget: int | None = None,
    timeout: float | None = None,
) -> Bounds:
    """The best lower and upper bound on the VC- and pseudo-dimension, for each kind of input.

    `out` is a file for their derivations, which `check` replays. With `inputs` (indices, factors or dense) it
    gets the largest set of that kind whose points can be named instead. `samples` adds bounds on the
    generalisation gap, which fail with probability `delta` (default 0.05). Where no formula reaches dim,
    `tangent` is annealed for `budget` moves (default: up to 2 s). `classes` adds the Natarajan dimension of
    the network with a mode of that size on core `label_core` (default: the middle, or a tree's root).
    `exact` decides sets of entries until vc-indices is known, for a tensor of up to 32 entries.

    >>> from shatter import network
    >>> found = bounds(network("rank-one", d=2, p=3)).vc["factors"]
    >>> found.lower, found.upper
    (8, 8)
    """
    limits.require_within(
        network.parameters.bit_length(), _PARAMETER_BITS, "bits in the number of parameters"
    )
    theorem_10, sharper = _risks(network, samples, delta)
    if classes is not None and (inputs, samples) != (None, None):
        name = "samples" if inputs is None else "inputs"
        raise InputError(f"{spelt(name)} is about two classes, so it cannot be given with {spelt('classes')}")
    many = Classes.of(classes, label_core)
    classifier = many.on(network) if many else None
    if exact:
        limits.require_within(network.entries, limits.EXHAUSTED_ENTRIES, f"entries, for {spelt('exact')}")
    file = None if out is None else derivation_file(out, network, inputs, classifier, force)
    with stopping(timeout) as stop:
        search = LowerBounds(network, budget=budget, stop=stop)
        upper = upper_bounds(network)
        stop.unless_overdue(search.search)
        steps = [*search.steps(), *upper, *exhausted_steps(network)]
        closer, notes = _exhausted(network, steps, stop) if exact else ([], [])
        named = _named(network, inputs, budget, stop, closer) if inputs else None
        if stop.due():
            notes.append(_CUT_SHORT)
        # The other search may have been cut short, or have found less by its own means.
        steps += [*closer, *(named.steps[-1:] if named else ())]
        ends = best_ends(network, steps, classifier)
        if file:
            stored, missing = (
                (with_certificates(named), []) if named else _storable(network, steps, ends, classifier)
            )
            if named and unshipped(named.steps[-1]):
                check_derivation(stored)
            file.offer(stored)
            notes += [*missing, *file.note.splitlines()]
        vc, pseudo = (
            {kind: Interval.of(*ends[f"{name}-{kind}"]) for kind in KINDS} for name in ("vc", "pseudo")
        )
        dim, ceiling = ends[DIM]
        proof = checked_ends(network, ends)
        thesis, warren = _comparisons(network, ends)
        found = Bounds(
            network,
            dim.value,
            dim.value == ceiling.value,
            reason(dim),
            plain_reason(dim),
            standing(dim),
            vc,
            pseudo,
            proof,
            thesis,
            warren,
            theorem_10,
            sharper,
        )
    natarajan = {kind: Interval.of(*ends[name]) for kind, name in zip(KINDS, NATARAJAN) if classifier}
    return stop.deliver(replace(found, named=named, natarajan=natarajan, notes=tuple(notes)))
