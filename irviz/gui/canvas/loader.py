"""Makes the scene that was last asked for, in jobs, and keeps the camera on what matters in it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from PySide6.QtCore import QEasingCurve, QObject, QVariantAnimation, Signal

from irviz.drawing.scope_layout import LayoutBuilder, Spot
from irviz.drawing.shapes import Point
from irviz.errors import IrvizError
from irviz.graph.marks import Marks
from irviz.graph.union import RUN_LENGTH, steps_to_unite
from irviz.gui.canvas.camera import (
    Aim,
    Camera,
    Glide,
    aim_at_all,
    aim_at_revealed,
    aim_at_start,
    aim_at_step,
    hold_still,
    is_leap,
)
from irviz.gui.canvas.scene import Area, ChangeSpots, Scene, SceneRequest
from irviz.gui.jobs import JobRunner
from irviz.progress import Progress

GLIDE_MS = 160
FIRST_BANDS, MORE_BANDS = 4, 24
"""The most that a job lays out before there is a new picture: for another step, and to fill the view."""
FEW_BANDS = 8
"""A scope of no more is laid out whole, for the minimap to draw."""
CHANGES_TRIED = 100
"""How many changed ops to look for before deciding that the change lies outside the scope."""
ANCHORS_TRIED = 6


class SceneLoader(QObject):
    changed = Signal()
    """There is something new to paint."""
    loaded = Signal()
    """There is a new scene, which may need another number of views. Sent before the camera is aimed."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.request: SceneRequest | None = None
        self.scene: Scene | None = None
        self.camera = Camera()
        self.glide: Glide | None = None
        self.failure = ""
        self._aim: Aim | None = aim_at_start
        """Keeps the camera right as the view is resized and bands are measured, until the user moves it."""
        self._revealing = 0
        self._is_active = False
        self._is_hurried = False
        self._asked_at = 0.0
        self._loading: SceneRequest | None = None
        """What the running job makes a new scene of. None while it only adds bands to the present one."""
        self._cache = LayoutCache()
        self._runner = JobRunner(self)
        self._runner.failed.connect(self._fail)
        self._runner.changed.connect(self._show_activity)
        self._animation = QVariantAnimation(self, startValue=1.0, endValue=0.0, duration=GLIDE_MS)
        self._animation.setEasingCurve(QEasingCurve.Type.OutCubic)
        self._animation.valueChanged.connect(self._advance_glide)

    @property
    def busy(self) -> bool:
        return self._runner.busy

    @property
    def is_behind(self) -> bool:
        """Is the scene for another request than the last?"""
        return self.busy and (self.scene is None or self.scene.request != self.request)

    @property
    def has_all_in_view(self) -> bool:
        if not self.busy:
            return True
        return not (self.is_behind or (self.scene and _missing_bands(self.scene, self.camera, whole=False)))

    @property
    def activity(self) -> str:
        """What to tell the user about work that failed, or is taking long enough to notice."""
        return self.failure or self._runner.message

    def set_active(self, active: bool) -> None:
        """While it is not, it only remembers what was last asked for."""
        self._is_active = active
        if active:
            self._catch_up()
        else:
            self._runner.abandon()
            self._stop_glide()

    def show(self, request: SceneRequest | None) -> None:
        old, self.request, self.failure = self.request, request, ""
        # Under a held key, gliding would only blur the picture.
        now = time.monotonic()
        self._is_hurried, self._asked_at = now - self._asked_at < GLIDE_MS / 1000, now
        self._stop_glide()
        if not (old and request and old.trace is request.trace):
            self._runner.abandon()
            self._cache = LayoutCache()
            if request is None or not self._is_active:
                self.scene = None
                self.loaded.emit()
        if not (old and request and old.trace is request.trace and old.view.scope == request.view.scope):
            self._aim, self._revealing = aim_at_start, 0
        elif (old.first, old.last, old.focus) != (request.first, request.last, request.focus):
            self._aim, self._revealing = aim_at_all if self._aim is aim_at_all else aim_at_step, 0
        # A job for a step nearby goes on, or a held key would cancel each one before it had a picture.
        if not (self._loading and request and _is_near(self._loading, request)):
            self._runner.abandon()
        self._catch_up()

    def reveal(self, id: int, closely: bool = False) -> None:
        """Bring an op into view, as soon as the scene that was last asked for is there."""
        self._aim, self._revealing = partial(aim_at_revealed, closely=closely), id
        if self.scene and (self.scene.request, self.scene.revealed) == (self.request, id):
            self._aim_with_glide(self.scene, {})
        elif not self._loading:
            self._runner.abandon()
        self._catch_up()

    def resize(self, width: float, height: float, is_paired: bool) -> None:
        camera, size = self.camera, (max(width, 1), max(height, 1), is_paired)
        if size != (camera.width, camera.height, camera.is_paired):
            camera.width, camera.height, camera.is_paired = size
            self._aim_again()

    def fit(self) -> None:
        self._aim = aim_at_all
        self._stop_glide()
        self._aim_again()

    def move(self, change: Callable[[Camera, Area], object]) -> None:
        """Let the user move the camera, given the scene's bounds."""
        if self.scene:
            self._aim, zoom = None, self.camera.zoom
            self._stop_glide()
            change(self.camera, self.scene.bounds)
            if self.camera.zoom != zoom:
                self.camera.usual_zoom, self.camera.zoom_is_users = self.camera.zoom, True
            self._aim_again()

    def _aim_again(self) -> None:
        if self.scene and self._aim and self.scene.request == self.request:
            self._aim(self.camera, self.scene)
        self._catch_up()
        self.changed.emit()

    def _catch_up(self) -> None:
        """Start a job, if the scene lacks something and none is running."""
        request, scene = self.request, self.scene
        if self.busy or self.failure or not (request and self._is_active):
            return
        is_current = scene is not None and (scene.request, scene.revealed) == (request, self._revealing)
        missing = _missing_bands(scene, self.camera, whole=True) if scene and is_current else []
        if is_current and not missing:
            return
        self._loading = None if is_current else request
        task = SceneTask(request, self._revealing, scene, replace(self.camera), self._aim)
        message = f"Laying out {len(missing):,} more parts…" if len(missing) > FEW_BANDS else ""
        self._runner.start(partial(load_scene, self._cache, task), self._take, message=message)

    def _take(self, scene: Scene) -> None:
        old, self.scene, self._loading = self.scene, scene, None
        continues = old is not None and scene.continues(old)
        is_new = old is None or (old.request, old.revealed) != (scene.request, scene.revealed)
        moved = hold_still(self.camera, old, scene) if old and continues else {}
        start = self.camera.x, self.camera.y
        self.loaded.emit()
        if not continues:
            aim_at_start(self.camera, scene)
        if old and continues and is_new and not self._is_hurried:
            self.camera.x, self.camera.y = start
            self._aim_with_glide(scene, moved)
        elif self._aim:
            self._aim(self.camera, scene)
        self._catch_up()
        self.changed.emit()

    def _fail(self, error: IrvizError) -> None:
        self.failure, self.scene = error.message, None
        self.loaded.emit()

    def _show_activity(self) -> None:
        if self.activity:
            self.changed.emit()

    def _aim_with_glide(self, scene: Scene, moved: dict[int, Point]) -> None:
        camera = self.camera
        x, y = camera.x, camera.y
        if self._aim:
            self._aim(camera, scene)
        dx, dy = x - camera.x, y - camera.y
        self._stop_glide()
        if abs(dx) < 2 * camera.area.width and abs(dy) < 2 * camera.area.height and (dx or dy or moved):
            self._animation.start()
            self.glide = Glide((dx, dy), moved)
        self.changed.emit()

    def _advance_glide(self, remaining: float) -> None:
        if self.glide:
            self.glide = self.glide._replace(remaining=remaining) if remaining else None
            self.changed.emit()

    def _stop_glide(self) -> None:
        self._animation.stop()
        self.glide = None


class SceneTask(NamedTuple):
    """What a job is to load, and how the GUI thread will then look at it."""

    request: SceneRequest
    revealing: int
    old: Scene | None
    camera: Camera
    aim: Aim | None


class LayoutCache:
    """The latest layout, which serves a run of steps and saves work on the next. Only jobs use it."""

    def __init__(self) -> None:
        self._builder: LayoutBuilder | None = None

    def builder_for(self, request: SceneRequest, progress: Progress) -> LayoutBuilder:
        trace, first, last, view, _ = request
        # Values cost a run for each step.
        steps = (
            tuple(sorted({first, last})) if view.values else steps_to_unite(trace, view.scope, first, last)
        )
        if not (self._builder and self._builder.serves(trace, steps, view)):
            self._builder = LayoutBuilder(trace, steps, view, progress, self._builder)
        return self._builder


def load_scene(cache: LayoutCache, task: SceneTask, progress: Progress) -> Scene:
    """The scene, with the bands laid out that the camera will see once it has been aimed."""
    request, revealing, old, _, _ = task
    progress.report(progress.message or "Laying out…")
    builder = cache.builder_for(request, progress)
    if old and old.request == request and old.layout.visibility is builder.visibility:
        scene = old
    else:
        marks = Marks(request.trace, request.first, request.last)
        before, after = (
            _find_all(builder, request.focus, step, progress) for step in (marks.first, marks.last)
        )
        change = ChangeSpots(*(next(iter(spots), None) for spots in (before, after)))
        change = change if change.main else _find_change(builder, marks, progress)
        scene = Scene(request, builder.result(), marks, change, (before, after))
        scene = replace(scene, anchor=_find_anchor(builder, task, scene, progress))
    if scene.revealed != revealing:
        spot = _find(builder, scene.marks, revealing, progress)
        scene = replace(scene, revealed=revealing, revealed_spot=spot)
    only_fills = scene is old
    allowed = MORE_BANDS if only_fills else FIRST_BANDS
    while True:
        # Each band that is laid out moves those below it, and so may bring others into view.
        scene = replace(scene, layout=builder.result())
        if not (missing := _missing_bands(scene, _aimed(task, scene), whole=only_fills)[:allowed]):
            return scene
        for index in missing:
            builder.lay_out(index, progress)
        allowed -= len(missing)


def _is_near(one: SceneRequest, other: SceneRequest) -> bool:
    are_steps = one.last - one.first <= 1 and abs(one.last - other.last) <= RUN_LENGTH
    return are_steps and one.trace is other.trace and one.view == other.view


def _aimed(task: SceneTask, scene: Scene) -> Camera:
    camera = replace(task.camera)
    if task.old and scene.continues(task.old):
        hold_still(camera, task.old, scene)
    else:
        aim_at_start(camera, scene)
    if task.aim:
        task.aim(camera, scene)
    return camera


def _missing_bands(scene: Scene, camera: Camera, whole: bool) -> list[int]:
    """Of those in view, and the next if wires lead into it. With `whole`, of all of a short scope."""
    layout = scene.layout
    wanted: dict[int, None] = {}
    if layout.is_complete:
        return []
    for column in (*camera.columns(scene.bounds), *camera.for_before(scene.bounds).columns(scene.bounds)):
        if bands := scene.bands_in(column.area):
            last = layout.layouts[bands[-1]]
            sees_seam = last is not None and layout.tops[bands[-1]] + last.height < column.area.bottom
            wanted |= dict.fromkeys(range(bands.start, min(bands.stop + sees_seam, len(layout.bands))))
    if whole and len(layout.bands) <= FEW_BANDS:
        wanted |= dict.fromkeys(range(len(layout.bands)))
    return [index for index in wanted if index not in layout.final]


def _find(builder: LayoutBuilder, marks: Marks, id: int, progress: Progress) -> Spot | None:
    """Where an op is drawn after the change, or else before it."""
    return builder.locate(id, marks.last, progress) or builder.locate(id, marks.first, progress)


def _find_all(builder: LayoutBuilder, ids: Sequence[int], step: int, progress: Progress) -> list[Spot]:
    return list(filter(None, (builder.locate(id, step, progress) for id in ids)))


def _find_change(builder: LayoutBuilder, marks: Marks, progress: Progress) -> ChangeSpots:
    """The first changed op that is drawn, and on the other side whatever took its place."""
    for id in islice(marks.changed(progress), CHANGES_TRIED):
        if before := builder.locate(id, marks.first, progress):
            successors = marks.successors(before.placed.node.id, builder.visibility.is_leaf_op)
            spots = (builder.locate(each, marks.last, progress) for each in islice(successors, CHANGES_TRIED))
            return ChangeSpots(before, next(filter(None, spots), None))
        if after := builder.locate(id, marks.last, progress):
            return ChangeSpots(None, after)
    return ChangeSpots()


def _find_anchor(builder: LayoutBuilder, task: SceneTask, scene: Scene, progress: Progress) -> Spot | None:
    """Where an op from the middle of the old view is in a new layout."""
    old, camera = task.old, task.camera
    if not (old and scene.continues(old)) or old.layout.visibility is builder.visibility:
        return None
    if is_leap(camera, old, scene):
        return None
    seen = old.positions(camera.area, old.marks.last)
    survivors = filter(builder.trace.at(scene.marks.last).find_op, seen)
    nearest = sorted(survivors, key=lambda id: abs(seen[id][1] - camera.y))[:ANCHORS_TRIED]
    return next(filter(None, (_find(builder, scene.marks, id, progress) for id in nearest)), None)
