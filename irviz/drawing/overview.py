"""The graph from afar: blocks of colour and thin wires, with titles only while they can be read."""

from collections.abc import Iterable, Iterator
from operator import attrgetter

from irviz.drawing.card_drawer import RADIUS
from irviz.drawing.drawer import SideDrawer
from irviz.drawing.placed import PlacedNode, Wire
from irviz.drawing.shapes import ADVANCE, Box, Label, Line, Shape, text_width
from irviz.drawing.theme import blend
from irviz.text.wording import elide

TITLE_SIZES = 20, 17, 14
LEAST_SCALE_FOR_TITLES = 0.3
LEAST_SCALE_FOR_CHIPS = 0.2
THINNEST_LINE, THINNEST_NODE = 0.7, 2.0
"""In pixels."""
FRAME_TITLE_SIZE, FRAME_TITLE_HEIGHT, FRAME_TITLE_PADDING = 10, 14.0, 4.0
"""In pixels too."""
LONGEST_FRAME_TITLE = 28
MOST_FRAME_TITLES = 150


def draw_overview(
    drawer: SideDrawer, placed_nodes: Iterable[PlacedNode], wires: Iterable[Wire], scale: float
) -> Iterator[Shape]:
    """The shapes to paint at `scale` pixels to the unit."""
    shown = [placed for placed in placed_nodes if placed.node.step_mask & drawer.shown]
    line_width = max(1.2, THINNEST_LINE / scale)
    for placed in shown:
        if placed.is_ground:
            ink, card = drawer.inks(placed), placed.card
            fill = blend(drawer.view.theme.background, ink.fill, 0.4)
            yield Box(placed.x, placed.y, card.width, card.height, fill, ink.stroke, line_width, RADIUS)
    for wire in wires:
        if wire.step_mask & drawer.shown:
            yield Line(wire.curve, drawer.wire_color(wire), line_width, curved=True)
    for placed in shown:
        if not placed.is_ground:
            yield from _card(drawer, placed, scale, line_width)


def draw_frame_titles(
    drawer: SideDrawer, frames: Iterable[tuple[PlacedNode, float, float]], zoom: float
) -> Iterator[Shape]:
    """Titles of one size at any zoom, for frames that each come with the pixel of their corner.

    One that would cover another moves down inside its frame, and is left out if there is no room there.
    """
    boxes: list[Box] = []
    for placed, x, top in frames:
        if not placed.node.step_mask & drawer.shown:
            continue
        face, ink = drawer.face(placed), drawer.inks(placed)
        is_named = placed.node.kind == "group" or placed.node.versions[-1][1].symbol is not None
        words = (face.title, *face.notes[:1]) if is_named else (face.prefix + face.title,)
        text = elide(face.from_afar or " ".join(words), LONGEST_FRAME_TITLE)
        width, y = text_width(text, FRAME_TITLE_SIZE) + 2 * FRAME_TITLE_PADDING, top
        for other in sorted((box for box in boxes if -width < x - box.x < box.width), key=attrgetter("y")):
            if abs(other.y - y) < FRAME_TITLE_HEIGHT:
                y = other.y + FRAME_TITLE_HEIGHT + 1
        if y <= top + placed.card.height * zoom:
            boxes.append(Box(x, y, width, FRAME_TITLE_HEIGHT, ink.fill, ink.stroke, 1.0, 3.0))
            yield boxes[-1]
            yield Label(x + FRAME_TITLE_PADDING, y + 10.5, text, FRAME_TITLE_SIZE, ink.text, True)
            if len(boxes) == MOST_FRAME_TITLES:
                return


def _card(drawer: SideDrawer, placed: PlacedNode, scale: float, line_width: float) -> Iterator[Shape]:
    ink, (_, card, x, y, _) = drawer.inks(placed), placed
    if scale >= LEAST_SCALE_FOR_CHIPS:
        for box in card.chips:
            if box.y < 0 and box.chip.step_mask & drawer.shown:
                yield Box(x + box.x, y + box.y, box.width, box.height, blend(ink.fill, ink.stroke, 0.2))
    if scale < LEAST_SCALE_FOR_TITLES:
        yield Box(x, y, card.width, max(card.height, THINNEST_NODE / scale), ink.solid)
        return
    yield Box(x, y, card.width, card.height, ink.fill, ink.stroke, line_width, RADIUS)
    if placed.node.kind == "group":
        return  # its title keeps its size, as a frame's does
    face = drawer.face(placed)
    title = elide(face.from_afar or face.title, int((card.width - 8) / (12 * ADVANCE)))
    size = next((size for size in TITLE_SIZES if len(title) * size * ADVANCE < card.width - 8), 12)
    yield Label(x + 6, y + min(card.height, 54) / 2 + size * 0.33, title, size, ink.text, True)
