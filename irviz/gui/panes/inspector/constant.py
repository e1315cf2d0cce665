"""A constant in full: statistics, a histogram, and one plane as a heat map and as a table."""

from PySide6.QtWidgets import QComboBox, QFileDialog, QWidget

from irviz.drawing.diagrams.histogram import draw_statistics
from irviz.drawing.theme import LIGHT, Theme
from irviz.gui import plain
from irviz.gui.jobs import JobRunner
from irviz.gui.panes.inspector.drawing_view import DrawingView
from irviz.gui.panes.inspector.planes import HeatMap, PlaneTable, SlicePicker
from irviz.gui.widgets import (
    USUAL,
    button,
    column,
    named,
    row,
)
from irviz.progress import Progress
from irviz.tensors.constants.constant import Constant
from irviz.tensors.constants.statistics import Statistics, statistics
from irviz.tensors.constants.values import Values, decode, save_npy
from irviz.tensors.elements import item_text
from irviz.text.wording import count_text, elide

Decoded = tuple[Values, Statistics | None]


class ElementsView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._decoded: Decoded | None = None
        self._theme = LIGHT
        self._dims: tuple[int, ...] = ()
        self.statistics, self.heat_map, self.table = DrawingView(), HeatMap(), PlaneTable()
        self.picker = SlicePicker(self._dims)
        self._column = column(self.statistics, self.picker, self.heat_map, self.table, spacing=USUAL)
        self.setLayout(self._column)
        self.heat_map.picked.connect(self._select)

    def show_elements(self, values: Values | None, summary: Statistics | None, theme: Theme) -> None:
        """The slice is kept while the shape is."""
        self._decoded, self._theme = (values, summary) if values else None, theme
        self.table.clear()
        for widget in (self.statistics, self.picker, self.heat_map, self.table):
            widget.hide()
        if values is None:
            return
        if (dims := values.constant.dims if _has_planes(values.constant) else ()) != self._dims:
            stale, self.picker, self._dims = self.picker, SlicePicker(dims), dims
            self._column.replaceWidget(stale, self.picker)
            stale.deleteLater()
            self.picker.changed.connect(self._draw)
        self.picker.setVisible(self.picker.has_controls)
        self._draw()

    def _draw(self) -> None:
        if self._decoded is None:
            return
        values, summary = self._decoded
        if summary:
            self.statistics.show_drawing(draw_statistics(summary, self._theme), self._theme)
            self.statistics.show()
        if _has_planes(values.constant):
            self.table.show_plane(values, self.picker.plane)
            self.table.show()
            if summary:
                self.heat_map.show_plane(values, self.picker.plane, summary, self._theme)
                self.heat_map.show()

    def _select(self, down: float, across: float) -> None:
        self.table.go_to(*self.picker.reveal(down, across))


class ConstantView(ElementsView):
    def __init__(self) -> None:
        super().__init__()
        self._constants: dict[str, Constant] = {}
        self._constant: Constant | None = None
        self._decoding, self._saving = JobRunner(self), JobRunner(self)
        self.names = named(QComboBox(), "Attribute")
        self.save_button = button("Save .npy…", self._ask_where_to_save)
        self.message = plain.label("", "muted", wrap=True)
        self.message.setMinimumWidth(1)
        title = plain.label("Constant", "heading")
        self._column.insertLayout(0, row(title, self.names, None, self.save_button, spacing=USUAL))
        self._column.insertWidget(1, self.message)
        self.names.activated.connect(self._show_chosen)
        self._decoding.failed.connect(
            lambda error: self.message.setText(f"Can't read this constant: {error.message}.")
        )
        self._saving.failed.connect(lambda error: self.message.setText(f"Not saved: {error.message}."))
        self._saving.changed.connect(lambda: self.save_button.setEnabled(not self._saving.busy))

    @property
    def settled(self) -> bool:
        return not (self._decoding.busy or self._saving.busy)

    def show_constants(self, constants: dict[str, Constant], theme: Theme) -> None:
        """Showing the same data again, as stepping does, keeps the slice and decodes nothing."""
        if list(constants) != list(self._constants):
            self.names.clear()
            self.names.addItems(list(constants))
        self.names.setVisible(len(constants) > 1)
        self._constants, recolor, self._theme = constants, theme != self._theme, theme
        self._show_chosen()
        if recolor:
            self._draw()

    def _show_chosen(self) -> None:
        constant = self._constants.get(self.names.currentText())
        if constant and self._constant and constant.is_view_of_same_data(self._constant):
            return
        self._constant = constant
        self._decoding.abandon()
        self.show_elements(None, None, self._theme)
        self.save_button.hide()
        if constant and constant.storage == "elided":
            self.message.setText(f"{constant.shape.label}. Its data was elided from this file.")
        elif constant:
            self.message.setText(f"Reading {count_text(constant.count)} elements…")
            self._decoding.start(lambda job: _decode_and_sum_up(constant, job), self._show_decoded)

    def _show_decoded(self, decoded: Decoded) -> None:
        self.message.setText(_description(decoded[0]))
        self.save_button.show()
        self.show_elements(*decoded, self._theme)

    def _ask_where_to_save(self) -> None:
        path, _ = QFileDialog.getSaveFileName(
            self, "Save the constant", "constant.npy", "NumPy array (*.npy)"
        )
        if path and self._decoded:
            values = self._decoded[0]
            self.message.setText("Saving…")
            self._saving.start(
                lambda job: save_npy(values, path, job), lambda _: self.message.setText("Saved.")
            )


def _decode_and_sum_up(constant: Constant, progress: Progress) -> Decoded:
    values = decode(constant, progress)
    has_numbers = constant.count > 1 and constant.element.kind != "other"
    return values, statistics(values, progress) if has_numbers else None


def _has_planes(constant: Constant) -> bool:
    return constant.count > 1 and not constant.holds_one


def _description(values: Values) -> str:
    constant = values.constant
    if constant.count == 0:
        return f"{constant.shape.label}, with no elements."
    if not _has_planes(constant):
        item = values.item((0,) * len(constant.dims))
        exact = repr(item) if isinstance(item, float) else elide(item_text(item), 200)
        return f"{constant.shape.label}: {'every element is ' if constant.count > 1 else ''}{exact}"
    remarks = [constant.shape.label]
    if constant.storage == "sparse":
        remarks.append(f"sparse, with {len(values.sparse):,} stored")
    if constant.element.parts == 2:
        remarks.append("statistics and colours are of magnitudes")
    return "; ".join(remarks)
