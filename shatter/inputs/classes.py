"""Questions about many classes, put as questions about signs.

The network gets a last mode with a score for each class, and predicts the class with the highest. An input X
gets the class y, with no tie, exactly if X ⊗ (e_y − e_z) is positive for each other class z. So for given
labels, those points and the pattern of all + are the same question.

If the points X ⊗ (e_y − e_0) for y ≥ 1 are shattered, every labelling is fitted: make the label's point
positive and the others negative. That is sufficient and not necessary, so refuting them refutes nothing.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shatter.checker.dense import blocks_of
from shatter.inputs.raw_data import DataPoints
from shatter.model.doubles import signed_bits
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import Points, require_room, row_width
from shatter.networks.constraints import core_number
from shatter.networks.variants import middle_core, with_classes, without_classes
from shatter.runtime.options import spelt


class Classes(NamedTuple):
    """The `number` of classes, whose mode lies on this `core`, or by default on a middle one."""

    number: int
    core: int | None = None

    @staticmethod
    def of(classes: int | None, label_core: int | None) -> "Classes | None":
        """From a user's arguments."""
        if classes is None and label_core is not None:
            raise InputError(f"{spelt('label_core')} needs the number of classes, {spelt('classes')}")
        return None if classes is None else Classes(int(classes), label_core)

    def on(self, network: Network) -> Network:
        """The network with the mode of classes."""
        core = middle_core(network) if self.core is None else core_number(network, self.core)
        return with_classes(network, self.number, core)

    def inputs_of(self, rows: tuple[int, ...]) -> tuple[int, ...]:
        """The inputs that these rows of the `differences` were made from."""
        return tuple(dict.fromkeys(row // (self.number - 1) for row in rows))

    def pattern(self, labels: np.ndarray) -> np.ndarray:
        """The signs, on the `differences` for every labelling, that give the inputs these classes."""
        return np.where(labels[:, None] == np.arange(1, self.number), 1, -1).astype(np.int8).ravel()

    def differences(self, inputs: Points | None, labels: np.ndarray | None = None) -> Points:
        """For each input in turn, one point for each class but one: for these labels, or for every labelling.
        Entries become products of unit vectors."""
        if inputs is None or inputs.has_thresholds:
            raise InputError(f"{spelt('classes')} needs points, with no thresholds")
        others = self.number - 1
        count = len(inputs) * others
        kind = "dense" if inputs.kind == "dense" else "factors"
        shape = (*inputs.shape, self.number)
        require_room(count, row_width(kind, shape), inputs.numbers.dtype != object)

        rows, other = np.divmod(np.arange(count), others)
        if labels is None:
            winners, losers = other + 1, np.zeros(count, int)
        else:
            winners, losers = labels[rows], other + (other >= labels[rows])
        given = np.hstack(blocks_of(inputs, inputs.numbers))[rows]
        vectors = np.zeros((count, self.number), np.int64)
        vectors[np.arange(count), winners] = 1
        vectors[np.arange(count), losers] = -1
        vectors = vectors.astype(given.dtype)
        if kind == "dense":
            numbers = (given[:, :, None] * vectors[:, None, :]).reshape(count, -1)
        else:
            numbers = np.hstack([given, vectors])
        if isinstance(inputs, DataPoints):
            cells = inputs.cells[rows]
            return replace(
                inputs, shape=shape, numbers=numbers, thresholds=(0,) * count, cells=cells, labelled=True
            )
        return Points(kind, shape, numbers, (0,) * count)


def _in_units(entries: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """1 at each entry that is the `unit`, −1 at each that is its negative, and 0 elsewhere."""
    return (entries == unit).astype(int) - (entries == -unit)


def _class_vectors(points: Points, signs: np.ndarray, classes: int) -> np.ndarray | None:
    """If each run of classes − 1 points, times their signs, is X ⊗ v for one input X: the vectors v.

    They may hold only −1, 0 and 1. Doubles are compared by their bits, since a process may take the least
    ones for zero.
    """
    numbers = signed_bits(points.numbers) if points.in_doubles else points.numbers
    numbers = numbers.reshape(*signs.shape, -1)
    if points.kind == "factors":
        inputs, entries = np.split(numbers, [-classes], axis=2)
        one = signed_bits(np.ones(1)) if points.in_doubles else np.ones(1, int)
        vectors = _in_units(entries, one)
        is_product = (inputs == inputs[:, :1]).all() and (entries == one * vectors).all()
        return vectors * signs[:, :, None] if is_product else None
    if classes == 2:
        return None  # A dense X ⊗ (e_0 − e_1) is also −X ⊗ (e_1 − e_0), so neither input nor label is known.
    tensors = (numbers * signs[:, :, None]).reshape(*signs.shape, -1, classes)
    runs = np.arange(len(tensors))
    # Only the label's slice is filled in every point of a run. It is X, and one entry of X gives v.
    inputs = tensors[runs, 0, :, (tensors != 0).sum(axis=(1, 2)).argmax(axis=1)]
    first = (inputs != 0).argmax(axis=1)
    vectors = _in_units(tensors[runs, :, first], inputs[runs, first, None, None])
    return vectors if (tensors == inputs[:, None, :, None] * vectors[:, :, None]).all() else None


def labels_behind(network: Network, points: Points, pattern: np.ndarray) -> np.ndarray | None:
    """The inputs' labels, if giving the points this pattern means exactly that each input gets its label.

    The points, times their signs, must come in runs X ⊗ (e_y − e_z), with one z for each class but y.
    """
    classes = network.shape[-1]
    if points.kind == "indices" or points.has_thresholds or classes < 2 or len(points) % (classes - 1):
        return None
    if not without_classes(network):
        return None
    vectors = _class_vectors(points, pattern.reshape(-1, classes - 1).astype(int), classes)
    if vectors is None:
        return None
    labels = (vectors[:, 0] == 1).argmax(axis=1)
    is_label = labels[:, None] == np.arange(classes)
    label_wins = ((vectors == 1) == is_label[:, None]).all()
    others_lose_once = ((vectors == -1).sum(axis=1) == ~is_label).all()
    are_pairs = ((vectors != 0).sum(axis=2) == 2).all()
    return labels if label_wins and others_lose_once and are_pairs else None
