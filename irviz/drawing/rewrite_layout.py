"""One side of the rewrite view, laid out for itself: where its cards and wires are, but not their colours."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, count
from typing import Literal, NamedTuple

from irviz.drawing import cards
from irviz.drawing.captions import (
    LONGEST_NOTE,
    Chip,
    Face,
    block_title,
    leaf_text,
    op_face,
    value_chip,
    value_face,
    value_name,
)
from irviz.drawing.cards import ANY_FIT, Fit
from irviz.drawing.differences import CardRow, difference_rows
from irviz.drawing.shapes import Point, text_width
from irviz.graph.excerpt_items import ExcerptSide, Item, ItemBlock, Operand
from irviz.graph.ops import is_leaf
from irviz.graph.union import ALWAYS
from irviz.ir import Module
from irviz.layout import model
from irviz.layout.curves import rounded, smooth
from irviz.layout.layered import lay_out
from irviz.tensors.encodings import type_label
from irviz.tensors.shapes import elide

INSET = 14.0
"""Between a frame and what it holds."""
STUB = 12.0
ROW_HEIGHT = 14.0
USERS_NAMED = 8
NOTE_LINES = 3
PANEL = (480.0, 460.0)
"""About the room that a side has in a small window. Blocks are arranged to read best in it."""
LANE = 9.0
PLATE_GAP = 22.0


class ChipPlace(NamedTuple):
    operand: Operand
    chip: Chip
    x: float
    y: float
    """From the card's top left."""
    width: float
    height: float


@dataclass
class CardPlace:
    item: Item | None
    """None for the plate of a block."""
    face: Face
    width: float
    height: float
    rows: Sequence[CardRow] = ()
    chips: list[ChipPlace] = field(default_factory=list)
    is_frame: bool = False
    is_cut: bool = False
    """It leaves out some operands or differences until it is opened."""
    x: float = 0.0
    y: float = 0.0

    @property
    def folds(self) -> bool:
        item = self.item
        return bool(
            item and item.kind == "op" and item.op and (any(item.op.regions) or self.is_cut or item.is_opened)
        )

    @property
    def is_open(self) -> bool:
        return not self.is_cut and (self.is_frame or bool(self.item and self.item.is_opened))

    @property
    def rows_top(self) -> float:
        """From the card's top. A frame has its results at its bottom, and not above the rows."""
        return cards.text_height(self.face._replace(results=(), grids=()) if self.is_frame else self.face)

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
        self.links += [link._replace(curve=_moved(link.curve, dx, dy)) for link in other.links]


class _Node(NamedTuple):
    card: CardPlace
    inside: SideLayout | None = None
    ports: Sequence[tuple[int, float, Literal["use", "capture"]]] = ()
    """Each wired value, and where it arrives."""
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
        face = Face(ALWAYS, "", block_title(body.title))
        plate = CardPlace(None, face, cards.face_width(face), cards.TITLE_HEIGHT)
        nodes.append(_Node(plate, _framed(plate, _lay_out_items(module, body.items, fit.less(2 * INSET)))))
    numbers = {body.block.id: number for number, body in enumerate(bodies)}
    jumps = [
        (source, place, numbers[block])
        for source, body in enumerate(bodies)
        for item in body.items
        for place, block in enumerate(item.op.successors if item.op and item.kind != "value" else ())
        if block in numbers
    ]
    edges = []
    for net, (source, place, target) in enumerate(jumps):
        arrival = sum(each[2] == target for each in jumps[:net])
        port = min(cards.FIRST_PORT + cards.PORT_PITCH * arrival, nodes[target].card.width - cards.PADDING)
        edges.append(model.Edge(net, source, place * cards.PORT_PITCH, target, port))
    layout, routes, _ = _arranged(nodes, edges, fit.room)
    layout.links += [Link(smooth(route), "jump") for route in routes]
    if len(nodes) < 2 or layout.height <= PANEL[1]:
        return layout
    in_columns = _in_two_columns(nodes, [(source, target) for source, _, target in jumps])
    if fit.room < math.inf:
        return in_columns if in_columns.width <= fit.room and in_columns.height < layout.height else layout
    return min(layout, in_columns, key=lambda each: max(each.width / PANEL[0], each.height / PANEL[1]))


def _in_two_columns(nodes: Sequence[_Node], jumps: Sequence[tuple[int, int]]) -> SideLayout:
    """Plates in their order, down one column and then down another. Branches run between the two."""
    ends = [0.0, *accumulate(node.card.height + PLATE_GAP for node in nodes)]
    cut = min(range(1, len(nodes)), key=lambda cut: max(ends[cut], ends[-1] - ends[cut]))
    turning = [jump for jump in jumps if jump[1] != jump[0] + 1 or jump[1] == cut]
    left = max(node.card.width for node in nodes[:cut])
    right = left + LANE * (len(turning) + 3)
    layout, plates = SideLayout(), []
    for number, (card, inside, *_) in enumerate(nodes):
        x, y = (left - card.width, ends[number]) if number < cut else (right, ends[number] - ends[cut])
        plates.append(replace(card, x=x, y=y))
        layout.cards.append(plates[-1])
        layout.include(inside or SideLayout(), x, y)
        layout.width, layout.height = max(layout.width, x + card.width), max(layout.height, y + card.height)
    leaving, arriving, lanes = Counter[int](), Counter[int](), count(2)
    for source, target in jumps:
        start, end = plates[source], plates[target]
        if (source, target) in turning:
            leaving[source] += 1
            arriving[target] += 1
            x = left + LANE * next(lanes)
            from_y = start.y + start.height - min(LANE * leaving[source] + 4, start.height / 2)
            to_y = end.y + min(LANE * arriving[target] + 4, end.height / 2)
            from_x, to_x = (left if each < cut else right for each in (source, target))
            curve = rounded([(from_x, from_y), (x, from_y), (x, to_y), (to_x, to_y)], LANE / 2)
            curve = (*curve[:-2], (x, to_y), curve[-1])  # the arrowhead points from the last control point
        else:
            x = max(start.x, end.x) + cards.FIRST_PORT
            curve = smooth([(x, start.y + start.height), (x, end.y)])
        layout.links.append(Link(curve, "jump"))
    return layout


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
    layout, routes, axes = _arranged(nodes, edges, fit.room)
    for (writer, reader), route in zip(reads, routes[len(uses) :], strict=True):
        layout.links.append(Link(smooth(route), "memory", 0, (items[writer], items[reader])))
    routes = routes[: len(uses)]
    for (user, value, _, kind), route in zip(uses, routes, strict=True):
        layout.links.append(Link(smooth(route), kind, value, (items[sources[value][0]], items[user])))
    # A tail stands beside its value's wire, on the side that the wire does not bend to.
    beside = {
        use[1]: 1 if route[-1][0] < route[0][0] else -1 for use, route in zip(uses, routes, strict=True)
    }
    for item, node, axis in zip(items, nodes, axes, strict=True):
        for place, result in enumerate(item.results):
            if result.id in item.leaving:
                x = axis + _result_offset(place) + cards.PORT_PITCH / 2 * beside.get(result.id, 0)
                y = node.card.y + node.card.height
                layout.links.append(Link(smooth([(x, y), (x, y + STUB)]), "stub", result.id, (item,)))
                layout.height = max(layout.height, y + STUB)
    return layout


def _result_offset(place: int) -> float:
    return min(place, cards.MOST_CHIPS_IN_A_ROW) * cards.PORT_PITCH


def _arranged(
    nodes: Sequence[_Node], edges: Sequence[model.Edge], room: float
) -> tuple[SideLayout, list[list[Point]], list[float]]:
    """The nodes in their places, each edge's route, and the x at which each node's edges leave it."""
    if not nodes:
        return SideLayout(), [], []
    boxes = [
        model.Node(
            card.width,
            card.height,
            rise=max([0.0, *(-chip.y for chip in card.chips)]),
            axis=cards.FIRST_PORT,
            # An op without results acts through its effects, so only its place in the program ties it down.
            ordered=card.item is not None and card.item.kind == "op" and not card.item.results,
        )
        for card, *_ in nodes
    ]
    placed = lay_out(boxes, edges, width=room)
    layout = SideLayout(placed.right - placed.left, placed.height)
    for (card, inside, *_), (x, y) in zip(nodes, placed.corners, strict=True):
        card.x, card.y = x - placed.left, y
        layout.cards.append(card)
        if inside:
            layout.include(inside, card.x, card.y)
    routes = [list(_moved(route, -placed.left, 0)) for route in placed.routes]
    return layout, routes, [axis - placed.left for axis in placed.axes]


def _moved(points: Sequence[Point], dx: float, dy: float) -> tuple[Point, ...]:
    return tuple((x + dx, y + dy) for x, y in points)


def _node(module: Module, item: Item, local: dict[int, tuple[int, int]], fit: Fit) -> _Node:
    differences, hides_rows = difference_rows(module, item.differences, item.is_opened)
    rows: list[CardRow] = [*(((each, "remark"),) for each in item.remarks), *differences]
    face = fit.face(module, item.op if item.kind == "op" else None, _face(module, item))
    if item.kind in ("op", "value"):
        results = item.op.results if item.op and item.kind == "op" else item.results
        face = fit.with_values(module.step, face, [value.id for value in results])
    is_cut = hides_rows or item.hides_operands
    card = CardPlace(item, face, 0.0, 0.0, rows, is_frame=bool(item.bodies), is_cut=is_cut)
    ports: list[tuple[int, float, Literal["use", "capture"]]] = []
    cursor = 0.0
    captured = [each for each in item.operands if each.is_captured and each.kind != "wire"]
    listed = _listed_chips(module, item, fit)
    for operand in item.operands:
        if operand.value and operand.kind == "wire":
            x = max(cursor + cards.PORT_PITCH / 2, cards.FIRST_PORT)
            ports.append((operand.value.id, x, "capture" if operand.is_captured else "use"))
            cursor = x + cards.PORT_PITCH / 2
        elif not (operand.is_captured or listed):
            width, height = _chip_size(chip := _chip(module, operand, fit), operand)
            card.chips.append(ChipPlace(operand, chip, cursor, -cards.CHIP_STEM - height, width, height))
            cursor += width + cards.CHIP_GAP * (2 if operand.role else 1)
    for value in dict.fromkeys(value for value in _captures(item) if value in local):
        ports.append((value, max(cursor + cards.PORT_PITCH / 2, cards.FIRST_PORT), "capture"))
        cursor = ports[-1][1] + cards.PORT_PITCH / 2
    memory_port = max(cursor + cards.PORT_PITCH / 2, cards.FIRST_PORT)
    last_port = (
        memory_port + cards.PORT_PITCH / 2 * len(item.writers)
        if item.writers
        else ports[-1][1]
        if ports
        else cards.FIRST_PORT
    )
    row_widths = (text_width("".join(text for text, _ in row), cards.NOTE_SIZE) for row in rows)
    card.width = round(
        max(
            cards.face_width(face) + cards.FOLD_MARK_WIDTH * card.folds,
            max(row_widths, default=0) + 2 * cards.PADDING,
            cursor - cards.CHIP_GAP,
            last_port + _result_offset(max(1, len(item.results))),
        )
    )
    card.height = card.rows_top + ROW_HEIGHT * len(rows) + 3 * bool(rows and (captured or listed))
    for chips, lead in (
        (listed, ""),
        ([(each, _chip(module, each, fit)) for each in captured], cards.CAPTURES + " "),
    ):
        sizes = [_chip_size(chip, operand) for operand, chip in chips]
        corners, card.width, card.height = cards.place_captures(
            sizes, card.width, card.height, fit.room, lead
        )
        for (operand, chip), corner, size in zip(chips, corners, sizes, strict=True):
            card.chips.append(ChipPlace(operand, chip, *corner, *size))
    inside = _framed(card, _lay_out_bodies(module, item.bodies, fit.less(2 * INSET))) if item.bodies else None
    return _Node(card, inside, ports, memory_port)


def _listed_chips(module: Module, item: Item, fit: Fit) -> list[tuple[Operand, Chip]]:
    """Chips that would make too long a row above a card go inside it, with their operands' numbers."""
    if fit.room == math.inf:
        return []
    numbered = [(number, each, _chip(module, each, fit)) for number, each in enumerate(item.operands)]
    chips = [each for each in numbered if not (each[1].is_captured or each[1].kind == "wire")]
    row = sum(_chip_size(chip, operand)[0] + 2 * cards.CHIP_GAP for _, operand, chip in chips)
    if row + cards.PORT_PITCH * (len(numbered) - len(chips)) <= fit.room:
        return []
    return [
        (operand, chip if item.hides_operands else chip._replace(text=f"{number}: {chip.text}"))
        for number, operand, chip in chips
    ]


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
        return Face(ALWAYS, "", title, (), ((elide(listed, LONGEST_NOTE), ""),))
    if item.kind == "value":
        value, op = item.results[0], item.op
        if op is None:
            return value_face(module, value)
        source = op_face(module, op, False)
        notes = (leaf_text(module, op),) if is_leaf(module, op) else ()
        results = ((value_name(value), type_label(module, value.type)),)
        return source._replace(notes=tuple(set(notes) - {source.title, results[0][0]}), results=results)
    assert item.op
    face = op_face(module, item.op, not item.bodies, lines=NOTE_LINES)
    if item.kind == "user":
        return face._replace(notes=tuple(map(value_name, item.op.results[:1])), results=())
    return face


def _chip(module: Module, operand: Operand, fit: Fit) -> Chip:
    value, kind, producer, *_ = operand
    if value is None:
        return Chip(ALWAYS, "undefined")
    return fit.chip(module, value_chip(module, value, producer, kind == "leaf"), value.id)


def _chip_size(chip: Chip, operand: Operand) -> tuple[float, float]:
    width, height = cards.chip_size(chip)
    return width + cards.CHIP_GAP * bool(operand.role), height  # with room for a badge
