from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from irviz.analysis.find import COLUMNS
from irviz.trace import Recipe
from tests.analysis.planted import additions
from tests.analysis.test_find import BUFFERIZE, COPIES
from tests.gui.driving import click_button, press, settle, type_text


def search_for(qtbot, window, query):
    press("Ctrl+F")
    type_text(query)
    press("Alt+Return")
    settle(qtbot, window)


def column(tab, name):
    model = tab.results.table.model()
    return [model.index(row, list(COLUMNS).index(name)).data() for row in range(model.rowCount())]


def click_cell(tab, row, name):
    table = tab.results.table
    index = table.model().index(row, list(COLUMNS).index(name))
    table.scrollTo(index)
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=table.visualRect(index).center())


def test_a_search_tells_when_it_matches_and_lists_what_each_op_came_from(open_tab, window, qtbot):
    tab = open_tab(COPIES, recipe=Recipe(BUFFERIZE))
    session = tab.session
    search_for(qtbot, window, "op:memref.copy pass:bufferize is:made")
    made = next(step.number for step in session.trace.steps if step.name == "one-shot-bufferize")
    assert tab.toolbar.search.count.text() == "not here"
    assert session.notices["search"].text.startswith(f"No op matches at step 0, but some do at steps {made}–")
    assert tab.transport.timeline.marks == {made: {"made": 3}}
    assert sorted(column(tab, "from")) == ["tensor.insert", *["tensor.insert_slice"] * 2]

    click_button(tab, f"Go to step {made}")
    settle(qtbot, window)
    assert (session.step, len(session.highlighted), session.notices) == (made, 3, {})
    session.go_to(0)
    assert not session.highlighted

    header = tab.results.table.horizontalHeader()
    x = header.sectionViewportPosition(list(COLUMNS).index("shapes")) + 20
    QTest.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(x, 5))
    settle(qtbot, window)
    assert [each.split()[1] for each in column(tab, "shapes")] == ["8", "8", "4"]
    click_cell(tab, 2, "op")
    assert session.step == made
    assert "4xf32" in session.ir.operand_types(session.ir.op(session.selection))[0]

    click_button(tab, "Isolate")
    settle(qtbot, window)
    assert {session.ir.op(id).name for id in tab.graph.context.view.only} == {"memref.copy"}
    press("Esc")
    assert (session.view.only, column(tab, "op"), tab.transport.timeline.marks) == (None, [], {})

    search_for(qtbot, window, "colour:red")
    assert "no field colour:" in session.notices["search"].text
    tab.steps.filter_bar.add_breakpoint("kind:odd")
    assert ("takes pattern" in session.notices["filter"].text, session.breakpoint) == (True, None)
    tab.steps.filter_bar.add_breakpoint("attr:my.tag is:dropped")
    tab.graph.setFocus()
    session.go_to(0)
    press("F8")
    settle(qtbot, window)
    assert session.step == made


def test_matches_are_marked_on_the_minimap_in_their_order(open_tab, window, qtbot):
    tab = open_tab(additions(150), recipe=Recipe("cse"))
    search_for(qtbot, window, "%v15|%v75|%v140")
    marks = sorted(tab.graph.context.minimap.marks)
    assert len(marks) == 3
    assert all(abs(mark - place / 150) < 0.15 for mark, place in zip(marks, (15, 75, 140), strict=True))


def test_the_search_goes_on_in_the_next_module_until_it_is_ended(open_tab, window, qtbot):
    tab = open_tab("loops")
    search_for(qtbot, window, "op:memref.load|arith.remui")
    assert column(tab, "op") == ["%sample = memref.load"]
    press("Alt+Down")
    settle(qtbot, window)
    assert column(tab, "op") == ["%remainder = arith.remui"]
    press("Esc")
    press("Alt+Down")
    settle(qtbot, window)
    assert (tab.session.module, column(tab, "op")) == (2, [])


def test_the_step_where_an_op_goes_is_in_sight(open_tab, window, qtbot):
    window.resize(1366, 768)
    type = "tensor<1000x2000x3000x4000xf32>"
    text = f"func.func @f(%a: {type}) {{\n  %unused = arith.addf %a, %a : {type}\n  return\n}}"
    tab = open_tab(text, recipe=Recipe("canonicalize"))
    search_for(qtbot, window, "op:arith.addf")
    table, goes = tab.results.table, list(COLUMNS).index("goes")
    assert any(column(tab, "goes"))
    assert table.columnViewportPosition(goes) + table.columnWidth(goes) <= table.viewport().width()
