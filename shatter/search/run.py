"""How a search is to be run."""

import operator
from collections.abc import Callable
from dataclasses import dataclass

from shatter.runtime.stopping import Progress, Stop
from shatter.search.tree import Tree
from shatter.trusted.errors import InputError


@dataclass(frozen=True)
class Run:
    """`budget` is in solver steps. `checkpoint` is called with the tree every few seconds."""

    seed: int
    jobs: int | None
    budget: int | None
    stop: Stop
    progress: Progress | None = None
    checkpoint: Callable[[Tree], None] | None = None


def require_counts(**counts: int | None) -> None:
    """Check a user's seed (at least 0), and jobs or budget (at least 1, or None for the default)."""
    for name, value in counts.items():
        least = 0 if name == "seed" else 1
        if (value is None and name != "seed") or (name == "jobs" and value == -1):
            continue
        if not hasattr(value, "__index__") or operator.index(value) < least:  # type: ignore[arg-type]
            raise InputError(f"{name} must be an integer of at least {least}, got {value!r}")
