"""The display list as SVG, with real text. The same drawing always gives the same bytes."""

from functools import lru_cache
from html import escape

from irviz.drawing.shapes import Box, Drawing, Label, Line, Shape, text_width
from irviz.export.labels import FONT_FAMILIES, printable

DASHES = (5, 3)
"""Pixels drawn and left out along a dashed line."""


def to_svg(drawing: Drawing, scale: float = 1.0) -> str:
    """One `<svg>` element. It has no ids and no style sheet, so any number can share a page."""
    size = f'width="{_number(drawing.width * scale)}" height="{_number(drawing.height * scale)}"'
    extent = f'viewBox="0 0 {_number(drawing.width)} {_number(drawing.height)}"'
    fonts = ", ".join(f"'{family}'" for family in FONT_FAMILIES)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} {extent} role="img" '
        f'font-family="{fonts}, monospace" '
        'fill="none" stroke-linejoin="round" text-rendering="geometricPrecision">'
    ]
    if drawing.title:
        lines.append(f"<title>{_text(drawing.title)}</title>")
    if drawing.background:
        lines.append(_box(Box(0, 0, drawing.width, drawing.height, drawing.background)))
    lines.extend(filter(None, map(_element, drawing.shapes)))
    return "\n".join([*lines, "</svg>\n"])


def _element(shape: Shape) -> str:
    if isinstance(shape, Label):
        return _label(shape) if shape.text.strip() else ""
    if isinstance(shape, Line):
        return _line(shape) if shape.points else ""
    return _box(shape)


def _box(box: Box) -> str:
    return f'<rect x="{_number(box.x)}" y="{_number(box.y)}" {_box_look(*box[2:])}/>'


def _line(line: Line) -> str:
    start, *rest = [f"{_number(x)},{_number(y)}" for x, y in line.points]
    onward = ("C" if line.curved else "L") + " ".join(rest) if rest else ""
    colors = _colors(line.fill, line.stroke, line.line_width, line.dashed)
    return f'<path d="M{start}{onward}{"Z" if line.fill else ""}"{colors}/>'


def _label(label: Label) -> str:
    return f'<text x="{_number(label.x)}" y="{_number(label.y)}" {_label_look(*label[2:])}</text>'


# A model's shapes differ in little but their places, so the rest of each is written once.


@lru_cache(maxsize=4096)
def _box_look(
    width: float,
    height: float,
    fill: str | None,
    stroke: str | None,
    line_width: float,
    radius: float,
    dashed: bool,
) -> str:
    corners = f' rx="{_number(radius)}"' if radius else ""
    colors = _colors(fill, stroke, line_width, dashed)
    return f'width="{_number(width)}" height="{_number(height)}"{corners}{colors}'


@lru_cache(maxsize=4096)
def _label_look(text: str, size: float, color: str, bold: bool) -> str:
    # textLength pins the width, so that the label fits its box in whatever font the viewer has.
    extras = ' font-weight="bold"' if bold else ""
    if not text.isascii():
        extras += ' lengthAdjust="spacingAndGlyphs"'
    if " " in printable(text):
        extras += ' xml:space="preserve"'
    width = _number(text_width(text, size))
    return f'font-size="{_number(size)}" textLength="{width}" fill="{color}"{extras}>{_text(text)}'


@lru_cache(maxsize=1024)
def _colors(fill: str | None, stroke: str | None, line_width: float, dashed: bool) -> str:
    attributes = f' fill="{fill}"' if fill else ""
    if stroke:
        attributes += f' stroke="{stroke}"'
        if line_width != 1:
            attributes += f' stroke-width="{_number(line_width)}"'
        if dashed:
            attributes += f' stroke-dasharray="{DASHES[0]} {DASHES[1]}"'
    return attributes


def _text(text: str) -> str:
    return escape(printable(text), quote=False)


@lru_cache(maxsize=65536)
def _number(value: float) -> str:
    return f"{value or 0:.2f}".rstrip("0").rstrip(".")
