"""The dialog for a bug in irviz itself."""

import platform
import traceback

import PySide6
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QPlainTextEdit, QVBoxLayout, QWidget

from irviz.gui import plain, style
from irviz.version import __version__


def details_of(error: BaseException) -> str:
    versions = f"irviz {__version__}, Python {platform.python_version()}, PySide6 {PySide6.__version__}"
    return f"{versions}, {platform.platform()}\n\n{''.join(traceback.format_exception(error))}"


class UnexpectedError(QDialog):
    def __init__(self, parent: QWidget, details: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("irviz: unexpected error")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(720, 380)
        text = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        text.setPlainText(plain.clipped(details, 20_000))
        text.setFont(style.code_font())
        text.setAccessibleName("Details")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        self.copy_button = buttons.addButton("Copy the details", QDialogButtonBox.ButtonRole.ActionRole)
        self.copy_button.clicked.connect(lambda: QGuiApplication.clipboard().setText(details))
        sentence = "Something went wrong inside irviz. Your files and edits are safe, and you can carry on."
        column = QVBoxLayout(self)
        column.addWidget(plain.label(sentence, wrap=True))
        column.addWidget(text)
        column.addWidget(buttons)
