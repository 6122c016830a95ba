"""A derivation in words: a short reason for one step, and the whole proof for a reader.

The text is ASCII, so that it can be set in LaTeX. `docs/reference/lemmas.md` proves each lemma.
"""

import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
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
from shatter.checker.lemmas.step import DIM, PATTERN_BITS, Step
from shatter.checker.sentences import INPUT_WORDS
from shatter.model.network import Network
from shatter.networks.born import is_born, name_of
from shatter.networks.gauge import tree_dimension
from shatter.networks.graph import bond_ends, covering_path
from shatter.networks.identifying import identify
from shatter.networks.notation import classes_in_words, describe
from shatter.networks.variants import without_classes
from shatter.runtime.latex import latex_text
from shatter.runtime.wording import big_number, plural

CERTIFIED, COMPUTED, BY_THEOREM = "certified", "computed exactly", "by theorem"
MEASURES = {"vc": "VC-dimension", "pseudo": "pseudo-dimension", "natarajan": "Natarajan dimension"}
COMBINED = "small shattered sets, combined"
_WITHIN = "in a network that this one contains"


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


def _copies(cited: Sequence[Step], copies: Iterable[tuple[int, int]]) -> list[tuple[int, Step]]:
    """From pairs (an atom's number, copies), all the copies of each atom, the commonest first."""
    totals: Counter[Step] = Counter()
    for number, count in copies:
        totals[cited[number]] += count
    return [(count, atom) for atom, count in totals.most_common()]


def _listed(atoms: list[tuple[int, Step]]) -> str:
    placed = (f"{plural(n, 'copy', 'copies')} of the atom {_powers(x.network.shape)}" for n, x in atoms)
    return ", ".join(placed) or "no atom"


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


def _packing(step: Step, lemma: parts.Packing | parts.Counters) -> _Words:
    count = max(lemma.groups) + 1
    where = plural(count, "part")
    if isinstance(lemma, parts.Counters):
        cited = step.premises
        where += " with counters"
        how = (
            "In each, a few modes hold the digits of a number t and the others hold a narrower tree W', so "
            "that the part gives W'(e) - t. Each free entry e of W' then acts as a mode of size 2."
        )
    else:
        cited = step.premises[count:]
        dims = _powers(premise.value for premise in step.premises[:count])
        how = f"They have dims {dims}. A part of dim D has room D - 1, and a mode of size d takes d - 1."
    atoms = _copies(cited, (placement[:2] for placement in lemma.placements))
    products = [f"{n:,} x {x.value - 1:,}" for n, x in atoms]
    if step.network.is_plain:
        total = f"They share one point, which makes {' + '.join(['1', *products])}."
    else:
        total = (
            "A part needs only an open set of tensors, so its cores can be non-negative. The point that the "
            f"atoms share then has one sign, and leaving it out makes {' + '.join(products) or 0}."
        )
    return _Words(
        f"{_commonest(atoms)} in {where}",
        COMBINED,
        f"Cut the network into {plural(count, 'part')}. {how} There is room for {_listed(atoms)}. {total}",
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
        COMBINED,
        f"Let each factor matrix begin with the identity of size {rank:,}, so that {dim:,} entries each "
        "have a parameter of their own. Divide the other rows into groups, and scale a group's entries by "
        "powers of a small number, with exponents that are quadratic in the column in one mode and linear "
        "in another. On inputs from a pair of such groups one rank-one term dominates the rest, and can "
        "shatter an atom with parameters that no other pair uses. An atom that leaves out a mode needs no "
        f"scaling, since that mode selects its term. There is room for {_listed(atoms)}. A copy of k points "
        f"on modes of sizes D adds k - 1 - sum(D - 1), which makes {' + '.join([f'{dim:,}', *gains])}.",
    )


def _random_orders(lemma: random_orders.RandomOrders) -> _Words:
    drawn = "independent random places"
    if lemma.cuts:
        drawn = (
            "a random set of distinct gaps between the points, of sizes "
            f"{_powers(filter(None, lemma.cuts))} in the larger modes, and as often as the mode still "
            "allows at independent random places"
        )
    return _Words(
        "random orders",
        "some choice of points is shattered, by the probabilistic method",
        f"Put the {lemma.points:,} points on the moment curve, in a random order in each mode but the last "
        f"{lemma.flips}. In each such mode, let a polynomial change sign at {drawn}. Two such draws give "
        "the same pattern with probability (1 + S)/2^n, where S sums the squared Fourier coefficients and "
        "is bounded in interval arithmetic. So a share of at most S/(1 + S) of the patterns is missed. "
        "Each further mode squares that share, until it is less than one pattern.",
    )


def _count(step: Step) -> _Words:
    lemma: Any = step.lemma
    free = counts.free_entries(step.network, lemma.edges)
    gauge = f"With the gauge fixed, N = {sum(free):,} entries are free, in groups of {_powers(sorted(free))}."
    if tied := max(degrees := counts.degrees(step.network)) > 1:
        gauge = f"Its N = {sum(free):,} variables form groups {_powers(free)}, of degrees {_powers(degrees)}."
    if isinstance(lemma, counts.Gauge):
        return _Words("free parameters", "the number of free parameters", gauge)
    parameters = f"{sum(free):,} free parameters"
    plain = f"{parameters} cannot give enough sign patterns"
    if isinstance(lemma, counts.Warren):
        inequality = f"(4evn/N)^N < 2^n at n = {lemma.points:,}."
        return _Words(f"Warren's count in {parameters}", plain, f"{gauge} {inequality}")
    count = f"(n + N)! {'m_1^N_1 ... m_v^N_v ' if tied else ''}/ (n! N_1! ... N_v!)"
    enough = "" if step.quantity == PATTERN_BITS else ", which is less than 2^n"
    patterns = f"So n = {lemma.points:,} points have at most {count} patterns{enough}."
    return _Words(f"nearest points in {parameters}", plain, f"{gauge} {patterns}")


_WORDS_OF_LEMMA = {
    foundations.EmptySet: _Words("the empty set", "the empty set", "The empty set is shattered."),
    foundations.CrossInterpolation: _Words(
        "cross interpolation",
        "this many entries can take any generic values (cross interpolation)",
        "It is a tree, so as many entries as it has free parameters take any generic values.",
    ),
    foundations.JacobianRank: _Words(
        "rank of the Jacobian",
        "rank of the Jacobian",
        "The Jacobian has this rank modulo a prime, at one choice of the cores.",
    ),
    counts.Entries: _Words(
        "number of entries", "the tensor has only this many entries", "The tensor has only this many entries."
    ),
    counts.Theorem8: _Words(
        "Theorem 8", "Khavari (2022), Theorem 8", "That is 2 N log2(12 v), for N parameters in v cores."
    ),
    counts.Parity: _Words(
        "parity",
        "among more entries, some have a product that is never negative",
        "Among more entries of a rank-one tensor, some have a square as their product.",
    ),
    constrained.NoNegativeEntry: _Words(
        "no entry is negative", "no entry is negative", "Each entry is a sum of squares."
    ),
    classes.LabelSlices: _Words(
        "entries of the label core",
        "this many entries each have their own parameters in the core of the classes",
        "Its last mode lists the classes. With zeros and ones in the other cores, each of these "
        "entries reads its own entry of the core that holds the classes. Raising one class's slice "
        "above another's there, or lowering it below, picks either class.",
    ),
}
"""For the lemmas whose words are the same in every step."""


def _from_one_step(step: Step) -> _Words:
    """For the lemmas that carry over the bound of the one step that they cite."""
    cited, plain, _ = _words(step.premises[0])
    bare = cited.removesuffix("; containment")
    within = plain if plain.endswith((COMBINED, _WITHIN)) else f"{plain}, {_WITHIN}"
    gradients = "this many points have independent gradients"
    match step.lemma:
        case foundations.Tangent() if step.value < step.premises[0].value:
            why = "Some dim - 1 points are zeros with independent gradients, so a small move gives any signs."
            return _Words(f"dim less 1 ({cited})", gradients, why)
        case foundations.Tangent():
            why = "Some dim points have independent gradients, so a small move gives them any signs."
            return _Words(f"dim ({cited})", gradients, why)
        case foundations.Inclusion():
            return _Words(cited, plain, "The same points count for this wider kind of input.")
        case containment.Containment():
            return _Words(
                f"{bare}; containment", within, "It can give every tensor of the cited step's network."
            )
        case sums.Slices():
            gain = step.value - step.premises[0].value
            why = f"Widening its modes adds {gain:,} entries that each have a parameter of their own."
            return _Words(f"{bare}; slice lemma", COMBINED, why)
        case sums.Blocks(copies):
            why = f"{copies:,} copies on separate slices of every mode share no parameter."
            return _Words(f"{copies:,} blocks of {cited}", COMBINED, why)
        case sums.Terms(bond, selectors):
            terms = step.network.sizes[bond]
            why = f"A word on {plural(len(selectors), 'mode')} selects each of its {terms:,} terms."
            return _Words(f"{terms:,} terms, each {cited}", COMBINED, why)
        case constrained.FreePart():
            why = "With its tied and fixed cores reduced to a factor, it gives the cited network's tensors."
            return _Words(f"{cited}, in the free cores", within, why)
        case restriction.Restriction():
            why = (
                "Zeros pad the cited network's cores to these sizes. Each further core is made an invertible "
                "matrix by fixing its modes, and a free core undoes it, or else it is the number 1."
            )
            return _Words(f"{cited}, in a smaller network", within, why)
        case constrained.SquareRoot():
            why = "It squares the cited network's cores or entries, which keeps the Jacobian's generic rank."
            return _Words(cited, plain, why)
        case constrained.Untying():
            why = "The cited network gives each of its tensors."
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
    match lemma := step.lemma:
        case Record():
            why = f"That is the stored {lemma}, which has a certificate."
            return _Words(str(lemma), "a stored set of points, found by search", why)
        case foundations.PointSet(certificate):
            why = f"A certificate shows that it shatters these points ({certificate.points.kind})."
            return _Words("certificate", "a set of points with a certificate", why)
        case foundations.DiagonalCores():
            return _Words(
                f"diagonal cores of CP rank {step.network.sizes[-1]}",
                "this many entries each have a parameter of their own",
                "At diagonal cores, each of r(1 + sum(d - 1)) entries has its own parameter.",
            )
        case parts.OuterProduct():
            patches = plural(len(step.premises), "part")
            why = f"It contains the outer product of {patches}, whose sets share one point."
            return _Words(f"outer product of {patches}", COMBINED, why)
        case parts.Packing() | parts.Counters():
            return _packing(step, lemma)
        case dominant_terms.DominantTerms():
            return _dominant_terms(step, lemma)
        case random_orders.RandomOrders():
            return _random_orders(lemma)
        case counts.Gauge() | counts.NearestPoints() | counts.Warren():
            return _count(step)
        case exhaustion.Exhaustion(_, refuted):
            sizes = ", ".join(map(str, sorted(len(each.points) for each in refuted)))
            return _Words(
                "every larger set of entries has a refuted subset",
                "every larger set of entries has a subset that is not shattered",
                f"Certificates refute {plural(len(refuted), 'set')}, of {sizes} entries. Every set of "
                f"{step.value + 1} entries contains one of them, up to a symmetry of the network.",
            )
        case counts.CoverInEachMode(points):
            return _Words(
                "Cover's count in each mode",
                "the half-spaces of the modes cannot give enough sign patterns (Cover, 1965)",
                f"The modes' half-spaces give {points:,} points fewer than all patterns.",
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
    text = f"{kind} of {plural(len(network.cores), 'core')}, with modes {_powers(network.shape)}"
    if bonds := sorted(network.sizes[bond] for bond in bond_ends(network)):
        text += f" and bonds {_powers(bonds)}"
    return text if network.is_plain else f"{text}, some tied or fixed"


def explain(derivation: Derivation, latex: bool = False) -> str:
    """Each step with its claim and its argument, as text or as a LaTeX list that needs no packages."""
    networks = dict.fromkeys([derivation.network, *(step.network for step in derivation.steps)])
    names = {network: f"G{n}" for n, network in enumerate(networks)}
    numbers = {step: n for n, step in enumerate(derivation.steps)}
    opening = [f"{name} is {_sketch(each, derivation.holds_for_born)}." for each, name in names.items()]
    opening += [
        f"G0 gives an input X the value {function_of(derivation)}.",
        "vc-indices, vc-factors and vc-dense are the VC-dimension on tensor entries, on product inputs and "
        "on dense inputs. pseudo- is the pseudo-dimension.",
        "dim is the largest rank of a network's Jacobian. [6^2] means two of size 6.",
        "An atom is a set of product inputs that a rank-one network shatters.",
    ]
    items = []
    for step, number in numbers.items():
        cited = sorted({numbers[premise] for premise in step.premises})
        noun = "steps" if len(cited) > 1 else "step"
        source = f" From {noun} {', '.join(map(str, cited))}." if cited else ""
        claim = (
            f"{step.quantity}({names[step.network]}) {RELATIONS[step.lemma.side]} {big_number(step.value)}."
        )
        items.append((number, claim, f"{_words(step).argument}{source}"))
    if not latex:
        steps = (
            f"\nStep {n}. {claim}\n{textwrap.indent(textwrap.fill(why, 98), '  ')}" for n, claim, why in items
        )
        return "\n".join([*opening, *steps])
    lines = [rf"\item[Step {n}.] \textbf{{{latex_text(claim)}}} {latex_text(why)}" for n, claim, why in items]
    return "\n".join([*map(latex_text, opening), r"\begin{description}", *lines, r"\end{description}"])
