"""The strip beside the context view that shows the whole scope."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain

from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QHideEvent, QMouseEvent, QPainter, QPaintEvent, QPixmap, QShowEvent
from PySide6.QtWidgets import QWidget

from irviz.drawing.captions import op_face
from irviz.drawing.palette import inks, node_hue
from irviz.drawing.shapes import Box
from irviz.export.painting import paint
from irviz.gui.canvas.camera import Camera
from irviz.gui.canvas.loader import FEW_BANDS, SceneLoader
from irviz.gui.canvas.scene import Area, Scene
from irviz.gui.jobs import JobRunner
from irviz.gui.widgets import blank_picture
from irviz.progress import Progress

MAP_WIDTH, MAP_PADDING = 52, 6
MAP_INSIDE = MAP_WIDTH - 2 * MAP_PADDING
MOSAIC_ROW, MOSAIC_SAMPLES = 7, 8
MOSAIC_STEPS = 256
MOSAIC_PAUSE_MS = 150
THINNEST_MARK = 4.0


class Minimap(QWidget):
    """The whole scope in a narrow strip, with the part in view, the change and the highlighted ops."""

    def __init__(self, parent: QWidget, loader: SceneLoader) -> None:
        super().__init__(parent)
        self._loader = loader
        self._picture = QPixmap()
        self._pictured: object = None
        self._mosaic: list[Box] = []
        self._wanted_mosaic: object = None
        self.marks: list[float] = []
        """Where the highlighted ops are, as shares of the scope's height."""
        self._highlighted: frozenset[int] = frozenset()
        self._marked: object = None
        self._runner, self._marker = JobRunner(self), JobRunner(self, MOSAIC_PAUSE_MS / 1000)
        self._pause = QTimer(self, singleShot=True, interval=MOSAIC_PAUSE_MS)
        self._pause.timeout.connect(self._order_mosaic)
        self.setAccessibleName("Minimap")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        loader.changed.connect(self.update)
        loader.changed.connect(self._ask_for_marks)

    @property
    def busy(self) -> bool:
        return self._pause.isActive() or self._runner.busy or self._marker.busy

    def highlight(self, ids: frozenset[int]) -> None:
        self._highlighted = ids
        self._ask_for_marks()

    def showEvent(self, event: QShowEvent) -> None:
        self._ask_for_marks()

    def hideEvent(self, event: QHideEvent) -> None:
        self._pictured = None  # a scene would keep its trace

    def paintEvent(self, event: QPaintEvent) -> None:
        scene = self._loader.scene
        with QPainter(self) as painter:
            if scene is None:
                painter.fillRect(self.rect(), self.palette().window())
                return
            theme = scene.view.theme
            painter.fillRect(self.rect(), QColor(theme.background))
            painter.fillRect(0, 0, 1, self.height(), QColor(theme.border))
            if not scene.layout.bands:
                return
            self._paint_scope(painter, scene)
            in_view = self._strip(scene, *self._loader.camera.heights_seen(scene.bounds))
            wash = QColor(theme.accent)
            wash.setAlphaF(0.14)
            painter.setPen(QColor(theme.accent))
            painter.setBrush(wash)
            painter.drawRect(in_view)
            for y in {round(MAP_PADDING + share * self._length(scene)) for share in self.marks}:
                painter.fillRect(MAP_WIDTH - 2 * MAP_PADDING - 2, y - 1, MAP_WIDTH, 2, QColor(theme.accent))
            if spot := scene.change.main:
                top = self._y(scene, scene.area_of(spot).top)
                painter.fillRect(QRectF(1, top - 1, MAP_PADDING + 2, 3), QColor(theme.text))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (scene := self._loader.scene) is None:
            return
        share = min(max((event.position().y() - MAP_PADDING) / self._length(scene), 0.0), 1.0)

        def center(camera: Camera, bounds: Area) -> None:
            camera.y = share * bounds.height

        self._loader.move(center)

    def _length(self, scene: Scene) -> float:
        """The scope's height here. A short one isn't stretched out of shape."""
        bounds = scene.bounds
        return max(1.0, min(self.height() - 2 * MAP_PADDING, 2 * bounds.height * MAP_INSIDE / bounds.width))

    def _y(self, scene: Scene, y: float) -> float:
        return MAP_PADDING + self._length(scene) * min(max(y / max(scene.bounds.height, 1), 0.0), 1.0)

    def _strip(self, scene: Scene, top: float, bottom: float) -> QRectF:
        top, bottom = self._y(scene, top), self._y(scene, bottom)
        return QRectF(2, top - 2, MAP_WIDTH - 5, max(bottom - top, THINNEST_MARK - 4) + 4)

    def _paint_scope(self, painter: QPainter, scene: Scene) -> None:
        layout = scene.layout
        is_laid_out = len(layout.bands) <= FEW_BANDS and all(layout.layouts)
        if not is_laid_out:
            self._ask_for_mosaic(scene)
        ratio = self.devicePixelRatioF()
        if (wanted := (scene if is_laid_out else self._mosaic, self.size(), ratio)) != self._pictured:
            self._pictured, self._picture = wanted, blank_picture(self, self.size())
            with QPainter(self._picture) as inner:
                paint(inner, self._nodes(scene) if is_laid_out else self._mosaic)
        painter.drawPixmap(0, 0, self._picture)

    def _ask_for_mosaic(self, scene: Scene) -> None:
        layout = scene.layout
        # A mosaic is too coarse to show what a few steps change.
        period = MOSAIC_STEPS if len(layout.visibility.union.steps) > 2 else 1
        size = round(self._length(scene)), round(10 * math.log1p(scene.bounds.height))
        wanted = id(scene.request.trace), scene.marks.last // period, scene.view, size
        if wanted != self._wanted_mosaic:
            self._wanted_mosaic = wanted
            self._runner.abandon()
            self._pause.start()

    def _order_mosaic(self) -> None:
        if self._loader.busy:
            self._pause.start()
        elif scene := self._loader.scene:
            self._runner.start(partial(_mosaic, scene, self._length(scene)), self._show_mosaic)

    def _show_mosaic(self, boxes: list[Box]) -> None:
        self._mosaic = boxes
        self.update()

    def _ask_for_marks(self) -> None:
        scene, ids = self._loader.scene, self._highlighted
        if not (scene and ids and self.isVisible()):
            self._marked = None
            self._marker.abandon()
            self._show_marks([])
        elif self._marked != (scene, ids):
            self._marked = scene, ids
            self._marker.start(partial(_marks, scene, ids), self._show_marks)

    def _show_marks(self, marks: list[float]) -> None:
        self.marks = marks
        self.update()

    def _nodes(self, scene: Scene) -> Iterator[Box]:
        bounds, drawer = scene.bounds, scene.drawer("both")
        across, down = MAP_INSIDE / bounds.width, self._length(scene) / max(bounds.height, 1)
        for band, placed in scene.spots_in(bounds, drawer.shown):
            if not placed.is_ground:
                x, y = (placed.x - bounds.left) * across, (scene.layout.tops[band] + placed.y) * down
                width, height = placed.card.width * across, max(placed.card.height * down, 1.0)
                yield Box(MAP_PADDING + x, MAP_PADDING + y, width, height, drawer.inks(placed).stroke)


def _marks(scene: Scene, ids: frozenset[int], progress: Progress) -> list[float]:
    """In a band that is not laid out, an op's place follows from its order."""
    layout, places = scene.layout, dict[int, float]()
    for index, band in enumerate(progress.checking(layout.bands)):
        top, bottom = layout.tops[index : index + 2]
        for place, item in enumerate(band.items):
            places.update(dict.fromkeys(item, top + (bottom - top) * place / len(band.items)))
        if laid_out := layout.layouts[index]:
            places.update(
                (each.node.id, top + each.y) for each in laid_out.placed_nodes if not each.node.is_leaf
            )
    marks, modules = [], [scene.request.trace.at(step) for step in (scene.marks.last, scene.marks.first)]
    for id in progress.checking(ids):
        nests = (chain([op], module.ancestors(op)) for module in modules if (op := module.find_op(id)))
        drawn = id if id in places else next((op.id for op in chain(*nests) if op.id in places), 0)
        if drawn:
            marks.append(places[drawn] / max(scene.bounds.height, 1))
    return marks


def _mosaic(scene: Scene, length: float, progress: Progress) -> list[Box]:
    """The colours of a sample of the ops, which needs no layout."""
    theme, module, boxes = scene.view.theme, scene.request.trace.at(scene.marks.last), []
    for row in progress.checking(range(0, int(length), MOSAIC_ROW)):
        items = scene.layout.bands[scene.band_at(row / length * scene.bounds.height)].items
        spread = items[:: len(items) // MOSAIC_SAMPLES + 1]
        sampled = (module.find_op(item[0]) for item in spread)
        faces = (op_face(module, op, False) for op in sampled if op and (op.operands or not op.results))
        counts = Counter(node_hue(theme, scene.view.color_by, face) for face in faces)
        x = float(MAP_PADDING)
        for hue, count in sorted(counts.items()):
            width, color = MAP_INSIDE * count / counts.total(), inks(theme, *hue, False).solid
            boxes.append(Box(x, MAP_PADDING + row, width, MOSAIC_ROW - 1, color))
            x += width
    return boxes
