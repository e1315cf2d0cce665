"""The window as a desktop program: tabs, menus, settings, and starting and ending."""

import configparser
import os
import shlex
import subprocess
import sys
import weakref
from collections import Counter

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication, QImage, QTextDocumentFragment
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QMenu, QWidget

from irviz.drawing.theme import DARK
from irviz.gui import desktop, event_loop
from irviz.gui.dialogs.help import ShortcutSheet
from irviz.gui.event_loop import UnexpectedError
from irviz.gui.state import settings
from irviz.gui.state.samples import samples
from irviz.gui.window import MainWindow
from tests.gui.driving import FOLDING, click_button, press, run_command, settle, type_text
from tests.support import ROOT, SAMPLES, irviz

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="about Linux desktops")


def test_the_welcome_page_lists_the_samples_and_opens_one_by_keyboard(window, qtbot):
    listed = dict(samples())
    assert listed[SAMPLES / "concat.mlir"].startswith("Watch nested concats")
    assert set(listed) == set(SAMPLES.glob("*.mlir"))
    press("Right", "Return")
    settle(qtbot, window)
    assert window.tab.session.document.path == list(listed)[1]
    assert window.tabs.count() == 1


def test_each_sample_has_a_thumbnail_for_each_theme(qapp):
    paths = {sample.thumbnail(theme) for sample in samples() for theme in ("light", "dark")}
    assert paths == set((ROOT / "resources" / "thumbnails").iterdir())
    assert len({path.read_bytes() for path in paths}) == len(paths)
    assert not any(QImage(path).isNull() for path in paths)


def test_the_welcome_page_has_a_place_to_start(window, qtbot):
    click_button(window, "Start with a sample")
    settle(qtbot, window)
    press("Right")
    assert (window.tab.session.document.path.name, window.tab.session.step) == ("concat.mlir", 1)


def test_pasted_text_and_dropped_files_get_tabs(window, qtbot):
    QGuiApplication.clipboard().setText(f"```mlir\n{FOLDING}```")
    run_command(window, "Paste IR as a new tab")
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(SAMPLES / "concat.mlir"))])
    nothing = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    for _ in range(2):
        window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, *nothing))
        settle(qtbot, window)
    assert [window.tabs.tabText(index) for index in range(window.tabs.count())] == ["<pasted>", "concat.mlir"]
    press("Ctrl+Tab")
    settle(qtbot, window)
    press("Right")
    assert [tab.session.step for tab in window.open_tabs] == [1, 0]


def test_no_two_commands_share_a_key_and_the_sheet_has_them_all(window):
    commands = window.commands.all
    keys = Counter(key.toString() for each in commands for key in each.action.shortcuts())
    assert [key for key, count in keys.items() if count > 1 or not key] == []
    press("F1")
    sheet = window.findChild(ShortcutSheet).text.toPlainText()
    assert all(each.declared.title.rstrip("…") in sheet for each in commands if each.declared.keys)


def test_the_palette_runs_a_command(open_tab):
    tab = open_tab("concat")
    press("Ctrl+Shift+P")
    type_text("last st")
    press("Return")
    assert tab.session.step == 4


def test_a_context_menu_offers_what_can_be_done_to_the_op(open_tab, window):
    tab = open_tab("concat", step=1)
    tab.graph.context_menu_requested.emit(tab.session.selection, QPoint(300, 300))
    menu = QApplication.activePopupWidget()
    assert isinstance(menu, QMenu)
    titles = [action.text() for action in menu.actions()]
    menu.close()
    assert "Highlight its users" in titles
    assert "Follow the call" not in titles


def test_the_theme_layout_and_recent_files_are_remembered(open_tab, window, qtbot):
    tab = open_tab("concat")
    run_command(window, "Dark")
    assert tab.graph.view.theme == DARK
    assert tab.editing.unsaved is None
    press("Ctrl+I")
    window.close()
    assert settings.load().recent == [str(SAMPLES / "concat.mlir")]
    again = MainWindow()
    qtbot.addWidget(again)
    again.show()
    again.open_paths([str(SAMPLES / "concat.mlir")])
    settle(qtbot, again)
    assert again.theme == DARK
    assert again.tab.inspector_dock.isHidden()
    run_command(again, "Reset the layout")
    assert again.tab.inspector_dock.isVisible()


def test_it_fits_a_small_screen_and_every_control_has_a_name(open_tab, window):
    tab = open_tab("concat", module=2)
    assert window.minimumSizeHint().width() <= 1366
    assert window.minimumSizeHint().height() <= 700
    assert tab.graph.width() > 700
    assert tab.graph.height() > 350
    controls = [each for each in tab.findChildren(QWidget) if each.focusPolicy() & Qt.FocusPolicy.TabFocus]
    shown = [each for each in controls if each.isVisible() and not each.focusProxy()]
    assert len(shown) > 10
    assert [
        w for w in shown if not (w.accessibleName() or (isinstance(w, QAbstractButton) and w.text()))
    ] == []


def test_markup_in_the_input_stays_text(open_tab, window, qtbot, tmp_path):
    markup = "<img src=x><b>&amp;"
    path = tmp_path / f"{markup}.mlir"
    path.write_text(
        f'func.func @"{markup}"() {{\n  "test.{markup}"() {{a = "{markup}"}} : () -> ()\n  return\n}}'
    )
    tab = open_tab(path)
    tab.session.select(next(op.id for op in tab.session.ir.walk() if op.dialect == "test"))
    settle(qtbot, window)
    assert tab.inspector.op_text.toPlainText().count(markup) == 2
    assert QTextDocumentFragment.fromHtml(window.tabs.tabToolTip(0)).toPlainText() == str(path)
    assert window.tabs.tabText(0) == path.name.replace("&", "&&")
    assert all(
        each.textFormat() == Qt.TextFormat.PlainText for each in tab.findChildren(QLabel) if each.text()
    )


def test_an_unexpected_error_shows_one_dialog_with_details_to_copy(open_tab, window, capsys):
    tab = open_tab("concat")
    for _ in range(2):
        event_loop.report(window, KeyError("planted"))
    (dialog,) = window.findChildren(UnexpectedError)
    dialog.copy_button.click()
    assert "KeyError: 'planted'" in QGuiApplication.clipboard().text()
    tab.player.next()
    assert tab.session.step == 1


def test_an_unexpected_error_names_a_saved_trace_that_may_be_its_cause(open_tab, window, capsys):
    path = ROOT / "tests/store/format-2/loops.irtrace.gz"
    open_tab(path)
    event_loop.report(window, KeyError("planted"))
    (dialog,) = window.findChildren(UnexpectedError)
    sentence = dialog.findChild(QLabel).text()
    assert str(path) in sentence and "is damaged, or irviz has a bug" in sentence
    assert "KeyError: 'planted'" in capsys.readouterr().err


@linux_only
def test_the_desktop_entry_starts_this_installation(qapp, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    entry = configparser.RawConfigParser()
    entry.read(desktop.install_entry())
    *command, files = shlex.split(entry["Desktop Entry"]["Exec"])
    assert files == "%F"
    assert subprocess.run([*command, "--version"], capture_output=True, text=True).stdout.startswith("irviz")
    assert not QImage(entry["Desktop Entry"]["Icon"]).isNull()


def without_display(**variables):
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return {name: value for name, value in os.environ.items() if name not in unset} | variables


@linux_only
@pytest.mark.parametrize(
    ("variable", "cause"),
    [(None, "no display"), ("DISPLAY", "does not answer"), ("WAYLAND_DISPLAY", "cannot open the window")],
)
def test_without_a_display_the_commands_that_work_are_named(tmp_path, variable, cause):
    variables = {variable: str(tmp_path / "nothing-here")} if variable else {}
    done = irviz(SAMPLES / "concat.mlir", env=without_display(**variables))
    assert done.returncode == 1
    assert cause in done.stderr
    assert "irviz steps FILE" in done.stderr


def test_a_screenshot_needs_no_display(tmp_path):
    picture = tmp_path / "window.png"
    arguments = "--step", 1, "--theme", "dark", "--screenshot", picture
    done = irviz(SAMPLES / "concat.mlir", *arguments, env=without_display())
    assert (done.returncode, done.stderr) == (0, "")
    image = QImage(str(picture))
    assert image.width() == 1366
    assert image.pixelColor(100, 600).name() == DARK.surface


def test_old_recordings_are_freed(open_tab, window, qtbot):
    tab = open_tab(FOLDING, step=1)
    first = weakref.ref(tab.session.trace)
    for _ in range(2):  # the run before the present one is kept, to compare with
        press("Ctrl+R")
        settle(qtbot, window)
    qtbot.waitUntil(lambda: first() is None)


def test_an_open_menu_shows_what_is_possible_and_its_keys_work_once_they_are(open_tab, window, qtbot):
    tab, menu = open_tab("concat"), window.commands.menus["Step"]
    menu.popup(window.pos())
    enabled = {action.text(): action.isEnabled() for action in menu.actions()}
    assert enabled["Compare the whole pass"] and not enabled["Compare with the input"]
    menu.close()
    assert not window.commands.with_icon("previous").isEnabled()
    tab.session.go_to(2)
    assert window.commands.with_icon("previous").isEnabled()
    press("Shift+W")
    qtbot.waitUntil(lambda: tab.session.span == (0, 2))


def test_with_no_file_open_the_keys_of_a_tab_are_left_to_the_page(open_tab, window, tmp_path):
    open_tab(tmp_path / "missing.mlir")
    message = window.tabs.currentWidget().message
    message.setSelection(0, len(message.text()))
    message.setFocus()
    press("Ctrl+C")
    assert "missing.mlir" in QGuiApplication.clipboard().text()


def test_tabs_of_one_name_show_their_folders(open_tab, window, tmp_path):
    for name in ("ro/r.mlir", "rw/r.mlir", "rw/s.mlir"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("module {}")
        open_tab(tmp_path / name)
    assert list(map(window.tabs.tabText, range(3))) == ["ro/r.mlir", "rw/r.mlir", "s.mlir"]
    window.close_tab(0)
    assert window.tabs.tabText(0) == "r.mlir"
