"""Figures for `--plot`, drawn without a display and written atomically."""

import io
from pathlib import Path
from typing import Any

from shatter.runtime.atomic import PathLike, require_writable, write_atomically
from shatter.runtime.extras import import_extra
from shatter.trusted.errors import InputError

_FORMATS = ("png", "pdf", "svg")


def _format_of(path: PathLike) -> str:
    suffix = Path(path).suffix[1:].lower()
    if suffix not in _FORMATS:
        raise InputError(f"a plot's name must end in .png, .pdf or .svg, got {path}")
    return suffix


def new_figure(path: PathLike, width: float = 6.4, height: float = 4.2) -> Any:
    """An empty matplotlib figure. Call it before the work: it fails if `path` could not be saved."""
    _format_of(path)
    require_writable(path)
    return import_extra("matplotlib.figure", "plot").Figure(figsize=(width, height), layout="constrained")


def save_figure(figure: Any, path: PathLike) -> None:
    """Write the figure in the format that the file's name asks for."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=_format_of(path), dpi=150)
    write_atomically(path, buffer.getvalue())
