"""The card of a node in the context view: its words, ports and chips at every step of a union."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from irviz.drawing import captions, cards
from irviz.drawing.captions import LONGEST_CHIP, Chip, Face
from irviz.drawing.cards import CHIP_GAP, CHIP_STEM, FIRST_PORT, PADDING, PORT_PITCH, ChipBox, Fit, chip_size
from irviz.graph.layer_runs import sum_up
from irviz.graph.names import folded_name
from irviz.graph.nodes import MEMORY_SLOT, Input, Node, versions_in
from irviz.graph.union import ALWAYS, StepMasks, StepUnion, united
from irviz.graph.visibility import LayerBox, Visibility
from irviz.ir import Module, Op
from irviz.ir.records import Record
from irviz.text.wording import elide


class Port(NamedTuple):
    input: Input
    x: float


class Card(Record, frozen=True):
    width: float
    height: float
    rise: float
    faces: Sequence[Face]
    ports: Sequence[Port] = ()
    chips: Sequence[ChipBox] = ()
    captures_top: float = 0.0
    """The chips from here down are of values that a folded op's body captures. 0 if there are none."""
    exits: Mapping[int, float] = {}
    """Where a frame's outputs leave it, if wires inside lead there."""


class _Slot(NamedTuple):
    """An operand's place, and what fills it at one step or another."""

    number: int
    wires: list[Input]
    chips: list[Chip]


def measure(visibility: Visibility, node: Node, wired: StepMasks, merged: bool, fit: Fit) -> Card:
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
    listed = sum([bool(slot.chips) for slot in slots]) > cards.MOST_CHIPS_IN_A_ROW
    if fit.room < math.inf and any(slot.chips for slot in slots):
        widths = (max([PORT_PITCH, *(chip_size(each)[0] for each in slot.chips)]) for slot in slots)
        listed |= sum(width + CHIP_GAP for width in widths) > fit.room
    ports, boxes, cursor = [], [], 0.0
    for slot in slots:
        x = cards.next_port(cursor)
        ports += [Port(wire, x) for wire in slot.wires]
        end = x + PORT_PITCH / 2 if slot.wires else cursor
        for chip in () if listed else slot.chips:
            chip_width, chip_height = chip_size(chip)
            boxes.append(ChipBox(chip, cursor, -CHIP_STEM - chip_height, chip_width, chip_height))
            end = max(end, cursor + chip_width + CHIP_GAP)
        cursor = end

    for_results = (ports[-1].x if ports else FIRST_PORT) + PORT_PITCH * max(1, len(node.outputs))
    for_text = max(map(cards.face_width, node_faces)) + cards.FOLD_MARK_WIDTH * node.folds
    width = max(for_text, cursor - CHIP_GAP, for_results)
    height, rise = max(map(cards.text_height, node_faces)), max([-box.y for box in boxes], default=0.0)
    if listed:
        boxes, width, height = _list_chips([slot for slot in slots if slot.chips], width, height, fit.room)
    captures_top = height if captured else 0.0
    if captured:
        sizes = [tuple(map(max, zip(*map(chip_size, cell), strict=True))) for cell in captured]
        corners, width, height = cards.place_inside(sizes, width, height, fit.room)
        for cell, corner in zip(captured, corners, strict=True):
            boxes += (ChipBox(chip, *corner, *chip_size(chip)) for chip in cell)
    return Card(round(width), height, rise, tuple(node_faces), tuple(ports), tuple(boxes), captures_top)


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
                ids = node.results[-1:] if len(face.results) == 1 else node.results
            elif face.results:
                ids = [value.id for value in module.op(node.id).results]
            yield fit.with_values(module.step, face.replace(step_mask=mask), ids)


def _chips_with_values(union: StepUnion, plain: Sequence[Chip], fit: Fit) -> Iterator[Chip]:
    for chip in plain:
        steps = _each_step(union, chip.step_mask)
        yield from _joined(fit.chip(module, chip.replace(step_mask=own)) for own, module in steps)


def _slots(visibility: Visibility, node: Node, wired: StepMasks, merged: bool, fit: Fit) -> list[_Slot]:
    """The operands in order, then what a folded op captures. A frame places its own captures."""
    slots: dict[tuple[bool, int], _Slot] = {}
    for number, mask, value in node.inputs:
        if (mask := mask & node.step_mask) and not (number < 0 and node.kind == "frame"):
            slot = slots.setdefault((number < 0, abs(number)), _Slot(number, [], []))
            by_wire = 0 if node.names_inputs else mask & wired.get(value, 0)
            if by_wire:
                slot.wires.append(Input(number, by_wire, value))
            if mask != by_wire and number >= MEMORY_SLOT:
                slot.chips.extend(_write_chips(visibility, value, mask & ~by_wire))
            elif mask != by_wire:
                named = _chips(visibility, value, mask & ~by_wire)
                slot.chips.extend(_chips_with_values(visibility.union, named, fit) if fit.values else named)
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
    """Chips that read the same at different steps become one."""
    masks = united((chip.replace(step_mask=0, value=0), chip.step_mask) for chip in each_step)
    return [chip.replace(step_mask=mask) for chip, mask in masks.items()]


def _list_chips(
    slots: list[_Slot], width: float, top: float, room: float
) -> tuple[list[ChipBox], float, float]:
    """A grid of chips under the card's text, about as wide as it is tall. Returns the card's new size too."""
    cells = [
        [chip.numbered(number) if 0 <= number < MEMORY_SLOT else chip for chip in chips]
        for number, _, chips in slots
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
    rows = math.ceil(len(cells) / columns)
    return boxes, max(width, 2 * PADDING + columns * pitch_x), top + rows * pitch_y + CHIP_GAP


def faces(visibility: Visibility, node: Node) -> list[Face]:
    union = visibility.union
    if node.kind == "argument":
        versions = union.values(node.id)
        found = [captions.value_face(union.module(mask), value, mask) for mask, value in versions]
    elif node.kind == "block":
        found = [Face(mask, "", captions.block_title(block.label)) for mask, block in union.blocks(node.id)]
    elif node.kind == "group":
        box = visibility.layers.get(node.id)
        found = _layers_faces(visibility, node, box) if box else [_group_face(visibility, node)]
    else:
        parts = ((op, mask) for own, op in node.versions for mask in _split(own, node.hidden_changes))
        found = [_op_face(visibility, node, op, mask) for op, mask in parts]
    if not found:
        raise union.history.fault(f"no {node.kind} {node.id} at step {union.steps[0]}")
    return found


def _op_face(visibility: Visibility, node: Node, op: Op, mask: int) -> Face:
    module = visibility.union.module(mask)
    blocks = module.blocks_of(op)[:1] if node.kind == "frame" and op.symbol is None else []
    indices = [
        value for block in blocks for value in block.arguments if visibility.is_loop_index(value, block)
    ]
    is_folded = node.kind == "op"
    face = captions.op_face(module, op, is_folded, indices, wires_carried=not is_folded, mask=mask)
    if node.is_cropped:
        shown = sum(slot >= 0 and bool(during & mask) for slot, during, _ in node.inputs)
        return face.replace(notes=(*face.notes, f"{shown:,} of {len(op.operands):,} operands"))
    if node.kind == "frame":
        return face.replace(encoding=None)  # it is the ground for ops of every layout
    if node.kind == "closing":
        return face.replace(notes=("ends",), type=None, encoding=None)
    return face.replace(results=()) if node.kind == "opening" else face


def _group_face(visibility: Visibility, node: Node) -> Face:
    union = visibility.union
    results = [union.values(value)[-1][1] for value in node.results]
    lines = captions.result_lines(Module(union.history, union.steps[-1]), results)
    name = folded_name(node.versions[0][1].location, visibility.folded_names) or ""
    title = captions.tail_of(name.rpartition("/")[2], captions.LONGEST_TITLE)
    return Face(node.step_mask, "", title, (f"{len(node.members)} ops",), lines)


def _layers_faces(visibility: Visibility, node: Node, box: LayerBox) -> list[Face]:
    """A face for each step at which something inside differs."""
    union, found = visibility.union, []
    results = [union.values(value)[-1][1] for value in node.results[-1:]]
    type = results[0].type if results else None
    for mask in _split(node.step_mask, node.hidden_changes):
        module = union.module(mask)
        summary = sum_up(module, box)
        notes = tuple(filter(None, (elide(summary.landmarks, captions.LONGEST_NOTE), summary.work)))
        lines, encoding = captions.result_lines(module, results), captions.encoding_of(module, type)
        afar = f"{summary.title}: {summary.landmarks.partition(',')[0]}".removesuffix(": ")
        found.append(Face(mask, "", summary.title, notes, lines, type, encoding, summary.kind, afar))
    return found


def _chips(visibility: Visibility, value: int, mask: int) -> list[Chip]:
    """What to call an operand during these steps."""
    union, found, is_leaf = visibility.union, [], visibility.is_leaf(value)
    undefined = mask
    for own, version in union.values(value):
        undefined &= ~own
        owners = union.ops(version.owner)
        for op_mask, op in owners:
            if both := mask & own & op_mask:
                found.append(captions.value_chip(union.module(both), version, op, is_leaf, both))
        if mask & own and not owners:
            chip = captions.value_chip(union.module(own), version, None, is_leaf, mask & own)
            found.append(chip.replace(text=captions.value_name(version)))
    return [*found, Chip(undefined, "undefined")] if undefined else found


def _write_chips(visibility: Visibility, writer: int, mask: int) -> list[Chip]:
    """What to call a write that no wire leads from."""
    return [
        Chip(own, "↑ " + elide(op.mnemonic, LONGEST_CHIP), "via memory", op.id, op.dialect, kind="memory")
        for own, op in versions_in(visibility.union, writer, 0, mask)
    ]


def _split(mask: int, others: Set[int]) -> list[int]:
    """The parts of step mask in which none of the others begins or ends."""
    parts = [mask]
    for other in sorted(others):
        parts = [piece for part in parts for piece in (part & other, part & ~other) if piece]
    return parts
