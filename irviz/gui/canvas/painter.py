"""Paints one side of a scene: node by node when near, and from afar as blocks of colour."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from cachetools import LRUCache
from PySide6.QtCore import QObject, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPixmap, QTransform

from irviz.drawing.drawer import Side, SideDrawer
from irviz.drawing.overview import draw_frame_titles, draw_overview
from irviz.drawing.placed import PlacedNode
from irviz.drawing.scope_layout import ScopeLayout
from irviz.drawing.shapes import Box
from irviz.export.painting import paint
from irviz.gui.canvas.camera import Camera, Column, Glide
from irviz.gui.canvas.scene import Area, Scene, nodes_in
from irviz.gui.jobs import JobRunner
from irviz.progress import Progress

DETAIL_ZOOM = 0.5
"""Below this, a node's text can't be read."""
DETAIL_ZOOM_OF_LAYERS = 0.7
"""Folded layers are looked at fitted, where a title alone reads better than small print."""
OVERHANG = 16.0
"""How far badges, rings and U-turns reach beyond what they belong to."""
MOST_UNTILED = 4
"""With more bands than this in view, they are painted from images."""
TILE_BYTES, TILE_PIXELS, TILE_SIDE = 96 * 2**20, 1_000_000, 8192
"""The most for all tiles, for one, and for its longer side."""
BANDS_PER_JOB = 64
MOST_UNGROUPED, BANDS_PER_GROUP = 200, 16
"""With more bands in view, several share an image."""
WIDEST_OVERVIEW = 1.5
"""Up to this many widths of the view, a wrapped scene is painted whole, and kept for panning."""
TITLE_ROOM = 200
"""Pixels on each side of it, for the titles that keep their size."""


class Tile(NamedTuple):
    look: object
    image: QImage
    place: QRectF


class Tiles(QObject):
    """Bands as small images, which jobs paint. Until a tile is ready, an outdated one stands in for it."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._tiles: LRUCache[object, Tile] = LRUCache(TILE_BYTES, lambda tile: tile.image.sizeInBytes())
        self._runner = JobRunner(self)
        self.overviews: dict[Side, tuple[object, QPixmap]] = {}
        """The whole wrapped scene as the present tiles paint it, after what else it depends on."""

    @property
    def busy(self) -> bool:
        return self._runner.busy

    def clear(self) -> None:
        self._runner.abandon()
        self._tiles.clear()
        self.overviews.clear()

    def get(
        self, layout: ScopeLayout, groups: Sequence[range], drawer: SideDrawer, pixels_per_unit: float
    ) -> dict[range, Tile]:
        """The tiles that there are for these groups of bands. The others are ordered."""
        # Scales go by octaves, so that most of a zoom only stretches the tiles that there are.
        scale = 2.0 ** math.ceil(math.log2(pixels_per_unit))
        found = {}
        wanted: dict[object, tuple[range, object]] = {}
        for group in groups:
            if bands := list(filter(None, layout.layouts[group.start : group.stop])):
                varying = next((band for band in bands if not band.is_constant), bands[0])
                key = bands[0], len(group), varying.is_constant or drawer.side
                look = scale, layout.layouts[group.start : group.stop + 1], drawer.look_of(varying)
                if tile := self._tiles.get(key):
                    found[group] = tile
                if (tile is None or tile.look != look) and len(wanted) < BANDS_PER_JOB / len(group):
                    wanted[key] = group, look

        def render(progress: Progress) -> dict[object, Tile]:
            return {
                key: Tile(look, *_render(layout, group, drawer, scale))
                for key, (group, look) in progress.checking(wanted.items())
            }

        if wanted and not self.busy:
            self._runner.start(render, self._keep)
        return found

    def _keep(self, tiles: dict[object, Tile]) -> None:
        self._tiles.update(tiles)
        self.overviews.clear()
        self.changed.emit()


def is_far(layout: ScopeLayout, zoom: float) -> bool:
    return zoom < (DETAIL_ZOOM_OF_LAYERS if layout.visibility.layers else DETAIL_ZOOM)


def paint_scene(
    painter: QPainter, scene: Scene, drawer: SideDrawer, camera: Camera, glide: Glide | None, tiles: Tiles
) -> None:
    if glide:
        dx, dy = glide.camera
        camera = replace(camera, x=camera.x + dx * glide.remaining, y=camera.y + dy * glide.remaining)
    area, bounds = camera.area, scene.bounds
    width = math.ceil(bounds.height / area.height) * camera.pitch(bounds)
    if camera.wraps(bounds) and width <= WIDEST_OVERVIEW * area.width:
        _paint_overview(painter, scene, drawer, camera, width, tiles)
    else:
        _paint_columns(painter, scene, drawer, camera, glide, tiles)


def _paint_overview(
    painter: QPainter, scene: Scene, drawer: SideDrawer, camera: Camera, width: float, tiles: Tiles
) -> None:
    """From one picture of all the columns, since a model has hundreds. `width` is theirs, in the scene."""
    zoom, bounds, area, ratio = camera.zoom, scene.bounds, camera.area, painter.device().devicePixelRatio()
    whole = replace(
        camera, x=bounds.left + width / 2, y=area.height / 2, width=round(width * zoom) + 2 * TITLE_ROOM
    )
    wanted = scene, drawer.emphasis, whole, ratio
    look, picture = tiles.overviews.get(drawer.side, (None, QPixmap()))
    if look != wanted:
        picture = QPixmap(QSize(round(whole.width), round(whole.height)) * ratio)
        picture.setDevicePixelRatio(ratio)
        picture.fill(QColor(scene.view.theme.background))
        with QPainter(picture) as inner:
            _paint_columns(inner, scene, drawer, whole, None, tiles)
        tiles.overviews[drawer.side] = wanted, picture
    # What has moved up out of one column is at the bottom of the column to its left.
    first = math.floor(area.top / area.height)
    for number in (first, first + 1):
        x, y = whole.area.left - area.left - number * camera.pitch(bounds), number * area.height - area.top
        painter.drawPixmap(round(x * zoom), round(y * zoom), picture)


def _paint_columns(
    painter: QPainter, scene: Scene, drawer: SideDrawer, camera: Camera, glide: Glide | None, tiles: Tiles
) -> None:
    zoom, layout = camera.zoom, scene.layout
    scale = zoom * painter.device().devicePixelRatio()
    areas = {column: column.area.grown(OVERHANG / min(zoom, 1)) for column in camera.columns(scene.bounds)}
    bands = {column: scene.bands_in(area) for column, area in areas.items()}
    count = sum(map(len, bands.values()))
    size = BANDS_PER_GROUP if is_far(layout, zoom) and count > MOST_UNGROUPED else 1
    visible = [
        (
            range(start, min(start + size, len(layout.bands))),
            areas[column],
            _origin(column, layout.tops[start], zoom),
        )
        for column, seen in bands.items()
        for start in range(seen.start - seen.start % size, seen.stop, size)
    ]
    is_tiled = is_far(layout, zoom) and count > MOST_UNTILED
    images = tiles.get(layout, [group for group, _, _ in visible], drawer, scale) if is_tiled else {}
    theme = scene.view.theme
    placeholder = QColor(theme.tint(theme.edge, 0.12))
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    for group, area, origin in visible:
        index = group.start
        painter.setTransform(QTransform(zoom, 0, 0, zoom, *origin))
        if tile := images.get(group):
            painter.drawImage(tile.place, tile.image)
        elif is_tiled or layout.layouts[index] is None:
            painter.fillRect(
                QRectF(-20, 0, 200, (layout.tops[group.stop] - layout.tops[index]) * 0.96), placeholder
            )
        else:
            _paint_band(painter, layout, index, area.raised(layout.tops[index]), drawer, zoom, glide)
    painter.setTransform(QTransform())
    if is_far(layout, zoom):
        _paint_landmarks(painter, scene, drawer, zoom, visible)


def _origin(column: Column, top: float, zoom: float) -> tuple[int, int]:
    """Of a band. On whole pixels, lines and text look the same wherever they are panned to."""
    return round(round(column.x, 3)), round(round(column.y + top * zoom, 3))


def _paint_band(
    painter: QPainter,
    layout: ScopeLayout,
    index: int,
    area: Area,
    drawer: SideDrawer,
    zoom: float,
    glide: Glide | None,
) -> None:
    band = layout.layouts[index]
    assert band
    placed_nodes = list(nodes_in(band, area, drawer.shown))
    left, top, right, bottom = area
    wires = [
        wire
        for wire, low_x, low_y, high_x, high_y in band.wire_bounds
        if low_y <= bottom and high_y >= top and low_x <= right and high_x >= left
    ]
    if bottom > band.height:
        wires += layout.seam(index)
    if is_far(layout, zoom):
        paint(painter, draw_overview(drawer, placed_nodes, wires, zoom * painter.device().devicePixelRatio()))
    elif glide and glide.nodes:
        placed_nodes = [_gliding(placed, glide) for placed in placed_nodes]
        paint(painter, drawer.draw_band([placed for placed in placed_nodes if placed.is_ground], ()))
        # Wires belong to where their nodes will be, so they fade in as the nodes arrive.
        painter.setOpacity(1 - glide.remaining)
        paint(painter, drawer.draw_band((), wires))
        painter.setOpacity(1)
        paint(painter, drawer.draw_band([placed for placed in placed_nodes if not placed.is_ground], ()))
    else:
        paint(painter, drawer.draw_band(placed_nodes, wires))


def _gliding(placed: PlacedNode, glide: Glide) -> PlacedNode:
    dx, dy = glide.nodes.get(placed.node.id, (0.0, 0.0))
    return placed._replace(x=placed.x + dx * glide.remaining, y=placed.y + dy * glide.remaining)


def _paint_landmarks(
    painter: QPainter,
    scene: Scene,
    drawer: SideDrawer,
    zoom: float,
    visible: Sequence[tuple[range, Area, tuple[int, int]]],
) -> None:
    """What keeps its size from afar: some titles, and rings around the change and the selection."""
    ringed = [scene.change.before if drawer.side == "before" else scene.change.after]
    ringed += [scene.revealed_spot] if scene.revealed == drawer.emphasis.selected else []
    rings, frames, tops = [], [], scene.layout.tops
    for group, area, (left, top) in visible:
        for spot in ringed:
            if spot and spot.band in group and spot.placed.node.step_mask & drawer.shown:
                _, card, x, y, _ = spot.placed
                y += tops[spot.band] - tops[group.start]
                box = left + x * zoom - 4, top + y * zoom - 4, card.width * zoom + 8, card.height * zoom + 8
                rings.append(Box(*box, None, scene.view.theme.accent, 2, 4))
        for index in group:
            band = scene.layout.layouts[index]
            for placed in (*band.frames, *band.groups) if band else ():
                if area.top <= (y := tops[index] + placed.y) <= area.bottom:
                    frames.append((placed, left + placed.x * zoom, top + (y - tops[group.start]) * zoom))
    paint(painter, [*rings, *draw_frame_titles(drawer, frames, zoom)])


def _render(layout: ScopeLayout, group: range, drawer: SideDrawer, scale: float) -> tuple[QImage, QRectF]:
    """Some bands' image, and the part of the first one's coordinates that it covers."""
    tops = layout.tops
    bands = [(index, band) for index in group if (band := layout.layouts[index])]
    sides = [x for _, band in bands for x in (band.left, band.right)]
    sides += [wire.curve[-1][0] for wire in layout.seam(group[-1])]
    area = Area(min(sides), 0, max(sides), tops[group.stop] - tops[group.start]).grown(OVERHANG)
    scale = min(
        scale, TILE_SIDE / max(area.width, area.height), math.sqrt(TILE_PIXELS / area.width / area.height)
    )
    width, height = math.ceil(area.width * scale), math.ceil(area.height * scale)
    image = QImage(width, height, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        for index, band in bands:
            down = tops[index] - tops[group.start] - area.top
            painter.setTransform(QTransform(scale, 0, 0, scale, -area.left * scale, down * scale))
            paint(
                painter, draw_overview(drawer, band.placed_nodes, [*band.wires, *layout.seam(index)], scale)
            )
    return image, QRectF(area.left, area.top, width / scale, height / scale)
