"""The context view's layout as shapes: how its nodes and wires look at one step."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from irviz.drawing import cards
from irviz.drawing.captions import Face
from irviz.drawing.card_drawer import RADIUS, CardDrawer, badge, memory_color
from irviz.drawing.palette import Inks, inks, mark_color, node_hue, role_inks
from irviz.drawing.placed import BandLayout, PlacedNode, Wire
from irviz.drawing.shapes import Label, Shape, text_width
from irviz.drawing.theme import blend
from irviz.drawing.view import View
from irviz.graph.marks import Mark, Marks
from irviz.graph.nodes import Node
from irviz.graph.union import StepUnion

Side = Literal["before", "after", "both"]


class Emphasis(NamedTuple):
    """What the user has picked out."""

    selected: int = 0
    around_selected: frozenset[int] = frozenset()
    """The selected op's ancestors. One that is folded stands in for it."""
    highlighted: frozenset[int] = frozenset()


NO_EMPHASIS = Emphasis()


class SideDrawer(CardDrawer):
    """Draws one side of a change. With nothing between its two steps, that is the plain graph."""

    def __init__(
        self, union: StepUnion, marks: Marks, view: View, side: Side, emphasis: Emphasis = NO_EMPHASIS
    ) -> None:
        super().__init__(view, marks.root, emphasis.selected)
        self.marks = marks
        self.side = side
        steps = [marks.first, marks.last]
        self._is_apart = any(step not in union.steps for step in steps)
        """The other side has a layout of its own, so only the marks say what changed."""
        self._before, self._after = map(union.bit, [steps[side == "after"]] * 2 if self._is_apart else steps)
        self.shown = {"before": self._before, "after": self._after, "both": self._before | self._after}[side]
        """The bits of the steps that are drawn."""
        self.emphasis = emphasis
        self._around_selected, self._highlighted = emphasis.around_selected, emphasis.highlighted
        self._dims = marks.first != marks.last or bool(self._highlighted)

    def look_of(self, band: BandLayout) -> object:
        """Equal for two drawers that draw the band's overview alike."""
        steps = None if band.is_constant else (self.shown, self.marks.first, self.marks.last)
        return steps, self._dims, self._highlighted, self.view.theme, self.view.color_by

    def draw_band(self, placed_nodes: Iterable[PlacedNode], wires: Iterable[Wire]) -> Iterator[Shape]:
        """All that exists at this step, in painting order."""
        shown = [placed for placed in placed_nodes if placed.node.step_mask & self.shown]
        for placed in shown:
            if placed.is_ground:
                yield from self.draw_node(placed)
        for wire in sorted((wire for wire in wires if wire.step_mask & self.shown), key=self._stands_out):
            yield from self.draw_wire(wire)
        for placed in shown:
            if not placed.is_ground:
                yield from self.draw_node(placed)

    def draw_node(self, placed: PlacedNode) -> Iterator[Shape]:
        node, card, x, y, is_ground = placed
        rect, role = (x, y, card.width, card.height), self.mark(node)
        if role is None and self._is_dead(node):  # what the step itself did to an op matters more
            role = "dead"
        ink = role_inks(self.theme, role, is_ground) if role else self.inks(placed)
        yield from self._rings(rect, node.id, self._is_selected(node))
        if node.kind == "group" or (node.kind == "op" and node.folds):
            yield self._card_behind(rect, ink, role)
        radius = min(card.height / 2, 14) if node.kind == "argument" else RADIUS + 2 * is_ground
        op = 0 if node.kind in ("argument", "block") else node.id
        yield self._outline(rect, ink, role, radius, node.kind, op)
        if not op:
            ink = ink._replace(text=ink.muted) if node.kind == "block" else ink._replace(accent=ink.text)
        is_open = node.kind in ("frame", "opening") if node.folds else None
        yield from self._text(self.face(placed), rect, ink, is_open, node.kind == "frame")
        chips = [box for box in card.chips if box.chip.step_mask & self.shown]
        if any(0 < card.captures_top <= box.y for box in chips):
            yield self._captures_label(x, y + card.captures_top, ink)
        for box in chips:
            chip = box.chip
            is_lit = chip.op in self._highlighted or node.id in self._highlighted or self.marks.of(node.id)
            mark = self.marks.of(chip.op) if chip.is_leaf and chip.op else None
            yield from self._chip(
                box, (x, y), mark, self._dims and not is_lit, self._presence(chip.step_mask)
            )
        yield from badge(x + card.width - 1, y + 1, role, self.theme)

    def draw_wire(self, wire: Wire) -> Iterator[Shape]:
        is_selected = self._touches_selection(wire) and not self._wire_mark(wire)
        color = self.theme.accent if is_selected else self.wire_color(wire)
        width = 1.8 if wire.kind == "jump" or self._stands_out(wire) else 1.2
        yield from self._wire(wire.curve, wire.kind, color, width, wire.is_memory)
        if wire.label and wire.label_at:
            x, y = wire.label_at
            left = x - text_width(wire.label, cards.NOTE_SIZE) / 2
            yield Label(left, y + 3, wire.label, cards.NOTE_SIZE, color)

    def face(self, placed: PlacedNode) -> Face:
        """In a merged graph, the later one."""
        faces = placed.card.faces
        for bit in (self.shown & self._after, self.shown):
            for face in faces:
                if face.step_mask & bit:
                    return face
        return faces[-1]

    def mark(self, node: Node) -> Mark | None:
        if self.marks.first == self.marks.last:
            return None
        if node.kind in ("argument", "block"):
            return self.marks.of_part(node.id) if self._is_apart or self._presence(node.step_mask) else None
        own = self._presence(node.step_mask) if node.kind == "group" else self.marks.of(node.id)
        return own or ("modified" if any(map(self._presence, node.hidden_changes)) else None)

    def inks(self, placed: PlacedNode) -> Inks:
        node, face, view = placed.node, self.face(placed), self.view
        if mark := self.mark(node):
            return role_inks(view.theme, mark, placed.is_ground)
        is_function = node.kind == "frame" and node.versions[-1][1].symbol is not None
        hue, strength = node_hue(view.theme, view.color_by, face.replace(prefix="") if is_function else face)
        accent = view.theme.accent
        is_highlighted = not self._highlighted.isdisjoint(node.members or (node.id,))
        lit = node.id == self.marks.root or is_highlighted
        plain = inks(view.theme, hue, 0.03 if node.kind == "block" else strength, self._dims and not lit)
        return plain._replace(stroke=accent, solid=accent) if is_highlighted else plain

    def wire_color(self, wire: Wire) -> str:
        theme = self.theme
        if mark := self._wire_mark(wire):
            return mark_color(theme, mark)
        if self._is_highlighted(wire):
            return theme.accent
        color = memory_color(theme) if wire.is_memory else theme.edge
        if wire.kind in ("jump", "carry"):
            color = theme.hues[3]
        return blend(color, theme.background, 0.25) if self._dims else color

    def _is_dead(self, node: Node) -> bool:
        if self.marks.first == self.marks.last or node.kind not in ("op", "frame"):
            return False
        return self.marks.is_dead(node.id, self.marks.first if self.side == "before" else self.marks.last)

    def _presence(self, mask: int) -> Mark | None:
        before, after = mask & self._before, mask & self._after
        return "added" if after and not before else "erased" if before and not after else None

    def _wire_mark(self, wire: Wire) -> Mark | None:
        if not self._is_apart:
            return self._presence(wire.step_mask)
        ends = map(self.marks.of, filter(None, (wire.source, 0 if wire.kind == "pass" else wire.target)))
        return next((mark for mark in ends if mark in ("added", "erased")), None)

    def _is_highlighted(self, wire: Wire) -> bool:
        return wire.source in self._highlighted and (not wire.target or wire.target in self._highlighted)

    def _touches_selection(self, wire: Wire) -> bool:
        return self._selected != 0 and self._selected in (wire.source, wire.target)

    def _is_selected(self, node: Node) -> bool:
        if node.kind == "group":
            return self._selected in node.members or not self._around_selected.isdisjoint(node.members)
        return node.id == self._selected or (node.kind == "op" and node.id in self._around_selected)

    def _stands_out(self, wire: Wire) -> bool:
        return bool(self._wire_mark(wire)) or self._is_highlighted(wire) or self._touches_selection(wire)
