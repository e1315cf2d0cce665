"""The panes under the graph, which fold down to their tabs to give it the room."""

from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QStackedWidget, QTabWidget

from irviz.gui import style
from irviz.gui.widgets import tool_button


class LowerPanes(QTabWidget):
    """It is folded whenever it is low, so dragging the divider folds it, and Qt's saved state keeps that."""

    room_wanted = Signal(bool)
    """True to be made tall, False to be made as low as its tabs."""

    def __init__(self) -> None:
        super().__init__(documentMode=True)
        self.tabBar().setAccessibleName("Lower panes")
        self.tabBarClicked.connect(
            lambda index: self.toggle() if index == self.currentIndex() else self.unfold()
        )
        self._button = tool_button("Fold or unfold the lower panes", "down", key="Ctrl+J")
        self._button.clicked.connect(self.toggle)
        self.setCornerWidget(self._button)

    @property
    def folded(self) -> bool:
        return not self.isVisibleTo(self.window()) or self.height() < 2 * self.minimumSizeHint().height()

    def toggle(self) -> None:
        self.room_wanted.emit(self.folded)

    def unfold(self) -> None:
        if self.folded:
            self.room_wanted.emit(True)

    def minimumSizeHint(self) -> QSize:
        return QSize(super().minimumSizeHint().width(), self.tabBar().sizeHint().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        folded, bar = self.height() < 2 * self.minimumSizeHint().height(), self.tabBar()
        if folded != bar.property("folded"):
            self._button.setIcon(style.icon("up" if folded else "down"))
            bar.setProperty("folded", folded)
            bar.style().polish(bar)
            # Hidden panes are neither painted nor reached with the Tab key.
            self.findChildren(QStackedWidget)[0].setHidden(folded)
