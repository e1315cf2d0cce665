"""The inspector's tensor panel: diagrams of the selected op and the current step, and the op's constant."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFileDialog, QWidget

from irviz.drawing.diagrams import chain_diagram, op_diagrams, step_diagrams
from irviz.drawing.diagrams.sizes import draw_sizes
from irviz.drawing.shapes import Drawing
from irviz.drawing.theme import Theme
from irviz.drawing.view import View
from irviz.gui import plain
from irviz.gui.jobs import JobRunner
from irviz.gui.panes.inspector.drawing_view import DrawingView
from irviz.gui.panes.inspector.elements import ElementsView, has_planes
from irviz.gui.widgets import USUAL, button, column, named, row
from irviz.progress import Progress
from irviz.tensors.constants.constant import Constant
from irviz.tensors.constants.search import constants_of
from irviz.tensors.constants.statistics import Statistics, statistics
from irviz.tensors.constants.values import Values, decode, save_npy
from irviz.tensors.elements import item_text
from irviz.text.wording import count_text, elide
from irviz.trace import Trace

LONGER = 4
"""Each press of the button makes the diagrams' lists this many times as long."""
Decoded = tuple[Values, Statistics | None]


class _TitledDrawing(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.view = plain.label("", "heading"), DrawingView()
        self.setLayout(column(self.title, self.view, spacing=3))


class TensorPanel(QWidget):
    """As tall as its contents, for a scroll area to hold."""

    filled = Signal(bool)
    """It shows something else; False if that is nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.drawings: list[Drawing] = []
        self.sides = View.sides
        self.runner = JobRunner(self)
        self.more_button, self.constant_view = button("Show more", self._lengthen), ConstantView()
        self._cards: list[_TitledDrawing] = []
        self._shown: tuple[Trace, tuple[int, int], int, Theme] | None = None
        self._length = 1
        self._column = column(self.more_button, self.constant_view, None, spacing=8)
        self.setLayout(self._column)
        self.more_button.hide()
        self.constant_view.hide()

    @property
    def is_empty(self) -> bool:
        return not self.drawings and self.constant_view.isHidden()

    @property
    def settled(self) -> bool:
        return self.constant_view.settled and not self.runner.busy

    def show_op(self, trace: Trace, span: tuple[int, int], op_id: int, theme: Theme) -> None:
        """The op after a change, or before it if the change erased it. With op 0, only the change."""
        if not self._shown or self._shown[:3] != (trace, span, op_id):
            self._length = 1
        self._shown = trace, span, op_id, theme
        before, after = (trace.at(step).find_op(op_id) for step in span)
        module = trace.at(span[1] if after else span[0])
        op = after or before
        length, sides = self._length, self.sides

        def draw(_: object) -> list[Drawing]:
            of_step = step_diagrams(trace, *span, theme, op_id, length, sides)
            if op is None:
                return of_step
            of_op = [
                *op_diagrams(module, op, theme, length),
                *chain_diagram(trace, module.step, op, theme, length),
            ]
            of_op += filter(None, [draw_sizes(module, op, theme, length)])
            # The step's diagrams come first when the op is part of the step.
            return of_op + of_step if before == after else of_step + of_op

        self.runner.start(draw, lambda drawings: self._show_drawings(drawings, theme))
        found = constants_of(module, op) if op else {}
        constants = {name: constant for name, constant in found.items() if constant.form != "scalar"}
        self.constant_view.setVisible(bool(constants))
        self.constant_view.show_constants(constants, theme)

    def _lengthen(self) -> None:
        if self._shown:
            self._length *= LONGER
            self.show_op(*self._shown)

    def _show_drawings(self, drawings: list[Drawing], theme: Theme) -> None:
        self.drawings = drawings
        self.more_button.setVisible(any(each.has_more for each in drawings))
        while len(self._cards) < len(drawings):
            self._cards.append(_TitledDrawing())
            self._column.insertWidget(len(self._cards) - 1, self._cards[-1])
        for number, card in enumerate(self._cards):
            card.setVisible(number < len(drawings))
        for card, drawing in zip(self._cards, drawings, strict=False):
            card.title.setText(drawing.title)
            card.view.show_drawing(drawing, theme)
        self.filled.emit(not self.is_empty)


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
        if path and self.shown:
            values = self.shown[0]
            self.message.setText("Saving…")
            self._saving.start(
                lambda job: save_npy(values, path, job), lambda _: self.message.setText("Saved.")
            )


def _decode_and_sum_up(constant: Constant, progress: Progress) -> Decoded:
    values = decode(constant, progress)
    has_numbers = constant.count > 1 and constant.element.kind != "other"
    return values, statistics(values, progress) if has_numbers else None


def _description(values: Values) -> str:
    constant = values.constant
    if constant.count == 0:
        return f"{constant.shape.label}, with no elements."
    if not has_planes(constant):
        item = values.item((0,) * len(constant.dims))
        exact = repr(item) if isinstance(item, float) else elide(item_text(item), 200)
        return f"{constant.shape.label}: {'every element is ' if constant.count > 1 else ''}{exact}"
    remarks = [constant.shape.label]
    if constant.storage == "sparse":
        remarks.append(f"sparse, with {len(values.sparse):,} stored")
    if constant.element.parts == 2:
        remarks.append("statistics and colours are of magnitudes")
    return "; ".join(remarks)
