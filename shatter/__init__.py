"""Exact, checkable proofs of what tensor-network models can shatter.

>>> import shatter
>>> shatter.verify(shatter.network("tt", d=3, r=3, p=6)).best.k
81
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

# Names are imported on first use, so that `shatter --help` and `shatter check` never load Numba.
_HOMES = {
    "network": "inputs.network",
    "points": "inputs.pointsets",
    "labels": "inputs.labels",
    "coordinates": "inputs.samples",
    "verify": "commands.verify",
    "realise": "commands.realise",
    "realise_halfspaces": "commands.realise_halfspaces",
    "count": "commands.count",
    "count_sample": "commands.count_sample",
    "rank": "commands.rank",
    "check": "commands.check",
    "count_halfspaces": "counting.halfspaces",
    "dichotomies": "counting.dichotomies",
    "position": "counting.position",
    "bounds": "capacity.bounds",
    "grow": "commands.grow",
    "batch": "batches.batch",
    "InputError": "model.errors",
    "InvalidCertificate": "model.errors",
    "Interrupted": "runtime.stopping",
    "Overdue": "runtime.stopping",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from shatter.batches.batch import batch as batch
    from shatter.capacity.bounds import bounds as bounds
    from shatter.commands.check import check as check
    from shatter.commands.count import count as count
    from shatter.commands.count_sample import count_sample as count_sample
    from shatter.commands.grow import grow as grow
    from shatter.commands.rank import rank as rank
    from shatter.commands.realise import realise as realise
    from shatter.commands.realise_halfspaces import realise_halfspaces as realise_halfspaces
    from shatter.commands.verify import verify as verify
    from shatter.counting.dichotomies import dichotomies as dichotomies
    from shatter.counting.halfspaces import count_halfspaces as count_halfspaces
    from shatter.counting.position import position as position
    from shatter.inputs.labels import labels as labels
    from shatter.inputs.network import network as network
    from shatter.inputs.pointsets import points as points
    from shatter.inputs.samples import coordinates as coordinates
    from shatter.model.errors import InputError as InputError
    from shatter.model.errors import InvalidCertificate as InvalidCertificate
    from shatter.runtime.stopping import Interrupted as Interrupted
    from shatter.runtime.stopping import Overdue as Overdue


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'shatter' has no attribute {name!r}")
    return getattr(importlib.import_module(f"shatter.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
