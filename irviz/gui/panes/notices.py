"""The session's notices, as strips above the graph."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QWidget

from irviz.gui import plain
from irviz.gui.state.session import Notice, Session
from irviz.gui.widgets import USUAL, button, column, row, tool_button
from irviz.text.wording import elide

LONGEST = 320
"""Characters. The Problems pane has the whole of a long message."""


class Notices(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._strips: list[QFrame] = []
        self._column = column()
        self.setLayout(self._column)
        session.notices_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        for strip in self._strips:
            strip.hide()
            strip.deleteLater()
        self._strips = [self._strip(topic, notice) for topic, notice in self._session.notices.items()]
        for strip in self._strips:
            self._column.addWidget(strip)

    def _strip(self, topic: str, notice: Notice) -> QFrame:
        strip = QFrame()
        strip.setObjectName("notice")
        strip.setProperty("severity", notice.severity)
        # What the user is asked to agree to is never cut short.
        shown = notice.text if topic == "consent" else elide(" ".join(notice.text.split()), LONGEST)
        text = plain.label(shown, wrap=True)
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        text.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        text.setMinimumWidth(120)
        buttons = [button(plain.title(title), run) for title, run in notice.buttons]
        close = tool_button("Dismiss", "close")
        close.clicked.connect(lambda: self._session.notify(topic, None))
        strip.setLayout(row((text, 1), *buttons, close, margins=(10, 4, 4, 4), spacing=USUAL))
        return strip
