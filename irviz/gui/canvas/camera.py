"""Which part of the scene is in view, and how large."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from irviz.gui.canvas.scene import Area

LEAST_ZOOM, GREATEST_ZOOM = 0.002, 4.0
FIT_ZOOM = 1.15
"""Fitting never enlarges a small graph beyond this."""
WRAPPING_ZOOM = 0.25
"""Below this zoom a long scene is wrapped into columns that fill the view, or it would be a hairline."""
LONG_SCENE = 5000.0
COLUMN_GAP = 120.0
MARGIN = 20.0
"""Pixels kept clear around what is fitted."""


class Column(NamedTuple):
    """A strip of the scene, and the screen position of the scene's origin when that strip is drawn."""

    area: Area
    x: float
    y: float


@dataclass
class Camera:
    x: float = 0.0
    y: float = 0.0
    """The point of the scene at the middle of the view."""
    zoom: float = 1.0
    width: float = 1.0
    height: float = 1.0
    """Of the view, in pixels."""

    @property
    def area(self) -> Area:
        across, down = self.width / 2 / self.zoom, self.height / 2 / self.zoom
        return Area(self.x - across, self.y - down, self.x + across, self.y + down)

    def wraps(self, bounds: Area) -> bool:
        return self.zoom < WRAPPING_ZOOM and bounds.height > LONG_SCENE

    def pitch(self, bounds: Area) -> float:
        """From one column to the next. It is a whole number of pixels, so that all columns shift alike."""
        return max(1, math.floor(_ideal_pitch(bounds) * self.zoom)) / self.zoom

    def columns(self, bounds: Area) -> list[Column]:
        """What is in view: one strip, or when wrapped, each going on where the one to its left ends."""
        area, zoom = self.area, self.zoom
        if not self.wraps(bounds):
            return [Column(area, -area.left * zoom, -area.top * zoom)]
        pitch, height, columns = self.pitch(bounds), area.height, []
        for number in self._column_numbers(bounds):
            left, top = area.left - number * pitch, area.top + number * height
            columns.append(
                Column(Area(bounds.left, top, bounds.right, top + height), -left * zoom, -top * zoom)
            )
        return columns

    def heights_seen(self, bounds: Area) -> tuple[float, float]:
        """The y at which the first column begins, and that at which the last ends."""
        area = self.area
        numbers = (self.wraps(bounds) and self._column_numbers(bounds)) or range(1)
        return area.top + numbers.start * area.height, area.top + numbers.stop * area.height

    def _column_numbers(self, bounds: Area) -> range:
        area, pitch = self.area, self.pitch(bounds)
        first = max(math.ceil((area.left - bounds.right) / pitch), math.floor(-area.top / area.height))
        stop = min(
            math.floor((area.right - bounds.left) / pitch) + 1,
            math.ceil((bounds.bottom - area.top) / area.height),
        )
        return range(first, stop)

    def to_scene(self, x: float, y: float, bounds: Area) -> tuple[float, float]:
        area = self.area
        x, y = area.left + x / self.zoom, area.top + y / self.zoom
        if not self.wraps(bounds):
            return x, y
        number = round((x - bounds.center[0]) / self.pitch(bounds))
        return x - number * self.pitch(bounds), y + number * area.height

    def pan(self, dx: float, dy: float, bounds: Area) -> None:
        """Move by pixels, but never so far that the scene is lost."""
        self.x, self.y = self.x + dx / self.zoom, self.y + dy / self.zoom
        self.x, self.y = self.to_scene(self.width / 2, self.height / 2, bounds)
        reach = self.area
        slack_x, slack_y = reach.width * 0.4, reach.height * 0.4
        if self.wraps(bounds):
            slack_y = reach.height * max(0.4, reach.width / self.pitch(bounds) / 2)
        self.x = min(max(self.x, bounds.left - slack_x), bounds.right + slack_x)
        self.y = min(max(self.y, bounds.top - slack_y), bounds.bottom + slack_y)

    def zoom_at(self, x: float, y: float, factor: float, bounds: Area) -> None:
        """Zoom, keeping what is under a pixel in its place."""
        at_x, at_y = self.to_scene(x, y, bounds)
        at_y = min(max(at_y, bounds.top), bounds.bottom) if self.wraps(bounds) else at_y
        least = min(self.zoom, self.fitting_zoom(bounds) / 2)
        self.zoom = min(max(self.zoom * factor, least), GREATEST_ZOOM)
        self.x, self.y = at_x + (self.width / 2 - x) / self.zoom, at_y + (self.height / 2 - y) / self.zoom

    def zoom_for(self, area: Area) -> float:
        """The zoom at which an area fills the view, unwrapped."""
        across = max(self.width - 2 * MARGIN, 1) / max(area.width, 1)
        down = max(self.height - 2 * MARGIN, 1) / max(area.height, 1)
        return max(LEAST_ZOOM, min(across, down, FIT_ZOOM))

    def fitting_zoom(self, bounds: Area) -> float:
        zoom = self.zoom_for(bounds)
        if zoom >= WRAPPING_ZOOM or bounds.height <= LONG_SCENE:
            return zoom
        ideal = math.sqrt(self.width * bounds.height / (self.height * _ideal_pitch(bounds)))
        counts = max(1, math.floor(ideal)), math.ceil(ideal)
        best = max(
            min(self.width / (n * _ideal_pitch(bounds)), n * self.height / bounds.height) for n in counts
        )
        return max(LEAST_ZOOM, min(best, WRAPPING_ZOOM) * 0.98)

    def fit(self, bounds: Area) -> None:
        self.zoom = self.fitting_zoom(bounds)
        self.x, self.y = bounds.center
        if self.wraps(bounds):
            tall = self.area.height
            count = math.ceil(bounds.height / tall)
            self.x += (count - 1) * self.pitch(bounds) / 2
            self.y = tall / 2 - min(MARGIN / self.zoom, (count * tall - bounds.height) / 2)


def _ideal_pitch(bounds: Area) -> float:
    return bounds.width + COLUMN_GAP
