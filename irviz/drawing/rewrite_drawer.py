"""A laid-out side of the rewrite view as shapes."""

from collections.abc import Container, Iterable, Iterator

from irviz.drawing import cards
from irviz.drawing.card_drawer import RADIUS, CardDrawer, Rect, badge, grown, memory_color
from irviz.drawing.difference_rows import Tone
from irviz.drawing.palette import Inks, inks, mark_color, node_hue, role_inks
from irviz.drawing.rewrite_layout import ROW_HEIGHT, CardPlace, Link, SideLayout
from irviz.drawing.shapes import Box, Label, Shape, text_width
from irviz.drawing.theme import blend
from irviz.drawing.view import View
from irviz.graph.rewrite import WHOLE


class RewriteDrawer(CardDrawer):
    def __init__(self, view: View, root: int = 0, selected: int = 0, lit: Container[int] = ()) -> None:
        """`lit` has ops and values: what is under the pointer with its counterparts, and a search's finds."""
        super().__init__(view, root, selected)
        self._lit = lit

    def draw(self, layout: SideLayout) -> Iterator[Shape]:
        for card in layout.cards:
            if card.is_frame:
                yield from self._card(card)
        for link in sorted(layout.links, key=lambda link: link.value in self._lit):
            yield from self._link(link)
        for card in layout.cards:
            if not card.is_frame:
                yield from self._card(card)

    def _card(self, card: CardPlace) -> Iterator[Shape]:
        item, ink = card.item, self._card_inks(card)
        rect = x, y, width, height = card.x, card.y, card.width, card.height
        role = item.role if item else None
        op = item if item and item.kind != "value" else None
        is_argument = item and not (op or item.op)
        radius = min(height / 2, 14) if is_argument else RADIUS + 2 * card.is_frame
        if item and item.id in self._lit:
            yield self._halo(rect, radius)
        if op:
            yield from self._rings(rect, op.id, self._selected in (op.id, *op.members))
        if (card.folds and not (card.is_frame or card.is_open)) or (op and op.members):
            yield self._card_behind(rect, ink, role)
        kind = "frame" if card.is_frame else "op" if op else "value"
        yield (outline := self._outline(rect, ink, role, radius, kind, op.id if op else 0))
        for number, value in enumerate(op.results[: len(card.face.results)] if op else ()):
            if value.id in self._lit:
                glow = blend(outline.fill or ink.fill, self.theme.accent, 0.25)
                yield Box(
                    x + 5, y + card.result_top(number), width - 10, cards.LINE_HEIGHT, glow, None, 0.0, 3
                )
        yield from self._text(card.face, rect, ink, card.is_open if card.folds else None, card.is_frame)
        yield from self._rows(card, ink)
        if card.captures_top:
            yield self._captures_label(x, y + card.captures_top, ink)
        for box in card.chips:
            if box.chip.op in self._lit or box.chip.value in self._lit:
                yield self._halo((x + box.x, y + box.y, box.width, box.height), 4.0)
            yield from self._chip(box, (x, y), box.chip.role if box.chip.is_leaf else None)
        yield from badge(x + width - 1, y + 1, role, self.theme)

    def _card_inks(self, card: CardPlace) -> Inks:
        item, face, theme = card.item, card.face, self.theme
        if item is None:
            plate = inks(theme, theme.hues[-1], 0.03, False)
            return plate._replace(text=plate.muted)
        if item.role:
            return role_inks(theme, item.role, card.is_frame)
        if item.kind == "op":
            return inks(theme, *node_hue(theme, self.view.color_by, face), False)
        ink = inks(
            theme, *node_hue(theme, self.view.color_by, face.replace(prefix="", kind="control")), False
        )
        if item.kind == "value" and not item.op:
            return ink._replace(accent=ink.text)
        return ink._replace(accent=ink.muted, fill=blend(ink.fill, theme.background, 0.5))

    def _rows(self, card: CardPlace, ink: Inks) -> Iterator[Shape]:
        theme, top = self.theme, card.y + card.rows_top
        colors: dict[Tone, str] = {
            "remark": ink.accent,
            "name": ink.muted,
            "old": theme.erased,
            "new": theme.added,
        }
        if card.item and card.item.differences and not card.is_frame:
            height = ROW_HEIGHT * len(card.rows)
            yield Box(card.x + 3, top - 2, card.width - 6, height - 1, theme.surface, None, 0.0, RADIUS - 2)
        for number, row in enumerate(card.rows):
            x, baseline = card.x + cards.PADDING, top + ROW_HEIGHT * number + 8
            for text, tone in row:
                yield Label(x, baseline, text, cards.NOTE_SIZE, colors[tone], tone != "name", "difference")
                x += text_width(text, cards.NOTE_SIZE)

    def _link(self, link: Link) -> Iterable[Shape]:
        theme, color, width = self.theme, self.theme.edge, 1.2
        if link.kind == "memory":
            return self._wire(link.curve, "use", memory_color(theme), width, is_memory=True)
        role = next((item.role for item in link.ends if item.role in WHOLE), None)
        if link.value in self._lit:
            color, width = theme.accent, 2.4
        elif link.kind == "jump":
            color, width = theme.hues[3], 1.8
        elif role and role != "unused":
            color, width = mark_color(theme, role), 1.6
        return self._wire(link.curve, link.kind, color, 1.2 if link.kind == "capture" else width)

    def _halo(self, rect: Rect, radius: float) -> Box:
        return Box(*grown(rect, 6), self.theme.tint(self.theme.accent, 0.4), None, 0.0, radius + 6)
