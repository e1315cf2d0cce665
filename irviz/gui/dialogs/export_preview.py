"""What an export will look like, and a sentence on its size."""

import math
from typing import NamedTuple

from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QPlainTextEdit, QStackedWidget, QWidget

from irviz.drawing.shapes import Drawing
from irviz.engines.custom_syntax import spell_spans
from irviz.export import limits
from irviz.export.figures import compose
from irviz.export.png_and_pdf import to_image
from irviz.export.request import SEQUENCE_FORMATS
from irviz.export.writing import encode
from irviz.gui import style
from irviz.gui.dialogs.export_form import Choice
from irviz.gui.plain import sentence
from irviz.progress import Progress
from irviz.text.wording import counted, elide

PREVIEW_PIXELS = 1600
PREVIEW_CHARACTERS = 20_000
SQUARE = 8


class Preview(NamedTuple):
    content: QImage | str
    summary: str


def make_preview(choice: Choice, progress: Progress) -> Preview:
    """Of the first file or frame. Raises IrvizError where writing it would."""
    remarks: list[str] = []
    count, format = len(choice.steps), choice.request.format
    request, figures = choice.request, choice.figures(only_first=True)
    if choice.request.ir:
        spell_spans((figure[:3] for figure in figures), progress)
    if format == "dot":
        content: QImage | str = elide(encode(figures, request, progress).decode(), PREVIEW_CHARACTERS)
        size = "Text for Graphviz"
    elif format == "gif":
        content, scale = QImage.fromData(encode(figures, request, progress)), request.scale or 1
        size = _size(Drawing(content.width() / scale, content.height() / scale, []), format, scale, count)
    else:
        drawing = compose(figures, request, progress, remarks.append)
        size = _size(drawing, format, request.scale, count)
        content = to_image(drawing, min(2, PREVIEW_PIXELS / max(drawing.width, drawing.height, 1)))
    if request.is_numbered(count):
        size = f"{count:,} numbered files. The first: {size}"
    elif format in SEQUENCE_FORMATS:
        size = f"{counted(count, 'step')} in one file. The first: {size}"
    return Preview(content, ". ".join(filter(None, [size, limits.caution(count), *map(sentence, remarks)])))


def _size(drawing: Drawing, format: str, scale: float | None, count: int) -> str:
    if format == "png":
        scale = limits.image_scale(drawing, scale)
    elif format == "pdf":
        scale = limits.pdf_scale(drawing, scale)
    elif format == "gif":
        scale = limits.gif_scale(drawing, count, scale)
    elif format == "html":
        limits.check_page(count, 0)
    width, height = (math.ceil(side * (scale or 1)) for side in (drawing.width, drawing.height))
    return f"{width:,} × {height:,} pixels"


class PreviewPane(QStackedWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Preview")
        self.picture = _Picture()
        self.text = QPlainTextEdit(readOnly=True)
        self.text.setAccessibleName("Preview")
        self.text.setFont(style.code_font())
        self.text.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.addWidget(self.picture)
        self.addWidget(self.text)

    def show_content(self, content: QImage | str) -> None:
        if isinstance(content, str):
            self.text.setPlainText(content)
        else:
            self.picture.image = content
            self.picture.update()
        self.setCurrentWidget(self.text if isinstance(content, str) else self.picture)


class _Picture(QWidget):
    """An image fitted to the widget, over squares that show where it is transparent."""

    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.image.isNull():
            return
        room = (self.size() - QSize(4, 4)).boundedTo(self.image.size())
        size = self.image.size().scaled(room, Qt.AspectRatioMode.KeepAspectRatio)
        # Scaling the image itself averages its pixels; the painter's scaling would skip thin lines.
        fitted = self.image.scaled(
            size * self.devicePixelRatio(), mode=Qt.TransformationMode.SmoothTransformation
        )
        place = QRect(QPoint(), size)
        place.moveCenter(self.rect().center())
        with QPainter(self) as painter:
            painter.fillRect(place, self._squares())
            painter.drawImage(place, fitted)
            painter.setPen(self.palette().placeholderText().color())
            painter.drawRect(place.adjusted(-1, -1, 0, 0))

    def _squares(self) -> QBrush:
        tile = QImage(2, 2, QImage.Format.Format_ARGB32)
        tile.fill(Qt.GlobalColor.transparent)
        for corner in (0, 1):
            tile.setPixelColor(corner, corner, QColor(128, 128, 128, 60))
        return QBrush(tile.scaled(2 * SQUARE, 2 * SQUARE))
