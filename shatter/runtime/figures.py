"""Figures for `--plot`, drawn without a display. A plot replaces only one of ours that nobody has edited."""

import hashlib
import io
import zlib
from pathlib import Path
from typing import Any

from shatter.model.errors import InputError
from shatter.runtime.arguments import require_path
from shatter.runtime.atomic import PathLike
from shatter.runtime.extras import import_extra
from shatter.runtime.guard import Guard

_FORMATS = ("png", "pdf", "svg")
_PNG_END = 12  # bytes in the chunk that must come last


def _sealed(picture: bytes, suffix: str) -> bytes:
    """The picture with a comment of fixed length that holds its hash."""
    seal = b"drawn by shatter, sha256 " + hashlib.sha256(picture).hexdigest().encode()
    if suffix != "png":
        return picture + (b"<!-- %s -->\n" if suffix == "svg" else b"%% %s\n") % seal
    chunk = b"tEXtComment\0" + seal
    framed = (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    return picture[:-_PNG_END] + framed + picture[-_PNG_END:]


class PlotFile(Guard[bytes]):
    """The file for a plot, in the format that its name asks for. Make it before the work, as it may raise."""

    def __init__(self, path: PathLike, force: bool = False) -> None:
        require_path("plot", path)
        self._suffix = Path(path).suffix[1:].lower()
        if self._suffix not in _FORMATS:
            raise InputError(f"a plot's name must end in .png, .pdf or .svg, got {path}")
        super().__init__(path, force)
        self._figures = import_extra("matplotlib.figure", "plot")

    def encode(self, new: bytes) -> bytes:
        return _sealed(new, self._suffix)

    def recognise(self, data: bytes) -> bytes:
        end = len(data) - _PNG_END * (self._suffix == "png")
        picture = data[: end - len(self.encode(b""))] + data[end:]
        if self.encode(picture) != data:
            raise InputError("it is not a plot as this release of shatter drew it")
        return picture

    def new_figure(self, width: float = 6.4, height: float = 4.2) -> Any:
        """An empty matplotlib figure of this size in inches."""
        return self._figures.Figure(figsize=(width, height), layout="constrained")

    def draw(self, figure: Any) -> None:
        """Store the figure in the file."""
        buffer = io.BytesIO()
        figure.savefig(buffer, format=self._suffix, dpi=150)
        self.offer(buffer.getvalue())
