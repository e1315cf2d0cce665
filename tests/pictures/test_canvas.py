import gc
import re
import weakref
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QHelpEvent, QImage, QNativeGestureEvent, QPointingDevice, QWheelEvent
from PySide6.QtWidgets import QApplication, QToolTip

from irviz.drawing.palette import SIGNS
from irviz.drawing.shapes import Label
from irviz.drawing.theme import DARK, LIGHT
from irviz.drawing.view import View
from irviz.engines.recording import record
from irviz.gui.canvas import painter
from irviz.gui.canvas.camera import displacements
from irviz.gui.canvas.context_canvas import ContextCanvas
from irviz.gui.canvas.scene import Area
from irviz.inputs.opening import open_paths
from irviz.inputs.recipes import choose_recipe
from irviz.trace import Recipe
from tests.pictures.programs import RandomProgram, named, read, recorded, residual_model
from tests.pictures.test_pictures import GENERIC
from tests.support import SAMPLES

LEFT, NO_KEY = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class Driver:
    """A pane, and what can be seen in it."""

    def __init__(self, qtbot):
        self.qtbot, self.pane = qtbot, ContextCanvas()
        qtbot.addWidget(self.pane)
        self.pane.resize(900, 500)
        self.pane.show()
        self.loader = self.pane.loader
        self.camera = self.loader.camera

    @property
    def sides(self):
        return self.pane.viewports

    def show(self, trace, first, last, view=None):
        self.pane.show_steps(trace, first, last, view)
        self.settle()

    def settle(self):
        QApplication.processEvents()
        self.qtbot.waitUntil(lambda: self.pane.settled, timeout=60_000)

    def visible(self, step=None):
        """The pixel at the corner of each node in view."""
        scene, area, zoom = self.loader.scene, self.camera.area, self.camera.zoom
        found = scene.positions(area, scene.marks.last if step is None else step)
        return {
            id: QPoint(round((x - area.left) * zoom), round((y - area.top) * zoom))
            for id, (x, y) in found.items()
        }

    def title_of(self, id):
        return self.visible()[id] + QPoint(round(45 * self.camera.zoom), round(12 * self.camera.zoom))

    def colors(self, side):
        image = self.pane.grab(side.area.toRect()).toImage()
        return {image.pixel(x, y) for x in range(0, image.width(), 3) for y in range(image.height())}

    def wheel(self, at, angle=0, pixels=(0, 0), modifiers=NO_KEY):
        deltas = QPoint(*pixels), QPoint(0, angle)
        phase, buttons = Qt.ScrollPhase.NoScrollPhase, Qt.MouseButton.NoButton
        at = at + self.sides[-1].area.topLeft()
        QApplication.sendEvent(self.pane, QWheelEvent(at, at, *deltas, buttons, modifiers, phase, False))


@pytest.fixture
def driver(qtbot):
    return Driver(qtbot)


@pytest.fixture(scope="module")
def model():
    return recorded(residual_model(130))


def test_a_pinch_zooms_around_the_fingers_and_a_tooltip_names_the_op(driver, model):
    driver.show(model, 0, 0, View())
    pane, id = driver.pane, named(model, "%a0")
    driver.pane.select(id)
    driver.settle()
    at, zoom = QPointF(driver.title_of(id)), driver.camera.zoom
    pinch, device = Qt.NativeGestureType.ZoomNativeGesture, QPointingDevice.primaryPointingDevice()
    QApplication.sendEvent(pane, QNativeGestureEvent(pinch, device, 2, at, at, at, 0.25, QPointF()))
    assert driver.camera.zoom == pytest.approx(1.25 * zoom)
    assert pane.op_at(at) == id
    QApplication.sendEvent(pane, QHelpEvent(QEvent.Type.ToolTip, at.toPoint(), at.toPoint()))
    assert model.at(0).op(id).name in QToolTip.text()
    QToolTip.hideText()


def test_one_graph_then_two_then_merged(driver):
    trace = recorded(
        GENERIC.replace("linalg.yield %same", "%q = arith.divsi %zero, %same : i32\nlinalg.yield %q")
    )
    erased, added = QColor(LIGHT.erased).rgb(), QColor(LIGHT.added).rgb()
    driver.show(trace, 0, 0)
    assert [side.side for side in driver.sides] == ["after"]
    driver.show(trace, 0, 1)
    before, after = map(driver.colors, driver.sides)
    assert (erased in before, erased in after) == (True, False)
    assert added not in before
    driver.show(trace, 0, 1, View(merged=True, theme=DARK))
    (merged,) = map(driver.colors, driver.sides)
    assert {QColor(DARK.erased).rgb(), QColor(DARK.background).rgb()} <= merged
    driver.pane.clear()
    assert len(driver.colors(driver.sides[0])) == 1


def test_the_view_goes_to_each_change_and_nodes_hold_still(driver, model):
    stayed = survived = 0
    driver.show(model, 0, 1)
    for step in range(2, 100):
        scene = driver.loader.scene
        old = scene.positions(driver.camera.area, step - 1)
        driver.pane.show_steps(model, step - 1, step)
        driver.settle()
        change = driver.loader.scene.change.before
        assert change.placed.node.id == model.step(step).root
        assert driver.camera.area.holds(driver.loader.scene.area_of(change))
        new = driver.loader.scene.positions(driver.loader.scene.bounds, step - 1)
        survived += len(old)
        # The camera follows a shift that all share, as when a band above is measured.
        stayed += len(old.keys() & new.keys()) - len(displacements(old, new)[1])
    assert stayed / survived >= 0.95


def test_a_glide_is_cut_short_by_the_next_step(driver, model):
    driver.show(model, 1, 2)
    driver.pane.select(model.step(2).root)
    driver.settle()
    driver.wheel(QPointF(50, 50), pixels=(0, -500))
    driver.pane.select(model.step(2).root)
    assert (glide := driver.loader.glide)
    driver.pane.show_steps(model, 2, 3)
    assert driver.loader.glide is not glide


def test_long_work_returns_at_once_and_only_the_last_request_is_shown(driver):
    model = recorded(residual_model(300))
    for step in (10, 70, 40):
        driver.pane.show_steps(model, step - 1, step)
    assert driver.loader.scene is None and not driver.pane.settled
    driver.settle()
    assert driver.loader.scene.marks.last == 40
    assert not driver.loader.scene.layout.is_complete


def test_a_trace_can_grow_while_it_is_shown(driver):
    program = RandomProgram(5, size=280)
    for step in range(1, 5):
        program.step()
        driver.show(program.trace, step - 1, step)
        assert driver.loader.scene.layout.visibility.union.steps == tuple(range(step + 1))


def test_clicks_select_fold_and_activate(driver, qtbot):
    trace = read(GENERIC)
    generic, pane = named(trace, "%r"), driver.pane
    driver.show(trace, 0, 0)
    with qtbot.waitSignal(driver.pane.selected, check_params_cb=lambda id: id == generic):
        qtbot.mouseClick(pane, LEFT, pos=driver.title_of(generic))
    with qtbot.waitSignal(driver.pane.view_changed):
        qtbot.mouseDClick(pane, LEFT, pos=driver.title_of(generic))
    driver.settle()
    driver.pane.fit()
    square = named(trace, "%square")
    with qtbot.waitSignal(driver.pane.activated, check_params_cb=lambda id: id == square):
        qtbot.mouseDClick(pane, LEFT, pos=driver.title_of(square))
    with qtbot.waitSignal(driver.pane.selected, check_params_cb=lambda id: id == 0):
        qtbot.mouseClick(pane, LEFT, pos=QPoint(2, 2))
    driver.pane.toggle_fold(generic)
    driver.settle()
    assert square not in driver.visible()


def test_keys_walk_along_edges_and_leave_stepping_to_the_window(driver, qtbot, model):
    driver.show(model, 0, 0)
    driver.pane.select(named(model, "%x100"))
    shift = Qt.KeyboardModifier.ShiftModifier
    for key, modifier, expected in [
        (Qt.Key.Key_Up, NO_KEY, "%x99"),
        (Qt.Key.Key_Right, shift, "%c99"),
        (Qt.Key.Key_Right, NO_KEY, "%c99"),
        (Qt.Key.Key_Down, NO_KEY, "%x100"),
        (Qt.Key.Key_Down, NO_KEY, "%a100"),
    ]:
        qtbot.keyClick(driver.pane, key, modifier)
        driver.settle()
        assert driver.pane.selection == named(model, expected)
        assert driver.pane.selection in driver.visible()


def test_the_wheel_pans_and_zooms_about_the_pointer(driver, model):
    driver.show(model, 50, 51)
    at, bounds = QPointF(100, 120), driver.loader.scene.bounds
    x, y = driver.camera.to_scene(100, 120, bounds)
    driver.wheel(at, angle=240, modifiers=Qt.KeyboardModifier.ControlModifier)
    assert driver.camera.to_scene(100, 120, bounds) == pytest.approx((x, y))
    driver.wheel(at, pixels=(10, 30))
    assert driver.camera.to_scene(110, 150, bounds) == pytest.approx((x, y))


def test_a_listed_change_is_not_cropped_by_the_users_zoom_which_then_returns(driver, model):
    driver.show(model, 50, 51)
    driver.pane.zoom_by(3)
    zoom = driver.camera.zoom
    driver.pane.resize(500, 500)  # as when the list of changes arrives
    driver.pane.show_steps(model, 0, 51, focus=(named(model, "%c120"),))
    driver.settle()
    scene = driver.loader.scene
    assert driver.camera.area.holds(scene.area_of(scene.focus[1][0]))
    driver.show(model, 50, 51)
    assert driver.camera.zoom == zoom


def test_fit_wraps_a_long_model_into_columns_that_can_be_clicked(driver, model):
    driver.show(model, 0, 0)
    driver.pane.fit()
    driver.settle()
    scene, target = driver.loader.scene, named(model, "%c120")
    columns = driver.camera.columns(scene.bounds)
    assert len(columns) > 3 and columns[0].area.top <= 0 and columns[-1].area.bottom >= scene.bounds.height
    x, y = scene.positions(scene.bounds, 0)[target]
    column = next(column for column in columns if column.area.top <= y + 20 < column.area.bottom)
    zoom = driver.camera.zoom
    assert driver.pane.op_at(QPointF(column.x + (x + 50) * zoom, column.y + (y + 20) * zoom)) == target
    driver.pane.select(target, reveal=False)
    driver.pane.zoom_to_selection()
    driver.settle()
    assert driver.camera.zoom >= 1 and target in driver.visible()


def test_the_minimap_moves_the_view(driver, qtbot, model):
    driver.show(model, 0, 0)
    minimap = driver.pane.minimap
    qtbot.mouseClick(minimap, LEFT, pos=minimap.rect().center())
    driver.settle()
    assert driver.camera.y / driver.loader.scene.bounds.height == pytest.approx(0.5, abs=0.1)


def test_highlighting_draws_in_the_accent(driver, model):
    driver.show(model, 0, 0, View())
    driver.pane.zoom_by(2)
    driver.pane.select(named(model, "%a0"))
    driver.pane.select(0)
    driver.settle()
    accent = QColor(LIGHT.accent).rgb()
    assert accent not in driver.colors(driver.sides[0])
    driver.pane.highlight([named(model, "%a0"), named(model, "%b0")])
    assert accent in driver.colors(driver.sides[0])


def test_name_groups_open_a_level_at_a_time(driver):
    trace = read(residual_model(3))
    driver.show(trace, 0, 0)
    driver.pane.toggle_name_groups()
    driver.settle()
    driver.pane.toggle_fold(named(trace, "%a1"))
    driver.settle()
    assert driver.pane.view.folded_names == {"net/layer0", "net/layer1/mix", "net/layer2"}
    driver.show(read(GENERIC), 0, 0, replace(driver.pane.view, folded_names=frozenset()))
    with driver.qtbot.waitSignal(
        driver.pane.said, check_params_cb=lambda words: "no location names" in words
    ):
        driver.pane.toggle_name_groups()


@pytest.mark.parametrize("sample", ["transformer", "tosa-to-linalg", "pack", "loops", "matmuls"])
def test_each_side_has_its_half_of_every_change_on_screen(driver, sample):
    driver.pane.resize(830, 440)
    document = open_paths([str(SAMPLES / f"{sample}.mlir")])
    checked = 0
    for trace in (record(each, choose_recipe(document, Recipe())[0]) for each in document.traces):
        for step in trace.steps:
            driver.show(trace, step.number - 1, step.number)
            scene = driver.loader.scene
            for side, spot in zip(driver.sides, scene.change, strict=True):
                if spot:
                    left, top, *_ = scene.area_of(spot)
                    assert driver.pane.camera_of(side).area.holds(Area(left, top, left + 60, top + 20)), (
                        step.number
                    )
                    checked += 1
            assert scene.change.main or not any(step.changes), step.number
    assert checked


def test_both_sides_show_the_same_one_of_many_changes(driver):
    twins = residual_model(130).replace("arith.addi %a", "arith.muli %x").replace(", %zero :", ", %w :")
    trace = recorded(re.sub(r"(%a\d+ = arith.muli %x\d+), %x\d+", r"\1, %w", twins), "cse")
    assert len(trace.changes(0, len(trace.steps)).erased) >= 130
    driver.show(trace, 0, len(trace.steps))
    before, after = (driver.pane.camera_of(side).area for side in driver.sides)
    assert before == after
    marks = driver.loader.scene.marks
    assert "erased" in map(marks.of, driver.visible(0)) and "modified" in map(marks.of, driver.visible())


def test_an_op_left_dead_is_marked_after_the_step_and_not_before(driver):
    trace = recorded(GENERIC)
    driver.show(trace, 0, 1, View(chips=False))
    scene, zero = driver.loader.scene, named(trace, "%zero")
    for side, count in [("before", 0), ("after", 1)]:
        drawer = scene.drawer(side)
        placed_nodes = [f for _, f in scene.spots_in(scene.bounds, drawer.shown) if f.node.id == zero]
        labels = [shape.text for shape in drawer.draw_band(placed_nodes, ()) if isinstance(shape, Label)]
        assert placed_nodes and labels.count(SIGNS["dead"]) == count


@pytest.mark.parametrize("zoom", [0.45, 0.25, 0.1])
def test_frames_keep_readable_titles_from_afar(driver, monkeypatch, zoom):
    painted = []

    def paint(canvas, shapes):
        scale = canvas.transform().m11()
        painted.extend(each.text for each in shapes if isinstance(each, Label) and each.size * scale >= 9)

    monkeypatch.setattr(painter, "paint", paint)
    driver.show(read((SAMPLES / "loops.mlir").read_text()), 0, 0)
    driver.pane.zoom_by(zoom / driver.camera.zoom)
    driver.settle()
    painted.clear()
    driver.pane.grab()
    assert any("for" in title for title in painted) and any("@" in title for title in painted)


def ink(driver):
    driver.settle()
    image = driver.pane.grab().toImage().convertToFormat(QImage.Format.Format_Grayscale8)
    rows = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1)
    return (255.0 - rows[:480, :800]).reshape(12, 40, 20, 40).mean(axis=(1, 3))


def test_bands_that_share_an_image_look_as_they_do_alone(driver, model, monkeypatch):
    driver.show(model, 0, 0)
    driver.pane.fit()
    monkeypatch.setattr(painter, "WIDEST_OVERVIEW", 0)
    alone = ink(driver)
    monkeypatch.setattr(painter, "MOST_UNGROUPED", 1)
    monkeypatch.setattr(painter, "BANDS_PER_GROUP", 2)
    driver.pane.refresh()
    assert alone.max() > 20 and np.abs(alone - ink(driver)).max() < 5


def test_a_panned_overview_looks_as_if_it_were_painted_afresh(driver, model, monkeypatch):
    driver.show(model, 0, 0)
    driver.pane.fit()
    seen = [ink(driver)]
    for pixels in ((0, 130), (70, -900), (-150, 300)):
        driver.wheel(QPointF(50, 50), pixels=pixels)
        seen.append(ink(driver))
        with monkeypatch.context() as patch:
            patch.setattr(painter, "WIDEST_OVERVIEW", 0)
            assert np.abs(seen[-1] - ink(driver)).max() < 3 < np.abs(seen[-1] - seen[-2]).max()


def test_an_overview_does_not_keep_its_trace_once_another_is_shown(driver):
    trace = read(residual_model(40))
    driver.show(trace, 0, 0)
    driver.pane.fit()
    ink(driver)
    old, trace = weakref.ref(trace), read(GENERIC)
    driver.show(trace, 0, 0)
    gc.collect()
    assert old() is None
