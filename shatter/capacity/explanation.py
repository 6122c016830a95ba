"""A derivation in words: a short reason for one step, and the whole proof for a reader.

The text is ASCII, so that it can be set in LaTeX. `docs/reference/lemmas.md` proves each lemma.
"""

import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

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
_PLAIN_REASONS: dict[type, str] = {
    foundations.PointSet: "a set of points with a certificate",
    foundations.CrossInterpolation: "this many entries can take any generic values (cross interpolation)",
    foundations.DiagonalCores: "this many entries each have a parameter of their own",
    foundations.Tangent: "this many points have independent gradients",
    sums.Slices: COMBINED,
    sums.Blocks: COMBINED,
    sums.Terms: COMBINED,
    parts.OuterProduct: COMBINED,
    parts.Packing: COMBINED,
    parts.Counters: COMBINED,
    dominant_terms.DominantTerms: COMBINED,
    random_orders.RandomOrders: "some choice of points is shattered, by the probabilistic method",
    counts.Entries: "the tensor has only this many entries",
    counts.Gauge: "the number of free parameters",
    counts.Theorem8: "Khavari (2022), Theorem 8",
    counts.Parity: "among more entries, some have a product that is never negative",
    counts.CoverInEachMode: "the half-spaces of the modes cannot give enough sign patterns (Cover, 1965)",
    exhaustion.Exhaustion: "every larger set of entries has a subset that is not shattered",
    classes.LabelSlices: "this many entries each have their own parameters in the core of the classes",
}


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


def _packing(step: Step, lemma: parts.Packing | parts.Counters) -> tuple[str, str]:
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
    return (
        f"{_commonest(atoms)} in {where}",
        f"Cut the network into {plural(count, 'part')}. {how} There is room for {_listed(atoms)}. {total}",
    )


def _dominant_terms(step: Step, lemma: dominant_terms.DominantTerms) -> tuple[str, str]:
    network = step.network
    rank = network.sizes[-1]
    numbers = (placement.atom for placement in lemma.placements)
    atoms = _copies(step.premises, zip(numbers, lemma.copies(network)))
    atoms = [(n, x) for n, x in atoms if dominant_terms.gain(x.network.shape, x.value)]
    dim = dominant_terms.entries_at_diagonal_cores(network.shape, rank)
    gains = (f"{n:,} x {dominant_terms.gain(x.network.shape, x.value):,}" for n, x in atoms)
    return (
        f"{_commonest(atoms)} in {plural(rank, 'dominant term')}",
        f"Let each factor matrix begin with the identity of size {rank:,}, so that {dim:,} entries each "
        "have a parameter of their own. Divide the other rows into groups, and scale a group's entries by "
        "powers of a small number, with exponents that are quadratic in the column in one mode and linear "
        "in another. On inputs from a pair of such groups one rank-one term dominates the rest, and can "
        "shatter an atom with parameters that no other pair uses. An atom that leaves out a mode needs no "
        f"scaling, since that mode selects its term. There is room for {_listed(atoms)}. A copy of k points "
        f"on modes of sizes D adds k - 1 - sum(D - 1), which makes {' + '.join([f'{dim:,}', *gains])}.",
    )


def _random_orders(lemma: random_orders.RandomOrders) -> tuple[str, str]:
    drawn = "independent random places"
    if lemma.cuts:
        drawn = (
            "a random set of distinct gaps between the points, of sizes "
            f"{_powers(filter(None, lemma.cuts))} in the larger modes, and as often as the mode still "
            "allows at independent random places"
        )
    return "random orders", (
        f"Put the {lemma.points:,} points on the moment curve, in a random order in each mode but the last "
        f"{lemma.flips}. In each such mode, let a polynomial change sign at {drawn}. Two such draws give "
        "the same pattern with probability (1 + S)/2^n, where S sums the squared Fourier coefficients and "
        "is bounded in interval arithmetic. So a share of at most S/(1 + S) of the patterns is missed. "
        "Each further mode squares that share, until it is less than one pattern."
    )


def _count(step: Step) -> tuple[str, str]:
    lemma: Any = step.lemma
    free = counts.free_entries(step.network, lemma.edges)
    gauge = f"With the gauge fixed, N = {sum(free):,} entries are free, in groups of {_powers(sorted(free))}."
    if tied := max(degrees := counts.degrees(step.network)) > 1:
        gauge = f"Its N = {sum(free):,} variables form groups {_powers(free)}, of degrees {_powers(degrees)}."
    if isinstance(lemma, counts.Gauge):
        return "free parameters", gauge
    if isinstance(lemma, counts.Warren):
        return (
            f"Warren's count in {sum(free):,} free parameters",
            f"{gauge} (4evn/N)^N < 2^n at n = {lemma.points:,}.",
        )
    count = f"(n + N)! {'m_1^N_1 ... m_v^N_v ' if tied else ''}/ (n! N_1! ... N_v!)"
    enough = "" if step.quantity == PATTERN_BITS else ", which is less than 2^n"
    return (
        f"nearest points in {sum(free):,} free parameters",
        f"{gauge} So n = {lemma.points:,} points have at most {count} patterns{enough}.",
    )


def _words(step: Step) -> tuple[str, str]:
    """The step's reason in a few words, and its argument in a few sentences."""
    cited = reason(step.premises[0]) if step.lemma.cites == 1 else ""
    match lemma := step.lemma:
        case foundations.PointSet(certificate):
            return (
                "certificate",
                f"A certificate shows that it shatters these points ({certificate.points.kind}).",
            )
        case foundations.EmptySet():
            return "the empty set", "The empty set is shattered."
        case foundations.CrossInterpolation():
            return (
                "cross interpolation",
                "It is a tree, so as many entries as it has free parameters take any generic values.",
            )
        case foundations.DiagonalCores():
            return (
                f"diagonal cores of CP rank {step.network.sizes[-1]}",
                "At diagonal cores, each of r(1 + sum(d - 1)) entries has its own parameter.",
            )
        case foundations.JacobianRank():
            return (
                "rank of the Jacobian",
                "The Jacobian has this rank modulo a prime, at one choice of the cores.",
            )
        case foundations.Tangent() if step.value < step.premises[0].value:
            return (
                f"dim less 1 ({cited})",
                "Some dim - 1 points are zeros with independent gradients, so a small move gives any signs.",
            )
        case foundations.Tangent():
            return (
                f"dim ({cited})",
                "Some dim points have independent gradients, so a small move gives them any signs.",
            )
        case foundations.Inclusion():
            return cited, "The same points count for this wider kind of input."
        case containment.Containment():
            return (
                f"{cited.removesuffix('; containment')}; containment",
                "It can give every tensor of the cited step's network.",
            )
        case sums.Slices():
            gain = step.value - step.premises[0].value
            return (
                f"{cited.removesuffix('; containment')}; slice lemma",
                f"Widening its modes adds {gain:,} entries that each have a parameter of their own.",
            )
        case sums.Blocks(copies):
            return (
                f"{copies:,} blocks of {cited}",
                f"{copies:,} copies on separate slices of every mode share no parameter.",
            )
        case sums.Terms(bond, selectors):
            terms = step.network.sizes[bond]
            return (
                f"{terms:,} terms, each {cited}",
                f"A word on {plural(len(selectors), 'mode')} selects each of its {terms:,} terms.",
            )
        case parts.OuterProduct():
            patches = plural(len(step.premises), "part")
            return (
                f"outer product of {patches}",
                f"It contains the outer product of {patches}, whose sets share one point.",
            )
        case parts.Packing() | parts.Counters():
            return _packing(step, lemma)
        case dominant_terms.DominantTerms():
            return _dominant_terms(step, lemma)
        case random_orders.RandomOrders():
            return _random_orders(lemma)
        case counts.Gauge() | counts.NearestPoints() | counts.Warren():
            return _count(step)
        case counts.Entries():
            return "number of entries", "The tensor has only this many entries."
        case counts.Theorem8():
            return "Theorem 8", "That is 2 N log2(12 v), for N parameters in v cores."
        case counts.Parity():
            return "parity", "Among more entries of a rank-one tensor, some have a square as their product."
        case exhaustion.Exhaustion(_, refuted):
            sizes = ", ".join(map(str, sorted(len(each.points) for each in refuted)))
            return (
                "every larger set of entries has a refuted subset",
                f"Certificates refute {plural(len(refuted), 'set')}, of {sizes} entries. Every set of "
                f"{step.value + 1} entries contains one of them, up to a symmetry of the network.",
            )
        case counts.CoverInEachMode(points):
            return (
                "Cover's count in each mode",
                f"The modes' half-spaces give {points:,} points fewer than all patterns.",
            )
        case constrained.FreePart():
            return (
                f"{cited}, in the free cores",
                "With its tied and fixed cores reduced to a factor, it gives the cited network's tensors.",
            )
        case restriction.Restriction():
            return (
                f"{cited}, in a smaller network",
                "Zeros pad the cited network's cores to these sizes. Each further core is made an invertible "
                "matrix by fixing its modes, and a free core undoes it, or else it is the number 1.",
            )
        case constrained.SquareRoot():
            return (
                cited,
                "It squares the cited network's cores or entries, which keeps the Jacobian's generic rank.",
            )
        case constrained.Untying():
            return f"{cited}, with the cores set free", "The cited network gives each of its tensors."
        case constrained.NoNegativeEntry():
            return "no entry is negative", "Each entry is a sum of squares."
        case classes.TwoClasses():
            return (
                f"two of the classes ({cited})",
                "Its last mode lists the classes. With slices that are positive multiples of one, the "
                "sign of the cited network's value picks one of two classes.",
            )
        case classes.LabelSlices():
            return (
                "entries of the label core",
                "Its last mode lists the classes. With zeros and ones in the other cores, each of these "
                "entries reads its own entry of the core that holds the classes. Raising one class's slice "
                "above another's there, or lowering it below, picks either class.",
            )
        case classes.ClassDifferences():
            return (
                f"differences of outputs ({cited})",
                "Which of two classes a point gets is the sign of a difference of outputs, and "
                "that is a value of the cited network.",
            )
    return str(lemma), f"That is the stored {lemma}, which has a certificate."


def reason(step: Step) -> str:
    """A few words on why the step holds, which name its lemma and what that was given."""
    return _words(step)[0]


def plain_reason(step: Step) -> str:
    """Why the step holds, for a reader who does not know the lemmas."""
    cited = plain_reason(step.premises[0]) if step.lemma.cites == 1 else ""
    match step.lemma:
        case Record():
            return "a stored set of points, found by search"
        case foundations.Inclusion() | constrained.SquareRoot():
            return cited
        case containment.Containment() | constrained.FreePart():
            within = "in a network that this one contains"
            return cited if cited.endswith((COMBINED, within)) else f"{cited}, {within}"
        case constrained.Untying():
            return f"{cited}, even with the cores set free"
        case counts.NearestPoints() | counts.Warren():
            free = plural(sum(counts.free_entries(step.network, step.lemma.edges)), "free parameter")
            return f"{free} cannot give enough sign patterns"
        case classes.TwoClasses():
            return f"with two of the classes, {cited}"
        case classes.ClassDifferences():
            return f"for the differences between classes, {cited}"
    return _PLAIN_REASONS.get(type(step.lemma)) or reason(step)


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
        source = f" From step{'s' * (len(cited) > 1)} {', '.join(map(str, cited))}." if cited else ""
        claim = (
            f"{step.quantity}({names[step.network]}) {RELATIONS[step.lemma.side]} {big_number(step.value)}."
        )
        items.append((number, claim, f"{_words(step)[1]}{source}"))
    if not latex:
        steps = (
            f"\nStep {n}. {claim}\n{textwrap.indent(textwrap.fill(why, 98), '  ')}" for n, claim, why in items
        )
        return "\n".join([*opening, *steps])
    lines = [rf"\item[Step {n}.] \textbf{{{latex_text(claim)}}} {latex_text(why)}" for n, claim, why in items]
    return "\n".join([*map(latex_text, opening), r"\begin{description}", *lines, r"\end{description}"])
