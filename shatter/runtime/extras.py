"""Imports of optional dependencies, with an error that says what to install."""

import importlib
from typing import Any

from shatter.model.errors import InputError


def import_extra(module: str, extra: str) -> Any:
    """Import `module`, which the extra named `extra` provides."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"this needs {module.partition('.')[0]}: "
            f"install the extra with pip install '.[{extra}]' in a checkout of shatter"
        ) from error
