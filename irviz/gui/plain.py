"""Showing the user's text as text. Left alone, Qt reads `<b>` as markup and `&` as a mnemonic."""

from html import escape

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QSizePolicy

from irviz.text.wording import elide


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """`role` names a rule of the style sheet, such as `muted`."""
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    widget.setObjectName(role)
    widget.setWordWrap(wrap)
    return widget


def tooltip(text: str) -> str:
    return text and f'<p style="white-space: pre-wrap">{escape(elide(text, 1500))}</p>'


def title(text: str) -> str:
    """For a menu item, a tab or a button."""
    return elide(text, 80).replace("&", "&&").replace("\t", " ")


def sentence(message: str) -> str:
    """One of irviz's own messages, which begin in lower case and have no full stop."""
    return message[:1].upper() + message[1:] + "." * (not message.endswith((".", "?")))


class ElidedLabel(QLabel):
    """One line that takes the room it is given. Changing it never makes the window lay itself out again."""

    def __init__(self, role: str = "") -> None:
        super().__init__()
        self.setObjectName(role)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.line = ""

    def show_line(self, line: str) -> None:
        self.line = line
        self.setToolTip(tooltip(line))
        self.setAccessibleDescription(line)
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(160, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        shown = self.fontMetrics().elidedText(self.line, Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, shown)
