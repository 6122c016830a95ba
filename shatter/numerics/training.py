"""Minibatch descent on the cross-entropy of ⟨W(θ), X⟩, for any network, on the search's tape.

A row of data is a flattened tensor (dense) or the modes' vectors one after another (product). A batch of
product inputs fills the tape's columns. Dense inputs need only one column, because the value is linear in X:
its derivative in X is W, and a whole batch's gradient is that of the single input Σ slope_i X_i.

With a label mode, the last, the rows leave that mode out and each class has a score. The same idea serves:
the value is linear in the label mode's vector, so its derivative there is all the scores, and with their
slopes for that vector its derivative in θ is the gradient. The cost hardly grows with the classes.
"""

import math
from dataclasses import dataclass

import numpy as np

from shatter.model.arithmetic import chunks
from shatter.model.errors import InputError
from shatter.model.limits import require_entries
from shatter.model.network import Network
from shatter.numerics.tape import Tape, forward, load_theta, reverse, tape_for
from shatter.runtime.arguments import whole_number
from shatter.runtime.kernels import relaxed_kernel
from shatter.runtime.stopping import Stop

_COLUMNS = 32
_PRODUCTS_PER_CALL = 10**8
_MEAN_DECAY, _SQUARE_DECAY = 0.9, 0.99

_Machine = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""The tape's steps; those from the first that reads the label mode; w; g; and room for the scores."""
_Data = tuple[np.ndarray, np.ndarray, np.ndarray]
"""All the rows, their targets, and the numbers of those to use."""


@dataclass(frozen=True, eq=False)
class Descent:
    """`rates` has a step size per parameter. With `adam` they fall linearly to 0; else it is plain SGD."""

    rates: np.ndarray
    epochs: int
    batch_size: int
    adam: bool

    def __post_init__(self) -> None:
        whole_number("the number of epochs", self.epochs)
        whole_number("the batch size", self.batch_size)


@relaxed_kernel
def _logistic(value: float, sign: float) -> tuple[float, float]:
    """ln(1 + exp(−sign·value)), and its derivative in the value."""
    margin = sign * value
    small = math.exp(-abs(margin))
    return math.log1p(small) + (abs(margin) - margin) / 2, -sign * (small if margin > 0 else 1.0) / (
        1 + small
    )


@relaxed_kernel
def _softmax(scores: np.ndarray, label: int) -> float:
    """−ln of the label's probability. The scores are replaced by its derivatives in them."""
    top, own, total = scores[0], scores[label], 0.0
    for score in scores:
        top = max(top, score)
    for c in range(len(scores)):
        scores[c] = math.exp(scores[c] - top)
        total += scores[c]
    for c in range(len(scores)):
        scores[c] = scores[c] / total - (c == label)
    return math.log(total) + top - own


@relaxed_kernel
def _load_rows(w: np.ndarray, first: int, rows: np.ndarray, chosen: np.ndarray) -> None:
    """One chosen row per column. Spare columns repeat rows, so that they too stay finite."""
    for column in range(w.shape[1]):
        row = rows[chosen[column % len(chosen)]]
        for slot in range(len(row)):
            w[first + slot, column] = row[slot]


@relaxed_kernel
def _product_gradient(machine: _Machine, data: _Data, gradient: np.ndarray) -> float:
    """With θ loaded: add the chosen samples' summed gradient to `gradient`, and return their summed loss."""
    steps, after_label, w, g, scores = machine
    rows, targets, chosen = data
    columns, label, total = w.shape[1], len(gradient) + rows.shape[1], 0.0
    for start in range(0, len(chosen), columns):
        part = chosen[start : start + columns]
        _load_rows(w, len(gradient), rows, part)
        forward(steps, w)
        for column in range(columns):
            g[-1, column] = column < len(part)
        if len(scores):
            reverse(after_label, w, g)
            for column in range(len(part)):
                for c in range(len(scores)):
                    scores[c] = g[label + c, column]
                total += _softmax(scores, int(targets[part[column]]))
                for c in range(len(scores)):
                    w[label + c, column] = scores[c]
            forward(after_label, w)
        else:
            for column in range(len(part)):
                loss, g[-1, column] = _logistic(w[-1, column], targets[part[column]])
                total += loss
        reverse(steps, w, g)
        for slot in range(len(gradient)):
            for column in range(columns):
                gradient[slot] += g[slot, column]
    return total


@relaxed_kernel
def _dense_gradient(machine: _Machine, data: _Data, gradient: np.ndarray) -> float:
    """As `_product_gradient`, in a workspace of one column."""
    steps, _, w, g, scores = machine
    rows, targets, chosen = data
    first, entries, classes, total = len(gradient), rows.shape[1], len(scores), 0.0
    mixture, weight = w.reshape(len(w))[first:], g.reshape(len(g))[first:]
    for entry in range(entries * max(classes, 1)):
        mixture[entry] = 0.0
    g[-1, 0] = 1.0
    forward(steps, w)
    reverse(steps, w, g)
    for sample in chosen:
        row, value = rows[sample], 0.0
        if classes:
            scores[:] = 0.0
            for entry in range(entries):
                for c in range(classes):
                    scores[c] += weight[entry * classes + c] * row[entry]
            total += _softmax(scores, int(targets[sample]))
            for entry in range(entries):
                for c in range(classes):
                    mixture[entry * classes + c] += scores[c] * row[entry]
        else:
            for entry in range(entries):
                value += weight[entry] * row[entry]
            loss, slope = _logistic(value, targets[sample])
            total += loss
            for entry in range(entries):
                mixture[entry] += slope * row[entry]
    forward(steps, w)
    reverse(steps, w, g)
    for slot in range(first):
        gradient[slot] += g[slot, 0]
    return total


@relaxed_kernel
def _adam_direction(gradient: np.ndarray, moments: np.ndarray, step: int) -> None:
    """Update the two running moments, and replace the gradient by their corrected ratio."""
    mean_scale, square_scale = 1 / (1 - _MEAN_DECAY ** (step + 1.0)), 1 / (1 - _SQUARE_DECAY ** (step + 1.0))
    mean, square = moments[0], moments[1]
    for slot in range(len(gradient)):
        mean[slot] += (1 - _MEAN_DECAY) * (gradient[slot] - mean[slot])
        square[slot] += (1 - _SQUARE_DECAY) * (gradient[slot] ** 2 - square[slot])
        gradient[slot] = mean_scale * mean[slot] / (math.sqrt(square_scale * square[slot]) + 1e-12)


@relaxed_kernel
def _descend(
    machine: _Machine,
    dense: bool,
    data: _Data,
    state: tuple[np.ndarray, np.ndarray, np.ndarray],
    schedule: tuple[int, int, int, bool],
) -> float:
    """One step for each batch of the samples in `order`, on θ in place. Returns their summed loss."""
    rows, targets, order = data
    theta, moments, rates = state
    batch_size, step, last_step, adam = schedule
    gradient, total = np.empty(len(theta)), 0.0
    for start in range(0, len(order), batch_size):
        chosen = order[start : start + batch_size]
        load_theta(machine[2], theta)
        gradient[:] = 0.0
        if dense:
            total += _dense_gradient(machine, (rows, targets, chosen), gradient)
        else:
            total += _product_gradient(machine, (rows, targets, chosen), gradient)
        scale = 1 / len(chosen)
        if adam:
            _adam_direction(gradient, moments, step)
            scale = 1 - step / last_step
        for slot in range(len(theta)):
            theta[slot] -= scale * rates[slot] * gradient[slot]
        step += 1
    return total


def _workspace(tape: Tape, columns: int) -> np.ndarray:
    require_entries(tape.slots * columns, "the network's workspace")
    return tape.workspace(columns)


def _after_label(tape: Tape, classes: int) -> np.ndarray:
    """The steps from the first that reads one of the last `classes` inputs, and so depends on them."""
    end, factors = tape.parameters + tape.inputs, tape.steps[:, 1:3]
    return tape.steps[((end - classes <= factors) & (factors < end)).any(axis=1).argmax() :]


def train(
    network: Network,
    dense: bool,
    theta: np.ndarray,
    rows: np.ndarray,
    targets: np.ndarray,
    descent: Descent,
    rng: np.random.Generator,
    stop: Stop,
    labelled: bool = False,
) -> list[float]:
    """Fit θ in place. Returns the mean loss of each epoch that finished before `stop`.

    The `targets` are doubles: signs ±1 or, if the network is `labelled`, values of its last mode.
    """
    tape, samples = tape_for(network, dense), len(rows)
    batch_size = min(int(descent.batch_size), samples)
    columns = 1 if dense else min(batch_size, _COLUMNS)
    scores = np.zeros(network.shape[-1] if labelled else 0)
    w, g = _workspace(tape, columns), _workspace(tape, columns)
    machine = tape.steps, _after_label(tape, len(scores)), w, g, scores
    state = theta, np.zeros((2, len(theta))), descent.rates
    # Numba would compile a second copy of every kernel for a read-only array.
    rows = np.require(rows, float, ["C", "W"])
    batches = -(-samples // batch_size)
    per_call = max(1, _PRODUCTS_PER_CALL // (len(tape.steps) * batch_size))
    losses: list[float] = []
    for epoch in range(descent.epochs):
        order, total = rng.permutation(samples), 0.0
        for first in range(0, batches, per_call):
            if stop.due():
                return losses
            data = rows, targets, order[first * batch_size : (first + per_call) * batch_size]
            schedule = batch_size, epoch * batches + first, int(descent.epochs) * batches, descent.adam
            total += _descend(machine, dense, data, state, schedule)
        if not (math.isfinite(total) and np.isfinite(theta).all()):
            raise InputError(f"training overflowed in epoch {epoch + 1}: lower the learning rate")
        losses.append(total / samples)
    return losses


def full_weight(network: Network, theta: np.ndarray) -> np.ndarray:
    """W(θ), flattened in C order."""
    tape = tape_for(network, True)
    w, g = _workspace(tape, 1), _workspace(tape, 1)
    load_theta(w, theta)
    forward(tape.steps, w)
    reverse(tape.steps, w, g)
    return g[len(theta) : len(theta) + tape.inputs, 0].copy()


def product_values(
    network: Network, theta: np.ndarray, rows: np.ndarray, labelled: bool = False
) -> np.ndarray:
    """⟨W(θ), X_i⟩ for product inputs. If the network is `labelled`, a row of scores for each."""
    tape = tape_for(network, False)
    label = len(theta) + rows.shape[1]
    w = _workspace(tape, _COLUMNS)
    load_theta(w, theta)
    if labelled:
        g = _workspace(tape, _COLUMNS)
        after_label = _after_label(tape, network.shape[-1])
    values = np.empty((len(rows), network.shape[-1]) if labelled else len(rows))
    for part in chunks(len(rows), _COLUMNS):
        count = len(rows[part])
        w[len(theta) : label, :count] = rows[part].T
        forward(tape.steps, w)
        if labelled:
            reverse(after_label, w, g)
            values[part] = g[label : label + network.shape[-1], :count].T
        else:
            values[part] = w[-1, :count]
    return values
