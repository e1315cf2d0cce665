"""Export from the window: choose, see a preview, then save or copy."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import QAction, QGuiApplication, QImage, QKeySequence
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QGridLayout, QMenu, QMessageBox, QWidget

from irviz.analysis.values import valuation
from irviz.drawing.shapes import Drawing
from irviz.engines.custom_syntax import spell_spans
from irviz.errors import IrvizError
from irviz.export import limits
from irviz.export.choosing import choose_figures
from irviz.export.figures import Figure, compose
from irviz.export.png_and_pdf import prepare, to_image, to_png
from irviz.export.request import FORMATS, SEQUENCE_FORMATS
from irviz.export.svg import to_svg
from irviz.export.writing import (
    encode,
    numbered,
    write_figures,
    write_files,
)
from irviz.gui.dialogs.export_form import Choice, ExportForm, Selection
from irviz.gui.dialogs.export_preview import Preview, PreviewPane, make_preview
from irviz.gui.dialogs.export_text import SYNTAXES, Source, Syntax, as_text
from irviz.gui.dialogs.parts import StatusLabel, dialog_buttons
from irviz.gui.jobs import Job, JobRunner
from irviz.progress import Progress
from irviz.text.wording import counted
from irviz.trace import Trace

AllModules = Callable[[Job], list[Trace]]


class Clipping(NamedTuple):
    """What goes on the clipboard. The program that pastes takes the form it likes best."""

    image: QImage | None = None
    svg: str = ""
    text: str = ""
    remark: str = "Copied to the clipboard"


class ExportDialog(QDialog):
    exported = Signal(str)
    """Something was saved or copied: a sentence for the status bar."""

    def __init__(
        self,
        shown: Figure,
        selection: Selection | None = None,
        parent: QWidget | None = None,
        all_modules: AllModules | None = None,
        source: Source | None = None,
    ) -> None:
        """`shown` is what is on screen. Where the input has several modules, `all_modules` records them."""
        super().__init__(parent)
        self.setWindowTitle("Export")
        self.resize(980, 600)
        self._trace, self._all_modules = shown.trace, all_modules or (lambda _: [shown.trace])
        self._source = source or Source()
        self._window = parent.window() if parent else None
        self.form = ExportForm(shown, selection or Selection(), parent is not None)
        self.preview = PreviewPane()
        self.status = StatusLabel()

        buttons = dialog_buttons(self, "&Save…", self._ask_for_file)
        self.copy_button = buttons.addButton("&Copy", QDialogButtonBox.ButtonRole.ActionRole)
        self.copy_button.setShortcut(QKeySequence.StandardKey.Copy)
        self.copy_as_button = buttons.addButton("Cop&y as", QDialogButtonBox.ButtonRole.ActionRole)
        self.copy_as_button.setMenu(menu := QMenu(self))
        self.copy_as: dict[Syntax, QAction] = {}
        for syntax, name in SYNTAXES.items():
            self.copy_as[syntax] = menu.addAction(name[0].upper() + name[1:])
            self.copy_as[syntax].setData(syntax)
        menu.triggered.connect(self._copy_text)
        layout = QGridLayout(self)
        layout.setSpacing(14)
        layout.addWidget(self.form, 0, 0)
        layout.addWidget(self.preview, 0, 1, 1, 2)
        layout.addWidget(self.status, 1, 0, 1, 2)
        layout.addWidget(buttons, 1, 2, Qt.AlignmentFlag.AlignBottom)
        layout.setColumnStretch(1, 1)

        prepare()
        # One job at a time: saving takes over from a preview, and any edit from both.
        self.runner = JobRunner(self)
        self.runner.changed.connect(self._show_progress)
        self.runner.failed.connect(self._show_error)
        self.finished.connect(self.runner.abandon)
        self.form.changed.connect(self._refresh)
        self.copy_button.clicked.connect(self.copy)
        self._refresh()

    def copy(self) -> None:
        choice = self.form.choice()
        if self._is_of_window():
            self._on_copied(Clipping(self._window_image()))
        else:
            self.runner.start(lambda job: _clipping(choice, job), self._on_copied, message="Copying…")

    def save(self, path: Path) -> None:
        if self._is_of_window():
            image = self._window_image()
            self.runner.start(lambda _: _write_image(image, path), self._on_saved, message="Saving…")
        else:
            write = partial(_write, self.form.choice(), path, self._all_modules)
            self.runner.start(write, self._on_saved, message="Saving…")

    def _copy_text(self, action: QAction) -> None:
        write = partial(as_text, self.form.choice(), self._source, action.data(), self._file_name())
        self.runner.start(lambda job: Clipping(None, "", *write(job)), self._on_copied, message="Copying…")

    def _refresh(self) -> None:
        choice = self.form.choice()
        format = choice.request.format
        is_one_file = not choice.request.is_numbered(len(choice.steps))
        self.copy_button.setEnabled(is_one_file and format not in SEQUENCE_FORMATS)
        self.copy_as_button.setEnabled(not self._is_of_window())
        for syntax, action in self.copy_as.items():
            action.setEnabled(syntax == "command" or (is_one_file and format not in ("dot", "html")))
        self.preview.show_content(QImage())
        self.runner.abandon()
        if self._is_of_window():
            image = self._window_image()
            self._on_previewed(Preview(image, f"{image.width():,} × {image.height():,} pixels"))
        else:
            self.runner.start(partial(make_preview, choice), self._on_previewed, message="Drawing…")

    def _is_of_window(self) -> bool:
        return bool(self.form.subject.currentData() == "window")

    def _window_image(self) -> QImage:
        assert self._window
        size = self._window.size()
        scale = min(self.form.scale.value() or 2, limits.largest_image_scale(size.width(), size.height()))
        image = to_image(Drawing(size.width(), size.height(), []), scale)
        image.setDevicePixelRatio(scale)
        self._window.render(image)
        image.setDevicePixelRatio(1)
        return image

    def _file_name(self) -> str:
        choice = self.form.choice()
        is_of_one_step = len(choice.steps) == 1 and not choice.is_of_all
        step = f"-step-{choice.steps[0]}" if is_of_one_step and choice.steps[0] else ""
        return f"{Path(self._trace.source.file).stem.strip('<>')}{step}.{choice.request.format}"

    def _ask_for_file(self) -> None:
        format = self.form.format.currentData()
        chooser = QFileDialog(self, "Export", filter=f"{FORMATS[format]} (*.{format})", defaultSuffix=format)
        chooser.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        chooser.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        chooser.selectFile(self._file_name())
        chooser.fileSelected.connect(self._on_file_chosen)
        chooser.open()

    def _on_file_chosen(self, name: str) -> None:
        (request, _, steps, *_), path = self.form.choice(), Path(name)
        # The file chooser asked about the name that was typed, not about the numbered ones.
        steps = steps if request.is_numbered(len(steps)) else range(0)
        if existing := sum(numbered(path, self._trace, step).exists() for step in steps):
            question = f"Replace {counted(existing, 'numbered file')} of that name?"
            if QMessageBox.question(self, "Export", question) != QMessageBox.StandardButton.Yes:
                return
        self.save(path)

    def _on_previewed(self, preview: Preview) -> None:
        self.preview.show_content(preview.content)
        is_of_all = self.form.choice().is_of_all
        self.status.say(
            "One file. Modules not yet shown are recorded first" if is_of_all else preview.summary
        )

    def _on_saved(self, paths: list[Path]) -> None:
        more = f" and {counted(len(paths) - 1, 'more file')}" if len(paths) > 1 else ""
        self.exported.emit(f"Saved {paths[0]}{more}")
        self.accept()

    def _on_copied(self, clipping: Clipping) -> None:
        data = QMimeData()
        if clipping.image:
            data.setImageData(clipping.image)
        if clipping.svg:
            data.setData("image/svg+xml", clipping.svg.encode())
        if clipping.text:
            data.setText(clipping.text)
        QGuiApplication.clipboard().setMimeData(data)
        self.exported.emit(clipping.remark)
        self.accept()

    def _show_progress(self) -> None:
        if self.runner.busy:
            self.status.say(self.runner.message)

    def _show_error(self, error: IrvizError) -> None:
        self.status.say(f"{error.file}: {error.message}" if error.file else error.message, "failure")
        self.show()  # the window can copy without opening the dialog


def _write(choice: Choice, path: Path, all_modules: AllModules, job: Job) -> list[Path]:
    request = choice.request
    if choice.is_of_all:
        traces = all_modules(job)
        values_of = partial(valuation, request.value_options)
        figures = choose_figures(request, enumerate(traces, 1), len(traces), values_of=values_of)
    else:
        figures = choice.figures()
    if request.shows_text:
        spell_spans((figure[:3] for figure in figures), job)
    return write_figures(figures, path, request, job, _ignore)


def _ignore(warning: str) -> None:
    """The preview has shown it."""


def _write_image(image: QImage, path: Path) -> list[Path]:
    write_files([(path, to_png(image))])
    return [path]


def _clipping(choice: Choice, progress: Progress) -> Clipping:
    request, figures = choice.request, choice.figures()
    if request.shows_text:
        spell_spans((figure[:3] for figure in figures), progress)
    if request.format == "dot":
        return Clipping(text=encode(figures, request, progress).decode())
    drawing = compose(figures, request, progress, _ignore)
    svg = to_svg(drawing, request.scale or 1) if request.format == "svg" else ""
    if svg and limits.largest_image_scale(drawing.width, drawing.height) < (request.scale or 1):
        return Clipping(None, svg, svg)
    return Clipping(to_image(drawing, request.scale), svg, svg)
