"""What the choice of a base point needs to know about the points, mode by mode."""

from typing import NamedTuple

import numpy as np

from shatter.model.arithmetic import chunks
from shatter.model.network import Network
from shatter.model.points import Points, rounded_numbers
from shatter.numerics import lapack
from shatter.numerics.lapack import Doubles

_SAMPLE = 500  # points
_WIDEST = 256  # of a mode that is worth whitening


class Mode(NamedTuple):
    """For the mode's vectors x, ⟨`steady`, x⟩ stays near 1, and x @ `spread` has independent entries of size
    at most about 1. None stands for the identity. `varying` points differ from the usual vector."""

    steady: Doubles
    spread: Doubles | None
    varying: int


def _whitened(vectors: Doubles) -> tuple[Doubles, Doubles]:
    """`steady` and `spread`, which take the user's units and offsets out of a mode."""
    units = np.abs(vectors).max(axis=0)
    units[units < 1e-12 * units.max()] = units.max()
    _, strengths, directions = lapack.svd(np.vstack([vectors / units, 1e-9 * np.eye(len(units))]))
    # A direction that the sample hardly has may still matter to other points, so it keeps its scale.
    spread = (directions / np.where(strengths < 1e-8, strengths[0], strengths)[:, None]).T / units[:, None]
    sizes = np.abs(vectors @ spread).max(axis=0)
    spread /= np.where(strengths < 1e-8, sizes[0], sizes)
    white = vectors @ spread
    steady = lapack.least_squares(white, np.ones(len(white)), 1e-6)
    if np.abs(white @ steady - 1).mean() > 0.5:
        steady = np.eye(len(steady))[0]
    levels = np.abs(white @ steady)
    return spread @ steady / np.exp(np.log(levels[levels > 1e-9 * levels.max()]).mean()), spread


def _sample(rows: Doubles) -> Doubles:
    return rows[:: 1 + len(rows) // _SAMPLE]


def _varying(points: Points, numbers: Doubles) -> list[int]:
    """For each mode. Any vector gives a valid count, and one that most points share is the median."""
    sample = _sample(numbers)
    usual = np.sort(sample, axis=0)[len(sample) // 2]
    counts = np.zeros(len(points.spans), int)
    for part in chunks(len(numbers), _SAMPLE):
        counts += points.over_blocks(np.logical_or, numbers[part] != usual).sum(axis=0)
    return counts.tolist()


def _mode(vectors: Doubles, varying: int) -> Mode:
    sample = np.array(_sample(vectors))
    if vectors.shape[1] <= _WIDEST and 1e-100 < np.abs(sample).max() < 1e100:
        return Mode(*_whitened(sample), varying)
    return Mode(np.ones(vectors.shape[1]), None, varying)


def describe_modes(network: Network, points: Points) -> dict[int, Mode]:
    """By the mode's index in the network."""
    if points.kind != "factors":
        return {
            mode: Mode(np.ones(size), None, len(points)) for mode, size in zip(network.output, network.shape)
        }
    numbers = rounded_numbers(points)
    spans = dict(zip(network.output, points.spans))
    modes = {
        mode: _mode(numbers[:, span], count)
        for (mode, span), count in zip(spans.items(), _varying(points, numbers))
    }
    # Tied cores need one basis for all their modes.
    for tied in ({network.output[mode] for mode in axis.modes} for axis in network.layout.mode_axes):
        if len(tied) > 1:
            pooled = np.vstack([numbers[:, spans[index]] for index in sorted(tied)])
            common = _mode(np.random.default_rng(0).permutation(pooled), 0)
            modes |= {index: common._replace(varying=modes[index].varying) for index in tied}
    if points.in_doubles:
        return modes
    # Rounding may have made different vectors equal.
    keys = points.distinct[1]
    counts = [int((keys[:, span] != keys[0, span]).any(axis=1).sum()) for span in points.spans]
    return {
        index: mode._replace(varying=mode.varying or count)
        for (index, mode), count in zip(modes.items(), counts)
    }
