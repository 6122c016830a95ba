"""The rank rule: points that are zero at θ, with independent gradients there, take any signs nearby."""

from dataclasses import dataclass

import numpy as np

from shatter.checker import fields
from shatter.checker.dense import BlockPlan, DensePlan, blocks_of, plan_for, plan_kind
from shatter.checker.evaluator import Evaluator
from shatter.checker.modular_rank import Pivots, block_pivots, jacobian_pivots
from shatter.checker.residues import PRIME, PointResidues, is_usable, residues_of
from shatter.checker.rules.leaf import Realising, free_points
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
    `prime`.

    If the Jacobian is block triangular modulo the prime, `row_blocks` has a block's number for each free
    point and `column_blocks` for each column. Then only the diagonal blocks are eliminated.
    """

    theta: Vector
    columns: tuple[int, ...]
    prime: int
    denominator: int = 1
    row_blocks: tuple[int, ...] | None = None
    column_blocks: tuple[int, ...] | None = None

    keys = {
        "denominator": fields.integer,
        "prime": fields.integer,
        "theta": fields.vector,
        "columns": fields.integers,
        "row_blocks": fields.integers,
        "column_blocks": fields.integers,
    }
    optional = ("row_blocks", "column_blocks")
    since = 2
    keys_since = dict.fromkeys(optional, 3)
    needs_plain = False

    def has_zero_tensor(self, network: Network) -> bool:
        """Whether one of two tests, which need no long numbers, shows that W(θ) = 0."""
        return _cancels_in_pairs(network, self.theta) or _has_no_terms(network, self.theta)

    def gives_zeros(self, evaluator: Evaluator) -> bool:
        """Whether ⟨W(θ), X_i⟩ = 0 on every point."""
        return self.has_zero_tensor(evaluator.network) or not evaluator.values(self.theta).any()

    def _check_blocks(self, network: Network, free: int) -> None:
        if self.row_blocks is None and self.column_blocks is None:
            return
        if not network.is_plain:
            raise InvalidCertificate("a rank in blocks needs a network with no tied or constant cores")
        for numbers, count in ((self.row_blocks, free), (self.column_blocks, len(self.columns))):
            if numbers is None or len(numbers) != count:
                raise InvalidCertificate("a rank in blocks needs a block for each free point and each column")
            if not all(type(number) is int and 0 <= number < free for number in numbers):
                raise InvalidCertificate("a block's number must be from 0 to below that of the free points")

    def _check_all_but_rank(self, evaluator: Evaluator, signs: np.ndarray) -> None:
        network = evaluator.network
        columns = fields.array(self.columns)
        if type(self.prime) is not int or not is_usable(self.prime):
            raise InvalidCertificate(f"a rank's prime must be a prime from 5 to {PRIME:,}")
        fields.require_theta(self.theta, self.denominator, network.parameters)
        fields.require_vector(Vector(columns, columns), network.parameters, "columns")
        self._check_blocks(network, free_points(signs))
        # With no fixed point, the values fill a cone around 0, which passes any thresholds. Otherwise it is
        # F itself that must vanish: the two tests do not mix.
        if signs.any() or not self.gives_zeros(evaluator):
            wrong = evaluator.signs(self.theta, self.denominator) != signs
            if wrong.any():
                point = int(np.argmax(wrong))
                wanted = "have its fixed sign" if signs[point] else "vanish"
                raise InvalidCertificate(f"at the rank's theta, point {point} does not {wanted}")

    def pivots(self, evaluator: Evaluator, free: np.ndarray) -> Pivots:
        """Those of the rows `free` of the Jacobian. Its denominator is left out, which scales every row."""
        network = evaluator.network
        points = evaluator.points
        columns = np.array(self.columns, np.int64)
        theta = residues_of(self.theta.values, self.prime)
        numbers = PointResidues(points, self.prime)
        if self.row_blocks is None:
            return jacobian_pivots(
                plan_for(network, points, self.theta, columns),
                theta,
                lambda part: blocks_of(points, numbers.as_written(free[part])),
                len(free),
                self.prime,
            )
        return block_pivots(
            BlockPlan(network, plan_kind(points), self.theta.at, columns),
            theta,
            lambda rows: blocks_of(points, numbers.scaled(free[rows])),
            np.array(self.row_blocks, np.int64),
            np.array(self.column_blocks, np.int64),
            self.prime,
        )

    def check(self, evaluator: Evaluator, signs: np.ndarray) -> None:
        # A search checks its proposal to learn the rank, and the tree that takes the leaf checks it again.
        case = self, signs.tobytes()
        if evaluator.memo.get(Rank) == case:
            return
        with stage(0, 0.05):
            self._check_all_but_rank(evaluator, signs)
        free = np.flatnonzero(signs == 0)
        with stage(0.05, 1):
            rank = len(self.pivots(evaluator, free).rows) if len(free) else 0
        if rank < len(free):
            raise RankTooLow(rank, len(free))
        evaluator.memo[Rank] = case
