"""The size of a node, and the places of its text, ports and chips. All is measured from its top left."""

from collections.abc import Container
from typing import NamedTuple

from irviz.drawing.captions import Chip, Face, chips, faces
from irviz.drawing.shapes import text_width
from irviz.graph.lens import Lens
from irviz.graph.nodes import Input, Node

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


def measure(lens: Lens, node: Node, wired: Container[int], merged: bool) -> Card:
    """A card that fits the node at every step. In a merged graph, old and new operands stand side by side."""
    slots: dict[tuple[bool, int, int], tuple[list[Input], list[Chip]]] = {}
    for input in node.inputs:
        when, captured = input.when & node.when, input.slot < 0
        if not when or (captured and node.kind == "frame"):
            continue
        wires, labels = slots.setdefault((captured, abs(input.slot), input.value * merged), ([], []))
        if input.value in wired and not node.names_inputs:
            wires.append(input._replace(when=when))
        else:
            labels += chips(lens, input.value, when)

    node_faces = faces(lens, node)
    width = max(map(_width, node_faces)) + FOLD_MARK_WIDTH * node.folds
    height = max(map(text_height, node_faces))
    listed = sum(bool(labels) for _, labels in slots.values()) > MOST_CHIPS_IN_A_ROW
    ports, boxes, cursor = [], [], 0.0
    for _, (wires, labels) in sorted(slots.items()):
        x = max(cursor + PORT_PITCH / 2, FIRST_PORT)
        ports += [Port(wire, x) for wire in wires]
        end = x + PORT_PITCH / 2 if wires else cursor
        if labels and not listed:
            for chip in labels:
                chip_width, chip_height = _chip_size(chip)
                left = x + PORT_PITCH / 2 if merged and wires else cursor
                boxes.append(ChipBox(chip, left, -CHIP_STEM - chip_height, chip_width, chip_height))
                end = max(end, left + chip_width + CHIP_GAP)
        cursor = end
    last_port = max((port.x for port in ports), default=FIRST_PORT)
    width = max(width, cursor - CHIP_GAP, last_port + PORT_PITCH * max(1, len(node.outputs)))
    if listed:
        rows = [(key[1], key[0], labels) for key, (_, labels) in sorted(slots.items()) if labels]
        boxes, width, height = _list_chips(rows, width, height)
    rise = max((-box.y for box in boxes), default=0.0)
    return Card(round(width), height, max(rise, 0.0), node_faces, ports, boxes)


def note_lines(face: Face) -> tuple[str, tuple[str, ...]]:
    """The notes that follow the title, and those on lines of their own."""
    joined = "  ".join(face.notes)
    if len(joined) <= INLINE_NOTES or (not face.results and len(face.notes) == 1):
        return joined, ()
    return "", (joined,) if len(joined) <= 2 * INLINE_NOTES + 4 else face.notes


def text_height(face: Face) -> float:
    return TITLE_HEIGHT + LINE_HEIGHT * (len(note_lines(face)[1]) + len(face.results))


def _width(face: Face) -> float:
    inline, lines = note_lines(face)
    title = text_width(face.prefix + face.title, TITLE_SIZE)
    return 2 * PADDING + max(
        [
            title + (text_width(inline, NOTE_SIZE) + PADDING if inline else 0),
            *(text_width(line, NOTE_SIZE) for line in lines),
            *(text_width(f"{name} {type}", TYPE_SIZE) for name, type in face.results),
        ]
    )


def _chip_size(chip: Chip) -> tuple[float, float]:
    width = text_width(max(chip.text, chip.shape, key=len), CHIP_SIZE) + 2 * CHIP_PADDING
    return width, 4 + CHIP_LINE * (2 if chip.shape else 1)


def _list_chips(
    slots: list[tuple[int, bool, list[Chip]]], width: float, top: float
) -> tuple[list[ChipBox], float, float]:
    """A grid of chips under the card's text, about as wide as it is tall. Returns the card's new size too."""
    cells = [
        [chip if captured else chip._replace(text=f"{number}: {chip.text}") for chip in labels]
        for number, captured, labels in slots
    ]
    sizes = [_chip_size(chip) for cell in cells for chip in cell]
    pitch_x, pitch_y = (max(lengths) + CHIP_GAP for lengths in zip(*sizes, strict=True))
    columns = max(3, round((len(cells) * pitch_y / pitch_x) ** 0.5), int((width - 2 * PADDING) // pitch_x))
    columns = min(columns, len(cells))
    boxes = [
        ChipBox(
            chip, PADDING + index % columns * pitch_x, top + index // columns * pitch_y, *_chip_size(chip)
        )
        for index, cell in enumerate(cells)
        for chip in cell
    ]
    rows = -(-len(cells) // columns)
    return boxes, max(width, 2 * PADDING + columns * pitch_x), top + rows * pitch_y + CHIP_GAP
