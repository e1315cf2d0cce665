"""Dimensions drawn to length: the pieces of a concat, and what a slice, a pad or a pack keeps and adds."""

from collections.abc import Sequence

from irviz.drawing.diagrams.builder import SMALL, TEXT, DiagramBuilder
from irviz.drawing.diagrams.ribbons import dimension_colors
from irviz.drawing.shapes import Box, Label, text_width
from irviz.tensors.attributes import Size
from irviz.tensors.layouts.chains import Route, RoutePiece, concat_link
from irviz.tensors.layouts.rearrangement import DimensionLink
from irviz.text.wording import elide

_HEIGHT = 16
_NAME_CHARACTERS = 12
_MAX_ROWS = 12


def draw_segments(diagram: DiagramBuilder, route: Route) -> None:
    """A bar for each dimension of a one-stage route whose two sides differ in length."""
    sources, targets = dimension_colors(route, diagram.theme)
    for link in route.stages[0].moved.links:
        if link.segments and link.action != "concat":
            color = sources[link.sources[0]] if link.sources else targets[link.targets[0]]
            _draw_bar(diagram, link, color)


def draw_pieces(diagram: DiagramBuilder, route: Route, length: int = 1) -> None:
    """Each piece of a concat on a line of its own, at its place along the axis."""
    link = concat_link(route.stages[0].moved) if route.pieces else None
    if link is None:
        return
    color = dimension_colors(route, diagram.theme)[0][link.sources[0]]
    diagram.y += 8
    diagram.heading(f"pieces along d{link.targets[0]}", bold=False, color=diagram.theme.muted)
    left = text_width("x" * _NAME_CHARACTERS, TEXT) + 6
    rows = _piece_rows(route.pieces, left, diagram.width - left, 0)
    for piece, depth, x, width in rows[: _MAX_ROWS * length]:
        name = elide(" " * depth + piece.name, _NAME_CHARACTERS)
        diagram.shapes.append(
            Label(0, diagram.y + 12, name, TEXT, diagram.theme.muted if piece.parts else diagram.theme.text)
        )
        track = diagram.theme.tint(diagram.theme.border, 0.25)
        diagram.shapes.append(Box(left, diagram.y, diagram.width - left, _HEIGHT, track, radius=3))
        _draw_block(diagram, x, width, piece.size, color, filled=not piece.parts)
        diagram.y += _HEIGHT + 3
    diagram.more(len(rows) - _MAX_ROWS * length)


def _piece_rows(
    pieces: Sequence[RoutePiece], x: float, room: float, depth: int
) -> list[tuple[RoutePiece, int, float, float]]:
    rows = []
    for piece, width in zip(pieces, _widths([piece.size for piece in pieces], room, 2), strict=True):
        rows += [(piece, depth, x, width), *_piece_rows(piece.parts, x, width, depth + 1)]
        x += width
    return rows


def _draw_bar(diagram: DiagramBuilder, link: DimensionLink, color: str) -> None:
    # A pack's plain side is its source, and an unpack's or an insert's is its result.
    of_result = not link.sources or len(link.sources) > 1
    name = f"result dim {link.targets[0]}" if of_result else f"d{link.sources[0]}"
    diagram.y += 8
    parts = " + ".join(f"{part.size} {part.label}" for part in link.segments)
    diagram.paragraph(f"{name}: {parts}")
    if all(part.size == "?" for part in link.segments):
        return
    diagram.y += 3
    x, widths = 0.0, _widths([part.size for part in link.segments], diagram.width, 22)
    for part, width in zip(link.segments, widths, strict=True):
        _draw_block(diagram, x, width, part.size, color if part.data else diagram.theme.edge, part.data)
        x += width
    diagram.y += _HEIGHT


def _draw_block(
    diagram: DiagramBuilder, x: float, width: float, size: Size, color: str, filled: bool
) -> None:
    fill = diagram.theme.tint(color, 0.32) if filled else None
    place = x + 0.5, diagram.y, max(width - 1, 1), _HEIGHT
    diagram.shapes.append(Box(*place, fill, color, radius=3, dashed=not filled, kind="segment"))
    if text_width(str(size), SMALL) + 4 <= width:
        diagram.centered(x + width / 2, diagram.y + 11.5, str(size), SMALL, diagram.theme.text)


def _widths(sizes: Sequence[Size], room: float, least: float) -> list[float]:
    """In proportion, but none too thin to see. A size that is not known counts as an average one."""
    known = [abs(size) for size in sizes if isinstance(size, int)]
    average = sum(known) / len(known) if any(known) else 1
    weights = [abs(size) if isinstance(size, int) else average for size in sizes]
    total = sum(weights) or 1
    widths = [max(room * weight / total, least) for weight in weights]
    scale = room / (sum(widths) or 1)
    return [width * scale for width in widths]
