"""How a search is to be run."""

from collections.abc import Callable
from dataclasses import dataclass

from shatter.certificates.partial_tree import Tree
from shatter.runtime.stopping import Progress, Stop


@dataclass(frozen=True)
class Run:
    """`jobs` counts workers, and `budget` solver steps (None for no limit). `progress` is called with the
    share that is done, and `checkpoint` with the tree every few seconds."""

    seed: int
    jobs: int | None
    budget: int | None
    stop: Stop
    progress: Progress | None = None
    checkpoint: Callable[[Tree], None] | None = None
