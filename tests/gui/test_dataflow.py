import re
import threading

from tests.gui.driving import op_named, press, run_command, settle
from tests.support import CASES


def test_producers_and_arrow_keys_go_through_memory(open_tab, window, qtbot):
    tab = open_tab(CASES / "through-memory.mlir")
    session, legend = tab.session, tab.graph.legend
    assert legend.isVisible() and legend.accessibleDescription().startswith("through memory")
    session.select(op_named(tab, "%out").id)
    run_command(window, "Highlight its producers")
    settle(qtbot, window)
    assert sorted(session.ir.op(id).line for id in session.highlighted) == [3, 4, 6, 8, 9, 10, 11, 12, 14]
    assert {session.ir.find_value(id).name for id in session.highlighted_arguments} == {"%in", "%i"}
    tab.graph.setFocus()
    press("Up")
    assert session.ir.op(session.selection).name == "affine.store"
    press("Down")
    assert session.selection == op_named(tab, "%out").id


def test_the_legend_names_the_colours_in_the_picture(open_tab, window, qtbot):
    tab = open_tab(CASES / "device-layouts.mlir")
    assert sorted(tab.graph.legend.accessibleDescription().split()) == ["elementwise", "memory", "other"]
    tab.session.change_view(color_by="layout")
    settle(qtbot, window)
    assert sorted(tab.graph.legend.accessibleDescription().split()) == ["#plain", "#tiled"]
    tab.session.change_view(color_by="dialect")
    settle(qtbot, window)
    assert not tab.graph.legend.isVisible()


GLOBAL_IN_CALLEE = """\
memref.global @state : memref<f32>
func.func private @set(%v: f32) {
  %g = memref.get_global @state : memref<f32>
  memref.store %v, %g[] : memref<f32>
  return
}
func.func @main(%v: f32) -> f32 {
  %mine = memref.get_global @state : memref<f32>
  memref.store %v, %mine[] : memref<f32>
  func.call @set(%v) : (f32) -> ()
  %x = memref.load %mine[] : memref<f32>
  return %x : f32
}
"""


def test_the_inspector_lists_a_call_that_writes_a_global(open_tab, window, qtbot):
    tab = open_tab(GLOBAL_IN_CALLEE)
    ops = {op.line: op.id for op in tab.session.ir.walk()}
    for selected, listed in ((11, ["9", "10"]), (10, ["9", "11"]), (9, ["11", "10"]), (8, [])):
        tab.session.select(ops[selected])
        settle(qtbot, window)
        assert re.findall(r"line (\d+)", tab.inspector.memory_text.toPlainText()) == listed
        assert tab.inspector.memory_text.isVisible() == bool(listed)


def test_the_inspector_says_that_it_is_working_only_if_that_takes_long(open_tab, window, qtbot):
    text, gate = open_tab(GLOBAL_IN_CALLEE).inspector.memory_text, threading.Event()
    text.ask("an op", 1, lambda *_: gate.wait(30) and "The answer", "Working")
    assert text.toPlainText() == ""
    qtbot.waitUntil(lambda: text.toPlainText() == "Working")
    gate.set()
    qtbot.waitUntil(lambda: text.toPlainText() == "The answer")
