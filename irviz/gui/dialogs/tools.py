"""Adding the user's own `*-opt`, with the arguments it always needs."""

import os
import shlex
from contextlib import suppress

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QWidget,
)

from irviz.analysis.sources.trees import checked_folder
from irviz.engines.external import programs, settings
from irviz.engines.external.settings import Tool
from irviz.errors import IrvizError
from irviz.gui.dialogs.parts import StatusLabel, dialog_buttons, path_row
from irviz.gui.dialogs.questions import ask_for_file
from irviz.gui.jobs import JobRunner

INTRODUCTION = "Any *-opt will do. For a compiler of another kind, use File ▸ Record a command."


class ToolDialog(QDialog):
    chosen = Signal(object)
    """A Tool that works and is now remembered; the embedded compiler's after one was forgotten."""

    def __init__(self, parent: QWidget, present: Tool) -> None:
        super().__init__(parent)
        self.setWindowTitle("Your own compiler")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(620)
        with suppress(IrvizError):
            if known := settings.recall(present.command):
                present = present._replace(sources=known.sources) if present.arguments else known
        self.command = QLineEdit(present.command, placeholderText="foo-opt, or its path")
        self.arguments = QLineEdit(shlex.join(present.arguments), placeholderText="Added to every run")
        self.llvm = QLineEdit(
            present.llvm, placeholderText="Where the tool's LLVM and its programs are, if not beside it"
        )
        self.sources = QLineEdit(
            os.pathsep.join(present.sources),
            placeholderText=f"Where its patterns are, with {os.pathsep} between folders",
        )
        self.status = StatusLabel(INTRODUCTION)
        buttons = dialog_buttons(self, "Remember and use", self._check)
        forget = buttons.addButton("Forget", QDialogButtonBox.ButtonRole.ResetRole)
        forget.setAutoDefault(False)
        forget.clicked.connect(self._forget)
        form = QFormLayout(self)
        form.addRow(
            "Program", path_row(self.command, "Program", lambda: ask_for_file(self, "Choose the tool"))
        )
        form.addRow("Arguments", self.arguments)
        form.addRow("LLVM folder", self.llvm)
        form.addRow("Source trees", self.sources)
        form.addRow(self.status)
        form.addRow(buttons)
        self._checker = JobRunner(self)
        self._checker.failed.connect(self._complain)
        self.finished.connect(self._checker.abandon)

    def _check(self) -> None:
        try:
            arguments = tuple(shlex.split(self.arguments.text()))
        except ValueError as error:
            self.status.setText(f"The arguments cannot be split: {str(error).lower()}.")
            return
        folders = filter(None, map(str.strip, self.sources.text().split(os.pathsep)))
        try:
            sources = tuple(map(checked_folder, folders))
        except IrvizError as error:
            self._complain(error)
            return
        tool = Tool(self.command.text().strip(), arguments, self.llvm.text().strip(), sources)
        self.status.setText(f"Checking {tool.command}…" if tool.command else "Name the program first.")
        if tool.command:
            self._checker.start(lambda job: settings.remember(programs.locate(tool, job).tool), self._finish)

    def _forget(self) -> None:
        try:
            settings.forget(self.command.text().strip())
        except IrvizError as error:
            self._complain(error)
        else:
            self._finish(Tool(""))

    def _finish(self, tool: Tool) -> None:
        self.chosen.emit(tool)
        self.accept()

    def _complain(self, error: IrvizError) -> None:
        self.status.setText(error.with_file)
        self.adjustSize()
