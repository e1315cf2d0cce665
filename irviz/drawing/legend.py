"""What a picture's marks and colours mean."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import get_args

from irviz.drawing.captions import Face
from irviz.drawing.card_drawer import badge, memory_color, memory_wire, stub
from irviz.drawing.headings import remark
from irviz.drawing.palette import SIZE_STOPS, category_name, inks, node_hue, size_hue
from irviz.drawing.picture_layout import MARGIN, room_of
from irviz.drawing.placed import BandLayout
from irviz.drawing.scope_layout import ScopeLayout
from irviz.drawing.shapes import Box, Drawing, Label, Line, Shape, moved, text_width
from irviz.drawing.theme import Theme
from irviz.drawing.value_grids import POISON
from irviz.drawing.view import ColorBy, View
from irviz.graph.marks import Role
from irviz.text.wording import bytes_text

SIZE = 11
HEIGHT = 34.0
SWATCH = 16.0
MOST_ENTRIES = 8
WIRE_NAMES = {"capture": "captured", "memory": "through memory", "carry": "to the next iteration"}

Entry = tuple[Iterable[Shape], str]
"""A swatch and its name."""


def edge_legend(shapes: Iterable[Shape], view: View) -> list[Drawing]:
    """The wires that aren't plain uses, and how a picture of only some ops marks its edges to the others."""
    entries: dict[str, Iterable[Shape]] = {}
    for shape in shapes:
        if (kind := shape.kind.removeprefix("wire ")) in WIRE_NAMES:
            entries[WIRE_NAMES[kind]] = _wire_swatch(kind, view.theme)
        elif view.only is None:
            continue
        elif isinstance(shape, Label) and shape.kind == "chip-text" and "↑ " in shape.text:
            entries["made elsewhere"] = [Label(4, 12, "↑", SIZE, view.theme.text)]
        elif shape.kind == "stub":
            ends = (SWATCH / 2, 1), (SWATCH / 2, 14)
            entries["used elsewhere"] = stub(ends, view.theme.edge, 1.2, view.theme)
    row = [(entries[name], name) for name in sorted(entries)]
    return [_row(row, view.theme, room_of(view))] if row else []


def values_legend(view: View) -> list[Drawing]:
    """Which input the values are of."""
    if not view.values:
        return []
    return [remark(f"Values on {view.values.title}. {POISON} marks poison.", view.theme.muted, view)]


def role_legend(
    roles: Collection[Role],
    has_root: bool,
    theme: Theme,
    wires: Collection[str] = (),
    room: float = math.inf,
    colors: Sequence[Entry] = (),
) -> Drawing:
    entries: list[Entry] = []
    for role in filter(roles.__contains__, get_args(Role)):
        swatch = [_dashed(theme.muted)] if role == "unused" else badge(SWATCH / 2, SWATCH / 2, role, theme)
        entries.append((swatch, "dead, erased later" if role == "dead" else role))
    if has_root:
        entries.append(([_dashed(theme.accent)], "matched"))
    entries += ((_wire_swatch(kind, theme), name) for kind, name in WIRE_NAMES.items() if kind in wires)
    return _row([*entries, *colors], theme, room)


def _wire_swatch(kind: str, theme: Theme) -> list[Shape]:
    ends = (0.0, SWATCH / 2), (SWATCH, SWATCH / 2)
    if kind == "memory":
        return list(memory_wire((ends[0], *ends, ends[1]), memory_color(theme), 1.2, theme, False))
    return [Line(ends, theme.hues[3] if kind == "carry" else theme.edge, 1.2, dashed=kind == "capture")]


def _dashed(color: str) -> Box:
    return Box(0, 1, SWATCH, SWATCH - 2, None, color, 1.5, 4, True)


def color_legend(layout: ScopeLayout, view: View) -> list[Drawing]:
    """One row, or none where the cards say it: their dialect, or in a small graph their kind."""
    if view.color_by == "dialect" or (view.color_by == "kind" and len(layout.bands) < 2):
        return []
    entries = color_entries(categories(filter(None, layout.layouts), view.color_by), view)
    return [_row(entries, view.theme, room_of(view))]


def categories(bands: Iterable[BandLayout], color_by: ColorBy) -> dict[str, Face]:
    """A card of each colour that has a name."""
    if color_by in ("dialect", "size"):
        return {}
    faces = (face for band in bands for placed in band.placed_nodes for face in placed.card.faces)
    return {name: face for face in faces if (name := category_name(color_by, face))}


def color_entries(examples: Mapping[str, Face], view: View) -> list[Entry]:
    theme = view.theme
    if view.color_by == "size":
        hues = {bytes_text(size): size_hue(theme, size) for size in SIZE_STOPS}
    else:
        hues = {name: node_hue(theme, view.color_by, face) for name, face in examples.items()}
    entries: list[Entry] = []
    for name, hue in list(hues.items())[:MOST_ENTRIES]:
        ink = inks(theme, *hue, False)
        entries.append(([Box(0, 1, SWATCH, SWATCH - 2, ink.fill, ink.stroke, 1.0, 4)], name))
    if len(hues) > MOST_ENTRIES:
        entries.append(([], f"and {len(hues) - MOST_ENTRIES} more"))
    return entries


def _row(entries: Sequence[Entry], theme: Theme, room: float) -> Drawing:
    shapes: list[Shape] = []
    x = right = MARGIN
    y = 0.0
    for swatch, name in entries:
        width = SWATCH + text_width(name, SIZE)
        if x > MARGIN and x + width + 6 > MARGIN + room:
            x, y = MARGIN, y + SWATCH + 6
        shapes += moved(swatch, x, y)
        shapes.append(Label(x + SWATCH + 6, y + 12, name, SIZE, theme.muted, kind="legend"))
        x += width + MARGIN
        right = max(right, x)
    return Drawing(right, y + HEIGHT, shapes)
