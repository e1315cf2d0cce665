"""The display list as SVG, with real text. The same drawing always gives the same bytes."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from html import escape

from irviz.drawing.shapes import (
    DASHES,
    FONT_FAMILIES,
    Box,
    Drawing,
    Label,
    Line,
    Shape,
    printable,
    text_width,
)
from irviz.drawing.theme import light_and_dark

Look = tuple[tuple[str, str], ...]
"""Properties and their values, which may be written as attributes or as CSS."""

_COMMON: Look = (
    ("font-family", "".join(f"'{family}', " for family in FONT_FAMILIES) + "monospace"),
    ("fill", "none"),
    ("stroke-linejoin", "round"),
    ("text-rendering", "geometricPrecision"),
)


class StyleSheet:
    """Shared by the pictures of one page, whose elements then have a short class for their look."""

    def __init__(self) -> None:
        self._names: dict[Look, str] = {}

    def name(self, look: Look) -> str:
        return self._names.get(look) or self._names.setdefault(look, f"s{len(self._names):x}")

    def css(self) -> str:
        """For all the pictures written so far."""
        rules = [_rule(f".irviz .{name}", look) for look, name in self._names.items()]
        return "\n".join([_rule(".irviz", _COMMON), ".irviz text{white-space:pre}", *rules])


def to_svg(drawing: Drawing, scale: float = 1.0, sheet: StyleSheet | None = None) -> str:
    """One `<svg>` element. It has no ids, so any number can share a page."""
    size = f'width="{_number(drawing.width * scale)}" height="{_number(drawing.height * scale)}"'
    extent = f'viewBox="0 0 {_number(drawing.width)} {_number(drawing.height)}"'
    common = "" if sheet else _attributes(_COMMON)
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {extent} role="img" class="irviz"{common}>']
    if drawing.title:
        lines.append(f"<title>{_text(drawing.title)}</title>")
    if drawing.description:
        lines.append(f"<desc>{_text(drawing.description)}</desc>")
    ground = Box(0, 0, drawing.width, drawing.height, drawing.background, kind="background")
    shapes = [ground, *drawing.shapes] if drawing.background else drawing.shapes
    themed: dict[str, Look] = {}
    elements = list(_elements(shapes, sheet, themed))
    if themed:
        # As a file or an image it follows the reader's preference, and inline the page's `color-scheme`.
        # `:where` lets any rule of the page's own win.
        rules = (_rule(f":where(.{name})", look) for name, look in themed.items())
        lines += "<style>", "svg:root{color-scheme:light dark}", *rules, "</style>"
    return "\n".join([*lines, *elements, "</svg>\n"])


def _elements(shapes: Iterable[Shape], sheet: StyleSheet | None, themed: dict[str, Look]) -> Iterator[str]:
    """Adds to `themed` the classes that it uses for colours that differ between light and dark pages."""

    # A model's shapes differ in little but their places, so the rest of each is worked out once.
    @cache
    def text_style(size: float, color: str, bold: bool, kind: str) -> str:
        return style((("font-size", _number(size)), ("fill", color), *[("font-weight", "bold")] * bold), kind)

    @cache
    def outline_style(fill: str | None, stroke: str | None, width: float, dashed: bool, kind: str) -> str:
        return style(_outline(fill, stroke, width, dashed), kind)

    @cache
    def content(text: str, size: float) -> str:
        # textLength pins the width, so that the label fits its box in whatever font the viewer has.
        extras = "" if text.isascii() else ' lengthAdjust="spacingAndGlyphs"'
        if not sheet and " " in printable(text):
            extras += ' xml:space="preserve"'
        return f' textLength="{_number(text_width(text, size))}"{extras}>{_text(text)}'

    def style(look: Look, kind: str) -> str:
        if sheet:
            return _class(kind, sheet.name(look))
        # The class spells its colours, so that two pictures on one page agree on it.
        colors = tuple((name, value) for name, value in look if light_and_dark(value)[0] != value)
        spelled = "".join(name[0] + "".join(re.findall(r"#(\w+)", value)) for name, value in colors)
        if colors:
            themed[spelled] = colors
        return _attributes(look) + _class(kind, spelled)

    for shape in shapes:
        if isinstance(shape, Label):
            x, y, text, size, color, bold, kind = shape
            if text.strip():
                look = text_style(size, color, bold, kind)
                yield f'<text x="{_number(x)}" y="{_number(y)}"{look}{content(text, size)}</text>'
        elif isinstance(shape, Box):
            x, y, width, height, fill, stroke, line_width, radius, dashed, kind, op = shape
            place = f'x="{_number(x)}" y="{_number(y)}" width="{_number(width)}" height="{_number(height)}"'
            corners = f' rx="{_number(radius)}"' if radius else ""
            link = f' data-op="{op}"' if sheet and op else ""
            yield f"<rect {place}{corners}{outline_style(fill, stroke, line_width, dashed, kind)}{link}/>"
        elif shape.points:
            look = outline_style(shape.fill, shape.stroke, shape.line_width, shape.dashed, shape.kind)
            yield f'<path d="{_path(shape)}"{look}/>'


def _path(line: Line) -> str:
    start, *rest = [f"{_number(x)},{_number(y)}" for x, y in line.points]
    onward = ("C" if line.curved else "L") + " ".join(rest) if rest else ""
    return f"M{start}{onward}{'Z' if line.fill else ''}"


def _outline(fill: str | None, stroke: str | None, line_width: float, dashed: bool) -> Look:
    look = [("fill", fill)] if fill else []
    if stroke:
        look.append(("stroke", stroke))
        if line_width != 1:
            look.append(("stroke-width", _number(line_width)))
        if dashed:
            look.append(("stroke-dasharray", f"{DASHES[0]} {DASHES[1]}"))
    return tuple(look)


def _attributes(look: Look) -> str:
    """With the light colours, which is all that a viewer without CSS shows."""
    return "".join(f' {name}="{light_and_dark(value)[0]}"' for name, value in look)


def _class(kind: str, look: str) -> str:
    names = " ".join([*(f"ir-{word}" for word in kind.split()), look]).strip()
    return f' class="{escape(names)}"' if names else ""


def _rule(selector: str, look: Look) -> str:
    declarations = (f"{name}:{value}{'px' * (name == 'font-size')}" for name, value in look)
    return f"{selector}{{{';'.join(declarations)}}}"


def _text(text: str) -> str:
    return escape(printable(text), quote=False)


@lru_cache(maxsize=65536)
def _number(value: float) -> str:
    return f"{value or 0:.2f}".rstrip("0").rstrip(".")
