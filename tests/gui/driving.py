"""Using the window as a person does, and reading what it shows."""

import os
import time
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton

FOLDING = """\
func.func @main(%x: i32, %y: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %same = arith.addi %x, %zero : i32
  %also = arith.muli %same, %one : i32
  %sum = arith.addi %also, %y : i32
  %result = func.call @twice(%sum) : (i32) -> i32
  return %result : i32
}
func.func private @twice(%n: i32) -> i32 {
  %unused = arith.muli %n, %n : i32
  %double = arith.addi %n, %n : i32
  return %double : i32
}
"""


def settle(qtbot, window):
    qtbot.waitUntil(lambda: window.settled, timeout=60_000)


def press(*keys):
    """Each key's step is drawn before the next key."""
    for key in keys:
        hurry(key)
        wait_for_step()


def hurry(*keys):
    """Each key goes to the widget that has the keyboard, shortcuts first."""
    for key in keys:
        combination = QKeySequence(key)[0]
        QTest.keyClick(QApplication.focusWidget(), combination.key(), combination.keyboardModifiers())


def wait_for_step():
    """Until the graph and the text show the step, which takes a job."""
    tab, deadline = getattr(QApplication.activeWindow(), "tab", None), time.monotonic() + 60
    while tab and (tab.session.comparer.busy or not tab.graph.is_laid_out or tab.text.diff.is_building):
        assert time.monotonic() < deadline
        QApplication.processEvents()
        time.sleep(0.001)


def type_text(text):
    QTest.keyClicks(QApplication.focusWidget(), text)


def run_command(window, title):
    (command,) = [each for each in window.commands.available() if each.declared.title == title]
    command.action.trigger()


def click_button(parent, title):
    QApplication.processEvents()
    (button,) = [
        each for each in parent.findChildren(QPushButton) if each.text() == title and each.isVisible()
    ]
    QTest.mouseClick(button, Qt.MouseButton.LeftButton)


def click_row(tab, position, modifier=Qt.KeyboardModifier.NoModifier):
    point = tab.steps.list.row_rect(position).center()
    QTest.mouseClick(tab.steps.list.viewport(), Qt.MouseButton.LeftButton, modifier, point)


def click_link(text, words):
    """The first link of a formatted text that has these words."""
    cursor = text.document().find(words)
    assert cursor.charFormat().isAnchor(), f"no link {words!r} in {text.toPlainText()!r}"
    cursor.setPosition(cursor.selectionEnd() - 1)
    QTest.mouseClick(text.viewport(), Qt.MouseButton.LeftButton, pos=text.cursorRect(cursor).center())


def op_named(tab, result):
    return next(op for op in tab.session.ir.walk() if op.results and op.results[0].name == result)


def text_in_sight(tab):
    return [("- +"[each.sign + 1] if each.op else "") + each.text for _, each in tab.text.in_sight()]


def child_processes(parent=None):
    """The ids of the live children of a process; none where there is no /proc."""
    lists = Path(f"/proc/{parent or os.getpid()}/task").glob("*/children")
    return {int(id) for each in lists for id in each.read_text().split()}
