"""A whole drawing as pixels or as a PDF page, with or without a display, on any thread."""

import atexit
import hashlib
import math
import re
import threading
import uuid
from functools import cache
from html import escape

from PySide6.QtCore import QBuffer, QHashSeed, QMarginsF, QSizeF, Qt
from PySide6.QtGui import QImage, QImageWriter, QPageSize, QPainter, QPdfWriter
from PySide6.QtWidgets import QApplication

from irviz.drawing.shapes import Box, Drawing, Label, Line, Shape, printable
from irviz.errors import IrvizError
from irviz.export import limits
from irviz.export.painting import paint, to_color

PIXELS_PER_INCH = 96
POINTS_PER_PIXEL = 72 / PIXELS_PER_INCH

_XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:description><rdf:Alt>'
    '<rdf:li xml:lang="x-default">{}</rdf:li>'
    "</rdf:Alt></dc:description></rdf:Description></rdf:RDF></x:xmpmeta>"
)
_PDF_DATE = re.compile(rb'/(?:Creation|Mod)Date \(D:[^)]*\)| xmp:\w+Date="[-+:\dTZ]*"(?=[^<>]*/>)')
_PDF_ID = re.compile(rb"/ID \[ ?<((?:[0-9a-f]{2})+)>")

_preparing, _seeding = threading.Lock(), threading.Lock()


def prepare() -> None:
    """Make Qt ready to paint. A program with a window calls this before it paints on another thread."""
    with _preparing:
        _start_qt()
        _rehearse()


def to_image(drawing: Drawing, scale: float | None = None) -> QImage:
    prepare()
    return _image(drawing, limits.image_scale(drawing, scale))


def to_pdf(drawing: Drawing, scale: float | None = None) -> bytes:
    """One page, exactly the drawing's size, of outlines and selectable text."""
    prepare()
    # Qt writes fonts in the order of a hash table, which takes the global seed when it is made.
    with _seeding:
        QHashSeed.setDeterministicGlobalSeed()
        try:
            return _pdf(drawing, limits.pdf_scale(drawing, scale))
        finally:
            QHashSeed.resetRandomGlobalSeed()


def to_png(image: QImage) -> bytes:
    buffer = QBuffer()
    if not QImageWriter(buffer, b"png").write(image):
        raise IrvizError("Qt could not encode this picture as PNG; use a smaller scale")
    return bytes(buffer.data().data())


def to_rgba(image: QImage) -> bytes:
    """Four bytes for each pixel, row by row."""
    converted = image.convertToFormat(QImage.Format.Format_RGBA8888)
    return bytes(converted.constBits())


@cache
def _rehearse() -> None:
    """PySide builds each class on its first use, and crashes if two threads get there together."""
    ink, points = "#000000", ((0, 0), (1, 2), (2, 1), (3, 3))
    shapes: list[Shape] = [
        Box(0, 0, 3, 3, fill=ink),
        Box(0, 0, 3, 3, stroke=ink, radius=1, dashed=True),
        Line(points, ink, curved=True),
        Line(points, None, fill=ink),
        Label(0, 3, "x", 11, ink),
    ]
    image = _image(Drawing(4, 4, shapes), 1)
    to_png(image)
    to_rgba(image)
    _pdf(Drawing(4, 4, shapes, ink), 1)


def _image(drawing: Drawing, scale: float) -> QImage:
    width, height = _whole_size(drawing, scale)
    channels = QImage.Format.Format_RGB32 if drawing.background else QImage.Format.Format_ARGB32_Premultiplied
    image = QImage(width, height, channels)
    if image.isNull():
        raise IrvizError(f"there is not enough memory for {width}×{height} pixels; use a smaller scale")
    image.fill(to_color(drawing.background) if drawing.background else Qt.GlobalColor.transparent)
    if drawing.description:
        image.setText("Description", printable(drawing.description))
    with QPainter(image) as painter:
        painter.scale(scale, scale)
        paint(painter, drawing.shapes)
    return image


def _pdf(drawing: Drawing, scale: float) -> bytes:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setResolution(PIXELS_PER_INCH)
    writer.setCreator("irviz")
    writer.setTitle(printable(drawing.title))
    if drawing.description:
        writer.setDocumentXmpMetadata(_XMP.format(escape(printable(drawing.description))).encode())
    points = QSizeF(*_whole_size(drawing, scale * POINTS_PER_PIXEL))
    writer.setPageSize(QPageSize(points, QPageSize.Unit.Point, "", QPageSize.SizeMatchPolicy.ExactMatch))
    writer.setPageMargins(QMarginsF())
    with QPainter(writer) as painter:
        if drawing.background:
            painter.fillRect(0, 0, writer.width() + 1, writer.height() + 1, to_color(drawing.background))
        painter.scale(scale, scale)
        paint(painter, drawing.shapes)
    return _repeatable(bytes(buffer.data().data()))


def _repeatable(pdf: bytes) -> bytes:
    """Qt writes the time and a random id. No length may change, since a PDF lists its parts by offset."""
    pdf = _PDF_DATE.sub(lambda found: b" " * len(found[0]), pdf)
    if found := _PDF_ID.search(pdf):
        old = bytes.fromhex(found[1].decode())
        digest = hashlib.sha256(pdf.replace(old, b"").replace(found[1], b"")).digest()
        new = str(uuid.UUID(bytes=digest[:16])).encode().ljust(len(old))[: len(old)]
        pdf = pdf.replace(old, new).replace(found[1], new.hex().encode())
    return pdf


def _whole_size(drawing: Drawing, scale: float) -> tuple[int, int]:
    return max(1, math.ceil(drawing.width * scale)), max(1, math.ceil(drawing.height * scale))


def _start_qt() -> None:
    if QApplication.instance():
        return
    if threading.current_thread() is threading.main_thread():
        _offscreen_application()
    else:
        _start_on_a_lasting_thread()


def _offscreen_application() -> QApplication:
    """It is the widgets' kind, because a process can only ever have one."""
    return QApplication(["irviz", "-platform", "offscreen"])


def _start_on_a_lasting_thread() -> None:
    """Qt crashes at exit unless the thread that made the application ends it, and a worker may be gone."""
    started, exiting = threading.Event(), threading.Event()

    def keep() -> None:
        try:
            application = _offscreen_application()
        finally:
            started.set()
        exiting.wait()
        application.shutdown()

    def stop() -> None:
        exiting.set()
        keeper.join()

    keeper = threading.Thread(target=keep, name="irviz-qt", daemon=True)
    keeper.start()
    atexit.register(stop)
    started.wait()
