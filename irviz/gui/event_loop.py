"""Running the window: unexpected errors, signals, the screenshot, and ending its jobs and child processes."""

import os
import platform
import signal
import sys
import traceback
from pathlib import Path
from types import TracebackType

import PySide6
from PySide6.QtCore import QBuffer, Qt, QTimer
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QDialogButtonBox,
    QMessageBox,
    QPlainTextEdit,
    QWidget,
)

from irviz.engines.builder_process import end_children
from irviz.engines.embedded import client
from irviz.errors import IrvizError, explained
from irviz.files import replacing
from irviz.gui import plain, style
from irviz.gui.dialogs import questions
from irviz.gui.jobs import wait_for_jobs
from irviz.gui.panes.welcome import OpeningPage
from irviz.gui.state.opening import Start
from irviz.gui.widgets import USUAL, column, named
from irviz.gui.window import MainWindow
from irviz.progress import on_termination
from irviz.store.database import keep_unfinished_recordings, open_saved_traces
from irviz.text.wording import elide
from irviz.version import __version__

SCREENSHOT_SIZE = (1366, 768)
SETTLED_CHECKS = 4
CHECK_MS = 40
EXIT_SECONDS = 3.0
SWITCH_SECONDS = 0.0002
"""How long the GUI thread waits for the GIL while a job computes. Qt makes it give the GIL up 300 to 600
times for a key press, so Python's default of 5 ms would allow seconds."""


def run_window(
    application: QApplication, inputs: list[str], start: Start, theme: str | None, screenshot: str | None
) -> int:
    application.setApplicationName("irviz")
    application.setDesktopFileName("irviz")
    sys.setswitchinterval(SWITCH_SECONDS)

    def end(status: int) -> None:
        keep_unfinished_recordings()
        # Before the event loop runs, `exit` does nothing.
        QTimer.singleShot(0, lambda: application.exit(status))

    on_termination(end)
    signal.signal(signal.SIGINT, lambda received, _: end(128 + received))
    window = MainWindow(theme, remembers=screenshot is None)
    for paths in [inputs] if len(inputs) == 2 else [[each] for each in inputs]:
        window.open_paths(paths, start)
    status = 1
    try:
        if screenshot:
            status = _take_screenshot(application, window, screenshot)
        else:
            sys.excepthook = lambda _, error, __: report(window, error)
            window.show()
            status = application.exec()
        return status
    finally:
        sys.excepthook = sys.__excepthook__
        window.shut_down()
        window.hide()
        all_ended = wait_for_jobs(EXIT_SECONDS)
        client.shut_down()
        end_children()
        if not all_ended:  # as when reading a pipe that stays open; Python would wait for it for ever
            os._exit(status)


def report(window: MainWindow, error: BaseException) -> None:
    """Tell the user of an exception that no one caught, and carry on."""
    for tab in window.open_tabs:
        tab.editing.keep_draft()
    # An error in painting comes again with every frame, so one that is on show is not shown again.
    if expected := explained(error):
        if not any(box.text() == str(expected) for box in window.findChildren(QMessageBox)):
            questions.tell(window, str(expected))
    elif not window.findChildren(UnexpectedError):
        details = _details_of(error)
        print(details, file=sys.stderr)
        dialog = UnexpectedError(window, details)
        QTimer.singleShot(0, dialog, dialog.show)


def _take_screenshot(application: QApplication, window: MainWindow, path: str) -> int:
    calm = 0
    failures: list[BaseException] = []

    def fail(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        failures.append(error)
        application.exit(1)

    def check() -> None:
        nonlocal calm
        calm = calm + 1 if window.settled else 0
        if calm == SETTLED_CHECKS:
            picture = QBuffer()  # writing a file, Qt would not say why it failed
            if not window.grab().save(picture, Path(path).suffix[1:] or "png"):
                raise IrvizError("a screenshot's name must end in .png or .jpg", path)
            with replacing(path) as scratch:
                scratch.write_bytes(picture.data().data())
            application.exit(_status(window))

    sys.excepthook = fail
    window.resize(*SCREENSHOT_SIZE)
    window.show()
    timer = QTimer(window, interval=CHECK_MS)
    timer.timeout.connect(check)
    timer.start()
    status = application.exec()
    if failures:
        raise failures[0]
    return status


def _status(window: MainWindow) -> int:
    """Say on standard error what the picture shows to have gone wrong."""
    page, messages = window.tabs.currentWidget(), []
    if isinstance(page, OpeningPage):
        messages.append(str(page.error))
    elif tab := window.tab:
        notices = [
            each
            for topic, each in tab.session.notices.items()
            if topic == "start" or each.severity == "error"
        ]
        messages += [str(IrvizError(notice.text, tab.session.document.name)) for notice in notices]
    for message in messages:
        print(message, file=sys.stderr)
    return 1 if messages else 0


def _details_of(error: BaseException) -> str:
    versions = f"irviz {__version__}, Python {platform.python_version()}, PySide6 {PySide6.__version__}"
    return f"{versions}, {platform.platform()}\n\n{''.join(traceback.format_exception(error))}"


class UnexpectedError(QDialog):
    def __init__(self, parent: QWidget, details: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("irviz: unexpected error")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(720, 380)
        text = named(QPlainTextEdit(readOnly=True, tabChangesFocus=True), "Details")
        text.setPlainText(elide(details, 20_000))
        text.setFont(style.code_font())
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        self.copy_button = buttons.addButton("Copy the details", QDialogButtonBox.ButtonRole.ActionRole)
        self.copy_button.clicked.connect(lambda: QGuiApplication.clipboard().setText(details))
        cause = "Something went wrong inside irviz."
        if saved := sorted(set(open_saved_traces())):
            cause = f"The saved trace {' or '.join(saved)} is damaged, or irviz has a bug."
        sentence = f"{cause} Your files and edits are safe, and you can carry on."
        self.setLayout(column(plain.label(sentence, wrap=True), text, buttons, margins=USUAL, spacing=USUAL))
