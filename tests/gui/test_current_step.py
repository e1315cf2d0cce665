"""The inspector and the text show the current step, and no more change than it made."""

from irviz.gui import style
from irviz.gui.panes.text.layout import Page, Typesetter
from tests.gui.driving import FOLDING, op_named, settle, wait_for_step

COMPARISON = """\
func.func @main(%x: i32) -> i1 {
  %zero = arith.constant 0 : i32
  %same = arith.addi %x, %zero : i32
  %positive = arith.cmpi slt, %zero, %same : i32
  return %positive : i1
}
"""


def test_the_inspector_is_dimmed_while_it_is_behind(open_tab, window, qtbot, monkeypatch):
    monkeypatch.setattr("irviz.gui.panes.inspector.pane.PAUSE_MS", 90)
    monkeypatch.setattr("irviz.gui.panes.inspector.pane.LAG_MS", 20)
    tab = open_tab(FOLDING)
    session, dimming = tab.session, tab.inspector.widget().graphicsEffect()
    session.select(selected := op_named(tab, "%sum").id)
    session.go_to(1)
    assert not dimming.isEnabled()
    settle(qtbot, window)
    earlier = tab.inspector.step_text.toPlainText()

    def is_dimmed_after_another_step():
        session.go_to(2 + session.step % 2)
        return dimming.isEnabled()

    qtbot.waitUntil(is_dimmed_after_another_step)
    settle(qtbot, window)
    assert not dimming.isEnabled()
    assert session.selection == selected and tab.inspector.step_text.toPlainText() != earlier


def test_no_row_of_the_text_is_shown_twice(open_tab):
    tab = open_tab("transformer")
    for number in range(15, 30):
        tab.session.go_to(number)
        wait_for_step()
        for height in range(60, 300, 20):
            page = Page(tab.text.diff.listing, Typesetter(style.code_font()), height)
            if position := page.position_for_change(0, tab.session.selection):
                rows = [each.row for part in page.in_sight(position) for _, each in part.paragraphs]
                assert len(rows) == len(set(rows))


def test_another_syntax_is_not_marked_as_a_change(open_tab, monkeypatch):
    monkeypatch.setattr("irviz.gui.panes.text.diff.LARGE_TEXT", 1)  # so that no step is spelled ahead
    monkeypatch.setattr("irviz.gui.panes.text.diff.LARGE_PAUSE_MS", 1)
    tab = open_tab(COMPARISON)
    monkeypatch.setattr("irviz.gui.panes.text.diff.LARGE_PAUSE_MS", 60_000)
    op = op_named(tab, "%positive").id
    tab.session.go_to(len(tab.session.trace.steps), compared=0)
    wait_for_step()
    page = Page(tab.text.diff.listing, Typesetter(style.code_font()), 500)
    old, new = (each for each in page.paragraphs(0, 1) if each.op.id == op)
    assert '"' not in old.text and '"arith.cmpi"' in new.text
    marked = [[each.text[start:end] for start, end in page.differences(each)] for each in (old, new)]
    assert marked == [["%same"], ["%x"]]
