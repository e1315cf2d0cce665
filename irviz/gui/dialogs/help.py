"""The command palette and the sheet of keys."""

from html import escape
from itertools import groupby

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QPalette
from PySide6.QtWidgets import QDialog, QFrame, QLineEdit, QTextBrowser, QWidget

from irviz.gui.choices import ChoiceList
from irviz.gui.commands import Command
from irviz.gui.widgets import USUAL, column, named

SHOWN_ROWS = 14


class Palette(QFrame):
    def __init__(self, window: QWidget, commands: list[Command]) -> None:
        super().__init__(window, Qt.WindowType.Popup)
        self.setObjectName("palette")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._commands = commands
        self.matches: list[Command] = []
        self.box = named(QLineEdit(placeholderText="Type a command"), "Command")
        self.box.textChanged.connect(self._filter)
        self._list = ChoiceList("Commands")
        self._list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._list.clicked.connect(self._run)
        self.setLayout(column(self.box, self._list, margins=USUAL, spacing=USUAL))
        self.setFixedWidth(560)
        self.move(window.mapToGlobal(QPoint((window.width() - self.width()) // 2, 60)))
        self._filter("")
        self.box.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self._list.go_to(self._list.row + (1 if event.key() == Qt.Key.Key_Down else -1))
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._run()
        else:
            super().keyPressEvent(event)

    def _filter(self, query: str) -> None:
        words = query.lower().split()
        self.matches = [each for each in self._commands if all(word in _name(each).lower() for word in words)]
        self.matches.sort(key=lambda each: not each.declared.title.lower().startswith(query.lower()))
        native = QKeySequence.SequenceFormat.NativeText
        self._list.show_rows(
            [(_name(each), each.action.shortcut().toString(native)) for each in self.matches]
        )
        self._list.go_to(0)
        self._list.setFixedHeight(self._list.row_height * min(len(self.matches), SHOWN_ROWS) + 2)
        self.adjustSize()

    def _run(self) -> None:
        if self.matches:
            action = self.matches[self._list.row].action
            self.close()
            action.trigger()


def _name(command: Command) -> str:
    return f"{command.submenu or command.menu}: {command.declared.title}"


COLUMNS = 3
IN_PANES = [
    ("Graph: to a producer, to a user", "Up, Down"),
    ("Graph: to the op beside", "Shift+Left, Shift+Right"),
    ("Steps, text: the row above, below", "Up, Down"),
    ("Fold, unfold, or follow a call", "Enter"),
    ("Steps: compare two", "Shift+click"),
    ("Pipeline: list the passes", "Ctrl+Space"),
]


class ShortcutSheet(QDialog):
    def __init__(self, window: QWidget, commands: list[Command]) -> None:
        super().__init__(window)
        self.setWindowTitle("Keyboard shortcuts")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(1120, 660)
        with_keys = (command for command in commands if command.declared.keys)
        menus = groupby(with_keys, lambda each: each.menu)
        groups = [(menu, [_row(command) for command in group]) for menu, group in menus]
        self.text = named(QTextBrowser(), "Keyboard shortcuts", "pane")
        self.text.document().setDocumentMargin(14)
        self.text.setHtml(self._page([*groups, ("In a pane", IN_PANES)]))
        self.setLayout(column(self.text))

    def _page(self, groups: list[tuple[str, list[tuple[str, str]]]]) -> str:
        accent = self.palette().color(QPalette.ColorRole.Link).name()
        columns: list[list[str]] = [[] for _ in range(COLUMNS)]
        for menu, rows in groups:
            min(columns, key=len).extend(
                [f'<tr><td colspan="2"><b>{menu}</b></td></tr>']
                + [
                    f'<tr><td>{escape(a)}</td><td align="right" style="color: {accent}">{escape(b)}</td></tr>'
                    for a, b in rows
                ]
                + ["<tr><td></td></tr>"]
            )
        cells = "".join(
            f'<td width="33%"><table width="100%">{"".join(rows)}</table></td>' for rows in columns
        )
        return f'<table width="100%" cellpadding="10"><tr>{cells}</tr></table>'


def _row(command: Command) -> tuple[str, str]:
    submenu = command.submenu
    keys = (each.toString(QKeySequence.SequenceFormat.NativeText) for each in command.action.shortcuts())
    return f"{submenu + ': ' if submenu else ''}{command.declared.title.rstrip('…')}", ", ".join(keys)
