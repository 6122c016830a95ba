"""Closing the interval for vc-indices: decide sets of one more entry, until all contain a refuted one."""

from collections.abc import Iterator

import numpy as np

from shatter.capacity.proving.symmetries import symmetries_of
from shatter.checker.certificate import Certificate
from shatter.checker.lemmas.exhaustion import (
    BLOCK_WORDS,
    OF_SIZE,
    Exhaustion,
    entry_images,
    entry_set,
    largest_unmarked,
    orbit,
    table_of,
)
from shatter.checker.lemmas.foundations import PointSet
from shatter.checker.lemmas.step import Step
from shatter.model import limits
from shatter.model.errors import LimitError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.polling import poll
from shatter.runtime.stopping import Stop
from shatter.search.decide import decide
from shatter.search.question import Decision, Question, Run

_QUANTITY = "vc-indices"
_SET_SECONDS = 30.0  # modelled, for one set
_PATIENCE = (1.0, 2.0, 4.0, 8.0)  # the same, once one of its patterns resists, in one try after another
_PATTERN_SECONDS = 0.3  # the same, for one pattern on a subset of a refuted set
_MOST_UNDECIDED = 3  # sets of one size, after which the next size is tried
_SAMPLED_WORDS = 4096  # of one table. A large table takes seconds to make, so it serves for many sets.


def _unmarked_sets(table: np.ndarray, size: int, rng: np.random.Generator) -> list[int]:
    """Some sets of this size that the table does not mark, in random order; none only if there are none."""
    starts = range(0, len(table), BLOCK_WORDS)
    found: list[int] = []
    for start in starts:
        poll()
        places = start + np.flatnonzero(~table[start : start + BLOCK_WORDS])
        in_word = size - np.bitwise_count(places).astype(np.int64)
        words = ~table[places] & OF_SIZE[in_word.clip(-1, 7)]
        for n in rng.permutation(np.flatnonzero(words))[: _SAMPLED_WORDS // len(starts)]:
            word = int(words[n])
            found += [64 * int(places[n]) + bit for bit in range(64) if word >> bit & 1]
    return rng.permutation(found).tolist()


def _contains_one(entries: int, sets: np.ndarray) -> bool:
    return bool((sets & entries == sets).any())


class Exhausting:
    """vc-indices is known to lie between `lower` and `upper`. `found` gains a checked step whenever one of
    them moves, so a run that is stopped keeps what it had."""

    def __init__(self, network: Network, lower: int, upper: int, stop: Stop) -> None:
        self.network = network
        self.lower = lower
        self.upper = upper
        self.found: list[Step] = []
        self._stop = stop
        self._rng = np.random.default_rng(0)
        self._symmetries = symmetries_of(network)
        self._permutations = [entry_images(network, symmetry) for symmetry in self._symmetries]
        self._images: dict[Certificate, np.ndarray] = {}  # of each refuted set
        self._table: np.ndarray | None = None

    def _decide(self, question: Question, seconds: float, attempt: int = 0) -> Decision:
        return decide(
            question, Run(attempt, 1, None, self._stop, seconds=seconds, patience=_PATIENCE[attempt])
        )

    def _decide_set(self, entries: int) -> Decision:
        """A pattern that resists may be realised from other starts, so a set gets a few tries."""
        places = [place for place in range(self.network.entries) if entries >> place & 1]
        rows = np.transpose(np.unravel_index(places, self.network.shape))
        points = Points("indices", self.network.shape, rows, (0,) * len(rows))
        for attempt in range(len(_PATIENCE)):
            found = self._decide(Question.of("shatter", self.network, points), _SET_SECONDS, attempt)
            if found.obstacle is None or self._stop.due():
                break
        return found

    def _shrunk(self, refuted: Decision) -> Certificate:
        """A refutation of the same pattern on as few of the entries as can be found."""
        refutation = refuted.refutation()
        assert refutation is not None
        best = refuted.certificate
        rows = list(refutation.culprits)
        for dropped in (None, *rows):
            kept = [row for row in rows if row != dropped]
            if not kept:
                break
            question = Question.of("realise", self.network, refuted.points.take(kept), refutation.signs[kept])
            found = self._decide(question, _SET_SECONDS if dropped is None else _PATTERN_SECONDS)
            if found.verdict == "refuted":
                rows = kept
                best = found.certificate
        return best

    def _add_refuted(self, certificate: Certificate) -> None:
        """Earlier sets that contain one of its images are no longer needed."""
        own = orbit([entry_set(certificate)], self._permutations)
        kept = {
            each: images for each, images in self._images.items() if not _contains_one(entry_set(each), own)
        }
        limits.require_within(len(kept) + 1, limits.REFUTED_SETS, "refuted sets")
        limits.require_within(
            len(own) + sum(map(len, kept.values())), limits.IMAGES, "images of refuted sets"
        )
        self._images = kept | {certificate: own}
        self._table = None

    def _marked(self) -> np.ndarray:
        """The table for the sets that are refuted so far. A new one may lower the upper end."""
        if self._table is None:
            images = np.concatenate([np.zeros(0, np.int64), *self._images.values()])
            table = table_of(images, self.network.entries)
            if self._images and largest_unmarked(table) < self.upper:
                lemma = Exhaustion(self._symmetries, tuple(self._images))
                self.found.append(lemma.apply(self.network, _QUANTITY))
                self.upper = self.found[-1].value
            self._table = table
        return self._table

    def _open_sets(self, size: int, undecided: list[np.ndarray]) -> Iterator[int]:
        """Sets of this size that are not known to be refuted, and are no image of an undecided one."""
        if not self._images:  # Any set will do, and needs no table.
            yield sum(1 << place for place in self._rng.permutation(self.network.entries)[:size].tolist())
        is_fruitful = True
        while is_fruitful:
            is_fruitful = False
            for entries in _unmarked_sets(self._marked(), size, self._rng):
                poll()
                if not any(_contains_one(entries, each) for each in (*self._images.values(), *undecided)):
                    is_fruitful = True
                    yield entries

    def _try_size(self, size: int) -> None:
        """Until a set of this size is shattered, all are refuted, or a few have stayed undecided."""
        undecided: list[np.ndarray] = []
        for entries in self._open_sets(size, undecided):
            found = self._decide_set(entries)
            if found.verdict == "shattered":
                self.found.append(PointSet(found.certificate).apply(self.network, _QUANTITY))
                self.lower = size
                return
            if found.verdict == "refuted":
                self._add_refuted(self._shrunk(found))
            else:
                undecided.append(orbit([entries], self._permutations))
            if len(undecided) == _MOST_UNDECIDED or self._stop.due():
                return

    def search(self) -> None:
        """A set that stays undecided leaves an interval, whose upper end larger sets may still lower."""
        size = self.lower + 1
        try:
            while size <= self.upper and not self._stop.due():
                self._try_size(size)
                size += 1
        except LimitError:
            pass  # No more refuted sets fit into one step.
        if self._images:
            self._marked()
