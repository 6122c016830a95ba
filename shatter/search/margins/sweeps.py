"""Widening the margin, core after core.

With the other cores held, the values are linear in an untied core and ‖W‖² is a quadratic form, so that
core's best entries solve a quadratic programme. For a tied block the programme holds to first order, and
its step is damped. A non-negative core is moved within its bounds, and not through its square roots.

Hard constraints would jam the sweeps at a corner that no one core can leave. So points may fall short of the
margin that is aimed at, at a quadratic price, and that *slack* is withdrawn by stages. The same steps mend
cores that give some points the wrong sign.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse

from shatter.inputs.core_values import Scaled
from shatter.model.blas import one_thread
from shatter.model.contraction import POINT
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.networks.graph import holders
from shatter.networks.variants import unsquared
from shatter.numerics.conversion import exponent_of
from shatter.numerics.environments import aligned, contracted
from shatter.numerics.lapack import Doubles
from shatter.runtime.stopping import Stop
from shatter.search.margins.model import Labelled, Model, require_sweepable
from shatter.search.margins.programme import DENSE_VARIABLES, Programme

_SLACKS = (0.9, 0.8, 0.5, 0.2, 0.03)  # in each stage, the share of the aim that the worst point may lack
STEPS = 300  # in all, rounded up to whole sweeps for each stage
_STALLED = 1e-3  # log₂ of what a sweep must gain for its stage to go on
_RIDGE = 1e-10  # of a mean eigenvalue: it keeps a core still in the directions that leave W as it is
_THRESHOLD_WEIGHT = 0.1  # the price of scaling the thresholds against W, beside that of changing W
_HALVINGS = 6


def _untied_bonds(network: Network) -> dict[int, list[int]]:
    """The bonds that join only free and untied cores, each with those cores."""
    untied = set(network.layout.untied_cores)
    bonds = {index: cores for index, cores in holders(network).items() if index not in network.modes}
    return {bond: cores for bond, cores in bonds.items() if len(cores) > 1 and untied >= set(cores)}


def _awakened(network: Network, theta: Doubles) -> Doubles:
    """Cores from a narrower network leave some values of a bond unused, and no one core could bring them in.
    So those slices get noise on all the bond's cores but one, which leaves W as it is."""
    theta = theta.copy()
    rng = np.random.default_rng(0)
    unused = []
    for bond, cores in _untied_bonds(network).items():
        views = [np.moveaxis(network.layout.core(theta, c), network.cores[c].index(bond), 0) for c in cores]
        unused.append((views, ~views[0].reshape(network.sizes[bond], -1).any(axis=1)))
    for (_, *others), values in unused:
        for view in others:
            view[values] = view[0] + np.abs(view).max() / 4 * rng.random(view[values].shape)
    for (first, *_), values in unused:
        first[values] = 0.0
    return theta


class _Sweeper:
    """Steps that lower λ ‖W‖² + Σ (1 − m_i)₊², where ‖W‖ is 1 before the step, and the m_i are the margins
    times ‖W‖, in units of 2^`aim`. While it `is_gentle`, the change in W is kept small in place of W."""

    def __init__(self, model: Model, is_nonnegative: bool) -> None:
        self.model = model
        self.is_nonnegative = is_nonnegative
        self.log_norm = model.log_norm()
        self.sides, self.sizes = model.margins(self.log_norm)
        self.aim = self.least + 1 if self.least > -math.inf else float(np.median(self.sizes)) - 4
        self.weight = 0.25
        self.is_gentle = False
        self.damping: dict[int, float] = {}
        self.facing: dict[int, int] = {}  # the bond towards which a core is orthonormal
        self.bonds = {} if is_nonnegative else _untied_bonds(model.network)

    @property
    def least(self) -> float:
        """log₂ of the margin; −∞ if some sign is wrong."""
        return float(self.sizes.min()) if (self.sides > 0).all() else -math.inf

    def _centre_on(self, core: int) -> None:
        """Make the core's neighbours orthonormal towards it. W stays, and the form of ‖W‖² is simple."""
        model = self.model
        network = model.network
        self.facing.pop(core, None)
        for axis, bond in enumerate(network.cores[core]):
            if len(self.bonds.get(bond, ())) != 2:
                continue
            other = sum(self.bonds[bond]) - core
            if self.facing.get(other) == bond:
                continue
            self.facing[other] = bond
            place = network.cores[other].index(bond)
            theirs = np.moveaxis(network.layout.core(model.theta, other), place, -1)
            basis, factor = np.linalg.qr(theirs.reshape(-1, network.sizes[bond]))
            missing = network.sizes[bond] - len(factor)
            basis = np.pad(basis, [(0, 0), (0, missing)]).reshape(theirs.shape)
            factor = np.pad(factor, [(0, missing), (0, 0)])
            own = np.tensordot(factor, network.layout.core(model.theta, core), (1, axis))
            # The sizes of a whole chain would otherwise gather in one core, and overflow.
            shift = exponent_of(own)
            model.scale += shift
            self.log_norm -= shift
            model.set_block([other], np.moveaxis(basis, -1, place).ravel())
            model.set_block([core], np.ldexp(np.moveaxis(own, 0, axis), -shift).ravel())

    def _centre_if_safe(self, core: int) -> None:
        """On a long chain the values may lie in parts of the cores so small that a new basis would lose them.
        Then the old one stays, and so do all the others."""
        model = self.model
        theta, scale, log_norm = model.theta.copy(), model.scale, self.log_norm
        self._centre_on(core)
        if np.allclose(model.margins(self.log_norm)[1], self.sizes, 0.0, _STALLED):
            return
        self.model = Model(model.network, model.labelled, theta, scale)
        self.log_norm = log_norm
        self.bonds = {}

    def _linearised(self, core: int) -> tuple[Any, Any]:
        """The derivatives of the m_i by the core's entries, and the quadratic form of ‖W‖² in them."""
        model = self.model
        network = model.network
        k = len(self.sides)
        legs = [index for index in network.cores[core] if network.sizes[index] > 1]
        modes = [index for index in legs if index in network.modes]
        bonds = [index for index in legs if index not in network.modes]

        def shape(indices: list[int]) -> list[int]:
            return [network.sizes[index] for index in indices]

        # The core's entries, with a row for each value of its modes.
        n = network.layout.sizes[core]
        places = np.arange(n).reshape(shape(legs)).transpose([legs.index(index) for index in modes + bonds])
        places = places.reshape(math.prod(shape(modes)), -1)
        width = places.shape[1]

        (around,), exponent = model.square.around(core)
        form = aligned(around, [*modes, *bonds, *map(model.copy_of, bonds)], shape(modes + bonds + bonds))
        pairs = np.repeat(places, width, axis=1).ravel(), np.tile(places, width).ravel()
        metric = scipy.sparse.csr_array((form.ravel() * np.exp2(exponent - 2 * self.log_norm), pairs), (n, n))

        (around,), exponent = model.values.around(core)
        factors = model.labelled.signs * np.exp2(model.parts(self.log_norm)[0] + exponent - self.aim)
        if not model.inputs.chosen:
            slopes = contracted([around, *model.inputs.vectors[core]], {POINT, *legs})
            return aligned(slopes, [POINT, *legs], [k, *shape(legs)]).reshape(k, n) * factors[:, None], metric
        entries = aligned(around, [POINT, *bonds], [k, *shape(bonds)]).reshape(k, width) * factors[:, None]
        slices = np.zeros(k, int)
        for mode in modes:
            slices = slices * network.sizes[mode] + model.inputs.chosen[mode]
        layout = entries.ravel(), places[slices].ravel(), width * np.arange(k + 1)
        return scipy.sparse.csr_array(layout, (k, n)), metric

    def _programme(self, cores: tuple[int, ...], entries: Doubles, needs: Doubles) -> Programme | None:
        """With thresholds, one more variable scales them."""
        labelled = self.model.labelled
        rows, form = self._linearised(cores[0])
        for core in cores[1:]:
            more_rows, more_form = self._linearised(core)
            rows, form = rows + more_rows, form + more_form
        gradient = np.zeros(len(entries)) if self.is_gentle else form @ entries
        # By Cauchy and Schwarz, the damping that a tied block starts with bounds the square of W's change.
        metric = self.damping.setdefault(cores[0], len(cores)) * form
        metric.setdiag(metric.diagonal() + _RIDGE * metric.diagonal().mean())
        floor = -entries if self.is_nonnegative else None
        is_dense = len(entries) <= DENSE_VARIABLES
        if not is_dense:
            rows = scipy.sparse.csr_array(rows)
        elif scipy.sparse.issparse(rows):
            rows = rows.toarray()
        if labelled.points.has_thresholds:
            sizes = np.exp2(self.model.parts(self.log_norm)[1] - self.aim)
            column = -(labelled.signs * np.sign(labelled.thresholds) * sizes)[:, None]
            rows = np.hstack([rows, column]) if is_dense else scipy.sparse.hstack([rows, column], "csr")
            metric = scipy.sparse.block_diag([metric, [[_THRESHOLD_WEIGHT]]], "csr")
            gradient = np.append(gradient, 0.0)
            floor = None if floor is None else np.append(floor, -1.0)
        if not (np.isfinite(rows.sum() + metric.sum() + needs.sum()) and metric.diagonal().min() > 0):
            return None
        return Programme(self.weight, metric.toarray() if is_dense else metric, gradient, rows, needs, floor)

    def _needs(self) -> Doubles:
        return 1 - self.sides * np.exp2(self.sizes - self.aim)

    def _move(self, cores: tuple[int, ...], entries: Doubles, step: Doubles, cost: float) -> bool:
        """Take the step, and keep it if it lowers the cost."""
        model = self.model
        moved = entries + step[: len(entries)]
        model.set_block(cores, np.maximum(moved, 0.0) if self.is_nonnegative else moved)
        scale = model.scale
        model.scale -= np.log2(1 + step[len(entries) :].sum())
        log_norm = model.log_norm()
        sides, sizes = model.margins(log_norm)
        growth = log_norm - self.log_norm
        slack = np.maximum(1 - sides * np.exp2(sizes + growth - self.aim), 0.0)
        if not self.weight * (1.0 if self.is_gentle else np.exp2(2 * growth)) + slack @ slack < cost:
            model.scale = scale
            return False
        self.log_norm, self.sides, self.sizes = log_norm, sides, sizes
        self.aim -= growth
        return True

    def step(self, cores: tuple[int, ...], slack: float) -> None:
        """Improve the block that these cores read. Then λ moves towards the value that leaves this slack."""
        if self.bonds:
            self._centre_if_safe(cores[0])
        entries = self.model.theta[self.model.network.layout.spans[cores[0]]].copy()
        needs = self._needs()
        programme = self._programme(cores, entries, needs)
        step = programme.solve() if programme else None
        if step is None:
            return
        cost = self.weight + float(np.square(np.maximum(needs, 0.0)).sum())
        for halvings in range(_HALVINGS):
            if self._move(cores, entries, step / 2**halvings, cost):
                break
        else:
            self.model.set_block(cores, entries)
        if len(cores) > 1:
            damping = self.damping[cores[0]]
            self.damping[cores[0]] = damping * 2**halvings if halvings else max(damping / 1.5, 1.0)
        change = np.clip(slack / max(self._needs().max(), 1e-9), 0.25, 2.0)
        self.weight = float(np.clip(self.weight * np.sqrt(change), 1e-4, len(needs) / 8))


def ever_wider(
    network: Network, points: Points, signs: np.ndarray, start: Scaled, stop: Stop, steps: int = STEPS
) -> Iterator[tuple[float, Scaled]]:
    """Cores that give the signs in doubles, each with log₂ of its margin, which is wider than the one before.

    The `start` may have wrong signs. Raises `LimitError` if the problem is too large.
    """
    require_sweepable(network, points)
    root = unsquared(network)
    theta, exponent = start
    with np.errstate(all="ignore"):
        theta = _awakened(root or network, theta**2 if root else theta)
        model = Model(root or network, Labelled(points, signs), theta, exponent)
        sweeper = _Sweeper(model, root is not None)
    blocks = [block.cores for block in model.network.layout.free]
    best = sweeper.least
    for stage, slack in enumerate(_SLACKS):
        # Cores that are nearly right are first mended with as little change as will do.
        sweeper.is_gentle = stage == 0 and best == -math.inf
        for _ in range(math.ceil(steps / len(_SLACKS) / len(blocks))):
            before = sweeper.aim, sweeper.least
            for cores in blocks:
                if stop.due():
                    return
                with np.errstate(all="ignore"), one_thread():
                    sweeper.step(cores, slack)
                if sweeper.least > best:
                    best = sweeper.least
                    whole, rest = divmod(model.scale, 1)
                    found = np.sqrt(model.theta) if root else model.theta
                    yield best, (found * 2 ** (rest / network.layout.degree), int(whole))
            blocks.reverse()
            if np.allclose(before, (sweeper.aim, sweeper.least), 0.0, _STALLED):
                break
