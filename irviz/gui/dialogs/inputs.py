"""Asking for the inputs on which to run a function."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QRegularExpression, Qt
from PySide6.QtGui import QRegularExpressionValidator
from PySide6.QtWidgets import (
    QDialog,
    QFormLayout,
    QLineEdit,
    QScrollArea,
    QSpinBox,
    QWidget,
)

from irviz.gui import plain
from irviz.gui.dialogs.parts import dialog_buttons, path_row
from irviz.gui.dialogs.questions import ask_for_file
from irviz.gui.widgets import USUAL, column
from irviz.ir import Value
from irviz.text.wording import elide

MOST_ARGUMENTS = 100


class InputsDialog(QDialog):
    """Its answers are as `--input` and `--size` take them."""

    def __init__(
        self,
        parent: QWidget,
        arguments: Sequence[Value],
        inputs: Sequence[str],
        sizes: Sequence[int],
        seed: int,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Inputs")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        given = dict(each.partition("=")[::2] for each in inputs)
        page = QWidget()
        form = QFormLayout(page)
        self.fields: dict[str, QLineEdit] = {}
        choose = partial(ask_for_file, self, "Choose an input", "NumPy arrays (*.npy)")
        for value in arguments[:MOST_ARGUMENTS]:
            name = value.name.removeprefix("%")
            self.fields[name] = QLineEdit(
                given.get(name, ""), placeholderText="a .npy file, a number or a list"
            )
            label = plain.label(elide(f"{value.name} : {value.type}", 60))
            form.addRow(label, path_row(self.fields[name], value.name, choose, "Choose…"))
        if more := arguments[MOST_ARGUMENTS:]:
            form.addRow(plain.label(f"The other {len(more):,} can be given on the command line.", "muted"))
        self.sizes = QLineEdit(" ".join(map(str, sizes)), placeholderText="a number for each ?, such as 3 5")
        self.sizes.setValidator(
            QRegularExpressionValidator(QRegularExpression(r"([0-9]{1,9}[ ,]+)*[0-9]{0,9}"), self)
        )
        self.seed = QSpinBox(maximum=2**31 - 1)
        self.seed.setValue(seed)
        form.addRow("Dynamic sizes", self.sizes)
        form.addRow("Seed", self.seed)
        scroll = QScrollArea(widgetResizable=True)
        scroll.setFrameShape(QScrollArea.Shape.NoFrame)
        scroll.setWidget(page)
        hint = plain.label("For the values and the check. irviz fills what you leave empty.", "muted")
        self.setLayout(
            column(hint, scroll, dialog_buttons(self, "OK", self.accept), margins=USUAL, spacing=USUAL)
        )
        self.resize(640, min(page.sizeHint().height() + 100, 560))

    def answers(self) -> tuple[tuple[str, ...], tuple[int, ...], int]:
        texts = ((name, field.text().strip()) for name, field in self.fields.items())
        inputs = tuple(f"{name}={text}" for name, text in texts if text)
        return inputs, tuple(map(int, self.sizes.text().replace(",", " ").split())), self.seed.value()
