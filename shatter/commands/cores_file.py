"""The guarded `.npz` file that cores are saved in as arrays."""

import hashlib
import io
import os
import time
import zipfile
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from shatter.inputs.core_values import Cores, float_type
from shatter.model.doubles import rounded
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import Points, rounded_numbers
from shatter.networks.notation import describe
from shatter.runtime.arguments import require_path
from shatter.runtime.atomic import PathLike
from shatter.runtime.files_used import report_not_stored
from shatter.runtime.guard import Output
from shatter.runtime.options import spelt
from shatter.runtime.stopping import Stop
from shatter.runtime.wording import plural


def _seal(network: Network, points: Points, signs: np.ndarray) -> bytes:
    """The archive's comment. It tells earlier cores for this question from any others, such as a user's."""
    digest = hashlib.sha256(describe(network).encode() + signs.astype(np.int8).tobytes())
    for numbers in (rounded_numbers(points), rounded(points.thresholds)):
        digest.update((numbers + 0).tobytes())  # Adding 0 turns −0 into 0.
    return b"cores from shatter for the question " + digest.hexdigest().encode()


def _archive(seal: bytes, arrays: list[np.ndarray]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, *arrays)
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.comment = seal
    return buffer.getvalue()


def _require_sealed(seal: bytes, data: bytes) -> list[np.ndarray]:
    if not data.endswith(seal):
        raise InputError("it does not hold shatter's cores for this network, points and signs")
    return []


class CoresFile:
    """For cores that give the `points` these `signs`, as arrays of the type `dtype`, by default float64.

    Raises `InputError` if the file holds anything else, unless `force`.
    """

    def __init__(
        self,
        path: PathLike,
        dtype: DTypeLike | None,
        network: Network,
        points: Points,
        signs: np.ndarray,
        force: bool,
    ) -> None:
        require_path(spelt("save_cores").removesuffix("="), path)
        if not os.fspath(path).lower().endswith(".npz"):
            raise InputError(f"the name of a file of arrays must end in .npz, got {path}")
        self._dtype = float_type(float if dtype is None else dtype)
        seal = _seal(network, points, signs)
        self._output = Output(
            path, partial(_archive, seal), partial(_require_sealed, seal), force=force, of_arrays=True
        )

    def save(self, cores: Cores | None, stop: Stop) -> str:
        """Store the cores, once their signs are confirmed in that type. Returns a line on the outcome."""
        path, dtype = self._output.path, self._dtype
        if cores is None:
            return f"There are no {dtype} cores to save, so {path} was not written."
        if stop.due():  # That is the usual end of a long search, so its result gets a grace of its own.
            stop = Stop(time.time())
        try:
            arrays = stop.unless_overdue(partial(cores, dtype=dtype))
            failure = "the run was stopped while their signs were being confirmed"
        except InputError:
            arrays, failure = None, f"none were found in {dtype} that safely give these signs"
        if arrays is None:
            report_not_stored(line := f"No cores were saved in {path}: {failure}.")
            return line
        self._output.offer(arrays)
        state = "With the fixed cores unrounded" if cores.network.constants else "As saved"
        return self._output.note or (
            f"{path} has the cores in order, as {plural(len(arrays), f'{dtype} array')}. {state}, they give "
            f"every sign in exact arithmetic; in {dtype} arithmetic that was tested, not proved."
        )
