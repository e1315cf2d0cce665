"""The size of a node, and the places of its text, ports and chips. All is measured from its top left."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

from irviz.drawing.captions import LONGEST_NOTE, MOST_RESULTS, Chip, Face, chips, faces, write_chips
from irviz.drawing.mlir_names import with_mlir_names, wrap_code
from irviz.drawing.shapes import ADVANCE, Point, text_width
from irviz.drawing.value_grids import NO_GRID, Grid, grid_of, summary_of
from irviz.graph.nodes import MEMORY_SLOT, Input, Node
from irviz.graph.union import ALWAYS, StepMasks, StepUnion, united
from irviz.graph.visibility import Visibility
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


class Port(NamedTuple):
    input: Input
    x: float


class Card(NamedTuple):
    width: float
    height: float
    rise: float
    faces: list[Face]
    ports: list[Port]
    chips: list[ChipBox]
    captures_top: float = 0.0
    """The chips from here down are of values that a folded op's body captures. 0 if there are none."""
    exits: Mapping[int, float] = {}
    """Where a frame's outputs leave it, if wires inside lead there."""


class _Slot(NamedTuple):
    """An operand's place, and what fills it at one step or another."""

    number: int
    wires: list[Input]
    chips: list[Chip]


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
        return face._replace(notes=tuple(line for each in lines for line in each))

    def with_values(self, step: int, face: Face, ids: Sequence[int]) -> Face:
        """`ids` are of the results that the face lists, or of the argument that it names."""
        if not self.values:
            return face
        shown = ids if len(ids) <= MOST_RESULTS else ids[: MOST_RESULTS - 1]
        return face._replace(grids=tuple(grid_of(self.values.of(id, step, self.steps)) for id in shown))

    def chip(self, module: Module, chip: Chip, value: int) -> Chip:
        """A constant's chip has its value already."""
        op = module.find_op(chip.op)
        if not (self.values and chip.type) or (op and op.name in traits.CONSTANT):
            return chip
        summary = summary_of(self.values.of(value, module.step))
        return chip._replace(shape=f"{chip.shape} {summary}".strip())


ANY_FIT = Fit()


def measure(visibility: Visibility, node: Node, wired: StepMasks, merged: bool, fit: Fit = ANY_FIT) -> Card:
    """A card that fits the node at every step. In a merged graph, old and new operands stand side by side."""
    node_faces, slots = faces(visibility, node), _slots(visibility, node, wired, merged, fit)
    if (fit.room < math.inf or fit.mlir_names) and node.kind in ("op", "frame", "opening"):
        modules = [visibility.union.module(face.step_mask) for face in node_faces]
        node_faces = [
            fit.face(module, module.find_op(node.id), face)
            for module, face in zip(modules, node_faces, strict=True)
        ]
    if fit.values:
        node_faces = list(_faces_with_values(visibility.union, node, node_faces, fit))
    captured = [slot.chips for slot in slots if slot.chips and slot.number < 0 and node.kind == "op"]
    if captured:
        slots = [slot._replace(chips=[]) if slot.number < 0 else slot for slot in slots]
    listed = sum([bool(slot.chips) for slot in slots]) > MOST_CHIPS_IN_A_ROW
    if fit.room < math.inf and any(slot.chips for slot in slots):
        widths = (max([PORT_PITCH, *(chip_size(each)[0] for each in slot.chips)]) for slot in slots)
        listed |= sum(width + CHIP_GAP for width in widths) > fit.room
    ports, boxes, cursor = [], [], 0.0
    for slot in slots:
        x = max(cursor + PORT_PITCH / 2, FIRST_PORT)
        ports += [Port(wire, x) for wire in slot.wires]
        end = x + PORT_PITCH / 2 if slot.wires else cursor
        for chip in () if listed else slot.chips:
            chip_width, chip_height = chip_size(chip)
            boxes.append(ChipBox(chip, cursor, -CHIP_STEM - chip_height, chip_width, chip_height))
            end = max(end, cursor + chip_width + CHIP_GAP)
        cursor = end

    for_results = (ports[-1].x if ports else FIRST_PORT) + PORT_PITCH * max(1, len(node.outputs))
    width = max(
        max(map(face_width, node_faces)) + FOLD_MARK_WIDTH * node.folds, cursor - CHIP_GAP, for_results
    )
    height, rise = max(map(text_height, node_faces)), max([-box.y for box in boxes], default=0.0)
    if listed:
        boxes, width, height = _list_chips([slot for slot in slots if slot.chips], width, height, fit.room)
    if not captured:
        return Card(round(width), height, rise, node_faces, ports, boxes)
    sizes = [tuple(map(max, zip(*map(chip_size, cell), strict=True))) for cell in captured]
    corners, width, bottom = place_captures(sizes, width, height, fit.room)
    for cell, corner in zip(captured, corners, strict=True):
        boxes += (ChipBox(chip, *corner, *chip_size(chip)) for chip in cell)
    return Card(round(width), bottom, rise, node_faces, ports, boxes, height)


def _each_step(union: StepUnion, mask: int) -> Iterator[tuple[int, Module]]:
    for index in range(count := len(union.steps)):
        if own := mask & (ALWAYS if index == count - 1 else 1) << index:
            yield own, union.module(own)


def _faces_with_values(union: StepUnion, node: Node, plain: Sequence[Face], fit: Fit) -> Iterator[Face]:
    """An op that no step changes may still compute something else after one."""
    for face in plain:
        for mask, module in _each_step(union, face.step_mask & node.step_mask):
            ids = [node.id] if node.kind == "argument" else []
            if node.kind == "group":
                ids = [id for id in node.outputs if id not in node.writes]
                ids = ids[-1:] if len(face.results) == 1 else ids
            elif face.results:
                ids = [value.id for value in module.op(node.id).results]
            yield fit.with_values(module.step, face._replace(step_mask=mask), ids)


def place_captures(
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


def _slots(visibility: Visibility, node: Node, wired: StepMasks, merged: bool, fit: Fit) -> list[_Slot]:
    """The operands in order, then what a folded op captures. A frame places its own captures."""
    slots: dict[tuple[bool, int], _Slot] = {}
    for number, mask, value in node.inputs:
        if (mask := mask & node.step_mask) and not (number < 0 and node.kind == "frame"):
            slot = slots.setdefault((number < 0, abs(number)), _Slot(number, [], []))
            by_wire = 0 if node.names_inputs else mask & wired.get(value, 0)
            if by_wire:
                slot.wires.append(Input(number, by_wire, value))
            if mask != by_wire:
                name = write_chips if number >= MEMORY_SLOT else chips
                named = name(visibility, value, mask & ~by_wire)
                if fit.values and name is chips:
                    named = [
                        each
                        for chip in named
                        for each in _joined(
                            fit.chip(module, chip._replace(step_mask=own), value)
                            for own, module in _each_step(visibility.union, chip.step_mask)
                        )
                    ]
                slot.chips.extend(named)
    in_order = [slot for _, slot in sorted(slots.items())]
    for count, mask in node.more_writes.items():
        in_order.append(_Slot(MEMORY_SLOT, [], [Chip(mask, f"{count:,} more", "writes", kind="memory")]))
    return [part for slot in in_order for part in _spread(slot)] if merged else in_order


def _spread(slot: _Slot) -> Iterator[_Slot]:
    """A slot for each different thing that ever fills this one."""
    for value in dict.fromkeys(wire.value for wire in slot.wires):
        yield _Slot(slot.number, [wire for wire in slot.wires if wire.value == value], [])
    for chip in _joined(slot.chips):
        yield _Slot(slot.number, [], [chip])


def _joined(each_step: Iterable[Chip]) -> list[Chip]:
    """Chips that differ only in their steps become one."""
    masks = united((chip._replace(step_mask=0), chip.step_mask) for chip in each_step)
    return [chip._replace(step_mask=mask) for chip, mask in masks.items()]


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
    rows = zip_longest(face.results, face.grids if face.results else ())
    return [(name, type, grid or NO_GRID) for (name, type), grid in rows]


def own_grid(face: Face) -> Grid:
    return face.grids[0] if face.grids and not face.results else NO_GRID


def results_height(face: Face, start: int = 0) -> float:
    """Of the results from this one on."""
    return LINE_HEIGHT * len(face.results[start:]) + sum(grid.height for grid in face.grids[start:])


def results_width(face: Face) -> float:
    lines = (f"{name} {type} {grid.beside}".rstrip() for name, type, grid in result_rows(face))
    return max([0.0, *(text_width(line, TYPE_SIZE) for line in lines), *(grid.width for grid in face.grids)])


def face_width(face: Face) -> float:
    inline, lines = note_lines(face)
    title = text_width(face.prefix + face.title, TITLE_SIZE)
    if beside := own_grid(face).beside:
        title += text_width(" " + beside, TYPE_SIZE)
    return 2 * PADDING + max(
        [
            title + (text_width(inline, NOTE_SIZE) + PADDING if inline else 0),
            *(text_width(line, NOTE_SIZE) for line in lines),
            results_width(face),
        ]
    )


def chip_size(chip: Chip) -> tuple[float, float]:
    width = text_width(max(chip.text, chip.shape, key=len), CHIP_SIZE) + 2 * CHIP_PADDING
    return width, 4 + CHIP_LINE * (2 if chip.shape else 1)


def _list_chips(
    slots: list[_Slot], width: float, top: float, room: float
) -> tuple[list[ChipBox], float, float]:
    """A grid of chips under the card's text, about as wide as it is tall. Returns the card's new size too."""
    cells = [
        [
            chip if not 0 <= number < MEMORY_SLOT else chip._replace(text=f"{number}: {chip.text}")
            for chip in labels
        ]
        for number, _, labels in slots
    ]
    sizes = [chip_size(chip) for cell in cells for chip in cell]
    pitch_x, pitch_y = (max(lengths) + CHIP_GAP for lengths in zip(*sizes, strict=True))
    columns = max(3, round((len(cells) * pitch_y / pitch_x) ** 0.5), int((width - 2 * PADDING) // pitch_x))
    columns = max(1, int(min(columns, len(cells), (room - 2 * PADDING) / pitch_x)))
    boxes = [
        ChipBox(chip, PADDING + index % columns * pitch_x, top + index // columns * pitch_y, *chip_size(chip))
        for index, cell in enumerate(cells)
        for chip in cell
    ]
    rows = -(-len(cells) // columns)
    return boxes, max(width, 2 * PADDING + columns * pitch_x), top + rows * pitch_y + CHIP_GAP
