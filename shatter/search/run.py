"""How a search is to be run."""

from collections.abc import Callable
from dataclasses import dataclass

from shatter.runtime.stopping import Progress, Stop
from shatter.search.tree import Tree


@dataclass(frozen=True)
class Run:
    """`budget` is in solver steps. `checkpoint` is called with the tree every few seconds."""

    seed: int
    jobs: int | None
    budget: int | None
    stop: Stop
    progress: Progress | None = None
    checkpoint: Callable[[Tree], None] | None = None
