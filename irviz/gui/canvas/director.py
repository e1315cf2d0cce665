"""Makes the scene that was last asked for, a slice of time at a time, and points the camera at what matters.

All of it runs on the GUI thread, between events. So nothing needs a lock, and a new request simply drops the
work for the old one.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from PySide6.QtCore import QObject, QTimer, Signal

from irviz.drawing.composer import Work
from irviz.drawing.illustrator import Emphasis, Side
from irviz.drawing.shapes import Point
from irviz.drawing.sheet import TALLEST_SEAM, Sheet
from irviz.drawing.view import View
from irviz.graph.marks import Marks
from irviz.graph.span import RUN_LENGTH
from irviz.gui.canvas import aiming
from irviz.gui.canvas.camera import WRAPPING_ZOOM, Camera
from irviz.gui.canvas.glide import SECONDS, Glide, displacements, positions
from irviz.gui.canvas.painter import DETAIL_ZOOM, OVERHANG
from irviz.gui.canvas.scene import Area, Scene
from irviz.gui.canvas.sheets import Request, Sheets, find, find_change
from irviz.gui.canvas.sprites import Sprites

FIRST_SLICE, SLICE = 0.025, 0.015
"""Seconds of work before the window gets its turn. Most requests are done within the first slice."""
FRAME_MILLISECONDS = 16
IDLE_MILLISECONDS, IDLE_SLICE = 5, 0.002
"""Looking ahead starts once a step has been painted, and in slices too short to delay the next key."""
KEY_MARGIN = 0.005
"""Some slices cannot be cut so short, so none starts this near to when a held key will repeat."""
FEW_BANDS = 8
"""A scope of no more is laid out whole while idle, for the minimap to draw."""
BANDS_PER_JOB = 4
ANCHORS_TRIED = 6
NOTICEABLE, REPORT_EVERY = 0.2, 0.1


class Director(QObject):
    changed = Signal()
    """There is something new to paint."""
    staged = Signal()
    """There is a new scene, which may need another number of views. Sent before the camera is aimed."""

    def __init__(self, parent: QObject, sprites: Sprites) -> None:
        super().__init__(parent)
        self._sprites = sprites
        self.request: Request | None = None
        self.scene: Scene | None = None
        self.camera = Camera()
        self.glide: Glide | None = None
        self._aim: aiming.Aim | None = aiming.at_start
        """Keeps the camera right as the view is resized and bands are measured, until the user moves it."""
        self._zoom_is_users = False
        self._bands_left = 0
        self._sheets = Sheets()
        self._foresight: Iterator[None] = iter(())
        self._jobs: list[Iterator[None]] = []
        self._asked_at = self._glide_began = self._busy_since = self._reported_at = 0.0
        self._next_expected = 0.0
        self._work_timer = QTimer(self, interval=0, singleShot=True)
        self._work_timer.timeout.connect(lambda: self._work(SLICE))
        self._idle_timer = QTimer(self, singleShot=True)
        self._idle_timer.timeout.connect(self._look_ahead)
        self._glide_timer = QTimer(self, interval=FRAME_MILLISECONDS)
        self._glide_timer.timeout.connect(self._advance_glide)

    @property
    def busy(self) -> bool:
        return self._work_timer.isActive()

    @property
    def activity(self) -> str:
        """What to tell the user about work that is taking long enough to notice."""
        if not self._busy_since or time.monotonic() - self._busy_since < NOTICEABLE:
            return ""
        return f"Laying out {self._bands_left:,} more parts…" if self._bands_left > 1 else "Laying out…"

    def show(self, request: Request | None) -> None:
        self.request, self.glide, self._foresight, self._bands_left = request, None, iter(()), 0
        if request is None:
            self.scene, self._sheets, self._jobs = None, Sheets(), []
            self.staged.emit()
        else:
            # Under a held key, gliding would only blur the picture.
            pace, self._asked_at = time.monotonic() - self._asked_at, time.monotonic()
            self._next_expected = self._asked_at + pace
            self._jobs = [self._stage(request, hurried=pace < SECONDS)]
        self._work(FIRST_SLICE)

    def after_staging(self, job: Callable[[Scene], Iterator[None]]) -> None:
        """Do something with the scene that was last asked for, as soon as there is one."""

        def when_ready() -> Work[None]:
            if self.scene:
                yield from job(self.scene)

        self._jobs.append(when_ready())
        self._work(FIRST_SLICE)

    def resize(self, width: float, height: float) -> None:
        self.camera.width, self.camera.height = max(width, 1), max(height, 1)
        if self.scene and self._aim:
            self._aim(self.camera, self.scene)
        self._work_timer.start()

    def move(self, change: Callable[[Camera, Area], object]) -> None:
        """Let the user move the camera, given the scene's bounds."""
        if self.scene:
            self._aim, self.glide = None, None
            zoom = self.camera.zoom
            change(self.camera, self.scene.bounds)
            self._zoom_is_users |= self.camera.zoom != zoom
            self._work(SLICE / 3)
            self.changed.emit()

    def fit(self) -> None:
        self._aim, self.glide = aiming.at_all, None
        self.resize(self.camera.width, self.camera.height)
        self.changed.emit()

    def reveal(self, scene: Scene, id: int, closely: bool = False) -> Work[None]:
        """Bring an op into view; `closely`, also fill the view with it as far as is sensible."""
        if spot := (yield from find(scene.sheet, scene.marks, id)):
            self._measure(scene)
            start, area = (self.camera.x, self.camera.y), scene.area_of(spot)
            self._aim, scene.selection = None, spot
            if closely or self.camera.zoom < WRAPPING_ZOOM:
                self.camera.zoom = max(aiming.READABLE_ZOOM, self.camera.zoom_for(area))
            aiming.look_at(self.camera, scene.bounds, area, closely)
            self._start_glide(start, {})

    def _work(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        self._work_timer.stop()
        while self._has_work():
            if time.monotonic() > deadline:
                self._work_timer.start()
                break
            try:
                next(self._jobs[0])
            except StopIteration:
                del self._jobs[0]
        self._busy_since = (self._busy_since or time.monotonic()) if self.busy else 0.0
        self._idle_timer.start(IDLE_MILLISECONDS)
        # Painting after every slice would leave long work half the time.
        if not self.busy or time.monotonic() - self._reported_at > REPORT_EVERY:
            self._reported_at = time.monotonic()
            self.changed.emit()

    def _look_ahead(self) -> None:
        if abs(time.monotonic() - self._next_expected) < KEY_MARGIN:
            self._idle_timer.start(IDLE_MILLISECONDS)
            return
        deadline = time.monotonic() + IDLE_SLICE
        for _ in () if self.busy else self._foresight:
            if time.monotonic() > deadline:
                self._idle_timer.start(0)
                break
        if self.scene:
            self._measure(self.scene)

    def _has_work(self) -> bool:
        if self.scene:
            self._measure(self.scene)
            if not self._jobs and (unbuilt := self._unbuilt(self.scene)):
                self._bands_left = len(unbuilt)
                self._jobs.append(self._fill(self.scene, unbuilt[:BANDS_PER_JOB]))
        return bool(self._jobs)

    def _stage(self, request: Request, hurried: bool) -> Work[None]:
        trace, first, last, view = request
        old = self.scene
        sheet = yield from self._sheets.get(request, old.sheet if old else None)
        marks = Marks(trace, first, last)
        change = yield from find_change(sheet, marks)
        if old:
            self._measure(old)
        scene = Scene(sheet, marks, view, change, old)
        if old and (old.sheet.trace is not trace or old.view.scope != view.scope):
            old = None
        is_new_step = old is None or (old.marks.first, old.marks.last) != (first, last)

        start, moved_nodes = (self.camera.x, self.camera.y), dict[int, Point]()
        leaps = old is not None and self._leaps(old, scene)
        if old and old.sheet is not sheet and not leaps:
            start, moved_nodes = yield from self._hold_still(old, scene)
        self.scene = scene
        self.camera.x, self.camera.y = start
        if old is None:
            self._aim, self._zoom_is_users = aiming.at_start, False
        elif is_new_step and self._aim is not aiming.at_all:
            self._aim = aiming.at_change if self._zoom_is_users else aiming.at_all_or_change
        self._reported_at = 0.0
        self.staged.emit()
        if self._aim:
            self._aim(self.camera, scene)
        if old and not (hurried or leaps):
            self._start_glide(start, moved_nodes)
        self._foresight = self._foresee(request, sheet, -1 if old and last < old.marks.last else 1)

    def _leaps(self, old: Scene, new: Scene) -> bool:
        """Is the camera off to a distant change, so that what it saw need not be followed?"""
        is_distant = new.change is not None and abs(new.marks.last - old.marks.last) > RUN_LENGTH
        return is_distant and not self.camera.area.holds(old.bounds)

    def _foresee(self, request: Request, sheet: Sheet, direction: int) -> Work[None]:
        if request.last <= request.first + 1:
            step = request.last
            for ready in self._sheets.foresee(
                request, sheet, direction, self.camera.area.height + TALLEST_SEAM
            ):
                yield
                if ready and (step := step + direction) == request.last + direction:
                    yield from self._rehearse(ready, Marks(request.trace, step - 1, step), request.view)
        if len(sheet.stretches) <= FEW_BANDS and not sheet.is_complete:
            for index in range(len(sheet.stretches)):
                yield from sheet.build(index)
            self._work_timer.start()

    def _rehearse(self, sheet: Sheet, marks: Marks, view: View) -> Work[None]:
        """Draw the nodes that a step will bring into view, so that its frame has only to place them."""
        if self.camera.zoom < DETAIL_ZOOM or not self._sprites.scale:
            return
        change = yield from find_change(sheet, marks)
        if self.scene:
            self._measure(self.scene)
        scene, camera = Scene(sheet, marks, view, change, self.scene), replace(self.camera)
        aiming.at_change(camera, scene)
        sides: tuple[Side, ...] = ("both",) if view.merged else ("before", "after")
        for side in sides:
            illustrator = scene.illustrator(side, Emphasis(marks.root))
            for _, figure in list(scene.spots_in(camera.area.grown(OVERHANG), illustrator.shown)):
                if not figure.is_ground:
                    self._sprites.image(illustrator, figure)
                    yield

    def _hold_still(self, old: Scene, new: Scene) -> Work[tuple[Point, dict[int, Point]]]:
        """Where to put the camera so that most of what it saw stays put, and the offsets of the rest."""
        camera = self.camera
        seen = positions(old, camera.area, old.marks.last)
        module = new.sheet.trace.at(new.marks.last)
        survivors = sorted(filter(module.find_op, seen), key=lambda id: abs(seen[id][1] - camera.y))
        for id in survivors[:ANCHORS_TRIED]:
            if anchor := (yield from find(new.sheet, new.marks, id)):
                new.measure()
                around = new.area_of(anchor).grown(camera.area.height + camera.area.width)
                (dx, dy), moved_nodes = displacements(seen, positions(new, around, new.marks.last))
                return (camera.x + dx, camera.y + dy), moved_nodes
        return (camera.x, camera.y / max(old.bounds.height, 1) * new.bounds.height), {}

    def _unbuilt(self, scene: Scene) -> list[int]:
        """The bands in view that aren't laid out, and the next below, which their last wires lead into."""
        wanted: dict[int, None] = {}
        for column in () if scene.sheet.is_complete else self.camera.columns(scene.bounds):
            if bands := scene.bands_in(column.area):
                band = scene.sheet.band(bands[-1])
                sees_seam = band is not None and scene.tops[bands[-1]] + band.height < column.area.bottom
                stop = min(bands.stop + sees_seam, len(scene.sheet.stretches))
                wanted.update(dict.fromkeys(range(bands.start, stop)))
        return [index for index in wanted if scene.sheet.band(index) is None]

    def _fill(self, scene: Scene, bands: list[int]) -> Work[None]:
        """Lay out a few bands. The camera may have moved on before the rest are reached."""
        for index in bands:
            yield from scene.sheet.build(index)
        self._measure(scene)
        if self._aim:
            self._aim(self.camera, scene)

    def _measure(self, scene: Scene) -> None:
        """Restack the bands, keeping the camera on the same part of the same band."""
        if scene.is_stale:
            index = scene.band_at(self.camera.y)
            offset = self.camera.y - scene.tops[index]
            scene.measure()
            self.camera.y = scene.tops[index] + offset

    def _start_glide(self, start: Point, moved_nodes: dict[int, Point]) -> None:
        dx, dy = start[0] - self.camera.x, start[1] - self.camera.y
        is_near = abs(dx) < 2 * self.camera.area.width and abs(dy) < 2 * self.camera.area.height
        if is_near and (dx or dy or moved_nodes):
            self.glide, self._glide_began = Glide((dx, dy), moved_nodes), time.monotonic()
            self._glide_timer.start()

    def _advance_glide(self) -> None:
        if not (self.glide and self.glide.advance(time.monotonic() - self._glide_began)):
            self.glide = None
            self._glide_timer.stop()
        self.changed.emit()
