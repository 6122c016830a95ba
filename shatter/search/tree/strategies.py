"""The ways to settle one node of the tree, cheapest first.

A strategy takes the solver, the node's fixed signs (0 at a free point), a state that solved a neighbouring
node if there is one, and the effort. It yields a `Solution` whose leaf the checker has accepted, or None for
each attempt that failed.
"""

from collections.abc import Callable, Iterator

import numpy as np

from shatter.checker.certificate import signs_of
from shatter.search.boxes.high_precision import few_cores
from shatter.search.boxes.newton import CENTRED
from shatter.search.effort import Effort
from shatter.search.refute.dependence import parity_identity
from shatter.search.refute.orientations import orientation_leaf
from shatter.search.refute.spans import span_leaf
from shatter.search.refute.squares import square_leaf
from shatter.search.refute.subdivisions import subdivision_leaf, suits_subdivision
from shatter.search.tree.solver import Solution, Solver

Attempts = Iterator[Solution | None]
Strategy = Callable[[Solver, np.ndarray, np.ndarray | None, Effort], Attempts]

_FIRST_TRIES, _MORE_TRIES = 16, 200
_MOST_COMPLETED, _COMPLETIONS = 12, 4  # free points, and random choices of their signs
_ORIENTATION_SECONDS = (30, 120), (0.1, 3.0)  # at so many fixed points, these modelled seconds
_SUBDIVISION_SECONDS = 1.0  # modelled


def _by_restarts(solver: Solver, signs: np.ndarray, tries: int, effort: Effort) -> Solution | None:
    """A box near a state that has the fixed signs. If aiming at a large box loses them, a small one."""
    if (start := solver.fitter.realise(signs, tries, effort)) is None:
        return None
    fit = solver.best_fit(signs, start, effort)
    if not fit and (plain := solver.fitter.fit(start, signs, 0, effort)):
        fit = solver.fitter.enlarge(plain, signs, solver.most_free(signs), effort)
    return solver.solution(signs, fit, effort) if fit else None


def _near_dependence(solver: Solver, signs: np.ndarray, warm: np.ndarray | None, effort: Effort) -> Attempts:
    """Bring all the nearly dependent points to zero, fixed or not: a box can then give them any signs."""
    if not (near := solver.near_dependence):
        return
    fitter = solver.fitter
    least = len(near.rows)
    roles = signs.copy()
    roles[near.rows] = CENTRED
    most = max(least, solver.most_free(np.where(roles == CENTRED, 0, signs)))
    for attempt in range(24 * 4**effort.level):
        state = fitter.start(effort)
        if attempt % 3:
            # Thresholds that differ by more than the points do are matched only by very large cores.
            state[-1] = 2.0 ** -min(near.lost + 20, 400)
        if (found := fitter.settle(state, roles, max(least, most - attempt**2 // 24), effort)) is not None:
            cores = list(solver.network.layout.free_cores)
            cores = few_cores(fitter, state, found, effort) if attempt % 2 or fitter.steep else cores
            boxes = solver.precise_boxes(state, found, signs, cores, near.lost, effort)
            yield solver.first_accepted(signs, np.where(signs, signs, found), boxes, state, effort)


def _warm_start(solver: Solver, signs: np.ndarray, warm: np.ndarray | None, effort: Effort) -> Attempts:
    find = solver.quick_fit if signs.any() else solver.best_fit  # The root's box may be the only one.
    fit = find(signs, solver.fitter.start(effort) if warm is None else warm, effort)
    yield solver.solution(signs, fit, effort) if fit else None


def _square(solver: Solver, signs: np.ndarray, warm: np.ndarray | None, effort: Effort) -> Attempts:
    if square := square_leaf(solver.evaluator, np.flatnonzero(signs < 0).tolist()):
        yield solver.refute(signs, [square], effort)


def _parity(solver: Solver, signs: np.ndarray, warm: np.ndarray | None, effort: Effort) -> Attempts:
    if identity := parity_identity(solver.network, solver.points, signs):
        yield solver.refute(signs, [identity], effort)


def _span(solver: Solver, signs: np.ndarray, warm: np.ndarray | None, effort: Effort) -> Attempts:
    if span := span_leaf(solver.network, solver.points, signs, solver.prices.leaf * 8**effort.level):
        yield solver.refute(signs, [span], effort)


def _span_below(solver: Solver, signs: np.ndarray, warm: np.ndarray | None, effort: Effort) -> Attempts:
    """Signs that resist with no span often have one once a few more points are fixed. Split on those."""
    if not 0 < (signs == 0).sum() <= _MOST_COMPLETED:
        return
    found = []
    for _ in range(_COMPLETIONS):
        full = np.where(signs, signs, effort.rng.choice([-1, 1], len(signs))).astype(np.int8)
        if not (span := span_leaf(solver.network, solver.points, full, solver.prices.leaf)):
            return
        found.append((tuple((i, int(full[i])) for i in span.points if not signs[i]), span))
        if len(found[-1][0]) <= 1:
            break
    splits, span = min(found, key=lambda each: len(each[0]))
    if solver.accepts(signs + signs_of(splits, len(signs)), span, effort):
        yield Solution(splits, span)


def _few_restarts(solver: Solver, signs: np.ndarray, warm: np.ndarray | None, effort: Effort) -> Attempts:
    yield _by_restarts(solver, signs, _FIRST_TRIES, effort)


def _orientation(solver: Solver, signs: np.ndarray, warm: np.ndarray | None, effort: Effort) -> Attempts:
    """The more signs are fixed, the more a refutation costs, and the more it saves."""
    seconds = float(np.interp(np.count_nonzero(signs), *_ORIENTATION_SECONDS)) * 8**effort.level
    leaf, spent = orientation_leaf(solver.network, solver.points, signs, seconds, effort.rng)
    effort.spent += solver.prices.steps(spent) if spent else 0
    if leaf:
        yield solver.refute(signs, [leaf], effort)


def _identities(solver: Solver, signs: np.ndarray, warm: np.ndarray | None, effort: Effort) -> Attempts:
    """Drop runs of fixed points, then single ones, while the rest still resist. Then seek an identity."""
    from shatter.search.refute.identities import propose_identities

    rows = effort.rng.permutation(np.flatnonzero(signs)).tolist()
    run = len(rows) // 16 + 1
    while run:
        for dropped in [rows[n : n + run] for n in range(0, len(rows), run)]:
            kept = [row for row in rows if row not in dropped]
            fewer = np.zeros_like(signs)
            fewer[kept] = signs[kept]
            if solver.fitter.realise(fewer, _FIRST_TRIES << effort.level, effort) is None:
                rows = kept
        run //= 2
    if rows:
        found = propose_identities(solver.network, solver.points, signs, sorted(rows), solver.prices, effort)
        yield solver.refute(signs, found, effort)


def _subdivision(solver: Solver, signs: np.ndarray, warm: np.ndarray | None, effort: Effort) -> Attempts:
    if signs.any() and suits_subdivision(solver.network, solver.points):
        seconds = _SUBDIVISION_SECONDS * 8**effort.level
        leaf, spent = subdivision_leaf(solver.network, solver.points, signs, seconds)
        effort.spent += solver.prices.steps(spent)
        yield solver.refute(signs, [leaf], effort) if leaf else None


def _many_restarts(solver: Solver, signs: np.ndarray, warm: np.ndarray | None, effort: Effort) -> Attempts:
    yield _by_restarts(solver, signs, _MORE_TRIES * 8**effort.level, effort)


STRATEGIES: tuple[Strategy, ...] = (
    _square,
    _near_dependence,
    _warm_start,
    _parity,
    _span,
    _few_restarts,
    _span_below,
    _orientation,
    _identities,
    _subdivision,
    _many_restarts,
)


WHEN_COUNTING = (_span, *(strategy for strategy in STRATEGIES if strategy is not _span))
"""A count goes on past refutations, so many nodes have one. A span then saves the solver's failures."""


def solve(
    solver: Solver, signs: np.ndarray, warm: np.ndarray | None, effort: Effort, counting: bool = False
) -> Solution | None:
    """A leaf at or below the node with these fixed signs, or None if every strategy fails."""
    strategies = WHEN_COUNTING if counting else STRATEGIES
    attempts = (each for strategy in strategies for each in strategy(solver, signs, warm, effort))
    return next((solution for solution in attempts if solution or effort.stop.due()), None)
