"""What the dialogs with fields have in common."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QHBoxLayout, QLabel, QLineEdit, QPushButton

from irviz.gui.widgets import USUAL, named, row


class StatusLabel(QLabel):
    """What a dialog is for, what it is doing, or why that failed."""

    def __init__(self, text: str = "") -> None:
        super().__init__(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.say(text)

    def say(self, text: str, role: str = "muted") -> None:
        self.setText(text)
        self.setObjectName(role)
        self.style().polish(self)  # Qt looks up a role only then


def path_row(field: QLineEdit, name: str, ask: Callable[[], str], title: str = "Browse…") -> QHBoxLayout:
    """The field, and a button that fills it with what `ask` returns, unless that is empty."""
    browse = QPushButton(title, autoDefault=False)
    browse.clicked.connect(lambda: field.setText(ask() or field.text()))
    return row(named(field, name), browse, spacing=USUAL)


def dialog_buttons(dialog: QDialog, title: str, on_accept: Callable[[], object]) -> QDialogButtonBox:
    """Cancel, and a default button with this title."""
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
    buttons.addButton(title, QDialogButtonBox.ButtonRole.AcceptRole).setDefault(True)
    buttons.accepted.connect(on_accept)
    buttons.rejected.connect(dialog.reject)
    return buttons
