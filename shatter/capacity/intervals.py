"""The result of `bounds`, as values, text, JSON and a LaTeX table."""

import string
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, Context
from typing import Any

from shatter.capacity.explanation import (
    COMPUTED,
    MEASURES,
    explain,
    plain_reason,
    quantity_in_words,
    reason,
    standing,
)
from shatter.capacity.generalisation import GeneralisationBound
from shatter.capacity.thesis_table import ThesisBounds
from shatter.checker.lemmas.derivation import Derivation
from shatter.checker.lemmas.step import CAPACITIES, DIM, NATARAJAN, Step
from shatter.checker.sentences import INPUT_WORDS
from shatter.model.network import Network
from shatter.model.points import KINDS
from shatter.networks.born import NEVER_NEGATIVE, is_born, is_pair
from shatter.networks.notation import classes_in_words, classes_of, describe, title
from shatter.networks.variants import without_classes
from shatter.runtime.latex import latex_table, latex_text
from shatter.runtime.report import JSON, Finding, Report
from shatter.runtime.wording import digits_span, printable, rounded_span, table


@dataclass(frozen=True)
class Interval:
    """`lower` ≤ the capacity ≤ `upper`. A reason names the lemma, and the words say it to a newcomer."""

    lower: int
    upper: int
    lower_reason: str
    upper_reason: str
    lower_standing: str
    upper_standing: str
    lower_words: str
    upper_words: str

    @staticmethod
    def of(lower: Step, upper: Step) -> "Interval":
        return Interval(
            lower.value,
            upper.value,
            reason(lower),
            reason(upper),
            standing(lower),
            standing(upper),
            plain_reason(lower),
            plain_reason(upper),
        )

    def as_json(self) -> JSON:
        return {name: value for name, value in vars(self).items() if not name.endswith("_words")}


def capacities_in_words(names: Iterable[str]) -> str:
    """For a reader who has not seen our names.

    >>> capacities_in_words(["vc-dense", "pseudo-factors", "pseudo-dense"])
    'VC-dimension on dense inputs; pseudo-dimension on product inputs or dense inputs'
    """
    kinds = defaultdict(list)
    measures = defaultdict(list)
    for measure, _, kind in (name.partition("-") for name in names):
        kinds[measure].append(INPUT_WORDS[kind])
    for measure, (*others, last) in kinds.items():
        measures[f"{', '.join(others)} or {last}" if others else last].append(MEASURES[measure])
    text = "; ".join(f"{' and '.join(each)} on {inputs}" for inputs, each in measures.items())
    return text[0].upper() + text[1:]


def _capacity_findings(stored: JSON) -> list[Finding]:
    """Capacities with one interval are one finding."""
    equal = defaultdict(list)
    for name in (*CAPACITIES, *NATARAJAN):
        measure, _, kind = name.partition("-")
        if ends := stored.get(measure, {}).get(kind):
            classes = stored[measure].get("classes")
            where = f", {classes:,} classes on core {stored[measure]['core']}" if classes else ""
            equal[where, rounded_span(ends["lower"], ends["upper"])].append(name)
    return [
        Finding("capacity", capacities_in_words(names) + where, span)
        for (where, span), names in equal.items()
    ]


def _risk_finding(risk: JSON) -> Finding:
    values = [each["value"] for each in (risk, risk.get("sharper", risk)) if each["value"] is not None]
    least = f"under {Context(4, ROUND_CEILING).create_decimal(min(values))}" if values else "no bound"
    if min(values, default=0) >= 1:
        least += " (vacuous)"
    terms = f"{risk['samples']:,} samples, with probability 1 - {risk['delta']:g}"
    return Finding("risk", f"Risk minus training error, {terms}", least)


@dataclass(frozen=True, repr=False)
class Bounds(Report):
    """`vc` and `pseudo` map `indices`, `factors` and `dense` to an `Interval`, and `derivation` proves them.

    `dim` is proved from below, and from above too if `dim_exact`. `warren` is the upper bound that Warren's
    count gives. `generalisation` is Theorem 10's bound and `sharper` the one from our count of patterns.
    `named` derives the largest set whose points can be named, if that was asked for. `natarajan` is like
    `vc`, if classes were given. `thesis` and Theorem 10 are None for a network with tied or fixed cores.
    """

    network: Network
    dim: int
    dim_exact: bool
    dim_reason: str
    dim_words: str
    dim_standing: str
    vc: dict[str, Interval]
    pseudo: dict[str, Interval]
    derivation: Derivation
    thesis: ThesisBounds | None
    warren: int
    generalisation: GeneralisationBound | None = None
    sharper: GeneralisationBound | None = None
    named: Derivation | None = None
    natarajan: dict[str, Interval] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    topic = "Bounds"
    columns = (
        "dim",
        *(
            f"{name}_{kind}_{end}"
            for name in ("vc", "pseudo")
            for kind in KINDS
            for end in ("lower", "upper")
        ),
        "thesis_lower",
        "thesis_upper",
        "generalisation_value",
        "natarajan_lower",
        "natarajan_upper",
    )

    @classmethod
    def headline(cls, stored: JSON) -> str:
        dense = stored["vc"]["dense"]
        return f"VC-dimension {digits_span(dense['lower'], dense['upper'])} on dense inputs"

    @classmethod
    def findings(cls, stored: JSON, question: str) -> list[Finding]:
        found = _capacity_findings(stored)
        dim = rounded_span(stored["dim"], stored["dim"] if stored["dim_exact"] else None)
        found.append(Finding("dim", "Dimension of the set of tensors", dim))
        if thesis := stored["thesis"]:
            found.append(
                Finding("thesis", "Bounds of Khavari (2022)", rounded_span(thesis["lower"], thesis["upper"]))
            )
        if risk := stored.get("generalisation"):
            found.append(_risk_finding(risk))
        return found

    @property
    def parameters(self) -> int:
        return self.network.parameters

    @property
    def intervals(self) -> dict[str, Interval]:
        """All of them, under names such as `vc-dense`."""
        every = [*self.vc.values(), *self.pseudo.values(), *self.natarajan.values()]
        return dict(zip((*CAPACITIES, *NATARAJAN), every))

    @property
    def _dim_ceiling(self) -> Step:
        """The step with the best upper bound on dim."""
        step = self.derivation.best(DIM, "upper")
        assert step, "the derivation has both ends of every interval"
        return step

    def explain(self, latex: bool = False) -> str:
        """The proof step by step: of the named set if there is one, or else of all the bounds."""
        return explain(self.named or self.derivation, latex)

    def _named(self) -> dict[str, Any]:
        last = self.named and self.named.steps[-1]
        return (
            {"k": last.value, "kind": last.quantity.removeprefix("vc-"), "reason": reason(last)}
            if last
            else {}
        )

    def as_json(self) -> dict[str, Any]:
        found: dict[str, Any] = {"network": describe(self.network), "parameters": self.parameters}
        found |= {key: getattr(self, key) for key in ("dim", "dim_exact", "dim_reason", "dim_standing")}
        for name, intervals in (("vc", self.vc), ("pseudo", self.pseudo)):
            found[name] = {kind: interval.as_json() for kind, interval in intervals.items()}
        if classifier := self.derivation.classifier:
            kinds = {kind: interval.as_json() for kind, interval in self.natarajan.items()}
            found["natarajan"] = kinds["dense"] | classes_of(classifier) | kinds
        found |= {"thesis": self.thesis and self.thesis.as_json(), "warren": self.warren, "notes": self.notes}
        if self.sharper:
            found["generalisation"] = (self.generalisation or self.sharper).as_json()
            found["generalisation"]["sharper"] = self.sharper.as_json()
        return found | ({"named": self._named()} if self.named else {})

    def _remarks(self) -> list[str]:
        pairs = ("Generalisation", self.sharper), ("Khavari (2022), Theorem 10", self.generalisation)
        remarks = [f"{source}: {bound}" for source, bound in pairs if bound]
        if is_born(self.network):
            remarks.append(f"The bounds are for <psi, X>^2. Read the pseudo-dimension: {NEVER_NEGATIVE}")
        if is_pair(without_classes(self.network) or self.network):
            remarks.append("The lower bounds let the two trains take different vectors, unlike born")
        if classifier := self.derivation.classifier:
            remarks.append(f"The Natarajan dimension is for {classes_in_words(classifier)}")
        return remarks

    def latex(self) -> str:
        """A table for a paper, with one row for capacities that have the same bounds for the same reasons.
        It needs no packages."""
        equal = defaultdict(list)
        thesis = self.thesis
        for name, interval in self.intervals.items():
            equal[interval].append(name)
        rows = [
            (
                capacities_in_words(names),
                x.lower,
                x.upper,
                f"{x.lower_words} ({x.lower_standing})",
                x.upper_words,
            )
            for x, names in equal.items()
        ]
        earlier = (
            [("Khavari (2022)", thesis.lower or "none", thesis.upper, thesis.source or "", "Theorem 8")]
            if thesis
            else []
        )
        dim = f"{self.dim:,}" if self.dim_exact else f"{self.dim:,} to {self._dim_ceiling.value:,}"
        caption = (
            f"VC- and pseudo-dimension of {title(self.network)}, with {self.parameters:,} parameters. "
            f"Its set of tensors has dimension {dim}."
        ) + "".join(f" {line}." for line in self._remarks())
        header = ("Capacity", "Lower", "Upper", "Lower bound from", "Upper bound from")
        table = latex_table(header, [rows, earlier], (0.22, 0, 0, 0.2, 0.18), caption)
        return "\n".join([table, *(f"% {latex_text(note)}" for note in self.notes)])

    def summary(self) -> str:
        dense = (item for item in self.intervals.items() if item[0].endswith("-dense"))
        spans = (f"{MEASURES[name.partition('-')[0]]} {x.lower:,} to {x.upper:,}" for name, x in dense)
        return f"{title(self.network)}: {', '.join(spans)}, on dense inputs"

    def lines(self) -> list[str]:
        marks: dict[str, str] = {}

        def cell(value: int, how: str, why: str) -> str:
            # What is computed exactly is a rank at one point, and the bound need not be exact.
            note = f"{'computed' if how == COMPUTED else how}: {why}"
            return f"{value:,} " + marks.setdefault(note, f"({string.ascii_lowercase[len(marks)]})")

        rows = [
            (
                quantity_in_words(name),
                cell(x.lower, x.lower_standing, x.lower_words),
                cell(x.upper, x.upper_standing, x.upper_words),
            )
            for name, x in self.intervals.items()
        ]
        ceiling = self._dim_ceiling
        rows.append(
            (
                quantity_in_words(DIM),
                cell(self.dim, self.dim_standing, self.dim_words),
                cell(ceiling.value, standing(ceiling), plain_reason(ceiling)),
            )
        )
        lines = [f"{title(self.network)}, {self.parameters:,} parameters", ""]
        lines += [table([("", "at least", "at most"), *rows], "<>>"), ""]
        lines += [*(f"{mark} {note}" for note, mark in marks.items()), ""]
        lines += [f"Khavari (2022): {self.thesis}"] if self.thesis else []
        lines += [f"Warren (1968): at most {self.warren:,}", *self._remarks()]
        if self.named:
            last = self.named.steps[-1]
            points = f"{last.value:,} {INPUT_WORDS[last.quantity.removeprefix('vc-')]}"
            lines += ["", f"Largest shattered set that can be listed: {points} ({plain_reason(last)})"]
        return [*lines, *map(printable, self.notes)]
