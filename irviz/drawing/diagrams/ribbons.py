"""A route as rows of dimensions, with a ribbon from each dimension to what it becomes."""

from collections.abc import Sequence
from itertools import pairwise

from irviz.drawing.diagrams.builder import (
    BOX_HEIGHT,
    MARGIN,
    MAX_CHARACTERS,
    SMALL,
    WIDTH,
    Cell,
    DiagramBuilder,
    hue,
    row_width,
)
from irviz.drawing.shapes import Box, Line, Point, text_width
from irviz.drawing.theme import Theme
from irviz.tensors.layouts.chains import Route, Stage, concat_link
from irviz.tensors.layouts.indices import COPIED, Index
from irviz.tensors.layouts.rearrangement import DimensionLink
from irviz.tensors.shapes import Shape
from irviz.text.wording import elide

_STRAIGHT = 30
"""Ribbons run straight behind the op's label, so that it hides no crossing."""
_CURVE = 50
_ALL = slice(None)
_SHORTEST = 4
"""An index of so few characters is never replaced by a name."""
STAGE_HEIGHT = _STRAIGHT + _CURVE + BOX_HEIGHT
_RIBBON, _TILE_RIBBON = 9.0, 4.0


def route_builder(
    route: Route, theme: Theme, width: float = 0, stretch: float = 0, room: float = 0, part: slice = _ALL
) -> DiagramBuilder:
    """`stretch` makes the last stage taller, to line its result up with a longer route's.

    It is at least `width` wide, and if it can at most `room` with its margins. `part` chooses the stages.
    """
    start, stop, _ = part.indices(len(route.stages))
    stages = route.stages[part]
    rows, footnotes = _shortened(_rows(route, theme)[start : stop + 1], room)
    ends = [(route.source_name, "" if route.pieces else route.shape.label)]
    ends += [
        (op.results[0].name if op.results else "destination", moved.result.label)
        for op, moved in route.stages
    ]
    diagram = DiagramBuilder(theme, max(width, *map(row_width, rows)))
    diagram.heading(*ends[start])
    diagram.y += 2
    diagram.row(rows[0])
    for number, (stage, above, below) in enumerate(zip(stages, rows, rows[1:], strict=False), 1):
        _draw_stage(diagram, stage, above, below, _CURVE + (stretch if number == len(stages) else 0))
        diagram.row(below)
    if stages:
        diagram.y += 3
        diagram.heading(*ends[stop])
    for text, name in footnotes.items():
        diagram.paragraph(f"{name} = {text}", lines=5)
    return diagram


def _shortened(rows: list[list[Cell]], room: float) -> tuple[list[list[Cell]], dict[str, str]]:
    """The rows with a name in place of each index that is too long for its box, and those names."""
    names: dict[str, str] = {}

    def named(cell: Cell, longest: int) -> Cell:
        if len(cell.caption) <= longest:
            return cell
        return cell._replace(caption=names.setdefault(cell.caption, f"e{len(names) + 1}"))

    def fits(row: list[Cell], longest: int) -> bool:
        short = [cell._replace(caption="e1") if len(cell.caption) > longest else cell for cell in row]
        return not room or row_width(short) <= max(room - 2 * MARGIN, WIDTH)

    limits = [
        next((each for each in range(MAX_CHARACTERS, _SHORTEST, -1) if fits(row, each)), _SHORTEST)
        for row in rows
    ]
    return [[named(cell, limit) for cell in row] for row, limit in zip(rows, limits, strict=True)], names


def dimension_colors(route: Route, theme: Theme) -> list[list[str]]:
    """A colour for each dimension of each row. Dimensions that are merged on the way share theirs."""
    indices = route.indices
    groups = list(range(len(indices[0])))
    for stage, row in zip(route.stages, indices, strict=False):
        for link in stage.moved.links:
            merged = {groups[origin] for dim in link.sources if (origin := row[dim].origin) is not None}
            groups = [min(merged) if group in merged else group for group in groups]
    hues = sorted(set(groups))
    return [
        [hue(theme, None if index.origin is None else hues.index(groups[index.origin])) for index in row]
        for row in indices
    ]


def _rows(route: Route, theme: Theme) -> list[list[Cell]]:
    shapes = [route.shape, *(stage.moved.result for stage in route.stages)]
    rows = list(map(_cells, shapes, route.indices, dimension_colors(route, theme)))
    if route.pieces and (link := concat_link(route.stages[0].moved)):
        sizes = "+".join(str(piece.size) for piece in route.pieces)
        sizes = sizes if len(sizes) <= 9 else f"{len(route.pieces)} parts"
        rows[0][link.sources[0]] = rows[0][link.sources[0]]._replace(size=sizes)
    return rows


def _cells(shape: Shape, indices: Sequence[Index], colors: Sequence[str]) -> list[Cell]:
    return [
        Cell(size, index.text, color, dashed=index.text == COPIED)
        for size, index, color in zip(shape.dim_texts, indices, colors, strict=False)
    ]


def _draw_stage(
    diagram: DiagramBuilder, stage: Stage, above: list[Cell], below: list[Cell], curve: float
) -> None:
    top, bottom = diagram.y, diagram.y + _STRAIGHT + curve
    label = DiagramBuilder(diagram.theme, diagram.width)  # it is painted last, over the ribbons
    bend = max(top + _STRAIGHT, label.pill((stage.moved.kind, *stage.moved.notes), top + _STRAIGHT / 2 + 1))
    starts, ends = ([x for x, _ in diagram.spans(cells)] for cells in (above, below))
    for link in stage.moved.links:
        if not link.sources:
            continue
        color = above[link.sources[0]].color
        if not link.targets:
            for dim in link.sources:
                _draw_end(diagram, link, (starts[dim], top), bend + 10, color)
            continue
        # Several dimensions that become several others meet halfway.
        middle = sum([starts[d] for d in link.sources] + [ends[d] for d in link.targets])
        knot = [(middle / len(link.sources + link.targets), (bend + bottom) / 2)]
        via = knot if len(link.sources) > 1 and len(link.targets) > 1 else []
        paths = [
            [(starts[source], top), (starts[source], bend), *via, (ends[target], bottom)]
            for source in link.sources
            for target in link.targets
        ]
        _draw_ribbons(diagram, paths, color, last_is_tile=link.tile is not None)
    diagram.shapes += label.shapes
    diagram.y = bottom


def _draw_ribbons(
    diagram: DiagramBuilder, paths: list[list[Point]], color: str, last_is_tile: bool = False
) -> None:
    """Each group has a rim of background, so that crossing ribbons pass over and under each other."""
    theme = diagram.theme
    styles = [(_RIBBON, theme.tint(color, 0.42))] * len(paths)
    if last_is_tile:
        styles[-1] = _TILE_RIBBON, theme.tint(color, 0.85)
    curves = [(_smooth(path), *style) for path, style in zip(paths, styles, strict=True)]
    diagram.shapes += [
        Line(points, theme.background, width + 3, curved=True, kind="rim") for points, width, _ in curves
    ]
    diagram.shapes += [
        Line(points, stroke, width, curved=True, kind="ribbon") for points, width, stroke in curves
    ]


def _draw_end(diagram: DiagramBuilder, link: DimensionLink, start: Point, y: float, color: str) -> None:
    """A dimension that the result doesn't have: summed over, picked from, or of size 1."""
    x = start[0]
    mark = {"reduce": "Σ", "slice": elide(f"={link.offset}", 7)}.get(link.action, "×")
    _draw_ribbons(diagram, [[start, (x, y)]], color)
    width = text_width(mark, SMALL) + 10
    diagram.shapes.append(Box(x - width / 2, y - 8, width, 16, diagram.theme.background, color, 1.2, 8))
    diagram.centered(x, y + 3.5, mark, SMALL, diagram.theme.text, bold=True)


def _smooth(path: list[Point]) -> tuple[Point, ...]:
    """Bézier segments that leave and reach each point going straight down."""
    points = [(path[0][0], path[0][1] + 0.6)]
    for (x, y), (next_x, next_y) in pairwise(path):
        points += [(x, (y + next_y) / 2), (next_x, (y + next_y) / 2), (next_x, next_y)]
    return tuple(points)
