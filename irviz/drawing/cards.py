"""The sizes of a card's text and chips, in both views. All is measured from the card's top left."""

import math
from collections.abc import Sequence
from itertools import chain, repeat
from typing import TYPE_CHECKING, NamedTuple

from irviz.drawing.captions import LONGEST_NOTE, Chip, Face, first_few
from irviz.drawing.mlir_names import with_mlir_names, wrap_code
from irviz.drawing.shapes import ADVANCE, Point, text_width
from irviz.drawing.value_grids import NO_GRID, Grid, grid_of, summary_of
from irviz.ir import Module, Op, traits

if TYPE_CHECKING:
    from irviz.evaluate.trace_values import Valuation

TITLE_SIZE, NOTE_SIZE, TYPE_SIZE, CHIP_SIZE = 12, 10, 11, 10
PADDING = 10.0
TITLE_HEIGHT, LINE_HEIGHT = 24.0, 15.0
FIRST_PORT, PORT_PITCH = 20.0, 16.0
CHIP_PADDING, CHIP_GAP, CHIP_STEM = 6.0, 4.0, 5.0
CHIP_LINE = 12.0
FOLD_MARK_WIDTH = 16.0
INLINE_NOTES = 14
"""Notes of up to this many characters follow the title instead of taking a line."""
MOST_CHIPS_IN_A_ROW = 8
"""More than this are listed inside the card, numbered, as they would make it too wide."""
CAPTURES = "captures"
LEAST_CAPTURES_WIDTH = 320.0
"""A card grows this wide for its captured values before they wrap."""


class ChipBox(NamedTuple):
    chip: Chip
    x: float
    y: float
    width: float
    height: float
    """A chip above its card has a negative y, and a stem."""

    def holds(self, x: float, y: float) -> bool:
        return 0 <= x - self.x <= self.width and 0 <= y - self.y <= self.height


class Fit(NamedTuple):
    """What a view asks of cards and their layout."""

    room: float = math.inf
    """The width to keep within."""
    mlir_names: bool = False
    values: "Valuation | None" = None
    steps: Sequence[int] = ()
    """Those that are drawn together. Of two, the elements that differ are marked."""

    def less(self, width: float) -> "Fit":
        return self._replace(room=self.room - width)

    def face(self, module: Module, op: Op | None, face: Face) -> Face:
        """`op` is the one whose attributes the face tells of, if any."""
        if self.mlir_names and op:
            face = with_mlir_names(module, op, face)
        elif self.room == math.inf or face_width(face) + FOLD_MARK_WIDTH <= self.room:
            return face
        columns = (self.room - 2 * PADDING - FOLD_MARK_WIDTH) / (NOTE_SIZE * ADVANCE)
        columns = int(min(max(columns, INLINE_NOTES), LONGEST_NOTE + 4))
        lines = (wrap_code(note, columns, "", "  ") for note in face.notes)
        return face.replace(notes=tuple(line for each in lines for line in each))

    def with_values(self, step: int, face: Face, ids: Sequence[int]) -> Face:
        """`ids` are of the results that the face lists, or of the argument that it names."""
        if not self.values:
            return face
        grids = [grid_of(self.values.of(id, step, self.steps)) for id in first_few(ids)]
        return face.replace(grids=tuple(grids))

    def chip(self, module: Module, chip: Chip) -> Chip:
        """A constant's chip has its value already."""
        op = module.find_op(chip.op)
        if not (self.values and chip.type) or (op and op.name in traits.CONSTANT):
            return chip
        summary = summary_of(self.values.of(chip.value, module.step))
        return chip.replace(shape=f"{chip.shape} {summary}".strip())


ANY_FIT = Fit()


def next_port(cursor: float) -> float:
    """Where a wire arrives, if the top of the card is taken as far as `cursor`."""
    return max(cursor + PORT_PITCH / 2, FIRST_PORT)


def is_on_fold_mark(x: float, y: float) -> bool:
    return 0 <= y <= TITLE_HEIGHT and x < PADDING + FOLD_MARK_WIDTH


def place_inside(
    sizes: Sequence[Sequence[float]], width: float, top: float, room: float, lead: str = CAPTURES + " "
) -> tuple[list[Point], float, float]:
    """Chips in rows inside a card, so that they don't pass for operands. Returns the card's new size too."""
    corners: list[Point] = []
    limit = max(width, min(LEAST_CAPTURES_WIDTH, room))
    x, y, bottom = PADDING + text_width(lead, NOTE_SIZE), top, top
    for chip_width, chip_height in sizes:
        if corners and x + chip_width + PADDING > limit:
            x, y = PADDING, bottom
        corners.append((x, y))
        width, bottom = max(width, x + chip_width + PADDING), max(bottom, y + chip_height + CHIP_GAP + 2)
        x += chip_width + CHIP_GAP
    return corners, width, bottom


def note_lines(face: Face) -> tuple[str, tuple[str, ...]]:
    """The notes that follow the title, and those on lines of their own."""
    joined = "  ".join(face.notes)
    if len(joined) <= INLINE_NOTES or (not face.results and len(face.notes) == 1):
        return joined, ()
    return "", (joined,) if len(joined) <= 2 * INLINE_NOTES + 4 else face.notes


def text_height(face: Face) -> float:
    return TITLE_HEIGHT + LINE_HEIGHT * len(note_lines(face)[1]) + results_height(face)


def result_rows(face: Face) -> list[tuple[str, str, Grid]]:
    """Each result's name, type and value. An argument's grid has no line of its own."""
    grids = chain(face.grids, repeat(NO_GRID))
    return [(name, type, grid) for (name, type), grid in zip(face.results, grids, strict=False)]


def results_height(face: Face, start: int = 0) -> float:
    """Of the results from this one on."""
    return LINE_HEIGHT * len(face.results[start:]) + sum(grid.height for grid in face.grids[start:])


def results_width(face: Face) -> float:
    lines = (f"{name} {type} {grid.beside}".rstrip() for name, type, grid in result_rows(face))
    return max([0.0, *(text_width(line, TYPE_SIZE) for line in lines), *(grid.width for grid in face.grids)])


def face_width(face: Face) -> float:
    inline, lines = note_lines(face)
    title = text_width(face.prefix + face.title, TITLE_SIZE)
    if face.grids and not face.results and face.grids[0].beside:
        title += text_width(" " + face.grids[0].beside, TYPE_SIZE)
    return 2 * PADDING + max(
        [
            title + (text_width(inline, NOTE_SIZE) + PADDING if inline else 0),
            *(text_width(line, NOTE_SIZE) for line in lines),
            results_width(face),
        ]
    )


def chip_size(chip: Chip) -> tuple[float, float]:
    width = text_width(max(chip.text, chip.shape, key=len), CHIP_SIZE) + 2 * CHIP_PADDING
    badge_room = CHIP_GAP if chip.role else 0.0
    return width + badge_room, 4 + CHIP_LINE * (2 if chip.shape else 1)
