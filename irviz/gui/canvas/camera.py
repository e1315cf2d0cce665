"""Which part of the scene is in view, and how large; and the aims that point the camera."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import zip_longest
from typing import NamedTuple

from irviz.drawing.cards import TITLE_HEIGHT
from irviz.drawing.drawer import Side
from irviz.drawing.scope_layout import Spot
from irviz.drawing.shapes import Point
from irviz.graph.union import RUN_LENGTH
from irviz.gui.canvas.base import GREATEST_ZOOM
from irviz.gui.canvas.scene import Area, Scene

LEAST_ZOOM = 0.002
FIT_ZOOM = 1.15
"""Fitting never enlarges a small graph beyond this."""
WRAPPING_ZOOM = 0.25
"""Below this zoom a long scene is wrapped into columns that fill the view, or it would be a hairline."""
LONG_SCENE = 5000.0
COLUMN_GAP = 120.0
MARGIN = 20.0
"""Pixels kept clear around what is fitted."""
READABLE_ZOOM = 0.62
OPENING_ZOOMS = 0.8, 1.0
"""A long graph opens as wide as the view, up to the second. If that is unreadable, at the first."""
LEAST_ZOOM_FOR_CHANGE = 0.26
"""The camera backs off this far to see all of a change: as far as it can without wrapping."""
TITLE_WIDTH = 240.0


class Column(NamedTuple):
    """A strip of the scene, and the screen position of the scene's origin when that strip is drawn."""

    area: Area
    x: float
    y: float


class Glide(NamedTuple):
    """During the animation between two pictures, where things seem to be, relative to where they are."""

    camera: Point
    nodes: dict[int, Point]
    remaining: float = 1.0
    """The share of those offsets that is left."""


@dataclass
class Camera:
    x: float = 0.0
    y: float = 0.0
    """The point of the scene at the middle of the view."""
    zoom: float = 1.0
    width: float = 1.0
    height: float = 1.0
    """Of the view, in pixels."""
    is_paired: bool = False
    """There are two views: before and after."""
    before_offset: Point = (0.0, 0.0)
    """From here to where the before looks, when a change's two halves are too far apart for one place."""
    usual_zoom: float = 1.0
    """What to go back to after backing off to see a large change."""
    zoom_is_users: bool = False

    @property
    def area(self) -> Area:
        across, down = self.width / 2 / self.zoom, self.height / 2 / self.zoom
        return Area(self.x - across, self.y - down, self.x + across, self.y + down)

    def for_before(self, bounds: Area) -> "Camera":
        dx, dy = self.before_offset
        return self if self.wraps(bounds) else replace(self, x=self.x + dx, y=self.y + dy)

    def has_room_for(self, area: Area) -> bool:
        room = self.area.grown(-MARGIN / self.zoom)
        return area.width <= room.width and area.height <= room.height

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
        self.zoom = self.usual_zoom = self.fitting_zoom(bounds)
        (self.x, self.y), self.before_offset = bounds.center, (0.0, 0.0)
        if self.wraps(bounds):
            tall = self.area.height
            count = math.ceil(bounds.height / tall)
            self.x += (count - 1) * self.pitch(bounds) / 2
            self.y = tall / 2 - min(MARGIN / self.zoom, (count * tall - bounds.height) / 2)


Aim = Callable[[Camera, Scene], None]
"""Leaves the camera alone if it already sees what matters."""


def aim_at_all(camera: Camera, scene: Scene) -> None:
    camera.fit(scene.bounds)


def aim_at_start(camera: Camera, scene: Scene) -> None:
    """All of a small graph; of a large one, the change or else the beginning."""
    bounds, camera.zoom_is_users = scene.bounds, False
    if camera.zoom_for(bounds) >= READABLE_ZOOM:
        camera.fit(bounds)
        return
    least, most = OPENING_ZOOMS
    across = (camera.width - 2 * MARGIN) / bounds.width
    camera.zoom = camera.usual_zoom = min(most, across) if across >= READABLE_ZOOM else least
    camera.before_offset = 0.0, 0.0
    if scene.change.main:
        aim_at_change(camera, scene, centered=True)
        return
    look_at(camera, bounds, Area(0, 0, 160, 0), centered=True)
    first_row = scene.spots_in(Area(bounds.left, 0, bounds.right, camera.area.height / 2), -1)
    if spot := next((spot for spot in first_row if not spot.placed.is_ground), None):
        look_at(camera, bounds, scene.area_of(spot))


def aim_at_step(camera: Camera, scene: Scene) -> None:
    """The whole graph while it can be read and the user hasn't chosen a zoom; else the change."""
    zoom = camera.zoom_for(scene.bounds)
    if camera.zoom_is_users or zoom < READABLE_ZOOM:
        aim_at_change(camera, scene)
    elif not camera.area.holds(scene.bounds) or zoom > 1.3 * camera.zoom or any(camera.before_offset):
        camera.fit(scene.bounds)


def aim_at_change(camera: Camera, scene: Scene, centered: bool = False) -> None:
    """Both sides look at one place if that shows the change on each. Otherwise each looks at its own part."""
    camera.before_offset = 0.0, 0.0
    if (main := scene.change.main) is None:
        return
    if camera.zoom_is_users and camera.wraps(scene.bounds):
        look_at(camera, scene.bounds, scene.area_of(main))
        return
    after = _changed_areas(camera, scene, "both" if scene.view.merged else "after", main)
    before = (
        _changed_areas(camera, scene, "before", scene.change.before or main) if camera.is_paired else after
    )
    if not camera.zoom_is_users:
        camera.zoom = _zoom_for_change(camera, before, after)
    elif scene.request.focus:  # the list of changes has taken some of the width that the user zoomed for
        across = 0.99 * (camera.width - 2 * MARGIN) / max(before[0].width, after[0].width, 1)
        camera.zoom = min(camera.usual_zoom, max(across, READABLE_ZOOM))
    else:
        camera.zoom = camera.usual_zoom
    before_area, after_area = _as_many_as_fit(camera, before), _as_many_as_fit(camera, after)
    is_whole = all(map(before_area.holds, before)) and all(map(after_area.holds, after))
    if camera.has_room_for(before_area.joined(after_area) if is_whole else before[0].joined(after[0])):
        both = [area for pair in zip_longest(after, before) for area in pair if area]
        look_at(camera, scene.bounds, _as_many_as_fit(camera, both), centered)
        return
    look_at(camera, scene.bounds, after_area, centered)
    other = replace(camera)
    look_at(other, scene.bounds, before_area)
    camera.before_offset = other.x - camera.x, other.y - camera.y


def aim_at_revealed(camera: Camera, scene: Scene, closely: bool = False) -> None:
    """The op that was looked for; `closely`, filling the view as far as is sensible."""
    if scene.revealed_spot is None:
        aim_at_change(camera, scene)
        return
    area, camera.before_offset = scene.area_of(scene.revealed_spot), (0.0, 0.0)
    if closely or camera.zoom < WRAPPING_ZOOM:
        camera.zoom = camera.usual_zoom = max(READABLE_ZOOM, camera.zoom_for(area))
    look_at(camera, scene.bounds, area, closely)


def look_at(camera: Camera, bounds: Area, area: Area, centered: bool = False) -> None:
    """Centre an area, or its top left if it is too large. Unless `centered`, only if it isn't in view."""
    if camera.wraps(bounds) and any(c.area.top <= area.top <= c.area.bottom for c in camera.columns(bounds)):
        return
    seen = camera.area.grown(-MARGIN / camera.zoom + 0.5)
    if centered or area.left < seen.left or min(area.right, area.left + seen.width - 1) > seen.right:
        camera.x = _middle(area.left, area.right, seen.width - 1, bounds.left, bounds.right)
    if centered or area.top < seen.top or min(area.bottom, area.top + seen.height - 1) > seen.bottom:
        camera.y = _middle(area.top, area.bottom, seen.height - 1, bounds.top, bounds.bottom)


def is_leap(camera: Camera, old: Scene, new: Scene) -> bool:
    """Is the camera off to a distant change, so that there is no point in following what it saw?"""
    is_distant = new.change.main is not None and abs(new.marks.last - old.marks.last) > RUN_LENGTH
    return is_distant and not camera.area.holds(old.bounds)


def hold_still(camera: Camera, old: Scene, new: Scene) -> dict[int, Point]:
    """Move the camera so that most of what it saw stays put. Returns where the other nodes come from."""
    if old.layout.visibility is new.layout.visibility:  # at most, guessed heights have become known
        index = old.band_at(camera.y)
        camera.y += new.layout.tops[index] - old.layout.tops[index]
        return {}
    if new.anchor is None:
        camera.y *= new.bounds.height / max(old.bounds.height, 1)
        return {}
    area = camera.area
    around = new.area_of(new.anchor).grown(area.height + area.width)
    (dx, dy), moved = displacements(
        old.positions(area, old.marks.last), new.positions(around, new.marks.last)
    )
    camera.x, camera.y = camera.x + dx, camera.y + dy
    return moved


def displacements(old: Mapping[int, Point], new: Mapping[int, Point]) -> tuple[Point, dict[int, Point]]:
    """The shift that most nodes share, for the camera to follow; and where the others then come from."""
    shifts = {
        id: (round(new[id][0] - x, 2), round(new[id][1] - y, 2)) for id, (x, y) in old.items() if id in new
    }
    if not shifts:
        return (0.0, 0.0), {}
    usual = Counter(shifts.values()).most_common(1)[0][0]
    return usual, {id: (usual[0] - dx, usual[1] - dy) for id, (dx, dy) in shifts.items() if (dx, dy) != usual}


def _middle(start: float, end: float, room: float, least: float, most: float) -> float:
    """Where to centre a view of this size, without wasting it on what lies beyond the scene."""
    if most - least <= room:
        return (least + most) / 2
    middle = (start + end) / 2 if end - start <= room else start + room / 2
    return min(max(middle, least + room / 2), most - room / 2)


def _changed_areas(camera: Camera, scene: Scene, side: Side, spot: Spot) -> list[Area]:
    """A side's nodes at the change, nearest first: the marked ones, or if there are none, the nearest."""
    drawer, (x, y) = scene.drawer(side), scene.area_of(spot)[:2]

    def area_of(each: Spot) -> Area:
        area, card = scene.area_of(each), each.placed.card
        if each.placed.is_ground and drawer.mark(each.placed.node) not in ("added", "erased"):
            # A frame that stays has changed only in its header.
            right, bottom = area.left + min(card.width, TITLE_WIDTH), area.top + card.rise + TITLE_HEIGHT
            return Area(area.left, area.top, right, bottom)
        return area

    def distance(area: Area) -> float:
        return abs(area.left - x) + abs(area.top - y)

    if focus := scene.focus[side != "before"]:
        return sorted(map(area_of, focus), key=distance)
    reach = max(camera.width, camera.height) / LEAST_ZOOM_FOR_CHANGE
    near = list(scene.spots_in(Area(x, y, x, y).grown(reach), drawer.shown))
    areas = [area_of(spot)] if spot.placed.node.step_mask & drawer.shown else []
    areas += sorted((area_of(each) for each in near if drawer.mark(each.placed.node)), key=distance)
    if not areas and not near:
        near = list(scene.spots_in(scene.bounds, drawer.shown))
    return areas or [min(map(area_of, near or [spot]), key=distance)]


def _zoom_for_change(camera: Camera, before: Sequence[Area], after: Sequence[Area]) -> float:
    """The usual zoom, or less if all of the change can then be seen, on both sides at once if possible."""
    sides = [reduce(Area.joined, areas) for areas in (before, after)]
    together, apart = camera.zoom_for(Area.joined(*sides)), min(map(camera.zoom_for, sides))
    usual = max(camera.usual_zoom, READABLE_ZOOM)
    if together >= READABLE_ZOOM:
        return min(usual, 0.99 * together)
    return min(usual, 0.99 * apart) if apart >= LEAST_ZOOM_FOR_CHANGE else usual


def _as_many_as_fit(camera: Camera, areas: Sequence[Area]) -> Area:
    area = areas[0]
    for other in areas[1:]:
        if camera.has_room_for(joined := area.joined(other)):
            area = joined
    return area


def _ideal_pitch(bounds: Area) -> float:
    return bounds.width + COLUMN_GAP
