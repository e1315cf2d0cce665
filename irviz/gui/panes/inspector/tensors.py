"""The inspector's tensor panel: a column of cards about the selected op and the current step."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from irviz.drawing.diagrams import chain_diagram, op_diagrams, step_diagrams
from irviz.drawing.diagrams.sizes import draw_sizes
from irviz.drawing.shapes import Drawing
from irviz.drawing.theme import Theme
from irviz.drawing.view import View
from irviz.gui import plain
from irviz.gui.jobs import JobRunner
from irviz.gui.panes.inspector.constant import ConstantView
from irviz.gui.panes.inspector.drawing_view import DrawingView
from irviz.gui.widgets import (
    button,
    column,
)
from irviz.tensors.constants.search import constants_of
from irviz.trace import Trace

LONGER = 4
"""Each press of the button makes the diagrams' lists this many times as long."""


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
