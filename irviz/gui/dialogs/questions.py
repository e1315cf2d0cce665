"""The standard dialogs, made to show users' text as text."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox, QWidget

from irviz.gui.state import settings

INPUTS = "MLIR, logs and traces (*.mlir *.mlirbc *.irtrace *.log *.txt *.gz);;All files (*)"


def ask_for_files(parent: QWidget, title: str, kinds: str = "") -> list[str]:
    return QFileDialog.getOpenFileNames(parent, title, _latest_folder(), kinds)[0]


def ask_for_file(parent: QWidget, title: str, kinds: str = "") -> str:
    return next(iter(ask_for_files(parent, title, kinds)), "")


def ask_for_pair(parent: QWidget) -> list[str]:
    """A before and an after, or nothing if the user cancels."""
    paths = ask_for_files(parent, "Open the before", INPUTS)
    if len(paths) == 1:
        paths += ask_for_files(parent, "Open the after", INPUTS)
    return paths[:2] if paths[1:] else []


def ask_for_folder(parent: QWidget, title: str) -> str:
    return QFileDialog.getExistingDirectory(parent, title, _latest_folder())


def ask_where_to_save(parent: QWidget, title: str, suggested: Path, kinds: str) -> Path | None:
    chosen = QFileDialog.getSaveFileName(parent, title, str(suggested), kinds)[0]
    return Path(chosen) if chosen else None


def ask_number(parent: QWidget, title: str, value: int, most: int) -> int | None:
    number, accepted = QInputDialog.getInt(parent, title, f"{title} (0 to {most:,}):", value, 0, most)
    return number if accepted else None


def ask_text(parent: QWidget, title: str, question: str, text: str = "") -> str:
    """Empty if the user cancels. The question is irviz's own, never the user's text."""
    answer, accepted = QInputDialog.getText(parent, title, question, text=text)
    return answer.strip() if accepted else ""


def choose(parent: QWidget, question: str, answers: Sequence[str]) -> str | None:
    """One of the answers, of which the first is the default, or None for Cancel."""
    box = _message_box(parent, question, QMessageBox.Icon.Question)
    buttons = [box.addButton(answer, QMessageBox.ButtonRole.AcceptRole) for answer in answers]
    box.addButton(QMessageBox.StandardButton.Cancel)
    box.setDefaultButton(buttons[0])
    box.exec()
    box.deleteLater()
    return next(
        (a for a, button in zip(answers, buttons, strict=True) if button is box.clickedButton()), None
    )


def tell(parent: QWidget, *paragraphs: str) -> None:
    box = _message_box(parent, "\n\n".join(paragraphs), QMessageBox.Icon.Information)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()


def _message_box(parent: QWidget, text: str, icon: QMessageBox.Icon) -> QMessageBox:
    box = QMessageBox(icon, "irviz", "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    return box


def _latest_folder() -> str:
    recent = settings.load().recent
    return str(Path(recent[0]).parent) if recent else ""
