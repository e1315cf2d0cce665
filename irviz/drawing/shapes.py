"""The display list: all that a screen or a file format has to know how to draw.

Units are pixels at 100% zoom, with y growing downward. Colours are a theme's, and None paints nothing.
A shape's `kind` says in a few words what it shows, such as `op added`; they become its classes in SVG.
Text is monospace with a fixed advance, so nothing here needs a font.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

ADVANCE = 0.6
"""The width of one character, as a share of the font size."""
FONT_FAMILIES = ("DejaVu Sans Mono", "Menlo", "Consolas", "Liberation Mono")
DASHES = (5, 3)
"""Pixels drawn and left out along a dashed line."""

# Controls, lone surrogates and non-characters, which XML forbids; and marks that reorder what follows.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

Point = tuple[float, float]


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str | None = None
    stroke: str | None = None
    line_width: float = 1.0
    radius: float = 0.0
    dashed: bool = False
    kind: str = ""
    op: int = 0
    """The id of the op that it stands for, if any."""


class Line(NamedTuple):
    """A polyline; with a fill, a closed polygon."""

    points: tuple[Point, ...]
    stroke: str | None
    line_width: float = 1.0
    dashed: bool = False
    curved: bool = False
    """The points are a start, then two control points and an end for each cubic Bézier segment."""
    fill: str | None = None
    kind: str = ""


class Label(NamedTuple):
    """One line of plain text. `x` is its left edge and `y` its baseline."""

    x: float
    y: float
    text: str
    size: float
    color: str
    bold: bool = False
    kind: str = ""


Shape = Box | Line | Label


class Drawing(NamedTuple):
    """Shapes in painting order, within (0, 0) to (width, height)."""

    width: float
    height: float
    shapes: list[Shape]
    background: str | None = None
    title: str = ""
    has_more: bool = False
    """A list in it is cut short, and says so."""
    description: str = ""
    """For someone who can't see it."""


def text_width(text: str, size: float) -> float:
    return len(text) * size * ADVANCE


def printable(text: str) -> str:
    """The text with a visible stand-in for each unprintable character, so that its length is unchanged."""
    return _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def moved(shapes: Iterable[Shape], dx: float, dy: float) -> list[Shape]:
    if not (dx or dy):
        return list(shapes)
    return [_moved(shape, dx, dy) for shape in shapes]


def _moved(shape: Shape, dx: float, dy: float) -> Shape:
    if isinstance(shape, Label):
        return Label(shape.x + dx, shape.y + dy, *shape[2:])
    if isinstance(shape, Box):
        return Box(shape.x + dx, shape.y + dy, *shape[2:])
    return Line(tuple([(x + dx, y + dy) for x, y in shape.points]), *shape[1:])


def scaled(shapes: Iterable[Shape], zoom: float) -> Iterator[Shape]:
    """About the origin."""
    for shape in shapes:
        if isinstance(shape, Line):
            points = tuple((x * zoom, y * zoom) for x, y in shape.points)
            yield shape._replace(points=points, line_width=shape.line_width * zoom)
        else:
            sizes = ("size",) if isinstance(shape, Label) else ("width", "height", "line_width", "radius")
            yield shape._replace(**{name: getattr(shape, name) * zoom for name in ("x", "y", *sizes)})


def stacked(parts: Sequence[Drawing], left: float = 0) -> Drawing:
    """Each below the one before."""
    shapes: list[Shape] = []
    top = 0.0
    for part in parts:
        shapes += moved(part.shapes, left, top)
        top += part.height
    return Drawing(max(part.width for part in parts), top, shapes)
