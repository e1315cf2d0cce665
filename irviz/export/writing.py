"""Drawings to files, in the format that the file's name asks for."""

import os
from pathlib import Path

from irviz.drawing.shapes import Drawing
from irviz.export.svg import to_svg
from irviz.files import replacing


def write_drawing(drawing: Drawing, path: str | os.PathLike[str], scale: float = 2.0) -> None:
    """Write an SVG, PNG or PDF file. `scale` is a PNG's pixels for each unit of the drawing."""
    suffix = Path(path).suffix.lower()
    if suffix == ".svg":
        data = to_svg(drawing).encode()
    else:
        from irviz.export import rendering

        data = rendering.to_pdf([drawing]) if suffix == ".pdf" else rendering.to_png(drawing, scale)
    with replacing(path) as scratch:
        scratch.write_bytes(data)
