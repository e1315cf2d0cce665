import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QMessageBox, QPushButton, QWidget

from irviz.drawing.theme import DARK
from irviz.drawing.view import View
from irviz.export import limits
from irviz.export.figures import Figure
from irviz.gui.dialogs import export_form
from irviz.gui.dialogs.export import ExportDialog
from irviz.gui.dialogs.export_form import Selection
from tests.export.helpers import concat_trace, read, step_figures, svg_texts, write


@pytest.fixture
def window(qtbot):
    window = QWidget()
    window.resize(300, 200)
    window.setStyleSheet("background: #123456")
    qtbot.addWidget(window)
    yield window
    QGuiApplication.clipboard().clear()


@pytest.fixture
def dialog(qtbot, window):
    trace = concat_trace()
    [change] = step_figures(trace, [1], View())
    dialog = ExportDialog(change, Selection(trace.step(1).root), window)
    dialog.open()
    yield dialog
    qtbot.waitUntil(lambda: not dialog.runner.busy)


@pytest.fixture
def choose(qtbot, dialog):
    def choose(**choices):
        for name, value in choices.items():
            box = getattr(dialog.form, name)
            assert box.findData(value) >= 0
            box.setCurrentIndex(box.findData(value))
        qtbot.waitUntil(lambda: not dialog.runner.busy)

    return choose


def offered(box):
    return [box.itemData(index) for index in range(box.count())]


def save_as(dialog, qtbot, path):
    [save] = [each for each in dialog.findChildren(QPushButton) if each.text() == "&Save…"]
    qtbot.mouseClick(save, Qt.MouseButton.LeftButton)
    chooser = dialog.findChildren(QFileDialog)[-1]
    chooser.fileSelected.emit(str(path))
    chooser.close()
    qtbot.waitUntil(lambda: not dialog.runner.busy)


def test_the_preview_follows_the_choices(dialog, choose):
    choose(theme="dark")
    assert dialog.preview.picture.image.pixelColor(0, 0).name() == DARK.background
    dialog.form.transparent.click()
    choose()
    assert dialog.preview.picture.image.pixelColor(0, 0).alpha() == 0
    choose(format="dot")
    assert dialog.preview.currentWidget().toPlainText().startswith("digraph")


def test_every_offer_can_be_previewed(dialog, choose):
    assert len(offered(dialog.form.subject)) == 7
    for subject in offered(dialog.form.subject):
        choose(subject=subject)
        for format in offered(dialog.form.format):
            choose(format=format)
            assert dialog.status.text().endswith(("pixels", "Graphviz")), (subject, format)
            assert format == "dot" or not dialog.preview.picture.image.isNull()


def test_a_gif_with_the_ir_is_in_the_view_that_was_chosen(dialog, choose):
    choose(subject="steps", format="gif")
    assert dialog.form.choice().request.view is None  # an animation is in context anyway
    dialog.form.ir.click()
    choose()
    assert dialog.form.choice().request.view_kind == dialog.form.view.currentData() == "context"


def test_a_plain_file_offers_only_what_it_has(qtbot):
    dialog = ExportDialog(Figure(read("func.func @f() { return }"), 0, 0, View()))
    qtbot.addWidget(dialog)
    qtbot.waitUntil(lambda: not dialog.runner.busy)
    assert offered(dialog.form.subject) == ["graph"]


def test_saving_writes_what_the_command_line_would(dialog, qtbot, tmp_path):
    with qtbot.waitSignal(dialog.exported) as said:
        save_as(dialog, qtbot, tmp_path / "a.svg")
    [expected] = write(step_figures(concat_trace(), [1], View(cropped=True)), tmp_path / "b.svg")
    assert (tmp_path / "a.svg").read_bytes() == expected.read_bytes()
    assert said.args == [f"Saved {tmp_path / 'a.svg'}"]
    assert not dialog.isVisible()


@pytest.mark.parametrize(("answer", "files"), [("No", 1), ("Yes", 4)])
def test_numbered_files_are_replaced_only_with_consent(
    dialog, choose, qtbot, tmp_path, monkeypatch, answer, files
):
    (tmp_path / "a-2.svg").write_text("old")
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton[answer])
    choose(subject="steps")
    assert not dialog.copy_button.isEnabled()
    save_as(dialog, qtbot, tmp_path / "a.svg")
    assert len(list(tmp_path.iterdir())) == files
    assert ((tmp_path / "a-2.svg").read_text() == "old") == (answer == "No")


def test_the_whole_window(dialog, choose, qtbot, tmp_path):
    choose(subject="window")
    save_as(dialog, qtbot, tmp_path / "a.png")
    image = Image.open(tmp_path / "a.png").convert("RGB")
    assert (image.size, image.getpixel((590, 390))) == ((600, 400), (0x12, 0x34, 0x56))


def test_copying_offers_both_pixels_and_svg(dialog, qtbot):
    with qtbot.waitSignal(dialog.exported):
        qtbot.mouseClick(dialog.copy_button, Qt.MouseButton.LeftButton)
    clipboard = QGuiApplication.clipboard()
    assert clipboard.image().width() > 500
    assert "Before" in svg_texts(bytes(clipboard.mimeData().data("image/svg+xml")))


def test_a_failure_is_shown_as_plain_text_and_the_dialog_stays(dialog, qtbot, tmp_path):
    (tmp_path / "<b>file").touch()
    save_as(dialog, qtbot, tmp_path / "<b>file" / "a.svg")
    assert "<b>file" in dialog.status.text() and "cannot write" in dialog.status.text()
    assert dialog.status.textFormat() == Qt.TextFormat.PlainText
    assert dialog.isVisible()


def test_too_large_a_scale_is_explained_before_saving(dialog, choose):
    dialog.form.scale.setValue(32)
    choose(format="png")
    assert "Use a scale of at most" in dialog.status.text()


@pytest.mark.parametrize(("short", "shown", "steps"), [(20, (1, 3), [2, 3]), (2, (0, 1), [1, 2, 3])])
def test_a_range_starts_out_as_the_steps_on_screen(qtbot, monkeypatch, short, shown, steps):
    monkeypatch.setattr(export_form, "SHORT_TRACE", short)
    form = export_form.ExportForm(Figure(concat_trace(), *shown, View()), Selection(), has_window=False)
    qtbot.addWidget(form)
    form.subject.setCurrentIndex(form.subject.findData("steps"))
    assert list(form.choice().steps) == steps


def test_many_steps_come_with_a_caution(dialog, choose, monkeypatch):
    monkeypatch.setattr(limits, "MANY_STEPS", 1)
    assert "minutes" not in dialog.status.text()
    choose(subject="steps", format="html")
    assert "steps can take minutes to draw" in dialog.status.text()
