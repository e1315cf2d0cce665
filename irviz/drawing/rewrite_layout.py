"""One side of the rewrite view, laid out for itself: where its cards and wires are, but not their colours."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from irviz.drawing import captions, cards
from irviz.drawing.captions import Chip, Face, op_face, value_name
from irviz.drawing.cards import ANY_FIT, ChipBox, Fit
from irviz.drawing.difference_rows import CardRow, difference_rows
from irviz.drawing.shapes import Point, text_width
from irviz.graph.excerpt_items import ExcerptSide, Item, ItemBlock, Operand
from irviz.graph.ops import is_leaf
from irviz.graph.union import ALWAYS
from irviz.ir import Module
from irviz.layout import flowchart, model
from irviz.layout.curves import smooth
from irviz.layout.layered import lay_out
from irviz.tensors.encodings import type_label
from irviz.text.wording import elide

INSET = 14.0
"""Between a frame and what it holds."""
STUB = 12.0
ROW_HEIGHT = 14.0
USERS_NAMED = 8
NOTE_LINES = 3
PANEL = (480.0, 460.0)
"""About the room that a side has in a small window. Blocks are arranged to read best in it."""


@dataclass
class CardPlace:
    item: Item | None
    """None for the plate of a block."""
    face: Face
    width: float
    height: float
    rows: Sequence[CardRow] = ()
    chips: list[ChipBox] = field(default_factory=list)
    is_frame: bool = False
    is_cut: bool = False
    """It leaves out some operands or differences until it is opened."""
    captures_top: float = 0.0
    """The chips from here down are of values that its folded body captures. 0 if there are none."""
    x: float = 0.0
    y: float = 0.0

    @property
    def folds(self) -> bool:
        if not (self.item and self.item.kind == "op" and self.item.op):
            return False
        return any(self.item.op.regions) or self.is_cut or self.item.is_opened

    @property
    def is_open(self) -> bool:
        return not self.is_cut and (self.is_frame or bool(self.item and self.item.is_opened))

    @property
    def rows_top(self) -> float:
        """From the card's top. A frame has its results at its bottom, and not above the rows."""
        return cards.text_height(self.face.replace(results=(), grids=()) if self.is_frame else self.face)

    def result_top(self, number: int) -> float:
        bottom = self.height - 4 if self.is_frame else cards.text_height(self.face) - 3
        return bottom - cards.results_height(self.face, number)


class Link(NamedTuple):
    curve: tuple[Point, ...]
    kind: Literal["use", "capture", "stub", "jump", "memory"]
    value: int = 0
    ends: tuple[Item, ...] = ()


@dataclass
class SideLayout:
    """From (0, 0). Each frame comes before what it holds."""

    width: float = 0.0
    height: float = 0.0
    cards: list[CardPlace] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)

    def include(self, other: "SideLayout", dx: float, dy: float) -> None:
        self.cards += [replace(card, x=card.x + dx, y=card.y + dy) for card in other.cards]
        self.links += [
            link._replace(curve=tuple((x + dx, y + dy) for x, y in link.curve)) for link in other.links
        ]


class _Port(NamedTuple):
    value: int
    x: float
    is_captured: bool


class _Node(NamedTuple):
    card: CardPlace
    inside: SideLayout | None = None
    ports: Sequence[_Port] = ()
    memory_port: float = 0.0
    """Where the first of the writes that it may read arrives."""


def lay_out_side(side: ExcerptSide, fit: Fit = ANY_FIT) -> SideLayout:
    return _lay_out_bodies(side.module, side.bodies, fit)


def _lay_out_bodies(module: Module, bodies: Sequence[ItemBlock], fit: Fit) -> SideLayout:
    """Several blocks each get a plate, and an arrow for every branch between them."""
    if len(bodies) == 1 and not bodies[0].title:
        return _lay_out_items(module, bodies[0].items, fit)
    nodes = []
    for body in bodies:
        face = Face(ALWAYS, "", captions.block_title(body.title))
        plate = CardPlace(None, face, cards.face_width(face), cards.TITLE_HEIGHT)
        nodes.append(_Node(plate, _framed(plate, _lay_out_items(module, body.items, fit.less(2 * INSET)))))
    numbers = {body.block.id: number for number, body in enumerate(bodies)}
    jumps = [
        flowchart.Jump(source, numbers[block])
        for source, body in enumerate(bodies)
        for item in body.items
        for block in (item.op.successors if item.op and item.kind != "value" else ())
        if block in numbers
    ]
    chart = _chart([(node.card.width, node.card.height) for node in nodes], jumps, fit.room)
    layout = _placed(nodes, chart.corners, chart.width, chart.height)
    layout.links += [Link(route.curve, "jump") for route in chart.routes]
    return layout


def _chart(sizes: flowchart.Sizes, jumps: Sequence[flowchart.Jump], room: float) -> flowchart.Flowchart:
    """In rows, or in two columns if that shows a tall one larger."""
    rows = flowchart.in_rows(sizes, jumps, room)
    if len(sizes) < 2 or rows.height <= PANEL[1]:
        return rows
    columns = flowchart.in_two_columns(sizes, jumps)
    if room < math.inf:
        return columns if columns.width <= room and columns.height < rows.height else rows
    return min(rows, columns, key=lambda each: max(each.width / PANEL[0], each.height / PANEL[1]))


def _lay_out_items(module: Module, items: Sequence[Item], fit: Fit) -> SideLayout:
    sources = {
        value.id: (number, place)
        for number, item in enumerate(items)
        for place, value in enumerate(item.results)
    }
    nodes = [_node(module, item, sources, fit) for item in items]
    uses = [(number, *port) for number, node in enumerate(nodes) for port in node.ports]
    nets = {value: net for net, value in enumerate(sources)}
    edges = [
        model.Edge(nets[value], sources[value][0], _result_offset(sources[value][1]), user, x)
        for user, value, x, _ in uses
    ]
    reads = [
        (items.index(each), number)
        for number, item in enumerate(items)
        for each in item.writers
        if each in items
    ]
    for writer, reader in reads:
        x = nodes[reader].memory_port + cards.PORT_PITCH / 2 * items[reader].writers.index(items[writer])
        offset = _result_offset(len(items[writer].results))
        edges.append(model.Edge(len(nets) + writer, writer, offset, reader, x, returns=reader < writer))
    placed = lay_out([_box(node.card) for node in nodes], edges, width=fit.room).at_origin()
    layout = _placed(nodes, placed.corners, placed.right, placed.height)
    for (writer, reader), route in zip(reads, placed.routes[len(uses) :], strict=True):
        layout.links.append(Link(smooth(route), "memory", 0, (items[writer], items[reader])))
    beside = {}
    for (user, value, _, is_captured), route in zip(uses, placed.routes, strict=False):
        ends = items[sources[value][0]], items[user]
        layout.links.append(Link(smooth(route), "capture" if is_captured else "use", value, ends))
        beside[value] = 1 if route[-1][0] < route[0][0] else -1
    # A tail stands beside its value's wire, on the side that the wire does not bend to.
    for item, node, axis in zip(items, nodes, placed.axes, strict=True):
        for place, result in enumerate(item.results):
            if result.id in item.leaving:
                x = axis + _result_offset(place) + cards.PORT_PITCH / 2 * beside.get(result.id, 0)
                y = node.card.y + node.card.height
                layout.links.append(Link(smooth([(x, y), (x, y + STUB)]), "stub", result.id, (item,)))
                layout.height = max(layout.height, y + STUB)
    return layout


def _result_offset(place: int) -> float:
    return min(place, cards.MOST_CHIPS_IN_A_ROW) * cards.PORT_PITCH


def _box(card: CardPlace) -> model.Node:
    # An op without results acts through its effects, so only its place in the program ties it down.
    ordered = card.item is not None and card.item.kind == "op" and not card.item.results
    rise = max([0.0, *(-box.y for box in card.chips)])
    return model.Node(card.width, card.height, rise=rise, axis=cards.FIRST_PORT, ordered=ordered)


def _placed(nodes: Sequence[_Node], corners: Sequence[Point], width: float, height: float) -> SideLayout:
    layout = SideLayout(width, height)
    for (card, inside, *_), corner in zip(nodes, corners, strict=True):
        card.x, card.y = corner
        layout.cards.append(card)
        if inside:
            layout.include(inside, card.x, card.y)
    return layout


def _node(module: Module, item: Item, local: dict[int, tuple[int, int]], fit: Fit) -> _Node:
    differences, hides_rows = difference_rows(module, item.differences, item.is_opened)
    rows: list[CardRow] = [*(((each, "remark"),) for each in item.remarks), *differences]
    face = fit.face(module, item.op if item.kind == "op" else None, _face(module, item))
    if item.kind in ("op", "value"):
        face = fit.with_values(module.step, face, [value.id for value in item.results])
    is_cut = hides_rows or item.hides_operands
    card = CardPlace(item, face, 0.0, 0.0, rows, is_frame=bool(item.bodies), is_cut=is_cut)
    ports: list[_Port] = []
    cursor = 0.0
    chips = {
        number: _chip(module, each, fit) for number, each in enumerate(item.operands) if each.kind != "wire"
    }
    captured = [chips.pop(number) for number in list(chips) if item.operands[number].is_captured]
    listed = _listed_chips(item, chips, len(item.operands) - len(chips), fit.room)
    for number, operand in enumerate(item.operands):
        if operand.value and operand.kind == "wire":
            ports.append(_Port(operand.value.id, cards.next_port(cursor), operand.is_captured))
            cursor = ports[-1].x + cards.PORT_PITCH / 2
        elif number in chips and not listed:
            width, height = cards.chip_size(chip := chips[number])
            card.chips.append(ChipBox(chip, cursor, -cards.CHIP_STEM - height, width, height))
            cursor += width + cards.CHIP_GAP * (2 if chip.role else 1)
    for value in dict.fromkeys(value for value in _captures(item) if value in local):
        ports.append(_Port(value, cards.next_port(cursor), True))
        cursor = ports[-1].x + cards.PORT_PITCH / 2
    memory_port, last_port = cards.next_port(cursor), ports[-1].x if ports else cards.FIRST_PORT
    if item.writers:
        last_port = memory_port + cards.PORT_PITCH / 2 * len(item.writers)
    row_widths = (text_width("".join(text for text, _ in row), cards.NOTE_SIZE) for row in rows)
    for_text = cards.face_width(face) + cards.FOLD_MARK_WIDTH * card.folds
    for_rows = max(row_widths, default=0) + 2 * cards.PADDING
    for_results = last_port + _result_offset(max(1, len(item.results)))
    card.width = round(max(for_text, for_rows, for_results, cursor - cards.CHIP_GAP))
    card.height = card.rows_top + ROW_HEIGHT * len(rows) + 3 * bool(rows and (captured or listed))
    _put_inside(card, listed, fit.room, "")
    card.captures_top = card.height if captured else 0.0
    _put_inside(card, captured, fit.room, cards.CAPTURES + " ")
    inside = _framed(card, _lay_out_bodies(module, item.bodies, fit.less(2 * INSET))) if item.bodies else None
    return _Node(card, inside, ports, memory_port)


def _listed_chips(item: Item, chips: dict[int, Chip], others: int, room: float) -> list[Chip]:
    """Chips that would make too long a row above a card go inside it, with their operands' numbers."""
    row = sum(cards.chip_size(chip)[0] + 2 * cards.CHIP_GAP for chip in chips.values())
    if row + cards.PORT_PITCH * others <= room:
        return []
    return [chip if item.hides_operands else chip.numbered(number) for number, chip in chips.items()]


def _put_inside(card: CardPlace, chips: Sequence[Chip], room: float, lead: str) -> None:
    sizes = list(map(cards.chip_size, chips))
    corners, card.width, card.height = cards.place_inside(sizes, card.width, card.height, room, lead)
    card.chips += [ChipBox(chip, *at, *size) for chip, at, size in zip(chips, corners, sizes, strict=True)]


def _framed(card: CardPlace, contents: SideLayout) -> SideLayout:
    """Grow a card to hold a layout under its header. Returns that layout, measured from the card's corner."""
    inside = SideLayout()
    inside.include(contents, INSET, card.height)
    card.is_frame = True
    card.width = max(card.width, contents.width + 2 * INSET)
    card.height += contents.height + INSET * 0.75 + cards.results_height(card.face)
    return inside


def _captures(item: Item) -> Iterator[int]:
    for inner in (each for body in item.bodies for each in body.items):
        yield from (each.value.id for each in inner.operands if each.value and each.kind == "elsewhere")
        yield from _captures(inner)


def _face(module: Module, item: Item) -> Face:
    if item.members:
        names = dict.fromkeys(module.op(id).name for id in item.members[:USERS_NAMED])
        more = len(item.members) > USERS_NAMED or len(names) > 2
        listed = ", ".join([*list(names)[:2], *"…" * more])
        title = f"{len(item.members):,} {'users' if item.kind == 'users' else 'unused ops'}"
        return Face(ALWAYS, "", title, (), ((elide(listed, captions.LONGEST_NOTE), ""),))
    if item.kind == "value":
        value, op = item.results[0], item.op
        if op is None:
            return captions.value_face(module, value)
        source = op_face(module, op, False)
        notes = (captions.leaf_text(module, op),) if is_leaf(module, op) else ()
        results = ((value_name(value), type_label(module, value.type)),)
        return source.replace(notes=tuple(set(notes) - {source.title, results[0][0]}), results=results)
    assert item.op
    face = op_face(module, item.op, not item.bodies, lines=NOTE_LINES)
    if item.kind == "user":
        return face.replace(notes=tuple(map(value_name, item.op.results[:1])), results=())
    return face


def _chip(module: Module, operand: Operand, fit: Fit) -> Chip:
    value, kind, producer, role, _ = operand
    if value is None:
        return Chip(ALWAYS, "undefined")
    return fit.chip(module, captions.value_chip(module, value, producer, kind == "leaf")).replace(role=role)
