"""scikit-learn estimators with tensor-network weights, their theory, and experiments that compare the two.

Names are imported on first use, so the theory works without the extra `learn`.
"""

import importlib
from typing import Any

from shatter.runtime.extras import import_extra

_NEED_ONLY_SCIPY = {"fit_rank_one": "rank_one", "predicted_error": "theory", "rank_one_data": "synthetic"}
_NEED_THE_EXTRA = {
    "FlatRidge": "ridge",
    "TensorRidge": "ridge",
    "LinearClustering": "clustering",
    "TensorClustering": "clustering",
    "NetworkClassifier": "classifier",
    "ridge_experiment": "experiments.spiked",
    "clustering_experiment": "experiments.spiked",
    "generalisation_experiment": "experiments.generalisation",
}
_MODULES = _NEED_ONLY_SCIPY | _NEED_THE_EXTRA
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name in _NEED_THE_EXTRA:
        import_extra("sklearn", "learn")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
