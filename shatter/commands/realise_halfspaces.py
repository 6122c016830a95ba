"""`realise halfspaces`: a hyperplane that separates two classes, or a proof that there is none."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from shatter.certificates.realiser import Realiser
from shatter.checker.rules.identity import Identity
from shatter.commands.calling import Request
from shatter.commands.reading import sample_of
from shatter.commands.realisation import Realisation
from shatter.commands.realise import realise
from shatter.inputs.pairing import threshold_cells
from shatter.inputs.patterns import Pattern, parse_pattern
from shatter.inputs.samples import read_sample
from shatter.model.arithmetic import Rational
from shatter.model.points import Points
from shatter.networks.notation import network
from shatter.runtime.atomic import PathLike
from shatter.runtime.options import checked_arguments
from shatter.runtime.report import JSON
from shatter.runtime.stopping import Interrupted, current_stop, stopping
from shatter.runtime.wording import decimal_text, plural

_LONGEST_SHOWN = 10**40
_SEPARABLE = {"realised": "separable", "refuted": "not separable", "undecided": "undecided"}


def _in_full(value: Fraction) -> str:
    return "/".join(map(decimal_text, value.as_integer_ratio()))


@dataclass(frozen=True, eq=False, repr=False)
class Separation(Realisation):
    """A `Realisation` by a half-space, whose one core is the weights and then, if `affine`, the offset."""

    affine: bool = False

    topic = "Linear separability"

    @property
    def _core(self) -> list[Rational]:
        exact = self.cores.fractions[0].tolist() if self.cores else []
        return [value if value.denominator > 1 else int(value) for value in exact]

    @property
    def weights(self) -> tuple[Rational, ...] | None:
        """w, for which ⟨w, x_i⟩ + `offset` − t_i has the sign s_i. Integers, if the thresholds t are zero."""
        return tuple(self._core[: -1 if self.affine else None]) or None

    @property
    def offset(self) -> Rational | None:
        return None if not self.cores else self._core[-1] if self.affine else 0

    @property
    def combination(self) -> dict[int, Fraction]:
        """c_i > 0 by the row i, with Σ c_i = 1 and Σ c_i s_i x_i = 0. If `affine`, also Σ c_i s_i = 0."""
        if not self.culprits:
            return {}
        leaf = Realiser(self.evidence.certificate).leaf(parse_pattern(self.pattern, self.evidence.k))
        assert isinstance(leaf, Identity)
        whole = {own[0]: c for c, own in leaf.terms if own}
        total = sum(whole.values())
        return {row: Fraction(c, total) for row, c in whole.items()}

    def as_json(self) -> JSON:
        found = super().as_json() | {"affine": self.affine}
        if self.weights:
            weights, offset = (list(map(str, each)) for each in (self.weights, [self.offset]))
            return found | {"weights": weights, "offset": offset[0]}
        return found | {"combination": list(map(_in_full, self.combination.values()))}

    @classmethod
    def verdict_in_words(cls, verdict: str) -> str:
        return _SEPARABLE[verdict]

    def summary(self) -> str:
        return f"half-space for {plural(len(self.pattern), 'point')}: {self.verdict}"

    def _account(self) -> list[str]:
        count = plural(len(self.pattern), "point")
        if self.cores:
            value = "w·x + b" if self.affine else "w·x"
            if self.evidence.points.has_thresholds:
                value += " - t"
            what = "the weights w, then b" if self.affine else "the weights w"
            return [
                f"# realised: {value} has the given sign at each of {count}. Below are {what}.",
                str(self.cores),
            ]
        if not self.culprits:
            return ["undecided: the run was stopped before it had weights or a proof that there are none"]
        if self.evidence.points.has_thresholds:
            reason = "With these coefficients, the signed rows sum to 0, and their thresholds to 0 or more"
        elif self.affine:
            reason = "With twice these coefficients, the + rows and the - rows average to the same point"
        else:
            reason = "With these coefficients, the rows times their signs average to zero"
        shown = {
            row: str(c) if c.denominator < _LONGEST_SHOWN else f"about {float(c):.6g}"
            for row, c in self.combination.items()
        }
        plane = "hyperplane" if self.affine or self.evidence.points.has_thresholds else "hyperplane through 0"
        return [
            f"refuted: no {plane} separates the {count}.",
            f"{reason} (rows count from 0):",
            *(f"  row {row} ({self.pattern[row]}): {text}" for row, text in shown.items()),
        ]


@checked_arguments
def realise_halfspaces(
    points: Any,
    pattern: Pattern,
    *,
    affine: bool = False,
    thresholds: Any = None,
    header: bool | None = None,
    skip_rows: int = 0,
    out: PathLike | None = None,
    save_cores: PathLike | None = None,
    force: bool = False,
    timeout: float | None = None,
) -> Separation:
    """Decide exactly whether a hyperplane gives the rows of `points`, a path or nested numbers, these signs.

    It passes through 0 unless `affine`. `thresholds`, `header` and `skip_rows` are as in `shatter.points`,
    and `out` and `save_cores` as in `realise`. The certificate is for `rank-one` with one mode, and if
    `affine`, its points have a last coordinate 1.

    >>> square = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> realise_halfspaces(square, "---+", affine=True).verdict
    'realised'
    >>> realise_halfspaces(square, "-++-", affine=True).combination[0]
    Fraction(1, 4)
    """

    def read() -> Points:
        sample = read_sample("dense", points, header=header, skip_rows=skip_rows)
        rows = np.insert(sample.numbers, sample.table.width, 1, axis=1) if affine else sample.numbers
        values = (0,) * len(rows)
        if thresholds is not None:
            values = tuple(threshold_cells(thresholds, sample.table, header).exact().flat)
        return Points("dense", rows.shape[1:], rows, values)

    with stopping(timeout) as stop:
        given = stop.wait_for(read)
        try:
            linear = network("rank-one", shape=given.shape)
            found = realise(linear, pattern, given, out=out, save_cores=save_cores, force=force)
        except Interrupted as signal:
            found = signal.result
    return stop.deliver(Separation(**vars(found), affine=affine))


def run(request: Request) -> Separation:
    sample = sample_of(request.values, signed=True)
    assert sample
    current_stop().wait_for(lambda: sample.numbers)  # A cell that is no number is refused before any note.
    for line in (sample.table.describe("point"), *sample.notes):
        request.note(line)
    pattern: Any = request.values.get("pattern", sample.signs)
    return realise_halfspaces(sample, pattern, **request.given("thresholds", "header"), **request.keywords())
