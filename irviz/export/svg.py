"""The display list as SVG, with real text. The same drawing always gives the same bytes."""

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
    corners = f' rx="{_number(box.radius)}"' if box.radius else ""
    size = f'width="{_number(box.width)}" height="{_number(box.height)}"'
    return f'<rect x="{_number(box.x)}" y="{_number(box.y)}" {size}{corners}{_colors(box)}/>'


def _line(line: Line) -> str:
    start, *rest = (f"{_number(x)},{_number(y)}" for x, y in line.points)
    onward = ("C" if line.curved else "L") + " ".join(rest) if rest else ""
    return f'<path d="M{start}{onward}{"Z" if line.fill else ""}"{_colors(line)}/>'


def _label(label: Label) -> str:
    # textLength pins the width, so that the label fits its box in whatever font the viewer has.
    extras = ' font-weight="bold"' if label.bold else ""
    if not label.text.isascii():
        extras += ' lengthAdjust="spacingAndGlyphs"'
    if " " in printable(label.text):
        extras += ' xml:space="preserve"'
    return (
        f'<text x="{_number(label.x)}" y="{_number(label.y)}" font-size="{_number(label.size)}" '
        f'textLength="{_number(text_width(label.text, label.size))}" fill="{label.color}"{extras}>'
        f"{_text(label.text)}</text>"
    )


def _colors(shape: Box | Line) -> str:
    attributes = f' fill="{shape.fill}"' if shape.fill else ""
    if shape.stroke:
        attributes += f' stroke="{shape.stroke}"'
        if shape.line_width != 1:
            attributes += f' stroke-width="{_number(shape.line_width)}"'
        if shape.dashed:
            attributes += f' stroke-dasharray="{DASHES[0]} {DASHES[1]}"'
    return attributes


def _text(text: str) -> str:
    return escape(printable(text), quote=False)


def _number(value: float) -> str:
    return f"{value:.2f}".rstrip("0").rstrip(".")
