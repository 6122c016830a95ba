"""The rank rule: points that are zero at θ, with independent gradients there, take any signs nearby."""

from dataclasses import dataclass

import numpy as np

from shatter.checker import fields
from shatter.checker.dense import DensePlan, blocks_of, plan_for
from shatter.checker.evaluator import Evaluator
from shatter.checker.modular_rank import Pivots, jacobian_pivots
from shatter.checker.residues import PRIME, is_usable, point_residues, residues_of
from shatter.checker.rules.leaf import Realising
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network
from shatter.model.polling import poll, stage
from shatter.model.vector import Vector


class RankTooLow(InvalidCertificate):
    """The free points' rows of the Jacobian are dependent modulo the prime. They have this `rank`."""

    def __init__(self, rank: int, free: int) -> None:
        super().__init__(f"the Jacobian has rank {rank:,} modulo the prime, on {free:,} free points")
        self.rank = rank


def _has_no_terms(network: Network, theta: Vector) -> bool:
    """Whether each product in each entry of W has a factor that is zero. Only truth values are contracted."""
    plan = DensePlan(network, "indices", theta.at, theta.at[:0])
    cores = plan.cores(theta.values != 0, lambda whole, _: whole != 0)
    everywhere = [np.ones((1, size), bool) for size in network.shape]
    return not plan.linearise(cores, everywhere, np.matmul, np.zeros((1, 0))).any()


def _cancels_in_pairs(network: Network, theta: Vector) -> bool:
    """Whether, on the bond that joins all the cores, the term at each even value is minus that at the next.

    It is, if exchanging those values negates an odd number of the cores and leaves the others as they are.
    The last value of a bond of odd size has no partner, so every core must be zero there.
    """
    if (bond := network.spine) is None:
        return False
    sign = 1
    layout = network.layout
    theta = Vector(layout.extended_positions(theta.at), layout.extended(theta.values))
    for core in range(len(network.cores)):
        part, coordinates = layout.entries(core, theta.at)
        poll()
        values = theta.values[part].astype(object)
        is_odd = coordinates[bond] % 2 == 1
        # The entries at the odd values, moved to the even ones, must be the entries there, in the same order.
        coordinates[bond] = coordinates[bond] - is_odd
        if not all(np.array_equal(x[is_odd], x[~is_odd]) for x in coordinates.values()):
            return False
        if not np.array_equal(values[is_odd], values[~is_odd]):
            if not np.array_equal(values[is_odd], -values[~is_odd]):
                return False
            sign = -sign
    return sign < 0


@dataclass(frozen=True, eq=False)
class Rank(Realising):
    """θ times `denominator`, and the increasing `columns` of the Jacobian that have full rank modulo
    `prime`."""

    theta: Vector
    columns: tuple[int, ...]
    prime: int
    denominator: int = 1

    nouns = ("rank", "ranks")
    keys = {
        "denominator": fields.integer,
        "prime": fields.integer,
        "theta": fields.vector,
        "columns": fields.integers,
    }
    since = 2
    needs_plain = False

    def has_zero_tensor(self, network: Network) -> bool:
        """Whether one of two tests, which need no long numbers, shows that W(θ) = 0."""
        return _cancels_in_pairs(network, self.theta) or _has_no_terms(network, self.theta)

    def gives_zeros(self, evaluator: Evaluator) -> bool:
        """Whether ⟨W(θ), X_i⟩ = 0 on every point."""
        return self.has_zero_tensor(evaluator.network) or not evaluator.values(self.theta).any()

    def _plan(self, evaluator: Evaluator, signs: np.ndarray) -> DensePlan:
        """Check all but the rank, and return the plan for that."""
        network = evaluator.network
        columns = fields.array(self.columns)
        if type(self.denominator) is not int or self.denominator < 1:
            raise InvalidCertificate("a rank's denominator must be an integer of at least 1")
        if type(self.prime) is not int or not is_usable(self.prime):
            raise InvalidCertificate(f"a rank's prime must be a prime from 5 to {PRIME:,}")
        fields.require_vector(self.theta, network.parameters, "theta")
        fields.require_vector(Vector(columns, columns), network.parameters, "columns")
        # With no fixed point, the values fill a cone around 0, which passes any thresholds. Otherwise it is
        # F itself that must vanish: the two tests do not mix.
        if signs.any() or not self.gives_zeros(evaluator):
            wrong = evaluator.signs(self.theta, self.denominator) != signs
            if wrong.any():
                point = int(np.argmax(wrong))
                wanted = "have its fixed sign" if signs[point] else "vanish"
                raise InvalidCertificate(f"at the rank's theta, point {point} does not {wanted}")
        return plan_for(network, evaluator.points, self.theta, columns)

    def pivots(self, evaluator: Evaluator, plan: DensePlan, free: np.ndarray) -> Pivots:
        """Those of the rows `free` of the Jacobian. Its denominator is left out, which scales every row."""
        points = evaluator.points
        theta = residues_of(self.theta.values, self.prime)
        numbers = point_residues(points, self.prime)
        return jacobian_pivots(
            plan, theta, lambda part: blocks_of(points, numbers[free[part]]), len(free), self.prime
        )

    def check(self, evaluator: Evaluator, signs: np.ndarray) -> None:
        # A search checks its proposal to learn the rank, and the tree that takes the leaf checks it again.
        case = self, signs.tobytes()
        if evaluator.memo.get(Rank) == case:
            return
        with stage(0, 0.05):
            plan = self._plan(evaluator, signs)
        free = np.flatnonzero(signs == 0)
        with stage(0.05, 1):
            rank = len(self.pivots(evaluator, plan, free).rows) if len(free) else 0
        if rank < len(free):
            raise RankTooLow(rank, len(free))
        evaluator.memo[Rank] = case
