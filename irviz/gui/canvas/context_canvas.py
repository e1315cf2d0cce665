"""The context view and the plain graph: a whole scope, of which only the part in view is drawn."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHideEvent, QPainter, QPaintEvent, QResizeEvent, QShowEvent

from irviz.drawing.captions import Face
from irviz.drawing.drawer import Emphasis, Side
from irviz.drawing.legend import categories
from irviz.drawing.rewrite_sides import HEADING
from irviz.drawing.view import View
from irviz.graph.key_navigation import KeyNavigation
from irviz.graph.names import folded_name, group_names
from irviz.gui.canvas.base import Canvas, with_fold
from irviz.gui.canvas.camera import Camera
from irviz.gui.canvas.loader import SceneLoader
from irviz.gui.canvas.minimap import MAP_WIDTH, Minimap
from irviz.gui.canvas.painter import Tiles, is_far, paint_scene
from irviz.gui.canvas.scene import Scene, SceneHit, SceneRequest, describe, hit_test
from irviz.gui.jobs import JobRunner
from irviz.ir import Module, Op
from irviz.trace import Trace
from irviz.trace.step_words import INEXACT

MAPPED_HEIGHT = 1200.0
"""A scope of one band has a minimap only if it is taller than this."""


class Viewport(NamedTuple):
    """Where one side is on screen."""

    side: Side
    name: str
    is_exact: bool
    area: QRectF
    """Below its heading, if it has one."""

    @property
    def frame(self) -> QRectF:
        return self.area.adjusted(0, -self.area.top(), 0, 0)


class ContextCanvas(Canvas):
    """One graph; or before and after, side by side and moving together; or both merged."""

    view_changed = Signal(object)
    """The new `View`, after something was folded or unfolded."""
    said = Signal(str)
    """Why something that was asked for had no effect."""
    legend_changed = Signal()
    """The `wire_kinds` or the `categories` have changed."""

    def __init__(self) -> None:
        super().__init__("Graph")
        self.viewports: list[Viewport] = []
        self.only_after = False
        """The whole canvas goes to the after, still with its marks."""
        self.has_minimap = True
        self.wire_kinds: set[str] = set()
        """Those that need a legend. They only grow while a trace is shown, so that the legend holds still."""
        self.categories: dict[str, Face] = {}
        """A card of each colour, in the bands that have been laid out."""
        self._colored: object = None
        self._noted: Scene | None = None
        """The last scene whose bands were looked at for the legend."""
        self._awaits_layers = False
        self._may_lack_tiles = False
        """Only painting tells which tiles are missing, and it has yet to happen."""
        self._navigation = KeyNavigation()
        self._naming = JobRunner(self)
        self._tiles = Tiles(self)
        self.loader = SceneLoader(self)
        self.minimap = Minimap(self, self.loader)
        self.loader.loaded.connect(self._show_scene)
        self.loader.changed.connect(self._repaint)
        self._tiles.changed.connect(self._repaint)
        self._arrange()

    @property
    def settled(self) -> bool:
        """Is all that is in view laid out and at rest, so that a screenshot would be final?"""
        parts = self.loader, self._tiles, self._naming, self.minimap
        lacks_tiles = self._may_lack_tiles and self.isVisible()
        return not (self.loader.glide or lacks_tiles or any(part.busy for part in parts))

    def show_steps(
        self, trace: Trace, first: int, last: int, view: View | None = None, focus: tuple[int, ...] = ()
    ) -> None:
        """Show `trace.at(first)` and `trace.at(last)`, and go to the change. Equal steps are a plain graph.

        Pass `view` to change it in the same move. The canvas never changes the view's scope by itself.
        """
        self._awaits_layers |= view is not None and view.fold_repeats and not self.view.fold_repeats
        self.view = view or self.view
        first, last = sorted((trace.at(first).step, trace.at(last).step))
        self.loader.show(SceneRequest(trace, first, last, self.view, focus))

    def clear(self) -> None:
        self._naming.abandon()
        self.loader.show(None)

    def set_view(self, view: View) -> None:
        if view != self.view:
            self._awaits_layers = view.fold_repeats and not self.view.fold_repeats
            self.view = view
            request = self.loader.request
            self.loader.show(request and request._replace(view=view))

    def set_only_after(self, only_after: bool) -> None:
        self.only_after = only_after
        self._arrange()

    def set_minimap_visible(self, visible: bool) -> None:
        """A graph of only a few rows has none either way."""
        self.has_minimap = visible
        self._arrange()

    def highlight(self, ids: Iterable[int]) -> None:
        super().highlight(ids)
        self.minimap.highlight(self.highlighted)

    def refresh(self) -> None:
        # A new scene is painted as soon as it comes, and painting the old one again would delay it.
        if self.isVisible() and not self.loader.is_behind:
            found = self._find(self.selection)
            self.setAccessibleDescription(found[1].name if found else "")
            self._repaint()

    def camera_of(self, viewport: Viewport) -> Camera:
        camera, scene = self.loader.camera, self.loader.scene
        return camera.for_before(scene.bounds) if scene and viewport.side == "before" else camera

    def fit(self) -> None:
        """Show the whole scope. A long one is wrapped into columns."""
        self.loader.fit()

    def reveal(self, id: int, closely: bool = False) -> None:
        self.loader.reveal(id, closely)

    def pan_by(self, pixels: QPointF, point: QPointF | None = None) -> None:
        self.loader.move(lambda camera, bounds: camera.pan(pixels.x(), pixels.y(), bounds))

    def zoom_by(self, factor: float, point: QPointF | None = None) -> None:
        area = self._viewport_at(point).area
        at = (area.center() if point is None else point) - area.topLeft()
        self.loader.move(lambda camera, bounds: camera.zoom_at(at.x(), at.y(), factor, bounds))

    def toggle_fold(self, op_id: int) -> None:
        """Open or close an op's regions, or open the layer or the named group that it is folded in.

        Any other op closes the innermost layers that are open.
        """
        scene, view = self.loader.scene, self.view
        if not (scene and (found := self._find(op_id))):
            return
        module, op = found
        if box := scene.layout.visibility.layers.get(op_id):
            self._change_view(replace(view, opened_layers=view.opened_layers | {(op_id, box.depth)}))
            self.choose(op_id, reveal=False)
            self.zoom_to_selection()
        elif name := folded_name(op.location, view.folded_names):
            self._fold_names(module, name)
        elif (is_open := scene.layout.visibility.is_open(op)) or any(op.regions):
            self._change_view(with_fold(view, op_id, is_open))
        elif view.opened_layers:
            deepest = max(depth for _, depth in view.opened_layers)
            outer = frozenset(each for each in view.opened_layers if each[1] < deepest)
            self._change_view(replace(view, opened_layers=outer))
            self.choose(op_id, reveal=True)

    def toggle_name_groups(self) -> None:
        """Fold the scope by its location names, or unfold them all."""
        if self.view.folded_names:
            self._change_view(replace(self.view, folded_names=frozenset()))
        elif request := self.loader.request:
            self._fold_names(request.trace.at(request.last), "")

    def op_at(self, point: QPointF) -> int:
        hit = self._hit(point)
        return hit.op if hit else 0

    def click_at(self, point: QPointF) -> None:
        if (hit := self._hit(point)) and hit.on_fold_mark:
            self.toggle_fold(hit.op)
        else:
            self.choose(hit.op if hit else 0, reveal=False)

    def double_click_at(self, point: QPointF) -> None:
        if (hit := self._hit(point)) and hit.chip and not hit.chip.is_leaf:
            self.choose(hit.op, reveal=True)
        elif hit and not hit.on_fold_mark and hit.node.kind not in ("argument", "block"):
            self._activate(hit.op)

    def tooltip_at(self, point: QPointF) -> str:
        scene, viewport = self.loader.scene, self._viewport_at(point)
        if scene and (hit := self._hit(point)):
            return describe(scene, scene.drawer(viewport.side).shown, hit)
        return "" if viewport.is_exact or viewport.area.contains(point) else INEXACT

    def neighbor(self, dx: int, dy: int) -> int:
        if (scene := self.loader.scene) is None:
            return 0
        if (found := self._find(self.selection)) is None:
            spots = scene.spots_in(self.loader.camera.area, scene.drawer(self.viewports[-1].side).shown)
            return next((spot.placed.node.id for spot in spots if spot.placed.node.kind == "op"), 0)
        module, op = found
        if dx:
            return self._navigation.sideways(module, op, dx)
        along = self._navigation.down if dy > 0 else self._navigation.up
        return along(module, scene.layout.visibility, op)

    def activate_selection(self) -> None:
        self._activate(self.selection)

    def showEvent(self, event: QShowEvent) -> None:
        self.loader.set_active(True)
        self.refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self.loader.set_active(False)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, self._may_lack_tiles = self.view.theme, False
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.background))
            for viewport in self.viewports:
                painter.save()
                painter.setClipRect(area := viewport.area.toRect())
                painter.setViewport(area)
                painter.setWindow(0, 0, area.width(), area.height())
                self._paint_side(painter, viewport)
                painter.restore()
                if area.top():
                    rule = QColor(theme.tint(theme.border, 0.4))
                    painter.fillRect(area.left(), area.top() - 1, area.width(), 1, rule)
                    self.paint_heading(painter, viewport.frame, viewport.name, viewport.is_exact)

    def _paint_side(self, painter: QPainter, viewport: Viewport) -> None:
        scene, theme = self.loader.scene, self.view.theme
        if scene and scene.layout.bands:
            found = self._find(self.selection)
            around = frozenset(op.id for op in found[0].ancestors(found[1])) if found else frozenset()
            drawer = scene.drawer(viewport.side, Emphasis(self.selection, around, self.highlighted))
            paint_scene(painter, scene, drawer, self.camera_of(viewport), self.loader.glide, self._tiles)
        elif scene:
            painter.setPen(QColor(theme.muted))
            painter.drawText(painter.window(), Qt.AlignmentFlag.AlignCenter, "Nothing to show at this step")
        if text := self.loader.activity:
            metrics = self.fontMetrics()
            pill = QRectF(8.5, 8.5, metrics.horizontalAdvance(text) + 18, metrics.height() + 6)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(theme.border))
            painter.setBrush(QColor(theme.surface))
            painter.drawRoundedRect(pill, pill.height() / 2, pill.height() / 2)
            painter.setPen(QColor(theme.muted))
            painter.drawText(pill, Qt.AlignmentFlag.AlignCenter, text)

    def _repaint(self) -> None:
        scene = self.loader.scene
        self._may_lack_tiles = scene is not None and is_far(scene.layout, self.loader.camera.zoom)
        self.update()

    def _show_scene(self) -> None:
        scene = self.loader.scene
        if self._awaits_layers and scene and scene.view.fold_repeats:
            self._awaits_layers = False
            if not scene.layout.visibility.layers and scene.view.only is None:
                self.said.emit("No layers repeat here")
        self._arrange()
        self._tiles.overviews.clear()  # they are of the last scene, and would keep its trace
        if scene is None:
            self._tiles.clear()
        else:
            self._fill_legend(scene)
        self._noted = scene
        self.refresh()

    def _sides(self) -> list[tuple[Side, str, bool]]:
        """Each with its heading, and whether its step is exact."""
        scene, (left, right) = self.loader.scene, self.view.sides
        before, after = scene.marks.exact if scene else (True, True)
        if scene is None or scene.marks.first == scene.marks.last:
            return [("after", "", after)]
        if self.view.merged:
            return [("both", f"{left} and {'after' if right == 'After' else right}", before and after)]
        sides: list[tuple[Side, str, bool]] = [("before", left, before), ("after", right, after)]
        return sides[self.only_after :]

    def _arrange(self) -> None:
        scene, sides = self.loader.scene, self._sides()
        is_long = scene is not None and (len(scene.layout.bands) > 1 or scene.bounds.height > MAPPED_HEIGHT)
        self.minimap.setGeometry(self.width() - MAP_WIDTH, 0, MAP_WIDTH, self.height())
        self.minimap.setVisible(has_map := is_long and self.has_minimap)
        top = HEADING * any(name or not is_exact for _, name, is_exact in sides)
        width, height = (self.width() - MAP_WIDTH * has_map) // len(sides), self.height() - top
        self.viewports = [
            Viewport(*side, QRectF(number * width, top, width, height)) for number, side in enumerate(sides)
        ]
        self.loader.resize(width, height, len(sides) > 1)

    def _viewport_at(self, point: QPointF | None) -> Viewport:
        return self.viewports[0 if point is None or point.x() < self.viewports[0].area.right() else -1]

    def _hit(self, point: QPointF) -> SceneHit | None:
        scene, viewport = self.loader.scene, self._viewport_at(point)
        if scene is None or not viewport.area.contains(point):
            return None
        inside = point - viewport.area.topLeft()
        x, y = self.camera_of(viewport).to_scene(inside.x(), inside.y(), scene.bounds)
        return hit_test(scene, scene.drawer(viewport.side).shown, x, y)

    def _fill_legend(self, scene: Scene) -> None:
        view, was = scene.view, (set(self.wire_kinds), list(self.categories))
        # Kinds are few, and may add up while stepping. Layouts and element types would crowd the row.
        steps = None if view.color_by == "kind" else scene.layout.visibility.union.steps
        if (colored := (id(scene.request.trace), view.scope, view.color_by, steps)) != self._colored:
            self._colored, self.categories, self._noted = colored, {}, None
        noted = set(self._noted.layout.layouts) if self._noted else set()
        bands = list(filter(None, scene.layout.layouts))
        self.wire_kinds |= {"memory", "carry"} & {kind for band in bands for kind in band.wire_kinds}
        self.categories |= categories([band for band in bands if band not in noted], view.color_by)
        if was != (self.wire_kinds, list(self.categories)):
            self.legend_changed.emit()

    def _find(self, op_id: int) -> tuple[Module, Op] | None:
        """The op after the change, or before it if it was erased."""
        if request := self.loader.request:
            for module in map(request.trace.at, (request.last, request.first)):
                if op := module.find_op(op_id):
                    return module, op
        return None

    def _fold_names(self, module: Module, within: str) -> None:
        def fold(names: frozenset[str]) -> None:
            if not (names or within):
                self.said.emit("These ops have no location names to fold by")
            names |= self.view.folded_names - {within}
            self._change_view(replace(self.view, folded_names=names, fold_repeats=False))

        self._naming.start(partial(group_names, module, self.view.scope, within), fold)

    def _change_view(self, view: View) -> None:
        if view != self.view:
            self.set_view(view)
            self.view_changed.emit(view)

    def _activate(self, op_id: int) -> None:
        if found := self._find(op_id):
            op, scene = found[1], self.loader.scene
            is_boxed = scene is not None and op_id in scene.layout.visibility.layers
            if is_boxed or any(op.regions) or folded_name(op.location, self.view.folded_names):
                self.toggle_fold(op_id)
            else:
                self.activated.emit(op_id)
