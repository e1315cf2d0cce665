"""The manual, from the Markdown pages that are installed with irviz."""

import re
from itertools import product
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import (
    QDesktopServices,
    QImageReader,
    QPalette,
    QTextBlock,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextFrameFormat,
    QTextTable,
)
from PySide6.QtWidgets import QDialog, QLineEdit, QTextBrowser, QWidget

from irviz.files import bundled
from irviz.gui import style, widgets
from irviz.gui.choices import ChoiceList
from irviz.gui.widgets import USUAL

FIRST_PAGES = (
    "tour",
    "debugging",
    "graphs",
    "tensors",
    "inputs",
    "recording",
    "own-compiler",
    "export",
    "commands",
)
"""The rest follow in alphabetical order."""
WIDEST_PICTURE = 740


class Manual(QDialog):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.setWindowTitle("irviz manual")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(1100, min(860, window.height()))
        folder = bundled("docs")
        first = [folder / f"{name}.md" for name in FIRST_PAGES]
        self.pages = list(dict.fromkeys([*first, *sorted(folder.glob("*.md"))]))
        self.contents = ChoiceList("Pages")
        self.contents.show_rows([(_title(page), "") for page in self.pages])
        self.contents.selectionModel().currentChanged.connect(self._show_page)
        self.search = QLineEdit(placeholderText="Find in the manual", clearButtonEnabled=True)
        self.search.setAccessibleName("Find in the manual")
        self.search.returnPressed.connect(self._find_next)
        self.text = widgets.named(QTextBrowser(openLinks=False), "Manual", "pane")
        self.text.anchorClicked.connect(self._follow)
        side = widgets.boxed(widgets.column(self.search, self.contents, margins=USUAL, spacing=USUAL))
        side.setFixedWidth(260)
        self.setLayout(widgets.row(side, (self.text, 1)))
        self.contents.go_to(0)

    def _show_page(self) -> None:
        page, document = self.pages[self.contents.row], self.text.document()
        self.text.setMarkdown(page.read_text("utf-8").replace("\\|", "∣"))  # Qt would show the backslash
        document.setDocumentMargin(24)
        cursor = QTextCursor(document)
        cursor.beginEditBlock()  # the page is laid out once, not after each change
        for block in _blocks(document):
            self._style_block(block, page.parent)
        for table in document.rootFrame().childFrames():
            if isinstance(table, QTextTable):
                self._style_table(table)
        cursor.endEditBlock()

    def _style_table(self, table: QTextTable) -> None:
        look = table.format()
        look.setBorder(0)
        look.setBorderCollapse(True)
        look.setTopMargin(8)
        look.setBottomMargin(8)
        look.setCellPadding(5)
        table.setFormat(look)
        for row, column in product(range(table.rows()), range(table.columns())):
            cell = table.cellAt(row, column)
            rule = cell.format().toTableCellFormat()
            rule.setBottomBorder(1)
            rule.setBottomBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
            rule.setBottomBorderBrush(self.palette().mid() if row == 0 else self.palette().window())
            cell.setFormat(rule)

    def _style_block(self, block: QTextBlock, folder: Path) -> None:
        """Qt applies no style sheet to Markdown."""
        cursor, look = QTextCursor(block), block.blockFormat()
        if look.headingLevel():
            look.setTopMargin(20)
            look.setBottomMargin(6)
        if look.hasProperty(QTextFormat.Property.BlockCodeLanguage):
            look.setBackground(self.palette().brush(QPalette.ColorRole.Window))
            look.setNonBreakableLines(False)
        cursor.setBlockFormat(look)
        for part in block.textFormats():
            cursor.setPosition(block.position() + part.start)
            cursor.setPosition(block.position() + part.start + part.length, QTextCursor.MoveMode.KeepAnchor)
            if part.format.isImageFormat():
                picture = part.format.toImageFormat()
                reader = QImageReader(str(folder / picture.name()))
                size = reader.size() * min(1, WIDEST_PICTURE / max(1, reader.size().width()))
                reader.setScaledSize(size * self.devicePixelRatioF())
                self.text.document().addResource(
                    QTextDocument.ResourceType.ImageResource, QUrl(picture.name()), reader.read()
                )
                picture.setWidth(size.width())
                cursor.setCharFormat(picture)
            elif part.format.fontFixedPitch() or look.hasProperty(QTextFormat.Property.BlockCodeLanguage):
                part.format.setFontFamilies([style.code_font().family()])
                part.format.setFontPointSize(style.code_font().pointSizeF())
                cursor.setCharFormat(part.format)

    def _follow(self, url: QUrl) -> None:
        names = [page.name for page in self.pages]
        if url.scheme():
            QDesktopServices.openUrl(url)
        elif url.path() in ("", *names):
            self.contents.go_to(names.index(url.path()) if url.path() else self.contents.row)
            for block in _blocks(self.text.document()):
                if block.blockFormat().headingLevel() and _anchor(block.text()) == url.fragment():
                    top = self.text.document().documentLayout().blockBoundingRect(block).top()
                    self.text.verticalScrollBar().setValue(int(top))

    def _find_next(self) -> None:
        """On this page, and then on the next one that has the words."""
        words, count = self.search.text(), len(self.pages)
        if not words or self.text.find(words):
            return
        for row in range(self.contents.row + 1, self.contents.row + 1 + count):
            if words.lower() in self.pages[row % count].read_text("utf-8").lower():
                self.contents.go_to(row)
                self.text.moveCursor(QTextCursor.MoveOperation.Start)
                if self.text.find(words):
                    return


def _title(page: Path) -> str:
    return page.read_text("utf-8").partition("\n")[0].lstrip("# ").replace("`", "")


def _anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def _blocks(document: QTextDocument) -> list[QTextBlock]:
    return [document.findBlockByNumber(number) for number in range(document.blockCount())]
