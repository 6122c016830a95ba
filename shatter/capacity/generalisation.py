"""Bounds on risk − training error from a count of patterns: Warren's, as in Theorem 10, or a sharper one."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

from shatter.model.errors import InputError
from shatter.runtime.arguments import whole_number

# Far more than the rounding error of the few operations in the formula, so the value stays an upper bound.
_ROUND_UP = 1 + 1e-12


@dataclass(frozen=True)
class GeneralisationBound:
    """With probability at least 1 − delta, every classifier has risk − training error < `value`.

    `value` is None where the theorem does not apply.
    """

    samples: int
    delta: float
    value: float | None

    @property
    def vacuous(self) -> bool:
        """Whether the bound says nothing even about a classifier with no training error."""
        return self.vacuous_at(0.0)

    def vacuous_at(self, training_error: float) -> bool:
        """Whether the bound allows a classifier with this training error to be always wrong."""
        return self.value is None or training_error + self.value >= 1

    def __str__(self) -> str:
        if self.value is None:
            return f"vacuous at n = {self.samples}: the theorem needs 2n > parameters > 2"
        return (
            f"risk - training error < {math.ceil(self.value * 1e4) / 1e4:.4f} at n = {self.samples}, "
            f"with probability at least 1 - {self.delta:g}{' (vacuous)' if self.vacuous else ''}"
        )

    def as_json(self) -> dict[str, Any]:
        return {"samples": self.samples, "delta": self.delta, "value": self.value, "vacuous": self.vacuous}


def generalisation_bound(
    parameters: int, cores: int, samples: int, delta: float = 0.05
) -> GeneralisationBound:
    """2 sqrt((2/n)(N ln(8 e n v/N) + ln(4/delta))) for N parameters, v cores and n samples.

    The logarithm is the natural one. Warren's count, taken at 2n points, needs 2n > N > 2.

    >>> round(generalisation_bound(48, 4, 2000, 0.05).value, 3)
    1.261
    """
    for name, count in (("parameters", parameters), ("cores", cores), ("samples", samples)):
        whole_number(f"the number of {name}", count)
    if not isinstance(delta, Real) or not 0 < float(delta) < 1:
        raise InputError(f"delta must lie strictly between 0 and 1, got {delta!r:.40}")
    parameters = int(parameters)
    cores = int(cores)
    samples = int(samples)
    delta = float(delta)
    if not 2 * samples > parameters > 2:
        return GeneralisationBound(samples, delta, None)
    # Only ratios and logarithms of the integers are taken, as they may be too large for a double.
    growth = 1 + math.log(8 * samples * cores) - math.log(parameters)
    return from_patterns(max(parameters / samples, 1e-300) * growth, samples, delta)


def from_patterns(nats_per_sample: float, samples: int, delta: float) -> GeneralisationBound:
    """2 sqrt((2/n)(ln P + ln(4/delta))), where no 2n points have more than P patterns, from (ln P) / n."""
    per_sample = nats_per_sample + (1 / samples) * (math.log(4) - math.log(delta))
    return GeneralisationBound(samples, delta, 2 * math.sqrt(2 * per_sample) * _ROUND_UP)
