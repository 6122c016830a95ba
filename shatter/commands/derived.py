"""What a checked derivation proves: bounds on a network's capacities, and perhaps a set with named points."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from shatter.capacity.explanation import LEMMAS_PAGE, explain, function_of, quantity_in_words
from shatter.capacity.explicit_sets.confirming import confirmed_cores
from shatter.capacity.explicit_sets.explicit_set import ExplicitSet
from shatter.capacity.explicit_sets.following import explicit_set
from shatter.checker.lemmas.derivation import Derivation
from shatter.checker.lemmas.step import CAPACITIES, DIM, NATARAJAN
from shatter.checker.sentences import INPUT_WORDS
from shatter.inputs.core_values import Cores
from shatter.inputs.patterns import Pattern, parse_pattern
from shatter.model import limits
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import Points, row_width
from shatter.networks.born import name_of
from shatter.networks.notation import classes_in_words, classes_of, title
from shatter.runtime.options import spelt
from shatter.runtime.report import JSON, Report
from shatter.runtime.wording import big_number, plural, table
from shatter.search.doubles import with_signs
from shatter.search.rounding.screens import NO_CAVEAT

_CHUNK = 2 * 10**6  # numbers


@dataclass(frozen=True, eq=False, repr=False)
class Derived(Report):
    """`intervals` has the bounds. If the file names a set, `k` is its size, `kind` the kind of its points and
    `verdict` is `shattered`. Otherwise they are None, None and `derived`."""

    derivation: Derivation
    seconds: float

    caveat = NO_CAVEAT  # Its points are integers, which nothing has rounded.

    @property
    def network(self) -> Network:
        return self.derivation.network

    @property
    def _title(self) -> str:
        return name_of(self.network, self.derivation.holds_for_born, title)

    @property
    def k(self) -> int | None:
        return self.derivation.steps[-1].value if self.derivation.names_points else None

    @property
    def kind(self) -> str | None:
        return (
            self.derivation.steps[-1].quantity.removeprefix("vc-") if self.derivation.names_points else None
        )

    @property
    def verdict(self) -> str:
        return "shattered" if self.derivation.names_points else "derived"

    @cached_property
    def intervals(self) -> dict[str, tuple[int | None, int | None]]:
        """(lower, upper) for each of the six capacities and `dim`, with None where the file says nothing.
        A file about classes has the three Natarajan dimensions too."""
        best, names = (
            self.derivation.best,
            (*CAPACITIES, DIM, *(NATARAJAN if self.derivation.classifier else ())),
        )
        ends = {name: (best(name, "lower"), best(name, "upper")) for name in names}
        return {
            name: (low.value if low else None, high.value if high else None)
            for name, (low, high) in ends.items()
        }

    @cached_property
    def named(self) -> ExplicitSet:
        """The set, held part by part."""
        if not self.derivation.names_points:
            raise InputError(
                f"this derivation names no points; give bounds {spelt('inputs')} for one that does"
            )
        return explicit_set(self.derivation.steps[-1])

    @property
    def is_writable(self) -> bool:
        """Whether the points can be written as a table. Dense ones may be too large."""
        return self.kind != "dense" or len(self.named) * self.network.entries <= limits.COORDINATES

    def rows(self) -> Iterator[np.ndarray]:
        """The points as tables of integers, a few rows at a time."""
        named, kind = self.named, str(self.kind)
        if not self.is_writable:
            raise InputError("the dense points are too large to write out; `parts()` has them part by part")
        step = max(1, _CHUNK // row_width(kind, self.network.shape))
        return (named.rows(kind, slice(start, start + step)) for start in range(0, len(named), step))

    def parts(self) -> list[dict[str, Any]]:
        """The points, each as the outer product of one tensor for each part. A part has its `modes`, and the
        non-zero `entries` of the points' tensors on them: rows of the point, the value and the indices."""
        found = []
        for factor in self.named.factors:
            point, term = np.nonzero(factor.weights)
            rows = [point, factor.weights[point, term], factor.entries[factor.which[point, term]]]
            found.append({"modes": list(factor.modes), "entries": np.column_stack(rows).tolist()})
        return found

    @cached_property
    def points(self) -> Points:
        width = row_width(str(self.kind), self.named.network.shape)
        limits.require_within(len(self.named) * width, limits.COORDINATES, "coordinates of all points")
        return self.named.points(str(self.kind))

    def exact_cores(self, pattern: Pattern) -> Cores:
        """Cores that give the points these signs, as the exact evaluator has confirmed."""
        return Cores(self.network, *confirmed_cores(self.named, parse_pattern(pattern, len(self.named))))

    def cores(self, pattern: Pattern) -> list[np.ndarray]:
        """Cores in doubles, confirmed as those of any result are. The points must fit in one table."""
        signs = parse_pattern(pattern, len(self.points))
        return with_signs(self.exact_cores(signs), self.points, signs).floats

    def explain(self, latex: bool = False) -> str:
        """The proof, step by step."""
        return explain(self.derivation, latex)

    def as_json(self) -> JSON:
        name = name_of(self.network, self.derivation.holds_for_born)
        found: JSON = {"network": name, "function": function_of(self.derivation)}
        found |= {"k": self.k, "kind": self.kind}
        found |= {"verdict": self.verdict, "steps": len(self.derivation.steps), "seconds": self.seconds}
        for name, (lower, upper) in self.intervals.items():
            group, _, kind = name.partition("-")
            ends = {"lower": lower, "upper": upper}
            found[group] = {**found.get(group, {}), kind: ends} if kind else ends
        if classifier := self.derivation.classifier:
            found["natarajan"] |= found["natarajan"]["dense"] | classes_of(classifier)
        return found

    @property
    def _steps(self) -> str:
        return plural(len(self.derivation.steps), "step")

    def summary(self) -> str:
        what = f"{plural(self.k, 'point')} shattered" if self.k else "bounds"
        return f"{self._title}: {what} (derivation: {self._steps})"

    def lines(self) -> list[str]:
        rows = [
            ("network", f"{self._title}, {self.network.parameters:,} parameters"),
            ("function", function_of(self.derivation)),
        ]
        if self.k and self.kind:
            rows += [("points", f"{self.k:,} {INPUT_WORDS[self.kind]}"), ("verdict", self.verdict)]
        if classifier := self.derivation.classifier:
            rows.append(("classifier", classes_in_words(classifier)))
        for name, ends in self.intervals.items():
            words = (
                f"at {side} {big_number(end)}"
                for side, end in zip(("least", "most"), ends)
                if end is not None
            )
            if ends != (None, None):
                rows.append((quantity_in_words(name), ", ".join(words)))
        rows.append(("proof", f"a derivation of {self._steps}, whose conditions are all checked"))
        rows.append(("assumed", f"the lemmas that it applies, which are proved in shatter's {LEMMAS_PAGE}"))
        return [table(rows, "<<")]
