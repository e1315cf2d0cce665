"""Stepping, selecting and exploring, by keys and mouse."""

import random
from itertools import pairwise

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractSlider

from irviz.errors import Cancelled
from irviz.gui.state.place import LAST
from irviz.progress import Progress
from irviz.trace import Recipe
from tests.gui.driving import (
    FOLDING,
    click_row,
    hurry,
    op_named,
    press,
    run_command,
    settle,
    text_in_sight,
    type_text,
    wait_for_step,
)

LEFT = Qt.MouseButton.LeftButton


def test_a_sample_opens_ready_to_step(open_tab, window, qtbot):
    tab = open_tab("concat")
    assert (tab.session.step, tab.toolbar.pipeline.text()) == (0, "canonicalize")
    assert window.windowTitle() == "concat.mlir – irviz"
    press("Right")
    settle(qtbot, window)
    assert tab.transport.caption.line.startswith(
        "1 of 4 · ConsecutiveConcatOptimization on tosa.concat · +1 −1"
    )
    marked = [line for line in text_in_sight(tab) if line[0] != " "]
    assert any(line.startswith("-%body = tosa.concat %head, %lower") for line in marked)
    assert any(line.startswith("+%0 = tosa.concat %top, %upper, %lower") for line in marked)


def test_the_keys_go_to_each_end_and_by_pass(open_tab):
    tab = open_tab(FOLDING, recipe=Recipe("cse,canonicalize,inline"))
    session, trace = tab.session, tab.session.trace
    starts = sorted({step.pass_run: step.number for step in reversed(trace.steps)}.values())
    visited = []
    for key in ["End", "Right", "Ctrl+Left", "Home", "Left", "PgDown", "PgDown", "PgDown", "PgUp"]:
        press(key)
        visited.append(session.step)
    last = len(trace.steps)
    assert visited == [last, last, last - 1, 0, 0, *starts[:3], starts[1]]


def test_play_stops_at_a_breakpoint_and_then_at_the_end(open_tab, qtbot):
    tab = open_tab("concat")
    tab.player.set_interval(1)
    tab.session.breakpoint = lambda trace, step: step.number == 2
    for expected in (2, 4):
        press("Space")
        qtbot.waitUntil(lambda: not tab.player.playing)
        assert tab.session.step == expected
    press("Shift+F8")
    qtbot.waitUntil(lambda: tab.settled)
    assert tab.session.step == 2


def test_a_heading_compares_the_whole_pass_and_shift_click_any_two_steps(open_tab):
    tab = open_tab("concat")
    click_row(tab, 1)
    assert tab.session.span == (0, 4)
    assert "all of canonicalize" in tab.transport.caption.line
    click_row(tab, 2)
    click_row(tab, 3, Qt.KeyboardModifier.ShiftModifier)
    assert tab.session.span == (1, 3)
    press("Left")
    assert tab.session.span == (0, 1)


def test_large_comparisons_are_made_on_a_thread_and_only_the_latest_is_shown(
    open_tab, window, qtbot, monkeypatch
):
    monkeypatch.setattr("irviz.gui.state.session.FEW_CHANGES", 0)
    tab = open_tab("concat")
    hurry("Right", "Right", "W")
    tab.session.go_to(3, 1)
    settle(qtbot, window)
    rows = tab.text.diff.rows
    assert (rows.before.module.step, rows.after.module.step) == tab.session.span == (1, 3)
    assert tab.session.changes == tab.session.trace.changes(1, 3)


def test_a_pinned_step_stays_the_before(open_tab):
    tab = open_tab("concat")
    press("Right", "Ctrl+B", "Right")
    assert tab.session.span == (1, 3)
    press("Ctrl+B")
    assert tab.session.span == (2, 3)


def test_each_pane_selects_in_the_others(open_tab, window, qtbot):
    tab = open_tab(FOLDING)
    y, paragraph = next(each for each in tab.text.in_sight() if each[1].text.startswith("%sum"))
    QTest.mouseClick(tab.text.viewport(), LEFT, pos=QPoint(200, y + 3))
    assert tab.graph.canvas.selection == paragraph.op.id == op_named(tab, "%sum").id
    settle(qtbot, window)
    assert "%also" in tab.inspector.op_text.toPlainText()
    tab.graph.canvas.selected.emit(op_named(tab, "%double").id)
    assert any("%double =" in line for line in text_in_sight(tab))
    click_row(tab, 2)
    assert tab.graph.canvas.selection == tab.session.trace.step(1).root


def test_the_graph_follows_the_steps_from_function_to_function(open_tab):
    tab = open_tab(FOLDING)
    shown = set()
    for _ in tab.session.trace.steps:
        press("Ctrl+Right")
        assert tab.graph.bar.breadcrumb.crumbs[0][1] == tab.toolbar.functions.currentText()
        shown.add(tab.toolbar.functions.currentText())
    assert shown == {"@main", "@twice"}


def test_only_changes_leaves_out_distant_lines(open_tab):
    tab = open_tab("transformer")
    press("PgDown", "PgDown", "D")
    rows = tab.text.diff.rows
    assert len(rows.changed) < len(rows.entries) < len(rows.after.entries) / 2


def test_search_visits_each_match(open_tab, window, qtbot):
    tab = open_tab(FOLDING)
    press("Ctrl+F")
    type_text("op:addi")
    press("Return")
    settle(qtbot, window)
    visited = []
    for _ in range(4):
        visited.append(tab.session.ir.op(tab.session.selection).results[0].name)
        press("Return")
    assert visited == ["%same", "%sum", "%double", "%same"]
    assert tab.toolbar.search.count.text() == "2/3"
    press("Esc")
    assert not tab.session.highlighted
    assert tab.graph.hasFocus()


def test_highlight_isolate_and_paths(open_tab, window, qtbot):
    tab = open_tab(FOLDING)
    ids = {name: op_named(tab, f"%{name}").id for name in ("zero", "one", "same", "also", "sum")}
    tab.session.select(ids["same"])
    press("P")
    settle(qtbot, window)
    assert tab.session.highlighted == {ids["zero"], ids["same"]}
    press("A")
    tab.session.select(ids["sum"])
    press("Shift+B")
    settle(qtbot, window)
    assert tab.graph.context.view.only == {ids["same"], ids["also"], ids["sum"]}
    assert "isolated" in tab.session.notices
    press("Esc")
    assert (tab.graph.context.view.only, tab.session.notices) == (None, {})


def test_a_path_from_an_op_that_the_step_erases(open_tab, window, qtbot):
    tab = open_tab(FOLDING)
    same, also = (op_named(tab, name).id for name in ("%same", "%also"))
    trace = tab.session.trace
    tab.session.go_to(next(each.number for each in trace.steps if not trace.at(each.number).find_op(same)))
    user = next(op.id for op in tab.session.ir.walk() if op.results and op.results[0].name == "%sum")
    tab.session.select(same)
    press("A")
    tab.session.select(user)
    press("Shift+B")
    settle(qtbot, window)
    assert tab.session.view.only - {also} == {same, user}


def test_following_a_call_and_coming_back(open_tab):
    tab = open_tab(FOLDING)
    tab.session.select(call := op_named(tab, "%result").id)
    press("F12")
    assert tab.toolbar.functions.currentText() == "@twice"
    press("Alt+Left")
    assert (tab.toolbar.functions.currentText(), tab.session.selection) == ("@main", call)


def test_view_commands_reach_the_graph(open_tab, window):
    tab = open_tab("concat")
    press("M", "C")
    run_command(window, "Tensor size")
    view = tab.graph.context.view
    assert (view.merged, view.chips, view.color_by) == (True, False, "size")


def test_conversion_steps_are_labelled_as_projected(open_tab, window, qtbot):
    tab = open_tab("tosa-to-linalg", step=1)
    assert tab.transport.caption.line.endswith("projected")
    assert "Inside a dialect conversion" in tab.inspector.step_text.toPlainText()


def test_the_command_line_chooses_the_function_and_step(open_tab):
    tab = open_tab("concat", function="trivial", step=LAST, recipe=Recipe("canonicalize,cse"))
    assert tab.toolbar.modules.currentText() == "4/4  @trivial"
    assert tab.session.step == len(tab.session.trace.steps) > 0


def test_copying_an_op(open_tab, window, qtbot):
    tab = open_tab(FOLDING)
    tab.session.select(op_named(tab, "%sum").id)
    press("Ctrl+C")
    settle(qtbot, window)
    assert QGuiApplication.clipboard().text() == "%sum = arith.addi %also, %y : i32\n"


def test_any_commands_in_any_order_keep_the_panes_in_step(open_tab, window, qtbot):
    tab, chance = open_tab("loops"), random.Random(1)
    for _ in range(60):
        commands = [each for each in window.commands.available() if each.menu in ("Step", "Find", "View")]
        chance.choice(
            [each for each in commands if "…" not in each.declared.title and each.submenu != "Theme"]
        ).action.trigger()
        if chance.random() < 0.3:
            tab.session.select(chance.choice(list(tab.session.ir.walk())).id)
        qtbot.wait(0)
        tab.show_pane(tab.text)
        wait_for_step()
        rows = tab.text.diff.rows
        assert (rows.before.module.step, rows.after.module.step) == tab.session.span
        assert tab.graph.canvas.selection == tab.session.selection
        assert tab.graph.shows_rewrite or tab.graph.context.view == tab.session.view
    settle(qtbot, window)


@pytest.mark.parametrize("sample", ["transformer", "pack", "loops"])
def test_the_text_shows_both_halves_of_every_change(open_tab, window, qtbot, sample):
    tab = open_tab(sample)
    for step in tab.session.trace.steps:
        tab.session.go_to(step.number)
        settle(qtbot, window)
        added, erased, modified, moved = map(set, step.changes)
        went, came = (
            {each.op.id for y, each in tab.text.in_sight() if each.sign == sign and each.op}
            for sign in (-1, 1)
        )
        assert (bool(went), bool(came)) == (bool(erased | modified | moved), bool(added | modified | moved))
        assert step.root in went or step.root not in erased


def test_scrolling_joins_the_halves_of_the_text_again(open_tab, window, qtbot):
    def has_divider():
        return any(y + each.height != next_y for (y, each), (next_y, _) in pairwise(tab.text.in_sight()))

    tab = open_tab("transformer")
    tab.session.go_to(24)
    settle(qtbot, window)
    assert has_divider()
    tab.text.verticalScrollBar().triggerAction(QAbstractSlider.SliderAction.SliderSingleStepAdd)
    assert not has_divider()


def test_the_text_is_not_made_while_it_is_hidden(open_tab, window, qtbot):
    tab = open_tab("concat")
    tab.show_pane(tab.problems)
    tab.session.go_to(3)
    settle(qtbot, window)
    assert tab.text.diff.rows.span == (0, 0)
    tab.show_pane(tab.text)
    wait_for_step()
    assert tab.text.diff.rows.span == (2, 3)


def test_a_large_text_gets_its_custom_syntax_from_another_process(open_tab, window, qtbot, monkeypatch):
    monkeypatch.setattr("irviz.gui.panes.text.diff.LARGE_TEXT", 1)
    monkeypatch.setattr("irviz.gui.panes.text.diff.LARGE_PAUSE_MS", 1)
    tab = open_tab("concat")
    tab.session.go_to(1)
    settle(qtbot, window)
    new = [text for text in text_in_sight(tab) if text.startswith("+")]
    assert any("= tosa.concat %" in text for text in new) and not any('"tosa.' in text for text in new)


def test_comparing_steps_stops_when_it_is_cancelled(open_tab):
    trace, progress = open_tab("concat").session.trace, Progress()
    assert any(trace.changes(0, 3, progress))
    progress.cancel()
    with pytest.raises(Cancelled):
        trace.changes(0, 3, progress)
