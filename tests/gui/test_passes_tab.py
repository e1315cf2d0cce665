"""The Passes tab, and the panes that its selection limits."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from irviz.analysis.passes import pass_summaries
from irviz.trace import Recipe
from tests.gui.driving import FOLDING, click_button, press, run_command, settle


def texts(table, column=0):
    return [table.topLevelItem(row).text(column) for row in range(table.topLevelItemCount())]


def test_selecting_a_pass_limits_the_diff_the_patterns_and_the_counts(open_tab, window, qtbot):
    pipeline = "cse,linalg-generalize-named-ops,linalg-fuse-elementwise-ops"
    tab = open_tab("transformer", recipe=Recipe(pipeline))
    run_command(window, "What did each pass do?")
    settle(qtbot, window)
    table, (_, generalize, fuse) = tab.passes.table, pass_summaries(tab.session.trace)
    assert texts(table) == pipeline.split(",")
    QTest.mouseClick(
        table.viewport(), Qt.MouseButton.LeftButton, pos=table.visualItemRect(table.topLevelItem(1)).center()
    )
    settle(qtbot, window)
    assert tab.session.span == (0, generalize.last_step)
    assert (
        dict(zip(texts(tab.passes.details), texts(tab.passes.details, 1), strict=True))["linalg.matmul"]
        == "7 → 0"
    )
    press("Down")
    for pane in (tab.op_counts, tab.patterns):
        tab.show_pane(pane)
        settle(qtbot, window)
    assert tab.session.span == (generalize.last_step, fuse.last_step)
    assert tab.op_counts.plot.counts.steps == list(range(generalize.last_step, fuse.last_step + 1))
    assert fuse.patterns.keys() <= set(texts(tab.patterns.table))
    assert generalize.patterns.keys().isdisjoint(texts(tab.patterns.table))
    click_button(tab.patterns, "All passes")
    assert texts(tab.patterns.table) == ["Counting…"] and not tab.op_counts.plot.counts.dialects
    settle(qtbot, window)
    assert generalize.patterns.keys() <= set(texts(tab.patterns.table))
    assert tab.session.span == (fuse.last_step - 1, fuse.last_step) and not table.selectedItems()
    table.setCurrentItem(table.topLevelItem(1))
    tab.pipeline_runs.record(Recipe("cse"))
    settle(qtbot, window)
    assert texts(tab.passes.details) == [] and texts(table) == ["Counting…"]


def test_the_tab_nests_filters_and_adds_up_a_long_list(open_tab, window, qtbot):
    pane = open_tab(FOLDING, recipe=Recipe("cse,inline," + ",".join(["cse"] * 60))).passes
    run_command(window, "What did each pass do?")
    settle(qtbot, window)
    assert texts(pane.table) == ["cse", "inline"]
    (inline := pane.table.topLevelItem(1)).setExpanded(True)
    assert inline.child(0).text(0) == "canonicalize  @main"
    pane.all.click()
    assert len(texts(pane.table)) == 62 and pane.table.topLevelItem(1).isExpanded()
    pane.query.setText("@twice")
    assert set(texts(pane.table)) == {"canonicalize  @twice"}
    pane.query.setText("cse")
    pane.by_name.click()
    assert texts(pane.table) == ["cse  ×61"]
    pane.table.setCurrentItem(pane.table.topLevelItem(0))
    pane.query.setText("cs")
    assert pane.table.selectedItems() and pane.details.isVisible()
    pane.all.click()
    pane.query.setText("@twice")
    assert texts(pane.table) == ["No run that matches changed anything."]
    pane.query.setText("no-such-pass")
    assert texts(pane.table) == ["No run matches."]


def test_a_summed_row_tells_of_a_failure_and_stays_selected(open_tab, window, qtbot):
    pane = open_tab("failed-conversion").passes
    run_command(window, "What did each pass do?")
    settle(qtbot, window)
    pane.by_name.click()
    failed = next(text for text in texts(pane.table) if "(failed)" in text and "×1" in text)
    pane.table.setCurrentItem(pane.table.topLevelItem(texts(pane.table).index(failed)))
    details = texts(pane.details)
    window.choose_theme("dark")
    assert [item.text(0) for item in pane.table.selectedItems()] == [failed]
    assert details and texts(pane.details) == details
