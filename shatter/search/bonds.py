"""The search for the smallest bond: `decide` at one bond after another, closing in from both sides."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from shatter.checker.conclusion import Conclusion
from shatter.inputs.classes import Classes
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.networks.constraints import Constraints
from shatter.networks.families import Family
from shatter.search.decide import METHODS, Method, decide
from shatter.search.factorising import is_sign_matrix
from shatter.search.methods import is_past_training
from shatter.search.obstacle import Obstacle
from shatter.search.question import Goal, Question, Run
from shatter.search.rounding.surviving import surviving

_SECONDS = 4.0  # modelled, for one method at one bond
_LIKELY_BONDS = (2, 4)
_FEW_POINTS = 40  # among which a slow method may find a refutation, however many they are for the network
_QUICK_PRODUCTS = 3 * 10**5  # in checking a sign matrix at the rank of its shorter side


@dataclass(frozen=True, eq=False)
class BondQuestion:
    """At which bonds does the `family` shatter `points`, or give them the signs in `pattern` if there is one?

    At bond r every bond of the family has size r, and the `constraints` hold. Padding the cores with zeros
    shows that a larger bond gives all the tensors of a smaller one. So a proof holds for all larger bonds,
    and a refutation for all smaller.
    If repeats were left out, `rows` has the place of each point among those that were given.
    With `classes`, the network has their mode, and the points are their `differences`.
    """

    family: Family
    points: Points
    pattern: np.ndarray | None
    constraints: Constraints = field(default_factory=Constraints)
    rows: tuple[int, ...] = ()
    classes: Classes | None = None

    @property
    def is_only_sufficient(self) -> bool:
        """Whether it stands for every labelling with many classes, so that no refutation counts."""
        return self.classes is not None and self.pattern is None

    def without_repeats(self) -> "BondQuestion":
        """The same question with each labelled point once, since a repeat would defeat the rank rule."""
        if self.pattern is None:
            return self
        question = self.at(1)
        distinct = question.on_rows(question.distinct_rows)
        if distinct is question:
            return self
        rows = tuple(question.distinct_rows.tolist())
        return replace(self, points=distinct.points, pattern=distinct.pattern, rows=rows)

    @property
    def words(self) -> str:
        """The family at any bond, with its constraints."""
        classes = f", {self.classes.number} classes" if self.classes else ""
        return self.family.without_ranks + self.constraints.words() + classes

    def network(self, bond: int) -> Network:
        network = self.constraints.on(replace(self.family, ranks=(bond,) * len(self.family.ranks)).network)
        return self.classes.on(network) if self.classes else network

    def at(self, bond: int) -> Question:
        goal: Goal = "shatter" if self.pattern is None else "realise"
        return Question.of(goal, self.network(bond), self.points, self.pattern)

    def bond_of(self, network: Network) -> int | None:
        """The bond at which the family is this network, if there is one."""
        sizes = zip(network.sizes, self.network(1).sizes, self.network(2).sizes)
        bond = next((size for size, narrow, wide in sizes if narrow != wide), 1)
        return bond if network == self.network(bond) else None


class BondSearch:
    """What is known so far. `below` refutes the bond `lower` − 1, and `above` proves the bond `upper`.

    No bond past `ceiling` is tried. `first_with_dim(n)` is the least bond at which dim may reach n.
    `improved` is called whenever an end has moved. The run's `progress` gets the share of the bonds that are
    settled. `obstacle` is set once an answer was withdrawn for rounding. `last_sought` says in words what
    the latest method was looking for, unless it found that.
    """

    def __init__(
        self,
        question: BondQuestion,
        run: Run,
        ceiling: int,
        first_with_dim: Callable[[float], int],
        improved: Callable[["BondSearch"], object],
    ) -> None:
        self.question = question
        self.lower = 1
        self.upper: int | None = None
        self.below: Conclusion | None = None
        self.above: Conclusion | None = None
        self.no_bond_will_do = False
        self.obstacle: Obstacle | None = None
        self.last_sought = ""
        self._ceiling = ceiling
        self._first_with_dim = first_with_dim
        self._improved = improved
        self._progress = run.progress
        # Starting workers would take much of the time that one bond has by default.
        self._run = replace(run, seconds=_SECONDS, progress=None, jobs=run.jobs if run.budget else 1)
        self._futile = 0  # the last bond at which a question that is only sufficient was refuted
        self._asked: dict[int, Question] = {}
        self._tried: set[tuple[str, int]] = set()

    @property
    def _top(self) -> int:
        """The open bonds run from `lower` to just under this."""
        if self._run.stop.due() or self.no_bond_will_do:
            return 0
        return self._ceiling + 1 if self.upper is None else min(self.upper, self._ceiling + 1)

    @property
    def has_stalled(self) -> bool:
        """Whether more effort is unlikely to fit the bond just below `upper`."""
        asked = self._asked.get((self.upper or 0) - 1)
        return asked is not None and is_past_training(asked)

    def _sought(self, method: Method, bond: int) -> str:
        proof = "a proof of shattering" if self.question.pattern is None else "a fit"
        sought = [f"{proof} at bond {bond}"] if method.proves else []
        if method.refutes:
            sought.append(f"a proof that bond {bond} is too small")
        return ", or ".join(sought)

    def take(self, bond: int, found: Conclusion, is_refuted: bool) -> None:
        """Move an end to a bond at which the question is settled."""
        if is_refuted:
            self.lower = bond + 1
            self.below = found
            self.no_bond_will_do = found.refutes_every_bond(self.question.pattern)
        else:
            self.upper = bond
            self.above = found
        self._asked = {
            r: asked for r, asked in self._asked.items() if self.lower <= r < (self.upper or math.inf)
        }

    def resume(self, found: Conclusion, is_refuted: bool) -> None:
        """As `take`, for a checked certificate from an earlier run, which may not have been on raw data."""
        bond = self.question.bond_of(found.network) or 1
        if surviving(self.question.at(bond), self._run, found).obstacle is None:
            self.take(bond, found, is_refuted)

    def _try(self, method: Method, bond: int) -> None:
        """Unless the bond is settled, or has had this method."""
        if not max(self.lower, self._futile + 1) <= bond < self._top or (method.name, bond) in self._tried:
            return
        self._tried.add((method.name, bond))
        if bond not in self._asked:
            self._asked[bond] = self.question.at(bond)
        question = self._asked[bond]
        self.last_sought = self._sought(method, bond)
        found = decide(question, self._run, [method])
        if found.verdict == "refuted" and self.question.is_only_sufficient:
            self._futile = max(self._futile, self._ceiling if found.refutes_every_bond() else bond)
        elif found.obstacle is None:
            self.take(bond, found, found.verdict == "refuted")
            self.last_sought = ""
            self._improved(self)
        elif found.is_rounded and question.withdrawn is not None:
            self.obstacle = found.obstacle
            # Wider bonds would only give the doubles the same answer again.
            withdrawn = question.withdrawn
            if withdrawn.verdict != "refuted" or withdrawn.refutes_every_bond(question.pattern):
                self._ceiling = bond
        if self._progress:
            self._progress(1 - max(0, self._top - self.lower) / self._ceiling)

    def _climb(self, method: Method) -> None:
        """Raise the lower end, one bond at a time, for as long as the method refutes."""
        bond = 0
        while bond < self.lower:
            bond = self.lower
            self._try(method, bond)

    def _descend(self, method: Method) -> None:
        """Lower the upper end, one bond at a time, for as long as the method proves."""
        bond = None
        while self.upper and bond in (None, self.upper):
            bond = self.upper - 1
            self._try(method, bond)

    def _bisect(self, method: Method, start: int) -> None:
        """Seek the first bond from `start` that the method proves. Small bonds are cheaper, so the steps up
        from there are short at first."""
        first = failed = max(start, self.lower) - 1
        while failed + 1 < self._top:
            bond = min(failed + 1 + (failed - first) // 2, (failed + self._top + 1) // 2)
            self._try(method, bond)
            if bond != self._top:
                failed = bond

    def _first_guesses(self, methods: list[Method]) -> None:
        """A sign matrix fits the rank of its shorter side, and real labels mostly fit a very small bond."""
        quick = [method for method in methods if not method.slow]
        points = self.question.points
        if is_sign_matrix(self.question.network(1), points):
            if self._ceiling * len(points) <= _QUICK_PRODUCTS:
                self._try(next(method for method in quick if method.name == "completion"), self._ceiling)
            return
        for bond in _LIKELY_BONDS:
            for method in quick:
                if bond >= self._first_with_dim(method.dim_needed(len(points))):
                    self._try(method, bond)

    def narrow(self) -> None:
        """Give each method its turn at all the bonds. The quick ones come first, so that a stop leaves a
        useful interval."""
        k = len(self.question.points)
        goal = self.question.at(1).goal
        methods = [method for method in METHODS if goal in method.goals]
        if goal == "realise":
            self._first_guesses(methods)
        for method in methods:
            if self._top <= self.lower:
                return
            start = self._first_with_dim(method.dim_needed(k))
            if method.proves and method.from_above:
                self._descend(method)
            elif method.proves:
                self._bisect(method, start)
            if method.refutes and (start <= self.lower or k <= _FEW_POINTS):
                self._climb(method)
