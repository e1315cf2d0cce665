"""The page shown when no file is open, and the one shown while a file is being read."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import QPoint, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFont, QPainter, QPixmap
from PySide6.QtWidgets import (
    QFrame,
    QLabel,
    QListWidget,
    QProgressBar,
    QScrollArea,
    QStyle,
    QStyledItemDelegate,
    QVBoxLayout,
)

from irviz.drawing.theme import DARK, LIGHT
from irviz.errors import IrvizError
from irviz.gui import plain, style
from irviz.gui.choices import ChoiceList
from irviz.gui.state import autosave, settings
from irviz.gui.state.opening import Reader
from irviz.gui.state.samples import THUMBNAIL_SIZE, Sample, samples
from irviz.gui.widgets import USUAL, Index, boxed, button, column, named, row

PADDING = 10
SENTENCE_LINES = 4


class WelcomePage(QFrame):
    path_chosen = Signal(str)

    def __init__(
        self,
        open_files: Callable[[], object],
        record: Callable[[], object],
        show_manual: Callable[[], object],
    ) -> None:
        super().__init__()
        named(self, "Welcome", "page")
        logo, motto = QLabel(), plain.label("A time-travel debugger for MLIR rewrites", wrap=True)
        logo.setPixmap(style.application_icon().pixmap(64, 64))
        left = column(logo, plain.label("irviz", "title"), motto, spacing=USUAL)
        self.samples = SampleCards()
        self.samples.chosen.connect(self.path_chosen)
        for title, run, hint in (
            ("Start with a sample", self._start, "Then press → to see its first rewrite."),
            ("Open a file…", open_files, "Or drop or paste one: any MLIR, bytecode, a log or a trace."),
            ("Record a command…", record, "Triton, JAX, iree-compile or any MLIR tool."),
            ("Read the manual", show_manual, "It begins with a tour of the window."),
        ):
            start = button(title, run, role="primary" if run == self._start else "")
            start.setMinimumWidth(170)
            left.addSpacing(10)
            left.addWidget(start, 0, Qt.AlignmentFlag.AlignLeft)
            left.addWidget(plain.label(hint, "muted", wrap=True))
        recent = [path for path in map(Path, settings.load().recent) if path.exists()][:6]
        self._list(left, "Unsaved work, kept for you", [*autosave.kept(), *autosave.kept_recordings()])
        self._list(left, "Recent", recent)
        left.addStretch()
        scroller = named(QScrollArea(widgetResizable=True), "", "page")
        scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroller.setFixedWidth(300)
        scroller.setWidget(named(boxed(left), "", "page"))
        right = column(plain.label("Samples", "heading"), self.samples, spacing=12)
        self.setLayout(row(scroller, (right, 1), margins=(36, 20, 16, 0), spacing=12))
        self.setFocusProxy(self.samples)

    def _start(self) -> None:
        self.samples.choose(0)

    def _list(self, left: QVBoxLayout, title: str, paths: Sequence[Path]) -> None:
        if not paths:
            return
        choices = ChoiceList(title, two_lines=True)
        choices.show_rows([(path.name, str(path.parent)) for path in paths])
        choices.setFixedHeight(choices.row_height * len(paths) + 2)
        choices.setCursor(Qt.CursorShape.PointingHandCursor)
        choices.go_to(0)
        for signal in (choices.clicked, choices.activated):
            signal.connect(lambda index: self.path_chosen.emit(str(paths[index.row()])))
        left.addSpacing(14)
        left.addWidget(plain.label(title, "heading"))
        left.addWidget(choices)


class SampleCards(QListWidget):
    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        named(self, "Samples", "choices")
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setMovement(QListWidget.Movement.Static)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self._samples = samples()
        self.setItemDelegate(_CardPainter(self, self._samples))
        self.addItems([f"{each.path.name}: {each.sentence}" for each in self._samples])
        self.setCurrentRow(0)
        for signal in (self.clicked, self.activated):
            signal.connect(lambda index: self.choose(index.row()))

    def choose(self, row: int) -> None:
        self.chosen.emit(str(self._samples[row].path))


class _CardPainter(QStyledItemDelegate):
    def __init__(self, view: QListWidget, samples: Sequence[Sample]) -> None:
        super().__init__(view)
        self._samples = samples

    def sizeHint(self, option: Any, index: Index) -> QSize:
        text_height = (1 + SENTENCE_LINES) * option.fontMetrics.lineSpacing()
        return QSize(*THUMBNAIL_SIZE) + QSize(3 * PADDING, 3 * PADDING + text_height)

    def paint(self, painter: QPainter, option: Any, index: Index) -> None:
        sample, flags = self._samples[index.row()], QStyle.StateFlag
        theme = DARK if option.palette.text().color() == QColor(DARK.text) else LIGHT
        card = option.rect.adjusted(PADDING // 2, PADDING // 2, -PADDING // 2, -PADDING // 2)
        room = card.adjusted(PADDING, PADDING // 2, -PADDING, 0)
        picture = QPixmap(sample.thumbnail(theme.name))  # Qt caches it
        place = QRect(QPoint(), picture.size().scaled(*THUMBNAIL_SIZE, Qt.AspectRatioMode.KeepAspectRatio))
        place.moveCenter(QRect(room.topLeft(), QSize(*THUMBNAIL_SIZE)).center())
        is_lit = option.state & (flags.State_MouseOver | flags.State_HasFocus)
        painter.save()
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        painter.setPen(QColor(theme.accent if is_lit else style.rule(theme)))
        painter.setBrush(QColor(theme.surface))
        painter.drawRoundedRect(QRectF(card).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
        painter.drawPixmap(place, picture)
        room.adjust(0, THUMBNAIL_SIZE[1] + PADDING // 2, 0, 0)
        painter.setPen(QColor(theme.muted))
        below_name = room.adjusted(0, option.fontMetrics.lineSpacing() + 2, 0, 0)
        painter.drawText(below_name, Qt.TextFlag.TextWordWrap, sample.sentence)
        bold = QFont(option.font)
        bold.setBold(True)
        painter.setFont(bold)
        painter.setPen(QColor(theme.accent))
        painter.drawText(room, 0, sample.path.name)
        painter.restore()


class OpeningPage(QFrame):
    """Stands in for a tab until its input has been read, or says why it could not be."""

    closed = Signal()

    def __init__(self, read: Callable[[Reader], None]) -> None:
        super().__init__()
        self.setObjectName("page")
        self.reader = Reader(self)
        self.error: IrvizError | None = None
        self.message = plain.label(wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._bar = named(QProgressBar(maximum=0, textVisible=False), "Reading")
        self._bar.setFixedWidth(260)
        self._retry = button("Try again", lambda: read(self.reader))
        self._close = button("Cancel", self.closed.emit)
        buttons = row(None, self._retry, self._close, None, spacing=14)
        parts = (None, 2), self.message, row(None, self._bar, None), buttons, (None, 3)
        self.setLayout(column(*parts, margins=USUAL, spacing=14))
        self.reader.changed.connect(self._show_state)
        self.reader.failed.connect(self._note_error)
        read(self.reader)

    @property
    def busy(self) -> bool:
        return self.reader.busy

    def take_reader(self) -> Reader:
        """Hand the reader, and whatever it is still doing, to the tab that replaces this page."""
        self.reader.changed.disconnect(self._show_state)
        self.reader.failed.disconnect(self._note_error)
        reader, self.reader = self.reader, Reader(self)
        return reader

    def cancel(self) -> None:
        self.reader.abandon()

    def _note_error(self, error: IrvizError) -> None:
        self.error = error

    def _show_state(self) -> None:
        busy = self.reader.busy
        if busy:
            self.error = None
        self.message.setText(self.reader.message if busy else str(self.error or "This could not be opened."))
        self._bar.setVisible(busy)
        self._retry.setVisible(not busy)
        self._close.setText("Cancel" if busy else "Close")
