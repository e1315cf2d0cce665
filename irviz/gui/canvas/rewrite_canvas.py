"""The rewrite view on screen: a change's two sides, each fitted to a panel of its own."""

from collections.abc import Iterator
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QResizeEvent

from irviz.drawing.rewrite_drawer import RewriteDrawer
from irviz.drawing.rewrite_hits import Hit, describe, hit_test, places, related
from irviz.drawing.rewrite_layout import SideLayout
from irviz.drawing.rewrite_sides import HEADING, LaidOutChange, arrange
from irviz.drawing.view import View
from irviz.export.painting import paint
from irviz.gui.canvas.base import GREATEST_ZOOM, INDENT, Canvas
from irviz.ir import Module
from irviz.trace.step_words import INEXACT


@dataclass
class Panel:
    """Where one side is on screen, and which part of it is in view."""

    name: str
    module: Module
    layout: SideLayout
    is_exact: bool
    frame: QRectF
    """With its heading."""
    fitted_zoom: float
    zoom: float
    center: QPointF
    """The point of the layout that is at the middle of the panel."""

    @property
    def area(self) -> QRectF:
        return self.frame.adjusted(0, HEADING, 0, 0)

    @property
    def origin(self) -> QPointF:
        """On a whole pixel, so that lines are sharp."""
        return QPointF((self.area.center() - self.center * self.zoom).toPoint())

    def to_layout(self, point: QPointF) -> QPointF:
        return (point - self.origin) / self.zoom

    def to_screen(self, box: QRectF) -> QRectF:
        return QRectF(self.origin + box.topLeft() * self.zoom, box.size() * self.zoom)

    def look_at(self, point: QPointF) -> None:
        """Never so far out that the side is lost."""
        x, y = min(max(point.x(), 0), self.layout.width), min(max(point.y(), 0), self.layout.height)
        self.center = QPointF(x, y)

    def zoom_at(self, point: QPointF, factor: float) -> None:
        under = self.to_layout(point)
        self.zoom = min(max(self.zoom * factor, self.fitted_zoom / 2), GREATEST_ZOOM)
        self.look_at(under + (self.area.center() - point) / self.zoom)

    def places(self) -> Iterator[tuple[int, QRectF]]:
        return ((id, QRectF(*box)) for id, box in places(self.layout, self.module))


class RewriteCanvas(Canvas):
    fold_requested = Signal(int)
    users_requested = Signal(object)
    """With the ids of the ops that one card stands for, when it is activated."""

    def __init__(self) -> None:
        super().__init__("Rewrite")
        self.shown: LaidOutChange | None = None
        self.panels: list[Panel] = []
        self.lit: frozenset[int] = frozenset()
        """What is under the pointer, and its counterparts."""
        self._message = ""
        self.setMouseTracking(True)

    def show_change(self, shown: LaidOutChange | None, view: View, message: str = "") -> None:
        """With no change, the message is shown instead."""
        self.shown, self.view, self._message = shown, view, message
        self.lit = frozenset()
        self.setAccessibleDescription(shown.excerpt.rewrite.title(shown.excerpt.change) if shown else message)
        self.fit()

    def boxes_of(self, id: int) -> list[tuple[Panel, QRectF]]:
        """Where an op is in each layout: its card or chips, or else the folded op that holds it."""
        found = []
        for panel in self.panels:
            if op := panel.module.find_op(id):
                folded = {card.item.id for card in panel.layout.cards if card.item and not card.is_frame}
                own = {id} | folded.intersection(each.id for each in panel.module.ancestors(op))
                found += [(panel, box) for each, box in panel.places() if each in own]
        return found

    def is_open(self, id: int) -> bool:
        cards = (card for panel in self.panels for card in panel.layout.cards)
        return any(card.is_open for card in cards if card.item and card.item.id == id)

    def fit(self) -> None:
        self.panels = []
        if shown := self.shown:
            width, height, rewrite = self.width(), self.height(), shown.excerpt.rewrite
            is_stacked, share, zooms = arrange(shown.sides, width, height)
            first = (
                QSizeF(width, round(height * share)) if is_stacked else QSizeF(round(width * share), height)
            )
            corner = QPointF(0, first.height()) if is_stacked else QPointF(first.width(), 0)
            frames = QRectF(QPointF(), first), QRectF(corner, QPointF(width, height))
            modules = rewrite.before, rewrite.after
            for name, module, side, frame, zoom in zip(
                self.view.sides, modules, shown.sides, frames, zooms, strict=True
            ):
                is_exact = not module.step or rewrite.trace.step(module.step).exact
                center = QPointF(side.width / 2, side.height / 2)
                self.panels.append(Panel(name, module, side, is_exact, frame, zoom, zoom, center))
            if not is_stacked and zooms[0] == zooms[1]:  # the values that enter stand level
                middle = max(panel.center.y() for panel in self.panels)
                for panel in self.panels:
                    panel.center.setY(middle)
        self.update()

    def pan_by(self, pixels: QPointF, point: QPointF | None = None) -> None:
        for panel in self._panels_at(point):
            panel.look_at(panel.center + pixels / panel.zoom)
        self.update()

    def zoom_by(self, factor: float, point: QPointF | None = None) -> None:
        for panel in self._panels_at(point):
            panel.zoom_at(panel.area.center() if point is None else point, factor)
        self.update()

    def reveal(self, id: int, closely: bool = False) -> None:
        for panel, box in reversed(self.boxes_of(id)):
            if closely:
                fitting = min(panel.area.width() / box.width(), panel.area.height() / box.height())
                panel.zoom = max(panel.fitted_zoom, min(0.8 * fitting, 1.5))
            if closely or not panel.area.contains(panel.to_screen(box)):
                panel.look_at(box.center())
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = self.view.theme
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.background))
            painter.setPen(QColor(theme.muted))
            if self.shown is None:
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self._message)
                return
            root, lit = self.shown.excerpt.rewrite.root, self.lit | self.highlighted
            for side, panel in enumerate(self.panels):
                self.paint_heading(painter, panel.frame, panel.name, panel.is_exact)
                if not panel.layout.cards:
                    flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                    painter.drawText(
                        panel.area.adjusted(INDENT, 0, -INDENT, 0), flags, self.shown.absence(side)
                    )
                painter.save()
                painter.setClipRect(panel.area.adjusted(1, 0, 0, 0))
                painter.translate(panel.origin)
                painter.scale(panel.zoom, panel.zoom)
                paint(painter, RewriteDrawer(self.view, root, self.selection, lit).draw(panel.layout))
                painter.restore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.fit()

    def op_at(self, point: QPointF) -> int:
        return self._hit(point).op

    def click_at(self, point: QPointF) -> None:
        if (hit := self._hit(point)).on_fold_mark:
            self._activate(hit)
        else:
            self.choose(hit.op, reveal=False)

    def double_click_at(self, point: QPointF) -> None:
        if not (hit := self._hit(point)).on_fold_mark:
            self._activate(hit)

    def tooltip_at(self, point: QPointF) -> str:
        for panel in self._panels_at(point):
            if not panel.area.contains(point):
                return "" if panel.is_exact else INEXACT
            if self.shown:
                return describe(self.shown.excerpt, panel.module, self._hit(point))
        return ""

    def hover_at(self, point: QPointF) -> None:
        self._light(related(self.shown.excerpt, self._hit(point)) if self.shown else frozenset())

    def leaveEvent(self, event: QEvent) -> None:
        self._light(frozenset())

    def neighbor(self, dx: int, dy: int) -> int:
        return self._along_wire(dy) or self._in_reading_order(dx or dy)

    def activate_selection(self) -> None:
        cards = (card for panel in self.panels for card in panel.layout.cards)
        own = (card for card in cards if card.item and self.selection in (card.item.id, *card.item.members))
        self._activate(Hit(self.selection, card=next(own, None)))

    def _panels_at(self, point: QPointF | None) -> list[Panel]:
        return (
            self.panels if point is None else [each for each in self.panels if each.frame.contains(point)][:1]
        )

    def _hit(self, point: QPointF) -> Hit:
        """An empty one for the background."""
        for panel in self.panels:
            if panel.area.contains(point):
                inside = panel.to_layout(point)
                return hit_test(panel.layout, panel.module, inside.x(), inside.y()) or Hit()
        return Hit()

    def _light(self, ids: frozenset[int]) -> None:
        if ids != self.lit:
            self.lit = ids
            self.update()

    def _activate(self, hit: Hit) -> None:
        if hit.card and hit.card.item and hit.card.item.kind == "users":
            self.users_requested.emit(hit.card.item.members)
        elif hit.card and hit.card.item and hit.card.item.kind == "leaves":
            self.fold_requested.emit(hit.card.item.id)
        elif hit.card and hit.card.folds:
            self.fold_requested.emit(hit.op)
        elif hit.op:
            self.activated.emit(hit.op)

    def _along_wire(self, direction: int) -> int:
        """The op at the other end of a wire from the selection, looking in the after first."""
        for link in (link for panel in reversed(self.panels) for link in panel.layout.links if direction):
            ops = [item.op.id for item in link.ends[::direction] if item.op]
            if len(ops) == 2 and ops[0] == self.selection:
                return ops[1]
        return 0

    def _in_reading_order(self, direction: int) -> int:
        ids = list(dict.fromkeys(id for panel in self.panels for id, _ in panel.places()))
        if self.selection in ids:
            return ids[(ids.index(self.selection) + direction) % len(ids)]
        return ids[0] if ids else 0
