import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFileDialog, QLabel

from irviz.drawing.theme import DARK, LIGHT
from irviz.engines.recording import record
from irviz.gui.panes.inspector.tensors import TensorPanel
from irviz.inputs.opening import open_paths, open_text
from irviz.trace import Recipe
from tests.support import SAMPLES
from tests.tensors.reading import find, tensor

DATA = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


@pytest.fixture
def panel(qtbot):
    panel = TensorPanel()
    qtbot.addWidget(panel)
    panel.resize(320, 700)
    panel.show()
    return panel


@pytest.fixture
def show(panel, qtbot):
    def show(attributes, wait=True):
        trace = open_text(f'"test.op"() {{{attributes}}} : () -> ()', "test.mlir").traces[0]
        panel.show_op(trace, (0, 0), find(trace.at(0), "test.op").id, LIGHT)
        if wait:
            qtbot.waitUntil(lambda: panel.settled)
            panel.grab()
        return panel.constant_view

    return show


def blob(array):
    return f'data = dense<"0x{array.tobytes().hex()}"> : {tensor(array.shape)}'


def cells(view):
    model = view.table.model()
    return [
        [float(model.index(r, c).data()) for c in range(model.columnCount())] for r in range(model.rowCount())
    ]


def test_the_picker_chooses_the_slice(show, qtbot):
    view = show(blob(DATA))
    assert cells(view) == DATA[0].tolist()
    assert "min 0.0 zeros 1 max 23.0 NaN 0 mean 11.5 inf 0" in view.statistics.accessibleDescription()
    qtbot.keyClick(view.picker.index_boxes[0], Qt.Key.Key_Up)
    assert cells(view) == DATA[1].tolist()
    view.picker.axis_boxes[0].setCurrentIndex(2)
    assert cells(view) == DATA[1].T.tolist()
    view.picker.axis_boxes[1].setCurrentIndex(0)
    assert cells(view) == DATA[:, 0].T.tolist()
    assert (view.heat_map.image.height(), view.heat_map.image.width()) == (4, 2)


def test_the_heat_map_marks_signs_and_nan_and_finds_a_cell(show, qtbot):
    view = show(blob(np.array([[-2, 2], [np.nan, 0]], np.float32)))
    colors = [view.heat_map.image.pixelColor(x, y).name() for x, y in ((0, 0), (1, 0), (0, 1))]
    assert colors == [LIGHT.erased, LIGHT.accent, LIGHT.modified]
    qtbot.mouseClick(view.heat_map, Qt.MouseButton.LeftButton, pos=QPoint(view.heat_map.width() - 3, 3))
    assert view.table.currentIndex().data() == "2.0"


def test_the_far_end_of_a_long_constant_can_be_reached(show):
    view = show(blob(np.arange(120_000, dtype=np.float32)))
    view.picker.index_boxes[0].setValue(119_998)
    assert cells(view) == [[119_998], [119_999]]


def test_saving(show, qtbot, tmp_path, monkeypatch):
    view = show(blob(DATA))
    for path, message in (
        (tmp_path / "data.npy", "Saved."),
        (tmp_path / "missing" / "data.npy", "Not saved: cannot"),
    ):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, path=path: (str(path), ""))
        qtbot.mouseClick(view.save_button, Qt.MouseButton.LeftButton)
        qtbot.waitUntil(lambda: view.settled)
        assert view.message.text().startswith(message)
    np.testing.assert_array_equal(np.load(tmp_path / "data.npy"), DATA, strict=True)


def test_unfinished_decoding_is_dropped_for_the_next_op(show, panel):
    view = show(blob(np.zeros(500_000, np.float32)), wait=False)
    assert not panel.settled
    assert view.message.text() == "Reading 500,000 elements…"
    assert cells(show(blob(DATA))) == DATA[0].tolist()


@pytest.mark.parametrize(
    ("attribute", "message", "has_table"),
    [
        ("dense<0.5> : tensor<99999999999x99999999999xf32>", "every element is 0.5", False),
        ("sparse<[[1, 1]], [2]> : tensor<99999999999x99999999999xi8>", "sparse, with 1 stored", True),
        ("dense_resource<__elided__> : tensor<4xf32>", "elided", False),
        ("dense<[1, 2]> : tensor<3xi8>", "Can't read this constant: the data has 2 elements", False),
        ("dense<> : tensor<0xi8>", "no elements", False),
        ('dense<"<b>x</b>"> : tensor<!t.string>', '"<b>x</b>"', False),
        ('dense<["a", "b"]> : tensor<2x!t.string>', "2 !t.string", True),
        ("dense<[(3.0, 4.0), (0.0, 1.0)]> : tensor<2xcomplex<f32>>", "magnitudes", True),
        ("dense<[0x7FC0, 0x7FC0]> : tensor<2xbf16>", "2 bf16", True),
        (f"dense<[{2**1100}, 1]> : tensor<2xi2000>", "2 i2000", True),
    ],
    ids=lambda each: str(each)[:24],
)
def test_unusual_constants(show, attribute, message, has_table):
    view = show(f"data = {attribute}")
    assert message in view.message.text()
    assert view.table.isVisible() == has_table
    assert {label.textFormat() for label in view.findChildren(QLabel)} == {Qt.TextFormat.PlainText}


def test_an_op_with_several_constants_offers_each(show, qtbot):
    view = show("a = dense<[1, 2]> : tensor<2xi8>, b = array<f32: 3.0, 4.0>")
    qtbot.keyClick(view.names, Qt.Key.Key_Down)
    qtbot.waitUntil(lambda: view.settled)
    assert cells(view) == [[3.0], [4.0]]


def test_a_step_shows_its_layouts_with_or_without_a_selection(panel, qtbot):
    def titles(span, op):
        panel.show_op(trace, span, op, DARK)
        qtbot.waitUntil(lambda: panel.settled)
        return [drawing.title for drawing in panel.drawings]

    recipe = Recipe(patterns=("tensor.fold_into_pack_and_unpack",))
    trace = record(open_paths([str(SAMPLES / "pack.mlir")]).traces[0], recipe)
    step = next(step for step in trace.steps if step.kind == "pattern")
    span = step.number - 1, step.number
    assert titles(span, 0) == ["Layout in this step"]
    assert step.root in step.changes.erased
    assert titles(span, step.root) == ["Layout in this step", "Dimensions", "Chain", "Sizes"]
    assert titles((0, 0), 0) == [] and panel.is_empty
