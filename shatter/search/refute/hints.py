"""Hints for a SAT solver's proof, so that a checker need only replay it.

The solver lists the clauses that it has learnt. Each follows by unit propagation: if its literals are false,
earlier clauses force one literal after another, until one of them is false. Its hints are the clauses that
this takes. Going back from the empty clause, only those clauses are treated that are hints for later ones.

In the kernel, variable x has the literals 2x and 2x + 1, so XOR with 1 negates.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from shatter.model.polling import poll
from shatter.runtime.kernels import kernel

_UNSET, _SUPPOSED = -2, -1  # in place of the clause that made a literal false


@kernel
def _watch(literals: np.ndarray, starts: np.ndarray, first: np.ndarray) -> np.ndarray:
    """A clause is looked at only when one of its first two literals becomes false. Those are its *watches*:
    watch 2c + n is on literal n of clause c. This sets the `first` watch on each literal, and gives the one
    that follows each watch. −1 ends such a list."""
    following = np.full(2 * (len(starts) - 1), -1)
    for watch in range(len(following)):
        clause = watch >> 1
        if starts[clause + 1] - starts[clause] > 1:
            literal = literals[starts[clause] + (watch & 1)]
            following[watch] = first[literal]
            first[literal] = watch
    return following


@kernel
def _propagate(
    number: int,
    literals: np.ndarray,
    starts: np.ndarray,
    units: np.ndarray,
    first: np.ndarray,
    following: np.ndarray,
    reasons: np.ndarray,
    trail: np.ndarray,
) -> tuple[int, int]:
    """Suppose that clause `number` is false. Gives the earlier clause that is then false, or −1, and how many
    false literals are on the `trail`. `reasons` has the clause that made each of them false."""
    count = 0
    for literal in literals[starts[number] : starts[number + 1]]:
        reasons[literal] = _SUPPOSED
        trail[count] = literal
        count += 1
    for clause in units[: np.searchsorted(units, number)]:
        literal = literals[starts[clause]]
        if reasons[literal] != _UNSET:
            return clause, count
        if reasons[literal ^ 1] == _UNSET:
            reasons[literal ^ 1] = clause
            trail[count] = literal ^ 1
            count += 1
    done = 0
    while done < count:
        false = trail[done]
        done += 1
        before = -1
        watch = first[false]
        while watch >= 0:
            clause = watch >> 1
            after = following[watch]
            own = starts[clause] + (watch & 1)
            other = literals[starts[clause] + 1 - (watch & 1)]
            stays = clause < number  # Later clauses are never needed again.
            if stays and reasons[other ^ 1] == _UNSET:
                for place in range(starts[clause] + 2, starts[clause + 1]):
                    if reasons[literals[place]] == _UNSET:
                        literals[own] = literals[place]
                        literals[place] = false
                        following[watch] = first[literals[own]]
                        first[literals[own]] = watch
                        stays = False
                        break
                if stays:
                    if reasons[other] != _UNSET:
                        return clause, count
                    reasons[other ^ 1] = clause
                    trail[count] = other ^ 1
                    count += 1
            if stays:
                before = watch
            elif before < 0:
                first[false] = after
            else:
                following[before] = after
            watch = after
    return -1, count


@kernel
def _causes(
    conflict: int, literals: np.ndarray, starts: np.ndarray, reasons: np.ndarray, trail: np.ndarray
) -> np.ndarray:
    """The clauses that led to the conflict, latest first."""
    found = np.empty(len(trail) + 1, np.int64)
    found[0] = conflict
    count = 1
    matters = np.zeros(len(reasons), np.bool_)
    for literal in literals[starts[conflict] : starts[conflict + 1]]:
        matters[literal] = True
    for place in range(len(trail) - 1, -1, -1):
        clause = reasons[trail[place]]
        if matters[trail[place]] and clause != _SUPPOSED:
            found[count] = clause
            count += 1
            for literal in literals[starts[clause] : starts[clause + 1]]:
                matters[literal] = True
    return found[:count]


def hints_for(given: Sequence[np.ndarray], learnt: Sequence[Sequence[int]]) -> dict[int, list[int]] | None:
    """The hints of each learnt clause that is needed, by number; None if one does not follow.

    The rows of the `given` arrays are the first clauses, which need no proof. The last is the empty one.
    """
    lengths = np.concatenate([*(np.full(*each.shape) for each in given), list(map(len, learnt))])
    starts = np.append(0, np.cumsum(lengths))
    signed = np.concatenate([*(each.ravel() for each in given), np.fromiter(chain(*learnt), np.int32)])
    literals = (2 * np.abs(signed) + (signed < 0)).astype(np.int32)
    units = np.flatnonzero(lengths == 1)
    reasons = np.full(literals.max() + 2, _UNSET)
    trail = np.empty_like(reasons)
    first = np.full_like(reasons, -1)
    following = _watch(literals, starts, first)
    needed = np.zeros(len(lengths), bool)
    needed[-1] = True
    hints = {}
    for number in reversed(range(len(lengths) - len(learnt), len(lengths))):
        if needed[number]:
            poll()
            conflict, count = _propagate(number, literals, starts, units, first, following, reasons, trail)
            if conflict < 0:
                return None
            causes = _causes(conflict, literals, starts, reasons, trail[:count])
            reasons[trail[:count]] = _UNSET
            needed[causes] = True
            hints[number] = causes[::-1].tolist()
    return hints
