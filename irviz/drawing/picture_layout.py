"""Placing an exported picture's before and after, each with its text, and fitting them to a width."""

import math
from collections.abc import Callable, Sequence

from irviz.drawing.shapes import Drawing, Label, Line, Shape, moved, scaled
from irviz.drawing.view import View

MARGIN = 24.0
"""Every part has this much on its left and right."""
EDGE = 12.0
"""What is kept of that margin in a picture of a given width."""
HEADING = 28.0
"""The height of the strip that names a side."""
SMALLEST_ZOOM = 0.9
"""A graph may shrink this far to fit, which leaves its smallest label above 8 pixels."""
NARROWEST_TEXT, WIDEST_TEXT = 300.0, 540.0
"""Of the IR beside a graph."""
ATTEMPTS = 4

Part = Callable[[float], Drawing]
"""Draws itself within so many pixels if it can, not counting its margins."""


def room_of(view: View) -> float:
    """The width between the margins."""
    return view.width - 2 * EDGE if view.width else math.inf


def _inner_width(part: Drawing) -> float:
    return part.width - 2 * MARGIN


def _within(part: Part, room: float) -> Drawing:
    """Wires that pass a frame take room that its inside knows nothing of, so less may have to be offered."""
    best = drawing = part(offered := room)
    for _ in range(ATTEMPTS - 1):
        if _inner_width(drawing) <= room or (offered := offered - max(_inner_width(drawing) - room, 24)) < 0:
            break
        drawing = part(offered)
        best = min(best, drawing, key=_inner_width)
    return best


def fits(parts: Sequence[Part], view: View) -> bool:
    room = room_of(view) / SMALLEST_ZOOM
    return all(_inner_width(_within(part, room)) <= room for part in parts)


def arranged(graphs: Sequence[Part], texts: Sequence[Part], view: View, is_stacked: bool = False) -> Drawing:
    """One graph, or a before and an after, each with its text if there are any.

    `is_stacked` is heeded where no width decides.
    """
    room = room_of(view)
    names = view.sides if len(graphs) > 1 else ("",)
    if view.width:
        sides = _shrunk([_within(graph, room / SMALLEST_ZOOM) for graph in graphs], room)
    else:
        sides = [graph(room) for graph in graphs]
    if texts:
        column, half = _column(_with_texts(sides, texts, room), names, view), room / 2 - MARGIN
        if not (view.height and sides[1:]) or max(NARROWEST_TEXT, *map(_inner_width, sides)) > half:
            return column
        return _row(_with_texts(sides, texts, half), view)  # a slide is wider than it is tall
    column = _column([_centered(side, room) for side in sides], names, view)
    if len(sides) == 1 or not view.width:
        return column if is_stacked or len(sides) == 1 else _row(sides, view)
    row = _fitted_row(graphs, sides, view)
    return row if row and row.height < column.height else column


def _fitted_row(graphs: Sequence[Part], alone: Sequence[Drawing], view: View) -> Drawing | None:
    """Side by side, if both can be made narrow enough. A side that needs less than half leaves the rest."""
    room = room_of(view) - 2 * MARGIN
    most = room / SMALLEST_ZOOM
    narrow, wide = sorted((0, 1), key=lambda side: alone[side].width)
    found = {narrow: _within(graphs[narrow], most / 2)}
    found[wide] = _within(graphs[wide], most - _inner_width(found[narrow]))
    sides = [found[0], found[1]]
    if (needed := sum(map(_inner_width, sides))) > most:
        return None
    sides = [_zoomed(side, min(1, room / needed)) for side in sides]
    first, second = map(_inner_width, sides)
    share = min(max(room / 2, first), room - second)
    return _row([_centered(sides[0], share), _centered(sides[1], room - share)], view)


def _with_texts(sides: Sequence[Drawing], texts: Sequence[Part], room: float) -> list[Drawing]:
    """Each text is beside its graph where there is room, and else below it."""
    left = max(side.width for side in sides)
    is_beside = (spare := room + MARGIN - left) >= NARROWEST_TEXT
    found = []
    for side, part in zip(sides, texts, strict=True):
        text = part(WIDEST_TEXT if room == math.inf else spare if is_beside else room)
        x, y = (left - MARGIN, 0.0) if is_beside else (0.0, side.height - MARGIN / 2)
        side = side if is_beside else _centered(side, room)
        shapes = [*side.shapes, *moved(text.shapes, x, y)]
        found.append(Drawing(max(side.width, x + text.width), max(side.height, y + text.height), shapes))
    return found


def _shrunk(sides: Sequence[Drawing], room: float) -> list[Drawing]:
    zoom = min(1, room / max(*map(_inner_width, sides), 1))
    return [_zoomed(side, zoom) for side in sides]


def _zoomed(part: Drawing, zoom: float) -> Drawing:
    if zoom == 1:
        return part
    shapes = moved(scaled(part.shapes, zoom), MARGIN * (1 - zoom), 0)
    return Drawing(_inner_width(part) * zoom + 2 * MARGIN, (part.height - MARGIN) * zoom + MARGIN, shapes)


def _centered(part: Drawing, room: float) -> Drawing:
    if room == math.inf:
        return part
    shift = round((room - _inner_width(part)) / 2)
    return Drawing(room + 2 * MARGIN, part.height, moved(part.shapes, shift, 0))


def _named(side: Drawing, name: str, x: float, y: float, view: View) -> list[Shape]:
    if not name:
        return side.shapes
    label = Label(x + MARGIN, y + 12, name, 12, view.theme.muted, True, "side")
    return [label, *moved(side.shapes, x, y + HEADING)]


def _row(sides: Sequence[Drawing], view: View) -> Drawing:
    middle, height = sides[0].width, HEADING + max(side.height for side in sides)
    shapes: list[Shape] = [Line(((middle, 0), (middle, height - MARGIN)), view.theme.border)]
    for side, name, x in zip(sides, view.sides, (0, middle), strict=True):
        shapes += _named(side, name, x, 0, view)
    return Drawing(middle + sides[1].width, height, shapes)


def _column(sides: Sequence[Drawing], names: Sequence[str], view: View) -> Drawing:
    width, top = max(side.width for side in sides), 0.0
    rules: list[Shape] = []
    shapes: list[Shape] = []
    for side, name in zip(sides, names, strict=True):
        if top:
            rules.append(Line(((MARGIN, top - 4), (width - MARGIN, top - 4)), view.theme.border))
            top += 8
        shapes += _named(side, name, 0, top, view)
        top += side.height + HEADING * bool(name)
    return Drawing(width, top, rules + shapes)
