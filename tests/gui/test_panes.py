"""The inspector, the notices, the room that the graph gets, and the manual."""

import re
import weakref

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from irviz.gui.dialogs.manual import Manual
from irviz.trace import Recipe
from tests.gui.driving import FOLDING, click_button, click_link, op_named, press, run_command, settle
from tests.support import ROOT, SAMPLES

LEFT = Qt.MouseButton.LeftButton
FOREIGN = "func.func @f(%a: i32) -> i32 {\n  %b = mine.x %a : i32\n  return %b : i32\n}\n"


def many_users(count):
    lines = [f"  %v{n} = arith.muli %x, %x : i32" for n in range(count)]
    names, types = ", ".join(f"%v{n}" for n in range(count)), ", ".join(["i32"] * count)
    return "\n".join([f"func.func @f(%x: i32) -> ({types}) {{", *lines, f"  return {names} : {types}", "}"])


def test_the_graph_has_half_of_a_small_window_until_the_text_is_asked_for(window, qtbot):
    window.open_paths([str(SAMPLES / "concat.mlir")])
    settle(qtbot, window)
    tab, bar = window.tab, window.tab.bottom.tabBar()
    assert tab.graph.width() * tab.graph.height() >= 0.49 * 1366 * 768
    assert bar.isVisible() and not tab.text.isVisible()
    QTest.mouseClick(bar, LEFT, pos=bar.tabRect(0).center())
    assert tab.text.isVisible() and tab.text.height() > 150
    press("Ctrl+J")
    assert not tab.text.isVisible()
    press("Ctrl+U")
    assert tab.source.hasFocus()
    window.open_paths([str(SAMPLES / "pack.mlir")])
    settle(qtbot, window)
    assert window.tab is not tab and window.tab.text.isVisible()


def test_a_file_opens_on_its_largest_function_unless_another_is_asked_for(open_tab):
    nested = "".join(f"    %v{n} = arith.muli %i, %i : index\n" for n in range(8))
    loop = f"func.func private @loop(%n: index) {{\nscf.for %i = %n to %n step %n {{\n{nested}}}\nreturn\n}}"
    assert open_tab(FOLDING + loop).toolbar.functions.currentText() == "@loop"
    assert open_tab(FOLDING + loop, function="main").toolbar.functions.currentText() == "@main"


def test_with_nothing_selected_the_inspector_sums_up_the_function(open_tab, window, qtbot):
    tab = open_tab(FOLDING)
    text = tab.inspector.scope_text
    words = "@main 7 ops in the input 3 FLOP Inputs %x i32 %y i32 Outputs %result i32 Ops by name 2 arith"
    assert " ".join(text.toPlainText().split()).startswith(words)
    click_link(text, "arith.constant")
    settle(qtbot, window)
    assert tab.session.highlighted == {op_named(tab, "%zero").id, op_named(tab, "%one").id}
    assert not text.isVisible()
    press("Esc", "Esc")
    tab.session.show_function(0)
    settle(qtbot, window)
    assert "7 @main 3 @twice" in " ".join(text.toPlainText().split())
    click_link(text, "@twice")
    assert tab.toolbar.functions.currentText() == "@twice"


def test_a_long_list_in_the_inspector_opens_to_its_end(open_tab, window, qtbot):
    tab = open_tab(many_users(230), recipe=Recipe("cse"), step=1)
    text, seen = tab.inspector.step_text, set()
    for expected in ("and 225 more", "and 129 more", "and 29 more"):
        click_link(text, expected)
        settle(qtbot, window)
        seen.update(re.findall(r"%v\d+", text.toPlainText()))
    assert seen == {f"%v{n}" for n in range(1, 230)}
    assert "more" not in text.toPlainText()
    tab.session.go_to(0)
    tab.session.select(tab.session.view.scope)
    settle(qtbot, window)
    click_link(tab.inspector.op_text, "and 227 more")
    settle(qtbot, window)
    assert tab.inspector.op_text.toPlainText().count("arith.muli") == 100


def test_a_diagram_that_is_cut_short_can_be_lengthened(open_tab, window, qtbot):
    arguments = ", ".join(f"%a{n}: tensor<{n + 1}xf32>" for n in range(20))
    tab = open_tab(f"func.func @f({arguments}) {{\n  return\n}}")
    tab.session.select(tab.session.view.scope)
    settle(qtbot, window)
    panel = tab.inspector.tensors

    def words():
        return {getattr(shape, "text", "") for shape in panel.drawings[-1].shapes}

    assert "and 14 more" in words()
    click_button(panel, "Show more")
    settle(qtbot, window)
    assert "%a19" in words() and not panel.more_button.isVisible()


def test_all_problems_can_be_listed(open_tab):
    uses = "".join(f'  "x.use"(%missing{n}) : (i32) -> ()\n' for n in range(320))
    problems = open_tab(f"func.func @f() {{\n{uses}  return\n}}").problems
    table = problems.table
    for listed in (300, 600):
        last = table.topLevelItem(listed)
        assert last.text(2) == f"and {len(problems.entries) - listed} more"
        table.itemClicked.emit(last, 2)
    assert table.topLevelItemCount() == len(problems.entries)


def test_a_sample_explains_itself_and_other_files_do_not(open_tab, window, qtbot):
    text = open_tab("concat").inspector.sample_text
    assert text.isVisible()
    assert text.toPlainText().startswith("Watch nested concats") and "Three strips" in text.toPlainText()
    press("Alt+Down")
    settle(qtbot, window)
    assert "Side by side" in text.toPlainText() and "Three strips" not in text.toPlainText()
    assert not open_tab("// A comment\n" + FOLDING).inspector.sample_text.isVisible()


@pytest.mark.parametrize(
    ("text", "lacking"),
    [
        (FOREIGN, "the mine dialect"),
        (FOREIGN.replace("mine.", "arith."), "the op arith.x"),
        ("// RUN: my-opt %s --my-pass\n" + FOLDING, "the pass my-pass"),
    ],
    ids=["dialect", "op", "pass"],
)
def test_what_the_compiler_lacks_is_an_error_only_if_a_run_is_asked_for(
    open_tab, window, qtbot, text, lacking
):
    tab = open_tab(text)
    (notice,) = [each for topic, each in tab.session.notices.items() if topic != "stand-in"]
    assert notice.severity == "quiet" and f"lacks {lacking}" in notice.text
    press("Ctrl+R")
    settle(qtbot, window)
    assert tab.session.notices["outcome"].severity == "error"


def test_help_opens_the_manual_whose_links_and_search_lead_to_other_pages(window):
    run_command(window, "Manual")
    manual = window.findChild(Manual)
    assert {page.name for page in manual.pages} == {page.name for page in (ROOT / "docs").glob("*.md")}
    assert manual.text.toPlainText().startswith("A tour of the window")
    target = manual.text.document().find("The steps that remove the ops")
    in_sight = manual.text.viewport().rect().intersects
    assert not in_sight(manual.text.cursorRect(target))
    manual.text.find("Each rewrite under its pass")
    click_link(manual.text, "Each rewrite under its pass")
    assert in_sight(manual.text.cursorRect(target))
    QTest.keyClicks(manual.search, "notifyMatchFailure")
    QTest.keyClick(manual.search, Qt.Key.Key_Return)
    assert manual.text.toPlainText().startswith("Debugging a pass")
    assert manual.text.textCursor().selectedText() == "notifyMatchFailure"


def test_the_inspector_lets_go_of_an_old_recording(open_tab, window, qtbot):
    tab = open_tab(FOLDING, step=1)
    assert tab.answers.history.toPlainText()
    first = weakref.ref(tab.session.trace)
    press("Home")
    for _ in range(2):  # the run before the present one is kept, to compare with
        press("Ctrl+R")
        settle(qtbot, window)
    qtbot.waitUntil(lambda: first() is None)
