"""File ▸ Record a command. The dialog stays while the command runs, and if there is nothing to open."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QProgressBar,
    QSpinBox,
    QWidget,
)

from irviz.engines.command_recording import Command
from irviz.errors import IrvizError
from irviz.gui import plain, style
from irviz.gui.dialogs import questions
from irviz.gui.dialogs.parts import StatusLabel, dialog_buttons, path_row
from irviz.gui.jobs import JobRunner
from irviz.gui.printout import Printout
from irviz.gui.state.command_runs import run_for_window
from irviz.gui.widgets import USUAL, boxed, column, named
from irviz.inputs.command_launch import CommandRun, Launch, split_command
from irviz.text.brackets import split_top_level
from irviz.text.wording import elide

INTRODUCTION = (
    "Records every MLIR pipeline in the command and its children. There is no shell. "
    "Leading NAME=value words set variables, which the trace does not keep."
)
WIDTH = 720


class _CommandBox(QPlainTextEdit):
    """It wraps, since a compiler's command is long. Enter is left to the dialog."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            event.ignore()
        else:
            super().keyPressEvent(event)


class RecordDialog(QDialog):
    recorded = Signal(object)
    """A Run with at least one trace."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Record a command")
        self.setMinimumWidth(WIDTH)
        self.runner = JobRunner(self)
        self.command = _CommandBox(tabChangesFocus=True)
        self.command.setPlaceholderText("TRITON_ALWAYS_COMPILE=1 python kernel.py")
        self.command.setObjectName("field")
        self.command.setFont(style.code_font())
        self.command.setFixedHeight(4 * self.command.fontMetrics().lineSpacing() + 14)
        self.folder = QLineEdit(str(Path().absolute()))
        self.disabled = QLineEdit(placeholderText="Names of patterns, with commas between them")
        self.limit = QSpinBox(minimum=0, maximum=100_000_000, singleStep=100)
        self.limit.setSpecialValueText("None")
        self.limit.setToolTip(
            "After this many steps, a module's rewrites are refused and the command goes on"
        )
        self.verifies = QCheckBox("Verify every step, however much that slows the command")
        self.status = StatusLabel(INTRODUCTION)
        self.output = Printout("Output")
        self.output.setObjectName("field")
        self.output.hide()
        self._bar = named(QProgressBar(maximum=0, textVisible=False), "Recording")
        self._bar.hide()
        buttons = dialog_buttons(self, "Record", self._start)
        self._record = buttons.buttons()[0]
        self._fields = boxed(self._form())
        parts = self._fields, self.status, self._bar, (self.output, 1), buttons
        self.setLayout(column(*parts, margins=USUAL, spacing=USUAL))
        self.runner.changed.connect(self._show_progress)
        self.runner.failed.connect(lambda error: self._complain(error.message))
        self.runner.cancelled.connect(lambda: self._complain("the command was cancelled"))

    def ask(self) -> None:
        """The fields are as they were left."""
        self.show()
        self.activateWindow()
        self.command.setFocus()

    def reject(self) -> None:
        if self.runner.busy:
            self.runner.cancel()
        else:
            super().reject()

    def _form(self) -> QFormLayout:
        browse = partial(questions.ask_for_folder, self, "The command's working folder")
        form = QFormLayout()
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Command", self.command)
        form.addRow("Folder", path_row(self.folder, "Folder", browse))
        form.addRow("Disable", self.disabled)
        form.addRow("Step limit", self.limit)
        form.addRow("", self.verifies)
        return form

    def _start(self) -> None:
        self.output.hide()
        try:
            words, variables = split_command(self.command.toPlainText())
        except IrvizError as error:
            self._complain(error.message)
            return
        disabled = tuple(filter(None, (each.strip() for each in split_top_level(self.disabled.text()))))
        limit = self.limit.value() or None
        command = Command(words, disabled, max_steps=limit, verifies_all=self.verifies.isChecked())
        folder = self.folder.text().strip()
        if folder == "~" or folder.startswith("~/"):
            folder = str(Path(folder).expanduser())
        launch = Launch(command, str(Path(folder).absolute()), variables)
        self._say("Starting the command", "muted")
        self.runner.start(lambda job: run_for_window(launch, job), self._finish, message=self.status.text())

    def _show_progress(self) -> None:
        busy = self.runner.busy
        if busy:
            self.status.setText(elide(self.runner.message, 90))
        if busy == self._fields.isEnabled():
            self._fields.setEnabled(not busy)
            self._record.setEnabled(not busy)
            self._bar.setVisible(busy)
            (self if busy else self.command).setFocus()
            self._fit()

    def _finish(self, run: CommandRun) -> None:
        if run.traces:
            self._say(INTRODUCTION, "muted")
            self.accept()
            self.recorded.emit(run)
            return
        self.output.show()
        self.output.show_run(run)
        self._complain(run.problems[0].message)

    def _complain(self, message: str) -> None:
        self._say(plain.sentence(message), "failure")

    def _say(self, text: str, role: str) -> None:
        self.status.say(text, role)
        self._fit()

    def _fit(self) -> None:
        if layout := self.layout():
            layout.activate()
            self.resize(self.width(), layout.totalHeightForWidth(self.width()))
