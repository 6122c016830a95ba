"""The result of `bounds`, as values, text, JSON and a LaTeX table."""

import string
from dataclasses import dataclass, field
from typing import Any

from shatter.capacity.generalisation import GeneralisationBound
from shatter.capacity.thesis_table import ThesisBounds
from shatter.checker.lemmas.derivation import Derivation
from shatter.checker.lemmas.step import CAPACITIES, NATARAJAN, Step
from shatter.model.network import Network
from shatter.proofs.explanation import BY_THEOREM, explain, reason, standing
from shatter.proofs.result import KIND_WORDS
from shatter.runtime.wording import latex_text, printable, table
from shatter.structure.notation import classes_in_words, describe


@dataclass(frozen=True)
class Interval:
    """`lower` ≤ the capacity ≤ `upper`. An upper bound always stands by theorem."""

    lower: int
    upper: int
    lower_reason: str
    upper_reason: str
    lower_standing: str
    upper_standing: str = BY_THEOREM

    @staticmethod
    def of(lower: Step, upper: Step) -> "Interval":
        return Interval(lower.value, upper.value, reason(lower), reason(upper), standing(lower))


def _latex_row(*cells: object) -> str:
    return (
        " & ".join(latex_text(f"{cell:,}" if isinstance(cell, int) else str(cell)) for cell in cells) + r" \\"
    )


@dataclass(frozen=True, repr=False)
class Bounds:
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

    @property
    def parameters(self) -> int:
        return self.network.parameters

    @property
    def intervals(self) -> dict[str, Interval]:
        """All of them, under names such as `vc-dense`."""
        every = [*self.vc.values(), *self.pseudo.values(), *self.natarajan.values()]
        return dict(zip((*CAPACITIES, *NATARAJAN), every))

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
            found[name] = {kind: dict(vars(interval)) for kind, interval in intervals.items()}
        if classifier := self.derivation.classifier:
            kinds = {kind: dict(vars(interval)) for kind, interval in self.natarajan.items()}
            where = {"classes": classifier.shape[-1], "core": classifier.layout.carriers[-1]}
            found["natarajan"] = kinds["dense"] | where | kinds
        found |= {"thesis": self.thesis and self.thesis.as_json(), "warren": self.warren, "notes": self.notes}
        if self.sharper:
            found["generalisation"] = (self.generalisation or self.sharper).as_json()
            found["generalisation"]["sharper"] = self.sharper.as_json()
        return found | ({"named": self._named()} if self.named else {})

    def _remarks(self) -> list[str]:
        pairs = ("By nearest points", self.sharper), ("Theorem 10", self.generalisation)
        remarks = [f"{source}: {bound}" for source, bound in pairs if bound]
        if classifier := self.derivation.classifier:
            remarks.append(f"The Natarajan dimension is for {classes_in_words(classifier)}")
        return remarks

    def latex(self) -> str:
        """A table for a paper. It needs no packages."""
        rows = [
            _latex_row(name, x.lower, x.upper, f"{x.lower_reason} ({x.lower_standing})", x.upper_reason)
            for name, x in self.intervals.items()
        ]
        thesis, source = self.thesis, r"p{0.24\linewidth}"
        caption = (
            f"VC- and pseudo-dimension of {describe(self.network)}, with {self.parameters:,} parameters "
            f"and dim {'' if self.dim_exact else 'at least '}{self.dim:,}."
        ) + "".join(f" {line}." for line in self._remarks())
        blocks = [
            [r"\begin{table}", r"\centering\small", rf"\begin{{tabular}}{{lrr{source}{source}}}"],
            [_latex_row("Capacity", "Lower", "Upper", "Lower bound from", "Upper bound from")],
            rows,
            [
                _latex_row(
                    "Khavari (2022)", thesis.lower or "none", thesis.upper, thesis.source or "", "Theorem 8"
                )
            ]
            if thesis
            else [],
            [r"\end{tabular}", rf"\caption{{{latex_text(caption)}}}", r"\end{table}"],
        ]
        return "\n\\hline\n".join("\n".join(block) for block in blocks if block)

    def __repr__(self) -> str:
        spans = (f"{name} {each.lower:,} to {each.upper:,}" for name, each in self.intervals.items())
        return f"<{describe(self.network)}: {', '.join(spans)}>"

    def __str__(self) -> str:
        marks: dict[str, str] = {}

        def cell(value: int, how: str, why: str) -> str:
            return f"{value:,} " + marks.setdefault(
                f"{how}: {why}", f"({string.ascii_lowercase[len(marks)]})"
            )

        rows = [
            (
                name,
                cell(x.lower, x.lower_standing, x.lower_reason),
                cell(x.upper, x.upper_standing, x.upper_reason),
            )
            for name, x in self.intervals.items()
        ]
        rows.append(
            ("dim", cell(self.dim, self.dim_standing, self.dim_reason), f"{self.dim:,}    " * self.dim_exact)
        )
        lines = [f"{describe(self.network)}, {self.parameters:,} parameters", ""]
        lines += [table([("", "at least", "at most"), *rows], "<>>"), ""]
        lines += [*(f"{mark} {note}" for note, mark in marks.items()), ""]
        lines += [f"The thesis: {self.thesis}"] if self.thesis else []
        lines += [f"Warren's count: at most {self.warren:,}", *self._remarks()]
        if named := self._named():
            lines += ["", f"Named set: {named['k']:,} {KIND_WORDS[named['kind']]} ({named['reason']})"]
        return "\n".join([*lines, *map(printable, self.notes)])
