"""A derivation in words: a short reason for one step, and the whole proof for a reader.

The text is ASCII, so that it can be set in LaTeX. `docs/reference/lemmas.md` proves each lemma.
"""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from shatter.capacity.stored_records import Record
from shatter.checker.lemmas import (
    classes,
    constrained,
    containment,
    counts,
    dominant_terms,
    exhaustion,
    foundations,
    parts,
    random_orders,
    restriction,
    sums,
)
from shatter.checker.lemmas.derivation import RELATIONS, Derivation
from shatter.checker.lemmas.step import DIM, NATARAJAN, PATTERN_BITS, Step
from shatter.checker.lemmas.table import lemma_name
from shatter.checker.sentences import INPUT_WORDS
from shatter.model.network import Network
from shatter.networks.born import is_born, name_of
from shatter.networks.gauge import tree_dimension
from shatter.networks.graph import bond_ends, covering_path
from shatter.networks.identifying import identify
from shatter.networks.notation import classes_in_words, describe
from shatter.networks.variants import root_of, without_classes
from shatter.runtime.latex import latex_text
from shatter.runtime.wording import big_number, plural

CERTIFIED, COMPUTED, BY_THEOREM = "certified", "computed exactly", "by theorem"
MEASURES = {"vc": "VC-dimension", "pseudo": "pseudo-dimension", "natarajan": "Natarajan dimension"}
LEMMAS_PAGE = "docs/reference/lemmas.md"
_WITHIN = ", in a network that this one contains"
_LONGEST_LIST = 8  # of sizes or modes that are written out one by one


class _Words(NamedTuple):
    """Why a step holds. `reason` names its lemma and what that was given, in a few words, and `plain` says
    it to a reader who does not know the lemmas. `argument` is the proof, in a few sentences."""

    reason: str
    plain: str
    argument: str


def quantity_in_words(name: str) -> str:
    """For a reader who has not seen our names.

    >>> quantity_in_words("vc-factors")
    'VC-dimension on product inputs'
    """
    if name == DIM:
        return "dimension of the set of tensors"
    measure, _, kind = name.partition("-")
    return f"{MEASURES[measure]} on {INPUT_WORDS[kind]}"


def _powers(sizes: Iterable[int]) -> str:
    """Such as [6^2 3] for two sizes of 6 and one of 3."""
    return "[" + " ".join(f"{size}^{n}" if n > 1 else f"{size}" for size, n in Counter(sizes).items()) + "]"


def _sizes(sizes: Iterable[int]) -> str:
    """For a sentence. A long list gives each size once.

    >>> _sizes([18, 18, 27]), _sizes([2] * 9 + [3])
    ('18, 18, 27', '2 (9 times), 3')
    """
    sizes = list(sizes)
    if len(sizes) <= _LONGEST_LIST:
        return ", ".join(map(str, sizes))
    return ", ".join(f"{size} ({n:,} times)" if n > 1 else f"{size}" for size, n in Counter(sizes).items())


def _copies(cited: Sequence[Step], copies: Iterable[tuple[int, int]]) -> list[tuple[int, Step]]:
    """From pairs (an atom's number, copies), all the copies of each atom, the commonest first."""
    totals: Counter[Step] = Counter()
    for number, count in copies:
        totals[cited[number]] += count
    return [(count, atom) for atom, count in totals.most_common()]


def _listed(atoms: list[tuple[int, Step]]) -> str:
    placed = []
    for count, atom in atoms:
        shape = atom.network.shape
        modes = f"modes of sizes {_sizes(shape)}" if len(shape) > 1 else f"one mode of size {shape[0]}"
        placed.append(f"{plural(count, 'atom')} of {plural(atom.value, 'point')} on {modes}")
    return "; ".join(placed) or "no atom"


def _commonest(atoms: list[tuple[int, Step]]) -> str:
    """The first two kinds of atom, in a few words."""
    names = []
    for count, atom in atoms[:2]:
        is_random = isinstance(atom.lemma, random_orders.RandomOrders)
        name = "random orders" if is_random else _powers(atom.network.shape)
        names.append(f"{count:,} x {name}" if count > 1 else name)
    if len(atoms) > 2:
        names.append("more")
    return " and ".join(names) or "one point"


def _one_part(step: Step, added: int) -> str:
    """A packing into one part, where each atom is that of a linear classifier and need not be named."""
    dim = step.premises[0].value
    last = (
        f"Negating a core gives that one its other sign, which makes {added:,} + 1."
        if step.network.is_plain
        else "The cores can be non-negative, but then that one is lost, since no core can be negated."
    )
    return (
        f"It contains a network of dim at least {dim:,}, which thus has {plural(dim, 'input')} with "
        f"independent gradients. They can be chosen so that a small move of the cores gives {added:,} of "
        f"them any signs, while one more keeps its sign. {last}"
    )


def _packing(step: Step, lemma: parts.Packing | parts.Counters) -> _Words:
    count = max(lemma.groups) + 1
    has_counters = isinstance(lemma, parts.Counters)
    cited = step.premises if has_counters else step.premises[count:]
    atoms = _copies(cited, (placement[:2] for placement in lemma.placements))
    where = plural(count, "part")
    reason = f"{_commonest(atoms)} in {where}{' with counters' if has_counters else ''}"
    if count == 1 and not has_counters:
        added = sum(n * (atom.value - 1) for n, atom in atoms)
        return _Words(reason, _gradients(step), _one_part(step, added))

    if has_counters:
        how = (
            "In each, a few modes hold the digits of a number t and the others hold a narrower tree W', so "
            "that the part's entries are W'(e) - t. Each free entry e of W' can then imitate a mode of size "
            "2 of an atom."
        )
    else:
        dims = _sizes(premise.value for premise in step.premises[:count])
        how = (
            f"Their dims are at least {dims}. A part of dim D can imitate one mode each of several atoms: "
            "it has D - 1 dimensions to give, and an atom's mode of size d takes d - 1."
        )
    products = [f"{n:,} x {x.value - 1:,}" for n, x in atoms]
    if step.network.is_plain:
        total = f"All share one point and add their others, which makes {' + '.join(['1', *products])}."
    else:
        total = (
            "A part needs only an open set of tensors, so its cores can be non-negative. The point that the "
            f"atoms share then has one sign, and leaving it out makes {' + '.join(products) or 0}."
        )
    return _Words(
        reason,
        f"{plural(step.value, 'point')} from shattered sets of rank-one tensors, placed in {where}",
        f"Cut the network into {where}, by keeping one value of each bond that is cut. {how} These fit: "
        f"{_listed(atoms)}. {total}",
    )


def _dominant_terms(step: Step, lemma: dominant_terms.DominantTerms) -> _Words:
    network = step.network
    rank = network.sizes[-1]
    numbers = (placement.atom for placement in lemma.placements)
    atoms = _copies(step.premises, zip(numbers, lemma.copies(network)))
    atoms = [(n, x) for n, x in atoms if dominant_terms.gain(x.network.shape, x.value)]
    dim = dominant_terms.entries_at_diagonal_cores(network.shape, rank)
    gains = (f"{n:,} x {dominant_terms.gain(x.network.shape, x.value):,}" for n, x in atoms)
    return _Words(
        f"{_commonest(atoms)} in {plural(rank, 'dominant term')}",
        f"{plural(step.value, 'point')} from shattered sets of rank-one tensors, spread over "
        f"{plural(rank, 'term')} of a sum",
        f"Let each factor matrix begin with the identity of size {rank:,}, so that {dim:,} entries each "
        "have a parameter of their own. Divide the other rows into groups, and scale a group's entries by "
        "powers of a small number, with exponents that are quadratic in the column in one mode and linear "
        "in another. On inputs from a pair of such groups one rank-one term dominates the rest, and can "
        "shatter an atom with parameters that no other pair uses. An atom that leaves out a mode needs no "
        f"scaling, since that mode selects its term. These fit: {_listed(atoms)}. An atom of k points "
        "on modes of sizes D_j adds k - 1 points, and uses up the parameters of sum(D_j - 1) of those "
        f"entries. That makes {' + '.join([f'{dim:,}', *gains])}.",
    )


def _random_orders(lemma: random_orders.RandomOrders) -> _Words:
    drawn = "independent random places"
    if lemma.cuts:
        drawn = (
            "a random set of distinct gaps between the points, of sizes "
            f"{_sizes(filter(None, lemma.cuts))} in the larger modes, and as often as the mode still "
            "allows at independent random places"
        )
    return _Words(
        "random orders",
        f"some {lemma.points:,} points are shattered, by the probabilistic method",
        f"Put n = {lemma.points:,} points on the curve (1, t, t^2, ...), in a random order in each mode "
        f"but the last {lemma.flips}. In each such mode, let a polynomial change sign at {drawn}. Two such "
        "draws give the same pattern with probability (1 + S)/2^n, where S sums the squared Fourier "
        "coefficients and is bounded in interval arithmetic. So a share of at most S/(1 + S) of the patterns "
        "is missed. Each of the last modes squares that share, which leaves less than one pattern.",
    )


def _count(step: Step) -> _Words:
    lemma: Any = step.lemma
    free = counts.free_entries(step.network, lemma.edges)
    degrees = counts.degrees(step.network)
    parameters = f"{sum(free):,} free parameters"
    root = root_of(step.network).network
    left = "Rescaling the cores and changing the basis of bonds leaves" if lemma.edges else "It has"
    holders = "cores" if root.is_plain else "distinct cores that are not fixed"
    given = f"{left} N = {parameters}. Its {holders} hold N_i = {_sizes(free)} of them."
    if root != step.network:
        given = f"Count in the network whose cores or entries this one squares. {given}"
    if isinstance(lemma, counts.Gauge):
        why = f"{given} They give every generic tensor of the network."
        return _Words("free parameters", f"there are only {parameters}", why)
    plain = f"{parameters} cannot give enough sign patterns"
    points = f"n = {lemma.points:,} points have at most"
    if isinstance(lemma, counts.Warren):
        why = (
            f"{given} The value has degree v = {sum(degrees):,} in them. By Warren (1968), {points} "
            "(4evn/N)^N sign patterns, which is less than 2^n."
        )
        return _Words(f"Warren's count in {parameters}", plain, why)
    count = "(n + N)! / (n! N_1! N_2! ...)"
    degree = "The value is linear in each core."
    if max(degrees) > 1:
        count += " times m_1^N_1 m_2^N_2 ..."
        degree = f"The value has the degrees m_i = {_sizes(degrees)} in those."
    enough = "" if step.quantity == PATTERN_BITS else ", which is less than 2^n"
    why = (
        f"{given} {degree} Each sign pattern has its own choice of them that is nearest to a fixed generic "
        f"one, and Bezout's theorem counts those. So {points} {count} sign patterns{enough}."
    )
    return _Words(f"nearest points in {parameters}", plain, why)


def _slices(step: Step, lemma: sums.Slices) -> tuple[int, str]:
    """How much the wider modes add, and how."""
    network = step.network
    sizes = list(step.premises[0].network.sizes)
    ends = sums.cores_on_indices(network)
    alike = defaultdict(list)
    for mode, size, spelling in lemma.moves:
        free = sums.free_in_slice(network, ends, sizes, mode, spelling)
        alike[sizes[mode], size, free].append(network.mode_of[mode])
        sizes[mode] = size
    gain = 0
    moves = []
    for (old, new, free), modes in alike.items():
        slices = (new - old) * len(modes)
        gain += slices * free
        which = f"mode{'s' if len(modes) > 1 else ''} {', '.join(map(str, modes))}"
        if len(modes) > _LONGEST_LIST:
            which = f"{len(modes):,} of modes {min(modes)} to {max(modes)}"
        moves.append(f"{which} from {old:,} to {new:,} ({plural(slices, 'slice')} x {free:,})")
    return gain, (
        "Each new value of a mode adds a slice of new parameters to its core. Each of those that the other "
        "modes can single out sets one new entry of W, and changes no earlier one. With the first mode as "
        f"mode 0, widen {'; '.join(moves) or 'none'}. That makes {step.premises[0].value:,} + {gain:,}."
    )


def _gradients(step: Step) -> str:
    return f"independent gradients at {plural(step.value, 'point')}"


_WORDS_OF_LEMMA = {
    foundations.EmptySet: _Words("the empty set", "the empty set", "The empty set is shattered."),
    counts.Entries: _Words(
        "number of entries",
        "the tensor has only this many entries",
        "The tensor has only this many entries, and any more inputs are linearly dependent.",
    ),
    counts.Theorem8: _Words(
        "Theorem 8",
        "Khavari (2022), Theorem 8",
        "Theorem 8 of Khavari (2022) gives 2 N log2(12 v), for N parameters in v cores.",
    ),
    counts.Parity: _Words(
        "parity",
        "among more entries, some have a product that is never negative",
        "Among more entries of a rank-one tensor, some have a square as their product. So it cannot be that "
        "just one of those is negative.",
    ),
    constrained.NoNegativeEntry: _Words(
        "no entry is negative",
        "no entry is negative",
        "Each entry is a sum of squares, so it is never negative.",
    ),
}
"""For the lemmas whose words are the same in every step."""


def _from_one_step(step: Step) -> _Words:
    """For the lemmas that carry over the bound of the one step that they cite. Their plain words go on from
    that step's, so that a chain of them reads as a sum from left to right."""
    premise = step.premises[0]
    cited, plain, _ = _words(premise)
    bare = cited.removesuffix("; containment")
    start = plain.removesuffix(_WITHIN)
    match lemma := step.lemma:
        case foundations.Tangent():
            why = (
                f"At cores where the Jacobian has that rank, some {plural(step.value, 'input')} have "
                "independent gradients. They can be chosen so that a small move of the cores gives them any "
                "signs, after negating a core if need be."
            )
            less = " less 1" if step.value < premise.value else ""
            return _Words(f"dim{less} ({cited})", _gradients(step), why)
        case foundations.Inclusion():
            return _Words(cited, plain, "The same points count for this wider kind of input.")
        case containment.Containment():
            why = (
                "Its bonds can carry those of the cited network. So it gives every tensor of that network, "
                "up to padding with zeros and the order and merging of modes."
            )
            return _Words(f"{bare}; containment", start + _WITHIN, why)
        case sums.Slices():
            gain, why = _slices(step, lemma)
            return _Words(f"{bare}; slice lemma", f"{start}, plus {gain:,} from wider modes", why)
        case sums.Blocks(copies):
            why = (
                f"Its modes are at least {copies:,} times as large as those of the cited network. Copies on "
                f"separate slices of every mode share no parameter, so they give {copies:,} x "
                f"{premise.value:,}."
            )
            return _Words(f"{copies:,} blocks of {cited}", f"{start}, times {copies:,} from wider modes", why)
        case sums.Terms(bond, selectors):
            terms = step.network.sizes[bond]
            why = (
                f"Its tensor is a sum of {plural(terms, 'term')} that share no parameter. Give up "
                f"{plural(len(selectors), 'mode')}, on which each term is zero but at an entry of its own, "
                "so that an input can select one term. On the other modes a term is the cited network, "
                f"which makes {terms:,} x {premise.value:,}."
            )
            return _Words(f"{terms:,} terms, each {cited}", f"{start}, times {terms:,} terms of a sum", why)
        case constrained.FreePart():
            why = "With its tied and fixed cores reduced to a factor, it gives the cited network's tensors."
            return _Words(f"{cited}, in the free cores", start + _WITHIN, why)
        case restriction.Restriction():
            why = (
                "Zeros pad the cited network's cores to these sizes. Each further core is made an invertible "
                "matrix by fixing its modes, and a free core undoes it, or else it is the number 1."
            )
            return _Words(f"{cited}, in a smaller network", start + _WITHIN, why)
        case constrained.SquareRoot():
            why = "It squares the cited network's cores or entries, which keeps the Jacobian's generic rank."
            return _Words(cited, plain, why)
        case constrained.Untying():
            why = "The cited network has the same cores, none tied or fixed, so it gives each of its tensors."
            return _Words(f"{cited}, with the cores set free", f"{plain}, even with the cores set free", why)
        case classes.TwoClasses():
            why = (
                "Its last mode lists the classes. With slices that are positive multiples of one, the "
                "sign of the cited network's value picks one of two classes."
            )
            return _Words(f"two of the classes ({cited})", f"with two of the classes, {plain}", why)
        case classes.ClassDifferences():
            why = (
                "Which of two classes a point gets is the sign of a difference of outputs, and "
                "that is a value of the cited network."
            )
            return _Words(
                f"differences of outputs ({cited})", f"for differences between classes, {plain}", why
            )
    raise NotImplementedError(f"the lemma {type(step.lemma).__name__} has no words")


def _words(step: Step) -> _Words:
    entries = plural(step.value, "entry", "entries")
    match lemma := step.lemma:
        case Record():
            points = f"{step.value:,} {INPUT_WORDS[lemma.inputs]}"
            why = f"It shatters the {points} of the stored {lemma}, which has a certificate."
            return _Words(str(lemma), f"a stored set of {points}", why)
        case foundations.PointSet(certificate):
            points = f"{len(certificate.points):,} {INPUT_WORDS[certificate.points.kind]}"
            why = f"A certificate in the derivation's file lists {points} and proves them shattered."
            return _Words("certificate", f"a set of {points} with a certificate", why)
        case foundations.CrossInterpolation() if len(step.network.cores) == 1:
            why = "It is a single core, so each entry of W is a parameter, and can take any value."
            return _Words("cross interpolation", f"the {entries} of a single core", why)
        case foundations.CrossInterpolation():
            return _Words(
                "cross interpolation",
                f"{entries} can take any generic values (cross interpolation)",
                "Its bonds form no cycle, so its cores can be solved for from chosen entries of W, one for "
                f"each free parameter. Almost any values of those {entries} can be met, so any signs can.",
            )
        case foundations.JacobianRank():
            return _Words(
                "rank of the Jacobian",
                f"the Jacobian has rank at least {step.value:,} at one choice of the cores",
                "The Jacobian has this rank modulo a prime, at one choice of the cores. Its largest rank "
                "over the reals is no smaller.",
            )
        case foundations.DiagonalCores():
            rank = step.network.sizes[-1]
            return _Words(
                f"diagonal cores of CP rank {rank}",
                f"{entries} each have a parameter of their own",
                f"Let W be 1 on its first r = {rank:,} diagonal entries (a, ..., a), and 0 elsewhere. Each "
                "of those, and each entry that differs from one in a single mode, then has a parameter of "
                "its own. For modes of sizes d_j, they number r(1 + sum(d_j - 1)).",
            )
        case parts.OuterProduct():
            patches = plural(len(step.premises), "part")
            values = _sizes(premise.value for premise in step.premises)
            why = (
                f"It contains the outer product of {patches}, the cited networks, whose bounds are {values}. "
                "These add up, less 1 for each part after the first, since the parts share one scale."
            )
            plain = f"{step.value:,} from the bounds for {patches} of the network"
            return _Words(f"outer product of {patches}", plain, why)
        case parts.Packing() | parts.Counters():
            return _packing(step, lemma)
        case dominant_terms.DominantTerms():
            return _dominant_terms(step, lemma)
        case random_orders.RandomOrders():
            return _random_orders(lemma)
        case counts.Gauge() | counts.NearestPoints() | counts.Warren():
            return _count(step)
        case exhaustion.Exhaustion(_, refuted):
            sizes = _sizes(sorted(len(each.points) for each in refuted))
            return _Words(
                "every larger set of entries has a refuted subset",
                "every larger set of entries has a subset that is not shattered",
                f"Certificates refute {plural(len(refuted), 'set')} of entries, of sizes {sizes}. Every set "
                f"of {step.value + 1} entries contains one of them, up to a symmetry of the network.",
            )
        case counts.CoverInEachMode(points):
            return _Words(
                "Cover's count in each mode",
                "the half-spaces of the modes cannot give enough sign patterns (Cover, 1965)",
                "A rank-one tensor's pattern is a product of one half-space's for each mode. By Cover "
                f"(1965), n = {points:,} points have fewer than 2^n such products.",
            )
        case classes.LabelSlices():
            return _Words(
                "entries of the label core",
                f"{entries} each have their own parameters in the core of the classes",
                "Its last mode lists the classes. With zeros and ones in the other cores, each of "
                f"{entries} reads its own entry of the core that holds the classes. Raising one class's "
                "slice above another's there, or lowering it below, picks either class.",
            )
    return _WORDS_OF_LEMMA.get(type(lemma)) or _from_one_step(step)


def reason(step: Step) -> str:
    """A few words on why the step holds, which name its lemma and what that was given."""
    return _words(step).reason


def plain_reason(step: Step) -> str:
    """Why the step holds, for a reader who does not know the lemmas."""
    return _words(step).plain


def standing(step: Step) -> str:
    """What the step's bound rests on: a certificate, a computed rank, or a theorem."""
    if isinstance(step.lemma, foundations.JacobianRank):
        return COMPUTED
    if isinstance(step.lemma, exhaustion.Exhaustion | foundations.PointSet | Record):
        return CERTIFIED
    return BY_THEOREM


def function_of(derivation: Derivation) -> str:
    """The function of the input X whose capacities the derivation bounds."""
    if not is_born(derivation.network):
        return "<W, X>, where W is the network's tensor"
    if derivation.holds_for_born:
        return "<psi, X>^2, where psi is the train"
    return (
        "<W, X>, where W is the train psi with each entry squared. That is not the Born machine's <psi, X>^2"
    )


def _sketch(network: Network, as_born: bool) -> str:
    if identify(network) and len(describe(network)) < 80:
        return name_of(network, as_born)
    if (binary := without_classes(network)) and identify(binary) and len(describe(binary)) < 80:
        return f"{name_of(binary, as_born)} with a last mode for {classes_in_words(network)}"
    if parts.is_outer_product(network):
        kind = "rank-one"
    elif tree_dimension(network):
        kind = "a train" if covering_path(network) else "a tree"
    else:
        kind = "a network"
    text = f"{kind} of {plural(len(network.cores), 'core')}, with modes of sizes {_sizes(network.shape)}"
    if bonds := sorted(network.sizes[bond] for bond in bond_ends(network)):
        text += f" and bonds of sizes {_sizes(bonds)}"
    return text if network.is_plain else f"{text}; some cores are tied or fixed"


def _definitions(steps: Sequence[Step], arguments: str) -> Iterator[str]:
    """Those that a reader of these steps needs."""
    quantities = {step.quantity for step in steps}
    yield (
        "vc-indices, vc-factors and vc-dense are the VC-dimension on tensor entries, on product inputs and "
        "on dense inputs, and pseudo- is the pseudo-dimension. An entry is a product input, and that is a "
        "dense input, so indices <= factors <= dense. Also vc <= pseudo. So each lower bound holds for the "
        "larger quantities too, and each upper bound for the smaller ones."
    )
    if quantities.intersection(NATARAJAN):
        yield "natarajan- is the Natarajan dimension, whose kinds of input are ordered in the same way."
    if DIM in quantities:
        yield "dim is the dimension of a network's set of tensors: the largest rank of its Jacobian."
    if PATTERN_BITS in quantities:
        yield f"{PATTERN_BITS} is log2 of the most sign patterns that n points can have."
    if " atom" in arguments:
        yield "An atom is a set of product inputs that a rank-one tensor shatters, on that tensor's modes."
    yield f"Each lemma is stated and proved under its name in shatter's {LEMMAS_PAGE}."


def explain(derivation: Derivation, latex: bool = False) -> str:
    """Each step with its claim, lemma and argument, as text or as a LaTeX list that needs no packages."""
    networks = dict.fromkeys([derivation.network, *(step.network for step in derivation.steps)])
    names = {network: f"G{n}" for n, network in enumerate(networks)}
    numbers = {step: n for n, step in enumerate(derivation.steps)}
    items = []
    for step, number in numbers.items():
        cited = sorted({numbers[premise] for premise in step.premises})
        noun = "steps" if len(cited) > 1 else "step"
        source = f", from {noun} {', '.join(map(str, cited))}" if cited else ""
        lemma = "point-set" if isinstance(step.lemma, Record) else lemma_name(step.lemma)
        claim = (
            f"{step.quantity}({names[step.network]}) {RELATIONS[step.lemma.side]} {big_number(step.value)}."
        )
        items.append((number, claim, f"By the lemma {lemma}{source}. {_words(step).argument}"))
    opening = [f"{name} is {_sketch(each, derivation.holds_for_born)}." for each, name in names.items()]
    opening.append(f"G0 gives an input X the value {function_of(derivation)}.")
    opening += _definitions(derivation.steps, " ".join(why for _, _, why in items))
    if not latex:
        fill = partial(textwrap.fill, width=100, subsequent_indent="  ", break_on_hyphens=False)
        steps = (f"\nStep {n}. {claim}\n{fill(why, initial_indent='  ')}" for n, claim, why in items)
        return "\n".join([*map(fill, opening), *steps])
    lines = [rf"\item[Step {n}.] \textbf{{{latex_text(claim)}}} {latex_text(why)}" for n, claim, why in items]
    return "\n".join([*map(latex_text, opening), r"\begin{description}", *lines, r"\end{description}"])
