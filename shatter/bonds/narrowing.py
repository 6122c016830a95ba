"""Closing in on the smallest bond from both sides."""

from collections.abc import Callable
from dataclasses import dataclass, field

from shatter.commands.result import Result
from shatter.model.errors import InputError, LimitError
from shatter.runtime.stopping import Progress, Stop
from shatter.search.bonds import refutes_every_bond

Attempt = Callable[[int], Result | None]
"""From a bond to a checked result that proves or refutes it, or to None."""


@dataclass
class Ends:
    """What is known so far. `below` refutes the bond `lower` − 1, and `above` proves the bond `upper`.

    No bond past `ceiling` is tried. `progress` gets the share of the bonds up to it that are settled.
    """

    ceiling: int
    stop: Stop
    progress: Progress | None = None
    lower: int = 1
    upper: int | None = None
    below: Result | None = None
    above: Result | None = None
    _tried: set[tuple[Attempt, int]] = field(default_factory=set)
    _too_large: dict[Attempt, int] = field(default_factory=dict)

    @property
    def top(self) -> int:
        """The open bonds run from `lower` to just under this."""
        if self.stop.due() or (self.below and refutes_every_bond(self.below.certificate)):
            return 0
        return self.upper or self.ceiling + 1

    def _top_for(self, attempt: Attempt) -> int:
        return min(self.top, self._too_large.get(attempt, self.top))

    def try_at(self, attempt: Attempt, bond: int) -> None:
        """Make the attempt, unless the bond is settled, has had it, or is too large for it."""
        if not self.lower <= bond < self._top_for(attempt) or (attempt, bond) in self._tried:
            return
        self._tried.add((attempt, bond))
        found = None
        try:
            found = self.stop.wait_for(attempt, bond)
        except LimitError:
            self._too_large[attempt] = bond
        except InputError:
            pass  # A proposal failed its check, which leaves the bond open.
        if found and found.verdict == "refuted":
            self.lower, self.below = bond + 1, found
        elif found:
            self.upper, self.above = bond, found
        if self.progress:
            self.progress(1 - max(0, self.top - self.lower) / self.ceiling)

    def climb(self, attempt: Attempt) -> None:
        """Raise the lower end, one bond at a time, for as long as the attempt refutes."""
        bond = 0
        while bond < self.lower:
            self.try_at(attempt, bond := self.lower)

    def descend(self, attempt: Attempt) -> None:
        """Lower the upper end, one bond at a time, for as long as the attempt proves."""
        bond = None
        while self.upper and bond in (None, self.upper):
            self.try_at(attempt, bond := self.upper - 1)

    def bisect(self, attempt: Attempt, start: int = 1) -> None:
        """Seek the first bond from `start` that the attempt proves. Small bonds are cheaper, so the steps
        up from there are short at first."""
        first = failed = max(start, self.lower) - 1
        while failed + 1 < (top := self._top_for(attempt)):
            self.try_at(attempt, bond := min(failed + 1 + (failed - first) // 2, (failed + top + 1) // 2))
            if bond != self._top_for(attempt):
                failed = bond
